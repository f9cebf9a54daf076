#include "module/migrate.h"

#include "driver/api.h"
#include "driver/buffer.h"
#include "module/rewrites.h"
#include "module/warnings.h"

#include <string.h>

/* A link of one copy of a variable. */
typedef struct pointer {
    const char *name;
    const cw_variable *from;
    const cw_variable *to;
    cw_relocation link;
} pointer;

typedef struct move {
    cw_generation *from;
    cw_generation *to;
    cw_submission submission;
    CW_VEC(cw_resource_use) uses;
    CW_VEC(cw_dirty_variable *) left; /* behind */
    CW_VEC(pointer) pointers;
    cw_name_list *not_migrated;
} move;

static cw_status copy_bytes(move *m, const cw_variable *from, const cw_variable *to,
                            cw_range bytes) {
    const uint64_t size = bytes.end - bytes.begin;
    const cw_range source = cw_range_at(from->address + bytes.begin, size);
    const cw_range target = cw_range_at(to->address + bytes.begin, size);
    const void *known = cw_constant_cache_peek(&from->unit->constant_cache, source);
    if (known)
        cw_constant_cache_store(&to->unit->constant_cache,
                                (cw_constant_write){.range = target, .data = known});
    else
        cw_constant_cache_invalidate(&to->unit->constant_cache, target, CW_CACHE_STALE);
    m->submission.cost += CW_COST_CALL;
    return CW_CU(cuMemcpyDtoDAsync, target.begin, source.begin, size, m->submission.stream->handle);
}

static cw_status find_counterpart(const move *m, const char *name, const cw_name_result *old,
                                  cw_name_result *fresh) {
    CW_TRY(cw_generation_find_variable(m->to, name, fresh));
    if (strcmp(old->name, fresh->name) != 0 || fresh->chosen[0]->size != old->chosen[0]->size)
        return cw_fail(CW_E_MISMATCH,
                       "the name now means another variable, or one of another size");
    return CW_OK;
}

/* Where only the device knows the bytes, this waits for it. */
static cw_status read_address(const move *m, const cw_variable *variable, uint64_t offset,
                              uint64_t *out) {
    const cw_range range = cw_range_at(variable->address + offset, sizeof *out);
    const void *known = cw_constant_cache_peek(&variable->unit->constant_cache, range);
    if (!known)
        return cw_download(m->from->context, out, range.begin, sizeof *out);
    memcpy(out, known, sizeof *out);
    return CW_OK;
}

/* If it still points into the old pointee, or with `at_end` just past it, moves it to the new. */
static cw_status relocate(move *m, const pointer *p, bool at_end) {
    const cw_relocation link = p->link;
    cw_name_result old;
    cw_name_result fresh;
    uint64_t address;
    CW_TRY(read_address(m, p->from, link.offset, &address));
    const cw_status status = cw_generation_find_variable(m->from, link.pointee, &old);
    if (status != CW_OK)
        return status == CW_E_NO_MEMORY ? status : CW_OK;
    const uint64_t offset = address - cw_generation_variable(m->from, old.chosen[0])->address;
    if (at_end ? offset != old.chosen[0]->size : offset >= old.chosen[0]->size)
        return CW_OK;
    CW_TRY_AT(find_counterpart(m, link.pointee, &old, &fresh), "it points to '%s'", link.pointee);

    const cw_variable *pointee = cw_generation_variable(m->to, fresh.chosen[0]);
    const cw_range place = cw_range_at(p->to->address + link.offset, sizeof address);
    address = pointee->address + offset;
    cw_constant_cache_store(&p->to->unit->constant_cache,
                            (cw_constant_write){.range = place, .data = &address});
    cw_constant_cache_invalidate(&pointee->unit->constant_cache,
                                 cw_range_at(pointee->address, pointee->code->size),
                                 CW_CACHE_VOLATILE);
    return cw_submission_upload(&m->submission, NULL, place.begin, &address, sizeof address);
}

