// cuwright.hpp on a GPU.
#include "common.hpp"

#include <contained/shape.h>
#include <cuda.h>
#include <cudaTypedefs.h>
#include <members.h>
#include <thread>

// As in tests/support/scene.h, which is not C++.
extern "C" void need_gpu();
extern "C" void find_driver_function(const char *name, void *pointer);

namespace {

void add_to_word(const Scene &s, const cw::Graph &graph, const cw::Memory &word,
                 const cw::Value &amount) {
    graph.run(s.one_thread("add"), word, word, amount, 1U);
}

// A capture that sets each of its ints, and throws the value instead if that is negative.
auto memset_capture() {
    CUresult (*set_words)(CUdeviceptr, unsigned, std::size_t, CUstream) = nullptr;
    find_driver_function("cuMemsetD32Async", static_cast<void *>(&set_words));
    return [set_words](CUstream stream, cw::Span<int> words, int value) {
        const CUresult result = set_words(reinterpret_cast<CUdeviceptr>(words.data()),
                                          static_cast<unsigned>(value), words.size(), stream);
        return value < 0 ? throw Trouble{value} : result;
    };
}

} // namespace

TestSuite(cxx, .init = need_gpu);

Test(cxx, constants_kernels_copies_and_fills) {
    const Scene s;
    const auto middle = s.graph.input("middle", 0);
    const auto on = s.graph.input("on", false);
    int copied[3] = {};
    s.graph.fill(s.out, -1);
    s.graph.constant(s.mod, "first", 10);
    s.graph.constant(s.mod, "middle", middle);
    s.graph.add(cw::Constant(s.mod, "last", char{1}).offset(1).size(1));
    s.graph.run(s.one_thread("read_constants"), s.out.slice(0, 12));
    s.graph.run(s.one_thread("store").enabled(false), s.word(3), 5);
    s.graph.run(s.one_thread("store").enabled(on), s.word(4), 6);
    s.graph.copy(s.word(5), 7);
    s.graph.copy(cw::host(copied), s.out.slice(0, 12));
    const cw::Exec exec = s.graph.instantiate();
    exec.set(middle, 20).launch().wait();
    INTS(s, 7, "10 20 259 -1 -1 7 -1");
    cr_assert(copied[0] == 10 && copied[1] == 20 && copied[2] == 259);
    exec.launch(middle.to(21), on.to(true));
    INTS(s, 7, "10 21 259 -1 6 7 -1");
    cr_assert_eq(s.mod.symbol("middle").value<int>(), 21);
}

Test(cxx, two_dimensions_allocations_and_events) {
    const Scene s;
    const cw::Event filled(s.ctx);
    const cw::Allocation rows = s.graph.add(cw::Alloc(32).name("rows"));
    s.graph.fill(rows, 1);
    s.graph.add(cw::Fill(rows, 2).width(4).height(2).pitch(16));
    s.graph.add(cw::EventRecord(filled));
    s.graph.add(cw::EventWait(filled));
    s.graph.add(cw::Copy(s.out, rows).width(8).height(2).to_pitch(12).from_pitch(16));
    s.graph.add(cw::Free(rows).after(rows.node()));
    s.graph.instantiate().launch().wait();
    cr_assert(filled.poll());
    INTS(s, 6, "2 1 0 2 1 0");
}

