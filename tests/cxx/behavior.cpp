// cuwright.hpp with no GPU: in a context that only plans, and on the fake driver.
#include "common.hpp"
#include "types.hpp"

#include <cstdlib>
#include <unistd.h>

extern "C" {
#include "../fake/fake.h"

// As in tests/driver/common.h, which is not C++.
const fake_counts *use_fake_driver(int version, const char *missing);

// The linker sends this program's and the library's allocations here.
static std::size_t allocations;
void *__real_malloc(std::size_t size);
void *__real_calloc(std::size_t count, std::size_t size);
void *__real_realloc(void *old, std::size_t size);

void *__wrap_malloc(std::size_t size) {
    allocations++;
    return __real_malloc(size);
}
void *__wrap_calloc(std::size_t count, std::size_t size) {
    allocations++;
    return __real_calloc(count, size);
}
void *__wrap_realloc(void *old, std::size_t size) {
    allocations++;
    return __real_realloc(old, size);
}
}

// These also take the place of those that the standard library calls.
void *operator new(std::size_t size, const std::nothrow_t &) noexcept {
    return __wrap_malloc(size);
}
void *operator new(std::size_t size) {
    if (void *memory = __wrap_malloc(size))
        return memory;
    throw std::bad_alloc();
}
void operator delete(void *memory) noexcept {
    std::free(memory);
}
void operator delete(void *memory, std::size_t) noexcept {
    std::free(memory);
}
void operator delete(void *memory, const std::nothrow_t &) noexcept {
    std::free(memory);
}

namespace {

cw::ContextOptions planning() {
    return cw::ContextOptions().plan_for_sm(90);
}

std::string edges_of(const cw::Graph &graph) {
    std::string text;
    for (const cw::Edge edge : graph.edges())
        text += std::to_string(edge.from) + ">" + std::to_string(edge.to) + " ";
    return text;
}

// Collects standard error, from now on.
class Printed {
  public:
    Printed() {
        cr_assert(file_ && dup2(fileno(file_), STDERR_FILENO) >= 0);
    }
    Printed(const Printed &) = delete;
    Printed &operator=(const Printed &) = delete;
    ~Printed() {
        dup2(original_, STDERR_FILENO);
        close(original_);
        (void)std::fclose(file_);
    }
    const char *text() {
        cr_assert_geq(pread(fileno(file_), text_, sizeof text_ - 1, 0), 0);
        return text_;
    }

  private:
    int original_ = dup(STDERR_FILENO);
    std::FILE *file_ = std::tmpfile();
    char text_[4096] = {};
};

// A new folder, which is removed with its files.
class Folder {
  public:
    Folder() {
        cr_assert_not_null(mkdtemp(path_));
    }
    Folder(const Folder &) = delete;
    Folder &operator=(const Folder &) = delete;
    ~Folder() {
        const char *const command[] = {"rm", "-r", path_, nullptr};
        expect_program(command, 0, nullptr);
    }
    std::string operator/(const char *name) const {
        return std::string(path_) + "/" + name;
    }
    void expect(const char *name, const char *words) const {
        std::size_t size = 0;
        char *text = read_file((*this / name).c_str(), &size);
        HOLDS(text, words);
        std::free(text);
    }

  private:
    char path_[32] = "/tmp/cuwright-cxx-XXXXXX";
};

// Every object keeps its context alive, so one that has leaked shows in the driver's counts.
void run_on_fake_driver(void (*test)()) {
    const fake_counts *driver = use_fake_driver(CUDA_VERSION, nullptr);
    test();
    cr_assert(driver->objects == 0 && driver->retains == 0, "%zu objects are alive",
              driver->objects);
}

// A host node that throws the value of an input, unless that is 0.
cw::Input<int> add_thrower(const cw::Graph &graph) {
    auto code = graph.input("code", 0);
    const auto raise = [](int value) {
        if (value)
            throw Trouble{value};
    };
    graph.add(cw::HostCall(raise, code));
    return code;
}

} // namespace

// ---- With no driver ----

