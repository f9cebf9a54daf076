/* Checked launches, with the kernels of tests/modules/strays.cu. */
#include "../support/scene.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

static void open_strays(void) {
    open_gpu_scene();
    mod = load_module("strays.fatbin");
}

static void open_with_variable(void) {
    cr_assert_eq(setenv("CW_CHECK", "1", 1), 0);
    open_strays();
}

TestSuite(checked, .init = open_strays, .fini = close_scene);

#define STRAY(exec, ...) FAILS(cw_exec_launch(exec, NULL, NULL), CW_E_STRAY_WRITE, __VA_ARGS__)

static void add_poke(cw_value memory, cw_value first, int count) {
    OK(ADD_PROBE("poke", CW_ARGS(memory, first, cw_i32(count))));
}

static cw_value named_buffer(const char *name, size_t size) {
    cw_value buffer;
    OK(cw_graph_add_buffer(graph, name, size, &buffer));
    return buffer;
}

static void add_clamped_fill(cw_value out, cw_value length) {
    OK(ADD(constant, .module = mod, .symbol = "scalar<double>", .value = cw_f64(10)));
    OK(ADD(constant, .module = mod, .symbol = "length", .value = length));
    OK(ADD(kernel, .module = mod, .kernel = "spread<double>", .grid = {1}, .block = {512},
           CW_ARGS(cw_out(out))));
}

Test(checked, an_index_clamped_to_the_length_is_named) {
    double result[100];
    const cw_value out = named_buffer("out", sizeof result);
    const cw_value length = new_input(graph, "length", cw_u64(100));
    add_clamped_fill(out, length);
    OK(ADD(copy, .to = cw_host(result, sizeof result), .from = out));
    cw_exec *exec = instantiate_checked(graph);
    for (int i = 0; i < 2; i++)
        STRAY(exec, "node 3 (kernel spread<double>): it wrote 8 bytes past the end of buffer 'out' "
                    "(.args[0]), whose size is 800");
    cr_assert(result[0] == 10 && result[99] == 10);
    HOLDS(warnings, "writes 8 bytes past the end of buffer 'out'");
    cr_assert_eq(strchr(warnings, '\n')[1], '\0', "more than one warning: %s", warnings);
    *warnings = '\0';
    OK(cw_exec_set(exec, length, cw_u64(99)));
    run(exec);
    SAME_TEXT(warnings, "");
}

Test(checked, the_environment_asks_for_it_with_no_change, .init = open_with_variable) {
    cw_buffer *out = new_buffer(800, 0);
    add_clamped_fill(cw_buf(out), cw_u64(100));
    STRAY(instantiate(graph), "8 bytes past the end of the buffer at 0x");
    FAILS(cw_launch(PROBE("poke", ONE_THREAD, CW_ARGS(cw_buf(out), cw_i32(-1), cw_i32(1))), NULL),
          CW_E_STRAY_WRITE, "(kernel poke)", "1 byte before the start");
    OK(cw_launch(PROBE("poke", ONE_THREAD, CW_ARGS(cw_buf(out), cw_i32(0), cw_i32(1))), NULL));
    cr_assert_eq(read_int(out, 0), 0x11);
}

Test(checked, both_ends_of_each_kind_of_memory_are_guarded) {
    for (int kind = 0; kind < 5; kind++) {
        graph = new_graph();
        cw_value memory;
        if (kind == 0)
            memory = named_buffer("b", 512);
        else if (kind == 1)
            OK(cw_graph_add_array(graph, CW_DESC(array, .item_size = 512, .counts = {cw_u32(1)}),
                                  &memory));
        else if (kind == 2)
            OK(cw_graph_add_alloc(graph, CW_DESC(alloc, .size = 512), &memory, NULL));
        else
            memory = cw_buf(new_buffer(512, CW_BUFFER_GUARDED | (kind == 4 ? CW_BUFFER_HOST : 0)));
        const cw_value first = new_input(graph, "first", cw_i32(-3));
        add_poke(memory, first, 4);
        cw_exec *exec = instantiate_checked(graph);
        STRAY(exec, "3 bytes before the start");
        OK(cw_exec_set(exec, first, cw_i32(510)));
        STRAY(exec, "2 bytes past the end", "whose size is 512");
        OK(cw_exec_set(exec, first, cw_i32(508)));
        run(exec);
    }
}

Test(checked, an_array_that_shrank_ends_sooner) {
    const cw_value count = new_input(graph, "count", cw_u32(64));
    cw_value array;
    OK(cw_graph_add_array(graph, CW_DESC(array, .name = "a", .item_size = 1, .counts = {count}),
                          &array));
    add_poke(array, cw_i32(0), 64);
    cw_exec *exec = instantiate_checked(graph);
    run(exec);
    OK(cw_exec_set(exec, count, cw_u32(60)));
    STRAY(exec, "4 bytes past the end of array 'a'");
}

