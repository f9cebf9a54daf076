/* What a reload has to carry over: the bytes of variables that were written, under the names that
 * they were written by. */
#ifndef CW_MODULE_CARGO_H
#define CW_MODULE_CARGO_H

#include "base/map.h"
#include "base/range.h"
#include "base/vec.h"

/* Rows of a variable's bytes. */
typedef struct cw_written {
    uint64_t offset;
    uint64_t width;
    uint64_t height;
    uint64_t pitch;
    const char *pointee; /* the module's variable whose address they are, or NULL */
} cw_written;

/* A place that has held the address of another variable, and may still. */
typedef struct cw_link {
    uint64_t offset;
    char *pointee;
} cw_link;

typedef struct cw_parcel {
    char *name;
    CW_VEC(cw_range) bytes; /* offsets: sorted, and no two touch */
    size_t announced;       /* how many more ranges it has promised room for */
    CW_VEC(cw_link) links;
} cw_parcel;

/* All zeros is an empty one. */
typedef struct cw_cargo {
    CW_VEC(cw_parcel) parcels;
    cw_map names;
} cw_cargo;

/* A write is noted in two steps, so that nothing can fail once it is queued and nothing is noted if
 * it is not. If the first succeeds, the second must follow. */
cw_status cw_cargo_announce(cw_cargo *cargo, const char *name, cw_written written);
void cw_cargo_settle(cw_cargo *cargo, const char *name, cw_written written, bool happened);

void cw_cargo_free(cw_cargo *cargo);

/* Forgets all but its name. */
void cw_parcel_clear(cw_parcel *parcel);

#endif
