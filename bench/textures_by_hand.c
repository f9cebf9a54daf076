/* The baselines of textures.c: the scale plugin's kernels, run by Driver API code. */
#include "textures.h"

#include "../examples/effects/plugins/plane.h"
#include "../examples/effects/scaler.h"

#include <stdlib.h>

enum { LUMA, CHROMA, TO_RGBA, KERNELS };
enum { PLANES = 2, BLOCK_WIDTH = 32, BLOCK_HEIGHT = 8 };

static const char *const symbols[KERNELS] = {
    [LUMA] = "_ZN5scale4lumaE5planeyff",
    [CHROMA] = "_ZN5scale6chromaE5planeyff",
    [TO_RGBA] = "_ZN5scale7to_rgbaEP6uchar4jjyy",
};

/* All that a frame needs is worked out ahead. */
typedef struct slot_state {
    CUtexObject textures[PLANES];
    CUdeviceptr result;
    void *args[KERNELS][5];
    CUDA_KERNEL_NODE_PARAMS launches[KERNELS];
    CUgraph graph;
    CUgraphNode nodes[KERNELS];
    CUgraphExec exec;
    CUevent done;
} slot_state;

typedef struct by_hand {
    pipeline base;
    method how;
    CUstream stream;
    CUmodule module;
    CUfunction functions[KERNELS];
    CUdeviceptr scratch;
    plane scaled[PLANES];
    CUtexObject scaled_textures[PLANES];
    float steps[2];
    slot_state slots[RING];
} by_hand;

static void queue_by_hand(pipeline *self, int slot) {
    const by_hand *hand = (by_hand *)self;
    const slot_state *state = &hand->slots[slot];
    const slot_state *owner = hand->how == ONE_GRAPH ? hand->slots : state;
    for (int i = 0; i < KERNELS; i++) {
        const CUDA_KERNEL_NODE_PARAMS *launch = &state->launches[i];
        if (hand->how == ON_A_STREAM)
            CU(cuLaunchKernel, launch->func, launch->gridDimX, launch->gridDimY, 1, BLOCK_WIDTH,
               BLOCK_HEIGHT, 1, 0, hand->stream, launch->kernelParams, NULL);
        else if (hand->how == ONE_GRAPH)
            CU(cuGraphExecKernelNodeSetParams, owner->exec, owner->nodes[i], launch);
    }
    if (owner->exec)
        CU(cuGraphLaunch, owner->exec, hand->stream);
    CU(cuEventRecord, state->done, hand->stream);
}

static void wait_by_hand(pipeline *self, int slot) {
    CU(cuEventSynchronize, ((by_hand *)self)->slots[slot].done);
}

static void close_by_hand(pipeline *self) {
    by_hand *hand = (by_hand *)self;
    for (const slot_state *state = hand->slots; state < hand->slots + RING; state++) {
        if (state->exec) {
            CU(cuGraphExecDestroy, state->exec);
            CU(cuGraphDestroy, state->graph);
        }
        CU(cuEventDestroy, state->done);
        for (int i = 0; i < PLANES; i++)
            CU(cuTexObjectDestroy, state->textures[i]);
    }
    for (int i = 0; i < PLANES; i++)
        CU(cuTexObjectDestroy, hand->scaled_textures[i]);
    CU(cuMemFree, hand->scratch);
    CU(cuModuleUnload, hand->module);
    CU(cuStreamDestroy, hand->stream);
    free(hand);
}

