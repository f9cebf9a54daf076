/* What a kernel that has checks is given: its limits, its regions, and whether it is proved. */
#include "../graph/pointers.h"
#include "common.h"
#include "graph/graph.h"
#include "graph/recognize.h"

#include <stdlib.h>

// clang-format off
#define HEAD ".version 8.0\n.target sm_90\n.address_size 64\n.const .align 8 .b64 slot;\n"
#define SAMPLE(body) KERNEL("sample", ".param .u64 to, .param .u64 texture", \
    "ld.param.u64 %a, [to]; ld.param.u64 %b, [texture]; mov.u32 %x, 0;" body "st.global.u32 [%a], %x;")
#define FETCH "tex.1d.v4.u32.s32 {%x, %y, %z, %w}, [%b, {%x}];"

static const char kernels[] = HEAD
    KERNEL("copy", ".param .u64 to, .param .align 8 .b8 from[16]",
           "ld.param.u64 %a, [to]; ld.param.u64 %b, [from+8]; ld.global.u32 %x, [%b];"
           "st.global.u32 [%a], %x;")
    KERNEL("count_up", ".param .u64 to, .param .u32 count",
           "ld.param.u64 %a, [to]; ld.param.u32 %y, [count]; mov.u32 %x, %tid.x;"
           "setp.ge.u32 %p, %x, %y; @%p bra END; mul.wide.u32 %b, %x, 4; add.u64 %a, %a, %b;"
           "st.global.u32 [%a], %x; st.global.u32 [%a], %y; END:")
    KERNEL("follow", ".param .u64 table",
           "ld.param.u64 %b, [table]; ld.global.u64 %a, [%b]; st.global.u32 [%a], 1;")
    KERNEL("await", ".param .u64 to",
           "ld.param.u64 %a, [to]; griddepcontrol.wait; st.global.u32 [%a], 1;")
    SAMPLE(FETCH);
// clang-format on

static cw_module *plugin;
static cw_recognition recognition;

static void load(const char *ptx, uint32_t flags) {
    OK(cw_module_load_memory(ctx, ptx, strlen(ptx), CW_DESC(module, .flags = flags), &plugin));
}

static void open_contained(void) {
    open_lowering();
    load(kernels, CW_MODULE_CONTAIN_FAULTS);
}

static void open_observed(void) {
    open_lowering();
    ctx->checked = true; /* a context that only plans ignores CW_CHECK */
    load(kernels, 0);
}

static void close_plugin(void) {
    cw_recognition_free(&recognition);
    OK(cw_module_release(plugin));
    close_lowering();
}

TestSuite(lower_contained, .init = open_contained, .fini = close_plugin);
TestSuite(lower_observed, .init = open_observed, .fini = close_plugin);

#define ADD_OWN(owner, name, ...) \
    ADD_TO(owner, kernel, .module = plugin, .kernel = name, .grid = {1}, .block = {8}, __VA_ARGS__)
#define SECOND(value) cw_struct(NULL, 16, &(cw_field){8, value}, 1)
#define SECOND_ADDRESS(address) cw_bytes((uint64_t[]){0, address}, 16)

static const char *recognized_listing(void) {
    cw_recognition_free(&recognition);
    OK(cw_recognize(&graph->program, &recognition));
    graph->program.recognition = &recognition;
    return listing();
}

static const cw_step *step_of(const cw_step_list *list, cw_node id, cw_step_kind kind) {
    const cw_step *step = list->now.steps.items;
    while (step->node != id || step->kind != kind)
        cr_assert_lt(++step, cw_vec_end(&list->now.steps));
    return step;
}

static cw_ptx_containment_args args_of(const cw_step_list *list, cw_node id) {
    const cw_step *step = step_of(list, id, CW_STEP_KERNEL);
    const size_t size =
        sizeof(cw_ptx_containment_args) +
        step->as.kernel.function->checked->pointer_count * sizeof(cw_ptx_pointer_limits);
    cw_ptx_containment_args args;
    memcpy(&args, cw_step_words(&list->data, step) + step->words.count - size / 8, sizeof args);
    return args;
}

/* The limits of the pointer in a parameter, as "begin readable writable". */
static const char *limits_of(cw_node id, uint32_t param) {
    static char text[64];
    const cw_step *step = step_of(&lowered.list, id, CW_STEP_KERNEL);
    const cw_ptx_checked_kernel *checked = step->as.kernel.function->checked;
    const uint64_t *words = lowered.list.data.words.items + step->words.first + step->words.count;
    *text = '\0';
    for (size_t i = checked->pointer_count; i-- > 0;) {
        words -= 3;
        if (checked->pointers[i].param == param)
            (void)snprintf(text, sizeof text, "%" PRIx64 " %" PRIu64 " %" PRIu64, words[0],
                           words[1], words[2]);
    }
    return text;
}

