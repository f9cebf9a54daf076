/* A kernel of tests/modules/restricted is refused if, and only if, the driver would refuse it. */
#include "../graph/restricted.h"

#include "base/vec.h"

TestSuite(restrictions, .init = open_gpu_scene, .fini = close_scene);

/* Runs it in a graph of its own, and gives the int that it wrote. */
static cw_status run_in_graph(const char *kernel, bool in_body, int *out) {
    cw_buffer *word = new_buffer(16, 0);
    cw_graph *inner = new_graph();
    cw_graph *outer = in_body ? new_graph() : inner;
    cw_status status = add_restricted(inner, kernel, cw_buf(word));
    if (status == CW_OK && in_body)
        status = ADD_TO(outer, while, .max_iterations = cw_u32(1), .body = inner);
    if (status == CW_OK)
        run(instantiate(outer));
    *out = read_int(word, 0);
    return status;
}

static void expect_references_only_in_direct_launches(const char *file) {
    static const char *const kernels[] = {"measure", "paint", "take_handle", "fetch_in_callee"};
    load_restricted(file);
    int value;
    for (size_t k = 0; k < CW_COUNT_OF(kernels); k++)
        FAILS(run_in_graph(kernels[k], false, &value), CW_E_UNSUPPORTED, kernels[k],
              "texture references");
    OK(run_in_graph("fetch_from_object", false, &value));
    cr_assert_eq(value, 7);

    cw_buffer *word = new_buffer(16, 0);
    OK(cw_launch(PROBE("measure", ONE_THREAD, CW_ARGS(cw_buf(word))), NULL));
    cr_assert_eq(read_int(word, 0), 3); /* a reference that is not bound has the width 0 */
}

Test(restrictions, references) {
    expect_references_only_in_direct_launches("references.ptx");
    expect_references_only_in_direct_launches("references.cubin");
    expect_references_only_in_direct_launches("references_rdc.cubin");
}

static void expect_dynamic_parallelism_only_outside_bodies(const char *file) {
    static const char *const refused[] = {"launch", "launch_in_callee", "ask_for_error"};
    static const char *const allowed[] = {"name_error", "use_heap"};
    load_restricted(file);
    int value;
    for (size_t k = 0; k < CW_COUNT_OF(refused); k++) {
        FAILS(run_in_graph(refused[k], true, &value), CW_E_UNSUPPORTED, refused[k],
              "dynamic parallelism");
        OK(run_in_graph(refused[k], false, &value));
        cr_assert_eq(value, 5, "%s", refused[k]);
    }
    for (size_t k = 0; k < CW_COUNT_OF(allowed); k++) {
        OK(run_in_graph(allowed[k], true, &value));
        cr_assert_eq(value, 5, "%s", allowed[k]);
    }
}

Test(restrictions, dynamic_parallelism_in_a_linked_cubin) {
    expect_dynamic_parallelism_only_outside_bodies("nested_linked.cubin");
}

Test(restrictions, dynamic_parallelism_in_a_relocatable_cubin) {
    expect_dynamic_parallelism_only_outside_bodies("nested.cubin");
}

Test(restrictions, dynamic_parallelism_in_ptx) {
    expect_dynamic_parallelism_only_outside_bodies("nested.ptx");
}

Test(restrictions, a_reload_may_bring_dynamic_parallelism_only_outside_bodies) {
    cw_buffer *word = new_buffer(16, 0);
    cw_module *modules[2];
    for (size_t in_body = 0; in_body < 2; in_body++) {
        load_plain("launch_in_callee");
        modules[in_body] = mod;
        cw_graph *inner = in_body ? new_graph() : graph;
        OK(add_restricted(inner, "launch_in_callee", word_of(word, in_body)));
        if (in_body)
            OK(ADD(if, .condition = cw_u32(1), .body = inner));
    }
    cw_exec *exec = instantiate(graph);
    run(exec);
    SAME_TEXT(ints_of(word, 2), "1 1");

    FAILS(reload_restricted("nested.cubin"), CW_E_UNSUPPORTED, "kernel 'launch_in_callee'");
    mod = modules[0];
    OK(reload_restricted("nested.cubin"));
    run(exec);
    SAME_TEXT(ints_of(word, 2), "5 1");
}
