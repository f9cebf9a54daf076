/* The bytes that one launch of a kernel touches, relative to the bases of its summary.
 *
 * A slice is the part of a kernel that computes addresses and branches. It is made once, and then
 * answers two questions about any launch: which bytes may be touched, and whether some thread
 * certainly touches a byte outside a given range. */
#ifndef CW_PTX_BOUNDS_H
#define CW_PTX_BOUNDS_H

#include "ptx/summary/summary.h"

/* It never changes, so threads may share one. */
typedef struct cw_ptx_slice cw_ptx_slice;

/* The summary must outlive the slice. Time and memory are bounded: past the limits, the slice knows
 * nothing. Fails only if memory runs out. */
cw_status cw_ptx_slice_create(const cw_ptx_kernel *kernel, const cw_ptx_summary *summary,
                              cw_ptx_slice **out);
void cw_ptx_slice_free(cw_ptx_slice *slice);

/* How many values and accesses it has. The cost of an answer grows with this. */
size_t cw_ptx_slice_size(const cw_ptx_slice *slice);

/* Whether the bounds may depend on a launch's `shared_bytes`. */
bool cw_ptx_slice_reads_shared_bytes(const cw_ptx_slice *slice);

/* The parameter and __constant__ bytes that the answers depend on, each of at most 8 bytes. Equal
 * values for these, with an equal launch shape, give equal answers. */
const cw_ptx_location *cw_ptx_slice_inputs(const cw_ptx_slice *slice, size_t *count);

typedef enum cw_ptx_value_kind {
    CW_PTX_VALUE_UNKNOWN,
    CW_PTX_VALUE_BITS,   /* zero-extended; a null pointer is 0 */
    CW_PTX_VALUE_ADDRESS /* of memory, so not null; `bits` is 0 */
} cw_ptx_value_kind;

/* It has no padding, so that a list of them can be compared as bytes. */
typedef struct cw_ptx_value {
    uint64_t kind;
    uint64_t bits;
} cw_ptx_value;

typedef struct cw_ptx_launch {
    uint32_t grid[3]; /* in blocks, none of them 0 */
    uint32_t block[3];
    uint32_t shared_bytes;
    bool cooperative;
    const cw_ptx_value *values; /* one for each of the slice's inputs */
} cw_ptx_launch;

/* Byte offsets from a base. It is empty unless `begin` is less than `end`. */
typedef struct cw_ptx_offsets {
    int64_t begin; /* INT64_MIN if there is no bound */
    int64_t end;   /* INT64_MAX likewise */
} cw_ptx_offsets;

/* The smallest that contains both. An empty one is ignored. */
static inline cw_ptx_offsets cw_ptx_offsets_hull(cw_ptx_offsets a, cw_ptx_offsets b) {
    if (a.begin >= a.end || b.begin >= b.end)
        return a.begin < a.end ? a : b;
    return (cw_ptx_offsets){a.begin < b.begin ? a.begin : b.begin, a.end > b.end ? a.end : b.end};
}

/* Whether some byte of `touched` lies outside `allowed`. */
static inline bool cw_ptx_offsets_exceed(cw_ptx_offsets touched, cw_ptx_offsets allowed) {
    return touched.begin < touched.end &&
           (touched.begin < allowed.begin || touched.end > allowed.end);
}

typedef struct cw_ptx_bounds {
    cw_ptx_offsets read;
    cw_ptx_offsets written;
} cw_ptx_bounds;

/* Fills an entry for each base of the summary, and then one for the dynamic shared memory. No
 * thread touches a byte through a base that is outside its bounds. Fails only if memory runs out.
 */
cw_status cw_ptx_bound(const cw_ptx_slice *slice, const cw_ptx_launch *launch, cw_ptx_bounds *out);

/* A thread that certainly does something, whatever memory holds. A loop that waits for memory to
 * change is taken to end. */
typedef struct cw_ptx_witness {
    bool found;
    uint32_t block[3];
    uint32_t thread[3];
    uint32_t line; /* in the PTX */

    /* Of an access. */
    uint8_t access;
    cw_ptx_offsets offsets; /* unbounded if the address depends on memory */
} cw_ptx_witness;

/* Looks for a thread that makes an access through a base, of a kind in `access`, to a byte outside
 * `allowed`. If that is empty, any such access counts. `base` is numbered as in cw_ptx_bound. The
 * search is bounded, so finding none proves nothing. An offset that could itself be an address does
 * not count, since the base may cancel out, as `end` does in `table[i] + (end - begin)`. */
cw_status cw_ptx_find_access(const cw_ptx_slice *slice, const cw_ptx_launch *launch, size_t base,
                             uint8_t access, cw_ptx_offsets allowed, cw_ptx_witness *out);

/* Likewise for a thread that makes such an access if global memory holds the right values. It
 * passes over the branches that are unknown for another reason, such as a float parameter. A
 * witness may be false, since each branch is chosen without regard to the earlier ones. */
cw_status cw_ptx_find_possible_access(const cw_ptx_slice *slice, const cw_ptx_launch *launch,
                                      size_t base, uint8_t access, cw_ptx_offsets allowed,
                                      cw_ptx_witness *out);

/* Whether the launch's first thread or its last certainly reads or writes near address 0. */
cw_status cw_ptx_find_null_access(const cw_ptx_slice *slice, const cw_ptx_launch *launch,
                                  cw_ptx_witness *out);

/* Looks for a thread that certainly calls grid.sync() in a launch that is not cooperative. */
cw_status cw_ptx_find_grid_sync(const cw_ptx_slice *slice, const cw_ptx_launch *launch,
                                cw_ptx_witness *out);

#endif
