/* cw_module_reload under live execs, with the two editions of tests/modules/edition.cu. */
#include "../support/scene.h"
#include "driver/api.h"
#include "driver/context.h"
#include "module/symbol.h"

#include <pthread.h>

TestSuite(reload, .init = open_gpu_scene, .fini = close_scene);

#define FRAME(...) \
    CW_DESC(kernel, .module = module, .kernel = "frame", ONE_THREAD, CW_ARGS(__VA_ARGS__))

static void reload_as(cw_module *module, const char *file) {
    OK(cw_module_reload(module, CW_DESC(reload, .path = built("modules/%s", file))));
}

static void write_int(cw_module *module, const char *name, size_t index, int value) {
    cw_symbol *symbol;
    OK(cw_module_find_symbol(module, name, &symbol));
    OK(cw_symbol_write_at(symbol, index * sizeof value, &value, sizeof value));
    OK(cw_symbol_release(symbol));
}

Test(reload, what_was_not_written_starts_as_the_new_code_says) {
    cw_module *module = load_module("edition1.fatbin");
    cw_buffer *out = new_buffer(16, 0);
    OK(cw_graph_add_kernel(graph, FRAME(cw_buf(out)), NULL));
    cw_exec *exec = instantiate(graph);
    run(exec);
    SAME_TEXT(ints_of(out, 4), "1 10 1 101");
    reload_as(module, "edition2.ptx");
    run(exec);
    SAME_TEXT(ints_of(out, 4), "2 20 2 201");
    reload_as(module, "edition1.cubin");
    OK(cw_launch(FRAME(cw_buf(out)), NULL));
    SAME_TEXT(ints_of(out, 4), "1 10 1 101");
    run(instantiate(graph));
    SAME_TEXT(ints_of(out, 4), "1 10 1 102");
}

Test(reload, written_bytes_keep_their_present_contents) {
    cw_module *module = load_module("edition1.fatbin");
    cw_buffer *out = new_buffer(16, 0);
    cw_symbol *table = symbol_of(module, "table");
    write_int(module, "table", 1, 7);
    write_int(module, "total", 0, 1000);
    cw_graph *setup;
    cw_exec *once;
    OK(cw_graph_create(ctx, NULL, &setup));
    OK(ADD_TO(setup, constant, .module = module, .symbol = "gain", .value = cw_i32(3)));
    OK(cw_graph_instantiate(setup, NULL, &once));
    run(once);
    OK(cw_exec_release(once));
    OK(cw_graph_release(setup));

    OK(cw_graph_add_kernel(graph, FRAME(cw_buf(out)), NULL));
    cw_exec *exec = instantiate(graph);
    for (int i = 0; i < 50; i++)
        OK(cw_exec_launch(exec, NULL, NULL));
    reload_as(module, "edition2.fatbin");
    OK(cw_module_reload(module, NULL));
    run(exec);
    SAME_TEXT(ints_of(out, 4), "2 3 7 1051");
    int got[3];
    OK(cw_symbol_read(table, got, sizeof got));
    cr_assert(got[0] == 2 && got[1] == 7 && got[2] == 2);
}

Test(reload, a_stored_address_follows_its_variable) {
    for (int leads = 0; leads < 2; leads++) {
        cw_module *module = load_module("edition1.fatbin");
        cw_buffer *out = new_buffer(4, 0);
        cw_graph *setup = new_graph();
        cw_node first = 0;
        OK(cw_graph_add_fill(setup, CW_DESC(fill, .to = cw_buf(out)), &first));
        OK(ADD_TO(setup, constant, .after = &first, .after_count = !leads, .module = module,
                  .symbol = "chosen", .value = cw_slice(cw_var(symbol_of(module, "table")), 8, 4)));
        write_int(module, "table", 1, 7);
        run(instantiate(setup));
        for (int edition = 2; edition > 0; edition--) {
            reload_as(module, edition == 2 ? "edition2.fatbin" : "edition1.fatbin");
            OK(cw_launch(CW_DESC(kernel, .module = module, .kernel = "follow", ONE_THREAD,
                                 CW_ARGS(cw_buf(out))),
                         NULL));
            cr_assert_eq(read_int(out, 0), edition);
        }
        reload_as(module, "edition2.fatbin");
        write_int(module, "table", 2, 55);
        OK(cw_launch(
            CW_DESC(kernel, .module = module, .kernel = "follow", ONE_THREAD, CW_ARGS(cw_buf(out))),
            NULL));
        cr_assert_eq(read_int(out, 0), 55);
    }
}

