/* Splits each register into its live ranges, so that code which uses one register for several
 * values is followed as precisely as code which does not. Two assignments are in the same range if
 * some instruction may read either. */
#ifndef CW_PTX_LIVE_RANGES_H
#define CW_PTX_LIVE_RANGES_H

#include "ptx/ir.h"

/* Gives each live range a register of its own, with the name and declaration of the one that it
 * came from. The body can then no longer be printed. Parameters, results and predicates stay whole,
 * and so does whatever would take too long to split. */
cw_status cw_ptx_split_live_ranges(cw_ptx_body *body);

#endif
