/* What a reload accepts and refuses, and what it remembers to carry over. */
#include "../support/scene.h"
#include "module/kernel.h"
#include "module/symbol.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

static cw_module *module;

#define SCALE_THAT(body) \
    ".visible .entry _Z5scalePfi(.param .u64 a, .param .u32 b) {" body " ret; }\n"
#define KERNEL SCALE_THAT("")
#define GAIN ".visible .const .align 4 .f32 _ZN2fx4gainE;\n"

static const char *ptx(const char *declarations) {
    static char text[1024];
    (void)snprintf(text, sizeof text, ".version 7.0\n.target sm_75\n.address_size 64\n%s",
                   declarations);
    return text;
}

static cw_status reload_with(const char *declarations) {
    const char *text = ptx(declarations);
    return cw_module_reload(module, CW_DESC(reload, .data = text, .size = strlen(text)));
}

static void open_module(void) {
    open_planned_scene();
    const char *text = ptx(KERNEL GAIN);
    OK(cw_module_load_memory(ctx, text, strlen(text), CW_DESC(module, .name = "fx"), &module));
}

static void close_module(void) {
    OK(cw_module_release(module));
    close_scene();
}

TestSuite(reload, .init = open_module, .fini = close_module);

static cw_status add_scale(cw_graph *owner) {
    return ADD_TO(owner, kernel, .module = module, .kernel = "scale", .grid = {1}, .block = {256},
                  CW_ARGS(cw_null(), cw_i32(1)));
}

Test(reload, a_relative_path_outlasts_the_working_directory) {
    cw_module *relative;
    cr_assert_eq(chdir(built("modules")), 0);
    OK(cw_module_load_file(ctx, "./fill.ptx", NULL, &relative));
    (void)symbol_of(relative, "level<double>@./fill.ptx");
    cr_assert_eq(chdir("/"), 0);
    OK(cw_module_reload(relative, NULL));
    OK(cw_module_reload(relative, NULL));
    FAILS(cw_module_reload(relative, CW_DESC(reload, .path = "./fill.ptx")), CW_E_IO, "./fill.ptx");
    OK(cw_module_release(relative));
}

Test(reload, the_working_directory_may_be_renamed) {
    char before[] = "/tmp/cuwright-XXXXXX";
    char after[] = "/tmp/cuwright-XXXXXX";
    cr_assert(mkdtemp(before) && mkdtemp(after) && chdir(before) == 0);
    cr_assert_eq(symlink(built("modules/fill.ptx"), "x.ptx"), 0);
    cw_module *relative;
    OK(cw_module_load_file(ctx, "x.ptx", NULL, &relative));
    cr_assert_eq(rename(before, after), 0);
    OK(cw_module_reload(relative, NULL));
    cr_assert_eq(chdir("/"), 0);
    OK(cw_module_reload(relative, NULL));
    OK(cw_module_release(relative));
    cr_assert(chdir(after) == 0 && unlink("x.ptx") == 0 && rmdir(after) == 0);
}

Test(reload, a_kernel_in_use_has_to_stay_as_it_is) {
    OK(add_scale(graph));
    FAILS(reload_with(GAIN), CW_E_NOT_FOUND, "not reloaded: fx: ", "a graph needs kernel 'scale'");
    FAILS(reload_with(".entry _Z5scalePf(.param .u64 a) { ret; }"), CW_E_MISMATCH,
          "took 2 arguments, and now takes 1");
    FAILS(reload_with(".entry _Z5scalePff(.param .u64 a, .param .f32 b) { ret; }"), CW_E_MISMATCH,
          "parameter 1 was int, and is now float");
    FAILS(reload_with(".entry scale(.param .u64 a, .param .u64 b) { ret; }"), CW_E_MISMATCH,
          "was 4 bytes, and is now 8");
    FAILS(reload_with(".entry scale(.param .u64 a, .param .u32 b) .maxntid 128 { ret; }"),
          CW_E_LIMIT, "256 threads", "allows 128");
    FAILS(reload_with(".entry scale(.param .u64 a, .param .u32 b) .reqntid 64 { ret; }"),
          CW_E_MISMATCH, "a different block or cluster size");
    FAILS(reload_with(KERNEL ".entry _Z5scalePd(.param .u64 a) { ret; }"), CW_E_AMBIGUOUS,
          "scale(double*)");
    OK(reload_with(".entry _Z5scalePfi(.param .u64 a, .param .u32 b) .maxntid 256 { ret; }"));
    OK(add_scale(graph));
}

