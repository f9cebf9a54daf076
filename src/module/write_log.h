/* What a reload has to carry over: the bytes of variables that were written, under the names that
 * they were written by. */
#ifndef CW_MODULE_WRITE_LOG_H
#define CW_MODULE_WRITE_LOG_H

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
typedef struct cw_relocation {
    uint64_t offset;
    char *pointee;
} cw_relocation;

typedef struct cw_dirty_variable {
    char *name;
    CW_VEC(cw_range) bytes; /* offsets: sorted, and no two touch */
    size_t reserved;        /* how many more ranges it has promised room for */
    CW_VEC(cw_relocation) relocations;
} cw_dirty_variable;

/* All zeros is an empty one. */
typedef struct cw_write_log {
    CW_VEC(cw_dirty_variable) variables;
    cw_map names;
} cw_write_log;

/* A write is noted in two steps, so that nothing can fail once it is queued and nothing is noted if
 * it is not. If the first succeeds, the second must follow. */
cw_status cw_write_log_reserve(cw_write_log *write_log, const char *name, cw_written written);
void cw_write_log_commit(cw_write_log *write_log, const char *name, cw_written written,
                         bool happened);

void cw_write_log_free(cw_write_log *write_log);

/* Forgets all but its name. */
void cw_dirty_variable_clear(cw_dirty_variable *variable);

#endif
