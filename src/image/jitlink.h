/* Runs nvJitLink, which is opened when it is needed and never linked. It needs no GPU, and holds no
 * lock that a launch takes. */
#ifndef CW_IMAGE_JITLINK_H
#define CW_IMAGE_JITLINK_H

#include "image/span.h"

#include <cuwright.h>

/* The values are those of nvJitLinkInputType. */
typedef enum cw_jitlink_format {
    CW_JITLINK_CUBIN = 1,
    CW_JITLINK_PTX = 2,
    CW_JITLINK_LTO_IR = 3,
    CW_JITLINK_FATBIN = 4
} cw_jitlink_format;

typedef struct cw_jitlink_input {
    const char *name; /* for the log */
    cw_jitlink_format format;
    cw_span bytes;
} cw_jitlink_input;

typedef struct cw_jitlink_job {
    const cw_jitlink_input *inputs;
    size_t input_count;
    const char *options;     /* words, with spaces between them */
    cw_format output;        /* PTX, if every input is LTO IR, or a cubin */
    uint32_t driver_version; /* 12040 for CUDA 12.4, or 0 if there is no driver */
} cw_jitlink_job;

/* The caller frees `*out`, which has a NUL after its `*size` bytes. Fails with CW_E_UNSUPPORTED if
 * there is no nvJitLink that knows the GPU, and with CW_E_COMPILE and the log. */
cw_status cw_jitlink_run(const cw_jitlink_job *job, void **out, size_t *size);

#endif
