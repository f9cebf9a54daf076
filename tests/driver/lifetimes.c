/* What a CUgraph that has captured a launch keeps alive, and when that is freed. The fake driver
 * aborts if a replay meets code, memory or a texture that is gone, or if a destructor calls it. */
#include "capturing.h"
#include "kernels.h"

#include "driver/api.h"
#include "driver/deferred.h"

enum { FROM_BUFFER, FROM_ARRAY, FROM_CONSTANT, FROM_HOST_NODE, WORD_COUNT };

static const fake_counts *counts;
static int *words; /* pinned memory of the host's own */

/* Nothing here belongs to the scene, so that a test can release it in any order. */
static cw_module *module;
static cw_buffer *buffer;
static cw_exec *exec;
static cw_value number, size, memory;
static unsigned destroyed;

static void open_driver(void) {
    counts = use_fake_driver(CUDA_VERSION, NULL);
    OK(cw_driver_open());
    OK(CW_CU(cuMemHostAlloc, (void **)&words, WORD_COUNT * sizeof(int), 0));
}

TestSuite(lifetimes, .init = open_driver);

static void note_number(void *user, const cw_value *args) {
    (void)user;
    words[FROM_HOST_NODE] = args[0].as.i32;
}

static void count_destruction(void *user) {
    (void)user;
    destroyed++;
}

static cw_value word(size_t index) {
    return cw_host(&words[index], sizeof(int));
}

static void add_way_through(cw_value texels, size_t index) {
    cw_value texture;
    OK(cw_graph_add_texture(graph, CW_DESC(texture, .memory = texels, .format = CW_TEXEL_I32),
                            &texture));
    OK(ADD(kernel, .module = module, .kernel = "store_member", ONE_THREAD,
           CW_ARGS(STORE(store_params, texels, number))));
    OK(ADD(kernel, .module = module, .kernel = "fetch_first_texel", ONE_THREAD,
           CW_ARGS(word(index), texture)));
}

static void add_way_through_constant(void) {
    cw_symbol *setting;
    OK(cw_module_find_symbol(module, "setting", &setting));
    OK(ADD(constant, .module = module, .symbol = "setting",
           .value = STORE(store_setting, graph_buffer(4), number)));
    OK(ADD(copy, .to = word(FROM_CONSTANT), .from = cw_slice(cw_var(setting), 0, sizeof(int))));
    OK(cw_symbol_release(setting));
}

/* The exec takes `number` to each of the words in another way. */
static void make_exec(uint32_t flags) {
    destroyed = 0;
    OK(cw_context_create(NULL, &ctx));
    module = load_kernels();
    OK(cw_buffer_create(ctx, CW_DESC(buffer, .size = sizeof(int)), &buffer));
    OK(cw_graph_create(ctx, NULL, &graph));
    number = new_input(graph, "number", cw_i32(0));
    size = new_input(graph, "size", cw_u32(1));
    memory = new_input(graph, "memory", cw_unset());
    cw_value array;
    OK(cw_graph_add_array(graph, CW_DESC(array, .item_size = 4, .counts = {size}), &array));
    add_way_through(memory, FROM_BUFFER);
    add_way_through(array, FROM_ARRAY);
    add_way_through_constant();
    OK(ADD(host, .callback = note_number, .destroy = count_destruction, CW_ARGS(number)));
    OK(cw_graph_instantiate(graph, CW_DESC(exec, .flags = flags), &exec));
    OK(cw_exec_set(exec, memory, cw_buf(buffer)));
}

static CUgraph capture(int value) {
    cw_stream *stream;
    OK(cw_stream_create(ctx, NULL, &stream));
    OK(cw_exec_set(exec, number, cw_i32(value)));
    begin_capture(stream);
    OK(cw_exec_launch(exec, stream, NULL));
    CUgraph captured = end_capture(stream);
    OK(cw_stream_release(stream));
    return captured;
}

static void expect_words(int value) {
    for (size_t i = 0; i < WORD_COUNT; i++) {
        cr_assert_eq(words[i], value, "word %zu is %d, and not %d", i, words[i], value);
        words[i] = 0;
    }
}

static void expect_replay(CUgraph captured, int value) {
    replay(captured);
    expect_words(value);
}

static void expect_launch(int value) {
    OK(cw_exec_set(exec, number, cw_i32(value)));
    run(exec);
    expect_words(value);
}

static void release_all_but_the_context(void) {
    OK(cw_exec_release(exec));
    OK(cw_graph_release(graph));
    OK(cw_buffer_release(buffer));
    OK(cw_module_release(module));
}

