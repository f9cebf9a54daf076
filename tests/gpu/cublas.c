/* cuBLAS picks other kernels, cluster sizes and edges for other sizes. On a capture node it must
 * give the bits that it gives on a plain stream. */
#include "../support/random.h"
#include "../support/scene.h"
#include "driver/api.h"

#include <dlfcn.h>

enum { MATRIX_BYTES = 8 << 20, WORKSPACE_BYTES = 32 << 20 };
enum { REAL_32F = 0, REAL_16F = 2, COMPUTE_32F = 68, DEFAULT_ALGORITHM = -1 }; /* cuBLAS's */

static struct {
    void *handle;
    int (*create)(void **);
    int (*destroy)(void *);
    int (*set_stream)(void *, CUstream);
    int (*set_workspace)(void *, uint64_t, size_t);
    int (*gemm)(void *, int, int, int, int, int, const float *, uint64_t, int, int, uint64_t, int,
                int, const float *, uint64_t, int, int, int, int);
} blas;

static void find(void *library, const char *name, void *pointer) {
    void *function = dlsym(library, name);
    cr_assert_not_null(function, "%s", name);
    memcpy(pointer, &function, sizeof function);
}

static void open_cublas(void) {
    open_gpu_scene();
    void *library = dlopen(CUDA_VERSION >= 13000 ? "libcublas.so.13" : "libcublas.so.12", RTLD_NOW);
    if (!library)
        cr_skip_test("needs cuBLAS");
    find(library, "cublasCreate_v2", &blas.create);
    find(library, "cublasDestroy_v2", &blas.destroy);
    find(library, "cublasSetStream_v2", &blas.set_stream);
    find(library, "cublasSetWorkspace_v2", &blas.set_workspace);
    find(library, "cublasGemmEx", &blas.gemm);
    OK(CW_CU(cuCtxPushCurrent, ctx->handle));
    cr_assert_eq(blas.create(&blas.handle), 0);
}

static void close_cublas(void) {
    if (blas.handle)
        (void)blas.destroy(blas.handle);
    close_scene();
}

TestSuite(cublas, .init = open_cublas, .fini = close_cublas);

typedef struct product {
    int m, n, k;
} product;

static int multiply(void *type, CUstream stream, const cw_value *args) {
    product p;
    memcpy(&p, args[4].as.bytes, sizeof p);
    const int t = *(int *)type;
    return blas.set_stream(blas.handle, stream) ||
           blas.set_workspace(blas.handle, args[3].as.address, args[3].size) ||
           blas.gemm(blas.handle, 0, 0, p.m, p.n, p.k, &(float){1}, args[1].as.address, t, p.m,
                     args[2].as.address, t, p.k, &(float){0}, args[0].as.address, t, p.m,
                     COMPUTE_32F, DEFAULT_ALGORITHM);
}

/* Numbers of both signs and of moderate size, whether they are read as halves or as floats. */
static cw_value random_matrix(uint64_t seed) {
    static uint16_t halves[MATRIX_BYTES / 2];
    for (size_t i = 0; i < CW_COUNT_OF(halves); i++)
        halves[i] = (uint16_t)(0x3800 | random_from(&seed, 0x800) | random_from(&seed, 2) << 15);
    cw_buffer *matrix = new_buffer(sizeof halves, 0);
    OK(cw_buffer_write(matrix, 0, halves, sizeof halves));
    return cw_device(cw_buffer_address(matrix), sizeof halves);
}

static void compare_with_a_stream(int type, const product *products, size_t count) {
    static char got[MATRIX_BYTES], wanted[MATRIX_BYTES];
    cw_buffer *by_graph = new_buffer(MATRIX_BYTES, 0);
    cw_buffer *by_stream = new_buffer(MATRIX_BYTES, 0);
    cw_value args[5] = {
        cw_device(cw_buffer_address(by_stream), MATRIX_BYTES), random_matrix(1), random_matrix(2),
        cw_device(cw_buffer_address(new_buffer(WORKSPACE_BYTES, 0)), WORKSPACE_BYTES)};
    const cw_value sizes = new_input(graph, "sizes", cw_bytes(products, sizeof *products));
    OK(ADD(capture, .callback = multiply, .user = &type,
           CW_ARGS(cw_buf(by_graph), cw_in(args[1]), cw_in(args[2]), graph_buffer(WORKSPACE_BYTES),
                   sizes)));
    cw_exec *exec = instantiate(graph);
    cw_stream *stream = new_stream();
    for (size_t i = 0; i < count; i++) {
        const product *p = &products[i];
        args[4] = cw_bytes(p, sizeof *p);
        cr_assert_eq(multiply(&type, cw_stream_handle(stream), args), 0);
        OK(cw_stream_wait(stream));
        OK(cw_exec_set(exec, sizes, args[4]));
        run(exec);
        const size_t size = (size_t)p->m * (size_t)p->n * (type == REAL_16F ? 2 : 4);
        OK(cw_buffer_read(by_graph, 0, got, size));
        OK(cw_buffer_read(by_stream, 0, wanted, size));
        cr_assert(memcmp(got, wanted, size) == 0 && cw_word_at(wanted, size - CW_WORD),
                  "product %zu, of %d x %d x %d", i, p->m, p->n, p->k);
    }
}

static const product many[] = {{256, 256, 256},    {64, 64, 64},       {128, 128, 128},
                               {1024, 1024, 1024}, {512, 512, 512},    {64, 64, 8192},
                               {16, 2048, 1024},   {333, 333, 333},    {64, 64, 64},
                               {2048, 16, 1024},   {1000, 1000, 1000}, {256, 256, 256}};

Test(cublas, halves_of_changing_sizes) {
    compare_with_a_stream(REAL_16F, many, CW_COUNT_OF(many));
}

Test(cublas, floats_of_changing_sizes) {
    compare_with_a_stream(REAL_32F, many, CW_COUNT_OF(many));
}

Test(cublas, sizes_that_take_turns_each_build_at_most_one_graph) {
    product turns[12];
    for (size_t i = 0; i < CW_COUNT_OF(turns); i++)
        turns[i] = many[i % 3 == 2 ? 5 : i % 3];
    count_builds();
    compare_with_a_stream(REAL_16F, turns, CW_COUNT_OF(turns));
    cr_assert_leq(builds, 3, "%u", builds);
}
