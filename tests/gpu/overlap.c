/* Overlapped launches give what plain ones do. Grids are small, since a large one hides a missing
 * wait. */
#include "../support/random.h"
#include "../support/scene.h"
#include "exec/exec.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { ARRAYS = 4, THREADS = 256, MOST_BLOCKS = 132, BYTES = MOST_BLOCKS * THREADS * 4 };
enum { NODES = 60, LAUNCHES = 12, SEEDS = 40 };

static cw_module *plain;
static cw_module *overlapping;
static size_t programmatic_edges;
static size_t earliest_edges; /* of those, the ones that wait only for blocks to start */

#if CUDA_VERSION >= 12030
static PFN_cuGraphAddNode_v12030 add_node;

static CUresult count_edge(CUgraphNode *node, CUgraph owner, const CUgraphNode *sources,
                           const CUgraphEdgeData *edges, size_t count, CUgraphNodeParams *params) {
    programmatic_edges += edges && edges->type == CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC;
    earliest_edges += edges && edges->from_port == CU_GRAPH_KERNEL_NODE_PORT_LAUNCH_ORDER;
    return add_node(node, owner, sources, edges, count, params);
}
#endif

static cw_module *load_twice(uint32_t flags) {
    const char *files[] = {built("modules/relay.ptx"), built("modules/relay.fatbin")};
    cw_module *module;
    OK(cw_module_load_files(ctx, files, 2, CW_DESC(module, .flags = flags), &module));
    return module;
}

static void open_all(void) {
    open_gpu_scene();
    cw_context_info info = {.struct_size = sizeof info};
    OK(cw_context_get_info(ctx, &info));
    if (!(info.features & CW_FEATURE_OVERLAP))
        cr_skip_test("needs sm_90 and CUDA 12.3");
#if CUDA_VERSION >= 12030
    add_node = cw_cuda.cuGraphAddNode;
    cw_cuda.cuGraphAddNode = count_edge;
#endif
    plain = load_twice(0);
    overlapping = load_twice(CW_MODULE_OVERLAP_LAUNCHES);
}

static void close_all(void) {
    OK(cw_module_release(plain));
    OK(cw_module_release(overlapping));
    close_scene();
}

TestSuite(overlapped, .init = open_all, .fini = close_all);

/* A random graph. The seed decides everything but the module. */
typedef struct trial {
    uint64_t random;
    cw_module *module;
    uint32_t blocks;
    cw_value arrays[ARRAYS];
    unsigned latest; /* the array last written */
    cw_value salt, key, on, threads;
} trial;

static unsigned pick(trial *t, unsigned bound) {
    return random_from(&t->random, bound);
}

static void add_relay(trial *t, cw_graph *owner, bool takes_inputs) {
    const unsigned a = pick(t, 5) ? t->latest : pick(t, ARRAYS);
    const unsigned to = t->latest = (a + 1 + pick(t, ARRAYS - 1)) % ARRAYS;
    const unsigned b = (to + 1 + pick(t, ARRAYS - 1)) % ARRAYS;
    const unsigned variety = pick(t, 20) + (takes_inputs ? 0 : 6);
    const char *name = pick(t, 2) ? "relay@0" : "relay@1";
    const cw_value salt = cw_u32(pick(t, 1000));
    OK(ADD_TO(owner, kernel, .module = t->module, .kernel = name, .block = {THREADS},
              .threads = {variety == 0 ? t->threads : cw_u32(t->blocks * THREADS)},
              .enabled = variety == 1 ? t->on : (cw_value){0},
              .flags = variety == 6 && t->blocks <= 32 ? CW_KERNEL_COOPERATIVE : 0,
              .cluster = {variety == 7 && t->blocks % 2 == 0 ? 2 : 0},
              CW_ARGS(cw_out(t->arrays[to]), cw_in(t->arrays[a]), cw_in(t->arrays[b]),
                      variety < 6 ? t->salt : salt)));
}

static void add_loop(trial *t, cw_graph *owner) {
    cw_graph *body;
    OK(cw_graph_create(ctx, NULL, &body));
    for (int i = 0; i < 3; i++)
        add_relay(t, body, false);
    OK(ADD_TO(owner, while, .body = body, .max_iterations = cw_u32(2)));
    OK(cw_graph_release(body));
}

