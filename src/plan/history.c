#include "plan/history.h"

/* The nodes that a link leads to never change, so intervals can share the tails of their lists. */
typedef struct cw_reader_link {
    cw_node reader; /* or a group of them */
    uint32_t older : 31;
    bool listed : 1; /* a write has gone through it */
} reader_link;

/* The entries of a page that overlap some range. */
typedef struct page_span {
    uint32_t first;
    uint32_t end;
} page_span;

typedef struct cw_located_access {
    cw_range range;
    bool writes;
    bool is_aligned; /* it is known to begin and end where intervals do */
    page_span span;  /* in the leaf that holds all of it, or else in the root */
    cw_subtree tree;
} located_access;

/* A reader that is being added to the lists of neighbouring intervals, which are often the same. */
typedef struct new_reader {
    cw_node id;
    cw_node replaces;
    uint32_t link; /* the latest that was made for it, or 0 */
} new_reader;

cw_status cw_history_init(cw_history *history, cw_groups *groups) {
    history->groups = groups;
    CW_TRY(cw_vec_push(&history->links, (reader_link){0}));
    return cw_interval_map_init(&history->intervals);
}

void cw_history_free(cw_history *history) {
    cw_interval_map_free(&history->intervals);
    cw_vec_free(&history->links);
    cw_vec_free(&history->located);
}

static inline cw_status add_reader(cw_history *history, new_reader *reader, uint32_t *list) {
    const reader_link newest = history->links.items[*list];
    if (newest.reader == reader->id)
        return CW_OK;
    const uint32_t older = newest.reader == reader->replaces ? newest.older : *list;
    if (!reader->link || history->links.items[reader->link].older != older) {
        if (history->links.count > INT32_MAX)
            return cw_fail(CW_E_LIMIT, "the graph has too many overlapping accesses to plan");
        reader->link = (uint32_t)history->links.count;
        CW_TRY(cw_vec_push(&history->links, (reader_link){reader->id, older & INT32_MAX, false}));
    }
    *list = reader->link;
    return CW_OK;
}

/* Appends a list of readers. With `least` or more, it becomes one link to their group. */
static cw_status collapse_readers(cw_history *history, uint32_t list, size_t least,
                                  cw_node_list *out) {
    const size_t first = out->count;
    for (uint32_t at = list; at; at = history->links.items[at].older)
        CW_TRY(cw_vec_push(out, history->links.items[at].reader));
    if (out->count - first < least)
        return CW_OK;
    CW_TRY(cw_groups_make(history->groups, out, first));
    history->links.items[list] = (reader_link){.reader = out->items[first], .listed = true};
    return CW_OK;
}

/* The part of the list that an earlier write went through is shared, and is likely to come again.
 */
static cw_status list_readers(cw_history *history, uint32_t list, cw_node_list *out) {
    for (; list && !history->links.items[list].listed; list = history->links.items[list].older) {
        history->links.items[list].listed = true;
        CW_TRY(cw_vec_push(out, history->links.items[list].reader));
    }
    return list ? collapse_readers(history, list, history->groups->long_list, out) : CW_OK;
}

static cw_last_access *last_access_of(cw_page *page, uint32_t at) {
    return page->is_leaf ? &page->entries[at].last_access : &page->entries[at].child->whole;
}

static inline page_span find_span(const cw_page *page, cw_range range) {
    page_span span = {.first = cw_page_index(page, range.begin)};
    for (span.end = span.first + 1; span.end < page->count && page->begins[span.end] < range.end;)
        span.end++;
    return span;
}

static inline void locate(cw_interval_map *map, located_access *access) {
    const cw_range range = access->range;
    const cw_subtree *leaf = cw_interval_map_leaf(map, range.begin);
    const cw_subtree tree = range.end <= leaf->range.end ? *leaf : cw_interval_map_root(map);
    const page_span span = find_span(tree.page, range);
    access->tree = tree;
    access->span = span;
    access->is_aligned = tree.page->begins[span.first] == range.begin &&
                         cw_subtree_range(tree, span.end - 1).end == range.end;
}

