/* The NV12 path of examples/effects. Each test is one run, and so one exec. Every value that it
 * writes must lie within the CPU's bounds. */
#include "../effects/folder.h"
#include "../effects/frames.h"
#include "../effects/nv12_reference.h"
#include "../support/scene.h"

#include <stdio.h>
#include <stdlib.h>

enum { MOST_FRAMES = 16 };

static FILE *steps;
static struct {
    int source_width, source_height;
    bitmap low, high;
} frames[MOST_FRAMES];
static int frame_count;

/* What the host should be doing at present. */
static int result_width, result_height;
static int blur_radius;

static void begin(void) {
    need_gpu();
    enter_folder();
    steps = fopen("steps", "w");
    cr_assert_not_null(steps);
    cr_assert_geq(fputs("blur.enabled=0\n", steps), 0);
}

static void set_size(int width, int height) {
    cr_assert_gt(fprintf(steps, "size=%dx%d\n", result_width = width, result_height = height), 0);
}

static void set_blur(int radius) {
    cr_assert_gt(fprintf(steps, "blur.enabled=1\nblur.radius=%d\n", blur_radius = radius), 0);
}

/* Noise, so that a sample from a wrong place or a wrong frame shows. */
static void add_frame(int width, int height) {
    static uint32_t noise = 1;
    cr_assert_lt(frame_count, MOST_FRAMES);
    const bitmap image = new_bitmap(width, height);
    for (int i = 0; i < width * height * 4; i++) {
        noise = noise * 1664525 + 1013904223;
        image.pixels[i / 4][i % 4] = (uint8_t)(noise >> 24);
    }
    write_input_frame(frame_count, image);
    cr_assert_gt(fprintf(steps, "in-%d.png:out-%d.png\n", frame_count, frame_count), 0);

    const bitmap low =
        result_width ? new_bitmap(result_width, result_height) : new_bitmap(width, height);
    const bitmap high = new_bitmap(low.width, low.height);
    reference_nv12(image, low, high);
    if (blur_radius) { /* it is exact, and keeps the order of its inputs */
        reference_blur(low, blur_radius);
        reference_blur(high, blur_radius);
    }
    free(image.pixels);
    frames[frame_count].source_width = width;
    frames[frame_count].source_height = height;
    frames[frame_count].low = low;
    frames[frame_count++].high = high;
}

static void check_frame(int frame) {
    const bitmap low = frames[frame].low;
    const bitmap high = frames[frame].high;
    const bitmap got = read_output_frame(frame, low.width, low.height);

    const int count = got.width * got.height * 4;
    int outside = 0;
    int worst = 0;
    int at = 0;
    for (int i = 0; i < count; i++) {
        const int below = low.pixels[i / 4][i % 4] - got.pixels[i / 4][i % 4];
        const int above = got.pixels[i / 4][i % 4] - high.pixels[i / 4][i % 4];
        const int error = below > above ? below : above;
        outside += error > 0;
        if (error > worst) {
            worst = error;
            at = i;
        }
    }
    cr_expect_eq(outside, 0,
                 "out-%d.png, from %dx%d to %dx%d: %d of %d values are out of bounds. The worst is "
                 "channel %d at (%d, %d), which is %d and not from %d to %d",
                 frame, frames[frame].source_width, frames[frame].source_height, got.width,
                 got.height, outside, count, at % 4, at / 4 % got.width, at / 4 / got.width,
                 got.pixels[at / 4][at % 4], low.pixels[at / 4][at % 4],
                 high.pixels[at / 4][at % 4]);
    free(got.pixels);
    free(low.pixels);
    free(high.pixels);
}

/* `setting` is for the host's environment. */
static void finish(const char *setting) {
    cr_assert_eq(fclose(steps), 0);
    const char *output = expect_program(LIST("env", setting, "CW_LOG=1", "sh", "-c",
                                             "exec \"$0\" --nv12 -p blur.so - <steps",
                                             built("examples/effects/effects")),
                                        0, NULL);
    for (int frame = 0; frame < frame_count; frame++)
        check_frame(frame);
    LACKS(output, "warning");
}

Test(effects, nv12_frames_go_round_the_ring) {
    begin();
    set_size(96, 54);
    for (int i = 0; i < 10; i++)
        add_frame(160, 90);
    finish("CW_STRICT=1");
}

/* The pitch changes too, at 512 pixels. The last frames replace surfaces that are in the ring. */
Test(effects, nv12_resolution_changes) {
    begin();
    add_frame(64, 48); /* which keeps its size */
    set_size(120, 68);
    for (int i = 0; i < 5; i++)
        add_frame(64, 48);
    add_frame(1920, 40);
    add_frame(40, 1080);
    set_size(640, 120);
    add_frame(320, 180);
    add_frame(64, 48);
    set_size(120, 68);
    add_frame(64, 48);
    finish("CW_STRICT=1");
}

Test(effects, nv12_odd_sizes) {
    static const int sizes[][4] = {{101, 51, 67, 35}, {33, 7, 101, 51}, {513, 9, 513, 9},
                                   {511, 3, 64, 48},  {64, 48, 7, 33},  {1, 1, 5, 3},
                                   {5, 3, 1, 1},      {1, 99, 99, 1}};
    begin();
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++) {
        set_size(sizes[i][2], sizes[i][3]);
        add_frame(sizes[i][0], sizes[i][1]);
    }
    finish("CW_STRICT=1");
}

static void add_blurred_frames(void) {
    set_size(75, 41);
    for (int i = 0; i < 6; i++) {
        if (i)
            set_blur(i);
        add_frame(i < 5 ? 101 : 50, 51);
    }
}

Test(effects, nv12_frames_go_on_to_the_effects) {
    begin();
    add_blurred_frames();
    finish("CW_STRICT=1");
}

Test(effects, nv12_checked_launches_find_no_stray_write) {
    begin();
    add_blurred_frames();
    finish("CW_CHECK=1");
}
