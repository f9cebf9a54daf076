/* A module: the state that survives a reload. Graphs refer to its kernels and symbols, each of
 * which stands for a name, and a reload points those to the new generation. */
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

    pthread_rwlock_t lock; /* protects the fields below; locked before a generation's */
    CW_VEC(struct cw_kernel *) kernels;
    cw_map kernel_names;
    LIST_HEAD(, cw_symbol) symbols; /* every live symbol; the list holds no references */
    cw_write_log write_log;
    cw_arena type_arena; /* the parameter types that were handed out, which outlive a reload */
    cw_map type_names;   /* their addresses */
};

#endif
