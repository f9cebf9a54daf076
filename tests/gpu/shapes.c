/* Rectangles of memory, and clusters, cooperation and priority of kernels. */
#include "../support/scene.h"
#include "driver/api.h"
#include "exec/exec.h"

#include <string.h>

TestSuite(shapes, .init = open_gpu_scene, .fini = close_scene);

enum { SIZE = 1 << 20, PLACES = 3 };

typedef struct shape {
    uint32_t width, height, to_pitch, from_pitch;
} shape;

/* Device, pinned and pageable memory. */
static cw_value new_memory(size_t place, unsigned char *pageable) {
    return place < 2 ? cw_buf(new_buffer(SIZE, place ? CW_BUFFER_HOST : 0))
                     : cw_host(pageable, SIZE);
}

static void set_bytes(cw_value memory, const unsigned char *bytes) {
    if (memory.kind == CW_VALUE_BUFFER)
        OK(cw_buffer_write(memory.as.buffer, 0, bytes, SIZE));
    else
        memcpy(memory.as.pointer, bytes, SIZE);
}

static bool holds(cw_value memory, const unsigned char *bytes) {
    static unsigned char got[SIZE];
    if (memory.kind == CW_VALUE_BUFFER)
        OK(cw_buffer_read(memory.as.buffer, 0, got, SIZE));
    return memcmp(memory.kind == CW_VALUE_BUFFER ? got : memory.as.pointer, bytes, SIZE) == 0;
}

static const unsigned char zeros[SIZE];
static unsigned char pageable[2][SIZE], source[SIZE], wanted[SIZE];

Test(shapes, copies_in_2d_follow_inputs_between_every_kind_of_memory) {
    static const shape shapes[] = {{5, 7, 13, 9}, {64, 3, 64, 64}, {3, 100000, 7, 5},
                                   {0, 4, 8, 8},  {9, 1, 9, 50},   {1000, 200, 1024, 1000}};
    for (size_t i = 0; i < SIZE; i++)
        source[i] = (unsigned char)(1 + i % 251);
    cw_value sizes[4];
    for (size_t i = 0; i < 4; i++)
        sizes[i] = new_input(graph, (char[]){(char)('a' + i), 0}, cw_u32(0));
    const cw_value to = new_input(graph, "to", cw_null());
    const cw_value from = new_input(graph, "from", cw_null());
    OK(ADD(copy, .to = to, .from = from, .width = sizes[0], .height = sizes[1],
           .to_pitch = sizes[2], .from_pitch = sizes[3]));
    cw_exec *exec = instantiate(graph);

    for (size_t pair = 0; pair < (size_t)PLACES * PLACES; pair++) {
        const cw_value target = new_memory(pair / PLACES, pageable[0]);
        const cw_value origin = new_memory(pair % PLACES, pageable[1]);
        set_bytes(origin, source);
        OK(cw_exec_set(exec, to, cw_slice(target, 1, SIZE - 1)));
        OK(cw_exec_set(exec, from, origin));
        for (const shape *s = shapes; s < shapes + CW_COUNT_OF(shapes); s++) {
            const uint32_t values[] = {s->width, s->height, s->to_pitch, s->from_pitch};
            for (size_t i = 0; i < 4; i++)
                OK(cw_exec_set(exec, sizes[i], cw_u32(values[i])));
            set_bytes(target, zeros);
            run(exec);
            memset(wanted, 0, SIZE);
            for (size_t row = 0; row < s->height; row++)
                memcpy(wanted + 1 + row * s->to_pitch, source + row * s->from_pitch, s->width);
            cr_assert(holds(target, wanted), "pair %zu, %ux%u", pair, s->width, s->height);
        }
    }
}

