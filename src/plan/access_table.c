#include "plan/access_table.h"

#include "graph/recognize.h"

/* No memory lies from here up. Each proxied set has a region with a byte for every node. The
 * kernels that follow the set access the whole region, and any other node that conflicts with them
 * writes its own byte. */
#define PROXY_ADDRESSES (UINT64_C(1) << 63)
#define PROXY_REGION_SIZE (UINT64_C(1) << 32)
enum { MAX_PROXIED = 64 };

/* A kernel that has no `.uses`, and is not understood or reaches unidentified memory, is taken to
 * follow every pointer that its unit holds when it runs. */
typedef struct cw_stored_pointer {
    cw_access access;
    const cw_unit *unit;
    uint64_t place; /* where it is stored; 0 if that may not happen, so that it replaces none */
    cw_node first;  /* it is there for the nodes from `first` up to `end` */
    cw_node end;
    uint32_t kernel_count; /* of those that follow it */
    bool unknown;          /* an earlier launch left it, perhaps for another value of an input */
} stored_pointer;

/* Pointers that the same kernels follow, and that are all written or all only read. */
typedef struct cw_pointer_set {
    const stored_pointer *pointers;
    size_t count;
    cw_node listed_for;
    uint64_t proxy;          /* the start of its region, or 0 unless it is proxied */
    uint64_t conflicts;      /* a bit for each proxied set that it conflicts with */
    CW_VEC(cw_range) ranges; /* of a proxied set, sorted and merged */
} pointer_set;

typedef struct unit_kernel {
    const cw_unit *unit;
    cw_node id;
} unit_kernel;

static bool follows_pointers(const cw_program *program, const cw_graph_node *node) {
    return node->type == &cw_kernel_node && !cw_kernel_node_has_uses(node) &&
           (!cw_kernel_node_is_understood(node) ||
            cw_recognition_is_unidentified(program->recognition, node->id));
}

static int compare_accesses(const void *a, const void *b) {
    const cw_access *x = a;
    const cw_access *y = b;
    if (x->range.begin != y->range.begin)
        return cw_compare(x->range.begin, y->range.begin);
    if (x->range.end != y->range.end)
        return cw_compare(x->range.end, y->range.end);
    return x->inferred != y->inferred ? x->inferred - y->inferred : x->declared - y->declared;
}

/* A store that may run never, or again in a loop, counts throughout. So does the memory behind a
 * derived value, which has no place of its own. */
static cw_status add_stores(cw_access_table *table, cw_node id) {
    const cw_graph_node *node = cw_program_node(table->program, id);
    table->entries.count = 0;
    CW_TRY(cw_node_accesses(table->program, node, &table->entries));
    const cw_access *end = cw_vec_end(&table->entries);
    const cw_access *targets = end - node->as.constant.symbol->count;
    for (const cw_access *address = table->entries.items; address < targets; address++) {
        const bool certain = !node->in_body && !node->has_enable && !address->is_indirect;
        for (const cw_access *target = targets; target < end; target++) {
            stored_pointer pointer = {.access = *address,
                                      .unit = cw_access_unit(target),
                                      .place = certain ? target->range.begin + address->offset : 0,
                                      .first = certain ? id : 0,
                                      .end = UINT32_MAX,
                                      .unknown = !certain && address->through_input};
            pointer.access.route = CW_VIA_POINTER;
            CW_TRY(cw_vec_push(&table->pointers, pointer));
        }
    }
    return CW_OK;
}

static int compare_places(const void *a, const void *b) {
    const stored_pointer *x = a;
    const stored_pointer *y = b;
    return x->place != y->place ? cw_compare(x->place, y->place) : cw_compare(x->first, y->first);
}

/* Each store to a place lasts until the next. Before the first, the place holds what the previous
 * launch left, unless that was an allocation. A pointer that is stored again is made one span. */
