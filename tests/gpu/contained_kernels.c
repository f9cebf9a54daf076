/* Each kind of mistake is reported and harms nothing, and the same exec then gives the bits that
 * the module gives without containment. */
#include "base/vec.h"
#include "contained.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

enum { TILE_BYTES = 4 * BLOCK };

#define WILD (INT64_C(1) << 40)

/* A kernel that takes `out`, `in` and `at`. */
typedef struct mistake {
    const char *kernel;
    int64_t at;
    expected_fault fault; /* if it has no kind, the kernel makes no mistake */
    bool needs_origin;    /* it is found only if the address is traced, as it is not with -G */
    bool needs_optimiser; /* with -G, the kernel makes other accesses */
} mistake;

#define FAR_OUTSIDE OUTSIDE(ANY_OFFSET)
#define CULPRITS_WARP .first_thread = CULPRIT / 32 * 32, .thread_count = 32

static const mistake global_mistakes[] = {
    {"store", WORDS, .fault = {OUTSIDE(BYTES), NAMES(".args[0]", "kernel store")}},
    {"store", -1, .fault = {OUTSIDE(-4), NAMES(".args[0]")}},
    {"store", WILD, .fault = {OUTSIDE(4 * WILD), NAMES(".args[0]")}, .needs_origin = true},
    {"store", -WILD, .fault = {FAR_OUTSIDE}},
    {"store", INT64_C(1) << 30, .fault = {OUTSIDE(INT64_C(1) << 32), NAMES(".args[0]")},
     .needs_origin = true},
    {"load", WORDS, .fault = {OUTSIDE(BYTES), NAMES(".args[1]")}},
    {"load", -3, .fault = {OUTSIDE(-12), NAMES(".args[1]")}},
    {"load", (OUT_START - IN_START) / 4,
     .fault = {OUTSIDE(OUT_START - IN_START), NAMES(".args[1]")}, .needs_origin = true},
    {"load_by_data", WORDS, .fault = {OUTSIDE(BYTES), NAMES(".args[1]")}},
    {"load_byte", BYTES, .fault = {OUTSIDE(BYTES), NAMES(".args[1]")}},
    {"store_at_byte", 6, .fault = {MISALIGNED(6), NAMES(".args[0]")}},
    {"load_vector", 2, .fault = {MISALIGNED(8), NAMES(".args[1]")}},
    {"load_vector", WORDS, .fault = {OUTSIDE(BYTES), NAMES(".args[1]")}},
    {"store_vector", 3, .fault = {MISALIGNED(12), NAMES(".args[0]")}, .needs_optimiser = true},
    {"store_vector", -4, .fault = {OUTSIDE(-16), NAMES(".args[0]")}, .needs_optimiser = true},
    {"store_to_input", 5, .fault = {READ_ONLY(20), NAMES(".args[1]")}},
    {"store_at_address", 0, .fault = {FAR_OUTSIDE}},
    {"store_at_address", 0xdead0000beef0, .fault = {FAR_OUTSIDE}},
    {"store_at_address", -4, .fault = {FAR_OUTSIDE}},
    {"store_in_loop", WORDS + 1, .fault = {OUTSIDE(BYTES + 4), NAMES(".args[0]")}},
    {"add_atomically", WORDS, .fault = {OUTSIDE(BYTES), NAMES(".args[0]")}},
    {"swap_atomically", -2, .fault = {OUTSIDE(-8), NAMES(".args[0]")}},
    {"add_to_input", 2, .fault = {READ_ONLY(8), NAMES(".args[1]")}},
    {"load_before_shuffle", WORDS, .fault = {OUTSIDE(BYTES), NAMES(".args[1]")}},
    {"put_to_global", WORDS, .fault = {OUTSIDE(BYTES), NAMES(".args[0]")}},
    {"put_to_global", -1, .fault = {OUTSIDE(-4), NAMES(".args[0]")}},
    {"put_to_global", WILD, .fault = {FAR_OUTSIDE}},
    {"put_to_input", 3, .fault = {READ_ONLY(12), NAMES(".args[1]")}},
};

