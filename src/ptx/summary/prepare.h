/* The analysis takes no notice of the order of instructions. These passes change a body so that it
 * loses little by that. They run in this order, and the body can then no longer be printed. */
#ifndef CW_PTX_PREPARE_H
#define CW_PTX_PREPARE_H

#include "ptx/ir.h"

/* Compilers put all of a function's local variables in one array. This makes them separate again,
 * so that a computed index into one does not reach the others. */
cw_status cw_ptx_split_local_depot(cw_ptx_body *body);

/* Compilers copy a large struct with a loop. This unrolls such loops, so that each member keeps its
 * offset. It adds no more than a fixed multiple of the body's size. */
cw_status cw_ptx_unroll_copies(cw_ptx_body *body);

/* Gives each live range a register of its own, with the name and declaration of the one that it
 * came from. Two assignments are in the same range if some instruction may read either. Parameters,
 * results and predicates stay whole, and so does whatever would take too long to split. */
cw_status cw_ptx_split_live_ranges(cw_ptx_body *body);

#endif
