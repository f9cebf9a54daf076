/* The edges that follow from a kernel's PTX, and from the addresses in its values. */
#include "pointers.h"

#include <stdio.h>
#include <unistd.h>

static void open_all(void) {
    open_planned_scene();
    load_pointer_kernels();
}

TestSuite(inference, .init = open_all, .fini = release_pointer_kernels);

#define RUN(name, ...) OK(ADD_PROBE(name, __VA_ARGS__))
#define RUN_PLAIN(name) RUN(name, .flags = 0)
#define FILL(memory) OK(ADD(fill, .to = (memory)))
#define READ(memory) OK(ADD(copy, .to = graph_buffer(4), .from = (memory)))
#define SLOT(owner, index, pointer, ...)                                                        \
    OK(ADD_TO(owner, constant, .module = mod, .symbol = "slots", .offset = (size_t)8 * (index), \
              .size = 8, .value = pointer, __VA_ARGS__))
#define SET_SLOT(index, pointer) SLOT(graph, index, pointer, .name = NULL)

static const char *drawing(void) {
    static char text[8192];
    char path[] = "/tmp/cuwright-XXXXXX";
    cr_assert_eq(close(mkstemp(path)), 0);
    OK(cw_graph_write_dot(graph, path));
    size_t size;
    char *whole = read_file(path, &size);
    (void)snprintf(text, sizeof text, "%s", whole);
    free(whole);
    cr_assert_eq(unlink(path), 0);
    return text;
}

/* ---- Arguments and variables ---- */

Test(inference, kernels_that_only_read_a_buffer_run_side_by_side) {
    const cw_value in = graph_buffer(4);
    FILL(in);
    RUN("copy", CW_ARGS(graph_buffer(4), in));
    RUN("copy", CW_ARGS(graph_buffer(4), in));
    RUN("ignore", CW_ARGS(in));
    FILL(in);
    SAME_TEXT(edges(), "1>2 1>3 2>5 3>5");
}

Test(inference, a_wrong_cw_in_is_overridden_and_a_stated_write_is_kept) {
    const cw_value a = graph_buffer(4);
    const cw_value b = graph_buffer(4);
    RUN("copy", CW_ARGS(cw_in(a), cw_inout(b)));
    READ(a);
    READ(b);
    SAME_TEXT(edges(), "1>2 1>3");
}

Test(inference, printing_or_storing_an_address_keeps_the_default_edges) {
    const cw_value in = graph_buffer(4);
    RUN("copy_and_print", .flags = CW_KERNEL_NO_GLOBALS, CW_ARGS(graph_buffer(4), in));
    RUN("store_address", .flags = CW_KERNEL_NO_GLOBALS, CW_ARGS(graph_buffer(8), in));
    READ(in);
    SAME_TEXT(edges(), "1>2 2>3");
}

Test(inference, a_kernel_touches_only_the_variables_that_it_reaches) {
    RUN_PLAIN("write_left");
    RUN_PLAIN("write_right");
    RUN("read_left", CW_ARGS(graph_buffer(4)));
    RUN("read_left", CW_ARGS(graph_buffer(4)));
    SET_SLOT(0, cw_null());
    RUN("write_left", .flags = CW_KERNEL_NO_GLOBALS);
    SAME_TEXT(edges(), "1>3 1>4 3>6 4>6");
}

Test(inference, state_that_is_declared_in_a_body_orders_its_kernels) {
    RUN_PLAIN("take_ticket");
    RUN_PLAIN("write_left");
    RUN_PLAIN("take_ticket");
    SAME_TEXT(edges(), "1>3");
}

Test(inference, a_reload_changes_what_is_inferred) {
    const cw_value in = graph_buffer(4);
    RUN("ignore", CW_ARGS(in));
    READ(in);
    SAME_TEXT(edges(), "");
    static const char writes[] = ".version 8.0\n.target sm_75\n.address_size 64\n"
                                 ".visible .entry ignore(.param .u64 p) { .reg .b64 %a;"
                                 " ld.param.u64 %a, [p]; st.global.u32 [%a], 1; ret; }";
    OK(cw_module_reload(mod, CW_DESC(reload, .data = writes, .size = sizeof writes)));
    SAME_TEXT(edges(), "1>2");
}

/* ---- Addresses in arguments ---- */

