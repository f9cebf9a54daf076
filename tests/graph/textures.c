/* Textures, surfaces and tensor maps: their edges, and the descriptors that are refused. */
#include "../support/members.h"

TestSuite(textures, .init = open_planned_members, .fini = close_scene);

static cw_value bytes(size_t size) {
    return cw_buf(new_buffer(size, 0));
}

static cw_value texture_over(cw_graph *owner, cw_value memory) {
    return NEW_TEXTURE(owner, .memory = memory, .width = cw_u32(8), .height = cw_u32(2),
                       .format = CW_TEXEL_F32);
}

static void add_sample(cw_graph *owner, cw_value texture) {
    OK(cw_graph_add_kernel(
        owner, PROBE("sample", ONE_THREAD, CW_ARGS(bytes(4), texture, cw_f32(0), cw_f32(0))),
        NULL));
}

Test(textures, a_kernel_reads_the_memory_and_nothing_else) {
    const cw_value memory = graph_buffer(64);
    const cw_value texture = texture_over(graph, memory);
    OK(ADD(fill, .to = memory));
    add_sample(graph, texture);
    OK(ADD_PROBE("sample_member", CW_ARGS(CW_STRUCT(sampler, CW_FIELD(sampler, texture, texture),
                                                    CW_FIELD(sampler, out, bytes(4))))));
    OK(ADD(fill, .to = bytes(4)));
    OK(ADD(fill, .to = memory));
    SAME_TEXT(edges(), "1>2 1>3 2>5 3>5");
}

Test(textures, a_host_buffer_is_aligned_even_if_it_is_only_planned) {
    for (size_t size = 64; size < 200; size += 16)
        add_sample(
            graph,
            texture_over(graph, cw_host(cw_buffer_data(new_buffer(size, CW_BUFFER_HOST)), size)));
}

Test(textures, one_that_is_an_integer_or_is_in_a_constant_orders_everything) {
    OK(ADD(fill, .to = bytes(4)));
    add_sample(graph, cw_u64(1));
    OK(ADD(constant, .module = mod, .symbol = "stored_sampler",
           .value = CW_STRUCT(sampler, CW_FIELD(sampler, texture, texture_over(graph, bytes(64))),
                              CW_FIELD(sampler, out, bytes(4)))));
    OK(ADD_PROBE("sample_stored", .flags = 0));
    OK(ADD(fill, .to = bytes(4)));
    SAME_TEXT(edges(), "1>2 2>3 3>4 4>5");
}

Test(textures, one_that_the_kernel_computes_may_be_any) {
    OK(ADD(fill, .to = bytes(4)));
    OK(ADD_PROBE("fetch_from_next", CW_ARGS(bytes(4), texture_over(graph, bytes(64)))));
    SAME_TEXT(edges(), "1>2");
}

Test(textures, a_subgraphs_input_can_be_bound_to_one) {
    cw_graph *inner = new_graph();
    add_sample(inner, new_input(inner, "source", cw_texture_object(0, NULL)));
    const cw_value memory = bytes(64);
    OK(ADD(subgraph, .graph = inner, CW_BIND({"source", texture_over(graph, memory)})));
    OK(ADD(fill, .to = bytes(4)));
    OK(ADD(fill, .to = memory));
    SAME_TEXT(edges(), "2>4");
    FAILS(ADD(subgraph, .graph = inner, CW_BIND({"source", memory})), CW_E_MISMATCH,
          "takes a texture, not a buffer");
}

Test(textures, borrowed_objects_are_ordered_by_their_array) {
    static char arrays[2];
    OK(ADD_PROBE("paint", CW_ARGS(cw_surface_object(1, &arrays[0]), cw_f32(1))));
    OK(ADD_PROBE("paint", CW_ARGS(cw_surface_object(2, &arrays[1]), cw_f32(1))));
    add_sample(graph, cw_texture_object(3, &arrays[0]));
    add_sample(graph, new_input(graph, "source", cw_texture_object(4, &arrays[0])));
    OK(ADD(host, .callback = do_nothing, CW_USES(cw_surface_object(1, &arrays[0]))));
    SAME_TEXT(edges(), "1>3 1>4 3>5 4>5");

    FAILS(ADD_PROBE("paint", CW_ARGS(cw_surface_object(1, NULL), cw_f32(1))), CW_E_INVALID,
          "needs its CUarray");
    FAILS(ADD_PROBE("fetch", CW_ARGS(cw_texture_object(1, arrays), cw_u64(0))), CW_E_MISMATCH,
          "int*", "a texture");
    FAILS(ADD(copy, .to = bytes(8), .from = cw_texture_object(1, arrays)), CW_E_MISMATCH, ".from");
    FAILS(ADD_PROBE("paint", CW_ARGS(cw_slice(cw_surface_object(1, arrays), 0, 1), cw_f32(1))),
          CW_E_MISMATCH, "cw_slice");
}