static const mistake own_memory_mistakes[] = {
    {"store_to_variable", WORDS, .fault = {OUTSIDE(BYTES), NAMES("history")}, .needs_origin = true},
    {"store_to_variable", -1, .fault = {OUTSIDE(-4), NAMES("history")}, .needs_origin = true},
    {"load_constant", 8, .fault = {OUTSIDE(32), NAMES("weights")}, .needs_origin = true},
    {"load_constant", 1 << 20, .fault = {FAR_OUTSIDE}},
    {"load_past_parameter", 0, .fault = {OUTSIDE(8), NAMES("param_2")}},
    {"store_to_shared", BLOCK, .fault = {OUTSIDE(TILE_BYTES), NAMES("tile")}, .needs_origin = true},
    {"store_to_shared", -1, .fault = {OUTSIDE(-4), NAMES("tile")}, .needs_origin = true},
    {"store_to_shared", 1 << 16, .fault = {FAR_OUTSIDE}},
    {"load_from_dynamic", BLOCK, .fault = {OUTSIDE(TILE_BYTES), NAMES("shared")},
     .needs_origin = true},
    {"add_to_shared", BLOCK + 2, .fault = {OUTSIDE(TILE_BYTES + 8), NAMES("bins")},
     .needs_origin = true},
    {"store_to_local", 8, .fault = {OUTSIDE(32), NAMES("local")}, .needs_origin = true},
    {"store_to_local", -1, .fault = {OUTSIDE(-4), NAMES("local")}, .needs_origin = true},
    {"put_to_constant", 2, .fault = {READ_ONLY(8), NAMES("weights")}},
    {"put_to_variable", WILD, .fault = {FAR_OUTSIDE}},
    {"put_to_shared", 1024, .fault = {FAR_OUTSIDE}},
    {"put_to_local", -4096, .fault = {FAR_OUTSIDE}},
};

static const mistake control_mistakes[] = {
    {"give_up", 0, .fault = {.kind = CW_FAULT_TRAP}},
    {"insist", 0, .fault = {.kind = CW_FAULT_ASSERT, NAMES("!goes_wrong(at)", "faults.cu")}},
    {"recurse", 1 << 20, .fault = {.kind = CW_FAULT_STACK}},
    {"call_virtual", 0, .fault = {FAR_OUTSIDE}},
    {"call_pointer", 0x12340, .fault = {.kind = CW_FAULT_CONTROL_FLOW}},
    {"call_pointer", 0, .fault = {.kind = CW_FAULT_CONTROL_FLOW}},
    {"print_missing_value", 0, .fault = {FAR_OUTSIDE}},
    {"wait_for_culprit", WORDS, .fault = {OUTSIDE(BYTES), NAMES(".args[1]")}},
};

static const mistake copy_mistakes[] = {
    {"copy_from", WORDS, .fault = {OUTSIDE(BYTES), NAMES(".args[1]")}},
    {"copy_to", BLOCK, .fault = {OUTSIDE(TILE_BYTES), NAMES("tile")}},
    {"copy_with_zeros", 4, .fault = {OUTSIDE(INT64_C(16) * CULPRIT), NAMES(".args[1]")}},
    {"bulk_load_from", WORDS - 4, .fault = {OUTSIDE(BYTES - 16), NAMES(".args[1]")}},
    {"bulk_load_from", 2, .fault = {MISALIGNED(8), NAMES(".args[1]")}},
    {"bulk_load_bytes", TILE_BYTES + 16, .fault = {OUTSIDE(0), NAMES("tile")}},
    {"bulk_store", WORDS - 4, .fault = {OUTSIDE(BYTES - 16), NAMES(".args[0]")}},
};

static const mistake matrix_mistakes[] = {
    {"load_matrix", INT64_C(2) * BLOCK, .fault = {OUTSIDE(INT64_C(2) * TILE_BYTES), NAMES("tile")}},
    {"load_matrix", 2, .fault = {MISALIGNED(8), NAMES("tile")}},
    {"multiply_from", WORDS / 2 + 8,
     .fault = {OUTSIDE(BYTES / 2 + 32), NAMES(".args[1]"), CULPRITS_WARP}},
    {"multiply_to", 8, .fault = {OUTSIDE(32), NAMES(".args[0]"), CULPRITS_WARP}},
};

static const mistake grid_mistake = {"store_before_grid_sync", WORDS,
                                     .fault = {OUTSIDE(BYTES), NAMES(".args[0]"),
                                               .first_thread = CULPRIT / BLOCK * BLOCK,
                                               .thread_count = BLOCK}};

static cw_module *plain;
static uint32_t kernel_flags;

