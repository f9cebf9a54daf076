#include "plan/rebind.h"

#include "base/entry.h"
#include "base/map.h"
#include "plan/access_table.h"

/* The address of an input that is cw_unset. */
#define NOWHERE UINT64_MAX

/* A way in which nodes access a source. */
typedef struct view {
    size_t source;
    bool is_slice;
    bool writes;
    cw_range offsets; /* of a slice */
} view;

/* Views that move as one, and so always overlap each other in the same way: either the whole of a
 * source, or all its slices. */
typedef struct view_set {
    view hull; /* it covers all of them, and writes if any does */
    const view *views;
    size_t count;
} view_set;

typedef CW_VEC(uint64_t) address_list;

/* Ranges that do not depend on inputs. The two lists are sorted separately. */
typedef struct fixed_ranges {
    address_list begins;
    address_list ends;
} fixed_ranges;

typedef struct moved_set {
    const view_set *set;
    cw_range range;
    uint64_t reach; /* the highest end among this one and those that are sorted before it */
} moved_set;

typedef struct cw_access_index {
    CW_VEC(view) views;
    CW_VEC(view_set) sets;
    fixed_ranges read;
    fixed_ranges written;
    CW_VEC(moved_set) moved; /* for a comparison; it has room for all sets */
} access_index;

static void free_index(access_index *index) {
    if (!index)
        return;
    cw_vec_free(&index->views);
    cw_vec_free(&index->sets);
    cw_vec_free(&index->read.begins);
    cw_vec_free(&index->read.ends);
    cw_vec_free(&index->written.begins);
    cw_vec_free(&index->written.ends);
    cw_vec_free(&index->moved);
    free(index);
}

void cw_rebinder_free(cw_rebinder *rebinder) {
    cw_vec_free(&rebinder->sources);
    for (size_t i = 0; i < CW_KNOWN_BINDINGS; i++)
        cw_vec_free(&rebinder->known[i]);
    cw_vec_free(&rebinder->replaced);
    cw_vec_free(&rebinder->present);
    free_index(rebinder->index);
    *rebinder = (cw_rebinder){0};
}

/* ---- Indexing the accesses ------------------------------------------------------------------- */

/* Neighbouring nodes mostly touch the same things, and what is left out need not be sorted. */
static cw_status add_fixed(fixed_ranges *fixed, cw_range range) {
    enum { RECENT = 4 };
    const size_t count = fixed->begins.count;
    for (size_t i = count > RECENT ? count - RECENT : 0; i < count; i++)
        if (fixed->begins.items[i] == range.begin && fixed->ends.items[i] == range.end)
            return CW_OK;
    CW_TRY(cw_vec_push(&fixed->begins, range.begin));
    return cw_vec_push(&fixed->ends, range.end);
}

/* An address that a constant node stores counts too, since kernels follow it. */
static cw_status add_access(access_index *index, const cw_map *sources, const cw_access *access) {
    const cw_operand *given = access->given;
    const bool writes = cw_access_writes(access);
    if (!access->inferred)
        return CW_OK;
    if (!access->through_input && !(given && given->is_array && !given->sliced))
        return access->range.begin < access->range.end
                   ? add_fixed(writes ? &index->written : &index->read, access->range)
                   : CW_OK;
    view added = {.is_slice = given->sliced, .writes = writes};
    if (given->sliced) {
        /* A node whose slice fits no memory can never run. */
        if (!given->size || !cw_range_fits(given->offset, given->size, CW_GRAPH_ADDRESSES))
            return CW_OK;
        added.offsets = cw_range_at(given->offset, given->size);
    }
    (void)cw_map_get(sources, &given->as, sizeof given->as, &added.source);
    return cw_vec_push(&index->views, added);
}

/* What is needed only while the index is made. */
typedef struct indexer {
    cw_map sources;
    cw_extents extents;
    cw_access_list accesses;
} indexer;

