/* Structs whose members are memory or inputs: their edges, their checks and their mistakes. */
#include "../support/members.h"

TestSuite(structs, .init = open_planned_members, .fini = close_scene);

#define MOVE(value) ADD_PROBE("move", CW_ARGS(value))
#define FIELDS(...) CW_STRUCT(transfer, __VA_ARGS__)

static cw_value ints(size_t count) {
    return cw_buf(new_buffer(count * sizeof(int), 0));
}

Test(structs, each_member_has_the_access_that_the_kernel_makes_through_it) {
    const cw_value shared = ints(4);
    const cw_value own = graph_buffer(16);
    const cw_value input = new_input(graph, "out", ints(4));
    add_move(graph, own, shared, cw_u32(4), 1);
    add_move(graph, input, shared, cw_u32(4), 1);
    add_move(graph, shared, own, cw_u32(4), 1);
    SAME_TEXT(edges(), "1>3 2>3");
}

Test(structs, a_members_bounds_follow_the_other_members) {
    const cw_value whole = ints(64);
    add_move(graph, whole, ints(64), cw_u32(8), 1);
    OK(ADD(fill, .to = cw_slice(whole, 32, 4)));
    OK(ADD(fill, .to = cw_slice(whole, 28, 4)));
    SAME_TEXT(edges(), "1>3");
}

Test(structs, an_address_in_the_plain_bytes_is_still_recognised) {
    cw_buffer *hidden = new_buffer(16, 0);
    const transfer data = {.to = {(int *)(uintptr_t)cw_buffer_address(hidden), 4}, .from.count = 4};
    const cw_field from = CW_FIELD(transfer, from.data, ints(4));
    OK(MOVE(cw_struct(&data, sizeof data, &from, 1)));
    OK(ADD(fill, .to = ints(4)));
    OK(ADD(fill, .to = cw_buf(hidden)));
    SAME_TEXT(edges(), "1>3");
}

Test(structs, an_address_made_of_two_members_is_unidentified) {
    const cw_value half = new_input(graph, "half", cw_u32(1));
    OK(MOVE(FIELDS({0, half}, {4, half}, CW_FIELD(transfer, from.data, ints(4)))));
    OK(ADD(fill, .to = ints(4)));
    SAME_TEXT(edges(), "1>2");
}

Test(structs, kernels_follow_the_members_of_a_constant) {
    const cw_value to = graph_buffer(16);
    const cw_value from = ints(4);
    OK(ADD(constant, .module = mod, .symbol = "settings",
           .value = TRANSFER(to, from, cw_u32(4), cw_i32(1))));
    OK(ADD_PROBE("move_by_constant", .flags = 0));
    add_move(graph, ints(4), from, cw_u32(4), 1);
    add_move(graph, ints(4), to, cw_u32(4), 1);
    SAME_TEXT(edges(), "1>2 2>4");
}

Test(structs, a_kernel_with_no_ptx_reads_and_writes_every_member) {
    mod = load_module("members.cubin");
    const cw_value shared = ints(4);
    add_move(graph, ints(4), shared, cw_u32(4), 1);
    OK(cw_graph_add_copy(graph, CW_DESC(copy, .to = ints(4), .from = shared), NULL));
    SAME_TEXT(edges(), "1>2");
}

Test(structs, an_input_of_bytes_can_be_bound_to_one_even_as_a_member) {
    cw_graph *inner = new_graph();
    const cw_value to = new_input(inner, "to", cw_bytes(&(span){0}, sizeof(span)));
    const cw_value from = new_input(inner, "from", cw_unset());
    OK(cw_graph_add_kernel(inner,
                           PROBE("move", ONE_THREAD,
                                 CW_ARGS(FIELDS(CW_FIELD(transfer, to, to),
                                                CW_FIELD(transfer, from, SPAN(from, cw_u32(4)))))),
                           NULL));
    const cw_value written = graph_buffer(16);
    const cw_value read = ints(4);
    OK(ADD(subgraph, .graph = inner, CW_BIND({"to", SPAN(written, cw_u32(4))}, {"from", read})));
    add_move(graph, ints(4), read, cw_u32(4), 1);
    add_move(graph, ints(4), written, cw_u32(4), 1);
    SAME_TEXT(edges(), "2>4");
}

