/* A model, made of the library's objects. */
#ifndef CW_TESTS_MODEL_GRAPH_H
#define CW_TESTS_MODEL_GRAPH_H

#include "model.h"

/* A part's graph, and what its operands mean there. */
typedef struct model_names {
    cw_graph *graph;
    cw_value memory[POOLS];
    cw_value inputs[MOST_INPUTS];
    const model_derived *recipes;
    cw_value *derived; /* the model_graph's; each is made when it is first needed */
    bool is_frozen;    /* likewise */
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
    /* Containment needs that of reads too, and takes no texture object that is given as bytes. */
    bool is_contained;
    /* Constants stand in for callbacks and for the bounds of slices. Such a graph can be saved, but
     * computes something else, and may be refused. */
    bool is_frozen;
    cw_symbol *symbols[PAGEABLE - G0];
    uint32_t pageable[WORDS];
    model_names parts[MOST_PARTS]; /* once it is built, only the first has its graph */
    cw_value derived[MOST_DERIVED];
} model_graph;

/* Makes the module and the memory. In a context that only plans they can serve many models. The
 * module has all kernels only with `derives`. */
void model_graph_open(model_graph *g, cw_context *context, uint32_t module_flags, bool derives);
void model_graph_close(model_graph *g);

/* Replaces the graph. If it fails, cw_last_error says why. */
cw_status model_graph_build(model_graph *g, const model *m);

/* The callbacks of its host nodes and of its capture nodes. */
void model_graph_stir(void *user, const cw_value *args);
int model_graph_queue_fill(void *user, struct CUstream_st *stream, const cw_value *args);

/* ---- model_values.c ---- */

/* The structs of mix_derived.cu. */
typedef struct model_span {
    uint64_t words;
    uint32_t count;
} model_span;

typedef struct model_nest {
    uint32_t salt;
    model_span span;
} model_nest;

/* For an operand that is not derived. */
cw_value model_graph_value(const model_names *names, operand value);

/* For any operand. A struct in `*out` points into `room`. */
typedef struct model_room {
    cw_field fields[2];
} model_room;

cw_status model_graph_derive(const model_names *names, operand value, model_room *room,
                             cw_value *out);

/* The number of words in `memory`, which is the value of `given`. */
cw_status model_graph_count(const model_names *names, operand given, cw_value memory,
                            cw_value *out);

#endif