/* Only the first and the last entry of a span can reach outside its range. */
static inline bool covers(cw_subtree tree, page_span span, uint32_t at, cw_range range) {
    return (at > span.first && at + 1 < span.end) ||
           cw_range_holds(range, cw_subtree_range(tree, at));
}

/* ---- Listing conflicts ----------------------------------------------------------------------- */

static inline cw_status list_leaf_writers(const cw_page *leaf, page_span span, cw_node_list *out) {
    CW_TRY(cw_vec_reserve(out, CW_PAGE_ENTRIES));
    cw_node previous = 0;
    for (uint32_t at = span.first; at < span.end; at++) {
        const cw_node writer = leaf->entries[at].last_access.writer;
        if (writer && writer != previous)
            cw_vec_put(out, previous = writer);
    }
    return CW_OK;
}

// NOLINTBEGIN(misc-no-recursion): the tree is a few pages high

static cw_status list_writers(cw_history *history, cw_subtree tree, cw_range range,
                              cw_node_list *out) {
    const page_span span = find_span(tree.page, range);
    if (tree.page->is_leaf)
        return list_leaf_writers(tree.page, span, out);
    for (uint32_t at = span.first; at < span.end; at++) {
        cw_page *child = tree.page->entries[at].child;
        const bool is_covered = covers(tree, span, at, range);
        if (is_covered && child->knows_writers) {
            if (child->whole.writer)
                CW_TRY(cw_vec_push(out, child->whole.writer));
            continue;
        }
        const size_t first = out->count;
        CW_TRY(list_writers(history, cw_subtree_child(tree, at), range, out));
        if (!is_covered)
            continue;
        CW_TRY(cw_groups_collapse(history->groups, out, first, 2));
        child->whole.writer = out->count > first ? out->items[first] : 0;
        child->knows_writers = history->uses_pages = true;
    }
    return CW_OK;
}

/* Makes the readers of the pages that overlap `range` into readers of their entries. `scratch` is
 * left as it was. */
static cw_status push_readers_down(cw_history *history, cw_page *page, cw_range range,
                                   cw_node_list *scratch) {
    if (page->whole.readers) {
        CW_TRY(collapse_readers(history, page->whole.readers, 2, scratch));
        new_reader reader = {.id = scratch->items[--scratch->count]};
        for (uint32_t at = 0; at < page->count; at++)
            CW_TRY(add_reader(history, &reader, &last_access_of(page, at)->readers));
        page->whole.readers = 0;
    }
    if (page->is_leaf)
        return CW_OK;
    const page_span span = find_span(page, range);
    for (uint32_t at = span.first; at < span.end; at++)
        CW_TRY(push_readers_down(history, page->entries[at].child, range, scratch));
    return CW_OK;
}

/* A write visits every interval, which costs little overall because it then merges them. */
static cw_status list_last_accesses(cw_history *history, const cw_page *page, page_span span,
                                    cw_range range, cw_node_list *out) {
    uint32_t listed = 0; /* neighbours often share their readers */
    for (uint32_t at = span.first; at < span.end; at++) {
        const cw_page_entry entry = page->entries[at];
        if (!page->is_leaf) {
            CW_TRY(list_last_accesses(history, entry.child, find_span(entry.child, range), range,
                                      out));
        } else if (entry.last_access.readers) {
            /* Readers follow the writer, so it need not be listed beside them. */
            if (entry.last_access.readers != listed)
                CW_TRY(list_readers(history, listed = entry.last_access.readers, out));
        } else if (entry.last_access.writer) {
            CW_TRY(cw_vec_push(out, entry.last_access.writer));
        }
    }
    return CW_OK;
}

// NOLINTEND(misc-no-recursion)

