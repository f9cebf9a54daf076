/* Kernels run in program order through memory that no argument shows, with no annotations. The
 * kernels are those of tests/modules/inference/indirect.cu, where the earlier node is always the
 * slow one.
 */
#include "../support/scene.h"
#include "../support/texture.h"

enum { ROW = 32, ROW_BYTES = ROW * sizeof(int), FRAMES = 60 };

typedef struct view {
    int value;
    int padding;
    uint64_t data;
} view;

static const char *const formats[] = {"inference/indirect.fatbin", "inference/indirect.ptx",
                                      "inference/indirect.cubin"};
enum { WITH_PTX = 2, ALL = 3 };
#define FOR_EACH_FORMAT(count) for (size_t i_ = 0; i_ < (count) && start(formats[i_]); i_++)

static const char *format;
static cw_buffer *hidden; /* the memory that the kernels reach indirectly */
static cw_buffer *result;
static cw_value value; /* an input, which is to arrive in `result` */

static bool start(const char *file) {
    format = file;
    mod = load_module(file);
    graph = new_graph();
    hidden = new_buffer(ROW_BYTES, 0);
    result = new_buffer(ROW_BYTES, 0);
    value = new_input(graph, "value", cw_i32(1));
    return true;
}

static void open_all(void) {
    open_gpu_scene();
    cr_assert_eq(cw_cuda.cuCtxPushCurrent(ctx->handle), CUDA_SUCCESS);
    start(formats[0]);
}

TestSuite(inference, .init = open_all, .fini = close_scene);

#define ADD_ROW(name, ...) \
    cw_graph_add_kernel(graph, PROBE(name, .grid = {1}, .block = {ROW}, __VA_ARGS__), NULL)
#define LAUNCH(stream, name, ...) cw_launch(PROBE(name, ONE_THREAD, __VA_ARGS__), stream)
#define BYTES_OF(object) cw_bytes(&(object), sizeof(object))

static view view_of(cw_buffer *buffer, int number) {
    return (view){.value = number, .data = cw_buffer_address(buffer)};
}

/* Kernels of one unit may be ordered by its variables, which would hide a missing edge. */
static void change_module(void) {
    mod = load_module(format);
}

static void add_copy_to_result(cw_buffer *from) {
    OK(ADD(copy, .to = cw_buf(result), .from = cw_buf(from)));
}

static void point_at(const char *pointer, cw_buffer *buffer) {
    const uint64_t address = cw_buffer_address(buffer);
    OK(cw_symbol_write(symbol_of(mod, pointer), &address, sizeof address));
}

static void store_in_another_graph(const char *pointer, cw_value memory) {
    cw_graph *setup = new_graph();
    OK(ADD_TO(setup, constant, .module = mod, .symbol = pointer, .value = memory));
    run(instantiate(setup));
}

/* Its entry 1 points to the buffer. */
static cw_value table_of(cw_buffer *buffer) {
    const uint64_t entries[] = {0, cw_buffer_address(buffer)};
    cw_buffer *table = new_buffer(sizeof entries, 0);
    OK(cw_buffer_write(table, 0, entries, sizeof entries));
    return cw_buf(table);
}

/* Every launch has a new value, so that what an earlier one left behind is wrong. */
static void expect_value(cw_exec *exec, int added, int launches) {
    static int latest = 100;
    for (int i = 0; i < launches; i++) {
        latest += 100;
        OK(cw_exec_set(exec, value, cw_i32(latest)));
        run(exec);
        const int got = read_int(result, 0);
        cr_assert_eq(got, latest + added, "%s, launch %d: %d, not %d", format, i, got,
                     latest + added);
    }
}

#define EXPECT_RESULT(wanted) \
    cr_assert_eq(read_int(result, 0), wanted, "%s: %d, not %d", format, read_int(result, 0), wanted)

/* ---- Structs and integers ---- */

Test(inference, a_write_through_a_pointer_in_a_struct_is_waited_for) {
    FOR_EACH_FORMAT (ALL) {
        const view given = view_of(hidden, 7);
        OK(ADD_PROBE("slow_store_in_view", CW_ARGS(BYTES_OF(given))));
        add_copy_to_result(hidden);
        run(instantiate(graph));
        EXPECT_RESULT(7);
    }
}

