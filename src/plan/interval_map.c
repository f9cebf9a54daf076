#include "plan/interval_map.h"

#include <stdlib.h>
#include <string.h>

enum { CACHE_LINE = 64 };

typedef cw_page page;
typedef cw_page_entry entry;

static cw_status make_page(bool is_leaf, entry first, page **out) {
    *out = malloc(sizeof **out);
    if (!*out)
        return cw_fail_memory();
    (*out)->count = 1;
    (*out)->is_leaf = is_leaf;
    (*out)->knows_writers = false;
    (*out)->whole = (cw_last_access){0};
    (*out)->begins[0] = 0;
    (*out)->entries[0] = first;
    return CW_OK;
}

// NOLINTNEXTLINE(misc-no-recursion): the tree is a few pages high
static void free_page(page *p) {
    for (uint32_t i = 0; p && !p->is_leaf && i < p->count; i++)
        free_page(p->entries[i].child);
    free(p);
}

cw_status cw_interval_map_init(cw_interval_map *map) {
    return make_page(true, (entry){.last_access = {0}}, &map->root);
}

void cw_interval_map_free(cw_interval_map *map) {
    free_page(map->root);
}

static void forget_leaves(cw_interval_map *map) {
    memset(map->recent, 0, sizeof map->recent);
}

/* So that the misses of a search in the page come together, and not one after another. */
static void prefetch(const page *p) {
    for (size_t at = 0; at < sizeof *p; at += CACHE_LINE)
        __builtin_prefetch((const char *)p + at);
}

const cw_subtree *cw_interval_map_descend(cw_interval_map *map, uint64_t address) {
    cw_subtree found = cw_interval_map_root(map);
    while (!found.page->is_leaf) {
        found = cw_subtree_child(found, cw_page_index(found.page, address));
        prefetch(found.page);
    }
    /* The first leaf to be found stays: nodes tend to share one thing, and differ in another. */
    cw_subtree *recent = &map->recent[map->recent->page != NULL];
    *recent = found;
    return recent;
}

static void move_entries(page *to, uint32_t at, const page *from, uint32_t first) {
    const uint32_t count = from->count - first;
    memmove(to->begins + at, from->begins + first, count * sizeof *to->begins);
    memmove(to->entries + at, from->entries + first, count * sizeof *to->entries);
    to->count = at + count;
}

static void insert_after(page *p, uint32_t at, uint64_t begin, entry fresh) {
    move_entries(p, at + 2, p, at + 1);
    p->begins[at + 1] = begin;
    p->entries[at + 1] = fresh;
}

static cw_status split_child(page *parent, uint32_t at) {
    page *lower = parent->entries[at].child;
    page *upper;
    CW_TRY(make_page(lower->is_leaf, (entry){0}, &upper));
    move_entries(upper, 0, lower, CW_PAGE_ENTRIES / 2);
    lower->count = CW_PAGE_ENTRIES / 2;
    lower->knows_writers = false;
    upper->whole = lower->whole;
    insert_after(parent, at, upper->begins[0], (entry){.child = upper});
    return CW_OK;
}

/* Splits each full page on the way to `address`, from the top, so that its parent has room. */
static cw_status make_room(cw_interval_map *map, uint64_t address) {
    forget_leaves(map);
    if (map->root->count == CW_PAGE_ENTRIES) {
        page *root;
        CW_TRY(make_page(false, (entry){.child = map->root}, &root));
        map->root = root;
    }
    for (page *p = map->root; !p->is_leaf; p = p->entries[cw_page_index(p, address)].child) {
        const uint32_t at = cw_page_index(p, address);
        if (p->entries[at].child->count == CW_PAGE_ENTRIES)
            CW_TRY(split_child(p, at));
    }
    return CW_OK;
}

cw_status cw_interval_map_split(cw_interval_map *map, uint64_t address) {
    page *leaf = cw_interval_map_leaf(map, address)->page;
    uint32_t at = cw_page_index(leaf, address);
    if (leaf->begins[at] == address)
        return CW_OK;
    if (leaf->count == CW_PAGE_ENTRIES) {
        CW_TRY(make_room(map, address));
        leaf = cw_interval_map_leaf(map, address)->page;
        at = cw_page_index(leaf, address);
    }
    insert_after(leaf, at, address, leaf->entries[at]);
    return CW_OK;
}

/* Drops the intervals that begin inside `range`, and the pages that this empties. */
// NOLINTNEXTLINE(misc-no-recursion): the tree is a few pages high
static void drop_inside(page *p, cw_range range) {
    uint32_t kept = cw_page_index(p, range.begin);
    uint32_t at = kept;
    for (; at < p->count && p->begins[at] < range.end; at++) {
        page *child = p->is_leaf ? NULL : p->entries[at].child;
        if (child)
            drop_inside(child, range);
        if (child ? !child->count : p->begins[at] > range.begin) {
            free(child);
            continue;
        }
        p->begins[kept] = child ? child->begins[0] : p->begins[at];
        p->entries[kept++] = p->entries[at];
    }
    move_entries(p, kept, p, at);
}

void cw_interval_map_merge(cw_interval_map *map, cw_range range) {
    forget_leaves(map);
    drop_inside(map->root, range);
}
