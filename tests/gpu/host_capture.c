/* Launches into a capture that the host has begun. */
#include "../support/members.h"
#include "driver/api.h"

#include <unistd.h>

static cw_stream *stream;
static CUstream handle;
static CUgraphExec made[16]; /* NULL once destroyed */
static size_t made_count;

static void open_capture(void) {
    open_gpu_scene();
    stream = new_stream();
    handle = cw_stream_handle(stream);
    OK(CW_CU(cuCtxPushCurrent, ctx->handle));
}

static void destroy(CUgraphExec replayable) {
    for (size_t i = 0; i < made_count; i++)
        if (made[i] == replayable)
            made[i] = NULL;
    OK(CW_CU(cuGraphExecDestroy, replayable));
}

/* What a graph kept alive is freed by a later call, which a leak checker needs to see. */
static void close_capture(void) {
    for (size_t i = 0; i < made_count; i++)
        if (made[i])
            destroy(made[i]);
    close_scene();
    for (int i = 0; made_count && i < 20; i++) {
        usleep(5000);
        OK(cw_context_release(NULL));
    }
}

TestSuite(host_capture, .init = open_capture, .fini = close_capture);

/* In the mode in which CUDA refuses the most. */
static void begin(void) {
    OK(CW_CU(cuStreamBeginCapture, handle, CU_STREAM_CAPTURE_MODE_GLOBAL));
}

static CUgraphExec end(void) {
    CUgraph captured;
    CUgraphExec replayable;
    OK(CW_CU(cuStreamEndCapture, handle, &captured));
    OK(CW_CU(cuGraphInstantiateWithFlags, &replayable, captured, 0));
    OK(CW_CU(cuGraphDestroy, captured));
    cr_assert_lt(made_count, CW_COUNT_OF(made));
    return made[made_count++] = replayable;
}

static CUgraphExec capture(cw_exec *exec) {
    begin();
    OK(cw_exec_launch(exec, stream, NULL));
    return end();
}

static void replay(CUgraphExec replayable) {
    OK(CW_CU(cuGraphLaunch, replayable, handle));
    OK(CW_CU(cuStreamSynchronize, handle));
}

Test(host_capture, each_call_has_its_own_values_in_order_with_the_hosts_work) {
    cw_buffer *list = new_buffer(64, 0);
    const cw_value number = new_input(graph, "number", cw_i32(0));
    OK(ADD(constant, .module = mod, .symbol = "first", .value = number));
    OK(ADD_PROBE("log_first", CW_ARGS(cw_buf(list))));
    OK(ADD_PROBE("count", .flags = 0));
    cw_exec *exec = instantiate(graph);
    begin();
    OK(CW_CU(cuMemsetD8Async, cw_buffer_address(list), 0, 64, handle));
    cw_ticket ticket = 0;
    for (int i = 1; i <= 3; i++) {
        OK(cw_exec_set(exec, number, cw_i32(10 * i)));
        OK(cw_exec_launch(exec, stream, &ticket));
    }
    OK(cw_launch(PROBE("log_first", ONE_THREAD, CW_ARGS(cw_buf(list))), stream));
    OK(CW_CU(cuMemcpyDtoDAsync, cw_buffer_address(list) + 20, cw_buffer_address(list), 4, handle));
    OK(cw_exec_wait(exec, ticket));
    CUgraphExec replayable = end();
    SAME_TEXT(ints_of(list, 2), "0 0");

    OK(cw_exec_set(exec, number, cw_i32(7)));
    for (int i = 0; i < 2; i++) {
        replay(replayable);
        SAME_TEXT(ints_of(list, 6), "4 10 20 30 30 4");
        int first;
        OK(cw_symbol_read(symbol_of(mod, "first"), &first, sizeof first));
        cr_assert_eq(first, 30);
        run(exec); /* the second time, a cache would take the 7 to be there still */
        cr_assert_eq(read_int(list, 5), 7);
    }
    SAME_TEXT(warnings, "");
}

static void count_call(void *user) {
    ++*(atomic_int *)user;
}

static void note_run(void *user, const cw_value *args) {
    ((atomic_int *)user)[1] += args[0].as.i32;
}

/* The driver runs a user object's destructor on a thread of its own, a little later. */
static void collect_until(const atomic_int *count, int wanted) {
    for (int i = 0; i < 5000 && *count != wanted; i++) {
        usleep(1000);
        OK(cw_context_wait(ctx));
    }
    cr_assert_eq(*count, wanted);
}

