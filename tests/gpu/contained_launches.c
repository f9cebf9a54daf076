/* Which call reports a contained fault, in each way of launching. */
#include "base/vec.h"
#include "contained.h"
#include "driver/api.h"

#include <stdio.h>
#include <stdlib.h>

static cw_value at;

static void add_store(cw_value out, cw_value in, cw_value index) {
    OK(ADD(kernel, .module = mod, .kernel = "store", ALL_THREADS, CW_ARGS(out, in, index)));
}

static void open_store(void) {
    mod = load_contained("faults.ptx");
    at = new_input(graph, "at", cw_i64(RIGHT));
    add_store(OUT, IN, at);
}

static cw_ticket launch_at(cw_exec *exec, int64_t index, cw_stream *stream) {
    cw_ticket ticket = 0;
    OK(cw_exec_set(exec, at, cw_i64(index)));
    OK(cw_exec_launch(exec, stream, &ticket));
    return ticket;
}

#define OVERRUN(index) OUTSIDE(4 * (int64_t)(index)), NAMES(".args[0]")

static void expect_recovery(cw_exec *exec) {
    REST_IS_UNTOUCHED();
    reset_arena();
    OK(cw_exec_wait(exec, launch_at(exec, RIGHT, NULL)));
    HOLDS_INCREMENTS();
}

Test(contained, each_ticket_has_its_own_fault) {
    enum { LAUNCHES = 200 };
    open_store();
    cw_exec *exec = instantiate(graph);
    cw_stream *streams[] = {NULL, new_stream()};
    cw_ticket tickets[LAUNCHES];
    for (int i = 0; i < LAUNCHES; i++)
        tickets[i] = launch_at(exec, i % 7 == 3 ? WORDS + i : RIGHT, streams[i / 10 % 2]);
    for (int turn = 0; turn < LAUNCHES; turn++) {
        const int i = (LAUNCHES - 1 + 37 * turn) % LAUNCHES;
        const cw_status status = turn % 2 ? cw_exec_poll(exec, tickets[i], &(bool){false})
                                          : cw_exec_wait(exec, tickets[i]);
        if (i % 7 == 3)
            FAULTS(status, OVERRUN(WORDS + i));
        else
            OK(status);
    }
    OK(cw_exec_wait(exec, 0));
    expect_recovery(exec);
}

Test(contained, ticket_0_gives_the_earliest_fault_once) {
    open_store();
    cw_exec *exec = instantiate(graph);
    cw_exec *other = instantiate(graph);
    for (int i = 0; i < 6; i++)
        launch_at(exec, i % 2 ? WORDS + i : RIGHT, NULL);
    run(other);
    OK(cw_context_wait(ctx));
    FAULTS(cw_exec_wait(exec, 0), OVERRUN(WORDS + 1));
    OK(cw_exec_wait(exec, 0));

    expect_recovery(exec);
}

Test(contained, timed_profiled_and_checked_launches_return_the_fault) {
    open_store();
    cw_exec *exec = instantiate(graph);
    cw_profile *profile;
    OK(cw_exec_set(exec, at, cw_i64(WORDS)));
    FAULTS(cw_exec_time(exec, NULL, NULL, &(double){0}), OVERRUN(WORDS));
    FAULTS(cw_exec_profile(exec, NULL, &profile), OVERRUN(WORDS));
    cr_expect_null(profile);
    OK(cw_exec_wait(exec, 0));
    OK(cw_exec_set(exec, at, cw_i64(RIGHT)));
    OK(cw_exec_time(exec, NULL, NULL, &(double){0}));
    expect_recovery(exec);

    exec = instantiate_checked(graph);
    OK(cw_exec_set(exec, at, cw_i64(WORDS)));
    const cw_status status = cw_exec_launch(exec, NULL, NULL);
    FAULTS(status == CW_OK ? cw_exec_wait(exec, 0) : status, OVERRUN(WORDS));
    expect_recovery(exec);
}

