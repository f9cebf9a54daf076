#include "frames.h"

#include "../support/support.h"

#include <png.h>
#include <stdio.h>
#include <stdlib.h>

bitmap new_bitmap(int width, int height) {
    const bitmap image = {width, height, calloc((size_t)width * (size_t)height, 4)};
    cr_assert_not_null(image.pixels);
    return image;
}

void write_input_frame(int frame, bitmap image) {
    char path[32];
    (void)snprintf(path, sizeof path, "in-%d.png", frame);
    png_image png = {.version = PNG_IMAGE_VERSION,
                     .width = (uint32_t)image.width,
                     .height = (uint32_t)image.height,
                     .format = PNG_FORMAT_RGBA};
    cr_assert(png_image_write_to_file(&png, path, 0, image.pixels, 0, NULL), "%s", png.message);
}

bitmap read_output_frame(int frame, int width, int height) {
    char path[32];
    (void)snprintf(path, sizeof path, "out-%d.png", frame);
    png_image png = {.version = PNG_IMAGE_VERSION};
    cr_assert(png_image_begin_read_from_file(&png, path), "%s: %s", path, png.message);
    cr_assert((int)png.width == width && (int)png.height == height, "%s is %ux%u", path, png.width,
              png.height);
    png.format = PNG_FORMAT_RGBA;
    const bitmap image = new_bitmap(width, height);
    cr_assert(png_image_finish_read(&png, NULL, image.pixels, 0, NULL));
    return image;
}
