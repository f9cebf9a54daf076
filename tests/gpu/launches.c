/* The order of launches, writes and releases. A gate keeps work queued while the test acts. */
#include "../support/scene.h"
#include "driver/api.h"

#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

TestSuite(launches, .init = open_gpu_scene, .fini = close_scene);

static bool is_done(cw_exec *exec, cw_ticket ticket) {
    bool done;
    OK(cw_exec_poll(exec, ticket, &done));
    return done;
}

static cw_exec *reader_of_constants(cw_buffer *out) {
    graph = new_graph();
    OK(ADD_PROBE("read_constants", .flags = CW_KERNEL_NO_GLOBALS, CW_ARGS(cw_buf(out))));
    return instantiate(graph);
}

static void *open_gate_soon(void *unused) {
    usleep(50000);
    open_gate();
    return unused;
}

/* For a test whose next call is meant to wait. */
static pthread_t open_gate_from_another_thread(void) {
    pthread_t thread;
    cr_assert_eq(pthread_create(&thread, NULL, open_gate_soon, NULL), 0);
    return thread;
}

Test(launches, a_ticket_stands_for_one_launch) {
    cw_exec *exec = reader_of_constants(new_buffer(12, 0));
    cw_ticket before;
    cw_ticket behind[100];
    cr_assert(is_done(exec, 0));
    OK(cw_exec_launch(exec, NULL, &before));
    close_gate(NULL);
    for (size_t i = 0; i < 100; i++)
        OK(cw_exec_launch(exec, NULL, &behind[i]));
    OK(cw_exec_wait(exec, before));
    cr_assert(is_done(exec, before) && !is_done(exec, behind[0]) && !is_done(exec, 0));
    open_gate();
    OK(cw_exec_wait(exec, behind[99]));
    cr_assert(is_done(exec, behind[50]) && is_done(exec, 0));
    FAILS(cw_exec_wait(exec, behind[99] + 1), CW_E_INVALID, "does not belong to this exec");

    cw_exec *other = instantiate(graph);
    run(other);
    FAILS(cw_exec_wait(other, before), CW_E_INVALID, "does not belong to this exec");
}

/* A suite of its own, as compute-sanitizer waits for the whole device. */
Test(overlap, readers_of_one_module_run_side_by_side, .init = open_gpu_scene, .fini = close_scene) {
    OK(ADD(constant, .module = mod, .symbol = "first", .value = cw_i32(9)));
    cw_exec *writer = instantiate(graph);
    cw_exec *held = reader_of_constants(new_buffer(12, 0));
    cw_stream *stream = new_stream();
    run(writer);

    close_gate(NULL);
    OK(cw_exec_launch(held, NULL, NULL));
    OK(cw_exec_launch(writer, stream, NULL)); /* it changes nothing now, so it only reads */
    OK(cw_exec_wait(writer, 0));
    cr_assert_not(is_done(held, 0));
}

Test(overlap, a_wait_does_not_cover_unrelated_later_work, .init = open_gpu_scene,
     .fini = close_scene) {
    cw_buffer *out = new_buffer(12, 0);
    cw_exec *first = reader_of_constants(out);
    cw_exec *later = reader_of_constants(new_buffer(12, 0));
    OK(cw_exec_launch(first, NULL, NULL));
    close_gate(NULL);
    OK(cw_exec_launch(later, NULL, NULL));
    cr_assert_eq(read_int(out, 2), 3);
    OK(cw_exec_wait(first, 0));
    cr_assert_not(is_done(later, 0));
}

/* More units than one batch of uploads holds. */
Test(launches, each_queued_launch_has_its_own_constants_in_every_unit) {
    enum { UNITS = 18, LAUNCHES = 40 };
    const char *files[UNITS] = {built("modules/probes.fatbin")};
    for (size_t i = 1; i < UNITS; i++)
        files[i] = *files;
    cw_module *many;
    OK(cw_module_load_files(ctx, files, UNITS, NULL, &many));
    cw_buffer *out = new_buffer((size_t)LAUNCHES * UNITS * 12, 0);
    const cw_value value = new_input(graph, "value", cw_i32(0));
    const cw_value row = new_input(graph, "row", cw_unset());
    OK(ADD(constant, .module = many, .symbol = "first@*", .value = value));
    for (size_t i = 0; i < UNITS; i++) {
        char name[32];
        (void)snprintf(name, sizeof name, "read_constants@%zu", i);
        OK(ADD(kernel, .module = many, .kernel = name, ONE_THREAD,
               CW_ARGS(cw_slice(row, i * 12, 12))));
    }
    cw_exec *exec = instantiate(graph);
    OK(cw_module_release(many));
    close_gate(NULL);
    for (size_t i = 0; i < LAUNCHES; i++) {
        OK(cw_exec_set(exec, value, cw_i32(100 + (int)i)));
        OK(cw_exec_set(exec, row, cw_slice(cw_buf(out), i * UNITS * 12, (size_t)UNITS * 12)));
        OK(cw_exec_launch(exec, NULL, NULL));
    }
    cr_assert_not(is_done(exec, 0));
    open_gate();
    for (size_t i = 0; i < (size_t)LAUNCHES * UNITS; i++)
        cr_assert_eq(read_int(out, 3 * i), 100 + (int)(i / UNITS));
}

