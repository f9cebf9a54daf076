/* The memory that a kernel with checks may reach: all that its node declares, and the addresses
 * that are recognised for it. Nothing is added because the kernel is seen to touch it. Hold
 * CW_LOCK_CODE.
 */
#ifndef CW_LOWER_LIMITS_H
#define CW_LOWER_LIMITS_H

#include "lower/nodes.h"
#include "plan/access_table.h"
#include "ptx/contain/contain.h"

/* A region's tag is one of these, plus CW_TAG_KINDS times an index. It means the same whatever the
 * inputs and the code are by the time that a fault is reported. */
typedef enum cw_tag_kind {
    CW_TAG_RECOGNIZED = 1, /* the index is 1 more than the argument's, or 0 for a variable */
    CW_TAG_VALUE,          /* the index is for cw_node_value */
    CW_TAG_STORED,         /* a constant node stores its address, and the index is 0 */
    CW_TAG_STORED_INPUT,   /* likewise, with the index of an input */
    CW_TAG_STORED_LOCAL,   /* likewise, with that of a local */
    CW_TAG_KINDS = 8
} cw_tag_kind;

/* One piece of that memory. */
typedef struct cw_limit {
    cw_address begin;
    uint64_t size;
    bool is_writable;
    uint32_t tag;
    const cw_access *access;
} cw_limit;

/* All zeros is an empty one. It can be filled again and again. */
typedef struct cw_limits {
    const cw_program *program;
    const cw_graph_node *node;
    CW_VEC(cw_limit) list; /* none is empty */
    cw_access_list accesses;
    cw_access_table stored; /* its `program` is NULL until it is needed */
} cw_limits;

cw_status cw_limits_list(cw_limits *limits, cw_locator *locator, const cw_graph_node *node);
void cw_limits_free(cw_limits *limits);

/* Call it when the memory of any node, or what is recognised, has changed. */
void cw_limits_forget(cw_limits *limits);

/* Whether a node's limits can change although none of its own inputs has. */
bool cw_limits_follow_other_nodes(const cw_graph_node *node);

/* Where a pointer of the listed node leads. */
typedef struct cw_pointer_memory {
    const cw_limit *limit; /* NULL if it was given no memory */
    uint64_t offset;       /* of its value from `limit->begin`; past the size if that is unknown */
    bool is_empty;         /* it was given as memory that has no bytes, such as cw_null() */
} cw_pointer_memory;

cw_pointer_memory cw_limits_find(const cw_limits *limits, const cw_ptx_pointer *pointer);

#endif