static void add_any(trial *t, cw_graph *owner) {
    static const char *const keys[] = {"key@0", "key@1", "key@*"};
    const cw_value latest = t->arrays[t->latest];
    const cw_value other = t->arrays[(t->latest + 1 + pick(t, ARRAYS - 1)) % ARRAYS];
    const unsigned what = pick(t, 30);
    if (what < 3)
        OK(ADD_TO(owner, constant, .module = t->module, .symbol = keys[what],
                  .value = pick(t, 2) ? t->key : cw_u32(pick(t, 1000))));
    else if (what == 3)
        OK(ADD_TO(owner, copy, .to = other, .from = latest));
    else if (what < 7)
        OK(ADD_TO(owner, kernel, .module = t->module, .kernel = "pass@0", .block = {1},
                  .threads = {what == 4 ? t->threads : cw_u32(1)}, CW_ARGS(latest, other)));
    else if (what == 7 && ctx->features & CW_FEATURE_CONDITIONALS)
        add_loop(t, owner);
    else
        add_relay(t, owner, true);
}

static void change_inputs(trial *t, cw_exec *exec) {
    OK(cw_exec_set(exec, t->salt, cw_u32(pick(t, 1000))));
    OK(cw_exec_set(exec, t->key, cw_u32(pick(t, 1000))));
    OK(cw_exec_set(exec, t->on, cw_u32(pick(t, 2))));
    OK(cw_exec_set(exec, t->threads, cw_u32(pick(t, 4) ? t->blocks * THREADS : 0)));
}

static void run_trial(uint64_t seed, cw_module *module, cw_buffer *buffer, uint32_t *words) {
    static const uint32_t blocks[] = {1, 4, 32, MOST_BLOCKS};
    trial t = {.random = seed * 0x9e3779b97f4a7c15U, .module = module, .blocks = blocks[seed % 4]};
    for (size_t i = 0; i < ARRAYS * BYTES / 4; i++)
        words[i] = pick(&t, UINT32_MAX);
    OK(cw_buffer_write(buffer, 0, words, cw_buffer_size(buffer)));
    for (size_t i = 0; i < ARRAYS; i++)
        t.arrays[i] = cw_slice(cw_buf(buffer), i * BYTES, BYTES);

    cw_graph *owner;
    cw_exec *exec;
    OK(cw_graph_create(ctx, NULL, &owner));
    t.salt = new_input(owner, "salt", cw_u32(0));
    t.key = new_input(owner, "key", cw_u32(0));
    t.on = new_input(owner, "on", cw_u32(1));
    t.threads = new_input(owner, "threads", cw_u32(t.blocks * THREADS));
    OK(ADD_TO(owner, constant, .module = module, .symbol = "key@*", .value = t.key));
    for (int i = 0; i < NODES; i++)
        add_any(&t, owner);
    OK(cw_graph_instantiate(owner, NULL, &exec));
    for (int launch = 0; launch < LAUNCHES; launch++) {
        OK(cw_exec_launch(exec, NULL, NULL));
        change_inputs(&t, exec);
    }
    OK(cw_exec_release(exec));
    OK(cw_graph_release(owner));
    OK(cw_buffer_read(buffer, 0, words, cw_buffer_size(buffer)));
}

static int count_differences(cw_module *module) {
    static uint32_t words[2][ARRAYS * BYTES / 4];
    cw_buffer *buffer = new_buffer(sizeof *words, 0);
    int differences = 0;
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        run_trial(seed, plain, buffer, words[0]);
        run_trial(seed, module, buffer, words[1]);
        differences += memcmp(words[0], words[1], sizeof *words) != 0;
    }
    cr_assert_gt(programmatic_edges, (size_t)SEEDS * NODES / 5);
    return differences;
}

Test(overlapped, random_graphs_equal_plain_ones) {
    cr_assert_eq(count_differences(overlapping), 0);
}

static const char *opening;
static PFN_cuLibraryLoadData_v12000 load_data;

static CUresult load_with_opening(CUlibrary *library, const void *image, CUjit_option *options,
                                  void **values, unsigned count, CUlibraryOption *more_options,
                                  void **more_values, unsigned more_count) {
    static const char wait[] = "griddepcontrol.wait;";
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    const char *rest = image;
    for (const char *at; (at = strstr(rest, wait)); rest = at + strlen(wait))
        (void)fprintf(out, "%.*s%s", (int)(at - rest), rest, opening);
    cr_assert(fputs(rest, out) >= 0 && fclose(out) == 0);
    const CUresult result =
        load_data(library, text, options, values, count, more_options, more_values, more_count);
    free(text);
    return result;
}

/* Puts other instructions in the place of each wait. */
static void reload_with(const char *instructions) {
    opening = instructions;
    load_data = cw_cuda.cuLibraryLoadData;
    cw_cuda.cuLibraryLoadData = load_with_opening;
    OK(cw_module_reload(overlapping, NULL));
    cw_cuda.cuLibraryLoadData = load_data;
}