Test(cxx, launch_shapes_reach_the_kernel) {
    const Scene s;
    const cw::Module members(s.ctx, built("modules/members.fatbin"));
    const cw::Stream stream(s.ctx);
    const cw::Kernel report = members["report_shape"];
    report.grid(2, 3, 4).block(5, 6, 7).shared_bytes(64).launch(stream, s.out);
    stream.wait();
    INTS(s, 7, "2 3 4 5 6 7 64");
    report.grid(9, 0).block(1).launch(s.out);
    INTS(s, 7, "2 3 4 5 6 7 64");

    const auto size = s.graph.input("size", 1U);
    s.graph.run(report.threads(100, 3).block(size).shared_bytes(size), s.out);
    s.graph.instantiate().launch(size.to(32U));
    INTS(s, 7, "4 3 1 32 1 1 32");

    s.out.write(std::array<int, 2>{});
    s.mod["meet"].grid(4).block(32).cooperative().launch(s.word(0), s.word(1));
    INTS(s, 2, "4 4");
    if (s.ctx.has(CW_FEATURE_CLUSTERS)) {
        s.mod["report_cluster"].grid(6).block(1).cluster(2).launch(s.out);
        INTS(s, 2, "6 2");
    }
    cr_assert_eq(s.mod.function("bounded").max_threads, 128);
    cr_assert_gt(s.mod.occupancy("bounded", 128), 0);
}

Test(cxx, structs_arrays_slices_textures_and_derived_values) {
    const Scene s;
    const cw::Module members(s.ctx, built("modules/members.fatbin"));
    const cw::Buffer source(s.ctx, 16);
    source.write(std::array{1, 2, 3, 4});
    const auto count = s.graph.input("count", 2U);
    const auto amount = s.graph.input("amount", 0);
    const auto bytes = s.graph.derived(
        "bytes", [](unsigned items) { return items * sizeof(int); }, count);
    const auto scratch = s.graph.array("scratch", sizeof(int), count);
    const auto span_of = [&](const cw::Memory &memory) {
        return cw::Struct<span>().set(&span::data, memory).set(&span::count, count);
    };
    s.graph.run(members["move"].threads(count).block(32), cw::Struct<transfer>()
                                                              .set(&transfer::to, span_of(scratch))
                                                              .set(&transfer::from, span_of(source))
                                                              .set(&transfer::amount, amount));
    s.graph.run(members["fetch"].grid(1).block(count), s.graph.slice(s.out, bytes, bytes),
                s.graph.texture(scratch, CW_TEXEL_I32));
    const cw::Exec exec = s.graph.instantiate();
    exec.launch(amount.to(10));
    INTS(s, 8, "0 0 11 12 0 0 0 0");
    exec.launch(amount.to(20), count.to(4U));
    INTS(s, 8, "0 0 11 12 21 22 23 24");
}

Test(cxx, a_texture_filters_and_has_a_border) {
    const Scene s;
    const cw::Module members(s.ctx, built("modules/members.fatbin"));
    const cw::Buffer texels(s.ctx, 64);
    texels.write(std::array{2.0F, 4.0F});
    const auto options = cw::TextureOptions().width(2).height(2).pitch(32);
    const auto texture = s.graph.texture(
        texels, CW_TEXEL_F32,
        options.filter(CW_FILTER_LINEAR).address_mode(CW_ADDRESS_BORDER, CW_ADDRESS_CLAMP));
    const cw::Kernel sample = members["sample"].grid(1).block(1);
    s.graph.run(sample, s.word(0), texture, 1.0F, 0.5F);
    s.graph.run(sample, s.word(1), texture, -5.0F, 0.5F);
    s.graph.add(cw::Subgraph(
        [&](cw::Body &body) { body.run(sample, s.word(2), body.outer(texture), 0.5F, -5.0F); }));
    s.graph.instantiate().launch();
    const auto got = s.out.to_vector<float>();
    cr_assert(got[0] == 3 && got[1] == 0 && got[2] == 2, "%g %g %g", got[0], got[1], got[2]);
}

