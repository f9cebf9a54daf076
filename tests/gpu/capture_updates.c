/* Work that is captured again runs as it was last captured, whatever changed in it. */
#include "../support/scene.h"
#include "driver/api.h"
#include "driver/buffer.h"

#include <pthread.h>

static CUmodule kernels;
static cw_buffer *out;

static void open_kernels(void) {
    open_gpu_scene();
    if (!(ctx->features & CW_FEATURE_CLUSTERS))
        cr_skip_test("needs clusters");
    OK(CW_CU(cuCtxPushCurrent, ctx->handle));
    size_t size;
    char *image = read_file(built("modules/clusters.fatbin"), &size);
    OK(CW_CU(cuModuleLoadDataEx, &kernels, image, 0, NULL, NULL));
    free(image);
    out = new_buffer(4096, 0);
}

static void close_kernels(void) {
    if (kernels && cw_context_wait(ctx) == CW_OK)
        (void)cw_cuda.cuModuleUnload(kernels);
    close_scene();
}

TestSuite(capture_updates, .init = open_kernels, .fini = close_kernels);

enum { COOPERATIVE = 100, BUILT_FOR_2 = 202, BUILT_FOR_4 = 204 };

/* `how` is one of those, or the size of a cluster. */
static int queue_report(CUstream stream, uint32_t how, CUdeviceptr to) {
    CUlaunchAttribute attribute = {.id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION,
                                   .value.clusterDim = {how, 1, 1}};
    if (how == COOPERATIVE)
        attribute =
            (CUlaunchAttribute){.id = CU_LAUNCH_ATTRIBUTE_COOPERATIVE, .value.cooperative = 1};
    const CUlaunchConfig config = {8, 1, 1,      32,         1,
                                   1, 0, stream, &attribute, how && how <= COOPERATIVE};
    const char *name = how == BUILT_FOR_2   ? "cluster_of_2"
                       : how == BUILT_FOR_4 ? "cluster_of_4"
                                            : "any_cluster";
    CUfunction function;
    return cw_cuda.cuModuleGetFunction(&function, kernels, name) ||
           cw_cuda.cuLaunchKernelEx(&config, function, (void *[]){&to}, NULL);
}

static int report(void *user, CUstream stream, const cw_value *args) {
    (void)user;
    return queue_report(stream, args[1].as.u32, args[0].as.address);
}

/* Queues a launch for each number, and gives each a part of `out`. A node before the capture and
 * one after it change too, so they show an earlier CUgraph that was not brought up to date. */
static void launch_each(int (*callback)(void *, CUstream, const cw_value *), size_t words,
                        const uint32_t *numbers, size_t count) {
    const size_t size = words * sizeof(int);
    cw_buffer *around = new_buffer(2 * count * sizeof(int), 0);
    graph = new_graph();
    const cw_value number = new_input(graph, "number", cw_u32(*numbers));
    const cw_value to = new_input(graph, "to", cw_slice(cw_buf(out), 0, size));
    const cw_value before = new_input(graph, "before", word_of(around, 0));
    const cw_value after = new_input(graph, "after", word_of(around, 1));
    add_increment(graph, before, cw_i32(1));
    OK(ADD(capture, .callback = callback, CW_ARGS(cw_out(to), number)));
    add_increment(graph, after, cw_i32(1));
    cw_exec *exec = instantiate(graph);
    for (size_t i = 0; i < count; i++) {
        OK(cw_exec_set(exec, number, cw_u32(numbers[i])));
        OK(cw_exec_set(exec, to, cw_slice(cw_buf(out), i * size, size)));
        OK(cw_exec_set(exec, before, word_of(around, 2 * i)));
        OK(cw_exec_set(exec, after, word_of(around, 2 * i + 1)));
        OK(cw_exec_launch(exec, NULL, NULL));
    }
    for (size_t i = 0; i < 2 * count; i++)
        cr_assert_eq(read_int(around, i), 1, "word %zu", i);
}

#define LAUNCH_EACH(callback, words, ...)                         \
    launch_each(callback, words, (const uint32_t[]){__VA_ARGS__}, \
                sizeof((const uint32_t[]){__VA_ARGS__}) / sizeof(uint32_t))