/* As "1000+16 rw, 2000+8 r". */
static const char *regions_of(const cw_step_list *list, cw_node id) {
    static char text[256];
    const cw_step *step = step_of(list, id, CW_STEP_REGIONS);
    const cw_ptx_region *regions = (const void *)cw_step_words(&list->data, step);
    cr_assert_eq(args_of(list, id).region_count * sizeof *regions, step->as.value.size);
    int used = 0;
    *text = '\0';
    for (size_t i = 0; i < args_of(list, id).region_count; i++)
        used += snprintf(text + used, sizeof text - (size_t)used, "%s%" PRIx64 "+%" PRIu64 " %s",
                         i ? ", " : "", regions[i].begin, regions[i].size,
                         regions[i].permits & CW_PTX_MAY_WRITE ? "rw" : "r");
    return text;
}

/* ---- Limits ---- */

Test(lower_contained, a_pointer_has_the_memory_and_the_access_that_were_declared) {
    const cw_value all = AT(0x100000, 256);
    OK(ADD_OWN(graph, "copy", CW_ARGS(cw_slice(all, 16, 2), SECOND(cw_in(all)))));
    OK(ADD_OWN(graph, "copy", CW_ARGS(cw_in(all), SECOND(cw_null()))));
    OK(ADD_OWN(
        graph, "copy",
        CW_ARGS(cw_slice(graph_buffer(64), 8, 32), SECOND(cw_var(symbol_of(plugin, "slot"))))));
    const char *text = recognized_listing();
    SAME_TEXT(limits_of(1, 0), "100010 2 2");
    SAME_TEXT(limits_of(1, 1), "100000 256 0");
    SAME_TEXT(limits_of(2, 0), "100000 256 0");
    SAME_TEXT(limits_of(2, 1), "0 0 0");
    HOLDS(limits_of(3, 1), " 8 0");
    HOLDS(text, "local0+0x8, 0x20, 0x20");
    HOLDS(text, ", faults+0xb0, faults, 0x0, ");
}

static int add_four(void *user, const cw_value *args, void *result) {
    (void)user;
    *(uint64_t *)result = args[0].as.address + 4;
    return 0;
}

Test(lower_contained, a_plain_address_has_the_memory_that_holds_it) {
    cw_value derived;
    OK(cw_graph_add_derived(graph,
                            CW_DESC(derived, .callback = add_four, .kind = CW_VALUE_U64,
                                    CW_ARGS(cw_in(AT(0x500000, 12)))),
                            &derived));
    const cw_value to = AT(0x100000, 4);
    const uint64_t known = cw_buffer_address(new_buffer(48, 0));
    OK(ADD_OWN(graph, "copy", CW_ARGS(to, SECOND_ADDRESS(known + 8))));
    OK(ADD_OWN(graph, "copy", CW_ARGS(to, SECOND_ADDRESS(0x200010))));
    OK(ADD_OWN(graph, "copy", CW_ARGS(cw_u64(0x300020), SECOND_ADDRESS(0x300020)),
               CW_USES(AT(0x300000, 32), cw_out(AT(0x300020, 8)), cw_in(AT(0x300010, 64)))));
    OK(ADD_OWN(graph, "copy", CW_ARGS(to, SECOND(derived))));
    (void)recognized_listing();
    cr_assert_eq(strtoull(limits_of(1, 1), NULL, 16), known);
    HOLDS(limits_of(1, 1), " 48 0");
    SAME_TEXT(limits_of(2, 1), "0 0 0");
    SAME_TEXT(limits_of(3, 0), "300020 8 8");
    SAME_TEXT(limits_of(3, 1), "300010 64 0");
    SAME_TEXT(limits_of(4, 1), "500000 12 0");
    cr_assert_eq(cw_lowering_note_new_memory(&lowered)->count, 3);
}

Test(lower_observed, an_unknown_address_may_lead_anywhere_and_no_kernel_is_added) {
    OK(ADD_OWN(graph, "copy", CW_ARGS(cw_null(), SECOND_ADDRESS(0x200010))));
    HOLDS(recognized_listing(), ", observed+0x10, observed, ");
    SAME_TEXT(limits_of(1, 0), "0 0 0");
    SAME_TEXT(limits_of(1, 1), "0 9223372036854775807 9223372036854775807");
    SAME_TEXT(outline(), "1: node 1: kernel copy\n");
}