Test(host_capture, the_graph_keeps_everything_alive_until_it_is_destroyed) {
    static atomic_int calls[2]; /* of `destroy`, and of the host node */
    CUdeviceptr address;
    OK(CW_CU(cuMemAlloc, &address, 512));
    cw_module *module;
    cw_buffer *foreign;
    cw_graph *own;
    cw_exec *exec;
    cw_value array;
    OK(cw_module_load_file(ctx, built("modules/members.fatbin"), NULL, &module));
    OK(cw_buffer_borrow(
        ctx, CW_DESC(foreign, .address = address, .size = 16, .destroy = count_call, .user = calls),
        &foreign));
    OK(cw_graph_create(ctx, NULL, &own));
    const cw_value count = new_input(own, "count", cw_u32(4));
    const cw_value middle = new_input(own, "middle", cw_unset());
    OK(cw_graph_add_array(own, CW_DESC(array, .item_size = 4, .counts = {count}), &array));
    cw_symbol *table;
    OK(cw_module_find_symbol(module, "table", &table));
    cw_buffer *out = new_buffer(16, 0);
    mod = module;
    add_move(own, array, cw_var(table), cw_u32(4), 10);
    OK(cw_graph_add_kernel(
        own,
        PROBE("fetch", .grid = {1}, .block = {4},
              CW_ARGS(middle, NEW_TEXTURE(own, .memory = array, .format = CW_TEXEL_I32))),
        NULL));
    add_move(own, cw_buf(out), middle, cw_u32(4), 100);
    OK(ADD_TO(own, host, .callback = note_run, .user = calls, .destroy = count_call,
              CW_ARGS(cw_i32(1))));
    OK(cw_graph_instantiate(own, NULL, &exec));
    OK(cw_exec_set(exec, middle, cw_buf(foreign)));
    CUgraphExec replayable = capture(exec);

    OK(cw_module_reload(module, NULL));
    OK(cw_symbol_write(table, (int[]){0, 0, 0, 0}, 16));
    OK(cw_exec_set(exec, count, cw_u32(1 << 22)));
    run(exec);
    SAME_TEXT(ints_of(out, 4), "110 110 110 110");
    OK(cw_exec_release(exec));
    OK(cw_graph_release(own));
    OK(cw_symbol_release(table));
    OK(cw_buffer_release(foreign));
    OK(cw_module_release(module));
    OK(cw_context_wait(ctx));
    replay(replayable);
    SAME_TEXT(ints_of(out, 4), "111 112 113 114");
    cr_assert(calls[0] == 0 && calls[1] == 2);
    destroy(replayable);
    collect_until(calls, 2);
    OK(CW_CU(cuMemFree, address));
}

Test(host_capture, an_exec_that_outlives_its_captures_keeps_their_values) {
    cw_buffer *out = new_buffer(12, 0);
    const cw_value number = new_input(graph, "number", cw_i32(5));
    OK(ADD(constant, .module = mod, .symbol = "first", .value = number));
    OK(ADD_PROBE("read_constants", CW_ARGS(cw_buf(out))));
    cw_exec *exec;
    OK(cw_graph_instantiate(graph, CW_DESC(exec, .flags = CW_EXEC_OUTLIVES_CAPTURES), &exec));
    cw_cuda.cuUserObjectCreate = NULL;
    CUgraphExec replayable = capture(exec);
    OK(cw_exec_set(exec, number, cw_i32(6)));
    OK(cw_module_reload(mod, NULL));
    run(exec);
    replay(replayable);
    SAME_TEXT(ints_of(out, 3), "5 2 3");
    destroy(replayable);
    OK(cw_exec_release(exec));
}

static int copy_through_allocation(void *user, CUstream on, const cw_value *args) {
    PFN_cuMemAllocAsync_v11020 allocate;
    find_driver_function("cuMemAllocAsync", &allocate);
    CUdeviceptr scratch = 0;
    (void)user;
    return allocate(&scratch, 4, on) ||
           cw_cuda.cuMemcpyDtoDAsync(scratch, args[1].as.address, 4, on) ||
           cw_cuda.cuMemcpyDtoDAsync(args[0].as.address, scratch, 4, on) ||
           cw_cuda.cuMemFreeAsync(scratch, on);
}

