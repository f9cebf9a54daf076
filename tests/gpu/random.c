/* Random graphs on the device equal the interpreter, across queued launches on two streams with
 * inputs set and memory rebound between them, and as replays of a host's capture.
 * tests/graph/random.c checks what these seeds reach. CW_TEST_SEEDS=FIRST-LAST runs others. */
#include "../support/model_graph.h"
#include "../support/scene.h"
#include "driver/api.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MOST_FAILURES = 8, PATIENCE_IN_SECONDS = 60 };

/* How the launches of a script are made. */
typedef enum manner {
    QUEUED,
    ONE_BY_ONE,
    CAPTURED_IN_TURNS,     /* every other launch is captured and replayed at once */
    CAPTURED_FIRST,        /* all are captured before any is replayed */
    CAPTURED_AND_RELEASED, /* likewise, and the exec and its graph are released in between */
    CAPTURED_AND_LAUNCHED, /* all are captured first, but every other is then launched instead */
    MANNERS
} manner;

static model m;
static model_script script;
static model_graph g;
static cw_stream *streams[2];
static uint32_t got[POOLS][WORDS];
static char failure[1024];
static uint32_t module_flags;
static uint32_t exec_flags;
static cw_status (*launch_odd)(cw_exec *exec, cw_stream *stream); /* every other launch, or NULL */
static bool captures;
static const operand *present; /* the inputs' values in the exec, or NULL for the initial ones */

static bool succeeds(cw_status status) {
    if (status != CW_OK)
        (void)snprintf(failure, sizeof failure, "%s: %s", cw_status_name(status), cw_last_error());
    return status == CW_OK;
}

/* The graph's last nodes fetch its buffers, which nothing else can reach. */
static bool make_exec(uint32_t flags, cw_exec **exec) {
    bool ok = succeeds(model_graph_build(&g, &m));
    for (unsigned p = FIRST_LOCAL; ok && p < POOLS; p++)
        if (m.parts->buffers & BIT(p))
            ok = succeeds(cw_graph_add_copy(
                g.parts->graph,
                CW_DESC(copy, .to = cw_host(got[p], sizeof *got), .from = g.parts->memory[p]),
                NULL));
    return ok && succeeds(cw_graph_instantiate(g.parts->graph,
                                               CW_DESC(exec, .flags = exec_flags | flags), exec));
}

static cw_status launch_plain(cw_exec *exec, cw_stream *stream) {
    return cw_exec_launch(exec, stream, NULL);
}

static cw_status launch_profiled(cw_exec *exec, cw_stream *stream) {
    cw_profile *profile;
    const cw_status status = cw_exec_profile(exec, stream, &profile);
    OK(cw_profile_release(profile));
    return status;
}

static cw_status launch_timed(cw_exec *exec, cw_stream *stream) {
    return cw_exec_time(exec, stream, CW_DESC(time, .flags = CW_TIME_COLD), &(double){0});
}

static bool set_inputs(cw_exec *exec, const model_launch *launch) {
    for (unsigned i = 0; i < m.parts->input_count; i++) {
        const operand *old = present ? &present[i] : &m.parts->inputs[i].initial;
        if (memcmp(old, &launch->values[i], sizeof *old) != 0 &&
            !succeeds(cw_exec_set(exec, g.parts->inputs[i],
                                  model_graph_value(g.parts, launch->values[i]))))
            return false;
    }
    present = launch->values;
    return true;
}

static bool write_variable(operand poke) {
    return poke.form == ABSENT ||
           succeeds(cw_symbol_write_at(g.symbols[poke.index - G0], poke.offset * sizeof **got,
                                       &poke.number, sizeof **got));
}

static bool queue(cw_exec *exec, unsigned index) {
    const model_launch *launch = &script.launches[index];
    return set_inputs(exec, launch) && write_variable(launch->poke) &&
           succeeds((launch_odd && index % 2 ? launch_odd : launch_plain)(exec,
                                                                          streams[launch->stream]));
}

/* In the mode in which CUDA refuses the most. */
static bool capture(cw_exec *exec, const model_launch *launch, CUgraphExec *out) {
    CUstream stream = cw_stream_handle(streams[1]);
    if (!set_inputs(exec, launch) ||
        !succeeds(CW_CU(cuStreamBeginCapture, stream, CU_STREAM_CAPTURE_MODE_GLOBAL)))
        return false;
    CUgraph captured = NULL;
    bool ok = succeeds(cw_exec_launch(exec, streams[1], NULL));
    const cw_status ended = CW_CU(cuStreamEndCapture, stream, &captured);
    ok = ok && succeeds(ended) &&
         succeeds(CW_CU_CREATE(cuGraphInstantiateWithFlags, out, captured, 0));
    if (captured)
        OK(CW_CU(cuGraphDestroy, captured));
    return ok;
}

