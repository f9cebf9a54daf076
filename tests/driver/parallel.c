/* What threads can do at the same time. The driver's functions are wrapped, so that a call can be
 * kept inside the driver until another thread's arrives. */
#include "common.h"

#include "driver/api.h"

#include <pthread.h>
#include <unistd.h>

static cw_driver real;
static atomic_bool must_meet;
static atomic_int inside, arrivals;
static atomic_bool met;
static int patience = 10000; /* in milliseconds */
static CUstream streams_seen[2];

static void meet(CUstream stream) {
    if (!must_meet)
        return;
    streams_seen[arrivals++ % 2] = stream;
    if (++inside == 2)
        met = true;
    for (int i = 0; !met && i < patience; i++)
        usleep(1000);
    inside--;
}

static CUresult launch_kernel(const CUlaunchConfig *config, CUfunction function, void **arguments,
                              void **extra) {
    meet(config->hStream);
    return real.cuLaunchKernelEx(config, function, arguments, extra);
}

static CUresult launch_graph(CUgraphExec exec, CUstream stream) {
    meet(stream);
    return real.cuGraphLaunch(exec, stream);
}

static CUresult upload(CUdeviceptr to, const void *from, size_t size, CUstream stream) {
    meet(stream);
    return real.cuMemcpyHtoDAsync(to, from, size, stream);
}

static void open_parallel(void) {
    use_fake_driver(CUDA_VERSION, NULL);
    open_fake_scene();
    real = cw_cuda;
    cw_cuda.cuLaunchKernelEx = launch_kernel;
    cw_cuda.cuGraphLaunch = launch_graph;
}

TestSuite(parallel, .init = open_parallel, .fini = close_scene);

typedef struct worker {
    cw_status (*act)(const struct worker *self);
    cw_stream *stream;
    cw_buffer *buffer;
    cw_exec *exec;
    cw_status status;
} worker;

static void *work(void *argument) {
    worker *self = argument;
    self->status = self->act(self);
    return NULL;
}

/* Whether the next calls of two workers are inside the driver at the same time. */
static bool meet_at_once(worker *workers) {
    must_meet = true;
    pthread_t threads[2];
    for (size_t i = 0; i < 2; i++)
        cr_assert_eq(pthread_create(&threads[i], NULL, work, &workers[i]), 0);
    for (size_t i = 0; i < 2; i++)
        cr_assert(pthread_join(threads[i], NULL) == 0 && workers[i].status == CW_OK);
    must_meet = false;
    return atomic_exchange(&met, false);
}

/* The same after a few calls, since the first have more to set up. */
static bool overlap(worker *workers) {
    for (size_t i = 0; i < 6; i++)
        OK(workers[i % 2].act(&workers[i % 2]));
    return meet_at_once(workers);
}

static cw_status launch_directly(const worker *self) {
    return cw_launch(PROBE("read_constants", ONE_THREAD, .flags = CW_KERNEL_NO_GLOBALS,
                           CW_ARGS(cw_buf(self->buffer))),
                     self->stream);
}

static cw_status launch_exec(const worker *self) {
    return cw_exec_launch(self->exec, self->stream, NULL);
}

static cw_status write_buffer(const worker *self) {
    return cw_buffer_write(self->buffer, 0, &(int){1}, sizeof(int));
}

Test(parallel, launches_of_one_kernel_on_one_buffer) {
    cw_buffer *buffer = new_buffer(12, 0);
    worker workers[] = {{launch_directly, new_stream(), .buffer = buffer},
                        {launch_directly, new_stream(), .buffer = buffer}};
    cr_assert(overlap(workers));
    mod = load_module("probes.cubin");
    cr_assert(overlap(workers), "with no PTX");
}

/* Finished work on many streams must not cost the first of them their places. */
Test(parallel, launches_after_many_other_streams_have_been_used) {
    cw_buffer *buffer = new_buffer(12, 0);
    worker workers[20];
    for (size_t i = 0; i < CW_COUNT_OF(workers); i++) {
        workers[i] = (worker){launch_directly, new_stream(), .buffer = buffer};
        OK(launch_directly(&workers[i]));
        OK(cw_stream_wait(workers[i].stream));
    }
    OK(cw_symbol_write(symbol_of(mod, "first"), &(int){4}, sizeof(int)));
    OK(launch_directly(&workers[19]));
    OK(launch_directly(&workers[19]));
    cr_assert(meet_at_once(workers));
}

static bool execs_overlap(int first_value, int second_value) {
    worker workers[2];
    for (size_t i = 0; i < 2; i++) {
        graph = new_graph();
        OK(ADD(constant, .module = mod, .symbol = "first",
               .value = cw_i32(i ? second_value : first_value)));
        OK(ADD_PROBE("read_constants", CW_ARGS(cw_buf(new_buffer(12, 0)))));
        workers[i] = (worker){launch_exec, new_stream(), .exec = instantiate(graph)};
    }
    return overlap(workers);
}

Test(parallel, execs_that_agree_on_a_constant) {
    cr_assert(execs_overlap(5, 5));
}

Test(parallel, not_execs_that_disagree) {
    patience = 100;
    cr_assert_not(execs_overlap(5, 6));
}

Test(parallel, transfers_each_on_a_stream_of_its_own) {
    cw_cuda.cuMemcpyHtoDAsync = upload;
    worker workers[] = {{write_buffer, .buffer = new_buffer(4, 0)},
                        {write_buffer, .buffer = new_buffer(4, 0)}};
    cr_assert(overlap(workers));
    cr_assert_neq(streams_seen[0], streams_seen[1]);
}
