/* What docs/guide.md shows with no GPU. tests/gpu/examples.c has the rest. */
#include "../driver/common.h"
#include "quotes.h"

#include <string.h>
#include <unistd.h>

static const char *const programs[] = {"heat", "heat_cpp"};

TestSuite(guide, .fini = close_scene);

Test(guide, with_no_gpu_its_programs_draw_the_plan_and_stop) {
    for (size_t i = 0; i < 2; i++)
        expect_in_guide(run_guide(programs[i], "examples/guide", "CUDA_VISIBLE_DEVICES=", 77));
}

Test(guide, with_no_gpu_its_wrong_kernel_gets_a_warning) {
    HOLDS(run_guide("heat", "tests/docs", "CUDA_VISIBLE_DEVICES=", 77),
          "node 2 (kernel heat::step<float>) writes 4 bytes past the end of buffer 'scratch'");
}

Test(guide, its_stray_write_may_be_at_any_line_of_the_ptx) {
    expect_in_guide_but_for_line(
        "CW_E_STRAY_WRITE: node 2 (kernel heat::step<float>): it wrote 4 bytes past the end of "
        "buffer 'scratch' (.args[0]), whose size is 36; at line 1234 of the PTX, thread (8,0,0) of "
        "block (0,0,0) wrote 4 bytes at offset 36\n");
}

/* That runs no kernel, so the rod stays as it was written. */
Test(guide, its_programs_release_everything_on_the_fake_driver) {
    use_fake_driver(CUDA_VERSION, NULL);
    for (size_t i = 0; i < 2; i++) {
        const char *output = run_guide(programs[i], "examples/guide", "CW_FAKE_AUDIT=1", 0);
        cr_assert(strstr(output, "0 0 0 0 256 0 0 0 0\n"), "%s", output);
        cr_assert(strstr(output, ": 0 objects are alive"), "%s", output);
    }
}

Test(guide, its_mistakes_get_the_messages_that_it_shows) {
    open_planned_scene();
    cr_assert_eq(chdir(built("examples/guide")), 0);
    OK(cw_module_load_file(ctx, "heat.fatbin", NULL, &mod));
    FAILS(ADD(constant, .module = mod, .symbol = "heat::rat", .value = cw_f32(0)), CW_E_NOT_FOUND,
          "heat::rate");
    expect_in_guide(cw_last_error());

    OK(ADD(constant, .module = mod, .symbol = "heat::rate", .value = cw_f32(0)));
    FAILS(ADD_PROBE("heat::step<float>", CW_ARGS(cw_null(), cw_null(), cw_u64(9))), CW_E_MISMATCH,
          ".args[2]");
    expect_in_guide(cw_last_error());
    OK(cw_module_release(mod));
}