Test(checked, a_write_to_cw_in_is_named) {
    cw_buffer *own = new_buffer(64, CW_BUFFER_GUARDED);
    const cw_value source = new_input(graph, "source", cw_buf(own));
    add_poke(source, cw_i32(0), 64);
    add_poke(cw_in(source), cw_i32(16), 4);
    add_poke(cw_in(source), cw_i32(32), 4);
    cw_exec *exec = instantiate_checked(graph);
    STRAY(exec, "node 2 (kernel poke): it changed bytes 16 to 19 of input 'source' (.args[0]), "
                "which it was given as cw_in");
    OK(cw_exec_set(exec, source, cw_device(cw_buffer_address(own), 64)));
    STRAY(exec, "node 2 ", "bytes 16 to 19", "cw_in");
}

Test(checked, a_write_outside_a_slice_is_named) {
    add_poke(cw_slice(named_buffer("rows", 64), 16, 16), cw_i32(14), 4);
    STRAY(instantiate_checked(graph),
          "bytes 32 to 33 of buffer 'rows' (.args[0]), where that slice is bytes 16 to 31");
}

Test(checked, memory_reached_through_a_pointer_must_be_recognized_or_declared) {
    cw_buffer *other = new_buffer(8, CW_BUFFER_GUARDED);
    const uint64_t address = cw_buffer_address(other) + 5;
    OK(cw_symbol_write(symbol_of(mod, "remembered"), &address, sizeof address));
    OK(ADD_PROBE("poke_remembered", .flags = 0));
    run(instantiate_checked(graph));

    graph = new_graph();
    OK(ADD_PROBE("poke_remembered", CW_USES(cw_null())));
    STRAY(instantiate_checked(graph), "bytes 5 to 5 of the buffer at 0x",
          "list memory that it reaches through a pointer in .uses");

    graph = new_graph();
    OK(ADD_PROBE("poke_remembered", CW_USES(cw_buf(other))));
    OK(ADD(constant, .module = mod, .symbol = "remembered", .value = named_buffer("b", 4)));
    OK(ADD_PROBE("poke_remembered", .flags = 0));
    run(instantiate_checked(graph));
}

Test(checked, a_kernel_that_claims_no_globals_is_held_to_it) {
    OK(ADD_PROBE("count_calls", .flags = 0));
    OK(ADD_PROBE("count_calls", .flags = CW_KERNEL_NO_GLOBALS));
    STRAY(instantiate_checked(graph), "node 2 ", "variable 'stats::calls'", "CW_KERNEL_NO_GLOBALS");
}

static void scribble(void *memory, const cw_value *args) {
    (void)args;
    ++*(char *)memory;
}

Test(checked, a_host_node_is_held_to_its_uses) {
    cw_buffer *pinned = new_buffer(4, CW_BUFFER_HOST | CW_BUFFER_GUARDED);
    OK(ADD(host, .callback = scribble, .user = cw_buffer_data(pinned),
           CW_USES(cw_in(cw_buf(pinned)))));
    STRAY(instantiate_checked(graph), "node 1 (host)", "(.uses[0])", "cw_in");
}

Test(checked, a_late_iteration_of_a_loop_is_caught) {
    const cw_value pass = cw_buf(new_buffer(4, CW_BUFFER_GUARDED));
    const cw_value limit = new_input(graph, "limit", cw_u32(10));
    cw_graph *body = new_graph();
    cw_value row;
    OK(cw_graph_add_buffer(body, "row", 10, &row));
    OK(ADD_TO(body, kernel, .module = mod, .kernel = "poke_in_pass", ONE_THREAD,
              CW_ARGS(row, cw_in(pass))));
    OK(ADD(while, .name = "loop", .body = body, .max_iterations = limit, .passes = pass));
    cw_exec *exec = instantiate_checked(graph);
    run(exec);
    OK(cw_exec_set(exec, limit, cw_u32(12)));
    STRAY(exec, "node 1 (while loop): node 2 (kernel poke_in_pass): it wrote 2 bytes past the end "
                "of buffer 'loop.row'");
}

Test(checked, a_buffer_with_no_guard_zones_gives_one_warning) {
    add_poke(new_input(graph, "plain", cw_buf(new_buffer(4, 0))), cw_i32(0), 4);
    cw_exec *exec = instantiate_checked(graph);
    run(exec);
    run(exec);
    SAME_TEXT(warnings, "a checked launch cannot see writes past the ends of input 'plain'; create "
                        "it with CW_BUFFER_GUARDED, or set CW_CHECK=1\n");
}