Test(cxx, lambdas_as_bodies) {
    const Scene s;
    if (!s.ctx.has(CW_FEATURE_SWITCH))
        cr_skip_test("needs switch nodes");
    const auto choice = s.graph.input("choice", 0U);
    const auto amount = s.graph.input("amount", 1);
    const auto left = s.graph.buffer("left", sizeof(int));
    const auto adds = [&](std::size_t word, int number) {
        return [&s, word, number](cw::Body &body) { add_to_word(s, body, s.word(word), number); };
    };
    s.graph.fill(s.out);
    s.graph.add(cw::If(choice, adds(0, 1)).else_body(adds(0, 2)));
    s.graph.add(cw::Switch(choice, {adds(1, 3), nullptr, adds(1, 4)}));
    s.graph.fill(left, 3);
    const auto count_down = [&](cw::Body &body) {
        add_to_word(s, body, body.outer(left), -1);
        const auto step = body.outer(amount);
        body.add(cw::Subgraph(
            [&](cw::Body &inner) { add_to_word(s, inner, s.word(2), inner.outer(step)); }));
    };
    s.graph.add(cw::While(left, count_down).max_iterations(100).passes(s.word(3)));
    s.graph.add(cw::Subgraph(adds(4, 5)).enabled(choice));
    const cw::Exec exec = s.graph.instantiate();
    exec.launch();
    INTS(s, 5, "2 3 3 3 0");
    exec.launch(choice.to(1U), amount.to(10));
    INTS(s, 5, "1 0 30 3 5");
    exec.launch(choice.to(2U));
    INTS(s, 5, "1 4 30 3 5");
}

Test(cxx, a_capture_and_a_derived_value_throw_to_the_caller_and_recover) {
    const Scene s;
    const auto value = s.graph.input("value", 1);
    const auto twice = s.graph.derived(
        "twice", [](int given) { return given > 100 ? throw Trouble{given} : 2 * given; }, value);
    s.graph.add(cw::Capture(memset_capture(), cw::out(s.out.slice(0, 8)), twice).uses());
    add_to_word(s, s.graph, s.word(1), value);
    const cw::Exec exec = s.graph.instantiate().launch();
    INTS(s, 3, "2 3 0");
    TROUBLE(exec.launch(value.to(-4)), -8);
    TROUBLE(exec.launch(value.to(101)), 101);
    INTS(s, 3, "2 3 0");
    exec.launch(value.to(5));
    INTS(s, 3, "10 15 0");

    s.graph.add(cw::Capture(memset_capture(), s.out, -1));
    TROUBLE(s.graph.instantiate(), -1);
}

Test(cxx, a_host_node_sees_results_throws_to_its_exec_and_drops_handles) {
    const Scene s;
    const cw::Buffer pinned(s.ctx, sizeof(int), cw::BufferOptions().host());
    const auto value = s.graph.input("value", 0);
    std::atomic<int> destroyed{0};
    cw::Graph dropped(s.ctx, cw::GraphOptions().destroy([&] { destroyed++; }));
    const auto doubles = [&](cw::Span<int> words) {
        dropped = nullptr;
        words[0] = words[0] < 0 ? throw Trouble{words[0]} : 2 * words[0];
    };
    s.graph.run(s.one_thread("store"), pinned, value);
    s.graph.add(cw::HostCall(doubles, pinned));
    s.graph.copy(s.word(0), pinned);
    const cw::Exec exec = s.graph.instantiate();
    const cw::Exec other = s.graph.instantiate();
    other.launch(value.to(4)).wait();
    INTS(s, 1, "8");
    cr_assert(destroyed == 1 && pinned.host_items<int>()[0] == 8);

    TROUBLE(exec.launch(value.to(-1)).wait(), -1);
    TROUBLE(other.wait(), 0);
    INTS(s, 1, "-1");
    exec.launch(value.to(-2));
    s.ctx.wait();
    TROUBLE(exec.launch(value.to(3)), -2);
    exec.launch(value.to(3)).wait();
    INTS(s, 1, "6");
}

