/* Each pass of a loop runs two kernels in a row before the one that steers it. */
#include "common.h"

#include "driver/api.h"

static unsigned kernels;
static PFN_cuGraphAddKernelNode_v12000 add_kernel_node;

static CUresult count_kernel(CUgraphNode *out, CUgraph owner, const CUgraphNode *sources,
                             size_t count, const CUDA_KERNEL_NODE_PARAMS *params) {
    kernels++;
    return add_kernel_node(out, owner, sources, count, params);
}

static void open_loops(void) {
    use_fake_driver(12040, NULL);
    open_fake_scene();
    add_kernel_node = cw_cuda.cuGraphAddKernelNode;
    cw_cuda.cuGraphAddKernelNode = count_kernel;
}

TestSuite(loops, .init = open_loops, .fini = close_scene);

enum { STEERING = 2 }; /* before the loop, and after each pass */

static cw_value new_word(void) {
    return cw_buf(new_buffer(4, 0));
}

static void add_step(cw_graph *body, cw_value word, cw_value threads, cw_value enabled) {
    OK(cw_graph_add_kernel(body,
                           PROBE("add", .threads = {threads}, .block = {1}, .enabled = enabled,
                                 .flags = CW_KERNEL_NO_GLOBALS,
                                 CW_ARGS(word, cw_in(word), cw_i32(1), cw_u32(1))),
                           NULL));
}

static cw_graph *chain_of(unsigned length) {
    cw_graph *body = new_graph();
    const cw_value word = new_word();
    for (unsigned i = 0; i < length; i++)
        add_increment(body, word, cw_i32(1));
    return body;
}

/* How many kernels a loop is given that are neither the body's `own` nor steer. */
static unsigned padding_of(cw_graph *body, unsigned own) {
    cw_graph *outer = new_graph();
    OK(ADD_TO(outer, while, .body = body, .max_iterations = cw_u32(3),
              .enabled = new_input(outer, "loop on", cw_u8(1))));
    kernels = 0;
    (void)instantiate(outer);
    return kernels - own - STEERING;
}

Test(loops, a_short_body_is_padded) {
    for (unsigned length = 0; length < 4; length++)
        cr_assert_eq(padding_of(chain_of(length), length), length < 2 ? 2 - length : 0);
}

Test(loops, kernels_side_by_side_count_as_one) {
    cw_graph *body = chain_of(1);
    add_increment(body, new_word(), cw_i32(1));
    cr_assert_eq(padding_of(body, 2), 1);
}

Test(loops, kernels_that_can_be_disabled_do_not_count) {
    cw_graph *body = new_graph();
    const cw_value word = new_word();
    add_increment(body, word, cw_i32(1));
    add_step(body, word, cw_u32(1), new_input(body, "on", cw_u8(1)));
    cr_assert_eq(padding_of(body, 2), 1);

    cw_graph *holder = new_graph();
    OK(ADD_TO(holder, subgraph, .graph = chain_of(2),
              .enabled = new_input(holder, "on", cw_u8(1))));
    cr_assert_eq(padding_of(holder, 2), 2);
}

Test(loops, a_kernel_that_loses_its_threads_causes_padding_once) {
    cw_graph *body = new_graph();
    const cw_value word = new_word();
    add_increment(body, word, cw_i32(1));
    add_step(body, word, new_input(body, "threads", cw_u32(1)), (cw_value){0});
    const cw_value threads = new_input(graph, "threads", cw_u32(1));
    OK(ADD(while, .body = body, .max_iterations = cw_u32(3), CW_BIND({"threads", threads})));
    cw_exec *exec = instantiate(graph);
    cr_assert_eq(kernels, 2 + STEERING);

    kernels = 0;
    count_builds();
    for (uint32_t i = 0; i < 4; i++) {
        OK(cw_exec_set(exec, threads, cw_u32(i % 2)));
        run(exec);
    }
    cr_assert_eq(builds, 1);
    cr_assert_eq(kernels, 2 + STEERING + 1);
}
