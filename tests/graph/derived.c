/* Derived values and slices, as far as they need no exec. */
#include "../support/members.h"

TestSuite(derived, .init = open_planned_members, .fini = close_scene);

static cw_value ints(size_t count) {
    return cw_buf(new_buffer(count * sizeof(int), 0));
}

Test(derived, slices_at_derived_offsets_are_ordered_by_their_bytes) {
    const cw_value frame = new_input(graph, "frame", ints(64));
    const cw_value plane = new_product(graph, new_input(graph, "pitch", cw_u32(16)),
                                       new_input(graph, "height", cw_u32(4)));
    OK(ADD(fill, .to = new_slice(graph, frame, cw_u32(0), plane)));
    OK(ADD(fill, .to = new_slice(graph, frame, plane, plane)));
    OK(ADD(fill, .to = cw_slice(new_slice(graph, frame, plane, plane), 60, 4)));
    OK(ADD(fill, .to = cw_slice(frame, 60, 4)));
    SAME_TEXT(edges(), "2>3 1>4");
    OK(cw_graph_check(graph, NULL));
    SAME_TEXT(warnings, "");
}

Test(derived, a_slice_keeps_the_access_that_was_stated) {
    mod = load_module("members.cubin");
    const cw_value slice = new_slice(graph, cw_in(ints(4)), cw_u32(0), cw_u32(4));
    add_move(graph, ints(1), slice, cw_u32(1), 0);
    OK(ADD(copy, .to = ints(1), .from = slice));
    SAME_TEXT(edges(), "");
}

Test(derived, they_are_not_among_the_inputs) {
    const cw_value a = new_input(graph, "a", cw_u32(2));
    new_product(graph, a, a);
    const cw_value b = new_input(graph, "b", cw_u32(3));
    cw_graph_info info = {.struct_size = sizeof info};
    OK(cw_graph_get_info(graph, &info));
    cr_assert_eq(info.input_count, 2);
    cw_input_info input = {.struct_size = sizeof input};
    OK(cw_graph_get_input(graph, 1, &input));
    cr_assert(input.input.kind == b.kind && input.input.index_ == b.index_);
    cw_value found;
    FAILS(cw_graph_find_input(graph, "product", &found), CW_E_NOT_FOUND, "has 'a', 'b'");
    FAILS(ADD_TO(new_graph(), subgraph, .graph = graph, CW_BIND({"product", cw_u32(1)})),
          CW_E_NOT_FOUND, "no input 'product'");
    OK(cw_graph_check(graph, NULL));
    HOLDS(warnings, "no node uses input 'a'");
    LACKS(warnings, "product");
}

Test(derived, a_subgraph_computes_them_again_from_what_is_bound) {
    cw_graph *inner = new_graph();
    const cw_value size = new_product(inner, new_input(inner, "count", cw_u32(1)), cw_u32(4));
    OK(ADD_TO(inner, fill,
              .to = new_slice(inner, new_input(inner, "to", cw_unset()), cw_u32(0), size)));
    const cw_value memory = ints(8);
    OK(ADD(subgraph, .graph = inner,
           CW_BIND({"to", memory}, {"count", new_product(graph, cw_u32(2), cw_u32(3))})));
    OK(ADD(fill, .to = cw_slice(memory, 24, 4)));
    OK(ADD(fill, .to = cw_slice(memory, 20, 4)));
    SAME_TEXT(edges(), "2>4");
    FAILS(ADD(subgraph, .graph = inner, CW_BIND({"to", memory}, {"count", cw_u32(9)})),
          CW_E_MISMATCH, "a slice of 36 bytes at offset 0 does not fit in 32");
    FAILS(ADD(subgraph, .name = "big", .graph = inner, CW_BIND({"count", cw_u32(1U << 31)})),
          CW_E_INVALID,
          "derived value 'product': the callback returned 1; it was given 2147483648, 4");
}

Test(derived, a_node_uses_the_memory_behind_a_value_which_only_an_exec_computes) {
    const cw_value to = graph_buffer(16);
    OK(ADD_PROBE("move", CW_ARGS(new_derived_transfer(graph, to, cw_in(ints(4))))));
    OK(ADD(fill, .to = ints(4)));
    OK(ADD(fill, .to = to));
    SAME_TEXT(edges(), "1>3");
    cr_assert_eq(derivations, 0);
}

static int give_zero(void *user, const cw_value *args, void *result) {
    (void)user, (void)args, (void)result;
    return 0;
}

