#include "../effect.h"

static cw_status add_pass(cw_graph *graph, cw_module *module, const effect_frame *frame,
                          const char *kernel, cw_value to, cw_value from) {
    return cw_graph_add_kernel(graph,
                               CW_DESC(kernel, .module = module, .kernel = kernel, .block = {32, 8},
                                       .threads = {frame->width, frame->height},
                                       CW_ARGS(to, from, frame->width, frame->height)),
                               NULL);
}

static cw_status build(cw_graph *graph, cw_module *module, const effect_frame *frame) {
    cw_value scratch;
    EFFECT_TRY(cw_graph_add_array(
        graph, CW_DESC(array, .item_size = 4, .counts = {frame->width, frame->height}), &scratch));
    EFFECT_TRY(effect_add_parameter(graph, module, "radius", cw_u32(2)));
    EFFECT_TRY(add_pass(graph, module, frame, "blur::rows", scratch, frame->pixels));
    return add_pass(graph, module, frame, "blur::columns", frame->pixels, scratch);
}

const effect effect_plugin = {EFFECT_VERSION, "softens, over up to 64 pixels each way", build};
