/* The short cut for rebound memory agrees with planning again. */
#include "plan/rebind.h"
#include "../support/random.h"
#include "../support/scene.h"
#include "graph/graph.h"
#include "module/symbol.h"
#include "plan/plan.h"

enum { INPUTS = 3, WORDS = 64, NODES = 8 };

/* Two or three words of a buffer, or of a unit's variables by their address. */
static cw_value draw_memory(cw_buffer *buffer) {
    if (random_below(12) == 0) {
        const cw_operand counter = {.kind = CW_VALUE_VARIABLE,
                                    .as.symbol = LIST_FIRST(&mod->symbols)};
        return cw_device(cw_operand_range(counter).begin, 8);
    }
    return cw_slice(cw_buf(buffer), sizeof(uint32_t) * random_below(WORDS - 2),
                    random_below(8) ? 8 : 12);
}

static void describe(cw_graph *owner, cw_buffer *buffer) {
    cw_value inputs[INPUTS];
    for (size_t i = 0; i < INPUTS; i++)
        inputs[i] = new_input(owner, (char[]){(char)('a' + i), 0}, draw_memory(buffer));
    for (size_t n = 0; n < NODES; n++) {
        cw_value sides[2];
        for (size_t i = 0; i < 2; i++)
            sides[i] = !random_below(4)  ? draw_memory(buffer)
                       : random_below(2) ? inputs[random_below(INPUTS)]
                                         : cw_slice(inputs[random_below(INPUTS)],
                                                    sizeof(uint32_t) * random_below(2), 4);
        OK(cw_graph_add_kernel(
            owner,
            PROBE("add", ONE_THREAD, .flags = random_below(4) ? CW_KERNEL_NO_GLOBALS : 0,
                  CW_ARGS(cw_out(sides[0]), cw_in(sides[1]), cw_i32(1), cw_u32(1))),
            NULL));
    }
}

Test(rebind, a_plan_that_is_said_to_hold_does, .init = open_planned_scene, .fini = close_scene) {
    cw_buffer *buffer = new_buffer(sizeof(int[WORDS]), 0);
    (void)symbol_of(mod, "counter");
    size_t held = 0;
    size_t changed = 0;
    for (int round = 0; round < 200; round++) {
        cw_graph *owner = new_graph();
        describe(owner, buffer);
        cw_program *program = &owner->program;
        cw_rebinder rebinder = {0};
        cw_plan old;
        OK(cw_plan_make(program, &old));
        for (int step = 0; step < 50; step++) {
            OK(cw_rebinder_note(&rebinder, program));
            for (size_t count = 1 + random_below(2); count; count--)
                OK(cw_operand_from(program, (cw_value[]){draw_memory(buffer)},
                                   &program->values.items[random_below(INPUTS)]));
            bool holds;
            cw_plan fresh;
            OK(cw_rebinder_check(&rebinder, program, &holds));
            OK(cw_plan_make(program, &fresh));
            cr_assert(!holds || cw_plan_equal(&old, &fresh), "round %d, step %d", round, step);
            held += holds;
            changed += !cw_plan_equal(&old, &fresh);
            cw_plan_free(&old);
            old = fresh;
        }
        cw_plan_free(&old);
        cw_rebinder_free(&rebinder);
    }
    cr_assert(held > 1000 && changed > 1000, "%zu held, %zu changed", held, changed);
}
