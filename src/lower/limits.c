#include "lower/limits.h"

#include "graph/layout.h"
#include "module/analysis.h"

/* ---- A node's memory ---- */

/* An allocation's address stays in a constant after its free node. */
static bool exists_for(const cw_program *program, const cw_local *local, cw_node id) {
    if (local->kind != CW_VALUE_ALLOCATION)
        return true;
    while (--id) {
        const cw_graph_node *node = cw_program_node(program, id);
        if (cw_node_is_alloc_or_free(node) && node->operands->as.local->index == local->index)
            return node->type == &cw_alloc_node;
    }
    return false;
}

/* Memory that is not an argument may be where kernels cannot go, such as pageable memory. */
static cw_status try_to_reach(cw_locator *locator, const cw_operand *memory, bool *out) {
    cw_address address;
    cw_error_keep(true);
    const cw_status status = cw_locate_for_device(locator, memory, &address);
    cw_error_keep(false);
    *out = !cw_status_blames_values(status);
    if (status == CW_OK || !*out)
        return CW_OK;
    return cw_locate_for_device(locator, memory, &address); /* for the message */
}

static cw_status is_reachable(const cw_limits *limits, cw_locator *locator, const cw_access *access,
                              bool *out) {
    *out = access->owner != CW_OWNER_LOCAL || access->route != CW_VIA_POINTER ||
           exists_for(limits->program, access->of.local, limits->node->id);
    if (access->given) {
        const cw_operand memory = cw_operand_bind(limits->program, *access->given);
        *out &= cw_kind_is_memory(memory.kind); /* and not a CUarray */
        return *out ? try_to_reach(locator, &memory, out) : CW_OK;
    }
    if (access->owner != CW_OWNER_CALLER)
        return CW_OK;
    cw_operand raw = {.kind = CW_VALUE_DEVICE,
                      .as.bits = access->range.begin,
                      .size = access->range.end - access->range.begin};
    CW_TRY(try_to_reach(locator, &raw, out));
    raw.kind = CW_VALUE_HOST;
    return *out ? CW_OK : try_to_reach(locator, &raw, out);
}

/* The argument or the member that has a word, or NULL. `*offset` becomes relative to that. */
static const cw_operand *holder_of(const cw_graph_node *node, uint32_t param, uint64_t *offset) {
    const cw_operand *holder = cw_operand_at(&node->operands[param], offset, CW_WORD);
    return holder && *offset + CW_WORD <= cw_operand_width(holder) ? holder : NULL;
}

static bool is_writable(const cw_graph_node *node, const cw_access *access) {
    if (access->owner == CW_OWNER_VARIABLE && access->of.variable->code->space == CW_SPACE_CONSTANT)
        return false;
    if (access->route == CW_VIA_RECOGNIZED && access->index != CW_NO_OPERAND) {
        const cw_operand *holder = holder_of(node, access->index, &(uint64_t){access->offset});
        if (holder && !cw_operand_writes(*holder))
            return false;
    }
    return access->declared & CW_ACCESS_WRITE;
}

static uint32_t make_tag(cw_tag_kind kind, size_t index) {
    return (uint32_t)(kind + CW_TAG_KINDS * index);
}

/* `*part` goes through the node's parts, which come in the order of their entries. */
static uint32_t tag_of(const cw_graph_node *node, const cw_access *access, size_t *part) {
    if (access->route == CW_VIA_RECOGNIZED)
        return make_tag(CW_TAG_RECOGNIZED, access->index == CW_NO_OPERAND ? 0 : access->index + 1);
    if (access->route == CW_VIA_POINTER) {
        if (access->through_input)
            return make_tag(CW_TAG_STORED_INPUT, access->given->as.input->index);
        return access->owner == CW_OWNER_LOCAL
                   ? make_tag(CW_TAG_STORED_LOCAL, access->of.local->index)
                   : CW_TAG_STORED;
    }
    if (access->given == &node->operands[access->index])
        return make_tag(CW_TAG_VALUE, access->index);
    while (node->parts[*part].value != access->given || node->parts[*part].operand != access->index)
        ++*part;
    return make_tag(CW_TAG_VALUE, node->operand_count + *part);
}

static cw_address address_of(const cw_access *access) {
    if (access->owner != CW_OWNER_LOCAL)
        return (cw_address){.offset = access->range.begin};
    return (cw_address){.offset = access->range.begin - access->of.local->address,
                        .base = CW_BASE_LOCALS + access->of.local->index};
}

static cw_status list_accesses(cw_limits *limits) {
    const cw_graph_node *node = limits->node;
    limits->accesses.count = 0;
    CW_TRY(cw_node_accesses(limits->program, node, &limits->accesses));
    if (!cw_kernel_node_function(node)->checked->searches)
        return CW_OK;
    if (!limits->stored.program) {
        const cw_status status = cw_access_table_init(&limits->stored, limits->program);
        if (status != CW_OK)
            cw_limits_forget(limits);
        CW_TRY(status);
    }
    return cw_access_table_list_stored(&limits->stored, node->id, &limits->accesses);
}

cw_status cw_limits_list(cw_limits *limits, cw_locator *locator, const cw_graph_node *node) {
    limits->program = locator->program;
    limits->node = node;
    limits->list.count = 0;
    CW_TRY(list_accesses(limits));
    size_t part = 0;
    for (const cw_access *a = limits->accesses.items; a < cw_vec_end(&limits->accesses); a++) {
        bool is_given = a->owner != CW_OWNER_UNIT && cw_access_touches(a);
        if (is_given)
            CW_TRY(is_reachable(limits, locator, a, &is_given));
        if (is_given)
            CW_TRY(cw_vec_push(&limits->list,
                               (cw_limit){address_of(a), a->range.end - a->range.begin,
                                          is_writable(node, a), tag_of(node, a, &part), a}));
    }
    return CW_OK;
}

