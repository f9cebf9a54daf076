/* The tree of intervals, against an array with an entry for each address. */
#include "plan/interval_map.h"
#include "../support/random.h"
#include "../support/support.h"

enum { ADDRESSES = 60000, ROUNDS = 40, SPLITS = 4000 };

static cw_interval_map all;
static bool begins[ADDRESSES] = {true};
static cw_node writers[ADDRESSES]; /* where an interval begins */

typedef struct interval {
    cw_range range;
    cw_last_access *last_access;
} interval;

static interval find(uint64_t address) {
    const cw_subtree leaf = *cw_interval_map_leaf(&all, address);
    const uint32_t at = cw_page_index(leaf.page, address);
    return (interval){cw_subtree_range(leaf, at), &leaf.page->entries[at].last_access};
}

static void split_at_random(cw_node writer) {
    const uint64_t address = random_below(ADDRESSES);
    const cw_node before = find(address).last_access->writer;
    OK(cw_interval_map_split(&all, address));
    cr_assert_eq(find(address).last_access->writer, before);
    find(address).last_access->writer = writers[address] = writer;
    begins[address] = true;
}

static void merge_at_random(unsigned longest) {
    const uint64_t begin = find(random_below(ADDRESSES)).range.begin;
    const cw_range range = cw_range_at(begin, 1 + random_below(longest));
    cw_interval_map_merge(&all, range);
    for (uint64_t at = begin + 1; at < range.end && at < ADDRESSES; at++)
        begins[at] = false;
}

static size_t count_differences(void) {
    size_t differences = 0;
    for (uint64_t at = 0, begin = 0, end = 0; at < ADDRESSES; at++) {
        if (begins[at])
            for (begin = at, end = at + 1; end < ADDRESSES && !begins[end];)
                end++;
        const interval found = find(at);
        differences += found.range.begin != begin || found.last_access->writer != writers[begin] ||
                       found.range.end != (end < ADDRESSES ? end : UINT64_MAX);
    }
    return differences;
}

Test(interval_map, equals_an_array_through_splits_and_merges) {
    OK(cw_interval_map_init(&all));
    for (cw_node round = 0; round < ROUNDS; round++) {
        for (cw_node i = 1; i <= SPLITS; i++)
            split_at_random(round * SPLITS + i);
        for (int i = 0; i < 20; i++)
            merge_at_random(200);
        merge_at_random(round % 10 == 9 ? ADDRESSES : 3000);
        cr_assert_eq(count_differences(), 0, "round %u", round);
    }
    cw_interval_map_free(&all);
}