Test(reload, a_variable_in_use_has_to_stay_as_it_is) {
    cw_symbol *gain = symbol_of(module, "gain");
    cw_symbol_info info = {.struct_size = sizeof info};
    OK(cw_symbol_get_info(gain, &info));
    FAILS(reload_with(KERNEL), CW_E_NOT_FOUND, "a symbol needs 'gain'");
    FAILS(reload_with(".const .f64 _ZN2fx4gainE;"), CW_E_MISMATCH, "was 4 bytes, and is now 8");
    FAILS(reload_with(".global .f32 _ZN2fx4gainE;"), CW_E_MISMATCH, "__device__");
    OK(reload_with(GAIN));
    SAME_TEXT(info.name, "fx::gain");
}

Test(reload, a_short_name_cannot_come_to_mean_something_else) {
    (void)symbol_of(module, "gain");
    FAILS(reload_with(GAIN ".const .f32 gain;"), CW_E_MISMATCH,
          "referred to fx::gain, and would now refer to gain");
    OK(add_scale(graph));
    FAILS(reload_with(GAIN ".entry _ZN1b5scaleEPfi(.param .u64 a, .param .u32 b) { ret; }"),
          CW_E_MISMATCH, "would now refer to b::scale");
}

Test(reload, only_the_nodes_that_exist_have_requirements) {
    OK(add_scale(graph));
    cw_graph *brief;
    OK(cw_graph_create(ctx, NULL, &brief));
#define WIDE(owner, count)                                                                 \
    ADD_TO(owner, kernel, .module = module, .kernel = "scale", .threads = {cw_i32(count)}, \
           .block = {1024}, CW_ARGS(cw_null(), cw_i32(1)))
    FAILS(WIDE(graph, -1), CW_E_INVALID, "negative");
    OK(WIDE(brief, 1));
    const char *narrower = ".entry _Z5scalePfi(.param .u64 a, .param .u32 b) .maxntid 256 { ret; }";
    FAILS(reload_with(narrower), CW_E_LIMIT, "1024 threads");
    OK(cw_graph_release(brief));
    OK(reload_with(narrower));
}

static cw_status add_with_shared_bytes(cw_graph *owner, uint32_t threads, uint32_t shared_bytes) {
    return ADD_TO(owner, kernel, .module = module, .kernel = "scale", .grid = {1},
                  .block = {threads}, .shared_bytes = shared_bytes, CW_ARGS(cw_null(), cw_i32(1)));
}

Test(reload, unused_requirements_are_freed_and_used_ones_are_kept) {
    OK(add_with_shared_bytes(graph, 1024, 0));
    for (uint32_t bytes = 1; bytes <= 1000; bytes++) {
        cw_graph *brief;
        OK(cw_graph_create(ctx, NULL, &brief));
        OK(add_with_shared_bytes(brief, 1, bytes));
        OK(cw_graph_release(brief));
    }
    cr_assert_lt(module->kernels.items[0]->requirements.count, 20);
    FAILS(reload_with(".entry _Z5scalePfi(.param .u64 a, .param .u32 b) .maxntid 256 { ret; }"),
          CW_E_LIMIT, "1024 threads");
}

Test(reload, what_nothing_uses_any_more_may_change) {
    cw_graph *inner;
    cw_graph *outer;
    OK(cw_graph_create(ctx, NULL, &inner));
    OK(cw_graph_create(ctx, NULL, &outer));
    OK(add_scale(inner));
    OK(ADD_TO(inner, constant, .module = module, .symbol = "gain", .value = cw_f32(1)));
    OK(ADD_TO(outer, subgraph, .graph = inner));
    OK(cw_graph_release(inner));
    FAILS(reload_with(GAIN), CW_E_NOT_FOUND, "'scale'");
    FAILS(reload_with(KERNEL), CW_E_NOT_FOUND, "'gain'");
    OK(cw_graph_release(outer));

    OK(reload_with(".entry _Z5scalePf(.param .u64 a) { ret; }"));
    FAILS(add_scale(graph), CW_E_MISMATCH, "takes 1 argument");
}

