/* What a module says of a kernel's parameters, and a graph of the uses of an input. */
#include "../support/scene.h"

TestSuite(params, .init = open_planned_scene, .fini = close_scene);

static cw_param_info param_of(const char *kernel, size_t index) {
    cw_param_info info = {.struct_size = sizeof info};
    OK(cw_module_get_param(mod, kernel, index, &info));
    return info;
}

Test(params, a_module_describes_them_and_their_types_outlive_a_reload) {
    size_t count;
    OK(cw_module_count_params(mod, "add", &count));
    cr_assert_eq(count, 4);
    const cw_param_info in = param_of("add", 1);
    cr_assert(in.kind == CW_PARAM_POINTER && in.access == CW_PARAM_READ && in.size == 8);
    cr_assert_eq(param_of("add", 0).access, CW_PARAM_WRITTEN);
    cr_assert_eq(param_of("take_structs", 4).size, 4000);
    cr_assert_null(param_of("untyped", 0).type);
    OK(cw_module_reload(mod, NULL));
    SAME_TEXT(in.type, "int const*");

    cw_param_info info = {.struct_size = sizeof info};
    FAILS(cw_module_get_param(mod, "add", 4, &info), CW_E_INVALID, "no parameter 4");
    FAILS(cw_module_count_params(mod, "addd", &count), CW_E_NOT_FOUND, "add");
}

Test(params, an_input_is_followed_into_subgraphs_and_slices) {
    cw_graph *inner = new_graph();
    const cw_value data = new_input(inner, "data", cw_unset());
    OK(cw_graph_add_kernel(inner, PROBE("scale", ONE_THREAD, CW_ARGS(data, cw_f32(2))), NULL));

    const cw_value x = new_input(graph, "x", cw_unset());
    const cw_value offset = new_input(graph, "offset", cw_u32(0));
    cw_value part;
    OK(cw_graph_add_slice(graph, x, offset, cw_u32(4), &part));
    OK(ADD_PROBE("add", CW_ARGS(graph_buffer(4), part, cw_i32(1), cw_u32(1))));
    OK(ADD(subgraph, .graph = inner, CW_BIND({"data", x})));
    OK(ADD(fill, .to = cw_slice(x, 0, 4)));

    cw_input_use uses[3];
    size_t count = 2;
    FAILS(cw_graph_get_input_uses(graph, x, uses, &count), CW_E_INVALID, "3 uses");
    OK(cw_graph_get_input_uses(graph, x, uses, &count));
    SAME_TEXT(uses[0].type, "int const*");
    cr_assert(uses[0].node == 1 && uses[0].access == CW_PARAM_READ);
    SAME_TEXT(uses[1].type, "float*");
    cr_assert(uses[1].node == 3 && uses[1].access == (CW_PARAM_READ | CW_PARAM_WRITTEN));
    cr_assert(uses[2].node == 4 && uses[2].access == CW_PARAM_WRITTEN && !uses[2].type);
    FAILS(cw_graph_get_input_uses(graph, offset, NULL, &count), CW_E_MISMATCH, "not memory");
}