Test(structs, mistakes_through_a_member_are_found) {
    add_move(graph, ints(4), ints(64), new_input(graph, "count", cw_u32(5)), 1);
    add_move(graph, cw_in(ints(4)), ints(4), cw_u32(4), 1);
    OK(cw_graph_check(graph, NULL));
    HOLDS(warnings, "node 1 (kernel move) writes 4 bytes past the end");
    HOLDS(warnings, "through the address at byte 0 of .args[0]");
    HOLDS(warnings, "which is given as cw_in");
    LACKS(warnings, "no node uses");
}

Test(structs, bad_members_are_named) {
    const cw_value memory = ints(4);
    FAILS(MOVE(FIELDS({0, memory}, {40, cw_u32(1)})), CW_E_MISMATCH,
          ".args[0]: fields[1]: 4 bytes at offset 40", "struct's 40");
    FAILS(MOVE(FIELDS({SIZE_MAX, memory})), CW_E_MISMATCH, "fields[0]", "outside");
    FAILS(MOVE(FIELDS({4, cw_u32(1)}, {0, memory})), CW_E_MISMATCH,
          "fields[0], at offset 4, overlaps fields[1]");
    FAILS(MOVE(FIELDS({4, memory})), CW_E_MISMATCH,
          "fields[0]: an address at offset 4 is not aligned");
    FAILS(MOVE(FIELDS({2, cw_u32(1)})), CW_E_MISMATCH, "not aligned", "cw_bytes");
    FAILS(MOVE(FIELDS({16, SPAN(memory, (cw_value){0})})), CW_E_INVALID,
          "fields[0]: fields[1]: no value");
    FAILS(MOVE(FIELDS({0, cw_slice(memory, 8, 16)})), CW_E_MISMATCH, "fields[0]: a slice");
    FAILS(MOVE(FIELDS({0, new_input(new_graph(), "other", memory)})), CW_E_INVALID,
          "another graph");
    FAILS(MOVE(cw_struct(NULL, sizeof(transfer), NULL, 2)), CW_E_INVALID, "NULL");
    FAILS(MOVE(cw_struct(NULL, 0, NULL, 0)), CW_E_INVALID, "size is 0");
    FAILS(MOVE(cw_struct(NULL, SIZE_MAX, NULL, 0)), CW_E_LIMIT, "256 MiB");
    FAILS(MOVE(SPAN(memory, cw_u32(1))), CW_E_MISMATCH, "40 bytes", "a cw_struct of 16");
    FAILS(MOVE(cw_in(FIELDS({0, memory}))), CW_E_MISMATCH, "take memory, not a cw_struct");

    cw_field endless = {0};
    endless.value = cw_struct(NULL, sizeof(transfer), &endless, 1);
    FAILS(MOVE(endless.value), CW_E_LIMIT, "nest at most");
    cw_graph_info info = {.struct_size = sizeof info};
    OK(cw_graph_get_info(graph, &info));
    cr_assert_eq(info.node_count, 0);
}

Test(structs, only_kernels_and_constants_take_one_with_live_members) {
    const cw_value live = SPAN(ints(4), cw_u32(4));
    cw_value input;
    FAILS(ADD(copy, .to = ints(4), .from = live), CW_E_MISMATCH, ".from: a cw_struct");
    FAILS(ADD(host, .callback = do_nothing, CW_ARGS(live)), CW_E_MISMATCH, ".args[0]: a cw_struct");
    FAILS(cw_graph_add_input(graph, "s", live, &input), CW_E_INVALID, "make its members inputs");
    OK(ADD(copy, .to = ints(4), .from = SPAN(cw_u64(0), cw_u32(4))));
}
