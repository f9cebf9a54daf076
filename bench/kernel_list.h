/* Work that is described once, as a list of kernels over arrays of floats, and then run as a
 * hand-written graph or with cuwright. Every contender must give what launching the kernels one
 * after another on a stream gives. */
#ifndef BENCH_KERNEL_LIST_H
#define BENCH_KERNEL_LIST_H

#include "harness.h"

enum { MOST_ARRAYS = 128, MOST_KERNELS = 100, MOST_ARGUMENTS = 6, BLOCK_THREADS = 256 };

/* The fatbins in modules/fusion/ of the build folder. */
typedef enum module_id {
    ACTIVATIONS,
    BLAS,
    CHAIN_BY_HAND,
    NEIGHBOURS,
    OPERATORS,
    SIGNAL,
    MODULE_COUNT
} module_id;

typedef enum array_role {
    ARRAY_INPUT,       /* random numbers, which are only read */
    ARRAY_STATE,       /* starts a turn as random numbers, and is compared */
    ARRAY_OUTPUT,      /* starts a turn as NaNs, and is compared */
    ARRAY_GRAPH_BUFFER /* an intermediate that cuwright keeps in a graph buffer */
} array_role;

typedef struct array {
    array_role role;
    size_t count;
    /* With more than one, the array is a ring. Each launch takes the next `count` floats, which
     * cuwright is given through an input. */
    unsigned slots;
    uint32_t seed;
    CUdeviceptr address;
    CUdeviceptr wanted; /* 0 unless it is compared */
} array;

typedef enum argument_kind {
    ARGUMENT_NONE,
    ARGUMENT_VALUE,
    ARGUMENT_COUNT, /* an integer that is replaced if the list has a `changing_count` */
    ARGUMENT_READ,
    ARGUMENT_WRITTEN /* and perhaps read */
} argument_kind;

typedef struct argument {
    argument_kind kind;
    const array *array;
    cw_value value;
} argument;

#define VALUE(scalar) \
    { .kind = ARGUMENT_VALUE, .value = (scalar) }
#define COUNT(scalar) \
    { .kind = ARGUMENT_COUNT, .value = (scalar) }
#define READS(memory) \
    { .kind = ARGUMENT_READ, .array = (memory) }
#define WRITES(memory) \
    { .kind = ARGUMENT_WRITTEN, .array = (memory) }

/* Every block has BLOCK_THREADS threads. */
typedef struct kernel {
    module_id module;
    const char *name;
    unsigned grid[2];
    argument arguments[MOST_ARGUMENTS];
} kernel;

typedef struct kernel_list {
    array arrays[MOST_ARRAYS];
    size_t array_count;
    kernel kernels[MOST_KERNELS];
    size_t kernel_count;
    /* If it is not NULL, it gives each launch's count, which also sets the size of every grid. */
    uint32_t (*changing_count)(int launch);

    CUstream stream;
    CUmodule modules[MODULE_COUNT];
    CUmodule checks;
    CUdeviceptr differs;
} kernel_list;

kernel_list *list_create(void);
void list_destroy(kernel_list *list);
const array *list_add_array(kernel_list *list, array_role role, size_t count);
const array *list_add_ring(kernel_list *list, array_role role, size_t count, unsigned slots);
void list_add_kernel(kernel_list *list, const kernel *added);

#define ADD_KERNEL(list, module, name, columns, rows, ...) \
    list_add_kernel(list, &(kernel){module, name, {columns, rows}, {__VA_ARGS__}})

/* Records what the arrays must hold after a turn of this many launches. */
void list_run_reference(kernel_list *list, int launches);

/* Gives the arrays the contents with which a turn starts. */
void list_reset(const kernel_list *list);

/* Whether they hold what the reference left. A tolerance of 0 asks for the same bits. */
bool list_matches(const kernel_list *list, float tolerance);

/* ---- By hand ---- */

typedef struct hand_graph {
    const kernel_list *list;
    float tolerance;
    CUgraphExec exec;
} hand_graph;

/* Makes a graph of these kernels, with only the edges that their arrays require. It cannot follow a
 * ring or a changing count. */
hand_graph hand_graph_open(kernel_list *list, const kernel *kernels, size_t count);
void hand_graph_close(const hand_graph *self);
bench_contender hand_graph_contender(const char *name, hand_graph *self);

/* ---- With cuwright ---- */

typedef struct library_graph {
    const kernel_list *list;
    cw_stream *stream;
    cw_graph *graph;
    cw_exec *exec; /* NULL until it is instantiated */
    cw_value arrays[MOST_ARRAYS];
    cw_value count32, count64; /* inputs, if the count changes */
} library_graph;

/* Loads the modules and builds the graph. */
library_graph library_graph_open(const kernel_list *list, cw_context *context);
void library_graph_instantiate(library_graph *self, uint32_t flags);
void library_graph_run(void *self, int launches);
void library_graph_close(const library_graph *self);

/* Times a hand-written graph, cuwright without fusion, `extra` unless it is NULL, and cuwright with
 * fusion. It reports them under the present title. A list with inputs has no hand-written graph. */
void list_compete(kernel_list *list, cw_context *context, int launches,
                  const bench_contender *extra);

#endif
