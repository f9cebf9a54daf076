/* A node as it was described. It never changes once added, so execs share the graph's. */
#ifndef CW_GRAPH_NODE_H
#define CW_GRAPH_NODE_H

#include "graph/operand.h"
#include "module/kernel.h"
#include "ptx/contain/contain.h"

/* A node's operands are, by its kind:
 *
 *     kernel        the arguments, those of its shape (see cw_shape_operands), then the uses
 *     host, capture the arguments, then the uses
 *     constant      the value
 *     copy, fill    the first list below; if it is not 2D, only its first two
 *     event         the uses
 *     alloc, free   the allocation
 *     if, switch    the condition
 *     while         the second list below
 */
enum {
    CW_OPERAND_TO,
    CW_OPERAND_FROM,
    CW_OPERAND_WIDTH,
    CW_OPERAND_HEIGHT,
    CW_OPERAND_TO_PITCH,
    CW_OPERAND_FROM_PITCH
};
enum { CW_OPERAND_CONDITION, CW_OPERAND_LIMIT, CW_OPERAND_PASSES, CW_OPERAND_COUNTER };

/* The user's function and data, which all copies of a host node, a capture node or a derived value
 * share. */
typedef struct cw_callback {
    cw_object object;
    void (*run)(void *user, const cw_value *args);
    int (*capture)(void *user, struct CUstream_st *stream, const cw_value *args);
    int (*derive)(void *user, const cw_value *args, void *result);
    void *user;
    void (*destroy)(void *user);
    bool added; /* the addition succeeded, so `destroy` must be called */
} cw_callback;

/* A value inside one of a node's operands: a member of a struct, or memory that the operand or such
 * a member is derived from. */
typedef struct cw_part {
    const cw_operand *value;
    uint32_t operand; /* its index */
    uint32_t offset;  /* of the member, or 0 */
    bool is_source;   /* the bytes there are derived from this memory, and are not its address */
} cw_part;

typedef struct cw_launch_shape {
    uint32_t grid[3];
    uint32_t shared_bytes;
    uint16_t block[3];
} cw_launch_shape;

/* How many operands stand for each part of a kernel's shape, in this order. */
typedef struct cw_shape_operands {
    uint8_t grid;
    uint8_t block;
    uint8_t shared_bytes;
    bool counts_threads; /* those of the grid are `.threads` */
} cw_shape_operands;

typedef struct cw_graph_node {
    const struct cw_node_type *type;
    const char *name;
    cw_operand *operands;
    const cw_operand *enabled; /* or NULL */
    const cw_part *parts;
    const cw_node *after;
    cw_node id;
    uint32_t operand_count;
    uint32_t part_count;
    uint32_t after_count;

    /* The nodes inside a subgraph or a conditional come right after it, body by body. */
    cw_node parent;
    uint32_t inner_count;
    uint16_t body;
    bool in_body;    /* of a conditional, at any depth */
    bool has_enable; /* this node or an ancestor has `enabled` */

    bool barrier; /* it is ordered against every other node */
    union {
        struct {
            cw_kernel *record;
            cw_launch_shape shape; /* the least, where operands stand for it */
            cw_shape_operands shape_operands;
            uint8_t cluster[3]; /* all 0 unless the node, not the kernel, sets it */
            bool touches_globals;
            bool cooperative;
            bool programmatic;
            int32_t priority;
        } kernel;
        struct {
            cw_symbol *symbol;
            uint64_t offset;
            uint64_t size;
        } constant;
        struct {
            cw_callback *callback;
            uint32_t arg_count;
        } user;
        cw_event *event;
        uint32_t body_count;
    } as;
} cw_graph_node;

typedef struct cw_node_type {
    cw_node_kind kind;
    const char *name;
    /* Fills a node from the kind's own cw_*_desc, or from inline.c's descriptor if the kind
     * contains other nodes. */
    cw_status (*describe)(cw_program *program, const void *desc, cw_graph_node *node);
    /* Checks what depends on inputs, when the node is added and when they have changed. */
    cw_status (*check)(const cw_program *program, const cw_graph_node *node);
    bool allowed_in_body; /* it may be inside the body of a conditional */
    bool conditional;     /* the device decides whether its bodies run */
} cw_node_type;

extern const cw_node_type cw_kernel_node, cw_constant_node, cw_copy_node, cw_fill_node,
    cw_host_node, cw_capture_node, cw_alloc_node, cw_free_node, cw_event_record_node,
    cw_event_wait_node, cw_subgraph_node, cw_if_node, cw_switch_node, cw_while_node;

static inline bool cw_node_is_copy_or_fill(const cw_graph_node *node) {
    return node->type == &cw_copy_node || node->type == &cw_fill_node;
}

static inline bool cw_node_is_alloc_or_free(const cw_graph_node *node) {
    return node->type == &cw_alloc_node || node->type == &cw_free_node;
}

static inline bool cw_node_is_event(const cw_graph_node *node) {
    return node->type == &cw_event_record_node || node->type == &cw_event_wait_node;
}

