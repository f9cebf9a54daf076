/* Random graphs on the device equal the interpreter, across queued launches on two streams with
 * inputs set and memory rebound between them. */
#include "../support/model.h"
#include "../support/scene.h"

#include <string.h>

enum { SEEDS = 150, LAUNCHES = 8 };

static void change_something(model *m, model_graph *g, cw_exec *exec, model_state *state) {
    const unsigned what = model_random(m, 8);
    if (what < MEMORY_INPUTS) {
        model_choose_memory_input(m, what);
        OK(cw_exec_set(exec, g->memory[FIRST_INPUT + what],
                       model_graph_value(g, m->memory_inputs[what])));
    } else if (what < 7) {
        const unsigned i = what % SCALAR_INPUTS;
        m->scalar_inputs[i] = model_random(m, 3); /* few values, so that some repeat */
        OK(cw_exec_set(exec, g->scalars[i], cw_u32(m->scalar_inputs[i])));
    } else {
        const unsigned variable = model_random(m, PAGEABLE - G0);
        const unsigned at = model_random(m, WORDS);
        uint32_t *word = &state->words[G0 + variable][at];
        *word = model_random(m, 3);
        OK(cw_symbol_write_at(g->symbols[variable], at * sizeof *word, word, sizeof *word));
    }
}

static void check_seed(uint64_t seed, cw_stream *const streams[2]) {
    model m;
    model_graph g;
    model_state state = {0};
    uint32_t got[FIRST_ALLOCATION][WORDS];
    model_generate(&m, seed);
    model_graph_build(&g, ctx, &m);
    for (unsigned p = GRAPH_A; p <= GRAPH_B; p++)
        OK(cw_graph_add_copy(
            g.graph, CW_DESC(copy, .to = cw_host(got[p], sizeof *got), .from = g.memory[p]), NULL));
    cw_exec *exec;
    OK(cw_graph_instantiate(g.graph, NULL, &exec));

    for (int launch = 0; launch < LAUNCHES; launch++) {
        for (unsigned changes = model_random(&m, 4); changes; changes--)
            change_something(&m, &g, exec, &state);
        OK(cw_exec_launch(exec, streams[model_random(&m, 2)], NULL));
        for (unsigned i = 0; i < m.count; i++)
            model_run_node(&m, i, &state);
    }
    OK(cw_exec_release(exec));

    OK(cw_buffer_read(g.buffer, 0, got[BUFFER], sizeof *got));
    OK(cw_buffer_read(g.pinned, 0, got[PINNED], sizeof *got));
    for (unsigned p = G0; p < PAGEABLE; p++)
        OK(cw_symbol_read(g.symbols[p - G0], got[p], sizeof *got));
    memcpy(got[PAGEABLE], g.pageable, sizeof *got);
    for (unsigned p = 0; p < FIRST_ALLOCATION; p++)
        cr_expect_eq(memcmp(got[p], state.words[p], sizeof *got), 0, "seed %d, pool %u", (int)seed,
                     p);
    model_graph_release(&g);
}

Test(random_graphs, equal_program_order_on_the_device, .init = open_gpu_scene,
     .fini = close_scene) {
    cw_stream *const streams[] = {NULL, new_stream()};
    for (uint64_t seed = 0; seed < SEEDS; seed++)
        check_seed(seed, streams);
}