Test(inference, a_read_through_a_pointer_in_a_struct_ends_before_the_next_write) {
    FOR_EACH_FORMAT (ALL) {
        const view given = view_of(hidden, 0);
        OK(ADD(fill, .to = cw_buf(hidden), .value = value));
        OK(ADD_PROBE("slow_load_from_view", CW_ARGS(cw_buf(result), BYTES_OF(given))));
        OK(ADD(fill, .to = cw_buf(hidden)));
        expect_value(instantiate(graph), 0, 3);
    }
}

Test(inference, an_address_that_is_given_as_an_integer_is_waited_for) {
    FOR_EACH_FORMAT (ALL) {
        OK(ADD_PROBE("slow_store", CW_ARGS(cw_buf(hidden), value)));
        change_module();
        OK(ADD_PROBE("load", CW_ARGS(cw_buf(result), cw_u64(cw_buffer_address(hidden)))));
        expect_value(instantiate(graph), 0, 3);
    }
}

Test(inference, a_struct_input_is_recognized_again_when_it_changes) {
    FOR_EACH_FORMAT (ALL) {
        cw_buffer *elsewhere = new_buffer(ROW_BYTES, 0);
        view given = view_of(elsewhere, 1);
        const cw_value input = new_input(graph, "view", BYTES_OF(given));
        OK(ADD_PROBE("slow_store_in_view", CW_ARGS(input)));
        add_copy_to_result(hidden);
        SAME_TEXT(edges(), "");
        cw_exec *exec = instantiate(graph);
        for (int i = 0; i < 6; i++) {
            given = view_of(i % 2 ? hidden : elsewhere, i);
            OK(cw_exec_set(exec, input, BYTES_OF(given)));
            run(exec);
            EXPECT_RESULT(i % 2 || !i ? i : i - 1);
        }
    }
}

Test(inference, a_pointer_to_a_buffer_that_did_not_exist_at_instantiation_is_recognized) {
    FOR_EACH_FORMAT (ALL) {
        view given = view_of(hidden, 1);
        const cw_value input = new_input(graph, "view", BYTES_OF(given));
        OK(ADD_PROBE("slow_store_in_view", CW_ARGS(input)));
        change_module();
        OK(ADD_PROBE("load_from_view", CW_ARGS(cw_buf(result), input)));
        cw_exec *exec = instantiate(graph);
        run(exec);
        given = view_of(new_buffer(ROW_BYTES, 0), 2);
        OK(cw_exec_set(exec, input, BYTES_OF(given)));
        run(exec);
        EXPECT_RESULT(2);
    }
}

/* ---- Pointers in variables ---- */

static const struct {
    const char *pointer;
    const char *slow_kernel;
    const char *short_kernel;
} pointers[] = {
    {"constant_pointer", "slow_store_through_constant", "store_through_constant"},
    {"device_pointer", "slow_store_through_device", "store_through_device"},
};

Test(inference, a_pointer_that_cw_symbol_write_stored_is_followed) {
    for (size_t i = 0; i < CW_COUNT_OF(pointers); i++) {
        FOR_EACH_FORMAT (ALL) {
            point_at(pointers[i].pointer, hidden);
            OK(ADD_PROBE(pointers[i].slow_kernel, CW_ARGS(value)));
            add_copy_to_result(hidden);
            expect_value(instantiate(graph), 0, 3);
        }
    }
}

Test(inference, a_pointer_that_another_graph_stored_is_followed) {
    for (size_t i = 0; i < CW_COUNT_OF(pointers); i++) {
        FOR_EACH_FORMAT (ALL) {
            store_in_another_graph(pointers[i].pointer, cw_buf(hidden));
            OK(LAUNCH(new_stream(), pointers[i].slow_kernel, CW_ARGS(cw_i32(5))));
            cr_assert_eq(read_int(hidden, 0), 5, "%s, %s", format, pointers[i].pointer);

            OK(ADD_PROBE(pointers[i].slow_kernel, CW_ARGS(value)));
            add_copy_to_result(hidden);
            expect_value(instantiate(graph), 0, 3);
        }
    }
}

