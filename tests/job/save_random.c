/* The random graphs, saved, loaded and saved again. CW_TEST_SEEDS=FIRST-LAST runs others, and
 * CW_TEST_COUNTS=1 prints how many could be saved. */
#include "save_common.h"

#include <stdio.h>
#include <stdlib.h>

static model m;
static model_graph g;

TestSuite(saved_random_graphs, .init = open_planned_saves, .fini = close_jobs);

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

static void load_and_compare(void) {
    OK(cw_job_release(job));
    OK(cw_job_load_file(ctx, FIRST, NULL, &job));
    OK(cw_graph_save(cw_job_graph(job), SECOND));
    expect_same_text(FIRST, SECOND);
    expect_same_edges(g.parts->graph, cw_job_graph(job));
}

typedef struct counts {
    unsigned as_drawn; /* were saved as they are */
    unsigned altered;  /* were refused, and saved once the cause was taken out */
} counts;

static void check_seed(unsigned seed, counts *out) {
    model_generate(&m, seed);
    g.is_frozen = false;
    OK(model_graph_build(&g, &m));
    const cw_status status = cw_graph_save(g.parts->graph, FIRST);
    if (m.derives && strstr(cw_last_error(), "cannot hold derived values") && status != CW_OK) {
        FAILS(status, CW_E_UNSUPPORTED,
              strstr(cw_last_error(), "a slice of ") ? "bounds that depend on inputs"
                                                     : "a derived value comes from a callback");
    } else if (hides_an_address()) {
        FAILS(status, CW_E_UNSUPPORTED, "(kernel", ".args[", "will not be valid");
    } else {
        OK(status);
        load_and_compare();
        out->as_drawn++;
        return;
    }
    model_use_plain_pointers(&m);
    g.is_frozen = true;
    if (model_graph_build(&g, &m) != CW_OK && m.derives)
        return;
    OK(cw_graph_save(g.parts->graph, FIRST));
    load_and_compare();
    out->altered++;
}

static void check_seeds(unsigned usual_first, unsigned usual_count, unsigned least_saved) {
    unsigned first;
    unsigned last;
    const bool are_usual = choose_seeds(usual_count, &first, &last);
    const unsigned offset = are_usual ? usual_first : 0;
    model_graph_open(&g, ctx, 0, last + offset >= FIRST_DERIVED_SEED);
    g.texture = 1; /* a context that only plans has none */
    counts saved = {0};
    for (unsigned seed = first; seed <= last; seed++)
        check_seed(seed + offset, &saved);
    model_graph_close(&g);
    if (getenv("CW_TEST_COUNTS"))
        (void)fprintf(stderr, "of %u graphs from seed %u, %u were saved as drawn and %u altered\n",
                      last - first + 1, first + offset, saved.as_drawn, saved.altered);
    cr_assert(!are_usual || saved.as_drawn + saved.altered >= least_saved);
}

Test(saved_random_graphs, give_the_same_text_and_edges) {
    check_seeds(0, 120, 120);
}

Test(saved_random_graphs, give_the_same_with_branches_side_by_side) {
    check_seeds(FIRST_BRANCHY_SEED, 30, 30);
}

Test(saved_random_graphs, name_a_derived_value_and_give_the_same_without_those) {
    check_seeds(FIRST_DERIVED_SEED, 60, 40);
}

/* It runs copies, fills, constants and host nodes, and so shows that all the data arrives. */
Test(saved_random_execs, give_the_same_results_on_the_fake_driver, .init = open_fake_saves,
     .fini = close_jobs) {
    unsigned first;
    unsigned last;
    unsigned compared = 0;
    const bool are_usual = choose_seeds(40, &first, &last);
    for (unsigned seed = first; seed <= last; seed++)
        compared += compare_saved_exec(seed, false);
    cr_assert(!are_usual || compared >= 10, "only %u seeds were of use", compared);
}
