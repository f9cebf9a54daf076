// The header in C++17: a plan with fill.fatbin, one of whose nodes is refused.
#include <cuwright.h>

#include <cstdlib>
#include <iostream>
#include <iterator>

template <typename T> static T sized() {
    T desc{};
    desc.struct_size = sizeof desc;
    return desc;
}

static void expect(cw_status status, cw_status wanted = CW_OK) {
    if (status == wanted)
        return;
    std::cerr << cw_status_name(status) << ": " << cw_last_error() << '\n';
    std::exit(1);
}

int main() {
    cw_context *context;
    cw_module *module;
    cw_graph *graph;
    cw_value out;
    auto planning = sized<cw_context_desc>();
    planning.plan_for_sm = 90;
    expect(cw_context_create(&planning, &context));
    expect(cw_module_load_file(context, "fill.fatbin", nullptr, &module));
    expect(cw_graph_create(context, nullptr, &graph));
    expect(cw_graph_add_buffer(graph, "out", 800, &out));

    cw_value args[] = {cw_out(out), cw_f32(100)};
    auto kernel = sized<cw_kernel_desc>();
    kernel.module = module;
    kernel.kernel = "fill<double>";
    kernel.grid[0] = 1;
    kernel.block[0] = 128;
    kernel.args = args;
    kernel.arg_count = std::size(args);
    expect(cw_graph_add_kernel(graph, &kernel, nullptr), CW_E_MISMATCH);
    args[1] = cw_u32(100);
    expect(cw_graph_add_kernel(graph, &kernel, nullptr));

    expect(cw_graph_release(graph));
    expect(cw_module_release(module));
    expect(cw_context_release(context));
    return cw_version() == CW_VERSION ? 0 : 1;
}