Test(inference, a_pointer_is_recognized_again_after_a_later_write) {
    for (size_t i = 0; i < CW_COUNT_OF(pointers); i++) {
        FOR_EACH_FORMAT (ALL) {
            cw_buffer *elsewhere = new_buffer(ROW_BYTES, 0);
            point_at(pointers[i].pointer, elsewhere);
            OK(ADD_PROBE(pointers[i].slow_kernel, CW_ARGS(value)));
            add_copy_to_result(hidden);
            cw_exec *exec = instantiate(graph);
            run(exec);
            point_at(pointers[i].pointer, hidden);
            expect_value(exec, 0, 2);

            point_at(pointers[i].pointer, elsewhere);
            run(exec);
            store_in_another_graph(pointers[i].pointer, cw_buf(hidden));
            expect_value(exec, 0, 2);
        }
    }
}

Test(inference, a_pointer_that_a_kernel_stored_is_followed) {
    for (size_t i = 0; i < CW_COUNT_OF(pointers); i++) {
        FOR_EACH_FORMAT (WITH_PTX) {
            point_at(pointers[i].pointer, new_buffer(ROW_BYTES, 0));
            OK(ADD_PROBE(pointers[i].slow_kernel, CW_ARGS(value)));
            add_copy_to_result(hidden);
            cw_exec *exec = instantiate(graph);
            run(exec);
            OK(LAUNCH(NULL, "store_address",
                      CW_ARGS(cw_var(symbol_of(mod, pointers[i].pointer)), cw_buf(hidden))));
            expect_value(exec, 0, 2);
        }
    }
}

/* A kernel may load a constant before its griddepcontrol.wait. */
Test(inference, with_pdl_a_constant_that_is_written_through_a_stored_pointer_is_never_stale) {
    enum { PAIRS = ROW };
    if (!(ctx->features & CW_FEATURE_OVERLAP))
        cr_skip_test("needs sm_90 and CUDA 12.3");
    for (size_t i = 0; i < 2 * CW_COUNT_OF(pointers); i++) {
        const char *pointer = pointers[i / 2].pointer;
        OK(cw_module_load_file(ctx, built("modules/%s", format),
                               CW_DESC(module, .flags = CW_MODULE_OVERLAP_LAUNCHES), &mod));
        const cw_value gain = cw_var(symbol_of(mod, "gain"));
        graph = new_graph();
        if (i % 2)
            store_in_another_graph(pointer, gain);
        else
            OK(ADD(constant, .module = mod, .symbol = pointer, .value = gain));
        for (int pair = 0; pair < PAIRS; pair++) {
            OK(ADD_PROBE(pointers[i / 2].short_kernel, CW_ARGS(cw_i32(pair + 1))));
            OK(ADD_PROBE("load_gain", CW_ARGS(word_of(result, (size_t)pair))));
        }
        cw_exec *exec = instantiate(graph);
        for (int launch = 0; launch < 20; launch++) {
            int got[PAIRS];
            run(exec);
            OK(cw_buffer_read(result, 0, got, sizeof got));
            for (int pair = 0; pair < PAIRS; pair++)
                cr_assert_eq(got[pair], pair + 1, "case %zu: read %d after %d was written", i,
                             got[pair], pair + 1);
        }
        OK(cw_module_release(mod));
    }
}

/* ---- Tables ---- */

Test(inference, kernels_that_follow_a_table_are_ordered) {
    FOR_EACH_FORMAT (WITH_PTX) {
        cw_buffer *middle = new_buffer(ROW_BYTES, 0);
        OK(ADD_PROBE("slow_store_through_table", CW_ARGS(table_of(hidden), cw_u32(1), value)));
        OK(ADD(copy, .to = cw_buf(middle), .from = cw_buf(hidden)));
        OK(ADD_PROBE("load_through_table", CW_ARGS(cw_buf(result), table_of(middle), cw_u32(1))));
        expect_value(instantiate(graph), 0, 3);
    }
}

