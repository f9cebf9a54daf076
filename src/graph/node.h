/* A node as it was described. It never changes once added, so execs share the graph's. */
#ifndef CW_GRAPH_NODE_H
#define CW_GRAPH_NODE_H

#include "graph/operand.h"
#include "module/module.h"

/* A node's operands are, by its kind:
 *
 *     kernel        the arguments, the thread counts, then the uses
 *     constant      the value
 *     copy, fill    the destination, then the source or the pattern
 *     host          the uses
 *     alloc, free   the allocation
 */
enum { CW_OPERAND_TO = 0, CW_OPERAND_FROM = 1 };

typedef struct cw_graph_node {
    const struct cw_node_type *type;
    const char *name;
    cw_operand *operands;
    const cw_node *after;
    uint32_t operand_count;
    uint32_t after_count;
    bool barrier; /* it is ordered against every other node */
    union {
        struct {
            cw_kernel *record;
            uint32_t grid[3]; /* unless there are thread counts */
            uint16_t block[3];
            uint8_t thread_counts; /* 0 to 3 */
            bool touches_globals;
            uint32_t shared_bytes;
        } kernel;
        struct {
            cw_symbol *symbol;
            uint64_t offset;
            uint64_t size;
        } constant;
        struct {
            void (*callback)(void *user);
            void *user;
            void (*destroy)(void *user);
        } host;
    } as;
} cw_graph_node;

typedef struct cw_node_type {
    cw_node_kind kind;
    const char *name;
    /* Fills a node from the kind's own cw_*_desc. */
    cw_status (*describe)(cw_program *program, const void *desc, cw_graph_node *node);
    /* Checks what depends on inputs: when the node is added, and before a launch if they changed.
     */
    cw_status (*check)(const cw_program *program, const cw_graph_node *node);
} cw_node_type;

extern const cw_node_type cw_kernel_node, cw_constant_node, cw_copy_node, cw_fill_node,
    cw_host_node, cw_alloc_node, cw_free_node;

cw_status cw_node_check(const cw_program *program, const cw_graph_node *node);

/* Puts "node 3 (kernel blur)" in front of the error message, and yields `status`. */
cw_status cw_node_blame(cw_status status, const cw_graph_node *node, size_t index);

/* For the `describe` functions. */

cw_status cw_node_take_name(cw_program *program, cw_graph_node *node, const char *name,
                            const cw_node *after, size_t after_count);
cw_status cw_node_take_module(cw_program *program, cw_module *module);
cw_status cw_node_check_list(const char *field, const void *items, size_t count);

/* Makes room for `count` operands, which the calls below then append. */
cw_status cw_node_make_room(cw_program *program, cw_graph_node *node, size_t count);
cw_status cw_node_take(cw_program *program, cw_graph_node *node, cw_value value);
cw_status cw_node_take_memory(cw_program *program, cw_graph_node *node, cw_value value);
cw_status cw_node_take_uses(cw_program *program, cw_graph_node *node, const cw_value *uses,
                            size_t count);

/* For kernel nodes. */

static inline bool cw_kernel_node_has_uses(const cw_graph_node *node) {
    return node->operand_count >
           node->as.kernel.record->code->param_count + node->as.kernel.thread_counts;
}

/* The grid for the inputs' present values. A side is 0 if there is nothing to run. */
cw_status cw_kernel_node_grid(const cw_program *program, const cw_graph_node *node,
                              uint32_t grid[3]);

/* For constant nodes: the bytes written in one of the symbol's copies. */
cw_range cw_constant_node_range(const cw_graph_node *node, size_t copy);

#endif
