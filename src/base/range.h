/* Addresses. Host memory, device memory and memory that does not exist yet share one address space,
 * so that any two ranges can be tested for overlap. */
#ifndef CW_BASE_RANGE_H
#define CW_BASE_RANGE_H

#include "base/error.h"

#include <inttypes.h>
#include <string.h>

/* No machine has memory at or above this address. A planning-only context allocates from here. */
#define CW_PLANNED_ADDRESSES (UINT64_C(1) << 61)

/* A graph's buffers and allocations have addresses here until an exec gives them real memory. */
#define CW_GRAPH_ADDRESSES (UINT64_C(1) << 62)

/* 16 TiB, which leaves room for 2^17 of the largest in each region above. */
#define CW_MAX_MEMORY (UINT64_C(1) << 44)

/* The size and the alignment of an address in a struct. */
enum { CW_WORD = sizeof(uint64_t) };

static inline uint64_t cw_word_at(const void *bytes, size_t offset) {
    uint64_t word;
    memcpy(&word, (const char *)bytes + offset, sizeof word);
    return word;
}

/* Linux maps nothing below this. */
#define CW_FIRST_ADDRESS (UINT64_C(1) << 16)

/* False for small or negative integers, and for most floats. Linux has at most 57 bits of address.
 */
static inline bool cw_may_be_address(uint64_t word) {
    return word >= CW_FIRST_ADDRESS && word < UINT64_C(1) << 57;
}

typedef struct cw_range {
    uint64_t begin;
    uint64_t end;
} cw_range;

static inline cw_range cw_range_at(uint64_t begin, uint64_t size) {
    return (cw_range){begin, begin + size};
}

static inline bool cw_ranges_overlap(cw_range a, cw_range b) {
    return a.begin < b.end && b.begin < a.end && a.begin < a.end && b.begin < b.end;
}

static inline bool cw_range_holds(cw_range outer, cw_range inner) {
    return outer.begin <= inner.begin && inner.end <= outer.end;
}

/* The smallest range that contains both. An empty range is ignored. */
static inline cw_range cw_ranges_hull(cw_range a, cw_range b) {
    if (a.begin >= a.end || b.begin >= b.end)
        return a.begin < a.end ? a : b;
    return (cw_range){a.begin < b.begin ? a.begin : b.begin, a.end > b.end ? a.end : b.end};
}

/* All zeros if they do not overlap. */
static inline cw_range cw_ranges_intersect(cw_range a, cw_range b) {
    if (!cw_ranges_overlap(a, b))
        return (cw_range){0};
    return (cw_range){a.begin > b.begin ? a.begin : b.begin, a.end < b.end ? a.end : b.end};
}

static inline uint64_t cw_round_up(uint64_t value, uint64_t step) {
    return (value + step - 1) / step * step;
}

/* For qsort. */
static inline int cw_compare(uint64_t a, uint64_t b) {
    return (a > b) - (a < b);
}

/* For qsort, on an array of uint64_t. */
static inline int cw_compare_addresses(const void *a, const void *b) {
    return cw_compare(*(const uint64_t *)a, *(const uint64_t *)b);
}

/* Sorts addresses, and drops the repeats. Gives the new count. */
size_t cw_sort_unique(uint64_t *addresses, size_t count);

/* How many of the sorted addresses are less than `address`. */
size_t cw_count_below(const uint64_t *addresses, size_t count, uint64_t address);

/* Sorts ranges, and joins those that overlap or have less than `gap` between them. Gives the new
 * count. */
size_t cw_ranges_merge(cw_range *ranges, size_t count, uint64_t gap);

/* In merged ranges, the index of the first that ends at `address` or later, or else `count`. */
size_t cw_ranges_search(const cw_range *ranges, size_t count, uint64_t address);

/* Whether one of the merged ranges overlaps `range`. */
static inline bool cw_ranges_meet(const cw_range *ranges, size_t count, cw_range range) {
    const size_t at = cw_ranges_search(ranges, count, range.begin + 1);
    return at < count && cw_ranges_overlap(ranges[at], range);
}

/* Checks the size of any memory that the library allocates. */
static inline cw_status cw_check_memory_size(uint64_t size) {
    if (!size)
        return cw_fail(CW_E_INVALID, "size is 0");
    if (size > CW_MAX_MEMORY)
        return cw_fail(CW_E_LIMIT, "size is %" PRIu64 " bytes, and the limit is 16 TiB", size);
    return CW_OK;
}

#endif
