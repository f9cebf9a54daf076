/* Textures over memory, and borrowed objects over CUDA arrays. */
#include "../support/members.h"
#include "../support/texture.h"

TestSuite(textures, .init = open_gpu_members, .fini = close_scene);

static float read_float(cw_buffer *buffer, size_t index) {
    float value;
    OK(cw_buffer_read(buffer, index * sizeof value, &value, sizeof value));
    return value;
}

Test(textures, filters_and_address_modes_give_the_texels_that_cuda_defines) {
    static const float texels[2][8] = {{10, 20, 30, 40}, {50, 60, 70, 80}};
    static const struct {
        uint32_t filter, mode, flags;
        float x, y, wanted;
    } cases[] = {
        {CW_FILTER_POINT, CW_ADDRESS_CLAMP, 0, 2.5F, 1.5F, 70},
        {CW_FILTER_LINEAR, CW_ADDRESS_CLAMP, 0, 1, 1, 35},
        {CW_FILTER_POINT, CW_ADDRESS_CLAMP, 0, 9, 0.5F, 40},
        {CW_FILTER_POINT, CW_ADDRESS_BORDER, 0, 4.5F, 0.5F, 0},
        {CW_FILTER_POINT, CW_ADDRESS_BORDER, 0, 0.5F, 9, 50},
        {CW_FILTER_POINT, CW_ADDRESS_WRAP, CW_TEXTURE_NORMALIZED_COORDINATES, 1.125F, 0.25F, 10},
        {CW_FILTER_POINT, CW_ADDRESS_MIRROR, CW_TEXTURE_NORMALIZED_COORDINATES, 1.125F, 0.25F, 40}};
    const cw_value memory = graph_buffer(sizeof texels);
    cw_buffer *out = new_buffer(4 * CW_COUNT_OF(cases), 0);
    OK(ADD(copy, .to = memory, .from = cw_bytes(texels, sizeof texels)));
    for (size_t i = 0; i < CW_COUNT_OF(cases); i++) {
        const cw_value texture =
            NEW_TEXTURE(graph, .memory = memory, .width = cw_u32(4), .height = cw_u32(2),
                        .pitch = cw_u32(32), .format = CW_TEXEL_F32, .filter = cases[i].filter,
                        .address_mode = {cases[i].mode}, .flags = cases[i].flags);
        OK(ADD_PROBE("sample",
                     CW_ARGS(word_of(out, i), texture, cw_f32(cases[i].x), cw_f32(cases[i].y))));
    }
    for (int checked = 0; checked < 2; checked++) {
        run(checked ? instantiate_checked(graph) : instantiate(graph));
        for (size_t i = 0; i < CW_COUNT_OF(cases); i++)
            cr_assert_eq(read_float(out, i), cases[i].wanted, "case %zu gave %g", i,
                         (double)read_float(out, i));
    }
}

Test(textures, narrow_formats_are_read_as_floats) {
    static const struct {
        uint32_t format, flags, bits;
        float wanted[2];
    } cases[] = {{CW_TEXEL_U8, CW_TEXTURE_NORMALIZED_FLOAT, 0xff00, {0, 1}},
                 {CW_TEXEL_I8, CW_TEXTURE_NORMALIZED_FLOAT, 0x7f81, {-1, 1}},
                 {CW_TEXEL_U16, CW_TEXTURE_NORMALIZED_FLOAT, 0x0000ffff, {1, 0}},
                 {CW_TEXEL_I16, CW_TEXTURE_NORMALIZED_FLOAT, 0x80017fff, {1, -1}},
                 {CW_TEXEL_F16, 0, 0xc0003800, {0.5F, -2}}};
    cw_buffer *out = new_buffer(8 * CW_COUNT_OF(cases), 0);
    for (size_t i = 0; i < CW_COUNT_OF(cases); i++) {
        const cw_value memory = graph_buffer(32);
        OK(ADD(fill, .to = memory, .value = cw_u32(cases[i].bits)));
        const cw_value texture = NEW_TEXTURE(
            graph, .memory = memory, .width = cw_u32(1), .height = cw_u32(1), .pitch = cw_u32(32),
            .format = cases[i].format, .channels = 2, .flags = cases[i].flags);
        OK(ADD_PROBE("sample_pair", CW_ARGS(cw_slice(cw_buf(out), 8 * i, 8), texture, cw_f32(0.5F),
                                            cw_f32(0.5F))));
    }
    run(instantiate(graph));
    for (size_t i = 0; i < 2 * CW_COUNT_OF(cases); i++)
        cr_assert_eq(read_float(out, i), cases[i / 2].wanted[i % 2], "value %zu is %g", i,
                     (double)read_float(out, i));
}

