/* Alloc nodes on a device that is nearly full. Other tests share the device, so most of these only
 * make the library believe that little is free. The driver's pool is the real one. */
#include "../support/random.h"
#include "../support/scene.h"
#include "driver/api.h"

#define MIB(count) ((size_t)(count) << 20)

static size_t room; /* for the pool */
static unsigned queries;
static cw_buffer *out;

static size_t pooled(void) {
    cuuint64_t size;
    OK(CW_CU(cuDeviceGetGraphMemAttribute, ctx->device, CU_GRAPH_MEM_ATTR_RESERVED_MEM_CURRENT,
             &size));
    return size;
}

static CUresult report_room(size_t *free_bytes, size_t *total) {
    queries++;
    *free_bytes = room - pooled();
    *total = room;
    return CUDA_SUCCESS;
}

static void leave_room(size_t size) {
    room = size;
    cw_cuda.cuMemGetInfo = report_room;
}

static void open_allocations(void) {
    open_gpu_scene();
    out = new_buffer(8, 0);
}

TestSuite(allocations, .init = open_allocations, .fini = close_scene);

/* The graph passes a word of `out` through the end of an allocation, and adds 1 to it. */
static cw_node add_scratch(cw_graph *to, size_t size, size_t word, cw_node after) {
    cw_value memory;
    cw_node freed;
    OK(cw_graph_add_alloc(to,
                          CW_DESC(alloc, .size = size, .after = &after, .after_count = after != 0),
                          &memory, NULL));
    const cw_value end = cw_slice(memory, size - sizeof(int), sizeof(int));
    OK(ADD_TO(to, copy, .to = end, .from = word_of(out, word)));
    add_increment(to, end, cw_i32(1));
    OK(ADD_TO(to, copy, .to = word_of(out, word), .from = end));
    OK(cw_graph_add_free(to, CW_DESC(free, .memory = memory), &freed));
    return freed;
}

static cw_exec *exec_with_scratch(size_t size, size_t word) {
    cw_graph *own = new_graph();
    add_scratch(own, size, word, 0);
    return instantiate(own);
}

Test(allocations, one_as_large_as_the_device_is_refused_and_takes_nothing) {
    cw_exec *exec = exec_with_scratch(ctx->memory_size - MIB(64), 0);
    FAILS(cw_exec_launch(exec, NULL, NULL), CW_E_NO_MEMORY, "its allocations need", "MiB are free");
    cr_assert_eq(pooled(), 0);
}

Test(allocations, a_refused_launch_works_once_there_is_room_and_replays_ask_nothing) {
    cw_exec *exec = exec_with_scratch(MIB(250), 0);
    leave_room(MIB(255));
    FAILS(cw_exec_launch(exec, NULL, NULL), CW_E_NO_MEMORY, "need 256 MiB more",
          "255 MiB are free");
    leave_room(MIB(256));
    run(exec);
    queries = 0;
    cw_stream *other = new_stream();
    for (int i = 0; i < 4; i++)
        OK(cw_exec_launch(exec, i % 2 ? other : NULL, NULL));
    cr_assert(read_int(out, 0) == 5 && queries == 0 && pooled() == MIB(256));

    OK(cw_exec_wait(exec, 0));
    OK(CW_CU(cuDeviceGraphMemTrim, ctx->device));
    leave_room(MIB(100));
    FAILS(cw_exec_launch(exec, NULL, NULL), CW_E_NO_MEMORY, "need 256 MiB more");
}

Test(allocations, those_that_follow_each_other_count_once_and_the_others_add_up) {
    for (cw_node last = 0, i = 0; i < 4; i++)
        last = add_scratch(graph, MIB(256), 0, last);
    leave_room(MIB(300));
    run(instantiate(graph));
    cr_assert(read_int(out, 0) == 4 && pooled() == MIB(256));

    add_scratch(graph, MIB(256), 1, 0);
    FAILS(cw_exec_launch(instantiate(graph), NULL, NULL), CW_E_NO_MEMORY, "its allocations need");
}

Test(allocations, the_estimate_covers_what_the_driver_takes_and_little_more) {
    uint64_t seed = 1;
    for (int round = 0; round < 60; round++) {
        const unsigned largest = 40U << round % 3;
        cw_graph *own;
        cw_exec *exec;
        cw_node last = 0;
        OK(cw_graph_create(ctx, NULL, &own));
        for (unsigned count = 2 + random_from(&seed, 20); count; count--) {
            const size_t size = MIB(1 + random_from(&seed, largest));
            last = add_scratch(own, size, 0, round % 2 && random_from(&seed, 2) ? last : 0);
        }
        OK(cw_graph_instantiate(own, NULL, &exec));
        for (leave_room(0); cw_exec_launch(exec, NULL, NULL) != CW_OK; room += MIB(32))
            cr_assert_lt(room, MIB(4096));
        cr_expect(pooled() <= room && room - pooled() <= MIB(largest),
                  "round %d took %zu MiB of %zu", round, pooled() >> 20, room >> 20);
        OK(cw_exec_release(exec));
        OK(cw_graph_release(own));
    }
}

Test(overlap, execs_share_allocated_memory_unless_they_run_at_once, .init = open_allocations,
     .fini = close_scene) {
    cw_exec *first = exec_with_scratch(MIB(256), 0);
    cw_exec *second = exec_with_scratch(MIB(256), 0);
    cw_stream *other = new_stream();
    leave_room(MIB(300));
    run(first);
    OK(cw_exec_launch(second, other, NULL));
    OK(cw_stream_wait(other));

    close_gate(NULL);
    OK(cw_exec_launch(first, NULL, NULL));
    FAILS(cw_exec_launch(second, other, NULL), CW_E_NO_MEMORY, "other streams hold 256 MiB");
    OK(cw_exec_launch(second, NULL, NULL));
    open_gate();
    cr_assert(read_int(out, 0) == 4 && pooled() == MIB(256));
}

static int allocate_and_free(void *user, CUstream stream, const cw_value *args) {
    (void)user;
    PFN_cuMemAllocAsync_v11020 allocate;
    PFN_cuMemFreeAsync_v11020 release;
    find_driver_function("cuMemAllocAsync", &allocate);
    find_driver_function("cuMemFreeAsync", &release);
    CUdeviceptr memory;
    return allocate(&memory, MIB(args[1].as.u32), stream) ||
           cw_cuda.cuMemsetD8Async(memory, 1, 1, stream) ||
           cw_cuda.cuMemcpyDtoDAsync(args[0].as.address, memory, 1, stream) ||
           release(memory, stream);
}

Test(allocations, captured_ones_count_too) {
    if (!(ctx->features & CW_FEATURE_CAPTURED_ALLOCS))
        cr_skip_test("needs CUDA 12.9");
    const cw_value size = new_input(graph, "size", cw_u32(512));
    OK(ADD(capture, .callback = allocate_and_free, CW_ARGS(cw_buf(out), size)));
    cw_exec *exec = instantiate(graph);
    leave_room(MIB(300));
    FAILS(cw_exec_launch(exec, NULL, NULL), CW_E_NO_MEMORY, "need 512 MiB more");
    OK(cw_exec_set(exec, size, cw_u32(256)));
    run(exec);
    cr_assert_eq(read_int(out, 0), 1);
}