Test(inference, addresses_in_a_struct_or_an_integer_are_recognised) {
    cw_buffer *in;
    OK(cw_buffer_create(ctx, CW_DESC(buffer, .name = "in", .size = 8), &in));
    cw_buffer *out = new_buffer(4, 0);
    const uint64_t from = cw_buffer_address(in) + 4;
    FILL(cw_buf(in));
    RUN("copy_in_struct", CW_ARGS(COPY_PARAMS(cw_buffer_address(out), from)));
    RUN("copy", CW_ARGS(graph_buffer(4), cw_u64(from)));
    READ(cw_buf(out));
    FILL(graph_buffer(4));
    SAME_TEXT(edges(), "1>2 1>3 2>4");
    HOLDS(drawing(), "reads buffer 'in'");
    OK(cw_buffer_release(in));
}

Test(inference, an_address_in_the_callers_memory_is_recognised) {
    const uint64_t foreign = 0x7f0000000000;
    RUN("copy", CW_ARGS(cw_u64(foreign + 60), cw_null()));
    READ(cw_device(foreign + 60, 4));
    FILL(graph_buffer(4));
    RUN("copy", CW_ARGS(cw_u64(foreign + 60), cw_null()));
    SAME_TEXT(edges(), "1>2 2>4");
}

Test(inference, a_cubin_keeps_the_default_rule_and_gains_recognised_addresses) {
    cw_module *cubin = load_module("probes.cubin");
    cw_buffer *first = new_buffer(256, 0);
    cw_buffer *second = new_buffer(256, 0);
    cr_assert_eq(cw_buffer_address(first) + 256, cw_buffer_address(second));
    const cw_value border = cw_u64(cw_buffer_address(second));
    OK(ADD(kernel, .module = cubin, .kernel = "untyped", ONE_THREAD, CW_ARGS(border, cw_i32(0))));
    READ(word_of(first, 63));
    READ(word_of(second, 0));
    OK(ADD(kernel, .module = cubin, .kernel = "untyped", ONE_THREAD,
           CW_ARGS(cw_u64(0x7f0000000000), cw_i32(0))));
    SAME_TEXT(edges(), "1>2 1>3 1>4");
}

Test(inference, a_border_counts_only_for_buffers_whose_addresses_were_handed_out) {
    cw_buffer *first = new_buffer(256, 0);
    cw_buffer *second = new_buffer(256, 0);
    cw_buffer *third = new_buffer(256, 0);
    const uint64_t begin = cw_buffer_address(second);
    mod = load_module("probes.cubin");
    RUN("untyped", CW_ARGS(cw_u64(begin), cw_i32(0)));
    RUN("untyped", CW_ARGS(cw_u64(begin + 256), cw_i32(0)));
    READ(word_of(first, 63));
    READ(word_of(third, 0));
    SAME_TEXT(edges(), "1>2");
    cr_assert_eq(cw_buffer_address(first) + 512, cw_buffer_address(third));
    SAME_TEXT(edges(), "1>2 1>3 2>4");
}

Test(inference, the_end_of_the_callers_memory_is_recognised_where_a_buffer_starts) {
    (void)graph_buffer(4);
    cw_buffer *gone;
    OK(cw_buffer_create(ctx, CW_DESC(buffer, .size = 256), &gone));
    const uint64_t foreign = cw_buffer_address(gone);
    cr_assert_eq(cw_buffer_address(new_buffer(256, 0)), foreign + 256);
    OK(cw_buffer_release(gone));
    RUN("fill_row", CW_ARGS(cw_u64(foreign + 256), cw_i32(-1)));
    READ(cw_device(foreign + 252, 4));
    SAME_TEXT(edges(), "1>2");
}

Test(inference, what_is_added_to_a_null_pointer_is_unidentified) {
    const cw_value table = graph_buffer(8);
    FILL(graph_buffer(4));
    RUN("store_relative", CW_ARGS(graph_buffer(4), table));
    SAME_TEXT(edges(), "");
    RUN("store_relative", CW_ARGS(cw_null(), table));
    RUN("store_relative", CW_ARGS(cw_u64(0), table));
    SAME_TEXT(edges(), "1>3 2>3 3>4");
}

Test(inference, a_pointer_with_a_tag_is_unidentified) {
    FILL(graph_buffer(4));
    RUN("copy",
        CW_ARGS(cw_u64(cw_buffer_address(new_buffer(4, 0)) | UINT64_C(1) << 63), cw_null()));
    SAME_TEXT(edges(), "1>2");
}