static cw_status limit_place(cw_access_table *table, size_t first, size_t end) {
    CW_TRY(cw_vec_reserve(&table->pointers, 2));
    stored_pointer *stores = table->pointers.items;
    stored_pointer *previous = NULL;
    for (size_t i = end; !previous && i-- > first;) {
        const cw_access *access = &stores[i].access;
        if (access->owner == CW_OWNER_LOCAL && access->of.local->kind == CW_VALUE_ALLOCATION)
            continue;
        stored_pointer left = stores[i];
        left.first = 0;
        left.end = stores[first].first;
        if (access->through_input)
            cw_vec_put(&table->pointers,
                       (stored_pointer){.unit = left.unit, .end = left.end, .unknown = true});
        cw_vec_put(&table->pointers, left);
        previous = &stores[table->pointers.count - 1];
    }
    for (size_t i = first; i < end; i++) {
        stores[i].end = i + 1 < end ? stores[i + 1].first : UINT32_MAX;
        if (previous && !compare_accesses(&previous->access, &stores[i].access)) {
            previous->end = stores[i].end;
            stores[i].end = stores[i].first;
        } else {
            previous = &stores[i];
        }
    }
    return CW_OK;
}

static cw_status find_pointers(cw_access_table *table) {
    for (cw_node id = 1; id <= table->program->nodes.count; id++)
        if (cw_program_node(table->program, id)->type == &cw_constant_node)
            CW_TRY(add_stores(table, id));
    const size_t count = table->pointers.count;
    if (count)
        qsort(table->pointers.items, count, sizeof(stored_pointer), compare_places);
    for (size_t first = 0, end = 0; first < count; first = end) {
        const uint64_t place = table->pointers.items[first].place;
        while (end < count && table->pointers.items[end].place == place)
            end++;
        if (place)
            CW_TRY(limit_place(table, first, end));
    }
    return CW_OK;
}

static int compare_kernels(const void *a, const void *b) {
    const unit_kernel *x = a;
    const unit_kernel *y = b;
    return x->unit != y->unit ? cw_compare((uintptr_t)x->unit, (uintptr_t)y->unit)
                              : cw_compare(x->id, y->id);
}

/* The index of the first kernel that does not come before `key`. */
static size_t search_kernels(const unit_kernel *kernels, size_t count, unit_kernel key) {
    size_t first = 0;
    while (first < count) {
        const size_t middle = first + (count - first) / 2;
        if (compare_kernels(&kernels[middle], &key) < 0)
            first = middle + 1;
        else
            count = middle;
    }
    return first;
}

/* Narrows each pointer's span to the kernels that follow it, and drops it if there are none. */
static cw_status narrow_spans(cw_access_table *table) {
    unit_kernel *kernels = calloc(table->program->nodes.count, sizeof *kernels);
    if (!kernels)
        return cw_fail_memory();
    size_t count = 0;
    for (cw_node id = 1; id <= table->program->nodes.count; id++) {
        const cw_graph_node *node = cw_program_node(table->program, id);
        if (follows_pointers(table->program, node))
            kernels[count++] = (unit_kernel){cw_kernel_node_function(node)->unit, id};
    }
    qsort(kernels, count, sizeof *kernels, compare_kernels);
    size_t kept = 0;
    for (size_t i = 0; i < table->pointers.count; i++) {
        stored_pointer p = table->pointers.items[i];
        const size_t first = search_kernels(kernels, count, (unit_kernel){p.unit, p.first});
        const size_t end = search_kernels(kernels, count, (unit_kernel){p.unit, p.end});
        if (first == end)
            continue;
        p.first = kernels[first].id;
        p.end = kernels[end - 1].id + 1;
        p.kernel_count = (uint32_t)(end - first);
        table->has_barriers |= p.unknown;
        table->pointers.items[kept++] = p;
    }
    table->pointers.count = kept;
    free(kernels);
    return CW_OK;
}

static int compare_sets(const stored_pointer *x, const stored_pointer *y) {
    if (x->first != y->first || x->end != y->end)
        return x->first != y->first ? cw_compare(x->first, y->first) : cw_compare(x->end, y->end);
    return x->unknown != y->unknown ? x->unknown - y->unknown
                                    : cw_access_writes(&x->access) - cw_access_writes(&y->access);
}

static int compare_pointers(const void *a, const void *b) {
    const int order = compare_sets(a, b);
    return order ? order : compare_accesses(a, b);
}

