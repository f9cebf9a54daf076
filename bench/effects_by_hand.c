/* The baselines of effects.c: the plugins' kernels, run by Driver API code. */
#include "capture.h"
#include "effects.h"

#include <stdlib.h>

enum { ROWS, COLUMNS, APPLY_GRADE, APPLY_VIGNETTE, KERNELS };
enum { BLOCK_WIDTH = 32, BLOCK_HEIGHT = 8 };

static const struct {
    int plugin;
    const char *symbol;
} kernels[KERNELS] = {
    [ROWS] = {BLUR, "_ZN4blur4rowsEP6uchar4PKS0_jj"},
    [COLUMNS] = {BLUR, "_ZN4blur7columnsEP6uchar4PKS0_jj"},
    [APPLY_GRADE] = {GRADE, "_ZN5grade5applyEP6uchar4jj"},
    [APPLY_VIGNETTE] = {VIGNETTE, "_ZN8vignette5applyEP6uchar4jj"},
};

/* One copy writes all of a plugin's constants. The check would tell if they lay in another order.
 */
static const struct {
    const char *first;
    size_t offset, size; /* in `settings` */
} constants[PLUGINS] = {
    [BLUR] = {"_ZN4blur6radiusE", offsetof(settings, blur_radius), sizeof(uint32_t)},
    [GRADE] = {"_ZN5grade8exposureE", offsetof(settings, exposure), 3 * sizeof(float)},
    [VIGNETTE] = {"_ZN8vignette6radiusE", offsetof(settings, vignette_radius), 2 * sizeof(float)},
};

typedef struct lane {
    CUstream stream;
    CUmodule modules[PLUGINS];
    CUdeviceptr constants[PLUGINS];
    CUfunction functions[KERNELS];
    CUdeviceptr pixels, scratch;
} lane;

typedef struct by_hand {
    pipeline base;
    method how;
    int lane_count;
    lane lanes[SLOTS];
    settings *pinned; /* one for each slot, which is not written while its frame is in flight */
    CUgraphExec graphs[SLOTS];
    CUevent done[SLOTS];
} by_hand;

/* Outside a graph `values` is pageable: the driver sends so few bytes faster than pinned ones, and
 * faster still as a batch. */
static bool queue_batch(lane *on, const settings *values) {
#if CUDA_VERSION >= 13000
    CUdeviceptr from[PLUGINS];
    size_t sizes[PLUGINS];
    for (int i = 0; i < PLUGINS; i++) {
        from[i] = (uintptr_t)values + constants[i].offset;
        sizes[i] = constants[i].size;
    }
    CUmemcpyAttributes order = {.srcAccessOrder = CU_MEMCPY_SRC_ACCESS_ORDER_DURING_API_CALL};
    if (bench_driver.cuMemcpyBatchAsync)
        CU(cuMemcpyBatchAsync, on->constants, from, sizes, PLUGINS, &order, &(size_t){0}, 1,
           on->stream);
    return bench_driver.cuMemcpyBatchAsync;
#else
    (void)on, (void)values;
    return false;
#endif
}

static void queue_constants(const lane *on, const settings *values) {
    for (int i = 0; i < PLUGINS; i++)
        CU(cuMemcpyHtoDAsync, on->constants[i], (const char *)values + constants[i].offset,
           constants[i].size, on->stream);
}

static void launch(const pipeline *frame, const lane *on, int kernel, void **args) {
    CU(cuLaunchKernel, on->functions[kernel], (frame->width + BLOCK_WIDTH - 1) / BLOCK_WIDTH,
       (frame->height + BLOCK_HEIGHT - 1) / BLOCK_HEIGHT, 1, BLOCK_WIDTH, BLOCK_HEIGHT, 1, 0,
       on->stream, args, NULL);
}

static void queue_frame(pipeline *frame, lane *on, int slot) {
    void *width = &frame->width, *height = &frame->height;
    CU(cuMemcpyHtoDAsync, on->pixels, frame->staging[slot], frame_size(frame), on->stream);
    launch(frame, on, ROWS, (void *[]){&on->scratch, &on->pixels, width, height});
    launch(frame, on, COLUMNS, (void *[]){&on->pixels, &on->scratch, width, height});
    launch(frame, on, APPLY_GRADE, (void *[]){&on->pixels, width, height});
    launch(frame, on, APPLY_VIGNETTE, (void *[]){&on->pixels, width, height});
    CU(cuMemcpyDtoHAsync, frame->staging[slot], on->pixels, frame_size(frame), on->stream);
}

