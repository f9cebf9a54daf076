/* The address space, divided into intervals whose bytes were last accessed by the same nodes. They
 * are kept in a B+ tree, so that a look-up among a million misses the cache only a few times, and
 * so that a wide range can be handled a whole page at a time. */
#ifndef CW_PLAN_INTERVAL_MAP_H
#define CW_PLAN_INTERVAL_MAP_H

#include "base/range.h"

/* See plan/history.h. */
typedef struct cw_last_access {
    cw_node writer;
    uint32_t readers;
} cw_last_access;

enum { CW_PAGE_ENTRIES = 32, CW_RECENT_LEAVES = 2 };

typedef union cw_page_entry {
    struct cw_page *child;
    cw_last_access last_access; /* in a leaf */
} cw_page_entry;

/* Each entry ends where the next begins. A page is never empty, but merges may leave it thin. */
typedef struct cw_page {
    uint32_t count;
    bool is_leaf;
    bool knows_writers;   /* `whole.writer` is up to date */
    cw_last_access whole; /* the group of all writers below, and the readers of the whole page */
    uint64_t begins[CW_PAGE_ENTRIES];
    cw_page_entry entries[CW_PAGE_ENTRIES];
} cw_page;

/* It is valid until the next split or merge. */
typedef struct cw_subtree {
    cw_page *page;
    cw_range range;
} cw_subtree;

typedef struct cw_interval_map {
    cw_page *root;
    cw_subtree recent[CW_RECENT_LEAVES]; /* so that most look-ups need no descent */
} cw_interval_map;

/* Starts from all zeros, and makes one interval that nothing has accessed. */
cw_status cw_interval_map_init(cw_interval_map *map);
void cw_interval_map_free(cw_interval_map *map);

/* Searches from the root for the leaf that holds `address`, which is not UINT64_MAX. */
const cw_subtree *cw_interval_map_descend(cw_interval_map *map, uint64_t address);

/* Makes an interval begin at `address`. Both halves keep the last access. */
cw_status cw_interval_map_split(cw_interval_map *map, uint64_t address);

/* Makes one interval of all that begin in `range`, with the last access of the first. This may
 * free the pages that overlap `range`, or move their bounds within it. */
void cw_interval_map_merge(cw_interval_map *map, cw_range range);

static inline const cw_subtree *cw_interval_map_leaf(cw_interval_map *map, uint64_t address) {
    for (const cw_subtree *leaf = map->recent; leaf < map->recent + CW_RECENT_LEAVES; leaf++)
        if (leaf->range.begin <= address && address < leaf->range.end)
            return leaf;
    return cw_interval_map_descend(map, address);
}

static inline cw_subtree cw_interval_map_root(const cw_interval_map *map) {
    return (cw_subtree){map->root, {0, UINT64_MAX}};
}

/* The index of the entry that holds `address`, or 0 if the page begins after it. */
static inline uint32_t cw_page_index(const cw_page *page, uint64_t address) {
    uint32_t at = 0;
    for (uint32_t left = page->count; left > 1; left -= left / 2)
        at += page->begins[at + left / 2] <= address ? left / 2 : 0;
    return at;
}

/* The range of one of the top page's entries. */
static inline cw_range cw_subtree_range(cw_subtree tree, uint32_t at) {
    return (cw_range){tree.page->begins[at],
                      at + 1 < tree.page->count ? tree.page->begins[at + 1] : tree.range.end};
}

static inline cw_subtree cw_subtree_child(cw_subtree tree, uint32_t at) {
    return (cw_subtree){tree.page->entries[at].child, cw_subtree_range(tree, at)};
}

#endif
