/* Computing the values that are derived from memory: textures, tensor maps and the like. One is
 * computed only when a node that can run needs it, so it may make no sense while its nodes are
 * disabled. */
#ifndef CW_EXEC_FROM_MEMORY_H
#define CW_EXEC_FROM_MEMORY_H

#include "exec/inputs.h"
#include "exec/storage.h"

/* For the stale nodes. After a reload, which moves variables, and the first time, `for_all` does it
 * for every node. The arrays must have their places. Hold CW_LOCK_CODE, with the context current.
 */
cw_status cw_compute_values_from_memory(cw_inputs *inputs, cw_program *program, cw_storage *storage,
                                        bool for_all);

#endif
