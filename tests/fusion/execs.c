/* What an exec decides as its inputs and modules change. The fake driver runs no fused kernel, so
 * the results are left to tests/gpu. */
#include "../driver/common.h"
#include "decisions.h"
#include "driver/api.h"
#include "driver/generated.h"
#include "exec/exec.h"
#include "fuse/fusion.h"

static cw_exec *exec;
static unsigned compilations;
static bool compiler_fails;
static PFN_cuLibraryLoadData_v12000 load_library;

static CUresult compile(CUlibrary *out, const void *code, CUjit_option *jit_options,
                        void **jit_values, unsigned jit_count, CUlibraryOption *options,
                        void **values, unsigned count) {
    const bool is_fused = strstr(code, "cuwright_fused");
    compilations += is_fused;
    return is_fused && compiler_fails ? CUDA_ERROR_INVALID_PTX
                                      : load_library(out, code, jit_options, jit_values, jit_count,
                                                     options, values, count);
}

static void open_execs(void) {
    (void)use_fake_driver(CUDA_VERSION, NULL);
    open_fake_scene();
    load_operators();
    load_library = cw_cuda.cuLibraryLoadData;
    cw_cuda.cuLibraryLoadData = compile;
}

static void close_execs(void) {
    OK(cw_exec_release(exec));
    close_scene();
}

TestSuite(execs, .init = open_execs, .fini = close_execs);

static void fuse(void) {
    OK(cw_exec_release(exec));
    OK(cw_graph_instantiate(graph, CW_DESC(exec, .flags = CW_EXEC_FUSE), &exec));
}

static const char *launch(void) {
    const unsigned before = compilations;
    run(exec);
    cr_assert_eq(compilations, before, "a launch compiled");
    cw_schedule *schedule;
    OK(cw_exec_get_schedule(exec, &schedule));
    return steps_of(schedule);
}

#define LAUNCHES(wanted) check_steps(launch(), wanted, __FILE__, __LINE__)
#define LAUNCHES_WITH(input, value, wanted) (OK(cw_exec_set(exec, input, value)), LAUNCHES(wanted))

/* ---- Inputs ---- */

Test(execs, run_unfused_only_while_memory_overlaps) {
    const cw_value data = cw_buf(new_floats(COUNT + 1)), out = new_input(graph, "out", cw_unset());
    add_pair(out, floats(), data, ALL);
    fuse();
    LAUNCHES_WITH(out, floats(), "1+2");
    LAUNCHES_WITH(out, cw_slice(data, 4, sizeof(float[COUNT])), "1 2");
    HOLDS(explanations,
          "Node 2 is left out of the fused kernel scale + add_scalar for these inputs");
    LAUNCHES_WITH(out, floats(), "1+2");
}

Test(execs, follow_new_values_without_building_a_graph) {
    const cw_value out = new_input(graph, "out", floats()), count = new_input(graph, "count", ALL);
    add_pair(out, own_floats(COUNT), floats(), count);
    fuse();
    LAUNCHES("1+2");
    count_builds();
    LAUNCHES_WITH(out, floats(), "1+2");
    LAUNCHES_WITH(count, cw_i32(BLOCK + 1), "1+2");
    cr_assert_eq(fused_step.grid[0], 2);
    cr_assert_eq(builds, 0);
}

Test(execs, run_unfused_while_a_copy_goes_to_the_host) {
    const cw_value out = floats(), target = new_input(graph, "target", floats());
    add_pair(out, floats(), floats(), ALL);
    OK(ADD(copy, .to = target, .from = out));
    fuse();
    LAUNCHES("1+2+3");
    LAUNCHES_WITH(target, cw_buf(new_buffer(sizeof(float[COUNT]), CW_BUFFER_HOST)), "1 2 3");
    HOLDS(explanations, "or is not on this device");
}

Test(execs, split_a_group_while_another_node_has_to_run_within_it) {
    const cw_value middle = floats(), other = new_input(graph, "other", floats());
    ADD_ELEMENTWISE(graph, "scale", ALL, middle, floats(), cw_f32(2));
    OK(ADD(copy, .to = other, .from = cw_buf(new_buffer(sizeof(float[COUNT]), CW_BUFFER_HOST))));
    ADD_ELEMENTWISE(graph, "add_scalar", ALL, floats(), middle, cw_f32(3));
    fuse();
    LAUNCHES("2 1+3");
    LAUNCHES_WITH(other, middle, "1 2 3");
    HOLDS(explanations, "another node has to run in between");
}