Test(planned, handles_share_adopt_and_keep_their_context_alive) {
    int destroyed = 0;
    cw::Buffer last;
    {
        const cw::Context ctx(planning().destroy([&] { destroyed++; }));
        const cw::Buffer first(ctx, 64);
        cw::Buffer shared = cw::Buffer::share(first.get());
        cr_assert(shared == first && first != last && !last);
        last = cw::Buffer::adopt(shared.detach());
        cr_assert(!shared && ctx.info().sm == 90 && ctx.has(CW_FEATURE_CLUSTERS));
    }
    cr_assert(destroyed == 0 && last.size() == 64);
    last = nullptr;
    cr_assert_eq(destroyed, 1);
    THROWS(last.write(1), CW_E_INVALID, "NULL");
    THROWS(cw::Graph().fill(nullptr), CW_E_INVALID, "empty");
    THROWS(cw::Exec().launch(), CW_E_INVALID, "empty");
}

Test(planned, the_type_of_an_argument_picks_its_kind) {
    const Scene s(planning());
    const std::pair<cw::Value, cw_value_kind> cases[] = {
        {std::int8_t{-1}, CW_VALUE_I8},
        {true, CW_VALUE_U8},
        {types::Mode::on, CW_VALUE_U8},
        {short{-1}, CW_VALUE_I16},
        {u'a', CW_VALUE_U16},
        {-1, CW_VALUE_I32},
        {1U, CW_VALUE_U32},
        {-1L, CW_VALUE_I64},
        {-1LL, CW_VALUE_I64},
        {1ULL, CW_VALUE_U64},
        {1.0F, CW_VALUE_F32},
        {1.0, CW_VALUE_F64},
        {span{}, CW_VALUE_BYTES},
        {nullptr, CW_VALUE_NULL},
        {s.out, CW_VALUE_BUFFER},
        {s.mod.symbol("counter"), CW_VALUE_VARIABLE},
        {cw::Surface(), CW_VALUE_SURFACE},
        {cw::unset(), CW_VALUE_UNSET},
    };
    for (const auto &[value, kind] : cases)
        cr_assert_eq(value.get().kind, kind, "%d, not %d", value.get().kind, kind);
    cr_assert_eq(cw::value_as<short>(cases[3].first.get()), -1);
    THROWS(cw::value_as<float>(cw_i32(1)), CW_E_MISMATCH, "another type");

    std::vector<double> items(3);
    cr_assert_eq(cw::host(items).get().size, 24);
    cr_assert_eq(cw::bytes(items).get().size, 24);
    cr_assert_eq(cw::device(items.data(), 2).get().size, 16);
    THROWS(cw::device(items.data(), SIZE_MAX / 2), CW_E_LIMIT, "items of 8 bytes");
    THROWS(s.graph.run(s.one_thread("store"), s.out, 1L), CW_E_MISMATCH, "cw_i64");
}

Test(planned, bad_sizes_names_and_empty_inputs_are_refused) {
    const Scene s(planning());
    THROWS(cw::Buffer(s.ctx, -1), CW_E_INVALID, "-1 is outside");
    THROWS(s.mod["count"].cluster(1L << 32), CW_E_INVALID, "4294967296 is outside");
    THROWS(s.mod["count"].cluster(2, 0), CW_E_INVALID, "dimension of 0");
    THROWS(s.graph.run(s.mod["count"].grid(1).block((1L << 32) + 1)), CW_E_LIMIT, "4294967297");
    THROWS(s.graph.run(s.mod["count"].grid(-1).block(1)), CW_E_INVALID, "negative");
    THROWS(s.mod[std::string("count\0er", 8)], CW_E_INVALID, "NUL");
    THROWS(s.mod["count"].enabled(cw::Input<bool>()), CW_E_INVALID, "empty");
    THROWS(s.mod["count"].threads(cw::Value(s.out)), CW_E_MISMATCH, "for an integer");
    THROWS(s.graph.fill(s.out, cw::Input<int>()), CW_E_INVALID, "empty");
    static const int constant[2] = {};
    THROWS(s.graph.copy(cw::host(constant).slice(0, 4), 1), CW_E_INVALID, "const");
    THROWS(s.graph.fill(cw::in(s.out)), CW_E_INVALID, "cw::in");
    THROWS(s.mod.reload_files({}), CW_E_INVALID, "no code");
    THROWS(s.out.host_items<int>(), CW_E_INVALID, "not in host memory");
    THROWS(s.graph.instantiate(), CW_E_NO_DEVICE, "was created without one");
    cr_assert_eq(s.graph.info().node_count, 0);
}