static cw_status add_nodes(access_index *index, const cw_rebinder *rebinder,
                           const cw_program *program, indexer *x) {
    for (size_t i = 0; i < rebinder->sources.count; i++) {
        const cw_operand *source = &rebinder->sources.items[i];
        CW_TRY(cw_map_put(&x->sources, &source->as, sizeof source->as, i));
    }
    for (size_t i = 0; i < program->nodes.count; i++) {
        x->accesses.count = 0;
        CW_TRY(cw_node_extents(&x->extents, program, program->nodes.items[i], &x->accesses));
        for (size_t k = 0; k < x->accesses.count; k++)
            CW_TRY(add_access(index, &x->sources, &x->accesses.items[k]));
    }
    return add_fixed(&index->written, cw_all_memory);
}

static void sort_fixed(fixed_ranges *fixed) {
    if (!fixed->begins.count)
        return;
    qsort(fixed->begins.items, fixed->begins.count, sizeof(uint64_t), cw_compare_addresses);
    qsort(fixed->ends.items, fixed->ends.count, sizeof(uint64_t), cw_compare_addresses);
}

/* Views that differ only in `writes` count as equal. */
static int compare_views(const void *a, const void *b) {
    const view *x = a;
    const view *y = b;
    if (x->source != y->source)
        return cw_compare(x->source, y->source);
    return x->offsets.begin != y->offsets.begin ? cw_compare(x->offsets.begin, y->offsets.begin)
                                                : cw_compare(x->offsets.end, y->offsets.end);
}

static cw_status make_sets(access_index *index) {
    view *views = index->views.items;
    if (index->views.count)
        qsort(views, index->views.count, sizeof *views, compare_views);
    for (size_t i = 0, kept = 0; i < index->views.count; i++) {
        const view next = views[i];
        if (!kept || views[kept - 1].source != next.source ||
            views[kept - 1].is_slice != next.is_slice)
            CW_TRY(cw_vec_push(&index->sets, (view_set){.hull = next, .views = &views[kept]}));
        view_set *set = &index->sets.items[index->sets.count - 1];
        if (!set->count || compare_views(&views[kept - 1], &next)) {
            views[kept++] = next;
            set->count++;
        }
        views[kept - 1].writes |= next.writes;
        set->hull.writes |= next.writes;
        set->hull.offsets = cw_ranges_hull(set->hull.offsets, next.offsets);
    }
    return cw_vec_reserve(&index->moved, index->sets.count);
}

static cw_status make_index(cw_rebinder *rebinder, const cw_program *program) {
    access_index *index = calloc(1, sizeof *index);
    if (!index)
        return cw_fail_memory();
    indexer x = {0};
    cw_status status = add_nodes(index, rebinder, program, &x);
    cw_map_free(&x.sources);
    cw_extents_free(&x.extents);
    cw_vec_free(&x.accesses);
    if (status == CW_OK)
        status = make_sets(index);
    if (status != CW_OK) {
        free_index(index);
        return status;
    }
    sort_fixed(&index->read);
    sort_fixed(&index->written);
    rebinder->index = index;
    return CW_OK;
}

/* ---- Comparing two bindings ------------------------------------------------------------------ */

typedef struct comparison {
    access_index *index;
    const cw_range *before;
    const cw_range *after;
    size_t pairs_left; /* past that, planning again is cheaper */
} comparison;

static bool are_equal(cw_range a, cw_range b) {
    return a.begin == b.begin && a.end == b.end;
}

static cw_range range_of(const view *v, const cw_range *binding) {
    const cw_range whole = binding[v->source];
    if (!v->is_slice || whole.begin == NOWHERE)
        return whole;
    return (cw_range){whole.begin + v->offsets.begin, whole.begin + v->offsets.end};
}

/* The ranges that overlap `range` are those that begin before its end, except for those that have
 * ended by its start. The two counts identify them, and are both 0 if there are none. */
static cw_range find_overlaps(const fixed_ranges *fixed, cw_range range) {
    if (range.begin >= range.end)
        return (cw_range){0};
    const size_t ended = cw_count_below(fixed->ends.items, fixed->ends.count, range.begin + 1);
    const size_t begun = cw_count_below(fixed->begins.items, fixed->begins.count, range.end);
    return ended == begun ? (cw_range){0} : (cw_range){ended, begun};
}

