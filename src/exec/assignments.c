#include "exec/assignments.h"

#include "base/entry.h"

/* The part of the device's memory that old values may hold before a launch waits. */
enum { OLD_MEMORY_DIVISOR = 16 };

cw_status cw_assignments_init(cw_assignments *assignments, const cw_assignment *given,
                              size_t count) {
    assignments->given = given;
    assignments->count = given ? count : 0;
    assignments->applied_count = 0;
    assignments->is_kept = false;
    assignments->last = (cw_fence){0};
    assignments->applied = count <= CW_COUNT_OF(assignments->few)
                               ? assignments->few
                               : calloc(count, sizeof *assignments->applied);
    if (count && !given)
        return cw_fail(CW_E_INVALID, "`assignments` is NULL, and `count` is %zu", count);
    return assignments->applied ? CW_OK : cw_fail_memory();
}

/* Gives the input the assignment's owner. A value that is set again keeps the owner that it has,
 * unless the assignment names a different one. */
static cw_status change_owner(cw_exec *exec, const cw_assignment *given,
                              cw_applied_assignment *applied) {
    cw_setting *setting = &exec->inputs.settings[applied->old.index];
    const cw_owner *present = setting->owner;
    const bool names_another = given->destroy && (!present || present->destroy != given->destroy ||
                                                  present->user != given->user);
    if (!names_another && !(present && applied->old.has_changed))
        return CW_OK;
    if (given->destroy)
        CW_TRY(cw_owner_create(&applied->owner));
    applied->has_changed_owner = true;
    applied->old_owner = setting->owner;
    applied->old_owner_since = setting->owner_since;
    setting->owner = applied->owner;
    setting->owner_since = exec->log.latest;
    return CW_OK;
}

cw_status cw_assignments_apply(cw_assignments *assignments, cw_exec *exec) {
    bool replaces_owner = false;
    for (size_t i = 0; i < assignments->count; i++) {
        const cw_assignment *given = &assignments->given[i];
        cw_applied_assignment *applied = &assignments->applied[i];
        applied->has_changed_owner = false;
        applied->owner = applied->old_owner = NULL;
        CW_TRY(cw_inputs_set(&exec->inputs, &exec->program, given, &applied->old));
        assignments->applied_count++;
        CW_TRY(change_owner(exec, given, applied));
        replaces_owner |= applied->old_owner != NULL;
    }
    if (!replaces_owner)
        return CW_OK;
    assignments->latest = exec->log.latest;
    cw_fence_store(&assignments->last, exec->log.last);
    return cw_vec_reserve(&exec->old_owners.queue, assignments->count);
}

static void undo(cw_exec *exec, cw_applied_assignment *applied) {
    cw_inputs_undo(&exec->inputs, &exec->program, &applied->old);
    if (!applied->has_changed_owner)
        return;
    cw_setting *setting = &exec->inputs.settings[applied->old.index];
    setting->owner = applied->old_owner;
    setting->owner_since = applied->old_owner_since;
    applied->old_owner = applied->owner;
}

static void keep(const cw_assignments *assignments, cw_exec *exec, size_t index) {
    cw_applied_assignment *applied = &assignments->applied[index];
    if (applied->owner) {
        applied->owner->destroy = assignments->given[index].destroy;
        applied->owner->user = assignments->given[index].user;
    }
    if (!applied->old_owner || applied->old_owner_since == assignments->latest ||
        cw_fence_passed(assignments->last))
        return;
    const uint64_t size = applied->old.has_changed ? applied->old.value.size : 0;
    cw_old_owners_add(&exec->old_owners, (cw_old_owner){applied->old_owner, assignments->latest,
                                                        assignments->last, size});
    applied->old_owner = NULL;
}

void cw_assignments_finish(cw_assignments *assignments, cw_exec *exec, bool keeps) {
    assignments->is_kept = keeps;
    for (size_t i = assignments->applied_count; i-- > 0;) {
        if (keeps)
            keep(assignments, exec, i);
        else
            undo(exec, &assignments->applied[i]);
    }
}

cw_status cw_assignments_free(cw_assignments *assignments, cw_status status) {
    if (status != CW_OK)
        cw_error_keep(true);
    for (size_t i = 0; i < assignments->applied_count; i++) {
        cw_release(assignments->applied[i].old.held);
        cw_release(assignments->applied[i].old_owner);
        free(assignments->applied[i].old.bytes);
    }
    for (size_t i = 0; i < assignments->count; i++)
        if (assignments->given[i].destroy &&
            !(assignments->is_kept && assignments->applied[i].has_changed_owner))
            assignments->given[i].destroy(assignments->given[i].user);
    cw_fence_store(&assignments->last, (cw_fence){0});
    if (assignments->applied != assignments->few)
        free(assignments->applied);
    if (status != CW_OK)
        cw_error_keep(false);
    return status;
}

void cw_exec_wait_for_old_owners(cw_exec *exec) {
    cw_fence fence = {0};
    pthread_mutex_lock(&exec->lock);
    cw_old_owners_find_excess(&exec->old_owners, exec->context->memory_size / OLD_MEMORY_DIVISOR,
                              &fence);
    pthread_mutex_unlock(&exec->lock);
    (void)cw_fence_wait(fence); /* a wait of the user's reports the failure */
    cw_fence_store(&fence, (cw_fence){0});
}

void cw_exec_release_old_owners(cw_exec *exec, cw_ticket ticket) {
    cw_owner *done[64];
    for (size_t count = CW_COUNT_OF(done); count == CW_COUNT_OF(done);) {
        pthread_mutex_lock(&exec->lock);
        count = cw_old_owners_poll(&exec->old_owners, ticket, done, CW_COUNT_OF(done));
        pthread_mutex_unlock(&exec->lock);
        for (size_t i = 0; i < count; i++)
            cw_release(done[i]);
    }
}

static cw_status set_all(cw_exec *exec, cw_assignments *assignments) {
    CW_ENTER_AS("cw_exec_set_all");
    if (!exec)
        return cw_fail(CW_E_INVALID, "cw_exec_set_all: exec is NULL");
    CW_LOCK_IN(exec->context, &exec->lock);
    const cw_status status = cw_assignments_apply(assignments, exec);
    cw_assignments_finish(assignments, exec, status == CW_OK);
    return cw_graph_prefix_error(status, exec->graph);
}

cw_status cw_exec_set_all(cw_exec *exec, const cw_assignment *assignments, size_t count) {
    cw_assignments changes;
    cw_status status = cw_assignments_init(&changes, assignments, count);
    if (status == CW_OK)
        status = set_all(exec, &changes);
    return cw_assignments_free(&changes, status);
}

cw_status cw_exec_set(cw_exec *exec, cw_value input, cw_value value) {
    CW_ENTER();
    CW_REQUIRE(exec);
    CW_TRY(cw_context_check_fork(exec->context));
    pthread_mutex_lock(&exec->lock);
    const bool is_set = cw_inputs_set_scalar(&exec->inputs, &exec->program, &input, &value);
    pthread_mutex_unlock(&exec->lock);
    return is_set ? CW_OK
                  : cw_exec_set_all(exec, &(cw_assignment){.input = input, .value = value}, 1);
}
