/* The random graphs, saved, loaded and saved again. CW_TEST_SEEDS=FIRST-LAST runs others, and
 * CW_TEST_COUNTS=1 prints how many could be saved. */
#include "graph/derived.h"
#include "graph/graph.h"

#include "../driver/common.h"
#include "save_common.h"

#include <stdio.h>
#include <stdlib.h>

static model m;
static model_graph g;

static void open_planned(void) {
    open_planned_scene();
    enter_save_folder();
}

TestSuite(saved_random_graphs, .init = open_planned, .fini = leave_save_folder);

static bool hides_an_address(void) {
    static model_program program;
    model_expand(m.parts, NULL, &program);
    for (unsigned i = 0; i < program.count; i++)
        for (field side = TO; side <= FROM; side++)
            if (program.steps[i].node->routes[side] >= IN_STRUCT &&
                program.steps[i].node->routes[side] <= IN_TEXTURE)
                return true;
    return false;
}

static bool has_derived_value(void) {
    const cw_program *program = &g.parts->graph->program;
    for (size_t i = 0; i < program->inputs.count; i++)
        if (program->inputs.items[i]->derivation &&
            program->inputs.items[i]->derivation->kind != CW_DERIVED_TEXTURE)
            return true;
    return false;
}

static void load_and_compare(void) {
    cw_job *job;
    OK(cw_job_load_file(ctx, FIRST, NULL, &job));
    OK(cw_graph_save(cw_job_graph(job), SECOND));
    expect_same_text(FIRST, SECOND);
    expect_same_edges(g.parts->graph, cw_job_graph(job));
    OK(cw_job_release(job));
}

/* Returns how many were saved, once their kernels had plain pointers. */
static unsigned check_seeds(unsigned usual_first, unsigned usual_count) {
    unsigned first;
    unsigned last;
    const unsigned offset = choose_seeds(usual_count, &first, &last) ? usual_first : 0;
    model_graph_open(&g, ctx, 0, first + offset >= FIRST_DERIVED_SEED);
    g.texture = 1; /* a context that only plans has none */
    unsigned hiding = 0;
    unsigned saved = 0;
    for (unsigned seed = first + offset; seed <= last + offset; seed++) {
        model_generate(&m, seed);
        if (hides_an_address()) {
            hiding++;
            OK(model_graph_build(&g, &m));
            FAILS(cw_graph_save(g.parts->graph, FIRST), CW_E_UNSUPPORTED,
                  m.derives ? "was not saved" : "will mean nothing");
            model_use_plain_pointers(&m);
        }
        OK(model_graph_build(&g, &m));
        const cw_status status = cw_graph_save(g.parts->graph, FIRST);
        if (status != CW_OK && has_derived_value()) {
            FAILS(status, CW_E_UNSUPPORTED, "cannot hold derived values");
            cr_assert(strstr(cw_last_error(), "a derived value comes from") ||
                      strstr(cw_last_error(), "a slice of "));
            continue;
        }
        OK(status);
        load_and_compare();
        saved++;
    }
    model_graph_close(&g);
    if (getenv("CW_TEST_COUNTS"))
        (void)fprintf(stderr, "from seed %u: %u graphs, %u hide an address, %u were saved\n",
                      first + offset, last - first + 1, hiding, saved);
    return offset == usual_first && last - first + 1 == usual_count ? saved : usual_count;
}

Test(saved_random_graphs, give_the_same_text_and_edges) {
    cr_assert_eq(check_seeds(0, 150), 150);
}

Test(saved_random_graphs, give_the_same_with_branches_side_by_side) {
    cr_assert_eq(check_seeds(FIRST_BRANCHY_SEED, 30), 30);
}

Test(saved_random_graphs, give_the_same_or_name_a_derived_value) {
    cr_assert_gt(check_seeds(FIRST_DERIVED_SEED, 150), 0);
}

/* It runs copies, fills, constants and host nodes, and so shows that all the data arrives. */
Test(saved_random_execs, give_the_same_results_on_the_fake_driver, .fini = leave_save_folder) {
    use_fake_driver(12080, NULL);
    open_fake_scene();
    enter_save_folder();
    unsigned first;
    unsigned last;
    unsigned compared = 0;
    const bool are_usual = choose_seeds(40, &first, &last);
    for (unsigned seed = first; seed <= last; seed++)
        compared += compare_saved_exec(seed, false);
    cr_assert(!are_usual || compared >= 10, "only %u seeds were of use", compared);
}
