/* The library's own kernels, which the driver compiles when a context first needs one. */
#ifndef CW_DRIVER_BUILTIN_H
#define CW_DRIVER_BUILTIN_H

#include "driver/api.h"
#include "driver/context.h"

/* Each takes one argument: its struct below. */
typedef enum cw_builtin {
    CW_BUILTIN_WRITE,
    CW_BUILTIN_STEER,
    CW_BUILTIN_WATCH,
    CW_BUILTIN_STAMP,
    CW_BUILTIN_COUNT
} cw_builtin;

/* For any grid. Copies or fills a rectangle, piece by piece. */
typedef struct cw_write {
    uint64_t to;
    uint64_t to_pitch;
    uint64_t from; /* 0 to repeat `value` */
    uint64_t from_pitch;
    uint64_t value;
    uint64_t size;  /* of a piece: 1, 2, 4 or 8 */
    uint64_t count; /* of pieces in a row */
    uint64_t rows;
} cw_write;

/* For one thread. Sets a conditional node's value, so that users' kernels need no graph calls. An
 * address may be 0 for none. */
typedef struct cw_steer {
    uint64_t handle;
    uint64_t condition; /* the address of the value, in place of `value` */
    uint64_t counter;   /* the address of a loop's own count of passes; at `limit` the value is 0 */
    uint64_t passes;    /* the address of the user's copy of that count */
    uint64_t limit;
    uint32_t value;
    uint32_t after_pass; /* 1 to add to the count, 0 to start it */
} cw_steer;

/* Memory that is watched while the nodes between `born` and `dead` run. */
typedef struct cw_region {
    uint64_t address;
    uint64_t planned; /* its address as planning sees it */
    uint64_t size;
    uint64_t mirror; /* room for a copy; 0 for a guard zone, which holds a pattern */
    cw_node born;
    cw_node dead;
    cw_range stray;  /* widens to the offsets that the culprit wrote */
    cw_node culprit; /* the first node with a stray write here, or 0 */
} cw_region;

/* For any grid. Before a node, it notes what each region holds. After it, it finds what changed. */
typedef struct cw_watch {
    uint64_t marker; /* the address of a cw_node: this one before it, and 0 after */
    uint64_t regions;
    uint64_t region_count;
    uint64_t allowed; /* the address of the planned cw_ranges that the node may write */
    uint64_t allowed_count;
    cw_node node;
    uint32_t after;
} cw_watch;

/* For one thread. Reads the clock before a node, and after it appends a cw_timing. */
typedef struct cw_stamp {
    uint64_t start; /* the address of a uint64_t for this node alone */
    uint64_t count; /* the address of the number of spans, which counts on past `room` */
    uint64_t spans;
    uint64_t room;
    cw_node node;
    uint32_t after;
} cw_stamp;

/* PTX in two parts: before it touches memory, and from there on. */
typedef struct cw_builtin_source {
    const char *name;
    const char *prologue;
    const char *rest;
} cw_builtin_source;

extern const cw_builtin_source *const cw_builtin_sources[CW_BUILTIN_COUNT];

cw_status cw_builtin_get(cw_context *context, cw_builtin builtin, CUfunction *out);

#endif