static void load_both(const char *file) {
    cw_context_info info = {.struct_size = sizeof info};
    OK(cw_context_get_info(ctx, &info));
    if (info.sm < 90 && strcmp(file, "instructions.ptx") == 0)
        cr_skip_test("needs sm_90");
    mod = load_contained(file);
    plain = load_uncontained(file);
}

static cw_exec *exec_of(cw_module *module, const char *kernel, cw_value *at) {
    graph = new_graph();
    *at = new_input(graph, "at", cw_i64(RIGHT));
    OK(ADD(kernel, .module = module, .kernel = kernel, ALL_THREADS, .shared_bytes = TILE_BYTES,
           .flags = kernel_flags, CW_ARGS(OUT, IN, *at)));
    return instantiate(graph);
}

static arena_contents result_of(cw_exec *exec, const char *label) {
    reset_arena();
    const cw_status status = launch_and_wait(exec);
    cr_expect_eq(status, CW_OK, "%s, when it is right: %s", label, cw_last_error());
    return read_arena();
}

static void check_mistake(const mistake *m) {
    char label[128];
    (void)snprintf(label, sizeof label, "%s at %" PRId64, m->kernel, m->at);
    cw_value at;
    const arena_contents wanted = result_of(exec_of(plain, m->kernel, &at), label);
    cr_expect_neq(memcmp(wanted.out, initial_contents.out, BYTES), 0, "%s did nothing", label);

    cw_exec *exec = exec_of(mod, m->kernel, &at);
    if (m->fault.kind) {
        reset_arena();
        OK(cw_exec_set(exec, at, cw_i64(m->at)));
        expect_fault(launch_and_wait(exec), &m->fault, label);
        expect_rest_untouched(label);
        OK(cw_exec_set(exec, at, cw_i64(RIGHT)));
    }
    const arena_contents got = result_of(exec, label);
    expect_same_contents(&got, &wanted, label);
}

static void check_mistakes(const char *file, const mistake *mistakes, size_t count) {
    load_both(file);
    for (size_t i = 0; i < count; i++) {
        mistake each = mistakes[i];
        if ((each.needs_origin || each.needs_optimiser) && strstr(file, "debug"))
            each.fault.kind = 0;
        check_mistake(&each);
    }
}

#define CHECK_MISTAKES(name, file, table)                \
    Test(contained, name) {                              \
        check_mistakes(file, table, CW_COUNT_OF(table)); \
    }

CHECK_MISTAKES(global_memory, "faults.ptx", global_mistakes)
CHECK_MISTAKES(variables_and_shared_and_local_memory, "faults.ptx", own_memory_mistakes)
CHECK_MISTAKES(control_flow, "faults.ptx", control_mistakes)
CHECK_MISTAKES(global_memory_in_debug_code, "faults_debug.ptx", global_mistakes)
CHECK_MISTAKES(own_memory_in_debug_code, "faults_debug.ptx", own_memory_mistakes)
CHECK_MISTAKES(control_flow_in_debug_code, "faults_debug.ptx", control_mistakes)
CHECK_MISTAKES(asynchronous_copies, "instructions.ptx", copy_mistakes)
CHECK_MISTAKES(matrices, "instructions.ptx", matrix_mistakes)

Test(contained, a_block_that_misses_a_grid_barrier) {
    kernel_flags = CW_KERNEL_COOPERATIVE;
    check_mistakes("instructions.ptx", &grid_mistake, 1);
}

Test(contained, large_local_arrays_leave_room_for_calls) {
    const mistake call = {"call_beside_arrays", 0x12340, .fault = {.kind = CW_FAULT_CONTROL_FLOW}};
    check_mistakes("large_arrays.ptx", &call, 1);
}

Test(contained, arithmetic_keeps_its_bits) {
    static const char *const names[] = {"product_less_load",
                                        "product_less_product",
                                        "product_across_store",
                                        "product_across_loop",
                                        "quotient_and_load",
                                        "doubles",
                                        "halves"};
    load_both("instructions.ptx");
    for (size_t i = 0; i < 2 * CW_COUNT_OF(names); i++) {
        char kernel[64];
        (void)snprintf(kernel, sizeof kernel, "%s_%s", names[i / 2], i % 2 ? "unproved" : "proved");
        check_mistake(&(mistake){.kernel = kernel});
    }
}

