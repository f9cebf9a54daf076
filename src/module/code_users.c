#include "module/code_users.h"

void cw_code_user_add(cw_context *context, cw_code_user *user) {
    CW_LOCK(&context->lock);
    LIST_INSERT_HEAD(&context->code_users, user, link);
}

/* After a fork the lock may never be free again, and nothing reads the list any more. */
void cw_code_user_remove(cw_context *context, cw_code_user *user) {
    if (!user->owner || cw_context_forked(context))
        return;
    CW_LOCK(&context->lock);
    LIST_REMOVE(user, link);
}

cw_status cw_recompilations_list(cw_context *context, cw_recompilations *out) {
    CW_LOCK(&context->lock);
    for (cw_code_user *user = LIST_FIRST(&context->code_users); user;
         user = LIST_NEXT(user, link)) {
        CW_TRY(cw_vec_reserve(out, 1));
        if (cw_retain_if_alive(user->owner))
            cw_vec_put(out, (cw_recompilation){.user = user});
    }
    return CW_OK;
}

void cw_recompilations_free(cw_recompilations *list) {
    for (size_t i = 0; i < list->count; i++) {
        cw_release(list->items[i].result);
        cw_release(list->items[i].user->owner);
    }
    cw_vec_free(list);
}
