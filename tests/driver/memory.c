/* How the library allocates, frees and uploads, as the driver sees it. */
#include "common.h"

#include "driver/allocation.h"
#include "driver/api.h"

#include <stdlib.h>

enum { MIB = 1 << 20 };

static const fake_counts *counts;
static cw_driver real;

static void open_memory(void) {
    cr_assert_eq(setenv("CW_FAKE_MEMORY", "104857600", 1), 0);
    counts = use_fake_driver(CUDA_VERSION, NULL);
    open_fake_scene();
    real = cw_cuda;
}

TestSuite(memory, .init = open_memory, .fini = close_scene);

static cw_value count, stored;
static cw_buffer *out;

/* It stores a number in an array of `mib` MiB, if that is not 0, and copies the array's to `out`.
 */
static cw_exec *exec_with_array(unsigned mib) {
    out = new_buffer(sizeof(int), 0);
    count = new_input(graph, "count", cw_u32(mib));
    stored = new_input(graph, "stored", cw_i32(0));
    cw_value array;
    OK(cw_graph_add_array(
        graph, CW_DESC(array, .name = "scratch", .item_size = MIB, .counts = {count}), &array));
    OK(ADD_PROBE("store", .enabled = stored, CW_ARGS(array, stored)));
    OK(ADD(copy, .to = cw_buf(out), .from = cw_slice(array, 0, sizeof(int))));
    return instantiate(graph);
}

static void expect_to_work_at(cw_exec *exec, unsigned mib) {
    OK(cw_exec_set(exec, count, cw_u32(mib)));
    OK(cw_exec_set(exec, stored, cw_i32((int)mib)));
    OK(cw_exec_launch(exec, NULL, NULL));
    cr_assert_eq(read_int(out, 0), (int)mib);
}

Test(memory, an_array_grows_until_it_fills_the_device) {
    cw_exec *exec = exec_with_array(46);
    expect_to_work_at(exec, 46);
    expect_to_work_at(exec, 47); /* there is no room for a margin */
    expect_to_work_at(exec, 70); /* nor for the old array */
    expect_to_work_at(exec, 99);
}

Test(memory, an_array_that_cannot_grow_is_left_as_it_was) {
    cw_exec *exec = exec_with_array(46);
    expect_to_work_at(exec, 46);
    OK(cw_exec_set(exec, count, cw_u32(101)));
    FAILS(cw_exec_launch(exec, NULL, NULL), CW_E_NO_MEMORY, "array 'scratch'");
    OK(cw_exec_set(exec, count, cw_u32(46)));
    OK(cw_exec_set(exec, stored, cw_i32(0)));
    OK(cw_buffer_write(out, 0, &(int){0}, sizeof(int)));
    run(exec);
    cr_assert_eq(read_int(out, 0), 46);
}

static CUresult refuse_memory(CUdeviceptr *address, size_t size) {
    (void)size;
    *address = 0;
    return CUDA_ERROR_OUT_OF_MEMORY;
}

Test(memory, an_array_comes_back_after_its_place_was_taken) {
    cw_exec *exec = exec_with_array(60);
    expect_to_work_at(exec, 60);
    cw_cuda.cuMemAlloc = refuse_memory;
    OK(cw_exec_set(exec, count, cw_u32(70)));
    FAILS(cw_exec_launch(exec, NULL, NULL), CW_E_NO_MEMORY, "array 'scratch'");
    cw_cuda.cuMemAlloc = real.cuMemAlloc;
    expect_to_work_at(exec, 60);
}

