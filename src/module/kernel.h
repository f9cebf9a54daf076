/* A module's kernels. Each is described on first use, since a library may have thousands. */
#ifndef CW_MODULE_KERNEL_H
#define CW_MODULE_KERNEL_H

#include "module/module.h"

/* The kernel lives as long as the module. */
cw_status cw_module_find_kernel(cw_module *module, const char *name, cw_kernel **out);

/* Gives the CUfunction, ready for blocks of `threads` with `shared_bytes` of dynamic shared memory.
 * The context must be current. */
cw_status cw_kernel_prepare(cw_kernel *kernel, uint32_t threads, uint32_t shared_bytes,
                            struct CUfunc_st **out);

#endif