/* The wider rows touch the same range from the same threads, but reach into the next block's. */
Test(execs, prove_a_block_barrier_again_for_other_values) {
    const cw_value data = floats(), width = new_input(graph, "width", cw_i32(BLOCK / 2));
    OK(ADD(kernel, .module = mod, .kernel = "block_reverse", .grid = {8}, .block = {BLOCK / 2},
           CW_ARGS(data, floats())));
    OK(ADD(kernel, .module = mod, .kernel = "read_windows", .grid = {8}, .block = {BLOCK},
           CW_ARGS(floats(), data, width)));
    fuse();
    LAUNCHES("1+2");
    LAUNCHES_WITH(width, cw_i32(BLOCK), "1 2");
}

Test(execs, refuse_an_input_that_names_memory_whose_stores_were_dropped) {
    const cw_value middle = own_floats(COUNT), in = new_input(graph, "in", floats());
    add_pair(floats(), middle, in, ALL);
    fuse();
    LAUNCHES("1+2");
    OK(cw_exec_set(exec, in, middle));
    for (int i = 0; i < 2; i++)
        FAILS(cw_exec_launch(exec, NULL, NULL), CW_E_UNSUPPORTED, "input 'in' cannot be",
              "initial value");
    LAUNCHES_WITH(in, floats(), "1+2");
}

Test(execs, keep_nothing_of_the_patterns_that_they_forget) {
    enum { STRIDES = 4200 };
    const cw_value data = cw_buf(new_floats((size_t)2 * STRIDES));
    const cw_value stride = new_input(graph, "stride", cw_i32(1));
    ADD_ELEMENTWISE(graph, "scale", cw_i32(2), data, data, cw_f32(2));
    ADD_ELEMENTWISE(graph, "scale_strided", cw_i32(2), data, stride, data, stride, cw_f32(2));
    fuse();
    for (int32_t i = 1; i <= STRIDES; i++) {
        OK(cw_exec_set(exec, stride, cw_i32(i)));
        OK(cw_exec_launch(exec, NULL, NULL));
    }
    cw_members *members = &exec->fusion->members;
    cr_assert_lt(members->patterns.count, STRIDES);
    cw_members_forget_patterns(members);
    cr_assert(!members->by_node[1]->state.patterns && !members->by_node[1]->touches.count);
}

/* ---- Compiling ---- */

static void fuse_new_pair(int32_t count, cw_value data) {
    graph = new_graph();
    add_pair(data, data, data, cw_i32(count));
    fuse();
}

Test(execs, share_compiled_kernels_whatever_their_memory) {
    fuse_new_pair(COUNT, floats());
    fuse_new_pair(COUNT, floats());
    cr_assert_eq(compilations, 1);
}

Test(execs, compile_again_what_the_cache_had_no_room_for) {
    const cw_value data = floats();
    for (int32_t i = 0; i <= CW_MAX_GENERATED + 1; i++)
        fuse_new_pair(1 + i % (CW_MAX_GENERATED + 1), data);
    cr_assert_eq(compilations, CW_MAX_GENERATED + 2);
}

Test(execs, run_unfused_with_a_notice_if_the_compiler_fails) {
    compiler_fails = true;
    add_pair(floats(), floats(), floats(), ALL);
    fuse();
    HOLDS(warnings, "scale + add_scalar will run unfused, because the driver could not compile");
    LAUNCHES("1 2");
}

Test(execs, are_compiled_again_by_a_reload) {
    const cw_value data = floats();
    ADD_ELEMENTWISE(graph, "scale", ALL, data, data, cw_f32(2));
    ADD_ELEMENTWISE(graph, "add_edition", ALL, data, data);
    fuse();
    LAUNCHES("1+2");
    LACKS(fused_ptx, "0f40000000");
    OK(cw_module_reload(mod, CW_DESC(reload, .path = built("tests/fusion/kernels2.fatbin"))));
    cr_assert_eq(compilations, 2);
    LAUNCHES("1+2");
    HOLDS(fused_ptx, "0f40000000");
    OK(cw_module_reload(mod, CW_DESC(reload, .path = built("tests/fusion/kernels.cubin"))));
    LAUNCHES("1 2");
}
