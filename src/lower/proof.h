/* Proving that a launch keeps within the limits of its pointers, so that it needs no checks of
 * them. Hold CW_LOCK_CODE. */
#ifndef CW_LOWER_PROOF_H
#define CW_LOWER_PROOF_H

#include "graph/launch_values.h"
#include "lower/limits.h"

/* A node's latest launch, and its bounds. All zeros has none. */
typedef struct cw_proof {
    cw_launch_values values;
    CW_VEC(cw_ptx_bounds) bounds; /* empty unless they are those of `values` */
} cw_proof;

/* For the node that `limits` lists. It finds the bounds again only if they may have changed, which
 * other addresses alone do not cause. `scratch` is as any cw_launch_values. */
cw_status cw_prove_limits(cw_proof *proof, const cw_limits *limits, cw_launch_values *scratch,
                          bool *is_proved);

void cw_proof_free(cw_proof *proof);

#endif
