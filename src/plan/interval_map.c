#include "plan/interval_map.h"

#include <stdlib.h>
#include <string.h>

enum { PAGE_ROOM = 32, CACHE_LINE = 64 };

typedef union entry {
    struct cw_page *child;
    cw_last_access last_access; /* in a leaf */
} entry;

/* Each entry ends where the next begins. A page is never empty, but joins may leave it thin. */
typedef struct cw_page {
    uint32_t count;
    bool is_leaf;
    uint64_t begins[PAGE_ROOM];
    entry entries[PAGE_ROOM];
} page;

static cw_status make_page(bool is_leaf, entry first, page **out) {
    *out = malloc(sizeof **out);
    if (!*out)
        return cw_fail_memory();
    (*out)->count = 1;
    (*out)->is_leaf = is_leaf;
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

cw_status cw_interval_map_init(cw_interval_map *all) {
    return make_page(true, (entry){.last_access = {0}}, &all->root);
}

void cw_interval_map_free(cw_interval_map *all) {
    free_page(all->root);
}

/* Of the entry that holds `address`, or else 0. */
static uint32_t index_in(const page *p, uint64_t address) {
    uint32_t at = 0;
    for (uint32_t left = p->count; left > 1; left -= left / 2)
        at += p->begins[at + left / 2] <= address ? left / 2 : 0;
    return at;
}

static cw_range range_in(cw_leaf of, uint32_t at) {
    return (cw_range){of.page->begins[at],
                      at + 1 < of.page->count ? of.page->begins[at + 1] : of.range.end};
}

static void forget_leaves(cw_interval_map *all) {
    memset(all->recent, 0, sizeof all->recent);
}

/* So that the misses of a search in the page come together, and not one after another. */
static void prefetch(const page *p) {
    for (size_t at = 0; at < sizeof *p; at += CACHE_LINE)
        __builtin_prefetch((const char *)p + at);
}

static const cw_leaf *find_leaf(cw_interval_map *all, uint64_t address) {
    cw_leaf *recent = all->recent;
    for (size_t i = 0; i < 2; i++)
        if (recent[i].range.begin <= address && address < recent[i].range.end)
            return &recent[i];
    cw_leaf found = {all->root, {0, UINT64_MAX}};
    while (!found.page->is_leaf) {
        const uint32_t at = index_in(found.page, address);
        found = (cw_leaf){found.page->entries[at].child, range_in(found, at)};
        prefetch(found.page);
    }
    /* The first leaf to be found stays: nodes tend to share one thing, and differ in another. */
    recent += recent->page != NULL;
    *recent = found;
    return recent;
}

cw_interval cw_interval_map_find(cw_interval_map *all, uint64_t address) {
    const cw_leaf *leaf = find_leaf(all, address);
    const uint32_t at = index_in(leaf->page, address);
    return (cw_interval){range_in(*leaf, at), &leaf->page->entries[at].last_access};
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
    move_entries(upper, 0, lower, PAGE_ROOM / 2);
    lower->count = PAGE_ROOM / 2;
    insert_after(parent, at, upper->begins[0], (entry){.child = upper});
    return CW_OK;
}

/* Splits each full page on the way to `address`, from the top, so that its parent has room. */
static cw_status make_room(cw_interval_map *all, uint64_t address) {
    forget_leaves(all);
    if (all->root->count == PAGE_ROOM) {
        page *root;
        CW_TRY(make_page(false, (entry){.child = all->root}, &root));
        all->root = root;
    }
    for (page *p = all->root; !p->is_leaf; p = p->entries[index_in(p, address)].child) {
        const uint32_t at = index_in(p, address);
        if (p->entries[at].child->count == PAGE_ROOM)
            CW_TRY(split_child(p, at));
    }
    return CW_OK;
}

cw_status cw_interval_map_split(cw_interval_map *all, uint64_t address) {
    if (find_leaf(all, address)->page->count == PAGE_ROOM)
        CW_TRY(make_room(all, address));
    page *leaf = find_leaf(all, address)->page;
    const uint32_t at = index_in(leaf, address);
    if (leaf->begins[at] != address)
        insert_after(leaf, at, address, leaf->entries[at]);
    return CW_OK;
}

/* Drops the stretches that begin inside `range`, and the pages that this empties. */
// NOLINTNEXTLINE(misc-no-recursion): the tree is a few pages high
static void drop_inside(page *p, cw_range range) {
    uint32_t kept = index_in(p, range.begin);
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

void cw_interval_map_merge(cw_interval_map *all, cw_range range) {
    forget_leaves(all);
    drop_inside(all->root, range);
}
