#include "base/range.h"

#include <stdlib.h>

static int compare_ranges(const void *a, const void *b) {
    return cw_compare(((const cw_range *)a)->begin, ((const cw_range *)b)->begin);
}

size_t cw_ranges_merge(cw_range *ranges, size_t count, uint64_t gap) {
    if (count < 2)
        return count;
    qsort(ranges, count, sizeof *ranges, compare_ranges);
    size_t last = 0;
    for (size_t i = 1; i < count; i++) {
        if (ranges[i].begin >= ranges[last].end + gap)
            ranges[++last] = ranges[i];
        else if (ranges[i].end > ranges[last].end)
            ranges[last].end = ranges[i].end;
    }
    return last + 1;
}

size_t cw_ranges_search(const cw_range *ranges, size_t count, uint64_t address) {
    size_t first = 0;
    while (first < count) {
        const size_t middle = first + (count - first) / 2;
        if (ranges[middle].end < address)
            first = middle + 1;
        else
            count = middle;
    }
    return first;
}

size_t cw_sort_unique(uint64_t *addresses, size_t count) {
    if (count > 1)
        qsort(addresses, count, sizeof *addresses, cw_compare_addresses);
    size_t kept = 0;
    for (size_t i = 0; i < count; i++)
        if (!kept || addresses[kept - 1] != addresses[i])
            addresses[kept++] = addresses[i];
    return kept;
}

size_t cw_count_below(const uint64_t *addresses, size_t count, uint64_t address) {
    size_t first = 0;
    while (first < count) {
        const size_t middle = first + (count - first) / 2;
        if (addresses[middle] < address)
            first = middle + 1;
        else
            count = middle;
    }
    return first;
}
