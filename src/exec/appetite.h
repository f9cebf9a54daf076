/* Whether a kernel may be launched as soon as the blocks of the one before it have started. CUDA
 * keeps that order only as a best effort: a block goes first if it has a higher priority, or fits
 * where the earlier ones do not. Such blocks could fill the device, and wait there for ever. */
#ifndef CW_EXEC_APPETITE_H
#define CW_EXEC_APPETITE_H

#include "driver/api.h"

/* What one block of a kernel takes of a multiprocessor. */
typedef struct cw_appetite {
    uint32_t threads;
    uint32_t registers; /* for each thread */
    uint32_t shared_bytes;
    bool unusual; /* it has a priority or clusters */
} cw_appetite;

cw_status cw_appetite_of(const CUDA_KERNEL_NODE_PARAMS *params, bool has_attributes,
                         cw_appetite *out);

bool cw_could_overtake(cw_appetite later, cw_appetite earlier);

#endif
