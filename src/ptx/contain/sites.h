/* The places at which rewritten code can fail. */
#ifndef CW_PTX_CONTAIN_SITES_H
#define CW_PTX_CONTAIN_SITES_H

#include "ptx/contain/contain.h"

typedef struct cw_ptx_place {
    uint32_t ptx_line;
    uint32_t line;
    const char *file;
} cw_ptx_place;

/* Accesses at fixed distances from one register share a check. */
typedef struct cw_ptx_site_access {
    uint64_t offset; /* from the address in the record */
    cw_ptx_place place;
} cw_ptx_site_access;

/* A record numbers them from 1. */
typedef struct cw_ptx_site {
    cw_ptx_fault known; /* all but what depends on the record; an access has no kind yet */
    cw_ptx_site_access *accesses; /* in the order in which they are made */
    size_t access_count;
    bool has_short_addresses; /* of 32 bits */
    bool length_is_aligned;
} cw_ptx_site;

/* The tags above CW_PTX_MAX_TAG count these. */
typedef struct cw_ptx_named_memory {
    cw_ptx_space space;
    const char *symbol;
} cw_ptx_named_memory;

static inline cw_ptx_site cw_ptx_site_at(cw_fault_kind kind, cw_ptx_place place) {
    return (cw_ptx_site){
        .known = {
            .kind = kind, .ptx_line = place.ptx_line, .line = place.line, .file = place.file}};
}

/* `name` has length 0 for all of a block's shared memory. */
cw_status cw_ptx_name_memory(cw_ptx_sites *sites, cw_ptx_space space, cw_ptx_token name,
                             cw_ptx_named_memory *out);

/* Likewise, and gives the tag of a region. */
cw_status cw_ptx_tag_memory(cw_ptx_sites *sites, cw_ptx_space space, cw_ptx_token name,
                            uint32_t *out);

#endif