/* A kernel starts only once the blocks before it have ended, which leaves a wrong edge little time
 * to show. launch_dependents lets it start as early as its edge allows. */
Test(overlapped, random_graphs_equal_plain_ones_if_kernels_start_at_once) {
    reload_with("griddepcontrol.launch_dependents; griddepcontrol.wait;");
    cr_assert_eq(count_differences(overlapping), 0);
}

/* The control for that. */
Test(overlapped, random_graphs_go_wrong_with_no_wait) {
    reload_with("griddepcontrol.launch_dependents;");
    cr_assert_gt(count_differences(overlapping), 0);
}

/* The nodes whose edge in is programmatic, as "2 3". */
static const char *followers(cw_exec *exec) {
    static char text[64];
    run(exec);
    *text = '\0';
    const cw_step_list *steps = &exec->instances[0]->lowering.list;
    for (cw_step_id id = 1; id <= cw_steps_count(steps); id++)
        if (cw_steps_at(steps, id)->edge != CW_EDGE_FULL)
            (void)snprintf(text + strlen(text), sizeof text - strlen(text), "%s%u",
                           *text ? " " : "", cw_steps_at(steps, id)->node);
    return text;
}

static void add_pass(cw_value threads, cw_value first, cw_value second) {
    OK(ADD(kernel, .module = overlapping, .kernel = "pass@0", .threads = {threads}, .block = {1},
           CW_ARGS(first, second)));
}

Test(overlapped, edges_are_full_at_joins_and_after_constants) {
    const cw_value a = graph_buffer(4);
    const cw_value b = graph_buffer(4);
    add_pass(cw_u32(1), a, b);
    add_pass(cw_u32(1), a, cw_null());
    add_pass(cw_u32(1), b, cw_null());
    add_pass(cw_u32(1), a, b);
    OK(ADD(constant, .module = overlapping, .symbol = "key@0", .value = cw_u32(1)));
    add_pass(cw_u32(1), a, b);
    add_pass(cw_u32(1), a, b);
    SAME_TEXT(followers(instantiate(graph)), "2 7");
    cr_assert_eq(programmatic_edges, 2);
}

Test(overlapped, no_kernel_starts_where_it_could_overtake) {
    static const struct {
        uint32_t threads;
        uint32_t shared_bytes;
        int32_t priority;
        size_t earliest_so_far;
    } line[] = {{64, 0, 0, 0}, {64, 0, 0, 1},  {1024, 100000, 0, 2}, {1024, 0, 0, 2},
                {32, 0, 0, 2}, {32, 0, -1, 2}, {32, 0, 0, 2},        {32, 16, 0, 3}};
    const cw_value a = graph_buffer(4);
    for (size_t i = 0; i < CW_COUNT_OF(line); i++) {
        OK(ADD(kernel, .module = overlapping, .kernel = "pass@0", .grid = {5000},
               .block = {line[i].threads}, .shared_bytes = line[i].shared_bytes,
               .priority = line[i].priority, CW_ARGS(a, cw_null())));
        earliest_edges = programmatic_edges = 0;
        run(instantiate(graph));
        cr_assert(programmatic_edges == i && earliest_edges == line[i].earliest_so_far,
                  "kernel %zu", i);
    }
}

Test(overlapped, no_edge_passes_a_loop) {
    if (!(ctx->features & CW_FEATURE_CONDITIONALS))
        cr_skip_test("needs CUDA 12.4");
    const cw_value a = graph_buffer(4);
    cw_graph *body = new_graph();
    add_increment(body, cw_buf(new_buffer(4, 0)), cw_i32(1));
    add_pass(cw_u32(1), a, cw_null());
    OK(ADD(while, .max_iterations = cw_u32(1), .body = body));
    add_pass(cw_u32(1), a, cw_null());
    add_pass(cw_u32(1), a, cw_null());
    SAME_TEXT(followers(instantiate(graph)), "5");
}

Test(overlapped, a_kernel_that_loses_its_threads_gets_full_edges_once) {
    const cw_value a = graph_buffer(4);
    const cw_value threads = new_input(graph, "threads", cw_u32(1));
    for (int i = 1; i <= 5; i++)
        add_pass(i == 3 ? threads : cw_u32(1), a, cw_null());
    cw_exec *exec = instantiate(graph);
    count_builds();
    OK(cw_exec_set(exec, threads, cw_u32(9)));
    SAME_TEXT(followers(exec), "2 3 4 5");
    cr_assert_eq(builds, 0);
    for (uint32_t i = 0; i < 4; i++) {
        OK(cw_exec_set(exec, threads, cw_u32(i % 2)));
        SAME_TEXT(followers(exec), "2 5");
    }
    cr_assert_eq(builds, 1);
}

