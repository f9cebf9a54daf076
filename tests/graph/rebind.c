/* The rebinder agrees with planning again, and recognises the changes that programs often make. */
#include "plan/rebind.h"
#include "../support/random.h"
#include "../support/scene.h"
#include "graph/graph.h"
#include "module/symbol.h"
#include "plan/plan.h"

#include <stdio.h>

enum { INPUTS = 4, WORDS = 64, NODES = 8 };

static cw_rebinder rebinder;

static void close_rebinder(void) {
    cw_rebinder_free(&rebinder);
    close_scene();
}

TestSuite(rebind, .init = open_planned_scene, .fini = close_rebinder);

static void set(cw_graph *owner, cw_value input, cw_value value) {
    cw_program *program = &owner->program;
    OK(cw_program_check_input_value(program, value, &program->values.items[input.index_]));
}

static bool holds_for(cw_graph *owner) {
    bool holds;
    OK(cw_rebinder_check(&rebinder, &owner->program, &holds));
    return holds;
}

/* Two to four words of a buffer, or of a unit's variables by their address. */
static cw_value draw_memory(cw_buffer *buffer) {
    if (random_below(12) == 0) {
        const cw_operand counter = {.kind = CW_VALUE_VARIABLE,
                                    .as.symbol = LIST_FIRST(&mod->symbols)};
        return cw_device(cw_operand_range(&counter).begin, 8);
    }
    return cw_slice(cw_buf(buffer), sizeof(uint32_t) * random_below(WORDS - 3),
                    sizeof(uint32_t) * (2 + random_below(3)));
}

/* `movable` is the inputs, and then an array. */
static cw_value draw_operand(const cw_value *movable, cw_buffer *buffer) {
    if (!random_below(4))
        return draw_memory(buffer);
    const cw_value whole = movable[random_below(INPUTS + 1)];
    return random_below(2) ? whole : cw_slice(whole, sizeof(uint32_t) * random_below(2), 4);
}

static void describe(cw_graph *owner, const cw_value *movable, cw_buffer *buffer) {
    for (size_t n = 0; n < NODES; n++) {
        const cw_value to = draw_operand(movable, buffer);
        const cw_value from = draw_operand(movable, buffer);
        if (!random_below(16))
            OK(ADD_TO(owner, constant, .module = mod, .symbol = "target",
                      .value = random_below(2) ? to : cw_in(to)));
        else
            OK(cw_graph_add_kernel(owner,
                                   PROBE("add", ONE_THREAD,
                                         .flags = random_below(4) ? CW_KERNEL_NO_GLOBALS : 0,
                                         CW_ARGS(cw_out(to), cw_in(from), cw_i32(1), cw_u32(1))),
                                   NULL));
    }
}

/* Sizes may become too small for the slices, as they may while nodes are switched off. */
static void change_an_input(cw_graph *owner, const cw_value *inputs, cw_value length,
                            cw_buffer *buffer) {
    const cw_value odd[] = {cw_unset(), cw_null(), cw_slice(cw_buf(buffer), 4, 4)};
    if (!random_below(6))
        set(owner, length, cw_u32(random_below(4)));
    else
        set(owner, inputs[random_below(INPUTS)],
            random_below(12) ? draw_memory(buffer) : odd[random_below(3)]);
}

Test(rebind, a_plan_that_is_said_to_hold_does) {
    cw_buffer *buffer = new_buffer(sizeof(int[WORDS]), 0);
    (void)symbol_of(mod, "counter");
    size_t held = 0;
    size_t missed = 0;
    size_t changed = 0;
    for (int round = 0; round < 200; round++) {
        cw_graph *owner = new_graph();
        cw_value movable[INPUTS + 1];
        for (size_t i = 0; i < INPUTS; i++)
            movable[i] = new_input(owner, (char[]){(char)('a' + i), 0}, draw_memory(buffer));
        const cw_value length = new_input(owner, "length", cw_u32(2));
        OK(cw_graph_add_array(owner, CW_DESC(array, .item_size = 4, .counts = {length}),
                              &movable[INPUTS]));
        describe(owner, movable, buffer);
        cw_plan old = {0};
        for (int step = 0; step < 200; step++) {
            cw_plan fresh;
            OK(cw_plan_make(&owner->program, &fresh));
            const bool equal = step && cw_plan_equal(&old, &fresh);
            const bool holds = step && holds_for(owner);
            cr_assert(equal || !holds, "round %d, step %d", round, step);
            held += holds;
            missed += equal && !holds;
            changed += !equal;
            if (!equal)
                cw_rebinder_free(&rebinder);
            if (!holds)
                OK(cw_rebinder_note(&rebinder, &owner->program));
            cw_plan_free(&old);
            old = fresh;
            for (size_t count = 1 + random_below(2); count; count--)
                change_an_input(owner, movable, length, buffer);
        }
        cw_plan_free(&old);
    }
    cr_assert(held > 10000 && held > missed && changed > 5000, "%zu held, %zu missed, %zu changed",
              held, missed, changed);
}

