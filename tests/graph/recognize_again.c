/* An exec looks for addresses again when values or the known memory change. These run on the fake
 * driver, and look at the plan and the resources of the instance that was launched. */
#include "../driver/common.h"
#include "driver/buffer.h"
#include "exec/exec.h"
#include "pointers.h"

#include <stdio.h>

static cw_buffer *a;
static cw_buffer *b;

/* Nodes 1 and 2 fill `a` and `b`, and the tests add a kernel as the last node. */
static void open_all(void) {
    (void)use_fake_driver(CUDA_VERSION, NULL);
    open_fake_scene();
    load_pointer_kernels();
    a = new_buffer(4, 0);
    b = new_buffer(4, 0);
    OK(ADD(fill, .to = cw_buf(a)));
    OK(ADD(fill, .to = cw_buf(b)));
}

TestSuite(recognize_again, .init = open_all, .fini = release_pointer_kernels);

/* Launches, and gives the nodes that the last node follows, as "1 2". */
static const char *sources(cw_exec *exec) {
    static char text[64];
    run(exec);
    const cw_plan *plan = &exec->instances[0]->plan;
    const cw_node last = (cw_node)plan->node_count;
    *text = '\0';
    for (size_t i = 0; i < cw_plan_source_count(plan, last); i++)
        (void)snprintf(text + strlen(text), sizeof text - strlen(text), "%s%u", i ? " " : "",
                       cw_plan_source(plan, last, i));
    return text;
}

static void write_slots(uint64_t to) {
    const uint64_t slots[2] = {to, 0};
    OK(cw_symbol_write_at(symbol_of(mod, "slots"), 0, slots, sizeof slots));
}

static uint32_t activity(const cw_buffer *buffer) {
    return cw_hazards_activity(&buffer->usage->hazards);
}

Test(recognize_again, after_a_symbol_write_and_a_reload) {
    OK(ADD_PROBE("copy_in_constant", .flags = 0));
    write_slots(0);
    cw_exec *exec = instantiate(graph);
    SAME_TEXT(sources(exec), "");
    write_slots(a->address);
    SAME_TEXT(sources(exec), "1");
    write_slots(b->address);
    SAME_TEXT(sources(exec), "2");
    write_slots(0x7e0000000000);
    SAME_TEXT(sources(exec), "1 2");
    write_slots(a->address);
    OK(cw_module_reload(mod,
                        CW_DESC(reload, .data = pointer_kernels, .size = strlen(pointer_kernels))));
    SAME_TEXT(sources(exec), "1");
}

Test(recognize_again, after_a_node_in_the_middle_of_another_graph) {
    OK(ADD_PROBE("copy_in_constant", .flags = 0));
    write_slots(0);
    cw_exec *exec = instantiate(graph);
    cw_graph *setup = new_graph();
    const cw_value pointer = new_input(setup, "pointer", cw_buf(a));
    OK(ADD_TO(setup, host, .callback = do_nothing));
    OK(ADD_TO(setup, constant, .module = mod, .symbol = "slots", .size = 8, .value = pointer));
    cw_exec *store = instantiate(setup);
    run(store);
    SAME_TEXT(sources(exec), "1");
    cr_assert_not(atomic_load(&b->usage->exposed));
    OK(cw_exec_set(store, pointer, cw_buf(b)));
    run(store);
    SAME_TEXT(sources(exec), "2");
    cr_assert(atomic_load(&b->usage->exposed));
}

Test(recognize_again, for_a_cubin_in_any_variable) {
    cw_module *cubin = load_module("probes.cubin");
    OK(ADD(kernel, .module = cubin, .kernel = "count", ONE_THREAD));
    cw_exec *exec = instantiate(graph);
    SAME_TEXT(sources(exec), "");
    OK(cw_symbol_write(symbol_of(cubin, "target"), &a->address, 8));
    SAME_TEXT(sources(exec), "1");
    OK(cw_symbol_write(symbol_of(cubin, "counter_address"), &b->address, 8));
    SAME_TEXT(sources(exec), "1 2");
    OK(cw_symbol_write(symbol_of(cubin, "target"), &(uint64_t){0}, 8));
    OK(cw_module_reload(cubin, NULL));
    SAME_TEXT(sources(exec), "2");
}

Test(recognize_again, a_store_in_a_body_leaves_the_earlier_address_possible) {
    cw_module *cubin = load_module("probes.cubin");
    OK(cw_symbol_write(symbol_of(cubin, "target"), &a->address, 8));
    cw_graph *body = new_graph();
    OK(ADD_TO(body, constant, .module = cubin, .symbol = "target", .value = cw_null()));
    OK(ADD(if, .condition = graph_buffer(4), .body = body));
    OK(ADD(kernel, .module = cubin, .kernel = "count", ONE_THREAD));
    cw_exec *exec = instantiate(graph);
    SAME_TEXT(sources(exec), "1 3");
    SAME_TEXT(sources(exec), "1 3");
}

