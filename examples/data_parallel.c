/* Fits a linear model by gradient descent, with one process for each GPU. A step is one graph, in
 * which capture nodes put cuBLAS and an NCCL all-reduce between kernels of our own.
 *
 *     mpirun -n GPUS data_parallel
 *
 * Device code: modules/regression.cu */
#include "example.h"

#include <cublas_v2.h>
#include <cuda_runtime_api.h>
#include <math.h>
#include <mpi.h>
#include <nccl.h>
#include <stdlib.h>

enum { FEATURES = 96, MOST_ROWS = 1024, STEPS = 6, WORKSPACE_SIZE = 32 << 20 };

/* One rank's share of a step's data. */
typedef struct batch {
    double samples[MOST_ROWS][FEATURES];
    double targets[MOST_ROWS];
} batch;

/* For the CUDA runtime, cuBLAS and NCCL, whose successes are all 0. MPI aborts by itself. */
#define MUST(call) must((int)(call), #call)

static void must(int result, const char *call) {
    if (result != 0) {
        (void)fprintf(stderr, "%s failed with %d\n", call, result);
        exit(1);
    }
}

static void *pointer(cw_value memory) {
    return memory.as.pointer;
}

/* y = op(samples) x, where cuBLAS sees a sample as a column. The arguments are y, samples, x, the
 * number of samples, op and a workspace. */
static int queue_product(void *blas, cudaStream_t stream, const cw_value *args) {
    const double one = 1, zero = 0;
    cublasStatus_t status = cublasSetStream(blas, stream); /* which forgets the workspace */
    if (status == CUBLAS_STATUS_SUCCESS)
        status = cublasSetWorkspace(blas, pointer(args[5]), args[5].size);
    if (status == CUBLAS_STATUS_SUCCESS)
        status = cublasDgemv(blas, (cublasOperation_t)args[4].as.i32, FEATURES, args[3].as.i32,
                             &one, pointer(args[1]), FEATURES, pointer(args[2]), 1, &zero,
                             pointer(args[0]), 1);
    return (int)status;
}

/* args[0] becomes the sum of every rank's args[1]. */
static int queue_sum(void *comm, cudaStream_t stream, const cw_value *args) {
    return (int)ncclAllReduce(pointer(args[1]), pointer(args[0]), args[0].size / sizeof(double),
                              ncclDouble, ncclSum, comm, stream);
}

typedef struct trainer {
    cw_exec *exec;
    cw_value rows, rate; /* its inputs */
} trainer;

static trainer make_trainer(cw_context *ctx, cw_module *mod, cublasHandle_t blas, ncclComm_t comm,
                            cw_value weights, cw_value data) {
    const cw_value samples = cw_slice(data, 0, offsetof(batch, targets));
    const cw_value targets = cw_slice(data, offsetof(batch, targets), MOST_ROWS * sizeof(double));
    trainer t;
    cw_graph *graph;
    cw_value errors, share, gradient, workspace;
    TRY(cw_graph_create(ctx, CW_DESC(graph, .name = "step"), &graph));
    TRY(cw_graph_add_input(graph, "rows", cw_i32(MOST_ROWS), &t.rows));
    TRY(cw_graph_add_input(graph, "rate", cw_f64(0), &t.rate));
    TRY(cw_graph_add_buffer(graph, "errors", MOST_ROWS * sizeof(double), &errors));
    TRY(cw_graph_add_buffer(graph, "share", FEATURES * sizeof(double), &share));
    TRY(cw_graph_add_buffer(graph, "gradient", FEATURES * sizeof(double), &gradient));
    TRY(cw_graph_add_buffer(graph, "workspace", WORKSPACE_SIZE, &workspace));

    TRY(cw_graph_add_constant(
        graph, CW_DESC(constant, .module = mod, .symbol = "rate", .value = t.rate), NULL));
    TRY(cw_graph_add_capture(graph,
                             CW_DESC(capture, .name = "predict", .callback = queue_product,
                                     .user = blas, CW_USES(cw_null()),
                                     CW_ARGS(cw_out(errors), cw_in(samples), cw_in(weights), t.rows,
                                             cw_i32(CUBLAS_OP_T), workspace)),
                             NULL));
    TRY(cw_graph_add_kernel(graph,
                            CW_DESC(kernel, .module = mod, .kernel = "subtract", .block = {128},
                                    .threads = {t.rows}, CW_ARGS(errors, targets, t.rows)),
                            NULL));
    TRY(cw_graph_add_capture(graph,
                             CW_DESC(capture, .name = "differentiate", .callback = queue_product,
                                     .user = blas, CW_USES(cw_null()),
                                     CW_ARGS(cw_out(share), cw_in(samples), cw_in(errors), t.rows,
                                             cw_i32(CUBLAS_OP_N), workspace)),
                             NULL));
    /* With no `uses` it keeps its place among all nodes, as a collective must on every rank. */
    TRY(cw_graph_add_capture(graph,
                             CW_DESC(capture, .name = "all-reduce", .callback = queue_sum,
                                     .user = comm, CW_ARGS(cw_out(gradient), cw_in(share))),
                             NULL));
    TRY(cw_graph_add_kernel(graph,
                            CW_DESC(kernel, .module = mod, .kernel = "descend", .block = {128},
                                    .threads = {cw_i32(FEATURES)},
                                    CW_ARGS(weights, gradient, cw_i32(FEATURES))),
                            NULL));
    TRY(cw_graph_instantiate(graph, NULL, &t.exec));
    TRY(cw_graph_release(graph));
    return t;
}