static void add(cw_value out, cw_value in) {
    OK(ADD_PROBE("add", .flags = CW_KERNEL_NO_GLOBALS,
                 CW_ARGS(cw_out(out), cw_in(in), cw_i32(1), cw_u32(1))));
}

Test(rebind, changes_that_keep_the_overlaps_need_no_planning) {
    const cw_value ring = cw_buf(new_buffer(1024, 0));
    const cw_value state = cw_buf(new_buffer(64, 0));
    const cw_value in = new_input(graph, "in", cw_slice(ring, 0, 64));
    const cw_value also_in = new_input(graph, "also_in", cw_slice(ring, 512, 64));
    const cw_value out = new_input(graph, "out", cw_slice(ring, 64, 64));
    const cw_value part = new_input(graph, "part", cw_slice(state, 0, 8));
    const cw_value length = new_input(graph, "length", cw_u32(8));
    cw_value array;
    OK(cw_graph_add_array(graph, CW_DESC(array, .item_size = 4, .counts = {length}), &array));
    add(state, in);
    add(array, also_in);
    add(cw_slice(out, 0, 4), cw_slice(array, 4, 4));
    add(out, part);
    OK(cw_rebinder_note(&rebinder, &graph->program));

    set(graph, in, cw_slice(ring, 64, 64));
    set(graph, out, cw_slice(ring, 0, 64));
    cr_expect(holds_for(graph), "a swap");
    set(graph, also_in, cw_slice(ring, 64, 64));
    cr_expect(holds_for(graph), "two inputs read the same memory");
    set(graph, out, cw_slice(ring, 0, 16));
    cr_expect(holds_for(graph), "another size");
    set(graph, length, cw_u32(1000));
    cr_expect(holds_for(graph), "another count");
    set(graph, part, cw_slice(state, 32, 16));
    cr_expect(holds_for(graph), "another part of a buffer that a node writes");

    set(graph, length, cw_u32(1));
    cr_expect_not(holds_for(graph), "the array no longer reaches its slice");
    set(graph, length, cw_u32(2));
    cr_expect(holds_for(graph));
    set(graph, part, cw_slice(ring, 900, 4));
    cr_expect_not(holds_for(graph), "it left the buffer");
}

Test(rebind, it_sees_device_variables_only_where_planning_does) {
    mod = load_module("probes.cubin");
    const cw_value counter = cw_var(symbol_of(mod, "counter"));
    const cw_value elsewhere = graph_buffer(4);
    const cw_value out = new_input(graph, "out", elsewhere);
    OK(ADD(fill, .to = out));
    for (int uses_them = 0; uses_them < 2; uses_them++) {
        OK(ADD_PROBE("count", .flags = uses_them ? 0 : CW_KERNEL_NO_GLOBALS));
        cw_rebinder_free(&rebinder);
        set(graph, out, elsewhere);
        OK(cw_rebinder_note(&rebinder, &graph->program));
        set(graph, out, counter);
        cr_expect_eq(holds_for(graph), !uses_them);
    }
}

Test(rebind, each_way_to_overlap_that_gave_the_plan_is_remembered) {
    const cw_value ring = cw_buf(new_buffer(1024, 0));
    const cw_value middle = graph_buffer(4);
    const cw_value in = new_input(graph, "in", cw_slice(ring, 0, 4));
    const cw_value out = new_input(graph, "out", cw_slice(ring, 4, 4));
    add(middle, in);
    add(out, middle);
    OK(cw_rebinder_note(&rebinder, &graph->program));
    set(graph, out, cw_slice(ring, 0, 4));
    cr_assert_not(holds_for(graph));
    OK(cw_rebinder_note(&rebinder, &graph->program));
    for (size_t launch = 2; launch < 20; launch++) {
        set(graph, in, cw_slice(ring, 8 * launch, 4));
        set(graph, out, cw_slice(ring, 8 * launch + (launch % 2 ? 0 : 4), 4));
        cr_assert(holds_for(graph), "launch %zu", launch);
    }
}

Test(rebind, thousands_of_inputs_can_move_at_once) {
    enum { MANY = 3000 };
    static cw_value inputs[MANY];
    cw_buffer *buffer = new_buffer(sizeof(int[MANY]), 0);
    for (size_t i = 0; i < MANY; i++) {
        char name[16];
        (void)snprintf(name, sizeof name, "%zu", i);
        inputs[i] = new_input(graph, name, word_of(buffer, i));
        OK(ADD(fill, .to = inputs[i]));
    }
    OK(cw_rebinder_note(&rebinder, &graph->program));
    for (size_t i = 0; i < MANY; i++)
        set(graph, inputs[i], word_of(buffer, i * 7919 % MANY));
    cr_assert(holds_for(graph));
    set(graph, inputs[MANY / 2], word_of(buffer, 7));
    cr_assert_not(holds_for(graph));
}