/* Earlier launches must have been waited for, as the library does not order a replay. */
static bool replay(CUgraphExec captured, const model_launch *launch) {
    CUstream stream = cw_stream_handle(streams[1]);
    return write_variable(launch->poke) && succeeds(CW_CU(cuGraphLaunch, captured, stream)) &&
           succeeds(CW_CU(cuStreamSynchronize, stream));
}

static bool memory_agrees(const model_launch *launch) {
    OK(cw_buffer_read(g.buffer, 0, got[BUFFER], sizeof *got));
    OK(cw_buffer_read(g.pinned, 0, got[PINNED], sizeof *got));
    for (unsigned p = G0; p < PAGEABLE; p++)
        OK(cw_symbol_read(g.symbols[p - G0], got[p], sizeof *got));
    memcpy(got[PAGEABLE], g.pageable, sizeof *got);

    size_t used = 0;
    for (unsigned p = 0; p < POOLS; p++)
        for (unsigned i = 0; i < WORDS && (p < FIRST_LOCAL || m.parts->buffers & BIT(p)); i++)
            if (got[p][i] != launch->result[p][i] && used < sizeof failure)
                used += (size_t)snprintf(failure + used, sizeof failure - used,
                                         "%s[%u] is %u, not %u; ", model_pool_name(p), i, got[p][i],
                                         launch->result[p][i]);
    return !used;
}

static bool launch_and_compare(cw_exec *exec, manner how, unsigned index, CUgraphExec *captured) {
    const model_launch *launch = &script.launches[index];
    const bool alternates = how == CAPTURED_IN_TURNS || how == CAPTURED_AND_LAUNCHED;
    if (how < CAPTURED_IN_TURNS || (alternates && index % 2))
        return queue(exec, index) && ((how == QUEUED && index + 1 < script.count) ||
                                      (succeeds(cw_exec_wait(exec, 0)) && memory_agrees(launch)));
    return (*captured || capture(exec, launch, captured)) && replay(*captured, launch) &&
           memory_agrees(launch);
}

/* Returns how many launches were made, or captured, before a failure showed, or -1 if none did. */
static int play(manner how) {
    cw_exec *exec = NULL;
    CUgraphExec captured[MOST_LAUNCHES] = {0};
    unsigned made = 0;
    model_graph_open(&g, ctx, module_flags, m.derives);
    g.is_for_checked_launches = exec_flags & CW_EXEC_CHECKED;
    present = NULL;
    bool ok = make_exec(how == CAPTURED_AND_LAUNCHED ? CW_EXEC_OUTLIVES_CAPTURES : 0, &exec);
    for (; ok && how >= CAPTURED_FIRST && made < script.count; made++)
        ok = capture(exec, &script.launches[made], &captured[made]);
    if (ok && how == CAPTURED_AND_RELEASED) {
        OK(cw_exec_release(exec));
        OK(cw_graph_release(g.parts->graph));
        exec = NULL;
        g.parts->graph = NULL;
    }
    for (made = ok ? 0 : made; ok && made < script.count; made++)
        ok = launch_and_compare(exec, how, made, &captured[made]);
    for (unsigned i = 0; i < script.count; i++)
        if (captured[i])
            (void)cw_cuda.cuGraphExecDestroy(captured[i]);
    OK(cw_exec_release(exec));
    model_graph_close(&g);
    return ok ? -1 : (int)made;
}

static bool play_and_report(unsigned seed, manner how) {
    static const char *const names[MANNERS] = {"queued",
                                               "one by one",
                                               "captured in turns",
                                               "captured first",
                                               "captured and released",
                                               "captured and launched"};
    const int made = play(how);
    if (made < 0)
        return true;
    model_program program;
    model_expand(m.parts, made ? script.launches[made - 1].values : NULL, &program);
    (void)fprintf(stderr, "seed %u, %s, launch %d of %u: %s\n%s\n", seed, names[how], made,
                  script.count, failure, model_print(&program));
    if (made > 1) {
        model_expand(m.parts, script.launches[made - 2].values, &program);
        (void)fprintf(stderr, "The launch before it:\n%s\n", model_print(&program));
    }
    return false;
}

static char last_words[64];
static size_t last_words_size;

static void give_up(int number) {
    (void)number;
    _exit(write(STDERR_FILENO, last_words, last_words_size) < 0 ? 2 : 1);
}

/* A loop that gets a wrong condition may never end. */
static void watch(unsigned seed) {
    last_words_size = (size_t)snprintf(last_words, sizeof last_words, "seed %u hangs\n", seed);
    cr_assert_neq(signal(SIGALRM, give_up), SIG_ERR);
    alarm(PATIENCE_IN_SECONDS);
}

