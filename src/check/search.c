/* Searches for witnesses, and the hashes that spare most launches from them. */
#include "base/map.h"
#include "check/kernel.h"

/* docs/debugging.md states these limits. */
enum { MAX_FRUITLESS_SEARCHES = 4, LARGE_SLICE = 500, MAX_SLOW_CHECKS = 32 };

/* ---- Hashes ---- */

/* A hash may be in any of this many slots. */
enum { WAYS = 8 };

static _Atomic uint64_t *slot_of(cw_recent_hashes *hashes, uint64_t hash, uint64_t way) {
    return &hashes->slots[(hash + way % WAYS) % CW_COUNT_OF(hashes->slots)];
}

static bool is_remembered(cw_recent_hashes *hashes, uint64_t hash) {
    for (unsigned way = 0; way < WAYS; way++)
        if (*slot_of(hashes, hash, way) == hash)
            return true;
    return false;
}

/* If no slot is free, what the first holds picks one at random. */
static void remember(cw_recent_hashes *hashes, uint64_t hash) {
    uint64_t way = 0;
    while (way < WAYS && *slot_of(hashes, hash, way))
        way++;
    *slot_of(hashes, hash, way < WAYS ? way : (hash ^ *slot_of(hashes, hash, 0)) >> 32) = hash;
}

static void add_to_hash(cw_kernel_check *k, const void *bytes, size_t size) {
    k->hash = (k->hash ^ cw_hash(bytes, size)) * 0x9e3779b97f4a7c15U;
    k->hash ^= k->hash >> 29;
}

/* ---- Searching ---- */

static int64_t code_of(cw_mistake mistake, uint8_t access) {
    return (int64_t)mistake.index << 16 | mistake.kind << 8 | access;
}

bool cw_ask(cw_kernel_check *k, cw_mistake mistake, uint8_t access, cw_ptx_offsets allowed) {
    if (!cw_mistake_matters(k->pass, mistake))
        return false;
    if (k->bounds)
        return true;
    const int64_t question[] = {code_of(mistake, access), allowed.begin, allowed.end};
    add_to_hash(k, question, sizeof question);
    k->question_count++;
    return false;
}

/* Bounds that come from the type of a loaded index are as good as none. */
static cw_ptx_offsets widen_if_far(cw_ptx_offsets touched, cw_ptx_offsets allowed) {
    const bool is_far_below = touched.begin < INT32_MIN && allowed.begin != INT64_MIN;
    const bool is_far_above = touched.end > allowed.end + INT32_MAX;
    return is_far_below || is_far_above ? (cw_ptx_offsets){INT64_MIN, INT64_MAX} : touched;
}

/* A value that is not known might rule out an access that memory seems to decide. */
static bool knows_all_values(const cw_launch_values *values) {
    for (size_t i = 0; i < values->values.count; i++)
        if (values->values.items[i].kind == CW_PTX_VALUE_UNKNOWN)
            return false;
    return true;
}

/* Where addresses depend on memory, the bounds are loose whatever the values, and each search is
 * long and finds nothing. So launches give up on bounds that have led to that a few times. */
cw_status cw_find_access(cw_kernel_check *k, cw_mistake mistake, uint8_t access,
                         cw_ptx_offsets allowed, cw_ptx_witness *out) {
    *out = (cw_ptx_witness){0};
    if ((access & CW_POSSIBLY && !knows_all_values(k->values)) ||
        !cw_ask(k, mistake, access, allowed))
        return CW_OK;
    const cw_ptx_bounds *bounds = &k->bounds[mistake.index];
    const cw_ptx_offsets touched = access & CW_PTX_READ ? bounds->read : bounds->written;
    if (!cw_ptx_offsets_exceed(touched, allowed))
        return CW_OK;

    const cw_ptx_offsets loose = widen_if_far(touched, allowed);
    const int64_t search[] = {code_of(mistake, access), loose.begin, loose.end};
    const uint64_t hash = cw_hash(search, sizeof search);
    cw_recent_hashes *fruitless = &k->analysis->checks->fruitless;
    uint64_t count = 0;
    while (count < MAX_FRUITLESS_SEARCHES && is_remembered(fruitless, hash + count))
        count++;
    if (count == MAX_FRUITLESS_SEARCHES && k->pass->time != CW_ON_REQUEST)
        return CW_OK;
    const cw_ptx_slice *slice = k->values->slice;
    const cw_ptx_launch *launch = &k->values->launch;
    if (access & CW_POSSIBLY)
        CW_TRY(cw_ptx_find_possible_access(slice, launch, mistake.index, access ^ CW_POSSIBLY,
                                           CW_NO_OFFSETS, out));
    else
        CW_TRY(cw_ptx_find_access(slice, launch, mistake.index, access, allowed, out));
    k->was_slow |= !out->found;
    if (!out->found && count < MAX_FRUITLESS_SEARCHES)
        remember(fruitless, hash + count);
    return CW_OK;
}

cw_status cw_find_outside(cw_kernel_check *k, cw_mistake mistake, cw_ptx_offsets allowed,
                          int64_t padded_end, cw_ptx_witness *out) {
    const int64_t end = allowed.end;
    CW_TRY(cw_find_access(k, mistake, CW_PTX_WRITE, allowed, out));
    while (!out->found) {
        CW_TRY(cw_find_access(k, mistake, CW_PTX_READ, allowed, out));
        if (!out->found || out->offsets.begin < allowed.begin || out->offsets.begin >= end ||
            out->offsets.end > padded_end || allowed.begin == end)
            break;
        allowed.end = out->offsets.end;
        out->found = false;
    }
    return CW_OK;
}

/* ---- The two runs ---- */

static void hash_launch(cw_kernel_check *k) {
    const cw_ptx_launch *launch = &k->values->launch;
    uint32_t shape[8] = {launch->shared_bytes, k->pass->time == CW_ON_REQUEST};
    memcpy(&shape[2], launch->grid, sizeof launch->grid);
    memcpy(&shape[5], launch->block, sizeof launch->block);
    add_to_hash(k, shape, sizeof shape);
    if (k->values->values.count)
        add_to_hash(k, launch->values, k->values->values.count * sizeof *launch->values);
}

/* A large slice or a fruitless search takes milliseconds. A program that only has a log must not
 * pay that in every launch, if its sizes keep changing. */
static bool has_cost_enough(const cw_kernel_check *k) {
    return k->pass->time == CW_AT_LAUNCH && !k->pass->program->context->strict &&
           k->analysis->checks->slow_count >= MAX_SLOW_CHECKS;
}

cw_status cw_run_kernel_checks(cw_kernel_check *k, cw_status (*checks)(cw_kernel_check *k)) {
    cw_kernel_checks *history = k->analysis->checks;
    k->hash = 1;
    CW_TRY(checks(k));
    hash_launch(k);
    if (!k->question_count || is_remembered(&history->passed, k->hash) || has_cost_enough(k))
        return CW_OK;

    cw_checks *kept = k->pass->checks;
    CW_TRY(cw_vec_reserve(&kept->bounds, k->analysis->summary.bases.count + 1));
    CW_TRY(cw_ptx_bound(k->values->slice, &k->values->launch, kept->bounds.items));
    k->bounds = kept->bounds.items;
    CW_TRY(checks(k));
    if (k->pass->time == CW_AT_LAUNCH &&
        (k->was_slow || cw_ptx_slice_size(k->values->slice) > LARGE_SLICE))
        history->slow_count++;
    if (!k->must_ask_again)
        remember(&history->passed, k->hash);
    return CW_OK;
}