/* Whether the node has `as.user`. */
static inline bool cw_node_has_callback(const cw_graph_node *node) {
    return node->type == &cw_host_node || node->type == &cw_capture_node;
}

/* A subgraph stands only for its nodes, and has no dependencies of its own unless it is empty. */
static inline bool cw_node_is_inlined(const cw_graph_node *node) {
    return node->type == &cw_subgraph_node && node->inner_count;
}

/* The node's operands, and then their parts. */
static inline size_t cw_node_value_count(const cw_graph_node *node) {
    return (size_t)node->operand_count + node->part_count;
}

static inline const cw_operand *cw_node_value(const cw_graph_node *node, size_t index) {
    return index < node->operand_count ? &node->operands[index]
                                       : node->parts[index - node->operand_count].value;
}

/* In parts.c. Lists the parts once the node has its operands, and refuses a struct, a texture or a
 * value derived from memory where it cannot be. */
cw_status cw_node_find_parts(cw_program *program, cw_graph_node *node);

/* Whether the node and all its ancestors are enabled. */
bool cw_node_is_enabled(const cw_program *program, const cw_graph_node *node);

/* Whether it is enabled, and no input among its values is cw_unset. */
bool cw_node_can_run(const cw_program *program, const cw_graph_node *node);

/* Checks what depends on inputs. The checks have to pass only while the node can run. */
cw_status cw_node_check(const cw_program *program, const cw_graph_node *node);

/* The part of that which looks at each value alone. */
cw_status cw_node_check_values(const cw_program *program, const cw_graph_node *node);

/* Prefixes the error message with "node 3 (kernel blur)", and likewise for each of the node's
 * ancestors. Returns `status`. */
cw_status cw_node_prefix_error(cw_status status, const cw_program *program,
                               const cw_graph_node *node, cw_node id);

/* For the `describe` functions. */

/* The fields that descriptors start with. */
typedef struct cw_node_head {
    const char *name;
    const cw_node *after;
    size_t after_count;
    cw_value enabled;
} cw_node_head;

#define CW_HEAD_OF(desc) \
    ((cw_node_head){(desc).name, (desc).after, (desc).after_count, (desc).enabled})

cw_status cw_node_set_head(cw_program *program, cw_graph_node *node, cw_node_head head);
cw_status cw_node_hold_module(cw_program *program, cw_module *module);
cw_status cw_node_check_list(const char *field, const void *items, size_t count);

/* Makes room for `count` operands, which the calls below then append. */
cw_status cw_node_reserve_operands(cw_program *program, cw_graph_node *node, size_t count);
cw_status cw_node_add_operand(cw_program *program, cw_graph_node *node, const cw_value *value);
cw_status cw_node_add_integer(cw_program *program, cw_graph_node *node, cw_value value);
cw_status cw_node_add_memory(cw_program *program, cw_graph_node *node, cw_value value);
cw_status cw_node_add_uses(cw_program *program, cw_graph_node *node, const cw_value *uses,
                           size_t count);

/* For kernel nodes. */

static inline const cw_function *cw_kernel_node_function(const cw_graph_node *node) {
    return node->as.kernel.record->function;
}

static inline size_t cw_kernel_node_shape_operand_count(const cw_graph_node *node) {
    const cw_shape_operands counts = node->as.kernel.shape_operands;
    return (size_t)counts.grid + counts.block + counts.shared_bytes;
}

static inline bool cw_kernel_node_has_uses(const cw_graph_node *node) {
    return node->operand_count > cw_kernel_node_function(node)->code->param_count +
                                     cw_kernel_node_shape_operand_count(node);
}

/* Whether the node asks for a programmatic edge, and its present code may well wait as promised. */
bool cw_kernel_node_is_programmatic(const cw_graph_node *node);

/* For constant, copy and fill nodes. */

/* The bytes written in one of the symbol's copies. */
cw_range cw_constant_node_range(const cw_graph_node *node, size_t copy);

/* The extent of a 2D copy or fill, in bytes and rows. Contiguous bytes are a single row. */
typedef struct cw_rect {
    uint64_t width; /* 0 if there is nothing to write */
    uint64_t height;
    uint64_t to_pitch;
    uint64_t from_pitch;
} cw_rect;

/* The node must be a copy or a fill that has passed cw_node_check. */
cw_rect cw_write_node_rect(const cw_program *program, const cw_graph_node *node);

/* For any node. */

static inline bool cw_node_has_rect(const cw_graph_node *node) {
    return cw_node_is_copy_or_fill(node) && node->operand_count > CW_OPERAND_WIDTH;
}

/* NULL unless it is a kernel that has checks. */
static inline const cw_ptx_checked_kernel *cw_node_checked_kernel(const cw_graph_node *node) {
    return node->type == &cw_kernel_node ? cw_kernel_node_function(node)->checked : NULL;
}

static inline bool cw_node_is_contained(const cw_graph_node *node) {
    return cw_node_checked_kernel(node) && cw_node_checked_kernel(node)->is_contained;
}

/* The variable that it writes by name, or NULL. */
const cw_symbol *cw_node_written_symbol(const cw_program *program, const cw_graph_node *node);

#endif
