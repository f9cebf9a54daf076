/* The rewrite for programmatic dependent launch (PDL). A kernel gets griddepcontrol.wait, so that
 * it can be launched before the kernel that it depends on has finished.
 *
 * The compiler keeps ordinary loads behind the wait, but moves loads of read-only memory ahead of
 * it. So ld.nc and ldu become ordinary loads, and kernels that fetch from textures are left alone.
 * Constants are safe, because no kernel writes them. */
#ifndef CW_PTX_PDL_H
#define CW_PTX_PDL_H

#include "ptx/module.h"

/* What holds for all the units that become one CUmodule. */
typedef struct cw_ptx_link_group {
    bool linked;
    bool calls_are_safe; /* for each unit, as cw_ptx_check_pdl_calls finds */
} cw_ptx_link_group;

/* Finds whether a kernel that waits may call every device function of the module. An empty module,
 * such as that of a cubin, gives false. */
cw_status cw_ptx_check_pdl_calls(const cw_ptx_module *module, bool *are_safe);

/* Sets `has_pdl_wait` in each kernel that it rewrites. */
cw_status cw_ptx_add_pdl_waits(cw_ptx_module *module, cw_ptx_link_group group);

#endif