/* ---- Regions ---- */

Test(lower_contained, the_regions_are_all_that_the_node_is_given_and_can_reach) {
    static int pageable;
    const cw_value table = cw_in(AT(0x100000, 8));
    const cw_value stored = new_input(graph, "stored", AT(0x200000, 16));
    OK(ADD(constant, .module = plugin, .symbol = "slot", .value = stored));
    OK(ADD_OWN(graph, "follow", CW_ARGS(table)));
    OK(ADD_OWN(graph, "follow", CW_ARGS(table),
               CW_USES(AT(0x300000, 4), cw_host(&pageable, 4), cw_in(AT(0x400000, 4)))));
    (void)recognized_listing();
    SAME_TEXT(regions_of(&lowered.list, 2), "100000+8 r, 200000+16 rw");
    SAME_TEXT(regions_of(&lowered.list, 3), "100000+8 r, 300000+4 rw, 400000+4 r");

    set_input(stored, AT(0x500000, 32));
    const cw_node_list *followers = cw_lowering_note_new_memory(&lowered);
    cr_assert(followers->count == 1 && *followers->items == 2);
    HOLDS(update(2), "2: node 2: kernel follow");
    SAME_TEXT(regions_of(&lowered.update, 2), "100000+8 r, 500000+32 rw");
}

Test(lower_contained, a_stored_allocation_is_a_region_only_until_it_is_freed) {
    cw_value scratch;
    OK(cw_graph_add_alloc(graph, CW_DESC(alloc, .size = 16), &scratch, NULL));
    OK(ADD(constant, .module = plugin, .symbol = "slot", .value = scratch));
    OK(ADD_OWN(graph, "follow", CW_ARGS(cw_null())));
    OK(ADD(free, .memory = scratch));
    OK(ADD_OWN(graph, "follow", CW_ARGS(cw_null())));
    HOLDS(recognized_listing(), "node 3: regions (local0, 0x10, ");
    SAME_TEXT(regions_of(&lowered.list, 5), "");
}

Test(lower_contained, a_table_that_outgrows_its_room_needs_another_graph) {
    const cw_value memory = new_input(graph, "memory", cw_null());
    cw_value uses[1000];
    for (size_t i = 0; i < CW_COUNT_OF(uses); i++)
        uses[i] = memory;
    OK(ADD_OWN(graph, "follow", CW_ARGS(cw_null()), .uses = uses, .use_count = CW_COUNT_OF(uses)));
    OK(try_to_lower());
    set_input(memory, AT(0x100000, 4));
    SAME_TEXT(update(1), "does not fit");
    OK(try_to_lower());
    cr_assert_eq(args_of(&lowered.list, 1).region_count, 1000);
}

Test(lower_contained, an_input_that_becomes_empty_loses_its_limits_and_its_regions) {
    const cw_value memory = new_input(graph, "memory", AT(0x100000, 32));
    OK(ADD(constant, .module = plugin, .symbol = "slot", .value = memory));
    OK(ADD_OWN(graph, "follow", CW_ARGS(cw_null())));
    OK(ADD_OWN(graph, "count_up", CW_ARGS(memory, cw_u32(8))));
    OK(ADD_OWN(graph, "count_up", CW_ARGS(cw_u64(0x100000), cw_u32(8)), CW_USES(memory)));
    (void)recognized_listing();
    SAME_TEXT(regions_of(&lowered.list, 2), "100000+32 rw");

    set_input(memory, AT(0x100000, 0));
    (void)cw_lowering_note_new_memory(&lowered);
    HOLDS(update(2), "kernel follow");
    SAME_TEXT(regions_of(&lowered.update, 2), "");
    for (cw_node id = 3; id <= 4; id++) {
        cr_assert(args_of(&lowered.list, id).is_proved);
        HOLDS(update(id), ", 0x0, 0x0, 0x0)");
        cr_assert_not(args_of(&lowered.update, id).is_proved);
    }
}

/* ---- Proofs ---- */