Test(reload, an_address_follows_under_two_spellings_and_at_its_variables_end) {
    cw_module *module = load_module("edition1.fatbin");
    cw_symbol *table = symbol_of(module, "table");
    cw_symbol *chosen = symbol_of(module, "::chosen");
    uint64_t end = 0;
    OK(ADD(constant, .module = module, .symbol = "chosen",
           .value = cw_slice(cw_var(table), 12, 0)));
    run(instantiate(graph));
    OK(cw_symbol_read(chosen, &end, sizeof end));
    OK(cw_symbol_write(chosen, &end, sizeof end));
    reload_as(module, "edition2.fatbin");
    OK(cw_symbol_read(chosen, &end, sizeof end));
    cr_assert_eq(end, cw_symbol_copy(table, 0)->address + 12);
}

Test(reload, a_2d_copy_writes_only_its_rows) {
    cw_module *module = load_module("edition1.fatbin");
    cw_symbol *table = symbol_of(module, "table");
    const cw_value height = new_input(graph, "height", cw_u8(0));
    OK(ADD(fill, .to = cw_var(table), .value = cw_i32(9), .width = cw_u8(4), .height = height,
           .pitch = cw_u8(8)));
    cw_exec *exec = instantiate(graph);
    run(exec);
    OK(cw_exec_set(exec, height, cw_u8(2)));
    run(exec);
    reload_as(module, "edition2.fatbin");
    int got[3];
    OK(cw_symbol_read(table, got, sizeof got));
    cr_assert(got[0] == 9 && got[1] == 2 && got[2] == 9);
}

Test(reload, a_node_that_never_ran_wrote_nothing) {
    cw_module *module = load_module("edition1.fatbin");
    cw_buffer *out = new_buffer(16, 0);
    OK(ADD(constant, .module = module, .symbol = "gain", .value = cw_i32(3), .enabled = cw_u8(0)));
    OK(cw_graph_add_kernel(graph, FRAME(cw_buf(out)), NULL));
    cw_exec *exec = instantiate(graph);
    run(exec);
    reload_as(module, "edition2.fatbin");
    run(exec);
    SAME_TEXT(ints_of(out, 2), "2 20");
}

Test(reload, bodies_and_variables_as_memory_move_to_the_new_code) {
    cw_module *module = load_module("edition1.fatbin");
    cw_buffer *out = new_buffer(20, 0);
    const cw_value total = new_input(graph, "total", word_of(out, 0));
    cw_graph *body = new_graph();
    OK(cw_graph_add_kernel(body, FRAME(cw_slice(cw_buf(out), 0, 16)), NULL));
    OK(ADD(while, .max_iterations = cw_u32(3), .body = body));
    OK(ADD(copy, .to = word_of(out, 4), .from = total));
    cw_exec *exec = instantiate(graph);
    OK(cw_exec_set(exec, total, cw_var(symbol_of(module, "total"))));
    run(exec);
    reload_as(module, "edition2.fatbin");
    run(exec);
    SAME_TEXT(ints_of(out, 5), "2 20 2 203 203");
}

Test(reload, every_copy_of_a_header_constant_is_carried) {
    const char *files[] = {built("modules/edition1.cubin"), built("modules/edition2.cubin")};
    cw_module *module;
    OK(cw_module_load_files(ctx, files, 2, NULL, &module));
    write_int(module, "gain@*", 0, 4);
    write_int(module, "table@1", 1, 5);
    OK(cw_module_reload(module, NULL));
    cw_buffer *out = new_buffer(16, 0);
    OK(cw_launch(
        CW_DESC(kernel, .module = module, .kernel = "frame@0", ONE_THREAD, CW_ARGS(cw_buf(out))),
        NULL));
    SAME_TEXT(ints_of(out, 3), "1 4 1");
    OK(cw_launch(
        CW_DESC(kernel, .module = module, .kernel = "frame@1", ONE_THREAD, CW_ARGS(cw_buf(out))),
        NULL));
    SAME_TEXT(ints_of(out, 3), "2 4 5");
    OK(cw_module_release(module));
}

Test(reload, a_refusal_leaves_the_old_code_running) {
    cw_module *module = load_module("edition1.fatbin");
    cw_buffer *out = new_buffer(16, 0);
    OK(cw_graph_add_kernel(graph, FRAME(cw_buf(out)), NULL));
    cw_exec *exec = instantiate(graph);
    run(exec);
    FAILS(cw_module_reload(module, CW_DESC(reload, .path = built("modules/fill.fatbin"))),
          CW_E_NOT_FOUND, "a graph needs kernel 'frame'");
    count_builds();
    run(exec);
    SAME_TEXT(ints_of(out, 4), "1 10 1 102");
    cr_assert_eq(builds, 0);
}