static void expect_nothing_left(void) {
    cr_assert_eq(destroyed, 1);
    cr_assert(counts->objects == 1 && !counts->retains,
              "%zu objects are left beside the words, and %zu retains", counts->objects - 1,
              counts->retains);
}

static void release_everything(void) {
    release_all_but_the_context();
    OK(cw_context_release(ctx));
    expect_nothing_left();
}

/* ---- Releases ---- */

typedef enum owner { CONTEXT, MODULE, BUFFER, GRAPH, EXEC, CAPTURED, OWNER_COUNT } owner;

static cw_status release(owner which, CUgraph captured) {
    switch (which) {
    case CONTEXT:
        return cw_context_release(ctx);
    case MODULE:
        return cw_module_release(module);
    case BUFFER:
        return cw_buffer_release(buffer);
    case GRAPH:
        return cw_graph_release(graph);
    case EXEC:
        return cw_exec_release(exec);
    default:
        return CW_CU(cuGraphDestroy, captured);
    }
}

/* The digits of `order`, in the factorial number system, pick from the owners that are left. */
static void release_in_order(size_t order) {
    make_exec(0);
    CUgraph captured = capture(7);
    owner left[OWNER_COUNT] = {CONTEXT, MODULE, BUFFER, GRAPH, EXEC, CAPTURED};
    for (size_t count = OWNER_COUNT; count; order /= count--) {
        const owner which = left[order % count];
        left[order % count] = left[count - 1];
        OK(release(which, captured));
        if (captured)
            cr_assert_eq(destroyed, 0);
        if (which == CAPTURED)
            captured = NULL;
        if (captured)
            expect_replay(captured, 7);
    }
    OK(cw_context_create(NULL, &ctx));
    OK(cw_context_release(ctx));
    expect_nothing_left();
}

Test(lifetimes, a_replay_works_after_every_order_of_releases) {
    for (size_t order = 0; order < (size_t)6 * 5 * 4 * 3 * 2; order++)
        release_in_order(order);
}

Test(lifetimes, a_cugraphexec_keeps_all_that_its_cugraph_did) {
    make_exec(0);
    CUgraph captured = capture(7);
    CUgraphExec instance;
    OK(CW_CU(cuGraphInstantiateWithFlags, &instance, captured, 0));
    destroy_captured(captured);
    release_all_but_the_context();
    OK(cw_context_wait(ctx));
    OK(CW_CU(cuGraphLaunch, instance, NULL));
    expect_words(7);
    OK(CW_CU(cuGraphExecDestroy, instance));
    OK(cw_context_release(ctx));
    expect_nothing_left();
}

/* A copy to pageable memory goes through pinned memory of the exec's. */
Test(lifetimes, a_cugraph_keeps_its_events_and_its_staging_memory) {
    make_exec(0);
    OK(cw_exec_release(exec));
    cw_event *event;
    int pageable = 0;
    OK(cw_event_create(ctx, NULL, &event));
    OK(ADD(event_record, .event = event));
    OK(ADD(copy, .to = cw_host(&pageable, sizeof pageable), .from = cw_buf(buffer)));
    OK(cw_graph_instantiate(graph, NULL, &exec));
    OK(cw_exec_set(exec, memory, cw_buf(buffer)));
    CUgraph captured = capture(7);
    OK(cw_event_release(event));
    release_all_but_the_context();
    (void)cw_deferred_free_all(ctx); /* as when memory is short */
    expect_replay(captured, 7);
    cr_assert_eq(pageable, 7);
    destroy_captured(captured);
    OK(cw_context_release(ctx));
    expect_nothing_left();
}

/* Returns once only a destroyed CUgraph has the exec's textures and callback. */
static void abandon_exec(void) {
    CUgraph captured = capture(7);
    OK(cw_exec_release(exec));
    OK(cw_graph_release(graph));
    exec = NULL;
    graph = NULL;
    destroy_captured(captured);
    cr_assert(!destroyed && counts->textures == 2);
}

static void expect_to_free(cw_status status) {
    OK(status);
    cr_assert(destroyed == 1 && !counts->textures);
    release_everything();
}

Test(lifetimes, waiting_for_the_context_frees_what_a_cugraph_kept) {
    make_exec(0);
    abandon_exec();
    expect_to_free(cw_context_wait(ctx));
}

Test(lifetimes, so_does_the_release_of_a_module) {
    make_exec(0);
    abandon_exec();
    expect_to_free(cw_module_release(load_kernels()));
}

