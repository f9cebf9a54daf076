/* From one node, with the present values of its inputs, to its steps. Hold CW_LOCK_CODE. */
#ifndef CW_LOWER_NODES_H
#define CW_LOWER_NODES_H

#include "lower/step.h"

/* Finds out where a program's memory is. It starts as all zeros but for `program`. */
typedef struct cw_locator {
    const cw_program *program;

    /* The latest answers about cw_device memory. Set the count to 0 whenever the caller may have
     * freed some. */
    cw_memory_info known[8];
    size_t known_count;
} cw_locator;

/* Fails if the context's kernels cannot reach the memory, which is bound. */
cw_status cw_locate_for_device(cw_locator *locator, const cw_operand *memory, cw_address *out);

/* Appends one of a kernel node's arguments to a step's words. */
cw_status cw_lower_argument(cw_locator *locator, const cw_graph_node *node, size_t index,
                            cw_step_data *data, cw_step *step);

/* Fills in a kernel step. It is left idle, with a grid of one cluster, if it has no blocks. */
cw_status cw_lower_kernel(cw_locator *locator, const cw_graph_node *node, cw_step_data *data,
                          cw_step *step);

/* Gives a step the value of a constant node, if the step is enabled. */
cw_status cw_lower_constant_value(cw_locator *locator, const cw_graph_node *node,
                                  cw_step_data *data, cw_step *step);

/* Adds the node's chain, but not the nodes inside it. `runs` is the result of cw_node_can_run. A
 * node that cannot run gets disabled steps. Its values need not make sense then, and if they do
 * not, it gets one empty step. */
cw_status cw_lower_node(cw_locator *locator, cw_node id, bool runs, uint32_t scope,
                        cw_step_list *list);

/* Adds the last step of a while node, which belongs at the end of its body. */
cw_status cw_lower_loop_end(cw_locator *locator, cw_node id, uint32_t scope, cw_step_list *list);

/* Whether a failure is the fault of a node's values, and so is none while the node is disabled. */
static inline bool cw_status_blames_values(cw_status status) {
    return status == CW_E_INVALID || status == CW_E_MISMATCH || status == CW_E_LIMIT;
}

#endif