/* Stands in for a data loader. Any rank can make any other's batch, which the check relies on. */
static const batch *load_batch(int step, int rank) {
    static batch data;
    unsigned short seed[3] = {1, (unsigned short)step, (unsigned short)rank};
    for (int row = 0; row < MOST_ROWS; row++) {
        data.targets[row] = 0;
        for (int i = 0; i < FEATURES; i++) {
            data.samples[row][i] = 2 * erand48(seed) - 1;
            data.targets[row] += data.samples[row][i] * sin(i);
        }
    }
    return &data;
}

/* The same step on one CPU, over the data of all ranks. */
static void step_on_cpu(double *weights, int step, int ranks, int rows, double rate) {
    double gradient[FEATURES] = {0};
    for (int rank = 0; rank < ranks; rank++) {
        const batch *data = load_batch(step, rank);
        for (int row = 0; row < rows; row++) {
            double error = -data->targets[row];
            for (int i = 0; i < FEATURES; i++)
                error += data->samples[row][i] * weights[i];
            for (int i = 0; i < FEATURES; i++)
                gradient[i] += error * data->samples[row][i];
        }
    }
    for (int i = 0; i < FEATURES; i++)
        weights[i] -= rate * gradient[i];
}

/* Goes by the rank among this host's processes. A launcher may also show each only its own GPU. */
static uint32_t choose_device(void) {
    MPI_Comm host;
    int local_rank;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
    MPI_Comm_rank(host, &local_rank);
    MPI_Comm_free(&host);
    cw_driver_info driver = {.struct_size = sizeof driver};
    TRY(cw_driver_get_info(&driver));
    return (uint32_t)local_rank % driver.device_count;
}

static ncclComm_t join_ranks(int rank, int ranks) {
    ncclUniqueId id;
    ncclComm_t comm;
    if (rank == 0)
        MUST(ncclGetUniqueId(&id));
    MPI_Bcast(&id, sizeof id, MPI_BYTE, 0, MPI_COMM_WORLD);
    MUST(ncclCommInitRank(&comm, ranks, id, rank));
    return comm;
}

int main(int argc, char **argv) {
    int rank, ranks;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);

    /* cuwright and the runtime, and so cuBLAS and NCCL, share the device's primary context. */
    const uint32_t device = choose_device();
    cw_context *ctx;
    cublasHandle_t blas;
    TRY(cw_context_create(CW_DESC(context, .device = device), &ctx));
    MUST(cudaSetDevice((int)device));
    MUST(cublasCreate(&blas));
    ncclComm_t comm = join_ranks(rank, ranks);

    cw_module *mod;
    cw_buffer *weights, *data;
    double got[FEATURES], wanted[FEATURES] = {0};
    TRY(cw_module_load_file(ctx, module_path("regression", argc, argv), NULL, &mod));
    TRY(cw_buffer_create(ctx, CW_DESC(buffer, .size = sizeof got), &weights));
    TRY(cw_buffer_create(ctx, CW_DESC(buffer, .size = sizeof(batch)), &data));
    const trainer t = make_trainer(ctx, mod, blas, comm, cw_buf(weights), cw_buf(data));

    int wrong = 0;
    for (int step = 0; step < STEPS; step++) {
        /* A new rate is a small upload. A new row count captures the two products again. */
        const int rows = step % 3 == 2 ? 300 : MOST_ROWS;
        const double rate = 2.0 / (step + 1) / rows / ranks;
        TRY(cw_buffer_write(data, 0, load_batch(step, rank), sizeof(batch)));
        TRY(cw_exec_set(t.exec, t.rows, cw_i32(rows)));
        TRY(cw_exec_set(t.exec, t.rate, cw_f64(rate)));
        TRY(cw_exec_launch(t.exec, NULL, NULL));

        step_on_cpu(wanted, step, ranks, rows, rate);
        TRY(cw_buffer_read(weights, 0, got, sizeof got));
        int agreeing = 0;
        for (int i = 0; i < FEATURES; i++)
            agreeing += fabs(got[i] - wanted[i]) < 1e-12;
        printf("rank %d of %d, step %d, %d rows: %d of %d weights are the CPU's\n", rank, ranks,
               step, rows, agreeing, FEATURES);
        wrong += FEATURES - agreeing;
    }
    MPI_Allreduce(MPI_IN_PLACE, &wrong, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);

    /* The exec goes first: NCCL waits for the graphs that captured a communicator's work. */
    TRY(cw_exec_release(t.exec));
    MUST(ncclCommDestroy(comm));
    MUST(cublasDestroy(blas));
    TRY(cw_buffer_release(data));
    TRY(cw_buffer_release(weights));
    TRY(cw_module_release(mod));
    TRY(cw_context_release(ctx));
    MPI_Finalize();
    return rank == 0 ? verdict(wrong == 0) : 0;
}
