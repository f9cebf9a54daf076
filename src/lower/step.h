/* Steps: a graph in the terms of CUDA's own nodes, as plain data with no driver handle in it.
 *
 * A list is in dependency order. Each of the program's nodes becomes a chain of steps, and passes
 * then rewrite the list. */
#ifndef CW_LOWER_STEP_H
#define CW_LOWER_STEP_H

#include "driver/builtin.h"
#include "graph/program.h"

/* A position in a list, counted from 1. */
typedef uint32_t cw_step_id;

typedef enum cw_step_kind {
    /* These become nodes of the CUgraph. */
    CW_STEP_EMPTY,
    CW_STEP_KERNEL,
    CW_STEP_CONSTANT, /* writes a value to the node's symbol; cw_hoist_constants replaces it */
    CW_STEP_COPY,
    CW_STEP_MEMSET,
    CW_STEP_HOST_COPY,
    CW_STEP_HOST_FILL,
    CW_STEP_CALLBACK,
    CW_STEP_CAPTURE,
    CW_STEP_EVENT_RECORD,
    CW_STEP_EVENT_WAIT,
    CW_STEP_ALLOC,
    CW_STEP_FREE,
    CW_STEP_CONDITIONAL,

    /* These are done on the host, when the CUgraph is created or updated. */
    CW_STEP_HOISTED, /* keeps a value, to be written to the node's symbol ahead of each launch */
    CW_STEP_PASSED,  /* keeps a value that a fused kernel gets as an argument, and writes there */
    CW_STEP_UPLOAD,  /* puts a value at CW_BASE_UPLOAD */
    CW_STEP_REGIONS, /* puts a table of cw_ptx_regions at CW_BASE_REGIONS */
    CW_STEP_STAGING, /* provides pinned memory at CW_BASE_STAGING */
    CW_STEP_HANDLE   /* creates the conditional handle that is CW_BASE_HANDLE */
} cw_step_kind;

/* Addresses that only the back end knows. The first four belong to the step's node. */
enum {
    CW_BASE_NONE,
    CW_BASE_UPLOAD,
    CW_BASE_STAGING,
    CW_BASE_HANDLE,
    CW_BASE_REGIONS,
    CW_BASE_FAULTS,   /* the cw_fault_header of contained kernels */
    CW_BASE_OBSERVED, /* that of kernels which are only observed */
    CW_BASE_RING,     /* the cw_fault_ring */
    CW_BASE_LOCALS    /* local `i` of the program is at CW_BASE_LOCALS + i */
};

typedef struct cw_address {
    uint64_t offset; /* from the base */
    uint32_t base;
    uint8_t memory_kind; /* a cw_memory_kind */
    bool foreign;        /* these two are as in cw_memory_info */
    bool unmapped;
    bool constant; /* kernels must not store there */
} cw_address;

/* When a kernel may start. Unless the edge is full, it has one source, and waits for that itself.
 */
typedef enum cw_edge { CW_EDGE_FULL, CW_EDGE_AFTER_BLOCKS_END, CW_EDGE_AFTER_BLOCKS_START } cw_edge;

/* A part of one of the list's arrays. */
typedef struct cw_step_span {
    uint32_t first;
    uint32_t count;
} cw_step_span;

typedef struct cw_kernel_step {
    cw_function *function;        /* NULL for a built-in or a fused kernel */
    const struct cw_group *group; /* of a fused kernel, and otherwise NULL */
    uint32_t grid[3];
    uint16_t block[3];
    uint8_t cluster[3]; /* all 0 unless the launch sets it */
    uint8_t builtin;    /* a cw_builtin */
    int32_t priority;
    cw_launch_requirements requirements;
} cw_kernel_step;

/* A copy or a fill, on the device or on the host. */
typedef struct cw_transfer_step {
    cw_address to;
    union {
        cw_address from;
        struct {
            uint64_t value;
            uint32_t value_size;
        };
    };
    cw_rect rect;
} cw_transfer_step;

typedef struct cw_step {
    uint8_t kind;   /* a cw_step_kind */
    uint8_t edge;   /* a cw_edge */
    bool enabled;   /* otherwise it only keeps its place, so that enabling it is an update */
    bool idle;      /* it is disabled because there is nothing to do, such as an empty grid */
    bool added;     /* it is no part of its node's work, and is never updated */
    bool ends_loop; /* it sets the condition at the end of a loop's body */
    bool followed;  /* it is the source of another step */
    bool unchanged; /* in an update: the parameters need not be set again */

    /* See cw_pad_loops. */
    uint8_t depth;
    bool must_run;

    cw_node node;        /* 0 for a step that only joins others */
    uint32_t scope;      /* an index into the list's scopes */
    cw_step_id next;     /* the node's next step in the CUgraph, or 0 */
    cw_step_id replaces; /* in an update: the step to change, or 0 for one done on the host */
    cw_step_span sources;
    cw_step_span words;
    cw_step_span relocations;

    union {
        cw_kernel_step kernel; /* the words are its arguments, each padded to whole words */
        cw_transfer_step transfer;
        struct {
            const void *bytes; /* borrowed from the operand; if NULL, the words have the value */
            uint64_t size;
            uint64_t room; /* of a table: the most that an update can put there */
        } value;
        struct {
            const cw_callback *callback; /* the words are its arguments, as cw_values */
            uint32_t arg_count;
        } user;
        struct {
            uint64_t size;
            uint32_t local;
            uint32_t guard; /* more bytes on each side */
        } allocation;
        struct {
            cw_node_kind kind;
            uint32_t body_count;
        } conditional;
        const cw_event *event;
        uint64_t staging_size;
    } as;
} cw_step;

