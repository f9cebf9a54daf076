#include "exec/resource_set.h"

#include "driver/buffer.h"
#include "module/warnings.h"

/* Neighbouring nodes mostly use the same resources, and what is left out need not be sorted. */
static cw_status use(cw_resource_set *set, cw_hazards *hazards, cw_use_mode mode) {
    enum { RECENT = 8 };
    for (size_t back = 1; back <= RECENT && back <= set->uses.count; back++) {
        const cw_resource_use *earlier = &set->uses.items[set->uses.count - back];
        if (earlier->hazards == hazards && earlier->mode >= mode)
            return CW_OK;
    }
    return cw_vec_push(&set->uses, (cw_resource_use){.hazards = hazards, .mode = mode});
}

static size_t find_unit(const cw_resource_set *set, const cw_unit *unit) {
    size_t at = 0;
    while (at < set->units.count && set->units.items[at].unit != unit)
        at++;
    return at;
}

bool cw_resource_set_has_unit(const cw_resource_set *set, const cw_unit *unit) {
    return find_unit(set, unit) < set->units.count;
}

static cw_status use_unit(cw_resource_set *set, cw_unit *unit, bool writes, cw_unit_use **out) {
    CW_TRY(use(set, &unit->hazards, writes ? CW_RESOURCE_WRITE : CW_RESOURCE_READ));
    const size_t at = find_unit(set, unit);
    if (at == set->units.count) {
        CW_TRY(cw_vec_push(&set->units, (cw_unit_use){.unit = unit}));
        cw_retain(unit->generation);
    }
    *out = &set->units.items[at];
    return CW_OK;
}

/* Whether later work, which does not name the memory, could come by its address. */
static bool reveals_address(const cw_access *access) {
    return access->is_stored || access->escapes;
}

static void reveal(cw_usage *usage, bool is_stored) {
    if (is_stored)
        cw_usage_expose(usage);
    else if (!usage->has_escaped)
        usage->has_escaped = true;
}

static cw_status add_buffer(cw_resource_set *set, const cw_access *access) {
    cw_usage *usage = access->owner == CW_OWNER_USAGE ? access->of.usage : access->of.buffer->usage;
    if (reveals_address(access))
        reveal(usage, access->is_stored);
    const size_t count = set->uses.count;
    CW_TRY(cw_vec_reserve(&set->recognized, access->owner == CW_OWNER_USAGE));
    CW_TRY(use(set, &usage->hazards, CW_RESOURCE_KEEP));
    if (access->owner == CW_OWNER_USAGE && set->uses.count > count)
        cw_vec_put(&set->recognized, cw_retain(usage));
    return CW_OK;
}

/* The node being added. */
typedef struct addition {
    const cw_program *program;
    const cw_graph_node *node;
    const void *value;
    bool is_hoisted;
    bool runs;
} addition;

/* Whether device code that we cannot follow may come to write through the address. cw_in promises
 * that none does, and is trusted unless the kernel is seen to store the address. */
static bool escapes_to_writers(const cw_graph_node *node, const cw_access *access) {
    return access->escapes &&
           (cw_access_may_write(access) || (access->is_stored && node->type == &cw_kernel_node));
}

/* Values too small to hold an address are not worth following. Only the device knows whether a body
 * has run, so the host keeps the earlier value, as one that may still be there. */
static cw_status add_change(cw_unit_use *entry, const cw_access *access, const addition *added) {
    const cw_variable *variable = access->of.variable;
    const size_t size = access->range.end - access->range.begin;
    cw_variable_change change = {
        variable, {.range = cw_access_changed_range(added->node, access)}, CW_CACHE_STALE};
    if (escapes_to_writers(added->node, access)) {
        change.validity = CW_CACHE_VOLATILE;
    } else if (size >= CW_WORD && cw_variable_is_searched(variable) && !added->node->in_body &&
               cw_access_written_value(added->program, added->node, access)) {
        if (!added->runs)
            return CW_OK;
        change.write.data = added->value;
        change.validity = CW_CACHE_VALID;
        entry->changed_bytes += size;
    }
    if (change.write.data ||
        cw_constant_cache_covers(&variable->unit->constant_cache, change.write.range))
        return cw_vec_push(&entry->changes, change);
    return CW_OK;
}