static PFN_cuTexObjectCreate_v5000 real_create;
static unsigned created;

static CUresult count_texture(CUtexObject *out, const CUDA_RESOURCE_DESC *resource,
                              const CUDA_TEXTURE_DESC *desc, const CUDA_RESOURCE_VIEW_DESC *view) {
    created++;
    return real_create(out, resource, desc, view);
}

/* The larger ring has more frames than an exec keeps textures for, and its launches queue up. */
Test(textures, a_ring_creates_each_once_and_queued_launches_keep_theirs) {
    enum { SMALL = 8, LARGE = 300 };
    real_create = cw_cuda.cuTexObjectCreate;
    cw_cuda.cuTexObjectCreate = count_texture;
    cw_buffer *frames = new_buffer((size_t)LARGE * 512, 0);
    cw_buffer *out = new_buffer(LARGE * sizeof(int), 0);
    const cw_value frame = new_input(graph, "frame", cw_unset());
    const cw_value number = new_input(graph, "number", cw_i32(0));
    const cw_value to = new_input(graph, "to", cw_unset());
    OK(ADD(fill, .to = frame, .value = number));
    OK(ADD_PROBE("fetch",
                 CW_ARGS(to, NEW_TEXTURE(graph, .memory = frame, .format = CW_TEXEL_I32))));
    cw_exec *exec = instantiate(graph);
    for (size_t ring = SMALL; ring <= LARGE; ring += LARGE - SMALL) {
        for (size_t i = 0; i < LARGE; i++) {
            OK(cw_exec_set(exec, frame, cw_slice(cw_buf(frames), i % ring * 512, 512)));
            OK(cw_exec_set(exec, number, cw_i32((int)(ring + i))));
            OK(cw_exec_set(exec, to, word_of(out, i)));
            OK(cw_exec_launch(exec, NULL, NULL));
        }
        for (size_t i = 0; i < LARGE; i++)
            cr_assert_eq(read_int(out, i), (int)(ring + i));
        cr_assert_eq(created, ring);
    }
    OK(cw_exec_set(exec, frame, cw_slice(cw_buf(frames), 4, 512)));
    FAILS(cw_exec_launch(exec, NULL, NULL), CW_E_MISMATCH,
          "node 2 (kernel fetch): a texture: .memory is misaligned by 4 bytes");
}

Test(textures, one_in_a_constant_follows_its_array) {
    const cw_value rows = new_input(graph, "rows", cw_u32(1));
    const cw_value level = new_input(graph, "level", cw_f32(1));
    cw_value array;
    OK(cw_graph_add_array(graph, CW_DESC(array, .item_size = 1024, .counts = {rows}), &array));
    const cw_value texture = NEW_TEXTURE(graph, .memory = array, .width = cw_u32(256),
                                         .height = rows, .format = CW_TEXEL_F32);
    cw_buffer *out = new_buffer(4, 0);
    OK(ADD(constant, .module = mod, .symbol = "stored_sampler",
           .value = CW_STRUCT(sampler, CW_FIELD(sampler, texture, texture),
                              CW_FIELD(sampler, out, cw_buf(out)))));
    OK(ADD(fill, .to = array, .value = level));
    OK(ADD_PROBE("sample_stored", .flags = 0));
    cw_exec *exec = instantiate(graph);
    for (uint32_t size = 1; size <= 4096; size *= 16) {
        OK(cw_exec_set(exec, rows, cw_u32(size)));
        OK(cw_exec_set(exec, level, cw_f32((float)size)));
        run(exec);
        cr_assert_eq(read_float(out, 0), (float)size);
    }
    OK(cw_exec_set(exec, rows, cw_u32(70000)));
    FAILS(cw_exec_launch(exec, NULL, NULL), CW_E_LIMIT, ".height is 70000");
}