/* Whether each view, or each that writes, overlaps the same fixed ranges as before. */
static bool meets_the_same(const comparison *c, const view_set *set, const fixed_ranges *fixed,
                           bool only_writes) {
    if (!find_overlaps(fixed, range_of(&set->hull, c->before)).end &&
        !find_overlaps(fixed, range_of(&set->hull, c->after)).end)
        return true;
    for (const view *v = set->views; v < set->views + set->count; v++)
        if ((v->writes || !only_writes) && !are_equal(find_overlaps(fixed, range_of(v, c->before)),
                                                      find_overlaps(fixed, range_of(v, c->after))))
            return false;
    return true;
}

/* Whether both hulls kept their sizes, and moved by the same distance. */
static bool moved_together(const comparison *c, const view *a, const view *b) {
    const cw_range a0 = range_of(a, c->before);
    const cw_range a1 = range_of(a, c->after);
    const cw_range b0 = range_of(b, c->before);
    const cw_range b1 = range_of(b, c->after);
    const uint64_t shift = a1.begin - a0.begin;
    return a1.end - a0.end == shift && b1.begin - b0.begin == shift && b1.end - b0.end == shift;
}

static bool spend(comparison *c, size_t pairs) {
    if (pairs > c->pairs_left)
        return false;
    c->pairs_left -= pairs;
    return true;
}

static bool conflict_as_before(comparison *c, const view_set *a, const view_set *b) {
    if ((!a->hull.writes && !b->hull.writes) || moved_together(c, &a->hull, &b->hull))
        return true;
    if (!spend(c, a->count * b->count))
        return false;
    for (const view *x = a->views; x < a->views + a->count; x++)
        for (const view *y = b->views; y < b->views + b->count; y++)
            if ((x->writes || y->writes) &&
                cw_ranges_overlap(range_of(x, c->before), range_of(y, c->before)) !=
                    cw_ranges_overlap(range_of(x, c->after), range_of(y, c->after)))
                return false;
    return true;
}

static int compare_moved(const void *a, const void *b) {
    return cw_compare(((const moved_set *)a)->range.begin, ((const moved_set *)b)->range.begin);
}

/* Compares each set that moved with the sets that it overlaps in one of the two bindings. */
static bool neighbours_conflict_as_before(comparison *c, const cw_range *binding) {
    moved_set *moved = c->index->moved.items;
    const size_t count = c->index->moved.count;
    for (size_t i = 0; i < count; i++)
        moved[i].range = range_of(&moved[i].set->hull, binding);
    if (count > 1)
        qsort(moved, count, sizeof *moved, compare_moved);
    for (size_t i = 0; i < count; i++)
        moved[i].reach =
            i && moved[i - 1].reach > moved[i].range.end ? moved[i - 1].reach : moved[i].range.end;

    for (size_t s = 0; s < c->index->sets.count; s++) {
        const view_set *set = &c->index->sets.items[s];
        const cw_range range = range_of(&set->hull, binding);
        size_t at = 0;
        for (size_t left = count; left > 1; left -= left / 2)
            at += moved[at + left / 2 - 1].reach <= range.begin ? left / 2 : 0;
        for (; at < count && moved[at].range.begin < range.end; at++)
            if (moved[at].set != set &&
                (!spend(c, 1) || (cw_ranges_overlap(moved[at].range, range) &&
                                  !conflict_as_before(c, moved[at].set, set))))
                return false;
    }
    return true;
}

static bool give_the_same_plan(comparison c) {
    access_index *index = c.index;
    index->moved.count = 0;
    for (size_t s = 0; s < index->sets.count; s++) {
        const view_set *set = &index->sets.items[s];
        const cw_range before = range_of(&set->hull, c.before);
        const cw_range after = range_of(&set->hull, c.after);
        if (are_equal(before, after))
            continue;
        /* Accesses to empty memory do not even overlap each other. */
        if ((set->hull.writes && (before.begin == before.end || after.begin == after.end)) ||
            !meets_the_same(&c, set, &index->written, false) ||
            (set->hull.writes && !meets_the_same(&c, set, &index->read, true)))
            return false;
        cw_vec_put(&index->moved, (moved_set){.set = set});
    }
    return !index->moved.count || (neighbours_conflict_as_before(&c, c.before) &&
                                   neighbours_conflict_as_before(&c, c.after));
}

