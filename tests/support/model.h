/* Seeded random graphs, and an interpreter for them that shares no code with the library. */
#ifndef CW_TESTS_MODEL_H
#define CW_TESTS_MODEL_H

#include "support.h"

enum { WORDS = 16, MOST_NODES = 64, ALLOCATIONS = 3, MEMORY_INPUTS = 3, SCALAR_INPUTS = 2 };

/* Memory of every kind, WORDS words each. K and G are mix.cu's variables, in two units. */
typedef enum pool {
    GRAPH_A,
    GRAPH_B,
    BUFFER,
    PINNED,
    G0,
    G1,
    K0,
    K1,
    PAGEABLE,
    FIRST_ALLOCATION,
    POOLS = FIRST_ALLOCATION + ALLOCATIONS,
    FIRST_INPUT = POOLS /* stands for a memory input */
} pool;

/* In words. */
typedef struct span {
    unsigned pool;
    unsigned offset;
    unsigned count;
} span;

typedef struct model_node {
    cw_node_kind kind;
    span to;
    span from;       /* of a kernel, or of a copy; a copy with none writes the scalar */
    uint32_t scalar; /* a salt, a pattern or a value */
    int input;       /* the scalar input that replaces it, or -1 */
    unsigned unit;   /* of a kernel */
    unsigned width;  /* of a fill's pattern, in bytes */
    bool keeps;      /* a kernel reads `to` as well */
    bool globals;    /* a kernel uses its unit's G */
    bool both;       /* a constant goes to both units */
    bool barrier;    /* a host node declares nothing */
    bool by_address; /* BUFFER is given as cw_device */
    cw_node after;
} model_node;

typedef struct model {
    uint64_t random;
    model_node nodes[MOST_NODES];
    unsigned count;
    span memory_inputs[MEMORY_INPUTS];
    uint32_t scalar_inputs[SCALAR_INPUTS];
} model;

typedef struct model_state {
    uint32_t words[POOLS][WORDS];
    uint32_t writers[POOLS][WORDS];
    uint32_t saw[MOST_NODES]; /* a hash of whose work each node found in its way */
    uint64_t ran;
} model_state;

unsigned model_random(model *m, unsigned bound);
void model_generate(model *m, uint64_t seed);
void model_choose_memory_input(model *m, unsigned index);
void model_run_node(const model *m, unsigned index, model_state *state);

/* What a host node does. */
void model_stir(uint32_t *words, unsigned count, uint32_t salt);

/* A model, made of the library's objects. */
typedef struct model_graph {
    const model *model;
    cw_module *module;
    cw_graph *graph;
    cw_buffer *buffer;
    cw_buffer *pinned;
    cw_symbol *symbols[PAGEABLE - G0];
    uint32_t pageable[WORDS];
    cw_value memory[POOLS + MEMORY_INPUTS];
    cw_value scalars[SCALAR_INPUTS];
    struct model_callback {
        struct model_graph *owner;
        const model_node *node;
    } callbacks[MOST_NODES];
} model_graph;

void model_graph_build(model_graph *g, cw_context *context, const model *m);
cw_value model_graph_value(const model_graph *g, span s);
void model_graph_release(model_graph *g);

#endif
