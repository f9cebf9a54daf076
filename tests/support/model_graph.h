/* A model, made of the library's objects. */
#ifndef CW_TESTS_MODEL_GRAPH_H
#define CW_TESTS_MODEL_GRAPH_H

#include "model.h"

/* A part's graph, and what its operands mean there. */
typedef struct model_names {
    cw_graph *graph;
    cw_value memory[POOLS];
    cw_value inputs[MOST_INPUTS];
} model_names;

typedef struct model_graph {
    const model *model;
    cw_context *context;
    cw_module *module;
    cw_buffer *buffer;
    cw_buffer *pinned;
    cw_buffer *table; /* the address of each word of `buffer`, and then of `pinned` */
    uint64_t texture; /* over `buffer` */
    /* A checked launch allows a write through the table only to memory that is listed in `.uses`.
     */
    bool is_for_checked_launches;
    cw_symbol *symbols[PAGEABLE - G0];
    uint32_t pageable[WORDS];
    model_names parts[MOST_PARTS]; /* once it is built, only the first has its graph */
} model_graph;

/* Makes the module and the memory. In a context that only plans they can serve many models. */
void model_graph_open(model_graph *g, cw_context *context, uint32_t module_flags);
void model_graph_close(model_graph *g);

/* Replaces the graph. If it fails, cw_last_error says why. */
cw_status model_graph_build(model_graph *g, const model *m);

cw_value model_graph_value(const model_names *names, operand value);

#endif
