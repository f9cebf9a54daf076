#include "plan/history.h"

enum { LEFT, RIGHT };

static cw_status check_index(size_t count) {
    if (count >= UINT32_MAX)
        return cw_fail(CW_E_LIMIT, "the graph has too many overlapping accesses to plan");
    return CW_OK;
}

cw_status cw_history_init(cw_history *history) {
    CW_TRY(cw_vec_push(&history->readers, (cw_reader){0}));
    CW_TRY(cw_vec_push(&history->stretches, (cw_stretch){0}));
    history->root = 1;
    return cw_vec_push(&history->stretches, (cw_stretch){0});
}

void cw_history_free(cw_history *history) {
    cw_vec_free(&history->stretches);
    cw_vec_free(&history->readers);
}

static uint64_t end_of(const cw_stretch *all, uint32_t index) {
    return all[index].next ? all[all[index].next].begin : UINT64_MAX;
}

/* Which way `address` lies from a stretch, or -1 if within it. */
static int side_of(const cw_stretch *all, uint32_t index, uint64_t address) {
    if (address < all[index].begin)
        return LEFT;
    return address >= end_of(all, index) ? RIGHT : -1;
}

/* Sleator and Tarjan's top-down splay. Gives the tree's new root: the stretch that holds `address`,
 * or the nearest. */
static uint32_t splay(cw_stretch *all, uint32_t top, uint64_t address) {
    uint32_t passed[2] = {0, 0}; /* the trees of what lies to each side of the path */
    uint32_t *hook[2] = {&passed[LEFT], &passed[RIGHT]};
    for (int way; (way = side_of(all, top, address)) >= 0 && all[top].child[way];) {
        const uint32_t below = all[top].child[way];
        if (side_of(all, below, address) == way) {
            all[top].child[way] = all[below].child[!way];
            all[below].child[!way] = top;
            top = below;
            if (!all[top].child[way])
                break;
        }
        *hook[!way] = top;
        hook[!way] = &all[top].child[way];
        top = all[top].child[way];
    }
    for (int side = LEFT; side <= RIGHT; side++) {
        *hook[side] = all[top].child[side];
        all[top].child[side] = passed[side];
    }
    return top;
}

static uint32_t find(cw_history *history, uint64_t address) {
    history->root = splay(history->stretches.items, history->root, address);
    return history->root;
}

/* Makes a stretch begin at `address`, and leaves it at the root. */
static cw_status cut(cw_history *history, uint64_t address) {
    const uint32_t old = find(history, address);
    if (history->stretches.items[old].begin == address)
        return CW_OK;
    uint32_t fresh = history->unused;
    if (fresh) {
        history->unused = history->stretches.items[fresh].next;
    } else {
        CW_TRY(check_index(history->stretches.count));
        fresh = (uint32_t)history->stretches.count;
        CW_TRY(cw_vec_push(&history->stretches, (cw_stretch){0}));
    }
    cw_stretch *all = history->stretches.items;
    all[fresh] = all[old];
    all[fresh].begin = address;
    all[fresh].child[LEFT] = old;
    all[old].child[RIGHT] = 0;
    all[old].next = fresh;
    history->root = fresh;
    return CW_OK;
}

/* Makes `range` a whole number of stretches, and leaves the first at the root. */
static cw_status isolate(cw_history *history, cw_range range) {
    CW_TRY(cut(history, range.begin));
    if (end_of(history->stretches.items, history->root) == range.end)
        return CW_OK;
    CW_TRY(cut(history, range.end));
    (void)find(history, range.begin);
    return CW_OK;
}

cw_status cw_history_conflicts(cw_history *history, cw_range range, bool writes,
                               cw_node_list *out) {
    const cw_stretch *all = history->stretches.items;
    uint32_t listed = 0; /* neighbours often share their readers */
    for (uint32_t at = find(history, range.begin); at && all[at].begin < range.end;
         at = all[at].next) {
        /* Readers follow the writer, so after them it need not be named. */
        if (!writes || !all[at].readers) {
            if (all[at].writer)
                CW_TRY(cw_vec_push(out, all[at].writer));
        } else if (all[at].readers != listed) {
            listed = all[at].readers;
            for (uint32_t cell = listed; cell; cell = history->readers.items[cell].older)
                CW_TRY(cw_vec_push(out, history->readers.items[cell].node));
        }
    }
    return CW_OK;
}

cw_status cw_history_write(cw_history *history, cw_range range, cw_node node) {
    CW_TRY(isolate(history, range));
    cw_stretch *all = history->stretches.items;
    cw_stretch *first = &all[history->root];
    while (end_of(all, history->root) < range.end) {
        /* The next is the least of the right subtree, so splaying leaves it no left child. */
        const uint32_t next = splay(all, first->child[RIGHT], first->begin);
        first->child[RIGHT] = all[next].child[RIGHT];
        first->next = all[next].next;
        all[next].next = history->unused;
        history->unused = next;
    }
    first->writer = node;
    first->readers = 0;
    return CW_OK;
}

cw_status cw_history_read(cw_history *history, cw_range range, cw_node node, cw_node covered) {
    CW_TRY(isolate(history, range));
    cw_stretch *all = history->stretches.items;
    uint32_t cell = 0;
    for (uint32_t at = history->root; at && all[at].begin < range.end; at = all[at].next) {
        const cw_reader newest = history->readers.items[all[at].readers];
        if (newest.node == node)
            continue;
        const uint32_t older = newest.node == covered ? newest.older : all[at].readers;
        if (!cell || history->readers.items[cell].older != older) {
            CW_TRY(check_index(history->readers.count));
            cell = (uint32_t)history->readers.count;
            CW_TRY(cw_vec_push(&history->readers, (cw_reader){node, older}));
        }
        all[at].readers = cell;
    }
    return CW_OK;
}