Test(shapes, rows_are_filled_with_every_width_of_value) {
    const cw_value values[] = {cw_u8(1), cw_u16(0x201), cw_u32(0x4030201),
                               cw_u64(0x807060504030201)};
    static const shape shapes[] = {{16, 5, 40, 0}, {4096, 9, 8192, 0}, {8, 65536, 16, 0}};
    const cw_value to = new_input(graph, "to", cw_null());
    const cw_value width = new_input(graph, "width", cw_u32(0));
    const cw_value height = new_input(graph, "height", cw_u32(0));
    const cw_value pitch = new_input(graph, "pitch", cw_u32(0));

    for (size_t v = 0; v < 4; v++) {
        OK(ADD(fill, .to = to, .value = values[v], .width = width, .height = height,
               .pitch = pitch));
        cw_exec *exec = instantiate(graph); /* the latest fill covers the earlier ones */
        for (size_t place = 0; place < PLACES; place++) {
            const cw_value target = new_memory(place, pageable[0]);
            OK(cw_exec_set(exec, to, target));
            for (const shape *s = shapes; s < shapes + CW_COUNT_OF(shapes); s++) {
                OK(cw_exec_set(exec, width, cw_u32(s->width)));
                OK(cw_exec_set(exec, height, cw_u32(s->height)));
                OK(cw_exec_set(exec, pitch, cw_u32(s->to_pitch)));
                set_bytes(target, zeros);
                run(exec);
                memset(wanted, 0, SIZE);
                for (size_t row = 0; row < s->height; row++)
                    for (size_t i = 0; i < s->width; i++)
                        wanted[row * s->to_pitch + i] = (unsigned char)(1 + i % values[v].size);
                cr_assert(holds(target, wanted), "value %zu, place %zu, %ux%u", v, place, s->width,
                          s->height);
            }
        }
    }
}

Test(shapes, a_ring_of_large_pitched_frames_builds_again_only_once) {
    enum { WIDTH = 1000, HEIGHT = 300, PITCH = 1024, FRAME = PITCH * HEIGHT, FRAMES = 3 };
    for (size_t i = 0; i < SIZE; i++)
        source[i] = (unsigned char)(1 + i % 251);
    const cw_value ring = new_memory(1, NULL);
    const cw_value target = new_memory(0, NULL);
    set_bytes(ring, source);
    const cw_value from = new_input(graph, "from", cw_slice(ring, 0, FRAME));
    OK(ADD(copy, .to = target, .from = from, .width = cw_i32(WIDTH), .height = cw_i32(HEIGHT),
           .from_pitch = cw_i32(PITCH)));
    cw_exec *exec = instantiate(graph);
    count_builds();
    for (size_t turn = 0; turn < 7; turn++) {
        OK(cw_exec_set(exec, from, cw_slice(ring, turn % FRAMES * FRAME, FRAME)));
        run(exec);
        for (size_t row = 0; row < HEIGHT; row++)
            memcpy(wanted + row * WIDTH, source + turn % FRAMES * FRAME + row * PITCH, WIDTH);
        cr_assert(holds(target, wanted), "turn %zu", turn);
    }
    cr_assert_eq(builds, 1);
}

Test(shapes, a_copy_grows_and_shrinks_past_the_size_at_which_its_means_change) {
    enum { LARGEST = 3 << 20 };
    cw_buffer *pinned = new_buffer(LARGEST, CW_BUFFER_HOST);
    cw_buffer *out = new_buffer(LARGEST, 0);
    const cw_value to = new_input(graph, "to", cw_unset());
    const cw_value from = new_input(graph, "from", cw_unset());
    OK(ADD(copy, .to = to, .from = from));
    cw_exec *exec = instantiate(graph);
    count_builds();
    static const size_t counts[] = {1, 100000, 3, 0, LARGEST / 4, 5, 0, LARGEST / 4 - 1};
    for (size_t i = 0; i < CW_COUNT_OF(counts); i++) {
        for (size_t word = 0; word < LARGEST / 4; word++)
            ((int *)cw_buffer_data(pinned))[word] = (int)(word + i + 1);
        const int beyond = counts[i] < LARGEST / 4 ? read_int(out, counts[i]) : 0;
        OK(cw_exec_set(exec, to, cw_slice(cw_buf(out), 0, 4 * counts[i])));
        OK(cw_exec_set(exec, from, cw_slice(cw_buf(pinned), 0, 4 * counts[i])));
        run(exec);
        cr_assert(!counts[i] || read_int(out, counts[i] - 1) == (int)(counts[i] + i));
        cr_assert(counts[i] == LARGEST / 4 || read_int(out, counts[i]) == beyond);
    }
    cr_assert_eq(builds, 1);
}

