/* What the public functions tell of a kernel's parameters. */
#ifndef CW_IMAGE_PARAMS_H
#define CW_IMAGE_PARAMS_H

#include "image/code.h"
#include "names/demangle.h"
#include "ptx/summary/summary.h"

/* Fills a zeroed info for each parameter, and borrows the types' spellings. The summary is empty if
 * there is no PTX. Returns the cause of unidentified memory that the types add to it, if any. */
cw_unidentified cw_describe_params(const cw_code_kernel *kernel, const cw_param_type *types,
                                   const cw_ptx_summary *summary, bool is_usable,
                                   cw_param_info *out);

#endif
