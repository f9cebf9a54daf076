/* Changing one kernel's argument, in a small graph and a large one. cw_exec_launch applies a change
 * and launches; this calls the first half alone, from behind the header. */
#include "steps.h"

#include "exec/exec.h"

static cw_status apply(cw_exec *exec) {
    CW_LOCK_CODE(exec->context);
    CW_LOCK(&exec->lock);
    return cw_exec_update(exec, NULL);
}

static void set_and_apply(void *self, int count) {
    steps *work = self;
    while (count--) {
        TRY(cw_exec_set(work->library.exec, work->library.first_salt, cw_u32(++work->first_salt)));
        TRY(apply(work->library.exec));
    }
}

static void update_by_hand(void *self, int count) {
    steps *work = self;
    while (count--) {
        work->first_salt++;
        CU(cuGraphExecKernelNodeSetParams, work->exec, work->first_node, steps_params(work, 0));
    }
}

/* A chain of kernels, and one more on memory that is an input. */
typedef struct rebinding {
    steps work;
    cw_buffer *buffers[2];
    cw_value lane;
    int turns;
} rebinding;

static void build_rebinding(rebinding *r, cw_context *context, unsigned length) {
    *r = (rebinding){
        .work = steps_open(context, (steps_shape){.lanes = 1, .length = length, .rounds = 1})};
    for (size_t i = 0; i < 2; i++)
        TRY(cw_buffer_create(context, CW_DESC(buffer, .size = LANE_SIZE), &r->buffers[i]));
    cw_graph *graph;
    TRY(cw_graph_create(context, NULL, &graph));
    TRY(cw_graph_add_input(graph, "lane", cw_buf(r->buffers[0]), &r->lane));
    for (unsigned i = 0; i < length; i++)
        TRY(steps_describe(&r->work, graph, cw_device(r->work.memory, LANE_SIZE), cw_u32(i)));
    TRY(steps_describe(&r->work, graph, r->lane, cw_u32(1)));
    TRY(cw_graph_instantiate(graph, NULL, &r->work.library.exec));
    TRY(cw_graph_release(graph));
}

static void rebind_and_apply(void *self, int count) {
    rebinding *r = self;
    while (count--) {
        TRY(cw_exec_set(r->work.library.exec, r->lane, cw_buf(r->buffers[++r->turns % 2])));
        TRY(apply(r->work.library.exec));
    }
}

static bool check_rebinding(void *self, int count) {
    rebinding *r = self;
    (void)count;
    uint32_t words[2] = {0};
    for (size_t i = 0; i < 2; i++)
        TRY(cw_buffer_write(r->buffers[i], 0, words, sizeof *words));
    steps_queue_with_library(&r->work, 1);
    for (size_t i = 0; i < 2; i++)
        TRY(cw_buffer_read(r->buffers[i], 0, &words[i], sizeof *words));
    return steps_check(&r->work, 1) && words[r->turns % 2] == 1 && words[1 - r->turns % 2] == 0;
}

static void measure_rebinding(cw_context *context) {
    rebinding large;
    rebinding small;
    build_rebinding(&large, context, 9999);
    build_rebinding(&small, context, 9);
    bench_title("Host time to set and apply one input that is a buffer");
    bench_contender contenders[] = {
        steps_contender("cuwright, 10,000 nodes", &large.work, rebind_and_apply),
        steps_contender("cuwright, 10 nodes", &small.work, rebind_and_apply)};
    contenders[0].check = contenders[1].check = check_rebinding;
    bench_compete(contenders, 2, 501);
    bench_report(contenders, 2);
    for (size_t i = 0; i < 2; i++) {
        TRY(cw_buffer_release(large.buffers[i]));
        TRY(cw_buffer_release(small.buffers[i]));
    }
    steps_close(&large.work);
    steps_close(&small.work);
}

static bool launch_and_check(void *self, int count) {
    steps *work = self;
    (void)count;
    (work->exec ? steps_queue_by_hand : steps_queue_with_library)(work, 1);
    return steps_check(work, 1);
}

static void change_and_queue(void *self, int count) {
    steps *work = self;
    (work->exec ? update_by_hand : set_and_apply)(work, count);
    (work->exec ? steps_queue_by_hand : steps_queue_with_library)(work, count);
}

int main(int argc, char **argv) {
    bench_begin(argc, argv);
    cw_context *context = bench_open();
    steps work[3];
    for (size_t i = 0; i < 3; i++)
        work[i] = steps_open(context,
                             (steps_shape){.lanes = 1, .length = i < 2 ? 10000 : 10, .rounds = 1});
    steps_build_by_hand(&work[0], true);
    steps_build_with_library(&work[1]);
    steps_build_with_library(&work[2]);

    bench_title("Host time to set and apply one input that is a number");
    bench_contender applying[] = {
        steps_contender("by hand, 10,000 nodes", &work[0], update_by_hand),
        steps_contender("cuwright, 10,000 nodes", &work[1], set_and_apply),
        steps_contender("cuwright, 10 nodes", &work[2], set_and_apply)};
    for (size_t i = 0; i < 3; i++)
        applying[i].check = launch_and_check;
    bench_compete(applying, 3, 2000);
    bench_report(applying, 3);

    bench_title("The same and the launch after it, whose host time grows with the graph");
    bench_contender launching[] = {
        steps_contender("cuwright, 10,000 nodes", &work[1], change_and_queue),
        steps_contender("by hand, 10,000 nodes", &work[0], change_and_queue)};
    bench_compete(launching, 2, 1);
    bench_report(launching, 2);

    for (size_t i = 0; i < 3; i++)
        steps_close(&work[i]);
    measure_rebinding(context);
    TRY(cw_context_release(context));
    return 0;
}
