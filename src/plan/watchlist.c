#include "plan/watchlist.h"

#include "module/symbol.h"
#include "plan/access.h"

typedef struct lister {
    cw_watchlist *list;
    const cw_program *program;
    cw_access_walk walk;
    CW_VEC(const cw_unit *) units;
    cw_range *lives; /* of each local, as node numbers */
} lister;

static cw_site site_of_buffer(cw_buffer *buffer) {
    return (cw_site){.whole = cw_range_at(buffer->address, buffer->size),
                     .memory = {.kind = CW_VALUE_BUFFER, .as.buffer = buffer, .size = buffer->size},
                     .dead = UINT32_MAX,
                     .guarded = buffer->guard};
}

static cw_status add_operand(lister *l, cw_operand given) {
    const cw_operand memory = cw_operand_bind(l->program, given);
    if (!cw_kind_is_memory(memory.kind))
        return CW_OK;
    const cw_range range = cw_operand_range(memory);
    cw_site site = {.whole = range, .dead = UINT32_MAX};
    if (memory.kind == CW_VALUE_BUFFER) {
        site = site_of_buffer(memory.as.buffer);
    } else if (memory.kind == CW_VALUE_VARIABLE) {
        site.whole = cw_range_at(range.begin - memory.offset, memory.as.symbol->size);
    } else if (memory.kind == CW_VALUE_GRAPH_BUFFER || memory.kind == CW_VALUE_ALLOCATION) {
        const cw_local *local = memory.as.local;
        site.whole = cw_range_at(local->address,
                                 local->counts ? cw_array_size(l->program, local) : local->size);
        site.guarded = true;
    }
    if (memory.kind == CW_VALUE_ALLOCATION) {
        site.born = (cw_node)l->lives[memory.as.local->index].begin;
        site.dead = (cw_node)l->lives[memory.as.local->index].end;
    }
    site.watched = memory.kind == CW_VALUE_BUFFER && memory.as.buffer->data ? range : site.whole;
    site.memory = given;
    site.named = true;
    return site.whole.begin < site.whole.end ? cw_vec_push(&l->list->sites, site) : CW_OK;
}

static cw_status add_unit(lister *l, const cw_unit *unit) {
    for (size_t i = 0; i < l->units.count; i++)
        if (l->units.items[i] == unit)
            return CW_OK;
    cw_variable_walk walk = {.unit = unit};
    for (const cw_variable *variable; (variable = cw_next_variable(&walk));) {
        const cw_range whole = cw_range_at(variable->address, variable->code->size);
        if (variable->address && variable->code->size && variable->code->space != CW_SPACE_CONSTANT)
            CW_TRY(cw_vec_push(&l->list->sites, (cw_site){.whole = whole,
                                                          .watched = whole,
                                                          .variable = variable,
                                                          .dead = UINT32_MAX,
                                                          .named = true}));
    }
    return cw_vec_push(&l->units, unit);
}

/* A node that is ordered against all others may write anything but guard zones. */
static cw_status add_allowed(lister *l) {
    cw_watchlist *list = l->list;
    if (l->walk.barrier)
        return cw_vec_push(&list->allowed, (cw_range){0, UINT64_MAX});
    for (size_t i = 0; i < l->walk.touches.count; i++)
        if (l->walk.touches.items[i].writes)
            CW_TRY(cw_vec_push(&list->allowed, l->walk.touches.items[i].range));
    return CW_OK;
}

static cw_status add_node(lister *l, cw_node id) {
    const cw_graph_node *node = cw_program_node(l->program, id);
    if (cw_node_is_open(node))
        return CW_OK;
    CW_TRY(cw_access_next(&l->walk, id));
    if (!cw_node_can_run(l->program, node))
        return CW_OK;
    for (size_t i = 0; i < node->operand_count; i++)
        CW_TRY(add_operand(l, node->operands[i]));
    if (node->type == &cw_kernel_node)
        CW_TRY(add_unit(l, cw_kernel_node_function(node)->unit));
    return cw_node_is_watched(node) ? add_allowed(l) : CW_OK;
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

/* Of those that begin together, the one that says the most comes first. */
static int compare_sites(const void *a, const void *b) {
    const cw_site *x = a;
    const cw_site *y = b;
    if (x->whole.begin != y->whole.begin)
        return cw_compare(x->whole.begin, y->whole.begin);
    if (x->guarded != y->guarded)
        return y->guarded - x->guarded;
    return x->whole.end != y->whole.end ? cw_compare(y->whole.end, x->whole.end)
                                        : y->named - x->named;
}

static void merge_sites(cw_watchlist *list) {
    if (!list->sites.count)
        return;
    cw_site *last = list->sites.items;
    qsort(last, list->sites.count, sizeof *last, compare_sites);
    for (const cw_site *site = last + 1; site < list->sites.items + list->sites.count; site++) {
        if (site->whole.begin >= last->whole.end) {
            *++last = *site;
        } else if (site->whole.end <= last->whole.end || !last->guarded) {
            last->whole = cw_ranges_hull(last->whole, site->whole);
            last->watched = cw_ranges_hull(last->watched, site->watched);
        }
    }
    list->sites.count = (size_t)(last - list->sites.items) + 1;
}

static void watch_unnamed(cw_watchlist *list) {
    uint64_t room = CW_MOST_UNNAMED_BYTES;
    for (size_t i = 0; i < list->sites.count; i++) {
        cw_site *site = &list->sites.items[i];
        if (!site->named && !site->memory.as.buffer->data && site->memory.size <= room) {
            site->watched = site->whole;
            room -= site->memory.size;
        }
    }
}

static cw_status add_nodes(lister *l) {
    const size_t count = l->program->nodes.count;
    l->list->ends = calloc(count + 1, sizeof *l->list->ends);
    l->lives = calloc(l->program->locals.count + 1, sizeof *l->lives);
    if (!l->list->ends || !l->lives)
        return cw_fail_memory();
    note_lives(l);
    CW_TRY(cw_access_begin(&l->walk, l->program));
    for (cw_node id = 1; id <= count; id++) {
        CW_TRY(add_node(l, id));
        l->list->ends[id] = l->list->allowed.count;
    }
    return CW_OK;
}

cw_status cw_watchlist_make(cw_watchlist *list, const cw_program *program,
                            const cw_buffer_list *buffers) {
    lister l = {.list = list, .program = program};
    const cw_status status = add_nodes(&l);
    cw_access_end(&l.walk);
    cw_vec_free(&l.units);
    free(l.lives);
    CW_TRY(status);
    for (size_t i = 0; i < buffers->count; i++)
        CW_TRY(cw_vec_push(&list->sites, site_of_buffer(buffers->items[i])));
    merge_sites(list);
    watch_unnamed(list);
    return CW_OK;
}

void cw_watchlist_free(cw_watchlist *list) {
    cw_vec_free(&list->sites);
    cw_vec_free(&list->allowed);
    free(list->ends);
}
