#include "lower/proof.h"

static bool is_same_launch(const cw_launch_values *a, const cw_launch_values *b) {
    return a->slice == b->slice && a->launch.shared_bytes == b->launch.shared_bytes &&
           memcmp(a->launch.grid, b->launch.grid, sizeof a->launch.grid) == 0 &&
           memcmp(a->launch.block, b->launch.block, sizeof a->launch.block) == 0 &&
           (!a->values.count ||
            memcmp(a->values.items, b->values.items, a->values.count * sizeof(cw_ptx_value)) == 0);
}

static cw_status find_bounds(cw_proof *proof, size_t base_count, cw_launch_values *now) {
    if (proof->bounds.count && is_same_launch(now, &proof->values))
        return CW_OK;
    proof->bounds.count = 0;
    CW_TRY(cw_vec_reserve(&proof->bounds, base_count + 1));
    CW_TRY(cw_ptx_bound(now->slice, &now->launch, proof->bounds.items));
    proof->bounds.count = base_count + 1;
    const cw_launch_values old = proof->values;
    proof->values = *now;
    *now = old;
    return CW_OK;
}

static bool is_within(cw_pointer_memory pointee, uint64_t alignment, cw_ptx_bounds bounds) {
    const cw_ptx_offsets nothing = {0, 0};
    const cw_limit *limit = pointee.limit;
    if (!limit)
        return !cw_ptx_offsets_exceed(cw_ptx_offsets_hull(bounds.read, bounds.written), nothing);

    /* A local starts at a multiple of any alignment that an instruction needs. */
    if (pointee.offset > limit->size ||
        (alignment && (limit->begin.offset + pointee.offset) % alignment))
        return false;
    const cw_ptx_offsets allowed = {-(int64_t)pointee.offset,
                                    (int64_t)(limit->size - pointee.offset)};
    return !cw_ptx_offsets_exceed(bounds.read, allowed) &&
           !cw_ptx_offsets_exceed(bounds.written, limit->is_writable ? allowed : nothing);
}

static bool holds_for(const cw_proof *proof, const cw_limits *limits, const cw_ptx_summary *summary,
                      const cw_ptx_pointer *pointer) {
    const size_t base = cw_find_only_base(summary, pointer->param, pointer->offset);
    if (base == summary->bases.count)
        return false;
    const cw_pointer_memory pointee = cw_limits_find(limits, pointer);

    /* If such a word is no address, the bounds do not cover the accesses that it is added to. */
    if (!pointee.limit && summary->bases.items[base].access_if_integer)
        return false;
    return is_within(pointee, pointer->alignment, proof->bounds.items[base]);
}

cw_status cw_prove_limits(cw_proof *proof, const cw_limits *limits, cw_launch_values *scratch,
                          bool *is_proved) {
    const cw_function *function = cw_kernel_node_function(limits->node);
    const cw_ptx_checked_kernel *checked = function->checked;
    const cw_ptx_summary *summary = &function->analysis->summary;
    *is_proved = false;
    if (!cw_analysis_is_complete(function->analysis) || summary->besides_handles.cause)
        return CW_OK;
    CW_TRY(cw_launch_values_read(limits->program, limits->node,
                                 &(cw_value_sources){.binds_inputs = true}, scratch));
    if (!scratch->slice)
        return CW_OK;
    CW_TRY(find_bounds(proof, summary->bases.count, scratch));
    for (size_t i = 0; i < checked->pointer_count; i++)
        if (checked->pointers[i].needs_proof &&
            !holds_for(proof, limits, summary, &checked->pointers[i]))
            return CW_OK;
    *is_proved = true;
    return CW_OK;
}

void cw_proof_free(cw_proof *proof) {
    cw_launch_values_free(&proof->values);
    cw_vec_free(&proof->bounds);
}