Test(textures, one_may_be_empty_while_its_kernel_has_no_threads) {
    const cw_value count = new_input(graph, "count", cw_u32(0));
    cw_value array;
    OK(cw_graph_add_array(graph, CW_DESC(array, .item_size = 4, .counts = {count}), &array));
    cw_buffer *out = new_buffer(4, 0);
    OK(ADD(fill, .to = array, .value = count));
    OK(cw_graph_add_kernel(
        graph,
        PROBE("fetch", .threads = {count}, .block = {1},
              CW_ARGS(cw_buf(out), NEW_TEXTURE(graph, .memory = array, .format = CW_TEXEL_I32))),
        NULL));
    cw_exec *exec = instantiate(graph);
    static const int counts[][2] = {{0, 0}, {3, 3}, {0, 3}, {5000, 5000}};
    for (size_t i = 0; i < CW_COUNT_OF(counts); i++) {
        OK(cw_exec_set(exec, count, cw_u32((uint32_t)counts[i][0])));
        run(exec);
        cr_assert_eq(read_int(out, 0), counts[i][1]);
    }
}

Test(textures, a_surface_write_comes_before_a_read_of_the_same_array) {
    PFN_cuArray3DCreate_v3020 create_array;
    PFN_cuSurfObjectCreate_v5000 create_surface;
    find_driver_function("cuArray3DCreate_v2", &create_array);
    find_driver_function("cuSurfObjectCreate", &create_surface);
    OK(CW_CU(cuCtxPushCurrent, ctx->handle));
    CUarray arrays[2];
    cw_value surfaces[2];
    cw_value textures[2];
    for (size_t i = 0; i < 2; i++) {
        const CUDA_ARRAY3D_DESCRIPTOR shape = {
            4, 4, 0, CU_AD_FORMAT_FLOAT, 1, CUDA_ARRAY3D_SURFACE_LDST};
        cr_assert_eq(create_array(&arrays[i], &shape), CUDA_SUCCESS);
        CUarray array = arrays[i];
        CUDA_RESOURCE_DESC resource;
        memset(&resource, 0, sizeof resource);
        resource.res.array.hArray = array;
        CUsurfObject surface;
        cr_assert_eq(create_surface(&surface, &resource), CUDA_SUCCESS);
        surfaces[i] = cw_surface_object(surface, array);
        textures[i] = cw_texture_object(create_texture(ctx, &resource), array);
    }
    cw_buffer *out = new_buffer(4, 0);
    const cw_value target = new_input(graph, "target", surfaces[0]);
    const cw_value value = new_input(graph, "value", cw_f32(1));
    const cw_value source = new_input(graph, "source", textures[1]);
    OK(ADD_PROBE("paint", CW_ARGS(target, value)));
    OK(ADD_PROBE("sample", CW_ARGS(cw_buf(out), source, cw_f32(0.5F), cw_f32(0.5F))));
    SAME_TEXT(edges(), "");
    cw_exec *exec = instantiate(graph);
    for (size_t i = 0; i < 6; i++) {
        OK(cw_exec_set(exec, target, surfaces[i % 2]));
        OK(cw_exec_set(exec, source, textures[i % 2]));
        OK(cw_exec_set(exec, value, cw_f32((float)i + 2)));
        run(exec);
        cr_assert_eq(read_float(out, 0), (float)i + 2);
    }
    PFN_cuArrayDestroy_v2000 destroy_array;
    find_driver_function("cuArrayDestroy", &destroy_array);
    for (size_t i = 0; i < 2; i++)
        cr_assert_eq(destroy_array(arrays[i]), CUDA_SUCCESS);
}
