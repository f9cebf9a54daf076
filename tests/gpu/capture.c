/* Capture nodes, with the driver's own calls in place of a library's. */
#include "../support/scene.h"
#include "driver/api.h"

#include <string.h>

TestSuite(capture, .init = open_gpu_scene, .fini = close_scene);

typedef struct library {
    int captures;
    int destroyed;
    int host_calls;
    bool allocates;
    bool calls_host;
    bool waits;
    bool keeps_memory;
    bool allocates_at_once;
    int result;
    cw_status nested;
} library;

static void count_host_call(void *user) {
    ((library *)user)->host_calls++;
}

static void count_destroy(void *user) {
    ((library *)user)->destroyed++;
}

/* Copies args[1] to args[0]. */
static int copy_across(void *user, CUstream stream, const cw_value *args) {
    library *l = user;
    PFN_cuMemAllocAsync_v11020 allocate;
    PFN_cuMemFreeAsync_v11020 release;
    PFN_cuLaunchHostFunc_v10000 call_host;
    find_driver_function("cuMemAllocAsync", &allocate);
    find_driver_function("cuMemFreeAsync", &release);
    find_driver_function("cuLaunchHostFunc", &call_host);
    l->captures++;
    l->nested = cw_context_wait(ctx);

    CUdeviceptr from = args[1].as.address;
    const size_t size = args[0].size;
    if (l->allocates && (allocate(&from, size, stream) ||
                         cw_cuda.cuMemcpyDtoDAsync(from, args[1].as.address, size, stream)))
        return -1;
    if (cw_cuda.cuMemcpyDtoDAsync(args[0].as.address, from, size, stream) ||
        (l->allocates && !l->keeps_memory && release(from, stream)) ||
        (l->calls_host && call_host(stream, count_host_call, l)))
        return -1;
    if (l->allocates_at_once && cw_cuda.cuMemAlloc(&from, size))
        return -2;
    if (l->waits)
        (void)cw_cuda.cuStreamSynchronize(stream);
    return l->result;
}

typedef struct setup {
    cw_buffer *out;
    cw_value value, to, on;
} setup;

static setup add_library_call(library *l) {
    setup s = {.out = new_buffer(32, 0),
               .value = new_input(graph, "value", cw_i32(1)),
               .on = new_input(graph, "on", cw_u8(1))};
    s.to = new_input(graph, "to", word_of(s.out, 0));
    const cw_value from = graph_buffer(4);
    OK(ADD_PROBE("store", CW_ARGS(cw_out(from), s.value)));
    OK(ADD(capture, .name = "lib", .enabled = s.on, .callback = copy_across, .user = l,
           CW_ARGS(cw_out(s.to), cw_in(from)), CW_USES(cw_null())));
    add_increment(graph, s.to, cw_i32(100));
    return s;
}

/* Six queued launches, of which four rebind and one is switched off. */
static void exercise(library *l) {
    const setup s = add_library_call(l);
    cw_exec *exec = instantiate(graph);
    count_builds();
    static const size_t slots[] = {0, 0, 1, 2, 3, 4};
    for (int i = 0; i < 6; i++) {
        OK(cw_exec_set(exec, s.value, cw_i32(i + 1)));
        OK(cw_exec_set(exec, s.to, word_of(s.out, slots[i])));
        OK(cw_exec_set(exec, s.on, cw_u8(i != 3)));
        OK(cw_exec_launch(exec, NULL, NULL));
    }
    SAME_TEXT(ints_of(s.out, 5), "102 103 100 105 106");
    cr_assert_eq(l->nested, CW_E_IN_CALLBACK);
}

Test(capture, work_is_captured_again_only_for_new_arguments) {
    library l = {0};
    exercise(&l);
    cr_assert(l.captures == 4 && builds == 0, "%d captures, %u builds", l.captures, builds);
}

Test(capture, work_that_allocates) {
    if (cw_cuda.version < 12090)
        cr_skip_test("needs CUDA 12.9");
    library l = {.allocates = true};
    exercise(&l);
    cr_assert_eq(l.captures, 4);
}

Test(capture, work_that_calls_the_host) {
    library l = {.calls_host = true};
    exercise(&l);
    cr_assert_eq(l.host_calls, 5);
}

