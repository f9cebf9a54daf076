/* The timings of one launch. A profile is immutable, and holds no references. */
#ifndef CW_DEBUG_PROFILE_H
#define CW_DEBUG_PROFILE_H

#include "graph/program.h"

/* One span as the device writes it. Times are in nanoseconds. */
typedef struct cw_timing {
    uint64_t start;
    uint64_t end;
    uint64_t node;
} cw_timing;

/* Copies what it needs, and leaves out spans that name no valid node. `name` may be NULL. */
cw_status cw_profile_create(const cw_program *program, const char *name, const cw_timing *spans,
                            size_t span_count, size_t lost_count, cw_profile **out);

/* Gives the spans of a node to the fused kernel that goes by it. */
cw_status cw_profile_note_fused(cw_profile *profile, cw_node id, const char *name);

#endif
