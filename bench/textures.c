/* The scale plugin of examples/effects, beside hand-written Driver API code.
 *
 * A frame is three kernels: luma and chroma are scaled through textures over a decoder's surface,
 * and converted to RGBA through textures over the scaled planes. Frames go round a ring, so each
 * has another source and another result than the one before. Every contender waits for a slot's
 * previous frame before it uses the slot again, as a decoder has to.
 *
 * No frame is copied to or from the host, since that would hide the rest. After each turn, every
 * slot's result must have the bits that running one frame at a time gives. */
#include "textures.h"

#include "../examples/effects/plugin.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static struct {
    ring frames;
    size_t source_size, result_size;
    cw_buffer *sources[RING]; /* the ring's memory, borrowed */
    cw_buffer *results[RING];
    CUstream stream;
    unsigned char *wanted, *got; /* pinned, with room for every result */
} work;

/* ---- With cuwright ---- */

typedef struct with_library {
    pipeline base;
    cw_graph *graph;
    plugin scale;
    nv12_frame source;
    effect_frame frame;
    cw_stream *stream;
    int exec_count; /* the example has one */
    cw_exec *execs[RING];
    cw_ticket tickets[RING];
} with_library;

/* It sets what examples/effects/frames.c sets for each frame, whether that has changed or not. */
static void queue_with_library(pipeline *self, int slot) {
    with_library *lib = (with_library *)self;
    cw_exec *exec = lib->execs[slot % lib->exec_count];
    TRY(cw_exec_set(exec, lib->frame.pixels, cw_buf(work.results[slot])));
    TRY(cw_exec_set(exec, lib->frame.width, cw_u32(work.frames.to.width)));
    TRY(cw_exec_set(exec, lib->frame.height, cw_u32(work.frames.to.height)));
    TRY(cw_exec_set(exec, lib->source.memory, cw_buf(work.sources[slot])));
    TRY(cw_exec_set(exec, lib->source.pitch, cw_u32(work.frames.pitch)));
    TRY(cw_exec_set(exec, lib->source.width, cw_u32(work.frames.from.width)));
    TRY(cw_exec_set(exec, lib->source.height, cw_u32(work.frames.from.height)));
    TRY(cw_exec_launch(exec, lib->stream, &lib->tickets[slot]));
}

static void wait_with_library(pipeline *self, int slot) {
    const with_library *lib = (with_library *)self;
    TRY(cw_exec_wait(lib->execs[slot % lib->exec_count], lib->tickets[slot]));
}

static void close_with_library(pipeline *self) {
    with_library *lib = (with_library *)self;
    for (int i = 0; i < lib->exec_count; i++)
        TRY(cw_exec_release(lib->execs[i]));
    TRY(cw_stream_release(lib->stream));
    TRY(cw_graph_release(lib->graph));
    plugin_unload(&lib->scale);
    free(lib);
}

static pipeline *open_with_library(cw_context *context, int exec_count) {
    with_library *lib = malloc(sizeof *lib);
    if (!lib)
        bench_give_up("malloc", "out of memory");
    *lib = (with_library){.base = {queue_with_library, wait_with_library, close_with_library},
                          .exec_count = exec_count};
    TRY(cw_graph_create(context, NULL, &lib->graph));
    TRY(add_source_inputs(lib->graph, &lib->source));
    TRY(add_frame_inputs(lib->graph, &lib->frame));
    if (!plugin_load(&lib->scale, bench_module_path(SCALE_PLUGIN ".so"), false, context, lib->graph,
                     &lib->source, &lib->frame))
        bench_give_up("the scale plugin", "it cannot be loaded");
    TRY(cw_stream_create(context, NULL, &lib->stream));
    for (int i = 0; i < exec_count; i++)
        TRY(cw_graph_instantiate(lib->graph, NULL, &lib->execs[i]));
    return &lib->base;
}

/* ---- Running frames ---- */

static void free_memory(void *address) {
    CU(cuMemFree, (uintptr_t)address);
}

static CUdeviceptr allocate_and_lend(cw_context *context, size_t size, cw_buffer **out) {
    CUdeviceptr address;
    CU(cuMemAlloc, &address, size);
    TRY(cw_buffer_borrow(context,
                         CW_DESC(foreign, .address = address, .size = size, .destroy = free_memory,
                                 .user = (void *)(uintptr_t)address),
                         out));
    return address;
}

static void prepare(void *self) {
    (void)self;
    for (int slot = 0; slot < RING; slot++)
        CU(cuMemsetD8Async, work.frames.results[slot], 0, work.result_size, work.stream);
    CU(cuStreamSynchronize, work.stream);
}

