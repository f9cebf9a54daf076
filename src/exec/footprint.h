/* What a launch does to things that other launches can see: the units and buffers that it uses, and
 * the constants that it writes. */
#ifndef CW_EXEC_FOOTPRINT_H
#define CW_EXEC_FOOTPRINT_H

#include "exec/inputs.h"
#include "graph/access.h"

typedef struct cw_doubted_range {
    cw_range range;
    cw_validity validity;
} cw_doubted_range;

typedef struct cw_unit_footprint {
    cw_unit *unit;
    const cw_function *function;          /* one that runs in it, or NULL */
    CW_VEC(cw_constant_write) leading;    /* constants to write ahead of the launch */
    CW_VEC(cw_doubted_range) invalidated; /* constants whose value is unknown after it */
    uint64_t version; /* of the shadow when it last held all of `leading`, or 0 */
    size_t gathered;  /* how many of `leading` the present submission has gone through */
} cw_unit_footprint;

typedef struct cw_named_write {
    const cw_symbol *symbol;
    cw_written written;
} cw_named_write;

/* It keeps the code of its units loaded, and nothing else alive. All zeros is an empty one. */
typedef struct cw_footprint {
    CW_VEC(cw_resource_use) uses;
    CW_VEC(cw_unit_footprint) units;
    CW_VEC(cw_named_write) unnoted; /* see cw_footprint_settle */
    size_t reserved;                /* how many of those the present submission has announced */
    cw_access_list accesses;        /* of the node being added */
    uint64_t signature;             /* a hash of the claims */
} cw_footprint;

/* `leading` is NULL, or where to find the bytes of a constant node that goes ahead of the launch.
 * A node that is switched off still claims what it would use. */
cw_status cw_footprint_add(cw_footprint *footprint, const cw_program *program,
                           const cw_graph_node *node, const void *leading);

/* Call it after the last add. */
void cw_footprint_seal(cw_footprint *footprint);

/* Then claims the buffers that inputs stand for, in place of those that they did. */
cw_status cw_footprint_bind(cw_footprint *footprint, const cw_inputs *inputs);
/* It may unload code, and so wait for the device. */
void cw_footprint_free(cw_footprint *footprint);

/* Whether a reload has replaced any of its units. */
static inline bool cw_footprint_is_outdated(const cw_footprint *footprint) {
    for (size_t i = 0; i < footprint->units.count; i++)
        if (footprint->units.items[i].unit->generation->superseded)
            return true;
    return false;
}

/* Call it when the bytes of leading constants change. */
void cw_footprint_forget_versions(cw_footprint *footprint);

/* Begins a submission and queues the leading constants. Call cw_submission_end even if it fails. */
cw_status cw_footprint_begin(cw_footprint *footprint, cw_stream *stream, cw_submission *out);

/* Before ending a submission that failed: puts the constants back, where their values were known.
 */
void cw_footprint_undo(cw_footprint *footprint, cw_submission *submission);

/* After ending one that may write variables by name, so that a reload carries over what it wrote.
 */
void cw_footprint_settle(cw_footprint *footprint, bool launched);

/* As cw_pending_warning, for the first unit that has one. */
const cw_function *cw_footprint_suspect(const cw_footprint *footprint);

#endif