static cw_status make_sets(cw_access_table *table) {
    stored_pointer *pointers = table->pointers.items;
    qsort(pointers, table->pointers.count, sizeof *pointers, compare_pointers);
    for (size_t i = 0, kept = 0; i < table->pointers.count; i++) {
        if (kept && !compare_pointers(&pointers[kept - 1], &pointers[i]))
            continue;
        if (!kept || compare_sets(&pointers[kept - 1], &pointers[i]))
            CW_TRY(cw_vec_push(&table->sets, (pointer_set){.pointers = &pointers[kept]}));
        table->sets.items[table->sets.count - 1].count++;
        pointers[kept++] = pointers[i];
    }
    return cw_vec_reserve(&table->live, table->sets.count);
}

cw_status cw_access_table_init(cw_access_table *table, const cw_program *program) {
    table->program = program;
    table->has_barriers =
        program->has_barriers || (program->recognition && program->recognition->has_unidentified);
    if (cw_program_may_have(program, CW_NODE_CONSTANT))
        CW_TRY(find_pointers(table));
    if (!table->pointers.count)
        return CW_OK;
    CW_TRY(narrow_spans(table));
    return make_sets(table);
}

void cw_access_table_free(cw_access_table *table) {
    for (size_t i = 0; i < table->sets.count; i++)
        cw_vec_free(&table->sets.items[i].ranges);
    cw_vec_free(&table->pointers);
    cw_vec_free(&table->sets);
    cw_vec_free(&table->live);
    cw_vec_free(&table->proxied);
    cw_vec_free(&table->entries);
    cw_extents_free(&table->extents);
}

/* A bit for each proxied set that the entry conflicts with. */
static uint64_t find_conflicting_sets(const cw_access_table *table, const cw_access *access) {
    uint64_t bits = 0;
    for (size_t i = 0; i < table->proxied.count && cw_access_orders(access); i++) {
        const pointer_set *set = table->proxied.items[i];
        if ((cw_access_writes(access) || cw_access_writes(&set->pointers->access)) &&
            cw_ranges_meet(set->ranges.items, set->ranges.count, access->range))
            bits |= UINT64_C(1) << i;
    }
    return bits;
}

cw_status cw_access_table_use_proxies(cw_access_table *table, size_t entries_per_node) {
    for (size_t s = 0; s < table->sets.count && table->proxied.count < MAX_PROXIED; s++) {
        pointer_set *set = &table->sets.items[s];
        const size_t entries = set->count * set->pointers->kernel_count;
        if (entries <= entries_per_node * table->program->nodes.count)
            continue;
        for (size_t i = 0; i < set->count; i++)
            if (cw_access_orders(&set->pointers[i].access))
                CW_TRY(cw_vec_push(&set->ranges, set->pointers[i].access.range));
        if (!set->ranges.count)
            continue;
        set->ranges.count = cw_ranges_merge(set->ranges.items, set->ranges.count, 0);
        set->proxy = PROXY_ADDRESSES + table->proxied.count * PROXY_REGION_SIZE;
        CW_TRY(cw_vec_push(&table->proxied, set));
    }
    for (size_t s = 0; s < table->proxied.count; s++) {
        pointer_set *set = table->proxied.items[s];
        for (size_t i = 0; i < set->count; i++)
            set->conflicts |= find_conflicting_sets(table, &set->pointers[i].access);
    }
    return CW_OK;
}

static cw_status add_proxy(cw_access_table *table, cw_range range, bool writes) {
    const uint8_t mode = writes ? CW_ACCESS_WRITE : CW_ACCESS_READ;
    return cw_vec_push(&table->entries,
                       (cw_access){.range = range, .inferred = mode, .route = CW_VIA_PROXY});
}