Test(reload, a_graph_is_planned_with_the_new_code) {
    OK(ADD(constant, .module = module, .symbol = "gain", .value = cw_f32(1)));
    OK(add_scale(graph));
    OK(add_scale(graph));
    SAME_TEXT(edges(), "");
    OK(reload_with(GAIN SCALE_THAT(".reg .f32 %f; ld.const.f32 %f, [_ZN2fx4gainE];")));
    SAME_TEXT(edges(), "1>2 1>3");
    OK(reload_with(GAIN ".global .f32 state;" SCALE_THAT(
        ".reg .f32 %f; ld.const.f32 %f, [_ZN2fx4gainE]; st.global.f32 [state], %f;")));
    SAME_TEXT(edges(), "1>2 2>3");
    cw_node_info info = {.struct_size = sizeof info};
    OK(cw_graph_get_node(graph, 2, &info));
    SAME_TEXT(info.name, "scale");
}

Test(reload, the_source_is_checked_as_in_loading) {
    FAILS(cw_module_reload(module, NULL), CW_E_INVALID, "did not come from files");
    FAILS(cw_module_reload(module, CW_DESC(reload, .path = "a", .data = "b")), CW_E_INVALID,
          "only one");
    FAILS(cw_module_reload(module, CW_DESC(reload, .size = 4)), CW_E_INVALID, ".data is NULL");
    FAILS(cw_module_reload(module, CW_DESC(reload, .path = "no/such.fatbin")), CW_E_IO,
          "no/such.fatbin");
    size_t size;
    char *bytes = read_file(built("modules/fill.fatbin"), &size);
    FAILS(cw_module_reload(module, CW_DESC(reload, .data = bytes, .size = size / 2)),
          CW_E_BAD_IMAGE, "not reloaded: fx: ");
    free(bytes);
    (void)symbol_of(module, "gain");

    cw_image *image;
    OK(cw_image_open_file(built("modules/probes.ptx"), NULL, &image));
    OK(cw_module_reload(mod, NULL));
    OK(cw_module_reload(mod, CW_DESC(reload, .images = &image, .image_count = 1)));
    OK(cw_image_release(image));
}

static void note_write(const char *name, cw_range bytes) {
    const cw_written written = {
        .offset = bytes.begin, .width = bytes.end - bytes.begin, .height = 1};
    OK(cw_write_log_reserve(&module->write_log, name, written));
    cw_write_log_commit(&module->write_log, name, written, true);
}

Test(reload, a_written_variable_that_changed_size_warns_once) {
    note_write("gain", cw_range_at(0, 4));
    OK(reload_with(GAIN));
    SAME_TEXT(warnings, "");
    OK(reload_with(".const .f64 _ZN2fx4gainE;"));
    OK(reload_with(GAIN));
    cr_assert_not_null(strstr(warnings, "'gain' is not carried over"));
    cr_assert_eq(strchr(warnings, '\n')[1], '\0');
}

Test(reload, written_ranges_merge_into_just_the_bytes_written) {
    enum { SIZE = 200 };
    bool written[SIZE + 1] = {false};
    uint64_t random = 1;
    for (int write = 0; write < 60; write++) {
        random = random * 6364136223846793005U + 1;
        const cw_range bytes =
            cw_range_at((random >> 33) % (SIZE - 12), 1 + (random >> 50) % (write % 5 ? 2 : 12));
        note_write("table", bytes);
        memset(written + bytes.begin, true, bytes.end - bytes.begin);

        const cw_dirty_variable *parcel = module->write_log.variables.items;
        size_t runs = 0;
        for (size_t at = 0; at < SIZE; at++) {
            if (!written[at])
                continue;
            cr_assert(runs < parcel->bytes.count && parcel->bytes.items[runs].begin == at);
            while (written[at])
                at++;
            cr_assert_eq(parcel->bytes.items[runs++].end, at);
        }
        cr_assert_eq(runs, parcel->bytes.count);
    }
}
