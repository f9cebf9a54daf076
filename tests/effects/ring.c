/* The host's ring of NV12 surfaces, on the fake driver. That runs no kernel, so the results are in
 * tests/gpu/effects_nv12.c. */
#include "../driver/common.h"
#include "folder.h"

#include <png.h>
#include <stdlib.h>

TestSuite(ring, .init = enter_folder, .fini = remove_folder);

static void write_black(const char *path, uint32_t width, uint32_t height) {
    png_image png = {.version = PNG_IMAGE_VERSION, .width = width, .height = height};
    void *grey = calloc(width, height);
    cr_assert(grey && png_image_write_to_file(&png, path, 0, grey, 0, NULL), "%s", png.message);
    free(grey);
}

static void expect_size(const char *path, uint32_t width, uint32_t height) {
    png_image png = {.version = PNG_IMAGE_VERSION};
    cr_assert(png_image_begin_read_from_file(&png, path), "%s: %s", path, png.message);
    cr_assert(png.width == width && png.height == height, "%s is %ux%u", path, png.width,
              png.height);
    png_image_free(&png);
}

Test(ring, follows_each_size_and_frees_every_surface_and_texture) {
    use_fake_driver(CUDA_VERSION, NULL);
    write_black("a.png", 101, 51);
    write_black("b.png", 600, 1);
    const char *output = expect_program(
        LIST("env", "CW_FAKE_AUDIT=1", "CW_STRICT=1", "CW_LOG=1", built("examples/effects/effects"),
             "--nv12", "a.png:0.png", "size=67x35", "a.png:1.png", "a.png:2.png", "a.png:3.png",
             "a.png:4.png", "b.png:5.png", "size=700x90", "b.png:6.png", "a.png:7.png"),
        0, LIST("wrote 7.png", ": 0 objects are alive"));
    LACKS(output, "warning");
    expect_size("0.png", 101, 51);
    expect_size("5.png", 67, 35);
    expect_size("7.png", 700, 90);
}
