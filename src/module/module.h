/* What stays the same when code is reloaded. Graphs refer to a module's kernels and symbols, which
 * stand for a name, and a reload points those to the new code. */
#ifndef CW_MODULE_MODULE_H
#define CW_MODULE_MODULE_H

#include "module/generation.h"
#include "module/rewrites.h"
#include "module/write_log.h"

struct cw_module {
    cw_object object;
    cw_context *context;
    char *name;
    cw_rewrites rewrites;
    cw_generation *generation; /* under CW_LOCK_CODE */

    pthread_mutex_t lock; /* for what follows; taken before a load's */
    CW_VEC(struct cw_kernel *) kernels;
    cw_map kernel_names;
    LIST_HEAD(, cw_symbol) symbols; /* all that exist; they are not the module's to release */
    cw_write_log write_log;
};

#endif