Test(memory, no_launch_or_transfer_makes_a_call_that_waits_for_the_device) {
    static char host[4 * MIB];
    const cw_value to = new_input(graph, "to", cw_host(host, 1));
    const cw_value from = new_input(graph, "from", cw_slice(cw_buf(new_buffer(1, 0)), 0, 1));
    OK(ADD(copy, .to = to, .from = from));
    cw_exec *exec = exec_with_array(1);
    cw_buffer *source = new_buffer(sizeof host, 0);
    OK(cw_module_reload(mod, NULL));
    const size_t before = counts->device_waits;
    for (unsigned n = 1; n <= 16; n *= 2) {
        OK(cw_exec_set(exec, to, cw_host(host, n * sizeof host / 16)));
        OK(cw_exec_set(exec, from, cw_slice(cw_buf(source), 0, n * sizeof host / 16)));
        expect_to_work_at(exec, n);
        OK(cw_exec_wait(exec, 0));
        OK(cw_symbol_write(symbol_of(mod, "first"), &n, sizeof n));
        OK(cw_symbol_read(symbol_of(mod, "first"), &(int){0}, sizeof(int)));
    }
    cr_assert_eq(counts->device_waits, before);
    OK(cw_module_reload(mod, NULL));
    cr_assert_gt(counts->device_waits, before, "the old code was never unloaded");
}

static size_t objects_at_load;

static CUresult note_objects(CUmodule *module, const void *code, unsigned option_count,
                             CUjit_option *options, void **values) {
    objects_at_load = counts->objects;
    return real.cuModuleLoadDataEx(module, code, option_count, options, values);
}

Test(memory, a_reload_first_unloads_the_code_that_nothing_needs) {
    mod = load_module("probes.cubin");
    cw_exec *exec = exec_with_array(1);
    cw_cuda.cuModuleLoadDataEx = note_objects;
    size_t objects[2];
    for (size_t i = 0; i < 2; i++) {
        run(exec);
        OK(cw_module_reload(mod, NULL));
        objects[i] = objects_at_load;
    }
    cr_assert_leq(objects[1], objects[0] + 2, "%zu, and then %zu", objects[0], objects[1]);
}

Test(memory, reads_of_many_sizes_share_a_few_pinned_blocks) {
    const size_t before = counts->objects;
    CW_USE_DEVICE_IF_ANY(scope, ctx);
    cr_assert(scope.entered);
    for (size_t size = 1; size <= MIB; size += 4096) {
        cw_allocation *pinned;
        OK(cw_allocation_create(ctx, CW_MEMORY_PINNED, size, &pinned));
        cw_release(pinned);
    }
    cr_assert_leq(counts->objects - before, 9);
}

static size_t device_waits_of_release(const char *file) {
    mod = load_module(file);
    graph = new_graph();
    OK(ADD_PROBE("store", CW_ARGS(graph_buffer(4), cw_i32(1))));
    cw_exec *exec;
    OK(cw_graph_instantiate(graph, NULL, &exec));
    run(exec);
    const size_t before = counts->device_waits;
    OK(cw_exec_release(exec));
    return counts->device_waits - before;
}

Test(memory, a_release_waits_for_the_device_only_if_a_kernel_may_have_kept_an_address) {
    cr_assert_eq(device_waits_of_release("probes.fatbin"), 0);
    cr_assert_eq(device_waits_of_release("probes.cubin"), 1);
}

/* The input holds the buffer's last reference, so that setting it again frees the buffer. */
static size_t device_waits_of_buffer(const char *file, bool is_handed_out) {
    mod = load_module(file);
    graph = new_graph();
    const cw_value input = new_input(graph, "out", cw_unset());
    OK(ADD_PROBE("store", CW_ARGS(input, cw_i32(1))));
    cw_exec *exec = instantiate(graph);
    cw_buffer *buffer;
    OK(cw_buffer_create(ctx, CW_DESC(buffer, .size = 4), &buffer));
    cr_assert(!is_handed_out || cw_buffer_address(buffer));
    OK(cw_exec_set(exec, input, cw_buf(buffer)));
    OK(cw_buffer_release(buffer));
    run(exec);
    const size_t before = counts->device_waits;
    OK(cw_exec_set(exec, input, cw_null()));
    return counts->device_waits - before;
}

Test(memory, the_same_holds_for_a_buffer_whose_address_was_never_handed_out) {
    cr_assert_eq(device_waits_of_buffer("probes.fatbin", false), 0);
    cr_assert_eq(device_waits_of_buffer("probes.fatbin", true), 1);
    cr_assert_eq(device_waits_of_buffer("probes.cubin", false), 1);
}

