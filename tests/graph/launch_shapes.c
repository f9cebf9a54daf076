/* Grids, blocks and shared memory that are values. */
#include "../support/scene.h"

TestSuite(launch_shapes, .init = open_planned_scene, .fini = close_scene);

#define SHAPE(...) cw_graph_add_kernel(graph, PROBE("bounded", __VA_ARGS__), NULL)

Test(launch_shapes, bad_values_are_named) {
    const cw_value one = cw_u32(1);
    FAILS(SHAPE(ONE_THREAD, .grid_from = {one}), CW_E_INVALID, "both .grid and .grid_from");
    FAILS(SHAPE(.block = {1}, .threads = {one}, .grid_from = {one}), CW_E_INVALID,
          "both .grid_from and .threads");
    FAILS(SHAPE(ONE_THREAD, .block_from = {one}), CW_E_INVALID, "both .block and .block_from");
    FAILS(SHAPE(ONE_THREAD, .shared_bytes = 1, .shared_bytes_from = one), CW_E_INVALID,
          "both .shared_bytes");
    FAILS(SHAPE(.block = {1}, .grid_from = {[1] = one}), CW_E_INVALID, ".grid_from[0]: no value");
    FAILS(SHAPE(.block = {1}, .grid_from = {one, cw_u32(65536)}), CW_E_LIMIT,
          ".grid_from[1] is 65536");
    FAILS(SHAPE(.block = {1}, .grid_from = {cw_i32(-1)}), CW_E_INVALID,
          ".grid_from[0] is negative");
    FAILS(SHAPE(.grid = {1}, .block_from = {cw_u32(0)}), CW_E_INVALID, ".block_from[0] is 0");
    FAILS(SHAPE(.grid = {1}, .block_from = {one, one, cw_u32(65)}), CW_E_LIMIT,
          ".block_from[2] is 65");
    FAILS(SHAPE(.grid = {1}, .block_from = {cw_u32(64), cw_u32(64)}), CW_E_LIMIT, ".block_from",
          "4096 threads");
    FAILS(SHAPE(.grid = {1}, .block_from = {cw_u32(129)}), CW_E_LIMIT,
          "__launch_bounds__ allows 128");
    FAILS(SHAPE(ONE_THREAD, .shared_bytes_from = cw_u64(UINT64_C(1) << 32)), CW_E_LIMIT,
          ".shared_bytes_from is 4294967296");
    FAILS(SHAPE(ONE_THREAD, .shared_bytes_from = cw_f32(1)), CW_E_MISMATCH,
          ".shared_bytes_from: an integer");
}

Test(launch_shapes, mistakes_are_found_for_the_inputs_values) {
    const cw_value out = cw_buf(new_buffer(16, 0));
    OK(cw_graph_add_kernel(graph,
                           PROBE("add", .grid_from = {cw_u32(1)},
                                 .block_from = {new_input(graph, "block", cw_u32(5))},
                                 CW_ARGS(out, cw_buf(new_buffer(64, 0)), cw_i32(1), cw_u32(9))),
                           NULL));
    OK(ADD_PROBE("use_shared", .shared_bytes_from = new_input(graph, "shared", cw_u32(16)),
                 CW_ARGS(out, cw_u32(1000)), CW_USES(out)));
    OK(cw_graph_check(graph, NULL));
    HOLDS(warnings, "node 1 (kernel add) writes 4 bytes past the end");
    HOLDS(warnings, "its 16 bytes of dynamic shared memory");
}

Test(launch_shapes, a_context_that_only_plans_has_one_multiprocessor_and_no_occupancy) {
    cw_context_info info = {.struct_size = sizeof info};
    OK(cw_context_get_info(ctx, &info));
    cr_assert(info.sm_count == 1 && info.max_shared_bytes >= 48 << 10);
    uint32_t blocks;
    FAILS(cw_module_get_occupancy(mod, "bounded", 32, 0, &blocks), CW_E_NO_DEVICE,
          "was created without one");
}
