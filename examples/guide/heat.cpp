// heat.c, in C++17.
#include <cstdlib>
#include <cuwright.hpp>
#include <iostream>

int main(int argc, char **argv) try {
    constexpr unsigned count = 9;
    float cells[count] = {0, 0, 0, 0, 256};

    cw::Context ctx(cw::ContextOptions().plan_for_sm(cw::has_gpu() ? 0 : 90));
    cw::Module mod(ctx, "heat.fatbin");
    cw::Buffer rod(ctx, sizeof cells);

    cw::Graph graph(ctx);
    auto scratch = graph.buffer("scratch", sizeof cells);
    auto rate = graph.input("rate", 0.0f);
    graph.constant(mod, "heat::rate", rate);
    graph.run(mod["heat::step<float>"].threads(count).block(128), scratch, rod, count);
    graph.run(mod["heat::step<float>"].threads(count).block(128), rod, scratch, count);
    graph.write_dot("heat.dot");

    cw::Exec exec = graph.instantiate();
    rod.write(cells);
    for (int i = 1; i < argc; i++)
        exec.set(rate, std::strtof(argv[i], nullptr)).launch();
    rod.read(cells);
    for (unsigned i = 0; i < count; i++)
        std::cout << cells[i] << (i + 1 < count ? ' ' : '\n');
} catch (const cw::Error &error) {
    std::cerr << error.status_name() << ": " << error.what() << '\n';
    return error.status() == CW_E_NO_DEVICE ? 77 : 1;
}