Test(capture, a_new_build_keeps_the_recording_and_data_is_destroyed_last) {
    library l = {0};
    cw_buffer *out = new_buffer(8, 0);
    cw_graph *inner;
    cw_graph *outer;
    cw_exec *exec;
    OK(cw_graph_create(ctx, NULL, &inner));
    OK(cw_graph_create(ctx, NULL, &outer));
    OK(ADD_TO(inner, capture, .callback = copy_across, .user = &l, .destroy = count_destroy,
              CW_ARGS(word_of(out, 1), word_of(out, 0))));
    add_increment(inner, word_of(out, 0), cw_i32(1));
    OK(ADD_TO(outer, while, .max_iterations = cw_u32(3), .body = inner));
    OK(cw_graph_instantiate(outer, NULL, &exec));
    OK(cw_graph_release(inner));
    OK(cw_graph_release(outer));
    run(exec);
    count_builds();
    OK(cw_module_reload(mod, NULL));
    run(exec);
    SAME_TEXT(ints_of(out, 2), "6 5");
    cr_assert(l.captures == 1 && builds == 1 && l.destroyed == 0);
    OK(cw_exec_release(exec));
    cr_assert_eq(l.destroyed, 1);
}

Test(provoked, a_capture_that_fails_is_named_and_harms_nothing, .init = open_gpu_scene,
     .fini = close_scene) {
    library l = {.result = 13};
    const setup s = add_library_call(&l);
    cw_exec *exec;
    FAILS(cw_graph_instantiate(graph, NULL, &exec), CW_E_CAPTURE, "node 2 (capture lib)",
          "returned 13");
    l.result = 0;
    exec = instantiate(graph);
    l.waits = true;
    OK(cw_exec_set(exec, s.to, word_of(s.out, 1)));
    FAILS(cw_exec_launch(exec, NULL, NULL), CW_E_CAPTURE, "node 2 (capture lib)",
          "must not synchronize");
    l.waits = false;
    l.allocates_at_once = true;
    FAILS(cw_exec_launch(exec, NULL, NULL), CW_E_CAPTURE, "node 2 (capture lib)", "cudaMalloc");
    l.allocates_at_once = false;
    l.allocates = l.keeps_memory = true;
    FAILS(cw_exec_launch(exec, NULL, NULL), CW_E_CAPTURE, "allocates memory that it does not free");
    l.allocates = false;
    run(exec);
    SAME_TEXT(ints_of(s.out, 2), "0 101");
}

Test(capture, what_a_body_cannot_hold_is_named) {
    library l = {.allocates = true};
    cw_buffer *out = new_buffer(8, 0);
    cw_graph *body = new_graph();
    OK(ADD_TO(body, capture, .callback = copy_across, .user = &l,
              CW_ARGS(word_of(out, 1), word_of(out, 0))));
    OK(ADD(if, .condition = cw_u32(1), .body = body));
    cw_exec *exec;
    FAILS(cw_graph_instantiate(graph, NULL, &exec), CW_E_INVALID, "node 2 (capture)",
          "cublasSetWorkspace");
    l = (library){.calls_host = true};
    FAILS(cw_graph_instantiate(graph, NULL, &exec), CW_E_INVALID, "host or event");
}

static int check_values(void *right, CUstream stream, const cw_value *args) {
    (void)stream;
    *(bool *)right = args[0].kind == CW_VALUE_F32 && args[0].as.f32 == 2.5F && args[1].size == 3 &&
                     strcmp(args[1].as.bytes, "ab") == 0 && args[2].kind == CW_VALUE_NULL &&
                     args[3].kind == CW_VALUE_HOST && *(int *)args[3].as.pointer == 5;
    return 0;
}

Test(capture, values_arrive_and_a_callback_that_queues_nothing_gives_a_warning) {
    bool right = false;
    cw_buffer *pinned = new_buffer(8, CW_BUFFER_HOST);
    ((int *)cw_buffer_data(pinned))[1] = 5;
    OK(ADD(capture, .name = "idle", .callback = check_values, .user = &right,
           CW_ARGS(new_input(graph, "f", cw_f32(2.5F)), cw_bytes("ab", 3), cw_null(),
                   word_of(pinned, 1))));
    run(instantiate(graph));
    cr_assert(right);
    cr_assert_not_null(strstr(warnings, "node 1 (capture idle) does nothing"));

    cw_exec *exec;
    OK(ADD(capture, .callback = check_values, CW_ARGS(cw_host(&right, 1))));
    FAILS(cw_graph_instantiate(graph, NULL, &exec), CW_E_INVALID, ".args[0]", "not pinned");
}
