#include "plan/extents.h"

#include "driver/buffer.h"
#include "graph/layout.h"

/* An index that is loaded from memory is bounded only by its type, and so by more than this. */
#define FARTHEST_OVERRUN (INT64_C(1) << 30)

typedef struct cw_base_extent {
    cw_ptx_offsets touched; /* read or written */

    /* Of the latest slice that the base was given; a size of -1 stands for none. */
    int64_t size;
    cw_ptx_offsets limits;
} base_extent;

/* A launch's values follow it in the key. It has no padding. */
typedef struct key_head {
    const cw_ptx_slice *slice;
    uint32_t grid[3];
    uint32_t block[3];
    uint64_t shared_bytes;
} key_head;

/* ---- Launches -------------------------------------------------------------------------------- */

static cw_status make_key(cw_extents *extents) {
    const cw_launch_values *values = &extents->values;
    key_head head = {.slice = values->slice};
    if (cw_ptx_slice_reads_shared_bytes(values->slice))
        head.shared_bytes = values->launch.shared_bytes;
    memcpy(head.grid, values->launch.grid, sizeof head.grid);
    memcpy(head.block, values->launch.block, sizeof head.block);
    extents->key.count = 0;
    CW_TRY(cw_vec_append(&extents->key, (const unsigned char *)&head, sizeof head));
    return cw_vec_append(&extents->key, (const unsigned char *)values->values.items,
                         values->values.count * sizeof(cw_ptx_value));
}

/* Gives the index of the first base of the launch in `extents->values`. */
static cw_status find_launch(cw_extents *extents, size_t base_count, size_t *out) {
    CW_TRY(make_key(extents));
    if (cw_map_get(&extents->launches, extents->key.items, extents->key.count, out))
        return CW_OK;

    const void *key = cw_arena_copy(&extents->keys, extents->key.items, extents->key.count);
    if (!key)
        return CW_E_NO_MEMORY;
    CW_TRY(cw_vec_reserve(&extents->bounds, base_count + 1));
    CW_TRY(cw_vec_reserve(&extents->bases, base_count));
    const cw_ptx_bounds *bounds = extents->bounds.items;
    CW_TRY(cw_ptx_bound(extents->values.slice, &extents->values.launch, extents->bounds.items));
    *out = extents->bases.count;
    for (size_t i = 0; i < base_count; i++)
        cw_vec_put(
            &extents->bases,
            (base_extent){cw_ptx_offsets_hull(bounds[i].read, bounds[i].written), .size = -1});
    return cw_map_put(&extents->launches, key, extents->key.count, *out);
}

/* ---- Entries --------------------------------------------------------------------------------- */

/* The part of `limits` that lies at these offsets from an address. */
static cw_range range_at(uint64_t address, cw_ptx_offsets offsets, cw_range limits) {
    const int64_t least = (int64_t)(limits.begin - address);
    const int64_t most = (int64_t)(limits.end - address);
    const int64_t begin = offsets.begin > least ? offsets.begin : least;
    const int64_t end = offsets.end < most ? offsets.end : most;
    return begin < end ? (cw_range){address + (uint64_t)begin, address + (uint64_t)end}
                       : (cw_range){address, address};
}

/* The memory that an argument is a part of. For raw memory, its size is not known. */
static cw_range whole_of(const cw_access *access) {
    switch (access->owner) {
    case CW_OWNER_BUFFER:
        return cw_range_at(access->of.buffer->address, access->of.buffer->size);
    case CW_OWNER_VARIABLE:
        return cw_variable_range(access->of.variable);
    case CW_OWNER_LOCAL:
        return cw_range_at(access->of.local->address, access->of.local->size);
    default:
        return (cw_range){1, CW_PLANNED_ADDRESSES};
    }
}

/* The argument or the member that holds the entry's address, and where in it that is. */
static const cw_operand *holder_of(const cw_graph_node *node, const cw_access *access,
                                   uint64_t *offset) {
    *offset = access->offset;
    return cw_operand_at(&node->operands[access->index], offset, CW_WORD);
}

/* Whether the entry is for an argument that is not an input, and is either memory or holds a
 * recognised address. Graph buffers are recognised by other addresses than planning gives them.
 * All of some memory, with a stated access, can neither shrink nor grow. */
static bool can_change(const cw_graph_node *node, const cw_access *access) {
    if (!access->inferred || access->is_indirect ||
        access->index >= cw_kernel_node_function(node)->code->param_count)
        return false;
    const cw_operand *operand = access->given;
    if (access->route == CW_VIA_RECOGNIZED)
        return holder_of(node, access, &(uint64_t){0})->kind != CW_VALUE_INPUT &&
               access->owner != CW_OWNER_LOCAL;
    return access->route == CW_VIA_OPERAND && access->range.begin &&
           !cw_operand_needs_binding(operand) &&
           !(operand->access && cw_range_holds(access->range, whole_of(access)));
}

size_t cw_find_only_base(const cw_ptx_summary *summary, uint32_t param, uint32_t offset) {
    size_t found = summary->bases.count;
    for (size_t i = 0; i < summary->bases.count; i++) {
        const cw_ptx_location *at = &summary->bases.items[i].location;
        if (at->space != CW_PTX_PARAM || at->index != param ||
            !cw_ranges_overlap(cw_range_at(at->offset, at->size), cw_range_at(offset, CW_WORD)))
            continue;
        if (found < i || at->offset != offset || at->size != CW_WORD)
            return summary->bases.count;
        found = i;
    }
    return found;
}