Test(planned, a_builder_is_a_value_that_owns_what_it_was_given) {
    const Scene s(planning());
    const std::string name(300, 'n');
    const auto &base = s.mod[std::string("count")].block(32).name(std::string(300, 'n'));
    const auto copy = cw::Copy(cw::Buffer(s.ctx, sizeof(span)), span{nullptr, 7});
    s.graph.run(base.threads(100, 2));
    s.graph.run(base.grid(5).enabled(false));
    s.graph.run(base.grid(5, 0));
    s.graph.add(copy.after({1, 2}));
    s.graph.run(base.grid(s.graph.input("blocks", 3)).shared_bytes(16).priority(-1));

    std::string text;
    for (const auto &step : s.graph.schedule().steps())
        if (step.node_count && step.nodes[0] != 4)
            text += step.enabled ? std::to_string(step.grid[0] * step.grid[1]) + " " : "off ";
    SAME_TEXT(text.c_str(), "8 off off 3 ");
    cr_assert(s.graph.node(1).name == name && s.graph.node(4).kind == CW_NODE_COPY);
    HOLDS(edges_of(s.graph).c_str(), "2>4");
}

Test(planned, it_is_strict_and_prints_warnings_unless_told_otherwise) {
    const auto overrun = [](const cw::ContextOptions &options) {
        const Scene s(options);
        s.graph.run(s.mod["add"].threads(9).block(32), s.out, s.out, 1, 9U);
        s.graph.check();
    };
    THROWS(overrun(planning().log([](const char *) {})), CW_E_MISMATCH, "past the end");
    Printed printed;
    std::string logged;
    overrun(planning().strict(false).log([&](const char *message) { logged += message; }));
    HOLDS(logged.c_str(), "past the end");
    SAME_TEXT(printed.text(), "");
    overrun(planning().strict(false));
    HOLDS(printed.text(), "cuwright: warning: node 1");
    overrun(planning().strict(false).log([](const char *) { throw std::logic_error("full"); }));
    HOLDS(printed.text(), "a log threw an exception that no call can report: full");
}

Test(planned, uses_and_struct_members_give_edges) {
    const Scene s(planning());
    const cw::Module members(s.ctx, built("modules/members.fatbin"));
    const auto part = [&](std::size_t index) {
        return cw::Struct<span>().set(&span::data, s.word(index)).set(&span::count, 1U);
    };
    const cw::HostCall nothing([] {});
    s.graph.fill(s.word(0));
    s.graph.fill(s.word(1));
    s.graph.run(members["move"].grid(1).block(1),
                cw::Struct<transfer>().set(&transfer::to, part(2)).set(&transfer::from, part(1)));
    s.graph.add(nothing.uses(cw::in(s.word(0))));
    s.graph.add(nothing.uses());
    s.graph.add(nothing);
    SAME_TEXT(edges_of(s.graph).c_str(), "2>3 1>4 3>6 4>6 5>6 ");
}

Test(planned, lambdas_build_bodies_from_outer_values) {
    const Scene s(planning());
    const auto threads = s.graph.input("threads", 32U);
    const auto half = s.graph.derived(
        "half", [](unsigned whole) { return whole / 2; }, threads);
    const auto scratch = s.graph.buffer("scratch", 4);
    const auto store = [&](cw::Body &body) {
        body.run(s.mod["store"].grid(1).block(body.outer(half)), body.outer(scratch), 1);
    };
    s.graph.add(cw::If(threads, store).else_body(store));
    s.graph.add(cw::Switch(s.word(0), {nullptr, store}));
    s.graph.add(cw::While(store).max_iterations(threads).passes(s.word(1)));
    s.graph.add(cw::Subgraph(store).name("last"));
    cr_assert(s.graph.info().node_count == 9 && s.graph.inputs().size() == 1);
    cr_assert(s.graph.node(5).parent == 4 && s.graph.node(5).body == 1);
    cr_assert_eq(s.graph.schedule().steps().back().block[0], 16);

    TROUBLE(s.graph.add(cw::Subgraph([](cw::Body &) { throw Trouble{3}; })), 3);
    THROWS(s.graph.add(cw::Subgraph([&](cw::Body &body) { body.fill(scratch); })), CW_E_INVALID,
           "another graph");
    THROWS(cw::Graph::share(s.graph.get()).add(cw::Subgraph(store)), CW_E_INVALID, "context");
    cr_assert_eq(s.graph.info().node_count, 9);
}

