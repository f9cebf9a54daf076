/* Why a plan has an edge. Hold CW_LOCK_CODE. */
#ifndef CW_DEBUG_REASONS_H
#define CW_DEBUG_REASONS_H

#include "graph/label.h"
#include "plan/access_table.h"

/* What every node of a program touches. */
typedef struct cw_evidence {
    const cw_program *program;
    cw_access_list own; /* the nodes' own entries, which give memory its names */
    size_t *own_ends;
    struct cw_node_ranges {
        CW_VEC(cw_range) ranges; /* each node's are sorted and merged */
        size_t *ends;            /* as in cw_plan */
    } reads, writes;
} cw_evidence;

/* Starts from all zeros, and is to be freed even after a failure. */
cw_status cw_evidence_gather(cw_evidence *evidence, const cw_program *program);
void cw_evidence_free(cw_evidence *evidence);

/* What the later node does: "reads" and "buffer 'out'", or ".after" and "". */
typedef struct cw_reason {
    const char *verb;
    cw_label object;
} cw_reason;

enum { CW_MAX_REASONS = 4 };

/* Gives the count, which is at least 1. Data that flows along the edge comes first. */
size_t cw_edge_reasons(const cw_evidence *evidence, cw_node from, cw_node to,
                       cw_reason out[CW_MAX_REASONS]);

/* Why a kernel is ordered against its whole graph, or CW_UNIDENTIFIED_NONE. */
cw_unidentified_cause cw_unidentified_cause_of(const cw_evidence *evidence, cw_node id);

#endif
