/* Random chains: programs over the kernels of a pool, each with the values for several launches.
 *
 * Run one operation at a time, a chain is free of races, stays in bounds, terminates, and reads no
 * byte of a graph buffer that this or an earlier launch has not written. Nothing here needs a GPU.
 */
#ifndef CW_TESTS_FUSION_CHAIN_H
#define CW_TESTS_FUSION_CHAIN_H

#include "pool.h"

#include <cuwright.h>
#include <stdio.h>

enum { LAUNCHES = 4, MAX_OPERATIONS = 56 };

/* Operations name slots. A slot is a graph buffer, or lies in a region of the caller's buffers. The
 * last slot holds the condition of a loop and its count of iterations. */
enum {
    DATA_SLOTS = 6,
    LOOP_SLOT = DATA_SLOTS,
    SLOTS,
    FIRST_GRAPH_SLOT = 3, /* those before it are always the caller's */
    REGIONS = 8,
    REGION_BYTES = 32768,
    MAX_SHIFT = 256, /* of a slot within its region */
    BUFFERS = 2,
    BUFFER_BYTES = REGIONS / BUFFERS * REGION_BYTES
};

typedef enum slot_kind { CALLER_MEMORY, POINTER_INPUT, GRAPH_BUFFER } slot_kind;

typedef enum chain_kind {
    ELEMENTWISE,
    REBOUND,     /* all memory is given by inputs */
    MIXED_SIZES, /* bytes, words and vectors, and fills and copies */
    CARRIED,     /* a graph buffer carries bytes from one launch to the next */
    CONSTANTS,
    BRANCHES,
    ONE_BLOCK,
    BLOCK_LOCAL,
    REPEATED,
    ONE_BLOCK_LOOP,
    GRID_LOOP,
    REFUSED,
    CHAIN_KINDS
} chain_kind;

typedef enum input_id {
    LITERAL,
    COUNT_A,
    COUNT_B,
    SWITCH_A,
    SWITCH_B,
    MODE,
    STRIDE,
    LIMIT,
    SALT,
    GAIN,     /* a float; those before it are integers */
    WEIGHT,   /* a double */
    SCALAR_A, /* these two are doubles in a chain of F64, and otherwise floats */
    SCALAR_B,
    INPUTS
} input_id;

typedef struct number {
    input_id input;
    double literal;
} number;

/* The values of a launch. A slot's address counts from the start of the first buffer. */
typedef struct launch_values {
    double inputs[INPUTS];
    unsigned addresses[SLOTS];
} launch_values;

typedef struct operand {
    unsigned slot;
    unsigned offset; /* in bytes */
    unsigned size;   /* the most that a launch reaches from there */
} operand;

/* A part of a module's variable that constant nodes write. */
typedef struct variable {
    const char *name;
    unsigned offset;
    input_id input; /* one of its type */
} variable;

enum { VARIABLES = 6 };
extern const variable chain_variables[VARIABLES];

typedef enum operation_kind { KERNEL, FILL, COPY, CONSTANT } operation_kind;

typedef struct operation {
    operation_kind kind;
    number enabled;
    operand operands[OPERANDS];
    number count; /* of elements; for a fill or a copy, a literal count of bytes */

    const pool_kernel *kernel;
    number pitches[2]; /* of the outputs and the inputs */
    number mode;
    number scalars[2];
    uint32_t block[2];
    uint32_t grid[2]; /* or zeros, if the launch follows the count */

    number value;        /* of a fill or a constant */
    unsigned value_size; /* of a fill */
    const variable *variable;
    unsigned module;
} operation;

/* The body of a while node is the operations from `first` up to `end`, which is 0 if there is none.
 * The condition starts as `start`, and the body counts it down. */
typedef struct loop {
    size_t first, end;
    bool has_condition, has_limit, has_passes;
    number start, limit;
} loop;

typedef struct chain {
    unsigned seed;
    chain_kind kind;
    element_type type;
    unsigned width;
    bool is_sliced; /* operands are given as slices of the size that they need */
    slot_kind slots[SLOTS];
    operation operations[MAX_OPERATIONS];
    size_t count;
    loop loop;
    size_t refused; /* in a chain of REFUSED, this operation must not be fused with the next */
    bool starts_unset;
    launch_values initial;
    launch_values launches[LAUNCHES];
} chain;

extern const char *const chain_kind_names[CHAIN_KINDS];

chain_kind kind_of_seed(unsigned seed);

/* `pool` has the number seed / SEEDS_PER_POOL, and must outlive the chain. */
void generate_chain(const kernel_pool *pool, unsigned seed, chain *out);

void print_chain(FILE *out, const chain *c);

static inline double evaluate(number n, const launch_values *values) {
    return n.input == LITERAL ? n.literal : values->inputs[n.input];
}

static inline bool uses_operand(const operation *op, int role) {
    if (op->kind == KERNEL)
        return op->kernel->uses[role];
    return (role == OUTPUT && op->kind != CONSTANT) || (role == INPUT && op->kind == COPY);
}

/* ---- The rules that a chain obeys: simulate.c ---- */

/* Which bytes of each graph buffer have been written. */
typedef struct written_bytes {
    bool slots[SLOTS][REGION_BYTES];
} written_bytes;

/* Each tells whether the work is valid after `written`, and adds its writes. After a refusal, the
 * first leaves `written` as it was. */
bool simulate_operation(const chain *c, const operation *op, const launch_values *values,
                        written_bytes *written);
bool simulate_launch(const chain *c, const launch_values *values, written_bytes *written);

/* Sets the size of every operand. */
void measure_operands(chain *c);

/* ---- Chains as graphs: build_graph.c ---- */

/* A pool's modules, and the caller's buffers. */
typedef struct loaded_pool {
    kernel_pool pool;
    cw_context *context;
    char *ptx[MODULES];
    cw_module *modules[MODULES];
    cw_buffer *buffers[BUFFERS];
} loaded_pool;

void load_pool(cw_context *context, unsigned pool_number, uint32_t module_flags, loaded_pool *out);
void unload_pool(loaded_pool *loaded);

typedef struct chain_graph {
    cw_graph *graph;
    cw_value inputs[INPUTS]; /* these two are CW_VALUE_NONE where nothing uses them */
    cw_value slots[SLOTS];
    cw_node nodes[MAX_OPERATIONS]; /* of the operations outside the loop */
} chain_graph;

/* The caller releases the graph. */
chain_graph build_graph(const loaded_pool *loaded, const chain *c);

void set_launch_values(const loaded_pool *loaded, const chain *c, const chain_graph *built_graph,
                       const launch_values *values, cw_exec *exec);

#endif
