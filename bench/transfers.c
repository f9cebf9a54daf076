/* Large fills and copies that go through the built-in kernel: a fill that can be switched off, and
 * a 2D copy whose shape changes. The baselines are the driver's own calls on a stream. */
#include "harness.h"

#include <string.h>

enum { SIZE = 128 << 20, FILLED = 0x5a };

typedef struct shape {
    const char *title;
    bool copies;
    uint32_t width, height, pitch;
    uint32_t to_offset, from_offset;
} shape;

static const shape shapes[] = {
    {"A fill of 128 MiB", false, SIZE, 1, SIZE, 0, 0},
    {"A fill of an odd size, at an odd address", false, SIZE - 3, 1, SIZE - 3, 1, 0},
    {"A fill of 16,000 rows of 7,679 bytes", false, 7679, 16000, 8192, 0, 0},
    {"A fill of 4,000,000 rows of 13 bytes", false, 13, 4000000, 32, 0, 0},
    {"A copy of 16,000 rows of 7,680 bytes", true, 7680, 16000, 8192, 0, 0},
    {"A copy of 16,000 rows of 7,679 bytes", true, 7679, 16000, 8192, 0, 0},
    {"The same, with an odd pitch and unlike alignments", true, 7679, 16000, 8191, 1, 6},
    {"A copy of 1,000,000 rows of 99 bytes", true, 99, 1000000, 128, 0, 0},
    {"A copy of 4,000,000 rows of 4 bytes", true, 4, 4000000, 16, 0, 0},
};

static struct {
    CUstream stream;
    CUdeviceptr to, from;
    unsigned char *source, *wanted, *got; /* pinned */
    cw_exec *exec;
} work;

static void prepare(void *self) {
    (void)self;
    CU(cuMemsetD8Async, work.to, 0, SIZE, work.stream);
    CU(cuStreamSynchronize, work.stream);
}

static void run_by_hand(void *self, int count) {
    const shape *s = self;
    const CUDA_MEMCPY2D copy = {.srcMemoryType = CU_MEMORYTYPE_DEVICE,
                                .srcDevice = work.from + s->from_offset,
                                .srcPitch = s->pitch,
                                .dstMemoryType = CU_MEMORYTYPE_DEVICE,
                                .dstDevice = work.to + s->to_offset,
                                .dstPitch = s->pitch,
                                .WidthInBytes = s->width,
                                .Height = s->height};
    while (count--)
        if (s->copies)
            CU(cuMemcpy2DAsync, &copy, work.stream);
        else if (s->height == 1)
            CU(cuMemsetD8Async, copy.dstDevice, FILLED, s->width, work.stream);
        else
            CU(cuMemsetD2D8Async, copy.dstDevice, s->pitch, FILLED, s->width, s->height,
               work.stream);
    CU(cuStreamSynchronize, work.stream);
}

static void run_with_library(void *self, int count) {
    (void)self;
    while (count--)
        TRY(cw_exec_launch(work.exec, NULL, NULL));
    TRY(cw_exec_wait(work.exec, 0));
}

static bool check(void *self, int count) {
    (void)self, (void)count;
    CU(cuMemcpyDtoH, work.got, work.to, SIZE);
    return memcmp(work.got, work.wanted, SIZE) == 0;
}

static void work_out_result(const shape *s) {
    memset(work.wanted, 0, SIZE);
    for (size_t at = 0; at < (size_t)s->height * s->pitch; at += s->pitch)
        if (s->copies)
            memcpy(work.wanted + s->to_offset + at, work.source + s->from_offset + at, s->width);
        else
            memset(work.wanted + s->to_offset + at, FILLED, s->width);
}

static void build_with_library(cw_context *context, const shape *s) {
    const cw_value to = cw_device(work.to + s->to_offset, SIZE - s->to_offset);
    const cw_value from = cw_device(work.from + s->from_offset, SIZE - s->from_offset);
    const cw_value width = cw_u32(s->width), pitch = cw_u32(s->pitch);
    cw_graph *graph;
    cw_value height, on;
    TRY(cw_graph_create(context, NULL, &graph));
    TRY(cw_graph_add_input(graph, "height", cw_u32(1), &height));
    TRY(cw_graph_add_input(graph, "on", cw_u8(1), &on));
    if (s->copies)
        TRY(cw_graph_add_copy(graph,
                              CW_DESC(copy, .enabled = on, .to = to, .from = from, .width = width,
                                      .height = height, .to_pitch = pitch, .from_pitch = pitch),
                              NULL));
    else
        TRY(cw_graph_add_fill(graph,
                              CW_DESC(fill, .enabled = on, .to = to, .value = cw_u8(FILLED),
                                      .width = width, .height = height, .pitch = pitch),
                              NULL));
    TRY(cw_graph_instantiate(graph, NULL, &work.exec));
    TRY(cw_exec_set(work.exec, height, cw_u32(s->height)));
    TRY(cw_graph_release(graph));
}

int main(int argc, char **argv) {
    bench_begin(argc, argv);
    cw_context *context = bench_open();
    void *pinned;
    CU(cuStreamCreate, &work.stream, CU_STREAM_NON_BLOCKING);
    CU(cuMemAlloc, &work.to, SIZE);
    CU(cuMemAlloc, &work.from, SIZE);
    CU(cuMemAllocHost, &pinned, (size_t)3 * SIZE);
    work.source = pinned;
    work.wanted = work.source + SIZE;
    work.got = work.wanted + SIZE;
    bench_random(work.source, SIZE);
    CU(cuMemcpyHtoDAsync, work.from, work.source, SIZE, work.stream);

    for (size_t i = 0; i < sizeof shapes / sizeof *shapes; i++) {
        shape s = shapes[i];
        work_out_result(&s);
        build_with_library(context, &s);
        bench_title("%s", s.title);
        bench_contender contenders[] = {{.name = "the driver's call",
                                         .self = &s,
                                         .prepare = prepare,
                                         .run = run_by_hand,
                                         .check = check},
                                        {.name = "cuwright",
                                         .self = &s,
                                         .prepare = prepare,
                                         .run = run_with_library,
                                         .check = check}};
        bench_compete_for(5, contenders, 2, 5);
        bench_report(contenders, 2);
        TRY(cw_exec_release(work.exec));
    }
    CU(cuMemFreeHost, pinned);
    CU(cuMemFree, work.from);
    CU(cuMemFree, work.to);
    CU(cuStreamDestroy, work.stream);
    TRY(cw_context_release(context));
    return 0;
}
