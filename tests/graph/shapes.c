/* The checks of rectangles and of clusters. */
#include "../support/scene.h"

TestSuite(shapes, .init = open_planned_scene, .fini = close_scene);

#define RECT(its_width, its_height) .width = cw_i32(its_width), .height = cw_i32(its_height)

Test(shapes, a_2d_copy_has_to_fit_both_sides) {
    const cw_value small = graph_buffer(28);
    const cw_value large = graph_buffer(100);
#define COPY(...) ADD(copy, .to = small, .from = large, __VA_ARGS__)
    OK(COPY(RECT(8, 3), .to_pitch = cw_u8(10), .from_pitch = cw_u64(46)));
    FAILS(COPY(RECT(8, 3), .to_pitch = cw_i32(11)), CW_E_MISMATCH, ".to is 28 bytes", "need 30");
    FAILS(COPY(RECT(8, 3), .from_pitch = cw_i32(47)), CW_E_MISMATCH, ".from is 100 bytes");
    FAILS(COPY(RECT(8, 3), .from_pitch = cw_i32(2)), CW_E_MISMATCH, ".from_pitch is 2, less than");
    FAILS(COPY(RECT(8, -3)), CW_E_INVALID, ".height is negative");
    FAILS(COPY(.width = cw_u64(UINT64_MAX), .height = cw_u64(2)), CW_E_LIMIT, ".width");
    FAILS(COPY(.to_pitch = cw_i32(8)), CW_E_INVALID, ".width: no value");
    FAILS(COPY(.width = cw_f32(8), .height = cw_i32(1)), CW_E_MISMATCH, ".width: an integer");
}

Test(shapes, a_2d_fill_holds_whole_aligned_values) {
    const cw_value image = graph_buffer(100);
#define FILL(...) ADD(fill, .to = image, .value = cw_f32(1), __VA_ARGS__)
    OK(FILL(RECT(8, 3), .pitch = cw_i32(44)));
    FAILS(FILL(RECT(6, 3), .pitch = cw_i32(44)), CW_E_MISMATCH, ".width is 6 bytes");
    FAILS(FILL(RECT(8, 3), .pitch = cw_i32(42)), CW_E_MISMATCH, ".pitch is not aligned");
    FAILS(FILL(RECT(8, 3), .pitch = cw_i32(48)), CW_E_MISMATCH, "need 104");
}

Test(shapes, a_2d_copy_within_one_image_is_refused_only_if_it_overlaps) {
    enum { PITCH = 7, HEIGHT = 3, FROM = 30, SPAN = PITCH * HEIGHT };
    const cw_value image = graph_buffer(100);
    for (int width = 1; width <= PITCH; width++) {
        for (size_t to = 0; to < 60; to++) {
            bool shared = false;
            for (size_t a = 0; a < SPAN; a++)
                for (size_t b = 0; b < SPAN; b++)
                    shared |= a % PITCH < (size_t)width && b % PITCH < (size_t)width &&
                              to + a == FROM + b;
            const cw_status status =
                ADD(copy, .to = cw_slice(image, to, SPAN), .from = cw_slice(image, FROM, SPAN),
                    RECT(width, HEIGHT), .to_pitch = cw_i32(PITCH), .from_pitch = cw_i32(PITCH));
            cr_assert_eq(status, shared ? CW_E_INVALID : CW_OK, "width %d, to %zu", width, to);
        }
    }
}

Test(shapes, a_cluster_divides_the_grid_on_a_device_that_has_them) {
    static const char ptx[] = ".version 8.0\n.target sm_90\n.address_size 64\n"
                              ".visible .entry free() { ret; }\n"
                              ".visible .entry pairs() .reqnctapercluster 2, 1, 1 { ret; }\n";
    static const char old[] =
        ".version 7.0\n.target sm_80\n.address_size 64\n.visible .entry free() { ret; }\n";
    for (uint32_t sm = 80; sm <= 90; sm += 10) {
        cw_context *context;
        cw_module *module;
        cw_graph *owner;
        OK(cw_context_create(CW_DESC(context, .plan_for_sm = sm), &context));
        OK(cw_module_load_memory(context, sm == 90 ? ptx : old, sm == 90 ? sizeof ptx : sizeof old,
                                 NULL, &module));
        OK(cw_graph_create(context, NULL, &owner));
#define KERNEL(name, ...) \
    ADD_TO(owner, kernel, .module = module, .kernel = name, .block = {1}, __VA_ARGS__)
        if (sm == 80) {
            FAILS(KERNEL("free", .grid = {2}, .cluster = {2}), CW_E_UNSUPPORTED,
                  "node 1 (kernel free)", "sm_80 does not support clusters");
        } else {
            OK(KERNEL("free", .grid = {4, 6}, .cluster = {2, 3}));
            OK(KERNEL("pairs", .grid = {4}, .cluster = {2}));
            FAILS(KERNEL("free", .grid = {4, 5}, .cluster = {2, 3}), CW_E_MISMATCH, "5 blocks",
                  "not a multiple of the cluster size 3");
            FAILS(KERNEL("free", .grid = {6, 6}, .cluster = {6, 3}), CW_E_LIMIT, "18 blocks");
            FAILS(KERNEL("pairs", .grid = {4}, .cluster = {4}), CW_E_MISMATCH, "built for 2x1x1");
        }
        OK(cw_graph_release(owner));
        OK(cw_module_release(module));
        OK(cw_context_release(context));
    }
}

#define ARRAY(...) cw_graph_add_array(graph, CW_DESC(array, .name = "tmp", __VA_ARGS__), &array)

Test(shapes, an_array_is_as_large_as_its_counts_say) {
    cw_value array;
    OK(ARRAY(.item_size = 4, .counts = {new_input(graph, "width", cw_i32(3)), cw_u8(5)}));
    OK(ADD(copy, .to = array, .from = graph_buffer(60)));
    OK(ADD(fill, .to = cw_slice(cw_slice(array, 50, 10), 9, 1)));
    SAME_TEXT(edges(), "1>2");
    FAILS(ADD(copy, .to = array, .from = graph_buffer(64)), CW_E_MISMATCH, ".to is 60 bytes");
    FAILS(ADD(fill, .to = cw_slice(array, 57, 4)), CW_E_MISMATCH, "array 'tmp'", "ends at 61");
    FAILS(ADD(fill, .to = cw_slice(array, SIZE_MAX, 2)), CW_E_MISMATCH, "does not fit");
    cw_value input;
    FAILS(cw_graph_add_input(graph, "m", array, &input), CW_E_INVALID, "an array");

    FAILS(ARRAY(.counts = {cw_u8(1)}), CW_E_INVALID, "array 'tmp': .item_size");
    FAILS(ARRAY(.item_size = 1), CW_E_INVALID, ".counts[0]");
    FAILS(ARRAY(.item_size = 1, .counts = {cw_f32(1)}), CW_E_MISMATCH, "an integer");
    FAILS(ARRAY(.item_size = 1, .counts = {cw_u8(1), cw_i8(-1)}), CW_E_INVALID,
          ".counts[1] is negative");
    FAILS(ARRAY(.item_size = 4, .counts = {cw_u64(UINT64_C(1) << 62)}), CW_E_LIMIT, "16 TiB");
}
