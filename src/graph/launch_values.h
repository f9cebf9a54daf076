/* A kernel node's shape and values, in the form that ptx/bounds/bounds.h takes. Hold CW_LOCK_CODE,
 * and not a generation's lock. */
#ifndef CW_GRAPH_LAUNCH_VALUES_H
#define CW_GRAPH_LAUNCH_VALUES_H

#include "graph/program.h"
#include "module/analysis.h"

/* All zeros gives only what holds for every launch of the node. */
typedef struct cw_value_sources {
    bool binds_inputs; /* inputs have their present values, instead of unknown ones */

    /* Gives some bytes of a constant that is not fixed, as the kernel will find them. `*out` starts
     * as unknown. It may be NULL. */
    cw_status (*read_constant)(void *user, const cw_variable *variable,
                               const cw_ptx_location *location, cw_ptx_value *out);
    void *user;
} cw_value_sources;

/* All zeros is an empty one. It can be filled again and again. */
typedef struct cw_launch_values {
    /* NULL if the kernel has no PTX, or if its grid is empty, unknown or not valid. */
    const cw_ptx_slice *slice;
    cw_ptx_launch launch;
    CW_VEC(cw_ptx_value) values;
} cw_launch_values;

cw_status cw_launch_values_read(const cw_program *program, const cw_graph_node *node,
                                const cw_value_sources *sources, cw_launch_values *out);
void cw_launch_values_free(cw_launch_values *values);

/* At most 8 of the bytes that a bound operand has as an argument or in a constant. */
cw_ptx_value cw_operand_value(const cw_operand *operand, uint64_t offset, uint32_t size);

/* The same for an operand that is not bound, and may be a struct. `*given` becomes the result of
 * cw_operand_at. A value that is derived from memory is unknown. */
cw_ptx_value cw_given_value(const cw_program *program, const cw_operand **given, uint64_t offset,
                            uint32_t size);

#endif
