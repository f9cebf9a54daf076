/* The driver's nodes, here called steps. One call either adds a step to a CUgraph or updates the
 * one that it added before, so a node is lowered by the same code when built and when its inputs
 * change. */
#ifndef CW_EXEC_EMIT_H
#define CW_EXEC_EMIT_H

#include "base/vec.h"
#include "driver/api.h"
#include "exec/appetite.h"
#include "exec/place.h"
#include "exec/recording.h"

typedef struct cw_step {
    CUgraphNode node;
    uint32_t shape; /* what an update cannot change */
    bool disabled;
    bool joined; /* it follows its one source by a programmatic edge */
} cw_step;

typedef CW_VEC(cw_step) cw_step_list;

bool cw_step_is_kernel(cw_step step);

/* When a kernel may start, if it follows one other. Unless the edge is full, it has to wait. */
typedef enum cw_edge { CW_EDGE_FULL, CW_EDGE_AFTER_BLOCKS_END, CW_EDGE_AFTER_BLOCKS_START } cw_edge;

typedef struct cw_emitter {
    cw_context *context;
    cw_step_list *steps;

    /* To add: each step follows `sources`, and then takes their place. */
    CUgraph graph;
    CW_VEC(CUgraphNode) sources;
    cw_edge edge;       /* from the one source to the next step, if that is a kernel */
    bool overlaps;      /* see cw_program_overlaps */
    cw_appetite latest; /* if so, of the last kernel added */
    bool prioritised;   /* some kernel has a priority of its own */

    /* To update steps `next` up to `end`. */
    CUgraphExec exec;
    size_t next;
    size_t end;
    bool misfit;       /* it cannot be done in place */
    cw_status refusal; /* CW_OK, unless that is because a call failed and set the message */
} cw_emitter;

/* In place of all the node's steps: switches them off, or adds an empty one. */
cw_status cw_emit_nothing(cw_emitter *emitter);

/* When updating, in place of all the node's steps: they run as they last did. */
cw_status cw_emit_same(cw_emitter *emitter);

/* When adding: keeps a place among the steps, for one that can only be added later. */
cw_status cw_emit_placeholder(cw_emitter *emitter);

cw_status cw_emit_kernel(cw_emitter *emitter, const CUDA_KERNEL_NODE_PARAMS *params,
                         const CUlaunchAttribute *attributes, size_t attribute_count);
cw_status cw_emit_host(cw_emitter *emitter, CUhostFn function, void *data);
cw_status cw_emit_event(cw_emitter *emitter, CUevent event, bool records);

/* Takes the recording's graph if it allocates. */
cw_status cw_emit_recording(cw_emitter *emitter, cw_recording *recording);

/* Not for pageable memory. A pattern's `size` is 1, 2 or 4. */
cw_status cw_emit_copy(cw_emitter *emitter, cw_place to, cw_place from, cw_rect rect);
cw_status cw_emit_memset(cw_emitter *emitter, cw_place to, uint32_t pattern, uint32_t size,
                         cw_rect rect);

/* These are never updated. */
cw_status cw_emit_alloc(cw_emitter *emitter, size_t size, uint64_t *address);
cw_status cw_emit_free(cw_emitter *emitter, uint64_t address);

/* A conditional needs a handle first, and gives the graphs of its bodies, to be filled. An update
 * leaves both as they are. */
cw_status cw_emit_handle(cw_emitter *emitter, uint64_t *handle);
cw_status cw_emit_conditional(cw_emitter *emitter, cw_node_kind kind, uint64_t handle,
                              uint32_t body_count, CUgraph **bodies);

#endif