Test(inference, a_cubin_that_follows_a_table_is_right_in_order) {
    start("inference/indirect.cubin");
    OK(ADD_PROBE("slow_store_through_table", CW_ARGS(table_of(hidden), cw_u32(1), value)));
    add_copy_to_result(hidden);
    SAME_TEXT(edges(), "");
    cw_exec *exec;
    OK(cw_graph_instantiate(graph, CW_DESC(exec, .flags = CW_EXEC_IN_ORDER), &exec));
    expect_value(exec, 0, 3);
    OK(cw_exec_release(exec));
}

/* ---- Textures, surfaces and tensor maps ---- */

static cw_value texture_of(const CUDA_RESOURCE_DESC *resource) {
    return cw_u64(create_texture(ctx, resource));
}

static cw_value texture_over(cw_buffer *frame) {
    return texture_of(&(CUDA_RESOURCE_DESC){.resType = CU_RESOURCE_TYPE_PITCH2D,
                                            .res.pitch2D = {.devPtr = cw_buffer_address(frame),
                                                            .format = CU_AD_FORMAT_SIGNED_INT32,
                                                            .numChannels = 1,
                                                            .width = ROW,
                                                            .height = 1,
                                                            .pitchInBytes = ROW_BYTES}});
}

Test(inference, a_chain_of_filters_that_read_textures_gets_every_frame_right) {
    FOR_EACH_FORMAT (WITH_PTX) {
        cw_buffer *middle = new_buffer(ROW_BYTES, 0);
        OK(ADD_ROW("slow_store", CW_ARGS(cw_buf(hidden), value)));
        OK(ADD_ROW("add_one_from_texture", CW_ARGS(cw_buf(middle), texture_over(hidden))));
        change_module();
        OK(ADD_ROW("add_one_from_texture", CW_ARGS(cw_buf(result), texture_over(middle))));
        expect_value(instantiate(graph), 2, FRAMES);
    }
}

Test(inference, a_texture_reads_what_a_surface_of_its_array_wrote) {
    PFN_cuArrayCreate_v3020 create_array;
    PFN_cuSurfObjectCreate_v5000 create_surface;
    find_driver_function("cuArrayCreate_v2", &create_array);
    find_driver_function("cuSurfObjectCreate", &create_surface);
    const CUDA_ARRAY_DESCRIPTOR shape = {
        .Width = ROW, .Height = 1, .Format = CU_AD_FORMAT_SIGNED_INT32, .NumChannels = 1};
    CUDA_RESOURCE_DESC array = {.resType = CU_RESOURCE_TYPE_ARRAY};
    CUsurfObject surface;
    cr_assert_eq(create_array(&array.res.array.hArray, &shape), CUDA_SUCCESS);
    cr_assert_eq(create_surface(&surface, &array), CUDA_SUCCESS);
    FOR_EACH_FORMAT (WITH_PTX) {
        OK(ADD_ROW("slow_store_in_surface", CW_ARGS(cw_u64(surface), value)));
        change_module();
        OK(ADD_ROW("add_one_from_texture", CW_ARGS(cw_buf(result), texture_of(&array))));
        expect_value(instantiate(graph), 1, 3);
    }
    PFN_cuArrayDestroy_v2000 destroy_array;
    find_driver_function("cuArrayDestroy", &destroy_array);
    cr_assert_eq(destroy_array(array.res.array.hArray), CUDA_SUCCESS);
}

static CUtensorMap tensor_map_over(cw_buffer *frame) {
    PFN_cuTensorMapEncodeTiled_v12000 encode;
    find_driver_function("cuTensorMapEncodeTiled", &encode);
    CUtensorMap map;
    cr_assert_eq(encode(&map, CU_TENSOR_MAP_DATA_TYPE_INT32, 1,
                        cw_device(cw_buffer_address(frame), ROW_BYTES).as.pointer,
                        (cuuint64_t[]){ROW}, (cuuint64_t[]){ROW_BYTES}, (cuuint32_t[]){ROW},
                        (cuuint32_t[]){1}, CU_TENSOR_MAP_INTERLEAVE_NONE,
                        CU_TENSOR_MAP_SWIZZLE_NONE, CU_TENSOR_MAP_L2_PROMOTION_NONE,
                        CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE),
                 CUDA_SUCCESS);
    return map;
}