Test(lower_contained, the_proof_follows_the_inputs) {
    const cw_value to = new_input(graph, "to", AT(0x100000, 32));
    const cw_value count = new_input(graph, "count", cw_u32(8));
    OK(ADD_OWN(graph, "count_up", CW_ARGS(to, count)));
    OK(ADD_OWN(graph, "count_up", CW_ARGS(cw_in(to), count)));
    OK(ADD_OWN(graph, "count_up", CW_ARGS(cw_u64(0x100010), count), CW_USES(to)));
    OK(try_to_lower());
    cr_assert(args_of(&lowered.list, 1).is_proved);
    const struct {
        cw_value to;
        uint32_t count;
        const char *proved; /* for each node */
    } cases[] = {
        {AT(0x100000, 32), 99, "100"}, {AT(0x100000, 31), 99, "000"}, {AT(0x100000, 32), 4, "101"},
        {AT(0x100000, 32), 5, "100"},  {AT(0x100002, 32), 1, "001"},  {cw_null(), 1, "000"},
        {AT(0x100000, 4), 0, "111"},
    };
    for (size_t i = 0; i < CW_COUNT_OF(cases); i++) {
        set_input(to, cases[i].to);
        set_input(count, cw_u32(cases[i].count));
        for (cw_node id = 1; id <= 3; id++) {
            HOLDS(update(id), "kernel count_up");
            cr_expect_eq('0' + args_of(&lowered.update, id).is_proved, cases[i].proved[id - 1],
                         "case %zu, node %u", i, id);
        }
    }
}

/* ---- The rest of the graph ---- */

Test(lower_contained, loops_look_for_faults_and_the_collector_follows_everything) {
    cw_graph *body = new_graph();
    OK(ADD_OWN(body, "count_up", CW_ARGS(AT(0x100000, 32), cw_u32(8))));
    OK(ADD(while, .max_iterations = cw_u32(3), .body = body));
    STORE(graph, AT(0x200000, 4), cw_i32(1), .grid = {1});
    STORE(graph, AT(0x300000, 4), cw_i32(1), .grid = {1});
    const char *text = listing();
    HOLDS(text, "0x1, faults)\n");
    HOLDS(text, "0x100000001, faults) after");
    HOLDS(text, "9: kernel built-in collect_faults <<<(1,1,1), (1,1,1), 0>>> (faults, ring, "
                "0x7ff00000004) after 7, 8\n");
}

Test(lower_contained, a_kernel_does_not_start_early_even_if_it_asks_to) {
    STORE(graph, AT(0x100000, 4), cw_i32(1), .grid = {1});
    OK(ADD_OWN(graph, "await", CW_ARGS(AT(0x100000, 4)), .flags = CW_KERNEL_PROGRAMMATIC));
    HOLDS(outline(), "kernel await after 1\n");
}

Test(lower_contained, nothing_is_fused) {
    for (int i = 0; i < 2; i++)
        OK(ADD_OWN(graph, "count_up", CW_ARGS(AT(0x100000, 32), cw_u32(8))));
    cw_schedule *schedule;
    cw_step_info step = {.struct_size = sizeof step};
    OK(cw_graph_get_schedule(graph, CW_DESC(exec, .flags = CW_EXEC_FUSE), &schedule));
    OK(cw_schedule_get_step(schedule, 0, &step));
    SAME_TEXT(step.kind_name, "kernel");
    HOLDS(step.explanation, "CW_MODULE_CONTAIN_FAULTS");
    OK(cw_schedule_release(schedule));
}

Test(lower_contained, a_texture_must_be_a_texture_value_after_a_reload_too) {
    static const char ignores[] = HEAD SAMPLE("");
    static const char fetches[] = HEAD SAMPLE(FETCH);
    const cw_reload_desc *reload = CW_DESC(reload, .data = fetches, .size = sizeof fetches);
    const cw_value to = AT(0x100000, 4);
    FAILS(ADD_OWN(graph, "sample", CW_ARGS(to, cw_u64(1))), CW_E_UNSUPPORTED, "sample", ".args[1]");
    OK(cw_module_release(plugin));
    load(ignores, CW_MODULE_CONTAIN_FAULTS);
    cw_graph *other;
    OK(cw_graph_create(ctx, NULL, &other));
    cw_value texture;
    OK(cw_graph_add_texture(graph, CW_DESC(texture, .memory = to, .format = CW_TEXEL_I32),
                            &texture));
    OK(ADD_OWN(graph, "sample", CW_ARGS(to, texture)));
    OK(ADD_OWN(other, "sample", CW_ARGS(to, cw_u64(1))));
    FAILS(cw_module_reload(plugin, reload), CW_E_UNSUPPORTED, "sample", ".args[1]");
    OK(cw_graph_release(other));
    OK(cw_module_reload(plugin, reload));
}
