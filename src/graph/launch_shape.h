/* A kernel node's grid, block, cluster and dynamic shared memory, checked against CUDA's limits. */
#ifndef CW_GRAPH_LAUNCH_SHAPE_H
#define CW_GRAPH_LAUNCH_SHAPE_H

#include "graph/program.h"

/* Counts the operands of the node's shape, and checks the parts that are plain numbers. */
cw_status cw_kernel_node_describe_shape(const cw_program *program, const cw_kernel_desc *desc,
                                        cw_graph_node *node);

/* Appends those operands, after the arguments. */
cw_status cw_kernel_node_add_shape_operands(cw_program *program, const cw_kernel_desc *desc,
                                            cw_graph_node *node);

/* For the inputs' current values. A dimension of the grid is 0 if there is nothing to run. */
cw_status cw_kernel_node_shape(const cw_program *program, const cw_graph_node *node,
                               cw_launch_shape *out);

/* Whether it is a kernel whose grid is empty, so that it needs no value that is derived from
 * memory. This keeps the error message. */
bool cw_node_has_no_blocks(const cw_program *program, const cw_graph_node *node);

/* One dimension of the cluster, in blocks, whether the node or the kernel sets it. */
uint32_t cw_kernel_node_cluster(const cw_graph_node *node, size_t dim);

cw_launch_requirements cw_kernel_node_requirements(const cw_graph_node *node,
                                                   const cw_launch_shape *shape);

#endif