static cw_status migrate_copy(move *m, const cw_dirty_variable *variable, const cw_variable *from,
                              const cw_variable *to) {
    for (size_t i = 0; i < variable->bytes.count; i++)
        CW_TRY(copy_bytes(m, from, to, variable->bytes.items[i]));
    for (size_t i = 0; i < variable->relocations.count; i++)
        CW_TRY(cw_vec_push(&m->pointers,
                           (pointer){variable->name, from, to, variable->relocations.items[i]}));
    return CW_OK;
}

/* Under "name@*" the new code may have more copies, and those get the first one's bytes. */
static cw_status migrate_variable(move *m, cw_dirty_variable *variable) {
    cw_name_result old;
    cw_name_result fresh;
    CW_TRY(cw_generation_find_variable(m->from, variable->name, &old));
    const cw_status status = find_counterpart(m, variable->name, &old, &fresh);
    if (status == CW_E_NO_MEMORY)
        return status;
    if (status != CW_OK || cw_generation_has_fixed(m->to, &fresh)) {
        if (status != CW_E_NOT_FOUND)
            CW_TRY(cw_vec_push(m->not_migrated, variable->name));
        return cw_vec_push(&m->left, variable);
    }
    cw_warnings_note_write(m->to, &fresh);
    for (size_t i = 0; m->submission.stream && i < fresh.chosen_count; i++)
        CW_TRY(migrate_copy(
            m, variable, cw_generation_variable(m->from, old.chosen[i < old.chosen_count ? i : 0]),
            cw_generation_variable(m->to, fresh.chosen[i])));
    return CW_OK;
}

/* Pointers come last, since several parcels may cover one. A variable's end may be the start of
 * another, which then wins. */
static cw_status migrate_variables(move *m, cw_write_log *write_log) {
    for (size_t i = 0; i < write_log->variables.count; i++)
        if (write_log->variables.items[i].bytes.count)
            CW_TRY(migrate_variable(m, &write_log->variables.items[i]));
    for (int at_end = 1; at_end >= 0; at_end--)
        for (size_t i = 0; i < m->pointers.count; i++)
            CW_TRY_AT(relocate(m, &m->pointers.items[i], at_end), "variable '%s'",
                      m->pointers.items[i].name);
    return CW_OK;
}

static cw_status use_units(move *m, cw_generation *generation, cw_use_mode mode) {
    for (size_t i = 0; i < generation->unit_count; i++)
        if (generation->units[i].constants.count || generation->units[i].globals.count)
            CW_TRY(cw_vec_push(&m->uses, (cw_resource_use){.hazards = &generation->units[i].hazards,
                                                           .mode = mode}));
    return CW_OK;
}

static cw_status migrate_on_device(move *m, cw_write_log *write_log) {
    CW_TRY(use_units(m, m->from, CW_RESOURCE_READ));
    CW_TRY(use_units(m, m->to, CW_RESOURCE_WRITE));
    m->submission =
        (cw_submission){.stream = m->to->context->transfers,
                        .uses = m->uses.items,
                        .use_count = cw_resource_uses_sort(m->uses.items, m->uses.count),
                        .cost = CW_COST_CALL};
    cw_status status = cw_submission_begin(&m->submission);
    if (status == CW_OK)
        status = migrate_variables(m, write_log);
    cw_fence_record(cw_submission_end(&m->submission));
    return status;
}

cw_status cw_write_log_migrate(cw_write_log *write_log, cw_generation *from, cw_generation *to,
                               cw_name_list *not_migrated) {
    move m = {.from = from, .to = to, .not_migrated = not_migrated};
    const cw_status status = to->context->handle && write_log->variables.count
                                 ? migrate_on_device(&m, write_log)
                                 : migrate_variables(&m, write_log);
    for (size_t i = 0; status == CW_OK && i < m.left.count; i++)
        cw_dirty_variable_clear(m.left.items[i]);
    cw_vec_free(&m.left);
    cw_vec_free(&m.pointers);
    cw_vec_free(&m.uses);
    return status;
}