/* Every change from one of these to another is tried. */
Test(contained, rebinding_moves_between_proved_unproved_and_wrong) {
    static const struct {
        size_t start, size; /* of `out`, within its usual place */
        uint32_t threads;
        int64_t at;
        expected_fault fault;
    } states[] = {
        {0, BYTES, WORDS, .at = RIGHT},
        {0, BYTES / 2, WORDS / 2, .at = RIGHT},
        {0, BYTES / 2, WORDS / 2,
         .at = WORDS}, /* there is no culprit, but the bounds do not show that */
        {0, BYTES, WORDS, WORDS, {OUTSIDE(BYTES)}},
        {0,
         BYTES - 4,
         WORDS,
         RIGHT,
         {OUTSIDE(BYTES - 4), .first_thread = WORDS - 1, .thread_count = 1}},
        {2, BYTES - 2, BLOCK, RIGHT, {MISALIGNED(ANY_OFFSET), .thread_count = BLOCK}},
    };
    enum { STATES = CW_COUNT_OF(states) };
    mod = load_contained("faults.ptx");
    at = new_input(graph, "at", cw_i64(RIGHT));
    const cw_value out = new_input(graph, "out", OUT);
    const cw_value threads = new_input(graph, "threads", cw_u32(WORDS));
    OK(ADD(kernel, .module = mod, .kernel = "store", .threads = {threads}, .block = {BLOCK},
           CW_ARGS(out, IN, at)));
    cw_exec *exec = instantiate(graph);
    for (size_t step = 0; step < (size_t)2 * STATES * STATES; step++) {
        const size_t i = step % 2 ? step / 2 % STATES : step / 2 / STATES;
        char label[64];
        (void)snprintf(label, sizeof label, "state %zu at step %zu", i, step);
        reset_arena();
        OK(cw_exec_set(exec, out, cw_slice(OUT, states[i].start, states[i].size)));
        OK(cw_exec_set(exec, threads, cw_u32(states[i].threads)));
        const cw_status status = cw_exec_wait(exec, launch_at(exec, states[i].at, NULL));
        if (states[i].fault.kind)
            expect_fault(status, &states[i].fault, label);
        else
            cr_expect_eq(status, CW_OK, "%s: %s", label, cw_last_error());

        const arena_contents got = read_arena();
        arena_contents wanted = initial_contents;
        for (size_t k = 0; k < states[i].size / 4; k++)
            wanted.out[k] = states[i].fault.kind ? got.out[k] : wanted.in[k] + 1;
        expect_same_contents(&got, &wanted, label);
    }
}

Test(contained, the_limits_follow_an_array) {
    mod = load_contained("faults.ptx");
    const cw_value size = new_input(graph, "size", cw_u32(1));
    const cw_value count = new_input(graph, "count", cw_u32(1));
    cw_value array;
    OK(cw_graph_add_array(
        graph, CW_DESC(array, .name = "scratch", .item_size = 4, .counts = {size}), &array));
    OK(ADD(kernel, .module = mod, .kernel = "count_up", .threads = {count}, .block = {BLOCK},
           CW_ARGS(array, count)));
    cw_exec *exec = instantiate(graph);
    static const uint32_t sizes[] = {100, 1 << 20, 7, 3 << 20, 100};
    cw_ticket tickets[CW_COUNT_OF(sizes)][2];
    for (size_t i = 0; i < CW_COUNT_OF(sizes); i++)
        for (uint32_t excess = 0; excess < 2; excess++) {
            OK(cw_exec_set(exec, size, cw_u32(sizes[i])));
            OK(cw_exec_set(exec, count, cw_u32(sizes[i] + excess)));
            OK(cw_exec_launch(exec, NULL, &tickets[i][excess]));
        }
    for (size_t i = 0; i < CW_COUNT_OF(sizes); i++) {
        OK(cw_exec_wait(exec, tickets[i][0]));
        FAULTS(cw_exec_wait(exec, tickets[i][1]), OUTSIDE(4 * (int64_t)sizes[i]), NAMES("scratch"),
               .first_thread = sizes[i], .thread_count = 1);
    }
}

Test(contained, a_while_node_stops_after_a_fault) {
    mod = load_contained("faults.ptx");
    cw_buffer *passes = new_buffer(4, 0);
    const cw_value limit = new_input(graph, "limit", cw_u32(1000));
    cw_graph *body = new_graph();
    OK(ADD_TO(body, kernel, .module = mod, .kernel = "store_in_pass", .grid = {1}, .block = {BLOCK},
              CW_ARGS(OUT, cw_in(cw_buf(passes)))));
    OK(ADD(while, .body = body, .max_iterations = limit, .passes = cw_buf(passes)));
    cw_exec *exec = instantiate(graph);
    FAULTS(launch_and_wait(exec), OUTSIDE(ANY_OFFSET), NAMES("store_in_pass"), .node = 2,
           .thread_count = BLOCK);
    cr_expect_eq(read_int(passes, 0), BLOCKS + 1, "it ran %d times", read_int(passes, 0));
    REST_IS_UNTOUCHED();

    reset_arena();
    OK(cw_exec_set(exec, limit, cw_u32(BLOCKS)));
    run(exec);
    cr_expect_eq(read_int(passes, 0), BLOCKS);
    cr_expect_eq(read_arena().out[WORDS - 1], BLOCKS - 1);
}

