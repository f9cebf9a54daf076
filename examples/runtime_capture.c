/* A program on the CUDA runtime, with its own stream, memory and CUDA graphs. Each graph is
 * captured from an upload, a launch of one exec, and a download.
 *
 * Device code: modules/soft_cap.cu */
#include "example.h"

#include <cuda_runtime_api.h>
#include <math.h>
#include <stdlib.h>

#define MUST(call) must(call, #call)

static void must(cudaError_t result, const char *call) {
    if (result != cudaSuccess) {
        (void)fprintf(stderr, "%s\n%s\n", call, cudaGetErrorName(result));
        exit(1);
    }
}

/* Applies soft_cap twice. */
typedef struct limiter {
    cw_exec *exec;
    cw_value in, out, count, cap; /* its inputs */
} limiter;

static limiter make_limiter(cw_context *ctx, const char *path) {
    limiter l;
    cw_module *mod;
    cw_graph *graph;
    cw_value scratch;
    TRY(cw_module_load_file(ctx, path, NULL, &mod));
    TRY(cw_graph_create(ctx, NULL, &graph));
    TRY(cw_graph_add_input(graph, "in", cw_unset(), &l.in));
    TRY(cw_graph_add_input(graph, "out", cw_unset(), &l.out));
    TRY(cw_graph_add_input(graph, "count", cw_u32(1), &l.count));
    TRY(cw_graph_add_input(graph, "cap", cw_f32(1), &l.cap));
    TRY(cw_graph_add_array(
        graph, CW_DESC(array, .name = "scratch", .item_size = sizeof(float), .counts = {l.count}),
        &scratch));
    TRY(cw_graph_add_constant(
        graph, CW_DESC(constant, .module = mod, .symbol = "cap", .value = l.cap), NULL));
    const cw_value stages[] = {l.in, scratch, l.out};
    for (size_t i = 0; i < 2; i++)
        TRY(cw_graph_add_kernel(graph,
                                CW_DESC(kernel, .module = mod, .kernel = "soft_cap", .block = {256},
                                        .threads = {l.count},
                                        CW_ARGS(stages[i + 1], stages[i], l.count)),
                                NULL));
    TRY(cw_graph_instantiate(graph, NULL, &l.exec));
    TRY(cw_graph_release(graph));
    TRY(cw_module_release(mod));
    return l;
}

typedef struct job {
    uint32_t count;
    float cap;
    float *in, *out; /* pinned */
    void *device_in, *device_out;
} job;

static job make_job(uint32_t count, float cap) {
    job j = {.count = count, .cap = cap};
    MUST(cudaMallocHost((void **)&j.in, count * sizeof(float)));
    MUST(cudaMallocHost((void **)&j.out, count * sizeof(float)));
    MUST(cudaMalloc(&j.device_in, count * sizeof(float)));
    MUST(cudaMalloc(&j.device_out, count * sizeof(float)));
    return j;
}

static void free_job(const job *j) {
    MUST(cudaFreeHost(j->in));
    MUST(cudaFreeHost(j->out));
    MUST(cudaFree(j->device_in));
    MUST(cudaFree(j->device_out));
}

/* This is the same whether or not the stream is being captured. */
static void queue(const job *j, const limiter *l, cw_stream *borrowed) {
    cudaStream_t stream = cw_stream_handle(borrowed);
    const size_t size = j->count * sizeof(float);
    MUST(cudaMemcpyAsync(j->device_in, j->in, size, cudaMemcpyHostToDevice, stream));
    TRY(cw_exec_set(l->exec, l->in, cw_device((uintptr_t)j->device_in, size)));
    TRY(cw_exec_set(l->exec, l->out, cw_device((uintptr_t)j->device_out, size)));
    TRY(cw_exec_set(l->exec, l->count, cw_u32(j->count)));
    TRY(cw_exec_set(l->exec, l->cap, cw_f32(j->cap)));
    TRY(cw_exec_launch(l->exec, borrowed, NULL));
    MUST(cudaMemcpyAsync(j->out, j->device_out, size, cudaMemcpyDeviceToHost, stream));
}

static cudaGraphExec_t capture(const job *j, const limiter *l, cw_stream *borrowed) {
    cudaStream_t stream = cw_stream_handle(borrowed);
    cudaGraph_t graph;
    cudaGraphExec_t replay;
    MUST(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    queue(j, l, borrowed);
    MUST(cudaStreamEndCapture(stream, &graph));
    MUST(cudaGraphInstantiate(&replay, graph, 0));
    MUST(cudaGraphDestroy(graph));
    return replay;
}

static void make_samples(const job *j) {
    static unsigned short seed[3] = {1, 2, 3};
    for (uint32_t i = 0; i < j->count; i++)
        j->in[i] = (float)(40 * erand48(seed) - 20);
}

static bool agrees(const char *how, const job *j, cudaStream_t stream) {
    MUST(cudaStreamSynchronize(stream));
    uint32_t agreeing = 0;
    for (uint32_t i = 0; i < j->count; i++) {
        const float wanted = j->cap * tanhf(tanhf(j->in[i] / j->cap));
        if (fabsf(j->out[i] - wanted) < 1e-4F)
            agreeing++;
        else if (agreeing == i)
            printf("result %u is %g, and not %g\n", i, j->out[i], wanted);
    }
    printf("%s, with a cap of %g: %u of %u results are the CPU's\n", how, j->cap, agreeing,
           j->count);
    return agreeing == j->count;
}

static bool run_replay(const char *how, const job *j, cudaGraphExec_t replay, cudaStream_t stream) {
    make_samples(j);
    MUST(cudaGraphLaunch(replay, stream));
    return agrees(how, j, stream);
}

int main(int argc, char **argv) {
    /* cuwright and the runtime share the device's primary context. */
    cw_context *ctx;
    cudaStream_t stream;
    cw_stream *borrowed;
    TRY(cw_context_create(NULL, &ctx));
    MUST(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    TRY(cw_stream_borrow(ctx, stream, &borrowed));
    const limiter l = make_limiter(ctx, module_path("soft_cap", argc, argv));

    /* Each graph keeps the values of its own launch. The second makes the scratch array grow. */
    const job jobs[] = {make_job(1000, 2), make_job(200000, 5), make_job(30000, 9)};
    cudaGraphExec_t replays[2];
    for (size_t i = 0; i < 2; i++)
        replays[i] = capture(&jobs[i], &l, borrowed);

    /* Replays and launches share the constant and the array. The stream keeps them in order. */
    bool right = true;
    for (int round = 0; round < 2; round++) {
        for (size_t i = 0; i < 2; i++)
            right &= run_replay("replayed", &jobs[i], replays[i], stream);
        make_samples(&jobs[2]);
        queue(&jobs[2], &l, borrowed);
        right &= agrees("launched", &jobs[2], stream);
    }

    /* The graphs keep the module's code and the arrays alive. */
    TRY(cw_exec_release(l.exec));
    for (size_t i = 0; i < 2; i++) {
        right &= run_replay("replayed after the release", &jobs[i], replays[i], stream);
        MUST(cudaGraphExecDestroy(replays[i]));
    }

    for (size_t i = 0; i < 3; i++)
        free_job(&jobs[i]);
    TRY(cw_stream_release(borrowed));
    MUST(cudaStreamDestroy(stream));
    TRY(cw_context_release(ctx));
    return verdict(right);
}