cw_status cw_history_conflicts(cw_history *history, const cw_access_list *accesses,
                               cw_node_list *out) {
    history->located.count = 0;
    CW_TRY(cw_vec_reserve(&history->located, accesses->count));
    for (const cw_access *given = accesses->items; given < cw_vec_end(accesses); given++) {
        if (!cw_access_orders(given))
            continue;
        located_access *access = &history->located.items[history->located.count++];
        access->range = given->range;
        access->writes = cw_access_writes(given);
        locate(&history->intervals, access);
        const cw_page *page = access->tree.page;
        const size_t first = out->count;
        if (access->writes && history->uses_pages)
            CW_TRY(push_readers_down(history, history->intervals.root, access->range, out));
        if (access->writes)
            CW_TRY(list_last_accesses(history, page, access->span, access->range, out));
        else
            CW_TRY(page->is_leaf ? list_leaf_writers(page, access->span, out)
                                 : list_writers(history, access->tree, access->range, out));
        CW_TRY(cw_groups_collapse(history->groups, out, first, history->groups->long_list));
        if (first && out->count == first + 1 && out->items[first] == out->items[first - 1])
            out->count--;
    }
    return CW_OK;
}

/* ---- Recording accesses ---------------------------------------------------------------------- */

// NOLINTBEGIN(misc-no-recursion)

/* `range` is a whole number of intervals. */
static cw_status record_wide_read(cw_history *history, cw_subtree tree, cw_range range,
                                  new_reader *reader) {
    const page_span span = find_span(tree.page, range);
    for (uint32_t at = span.first; at < span.end; at++)
        CW_TRY(covers(tree, span, at, range)
                   ? add_reader(history, reader, &last_access_of(tree.page, at)->readers)
                   : record_wide_read(history, cw_subtree_child(tree, at), range, reader));
    return CW_OK;
}

static void forget_writers(cw_page *page, cw_range range) {
    page->knows_writers = false;
    if (page->is_leaf)
        return;
    const page_span span = find_span(page, range);
    for (uint32_t at = span.first; at < span.end; at++)
        forget_writers(page->entries[at].child, range);
}

// NOLINTEND(misc-no-recursion)

static cw_status record_read(cw_history *history, const located_access *access, new_reader reader) {
    cw_page *page = access->tree.page;
    if (!page->is_leaf) {
        history->uses_pages = true;
        return record_wide_read(history, access->tree, access->range, &reader);
    }
    for (uint32_t at = access->span.first; at < access->span.end; at++)
        CW_TRY(add_reader(history, &reader, &page->entries[at].last_access.readers));
    return CW_OK;
}

/* Gives whether it merged intervals. Listing the conflicts has left no reader but `node` itself on
 * the pages that the range overlaps, so their bounds may move. */
static bool record_write(cw_history *history, located_access *access, cw_node node) {
    if (history->uses_pages)
        forget_writers(history->intervals.root, access->range);
    const bool merges = !access->tree.page->is_leaf || access->span.end > access->span.first + 1;
    if (merges) {
        cw_interval_map_merge(&history->intervals, access->range);
        locate(&history->intervals, access);
    }
    access->tree.page->entries[access->span.first].last_access = (cw_last_access){.writer = node};
    return merges;
}

cw_status cw_history_record(cw_history *history, cw_node node, cw_node source) {
    cw_interval_map *map = &history->intervals;
    bool moved = false; /* the intervals are no longer where they were found */
    for (size_t i = 0; i < history->located.count; i++) {
        located_access *access = &history->located.items[i];
        if (moved)
            locate(map, access);
        if (!access->is_aligned) {
            CW_TRY(cw_interval_map_split(map, access->range.begin));
            CW_TRY(cw_interval_map_split(map, access->range.end));
            locate(map, access);
            moved = true;
        }
        if (access->writes)
            moved |= record_write(history, access, node);
        else
            CW_TRY(record_read(history, access, (new_reader){.id = node, .replaces = source}));
    }
    return CW_OK;
}
