/* Whether two accesses can touch the same bytes from different threads of a fused kernel.
 *
 * The threads are given numbers. An access's address then becomes a function of that number, which
 * can be compared with another kernel's, whatever shape each was launched in. */
#ifndef CW_FUSE_INDEXING_H
#define CW_FUSE_INDEXING_H

#include "ptx/bounds/interval.h"
#include "ptx/bounds/patterns.h"

/* A thread's number is split into digits, from the greatest weight down. Each digit moves the
 * address by its stride. An array that is indexed by the number alone has one digit. */
typedef struct cw_digit {
    uint64_t weight;
    int64_t stride;
} cw_digit;

typedef struct cw_indexed_access {
    cw_ptx_int128 address; /* for thread 0 */
    cw_digit digits[6];    /* by rising weight */
    size_t digit_count;
    uint64_t step; /* these two are as in cw_ptx_pattern */
    uint64_t step_count;
    uint64_t thread_count; /* the threads that make it have lower numbers */
    uint32_t size;
    bool is_full; /* and all of those make it */
} cw_indexed_access;

typedef struct cw_launch_sizes {
    uint32_t grid[3];
    uint32_t block[3];
} cw_launch_sizes;

/* Numbers the threads by their rank in a larger launch, which has `grid` and blocks of `threads`.
 */
void cw_index_by_rank(const cw_ptx_pattern *pattern, uint64_t base, const cw_launch_sizes *own,
                      const uint32_t grid[3], uint64_t threads, cw_indexed_access *out);

/* Numbers the threads whose coordinates lie in a box, row by row, and leaves out the others. False
 * if the address is no function of the coordinates. */
bool cw_index_by_coordinates(const cw_ptx_pattern *pattern, uint64_t base,
                             const cw_launch_sizes *own, const uint64_t box[3],
                             cw_indexed_access *out);

/* These two say yes unless the opposite is proved. */
bool cw_may_cross_threads(const cw_indexed_access *a, const cw_indexed_access *b);
bool cw_may_overlap(const cw_indexed_access *a, const cw_indexed_access *b);

/* Whether each has one address in a thread, and a thread that makes both has the same for both. */
bool cw_have_same_address(const cw_indexed_access *a, const cw_indexed_access *b);

#endif