Test(planned, inputs_are_found_with_their_types) {
    const Scene s(planning());
    const cw::Graph inner(s.ctx);
    inner.run(s.one_thread("scale"), inner.input("data", cw::unset()), inner.input("by", 2.0F));
    const auto frame = s.graph.input("frame", s.out);
    s.graph.add(cw::Subgraph(inner).name("gain").bind("data", frame));
    cr_assert_eq(s.graph.find_input<float>("gain.by").get().kind, CW_VALUE_INPUT);
    THROWS(s.graph.find_input<int>("gain.by"), CW_E_MISMATCH, "another type");
    THROWS(s.graph.find_input("by"), CW_E_NOT_FOUND, "gain.by");
    const auto uses = s.graph.input_uses(s.graph.find_input<cw::Memory>("frame"));
    cr_assert_eq(uses.size(), 1);
    SAME_TEXT(uses[0].type, "float*");
}

Test(planned, images_describe_themselves_and_load) {
    const Scene s(planning());
    const auto first = cw::Image(built("modules/fill.fatbin")).kernel(0, 0);
    HOLDS(first.name, "fill");

    std::size_t size = 0;
    char *file = read_file(built("modules/probes.fatbin"), &size);
    const auto image = cw::Image::from_memory(file, size, cw::ImageOptions().name("p").sm(75));
    const auto loaded = cw::Module::from_memory(s.ctx, file, size);
    loaded.reload_memory(file, size);
    std::free(file);
    SAME_TEXT(image.info().name, "p");
    SAME_TEXT(image.target(0, image.unit(0).target).name, "compute_75");
    const std::size_t store = cw::resolve({image}, "store").at(0).index;
    cr_assert(image.analysis(0, store).usable &&
              image.param(0, store, 0).access == CW_PARAM_WRITTEN);
    cr_assert_eq(image.variable(0, cw::resolve({image}, "big").at(0).index).size, 60000);
    THROWS(cw::resolve({image}, "stor"), CW_E_NOT_FOUND, "store");
    SAME_TEXT(loaded.params("add").at(3).type, "unsigned int");

    const auto fixed =
        cw::Module::from_images(s.ctx, {image}, cw::ModuleOptions().fixed("last", 9));
    THROWS(s.graph.constant(fixed, "last", 1), CW_E_INVALID, "fixed");
    const auto both = cw::Module::from_files(
        s.ctx, {built("modules/fill.fatbin"), built("modules/probes.fatbin")});
    both.reload();
    cr_assert_eq(both.symbol("big").info().size, 60000);
    both.reload_images({image});
    both.reload(built("modules/fill.fatbin"));
    THROWS(both.symbol("big"), CW_E_NOT_FOUND, "big");
    SAME_TEXT(cw::shorten_name("f<aaaaaaaa, bbbbbbbb>", 8).c_str(), "f<...>");
    THROWS(cw::shorten_name("f", 8, {true, true}), CW_E_INVALID, "2 flags");
}

// ---- On the fake driver ----

// The check for leaks is part of the test, as Criterion passes a test whose `.fini` fails.
#define FAKE_TEST(name)           \
    static void name();           \
    Test(fake, name) {            \
        run_on_fake_driver(name); \
    }                             \
    static void name()

FAKE_TEST(data_moves_as_containers_scalars_and_spans) {
    const Scene s;
    const int pair[] = {1, 2};
    s.out.write(pair);
    s.out.write_at(8, std::vector<int>{3, 4});
    s.out.write_at(16, 5);
    INTS(s, 6, "1 2 3 4 5 0");
    int last[2] = {};
    s.out.read_at(12, cw::Span(last, 2));
    cr_assert(last[0] == 4 && last[1] == 5);
    THROWS(cw::Buffer(s.ctx, 6).to_vector<int>(), CW_E_MISMATCH, "6");

    const cw::Symbol first = s.mod.symbol("first");
    first.write(0x0102);
    first.write_at(1, char{3});
    cr_assert_eq(first.value<int>(), 0x0302);
    THROWS(first.write(1L), CW_E_MISMATCH, "8");
    THROWS(first.value<float>(), CW_E_MISMATCH, "first is an integer");
    THROWS(cw::Module(s.ctx, built("modules/fixed.fatbin")).symbol("gain").write(1), CW_E_MISMATCH,
           "gain is a float");
}

