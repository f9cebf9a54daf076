/* What examples/effects does before it needs a GPU: plugins, settings and usage. */
#include "folder.h"

#include <stdlib.h>

static void set_up(void) {
    cr_assert_eq(setenv("CUDA_VISIBLE_DEVICES", "", 1), 0); /* the same on a host with a GPU */
    enter_folder();
}

TestSuite(host, .init = set_up, .fini = remove_folder);

Test(host, lists_the_default_plugins) {
    expect_program(EFFECTS("--list"), 0,
                   LIST("blur: softens, over up to 64 pixels each way\n"
                        "  blur.enabled=1\n"
                        "  blur.radius=2\n"
                        "grade: corrects brightness and colour\n"
                        "  grade.enabled=1\n"
                        "  grade.exposure=0.00\n"
                        "  grade.saturation=1.25\n"
                        "  grade.warmth=0.10\n"
                        "vignette: darkens the corners\n"
                        "  vignette.enabled=1\n"
                        "  vignette.radius=0.40\n"
                        "  vignette.strength=0.70\n"));
}

Test(host, a_plugin_is_named_after_its_file) {
    put("blur2.so", PLUGINS "blur.so");
    put("blur2.fatbin", PLUGINS "blur.fatbin");
    expect_program(EFFECTS("-p", "blur.so", "-p", "blur2.so", "-l"), 0,
                   LIST("blur.radius=2\nblur2: softens", "blur2.radius=2"));
    expect_program(EFFECTS("-p", "blur.so", "-p", "./blur.so", "-l"), 0,
                   LIST("skipping ./blur.so", "blur.enabled'", "blur.radius=2"));
}

/* bad.so is reported, its neighbours load, and it leaves no setting behind. */
static void expect_skipped(const char *const *causes) {
    const char *const *list = EFFECTS("-p", "blur.so", "-p", "bad.so", "-p", "grade.so", "-l");
    expect_program(list, 0, causes);
    expect_program(list, 0, LIST("skipping bad.so: ", "blur.radius=2\ngrade: ", "grade.warmth"));
    expect_program(EFFECTS("-p", "bad.so", "bad.enabled=0"), 2, LIST("no setting 'bad.enabled'"));
}

Test(host, skips_what_is_not_a_plugin) {
    expect_skipped(LIST("No such file"));
    put("bad.so", PLUGINS "blur.fatbin");
    expect_skipped(LIST("invalid ELF header"));
    put("bad.so", FIXTURES "no_entry.so");
    expect_skipped(LIST("does not define effect_plugin"));
    put("bad.so", FIXTURES "future.so");
    expect_skipped(LIST("another version"));
    expect_program(EFFECTS("-p", "blur.fatbin", "-l"), 0, LIST("not NAME.so"));
}

Test(host, skips_a_plugin_whose_fatbin_is_unusable) {
    put("bad.so", PLUGINS "vignette.so");
    expect_skipped(LIST("bad.fatbin", "No such file"));
    put_part("bad.fatbin", PLUGINS "vignette.fatbin", 50);
    expect_skipped(LIST("bad.fatbin", "cut short"));
    put("bad.fatbin", PLUGINS "blur.fatbin");
    expect_skipped(LIST("blur::radius", "strength"));
    put("bad.fatbin", FIXTURES "renamed.fatbin");
    expect_skipped(LIST("no kernel is named", "vignette::apply2"));
    put("bad.fatbin", FIXTURES "widened.fatbin");
    expect_skipped(LIST(".args[1]", "of 8 bytes", "cw_u32"));
}

Test(host, containment_skips_a_plugin_that_has_no_ptx) {
    const char *output = expect_program(EFFECTS("--contain-faults", "--nv12", "-l"), 0,
                                        LIST("scale: ", "blur: ", "grade: ", "vignette: "));
    LACKS(output, "skipping");
    put("vignette.fatbin", "modules/probes.cubin");
    expect_program(EFFECTS("--contain-faults", "-p", "vignette.so", "-p", "blur.so", "-l"), 0,
                   LIST("skipping vignette.so", "PTX", "blur.radius=2"));
}

Test(host, refuses_wrong_steps) {
    expect_program(EFFECTS("a.png:b.png", "blur.raduis=3"), 2, LIST("no setting 'blur.raduis'"));
    expect_program(EFFECTS("width=3"), 2, LIST("no setting 'width'"));
    expect_program(EFFECTS("blur.radius=0.5"), 2, LIST("blur.radius takes a whole number"));
    expect_program(EFFECTS("blur.radius=-1"), 2, LIST("not '-1'"));
    expect_program(EFFECTS("blur.radius=4294967296"), 2, LIST("not '4294967296'"));
    expect_program(EFFECTS("vignette.radius=nan"), 2, LIST("vignette.radius takes a number"));
    expect_program(EFFECTS("blur.radius="), 2, LIST("is neither"));
    expect_program(EFFECTS("a.png", "b.png"), 2, LIST("'a.png' is neither"));
}

Test(host, nv12_puts_a_scaler_before_the_effects) {
    expect_program(EFFECTS("--nv12", "-p", "blur.so", "-l"), 0,
                   LIST("scale: resizes NV12 frames with a bilinear filter\nblur: softens"));
    expect_program(EFFECTS("--nv12", "size=640x360", "a.png:b.png"), 77, LIST("no GPU"));
    expect_program(EFFECTS("--nv12", "scale.enabled=0"), 2, LIST("no setting 'scale.enabled'"));
}

Test(host, a_scaler_and_an_effect_cannot_change_places) {
    expect_program(EFFECTS("--nv12=blur.so", "-l"), 1,
                   LIST("does not define scaler_plugin", "--nv12 needs a scaler"));
    put("bad.so", PLUGINS "scale.so");
    expect_skipped(LIST("does not define effect_plugin"));
}

Test(host, refuses_wrong_sizes) {
    for (const char *const *step = LIST("size=640", "size=640x", "size=0x360", "size=640x-1",
                                        "size=16385x1", "size=640x360x2");
         *step; step++)
        expect_program(EFFECTS("--nv12", *step), 2, LIST("size takes WIDTHxHEIGHT"));
    expect_program(EFFECTS("size=640x360"), 2, LIST("no setting 'size'"));
}

Test(host, usage) {
    expect_program(EFFECTS("--help"), 0, LIST("Usage:"));
    expect_program(EFFECTS("-p", "blur.so"), 2, LIST("Usage:"));
    expect_program(EFFECTS("--list", "a.png:b.png"), 2, LIST("Usage:"));
    expect_program(EFFECTS("--frobnicate"), 2, LIST("frobnicate", "Usage:"));
}

Test(host, frames_need_a_gpu) {
    expect_program(EFFECTS("blur.radius=3", "vignette.radius=0.5", "a.png:b.png"), 77,
                   LIST("no GPU"));
}
