/* Loading with .fixed and CW_MODULE_OVERLAP_LAUNCHES, with no GPU. */
#include "../support/scene.h"
#include "common.h"
#include "graph/graph.h"

#define OVERLAP .flags = CW_MODULE_OVERLAP_LAUNCHES
#define LOAD(file, ...) load(built("modules/%s", file), CW_DESC(module, __VA_ARGS__))
#define FIX(name, value) LOAD("fixed.fatbin", CW_FIXED({name, value}))

static cw_module *loaded;

static cw_status load(const char *path, const cw_module_desc *desc) {
    OK(cw_module_release(loaded));
    return cw_module_load_file(ctx, path, desc, &loaded);
}

static void open_sm_90(void) {
    open_scene(90);
}

static void close_all(void) {
    OK(cw_module_release(loaded));
    close_scene();
}

TestSuite(options, .init = open_sm_90, .fini = close_all);

Test(options, refuse_what_cannot_be_fixed) {
    FAILS(FIX("gain", cw_f32(2)), CW_E_MISMATCH, "'gain'", "rounding");
    FAILS(FIX("gain", cw_i32(2)), CW_E_MISMATCH, "'gain'", "it is a float");
    FAILS(FIX("radius", cw_i64(2)), CW_E_MISMATCH, "it is 4 bytes, and the value is 8");
    FAILS(FIX("wide", cw_null()), CW_E_MISMATCH, "must be an integer");
    FAILS(FIX("radius", {0}), CW_E_MISMATCH, "must be an integer");
    FAILS(FIX("radius", cw_bytes(NULL, 4)), CW_E_INVALID, "NULL");
    FAILS(FIX("radius", cw_bytes("", SIZE_MAX)), CW_E_MISMATCH, "a constant cannot be");
    FAILS(FIX("counter", cw_i32(2)), CW_E_INVALID, "not a __constant__");
    FAILS(FIX("radios", cw_i32(2)), CW_E_NOT_FOUND, "fx::radius");
    FAILS(FIX(NULL, cw_i32(2)), CW_E_INVALID, ".fixed[0].name");
    FAILS(LOAD("fixed.ptx", CW_FIXED({"radius", cw_i32(2)}, {"fx::radius", cw_i32(3)})),
          CW_E_INVALID, "'fx::radius'", "the same constant");
    FAILS(LOAD("fixed.ptx", .fixed_count = 1), CW_E_INVALID, ".fixed is NULL");
    FAILS(LOAD("fixed.ptx", .flags = 1U << 31), CW_E_UNSUPPORTED, ".flags");
    FAILS(LOAD("fixed.ptx", .reserved = 1), CW_E_UNSUPPORTED, ".reserved");
    cr_assert_null(loaded);
}

Test(options, are_not_read_from_a_descriptor_of_the_first_size) {
    const cw_module_desc old = {.struct_size = 16, .fixed_count = 1, .flags = 2};
    OK(load(built("modules/fixed.ptx"), &old));
}

Test(options, need_ptx) {
    FAILS(LOAD("formats/sample.cubin", OVERLAP), CW_E_NO_TARGET, "only PTX", "code=compute_90");
    const char *files[] = {built("modules/formats/right.cubin"), built("modules/fixed.ptx")};
    OK(cw_module_load_files(ctx, files, 2, CW_DESC(module, OVERLAP), &loaded));
    HOLDS(warnings, "will not use programmatic dependent launch");
    HOLDS(warnings, "code=compute_90");
    FAILS(LOAD("formats/owner_whole.cubin", CW_FIXED({"dt", cw_i32(1)})), CW_E_NO_TARGET, "'dt'",
          "with sm_90", "code=compute_90");
}

Test(options, need_an_image_that_kept_its_code) {
    cw_image *image;
    OK(cw_image_open_file(built("modules/relay.fatbin"),
                          CW_DESC(image, .flags = CW_IMAGE_DESCRIBE_ONLY), &image));
    FAILS(cw_module_load_images(ctx, &image, 1, CW_DESC(module, OVERLAP), &loaded), CW_E_INVALID,
          "no code to load");
    OK(cw_image_release(image));
}

static bool overlaps(cw_node id) {
    return cw_program_node(&graph->program, id)->as.kernel.record->function->waits;
}

Test(options, take_the_inputs_of_a_device_link) {
    OK(LOAD("formats/linked.so", OVERLAP, CW_FIXED({"twin<int>", cw_i32(1)})));
    OK(ADD(kernel, .module = loaded, .kernel = "step", ONE_THREAD, CW_ARGS(cw_null())));
    cr_assert(overlaps(1));
    SAME_TEXT(warnings, "");
}

Test(options, leave_callers_of_a_linked_cubin) {
    const char *files[] = {built("modules/formats/user.ptx"), built("modules/formats/owner.cubin")};
    OK(cw_module_load_files(ctx, files, 2, CW_DESC(module, OVERLAP), &loaded));
    OK(ADD(kernel, .module = loaded, .kernel = "step", ONE_THREAD, CW_ARGS(cw_null())));
    cr_assert_not(overlaps(1));
    HOLDS(warnings, "sim::step");
}

