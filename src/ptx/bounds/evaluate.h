/* Evaluates a slice's nodes for some of the threads of a launch, at one point in the kernel. What
 * is known at that point, such as which way a branch went, is a stack of facts about nodes. */
#ifndef CW_PTX_EVALUATE_H
#define CW_PTX_EVALUATE_H

#include "ptx/bounds/slice.h"

/* The threads whose ids all lie between those in `first` and those in `last`. */
typedef struct cw_ptx_threads {
    uint32_t first[CW_PTX_ID_COUNT];
    uint32_t last[CW_PTX_ID_COUNT];
} cw_ptx_threads;

typedef struct cw_ptx_node_state {
    cw_ptx_interval value;
    uint32_t epoch; /* in which the value was found */
    uint32_t fact;  /* 1 + the latest about the node, or 0 */
} cw_ptx_node_state;

typedef struct cw_ptx_fact {
    cw_ptx_interval value;
    uint32_t node;
    uint32_t earlier; /* the node's `fact` before this one */
} cw_ptx_fact;

typedef struct cw_ptx_phi_state {
    cw_ptx_interval value;
    cw_ptx_interval incoming; /* over the edges that have led to its block */
    cw_ptx_interval initial;  /* before the first iteration of its loop */
} cw_ptx_phi_state;

typedef struct cw_ptx_block_state {
    uint64_t most_iterations; /* that go back to it, if it is the header of a counted loop */
    uint64_t least_passes;    /* how often its exit test lets the loop go on, if `is_counted` */
    uint64_t most_passes;
    uint32_t fact_count; /* after its instructions */
    bool is_counted;
    bool is_reached;
} cw_ptx_block_state;

typedef struct cw_ptx_evaluator {
    const cw_ptx_slice *slice;
    const cw_ptx_launch *launch;
    cw_ptx_threads threads;
    /* In a search for a witness, bounds leave out the accesses that cannot be one, a difference of
     * addresses is unknown, and the workspace of grid.sync() is taken to be null unless the launch
     * is cooperative. */
    bool is_search;
    bool takes_possible_accesses; /* a witness need not be certain */
    bool grid_may_be_smaller;     /* the launch's grid is only the largest that it may have */
    bool is_in_select;
    int64_t steps_left; /* once it is negative, values are still right but may say nothing */
    uint32_t epoch;     /* it changes whenever a value might */
    uint32_t fact_count;
    cw_ptx_node_state *nodes;
    cw_ptx_fact *facts;
    cw_ptx_phi_state *phis;
    cw_ptx_block_state *blocks;
    void *allocated;
    uint64_t room[1024]; /* so that a small slice needs no allocation */
} cw_ptx_evaluator;

/* It starts with all the launch's threads. The slice must have blocks. */
cw_status cw_ptx_evaluator_init(cw_ptx_evaluator *e, const cw_ptx_slice *slice,
                                const cw_ptx_launch *launch);
void cw_ptx_evaluator_free(cw_ptx_evaluator *e);

/* Call it after changing the threads or a phi's value. */
static inline void cw_ptx_invalidate(cw_ptx_evaluator *e) {
    e->epoch++;
}

cw_ptx_interval cw_ptx_evaluate(cw_ptx_evaluator *e, uint32_t node);

/* Adds the fact that a node has one of some values, and what follows for its operands. False if it
 * cannot have any of them. */
bool cw_ptx_assume(cw_ptx_evaluator *e, uint32_t node, cw_ptx_interval values);

/* Keeps the first `count` facts. */
void cw_ptx_retract(cw_ptx_evaluator *e, uint32_t count);

/* How often a test lets its loop go on, from the phis' present values. False if that is not known.
 */
bool cw_ptx_count_iterations(cw_ptx_evaluator *e, const cw_ptx_exit_test *test, cw_ptx_limits *out);

/* An induction variable's value some iterations after it had the value `start`. */
cw_ptx_interval cw_ptx_advance(cw_ptx_evaluator *e, const cw_ptx_phi *phi,
                               const cw_ptx_interval *start, cw_ptx_limits iterations);

/* The bytes that an access of `size` bytes may touch at an address. */
cw_ptx_offsets cw_ptx_offsets_of(const cw_ptx_interval *address, cw_ptx_int128 size);

/* In bound.c. It is cw_ptx_bound for the evaluator's threads. */
void cw_ptx_bound_threads(cw_ptx_evaluator *e, cw_ptx_bounds *out);

/* What is told of one pass over the blocks that some thread may reach, in their order. During each
 * call, the evaluator has the facts that hold at that point. */
typedef struct cw_ptx_observer {
    void (*move)(struct cw_ptx_observer *self, cw_ptx_move move, bool is_first);
    void (*enter)(struct cw_ptx_observer *self, uint32_t block, bool is_counted_loop);
    void (*guard)(struct cw_ptx_observer *self, const cw_ptx_access *access); /* if it has one */
    void (*access)(struct cw_ptx_observer *self, const cw_ptx_access *access);
    void (*branch)(struct cw_ptx_observer *self, uint32_t block);
} cw_ptx_observer;

/* In bound.c. The pass is complete unless `steps_left` ends up negative. */
void cw_ptx_observe(cw_ptx_evaluator *e, cw_ptx_observer *observer);

#define CW_PTX_UNBOUNDED ((cw_ptx_offsets){INT64_MIN, INT64_MAX})

#endif
