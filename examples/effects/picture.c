#include "picture.h"

#include <err.h>
#include <png.h>
#include <stdlib.h>

static bool fail(png_image *png, const char *verb, const char *path, const char *cause) {
    warnx("cannot %s %s: %s", verb, path, cause);
    png_image_free(png);
    return false;
}

bool picture_read(const char *path, picture *out) {
    png_image png = {.version = PNG_IMAGE_VERSION};
    if (!png_image_begin_read_from_file(&png, path))
        return fail(&png, "read", path, png.message);
    if (png.width > LONGEST_SIDE || png.height > LONGEST_SIDE)
        return fail(&png, "read", path, "it is too large");

    png.format = PNG_FORMAT_RGBA;
    png.flags |= PNG_IMAGE_FLAG_16BIT_sRGB;
    *out = (picture){.width = png.width, .height = png.height};
    out->rgba = malloc(picture_size(out));
    if (!out->rgba)
        return fail(&png, "read", path, "out of memory");
    if (png_image_finish_read(&png, NULL, out->rgba, 0, NULL))
        return true;
    free(out->rgba);
    return fail(&png, "read", path, png.message);
}

bool picture_write(const char *path, const picture *image) {
    png_image png = {.version = PNG_IMAGE_VERSION,
                     .width = image->width,
                     .height = image->height,
                     .format = PNG_FORMAT_RGBA};
    return png_image_write_to_file(&png, path, 0, image->rgba, 0, NULL) ||
           fail(&png, "write", path, png.message);
}
