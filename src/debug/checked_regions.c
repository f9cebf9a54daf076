#include "debug/checked_regions.h"

#include "module/symbol.h"
#include "plan/access_table.h"

typedef struct lister {
    cw_checked_regions *list;
    const cw_program *program;
    cw_access_table table;
    CW_VEC(const cw_unit *) units;
    CW_VEC(cw_range) only_read; /* by the present node */
    cw_range *lives;            /* of each local, as node numbers */
} lister;

static cw_checked_area area_of_buffer(cw_buffer *buffer) {
    return (cw_checked_area){
        .whole = cw_range_at(buffer->address, buffer->size),
        .memory = {.kind = CW_VALUE_BUFFER, .as.buffer = buffer, .size = buffer->size},
        .freed_by = UINT32_MAX,
        .guarded = buffer->guard};
}

/* The host may be filling the rest of a pinned buffer. */
static cw_range surroundings(const cw_buffer *buffer, cw_range named) {
    const uint64_t margin = buffer->data ? 0 : CW_GUARD_SIZE;
    const uint64_t before = named.begin - buffer->address;
    const uint64_t after = buffer->address + buffer->size - named.end;
    return (cw_range){named.begin - (before < margin ? before : margin),
                      named.end + (after < margin ? after : margin)};
}

static cw_status add_operand(lister *l, const cw_access *access) {
    if (!cw_kind_is_memory(cw_operand_kind(access->given))) /* a CUarray cannot be watched */
        return CW_OK;
    cw_checked_area area = {.whole = access->range, .freed_by = UINT32_MAX};
    if (access->owner == CW_OWNER_BUFFER) {
        area = area_of_buffer(access->of.buffer);
    } else if (access->owner == CW_OWNER_VARIABLE) {
        area.whole = cw_variable_range(access->of.variable);
    } else if (access->owner == CW_OWNER_LOCAL) {
        const cw_local *local = access->of.local;
        area.whole = cw_range_at(local->address,
                                 local->counts ? cw_array_size(l->program, local) : local->size);
        area.guarded = true;
        if (local->kind == CW_VALUE_ALLOCATION) {
            area.allocated_by = (cw_node)l->lives[local->index].begin;
            area.freed_by = (cw_node)l->lives[local->index].end;
        }
    }
    area.watched = access->owner == CW_OWNER_BUFFER ? surroundings(access->of.buffer, access->range)
                                                    : area.whole;
    area.memory = *access->given;
    area.named = true;
    return area.whole.begin < area.whole.end ? cw_vec_push(&l->list->areas, area) : CW_OK;
}

static cw_status add_unit(lister *l, const cw_unit *unit) {
    for (size_t i = 0; i < l->units.count; i++)
        if (l->units.items[i] == unit)
            return CW_OK;
    for (size_t i = 0; i < unit->variable_count; i++) {
        const cw_variable *variable = &unit->variables[i];
        const cw_range whole = cw_variable_range(variable);
        if (variable->address && variable->code->size && variable->code->space != CW_SPACE_CONSTANT)
            CW_TRY(cw_vec_push(&l->list->areas, (cw_checked_area){.whole = whole,
                                                                  .watched = whole,
                                                                  .variable = variable,
                                                                  .freed_by = UINT32_MAX,
                                                                  .named = true}));
    }
    return cw_vec_push(&l->units, unit);
}

/* A node that is ordered against all others may write anything but what it says it only reads. */
static cw_status allow_the_rest(lister *l) {
    l->only_read.count = 0;
    for (size_t i = 0; i < l->table.own_count; i++) {
        const cw_access *access = &l->table.entries.items[i];
        if (access->given && access->declared == CW_ACCESS_READ && cw_access_touches(access))
            CW_TRY(cw_vec_push(&l->only_read, access->range));
    }
    const size_t count = cw_ranges_merge(l->only_read.items, l->only_read.count, 0);
    for (size_t i = 0; i <= count; i++)
        CW_TRY(cw_vec_push(&l->list->allowed,
                           (cw_range){i ? l->only_read.items[i - 1].end : 0,
                                      i < count ? l->only_read.items[i].begin : UINT64_MAX}));
    return CW_OK;
}

static cw_status add_allowed(lister *l) {
    if (l->table.barrier)
        CW_TRY(allow_the_rest(l));
    for (size_t i = 0; i < l->table.entries.count; i++) {
        const cw_access *access = &l->table.entries.items[i];
        if (access->declared & CW_ACCESS_WRITE && cw_access_touches(access))
            CW_TRY(cw_vec_push(&l->list->allowed, access->range));
    }
    return CW_OK;
}

