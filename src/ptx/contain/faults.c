#include "ptx/contain/sites.h"

/* Memory that is farther from an address than this says nothing about the mistake. */
#define FARTHEST_NEIGHBOUR (INT64_C(1) << 30)

static void destroy_sites(cw_object *object) {
    cw_ptx_sites *sites = (cw_ptx_sites *)object;
    cw_vec_free(&sites->sites);
    cw_vec_free(&sites->memory);
    cw_arena_free(&sites->arena);
}

cw_status cw_ptx_sites_create(cw_ptx_sites **out) {
    static _Atomic uint64_t count;
    *out = cw_object_create(sizeof **out, destroy_sites);
    if (!*out)
        return cw_fail_memory();
    (*out)->id = atomic_fetch_add(&count, 1) + 1;
    return CW_OK;
}

cw_status cw_ptx_name_memory(cw_ptx_sites *sites, cw_ptx_space space, cw_ptx_token name,
                             cw_ptx_named_memory *out) {
    *out = (cw_ptx_named_memory){.space = space};
    if (!name.length || space == CW_PTX_LOCAL)
        return CW_OK;
    out->symbol = cw_arena_text(&sites->arena, name.text, name.length);
    return out->symbol ? CW_OK : CW_E_NO_MEMORY;
}

cw_status cw_ptx_tag_memory(cw_ptx_sites *sites, cw_ptx_space space, cw_ptx_token name,
                            uint32_t *out) {
    cw_ptx_named_memory memory;
    CW_TRY(cw_ptx_name_memory(sites, space, name, &memory));
    *out = (uint32_t)CW_PTX_MAX_TAG + 1 + (uint32_t)sites->memory.count;
    return cw_vec_push(&sites->memory, memory);
}

/* ---- Explaining a record ---- */

static bool is_inside(const cw_ptx_fault *fault) {
    return (uint64_t)fault->offset <= fault->memory_size &&
           fault->memory_size - (uint64_t)fault->offset >= fault->size;
}

static void take_access(const cw_ptx_site *site, const cw_ptx_fault_record *record, size_t index,
                        cw_ptx_fault *out) {
    const cw_ptx_site_access *access = &site->accesses[index];
    out->ptx_line = access->place.ptx_line;
    out->line = access->place.line;
    out->file = access->place.file;
    out->address = record->address + access->offset;
    const uint64_t offset = out->address - record->begin;
    out->offset = site->has_short_addresses ? (int32_t)offset : (int64_t)offset;
}

static void name_nearest(const cw_ptx_sites *sites, uint32_t tag, cw_ptx_fault *out) {
    const size_t index = (size_t)tag - CW_PTX_MAX_TAG - 1;
    if (!tag || out->offset < -FARTHEST_NEIGHBOUR ||
        out->offset > (int64_t)out->memory_size + FARTHEST_NEIGHBOUR) {
        out->offset = 0;
        out->memory_size = 0;
    } else if (tag <= CW_PTX_MAX_TAG) {
        out->origin = CW_PTX_NEAR_REGION;
        out->tag = tag;
    } else if (index < sites->memory.count) {
        out->origin = CW_PTX_IN_VARIABLE;
        out->space = sites->memory.items[index].space;
        out->symbol = sites->memory.items[index].symbol;
    }
}

/* The last possibility is memory in another space than the instruction takes. */
static cw_fault_kind kind_inside(const cw_ptx_site *site, const cw_ptx_fault_record *record) {
    if (site->known.access & ~record->permits & CW_PTX_MAY_WRITE)
        return CW_FAULT_READ_ONLY;
    const uint64_t bits =
        record->address | (site->length_is_aligned ? record->length - site->known.size : 0);
    return bits % site->known.alignment ? CW_FAULT_MISALIGNED : CW_FAULT_OUT_OF_BOUNDS;
}

bool cw_ptx_explain_fault(const cw_ptx_sites *sites, const cw_ptx_fault_record *record,
                          cw_ptx_fault *out) {
    if (record->sites != sites->id || !record->site || record->site > sites->sites.count)
        return false;
    const cw_ptx_site *site = &sites->sites.items[record->site - 1];
    *out = site->known;
    if (out->kind)
        return true;
    out->size = record->length ? record->length : out->size;
    out->memory_size = record->size;
    for (size_t i = 0; i < site->access_count && !out->kind; i++) {
        take_access(site, record, i, out);
        out->kind = is_inside(out) ? 0 : CW_FAULT_OUT_OF_BOUNDS;
    }
    if (!out->kind) {
        take_access(site, record, 0, out);
        out->kind = kind_inside(site, record);
    }
    if (out->origin == CW_PTX_NEAR_NOTHING)
        name_nearest(sites, record->tag, out);
    return true;
}