Test(recognize_again, not_for_integers_that_only_look_like_an_address) {
    cw_module *cubin = load_module("probes.cubin");
    const cw_value pair = new_input(graph, "pair", cw_u64(0));
    OK(ADD(kernel, .module = cubin, .kernel = "untyped", ONE_THREAD, CW_ARGS(pair, cw_i32(0))));
    cw_exec *exec = instantiate(graph);
    uint64_t word = UINT64_C(1920) << 32 | 7;
    while (cw_regions_hold(&ctx->regions, word)) /* memory may be anywhere */
        word += UINT64_C(1) << 41;
    OK(cw_exec_set(exec, pair, cw_u64(word)));
    const cw_watch *watch = &exec->storage.recognition.watch;
    const cw_graph_node *node = cw_program_node(&exec->program, 3);
    cr_assert_not(cw_watch_inputs_changed(watch, &exec->program, node));
    OK(cw_exec_set(exec, pair, cw_u64(b->address)));
    cr_assert(cw_watch_inputs_changed(watch, &exec->program, node));
    SAME_TEXT(sources(exec), "2");
}

Test(recognize_again, a_kernel_that_leaves_its_slice_of_a_constant_spoils_the_cache) {
    cw_symbol *slots = symbol_of(mod, "slots");
    write_slots(0);
    const cw_variable *variable = cw_symbol_copy(slots, 0);
    const cw_range second = cw_range_at(variable->address + 8, 4);
    cr_assert_not_null(cw_constant_cache_peek(&variable->unit->constant_cache, second));
    OK(cw_launch(PROBE("fill_row", ONE_THREAD, CW_ARGS(cw_slice(cw_var(slots), 0, 4), cw_i32(2))),
                 NULL));
    cr_assert_null(cw_constant_cache_peek(&variable->unit->constant_cache, second));
}

Test(recognize_again, with_pdl_only_a_pointer_to_a_constant_needs_a_new_graph) {
    cw_module *pdl;
    OK(cw_module_load_memory(ctx, pointer_kernels, strlen(pointer_kernels) + 1,
                             CW_DESC(module, .flags = CW_MODULE_OVERLAP_LAUNCHES), &pdl));
    const cw_value sides[] = {cw_var(symbol_of(pdl, "left")), cw_var(symbol_of(pdl, "right"))};
    const cw_value to = new_input(graph, "to", sides[0]);
    OK(ADD(constant, .module = pdl, .symbol = "slots", .size = 8, .value = to));
    for (int i = 0; i < 2; i++)
        OK(ADD(kernel, .module = pdl, .kernel = "copy_in_constant", ONE_THREAD));
    count_builds();
    cw_exec *exec = instantiate(graph);
    for (int i = 1; i <= 4; i++) {
        OK(cw_exec_set(exec, to, sides[i % 2]));
        run(exec);
    }
    cr_assert(builds == 1 && exec->instances[0]->lowering.uses_pdl);
    OK(cw_exec_set(exec, to, cw_var(symbol_of(pdl, "slots"))));
    run(exec);
    cr_assert_eq(builds, 2);
    OK(cw_module_release(pdl));
}

Test(recognize_again, after_an_input_changes_but_builds_only_for_new_edges) {
    const cw_value params = new_input(graph, "params", COPY_PARAMS(a->address, 0));
    OK(ADD_PROBE("copy_in_struct", CW_ARGS(params)));
    count_builds();
    cw_exec *exec = instantiate(graph);
    for (int round = 0; round < 3; round++) {
        OK(cw_exec_set(exec, params, COPY_PARAMS(0, b->address)));
        SAME_TEXT(sources(exec), "2");
        OK(cw_exec_set(exec, params, COPY_PARAMS(a->address, 0)));
        SAME_TEXT(sources(exec), "1");
    }
    cr_assert_eq(builds, 2);
}

Test(recognize_again, after_an_input_names_the_memory) {
    static int foreign[4];
    const cw_value memory = new_input(graph, "memory", cw_null());
    OK(ADD(fill, .to = memory));
    OK(ADD_PROBE("copy", CW_ARGS(cw_u64((uintptr_t)foreign), cw_null())));
    cw_exec *exec = instantiate(graph);
    SAME_TEXT(sources(exec), "1 2 3");
    OK(cw_exec_set(exec, memory, cw_host(foreign, sizeof foreign)));
    SAME_TEXT(sources(exec), "3");
}

Test(recognize_again, a_recognised_buffer_is_waited_for_but_not_kept) {
    cw_buffer *buffer;
    OK(cw_buffer_create(ctx, CW_DESC(buffer, .size = 4), &buffer));
    const cw_kernel_desc *kernel =
        PROBE("copy", ONE_THREAD, CW_ARGS(cw_u64(buffer->address), cw_null()));
    OK(cw_graph_add_kernel(graph, kernel, NULL));
    cw_exec *exec = instantiate(graph);
    SAME_TEXT(sources(exec), "");
    OK(cw_launch(kernel, NULL));
    cr_assert_eq(activity(buffer), 2);
    cr_assert_eq(atomic_load(&buffer->object.references), 1);
    OK(cw_buffer_release(buffer));
    SAME_TEXT(sources(exec), "1 2");
}

Test(recognize_again, only_an_address_that_was_handed_out_or_stored_is_exposed) {
    cw_buffer *table = new_buffer(8, 0);
    OK(cw_launch(PROBE("store_address", ONE_THREAD, CW_ARGS(cw_buf(table), cw_buf(a))), NULL));
    OK(cw_launch(PROBE("store_through_table", ONE_THREAD, CW_ARGS(cw_buf(table))), NULL));
    cr_assert_eq(cw_hazards_activity(&ctx->unidentified->hazards), 1);
    cr_assert(atomic_load(&a->usage->exposed));
    cr_assert_not(atomic_load(&b->usage->exposed) || atomic_load(&table->usage->exposed));
    (void)cw_buffer_address(b);
    cr_assert(atomic_load(&b->usage->exposed));
}
