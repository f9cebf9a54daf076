/* Kernels that CUDA keeps out of graphs, or out of conditional bodies, are refused by name. */
#include "restricted.h"

#include "base/vec.h"

TestSuite(restrictions, .init = open_planned_scene, .fini = close_scene);

static cw_value out(void) {
    return cw_buf(new_buffer(16, 0));
}

static cw_graph *graph_of(const char *kernel) {
    cw_graph *made = new_graph();
    OK(add_restricted(made, kernel, out()));
    return made;
}

static cw_status add_as_body(cw_graph *owner, cw_graph *body) {
    return ADD_TO(owner, if, .condition = cw_u32(1), .body = body);
}

Test(restrictions, references_are_refused_in_every_format) {
    static const char *const files[] = {"references.ptx", "references.cubin",
                                        "references_rdc.cubin"};
    static const char *const kernels[] = {"measure", "paint", "take_handle", "fetch_in_callee"};
    for (size_t f = 0; f < CW_COUNT_OF(files); f++) {
        load_restricted(files[f]);
        /* Only a link shows what the callees of a relocatable cubin use. */
        for (size_t k = 0; k < CW_COUNT_OF(kernels) - (f == 2); k++)
            FAILS(add_restricted(graph, kernels[k], out()), CW_E_UNSUPPORTED, kernels[k],
                  "texture references");
        OK(add_restricted(graph, "fetch_from_object", out()));
    }
}

Test(restrictions, the_oldest_ptx_has_references_too) {
    static const char text[] =
        ".version 1.4\n.target sm_13\n.tex .u32 image;\n"
        ".entry k(.param .u64 out) {\n.reg .u32 r<4>;\n"
        "tex.1d.v4.u32.s32 {r0, r1, r2, r3}, [image, {r0, r0, r0, r0}];\n}\n";
    load_plain("k");
    OK(cw_module_reload(mod, CW_DESC(reload, .data = text, .size = sizeof text)));
    FAILS(add_restricted(graph, "k", out()), CW_E_UNSUPPORTED, "texture references");
}

Test(restrictions, dynamic_parallelism_is_refused_in_a_body_in_every_format) {
    static const char *const files[] = {"nested.ptx", "nested_linked.cubin", "nested.cubin"};
    static const char *const kernels[] = {"launch", "ask_for_error", "launch_in_callee"};
    for (size_t f = 0; f < CW_COUNT_OF(files); f++) {
        load_restricted(files[f]);
        for (size_t k = 0; k < CW_COUNT_OF(kernels) - (f == 2); k++)
            FAILS(add_as_body(graph, graph_of(kernels[k])), CW_E_UNSUPPORTED, kernels[k],
                  "dynamic parallelism", "conditional body");
        OK(add_as_body(graph, graph_of("name_error")));
        OK(add_as_body(graph, graph_of("use_heap")));
    }
}

Test(restrictions, however_the_kernel_gets_into_the_body) {
    load_restricted("nested_linked.cubin");
    cw_graph *wrapped = new_graph();
    OK(ADD_TO(wrapped, subgraph, .graph = graph_of("launch")));
    OK(add_as_body(wrapped, graph_of("use_heap")));
    OK(ADD(subgraph, .graph = wrapped));

    cw_graph *bodies[] = {new_graph(), wrapped};
    FAILS(ADD(if, .condition = cw_u32(1), .body = bodies[0], .else_body = wrapped),
          CW_E_UNSUPPORTED, ".else_body", "launch uses dynamic parallelism");
    FAILS(ADD(switch, .condition = cw_u32(0), .bodies = bodies, .body_count = 2), CW_E_UNSUPPORTED,
          ".bodies[1]", "launch uses dynamic parallelism");
    FAILS(ADD(while, .max_iterations = cw_u32(2), .body = wrapped), CW_E_UNSUPPORTED,
          "launch uses dynamic parallelism");
    OK(reload_restricted("nested_linked.cubin")); /* the refused additions left nothing behind */
}

Test(restrictions, a_reload_cannot_bring_dynamic_parallelism_into_a_body) {
    load_plain("launch");
    cw_graph *inner;
    cw_graph *outer;
    OK(cw_graph_create(ctx, NULL, &inner));
    OK(cw_graph_create(ctx, NULL, &outer));
    OK(add_as_body(inner, graph_of("launch")));
    OK(ADD_TO(outer, subgraph, .graph = inner));
    OK(cw_graph_release(inner));
    FAILS(reload_restricted("nested.ptx"), CW_E_UNSUPPORTED, "not reloaded", "kernel 'launch'",
          "dynamic parallelism");
    OK(cw_graph_release(outer));
    OK(reload_restricted("nested.ptx")); /* a graph still has it, but in no body */
}

Test(restrictions, a_reload_cannot_bring_references_into_a_graph) {
    load_plain("measure");
    cw_graph *user;
    OK(cw_graph_create(ctx, NULL, &user));
    OK(add_restricted(user, "measure", out()));
    FAILS(reload_restricted("references.ptx"), CW_E_UNSUPPORTED, "not reloaded", "kernel 'measure'",
          "texture references");
    OK(cw_graph_release(user));
    OK(reload_restricted("references.ptx"));
}
