/* Two threads on two streams write the same seven constants, and queue launches without waiting. A
 * kernel checks each launch's values against a counter on the device. */
#include "../support/scene.h"
#include "seven.h"

#include <pthread.h>

enum { LAUNCHES = 10000 };

TestSuite(stress, .init = open_gpu_scene, .fini = close_scene);

typedef struct worker {
    cw_stream *stream;
    cw_exec *exec;
    cw_buffer *state;
    cw_value inputs[SEVEN];
    seven_state start;
    cw_status status;
} worker;

static void open_worker(worker *w, double first, bool constants_lead) {
    *w = (worker){.stream = new_stream(), .state = new_buffer(sizeof(seven_state), 0)};
    const cw_value state = cw_buf(w->state);
    graph = new_graph();
    if (!constants_lead) /* a kernel that reads them comes first */
        OK(ADD_PROBE("accumulate", CW_ARGS(graph_buffer(sizeof(seven_state)))));
    for (int i = 0; i < SEVEN; i++) {
        const char name[] = {'c', (char)('0' + i), 0};
        w->start.first[i] = first + 100000 * i;
        w->inputs[i] = new_input(graph, name, cw_f64(0));
        OK(ADD(constant, .module = mod, .symbol = name, .value = w->inputs[i]));
    }
    OK(cw_graph_add_kernel(graph, PROBE("check", .grid = {264}, .block = {32}, CW_ARGS(state)),
                           NULL));
    OK(ADD_PROBE("accumulate", CW_ARGS(state)));
    OK(ADD_PROBE("advance", CW_ARGS(state)));
    OK(cw_buffer_write(w->state, 0, &w->start, sizeof w->start));
    w->exec = instantiate(graph);
}

static void *work(void *argument) {
    worker *w = argument;
    for (int launch = 0; launch < LAUNCHES && w->status == CW_OK; launch++) {
        for (int i = 0; i < SEVEN && w->status == CW_OK; i++)
            w->status = cw_exec_set(w->exec, w->inputs[i], cw_f64(w->start.first[i] + launch));
        cw_ticket ticket;
        if (w->status == CW_OK)
            w->status = cw_exec_launch(w->exec, w->stream, launch % 5 ? NULL : &ticket);
    }
    return NULL;
}

static void race(bool first_leads, bool second_leads) {
    mod = load_module("seven.fatbin");
    worker workers[2];
    pthread_t threads[2];
    open_worker(&workers[0], 1e6, first_leads);
    open_worker(&workers[1], -1e7, second_leads);
    for (int i = 0; i < 2; i++)
        cr_assert_eq(pthread_create(&threads[i], NULL, work, &workers[i]), 0);
    for (int i = 0; i < 2; i++)
        cr_assert_eq(pthread_join(threads[i], NULL), 0);
    for (const worker *w = workers; w < workers + 2; w++) {
        seven_state end;
        OK(w->status);
        OK(cw_buffer_read(w->state, 0, &end, sizeof end));
        cr_assert_eq(end.launches, LAUNCHES);
        cr_assert_eq(end.wrong, 0, "%u wrong values", end.wrong);
        cr_assert_eq(end.sum, LAUNCHES * (end.first[0] + end.first[SEVEN - 1] + LAUNCHES - 1));
    }
}

Test(stress, constants_ahead_of_the_graph) {
    race(true, true);
}

Test(stress, constants_in_the_middle_of_the_graph) {
    race(false, false);
}

Test(stress, one_of_each) {
    race(true, false);
}