Test(inference, a_chain_of_filters_that_read_tensor_maps_gets_every_frame_right) {
    if (ctx->sm != 90)
        cr_skip_test("needs sm_90");
    cw_buffer *middle = new_buffer(ROW_BYTES, 0);
    const CUtensorMap maps[] = {tensor_map_over(hidden), tensor_map_over(middle)};
    OK(ADD_ROW("slow_store", CW_ARGS(cw_buf(hidden), value)));
    OK(ADD_ROW("add_one_from_tensor", CW_ARGS(cw_buf(middle), BYTES_OF(maps[0]))));
    change_module();
    OK(ADD_ROW("add_one_from_tensor", CW_ARGS(cw_buf(result), BYTES_OF(maps[1]))));
    expect_value(instantiate(graph), 2, FRAMES);
}

/* ---- Variables that the host cannot name ---- */

static void expect_tickets(void) {
    for (size_t i = 0; i < 2; i++)
        OK(ADD_PROBE("draw_ticket", CW_ARGS(word_of(result, i))));
    SAME_TEXT(edges(), "1>2");
    run(instantiate(graph));
    SAME_TEXT(ints_of(result, 2), "0 1");
}

Test(inference, nodes_that_share_a_functions_static_variable_are_ordered) {
    FOR_EACH_FORMAT (ALL) {
        expect_tickets();
    }
}

#define PTX_HEADER ".version 7.0\n.target sm_75\n.address_size 64\n"
#define PTX_DELAY                               \
    "{ .reg .u64 now, end; .reg .pred early;\n" \
    "mov.u64 end, %globaltimer;\n"              \
    "add.u64 end, end, 2000000;\n"              \
    "again: mov.u64 now, %globaltimer;\n"       \
    "setp.lt.u64 early, now, end; @early bra again; }\n"

#define PTX_DRAW_TICKET(outside, inside, next)                                   \
    PTX_HEADER outside ".visible .entry draw_ticket(.param .u64 out) {\n" inside \
                       ".reg .u32 ticket; .reg .u64 to;\n"                       \
                       "ld.param.u64 to, [out];\n"                               \
                       "ld.volatile.global.u32 ticket, [" next "];\n" PTX_DELAY  \
                       "st.global.u32 [to], ticket;\n"                           \
                       "add.u32 ticket, ticket, 1;\n"                            \
                       "st.volatile.global.u32 [" next "], ticket;\n}\n"

/* clang splits a static struct into variables with such names, and PTX allows the second form. */
Test(inference, so_are_nodes_that_share_a_variable_which_only_the_ptx_shows) {
    static const char *const texts[] = {
        PTX_DRAW_TICKET(".global .u32 _ZZ11draw_ticketE1s_$_0;\n", "", "_ZZ11draw_ticketE1s_$_0"),
        PTX_DRAW_TICKET("", ".global .u32 next;\n", "next"),
    };
    for (size_t i = 0; i < CW_COUNT_OF(texts); i++) {
        OK(cw_module_load_memory(ctx, texts[i], strlen(texts[i]), NULL, &mod));
        graph = new_graph();
        expect_tickets();
        OK(cw_module_release(mod));
    }
}

/* ---- Kernels that need no edge ---- */

enum { BRANCHES = 16 };

static size_t count_edges(void) {
    size_t count = 0;
    OK(cw_graph_get_edges(graph, NULL, NULL, &count));
    return count;
}

static void expect_branches(size_t edge_count, int first, int step) {
    cr_assert_eq(count_edges(), edge_count, "%s: %s", format, edges());
    run(instantiate(graph));
    for (size_t i = 0; i < BRANCHES; i++)
        cr_assert_eq(read_int(result, i), first + step * (int)i, "%s: branch %zu", format, i);
}

