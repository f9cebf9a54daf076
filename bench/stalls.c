/* The longest that one thread's launch takes while another writes variables or grows an array. An
 * unrelated kernel runs for longer than all of it, so any wait for the device stands out. */
#include "launcher.h"

#include <stdlib.h>
#include <string.h>

enum { ROUNDS = 7, KERNEL_MILLISECONDS = 60, MIB = 1 << 20, TABLE_SIZE = 32 * MIB, MOST_MIB = 256 };

static cw_context *context;
static cw_module *module;
static CUmodule raw_module;
static CUstream raw_stream;
static unsigned char *bytes; /* TABLE_SIZE of them */

/* Each function does the work by hand if it is asked to. */
typedef struct activity {
    const char *title;
    const char *variable;
    int count; /* of writes */
    void (*prepare)(struct activity *self, bool by_hand);
    void (*run)(struct activity *self, bool by_hand);
    bool (*check)(struct activity *self, bool by_hand);

    cw_symbol *symbol;
    cw_exec *exec;
    cw_value mib;
    cw_buffer *last_byte;
    CUdeviceptr address;
    size_t size;
} activity;

/* ---- Writing a variable ---- */

static void prepare_writes(activity *a, bool by_hand) {
    CU(cuModuleGetGlobal, &a->address, &a->size, raw_module, a->variable);
    if (!by_hand)
        TRY(cw_module_find_symbol(module, a->variable, &a->symbol));
    bench_random(bytes + a->size - 4, 4);
}

static void write_variable(activity *a, bool by_hand) {
    for (int i = 0; !by_hand && i < a->count; i++)
        TRY(cw_symbol_write(a->symbol, bytes, a->size));
    for (int i = 0; by_hand && i < a->count; i++) {
        CU(cuMemcpyHtoDAsync, a->address, bytes, a->size, raw_stream);
        CU(cuStreamSynchronize, raw_stream);
    }
}

static bool check_writes(activity *a, bool by_hand) {
    char end[4];
    if (by_hand) {
        CU(cuMemcpyDtoH, end, a->address + a->size - 4, 4);
    } else {
        TRY(cw_symbol_read_at(a->symbol, a->size - 4, end, 4));
        TRY(cw_symbol_release(a->symbol));
    }
    return memcmp(end, bytes + a->size - 4, 4) == 0;
}

/* ---- Growing an array, which each launch fills ---- */

static void prepare_array(activity *a, bool by_hand) {
    TRY(cw_buffer_create(context, CW_DESC(buffer, .size = 1), &a->last_byte));
    if (by_hand) {
        CU(cuMemAlloc, &a->address, MIB);
        return;
    }
    cw_graph *graph;
    cw_value array;
    TRY(cw_graph_create(context, NULL, &graph));
    TRY(cw_graph_add_input(graph, "mib", cw_u32(1), &a->mib));
    TRY(cw_graph_add_array(graph, CW_DESC(array, .item_size = MIB, .counts = {a->mib}), &array));
    TRY(cw_graph_add_fill(graph, CW_DESC(fill, .to = array, .value = cw_u8(7)), NULL));
    TRY(cw_graph_add_copy(
        graph, CW_DESC(copy, .to = cw_buf(a->last_byte), .from = cw_slice(array, MIB - 1, 1)),
        NULL));
    TRY(cw_graph_instantiate(graph, NULL, &a->exec));
    TRY(cw_graph_release(graph));
}

/* The baseline frees in stream order, since cuMemFree would stop every thread. */
static void grow_array(activity *a, bool by_hand) {
    for (unsigned mib = 2; !by_hand && mib <= MOST_MIB; mib *= 2) {
        TRY(cw_exec_set(a->exec, a->mib, cw_u32(mib)));
        TRY(cw_exec_launch(a->exec, NULL, NULL));
        TRY(cw_exec_wait(a->exec, 0));
    }
    for (size_t mib = 2; by_hand && mib <= MOST_MIB; mib *= 2) {
        CU(cuMemFreeAsync, a->address, raw_stream);
        CU(cuMemAlloc, &a->address, mib * MIB);
        CU(cuMemsetD8Async, a->address, 7, mib * MIB, raw_stream);
        CU(cuMemcpyDtoDAsync, cw_buffer_address(a->last_byte), a->address + MIB - 1, 1, raw_stream);
        CU(cuStreamSynchronize, raw_stream);
    }
}

static bool check_array(activity *a, bool by_hand) {
    unsigned char byte;
    TRY(cw_buffer_read(a->last_byte, 0, &byte, 1));
    TRY(cw_buffer_release(a->last_byte));
    if (by_hand)
        CU(cuMemFree, a->address);
    else
        TRY(cw_exec_release(a->exec));
    return byte == 7;
}

/* ---- Measuring ---- */

static void take_turn(activity *a, bool by_hand, double *time, double *longest_launch) {
    CUstream unrelated;
    CUfunction idle;
    CU(cuStreamCreate, &unrelated, CU_STREAM_NON_BLOCKING);
    CU(cuModuleGetFunction, &idle, raw_module, "idle");
    a->prepare(a, by_hand);
    launcher_start(by_hand);
    CU(cuLaunchKernel, idle, 1, 1, 1, 1, 1, 1, 0, unrelated,
       (void *[]){&(unsigned){KERNEL_MILLISECONDS}}, NULL);
    const double start = bench_microseconds();
    a->run(a, by_hand);
    *time = bench_microseconds() - start;
    *longest_launch = launcher_stop();
    CU(cuStreamSynchronize, unrelated);
    CU(cuStreamDestroy, unrelated);
    if (!a->check(a, by_hand))
        bench_give_up(a->title, "wrong results");
}

static void report(const char *title, const char *what, double times[2][ROUNDS]) {
    bench_contender rows[] = {{.name = "cuwright"}, {.name = "by hand"}};
    for (size_t i = 0; i < 2; i++)
        bench_summarize(&rows[i], times[i], ROUNDS);
    bench_title("%s: %s", title, what);
    bench_report(rows, 2);
}

static void measure(activity a) {
    double times[2][ROUNDS];
    double longest[2][ROUNDS];
    for (size_t round = 0; round < ROUNDS; round++)
        for (size_t by_hand = 0; by_hand < 2; by_hand++)
            take_turn(&a, by_hand, &times[by_hand][round], &longest[by_hand][round]);
    report(a.title, "its own time", times);
    report(a.title, "the other thread's longest launch", longest);
}

static activity writes(const char *title, const char *variable, int count) {
    return (activity){title,          variable,       count,
                      prepare_writes, write_variable, .check = check_writes};
}

int main(int argc, char **argv) {
    bench_begin(argc, argv);
    context = bench_open();
    bytes = calloc(1, TABLE_SIZE);
    if (!bytes)
        bench_give_up("calloc", "out of memory");
    TRY(cw_module_load_file(context, bench_module_path("stalls.fatbin"), NULL, &module));
    CU(cuModuleLoad, &raw_module, bench_module_path("stalls.fatbin"));
    CU(cuStreamCreate, &raw_stream, CU_STREAM_NON_BLOCKING);
    launcher_open(context);

    measure(writes("500 writes of a 4-byte constant", "gain", 500));
    measure(writes("2 writes of a 32 MiB table", "table", 2));
    measure((activity){.title = "An array that doubles from 1 to 256 MiB",
                       .prepare = prepare_array,
                       .run = grow_array,
                       .check = check_array});

    launcher_close();
    CU(cuStreamDestroy, raw_stream);
    CU(cuModuleUnload, raw_module);
    TRY(cw_module_release(module));
    TRY(cw_context_release(context));
    free(bytes);
    return 0;
}
