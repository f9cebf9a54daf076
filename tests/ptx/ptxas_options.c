/* Reading a fatbin's ptxas options, and carrying them to where its PTX is used. */
#include "../support/scene.h"
#include "common.h"
#include "image/fatbin.h"
#include "image/kept_ptx.h"

static cw_ptx_options options_of(const char *text) {
    return cw_ptx_options_read(text, strlen(text));
}

static void reads_as(const char *text, const char *printed, const char *left_out) {
    const cw_ptx_options options = options_of(text);
    SAME_TEXT(cw_ptx_options_print(&options).text, printed);
    SAME_TEXT(options.left_out, left_out);
}

Test(ptxas_options, are_read_in_every_spelling) {
    reads_as("", "", "");
    reads_as(" --fmad false ", "-fmad=false ", "");
    reads_as("-fmad=true\t--fmad=false", "-fmad=false ", "");
    reads_as("-maxrregcount=040 -maxntid=0x10,2", "-maxntid=32 -maxrregcount=32 ", "");
    reads_as("-maxrregcount 64 -O1 --def-load-cache cg", "-O=1 -dlcm=cg -maxrregcount=64 ", "");
    reads_as("--opt-level 0 --maxrregcount=archmax -Ofc=0", "-O=0 -Ofc=0 -maxrregcount=archmax ",
             "");
    reads_as(" -g --dont-merge-basicblocks --return-at-end ", "-g -no-bb-merge -ret-end ", "");
    reads_as("-maxntid=16,8,2 --generate-line-info", "-lineinfo -maxntid=256 ", "");
    reads_as("-v --compile-only -m64 -e k -split-compile=900 -Werror -uumn", "-uumn ", "");
}

Test(ptxas_options, leave_out_what_is_not_known) {
    reads_as("-o /tmp/file --fmad false", "-fmad=false ", "-o");
    reads_as("--options-file=list -O2", "-O=2 ", "--options-file=list");
    reads_as("-dlcm=cg -dlcm=far", "-dlcm=cg ", "-dlcm=far");
    reads_as("-maxrregcount=18446744073709551680", "", "-maxrregcount=18446744073709551680");
    reads_as("-maxrregcount=8,8 -maxntid=64,64,64 -maxntid=8, -O9 -g=1", "", "-maxrregcount=8,8");
    reads_as("--fmad", "", "--fmad");
    reads_as("-- - -= --=true", "", "--");
    reads_as("-\x7f\xc2\x9b", "", "-\?\?\?");

    char many[CW_PTX_MAX_OPTIONS_LENGTH + 2] = "-g ";
    memset(many + strlen(many), 'x', CW_PTX_MAX_OPTIONS_LENGTH - strlen(many));
    reads_as(many, "-g ", "xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx");
    many[CW_PTX_MAX_OPTIONS_LENGTH] = 'x';
    reads_as(many, "", "(a text that is too long to read)");
}

Test(ptxas_options, are_equal_if_they_compile_alike) {
    const cw_ptx_options one = options_of("--fmad false -v -O2 --wobble");
    cw_ptx_options other = options_of("--opt-level=2 --compile-only -fmad=false");
    cr_assert(cw_ptx_options_equal(&one, &other));
    other.debug = true;
    cr_assert_not(cw_ptx_options_equal(&one, &other));
    other = options_of("--fmad false -O3");
    cr_assert_not(cw_ptx_options_equal(&one, &other));
    cr_assert(cw_ptx_options_have(&one, "-fmad=false"));
    cr_assert_not(cw_ptx_options_have(&one, "-fmad=true") || cw_ptx_options_have(&one, "-g"));
}

/* Takes the image, and gives the options of the code that would run and of the kept PTX. */
static const char *options_in(cw_image *image, bool rewritten, bool debug) {
    static cw_ptx_options_text printed;
    cw_catalog catalog;
    OK((rewritten ? cw_catalog_read_ptx
                  : cw_catalog_read)(&image, 1, &(cw_catalog_request){.sm = 90}, &catalog));
    OK(cw_image_release(image));
    const cw_catalog_unit *unit = catalog.units;
    cw_kernel_ptx kept;
    OK(cw_kept_ptx_find(unit->ptx, 0, unit->code.kernels.items, &kept));
    cr_assert(unit->code.format == CW_FORMAT_CUBIN ||
              cw_ptx_options_equal(kept.options, &unit->code.options));
    cr_assert_eq(kept.options->debug, debug);
    printed = cw_ptx_options_print(kept.options);
    cw_catalog_free(&catalog);
    return printed.text;
}

static cw_image *open_module(const char *file) {
    cw_image *image;
    OK(cw_image_open_file(built("modules/%s", file), NULL, &image));
    return image;
}

Test(ptxas_options, come_from_every_kind_of_file) {
    static const char *const files[] = {"options_ptx.fatbin", "options_both.fatbin", "options.o",
                                        "options_rdc.fatbin"};
    for (size_t i = 0; i < 2 * CW_COUNT_OF(files); i++)
        SAME_TEXT(options_in(open_module(files[i / 2]), i % 2, false),
                  "-dlcm=cg -fmad=false -lineinfo -maxrregcount=64 ");
    SAME_TEXT(options_in(open_module("options.ptx"), false, false), "");
    HOLDS(options_in(open_module("options_debug.fatbin"), false, true), "-g ");
}

static void *wrap(const char *text, bool debug, size_t *size) {
    cw_ptx_options options = options_of(text);
    options.debug = debug;
    void *fatbin;
    OK(cw_fatbin_wrap(PTX_HEAD ".visible .entry k() { ret; }", &options, &fatbin, size));
    return fatbin;
}

Test(ptxas_options, survive_a_fatbin_of_our_own) {
    size_t size;
    void *fatbin = wrap("-O1 --fmad false", true, &size);
    cw_image *image;
    OK(cw_image_open_memory(fatbin, size, NULL, &image));
    SAME_TEXT(options_in(image, false, true), "-O=1 -fmad=false ");
    free(fatbin);
}

Test(ptxas_options, warn_if_one_is_left_out, .init = open_planned_scene, .fini = close_scene) {
    size_t size;
    char *fatbin = wrap("-dlcm=cg", false, &size);
    *(char *)memmem(fatbin, size, "dlcm", 4) = 'x';
    cw_module *module;
    OK(cw_module_load_memory(ctx, fatbin, size, NULL, &module));
    HOLDS(warnings, "without some of its ptxas options");
    HOLDS(warnings, "-xlcm=cg");
    OK(cw_module_release(module));
    free(fatbin);
}
