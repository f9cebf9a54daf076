/* The schedules of random chains, with no GPU. CW_TEST_SEEDS=FIRST-LAST chooses other seeds. */
#include "../support/scene.h"
#include "base/vec.h"
#include "chain.h"

#include <cuda.h> /* CUDA_VERSION */
#include <unistd.h>

static loaded_pool loaded;
static chain current;

static void close_pool(void) {
    unload_pool(&loaded);
    close_scene();
}

TestSuite(random_schedules, .init = open_planned_scene, .fini = close_pool);

/* Generates the chain of the seed as `current`. */
static chain_graph graph_of_seed(unsigned seed) {
    if (!loaded.context || loaded.pool.number != seed / SEEDS_PER_POOL) {
        unload_pool(&loaded);
        load_pool(ctx, seed / SEEDS_PER_POOL, 0, &loaded);
    }
    generate_chain(&loaded.pool, seed, &current);
    return build_graph(&loaded, &current);
}

static void require(bool condition, const char *problem) {
    if (condition)
        return;
    print_chain(stderr, &current);
    cr_assert_fail("seed %u: %s", current.seed, problem);
}

static cw_schedule *schedule_of(const cw_graph *of, cw_schedule_info *info) {
    cw_schedule *schedule;
    const cw_status status =
        cw_graph_get_schedule(of, CW_DESC(exec, .flags = CW_EXEC_FUSE), &schedule);
    require(status == CW_OK, cw_last_error());
    *info = (cw_schedule_info){.struct_size = sizeof *info};
    OK(cw_schedule_get_info(schedule, info));
    return schedule;
}

static cw_step_info step_of(const cw_schedule *schedule, size_t index) {
    cw_step_info step = {.struct_size = sizeof step};
    OK(cw_schedule_get_step(schedule, index, &step));
    return step;
}

static bool has_node(const cw_step_info *step, cw_node node) {
    for (size_t i = 0; i < step->node_count; i++)
        if (step->nodes[i] == node)
            return true;
    return false;
}

static void check_nodes(const chain_graph *built_graph, const cw_schedule *schedule, size_t count) {
    bool is_scheduled[MAX_OPERATIONS + 2] = {false};
    for (size_t i = 0; i < count; i++) {
        const cw_step_info step = step_of(schedule, i);
        for (size_t j = 0; j < step.node_count; j++) {
            require(step.nodes[j] < CW_COUNT_OF(is_scheduled), "a step has an unknown node");
            is_scheduled[step.nodes[j]] = true;
        }
        for (size_t j = 0; j < step.after_count; j++)
            require(step.after[j] < i, "a step follows a later one");
        const bool has_pair = current.kind == REFUSED &&
                              has_node(&step, built_graph->nodes[current.refused]) &&
                              has_node(&step, built_graph->nodes[current.refused + 1]);
        require(!has_pair || step.grid[0] * step.grid[1] * step.grid[2] == 1,
                "a pair that must be refused was fused");
    }
    cw_graph_info info = {.struct_size = sizeof info};
    OK(cw_graph_get_info(built_graph->graph, &info));
    for (size_t node = 1; node <= info.node_count; node++)
        require(is_scheduled[node], "a node is in no step");
}

Test(random_schedules, have_every_node_and_no_pair_that_must_be_refused) {
    unsigned first, last;
    const bool is_usual = choose_seeds(3 * SEEDS_PER_POOL, &first, &last);
    unsigned fused = 0;
    for (unsigned seed = first; seed <= last; seed++) {
        const chain_graph built_graph = graph_of_seed(seed);
        cw_schedule_info info;
        cw_schedule *schedule = schedule_of(built_graph.graph, &info);
        check_nodes(&built_graph, schedule, info.step_count);
        fused += info.fused_count > 0;
        OK(cw_schedule_release(schedule));
        OK(cw_graph_release(built_graph.graph));
    }
    cr_assert(!is_usual || fused > last / 3, "only %u of %u chains were fused", fused, last + 1);
}

/* This tests the generator, with the library's own search for mistakes. That also warns of
 * variables that are read before they are written, which here have initial values. */
Test(random_schedules, chains_stay_in_bounds) {
    unsigned first, last;
    (void)choose_seeds(SEEDS_PER_POOL, &first, &last);
    for (unsigned seed = first; seed <= last; seed++) {
        cw_graph *of = graph_of_seed(seed).graph;
        warnings[0] = '\0';
        require(cw_graph_check(of, NULL) == CW_OK, cw_last_error());
        for (const char *line = strtok(warnings, "\n"); line; line = strtok(NULL, "\n"))
            require(strstr(line, "reads variable"), line);
        OK(cw_graph_release(of));
    }
}

static void assemble(const char *ptx) {
    static const int targets[] = {75, 80, 86, 89, 90, 100, 120};
    char path[] = "/tmp/cuwright-XXXXXX";
    FILE *file = fdopen(mkstemp(path), "w");
    cr_assert(file && fputs(ptx, file) >= 0 && fclose(file) == 0);
    for (size_t i = 0; i < CW_COUNT_OF(targets); i++) {
        if (targets[i] >= 100 && CUDA_VERSION < 12080)
            continue;
        char command[1024];
        (void)snprintf(command, sizeof command,
                       "PATH='%s/bin':$PATH; ptxas -arch=sm_%d %s -o %s.cubin && rm %s.cubin",
                       CUDA_ROOT, targets[i], path, path, path);
        expect_program((const char *const[]){"sh", "-c", command, NULL}, 0, NULL);
    }
    cr_assert_eq(unlink(path), 0);
}

/* By default, it takes the first chain of each kind that has a fused kernel. */
Test(random_schedules, fused_kernels_assemble_for_every_architecture) {
    unsigned first, last;
    const bool is_usual = choose_seeds(SEEDS_PER_POOL, &first, &last);
    bool is_done[CHAIN_KINDS] = {false};
    for (unsigned seed = first; seed <= last; seed++) {
        if (is_usual && is_done[kind_of_seed(seed)])
            continue;
        cw_graph *of = graph_of_seed(seed).graph;
        cw_schedule_info info;
        cw_schedule *schedule = schedule_of(of, &info);
        for (size_t i = 0; i < info.step_count; i++)
            if (step_of(schedule, i).ptx)
                assemble(step_of(schedule, i).ptx);
        is_done[current.kind] = info.fused_count > 0;
        OK(cw_schedule_release(schedule));
        OK(cw_graph_release(of));
    }
    for (int kind = 0; kind < CHAIN_KINDS && is_usual; kind++)
        cr_expect(is_done[kind] || kind == REFUSED, "no chain of the kind \"%s\" was fused",
                  chain_kind_names[kind]);
}