FAKE_TEST(a_whole_program_can_be_one_chain_of_temporaries) {
    const Scene s;
    auto rate = s.graph.input("rate", 0.0f);
    s.graph.constant(s.mod, "first",
                     s.graph.derived(
                         "percent", [](float r) { return int(100 * r); }, rate));
    s.graph.instantiate().set(rate, 0.25f).launch();
    cr_assert_eq(s.mod.symbol("first").value<int>(), 25);
}

FAKE_TEST(inputs_are_set_one_at_a_time_or_all_at_once) {
    const Scene s;
    const auto to = s.graph.input("to", s.word(0));
    const auto number = s.graph.input("number", 1);
    const auto whole = s.graph.input("whole", span{nullptr, 1});
    s.graph.run(s.one_thread("store"), to, number);
    s.graph.copy(s.out.slice(16, sizeof(span)), whole);
    const cw::Exec exec = s.graph.instantiate();
    exec.set(number, short{-2}).launch().set(number.to(3), to.to(s.word(1))).launch();
    const auto stored = whole.to(span{nullptr, 9});
    exec.wait(exec.launch_with_ticket(cw::Stream(s.ctx), to.to(s.word(2)), number.to(4), stored));
    exec.launch(std::vector<cw::Assignment<cw::Value>>{to.to(s.word(3)), number.to(5)});
    INTS(s, 7, "-2 3 4 5 0 0 9");

    THROWS(exec.set(number.to(6), s.graph.find_input("to").to(1.0F)), CW_E_MISMATCH, "'to'");
    cr_assert(exec.value(number) == 5 && exec.value(whole).count == 9 && exec.poll());
    cr_assert(exec.value(to).get().as.buffer == s.out.get() && exec.graph() == s.graph);
}

FAKE_TEST(destroy_lambdas_run_once) {
    std::string log;
    const auto captured = std::make_shared<int>();
    const auto note = [&](char letter) { return [&log, letter, captured] { log += letter; }; };
    {
        const Scene s;
        const cw::Graph graph(s.ctx, cw::GraphOptions().name("owner").destroy(note('g')));
        const auto to = graph.input("to", s.word(0));
        graph.run(s.one_thread("store"), to, 1);
        THROWS(graph.add(cw::HostCall(note('h')).after(9)), CW_E_INVALID, "owner");
        const cw::Exec exec = graph.instantiate();
        THROWS(exec.launch(to.to(cw::unset()).destroy(note('r'))), CW_E_INVALID, "no value");
        THROWS(cw::Exec().launch(to.to(nullptr).destroy(note('e'))), CW_E_INVALID, "empty");
        exec.launch(to.to(s.word(1)).destroy(note('a'))).wait();
        SAME_TEXT(log.c_str(), "re");
        exec.set(to.to(s.word(2))).launch().wait();
        SAME_TEXT(log.c_str(), "rea");
        THROWS(
            cw::Buffer::borrow(s.ctx, s.out.address(), 4, cw::ForeignOptions().destroy(note('x'))),
            CW_E_INVALID, "overlap");
    }
    SAME_TEXT(log.c_str(), "reag");
    cr_assert_eq(captured.use_count(), 1);
}

FAKE_TEST(callbacks_get_typed_arguments) {
    const Scene s;
    std::vector<int> cells{1, 2, 3};
    const auto on = s.graph.input("on", true);
    auto fill = [step = std::make_unique<int>(10)](cw::Span<int> items, bool flag, span given,
                                                   types::Mode mode) {
        items[items.size() - 1] = *step * flag + static_cast<int>(given.count + unsigned(mode));
    };
    s.graph.add(
        cw::HostCall(std::move(fill), cw::host(cells), on, span{nullptr, 4}, types::Mode::on));
    s.graph.add(cw::HostCall([&](cw::Span<const cw_value> all) { cells[0] = all[1].as.i32; },
                             std::vector<cw::Value>{1.0, 7}));
    s.graph.instantiate().launch().wait();
    cr_assert(cells == (std::vector<int>{7, 2, 15}));

    s.graph.add(cw::HostCall([](cw::Span<double>) {}, cw::host(cells)));
    THROWS(s.graph.instantiate().launch().wait(), CW_E_MISMATCH, "12 bytes");
}

