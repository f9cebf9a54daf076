/* Launch shapes that follow inputs, the queries that choose them, and edges that are asked for. */
#include "../support/members.h"
#include "driver/api.h"

TestSuite(launch_shapes, .init = open_gpu_members, .fini = close_scene);

static cw_context_info context_info(void) {
    cw_context_info info = {.struct_size = sizeof info};
    OK(cw_context_get_info(ctx, &info));
    return info;
}

Test(launch_shapes, every_part_changes_with_no_new_cugraph) {
    const cw_value grid = new_input(graph, "grid", cw_u32(1));
    const cw_value block = new_input(graph, "block", cw_u32(32));
    const cw_value shared = new_input(graph, "shared", cw_u32(0));
    cw_buffer *out = new_buffer(28, 0);
    OK(cw_graph_add_kernel(graph,
                           PROBE("report_shape", .grid_from = {cw_u8(2), grid},
                                 .block_from = {block, cw_u8(1), cw_u8(2)},
                                 .shared_bytes_from = shared, CW_ARGS(cw_buf(out))),
                           NULL));
    cw_exec *exec = instantiate(graph);
    count_builds();
    run(exec);
    SAME_TEXT(ints_of(out, 7), "2 1 1 32 1 2 0");
    OK(cw_exec_set(exec, grid, cw_u32(5)));
    OK(cw_exec_set(exec, block, cw_u32(512)));
    OK(cw_exec_set(exec, shared, cw_u32(60000)));
    run(exec);
    SAME_TEXT(ints_of(out, 7), "2 5 1 512 1 2 60000");
    OK(cw_exec_set(exec, block, cw_u32(513)));
    FAILS(cw_exec_launch(exec, NULL, NULL), CW_E_LIMIT, "node 1", ".block_from", "1026 threads");
    OK(cw_exec_set(exec, block, cw_u32(1)));
    OK(cw_exec_set(exec, grid, cw_u32(0)));
    run(exec);
    SAME_TEXT(ints_of(out, 7), "2 5 1 512 1 2 60000");
    OK(cw_exec_set(exec, grid, cw_u32(3)));
    run(exec);
    SAME_TEXT(ints_of(out, 7), "2 3 1 1 1 2 60000");
    cr_assert_eq(builds, 0);
}

Test(launch_shapes, the_queries_give_exactly_what_can_be_launched) {
    mod = load_module("probes.fatbin");
    cw_function_info info = {.struct_size = sizeof info};
    OK(cw_module_get_function(mod, "bounded", &info));
    cr_assert(info.max_threads == 128 && info.suggested_threads && info.suggested_threads <= 128 &&
              info.registers);
    uint32_t blocks;
    FAILS(cw_module_get_occupancy(mod, "bounded", 129, 0, &blocks), CW_E_LIMIT, "kernel bounded",
          "128");
    FAILS(cw_module_get_function(mod, "bonded", &info), CW_E_NOT_FOUND, "bounded");

    OK(cw_module_get_function(mod, "use_shared", &info));
    cr_assert_eq(info.static_shared_bytes, 16);
    cr_assert_eq(info.max_shared_bytes, context_info().max_shared_bytes - 16);
    OK(cw_module_get_occupancy(mod, "use_shared", 32, info.max_shared_bytes, &blocks));
    cr_assert_eq(blocks, 1);
    FAILS(cw_module_get_occupancy(mod, "use_shared", 32, info.max_shared_bytes + 1, &blocks),
          CW_E_LIMIT, "shared memory");

    OK(cw_module_get_occupancy(mod, "meet", 256, 0, &blocks));
    blocks *= context_info().sm_count;
    cw_buffer *counts = new_buffer(8, 0);
    const cw_value grid = new_input(graph, "grid", cw_u32(blocks));
    OK(cw_graph_add_kernel(graph,
                           PROBE("meet", .grid_from = {grid}, .block = {256},
                                 .flags = CW_KERNEL_COOPERATIVE,
                                 CW_ARGS(word_of(counts, 0), word_of(counts, 1))),
                           NULL));
    cw_exec *exec = instantiate(graph);
    run(exec);
    cr_assert_eq(read_int(counts, 1), (int)blocks);
    OK(cw_exec_set(exec, grid, cw_u32(blocks + 1)));
    FAILS(cw_exec_launch(exec, NULL, NULL), CW_E_LIMIT, "cooperative");
}

Test(launch_shapes, a_programmatic_kernel_starts_early_and_still_sees_the_result) {
    if (!(context_info().features & CW_FEATURE_OVERLAP))
        cr_skip_test("needs sm_90");
    for (int asks = 0; asks < 2; asks++) {
        cw_buffer *words = new_buffer(12, 0);
        graph = new_graph();
        OK(ADD_PROBE("lead", CW_ARGS(word_of(words, 0), word_of(words, 1))));
        OK(ADD_PROBE("follow", CW_ARGS(word_of(words, 2), word_of(words, 0), word_of(words, 1)),
                     .flags = asks ? CW_KERNEL_PROGRAMMATIC : 0));
        run(instantiate(graph));
        SAME_TEXT(ints_of(words, 3), asks ? "1 1 1" : "2 1 2");
    }
}
