/* One CUgraphExec. An exec replaces its build when new values need other edges or other steps, and
 * after a reload. */
#ifndef CW_EXEC_BUILD_H
#define CW_EXEC_BUILD_H

#include "exec/lower.h"
#include "exec/overlap.h"
#include "plan/plan.h"
#include "plan/rebind.h"

typedef struct cw_built_node {
    uint32_t first_step;
    uint32_t step_count;
    CUgraphNode last; /* the step that others follow, or NULL */
    bool followed;
    cw_overlap overlap;
    cw_lowered lowered;

    /* In a loop's body. */
    uint8_t depth; /* the kernels in a row that surely run in each pass, up to this node */
    bool counted;  /* it is one of them, so having nothing to do costs a new build */
    bool was_idle; /* in this build or an earlier one, so it is not counted again */
} cw_built_node;

typedef struct cw_build {
    cw_object object;
    cw_context *context; /* the exec keeps this alive */
    cw_plan plan;
    cw_rebinder rebinder;
    CUgraph graph; /* updates name its nodes */
    CUgraphExec exec;
    cw_built_node *nodes;
    cw_step_list steps;
    cw_lowering lowering;
    uint64_t cost; /* of a launch */
    bool allocates;
} cw_build;

/* Takes over `*plan` and leaves it all zeros. `buffers` has an entry for each of the program's
 * locals, which is NULL for an allocation. The program and the payload must outlive the build. It
 * uses again what it can of `previous`. That and `probe` may be NULL. */
cw_status cw_build_create(const cw_program *program, cw_plan *plan, cw_buffer *const *buffers,
                          cw_payload *payload, cw_probe *probe, const cw_build *previous,
                          cw_build **out);

/* Brings a node up to date for later launches. If `*done` is false, build anew. `*garbage` is NULL
 * or an object to release once the queued launches have run, even after a failure. */
cw_status cw_build_update(cw_build *build, cw_node id, bool *done, void **garbage);

#endif
