/* Objects that compile code of their own from modules' kernels, as execs that fuse do. A launch
 * never compiles, so a reload has them do that again before it swaps the generations.
 *
 * A reload holds the context's `reload_lock` exclusively from their planning to its swap. A new
 * user shares it while it compiles for the first time and joins the list. It is locked before the
 * code lock. */
#ifndef CW_MODULE_CODE_USERS_H
#define CW_MODULE_CODE_USERS_H

#include "module/generation.h"

typedef struct cw_code_user cw_code_user;

/* A reload makes these in order, with the context current, and only the first if that says no. It
 * releases whatever cw_object the result is in the end. */
typedef struct cw_code_user_calls {
    /* These two have the exclusive code lock. The second also has the user's lock and the module's,
     * and finds the module's kernels and symbols leading to the new generation. */
    bool (*uses)(const cw_code_user *user, const cw_generation *generation);
    cw_status (*plan)(cw_code_user *user, void **out);

    cw_status (*compile)(cw_code_user *user, void *planned); /* without the code lock */
    void (*adopt)(cw_code_user *user, void **compiled);      /* as part of the swap */
} cw_code_user_calls;

/* All zeros is one that is in no list. */
struct cw_code_user {
    const cw_code_user_calls *calls;
    void *owner; /* the cw_object that it is part of */
    pthread_mutex_t *lock;
    LIST_ENTRY(cw_code_user) link;
};

void cw_code_user_add(cw_context *context, cw_code_user *user);
void cw_code_user_remove(cw_context *context, cw_code_user *user);

typedef struct cw_recompilation {
    cw_code_user *user; /* it holds a reference to the owner */
    void *result;
} cw_recompilation;

typedef CW_VEC(cw_recompilation) cw_recompilations;

/* Appends one for each of the context's users. Free the list with no lock held. */
cw_status cw_recompilations_list(cw_context *context, cw_recompilations *out);
void cw_recompilations_free(cw_recompilations *list);

#endif