static CUresult refuse_launch(CUgraphExec exec, CUstream stream) {
    (void)exec;
    (void)stream;
    return CUDA_ERROR_OUT_OF_MEMORY;
}

Test(launches, a_launch_that_the_driver_refuses_leaves_the_constants) {
    cw_buffer *out = new_buffer(12, 0);
    OK(ADD(constant, .module = mod, .symbol = "first", .value = cw_i32(10)));
    OK(ADD(constant, .module = mod, .symbol = "last", .value = cw_i32(30)));
    cw_exec *writer = instantiate(graph);
    cw_exec *reader = reader_of_constants(out);

    const PFN_cuGraphLaunch_v10000 real = cw_cuda.cuGraphLaunch;
    cw_cuda.cuGraphLaunch = refuse_launch;
    FAILS(cw_exec_launch(writer, NULL, NULL), CW_E_NO_MEMORY, "cuGraphLaunch");
    cw_cuda.cuGraphLaunch = real;
    run(reader);
    cr_assert(read_int(out, 0) == 1 && read_int(out, 2) == 3);
    run(writer);
    run(reader);
    cr_assert(read_int(out, 0) == 10 && read_int(out, 2) == 30);
}

Test(launches, a_constant_whose_address_got_out_is_always_written) {
    OK(ADD(constant, .module = mod, .symbol = "target", .value = cw_var(symbol_of(mod, "first"))));
    run(instantiate(graph));
    uint64_t address;
    OK(cw_symbol_read(symbol_of(mod, "target"), &address, sizeof address));

    cw_buffer *out = new_buffer(12, 0);
    graph = new_graph();
    OK(ADD(constant, .module = mod, .symbol = "first", .value = cw_i32(7)));
    OK(ADD_PROBE("read_constants", CW_ARGS(cw_buf(out))));
    cw_exec *exec = instantiate(graph);
    graph = new_graph();
    OK(ADD(copy, .to = cw_device(address, 4), .from = cw_i32(99)));
    run(exec);
    run(instantiate(graph));
    run(exec);
    cr_assert_eq(read_int(out, 0), 7);
}

Test(launches, a_writer_falls_between_the_readers_on_other_streams) {
    cw_buffer *early = new_buffer(12, 0);
    cw_buffer *late = new_buffer(12, 0);
    OK(ADD(constant, .module = mod, .symbol = "first", .value = cw_i32(9)));
    cw_exec *writer = instantiate(graph);
    cw_exec *before = reader_of_constants(early);
    cw_exec *after = reader_of_constants(late);
    cw_stream *streams[] = {new_stream(), new_stream()};

    close_gate(NULL);
    const pthread_t opener = open_gate_from_another_thread();
    OK(cw_exec_launch(before, NULL, NULL));
    OK(cw_exec_launch(writer, streams[0], NULL));
    OK(cw_exec_launch(after, streams[1], NULL));
    cr_assert_eq(read_int(early, 0), 1);
    cr_assert_eq(read_int(late, 0), 9);
    pthread_join(opener, NULL);
}

Test(launches, a_symbol_write_falls_between_the_launches_around_it) {
    cw_buffer *early = new_buffer(12, 0);
    cw_buffer *late = new_buffer(12, 0);
    cw_exec *before = reader_of_constants(early);
    cw_exec *after = reader_of_constants(late);
    cw_stream *streams[] = {new_stream(), new_stream()};
    close_gate(streams[0]);
    OK(cw_exec_launch(before, streams[0], NULL));
    const pthread_t opener = open_gate_from_another_thread();
    OK(cw_symbol_write(symbol_of(mod, "middle"), &(int){20}, sizeof(int)));
    OK(cw_exec_launch(after, streams[1], NULL));
    cr_assert_eq(read_int(early, 1), 2);
    cr_assert_eq(read_int(late, 1), 20);
    pthread_join(opener, NULL);
}

