/* What a checked launch watches, and what each node may write there. Addresses are those that
 * planning sees. Hold CW_LOCK_CODE. */
#ifndef CW_DEBUG_CHECKED_REGIONS_H
#define CW_DEBUG_CHECKED_REGIONS_H

#include "driver/buffer.h"
#include "graph/program.h"

/* Device buffers are watched whole until they add up to this, and then only around what is named.
 */
enum { CW_MAX_WHOLE_BYTES = 256 << 20 };

/* A buffer, an allocation, a variable, or a piece of the caller's memory. */
typedef struct cw_checked_area {
    cw_range whole;
    cw_range watched;            /* a part of it, perhaps empty */
    cw_operand memory;           /* as a node gave it, perhaps as an input; or else */
    const cw_variable *variable; /* one that a kernel has in its unit */
    cw_node allocated_by;        /* it exists for the nodes between these two */
    cw_node freed_by;
    bool guarded; /* a buffer that is watched in several parts has this in the first */
    bool named;   /* by a node */
} cw_checked_area;

typedef struct cw_checked_regions {
    CW_VEC(cw_checked_area) areas; /* sorted */
    CW_VEC(cw_range) allowed;
    size_t *ends; /* node n may write allowed.items[ends[n - 1]] up to allowed.items[ends[n]] */
} cw_checked_regions;

/* Whether the node runs the user's code. No other can write where it should not. */
static inline bool cw_node_runs_user_code(const cw_graph_node *node) {
    return node->type == &cw_kernel_node || cw_node_has_callback(node);
}

/* Starts from all zeros, and is to be freed even after a failure. */
cw_status cw_checked_regions_make(cw_checked_regions *list, const cw_program *program,
                                  const cw_buffer_list *buffers);
void cw_checked_regions_free(cw_checked_regions *list);

/* In check_report.c. Fails with CW_E_STRAY_WRITE, saying why the node should not have written these
 * bytes, which lie in the area or in one of its guard regions. */
cw_status cw_fail_stray_write(const cw_program *program, cw_node id, const cw_checked_area *area,
                              cw_range bytes);

/* Adds the node, and the memory that it was given, to the message of a crash. */
void cw_explain_crash(const cw_program *program, cw_node id);

#endif
