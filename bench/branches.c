/* Independent branches, which cuwright is given as one sequence of nodes with no annotations. */
#include "steps.h"

enum { ROUNDS_FOR_5_US = 1700 };

static void measure(cw_context *context, const char *title, steps_shape shape, int launches) {
    steps line = steps_open(context, shape);
    steps apart = steps_open(context, shape);
    steps_build_by_hand(&line, true);
    steps_build_by_hand(&apart, false);
    steps_build_with_library(&apart);

    bench_title("%s", title);
    bench_contender contenders[] = {
        steps_contender("one line of edges", &line, steps_run_by_hand),
        steps_contender("edges placed by hand", &apart, steps_run_by_hand),
        steps_contender("cuwright", &apart, steps_run_with_library)};
    bench_compete(contenders, 3, launches);
    bench_report(contenders, 3);
    steps_close(&line);
    steps_close(&apart);
}

int main(int argc, char **argv) {
    bench_begin(argc, argv);
    cw_context *context = bench_open();
    measure(context, "16 branches of 4 kernels",
            (steps_shape){.lanes = 16, .length = 4, .rounds = ROUNDS_FOR_5_US}, 200);

    /* Only the PTX shows that these are independent. */
    measure(context, "16 kernels of 50 us from a file that includes a CUB header",
            (steps_shape){.lanes = 16,
                          .length = 1,
                          .rounds = 10 * ROUNDS_FOR_5_US,
                          .file = "steps_with_cub.fatbin"},
            50);
    measure(context, "16 kernels of 50 us that read one buffer",
            (steps_shape){
                .lanes = 16, .length = 1, .rounds = 10 * ROUNDS_FOR_5_US, .shares_factor = true},
            50);
    TRY(cw_context_release(context));
    return 0;
}
