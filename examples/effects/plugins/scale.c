/* Scales luma and chroma side by side into an NV12 frame of its own, and converts that to RGBA. */
#include "../scaler.h"
#include "plane.h"

/* ---- Values that follow the frames' sizes ---- */

static int half(void *user, const cw_value *args, void *result) {
    (void)user;
    *(uint32_t *)result = (args[0].as.u32 + 1) / 2;
    return 0;
}

static int product(void *user, const cw_value *args, void *result) {
    (void)user;
    *(uint64_t *)result = (uint64_t)args[0].as.u32 * args[1].as.u32;
    return 0;
}

static int ratio(void *user, const cw_value *args, void *result) {
    (void)user;
    *(float *)result = args[1].as.u32 ? (float)args[0].as.u32 / (float)args[1].as.u32 : 0;
    return 0;
}

static int pitch(void *user, const cw_value *args, void *result) {
    (void)user;
    *(uint32_t *)result = nv12_pitch(args[0].as.u32);
    return 0;
}

static int rows(void *user, const cw_value *args, void *result) {
    (void)user;
    *(uint32_t *)result = nv12_rows(args[0].as.u32);
    return 0;
}

/* Makes `*out` stand for function(...), whose result is a CW_VALUE_`type`. */
#define DERIVE(graph, out, type, function, ...)                                    \
    cw_graph_add_derived(graph,                                                    \
                         CW_DESC(derived, .name = #function, .callback = function, \
                                 .kind = CW_VALUE_##type, CW_ARGS(__VA_ARGS__)),   \
                         out)

/* ---- Frames and their planes ---- */

/* What stands for each member of a `plane`, and a texture over it. */
typedef struct plane_values {
    cw_value texels, pitch, width, height;
    cw_value texture;
} plane_values;

typedef struct planes {
    plane_values luma, chroma;
} planes;

static cw_status add_texture(cw_graph *graph, const char *name, uint32_t channels,
                             plane_values *of) {
    return cw_graph_add_texture(graph,
                                CW_DESC(texture, .name = name, .memory = of->texels,
                                        .width = of->width, .height = of->height,
                                        .pitch = of->pitch, .format = CW_TEXEL_U8,
                                        .channels = channels, .filter = CW_FILTER_LINEAR,
                                        .flags = CW_TEXTURE_NORMALIZED_FLOAT),
                                &of->texture);
}

static cw_status add_planes(cw_graph *graph, const nv12_frame *frame, planes *out) {
    plane_values luma = {.pitch = frame->pitch, .width = frame->width, .height = frame->height};
    plane_values chroma = {.pitch = frame->pitch};
    EFFECT_TRY(DERIVE(graph, &chroma.width, U32, half, luma.width));
    EFFECT_TRY(DERIVE(graph, &chroma.height, U32, half, luma.height));

    cw_value luma_size;
    cw_value chroma_size;
    EFFECT_TRY(DERIVE(graph, &luma_size, U64, product, luma.pitch, luma.height));
    EFFECT_TRY(DERIVE(graph, &chroma_size, U64, product, chroma.pitch, chroma.height));
    EFFECT_TRY(cw_graph_add_slice(graph, frame->memory, cw_u64(0), luma_size, &luma.texels));
    EFFECT_TRY(cw_graph_add_slice(graph, frame->memory, luma_size, chroma_size, &chroma.texels));

    *out = (planes){luma, chroma};
    EFFECT_TRY(add_texture(graph, "luma", 1, &out->luma));
    return add_texture(graph, "chroma", 2, &out->chroma);
}

/* Makes an NV12 frame in an array, which follows the size of `like`. */
static cw_status add_scratch(cw_graph *graph, const effect_frame *like, nv12_frame *out) {
    *out = (nv12_frame){.width = like->width, .height = like->height};
    cw_value row_count;
    EFFECT_TRY(DERIVE(graph, &out->pitch, U32, pitch, like->width));
    EFFECT_TRY(DERIVE(graph, &row_count, U32, rows, like->height));
    return cw_graph_add_array(
        graph, CW_DESC(array, .name = "scaled", .item_size = 1, .counts = {out->pitch, row_count}),
        &out->memory);
}

/* ---- The nodes ---- */

static cw_status add_resize(cw_graph *graph, cw_module *module, const char *kernel,
                            const plane_values *to, cw_value from, const cw_value steps[2]) {
    const cw_value target =
        CW_STRUCT(plane, CW_FIELD(plane, texels, to->texels), CW_FIELD(plane, pitch, to->pitch),
                  CW_FIELD(plane, width, to->width), CW_FIELD(plane, height, to->height));
    return cw_graph_add_kernel(graph,
                               CW_DESC(kernel, .module = module, .kernel = kernel, .block = {32, 8},
                                       .threads = {to->width, to->height},
                                       CW_ARGS(target, from, steps[0], steps[1])),
                               NULL);
}

static cw_status build(cw_graph *graph, cw_module *module, const nv12_frame *from,
                       const effect_frame *to) {
    nv12_frame scratch;
    planes source;
    planes scaled;
    EFFECT_TRY(add_scratch(graph, to, &scratch));
    EFFECT_TRY(add_planes(graph, from, &source));
    EFFECT_TRY(add_planes(graph, &scratch, &scaled));

    /* Chroma takes luma's steps too, or the planes would drift apart at an odd size. */
    cw_value steps[2];
    EFFECT_TRY(DERIVE(graph, &steps[0], F32, ratio, from->width, to->width));
    EFFECT_TRY(DERIVE(graph, &steps[1], F32, ratio, from->height, to->height));
    EFFECT_TRY(add_resize(graph, module, "scale::luma", &scaled.luma, source.luma.texture, steps));
    EFFECT_TRY(
        add_resize(graph, module, "scale::chroma", &scaled.chroma, source.chroma.texture, steps));

    return cw_graph_add_kernel(graph,
                               CW_DESC(kernel, .module = module, .kernel = "scale::to_rgba",
                                       .block = {32, 8}, .threads = {to->width, to->height},
                                       CW_ARGS(to->pixels, to->width, to->height,
                                               scaled.luma.texture, scaled.chroma.texture)),
                               NULL);
}

const scaler scaler_plugin = {EFFECT_VERSION, "resizes NV12 frames with a bilinear filter", build};