Test(overlapped, kernels_that_are_switched_off_together_cost_one_build) {
    const cw_value a = graph_buffer(4);
    const cw_value on = new_input(graph, "on", cw_u32(1));
    for (int i = 1; i <= 6; i++)
        OK(ADD(kernel, .module = overlapping, .kernel = "pass@0", ONE_THREAD,
               .enabled = i == 3 || i == 4 ? on : (cw_value){0}, CW_ARGS(a, cw_null())));
    cw_exec *exec = instantiate(graph);
    SAME_TEXT(followers(exec), "2 3 4 5 6");
    count_builds();
    for (uint32_t i = 0; i < 4; i++) {
        OK(cw_exec_set(exec, on, cw_u32(i % 2)));
        SAME_TEXT(followers(exec), "2 6");
    }
    cr_assert_eq(builds, 1);
}

Test(overlapped, small_copies_and_loop_bodies_take_part) {
    if (!(ctx->features & CW_FEATURE_CONDITIONALS))
        cr_skip_test("needs CUDA 12.4");
    const cw_value a = cw_buf(new_buffer(4, 0));
    cw_buffer *b = new_buffer(4, 0);
    cw_graph *body = new_graph();
    OK(ADD_TO(body, kernel, .module = overlapping, .kernel = "pass@0", ONE_THREAD,
              CW_ARGS(a, cw_null())));
    OK(ADD_TO(body, copy, .to = cw_buf(b), .from = a));
    OK(ADD(fill, .to = a, .value = cw_i32(7)));
    OK(ADD(while, .body = body, .max_iterations = cw_u32(3)));
    SAME_TEXT(followers(instantiate(graph)), "4");
    cr_assert_eq(programmatic_edges, 1); /* none into the steering kernel */
    SAME_TEXT(ints_of(b, 1), "7");
}

/* With a programmatic edge into the steering kernel, loops like these crash driver 580. */
Test(overlapped, loops_run_side_by_side_on_their_own_streams) {
    if (!(ctx->features & CW_FEATURE_CONDITIONALS))
        cr_skip_test("needs CUDA 12.4");
    cw_graph *body = new_graph();
    const cw_value word = new_input(body, "word", cw_unset());
    for (int i = 0; i < 2; i++)
        OK(ADD_TO(body, kernel, .module = overlapping, .kernel = "pass@0", ONE_THREAD,
                  CW_ARGS(word, cw_null())));
    const cw_value passes = new_input(graph, "passes", cw_unset());
    for (uint32_t limit = 0; limit < 5; limit++)
        OK(ADD(while, .body = body, .max_iterations = cw_u32(limit), .passes = passes,
               CW_BIND({"word", passes})));
    SAME_TEXT(run_side_by_side(passes, (cw_value){0}), "4 4 4 4 4 4");
}

Test(overlapped, a_kernel_joins_when_it_first_has_work) {
    const cw_value a = graph_buffer(4);
    const cw_value threads = new_input(graph, "threads", cw_u32(0));
    add_pass(cw_u32(1), a, cw_null());
    add_pass(threads, a, cw_null());
    cw_exec *exec = instantiate(graph);
    SAME_TEXT(followers(exec), "");
    OK(cw_exec_set(exec, threads, cw_u32(1)));
    SAME_TEXT(followers(exec), "2");
}

Test(overlapped, edges_follow_a_reload) {
    static const char own_order[] = ".version 7.8\n.target sm_90\n.address_size 64\n"
                                    ".entry pass(.param .u64 a, .param .u64 b) {\n"
                                    "griddepcontrol.launch_dependents;\n}\n";
    const cw_value a = cw_inout(graph_buffer(4));
    add_pass(cw_u32(1), a, cw_null());
    add_pass(cw_u32(1), a, cw_null());
    cw_exec *exec = instantiate(graph);
    SAME_TEXT(followers(exec), "2");
    OK(cw_module_reload(overlapping, CW_DESC(reload, .data = own_order, .size = sizeof own_order)));
    SAME_TEXT(followers(exec), "");
    OK(cw_module_reload(overlapping, CW_DESC(reload, .path = built("modules/relay.fatbin"))));
    SAME_TEXT(followers(exec), "2");
}