/* Launches that are compared one by one cannot hide each other's mistakes, so some seeds run that
 * way, as does one that has failed. */
static bool check_seed(unsigned seed) {
    watch(seed);
    model_generate(&m, seed);
    model_write_script(&m, &script, &(model_tally){0});
    const manner how = captures   ? CAPTURED_IN_TURNS + seed % (MANNERS - CAPTURED_IN_TURNS)
                       : seed % 4 ? QUEUED
                                  : ONE_BY_ONE;
    if (play_and_report(seed, how))
        return true;
    if (how != ONE_BY_ONE)
        (void)play_and_report(seed, ONE_BY_ONE);
    return false;
}

static void open_streams(void) {
    open_gpu_scene();
    cw_context_info info = {.struct_size = sizeof info};
    OK(cw_context_get_info(ctx, &info));
    if (!(info.features & CW_FEATURE_SWITCH))
        cr_skip_test("needs a driver for CUDA 12.8");
    streams[1] = new_stream();
}

TestSuite(random_graphs, .init = open_streams, .fini = close_scene);

/* These have an empty loop that no edge keeps apart from other work. */
Test(random_graphs, empty_loops_never_crash) {
    for (int round = 0; round < 40; round++)
        cr_assert(check_seed(1258) && check_seed(1162));
}

static void check_seeds(unsigned usual_first, unsigned usual_count) {
    unsigned first;
    unsigned last;
    if (choose_seeds(usual_count, &first, &last)) {
        first += usual_first;
        last += usual_first;
    }
    unsigned failures = 0;
    for (unsigned seed = first; seed <= last && failures < MOST_FAILURES; seed++)
        failures += !check_seed(seed);
    cr_assert_eq(failures, 0, "%u seeds failed", failures);
}

Test(random_graphs, equal_program_order_on_the_device) {
    check_seeds(0, DEVICE_SEEDS);
}

Test(random_graphs, equal_program_order_with_overlapped_launches) {
    module_flags = CW_MODULE_OVERLAP_LAUNCHES;
    check_seeds(0, DEVICE_SEEDS);
}

Test(random_graphs, equal_program_order_with_branches_side_by_side) {
    check_seeds(FIRST_BRANCHY_SEED, DEVICE_SEEDS / 2);
}

/* No node of theirs writes astray, so none may be blamed. */
Test(random_graphs, equal_program_order_when_checked) {
    exec_flags = CW_EXEC_CHECKED;
    check_seeds(0, DEVICE_SEEDS / 4);
}

/* Likewise, none may be reported as a fault. */
Test(random_graphs, equal_program_order_when_contained) {
    module_flags = CW_MODULE_CONTAIN_FAULTS;
    check_seeds(0, DEVICE_SEEDS / 16);
    check_seeds(FIRST_DERIVED_SEED, DERIVED_DEVICE_SEEDS / 8);
}

Test(random_graphs, equal_program_order_in_a_strict_context) {
    ctx->strict = true;
    check_seeds(0, DEVICE_SEEDS / 4);
}

Test(random_graphs, equal_program_order_when_profiled) {
    launch_odd = launch_profiled;
    check_seeds(0, DEVICE_SEEDS / 4);
}

Test(random_graphs, equal_program_order_when_timed) {
    launch_odd = launch_timed;
    module_flags = CW_MODULE_OVERLAP_LAUNCHES;
    exec_flags = CW_EXEC_FUSE;
    check_seeds(FIRST_DERIVED_SEED, DERIVED_DEVICE_SEEDS / 4);
}

Test(random_graphs, equal_program_order_with_derived_values) {
    check_seeds(FIRST_DERIVED_SEED, DERIVED_DEVICE_SEEDS);
}

Test(random_graphs, equal_program_order_with_derived_values_and_overlapped_launches) {
    module_flags = CW_MODULE_OVERLAP_LAUNCHES;
    check_seeds(FIRST_DERIVED_SEED, DERIVED_DEVICE_SEEDS / 8);
}

Test(random_graphs, equal_program_order_with_derived_values_when_checked) {
    exec_flags = CW_EXEC_CHECKED;
    check_seeds(FIRST_DERIVED_SEED, DERIVED_DEVICE_SEEDS / 8);
}

/* These graphs have all that the first seeds' have. */
Test(random_graphs, equal_program_order_in_a_hosts_capture) {
    captures = true;
    OK(CW_CU(cuCtxPushCurrent, ctx->handle));
    check_seeds(FIRST_DERIVED_SEED, DERIVED_DEVICE_SEEDS / 2);
}