Test(derived, a_value_from_memory_cannot_be_a_size_or_be_copied) {
    cw_value late;
    OK(cw_graph_add_derived(graph,
                            CW_DESC(derived, .name = "late", .callback = give_zero,
                                    CW_ARGS(ints(1)), .kind = CW_VALUE_U32),
                            &late));
    const char *const why = "derived value 'late' is derived from memory";
    cw_value out;
    FAILS(ADD(fill, .to = ints(1), .enabled = late), CW_E_MISMATCH, ".enabled", why);
    FAILS(ADD(copy, .to = ints(1), .from = late), CW_E_MISMATCH, ".from", why);
    FAILS(ADD(host, .callback = do_nothing, CW_ARGS(late)), CW_E_MISMATCH, ".args[0]", why);
    FAILS(ADD(if, .condition = late, .body = new_graph()), CW_E_MISMATCH, ".condition", why);
    FAILS(cw_graph_add_slice(graph, ints(1), late, cw_u32(1), &out), CW_E_MISMATCH, "offset", why);
    FAILS(cw_graph_add_input(graph, "x", late, &out), CW_E_INVALID, "a derived value");

    cw_graph *inner = new_graph();
    const cw_value count = new_input(inner, "count", cw_u32(1));
    OK(cw_graph_add_kernel(
        inner, PROBE("report_shape", .block = {1}, .grid_from = {count}, CW_ARGS(ints(7))), NULL));
    FAILS(ADD(subgraph, .graph = inner, CW_BIND({"count", late})), CW_E_MISMATCH, ".grid_from[0]",
          why);
}

static int call_library(void *user, const cw_value *args, void *result) {
    (void)args, (void)result;
    return cw_graph_check(user, NULL) != CW_E_IN_CALLBACK;
}

static void count_call(void *user) {
    ++*(int *)user;
}

Test(derived, destroy_runs_once_when_the_last_graph_goes) {
    int destroyed = 0;
    cw_graph *inner;
    cw_graph *outer;
    cw_value value;
    OK(cw_graph_create(ctx, NULL, &inner));
    OK(cw_graph_create(ctx, NULL, &outer));
    FAILS(cw_graph_add_derived(inner,
                               CW_DESC(derived, .callback = give_zero, .user = &destroyed,
                                       .destroy = count_call, CW_ARGS(SPAN(ints(1), cw_u32(1))),
                                       .kind = CW_VALUE_U8),
                               &value),
          CW_E_MISMATCH, ".args[0]", "cw_struct");
    OK(cw_graph_add_derived(inner,
                            CW_DESC(derived, .callback = give_zero, .user = &destroyed,
                                    .destroy = count_call, .kind = CW_VALUE_U8),
                            &value));
    OK(ADD_TO(outer, subgraph, .graph = inner));
    OK(cw_graph_release(inner));
    cr_assert_eq(destroyed, 0);
    OK(cw_graph_release(outer));
    cr_assert_eq(destroyed, 1);
}

Test(derived, bad_descriptors_are_refused) {
    cw_value out;
#define DERIVE(...) cw_graph_add_derived(graph, CW_DESC(derived, __VA_ARGS__), &out)
    FAILS(DERIVE(.name = "x", .kind = CW_VALUE_U32), CW_E_INVALID, "derived value 'x': .callback");
    FAILS(DERIVE(.callback = give_zero), CW_E_INVALID, ".kind is 0");
    FAILS(DERIVE(.callback = give_zero, .kind = CW_VALUE_BUFFER), CW_E_INVALID, ".kind");
    FAILS(DERIVE(.callback = give_zero, .kind = CW_VALUE_U32, .size = 8), CW_E_MISMATCH, ".size");
    FAILS(DERIVE(.callback = give_zero, .kind = CW_VALUE_BYTES), CW_E_INVALID, ".size");
    FAILS(DERIVE(.callback = give_zero, .kind = CW_VALUE_U8, .arg_count = 1), CW_E_INVALID,
          ".args");
    OK(DERIVE(.callback = call_library, .user = graph, .kind = CW_VALUE_U8));

    cw_value allocation;
    OK(cw_graph_add_alloc(graph, CW_DESC(alloc, .size = 8), &allocation, NULL));
    FAILS(cw_graph_add_slice(graph, allocation, cw_u32(0), cw_u32(4), &out), CW_E_INVALID,
          "alloc node");
    FAILS(cw_graph_add_slice(graph, cw_u32(1), cw_u32(0), cw_u32(4), &out), CW_E_MISMATCH,
          "memory is needed");
    FAILS(cw_graph_add_slice(graph, ints(1), cw_i32(-1), cw_u32(4), &out), CW_E_INVALID,
          "offset is negative");
    FAILS(cw_graph_add_slice(graph, ints(1), cw_u32(0), cw_f32(4), &out), CW_E_MISMATCH,
          "size: an integer");

    cw_value last = cw_u32(1);
    for (int i = 0; i < 256; i++)
        last = new_product(graph, last, last);
    FAILS(DERIVE(.callback = give_zero, .kind = CW_VALUE_U8, CW_ARGS(last)), CW_E_LIMIT,
          "at most 256");
}

Test(derived, a_slice_need_not_fit_while_its_node_is_disabled) {
    const cw_value slice =
        new_slice(graph, new_input(graph, "frame", ints(1)), cw_u32(4), cw_u32(4));
    OK(ADD(fill, .to = slice, .enabled = cw_u8(0)));
    FAILS(ADD(fill, .to = slice), CW_E_MISMATCH, "a slice of input 'frame'", "does not fit in 4");
}
