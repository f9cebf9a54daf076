/* The graph that the scale plugin builds, in a context that only plans. The plugin's host code is
 * linked into this program. */
#include "../../examples/effects/scaler.h"
#include "../support/scene.h"
#include "folder.h"

TestSuite(scaler, .init = open_planned_scene, .fini = close_scene);

/* The source is 101 x 51, and the result 67 x 35. */
enum { PITCH = 512, SOURCE_SIZE = PITCH * (51 + 26), RESULT_SIZE = 67 * 35 * 4 };

static cw_status add_scaler(cw_value source, uint32_t pitch, cw_value pixels) {
    const nv12_frame from = {new_input(graph, "source", source),
                             new_input(graph, "source_pitch", cw_u32(pitch)),
                             new_input(graph, "source_width", cw_u32(101)),
                             new_input(graph, "source_height", cw_u32(51))};
    const effect_frame to = {new_input(graph, "pixels", pixels),
                             new_input(graph, "width", cw_u32(67)),
                             new_input(graph, "height", cw_u32(35))};
    return scaler_plugin.build(graph, load_module("../" PLUGINS "scale.fatbin"), &from, &to);
}

static cw_value memory(size_t size) {
    return cw_buf(new_buffer(size, 0));
}

Test(scaler, the_planes_are_scaled_side_by_side) {
    OK(add_scaler(memory(SOURCE_SIZE), PITCH, memory(RESULT_SIZE)));
    SAME_TEXT(edges(), "1>3 2>3");
    OK(cw_graph_check(graph, NULL));
    SAME_TEXT(warnings, "");
}

Test(scaler, each_kernel_is_ordered_by_the_plane_that_it_samples) {
    const cw_value source = memory(SOURCE_SIZE);
    const cw_value luma = cw_slice(source, 0, (size_t)PITCH * 51);
    const cw_value last_chroma_row = cw_slice(source, SOURCE_SIZE - PITCH, PITCH);
    OK(ADD(fill, .to = last_chroma_row));
    OK(ADD(fill, .to = luma));
    OK(add_scaler(source, PITCH, memory(RESULT_SIZE))); /* luma is node 3, and chroma node 4 */
    OK(ADD(copy, .to = memory(luma.size), .from = luma));
    OK(ADD(fill, .to = last_chroma_row));
    SAME_TEXT(edges(), "2>3 1>4 3>5 4>5 2>6 4>7");
}

Test(scaler, an_odd_height_needs_its_last_chroma_row) {
    FAILS(add_scaler(memory(SOURCE_SIZE - PITCH), PITCH, memory(RESULT_SIZE)), CW_E_MISMATCH,
          "scale::chroma");
}

Test(scaler, a_pitch_that_misaligns_the_chroma_plane_is_refused) {
    FAILS(add_scaler(memory(SOURCE_SIZE), 128, memory(RESULT_SIZE)), CW_E_MISMATCH, "chroma",
          "512");
}
