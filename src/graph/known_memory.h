/* Finding the memory that an address points into. The library knows the context's buffers, and
 * whatever a program names: the caller's memory, the variables of its units, and its own buffers.
 * Hold CW_LOCK_CODE. */
#ifndef CW_GRAPH_KNOWN_MEMORY_H
#define CW_GRAPH_KNOWN_MEMORY_H

#include "graph/access.h"

/* Set `program`, and leave the rest zero. The lists are made when an address first needs them. */
typedef struct cw_known_memory {
    const cw_program *program;
    bool is_listed;
    bool was_needed; /* some address was in no buffer, so its match depends on the lists */
    CW_VEC(cw_range) allocations; /* that hold the caller's memory; sorted and merged */
    CW_VEC(const cw_unit *) units;
} cw_known_memory;

/* An address at the border of two pieces of memory may be the start of one or the end of the other,
 * as a reverse iterator is. */
enum { CW_MAX_MATCHES = 2 };

/* Gives the range and the owner of all of each piece of memory that the address is in, or is the
 * end of. The caller must release an owner that is a cw_usage, even after a failure. */
cw_status cw_known_memory_find(cw_known_memory *known, uint64_t address,
                               cw_access matches[CW_MAX_MATCHES], size_t *count);

void cw_known_memory_free(cw_known_memory *known);

#endif
