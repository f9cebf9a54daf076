#include "plan/reduce.h"

#include <string.h>

/* Edges looked at for one node, beyond a few for each of its candidates. */
enum { SEARCH_STEPS = 512, STEPS_PER_CANDIDATE = 4 };

/* How many nodes back an ancestor counts as distant. */
enum { DISTANT = 32 };

typedef struct slice {
    uint32_t first;
    uint32_t count;
} slice;

typedef struct cw_lineage {
    cw_node chain;    /* its first node */
    cw_node join;     /* the latest join in the chain, up to this node */
    cw_node follower; /* the latest node known to follow it */
    cw_node queued;   /* the search that last put it on the frontier */
    slice distant;    /* in cw_reducer.distant */
    /* Of a chain's first node: */
    cw_node tail;
    cw_node reached;    /* the latest node of the chain that was found to be an ancestor */
    cw_node reached_by; /* in this search */
} cw_lineage;

/* For the ancestors of `node`. */
typedef struct search {
    cw_reducer *reducer;
    const cw_plan *plan;
    cw_node node;
    size_t steps_left;
    slice marked; /* the latest list of distant ancestors that it went through */
} search;

cw_status cw_reducer_init(cw_reducer *reducer, size_t node_count) {
    reducer->nodes = calloc(node_count + 1, sizeof *reducer->nodes);
    return reducer->nodes ? CW_OK : cw_fail_memory();
}

void cw_reducer_free(cw_reducer *reducer) {
    free(reducer->nodes);
    cw_vec_free(&reducer->frontier);
    cw_vec_free(&reducer->distant);
    cw_vec_free(&reducer->implied);
}

static cw_status heap_push(cw_node_list *heap, cw_node node) {
    CW_TRY(cw_vec_reserve(heap, 1));
    size_t at = heap->count++;
    for (; at && heap->items[(at - 1) / 2] < node; at = (at - 1) / 2)
        heap->items[at] = heap->items[(at - 1) / 2];
    heap->items[at] = node;
    return CW_OK;
}

static cw_node heap_pop(cw_node_list *heap) {
    const cw_node top = heap->items[0];
    const cw_node last = heap->items[--heap->count];
    size_t at = 0;
    for (size_t child; (child = 2 * at + 1) < heap->count; at = child) {
        if (child + 1 < heap->count && heap->items[child + 1] > heap->items[child])
            child++;
        if (heap->items[child] <= last)
            break;
        heap->items[at] = heap->items[child];
    }
    heap->items[at] = last;
    return top;
}

static bool is_reached(const search *s, cw_node node) {
    const cw_lineage *chain = &s->reducer->nodes[s->reducer->nodes[node].chain];
    return chain->reached_by == s->node && chain->reached >= node;
}

static void mark(search *s, cw_node ancestor) {
    cw_lineage *chain = &s->reducer->nodes[s->reducer->nodes[ancestor].chain];
    if (!is_reached(s, ancestor)) {
        chain->reached = ancestor;
        chain->reached_by = s->node;
    }
}

static void mark_distant(search *s, slice list) {
    if (!list.count || list.count > s->steps_left ||
        (s->marked.count && s->marked.first == list.first))
        return;
    s->steps_left -= list.count;
    s->marked = list;
    for (size_t i = 0; i < list.count; i++)
        mark(s, s->reducer->distant.items[list.first + i]);
}

static cw_status reach(search *s, cw_node ancestor) {
    cw_lineage *nodes = s->reducer->nodes;
    mark(s, ancestor);
    mark_distant(s, nodes[ancestor].distant);
    const cw_node join = nodes[ancestor].join;
    if (nodes[join].queued == s->node || !cw_plan_source_count(s->plan, join))
        return CW_OK;
    nodes[join].queued = s->node;
    return heap_push(&s->reducer->frontier, join);
}

