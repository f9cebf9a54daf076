/* The bytes that each node reads and writes. */
#ifndef CW_PLAN_ACCESS_H
#define CW_PLAN_ACCESS_H

#include "graph/program.h"

typedef struct cw_access {
    cw_range range; /* never empty */
    bool writes;
} cw_access;

/* No memory is at address 0. Barriers write this byte and all other nodes read it. */
static const cw_range cw_everything = {0, 1};

/* An address that a constant node has put into a variable. */
typedef struct cw_stored_pointer {
    const cw_unit *unit;
    uint64_t place;
    cw_access target;
    bool lasting; /* its node may run never or again, so it counts throughout, beside any other */
    bool unsure;  /* it may still be what an earlier launch stored, for another value of an input */
} cw_stored_pointer;

/* Goes through a program's nodes, in order. */
typedef struct cw_access_walk {
    const cw_program *program;
    bool has_barriers;
    bool barrier; /* the latest node is one */
    CW_VEC(cw_stored_pointer) pointers;
    CW_VEC(cw_access) accesses; /* of the latest node */
} cw_access_walk;

/* Goes through the variables of a unit. All zeros but `unit` is the start. */
typedef struct cw_variable_walk {
    const cw_unit *unit;
    size_t index;
} cw_variable_walk;

const cw_variable *cw_next_variable(cw_variable_walk *walk); /* NULL at the end */

/* Starts from all zeros. */
cw_status cw_access_begin(cw_access_walk *walk, const cw_program *program);
/* A conditional touches all that its bodies do. */
cw_status cw_access_next(cw_access_walk *walk, cw_node id);
void cw_access_end(cw_access_walk *walk);

#endif