/* The two builds number their checks differently. */
Test(contained, a_fault_outlives_a_reload) {
    open_store();
    OK(ADD(kernel, .module = mod, .kernel = "dawdle", ALL_THREADS,
           CW_ARGS(graph_buffer(BYTES), IN, cw_i64(20000000))));
    cw_exec *exec = instantiate(graph);
    cw_ticket tickets[4];
    for (int i = 0; i < 4; i++) {
        if (i == 3)
            OK(cw_module_reload(
                mod, CW_DESC(reload, .path = built("modules/contained/faults_debug.ptx"))));
        tickets[i] = launch_at(exec, WORDS + i, NULL);
    }
    uint32_t line;
    OK(cw_symbol_read(symbol_of(mod, "line_of_store"), &line, sizeof line));
    for (int i = 0; i < 4; i++) {
        FAULTS(cw_exec_wait(exec, tickets[i]), OVERRUN(WORDS + i));
        cw_fault_info fault = {.struct_size = sizeof fault};
        (void)cw_last_fault(&fault);
        cr_expect_eq(fault.line, line, "launch %d names line %u, not %u", i, fault.line, line);
    }
    expect_recovery(exec);
}

Test(contained, the_first_faulty_node_is_named_and_the_others_run) {
    mod = load_contained("faults.ptx");
    at = new_input(graph, "at", cw_i64(RIGHT));
    add_store(graph_buffer(BYTES), IN, cw_i64(RIGHT));
    add_store(graph_buffer(BYTES), IN, at);
    add_store(graph_buffer(BYTES), IN, cw_i64(-1));
    add_store(OUT, IN, cw_i64(RIGHT));
    cw_exec *exec = instantiate(graph);
    FAULTS(cw_exec_wait(exec, launch_at(exec, WORDS, NULL)), OVERRUN(WORDS), .node = 2);
    HOLDS_INCREMENTS();
    FAULTS(cw_exec_wait(exec, launch_at(exec, RIGHT, NULL)), OVERRUN(-1), .node = 3);
}

Test(contained, an_exec_that_fuses_leaves_them_apart) {
    cw_module *plain = load_uncontained("faults.ptx");
    mod = load_contained("faults.ptx");
    const cw_value count = new_input(graph, "count", cw_u32(WORDS));
    const cw_value result = graph_buffer(BYTES);
    for (int i = 0; i < 4; i++)
        OK(ADD(kernel, .module = i < 2 ? plain : mod, .kernel = "count_up", .threads = {count},
               .block = {BLOCK}, CW_ARGS(i < 3 ? result : cw_slice(result, 0, BYTES - 4), count)));
    cw_exec *exec = instantiate_with(graph, CW_EXEC_FUSE);
    FAULTS(launch_and_wait(exec), OVERRUN(WORDS - 1), .node = 4, .first_thread = WORDS - 1,
           .thread_count = 1);
    OK(cw_exec_set(exec, count, cw_u32(WORDS - 1)));
    run(exec);
}

static CUgraphExec capture_at(cw_exec *exec, int64_t index, cw_stream *stream) {
    CUgraph captured;
    CUgraphExec replayable;
    OK(CW_CU(cuStreamBeginCapture, cw_stream_handle(stream), CU_STREAM_CAPTURE_MODE_GLOBAL));
    launch_at(exec, index, stream);
    FAILS(cw_launch(PROBE("store", ALL_THREADS, CW_ARGS(OUT, IN, cw_i64(RIGHT))), stream),
          CW_E_UNSUPPORTED, "capture");
    OK(CW_CU(cuStreamEndCapture, cw_stream_handle(stream), &captured));
    OK(CW_CU(cuGraphInstantiateWithFlags, &replayable, captured, 0));
    OK(CW_CU(cuGraphDestroy, captured));
    return replayable;
}

static void replay(CUgraphExec replayable, cw_stream *stream) {
    OK(CW_CU(cuGraphLaunch, replayable, cw_stream_handle(stream)));
    OK(CW_CU(cuStreamSynchronize, cw_stream_handle(stream)));
}