FAKE_TEST(exceptions_of_captures_and_derived_values_reach_the_caller) {
    const Scene s;
    const auto code = s.graph.input("code", 0);
    const auto positive = [](int value) { return value > 0 ? throw Trouble{value} : value; };
    const auto negative = [](CUstream, int value) {
        return value < -1 ? throw Trouble{value} : value ? CUDA_ERROR_NOT_READY : CUDA_SUCCESS;
    };
    TROUBLE(s.graph.derived("now", positive, 1), 1);
    s.graph.add(cw::Capture(negative, s.graph.derived("later", positive, code)));
    const cw::Exec exec = s.graph.instantiate();
    TROUBLE(exec.launch(code.to(2)), 2);
    TROUBLE(exec.set(code, -3).launch(), -3);
    THROWS(exec.set(code, -1).launch(), CW_E_CAPTURE, "returned 600");

    // The C API cannot throw it, and it must not come out of a later call.
    Printed printed;
    cr_assert_eq(cw_exec_launch(exec.set(code, 4).get(), nullptr, nullptr), CW_E_INVALID);
    HOLDS(printed.text(), "a callback threw");
    THROWS(exec.wait(1), CW_E_INVALID, "ticket");

    s.graph.add(cw::Capture(negative, -5));
    TROUBLE(s.graph.instantiate(), -5);
}

FAKE_TEST(the_exception_of_a_host_node_is_thrown_once_by_its_exec) {
    const Scene s;
    const auto code = add_thrower(s.graph);
    const cw::Exec exec = s.graph.instantiate();
    const cw::Exec other = s.graph.instantiate();
    other.launch().wait();
    exec.launch(code.to(1));
    TROUBLE(other.wait(), 0);
    TROUBLE(exec.wait(), 1);
    TROUBLE(exec.wait(), 0);
    TROUBLE(exec.launch(code.to(2)).poll(), 2);
    TROUBLE(exec.launch(code.to(3)).launch(code.to(4)), 3);
    cr_assert_eq(exec.value(code), 3);
    TROUBLE(exec.time(), 3);

    const cw::Graph outer(s.ctx);
    outer.add(cw::Subgraph(s.graph).bind("code", 5));
    TROUBLE(outer.instantiate().launch().wait(), 5);
}

FAKE_TEST(an_exception_that_nothing_throws_is_printed) {
    const Scene s;
    Printed printed;
    s.graph.add(cw::HostCall([] { throw std::runtime_error("first"); }));
    s.graph.add(cw::HostCall([] { throw std::runtime_error("second"); }));
    cw::Exec exec = s.graph.instantiate().launch();
    HOLDS(printed.text(), "a host node threw an exception that no call can report: second");
    LACKS(printed.text(), "first");
    exec = nullptr;
    HOLDS(printed.text(), "first");
    (void)cw::Graph(s.ctx, cw::GraphOptions().destroy([] { throw Trouble{1}; }));
    HOLDS(printed.text(), "a destroy callback threw");
}

FAKE_TEST(handles_that_are_dropped_in_callbacks_are_released_later) {
    const Scene s;
    int destroyed = 0;
    const auto counted = cw::GraphOptions().destroy([&] { destroyed++; });
    cw::Graph dropped[] = {cw::Graph(s.ctx, counted), cw::Graph(s.ctx, counted)};
    cw::Exec exec;
    s.graph.add(cw::Capture([&](CUstream) { dropped[0] = nullptr; }));
    s.graph.add(cw::HostCall([&] {
        const cw::Buffer copy = cw::Buffer::share(s.out.get());
        dropped[1] = nullptr;
        THROWS(copy.write(1), CW_E_IN_CALLBACK, "callback");
    }));
    exec = s.graph.instantiate();
    exec.launch().wait();
    cr_assert_eq(destroyed, 2);
}