static size_t objects_left_by_staging(size_t size) {
    void *host = calloc(1, size);
    graph = new_graph();
    OK(ADD(copy, .to = cw_host(host, size), .from = cw_buf(new_buffer(size, 0))));
    const size_t before = counts->objects;
    cw_exec *exec;
    OK(cw_graph_instantiate(graph, NULL, &exec));
    OK(cw_exec_release(exec));
    free(host);
    return counts->objects + 1 - before;
}

Test(memory, pinned_memory_is_used_again_but_not_hoarded) {
    cr_assert_eq(objects_left_by_staging(MIB), 2, "one more");
    cr_assert_eq(objects_left_by_staging(MIB), 1, "as many");
    cr_assert_eq(objects_left_by_staging((size_t)65 * MIB), 0, "one fewer");
}

Test(memory, many_graph_buffers_take_few_allocations) {
    for (size_t i = 0; i < 500; i++)
        (void)graph_buffer(100);
    const size_t before = counts->objects;
    (void)instantiate(graph);
    cr_assert_lt(counts->objects - before, 25);
}

Test(memory, graph_buffers_that_do_not_fit_together_name_the_largest) {
    for (size_t i = 0; i < 40; i++)
        OK(cw_graph_add_buffer(graph, i == 30 ? "largest" : NULL, (size_t)(i == 30 ? 50 : 2) * MIB,
                               &(cw_value){0}));
    FAILS(cw_graph_instantiate(graph, NULL, &(cw_exec *){NULL}), CW_E_NO_MEMORY,
          "buffer 'largest' and others");
}

static unsigned uploads;

static CUresult check_upload(CUdeviceptr to, const void *from, size_t size, CUstream stream) {
    uploads++;
    cr_assert_leq(size, 65536);
    return real.cuMemcpyHtoDAsync(to, from, size, stream);
}

static unsigned uploads_in_a_replay(cw_value (*declare)(cw_value)) {
    mod = load_module("probes.cubin");
    graph = new_graph();
    OK(ADD(constant, .module = mod, .symbol = "first", .value = cw_i32(5)));
    OK(ADD_PROBE("add", CW_ARGS(cw_buf(new_buffer(4, 0)), declare(cw_var(symbol_of(mod, "first"))),
                                cw_i32(1), cw_u32(1))));
    cw_exec *exec = instantiate(graph);
    run(exec);
#if CUDA_VERSION >= 12080
    cw_cuda.cuMemcpyBatchAsync = NULL;
#endif
    cw_cuda.cuMemcpyHtoDAsync = check_upload;
    uploads = 0;
    run(exec);
    return uploads;
}

Test(memory, a_constant_that_kernels_get_through_cw_in_is_not_uploaded_again) {
    cr_assert_eq(uploads_in_a_replay(cw_in), 0);
    cr_assert_eq(uploads_in_a_replay(cw_inout), 1);
}

static unsigned context_flags, event_flags;

static CUresult give_flags(unsigned *flags) {
    *flags = context_flags;
    return CUDA_SUCCESS;
}

static CUresult note_flags(CUevent *event, unsigned flags) {
    event_flags = flags;
    return real.cuEventCreate(event, flags);
}

Test(memory, events_block_if_the_context_does) {
    cw_cuda.cuCtxGetFlags = give_flags;
    cw_cuda.cuEventCreate = note_flags;
    (void)new_event(0);
    cr_assert_eq(event_flags, CU_EVENT_DISABLE_TIMING);
    context_flags = CU_CTX_SCHED_BLOCKING_SYNC | CU_CTX_MAP_HOST;
    run(exec_with_array(1));
    cr_assert_eq(event_flags, CU_EVENT_DISABLE_TIMING | CU_EVENT_BLOCKING_SYNC);
    (void)new_event(CW_EVENT_TIMING);
    cr_assert_eq(event_flags, CU_EVENT_BLOCKING_SYNC);
}
