/* The examples give their results, and refuse their mistakes, from every format. */
#include "../docs/quotes.h"
#include "../support/scene.h"

#include <unistd.h>

static void expect_from(const char *example, const char *format, const char *const *phrases) {
    expect_program((const char *const[]){built("examples/%s", example), format, NULL}, 0, phrases);
}

static void expect(const char *example, const char *const *phrases) {
    need_gpu();
    expect_from(example, "ptx", phrases);
    expect_from(example, "cubin", phrases);
    expect_from(example, "fatbin", phrases);
}

#define EXPECT(example, ...) expect(example, (const char *const[]){__VA_ARGS__, NULL})

/* From one format, in a strict context, and with no warning. */
static void expect_strictly(const char *example, const char *format, const char *const *phrases) {
    const char *output =
        expect_program((const char *const[]){"env", "CW_STRICT=1", "CW_LOG=1",
                                             built("examples/%s", example), format, NULL},
                       0, phrases);
    LACKS(output, "warning");
}

#define EXPECT_STRICTLY(example, format, ...) \
    expect_strictly(example, format, (const char *const[]){__VA_ARGS__, NULL})

Test(examples, readme) {
    need_gpu();
    cr_assert_eq(chdir(built("modules")), 0);
    expect_from("readme", "fatbin", (const char *const[]){"11 ... 11", NULL});
    expect_from("readme_cpp", "fatbin", (const char *const[]){"11 ... 11", NULL});
}

Test(examples, guide) {
    static const char *const programs[] = {"heat", "heat_cpp"};
    static const char rod[] = "4 16 32 48 56 48 32 16 4\n";
    need_gpu();
    expect_in_guide(rod);
    for (size_t i = 0; i < 2; i++) {
        SAME_TEXT(run_guide(programs[i], "examples/guide", "CW_CHECK=0", 0), rod);
        SAME_TEXT(run_guide(programs[i], "examples/guide", "CW_CHECK=1", 0), rod);
    }
}

Test(examples, guide_with_a_stray_write) {
    need_gpu();
    run_guide("heat", "tests/docs", "CW_CHECK=0", 0);
    const char *output = run_guide("heat", "tests/docs", "CW_CHECK=1", 1);
    HOLDS(output, "CW_E_STRAY_WRITE"); /* after the warnings */
    expect_in_guide_but_for_line(strstr(output, "CW_E_STRAY_WRITE"));
}

/* header_constants is left out, since it shows a warning on purpose. */
Test(examples, run_in_a_strict_context_with_no_warning) {
    static const char *const programs[] = {"readme",
                                           "demo",
                                           "template_constant",
                                           "live_host_memory",
                                           "shared_structs",
                                           "namespaced_constant",
                                           "conjugate_gradient"};
    need_gpu();
    cr_assert_eq(chdir(built("modules")), 0);
    for (size_t i = 0; i < sizeof programs / sizeof *programs; i++)
        expect_strictly(programs[i], "fatbin", NULL);
    const char *output = run_guide("heat", "examples/guide", "CW_STRICT=1", 0);
    LACKS(output, "warning");
}

Test(examples, demo) {
    EXPECT("demo", "level = 11: 100 of 100 results are 11", "results are right");
}

Test(examples, template_constant) {
    EXPECT("template_constant", "100 tens", "the variable is 8 bytes");
}

Test(examples, live_host_memory) {
    EXPECT("live_host_memory", "launch 1: 84", "launch 3: 84", ".args[1]", "of 4 bytes",
           "of 8 bytes");
}

Test(examples, header_constants) {
    EXPECT("header_constants", "dt@0", "dt@1", "dt@*", "warning: kernel step",
           "height 17, speed -10");
}

Test(examples, shared_structs) {
    EXPECT("shared_structs", "cells     12 bytes, copies: 2", "cells     12 bytes, copies: 1",
           "corner 11 22 33, shades 44 45");
}

Test(examples, namespaced_constant) {
    EXPECT("namespaced_constant", "table: the sum is 45", "ns::table: the sum is 55",
           "E: the sum is 65");
}

/* One run takes a while, so each format is a test of its own. */
static void expect_tensor_map(const char *format) {
    need_gpu();
    cw_context *context;
    cw_context_info device = {.struct_size = sizeof device};
    OK(cw_context_create(NULL, &context));
    OK(cw_context_get_info(context, &device));
    OK(cw_context_release(context));
    if (device.sm < 90)
        cr_skip_test("needs sm_90");
    EXPECT_STRICTLY("tensor_map", format, "1920 x 1080: 0 pixels differ", "5 x 3: 0 pixels differ",
                    "map of in", "results are right");
}

Test(examples, tensor_map_from_a_fatbin) {
    expect_tensor_map("fatbin");
}

Test(examples, tensor_map_from_a_cubin) {
    expect_tensor_map("cubin");
}

Test(examples, tensor_map_from_ptx) {
    expect_tensor_map("ptx");
}

static void expect_runtime_capture(const char *format) {
    need_gpu();
    EXPECT_STRICTLY("runtime_capture", format, "replayed, with a cap of 2: 1000 of 1000",
                    "launched, with a cap of 9: 30000 of 30000",
                    "after the release, with a cap of 5: 200000 of 200000", "results are right");
}

Test(examples, runtime_capture_from_a_fatbin) {
    expect_runtime_capture("fatbin");
}

Test(examples, runtime_capture_from_a_cubin) {
    expect_runtime_capture("cubin");
}
