/* The attribute records in a cubin's .nv.info and .nv.compat sections. */
#ifndef CW_IMAGE_NVINFO_H
#define CW_IMAGE_NVINFO_H

#include "image/code.h"
#include "image/span.h"

/* Fills in a kernel's parameters and launch shape from its own .nv.info section. */
cw_status cw_nvinfo_read_kernel(cw_span records, cw_arena *arena, cw_code_kernel *kernel);

/* Whether .nv.compat marks an 'a' target. */
bool cw_nvinfo_is_exact(cw_span records);

/* The undefined functions that a function calls, as 32-bit indices of symbols. In a whole program,
 * that includes those which its callees call. */
cw_span cw_nvinfo_get_externs(cw_span records);

#endif