Test(launches, a_constant_is_written_again_after_others_changed_it) {
    cw_buffer *out = new_buffer(12, 0);
    const cw_value value = new_input(graph, "value", cw_i32(10));
    OK(ADD(constant, .module = mod, .symbol = "first", .value = value));
    OK(ADD(constant, .module = mod, .symbol = "last", .value = value));
    OK(ADD_PROBE("read_constants", CW_ARGS(cw_buf(out))));
    cw_exec *exec = instantiate(graph);
    graph = new_graph();
    OK(ADD(fill, .to = cw_var(symbol_of(mod, "middle")), .value = cw_i32(7)));
    OK(ADD(fill, .to = cw_var(symbol_of(mod, "last")), .value = cw_i32(7)));
    cw_exec *meddler = instantiate(graph);

    run(exec);
    OK(cw_symbol_write(symbol_of(mod, "first"), &(int){5}, sizeof(int)));
    run(meddler);
    run(exec);
    cr_assert(read_int(out, 0) == 10 && read_int(out, 1) == 7 && read_int(out, 2) == 10);
}

Test(launches, device_variables_are_not_raced_on_across_streams) {
    OK(ADD_PROBE("count", .flags = 0));
    cw_exec *execs[] = {instantiate(graph), instantiate(graph)};
    for (int i = 0; i < 200; i++) { /* a new stream each time, released with its work queued */
        cw_stream *stream;
        OK(cw_stream_create(ctx, NULL, &stream));
        OK(i % 3 == 2 ? cw_launch(PROBE("count", ONE_THREAD), stream)
                      : cw_exec_launch(execs[i % 3], stream, NULL));
        OK(cw_stream_release(stream));
    }
    int counter;
    OK(cw_symbol_read(symbol_of(mod, "counter"), &counter, sizeof counter));
    cr_assert_eq(counter, 240);
}

Test(launches, thousands_queue_behind_a_stalled_stream) {
    enum { LAUNCHES = 5000 };
    cw_buffer *sum = new_buffer(4, 0);
    const cw_value amount = new_input(graph, "amount", cw_i32(0));
    OK(ADD_PROBE("add", CW_ARGS(cw_buf(sum), cw_buf(sum), amount, cw_u32(1))));
    cw_exec *exec = instantiate(graph);
    close_gate(NULL);
    const pthread_t opener = open_gate_from_another_thread();
    for (int launch = 1; launch <= LAUNCHES; launch++) {
        OK(cw_exec_set(exec, amount, cw_i32(launch)));
        OK(cw_exec_launch(exec, NULL, NULL));
    }
    cr_assert_eq(read_int(sum, 0), LAUNCHES * (LAUNCHES + 1) / 2);
    pthread_join(opener, NULL);
}

Test(launches, everything_can_be_released_with_launches_in_flight) {
    cw_buffer *result = new_buffer(4, CW_BUFFER_HOST);
    cw_buffer *source;
    OK(cw_module_load_file(ctx, built("modules/probes.cubin"), NULL, &mod));
    OK(cw_buffer_create(ctx, CW_DESC(buffer, .size = 4), &source));
    OK(cw_launch(
        PROBE("add", ONE_THREAD, CW_ARGS(cw_buf(source), cw_buf(source), cw_i32(3), cw_u32(1))),
        NULL));
    close_gate(NULL);
    OK(cw_launch(
        PROBE("add", ONE_THREAD, CW_ARGS(cw_buf(result), cw_buf(source), cw_i32(4), cw_u32(1))),
        NULL));
    const pthread_t opener = open_gate_from_another_thread();
    OK(cw_buffer_release(source));
    OK(cw_module_release(mod));
    cr_assert_eq(*(int *)cw_buffer_data(result), 7);
    pthread_join(opener, NULL);
}

Test(launches, the_last_of_many_arguments_arrives_with_a_graph_and_without) {
    enum { NUMBERS = 40 };
    cw_buffer *out = new_buffer(8, 0);
    cw_value args[1 + NUMBERS];
    char ptx[2048] = ".version 7.0\n.target sm_75\n.address_size 64\n.entry last(.param .u64 out";
    for (int i = 1; i <= NUMBERS; i++) {
        args[i] = cw_i32(100 + i);
        (void)snprintf(ptx + strlen(ptx), sizeof ptx - strlen(ptx), ", .param .u32 n%d", i);
    }
    (void)snprintf(ptx + strlen(ptx), sizeof ptx - strlen(ptx),
                   ") {\n.reg .u64 a;\n.reg .u32 n;\nld.param.u64 a, [out];\n"
                   "ld.param.u32 n, [n%d];\nst.u32 [a], n;\n}\n",
                   NUMBERS);
    cw_module *module;
    OK(cw_module_load_memory(ctx, ptx, strlen(ptx), NULL, &module));
    const cw_kernel_desc *desc = CW_DESC(kernel, .module = module, .kernel = "last", ONE_THREAD,
                                         .args = args, .arg_count = 1 + NUMBERS);
    args[0] = word_of(out, 0);
    OK(cw_launch(desc, NULL));
    args[0] = word_of(out, 1);
    OK(cw_graph_add_kernel(graph, desc, NULL));
    OK(cw_module_release(module));
    run(instantiate(graph));
    SAME_TEXT(ints_of(out, 2), "140 140");
}
