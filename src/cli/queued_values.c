/* For the doctor command: tests that the driver reads a launch's values before it returns. CUDA
 * promises that for only one call, and not every driver has that call or keeps the promise. */
#include "cli.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <threads.h>

enum { LAUNCHES = 3, LARGEST = 256 << 10 };

/* Drivers treat small and large copies differently. */
static const size_t sizes[] = {4, 4 << 10, 64 << 10, LARGEST};
enum { SIZE_COUNT = sizeof sizes / sizeof *sizes, SLOT_COUNT = SIZE_COUNT * LAUNCHES };

typedef struct copier {
    cw_exec *exec;
    cw_value from;
    cw_value to;
} copier;

typedef struct trial {
    cw_context *context;
    unsigned char *bytes;
    cw_buffer *slots; /* of LARGEST bytes, one for each launch */
    copier copiers[SIZE_COUNT];
    cw_exec *gate;
    atomic_bool is_open;
    atomic_bool gave_up; /* the gate did, so the launches may not have been queued together */
} trial;

/* It gives up soon, because a driver may also keep the values by waiting for the stream. */
static void hold_stream(void *user, const cw_value *args) {
    (void)args;
    trial *t = user;
    for (int i = 0; i < 100 && !t->is_open; i++)
        (void)thrd_sleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
    t->gave_up |= !t->is_open;
}

static cw_status add_copy(trial *t, cw_graph *graph, size_t size, copier *out) {
    CW_CLI_TRY(cw_graph_add_input(graph, "from", cw_bytes(t->bytes, size), &out->from));
    CW_CLI_TRY(cw_graph_add_input(graph, "to", cw_slice(cw_buf(t->slots), 0, size), &out->to));
    return cw_graph_add_copy(graph, CW_DESC(copy, .to = out->to, .from = out->from), NULL);
}

/* Makes the copier at `index`, or past the last of them the gate. */
static cw_status make_exec(trial *t, size_t index) {
    cw_graph *graph;
    CW_CLI_TRY(cw_graph_create(t->context, NULL, &graph));
    const bool is_gate = index == SIZE_COUNT;
    cw_status status =
        is_gate ? cw_graph_add_host(graph, CW_DESC(host, .callback = hold_stream, .user = t), NULL)
                : add_copy(t, graph, sizes[index], &t->copiers[index]);
    if (status == CW_OK)
        status = cw_graph_instantiate(graph, NULL, is_gate ? &t->gate : &t->copiers[index].exec);
    (void)cw_graph_release(graph);
    return status;
}

/* Each launch fills its slot with a value of its own, from `first` on. */
static cw_status try_stream(trial *t, cw_stream *stream, int first, bool *kept) {
    atomic_store(&t->is_open, false);
    CW_CLI_TRY(cw_exec_launch(t->gate, stream, NULL));
    for (size_t slot = 0; slot < SLOT_COUNT; slot++) {
        const copier *c = &t->copiers[slot / LAUNCHES];
        const size_t size = sizes[slot / LAUNCHES];
        CW_CLI_TRY(cw_exec_set(c->exec, c->from,
                               cw_bytes(memset(t->bytes, first + (int)slot, size), size)));
        CW_CLI_TRY(cw_exec_set(c->exec, c->to, cw_slice(cw_buf(t->slots), slot * LARGEST, size)));
        CW_CLI_TRY(cw_exec_launch(c->exec, stream, NULL));
    }
    atomic_store(&t->is_open, true);
    for (size_t slot = 0; slot < SLOT_COUNT; slot++) {
        const size_t size = sizes[slot / LAUNCHES];
        CW_CLI_TRY(cw_buffer_read(t->slots, slot * LARGEST, t->bytes, size));
        for (size_t i = 0; i < size; i++)
            *kept &= t->bytes[i] == first + (int)slot;
    }
    return CW_OK;
}

/* The default stream does not take the call that has the promise, so it is tried as well. */
static cw_status run(trial *t, bool *kept) {
    CW_CLI_TRY(cw_buffer_create(t->context, CW_DESC(buffer, .size = (size_t)SLOT_COUNT * LARGEST),
                                &t->slots));
    for (size_t i = 0; i <= SIZE_COUNT; i++)
        CW_CLI_TRY(make_exec(t, i));
    CW_CLI_TRY(try_stream(t, NULL, 1, kept));
    cw_stream *default_stream;
    CW_CLI_TRY(cw_stream_borrow(t->context, NULL, &default_stream));
    const cw_status status = try_stream(t, default_stream, 1 + SLOT_COUNT, kept);
    (void)cw_stream_release(default_stream);
    return status;
}

cw_status cw_cli_test_queued_values(cw_context *context, bool *kept, bool *were_queued) {
    trial t = {.context = context, .bytes = cw_cli_alloc(LARGEST, 1)};
    *kept = true;
    const cw_status status = run(&t, kept);
    for (size_t i = 0; i < SIZE_COUNT; i++)
        (void)cw_exec_release(t.copiers[i].exec);
    (void)cw_exec_release(t.gate);
    (void)cw_buffer_release(t.slots);
    free(t.bytes);
    *were_queued = !t.gave_up;
    return status;
}