FAKE_TEST(a_launch_allocates_no_more_than_the_c_calls) {
    const Scene s;
    const cw::Stream stream(s.ctx);
    const auto to = s.graph.input("to", s.word(0));
    const auto number = s.graph.input("number", 0);
    const auto whole = s.graph.input("whole", span{});
    s.graph.run(s.one_thread("store"), to, number);
    s.graph.copy(s.out.slice(16, sizeof(span)), whole);
    const cw::Exec exec = s.graph.instantiate();
    const char *const name = "store(int *, int)"; // too long to fit inside a std::string

    const auto in_c = [&](int i) {
        const span value{nullptr, static_cast<unsigned>(i)};
        const cw_value args[] = {cw_slice(cw_buf(s.out.get()), 4, 4), cw_i32(i)};
        const cw_assignment all[] = {
            {to.get(), args[0], nullptr, nullptr},
            {whole.get(), cw_bytes(&value, sizeof value), nullptr, nullptr}};
        cw_kernel_desc kernel{};
        kernel.struct_size = sizeof kernel;
        kernel.module = s.mod.get();
        kernel.kernel = name;
        kernel.grid[0] = kernel.block[0] = 1;
        kernel.args = args;
        kernel.arg_count = 2;
        OK(cw_exec_set(exec.get(), number.get(), args[1]));
        OK(cw_exec_set(exec.get(), to.get(), cw_buf(s.out.get())));
        OK(cw_exec_launch(exec.get(), stream.get(), nullptr));
        OK(cw_exec_set_and_launch(exec.get(), all, 2, stream.get(), nullptr));
        OK(cw_exec_wait(exec.get(), 0));
        OK(cw_launch(&kernel, stream.get()));
    };
    const auto in_cxx = [&](int i) {
        exec.set(number, i).set(to, s.out).launch(stream);
        exec.launch(stream, to.to(s.word(1)), whole.to(span{nullptr, static_cast<unsigned>(i)}));
        exec.wait();
        s.mod[name].grid(1).block(1).launch(stream, s.word(1), i);
    };
    const auto count = [](const auto &round) {
        const std::size_t before = allocations;
        for (int i = 0; i < 64; i++)
            round(i);
        return allocations - before;
    };
    count(in_c);
    const std::size_t c_count = count(in_c);
    const std::size_t cxx_count = count(in_cxx);
    cr_assert_eq(cxx_count, c_count, "%zu allocations, and %zu in C", cxx_count, c_count);
    cr_assert_eq(count([&](int) { (void)std::string(name); }), 64);
    INTS(s, 2, "63 63");
}

FAKE_TEST(streams_events_and_reports_work) {
    const Scene s;
    const Folder folder;
    const cw::Stream stream(s.ctx, cw::StreamOptions().priority(-1));
    const cw::Event event(s.ctx, cw::EventOptions().timing());
    const auto borrowed = cw::Stream::borrow(s.ctx, stream.handle());
    cr_assert_eq(cw::Event::borrow(s.ctx, event.handle()).handle(), event.handle());
    event.record(borrowed);
    stream.wait_event(event);
    event.wait();
    cr_assert(event.poll() && cw::has_gpu() && cw::version() == CW_VERSION);
    THROWS(event.seconds_since(cw::Event(s.ctx)), CW_E_INVALID, "CW_EVENT_TIMING");
    cr_assert_eq(cw::Context(0).info().handle, s.ctx.info().handle);
    cr_assert_eq(s.ctx.measure_clock(), 1.5e9);

    s.graph.run(s.one_thread("store").name("only"), s.out, 3);
    const cw::Exec exec = s.graph.instantiate(cw::ExecOptions().in_order());
    exec.profile(stream).write_trace(folder / "trace");
    folder.expect("trace", "traceEvents");
    s.graph.write_dot(folder / "graph");
    exec.write_dot(folder / "exec");
    exec.schedule().write_dot(folder / "steps");
    s.graph.save(folder / "graph.json");
    exec.save(folder / "exec.json");
    for (const char *file : {"graph", "exec", "steps", "graph.json", "exec.json"})
        folder.expect(file, "only");
}