/* Adds the sets that a kernel follows, unless they were added for `holder` already. */
static cw_status add_pointers(cw_access_table *table, cw_node holder, cw_node kernel) {
    const cw_unit *unit = cw_kernel_node_function(cw_program_node(table->program, kernel))->unit;
    while (table->started < table->sets.count &&
           table->sets.items[table->started].pointers->first <= kernel)
        cw_vec_put(&table->live, &table->sets.items[table->started++]);
    for (size_t s = table->live.count; s-- > 0;) {
        pointer_set *set = table->live.items[s];
        const stored_pointer *common = set->pointers;
        if (common->end <= holder)
            table->live.items[s] = table->live.items[--table->live.count];
        if (common->unit != unit || kernel < common->first || kernel >= common->end ||
            set->listed_for == holder)
            continue;
        set->listed_for = holder;
        table->barrier |= common->unknown;
        if (set->proxy)
            CW_TRY(add_proxy(table, cw_range_at(set->proxy, PROXY_REGION_SIZE),
                             cw_access_writes(&common->access)));
        for (size_t i = 0; !set->proxy && i < set->count; i++)
            CW_TRY(cw_vec_push(&table->entries, set->pointers[i].access));
    }
    return CW_OK;
}

cw_status cw_access_table_list_stored(const cw_access_table *table, cw_node kernel,
                                      cw_access_list *list) {
    const cw_graph_node *node = cw_program_node(table->program, kernel);
    if (!table->sets.count || !follows_pointers(table->program, node))
        return CW_OK;
    for (const pointer_set *set = table->sets.items; set < cw_vec_end(&table->sets); set++) {
        const stored_pointer *common = set->pointers;
        if (common->unit != cw_kernel_node_function(node)->unit || kernel < common->first ||
            kernel >= common->end)
            continue;
        for (size_t i = 0; i < set->count; i++)
            CW_TRY(cw_vec_push(list, set->pointers[i].access));
    }
    return CW_OK;
}

static cw_status add_proxy_conflicts(cw_access_table *table, cw_node id) {
    uint64_t bits = 0;
    for (size_t i = 0; i < table->entries.count; i++)
        bits |= find_conflicting_sets(table, &table->entries.items[i]);
    for (size_t i = 0; i < table->proxied.count; i++)
        if (table->proxied.items[i]->listed_for == id)
            bits |= table->proxied.items[i]->conflicts;
    for (size_t i = 0; i < table->proxied.count; i++)
        if (bits >> i & 1)
            CW_TRY(add_proxy(table, cw_range_at(table->proxied.items[i]->proxy + id, 1), true));
    return CW_OK;
}

/* The nodes of a body mostly touch the same few things. */
static void drop_repeats(cw_access_list *list, size_t first) {
    size_t count = first;
    for (size_t i = first; i < list->count; i++)
        if (cw_access_orders(&list->items[i]))
            list->items[count++] = list->items[i];
    if (count > first)
        qsort(list->items + first, count - first, sizeof *list->items, compare_accesses);
    list->count = first;
    for (size_t i = first; i < count; i++)
        if (i == first || compare_accesses(&list->items[list->count - 1], &list->items[i]))
            cw_vec_put(list, list->items[i]);
}

static bool has_unidentified(const cw_access_table *table) {
    for (size_t i = 0; i < table->entries.count; i++)
        if (table->entries.items[i].route == CW_VIA_UNIDENTIFIED)
            return true;
    return false;
}

cw_status cw_access_table_list(cw_access_table *table, cw_node id) {
    table->entries.count = 0;
    table->barrier = false;
    const cw_node end = cw_program_skip(table->program, id);
    for (cw_node inner = id; inner < end; inner++) {
        const cw_graph_node *node = cw_program_node(table->program, inner);
        table->barrier |= node->barrier;
        CW_TRY(table->is_for_edges
                   ? cw_node_extents(&table->extents, table->program, node, &table->entries)
                   : cw_node_accesses(table->program, node, &table->entries));
        if (inner == id)
            table->own_count = table->entries.count;
        if (table->sets.count && follows_pointers(table->program, node))
            CW_TRY(add_pointers(table, id, inner));
    }
    const bool is_barrier = table->barrier || (table->has_barriers && has_unidentified(table));
    if (end > id + 1)
        drop_repeats(&table->entries, table->own_count);
    if (table->proxied.count)
        CW_TRY(add_proxy_conflicts(table, id));
    return table->has_barriers ? add_proxy(table, cw_all_memory, is_barrier) : CW_OK;
}