Test(capture_updates, cluster_sizes) {
    LAUNCH_EACH(report, 1, 2, 4, 8, 1, 0, 2, 0, 8);
    SAME_TEXT(ints_of(out, 8), "2 4 8 1 1 2 1 8");
}

Test(capture_updates, compiled_cluster_sizes_and_cooperative_launches) {
    LAUNCH_EACH(report, 1, BUILT_FOR_2, BUILT_FOR_4, 0, BUILT_FOR_2, COOPERATIVE, 0, 4,
                BUILT_FOR_4);
    SAME_TEXT(ints_of(out, 8), "2 4 1 2 101 1 4 4");
}

Test(capture_updates, the_last_four_kinds_of_work_need_no_new_graph) {
    count_builds();
    LAUNCH_EACH(report, 1, 2, 4, 8, 1, 2, 4, 8, 1, 0, COOPERATIVE, 0, COOPERATIVE, 0, 8, 1);
    SAME_TEXT(ints_of(out, 15), "2 4 8 1 2 4 8 1 1 101 1 101 1 8 1");
    cr_assert_eq(builds, 6, "%u", builds);
}

/* The buffer changes in one launch, and the exec goes back to an earlier graph in another. */
Test(capture_updates, an_earlier_graph_learns_of_a_buffer_that_was_set_since) {
    cw_buffer *first;
    cw_buffer *second = new_buffer(sizeof(int), CW_BUFFER_HOST);
    OK(cw_buffer_create(ctx, CW_DESC(buffer, .size = sizeof(int), .flags = CW_BUFFER_HOST),
                        &first));
    const cw_value how = new_input(graph, "how", cw_u32(2));
    const cw_value to = new_input(graph, "to", cw_unset());
    const cw_value size = graph_buffer(sizeof(int));
    OK(ADD(capture, .callback = report, CW_ARGS(size, how)));
    OK(ADD_PROBE("add", CW_ARGS(to, size, cw_i32(0), cw_u32(1))));
    cw_exec *exec = instantiate(graph);
    OK(cw_exec_set(exec, to, cw_buf(first)));
    run(exec);
    OK(cw_exec_set(exec, how, cw_u32(4)));
    run(exec);
    OK(cw_exec_set(exec, to, cw_buf(second)));
    run(exec);
    OK(cw_buffer_release(first));

    const uint32_t before = cw_hazards_activity(&second->usage->hazards);
    OK(cw_exec_set(exec, how, cw_u32(2)));
    OK(cw_exec_launch(exec, NULL, NULL));
    cr_assert_eq(cw_hazards_activity(&second->usage->hazards), before + 1);
    cr_assert_eq(read_int(second, 0), 2);
}

static CUstream sides[2];
static CUevent events[3];

/* Clusters of 2 and of 4 run side by side. Bit 0 says which starts first, and bit 1 which is joined
 * first. */
static int fork_and_join(void *user, CUstream stream, const cw_value *args) {
    (void)user;
    const uint32_t order = args[1].as.u32;
    int failed = (int)cw_cuda.cuEventRecord(events[2], stream);
    for (uint32_t i = 0; i < 2; i++) {
        const uint32_t side = i ^ (order & 1);
        CUstream other = sides[side];
        failed |= cw_cuda.cuStreamWaitEvent(other, events[2], 0) ||
                  queue_report(other, 2U << side, args[0].as.address + side * sizeof(int)) ||
                  cw_cuda.cuEventRecord(events[side], other);
    }
    for (uint32_t i = 0; i < 2; i++)
        failed |= (int)cw_cuda.cuStreamWaitEvent(stream, events[i ^ order >> 1], 0);
    return failed || queue_report(stream, 8, args[0].as.address + 2 * sizeof(int));
}

Test(capture_updates, branches_that_change_places) {
    for (size_t i = 0; i < 2; i++)
        sides[i] = cw_stream_handle(new_stream());
    for (size_t i = 0; i < 3; i++)
        events[i] = cw_event_handle(new_event(0));
    LAUNCH_EACH(fork_and_join, 3, 0, 2, 3, 1, 0);
    SAME_TEXT(ints_of(out, 15), "2 4 8 2 4 8 2 4 8 2 4 8 2 4 8");
}