// Each thread adds its own amount to its own word, so mixed values would give other sums.
Test(cxx, threads_set_and_launch_in_one_step) {
    const Scene s;
    const auto word = s.graph.input("word", s.word(0));
    const auto amount = s.graph.input("amount", 0);
    add_to_word(s, s.graph, word, amount);
    std::atomic<int> destroyed{0};
    cw::Exec exec = s.graph.instantiate();
    std::thread threads[4];
    for (std::size_t i = 0; i < std::size(threads); i++)
        threads[i] = std::thread([&, i] {
            const cw::Stream stream(s.ctx);
            const auto mine = word.to(s.word(i)).destroy([&] { destroyed++; });
            for (int round = 0; round < 500; round++)
                exec.launch(stream, mine, amount.to(static_cast<int>(i) + 1));
        });
    for (std::thread &thread : threads)
        thread.join();
    exec = nullptr;
    INTS(s, 5, "500 1000 1500 2000 0");
    cr_assert_eq(destroyed, 2000, "%d", destroyed.load());
}

Test(cxx, a_contained_fault_is_an_error_with_its_details) {
    const Scene s(cw::ContextOptions().strict(false).log([](const char *) {}));
    const cw::Module plugin(s.ctx, built("modules/contained/faults.ptx"),
                            cw::ModuleOptions().contain_faults().time_limit(5));
    const cw::Buffer to(s.ctx, WORDS * sizeof(int));
    const cw::Buffer from(s.ctx, WORDS * sizeof(int));
    const auto at = s.graph.input<long long>("at", int{RIGHT});
    s.graph.run(plugin["store"].grid(BLOCKS).block(BLOCK), to, from, at);
    const cw::Exec exec = s.graph.instantiate();
    cw_fault_info fault{};
    try {
        exec.wait(exec.launch_with_ticket(at.to(int{WORDS})));
    } catch (const cw::Error &error) {
        cr_assert(error.status() == CW_E_CONTAINED_FAULT && error.fault(), "%s", error.what());
        fault = *error.fault();
    }
    cr_assert(fault.kind == CW_FAULT_OUT_OF_BOUNDS && fault.module == plugin.get());
    cr_assert_eq(fault.block[0] * BLOCK + fault.thread[0], CULPRIT);
    exec.launch(at.to(int{RIGHT})).wait();
    cr_assert(to.to_vector<int>() == std::vector<int>(WORDS, 1));
}

// A checked launch fails after it has run.
Test(cxx, a_checked_launch_that_fails_still_destroys_its_value_once) {
    const Scene s(cw::ContextOptions().strict(false).log([](const char *) {}));
    const cw::Buffer small(s.ctx, sizeof(int), cw::BufferOptions().guarded());
    const auto to = s.graph.input("to", s.out);
    s.graph.run(s.one_thread("read_constants"), to);
    int destroyed = 0;
    THROWS(s.graph.instantiate(cw::ExecOptions().checked()).launch(to.to(small).destroy([&] {
        destroyed++;
    })),
           CW_E_STRAY_WRITE, "input 'to'");
    cr_assert_eq(destroyed, 1);
}

Test(cxx, jobs_timing_and_fusion) {
    const Scene s;
    const auto options = cw::JobOptions().set("n=4096");
    const cw::Job job(s.ctx, built("examples/jobs/blur.json"), options);
    THROWS(job.verify(), CW_E_WRONG_RESULT, "differ");
    const cw::Exec blur = job.graph().instantiate();
    job.reset();
    cr_assert_lt(blur.time(nullptr, cw::TimeOptions().cold()), 0.1);
    job.verify();
    HOLDS(blur.profile().spans().at(0).name, "blur");

    const cw::Kernel add = s.mod["add"].threads(8).block(32);
    s.graph.run(add, s.out, s.out, 1, 8U);
    s.graph.run(add, s.out, s.out, 2, 8U);
    const cw::Exec fused = s.graph.instantiate(cw::ExecOptions().fuse()).launch();
    cr_assert_eq(fused.schedule().info().fused_count, 1);
    INTS(s, 8, "3 3 3 3 3 3 3 3");
}
