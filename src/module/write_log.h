/* The bytes of a module's variables that were written, by the names that were used. A reload
 * migrates these to the new code. */
#ifndef CW_MODULE_WRITE_LOG_H
#define CW_MODULE_WRITE_LOG_H

#include "base/map.h"
#include "base/range.h"
#include "base/vec.h"

/* A write: a 2D range of a variable's bytes. */
typedef struct cw_written {
    uint64_t offset;
    uint64_t width;
    uint64_t height;
    uint64_t pitch;
    const char *pointee; /* the module's variable whose address is written, or NULL */
} cw_written;

/* An offset that has held the address of another variable, and may still hold it. */
typedef struct cw_relocation {
    uint64_t offset;
    char *pointee;
} cw_relocation;

typedef struct cw_dirty_variable {
    char *name;
    CW_VEC(cw_range) bytes;            /* offsets: sorted, and no two touch */
    size_t reserved;                   /* ranges that are reserved and not yet committed */
    CW_VEC(cw_relocation) relocations; /* sorted by offset, and then oldest first */
} cw_dirty_variable;

/* All zeros is an empty log. */
typedef struct cw_write_log {
    CW_VEC(cw_dirty_variable) variables;
    cw_map names;
} cw_write_log;

/* A write is logged in two steps, so that nothing can fail once it is queued, and nothing is logged
 * if it is not. If the first step succeeds, the second must follow. */
cw_status cw_write_log_reserve(cw_write_log *write_log, const char *name, cw_written written);
void cw_write_log_commit(cw_write_log *write_log, const char *name, cw_written written,
                         bool happened);

void cw_write_log_free(cw_write_log *write_log);

/* Clears everything but the name. */
void cw_dirty_variable_clear(cw_dirty_variable *variable);

#endif