// NOLINTBEGIN(readability-non-const-parameter): the driver's prototype
static CUresult lack_compiler(CUlibrary *library, const void *code, CUjit_option *options,
                              void **values, unsigned count, CUlibraryOption *own_options,
                              void **own_values, unsigned own_count) {
    (void)library, (void)code, (void)options, (void)values, (void)count, (void)own_options,
        (void)own_values, (void)own_count;
    return CUDA_ERROR_JIT_COMPILER_NOT_FOUND;
}
// NOLINTEND(readability-non-const-parameter)

Test(shapes, no_kernel_stores_to_another_devices_memory) {
    cw_buffer *out = new_buffer(8, 0);
    OK(ADD(fill, .to = cw_device(cw_buffer_address(out), 8),
           .value = cw_u64(UINT64_C(2) << 32 | 1)));
    ctx->device++; /* so that this device's memory seems another's */
    cw_exec *exec = instantiate(graph);
    ctx->device--;
    run(exec);
    SAME_TEXT(ints_of(out, 2), "1 2");
    cr_assert(cw_steps_have(&exec->instances[0]->lowering.list, CW_STEP_STAGING));
}

/* Twice, each word is incremented from the opposite word of the other buffer. The kernels say that
 * they read all of that buffer, so the stages meet in joins. */
Test(shapes, wide_stages_meet_in_joins_inside_and_outside_a_loop) {
    enum { WIDTH = 48 };
    cw_buffer *buffers[] = {new_buffer(sizeof(int[WIDTH]), 0), new_buffer(sizeof(int[WIDTH]), 0)};
    cw_graph *body = new_graph();
    for (size_t i = 0; i < (size_t)2 * WIDTH; i++) {
        cw_buffer *from = buffers[i / WIDTH];
        OK(cw_graph_add_kernel(
            body,
            PROBE("add", ONE_THREAD, .flags = CW_KERNEL_NO_GLOBALS, CW_USES(cw_in(cw_buf(from))),
                  CW_ARGS(cw_out(word_of(buffers[1 - i / WIDTH], i % WIDTH)),
                          cw_in(word_of(from, WIDTH - 1 - i % WIDTH)), cw_i32(1), cw_u32(1))),
            NULL));
    }
    OK(ADD(subgraph, .graph = body));
    OK(ADD(while, .body = body, .max_iterations = cw_u32(10)));
    cw_exec *exec = instantiate(graph);
    cr_assert_geq(exec->instances[0]->plan.join_count, 2);
    run(exec);
    run(instantiate_checked(graph));
    for (size_t i = 0; i < WIDTH; i++)
        cr_assert_eq(read_int(buffers[0], i), 44, "word %zu is %d", i, read_int(buffers[0], i));
}

Test(shapes, copies_need_no_ptx_compiler) {
    cw_cuda.cuLibraryLoadData = lack_compiler;
    open_gpu_scene();
    cw_buffer *out = new_buffer(4, 0);
    OK(ADD(copy, .to = cw_buf(out), .from = cw_i32(6)));
    OK(ADD(copy, .to = cw_null(), .from = cw_null()));
    run(instantiate(graph));
    cr_assert_eq(read_int(out, 0), 6);
}

Test(shapes, half_an_image_is_copied_beside_itself) {
    cw_buffer *image = new_buffer(32, 0);
    OK(cw_buffer_write(image, 0, (const int[]){1, 2, 0, 0, 3, 4, 0, 0}, 32));
    OK(ADD(copy, .to = cw_slice(cw_buf(image), 8, 24), .from = cw_buf(image), .width = cw_u32(8),
           .height = cw_u32(2), .to_pitch = cw_u32(16), .from_pitch = cw_u32(16)));
    run(instantiate(graph));
    SAME_TEXT(ints_of(image, 8), "1 2 1 2 3 4 3 4");
}

static void need_feature(uint32_t feature) {
    if (!(ctx->features & feature))
        cr_skip_test("the device lacks it");
}

