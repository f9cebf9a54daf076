/* The longest that one thread's launch takes while another thread loads or reloads code. The PTX is
 * generated with a random constant, so a first load is never in the driver's cache, and a second
 * load is. PTX_KB in the environment sets its size. */
#include "launcher.h"

#include <stdio.h>
#include <stdlib.h>

enum { DEFAULT_KB = 2000, WORDS = 48, STEPS = 400 };

/* ---- The code to load ---- */

typedef struct program {
    char *ptx;
    size_t size;
    uint32_t seed;
} program;

/* What each of its kernels stores. The thread's index, which is 0, keeps the compiler from working
 * it out. */
static uint32_t expected_word(uint32_t seed) {
    uint32_t x[WORDS];
    for (uint32_t i = 0; i < WORDS; i++)
        x[i] = seed + i;
    for (uint32_t i = 0; i < STEPS; i++)
        x[i % WORDS] += x[(i + WORDS - 1) % WORDS] * x[(i + 17) % WORDS];
    return x[(STEPS - 1) % WORDS];
}

static void write_kernel(FILE *out, int number, uint32_t seed) {
    (void)fprintf(out,
                  ".visible .entry mix%d(.param .u64 out) {\n.reg .u32 t, x<%d>;\n.reg .u64 to;\n"
                  "ld.param.u64 to, [out];\nmov.u32 t, %%tid.x;\n",
                  number, WORDS);
    for (uint32_t i = 0; i < WORDS; i++)
        (void)fprintf(out, "add.u32 x%u, t, %u;\n", i, seed + i);
    for (uint32_t i = 0; i < STEPS; i++)
        (void)fprintf(out, "mad.lo.u32 x%u, x%u, x%u, x%u;\n", i % WORDS, (i + WORDS - 1) % WORDS,
                      (i + 17) % WORDS, i % WORDS);
    (void)fprintf(out, "st.global.u32 [to], x%d;\n}\n", (STEPS - 1) % WORDS);
}

static program generate(long size) {
    program p;
    bench_random(&p.seed, sizeof p.seed);
    FILE *out = open_memstream(&p.ptx, &p.size);
    if (!out)
        bench_give_up("generating PTX", "out of memory");
    (void)fputs(".version 7.0\n.target sm_75\n.address_size 64\n", out);
    for (int i = 0; i == 0 || ftell(out) < size; i++)
        write_kernel(out, i, p.seed);
    if (fclose(out) != 0)
        bench_give_up("generating PTX", "out of memory");
    return p;
}

/* ---- The ways to load ---- */

static cw_context *context;
static cw_buffer *word; /* what a loaded kernel stores */

#define MIX(of, to)                                                              \
    CW_DESC(kernel, .module = (of), .kernel = "mix0", .grid = {1}, .block = {1}, \
            CW_ARGS(cw_buf(to)))

static cw_module *load(const program *p) {
    cw_module *module;
    TRY(cw_module_load_memory(context, p->ptx, p->size, NULL, &module));
    return module;
}

static cw_exec *instantiate(cw_module *module, cw_buffer *to) {
    cw_graph *graph;
    cw_exec *exec;
    TRY(cw_graph_create(context, NULL, &graph));
    TRY(cw_graph_add_kernel(graph, MIX(module, to), NULL));
    TRY(cw_graph_instantiate(graph, NULL, &exec));
    TRY(cw_graph_release(graph));
    return exec;
}

static double start_watching(void) {
    launcher_start(false);
    return bench_microseconds();
}

static void report(const char *what, double start) {
    const double time = bench_microseconds() - start;
    const double longest = launcher_stop();
    bench_title("%s", what);
    bench_figure("The call", time / 1000, "ms");
    bench_figure("The other thread's longest launch", longest / 1000, "ms");
}

static void check_word(const program *p) {
    uint32_t value;
    TRY(cw_buffer_read(word, 0, &value, sizeof value));
    TRY(cw_buffer_write(word, 0, &(uint32_t){~value}, sizeof value));
    if (value != expected_word(p->seed))
        bench_give_up("the loaded kernel", "wrong results");
}

static void measure_load(const char *what, const program *p) {
    const double start = start_watching();
    cw_module *module = load(p);
    report(what, start);
    TRY(cw_launch(MIX(module, word), NULL));
    check_word(p);
    TRY(cw_module_release(module));
}

static void measure_reload(const program *from, const program *to) {
    cw_module *module = load(from);
    cw_exec *exec = instantiate(module, word);
    const double start = start_watching();
    TRY(cw_module_reload(module, CW_DESC(reload, .data = to->ptx, .size = to->size)));
    report("Reloading with new PTX", start);
    TRY(cw_exec_launch(exec, NULL, NULL));
    check_word(to);
    TRY(cw_exec_release(exec));
    TRY(cw_module_release(module));
}

static void measure_by_hand(const char *what, const program *p) {
    CUmodule module;
    CUfunction function;
    CUdeviceptr address = cw_buffer_address(word);
    const double start = start_watching();
    CU(cuModuleLoadData, &module, p->ptx);
    report(what, start);
    CU(cuModuleGetFunction, &function, module, "mix0");
    CU(cuLaunchKernel, function, 1, 1, 1, 1, 1, 1, 0, NULL, (void *[]){&address}, NULL);
    CU(cuStreamSynchronize, NULL);
    check_word(p);
    CU(cuModuleUnload, module);
}

static void measure_cubin(const program *p) {
    CUlinkState link;
    void *cubin;
    size_t size;
    CU(cuLinkCreate, 0, NULL, NULL, &link);
    CU(cuLinkAddData, link, CU_JIT_INPUT_PTX, p->ptx, p->size + 1, "mix", 0, NULL, NULL);
    CU(cuLinkComplete, link, &cubin, &size);
    measure_load("Loading its cubin", &(program){cubin, size, p->seed});
    CU(cuLinkDestroy, link);
}

int main(int argc, char **argv) {
    bench_begin(argc, argv);
    context = bench_open();
    TRY(cw_buffer_create(context, CW_DESC(buffer, .size = 4), &word));
    launcher_open(context);

    const char *asked = getenv("PTX_KB");
    const long size = 1000 * (asked ? strtol(asked, NULL, 10) : DEFAULT_KB);
    const program programs[] = {generate(size), generate(size), generate(size)};
    printf("%zu bytes of PTX\n", programs[0].size);
    measure_load("Loading new PTX", &programs[0]);
    measure_load("Loading it again", &programs[0]);
    measure_cubin(&programs[0]);
    measure_reload(&programs[0], &programs[1]);
    measure_by_hand("cuModuleLoadData of new PTX", &programs[2]);
    measure_by_hand("cuModuleLoadData of it again", &programs[2]);

    for (size_t i = 0; i < sizeof programs / sizeof *programs; i++)
        free(programs[i].ptx);
    launcher_close();
    TRY(cw_buffer_release(word));
    TRY(cw_context_release(context));
    return 0;
}
