/* The memory of an exec's own, and what a wait for its launches does. */
#include "../support/scene.h"
#include "driver/api.h"

#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

TestSuite(storage, .init = open_gpu_scene, .fini = close_scene);

static int note_address(void *all_bits, CUstream stream, const cw_value *args) {
    (void)stream;
    *(uint64_t *)all_bits |= args[0].as.address;
    return 0;
}

static void expect_separate_buffers(cw_exec *(*make)(cw_graph *)) {
    enum { COUNT = 60 };
    cw_buffer *out = new_buffer(COUNT * sizeof(int), 0);
    uint64_t address_bits = 0;
    cw_value last_words[COUNT];
    for (size_t i = 0; i < COUNT; i++) {
        const size_t size = sizeof(int) * (1 + i * i * i);
        const cw_value buffer = graph_buffer(size);
        last_words[i] = cw_slice(buffer, size - sizeof(int), sizeof(int));
        add_increment(graph, last_words[i], cw_i32((int)i));
        if (i % 20 == 19)
            OK(ADD(capture, .callback = note_address, .user = &address_bits,
                   CW_ARGS(cw_in(buffer))));
    }
    for (size_t i = 0; i < COUNT; i++)
        OK(ADD(copy, .to = word_of(out, i), .from = last_words[i]));
    cw_exec *exec = make(graph);
    run(exec);
    run(exec);
    for (size_t i = 0; i < COUNT; i++)
        cr_assert_eq(read_int(out, i), 2 * (int)i);
    cr_assert(address_bits && address_bits % 512 == 0);
}

Test(storage, many_graph_buffers_start_as_zeros_and_keep_their_own_contents) {
    expect_separate_buffers(instantiate);
}

Test(storage, the_same_with_guard_zones) {
    expect_separate_buffers(instantiate_checked);
}

static unsigned frees;
static PFN_cuMemFreeAsync_v11020 free_async;

static CUresult count_free(CUdeviceptr address, CUstream stream) {
    frees++;
    return free_async(address, stream);
}

/* Another graph may have been given the address, and be queued between the two launches. */
Test(storage, an_outgrown_array_outlasts_the_work_ahead_of_the_next_launch) {
    const cw_value count = new_input(graph, "count", cw_u32(1));
    cw_value array;
    OK(cw_graph_add_array(graph, CW_DESC(array, .item_size = 4096, .counts = {count}), &array));
    OK(ADD_PROBE("store", CW_ARGS(array, cw_i32(1))));
    cw_exec *exec = instantiate(graph);
    run(exec);
    free_async = cw_cuda.cuMemFreeAsync;
    cw_cuda.cuMemFreeAsync = count_free;

    close_gate(NULL);
    OK(cw_exec_set(exec, count, cw_u32(100)));
    OK(cw_exec_launch(exec, NULL, NULL));
    cr_assert_eq(frees, 0);
    open_gate();
    OK(cw_exec_wait(exec, 0));
    cr_assert_eq(frees, 1);
}

Test(storage, a_wait_after_a_poll_still_flushes_printf) {
    OK(ADD(kernel, .module = load_module("stalls.cubin"), .kernel = "say", ONE_THREAD,
           CW_ARGS(cw_i32(42))));
    cw_exec *exec = instantiate(graph);
    const int output = memfd_create("output", 0);
    cr_assert_eq(dup2(output, STDOUT_FILENO), STDOUT_FILENO);
    OK(cw_exec_launch(exec, NULL, NULL));
    bool done = false;
    for (int i = 0; !done && i < 10000; i++, usleep(1000))
        OK(cw_exec_poll(exec, 0, &done));
    cr_assert(done);
    OK(cw_exec_wait(exec, 0));

    char text[64] = "";
    cr_assert(fflush(stdout) == 0 && pread(output, text, sizeof text - 1, 0) >= 0);
    SAME_TEXT(text, "the device says 42\n");
}