static void queue_by_hand(pipeline *self, int slot, const settings *values) {
    by_hand *hand = (by_hand *)self;
    lane *on = &hand->lanes[slot % hand->lane_count];
    if (hand->how == CAPTURED_WHOLE)
        hand->pinned[slot] = *values;
    else if (!queue_batch(on, values))
        queue_constants(on, values);
    if (hand->graphs[slot])
        CU(cuGraphLaunch, hand->graphs[slot], on->stream);
    else
        queue_frame(self, on, slot);
    CU(cuEventRecord, hand->done[slot], on->stream);
}

static void wait_by_hand(pipeline *self, int slot) {
    CU(cuEventSynchronize, ((by_hand *)self)->done[slot]);
}

static void open_lane(lane *self, size_t size) {
    CU(cuStreamCreate, &self->stream, CU_STREAM_NON_BLOCKING);
    for (int i = 0; i < PLUGINS; i++) {
        CU(cuModuleLoad, &self->modules[i], plugin_path(i, "fatbin"));
        CU(cuModuleGetGlobal, &self->constants[i], NULL, self->modules[i], constants[i].first);
    }
    for (int i = 0; i < KERNELS; i++)
        CU(cuModuleGetFunction, &self->functions[i], self->modules[kernels[i].plugin],
           kernels[i].symbol);
    CU(cuMemAlloc, &self->pixels, size);
    CU(cuMemAlloc, &self->scratch, size);
}

static void close_lane(const lane *self) {
    CU(cuMemFree, self->scratch);
    CU(cuMemFree, self->pixels);
    for (int i = 0; i < PLUGINS; i++)
        CU(cuModuleUnload, self->modules[i]);
    CU(cuStreamDestroy, self->stream);
}

static void close_by_hand(pipeline *self) {
    by_hand *hand = (by_hand *)self;
    for (int slot = 0; slot < SLOTS; slot++) {
        if (hand->graphs[slot])
            CU(cuGraphExecDestroy, hand->graphs[slot]);
        CU(cuEventDestroy, hand->done[slot]);
        CU(cuMemFreeHost, self->staging[slot]);
    }
    for (int i = 0; i < hand->lane_count; i++)
        close_lane(&hand->lanes[i]);
    CU(cuMemFreeHost, hand->pinned);
    free(hand);
}

static CUgraphExec capture(by_hand *hand, int slot) {
    lane *on = &hand->lanes[slot % hand->lane_count];
    bench_begin_capture(on->stream);
    if (hand->how == CAPTURED_WHOLE)
        queue_constants(on, &hand->pinned[slot]);
    queue_frame(&hand->base, on, slot);
    return bench_end_capture(on->stream);
}

pipeline *open_by_hand(uint32_t width, uint32_t height, method how, int lane_count) {
    by_hand *hand = malloc(sizeof *hand);
    if (!hand)
        bench_give_up("a baseline", "out of memory");
    *hand = (by_hand){.base = {.width = width,
                               .height = height,
                               .queue = queue_by_hand,
                               .wait = wait_by_hand,
                               .close = close_by_hand},
                      .how = how,
                      .lane_count = lane_count};
    void *pinned;
    CU(cuMemAllocHost, &pinned, SLOTS * sizeof(settings));
    hand->pinned = pinned;
    for (int i = 0; i < lane_count; i++)
        open_lane(&hand->lanes[i], frame_size(&hand->base));
    for (int slot = 0; slot < SLOTS; slot++) {
        CU(cuMemAllocHost, &hand->base.staging[slot], frame_size(&hand->base));
        CU(cuEventCreate, &hand->done[slot], CU_EVENT_DISABLE_TIMING);
        if (how != ON_A_STREAM)
            hand->graphs[slot] = capture(hand, slot);
    }
    return &hand->base;
}