FAKE_TEST(flags_and_limits_reach_the_library) {
    const Scene s;
    const cw::BufferOptions options;
    THROWS(cw::Buffer(s.ctx, 4, options.ipc().guarded()), CW_E_INVALID, "CW_BUFFER_IPC");
    cr_assert_eq(cw::Buffer(s.ctx, 8, options.ipc().ipc(false).host()).host_items<int>().size(), 2);
    const cw::Image described(built("modules/fill.fatbin"), cw::ImageOptions().describe_only());
    THROWS(cw::Module::from_images(s.ctx, {described}), CW_E_INVALID, "DESCRIBE_ONLY");
    THROWS(cw::Module(s.ctx, built("modules/probes.cubin"), cw::ModuleOptions().overlap_launches()),
           CW_E_NO_TARGET, "PTX");
    THROWS(cw::Module(s.ctx, built("modules/fill.ptx"), cw::ModuleOptions().time_limit(1)),
           CW_E_INVALID, "time_limit");
    THROWS(s.graph.run(s.one_thread("count").programmatic()), CW_E_MISMATCH, "PROGRAMMATIC");
    THROWS(s.graph.texture(s.out, CW_TEXEL_U8, cw::TextureOptions().name("t").channels(3)),
           CW_E_INVALID, "'t'");
    THROWS(s.graph.texture(s.out, CW_TEXEL_F32, cw::TextureOptions().normalized_float()),
           CW_E_MISMATCH, "NORMALIZED_FLOAT");
    const cw::Job job(s.ctx, built("examples/jobs/blur.json"), cw::JobOptions().describe_only());
    cr_assert(job.info().sweep_count == 2 && job.graph().info().node_count == 0);
}

FAKE_TEST(long_lists_of_assignments_and_arguments_work) {
    const Scene s;
    std::vector<cw::Assignment<cw::Value>> assignments;
    std::vector<cw::Value> inputs;
    for (int i = 0; i < 40; i++) {
        const auto input = s.graph.input(std::to_string(i), 0);
        inputs.push_back(input);
        assignments.emplace_back(input.to(i));
    }
    int sum = 0;
    const auto add_up = [&](cw::Span<const cw_value> values) {
        for (const cw_value &value : values)
            sum += cw::value_as<int>(value);
    };
    s.graph.add(cw::HostCall(add_up, inputs));
    s.graph.run(s.one_thread("store"), std::vector<cw::Value>{s.word(0), inputs.back()});
    s.graph.instantiate().set(assignments).launch().wait();
    cr_assert_eq(sum, 780);
    s.one_thread("store").launch(std::vector<cw::Value>{s.word(1), 2});
    INTS(s, 2, "39 2");
    THROWS(s.one_thread("store").launch(std::vector<cw::Value>(40, 1)), CW_E_MISMATCH, "40");
}

FAKE_TEST(a_job_takes_objects_and_lambdas) {
    const Scene s;
    static const char text[] = R"json({"cuwright": 1, "params": {"n": 1},
        "modules": {"main": null}, "buffers": {"x": "i32[8]"},
        "nodes": [{"kernel": "store", "grid": 1, "block": 1, "args": ["x", "i32(n)"]},
                  {"capture": "queue", "args": ["x"]}, {"event_record": "done"},
                  {"host": "report", "args": ["i32(n)"]}],
        "expect": [{"that": "x[0:1]", "equals": 7}]})json";
    std::size_t captured = 0;
    const auto options =
        cw::JobOptions()
            .name("mine")
            .provide("main", s.mod)
            .provide("x", s.out)
            .provide("done", cw::Event(s.ctx))
            .provide_capture("queue", [&](CUstream, cw::Span<int> x) { captured = x.size(); });
    THROWS(cw::Job::from_text(s.ctx, "{", options), CW_E_BAD_JOB, "mine");
    const auto job = cw::Job::from_text(
        s.ctx, text, options.set("n=7").provide_host("report", [](int n) { throw Trouble{n}; }));
    THROWS(job.verify(), CW_E_WRONG_RESULT, "7");
    TROUBLE(job.graph().instantiate().launch().wait(), 7);
    job.verify();
    cr_assert(captured == 8 && job.info().expectation_count == 1);
    cr_assert(job.find_buffer("x") == s.out && job.find_module("main") == s.mod);
    HOLDS(job.format_buffer("x[0:2]").c_str(), "7");

    const auto launch_with = [&](auto report) {
        cw::Job::from_text(s.ctx, text, options.provide_host("report", report))
            .graph()
            .instantiate()
            .launch()
            .wait();
    };
    THROWS(launch_with([](int, int) {}), CW_E_MISMATCH,
           "takes 2 arguments, and the job gives it 1");
    THROWS(launch_with([](float) {}), CW_E_MISMATCH, "another type");
    TROUBLE(launch_with([](cw::Span<const cw_value> all) { throw Trouble{int(all.size())}; }), 1);
}