static void run_frames(pipeline *way, int count, int in_flight) {
    for (int next = 0; next < count + in_flight; next++) {
        if (next >= in_flight)
            way->wait(way, (next - in_flight) % RING);
        if (next < count)
            way->queue(way, next % RING);
    }
}

static void run(void *self, int count) {
    run_frames(self, count, RING);
}

static void read_results(unsigned char *to) {
    for (int slot = 0; slot < RING; slot++, to += work.result_size)
        CU(cuMemcpyDtoH, to, work.frames.results[slot], work.result_size);
}

static bool check(void *self, int count) {
    (void)self, (void)count;
    read_results(work.got);
    if (memcmp(work.got, work.wanted, RING * work.result_size) == 0)
        return true;
    size_t at = 0;
    while (work.got[at] == work.wanted[at])
        at++;
    (void)fprintf(stderr, "byte %zu of slot %zu is %u, not %u\n", at % work.result_size,
                  at / work.result_size, work.got[at], work.wanted[at]);
    return false;
}

static void open_work(cw_context *context, extent from, extent to) {
    work.frames = (ring){.from = from, .to = to, .pitch = nv12_pitch(from.width)};
    work.source_size = (size_t)work.frames.pitch * nv12_rows(from.height);
    work.result_size = (size_t)to.width * to.height * 4;
    void *noise = malloc(work.source_size);
    if (!noise)
        bench_give_up("malloc", "out of memory");
    for (int slot = 0; slot < RING; slot++) {
        work.frames.sources[slot] =
            allocate_and_lend(context, work.source_size, &work.sources[slot]);
        work.frames.results[slot] =
            allocate_and_lend(context, work.result_size, &work.results[slot]);
        bench_random(noise, work.source_size);
        TRY(cw_buffer_write(work.sources[slot], 0, noise, work.source_size));
    }
    free(noise);

    void *pinned;
    CU(cuMemAllocHost, &pinned, work.result_size * RING * 2);
    work.wanted = pinned;
    work.got = work.wanted + RING * work.result_size;
    CU(cuStreamCreate, &work.stream, CU_STREAM_NON_BLOCKING);

    pipeline *reference = open_by_hand(&work.frames, ON_A_STREAM);
    prepare(reference);
    run_frames(reference, RING, 1);
    read_results(work.wanted);
    reference->close(reference);
    if (memcmp(work.wanted, work.wanted + work.result_size, work.result_size) == 0)
        bench_give_up("the reference", "two different frames gave the same result");
}

static void close_work(void) {
    for (int slot = 0; slot < RING; slot++) {
        TRY(cw_buffer_release(work.sources[slot]));
        TRY(cw_buffer_release(work.results[slot]));
    }
    CU(cuStreamDestroy, work.stream);
    CU(cuMemFreeHost, work.wanted);
}

static void measure(cw_context *context, extent from, extent to, int frames_in_a_turn) {
    open_work(context, from, to);
    bench_contender contenders[] = {
        {.name = "stream", .self = open_by_hand(&work.frames, ON_A_STREAM)},
        {.name = "one graph, updated", .self = open_by_hand(&work.frames, ONE_GRAPH)},
        {.name = "a graph for each slot", .self = open_by_hand(&work.frames, GRAPH_FOR_EACH_SLOT)},
        {.name = "cuwright, an exec for each slot", .self = open_with_library(context, RING)},
        {.name = "cuwright", .self = open_with_library(context, 1)},
    };
    const size_t count = sizeof contenders / sizeof *contenders;
    for (size_t i = 0; i < count; i++) {
        contenders[i].prepare = prepare;
        contenders[i].run = run;
        contenders[i].check = check;
    }
    bench_compete(contenders, count, frames_in_a_turn);
    bench_title("One NV12 frame scaled from %u x %u to %u x %u through textures, in a ring of %d",
                from.width, from.height, to.width, to.height, RING);
    bench_report(contenders, count);

    for (size_t i = 0; i < count; i++) {
        pipeline *way = contenders[i].self;
        way->close(way);
    }
    close_work();
}

int main(int argc, char **argv) {
    bench_begin(argc, argv);
    cw_context *context = bench_open();
    measure(context, (extent){256, 144}, (extent){171, 97}, 600);
    measure(context, (extent){1920, 1080}, (extent){1280, 720}, 300);
    puts("\nEvery contender gave the same bits.");
    TRY(cw_context_release(context));
    return 0;
}
