/* What the nodes of a program write to variables, and so which pointers a kernel may find there.
 * Hold CW_LOCK_CODE. */
#ifndef CW_GRAPH_VARIABLE_WRITES_H
#define CW_GRAPH_VARIABLE_WRITES_H

#include "graph/access.h"

#define CW_END_OF_PROGRAM UINT32_MAX

typedef struct cw_variable_write {
    cw_range range;
    const cw_variable *variable;
    const cw_operand *value; /* not bound; NULL if only the device will know it */
    cw_node node;
    cw_node certain_until; /* the nodes after it and before this one run only if it has */
} cw_variable_write;

typedef CW_VEC(cw_variable_write) cw_variable_writes;

/* Appends the writes in the order of their nodes. An address that escapes counts as one. */
cw_status cw_list_variable_writes(const cw_program *program, cw_variable_writes *out);

/* A word of a __constant__ variable from which some kernel takes a pointer. */
typedef struct cw_slot {
    uint64_t place;
    CW_VEC(const cw_variable_write *) optional; /* the writes that some launch may leave out */
    const cw_variable_write *latest;            /* of the others, so far */
    cw_node written_until; /* before this node, one of the writes so far has certainly run */
} cw_slot;

/* It follows the writes while the caller goes through the nodes. All zeros is an empty one. */
typedef struct cw_slots {
    CW_VEC(uint64_t) places; /* the caller adds these, in any order, and then starts */
    cw_slot *items;
    const cw_variable_writes *writes;
    size_t next_write;
} cw_slots;

cw_status cw_slots_start(cw_slots *slots, const cw_variable_writes *writes);

/* The slot as node `id` finds it. `id` must not decrease from one call to the next. */
const cw_slot *cw_slots_get(cw_slots *slots, uint64_t place, cw_node id);

void cw_slots_free(cw_slots *slots);

#endif