/* Describes the planes of an NV12 frame, and creates a texture over each. */
static void open_planes(CUdeviceptr memory, uint32_t pitch, extent size, plane planes[PLANES],
                        CUtexObject textures[PLANES]) {
    uint8_t *texels = (uint8_t *)(uintptr_t)memory;
    planes[LUMA] = (plane){texels, pitch, size.width, size.height};
    planes[CHROMA] = (plane){texels + (size_t)pitch * size.height, pitch, (size.width + 1) / 2,
                             (size.height + 1) / 2};
    const CUDA_TEXTURE_DESC sampling = {
        .addressMode = {CU_TR_ADDRESS_MODE_CLAMP, CU_TR_ADDRESS_MODE_CLAMP},
        .filterMode = CU_TR_FILTER_MODE_LINEAR};
    for (int i = 0; i < PLANES; i++) {
        CUDA_RESOURCE_DESC resource = {.resType = CU_RESOURCE_TYPE_PITCH2D, .res.reserved = {{0}}};
        resource.res.pitch2D.devPtr = (uintptr_t)planes[i].texels;
        resource.res.pitch2D.format = CU_AD_FORMAT_UNSIGNED_INT8;
        resource.res.pitch2D.numChannels = i == LUMA ? 1 : 2;
        resource.res.pitch2D.width = planes[i].width;
        resource.res.pitch2D.height = planes[i].height;
        resource.res.pitch2D.pitchInBytes = pitch;
        CU(cuTexObjectCreate, &textures[i], &resource, &sampling, NULL);
    }
}

static void describe_launches(by_hand *hand, slot_state *state) {
    for (int i = 0; i < KERNELS; i++) {
        plane *to = &hand->scaled[i == CHROMA ? CHROMA : LUMA];
        void **args = state->args[i];
        if (i == TO_RGBA) {
            args[0] = &state->result;
            args[1] = &to->width;
            args[2] = &to->height;
            args[3] = &hand->scaled_textures[LUMA];
            args[4] = &hand->scaled_textures[CHROMA];
        } else {
            args[0] = to;
            args[1] = &state->textures[i];
            args[2] = &hand->steps[0];
            args[3] = &hand->steps[1];
        }
        state->launches[i] =
            (CUDA_KERNEL_NODE_PARAMS){.func = hand->functions[i],
                                      .gridDimX = (to->width + BLOCK_WIDTH - 1) / BLOCK_WIDTH,
                                      .gridDimY = (to->height + BLOCK_HEIGHT - 1) / BLOCK_HEIGHT,
                                      .gridDimZ = 1,
                                      .blockDimX = BLOCK_WIDTH,
                                      .blockDimY = BLOCK_HEIGHT,
                                      .blockDimZ = 1,
                                      .kernelParams = args};
    }
}

/* The planes are scaled side by side, and the conversion follows both. */
static void build_graph(slot_state *state) {
    CU(cuGraphCreate, &state->graph, 0);
    for (int i = 0; i < KERNELS; i++)
        CU(cuGraphAddKernelNode, &state->nodes[i], state->graph, i == TO_RGBA ? state->nodes : NULL,
           i == TO_RGBA ? PLANES : 0, &state->launches[i]);
    CU(cuGraphInstantiateWithFlags, &state->exec, state->graph, 0);
}

pipeline *open_by_hand(const ring *frames, method how) {
    by_hand *hand = malloc(sizeof *hand);
    if (!hand)
        bench_give_up("a baseline", "out of memory");
    *hand = (by_hand){.base = {queue_by_hand, wait_by_hand, close_by_hand},
                      .how = how,
                      .steps = {(float)frames->from.width / (float)frames->to.width,
                                (float)frames->from.height / (float)frames->to.height}};
    CU(cuStreamCreate, &hand->stream, CU_STREAM_NON_BLOCKING);
    CU(cuModuleLoad, &hand->module, bench_module_path(SCALE_PLUGIN ".fatbin"));
    for (int i = 0; i < KERNELS; i++)
        CU(cuModuleGetFunction, &hand->functions[i], hand->module, symbols[i]);

    const uint32_t pitch = nv12_pitch(frames->to.width);
    CU(cuMemAlloc, &hand->scratch, (size_t)pitch * nv12_rows(frames->to.height));
    open_planes(hand->scratch, pitch, frames->to, hand->scaled, hand->scaled_textures);
    for (int slot = 0; slot < RING; slot++) {
        slot_state *state = &hand->slots[slot];
        plane source[PLANES];
        open_planes(frames->sources[slot], frames->pitch, frames->from, source, state->textures);
        state->result = frames->results[slot];
        CU(cuEventCreate, &state->done, CU_EVENT_DISABLE_TIMING);
        describe_launches(hand, state);
        if (how == GRAPH_FOR_EACH_SLOT || (how == ONE_GRAPH && slot == 0))
            build_graph(state);
    }
    return &hand->base;
}
