/* Memory and streams that belong to somebody else. */
#include "../support/scene.h"
#include "driver/api.h"

#include <pthread.h>

TestSuite(foreign, .init = open_gpu_scene, .fini = close_scene);

typedef struct pool {
    int *words;
    int seen; /* in the first word, when the memory came back */
    int returns;
} pool;

static void take_back(void *user) {
    pool *owner = user;
    owner->seen = owner->words[0];
    owner->returns++;
}

Test(foreign, memory_goes_back_once_its_launches_have_run) {
    OK(CW_CU(cuCtxPushCurrent, ctx->handle));
    pool owner = {0};
    OK(CW_CU(cuMemHostAlloc, (void **)&owner.words, 64, CU_MEMHOSTALLOC_DEVICEMAP));
    owner.words[0] = 40;
    cw_buffer *buffer;
    OK(cw_buffer_borrow(ctx,
                        CW_DESC(foreign, .address = (uintptr_t)owner.words, .size = 16,
                                .destroy = take_back, .user = &owner),
                        &buffer));
    cr_assert_eq(cw_buffer_data(buffer), owner.words);
    const cw_value frame = new_input(graph, "frame", cw_unset());
    for (int i = 0; i < 100; i++)
        OK(ADD_PROBE("count", .flags = 0));
    OK(ADD_PROBE("add", CW_ARGS(frame, frame, cw_i32(2), cw_u32(1)), CW_AFTER(100)));
    cw_exec *exec = instantiate(graph);
    OK(cw_exec_set(exec, frame, cw_buf(buffer)));
    OK(cw_buffer_release(buffer));
    OK(cw_exec_launch(exec, NULL, NULL));
    cr_assert_eq(owner.returns, 0);
    OK(cw_exec_set(exec, frame, cw_unset()));
    cr_assert(owner.returns == 1 && owner.seen == 42);
    OK(CW_CU(cuMemFreeHost, owner.words));
}

Test(foreign, device_memory_is_checked_and_works_as_any_buffer) {
    OK(CW_CU(cuCtxPushCurrent, ctx->handle));
    CUdeviceptr address;
    OK(CW_CU(cuMemAlloc, &address, 1024));
    cw_buffer *buffer;
    cw_buffer *refused;
    pool owner = {0};
#define BORROW(...)                                                                            \
    cw_buffer_borrow(ctx, CW_DESC(foreign, .destroy = take_back, .user = &owner, __VA_ARGS__), \
                     &refused)
    OK(cw_buffer_borrow(ctx, CW_DESC(foreign, .name = "frame", .address = address + 512, .size = 8),
                        &buffer));
    FAILS(BORROW(.address = address, .size = 513), CW_E_INVALID,
          ".address: it overlaps the buffer of 8 bytes");
    FAILS(BORROW(.address = address + 1000, .size = 25), CW_E_MISMATCH, "past the end");
    FAILS(BORROW(.address = (uintptr_t)&owner, .size = 4), CW_E_INVALID, "did not allocate");
    FAILS(BORROW(.size = 4), CW_E_INVALID, ".address is 0x0");
    FAILS(BORROW(.address = address), CW_E_INVALID, "size is 0");
    cr_assert_eq(owner.returns, 0);

    OK(cw_buffer_write(buffer, 0, (int[]){1, 2}, 8));
    OK(cw_launch(PROBE("add", .grid = {1}, .block = {2},
                       CW_ARGS(cw_buf(buffer), cw_buf(buffer), cw_i32(5), cw_u32(2))),
                 NULL));
    SAME_TEXT(ints_of(buffer, 2), "6 7");
    OK(cw_buffer_release(buffer));
    OK(CW_CU(cuMemFree, address));
}

static cw_stream *per_thread;

static void *count_ten_times(void *exec) {
    for (int i = 0; i < 5; i++)
        if (cw_exec_launch(exec, per_thread, NULL) ||
            cw_launch(PROBE("count", ONE_THREAD), per_thread))
            return exec;
    return NULL;
}

/* The kernel loses counts unless launches on the threads' different streams are ordered. */
Test(foreign, the_per_thread_stream_is_each_threads_own) {
    OK(cw_stream_borrow(ctx, CU_STREAM_PER_THREAD, &per_thread));
    cr_assert_eq(cw_stream_handle(per_thread), CU_STREAM_PER_THREAD);
    OK(ADD(constant, .module = mod, .symbol = "first", .value = cw_i32(9)));
    OK(ADD_PROBE("count", .flags = 0));
    cw_exec *exec = instantiate(graph);
    for (int round = 0; round < 3; round++) {
        pthread_t threads[4];
        for (size_t i = 0; i < 4; i++)
            cr_assert_eq(pthread_create(&threads[i], NULL, count_ten_times, exec), 0);
        for (size_t i = 0; i < 4; i++) {
            void *failed;
            cr_assert(pthread_join(threads[i], &failed) == 0 && !failed);
        }
    }
    OK(cw_stream_wait(per_thread));
    OK(cw_stream_release(per_thread));
    int counter;
    OK(cw_symbol_read(symbol_of(mod, "counter"), &counter, sizeof counter));
    cr_assert_eq(counter, 40 + 120);
}