Test(contained, printf_still_prints) {
    const int output = memfd_create("output", 0);
    cr_assert_eq(dup2(output, STDOUT_FILENO), STDOUT_FILENO);
    mod = load_contained("faults.ptx");
    cw_value at;
    cw_exec *exec = exec_of(mod, "print", &at);
    run(exec);
    OK(cw_exec_set(exec, at, cw_i64(WORDS)));
    FAULTS(launch_and_wait(exec), OUTSIDE(BYTES));
    char text[64] = "";
    cr_assert(fflush(stdout) == 0 && pread(output, text, sizeof text - 1, 0) >= 0);
    SAME_TEXT(text, "thread 165 has 82.5 and 1\n");
}

Test(contained, the_time_limit_ends_a_long_loop) {
    mod = load_module_with("contained/faults.ptx",
                           CW_DESC(module, .flags = CW_MODULE_CONTAIN_FAULTS, .time_limit = 0.5));
    cw_value at;
    cw_exec *exec = exec_of(mod, "dawdle", &at);
    OK(cw_exec_set(exec, at, cw_i64(4000000000)));
    FAULTS(launch_and_wait(exec), .kind = CW_FAULT_TIME_LIMIT, NAMES("dawdle"));
    cr_expect_eq(read_arena().out[CULPRIT], UNTOUCHED);

    OK(cw_exec_set(exec, at, cw_i64(2000000)));
    run(exec);
    HOLDS_INCREMENTS();
}

/* ---- Other ways to be given memory ---- */

/* The graph's last node must do what the kernel `store` does. */
static void check_overrun(cw_value at, expected_fault fault) {
    cw_exec *exec = instantiate(graph);
    for (int round = 0; round < 2; round++) {
        OK(cw_exec_set(exec, at, cw_i64(WORDS)));
        reset_arena();
        expect_fault(launch_and_wait(exec), &fault, fault.names[0]);
        expect_rest_untouched(fault.names[0]);
        OK(cw_exec_set(exec, at, cw_i64(RIGHT)));
        run(exec);
        expect_increments(fault.names[0]);
    }
}

static cw_value start_graph(void) {
    graph = new_graph();
    return new_input(graph, "at", cw_i64(RIGHT));
}

#define ADD_KERNEL(name, ...) \
    OK(cw_graph_add_kernel(graph, PROBE(name, ALL_THREADS, __VA_ARGS__), NULL))

Test(contained, members_constants_and_textures) {
    typedef struct plane {
        uint32_t bias;
        uint64_t words;
    } plane;
    mod = load_contained("faults.ptx");
    cw_value at = start_graph();
    ADD_KERNEL("store_to_member", CW_ARGS(CW_STRUCT(plane, CW_FIELD(plane, bias, cw_u32(1)),
                                                    CW_FIELD(plane, words, OUT)),
                                          IN, at));
    check_overrun(at, (expected_fault){OUTSIDE(BYTES), NAMES("store_to_member", ".args[0]")});

    at = start_graph();
    OK(ADD(constant, .module = mod, .symbol = "target", .value = OUT));
    ADD_KERNEL("store_to_target", CW_ARGS(IN, at));
    check_overrun(at, (expected_fault){OUTSIDE(BYTES), NAMES("store_to_target"), .node = 2});

    at = start_graph();
    cw_value texture;
    OK(cw_graph_add_texture(graph, CW_DESC(texture, .memory = IN, .format = CW_TEXEL_U32),
                            &texture));
    ADD_KERNEL("store_texel", CW_ARGS(OUT, texture, at));
    check_overrun(at, (expected_fault){OUTSIDE(BYTES), NAMES("store_texel", ".args[0]")});
}

Test(contained, a_table_of_pointers_reaches_what_uses_names) {
    mod = load_contained("faults.ptx");
    cw_buffer *table = new_buffer(8, 0);
    OK(cw_buffer_write(table, 0, &(uint64_t){cw_buffer_address(arena) + OUT_START}, 8));
    const cw_value rows = cw_in(cw_buf(table));
    const cw_value at = start_graph();
    ADD_KERNEL("store_to_row", CW_ARGS(rows, IN, at), CW_USES(OUT));
    check_overrun(at, (expected_fault){OUTSIDE(BYTES), NAMES("store_to_row", ".uses[0]")});

    reset_arena();
    FAULTS(cw_launch(PROBE("store_to_row", ALL_THREADS, CW_ARGS(rows, IN, cw_i64(RIGHT)),
                           CW_USES(cw_in(OUT))),
                     NULL),
           READ_ONLY(ANY_OFFSET), NAMES(".uses[0]"), .thread_count = WORDS);
    FAULTS(cw_launch(PROBE("store_to_row", ALL_THREADS, CW_ARGS(rows, IN, cw_i64(RIGHT)),
                           CW_USES(cw_null())),
                     NULL),
           OUTSIDE(ANY_OFFSET), .thread_count = WORDS);
    const arena_contents got = read_arena();
    expect_same_contents(&got, &initial_contents, "stores that were all stopped");
}

