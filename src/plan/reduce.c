#include "plan/reduce.h"

#include <string.h>

/* Edges looked at in one search, beyond a few for each of its candidates. */
enum { SEARCH_STEPS = 512, STEPS_PER_CANDIDATE = 4 };

/* How many nodes back an ancestor counts as distant. */
enum { DISTANT = 32 };

/* The bit of a queue's item that marks a node's own candidates, and not their groups' members. */
enum { DIRECT = 1 };

typedef struct slice {
    uint32_t first;
    uint32_t count;
} slice;

/* A group is a chain of its own. */
typedef struct cw_lineage {
    cw_node chain; /* its first node */
    cw_node merge; /* the latest in the chain, up to here, that is first or has several sources */
    cw_node follower; /* a recent node or join that follows it */
    cw_node group;    /* the latest that was expanded into it, other than a reduced one */
    uint32_t queued;  /* the search that last put it on the frontier */
    slice distant;    /* in cw_reducer.distant */
    /* Of a chain's first node: */
    cw_node tail;
    cw_node reached;     /* the latest node of the chain that was found to be an ancestor */
    uint32_t reached_by; /* in this search */
} lineage;

typedef struct search {
    cw_reducer *reducer;
    cw_node node; /* whose sources are being chosen, or 0 if a group is being reduced */
    uint32_t serial;
    size_t steps_left;
    size_t started; /* how many of the judged candidates it has started from */
    slice marked;   /* the latest list of distant ancestors that it went through */
} search;

cw_status cw_reducer_init(cw_reducer *reducer) {
    const size_t count = reducer->groups->node_count + 1;
    const size_t capacity = count + count / CW_LONG_LIST; /* groups seldom need more */
    reducer->lineages.items = calloc(capacity, sizeof(lineage));
    if (!reducer->lineages.items)
        return cw_fail_memory();
    reducer->lineages.count = count;
    reducer->lineages.capacity = capacity;
    return CW_OK;
}

void cw_reducer_free(cw_reducer *reducer) {
    cw_vec_free(&reducer->lineages);
    cw_vec_free(&reducer->distant);
    cw_vec_free(&reducer->pending.sorted);
    cw_vec_free(&reducer->pending.heap);
    cw_vec_free(&reducer->judged);
    cw_vec_free(&reducer->frontier.sorted);
    cw_vec_free(&reducer->frontier.heap);
    cw_vec_free(&reducer->implied);
    cw_vec_free(&reducer->expanded);
}

static inline cw_status add_group_lineages(cw_reducer *reducer) {
    const size_t last = reducer->groups->node_count + reducer->groups->list.count;
    for (cw_node id = (cw_node)reducer->lineages.count; id <= last; id++)
        CW_TRY(cw_vec_push(&reducer->lineages, (lineage){.chain = id, .merge = id}));
    return CW_OK;
}

/* The reduced form of a group, once that is known. */
static inline cw_node simplest_form(const cw_groups *groups, cw_node id) {
    const cw_plan_group *group = cw_plan_group_of(groups, id);
    return group && group->same_as ? group->same_as : id;
}

/* ---- Queues ---------------------------------------------------------------------------------- */

static cw_status heap_push(cw_id_queue *queue, uint64_t item) {
    CW_TRY(cw_vec_reserve(&queue->heap, 1));
    uint64_t *heap = queue->heap.items;
    size_t at = queue->heap.count++;
    for (; at && heap[(at - 1) / 2] < item; at = (at - 1) / 2)
        heap[at] = heap[(at - 1) / 2];
    heap[at] = item;
    return CW_OK;
}

static uint64_t heap_pop(cw_id_queue *queue) {
    uint64_t *heap = queue->heap.items;
    const uint64_t top = heap[0];
    const size_t count = --queue->heap.count;
    const uint64_t last = heap[count];
    size_t at = 0;
    for (size_t child; (child = 2 * at + 1) < count; at = child) {
        child += heap[child + 1] > heap[child];
        if (heap[child] <= last)
            break;
        heap[at] = heap[child];
    }
    heap[at] = last;
    return top;
}

/* Items sort by their latest node, so a group comes just after the last of its members. */
static inline uint64_t item_of(const cw_groups *groups, cw_node id, bool is_direct) {
    return (uint64_t)cw_latest_node(groups, id) << 32 | id << 1 | (is_direct ? DIRECT : 0);
}

static inline cw_node id_of(uint64_t item) {
    return (cw_node)item >> 1;
}