static bool is_pointer(const cw_ptx_summary *summary, const cw_ptx_location *location) {
    for (size_t i = 0; i < summary->bases.count; i++) {
        const cw_ptx_base *base = &summary->bases.items[i];
        const cw_ptx_location *at = &base->location;
        if (base->kind == CW_PTX_BASE_POINTER && !base->may_be_integer &&
            at->space == location->space && at->index == location->index &&
            at->offset == location->offset &&
            (at->space == CW_PTX_PARAM || strcmp(at->name, location->name) == 0))
            return true;
    }
    return false;
}

/* Whether no value that may be a count is an input or a constant. */
static bool knows_sizes(const cw_launch_values *values, const cw_graph_node *node) {
    const cw_ptx_summary *summary = &cw_kernel_node_function(node)->analysis->summary;
    size_t count;
    const cw_ptx_location *inputs = cw_ptx_slice_inputs(values->slice, &count);
    for (size_t i = 0; i < count; i++)
        if (values->values.items[i].kind == CW_PTX_VALUE_UNKNOWN &&
            !is_pointer(summary, &inputs[i]))
            return false;
    return true;
}

/* Finds how far a slice must grow. Bounds can be loose, as for a loop that prefetches under a
 * guard, so it takes a thread that can leave the slice. None can be found where a count is not
 * known. Then a bound below the slice is still believed, but one above it may only show spare
 * threads. */
static cw_status find_limits(const cw_launch_values *values, const cw_graph_node *node, size_t base,
                             int64_t size, base_extent *extent) {
    if (extent->size == size)
        return CW_OK;
    const cw_ptx_offsets touched = extent->touched;
    const bool goes_below = touched.begin < 0 && touched.begin > -FARTHEST_OVERRUN;
    const bool goes_above = touched.end > size && touched.end - size < FARTHEST_OVERRUN;
    cw_ptx_offsets limits = {0, size};
    cw_ptx_witness witness = {0};
    if (goes_below || goes_above)
        CW_TRY(cw_ptx_find_possible_access(values->slice, &values->launch, base, CW_ACCESS_BOTH,
                                           limits, &witness));
    if (goes_below && (witness.found || !knows_sizes(values, node)))
        limits.begin = touched.begin;
    if (goes_above && witness.found)
        limits.end = touched.end;
    extent->size = size;
    extent->limits = limits;
    return CW_OK;
}

static cw_status fit_entry(const cw_launch_values *values, const cw_graph_node *node, size_t base,
                           base_extent *extent, bool may_narrow, cw_access *access) {
    const cw_range given = access->range;
    if (access->route == CW_VIA_RECOGNIZED) {
        uint64_t offset;
        const cw_operand *holder = holder_of(node, access, &offset);
        const uint64_t address = cw_word_at(cw_operand_bytes(holder), offset);
        access->range = may_narrow ? range_at(address, extent->touched, given) : given;
        return CW_OK;
    }
    cw_range limits = given;
    const cw_range whole = whole_of(access);
    if (!cw_range_holds(given, whole)) {
        CW_TRY(find_limits(values, node, base, (int64_t)(given.end - given.begin), extent));
        limits = range_at(given.begin, extent->limits, cw_ranges_hull(whole, given));
    }
    access->range = range_at(given.begin, extent->touched, limits);
    if (!may_narrow || access->given->access) /* an access that was stated is kept */
        access->range = cw_ranges_hull(access->range, given);
    return CW_OK;
}

cw_status cw_node_extents(cw_extents *extents, const cw_program *program, const cw_graph_node *node,
                          cw_access_list *list) {
    size_t at = list->count;
    CW_TRY(cw_node_accesses(program, node, list));
    if (node->type != &cw_kernel_node)
        return CW_OK;
    while (at < list->count && !can_change(node, &list->items[at]))
        at++;
    if (at == list->count)
        return CW_OK;
    CW_TRY(cw_launch_values_read(program, node, &(cw_value_sources){0}, &extents->values));
    if (!extents->values.slice)
        return CW_OK;

    const cw_ptx_summary *summary = &cw_kernel_node_function(node)->analysis->summary;
    const bool may_narrow = cw_kernel_node_is_understood(node);
    size_t first;
    CW_TRY(find_launch(extents, summary->bases.count, &first));
    for (cw_access *access = &list->items[at]; access < cw_vec_end(list); access++) {
        const size_t base = can_change(node, access)
                                ? cw_find_only_base(summary, access->index, access->offset)
                                : SIZE_MAX;
        if (base < summary->bases.count)
            CW_TRY(fit_entry(&extents->values, node, base, &extents->bases.items[first + base],
                             may_narrow && !summary->bases.items[base].escapes, access));
    }
    return CW_OK;
}

void cw_extents_free(cw_extents *extents) {
    cw_launch_values_free(&extents->values);
    cw_vec_free(&extents->key);
    cw_map_free(&extents->launches);
    cw_arena_free(&extents->keys);
    cw_vec_free(&extents->bases);
    cw_vec_free(&extents->bounds);
}