static inline bool cw_step_is_in_graph(const cw_step *step) {
    return step->kind <= CW_STEP_CONDITIONAL;
}

static inline bool cw_step_is_builtin(const cw_step *step, cw_builtin builtin) {
    return step->kind == CW_STEP_KERNEL && !step->as.kernel.function && !step->as.kernel.group &&
           step->as.kernel.builtin == builtin;
}

static inline const struct cw_group *cw_step_group(const cw_step *step) {
    return step->kind == CW_STEP_KERNEL ? step->as.kernel.group : NULL;
}

/* A new step with the node, the scope and the state of another. */
static inline cw_step cw_step_like(const cw_step *other, cw_step_kind kind) {
    return (cw_step){.kind = (uint8_t)kind,
                     .enabled = other->enabled,
                     .idle = other->idle,
                     .added = other->added,
                     .node = other->node,
                     .scope = other->scope};
}

/* Eight bytes among a step's words, to which the back end adds a base. */
typedef struct cw_step_relocation {
    uint32_t offset;
    uint32_t base;
} cw_step_relocation;

/* The arguments and values of steps. All zeros is an empty one. */
typedef struct cw_step_data {
    CW_VEC(uint64_t) words;
    CW_VEC(cw_step_relocation) relocations;
} cw_step_data;

/* These two append to the words of a step. No other step may get words in between. */
cw_status cw_step_put_bytes(cw_step_data *data, cw_step *step, const void *bytes, size_t size);

static inline cw_status cw_step_put_word(cw_step_data *data, cw_step *step, uint64_t word) {
    if (!step->words.count++)
        step->words.first = (uint32_t)data->words.count;
    return cw_vec_push(&data->words, word);
}

/* Moves a step's words to the end, so that it can be given more words and addresses. */
cw_status cw_step_reopen(cw_step_data *data, cw_step *step);

/* Stores an address at a byte offset among the words that the step has. */
cw_status cw_step_put_address(cw_step_data *data, cw_step *step, size_t offset, cw_address address);

/* Makes the step a launch of a built-in kernel. */
cw_status cw_step_set_builtin(cw_step_data *data, cw_step *step, cw_builtin builtin,
                              const void *argument, size_t size);

static inline const uint64_t *cw_step_words(const cw_step_data *data, const cw_step *step) {
    return step->words.count ? data->words.items + step->words.first : NULL;
}

void cw_step_data_free(cw_step_data *data);

/* One CUgraph: scope 0 is the whole graph, and the others are the bodies of conditional nodes. */
typedef struct cw_step_scope {
    cw_node conditional;
    uint32_t body;
    bool is_loop;
    cw_step_id first; /* of a body: its first step, or 0 */
    cw_step_id mark;  /* for a pass to use; it is 0 when a rewrite begins */
} cw_step_scope;

typedef struct cw_step_graph {
    CW_VEC(cw_step) steps;
    CW_VEC(cw_step_id) sources;
} cw_step_graph;

/* All zeros is an empty one. */
typedef struct cw_step_list {
    cw_step_graph now;
    cw_step_graph old; /* what a rewrite reads */
    cw_step_data data;
    CW_VEC(cw_step_scope) scopes;
    size_t pending; /* the sources from this index on are those of the next step to be added */
    uint32_t kinds; /* a bit for each cw_step_kind among the steps */
} cw_step_list;

static inline cw_step *cw_steps_at(const cw_step_list *list, cw_step_id id) {
    return &list->now.steps.items[id - 1];
}

static inline cw_step_id cw_steps_count(const cw_step_list *list) {
    return (cw_step_id)list->now.steps.count;
}

static inline cw_step_id cw_steps_source(const cw_step_list *list, const cw_step *step, size_t i) {
    return list->now.sources.items[step->sources.first + i];
}

static inline bool cw_steps_have(const cw_step_list *list, cw_step_kind kind) {
    return list->kinds >> kind & 1;
}

/* Empties the list, and keeps its memory. */
void cw_steps_clear(cw_step_list *list);
void cw_steps_free(cw_step_list *list);

/* Adding steps. A step in the CUgraph takes the pending sources, and becomes the only pending
 * source itself, so steps that are added one after another form a chain. */

cw_status cw_steps_add(cw_step_list *list, const cw_step *step);

static inline size_t cw_steps_pending_count(const cw_step_list *list) {
    return list->now.sources.count - list->pending;
}

/* The end of the chain, or 0 if there is none. */
static inline cw_step_id cw_steps_chain_end(const cw_step_list *list) {
    return cw_steps_pending_count(list) ? list->now.sources.items[list->pending] : 0;
}

static inline void cw_steps_drop_pending(cw_step_list *list) {
    list->now.sources.count = list->pending;
}

/* Adds a pending source, unless it is 0. */
static inline cw_status cw_steps_follow(cw_step_list *list, cw_step_id source) {
    return source ? cw_vec_push(&list->now.sources, source) : CW_OK;
}

/* Makes the pending sources those steps of a scope that nothing follows. If the scope has a mark,
 * the steps before that are left out. */
cw_status cw_steps_follow_leaves(cw_step_list *list, uint32_t scope);

/* Replaces each step by the chain that `rewrite` adds for it, which may be empty. At each call, the
 * pending sources are the step's own. The steps of `list->old` stay where they are throughout. */
typedef cw_status cw_step_rewriter(void *state, cw_step_list *list, const cw_step *step);
cw_status cw_steps_rewrite(cw_step_list *list, cw_step_rewriter *rewrite, void *state);

#endif
