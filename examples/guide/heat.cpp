// heat.c, in C++17.
#include <cuwright.h>

#include <array>
#include <cstdlib>
#include <iostream>
#include <memory>
#include <stdexcept>

namespace {

constexpr unsigned count = 9;

struct Error : std::runtime_error {
    explicit Error(cw_status cause) : std::runtime_error(cw_last_error()), status(cause) {
    }
    cw_status status;
};

void check(cw_status status) {
    if (status != CW_OK)
        throw Error(status);
}

template <typename Desc> Desc make_desc() {
    Desc desc{};
    desc.struct_size = sizeof desc;
    return desc;
}

template <typename T> using Owned = std::unique_ptr<T, cw_status (*)(T *)>;

// Calls a function whose last parameter receives a new object.
template <typename T, typename Create, typename... Args>
Owned<T> own(cw_status (*release)(T *), Create create, Args... args) {
    T *object;
    check(create(args..., &object));
    return {object, release};
}

Owned<cw_context> open_context() {
    auto desc = make_desc<cw_context_desc>();
    desc.log = [](void *, const char *message) { std::cerr << "warning: " << message << '\n'; };
    auto driver = make_desc<cw_driver_info>();
    if (cw_driver_get_info(&driver) == CW_E_NO_DEVICE)
        desc.plan_for_sm = 90;
    return own(cw_context_release, cw_context_create, &desc);
}

void add_step(cw_graph *graph, cw_module *mod, cw_value next, cw_value now) {
    const std::array args{next, now, cw_u32(count)};
    auto desc = make_desc<cw_kernel_desc>();
    desc.module = mod;
    desc.kernel = "heat::step<float>";
    desc.threads[0] = cw_u32(count);
    desc.block[0] = 128;
    desc.args = args.data();
    desc.arg_count = args.size();
    check(cw_graph_add_kernel(graph, &desc, nullptr));
}

// Returns the input.
cw_value add_rate(cw_graph *graph, cw_module *mod) {
    auto desc = make_desc<cw_constant_desc>();
    desc.module = mod;
    desc.symbol = "heat::rate";
    check(cw_graph_add_input(graph, "rate", cw_f32(0), &desc.value));
    check(cw_graph_add_constant(graph, &desc, nullptr));
    return desc.value;
}

void simulate(char **rates) {
    const auto ctx = open_context();
    const auto mod = own(cw_module_release, cw_module_load_file, ctx.get(), "heat.fatbin", nullptr);

    std::array<float, count> cells{};
    cells[count / 2] = 256;
    auto rod_desc = make_desc<cw_buffer_desc>();
    rod_desc.size = sizeof cells;
    const auto rod = own(cw_buffer_release, cw_buffer_create, ctx.get(), &rod_desc);

    const auto graph = own(cw_graph_release, cw_graph_create, ctx.get(), nullptr);
    cw_value scratch;
    check(cw_graph_add_buffer(graph.get(), "scratch", sizeof cells, &scratch));
    const cw_value rate = add_rate(graph.get(), mod.get());
    add_step(graph.get(), mod.get(), scratch, cw_buf(rod.get()));
    add_step(graph.get(), mod.get(), cw_buf(rod.get()), scratch);
    check(cw_graph_write_dot(graph.get(), "heat.dot"));

    const auto exec = own(cw_exec_release, cw_graph_instantiate, graph.get(), nullptr);
    check(cw_buffer_write(rod.get(), 0, cells.data(), sizeof cells));
    for (; *rates; rates++) {
        check(cw_exec_set(exec.get(), rate, cw_f32(std::strtof(*rates, nullptr))));
        check(cw_exec_launch(exec.get(), nullptr, nullptr));
    }
    check(cw_buffer_read(rod.get(), 0, cells.data(), sizeof cells));
    for (unsigned i = 0; i < count; i++)
        std::cout << cells[i] << (i + 1 < count ? ' ' : '\n');
}

} // namespace

int main(int, char **argv) {
    try {
        simulate(argv + 1);
    } catch (const Error &error) {
        std::cerr << cw_status_name(error.status) << ": " << error.what() << '\n';
        return error.status == CW_E_NO_DEVICE ? 77 : 1;
    }
}