static cw_status add_node(lister *l, cw_node id) {
    const cw_graph_node *node = cw_program_node(l->program, id);
    if (cw_node_is_inlined(node) || !cw_node_can_run(l->program, node))
        return CW_OK;
    CW_TRY(cw_access_table_list(&l->table, id));
    for (size_t i = 0; i < l->table.own_count; i++) {
        const cw_access *access = &l->table.entries.items[i];
        if (access->given)
            CW_TRY(add_operand(l, access));
        else if (access->owner == CW_OWNER_UNIT)
            CW_TRY(add_unit(l, cw_access_unit(access)));
    }
    return cw_node_runs_user_code(node) ? add_allowed(l) : CW_OK;
}

static void note_lives(lister *l) {
    for (cw_node id = 1; id <= l->program->nodes.count; id++) {
        const cw_graph_node *node = cw_program_node(l->program, id);
        if (node->type == &cw_alloc_node)
            l->lives[node->operands->as.local->index] = (cw_range){id, UINT32_MAX};
        else if (node->type == &cw_free_node)
            l->lives[node->operands->as.local->index].end = id;
    }
}

/* Of those that begin together, one that holds the others comes first. */
static int compare_areas(const void *a, const void *b) {
    const cw_checked_area *x = a;
    const cw_checked_area *y = b;
    if (x->whole.begin != y->whole.begin)
        return cw_compare(x->whole.begin, y->whole.begin);
    if (x->whole.end != y->whole.end)
        return cw_compare(y->whole.end, x->whole.end);
    return x->guarded != y->guarded ? y->guarded - x->guarded
                                    : cw_compare(x->watched.begin, y->watched.begin);
}

static bool are_apart(cw_range a, cw_range b) {
    return a.begin < a.end && b.begin < b.end && (a.end < b.begin || b.end < a.begin);
}

/* False if the two have to be watched apart. */
static bool absorb(cw_checked_area *first, const cw_checked_area *next) {
    if (!cw_ranges_overlap(first->whole, next->whole) || are_apart(first->watched, next->watched) ||
        (first->guarded && !cw_range_holds(first->whole, next->whole)))
        return false;
    if (!first->named && next->named && cw_range_holds(next->whole, first->whole)) {
        first->memory = next->memory;
        first->named = true;
    }
    first->whole = cw_ranges_hull(first->whole, next->whole);
    first->watched = cw_ranges_hull(first->watched, next->watched);
    return true;
}

static void merge_areas(cw_checked_regions *list) {
    if (!list->areas.count)
        return;
    cw_checked_area *last = list->areas.items;
    qsort(last, list->areas.count, sizeof *last, compare_areas);
    for (cw_checked_area *area = last + 1; area < cw_vec_end(&list->areas); area++) {
        if (absorb(last, area))
            continue;
        area->guarded &= area->whole.begin != last->whole.begin;
        *++last = *area;
    }
    list->areas.count = (size_t)(last - list->areas.items) + 1;
}

static cw_status add_buffers(cw_checked_regions *list, const cw_buffer_list *buffers) {
    uint64_t room = CW_MAX_WHOLE_BYTES;
    for (size_t i = 0; i < buffers->count; i++) {
        cw_buffer *buffer = buffers->items[i];
        cw_checked_area area = area_of_buffer(buffer);
        if (!buffer->data && buffer->size <= room) {
            area.watched = area.whole;
            room -= buffer->size;
        }
        CW_TRY(cw_vec_push(&list->areas, area));
    }
    return CW_OK;
}

static cw_status add_nodes(lister *l) {
    const size_t count = l->program->nodes.count;
    l->list->ends = calloc(count + 1, sizeof *l->list->ends);
    l->lives = calloc(l->program->locals.count + 1, sizeof *l->lives);
    if (!l->list->ends || !l->lives)
        return cw_fail_memory();
    note_lives(l);
    CW_TRY(cw_access_table_init(&l->table, l->program));
    for (cw_node id = 1; id <= count; id++) {
        CW_TRY(add_node(l, id));
        l->list->ends[id] = l->list->allowed.count;
    }
    return CW_OK;
}

cw_status cw_checked_regions_make(cw_checked_regions *list, const cw_program *program,
                                  const cw_buffer_list *buffers) {
    lister l = {.list = list, .program = program};
    const cw_status status = add_nodes(&l);
    cw_access_table_free(&l.table);
    cw_vec_free(&l.units);
    cw_vec_free(&l.only_read);
    free(l.lives);
    CW_TRY(status);
    CW_TRY(add_buffers(list, buffers));
    merge_areas(list);
    return CW_OK;
}

void cw_checked_regions_free(cw_checked_regions *list) {
    cw_vec_free(&list->areas);
    cw_vec_free(&list->allowed);
    free(list->ends);
}