static int leave_zeros(void *user, const cw_value *args, void *result) {
    (void)user, (void)args, (void)result;
    return 0;
}

Test(textures, a_tensor_map_has_the_access_that_the_kernel_makes_through_it) {
    static const char ptx[] =
        ".version 8.0\n.target sm_90\n.address_size 64\n"
        ".visible .entry copy(.param .align 64 .b8 maps[256]) {\n"
        "  .reg .b64 %from, %to; .reg .b32 %x; .shared .align 128 .b8 tile[256];\n"
        "  mov.b64 %from, maps; cvta.param.u64 %from, %from; add.s64 %to, %from, 128;\n"
        "  mov.b32 %x, 0;\n"
        "  cp.async.bulk.tensor.1d.shared::cluster.global.mbarrier::complete_tx::bytes\n"
        "      [tile], [%from, {%x}], [tile+128];\n"
        "  cp.async.bulk.tensor.1d.global.shared::cta.bulk_group [%to, {%x}], [tile];\n"
        "}\n";
    OK(cw_context_create(CW_DESC(context, .plan_for_sm = 90), &ctx));
    OK(cw_module_load_memory(ctx, ptx, sizeof ptx, NULL, &mod));
    graph = new_graph();
    cw_value maps[3];
    for (size_t i = 0; i < 3; i++)
        OK(cw_graph_add_derived(graph,
                                CW_DESC(derived, .callback = leave_zeros, CW_ARGS(bytes(64)),
                                        .kind = CW_VALUE_BYTES, .size = 128),
                                &maps[i]));
    static const size_t pairs[][2] = {{0, 1}, {0, 2}, {1, 1}};
    for (size_t i = 0; i < 3; i++) {
        const cw_field fields[] = {{0, maps[pairs[i][0]]}, {128, maps[pairs[i][1]]}};
        OK(ADD_PROBE("copy", CW_ARGS(cw_struct(NULL, 256, fields, 2))));
    }
    SAME_TEXT(edges(), "1>3");
    OK(ADD_PROBE("copy", CW_ARGS(cw_struct(NULL, 256, &(cw_field){0, maps[0]}, 1))));
    SAME_TEXT(edges(), "1>3 2>4 3>4");
    OK(cw_module_release(mod));
    OK(cw_context_release(ctx));
}

