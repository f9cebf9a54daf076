/* The steps for structs, launch shapes, programmatic edges on request, and captured launches. */
#include "../support/members.h"
#include "common.h"

static void open_members(void) {
    open_lowering();
    mod = load_module("members.fatbin");
}

TestSuite(values, .init = open_members, .fini = close_lowering);

Test(values, members_take_their_places_and_follow_inputs) {
    const cw_value from = new_input(graph, "from", AT(0x20000, 64));
    const cw_value count = new_input(graph, "count", cw_u32(3));
    add_move(graph, cw_slice(graph_buffer(64), 8, 16), from, count, 7);
    SAME_TEXT(
        listing(),
        "1: node 1: kernel move <<<(1,1,1), (64,1,1), 0>>> (local0+0x8, 0x3, 0x20000, 0x3, 0x7)\n");
    set_input(from, AT(0x30000, 64));
    set_input(count, cw_u32(4));
    HOLDS(update(1), "(local0+0x8, 0x4, 0x30000, 0x4, 0x7)");
}

Test(values, a_new_shape_is_an_update) {
    const cw_value block = new_input(graph, "block", cw_u32(32));
    const cw_value shared = new_input(graph, "shared", cw_u32(0));
    OK(cw_graph_add_kernel(graph,
                           PROBE("report_shape", .threads = {cw_u32(100), cw_u32(4)},
                                 .block_from = {block, cw_u8(2)}, .shared_bytes_from = shared,
                                 CW_ARGS(AT(0x20000, 28))),
                           NULL));
    HOLDS(listing(), "<<<(4,2,1), (32,2,1), 0>>>");
    set_input(block, cw_u32(50));
    set_input(shared, cw_u32(4096));
    HOLDS(update(1), "<<<(2,2,1), (50,2,1), 4096>>>");
}

Test(values, a_captured_launch_hoists_no_constant) {
    OK(ADD(constant, .module = mod, .symbol = "settings", .value = cw_i32(1), .size = 4));
    HOLDS(outline(), "hoisted constant");
    options.is_captured = true;
    SAME_TEXT(outline(), "1: node 1: upload\n2: node 1: copy\n");
}

#define FOLLOW(...) \
    ADD_PROBE("follow", CW_ARGS(AT(0x30000, 4), AT(0x20000, 4), AT(0x40000, 4)), __VA_ARGS__)

Test(values, a_kernel_that_waits_can_ask_for_a_programmatic_edge) {
    if (!(ctx->features & CW_FEATURE_OVERLAP))
        cr_skip_test("needs modules for sm_90");
    const cw_value on = new_input(graph, "on", cw_u8(1));
    OK(ADD_PROBE("lead", CW_ARGS(AT(0x20000, 4), AT(0x40000, 4)), .enabled = on));
    OK(FOLLOW(.flags = CW_KERNEL_PROGRAMMATIC));
    OK(FOLLOW(.flags = 0));
    OK(ADD(fill, .to = AT(0x30000, 4)));
    OK(FOLLOW(.flags = CW_KERNEL_PROGRAMMATIC));
    SAME_TEXT(outline(), "1: node 1: kernel lead\n"
                         "2: node 2: kernel follow after the blocks end of 1\n"
                         "3: node 3: kernel follow after 2\n"
                         "4: node 4: memset after 3\n"
                         "5: node 5: kernel follow after 4\n");
    set_input(on, cw_u8(0));
    SAME_TEXT(update(1), "does not fit");
    HOLDS(outline(), "kernel follow after 1");

    FAILS(
        ADD_PROBE("lead", CW_ARGS(AT(0x20000, 4), AT(0x40000, 4)), .flags = CW_KERNEL_PROGRAMMATIC),
        CW_E_MISMATCH, "no griddepcontrol.wait");
}
