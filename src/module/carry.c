#include "module/carry.h"

#include "driver/api.h"
#include "driver/buffer.h"
#include "module/oversight.h"
#include "module/rewrites.h"

#include <string.h>

/* A link of one copy of a variable. */
typedef struct pointer {
    const char *name;
    const cw_variable *from;
    const cw_variable *to;
    cw_link link;
} pointer;

typedef struct move {
    cw_load *from;
    cw_load *to;
    cw_submission submission;
    CW_VEC(cw_claim) claims;
    CW_VEC(cw_parcel *) left; /* behind */
    CW_VEC(pointer) pointers;
    cw_name_list *misfits;
} move;

static cw_status copy_bytes(move *m, const cw_variable *from, const cw_variable *to,
                            cw_range bytes) {
    const uint64_t size = bytes.end - bytes.begin;
    const cw_range source = cw_range_at(from->address + bytes.begin, size);
    const cw_range target = cw_range_at(to->address + bytes.begin, size);
    const void *known = cw_shadow_peek(&from->unit->shadow, source);
    if (known)
        cw_shadow_store(&to->unit->shadow, (cw_shadow_write){.range = target, .data = known});
    else
        cw_shadow_doubt(&to->unit->shadow, target, CW_DOUBT_UNTIL_WRITTEN);
    m->submission.cost += CW_COST_CALL;
    return CW_CU(cuMemcpyDtoDAsync, target.begin, source.begin, size, m->submission.stream->handle);
}

static cw_status find_counterpart(const move *m, const char *name, const cw_name_result *old,
                                  cw_name_result *fresh) {
    CW_TRY(cw_load_find_variable(m->to, name, fresh));
    if (strcmp(old->name, fresh->name) != 0 || fresh->chosen[0]->size != old->chosen[0]->size)
        return cw_fail(CW_E_MISMATCH,
                       "the name now means another variable, or one of another size");
    return CW_OK;
}

/* Where only the device knows the bytes, this waits for it. */
static cw_status read_address(const move *m, const cw_variable *variable, uint64_t offset,
                              uint64_t *out) {
    const cw_range range = cw_range_at(variable->address + offset, sizeof *out);
    const void *known = cw_shadow_peek(&variable->unit->shadow, range);
    if (!known)
        return cw_download(m->from->context, out, range.begin, sizeof *out);
    memcpy(out, known, sizeof *out);
    return CW_OK;
}

/* If it still points into the old pointee, or with `at_end` just past it, moves it to the new. */
static cw_status mend(move *m, const pointer *p, bool at_end) {
    const cw_link link = p->link;
    cw_name_result old;
    cw_name_result fresh;
    uint64_t address;
    CW_TRY(read_address(m, p->from, link.offset, &address));
    const cw_status status = cw_load_find_variable(m->from, link.pointee, &old);
    if (status != CW_OK)
        return status == CW_E_NO_MEMORY ? status : CW_OK;
    const uint64_t offset = address - cw_load_variable(m->from, old.chosen[0])->address;
    if (at_end ? offset != old.chosen[0]->size : offset >= old.chosen[0]->size)
        return CW_OK;
    CW_TRY_AT(find_counterpart(m, link.pointee, &old, &fresh), "it points to '%s'", link.pointee);

    const cw_variable *pointee = cw_load_variable(m->to, fresh.chosen[0]);
    const cw_range place = cw_range_at(p->to->address + link.offset, sizeof address);
    address = pointee->address + offset;
    cw_shadow_store(&p->to->unit->shadow, (cw_shadow_write){.range = place, .data = &address});
    cw_shadow_doubt(&pointee->unit->shadow, cw_range_at(pointee->address, pointee->code->size),
                    CW_DOUBT_FOR_GOOD);
    return cw_submission_upload(&m->submission, NULL, place.begin, &address, sizeof address);
}