/* The number's digits are the width, the height and the pitch, in words. */
static int fill_rows(void *user, CUstream stream, const cw_value *args) {
    (void)user;
    PFN_cuMemsetD2D32Async_v3020 fill;
    find_driver_function("cuMemsetD2D32Async", &fill);
    const size_t shape = args[1].as.u32;
    return (int)fill(args[0].as.address, shape % 10 * sizeof(int), 1, shape / 100, shape / 10 % 10,
                     stream);
}

static CUdeviceptr ones;

static int copy_rows(void *user, CUstream stream, const cw_value *args) {
    (void)user;
    PFN_cuMemcpy2DAsync_v3020 copy;
    find_driver_function("cuMemcpy2DAsync_v2", &copy);
    const size_t shape = args[1].as.u32;
    return (int)copy(&(CUDA_MEMCPY2D){.srcMemoryType = CU_MEMORYTYPE_DEVICE,
                                      .srcDevice = ones,
                                      .srcPitch = shape % 10 * sizeof(int),
                                      .dstMemoryType = CU_MEMORYTYPE_DEVICE,
                                      .dstDevice = args[0].as.address,
                                      .dstPitch = shape % 10 * sizeof(int),
                                      .WidthInBytes = shape / 100 * sizeof(int),
                                      .Height = shape / 10 % 10},
                     stream);
}

Test(capture_updates, shapes_of_fills_and_copies) {
    cw_buffer *source = new_buffer(sizeof(int[6]), 0);
    OK(cw_buffer_write(source, 0, (int[]){1, 1, 1, 1, 1, 1}, sizeof(int[6])));
    ones = cw_buffer_address(source);
    for (int copies = 0; copies < 2; copies++) {
        out = new_buffer(4096, 0);
        LAUNCH_EACH(copies ? copy_rows : fill_rows, 6, 212, 414, 122, 132, 123, 223, 111);
        SAME_TEXT(ints_of(out, 42), "1 1 0 0 0 0 1 1 1 1 0 0 1 0 1 0 0 0 1 0 1 0 1 0 "
                                    "1 0 0 1 0 0 1 1 0 1 1 0 1 0 0 0 0 0");
    }
}

static void count_one(void *counter) {
    ++*(int *)counter;
}

static int host_calls[2];

static int call_host_and_record(void *user, CUstream stream, const cw_value *args) {
    (void)user;
    PFN_cuLaunchHostFunc_v10000 call;
    PFN_cuEventRecordWithFlags_v11010 record;
    find_driver_function("cuLaunchHostFunc", &call);
    find_driver_function("cuEventRecordWithFlags", &record);
    const uint32_t which = args[1].as.u32;
    return record(events[which ? 2 : 0], stream, CU_EVENT_RECORD_EXTERNAL) ||
           call(stream, count_one, &host_calls[which]);
}

Test(capture_updates, host_functions_and_events) {
    for (size_t i = 0; i < 3; i++)
        events[i] = cw_event_handle(new_event(CW_EVENT_TIMING));
    LAUNCH_EACH(call_host_and_record, 1, 0, 1, 1);
    cr_assert(host_calls[0] == 1 && host_calls[1] == 2);
    float milliseconds;
    OK(CW_CU(cuEventElapsedTime, &milliseconds, events[0], events[2]));
    cr_assert_gt(milliseconds, 0);
}

static void *synchronize(void *unused) {
    PFN_cuCtxSynchronize_v2000 wait;
    find_driver_function("cuCtxSynchronize", &wait);
    (void)cw_cuda.cuCtxPushCurrent(ctx->handle);
    (void)wait();
    return unused;
}

static int report_beside_a_wait(void *disturbed, CUstream stream, const cw_value *args) {
    pthread_t thread;
    if (*(bool *)disturbed && pthread_create(&thread, NULL, synchronize, NULL) == 0)
        pthread_join(thread, NULL);
    return queue_report(stream, 2, args[0].as.address);
}

Test(provoked, another_thread_that_waits_for_the_context_is_named, .init = open_kernels,
     .fini = close_kernels) {
    bool disturbed = true;
    OK(ADD(capture, .callback = report_beside_a_wait, .user = &disturbed, CW_ARGS(cw_buf(out))));
    cw_exec *exec;
    FAILS(cw_graph_instantiate(graph, NULL, &exec), CW_E_CAPTURE,
          "another thread that called cuCtxSynchronize");
    disturbed = false;
    run(instantiate(graph));
    cr_assert_eq(read_int(out, 0), 2);
}
