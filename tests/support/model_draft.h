/* What the files that make models share. */
#ifndef CW_TESTS_MODEL_DRAFT_H
#define CW_TESTS_MODEL_DRAFT_H

#include "model.h"

enum {
    TRIES = 12,
    /* Kernels keep off a part's last memory input, so that it can be constant or pageable memory.
     */
    SPARE_INPUT = 2
};

/* A part that is being written. */
typedef struct draft {
    model *model;
    model_part *part;
    unsigned room; /* for nodes, nested ones included */
    unsigned depth;
    uint64_t allocations; /* that are live */
} draft;

static inline bool one_in(const draft *d, unsigned chances) {
    return model_random(d->model, chances) == 0;
}

static inline operand number(uint32_t value) {
    return (operand){.form = NUMBER, .number = value};
}

static inline operand words_of(operand memory, unsigned offset, unsigned count) {
    memory.offset += offset;
    memory.count = count;
    return memory;
}

/* ---- model_operands.c ---- */

operand draft_input(const draft *d, role of);  /* or a number that is derived from inputs */
operand draft_scalar(const draft *d, role of); /* a number or an input */
operand draft_in_pools(const draft *d, uint64_t pools, unsigned count);
operand draft_memory(const draft *d, unsigned count, bool for_kernel);

/* Memory that is fit to bind an input to, or to hold a rectangle. */
operand draft_block(const draft *d);

/* ---- model_derived.c ---- */

/* Whether to draw a derived value: one time in `chances`, if the model has them at all. */
bool draft_derives(const draft *d, unsigned chances);

operand draft_arithmetic(const draft *d, unsigned least, unsigned step, unsigned choices);
operand draft_derived_scalar(const draft *d, role of);

/* All of a slice or an array that should have at least `count` words. */
operand draft_derived_memory(const draft *d, unsigned count, bool for_kernel);
operand draft_slice(const draft *d, operand size, bool for_kernel);
operand draft_span_of(const draft *d, operand memory);

/* For FRAME and the roles after it. */
operand draft_for_role(const draft *d, role of);

/* Makes an array and fills it, as its contents are undefined once its size has changed. */
void draft_add_array(const draft *d);

/* ---- model_nodes.c ---- */

/* The fields that every kind has. */
model_node draft_start_node(const draft *d, cw_node_kind kind);

/* Appends the node if it fits and the header allows it. */
bool draft_accept(const draft *d, const model_node *node);

void draft_add_plain(const draft *d);

/* Frees an allocation, or makes one and fills it, as its contents start undefined. */
void draft_add_alloc_or_free(draft *d);

/* A kernel that leaves a small number in word 1 of `block`, and another each time that it runs. */
void draft_add_decision(const draft *d, operand block);

#endif
