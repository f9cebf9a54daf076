/* Host time to set inputs that could change a graph's edges, and to launch it on an idle GPU. The
 * baseline is the same launch with nothing changed. */
#include "steps.h"

enum { LENGTH = 4000, SLOT = 2 * LANE_SIZE, SLOTS = 4 };
enum { ROUNDS = 201 }; /* a round times only one launch, which varies much */

typedef enum change {
    OTHER_BUFFERS,
    ONE_BUFFER_FOR_TWO,
    OTHER_SIZE,
    OTHER_COUNT,
    IN_PLACE,
    NOTHING,
    CHANGES
} change;

/* A chain of kernels, and two more that each work on an input. Each kernel of the chain also reads
 * one more byte of `log` than the one before, and writes the next, as with a growing cache. */
typedef struct changing {
    steps work;
    cw_buffer *slots;
    cw_value lanes[2];
    cw_value shared[2]; /* these are only read */
    cw_value count;
    size_t at[2]; /* the slots that `lanes` are in */
    uint32_t expected[SLOTS];
    unsigned turn;
    change change;
} changing;

static cw_value slot(const changing *c, size_t index, size_t size) {
    return cw_slice(cw_buf(c->slots), index * SLOT, size);
}

static void add_step(const changing *c, cw_graph *graph, cw_value lane, uint32_t salt,
                     cw_value reads, cw_value writes) {
    TRY(cw_graph_add_kernel(graph,
                            CW_DESC(kernel, .module = c->work.library.module, .kernel = "step",
                                    .grid = {1}, .block = {LANE_WORDS},
                                    CW_ARGS(lane, cw_u32(STEP_FACTOR), cw_u32(salt), cw_u32(1)),
                                    CW_USES(cw_in(reads), cw_out(writes))),
                            NULL));
}

static void build(changing *c, cw_context *context, change kind) {
    *c = (changing){
        .work = steps_open(context, (steps_shape){.lanes = 1, .length = LENGTH, .rounds = 1}),
        .change = kind,
        .at = {0, 1}};
    TRY(cw_buffer_create(context, CW_DESC(buffer, .size = (size_t)(SLOTS + 2) * SLOT), &c->slots));
    cw_graph *graph;
    cw_value log;
    cw_value array;
    TRY(cw_graph_create(context, NULL, &graph));
    TRY(cw_graph_add_buffer(graph, "log", LENGTH, &log));
    TRY(cw_graph_add_input(graph, "count", cw_u32(64), &c->count));
    TRY(cw_graph_add_array(graph, CW_DESC(array, .item_size = 4, .counts = {c->count}), &array));
    for (uint32_t i = 0; i < LENGTH; i++)
        add_step(c, graph, cw_device(c->work.memory, LANE_SIZE), i, cw_slice(log, 0, i),
                 cw_slice(log, i, 1));
    for (uint32_t i = 0; i < 2; i++) {
        TRY(cw_graph_add_input(graph, i ? "second" : "first", slot(c, i, LANE_SIZE), &c->lanes[i]));
        TRY(cw_graph_add_input(graph, i ? "b" : "a", slot(c, SLOTS, 4), &c->shared[i]));
        add_step(c, graph, c->lanes[i], i + 1, c->shared[i], i ? array : cw_null());
    }
    TRY(cw_graph_instantiate(graph, NULL, &c->work.library.exec));
    TRY(cw_graph_release(graph));
}

static void set_lane(changing *c, size_t lane, size_t index, size_t size) {
    c->at[lane] = index;
    TRY(cw_exec_set(c->work.library.exec, c->lanes[lane], slot(c, index, size)));
}

static void change_and_queue(void *self, int count) {
    changing *c = self;
    cw_exec *exec = c->work.library.exec;
    const unsigned turn = ++c->turn;
    for (size_t i = 0; c->change == OTHER_BUFFERS && i < 2; i++)
        set_lane(c, i, (turn + i) % SLOTS, LANE_SIZE);
    for (size_t i = 0; c->change == ONE_BUFFER_FOR_TWO && i < 2; i++)
        TRY(cw_exec_set(exec, c->shared[i], slot(c, SLOTS + turn % 2, 4)));
    if (c->change == OTHER_SIZE)
        set_lane(c, 0, 0, LANE_SIZE + turn % LANE_SIZE);
    if (c->change == OTHER_COUNT)
        TRY(cw_exec_set(exec, c->count, cw_u32(1 + turn % 64)));
    if (c->change == IN_PLACE)
        set_lane(c, 1, 1 - turn % 2, LANE_SIZE);
    steps_queue_with_library(&c->work, count);
}

static bool check(void *self, int count) {
    changing *c = self;
    bool right = steps_check(&c->work, count);
    for (uint32_t i = 0; i < 2; i++)
        c->expected[c->at[i]] = c->expected[c->at[i]] * STEP_FACTOR + i + 1;
    for (size_t i = 0; i < SLOTS; i++) {
        uint32_t word;
        TRY(cw_buffer_read(c->slots, i * SLOT, &word, sizeof word));
        right &= word == c->expected[i];
    }
    return right;
}

int main(int argc, char **argv) {
    static const char *const names[CHANGES] = {
        "two inputs move along a ring",   "two inputs read one moving buffer",
        "an input changes its size",      "an array changes its size",
        "in place on every other launch", "nothing changes"};
    bench_begin(argc, argv);
    cw_context *context = bench_open();
    static changing cases[CHANGES];
    bench_contender contenders[CHANGES];
    for (change kind = 0; kind < CHANGES; kind++) {
        build(&cases[kind], context, kind);
        contenders[kind] = steps_contender(names[kind], &cases[kind].work, change_and_queue);
        contenders[kind].check = check;
        for (size_t i = 0; i < 2; i++) {
            steps_prepare(&cases[kind].work);
            change_and_queue(&cases[kind], 1);
            if (!check(&cases[kind], 1))
                bench_give_up(names[kind], "the result is wrong");
        }
    }

    bench_title("Host time to set inputs and launch %d kernels, after the first two launches",
                LENGTH);
    bench_compete_for(ROUNDS, contenders, CHANGES, 1);
    bench_report(contenders, CHANGES);
    for (size_t i = 0; i < CHANGES; i++) {
        TRY(cw_buffer_release(cases[i].slots));
        steps_close(&cases[i].work);
    }
    TRY(cw_context_release(context));
    return 0;
}