/* Searches on, through the joins later than `candidate`, until it is found. */
static cw_status is_implied(search *s, cw_node candidate, bool *out) {
    cw_node_list *frontier = &s->reducer->frontier;
    const cw_node follower = s->reducer->nodes[candidate].follower;
    for (;;) {
        *out = is_reached(s, candidate) || (follower && is_reached(s, follower));
        if (*out || !s->steps_left || !frontier->count || frontier->items[0] <= candidate)
            return CW_OK;
        const cw_node join = heap_pop(frontier);
        mark_distant(s, s->reducer->nodes[join].distant);
        for (size_t i = cw_plan_source_count(s->plan, join); i-- > 0 && s->steps_left;) {
            s->steps_left--;
            CW_TRY(reach(s, cw_plan_source(s->plan, join, i)));
        }
    }
}

static int latest_first(const void *a, const void *b) {
    return cw_compare(*(const cw_node *)b, *(const cw_node *)a);
}

static void sort_latest_first(cw_node *nodes, size_t count) {
    if (count > 16) {
        qsort(nodes, count, sizeof *nodes, latest_first);
        return;
    }
    for (size_t i = 1; i < count; i++) {
        const cw_node node = nodes[i];
        size_t at = i;
        for (; at && nodes[at - 1] < node; at--)
            nodes[at] = nodes[at - 1];
        nodes[at] = node;
    }
}

static void join_a_chain(cw_lineage *nodes, cw_node node, const cw_node *sources, size_t count) {
    nodes[node].chain = nodes[node].join = node;
    for (size_t i = 0; i < count; i++) {
        const cw_lineage *source = &nodes[sources[i]];
        if (nodes[source->chain].tail == sources[i]) {
            nodes[node].chain = source->chain;
            if (count == 1)
                nodes[node].join = source->join;
            break;
        }
    }
    nodes[nodes[node].chain].tail = node;
}

/* A node with no list of its own, or with the same one, shares its latest source's. */
static cw_status remember_distant(cw_reducer *reducer, cw_node node, cw_node latest_source) {
    const cw_node_list *own = &reducer->implied;
    const slice inherited = reducer->nodes[latest_source].distant;
    reducer->nodes[node].distant = inherited;
    if (!own->count || reducer->distant.count + own->count > UINT32_MAX ||
        (own->count == inherited.count &&
         memcmp(own->items, reducer->distant.items + inherited.first,
                own->count * sizeof(cw_node)) == 0))
        return CW_OK;
    reducer->nodes[node].distant = (slice){(uint32_t)reducer->distant.count, (uint32_t)own->count};
    return cw_vec_append(&reducer->distant, own->items, own->count);
}

/* Only a later candidate can imply an earlier one, so they are judged from the latest down. */
cw_status cw_reducer_add(cw_reducer *reducer, cw_plan *plan, cw_node_list *candidates) {
    search s = {.reducer = reducer,
                .plan = plan,
                .node = (cw_node)plan->node_count + 1,
                .steps_left = SEARCH_STEPS + STEPS_PER_CANDIDATE * candidates->count};
    reducer->frontier.count = reducer->implied.count = 0;
    sort_latest_first(candidates->items, candidates->count);

    size_t kept = 0;
    cw_node previous = 0;
    for (size_t i = 0; i < candidates->count; i++) {
        const cw_node candidate = candidates->items[i];
        if (candidate == previous)
            continue;
        previous = candidate;
        bool implied;
        CW_TRY(is_implied(&s, candidate, &implied));
        CW_TRY(reach(&s, candidate));
        reducer->nodes[candidate].follower = s.node;
        if (!implied)
            candidates->items[kept++] = candidate;
        else if (s.node - candidate > DISTANT)
            CW_TRY(cw_vec_push(&reducer->implied, candidate));
    }

    CW_TRY(remember_distant(reducer, s.node, kept ? candidates->items[0] : 0));
    join_a_chain(reducer->nodes, s.node, candidates->items, kept);
    while (kept)
        CW_TRY(cw_vec_push(&plan->sources, candidates->items[--kept]));
    plan->ends[++plan->node_count] = plan->sources.count;
    return CW_OK;
}