void cw_limits_forget(cw_limits *limits) {
    cw_access_table_free(&limits->stored);
    limits->stored = (cw_access_table){0};
}

void cw_limits_free(cw_limits *limits) {
    cw_access_table_free(&limits->stored);
    cw_vec_free(&limits->list);
    cw_vec_free(&limits->accesses);
}

/* ---- The memory of one pointer ---- */

/* A cw_device or cw_host of size 0 says no more than its address does. */
static bool names_its_memory(const cw_operand *value) {
    return cw_kind_is_memory(cw_operand_kind(value)) &&
           ((value->kind != CW_VALUE_DEVICE && value->kind != CW_VALUE_HOST) || value->size ||
            value->sliced);
}

bool cw_limits_follow_other_nodes(const cw_graph_node *node) {
    const cw_ptx_checked_kernel *checked = cw_kernel_node_function(node)->checked;
    bool follows = checked->searches;
    for (size_t i = 0; !follows && i < checked->pointer_count; i++) {
        const cw_ptx_pointer *pointer = &checked->pointers[i];
        const cw_operand *holder = holder_of(node, pointer->param, &(uint64_t){pointer->offset});
        follows = holder && !names_its_memory(holder);
    }
    return follows && !cw_kernel_node_has_uses(node);
}

/* Before there is an exec, a local has no address that a value could hold. */
static uint64_t offset_in(const cw_program *program, const cw_limit *limit, uint64_t address) {
    if (limit->begin.base == CW_BASE_NONE)
        return address - limit->begin.offset;
    if (!program->addresses)
        return UINT64_MAX;
    return address - program->addresses[limit->begin.base - CW_BASE_LOCALS] - limit->begin.offset;
}

static bool may_write_through(const cw_function *function, const cw_ptx_pointer *pointer) {
    const cw_ptx_summary *summary = &function->analysis->summary;
    bool writes = !cw_analysis_is_complete(function->analysis);
    for (const cw_ptx_base *base = summary->bases.items; base < cw_vec_end(&summary->bases); base++)
        writes |= base->location.space == CW_PTX_PARAM && base->location.index == pointer->param &&
                  pointer->offset - base->location.offset < base->location.size &&
                  base->access & CW_PTX_WRITE;
    return writes;
}

/* Of several pieces that hold an address, the best is one that does not merely end there, then one
 * that allows what the kernel does, and then the largest. */
static uint64_t rank(cw_pointer_memory pointee, bool writes) {
    const cw_limit *limit = pointee.limit;
    if (!limit || pointee.offset > limit->size)
        return 0;
    return (uint64_t)(pointee.offset < limit->size) << 63 |
           (uint64_t)(writes && limit->is_writable) << 62 | limit->size;
}

/* `start` is where the holder is in its argument. */
static bool may_be_pointee(const cw_graph_node *node, const cw_ptx_pointer *pointer,
                           const cw_operand *holder, uint64_t start, const cw_access *access) {
    const bool is_operand = access->route == CW_VIA_OPERAND;
    if (cw_operand_is_from_memory(holder))
        return is_operand && access->index == pointer->param && access->offset == start;
    if (is_operand)
        return access->index >= cw_kernel_node_function(node)->code->param_count;
    return access->route == CW_VIA_RECOGNIZED && access->index == pointer->param &&
           access->offset == pointer->offset;
}

static cw_pointer_memory find_by_address(const cw_limits *limits, const cw_ptx_pointer *pointer,
                                         const cw_operand *holder, uint64_t offset,
                                         uint64_t address) {
    const bool writes = may_write_through(cw_kernel_node_function(limits->node), pointer);
    cw_pointer_memory best = {0};
    cw_pointer_memory last = {0};
    size_t count = 0;
    for (const cw_limit *limit = limits->list.items; limit < cw_vec_end(&limits->list); limit++) {
        if (!may_be_pointee(limits->node, pointer, holder, pointer->offset - offset, limit->access))
            continue;
        count++;
        last = (cw_pointer_memory){.limit = limit,
                                   .offset = offset_in(limits->program, limit, address)};
        if (rank(last, writes) > rank(best, writes))
            best = last;
    }
    /* A derived pointer may lie outside its only memory, as that of a 1-based array does. */
    return !best.limit && count == 1 && cw_operand_is_from_memory(holder) ? last : best;
}

cw_pointer_memory cw_limits_find(const cw_limits *limits, const cw_ptx_pointer *pointer) {
    uint64_t offset = pointer->offset;
    const cw_operand *holder = holder_of(limits->node, pointer->param, &offset);
    if (!holder)
        return (cw_pointer_memory){0};
    const cw_operand value = cw_operand_bind(limits->program, *holder);
    if (!names_its_memory(&value)) {
        if (value.kind == CW_VALUE_UNSET)
            return (cw_pointer_memory){0};
        return find_by_address(limits, pointer, holder, offset,
                               cw_word_at(cw_operand_bytes(&value), offset));
    }
    for (const cw_limit *limit = limits->list.items; limit < cw_vec_end(&limits->list); limit++)
        if (limit->access->given == holder && limit->access->route == CW_VIA_OPERAND)
            return (cw_pointer_memory){.limit = limit};
    return (cw_pointer_memory){.is_empty = true};
}