/* ---- The known bindings ---------------------------------------------------------------------- */

static cw_status find_sources(cw_rebinder *rebinder, const cw_program *program) {
    rebinder->sources.count = 0;
    for (size_t i = 0; i < program->inputs.count; i++)
        if (cw_kind_has_range(program->values.items[i].kind) &&
            !program->inputs.items[i]->is_from_memory)
            CW_TRY(cw_vec_push(
                &rebinder->sources,
                (cw_operand){.kind = CW_VALUE_INPUT, .as.input = program->inputs.items[i]}));
    for (size_t i = 0; i < program->locals.count; i++)
        if (program->locals.items[i]->counts)
            CW_TRY(cw_vec_push(&rebinder->sources,
                               (cw_operand){.kind = CW_VALUE_GRAPH_BUFFER,
                                            .is_array = true,
                                            .as.local = program->locals.items[i]}));
    return CW_OK;
}

static cw_status read_present(cw_rebinder *rebinder, const cw_program *program) {
    rebinder->present.count = 0;
    CW_TRY(cw_vec_reserve(&rebinder->present, rebinder->sources.count));
    for (size_t i = 0; i < rebinder->sources.count; i++) {
        const cw_operand memory = cw_operand_bind(program, rebinder->sources.items[i]);
        cw_vec_put(&rebinder->present, memory.kind == CW_VALUE_UNSET ? cw_range_at(NOWHERE, 0)
                                                                     : cw_operand_range(&memory));
    }
    return CW_OK;
}

static bool is_present(const cw_rebinder *rebinder, const cw_binding_ranges *binding) {
    const cw_binding_ranges *present = &rebinder->present;
    size_t same = 0;
    while (same < binding->count && are_equal(binding->items[same], present->items[same]))
        same++;
    return same == present->count;
}

/* Puts the present binding first, in place of the known one at `index`. */
static void keep_present(cw_rebinder *rebinder, size_t index) {
    const cw_binding_ranges spare = rebinder->replaced;
    rebinder->replaced = rebinder->known[index];
    for (size_t i = index; i > 0; i--)
        rebinder->known[i] = rebinder->known[i - 1];
    rebinder->known[0] = rebinder->present;
    rebinder->present = spare;
}

cw_status cw_rebinder_note(cw_rebinder *rebinder, const cw_program *program) {
    if (!rebinder->known_count)
        CW_TRY(find_sources(rebinder, program));
    CW_TRY(read_present(rebinder, program));
    if (rebinder->known_count && is_present(rebinder, rebinder->known))
        return CW_OK;
    rebinder->known_count += rebinder->known_count < CW_KNOWN_BINDINGS;
    keep_present(rebinder, rebinder->known_count - 1);
    return CW_OK;
}

cw_status cw_rebinder_check(cw_rebinder *rebinder, const cw_program *program, bool *holds) {
    enum { PAIRS_PER_NODE = 16, MIN_PAIRS = 256 };
    *holds = false;
    if (!rebinder->known_count)
        return CW_OK;
    CW_TRY(read_present(rebinder, program));
    *holds = is_present(rebinder, rebinder->known) || is_present(rebinder, &rebinder->replaced);
    if (!*holds && !rebinder->index)
        CW_TRY(make_index(rebinder, program));
    for (size_t i = 0; !*holds && i < rebinder->known_count; i++) {
        *holds = give_the_same_plan(
            (comparison){rebinder->index, rebinder->known[i].items, rebinder->present.items,
                         MIN_PAIRS + PAIRS_PER_NODE * program->nodes.count});
        if (*holds)
            keep_present(rebinder, i);
    }
    return CW_OK;
}