Test(options, warn_of_what_is_left_alone) {
    OK(FIX("table", cw_bytes((int[8]){0}, 32)));
    SAME_TEXT(warnings, "");
    OK(FIX("radius", cw_i32(2)));
    HOLDS(warnings, "not folded into 2 functions, starting with approximate");
    HOLDS(warnings, "It has approximate math");
    OK(LOAD("relay.fatbin", OVERLAP));
    HOLDS(warnings, "1 kernel will not use programmatic dependent launch, starting with textured");
}

Test(options, do_not_overlap_on_older_devices) {
    close_scene();
    open_scene(80);
    OK(LOAD("relay.ptx", OVERLAP));
    HOLDS(warnings, "does not support programmatic dependent launches");
    OK(ADD(kernel, .module = loaded, .kernel = "pass", ONE_THREAD, CW_ARGS(cw_null(), cw_null())));
    cr_assert_not(overlaps(1));
}

#define REFUSED(call) FAILS(call, CW_E_INVALID, "'fx::radius' was made a fixed constant")
#define READ_ALL(given) \
    .module = loaded, .kernel = "read_all", ONE_THREAD, CW_ARGS(cw_null(), given, cw_i32(0))

Test(options, refuse_later_writes) {
    OK(FIX("radius", cw_i32(2)));
    cw_symbol *symbol = symbol_of(loaded, "radius");
    const cw_value radius = cw_var(symbol);
    REFUSED(cw_symbol_write(symbol, &(int){2}, 4));
    REFUSED(cw_symbol_write_at(symbol, 1, "", 1));
    REFUSED(ADD(constant, .module = loaded, .symbol = "radius", .value = cw_i32(2)));
    REFUSED(ADD(copy, .to = radius, .from = cw_i32(2)));
    REFUSED(ADD(fill, .to = cw_in(cw_slice(radius, 1, 1))));
    REFUSED(ADD(kernel, READ_ALL(radius)));
    REFUSED(ADD(kernel, READ_ALL(cw_null()), CW_USES(cw_out(radius))));
    REFUSED(ADD(constant, .module = loaded, .symbol = "wide", .value = radius));
    REFUSED(cw_launch(CW_DESC(kernel, READ_ALL(radius)), NULL));
    REFUSED(ADD(fill, .to = new_input(graph, "target", radius)));

    cw_graph *inner = new_graph();
    OK(ADD_TO(inner, fill, .to = new_input(inner, "to", cw_buf(new_buffer(4, 0)))));
    REFUSED(ADD(subgraph, .graph = inner, CW_BIND({"to", radius})));

    OK(ADD(kernel, READ_ALL(cw_in(radius))));
    OK(ADD(copy, .to = graph_buffer(4), .from = radius));
    OK(ADD(constant, .module = loaded, .symbol = "before", .value = cw_i32(2)));
}

Test(options, fix_copies_one_by_one_or_all) {
    const char *files[] = {built("modules/relay.ptx"), built("modules/relay.ptx")};
    FAILS(
        cw_module_load_files(ctx, files, 2, CW_DESC(module, CW_FIXED({"key", cw_u32(1)})), &loaded),
        CW_E_AMBIGUOUS, "key@*");
    OK(cw_module_load_files(ctx, files, 2, CW_DESC(module, CW_FIXED({"key@1", cw_u32(1)})),
                            &loaded));
    FAILS(ADD(constant, .module = loaded, .symbol = "key@*", .value = cw_u32(2)), CW_E_INVALID,
          "'key' was made a fixed constant");
    OK(ADD(constant, .module = loaded, .symbol = "key@0", .value = cw_u32(2)));
}

static cw_status reload(const char *ptx) {
    return cw_module_reload(loaded, CW_DESC(reload, .data = ptx, .size = strlen(ptx)));
}

Test(options, hold_for_reloads) {
    static const char first[] = PTX_HEAD ".const .u32 _ZN1a1nE, _ZN1b1mE;\n.entry k() {}\n";
    char name[] = "n";
    OK(cw_module_load_memory(ctx, first, sizeof first,
                             CW_DESC(module, OVERLAP, CW_FIXED({name, cw_i32(1)})), &loaded));
    *name = 'm';
    OK(ADD(kernel, .module = loaded, .kernel = "k", ONE_THREAD));
    FAILS(reload(PTX_HEAD ".entry k() {}\n"), CW_E_NOT_FOUND, "fixed constant 'n'");
    FAILS(reload(PTX_HEAD ".const .u64 n;\n.entry k() {}\n"), CW_E_MISMATCH, "it is 8 bytes");
    OK(reload(PTX_HEAD ".const .u32 n;\n.entry k() { suq.width.b32 x, [s]; }\n"));
    cr_assert_not(overlaps(1));
    OK(reload(first));
    cr_assert(overlaps(1));
    FAILS(cw_symbol_write(symbol_of(loaded, "a::n"), &(int){2}, 4), CW_E_INVALID,
          "was made a fixed constant");
    FAILS(reload(PTX_HEAD ".const .u32 n, _ZN1a1nE;\n.entry k() {}\n"), CW_E_MISMATCH, "'a::n'",
          "no longer a fixed constant");
}
