/* One borrowed CU_STREAM_PER_THREAD, in threads that come and go. */
#include "capturing.h"

#include "driver/api.h"

#include <pthread.h>

static const fake_counts *counts;
static cw_driver real;
static cw_stream *per_thread;
static cw_buffer *out;

static _Thread_local unsigned own_stream_uses;
static _Thread_local unsigned own_stream_waits;

static CUresult record_event(CUevent event, CUstream stream) {
    own_stream_uses += stream == CU_STREAM_PER_THREAD;
    return real.cuEventRecord(event, stream);
}

static CUresult synchronize(CUstream stream) {
    own_stream_uses += stream == CU_STREAM_PER_THREAD;
    return real.cuStreamSynchronize(stream);
}

static CUresult wait_for_event(CUstream stream, CUevent event, unsigned flags) {
    own_stream_waits += stream == CU_STREAM_PER_THREAD;
    return real.cuStreamWaitEvent(stream, event, flags);
}

static void open_threads(void) {
    counts = use_fake_driver(CUDA_VERSION, NULL);
    open_fake_scene();
    real = cw_cuda;
    cw_cuda.cuEventRecord = record_event;
    cw_cuda.cuStreamSynchronize = synchronize;
    cw_cuda.cuStreamWaitEvent = wait_for_event;
    OK(cw_stream_borrow(ctx, CU_STREAM_PER_THREAD, &per_thread));
    out = new_buffer(sizeof(int), 0);
}

static void close_threads(void) {
    OK(cw_stream_release(per_thread));
    close_scene();
    cr_assert_eq(counts->objects, 0);
}

TestSuite(thread_streams, .init = open_threads, .fini = close_threads);

static cw_status store(int value) {
    return cw_launch(PROBE("store", ONE_THREAD, CW_ARGS(cw_buf(out), cw_i32(value))), per_thread);
}

static void *store_here(void *value) {
    return store(*(int *)value) == CW_OK ? value : NULL;
}

static void *launch_here(void *exec) {
    return cw_exec_launch(exec, per_thread, NULL) == CW_OK ? exec : NULL;
}

static void in_new_thread(void *(*act)(void *), void *argument) {
    pthread_t thread;
    void *result = NULL;
    cr_assert_eq(pthread_create(&thread, NULL, act, argument), 0);
    cr_assert(pthread_join(thread, &result) == 0 && result);
}

/* This thread's own stream would say nothing about the other's work. */
Test(thread_streams, the_work_of_a_thread_that_has_ended_is_waited_for_without_its_stream) {
    in_new_thread(store_here, &(int){5});
    cr_assert_eq(read_int(out, 0), 5);
    in_new_thread(store_here, &(int){6});
    OK(cw_stream_release(per_thread));
    per_thread = NULL;
    cr_assert_eq(read_int(out, 0), 6);
    cr_assert_eq(own_stream_uses, 0);
}

static CUresult refuse_to_record(CUevent event, CUstream stream) {
    (void)event, (void)stream;
    return CUDA_ERROR_OUT_OF_MEMORY;
}

Test(thread_streams, likewise_if_that_thread_could_record_no_event) {
    cw_cuda.cuEventRecord = refuse_to_record;
    in_new_thread(store_here, &(int){5});
    cw_cuda.cuEventRecord = record_event;
    cr_assert_eq(read_int(out, 0), 5);
    cr_assert_eq(own_stream_uses, 0);
}

Test(thread_streams, an_exec_waits_for_its_launch_in_another_thread_but_not_in_the_same) {
    OK(ADD_PROBE("store", CW_ARGS(cw_buf(out), cw_i32(5))));
    cw_exec *exec = instantiate(graph);
    in_new_thread(launch_here, exec);
    OK(cw_exec_launch(exec, per_thread, NULL));
    const unsigned waits = own_stream_waits;
    cr_assert_gt(waits, 0);
    OK(cw_exec_launch(exec, per_thread, NULL));
    cr_assert_eq(own_stream_waits, waits);
}

/* A thread that has been joined may linger in the kernel for a moment, and so outlast one more. */
Test(thread_streams, threads_that_have_ended_leave_no_events_behind) {
    enum { THREAD_COUNT = 400 };
    const size_t before = counts->objects;
    for (int i = 0; i < THREAD_COUNT; i++) {
        in_new_thread(store_here, &i);
        cr_assert_eq(read_int(out, 0), i);
    }
    cr_assert_lt(counts->objects - before, THREAD_COUNT / 4);
}

Test(thread_streams, a_capture_takes_only_the_launches_of_its_own_thread) {
    begin_capture(per_thread);
    OK(store(5));
    in_new_thread(store_here, &(int){6});
    cr_assert_eq(read_int(out, 0), 6);
    CUgraph captured = end_capture(per_thread);
    cr_assert_eq(count_nodes(captured), 1);
    replay(captured);
    cr_assert_eq(read_int(out, 0), 5);
    destroy_captured(captured);
}

Test(thread_streams, the_legacy_stream_is_refused_while_one_is_captured) {
    cw_stream *legacy;
    OK(cw_stream_borrow(ctx, NULL, &legacy));
    begin_capture(per_thread);
    FAILS(cw_launch(PROBE("count", ONE_THREAD), legacy), CW_E_UNSUPPORTED, "legacy default stream");
    FAILS(cw_stream_wait(legacy), CW_E_UNSUPPORTED, "legacy default stream");
    OK(cw_stream_release(legacy));
    destroy_captured(end_capture(per_thread));
}