static bool has_ptx(void) {
    return !strstr(format, ".cubin");
}

Test(inference, the_variables_of_a_cub_header_do_not_order_kernels) {
    FOR_EACH_FORMAT (ALL) {
        for (size_t i = 0; i < BRANCHES; i++)
            OK(ADD_PROBE("slow_store", CW_ARGS(word_of(result, i), cw_i32((int)i + 1))));
        expect_branches(has_ptx() ? 0 : BRANCHES - 1, 1, 1);
    }
}

Test(inference, a_string_literal_does_not_order_kernels) {
    FOR_EACH_FORMAT (WITH_PTX) {
        for (uint32_t i = 0; i < BRANCHES; i++)
            OK(ADD_PROBE("load_letter", CW_ARGS(word_of(result, i), cw_u32(i))));
        expect_branches(0, 'a', 1);
    }
}

Test(inference, kernels_that_only_read_a_buffer_are_not_ordered) {
    FOR_EACH_FORMAT (ALL) {
        const view given = view_of(hidden, 0);
        OK(cw_buffer_write(hidden, 0, &(int){9}, sizeof(int)));
        for (size_t i = 0; i < BRANCHES; i++)
            OK(i % 2 ? ADD_PROBE("load", CW_ARGS(word_of(result, i), cw_buf(hidden)))
                     : ADD_PROBE("load_from_view", CW_ARGS(word_of(result, i), BYTES_OF(given))));
        expect_branches(has_ptx() ? 0 : BRANCHES - 1, 9, 0);
    }
}

/* ---- Reads and writes by the host ---- */

Test(inference, cw_buffer_read_waits_for_a_write_through_a_struct) {
    FOR_EACH_FORMAT (ALL) {
        view given = view_of(hidden, 7);
        OK(LAUNCH(new_stream(), "slow_store_in_view", CW_ARGS(BYTES_OF(given))));
        cr_assert_eq(read_int(hidden, 0), 7, "%s", format);

        given.value = 8;
        OK(ADD_PROBE("slow_store_in_view", CW_ARGS(BYTES_OF(given))));
        OK(cw_exec_launch(instantiate(graph), new_stream(), NULL));
        cr_assert_eq(read_int(hidden, 0), 8, "%s", format);
    }
}

Test(inference, cw_buffer_write_waits_for_a_read_through_a_struct) {
    FOR_EACH_FORMAT (ALL) {
        const view given = view_of(hidden, 0);
        OK(cw_buffer_write(hidden, 0, &(int){7}, sizeof(int)));
        OK(LAUNCH(new_stream(), "slow_load_from_view", CW_ARGS(cw_buf(result), BYTES_OF(given))));
        OK(cw_buffer_write(hidden, 0, &(int){8}, sizeof(int)));
        EXPECT_RESULT(7);
    }
}

Test(inference, cw_buffer_read_waits_for_a_write_through_a_table) {
    const cw_value table = table_of(hidden);
    OK(LAUNCH(new_stream(), "slow_store_through_table", CW_ARGS(table, cw_u32(1), cw_i32(7))));
    cr_assert_eq(read_int(hidden, 0), 7);

    OK(ADD_PROBE("slow_store_through_table", CW_ARGS(table, cw_u32(1), cw_i32(8))));
    OK(cw_exec_launch(instantiate(graph), new_stream(), NULL));
    cr_assert_eq(read_int(hidden, 0), 8);
}

/* The host never asks for this buffer's address. */
Test(inference, cw_buffer_read_waits_for_a_write_through_a_table_that_a_kernel_filled) {
    const cw_value table = cw_buf(new_buffer(sizeof(uint64_t), 0));
    cw_stream *stream = new_stream();
    OK(LAUNCH(stream, "store_address", CW_ARGS(table, cw_buf(hidden))));
    OK(LAUNCH(stream, "slow_store_through_table", CW_ARGS(table, cw_u32(0), cw_i32(7))));
    cr_assert_eq(read_int(hidden, 0), 7);
}