static inline cw_status enqueue(cw_id_queue *queue, uint64_t item) {
    enum { NEAR_THE_END = 8 };
    size_t at = queue->sorted.count;
    if (at > NEAR_THE_END && queue->sorted.items[at - NEAR_THE_END] > item)
        return heap_push(queue, item);
    CW_TRY(cw_vec_reserve(&queue->sorted, 1));
    uint64_t *sorted = queue->sorted.items;
    for (queue->sorted.count++; at && sorted[at - 1] > item; at--)
        sorted[at] = sorted[at - 1];
    sorted[at] = item;
    return CW_OK;
}

/* Removes the latest item if it is later than `limit`. Gives it, or else 0. */
static inline uint64_t dequeue(cw_id_queue *queue, uint64_t limit) {
    const uint64_t last = queue->sorted.count ? queue->sorted.items[queue->sorted.count - 1] : 0;
    if (queue->heap.count && queue->heap.items[0] > last)
        return queue->heap.items[0] > limit ? heap_pop(queue) : 0;
    return last > limit ? queue->sorted.items[--queue->sorted.count] : 0;
}

/* ---- Searching for ancestors ----------------------------------------------------------------- */

static inline bool is_reached(const search *s, cw_node id) {
    const lineage *lineages = s->reducer->lineages.items;
    const lineage *chain = &lineages[lineages[id].chain];
    return chain->reached_by == s->serial && chain->reached >= id;
}

static inline void mark(search *s, cw_node ancestor) {
    lineage *lineages = s->reducer->lineages.items;
    lineage *chain = &lineages[lineages[ancestor].chain];
    if (!is_reached(s, ancestor)) {
        chain->reached = ancestor;
        chain->reached_by = s->serial;
    }
}

static void mark_distant(search *s, slice list) {
    if (!list.count || list.count > s->steps_left ||
        (s->marked.count && s->marked.first == list.first))
        return;
    s->steps_left -= list.count;
    s->marked = list;
    for (size_t i = 0; i < list.count; i++)
        mark(s, simplest_form(s->reducer->groups, s->reducer->distant.items[list.first + i]));
}

static cw_status reach(search *s, cw_node ancestor) {
    cw_reducer *reducer = s->reducer;
    lineage *lineages = reducer->lineages.items;
    const cw_node latest = cw_latest_node(reducer->groups, ancestor);
    mark(s, ancestor);
    mark_distant(s, lineages[latest].distant);
    const cw_node merge = lineages[ancestor].merge;
    if (lineages[merge].queued == s->serial ||
        (ancestor == latest && !cw_plan_source_count(reducer->plan, merge)))
        return CW_OK;
    lineages[merge].queued = s->serial;
    return enqueue(&reducer->frontier, item_of(reducer->groups, merge, false));
}

static cw_status reach_sources(search *s, cw_node id) {
    const cw_plan *plan = s->reducer->plan;
    const cw_plan_group *group = cw_plan_group_of(s->reducer->groups, id);
    const cw_node *sources = group ? group->members : plan->sources.items + plan->ends[id - 1];
    mark_distant(s, s->reducer->lineages.items[id].distant);
    for (size_t i = group ? group->count : cw_plan_source_count(plan, id);
         i-- > 0 && s->steps_left;) {
        s->steps_left--;
        CW_TRY(reach(s, simplest_form(s->reducer->groups, sources[i])));
    }
    return CW_OK;
}

/* Whether the search has reached it, its follower, or likewise a group that contains it. */
static inline bool is_found(const search *s, cw_node id) {
    enum { MAX_LEVELS = 8 };
    for (int level = 0; id && level < MAX_LEVELS; level++) {
        const lineage *known = &s->reducer->lineages.items[id];
        if (is_reached(s, id) || is_reached(s, known->follower))
            return true;
        id = simplest_form(s->reducer->groups, known->group);
    }
    return false;
}

/* Searches on until the candidate is found: from the candidates that were judged before it, and
 * then through their ancestors that are later than it. */
static cw_status is_implied(search *s, uint64_t item, bool *out) {
    const cw_node_list *judged = &s->reducer->judged;
    *out = false;
    while (judged->count && !(*out = s->started && is_found(s, id_of(item)))) {
        if (s->started < judged->count) {
            CW_TRY(reach(s, judged->items[s->started++]));
            continue;
        }
        const cw_node next = s->steps_left ? id_of(dequeue(&s->reducer->frontier, item)) : 0;
        if (!next)
            break;
        CW_TRY(reach_sources(s, next));
    }
    return CW_OK;
}

/* ---- Choosing sources ------------------------------------------------------------------------ */

