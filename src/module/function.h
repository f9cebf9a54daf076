/* A load's kernels. Each is described on first use, since a library may have thousands. */
#ifndef CW_MODULE_FUNCTION_H
#define CW_MODULE_FUNCTION_H

#include "module/generation.h"

/* The function lives as long as the load. */
cw_status cw_generation_find_function(cw_generation *generation, const char *name,
                                      cw_function **out);

/* What a launch asks of a function. */
typedef struct cw_launch_requirements {
    uint32_t threads; /* in a block */
    uint32_t shared_bytes;
    uint32_t cluster_blocks;
    uint32_t cooperating_blocks; /* 0 unless it is cooperative */
} cw_launch_requirements;

/* Checks what the image tells, with no GPU. */
cw_status cw_function_check(const cw_function *function, cw_launch_requirements requirements);

/* Gives the CUfunction, ready for that. The context must be current. */
cw_status cw_function_prepare(cw_function *function, cw_launch_requirements requirements,
                              struct CUfunc_st **out);

#endif