Test(inference, a_released_buffer_is_forgotten) {
    cw_buffer *buffer;
    OK(cw_buffer_create(ctx, CW_DESC(buffer, .size = 4), &buffer));
    FILL(graph_buffer(4));
    RUN("copy", CW_ARGS(cw_u64(cw_buffer_address(buffer)), cw_null()));
    SAME_TEXT(edges(), "");
    OK(cw_buffer_release(buffer));
    SAME_TEXT(edges(), "1>2");
    HOLDS(drawing(), "it uses an address that is not in any known memory");
}

/* ---- Unidentified memory ---- */

Test(inference, a_table_or_a_texture_orders_a_kernel_against_its_whole_graph) {
    FILL(graph_buffer(4));
    FILL(graph_buffer(4));
    RUN("store_through_table", CW_ARGS(graph_buffer(8)));
    RUN("sample", CW_ARGS(graph_buffer(4), cw_u64(1)));
    FILL(graph_buffer(4));
    SAME_TEXT(edges(), "1>3 2>3 3>4 4>5");
    const char *text = drawing();
    HOLDS(text, "it dereferences a pointer that it loads from memory");
    HOLDS(text, "it reads a texture;\\nlist its memory in .uses to allow that");
}

Test(inference, uses_is_trusted) {
    cw_buffer *hidden = new_buffer(4, 0);
    const cw_value listed = graph_buffer(4);
    FILL(cw_buf(hidden));
    FILL(listed);
    RUN("sample", .flags = CW_KERNEL_NO_GLOBALS, CW_ARGS(graph_buffer(4), cw_u64(1)),
        CW_USES(cw_in(listed)));
    RUN("copy", .flags = CW_KERNEL_NO_GLOBALS, CW_ARGS(cw_u64(cw_buffer_address(hidden)), listed),
        CW_USES(cw_null()));
    SAME_TEXT(edges(), "2>3 3>4");
}

/* ---- Pointers in constants ---- */

Test(inference, a_kernel_follows_only_the_pointers_that_it_loads) {
    const cw_value memory[] = {graph_buffer(4), graph_buffer(4), graph_buffer(4)};
    for (size_t i = 0; i < 3; i++)
        SET_SLOT(i, memory[i]);
    RUN_PLAIN("copy_in_constant");
    for (size_t i = 0; i < 3; i++)
        READ(memory[i]);
    FILL(memory[1]);
    SAME_TEXT(edges(), "1>4 2>4 3>4 4>5 4>8 6>8");
}

Test(inference, a_later_store_replaces_a_pointer_unless_it_may_be_left_out) {
    cw_buffer *raw = new_buffer(4, 0);
    const cw_value replaced = graph_buffer(4);
    const cw_value optional = graph_buffer(4);
    SET_SLOT(0, replaced);
    SET_SLOT(0, cw_u64(cw_buffer_address(raw)));
    SLOT(graph, 0, optional, .enabled = new_input(graph, "on", cw_u32(0)));
    RUN_PLAIN("copy_in_constant");
    READ(replaced);
    READ(cw_buf(raw));
    READ(optional);
    SAME_TEXT(edges(), "1>2 2>3 3>4 4>6 4>7");
}

Test(inference, a_pointer_that_only_the_device_knows_is_unidentified) {
    OK(ADD(copy, .to = cw_slice(cw_var(symbol_of(mod, "slots")), 0, 8), .from = graph_buffer(8)));
    RUN_PLAIN("copy_in_constant");
    FILL(graph_buffer(4));
    SAME_TEXT(edges(), "1>2 2>3");
    HOLDS(drawing(), "it dereferences a pointer in a constant whose value the host does not know");
}

Test(inference, a_large_table_of_pointers_is_unidentified) {
    RUN("store_to_any_slot", CW_ARGS(cw_u64(3)));
    FILL(graph_buffer(4));
    SAME_TEXT(edges(), "1>2");
    HOLDS(drawing(), "any pointer in a large table");
}

Test(inference, a_cubin_follows_the_addresses_that_nodes_write_as_bytes) {
    cw_module *cubin = load_module("probes.cubin");
    cw_buffer *buffer = new_buffer(4, 0);
    const uint64_t address = cw_buffer_address(buffer);
    OK(ADD(constant, .module = cubin, .symbol = "target", .value = cw_bytes(&address, 8)));
    OK(ADD(kernel, .module = cubin, .kernel = "store_through_constant", ONE_THREAD,
           CW_ARGS(cw_i32(1))));
    READ(cw_buf(buffer));
    SAME_TEXT(edges(), "1>2 2>3");
}