/* A list that starts with its latest node is added in reverse, so that it avoids the heap. */
static inline cw_status add_candidates(search *s, const cw_node *ids, size_t count,
                                       bool are_direct) {
    const cw_groups *groups = s->reducer->groups;
    s->steps_left += STEPS_PER_CANDIDATE * count;
    const bool reverse = count >= CW_LONG_LIST &&
                         cw_latest_node(groups, ids[0]) > cw_latest_node(groups, ids[count - 1]);
    for (size_t i = 0; i < count; i++) {
        const cw_node id = simplest_form(groups, ids[reverse ? count - 1 - i : i]);
        CW_TRY(enqueue(&s->reducer->pending, item_of(groups, id, are_direct)));
    }
    return CW_OK;
}

/* A join is one more node for the driver, so it has to save most of the edges. */
static bool is_worth_joining(uint64_t sources, uint64_t followers) {
    enum { MIN_SAVING = 64 };
    return sources * followers >= 2 * (sources + followers) + MIN_SAVING;
}

/* A group that is not implied is either a join, or is replaced by its members. */
static cw_status join_or_expand(search *s, cw_node id, cw_plan_group *group) {
    cw_reducer *reducer = s->reducer;
    if (!group->is_join && reducer->groups->may_join && group->is_reduced &&
        is_worth_joining(group->count, group->expansions + 1))
        group->is_join = reducer->groups->has_joins = true;
    if (group->is_join)
        return CW_OK;
    if (s->node) {
        group->expansions++;
        CW_TRY(cw_vec_push(&reducer->expanded, id));
    } else if (group->expansions) {
        group->expansions--; /* the outer group, once reduced, no longer leads here */
    }
    return add_candidates(s, group->members, group->count, false);
}

/* Leaves in `kept` the candidates that no other implies, the latest first. Only a later candidate
 * can imply an earlier one, so they are judged in that order. */
static cw_status choose(cw_reducer *reducer, cw_node node, const cw_node *candidates, size_t count,
                        cw_node_list *kept) {
    search s = {reducer, node, .serial = ++reducer->searches, .steps_left = SEARCH_STEPS};
    reducer->frontier.sorted.count = reducer->frontier.heap.count = reducer->judged.count = 0;
    CW_TRY(add_candidates(&s, candidates, count, true));
    kept->count = 0;
    for (uint64_t item, previous = 0; (item = dequeue(&reducer->pending, 0));) {
        const cw_node id = id_of(item);
        if (id == previous)
            continue;
        previous = id;
        cw_plan_group *group = cw_plan_group_of(reducer->groups, id);
        bool implied;
        CW_TRY(is_implied(&s, item, &implied));
        if (group && !implied)
            CW_TRY(join_or_expand(&s, id, group));
        const bool expanded = group && !implied && !group->is_join;
        if (!expanded && (reducer->pending.sorted.count || reducer->pending.heap.count))
            CW_TRY(cw_vec_push(&reducer->judged, id));
        if (!expanded && !implied)
            CW_TRY(cw_vec_push(kept, id));
        if (!node)
            continue;
        /* Where the latest source is what implies it, remember that: siblings reach it too. */
        reducer->lineages.items[id].follower =
            implied && (s.started == 1 || kept->count == 1) ? kept->items[0] : node;
        if (item & DIRECT && (group || (implied && node - id > DISTANT)))
            CW_TRY(cw_vec_push(&reducer->implied, id));
    }
    return CW_OK;
}

/* Groups with the same nodes, such as the writers of one buffer and the readers of another, come to
 * be the same group. */
static cw_status reduce_group(cw_reducer *reducer, cw_node id, cw_node_list *scratch) {
    cw_groups *groups = reducer->groups;
    const cw_plan_group original = *cw_plan_group_of(groups, id);
    CW_TRY(choose(reducer, 0, original.members, original.count, scratch));
    CW_TRY(cw_groups_collapse(groups, scratch, 0, 2));
    CW_TRY(add_group_lineages(reducer));
    const cw_node left = simplest_form(groups, scratch->items[0]);
    cw_plan_group *reduced = cw_plan_group_of(groups, left);
    if (reduced) {
        reduced->is_reduced = true;
        if (reduced->expansions < original.expansions)
            reduced->expansions = original.expansions;
        reducer->lineages.items[left].follower = reducer->lineages.items[id].follower;
        reducer->lineages.items[left].group = reducer->lineages.items[id].group;
    }
    if (left != id)
        cw_plan_group_of(groups, id)->same_as = left;
    return CW_OK;
}