Test(inference, an_unrelated_buffer_does_not_wait_for_a_launch_that_follows_pointers) {
    const view given = view_of(new_buffer(ROW_BYTES, 0), 7);
    OK(ADD_PROBE("slow_store_in_view", CW_ARGS(BYTES_OF(given))));
    OK(ADD_PROBE("slow_store_through_table", CW_ARGS(table_of(hidden), cw_u32(1), cw_i32(8))));
    cw_exec *exec = instantiate(graph);
    cw_stream *stream = new_stream();
    run(exec);

    close_gate(stream);
    OK(cw_exec_launch(exec, stream, NULL));
    OK(cw_buffer_write(result, 0, &(int){9}, sizeof(int)));
    EXPECT_RESULT(9);
    bool done = true;
    OK(cw_exec_poll(exec, 0, &done));
    cr_assert_not(done);
}

/* ---- Reloads ---- */

#define PTX_STORE_IN(target)                                                                \
    PTX_HEADER ".visible .entry store(.param .u64 a, .param .u64 b, .param .u32 value) {\n" \
               ".reg .u32 number; .reg .u64 to;\n"                                          \
               "ld.param.u32 number, [value];\n" target PTX_DELAY                           \
               "st.global.u32 [to], number;\n}\n"

static void reload_as(const char *text) {
    OK(cw_module_reload(mod, CW_DESC(reload, .data = text, .size = strlen(text))));
}

Test(inference, a_reload_changes_what_a_kernel_is_ordered_by) {
    static const char in_a[] = PTX_STORE_IN("ld.param.u64 to, [a];\n");
    static const char in_b[] = PTX_STORE_IN("ld.param.u64 to, [b];\n");
    static const char through_a[] =
        PTX_STORE_IN("ld.param.u64 to, [a];\nld.global.u64 to, [to+8];\n");
    cw_buffer *a = new_buffer(2 * sizeof(uint64_t), 0);
    OK(cw_buffer_write(a, 8, &(uint64_t){cw_buffer_address(hidden)}, sizeof(uint64_t)));
    OK(cw_module_load_memory(ctx, in_a, strlen(in_a), NULL, &mod));
    OK(ADD_PROBE("store", CW_ARGS(cw_buf(a), cw_buf(hidden), value)));
    add_copy_to_result(hidden);
    cw_exec *exec = instantiate(graph);

    const char *const writers[] = {in_b, through_a};
    for (size_t i = 0; i < CW_COUNT_OF(writers); i++) {
        SAME_TEXT(edges(), "");
        run(exec);
        reload_as(writers[i]);
        SAME_TEXT(edges(), "1>2");
        expect_value(exec, 0, 2);
        reload_as(in_a);
    }
    OK(cw_module_release(mod));
}

/* ---- Strict contexts ---- */

Test(inference, a_strict_context_refuses_an_overrun_before_it_runs) {
    OK(cw_context_create(CW_DESC(context, .flags = CW_CONTEXT_STRICT), &ctx));
    start(formats[0]);
    cw_buffer *small = new_buffer(ROW_BYTES / 2, 0);
    FAILS(cw_launch(
              PROBE("slow_store", .grid = {1}, .block = {ROW}, CW_ARGS(cw_buf(small), cw_i32(7))),
              NULL),
          CW_E_MISMATCH, "slow_store", "thread");
    cr_assert_eq(read_int(small, 0), 0);

    const cw_value out = new_input(graph, "out", cw_buf(result));
    OK(ADD_ROW("slow_store", CW_ARGS(out, value)));
    cw_exec *exec = instantiate(graph);
    run(exec);
    OK(cw_exec_set(exec, value, cw_i32(2)));
    OK(cw_exec_set(exec, out, cw_buf(small)));
    FAILS(cw_exec_launch(exec, NULL, NULL), CW_E_MISMATCH, "slow_store", "thread");
    OK(cw_context_wait(ctx));
    cr_assert_eq(read_int(small, 0), 0);

    OK(cw_exec_set(exec, out, cw_buf(result)));
    expect_value(exec, 0, 1);
    OK(cw_context_release(ctx));
}
