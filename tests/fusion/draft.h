/* A chain while it is being generated. Operations and values are drawn at random, and kept only if
 * the simulation accepts them. */
#ifndef CW_TESTS_FUSION_DRAFT_H
#define CW_TESTS_FUSION_DRAFT_H

#include "../support/random.h"
#include "chain.h"

enum { ANY_SLOT = SLOTS };

/* How elements lie in memory, which decides the index idioms that suit the chain. */
typedef enum data_layout { DENSE, PADDED_ROWS, SPREAD } data_layout;

typedef struct draft {
    uint64_t state;
    const kernel_pool *pool;
    chain *chain;
    written_bytes written; /* by the operations so far, in the first launch */
    unsigned count;        /* of elements: no launch has more */
    data_layout layout;
    number pitch; /* of PADDED_ROWS or SPREAD */
    bool prefers_vectors;
    bool has_count_inputs;
    bool has_switches;
    unsigned block; /* that of every kernel, or 0 if each has its own */
    number scalars[3];
    unsigned offset; /* of every operand, which keeps branches apart */
    unsigned latest; /* the slot of the latest result */
} draft;

static inline unsigned below(draft *d, size_t bound) {
    return random_from(&d->state, bound);
}

static inline bool one_in(draft *d, unsigned count) {
    return below(d, count) == 0;
}

static inline number literal(double value) {
    return (number){.literal = value};
}

static inline number input(input_id id) {
    return (number){.input = id};
}

double random_scalar(draft *d);
unsigned random_block(draft *d);

/* Each draws an operation that takes the latest result. The slot `to` may be ANY_SLOT. */
operation draw_kernel(draft *d, access_pattern pattern, unsigned to);
operation draw_fill(draft *d, unsigned to);
operation draw_copy(draft *d, unsigned to);
operation draw_constant(draft *d);

/* Appends the operation if it is valid in the first launch, and tells whether it did. */
bool try_append(draft *d, operation op);

/* Chooses the initial values, and those of the launches after the first. */
void choose_launches(draft *d);

#endif