static cw_status add_access(cw_resource_set *set, const cw_access *access, const addition *added) {
    if (access->through_input && reveals_address(access))
        CW_TRY(cw_vec_push(&set->revealed_inputs,
                           (cw_revealed_input){access->given->as.input->index, access->is_stored}));
    if (access->owner == CW_OWNER_USAGE ||
        (access->owner == CW_OWNER_BUFFER && !access->through_input))
        return add_buffer(set, access);
    set->locals_escape |= access->owner == CW_OWNER_LOCAL && reveals_address(access);
    cw_unit *unit = cw_access_unit(access);
    if (!unit)
        return CW_OK;
    if (access->route == CW_VIA_UNIDENTIFIED)
        return use(set, &unit->unidentified->hazards, CW_RESOURCE_KEEP);
    if (access->is_stored)
        atomic_store(&unit->exposed, true);

    /* A hoisted constant becomes a write only in the launches where it changes something. */
    const bool is_hoisted = added->is_hoisted && access->route == CW_VIA_TARGET;
    const bool writes = !is_hoisted && cw_access_may_write(access);
    cw_unit_use *entry;
    CW_TRY(use_unit(set, unit, writes, &entry));
    if (access->owner == CW_OWNER_UNIT) {
        entry->function = entry->function ? entry->function : access->of.function;
        return CW_OK;
    }
    if (is_hoisted) {
        const cw_constant_write write = {.range = access->range, .data = added->value};
        return added->runs ? cw_vec_push(&entry->hoisted, write) : CW_OK;
    }
    return writes || escapes_to_writers(added->node, access) ? add_change(entry, access, added)
                                                             : CW_OK;
}

cw_status cw_resource_set_add(cw_resource_set *set, const cw_program *program,
                              const cw_graph_node *node, const void *value, bool is_hoisted) {
    set->accesses.count = 0;
    CW_TRY(cw_node_accesses(program, node, &set->accesses));
    /* It matters only for the nodes that write variables by name, which kernels do not. */
    const bool runs = node->type != &cw_kernel_node && cw_node_can_run(program, node);
    const addition added = {program, node, value, is_hoisted, runs};
    for (size_t i = 0; i < set->accesses.count; i++) {
        const cw_access *access = &set->accesses.items[i];
        CW_TRY(add_access(set, access, &added));
        if (runs && access->by_name) {
            cw_named_write write;
            write.symbol = cw_access_named_write(program, node, access, &write.written);
            CW_TRY(cw_vec_push(&set->unlogged, write));
        }
    }
    return CW_OK;
}

static void sort_uses(cw_resource_set *set) {
    set->uses.count = cw_resource_uses_sort(set->uses.items, set->uses.count);
    set->signature = 0;
    for (size_t i = 0; i < set->uses.count; i++)
        set->signature = set->signature * 1000003 + (uintptr_t)set->uses.items[i].hazards;
}

static int compare_writes(const void *a, const void *b) {
    return cw_compare(((const cw_constant_write *)a)->range.begin,
                      ((const cw_constant_write *)b)->range.begin);
}

void cw_resource_set_seal(cw_resource_set *set) {
    sort_uses(set);
    for (size_t i = 0; i < set->units.count; i++) {
        cw_unit_use *entry = &set->units.items[i];
        if (entry->hoisted.count)
            qsort(entry->hoisted.items, entry->hoisted.count, sizeof(cw_constant_write),
                  compare_writes);
    }
}

cw_status cw_resource_set_bind(cw_resource_set *set, const cw_program *program,
                               const cw_inputs *inputs) {
    CW_TRY(cw_vec_reserve(&set->uses, inputs->count));
    size_t kept = 0;
    for (size_t i = 0; i < set->uses.count; i++)
        if (set->uses.items[i].mode != CW_RESOURCE_BOUND)
            set->uses.items[kept++] = set->uses.items[i];
    set->uses.count = kept;
    for (size_t i = 0; i < inputs->count; i++) {
        const cw_operand *value = &program->values.items[i];
        if (value->kind == CW_VALUE_BUFFER && inputs->settings[i].users.count)
            cw_vec_put(&set->uses, (cw_resource_use){.hazards = &value->as.buffer->usage->hazards,
                                                     .mode = CW_RESOURCE_BOUND});
    }
    sort_uses(set);
    for (size_t i = 0; i < set->revealed_inputs.count; i++) {
        const cw_revealed_input input = set->revealed_inputs.items[i];
        const cw_operand *value = &program->values.items[input.index];
        if (value->kind == CW_VALUE_BUFFER)
            reveal(value->as.buffer->usage, input.is_stored);
    }
    return CW_OK;
}

void cw_resource_set_clear(cw_resource_set *set) {
    for (size_t i = 0; i < set->units.count; i++) {
        cw_vec_free(&set->units.items[i].hoisted);
        cw_vec_free(&set->units.items[i].changes);
        cw_release(set->units.items[i].unit->generation);
    }
    while (set->recognized.count)
        cw_release(set->recognized.items[--set->recognized.count]);
    set->units.count = set->uses.count = set->unlogged.count = set->revealed_inputs.count = 0;
}

void cw_resource_set_free(cw_resource_set *set) {
    cw_resource_set_clear(set);
    cw_vec_free(&set->units);
    cw_vec_free(&set->uses);
    cw_vec_free(&set->unlogged);
    cw_vec_free(&set->recognized);
    cw_vec_free(&set->revealed_inputs);
    cw_vec_free(&set->accesses);
}

const cw_function *cw_resource_set_pending_warning(const cw_resource_set *set) {
    const cw_function *pending = NULL;
    for (size_t i = 0; !pending && i < set->units.count; i++)
        pending = cw_pending_warning(set->units.items[i].function);
    return pending;
}