Test(contained, a_vector_that_ends_outside_and_a_null_argument) {
    mod = load_contained("faults.ptx");
    FAULTS(cw_launch(PROBE("load_vector", ALL_THREADS,
                           CW_ARGS(OUT, cw_slice(IN, 0, BYTES - 4), cw_i64(RIGHT))),
                     NULL),
           OUTSIDE(BYTES - 16), NAMES(".args[1]"), .first_thread = WORDS - 4, .thread_count = 4);
    FAULTS(cw_launch(PROBE("store", ONE_THREAD, CW_ARGS(cw_null(), IN, cw_i64(RIGHT))), NULL),
           OUTSIDE(0), NAMES(".args[0]"), .thread_count = 1);
    OK(cw_launch(PROBE("store", ALL_THREADS, CW_ARGS(OUT, IN, cw_i64(RIGHT))), NULL));
    HOLDS_INCREMENTS();
}

Test(contained, the_message_names_the_node_the_memory_and_the_line) {
    mod = load_contained("faults.ptx");
    uint32_t line;
    OK(cw_symbol_read(symbol_of(mod, "line_of_store"), &line, sizeof line));
    cw_fault_info fault = {.struct_size = sizeof fault};
    FAILS(cw_last_fault(&fault), CW_E_NOT_FOUND, "");

    cw_value result;
    OK(cw_graph_add_buffer(graph, "result", BYTES, &result));
    ADD_KERNEL("store", .name = "brighten", CW_ARGS(result, IN, cw_i64(WORDS)));
    char place[32];
    (void)snprintf(place, sizeof place, "faults.cu:%u", line);
    FAILS(launch_and_wait(instantiate(graph)), CW_E_CONTAINED_FAULT, "node 1", "brighten",
          ".args[0]", "'result'", place);
    OK(cw_last_fault(&fault));
    cr_assert_eq(fault.line, line);
}

/* The kernel `shade` reads constants of the other unit, and a pointer in one of them. */
Test(contained, separately_linked_units) {
    const char *const paths[] = {built("modules/scene_locate_rdc.ptx"),
                                 built("modules/scene_shade_rdc.ptx")};
    OK(cw_module_load_files(ctx, paths, 2, CW_DESC(module, .flags = CW_MODULE_CONTAIN_FAULTS),
                            &mod));
    const struct {
        float gain;
        int layer;
    } materials[] = {{1, 0}, {1, 0}};
    const cw_value column = new_input(graph, "column", cw_i32(WORDS));
    const cw_value threads = new_input(graph, "threads", cw_u32(2));
    OK(ADD(constant, .module = mod, .symbol = "layers", .value = IN, .size = 8));
    OK(ADD(constant, .module = mod, .symbol = "cells", .value = column, .size = 4));
    OK(ADD(constant, .module = mod, .symbol = "materials",
           .value = cw_bytes(materials, sizeof materials)));
    OK(ADD(kernel, .module = mod, .kernel = "shade", .grid = {1}, .block_from = {threads},
           CW_ARGS(OUT)));
    cw_exec *exec = instantiate(graph);
    FAULTS(launch_and_wait(exec), OUTSIDE(BYTES), .node = 4, .thread_count = 2);

    OK(cw_exec_set(exec, column, cw_i32(5)));
    OK(cw_exec_set(exec, threads, cw_u32(3)));
    FAULTS(launch_and_wait(exec), OUTSIDE(ANY_OFFSET), NAMES("materials"), .node = 4,
           .first_thread = 2, .thread_count = 1);

    OK(cw_exec_set(exec, threads, cw_u32(2)));
    run(exec);
    cr_expect_eq(read_arena().out[1], initial_contents.in[5]);
    REST_IS_UNTOUCHED();
    OK(cw_module_release(mod));
}