Test(contained, the_next_wait_reports_a_replay) {
    open_store();
    cw_exec *exec = instantiate(graph);
    cw_stream *stream = new_stream();
    OK(CW_CU(cuCtxPushCurrent, ctx->handle));
    CUgraphExec wrong = capture_at(exec, WORDS, stream);
    CUgraphExec right = capture_at(exec, RIGHT, stream);
    OK(cw_exec_wait(exec, 0));
    for (int round = 0; round < 2; round++) {
        replay(wrong, stream);
        REST_IS_UNTOUCHED();
        reset_arena();
        replay(right, stream);
        HOLDS_INCREMENTS();
        FAULTS(cw_exec_wait(exec, 0), OVERRUN(WORDS));
        replay(right, stream);
        OK(cw_exec_wait(exec, 0));
    }
    expect_recovery(exec);
    OK(CW_CU(cuGraphExecDestroy, wrong));
    OK(CW_CU(cuGraphExecDestroy, right));
}

Test(contained, the_hosts_own_work_carries_on) {
    open_store();
    cw_exec *exec = instantiate(graph);
    cw_stream *stream = new_stream();
    CUstream handle = cw_stream_handle(stream);
    OK(CW_CU(cuCtxPushCurrent, ctx->handle));
    CUdeviceptr own;
    OK(CW_CU(cuMemAlloc, &own, 8));
    OK(CW_CU(cuMemsetD8Async, own, 1, 8, handle));
    const int64_t distance = (int64_t)(own - cw_buffer_address(arena) - OUT_START) / 4;
    const cw_ticket ticket = launch_at(exec, distance, stream);
    OK(CW_CU(cuMemsetD8Async, own + 4, 2, 4, handle));
    uint64_t bytes = 0;
    OK(CW_CU(cuMemcpyDtoHAsync, &bytes, own, 8, handle));
    OK(CW_CU(cuStreamSynchronize, handle));
    cr_expect_eq(bytes, 0x0202020201010101);
    FAULTS(cw_exec_wait(exec, ticket), OVERRUN(distance));
    OK(CW_CU(cuMemFree, own));
}

/* ---- CW_CHECK=1, for modules that do not ask for containment ---- */

static void open_with_variable(void) {
    cr_assert_eq(setenv("CW_CHECK", "1", 1), 0);
    open_arena();
    mod = load_uncontained("faults.ptx");
}

TestSuite(contained_observed, .init = open_with_variable, .fini = close_scene);

#define CULPRITS_NAME "(37,0,0)", "(2,0,0)"

Test(contained_observed, a_bad_read_is_made_and_gives_a_warning) {
    at = new_input(graph, "at", cw_i64(RIGHT));
    OK(ADD(kernel, .module = mod, .kernel = "load_by_data", ALL_THREADS, CW_ARGS(OUT, IN, at)));
    cw_exec *exec = instantiate(graph);
    run(exec);
    SAME_TEXT(warnings, "");

    OK(cw_buffer_write(arena, IN_START + BYTES, &(uint32_t){77}, 4));
    OK(cw_exec_wait(exec, launch_at(exec, WORDS, NULL)));
    const char *const names[] = {"load_by_data", ".args[1]", CULPRITS_NAME};
    for (size_t i = 0; i < CW_COUNT_OF(names); i++)
        HOLDS(warnings, names[i]);
    cr_assert_eq(read_arena().out[CULPRIT], 77);
}

Test(contained_observed, a_bad_write_is_made_and_its_thread_is_named) {
    at = new_input(graph, "at", cw_i64(WORDS));
    add_store(OUT, IN, at);
    cw_exec *exec = instantiate(graph);
    FAILS(cw_exec_launch(exec, NULL, NULL), CW_E_STRAY_WRITE, "node 1", ".args[0]", CULPRITS_NAME);
    cr_assert_eq(read_arena().between[0], initial_contents.in[CULPRIT] + 1);
    FAILS(cw_launch(PROBE("store_to_input", ALL_THREADS, CW_ARGS(OUT, IN, cw_i64(5))), NULL),
          CW_E_STRAY_WRITE, ".args[1]", "cw_in", CULPRITS_NAME);
    cr_assert_eq(read_arena().in[5], 0);
    reset_arena();
    expect_recovery(exec);
}

Test(contained_observed, what_containment_refuses_still_runs) {
    mod = load_module_with("context_limits.fatbin",
                           CW_DESC(module, .flags = CW_MODULE_CONTAIN_FAULTS));
    FAILS(ADD_PROBE("try_malloc", CW_ARGS(OUT, cw_u64(16))), CW_E_UNSUPPORTED, "try_malloc");
    static const char *const files[] = {"context_limits.fatbin", "context_limits.cubin"};
    for (size_t i = 0; i < CW_COUNT_OF(files); i++) {
        mod = load_module(files[i]);
        reset_arena();
        OK(cw_launch(PROBE("try_malloc", ONE_THREAD, CW_ARGS(OUT, cw_u64(16))), NULL));
        cr_expect_eq(read_arena().out[0], 1, "%s", files[i]);
    }
}