static cw_status carry_copy(move *m, const cw_parcel *parcel, const cw_variable *from,
                            const cw_variable *to) {
    for (size_t i = 0; i < parcel->bytes.count; i++)
        CW_TRY(copy_bytes(m, from, to, parcel->bytes.items[i]));
    for (size_t i = 0; i < parcel->links.count; i++)
        CW_TRY(
            cw_vec_push(&m->pointers, (pointer){parcel->name, from, to, parcel->links.items[i]}));
    return CW_OK;
}

/* Under "name@*" the new code may have more copies, and those get the first one's bytes. */
static cw_status carry_parcel(move *m, cw_parcel *parcel) {
    cw_name_result old;
    cw_name_result fresh;
    CW_TRY(cw_load_find_variable(m->from, parcel->name, &old));
    const cw_status status = find_counterpart(m, parcel->name, &old, &fresh);
    if (status == CW_E_NO_MEMORY)
        return status;
    if (status != CW_OK || cw_load_has_fixed(m->to, &fresh)) {
        if (status != CW_E_NOT_FOUND)
            CW_TRY(cw_vec_push(m->misfits, parcel->name));
        return cw_vec_push(&m->left, parcel);
    }
    cw_oversight_note_write(m->to, &fresh);
    for (size_t i = 0; m->submission.stream && i < fresh.chosen_count; i++)
        CW_TRY(carry_copy(m, parcel,
                          cw_load_variable(m->from, old.chosen[i < old.chosen_count ? i : 0]),
                          cw_load_variable(m->to, fresh.chosen[i])));
    return CW_OK;
}

/* Pointers come last, since several parcels may cover one. A variable's end may be the start of
 * another, which then wins. */
static cw_status carry_parcels(move *m, cw_cargo *cargo) {
    for (size_t i = 0; i < cargo->parcels.count; i++)
        if (cargo->parcels.items[i].bytes.count)
            CW_TRY(carry_parcel(m, &cargo->parcels.items[i]));
    for (int at_end = 1; at_end >= 0; at_end--)
        for (size_t i = 0; i < m->pointers.count; i++)
            CW_TRY_AT(mend(m, &m->pointers.items[i], at_end), "variable '%s'",
                      m->pointers.items[i].name);
    return CW_OK;
}

static cw_status claim_units(move *m, cw_load *load, cw_claim_mode mode) {
    for (size_t i = 0; i < load->unit_count; i++)
        if (load->units[i].constants.count || load->units[i].globals.count)
            CW_TRY(
                cw_vec_push(&m->claims, (cw_claim){.usage = &load->units[i].usage, .mode = mode}));
    return CW_OK;
}

static cw_status carry_on_device(move *m, cw_cargo *cargo) {
    CW_TRY(claim_units(m, m->from, CW_CLAIM_READ));
    CW_TRY(claim_units(m, m->to, CW_CLAIM_WRITE));
    m->submission = (cw_submission){.stream = m->to->context->transfers,
                                    .claims = m->claims.items,
                                    .claim_count = cw_claims_sort(m->claims.items, m->claims.count),
                                    .cost = CW_COST_CALL};
    cw_status status = cw_submission_begin(&m->submission);
    if (status == CW_OK)
        status = carry_parcels(m, cargo);
    cw_point_mark(cw_submission_end(&m->submission));
    return status;
}

cw_status cw_cargo_carry(cw_cargo *cargo, cw_load *from, cw_load *to, cw_name_list *misfits) {
    move m = {.from = from, .to = to, .misfits = misfits};
    const cw_status status = to->context->handle && cargo->parcels.count
                                 ? carry_on_device(&m, cargo)
                                 : carry_parcels(&m, cargo);
    for (size_t i = 0; status == CW_OK && i < m.left.count; i++)
        cw_parcel_clear(m.left.items[i]);
    cw_vec_free(&m.left);
    cw_vec_free(&m.pointers);
    cw_vec_free(&m.claims);
    return status;
}