/* It extends the oldest chain that it can, so that forks and joins leave one long chain. */
static void extend_a_chain(lineage *lineages, cw_node node, const cw_node_list *sources) {
    cw_node chain = node;
    for (size_t i = 0; i < sources->count; i++) {
        const cw_node other = lineages[sources->items[i]].chain;
        if (other < chain && lineages[other].tail == sources->items[i])
            chain = other;
    }
    lineages[node].chain = chain;
    lineages[node].merge =
        chain != node && sources->count == 1 ? lineages[sources->items[0]].merge : node;
    lineages[chain].tail = node;
}

/* A node with no list of its own, or with the same one, shares its latest source's. */
static cw_status remember_distant(cw_reducer *reducer, cw_node node, const cw_node_list *sources) {
    lineage *lineages = reducer->lineages.items;
    const cw_node_list *own = &reducer->implied;
    const cw_node latest = sources->count ? sources->items[0] : 0;
    const slice inherited = lineages[cw_latest_node(reducer->groups, latest)].distant;
    lineages[node].distant = inherited;

    /* Its only source follows the groups that it expanded, too. */
    for (size_t i = 0; sources->count == 1 && i < own->count; i++)
        if (cw_plan_group_of(reducer->groups, own->items[i]) && own->items[i] != latest)
            lineages[own->items[i]].follower = latest;

    if (!own->count || reducer->distant.count + own->count > UINT32_MAX ||
        (own->count == inherited.count &&
         memcmp(own->items, reducer->distant.items + inherited.first,
                own->count * sizeof(cw_node)) == 0))
        return CW_OK;
    lineages[node].distant = (slice){(uint32_t)reducer->distant.count, (uint32_t)own->count};
    return cw_vec_append(&reducer->distant, own->items, own->count);
}

/* Notes which groups are the node's own candidates. */
static cw_status note_groups(cw_reducer *reducer, cw_node node, const cw_node_list *candidates) {
    for (size_t i = 0; i < candidates->count; i++) {
        cw_plan_group *group = cw_plan_group_of(reducer->groups, candidates->items[i]);
        if (group)
            group->named_by = node;
    }
    return add_group_lineages(reducer);
}

/* The same nodes are often grouped in a few ways, with inner groups in common. The inner ones wait
 * longer, so that the outer groups are found to be the same, and become a single join. */
static bool should_reduce(const cw_plan_group *group, cw_node node) {
    enum { OUTER_EXPANSIONS = 2, INNER_EXPANSIONS = 12 };
    return !group->is_reduced && !group->same_as &&
           group->expansions >= (group->named_by == node ? OUTER_EXPANSIONS : INNER_EXPANSIONS);
}

/* Later nodes may follow the members by way of the group, and so update only its follower. */
static cw_status finish_expansion(cw_reducer *reducer, cw_node id, cw_node node,
                                  cw_node_list *scratch) {
    const cw_plan_group *group = cw_plan_group_of(reducer->groups, id);
    for (size_t i = 0; !group->is_reduced && i < group->count; i++)
        reducer->lineages.items[simplest_form(reducer->groups, group->members[i])].group = id;
    return should_reduce(group, node) ? reduce_group(reducer, id, scratch) : CW_OK;
}

/* The sources of a join may have been reached through a group that no other node has. */
static void use_existing_join(const cw_groups *groups, cw_node_list *sources) {
    const cw_node id =
        sources->count > 1 ? cw_groups_find(groups, sources->items, sources->count) : 0;
    if (id && cw_plan_group_of(groups, id)->is_join) {
        sources->items[0] = id;
        sources->count = 1;
    }
}

cw_status cw_reducer_add(cw_reducer *reducer, cw_node_list *candidates) {
    cw_plan *plan = reducer->plan;
    const cw_node node = (cw_node)plan->node_count + 1;
    reducer->implied.count = reducer->expanded.count = 0;
    if (reducer->groups->list.count)
        CW_TRY(note_groups(reducer, node, candidates));
    if (candidates->count == 1 && !cw_plan_group_of(reducer->groups, candidates->items[0]))
        reducer->lineages.items[candidates->items[0]].follower = node;
    else if (candidates->count)
        CW_TRY(choose(reducer, node, candidates->items, candidates->count, candidates));
    if (reducer->groups->has_joins)
        use_existing_join(reducer->groups, candidates);
    CW_TRY(remember_distant(reducer, node, candidates));
    extend_a_chain(reducer->lineages.items, node, candidates);
    CW_TRY(cw_vec_reserve(&plan->sources, candidates->count));
    while (candidates->count)
        cw_vec_put(&plan->sources, candidates->items[--candidates->count]);
    plan->ends[++plan->node_count] = plan->sources.count;

    for (size_t i = 0; i < reducer->expanded.count; i++)
        CW_TRY(finish_expansion(reducer, reducer->expanded.items[i], node, candidates));
    return CW_OK;
}
