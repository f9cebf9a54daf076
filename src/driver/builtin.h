/* The library's own kernels, whose PTX is in kernels/. They are compiled and loaded when a context
 * is created, so that no launch compiles or waits for a load. Each takes one argument, which is its
 * struct below. */
#ifndef CW_DRIVER_BUILTIN_H
#define CW_DRIVER_BUILTIN_H

#include "driver/context.h"
#include "ptx/contain/contain.h"

typedef enum cw_builtin {
    CW_BUILTIN_COPY_FILL,
    CW_BUILTIN_SET_CONDITION,
    CW_BUILTIN_CHECK_WRITES,
    CW_BUILTIN_TIMESTAMP,
    CW_BUILTIN_COLLECT_FAULTS,
    CW_BUILTIN_COUNT
} cw_builtin;

/* Whatever a row's alignment, all of it but this margin can be moved as vectors. */
enum { CW_VECTOR_SIZE = 16, CW_VECTOR_MARGIN = 32 };

/* Any grid and any block will do. Their x runs along a row, and their y over the rows. */
typedef struct cw_copy_fill_args {
    uint64_t to;
    uint64_t to_pitch;
    uint64_t from; /* 0 to fill with `value` */
    uint64_t from_pitch;
    uint64_t value;
    uint64_t size;  /* of an element: 1, 2, 4 or 8 */
    uint64_t count; /* of elements in a row */
    uint64_t rows;
    uint64_t vectors; /* how many of them replace the elements in the middle of each row */
} cw_copy_fill_args;

/* For one thread. With this kernel, users' kernels need no graph calls. Any address may be 0. */
typedef struct cw_set_condition_args {
    uint64_t handle;
    uint64_t condition;  /* the address of the value, in place of `value` */
    uint64_t counter;    /* the address of a loop's iteration count; at `limit` the value is 0 */
    uint64_t iterations; /* the address of the user's copy of that count */
    uint64_t limit;
    uint32_t value;
    uint32_t after_iteration; /* 1 to add to the count, 0 to reset it */
    uint64_t any_fault;       /* the address of a uint32_t; unless that is 0, the value is 0 */
} cw_set_condition_args;

/* Memory that is checked while the nodes between `allocated_by` and `freed_by` run. */
typedef struct cw_region {
    uint64_t address;
    uint64_t planned; /* its address as planning sees it */
    uint64_t size;
    uint64_t saved; /* where a copy of it goes; 0 for a guard region, which holds a pattern */
    cw_node allocated_by;
    cw_node freed_by;
    cw_range stray; /* grows to cover the offsets that `writer` wrote */
    cw_node writer; /* the first node with a stray write here, or 0 */
} cw_region;

/* Any grid will do. */
typedef struct cw_check_writes_args {
    uint64_t marker; /* the address of a cw_node, which is `node` while that runs, and else 0 */
    uint64_t regions;
    uint64_t region_count;
    uint64_t allowed; /* the address of the planned cw_ranges that the node may write */
    uint64_t allowed_count;
    cw_node node;
    uint32_t after;
} cw_check_writes_args;

/* For one thread. */
typedef struct cw_timestamp_args {
    uint64_t start; /* the address of a uint64_t for this node alone */
    uint64_t count; /* the address of the number of spans, which goes on counting past `room` */
    uint64_t spans;
    uint64_t room;
    cw_node node;
    uint32_t after;
} cw_timestamp_args;

/* What the three timestamp kernels of a timed launch store, in nanoseconds. Nothing runs between
 * the first two, so they show what reading the clock adds. */
typedef struct cw_launch_timestamps {
    uint64_t before;
    uint64_t start;
    uint64_t end;
} cw_launch_timestamps;

/* In device memory. Two cw_ptx_fault_records follow it for each node of the program. */
typedef struct cw_fault_header {
    uint32_t any_fault;
    uint32_t reserved;
    uint64_t launches; /* that have ended */
} cw_fault_header;

static inline uint64_t cw_fault_records_offset(cw_node node) {
    return sizeof(cw_fault_header) + (node - UINT64_C(1)) * 2 * sizeof(cw_ptx_fault_record);
}

/* A launch that had faults. */
typedef struct cw_fault_slot {
    cw_ptx_fault_record record; /* of the first of `nodes` */
    uint64_t launch;            /* counted from 1 */
    uint32_t node_count;        /* which may be more than are listed */
    cw_node nodes[9];
} cw_fault_slot;

/* In pinned memory. The counts never wrap, and the host changes only `read`. */
typedef struct cw_fault_ring {
    _Atomic uint64_t written;
    _Atomic uint64_t read;
    _Atomic uint64_t dropped; /* because it was full */
    uint64_t reserved;
    cw_fault_slot slots[];
} cw_fault_ring;

/* These fill 4 KiB and 256 KiB. Half of the second is more launches than a stream may have queued.
 */
static inline uint32_t cw_fault_ring_room(bool is_captured) {
    return is_captured ? 31 : 2047;
}

/* For one thread, after all the other work of a launch. It leaves the records all zeros. */
typedef struct cw_collect_faults_args {
    uint64_t header;
    uint64_t ring;
    uint32_t node_count;
    uint32_t room;
} cw_collect_faults_args;

_Static_assert(sizeof(cw_copy_fill_args) == 72 && sizeof(cw_set_condition_args) == 56 &&
                   sizeof(cw_region) == 64 && sizeof(cw_check_writes_args) == 48 &&
                   sizeof(cw_timestamp_args) == 40 && sizeof(cw_fault_header) == 16 &&
                   sizeof(cw_fault_slot) == 128 && sizeof(cw_fault_ring) == 32 &&
                   sizeof(cw_collect_faults_args) == 24,
               "the PTX has these layouts");

static inline const char *cw_builtin_name(cw_builtin builtin) {
    static const char *const names[] = {"copy_fill", "set_condition", "check_writes", "timestamp",
                                        "collect_faults"};
    return names[builtin];
}

/* The context must be current. A driver that cannot compile PTX can still run cubins, so that error
 * is left for cw_builtin_get. */
cw_status cw_builtins_load(cw_context *context);
void cw_builtins_free(cw_context *context);

struct CUfunc_st;
cw_status cw_builtin_get(const cw_context *context, cw_builtin builtin, struct CUfunc_st **out);

#endif