Test(textures, bad_fields_are_named) {
    const cw_value memory = bytes(4096);
    cw_value out;
#define TEXTURE(...) cw_graph_add_texture(graph, CW_DESC(texture, .name = "t", __VA_ARGS__), &out)
#define LINEAR(...) TEXTURE(.memory = memory, __VA_ARGS__)
#define PITCHED(...) LINEAR(.width = cw_u32(32), .height = cw_u32(4), __VA_ARGS__)
    FAILS(LINEAR(.format = 0), CW_E_INVALID, "texture 't': .format is 0");
    FAILS(LINEAR(.format = 9), CW_E_INVALID, ".format is 9");
    FAILS(LINEAR(.format = CW_TEXEL_U8, .channels = 3), CW_E_INVALID, ".channels is 3");
    FAILS(LINEAR(.format = CW_TEXEL_U8, .flags = 4), CW_E_UNSUPPORTED, ".flags");
    FAILS(LINEAR(.format = CW_TEXEL_U32, .flags = CW_TEXTURE_NORMALIZED_FLOAT), CW_E_MISMATCH,
          "8 or 16 bits");
    FAILS(LINEAR(.format = CW_TEXEL_F32, .filter = CW_FILTER_LINEAR), CW_E_MISMATCH,
          ".filter needs pitched");
    FAILS(LINEAR(.format = CW_TEXEL_F32, .pitch = cw_u32(32)), CW_E_MISMATCH,
          ".pitch needs pitched");
    FAILS(LINEAR(.format = CW_TEXEL_F32, .width = cw_u32(1025)), CW_E_MISMATCH,
          ".memory is 4096 bytes", "need 4100");
    FAILS(LINEAR(.format = CW_TEXEL_F32, .width = cw_i32(-1)), CW_E_INVALID, ".width is negative");
    FAILS(LINEAR(.format = CW_TEXEL_F32, .width = cw_f32(1)), CW_E_MISMATCH, ".width: an integer");
    FAILS(LINEAR(.format = CW_TEXEL_F32, .height = cw_u32(1)), CW_E_INVALID, "needs a .width");
    FAILS(LINEAR(.format = CW_TEXEL_U8, .width = cw_u32(32), .height = cw_u32(0)), CW_E_INVALID,
          ".height is 0");
    FAILS(LINEAR(.format = CW_TEXEL_U8, .width = cw_u32(32), .height = cw_u32(65001)), CW_E_LIMIT,
          ".height is 65001");
    FAILS(LINEAR(.format = CW_TEXEL_U8, .width = cw_u32(33), .height = cw_u32(1)), CW_E_MISMATCH,
          ".pitch is 33 bytes by default", "multiple of 32");
    FAILS(PITCHED(.format = CW_TEXEL_U8, .filter = CW_FILTER_LINEAR), CW_E_MISMATCH, ".filter",
          "floats");
    FAILS(PITCHED(.format = CW_TEXEL_U8, .filter = 2), CW_E_INVALID, ".filter is 2");
    FAILS(PITCHED(.format = CW_TEXEL_U8, .address_mode = {0, 4}), CW_E_INVALID,
          ".address_mode[1] is 4");
    FAILS(PITCHED(.format = CW_TEXEL_U8, .address_mode = {CW_ADDRESS_WRAP}), CW_E_MISMATCH,
          ".address_mode[0]", "NORMALIZED_COORDINATES");
    FAILS(PITCHED(.format = CW_TEXEL_U8, .channels = 2, .pitch = cw_u32(32)), CW_E_MISMATCH,
          ".pitch is 32 bytes", "takes 64");
    FAILS(PITCHED(.format = CW_TEXEL_U8, .pitch = cw_u32(1376)), CW_E_MISMATCH, "need 4160");
    OK(PITCHED(.format = CW_TEXEL_U8, .pitch = cw_u32(1344)));
    FAILS(TEXTURE(.format = CW_TEXEL_U8), CW_E_INVALID, ".memory: no value");
    FAILS(TEXTURE(.format = CW_TEXEL_U8, .memory = cw_slice(memory, 256, 64)), CW_E_MISMATCH,
          ".memory is misaligned by 256 bytes; a texture must start at a multiple of 512");
    FAILS(TEXTURE(.format = CW_TEXEL_U8, .memory = cw_var(symbol_of(mod, "settings"))),
          CW_E_INVALID, "__constant__");

    OK(TEXTURE(.format = CW_TEXEL_I32, .memory = memory,
               .width = new_input(graph, "width", cw_u32(0))));
    OK(ADD_PROBE("fetch", CW_ARGS(bytes(4), out), .enabled = cw_u8(0)));
    FAILS(ADD_PROBE("fetch", CW_ARGS(bytes(4), out)), CW_E_INVALID,
          "node 2 (kernel fetch): texture 't': .width is 0");
    OK(cw_graph_add_kernel(
        graph, PROBE("fetch", .threads = {cw_u32(0)}, .block = {1}, CW_ARGS(bytes(4), out)), NULL));
}

Test(textures, an_image_tells_which_kernels_a_node_can_identify) {
    static const struct {
        const char *kernel;
        uint32_t identifiable;
    } cases[] = {{"fetch", 1},           {"sample_member", 1}, {"paint", 1},
                 {"fetch_from_next", 0}, {"sample_stored", 0}, {"move", 0}};
    cw_image *image;
    OK(cw_image_open_file(built("modules/members.fatbin"), NULL, &image));
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        cw_match match;
        OK(cw_image_resolve(&image, 1, cases[i].kernel, &match, &(size_t){1}));
        cw_analysis_info info = {.struct_size = sizeof info};
        OK(cw_image_get_analysis(image, match.unit, match.index, &info));
        cr_assert_eq(info.identifiable, cases[i].identifiable, "%s", cases[i].kernel);
    }
    OK(cw_image_release(image));
}
