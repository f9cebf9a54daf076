/* The driver's nodes, here called steps. One call either adds a step to a CUgraph or updates the
 * one that it added before, so a node is lowered by the same code when built and when its inputs
 * change. */
#ifndef CW_EXEC_EMIT_H
#define CW_EXEC_EMIT_H

#include "base/vec.h"
#include "driver/api.h"
#include "exec/place.h"

typedef struct cw_step {
    CUgraphNode node;
    uint32_t shape; /* what an update cannot change */
    bool disabled;
} cw_step;

typedef CW_VEC(cw_step) cw_step_list;

typedef struct cw_emitter {
    CUcontext context;
    cw_step_list *steps;

    /* To add: each step follows `sources`, and then takes their place. */
    CUgraph graph;
    CW_VEC(CUgraphNode) sources;

    /* To update steps `next` up to `end`. */
    CUgraphExec exec;
    size_t next;
    size_t end;
    bool misfit; /* it cannot be done in place */
} cw_emitter;

/* In place of all the node's steps. */
cw_status cw_emit_nothing(cw_emitter *emitter);
cw_status cw_emit_kernel(cw_emitter *emitter, const CUDA_KERNEL_NODE_PARAMS *params);
cw_status cw_emit_host(cw_emitter *emitter, CUhostFn function, void *data);

/* Not for pageable memory. `width` is 1, 2 or 4. */
cw_status cw_emit_copy(cw_emitter *emitter, cw_place to, cw_place from, size_t size);
cw_status cw_emit_memset(cw_emitter *emitter, cw_place to, uint32_t value, uint32_t width,
                         size_t count);

/* These are never updated. */
cw_status cw_emit_alloc(cw_emitter *emitter, int device, size_t size, uint64_t *address);
cw_status cw_emit_free(cw_emitter *emitter, uint64_t address);

#endif
