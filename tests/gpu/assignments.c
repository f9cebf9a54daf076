/* cw_exec_set_and_launch: threads that share an exec, and memory that has an owner. */
#include "../support/scene.h"
#include "driver/context.h"

#include <pthread.h>
#include <unistd.h>

enum { THREADS = 4, LAUNCHES = 500 };

static cw_buffer *words;
static cw_value place, number;
static cw_exec *exec;

static void open_store(void) {
    open_gpu_scene();
    words = new_buffer(sizeof(int) * THREADS * LAUNCHES, 0);
    place = new_input(graph, "place", cw_unset());
    number = new_input(graph, "number", cw_i32(0));
    OK(ADD_PROBE("store", CW_ARGS(place, number)));
    exec = instantiate(graph);
}

TestSuite(assignments, .init = open_store, .fini = close_scene);

static void *store_indices(void *first) {
    for (size_t i = (size_t)first; i < (size_t)THREADS * LAUNCHES; i += THREADS) {
        const cw_assignment both[] = {{.input = place, .value = word_of(words, i)},
                                      {.input = number, .value = cw_i32((int)i + 1)}};
        OK(cw_exec_set_and_launch(exec, both, 2, NULL, NULL));
    }
    return NULL;
}

Test(assignments, threads_never_mix_their_values) {
    pthread_t threads[THREADS];
    for (size_t i = 0; i < THREADS; i++)
        cr_assert_eq(pthread_create(&threads[i], NULL, store_indices, (void *)i), 0);
    for (size_t i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    int stored[THREADS * LAUNCHES];
    OK(cw_buffer_read(words, 0, stored, sizeof stored));
    for (int i = 0; i < THREADS * LAUNCHES; i++)
        cr_assert_eq(stored[i], i + 1);
}

static atomic_int freed;

static void count_call(void *unused) {
    (void)unused;
    freed++;
}

static void launch_owned(size_t count) {
    for (size_t i = 0; i < count; i++) {
        const cw_assignment word = {.input = place,
                                    .value = cw_device(cw_buffer_address(words) + 4 * i, 4),
                                    .destroy = count_call};
        OK(cw_exec_set_and_launch(exec, &word, 1, NULL, NULL));
    }
}

Test(assignments, an_owner_outlasts_its_launch) {
    close_gate(NULL);
    launch_owned(40);
    bool is_done;
    OK(cw_exec_poll(exec, 0, &is_done));
    cr_assert(!is_done && !freed);
    open_gate();
    OK(cw_exec_wait(exec, 0));
    cr_assert_eq(freed, 39);
}

static void *open_gate_soon(void *is_open) {
    usleep(200000);
    *(atomic_bool *)is_open = true;
    open_gate();
    return NULL;
}

Test(assignments, a_launch_waits_while_old_values_hold_too_much_memory) {
    ctx->memory_size = (size_t)16 * 20; /* a sixteenth of it is five words */
    close_gate(NULL);
    atomic_bool is_open = false;
    pthread_t opener;
    cr_assert_eq(pthread_create(&opener, NULL, open_gate_soon, &is_open), 0);
    launch_owned(18);
    cr_assert(is_open && freed >= 12, "%d were freed", freed);
    pthread_join(opener, NULL);
}