Test(shapes, threads_are_rounded_up_to_whole_clusters) {
    need_feature(CW_FEATURE_CLUSTERS);
    cw_buffer *out = new_buffer(8, 0);
    const cw_value threads = new_input(graph, "threads", cw_u32(1));
    OK(cw_graph_add_kernel(graph,
                           PROBE("report_cluster", .threads = {threads}, .block = {32},
                                 .cluster = {4}, CW_ARGS(cw_buf(out))),
                           NULL));
    cw_exec *exec = instantiate(graph);
    run(exec);
    SAME_TEXT(ints_of(out, 2), "4 4");
    OK(cw_exec_set(exec, threads, cw_u32(129)));
    run(exec);
    SAME_TEXT(ints_of(out, 2), "8 4");
    OK(cw_launch(PROBE("report_cluster", .grid = {8, 4}, .block = {32}, .cluster = {4, 4},
                       CW_ARGS(cw_buf(out))),
                 NULL));
    SAME_TEXT(ints_of(out, 2), "8 16");
}

Test(shapes, cooperative_blocks_meet_if_they_fit) {
    need_feature(CW_FEATURE_COOPERATIVE);
    cw_buffer *out = new_buffer(8, 0);
    const cw_value threads = new_input(graph, "threads", cw_u32(10 * 64));
#define MEET(count)                                                                  \
    PROBE("meet", .threads = {count}, .block = {64}, .flags = CW_KERNEL_COOPERATIVE, \
          CW_ARGS(word_of(out, 0), word_of(out, 1)))
    OK(ADD(fill, .to = cw_buf(out)));
    OK(cw_graph_add_kernel(graph, MEET(threads), NULL));
    cw_exec *exec = instantiate(graph);
    run(exec);
    SAME_TEXT(ints_of(out, 2), "10 10");
    OK(cw_exec_set(exec, threads, cw_u32(64000000)));
    FAILS(cw_exec_launch(exec, NULL, NULL), CW_E_LIMIT, "kernel meet", "1000000 blocks",
          "room for");
    OK(cw_exec_set(exec, threads, cw_u32(40 * 64)));
    run(exec);
    SAME_TEXT(ints_of(out, 2), "40 40");
    OK(cw_buffer_write(out, 0, zeros, 8));
    OK(cw_launch(MEET(cw_u32(20 * 64)), NULL));
    SAME_TEXT(ints_of(out, 2), "20 20");
}

static PFN_cuGraphInstantiateWithFlags_v11040 real_instantiate;
static unsigned long long instantiated_with;

static CUresult note_flags(CUgraphExec *out, CUgraph source_graph, unsigned long long flags) {
    instantiated_with = flags;
    return real_instantiate(out, source_graph, flags);
}

Test(shapes, a_priority_reaches_the_driver_and_is_clamped) {
    cw_buffer *out = new_buffer(16, 0);
    cw_graph *body = new_graph();
    OK(cw_graph_add_kernel(
        body, PROBE("store", ONE_THREAD, .priority = -1, CW_ARGS(word_of(out, 2), cw_i32(3))),
        NULL));
    OK(ADD_PROBE("store", .priority = -1, CW_ARGS(word_of(out, 0), cw_i32(1))));
    OK(ADD_PROBE("store", .priority = -1000, CW_ARGS(word_of(out, 1), cw_i32(2))));
    OK(ADD(if, .condition = cw_u32(1), .body = body));
    real_instantiate = cw_cuda.cuGraphInstantiateWithFlags;
    cw_cuda.cuGraphInstantiateWithFlags = note_flags;
    cw_exec *exec = instantiate(graph);
    run(exec);
    OK(cw_launch(PROBE("store", ONE_THREAD, .priority = 1000, CW_ARGS(word_of(out, 3), cw_i32(4))),
                 NULL));
    SAME_TEXT(ints_of(out, 4), "1 2 3 4");

    PFN_cuGraphKernelNodeGetAttribute_v11000 get_attribute;
    find_driver_function("cuGraphKernelNodeGetAttribute", &get_attribute);
    CUlaunchAttributeValue value = {0};
    cr_assert_eq(get_attribute(exec->instances[0]->graph.nodes[1].handle,
                               CU_LAUNCH_ATTRIBUTE_PRIORITY, &value),
                 CUDA_SUCCESS);
    cr_assert(value.priority == -1 &&
              instantiated_with == CUDA_GRAPH_INSTANTIATE_FLAG_USE_NODE_PRIORITY);
}
