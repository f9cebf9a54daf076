/* Each queued launch keeps its own values, whatever their size and wherever the heap puts them. */
#include "../support/scene.h"
#include "driver/api.h"

#include <stdlib.h>
#include <unistd.h>

TestSuite(queued_values, .init = open_gpu_scene, .fini = close_scene);

enum { LAUNCHES = 3 };

/* One exec has a hoisted constant, and a value of `size` bytes in its upload buffer. */
static void expect_own_values(size_t size) {
    unsigned char *bytes = calloc(1, size);
    cw_buffer *copies = new_buffer(LAUNCHES * size, 0);
    cw_buffer *constants = new_buffer((1 + LAUNCHES) * sizeof(int), 0);
    graph = new_graph();
    const cw_value number = new_input(graph, "number", cw_i32(0));
    const cw_value from = new_input(graph, "from", cw_bytes(bytes, size));
    const cw_value to = new_input(graph, "to", cw_slice(cw_buf(copies), 0, size));
    OK(ADD(constant, .module = mod, .symbol = "first", .value = number));
    OK(ADD_PROBE("log_first", CW_ARGS(cw_buf(constants))));
    OK(ADD(copy, .to = to, .from = from));
    cw_exec *exec = instantiate(graph);

    close_gate(NULL);
    for (size_t i = 0; i < LAUNCHES; i++) {
        OK(cw_exec_set(exec, number, cw_i32(10 + (int)i)));
        OK(cw_exec_set(exec, from, cw_bytes(memset(bytes, 1 + (int)i, size), size)));
        OK(cw_exec_set(exec, to, cw_slice(cw_buf(copies), i * size, size)));
        OK(cw_exec_launch(exec, NULL, NULL));
    }
    bool done;
    OK(cw_exec_poll(exec, 0, &done));
    open_gate();
    cr_assert_not(done, "the launches were not queued together");
    SAME_TEXT(ints_of(constants, 1 + LAUNCHES), "3 10 11 12");
    for (size_t i = 0; i < LAUNCHES; i++) {
        OK(cw_buffer_read(copies, i * size, bytes, size));
        size_t right = 0;
        while (right < size && bytes[right] == 1 + i)
            right++;
        cr_assert_eq(right, size, "launch %zu has a wrong byte at %zu", i, right);
    }
    free(bytes);
}

Test(queued_values, of_any_size) {
    expect_own_values(4);
    expect_own_values(65536);
    expect_own_values(65537);
    expect_own_values(300000);
}

enum { SIZES = 64, PIECES = SIZES * 32 };
static void *registered[PIECES];
static size_t registered_count;

/* Leaves the heap with many free pieces on pages that are registered. */
static void register_a_heap_with_holes(void) {
    enum { KEPT = 16 };
    PFN_cuMemHostRegister_v6050 register_memory;
    find_driver_function("cuMemHostRegister_v2", (void *)&register_memory);
    cr_assert_eq(cw_cuda.cuCtxPushCurrent(ctx->handle), CUDA_SUCCESS);
    static void *kept[PIECES];
    static void *holes[PIECES];
    for (size_t i = 0; i < CW_COUNT_OF(kept); i++) {
        kept[i] = malloc(KEPT);
        holes[i] = malloc(16 + i % SIZES * 16);
    }
    const uintptr_t page = (uintptr_t)getpagesize();
    for (size_t i = 0; i < CW_COUNT_OF(kept); i++) {
        void *start = (void *)((uintptr_t)kept[i] & -page);
        const CUresult result = register_memory(start, page, 0);
        cr_assert(result == CUDA_SUCCESS || result == CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED);
        if (result == CUDA_SUCCESS)
            registered[registered_count++] = start;
    }
    for (size_t i = 0; i < CW_COUNT_OF(holes); i++)
        free(holes[i]);
    cr_assert_eq(cw_cuda.cuCtxPopCurrent(&(CUcontext){NULL}), CUDA_SUCCESS);
}

static void unregister_the_heap(void) {
    PFN_cuMemHostUnregister_v4000 unregister_memory;
    find_driver_function("cuMemHostUnregister", (void *)&unregister_memory);
    cr_assert_eq(cw_cuda.cuCtxPushCurrent(ctx->handle), CUDA_SUCCESS);
    while (registered_count)
        cr_assert_eq(unregister_memory(registered[--registered_count]), CUDA_SUCCESS);
    cr_assert_eq(cw_cuda.cuCtxPopCurrent(&(CUcontext){NULL}), CUDA_SUCCESS);
}

Test(queued_values, when_the_program_has_registered_pages_of_the_heap) {
    register_a_heap_with_holes();
    expect_own_values(4);
#if CUDA_VERSION >= 12080
    cw_cuda.cuMemcpyBatchAsync = NULL; /* as on an older driver */
    expect_own_values(4);
#endif
    unregister_the_heap();
}

Test(queued_values, pass_the_doctors_test) {
    expect_program((const char *const[]){built("src/cli/cuwright"), "doctor", NULL}, 0,
                   (const char *const[]){"queued launches keep their values: yes", NULL});
}