Test(checked, a_write_by_symbol_to_a_folded_constant_gives_the_warning) {
    OK(cw_symbol_write(symbol_of(mod, "damping"), &(float){2}, sizeof(float)));
    cr_assert(strstr(warnings, "never reads it"), "%s", warnings);
}

enum { TURNS = 30 };

/* Gives how many launches did not blame node 2. */
static void *launch_often(void *exec) {
    uintptr_t wrong = 0;
    for (int i = 0; i < TURNS; i++)
        wrong += cw_exec_launch(exec, NULL, NULL) != CW_E_STRAY_WRITE ||
                 !strstr(cw_last_error(), "node 2 ");
    return (void *)wrong;
}

Test(checked, other_threads_neither_cause_a_report_nor_hide_one) {
    cw_buffer *shared = new_buffer(12, CW_BUFFER_GUARDED);
    cw_stream *stream = new_stream();
    OK(ADD_PROBE("spin", .flags = CW_KERNEL_NO_GLOBALS,
                 CW_ARGS(word_of(shared, 0), cw_u32(500000))));
    add_poke(word_of(shared, 2), cw_i32(4), 1);
    cw_exec *slow = instantiate_checked(graph);
    cw_module *own = load_module("strays.fatbin");
    pthread_t threads[2];
    for (size_t i = 0; i < 2; i++)
        cr_assert_eq(pthread_create(&threads[i], NULL, launch_often, slow), 0);
    for (size_t i = 0; i < 2; i++) {
        void *wrong;
        while (pthread_tryjoin_np(threads[i], &wrong)) {
            OK(cw_launch(CW_DESC(kernel, .module = own, .kernel = "poke", ONE_THREAD,
                                 CW_ARGS(word_of(shared, 1), cw_i32(0), cw_i32(1))),
                         stream));
            OK(cw_stream_wait(stream));
        }
        cr_assert_eq((uintptr_t)wrong, 0);
    }
}

/* After a crash every call gives that status, and close_scene releases all. */
static void expect_crash(cw_exec *exec, const char *const *words) {
    cw_buffer *pinned = new_buffer(4, CW_BUFFER_HOST);
    cw_symbol *length = symbol_of(mod, "length");
    check_status(cw_exec_launch(exec, NULL, NULL), CW_E_FAULT, words, "launch", __FILE__, __LINE__);
    cw_profile *profile;
    bool done;
    FAILS(cw_exec_launch(exec, NULL, NULL), CW_E_FAULT, "crashed");
    FAILS(cw_exec_wait(exec, 0), CW_E_FAULT, "crashed");
    FAILS(cw_exec_poll(exec, 0, &done), CW_E_FAULT, "crashed");
    FAILS(cw_exec_profile(exec, NULL, &profile), CW_E_FAULT, "crashed");
#ifndef OLD_HEADER
    FAILS(cw_exec_time(exec, NULL, NULL, &(double){0}), CW_E_FAULT, "crashed");
#endif
    FAILS(cw_context_wait(ctx), CW_E_FAULT, "crashed");
    FAILS(cw_buffer_read(pinned, 0, &(int){0}, 4), CW_E_FAULT, "crashed");
    FAILS(cw_symbol_write(length, &(size_t){0}, 8), CW_E_FAULT, "crashed");
    FAILS(cw_module_reload(mod, NULL), CW_E_FAULT, "crashed");
    FAILS(cw_graph_instantiate(graph, NULL, &exec), CW_E_FAULT, "crashed");
}

Test(provoked, a_checked_launch_names_an_illegal_address, .init = open_strays,
     .fini = close_scene) {
    add_poke(named_buffer("a", 4), cw_i32(0), 4);
    OK(ADD_PROBE("go_wild", CW_ARGS(named_buffer("b", 12))));
    add_poke(named_buffer("c", 4), cw_i32(0), 4);
    OK(ADD(host, .callback = scribble, .user = &(char){0}));
    expect_crash(instantiate_checked(graph),
                 (const char *[]){"node 2 (kernel go_wild): device code crashed", "ILLEGAL_ADDRESS",
                                  ".args[0]: buffer 'b', of 12 bytes", NULL});
}

Test(provoked, a_checked_launch_names_a_trap_in_a_body, .init = open_strays, .fini = close_scene) {
    cw_graph *body = new_graph();
    OK(ADD_TO(body, kernel, .module = mod, .kernel = "count_calls", ONE_THREAD));
    OK(ADD_TO(body, kernel, .module = mod, .kernel = "give_up", ONE_THREAD));
    OK(ADD(while, .body = body, .max_iterations = cw_u32(3)));
    expect_crash(
        instantiate_checked(graph),
        (const char *[]){"node 1 (while): node 3 (kernel give_up): device code crashed", NULL});
}