Test(host_capture, every_kind_of_node_can_be_captured) {
    const uint32_t needed = CW_FEATURE_CONDITIONALS | CW_FEATURE_CAPTURED_ALLOCS;
    if ((ctx->features & needed) != needed)
        cr_skip_test("needs CUDA 12.9");
    static int pageable;
    cw_buffer *out = new_buffer(8, 0);
    cw_event *event = new_event(0);
    cw_value scratch;
    OK(cw_graph_add_alloc(graph, CW_DESC(alloc, .size = 4), &scratch, NULL));
    OK(ADD(copy, .to = scratch, .from = cw_host(&pageable, 4)));
    cw_graph *body = new_graph();
    add_increment(body, new_input(body, "word", cw_unset()), cw_i32(1));
    OK(ADD(while, .body = body, .max_iterations = cw_u32(5), CW_BIND({"word", scratch})));
    OK(ADD(if, .body = body, .condition = scratch, CW_BIND({"word", scratch})));
    OK(ADD(fill, .to = scratch, .enabled = cw_u8(0)));
    OK(ADD(capture, .callback = copy_through_allocation, CW_ARGS(word_of(out, 0), scratch)));
    OK(ADD(free, .memory = scratch));
    OK(ADD(event_record, .event = event));
    cw_exec *exec = instantiate(graph);
    begin();
    OK(cw_exec_launch(exec, stream, NULL));
    OK(cw_exec_launch(instantiate(new_graph()), stream, NULL));
    OK(cw_launch(
        PROBE("add", ONE_THREAD, CW_ARGS(word_of(out, 1), word_of(out, 0), cw_i32(1), cw_u32(1))),
        stream));
    CUgraphExec replayable = end();
    for (pageable = 10; pageable <= 20; pageable += 10) {
        replay(replayable);
        cr_assert(read_int(out, 0) == pageable + 6 && read_int(out, 1) == pageable + 7, "%s",
                  ints_of(out, 2));
    }
    run(exec);
    cr_assert_eq(read_int(out, 0), 36);
}

Test(host_capture, a_pointer_that_changes_after_the_capture_is_still_ordered) {
    cw_buffer *first = new_buffer(4, 0);
    cw_buffer *second = new_buffer(4, 0);
    cw_symbol *target = symbol_of(mod, "target");
    OK(cw_symbol_write(target, &(uint64_t){cw_buffer_address(first)}, 8));
    for (int i = 0; i < 20; i++)
        OK(ADD_PROBE("count", .flags = 0));
    OK(ADD_PROBE("store", CW_ARGS(cw_buf(second), cw_i32(1)), CW_AFTER(20)));
    OK(ADD_PROBE("store_through_constant", CW_ARGS(cw_i32(2))));
    CUgraphExec replayable = capture(instantiate(graph));
    OK(cw_symbol_write(target, &(uint64_t){cw_buffer_address(second)}, 8));
    replay(replayable);
    cr_assert_eq(read_int(second, 0), 2);
}

Test(host_capture, what_is_refused_leaves_the_capture_intact) {
    cw_buffer *out = new_buffer(4, 0);
    const cw_value word = new_input(graph, "word", cw_unset());
    add_increment(graph, word, cw_i32(1));
    cw_exec *exec = instantiate(graph);
    cw_exec *checked = instantiate_checked(graph);
    cw_profile *profile;
    begin();
    FAILS(cw_exec_launch(exec, stream, NULL), CW_E_INVALID, "input 'word' has no value");
    OK(cw_exec_set(exec, word, cw_buf(out)));
    OK(cw_exec_launch(exec, stream, NULL));
    FAILS(cw_exec_launch(checked, stream, NULL), CW_E_UNSUPPORTED, "being captured",
          "CW_EXEC_CHECKED");
    FAILS(cw_exec_profile(exec, stream, &profile), CW_E_UNSUPPORTED, "profiled launch");
    FAILS(cw_launch(PROBE("bounded", .grid = {1}, .block = {256}), stream), CW_E_LIMIT, "128");
    FAILS(cw_stream_wait(stream), CW_E_UNSUPPORTED, "being captured");
    OK(cw_exec_launch(exec, stream, NULL));
    replay(end());
    cr_assert_eq(read_int(out, 0), 2);

    begin();
    cr_assert_neq(cw_cuda.cuStreamSynchronize(handle), CUDA_SUCCESS);
    FAILS(cw_exec_launch(exec, stream, NULL), CW_E_CAPTURE, "invalidated");
    cr_assert_neq(cw_cuda.cuStreamEndCapture(handle, &(CUgraph){0}), CUDA_SUCCESS);
}

Test(host_capture,
     the_per_thread_stream_can_be_captured_and_the_legacy_stream_is_refused_meanwhile) {
    cw_buffer *out = new_buffer(4, 0);
    add_increment(graph, cw_buf(out), cw_i32(1));
    cw_exec *exec = instantiate(graph);
    cw_stream *legacy;
    OK(cw_stream_borrow(ctx, NULL, &legacy));
    handle = CU_STREAM_PER_THREAD;
    begin();
    OK(cw_stream_borrow(ctx, handle, &stream));
    OK(cw_exec_launch(exec, stream, NULL));
    FAILS(cw_exec_launch(exec, legacy, NULL), CW_E_UNSUPPORTED, "legacy default stream");
    OK(cw_stream_release(stream));
    replay(end());
    cr_assert_eq(read_int(out, 0), 1);
    OK(cw_stream_release(legacy));
}