Test(lifetimes, so_does_the_release_of_a_buffer) {
    make_exec(0);
    abandon_exec();
    cw_buffer *other;
    OK(cw_buffer_create(ctx, CW_DESC(buffer, .size = 1), &other));
    expect_to_free(cw_buffer_release(other));
}

Test(lifetimes, so_does_a_captured_launch_and_the_capture_survives) {
    make_exec(0);
    abandon_exec();
    cw_stream *stream;
    OK(cw_stream_create(ctx, NULL, &stream));
    begin_capture(stream);
    const cw_status status = cw_launch(
        CW_DESC(kernel, .module = module, .kernel = "add_up_shape", ONE_THREAD, CW_ARGS(word(0))),
        stream);
    destroy_captured(end_capture(stream));
    OK(cw_stream_release(stream));
    expect_to_free(status);
}

Test(lifetimes, releasing_in_the_middle_of_a_capture_leaves_it_active) {
    make_exec(0);
    expect_launch(1);
    cw_stream *stream;
    OK(cw_stream_create(ctx, NULL, &stream));
    OK(cw_exec_launch(exec, stream, NULL));
    OK(cw_exec_set(exec, number, cw_i32(2)));
    begin_capture(stream);
    OK(cw_exec_launch(exec, stream, NULL));
    release_all_but_the_context();
    CUgraph captured = end_capture(stream);
    expect_replay(captured, 2);
    destroy_captured(captured);
    OK(cw_stream_release(stream));
    OK(cw_context_release(ctx));
    expect_nothing_left();
}

/* ---- Changes to an exec that lives on ---- */

/* After each, the exec has no more use for something that earlier launches had. */
static void reload_module(void) {
    OK(reload_kernels(module));
}

static void grow_array(void) {
    cw_value present;
    OK(cw_exec_get(exec, size, &present));
    OK(cw_exec_set(exec, size, cw_u32(2 * present.as.u32)));
}

static void replace_buffer(void) {
    OK(cw_buffer_release(buffer));
    OK(cw_buffer_create(ctx, CW_DESC(buffer, .size = sizeof(int)), &buffer));
    OK(cw_exec_set(exec, memory, cw_buf(buffer)));
}

static void evict_textures(void) {
    for (int i = 1; i <= 300; i++) {
        replace_buffer();
        expect_launch(i);
    }
}

static void capture_between_changes(uint32_t flags) {
    static void (*const changes[])(void) = {reload_module,  grow_array, replace_buffer,
                                            evict_textures, grow_array, reload_module};
    CUgraph captured[CW_COUNT_OF(changes)];
    make_exec(flags);
    for (int i = 0; i < (int)CW_COUNT_OF(changes); i++) {
        captured[i] = capture(10 + i);
        changes[i]();
        expect_launch(1);
        OK(cw_context_wait(ctx));
        for (int earlier = 0; earlier <= i; earlier++)
            expect_replay(captured[earlier], 10 + earlier);
        expect_launch(1); /* the replays have overwritten a constant that it had written */
    }
    for (size_t i = 0; i < CW_COUNT_OF(changes); i++)
        destroy_captured(captured[i]);
    release_everything();
}

Test(lifetimes, each_capture_keeps_the_code_memory_and_textures_of_its_call) {
    capture_between_changes(0);
}

static CUresult refuse_user_object(CUuserObject *out, void *data, CUhostFn destroy, unsigned count,
                                   unsigned flags) {
    (void)out, (void)data, (void)destroy, (void)count, (void)flags;
    return CUDA_ERROR_NOT_SUPPORTED;
}

Test(lifetimes, an_exec_that_outlives_its_captures_keeps_them_with_no_user_object) {
    cw_cuda.cuUserObjectCreate = refuse_user_object;
    capture_between_changes(CW_EXEC_OUTLIVES_CAPTURES);
}

static size_t used_memory(void) {
    size_t available;
    size_t total;
    OK(CW_CU(cuMemGetInfo, &available, &total));
    return total - available;
}

Test(lifetimes, a_host_that_captures_again_and_again_holds_no_more_for_it) {
    make_exec(0);
    size_t usual = 0;
    for (int i = 1; i <= 20; i++) {
        reload_module();
        replace_buffer();
        CUgraph captured = capture(i);
        expect_replay(captured, i);
        destroy_captured(captured);
        if (i == 5)
            usual = used_memory();
    }
    cr_assert_eq(used_memory(), usual);
    release_everything();
}
