/* What the public functions tell of a kernel's PTX. A kernel is analysed when it is first asked
 * about, and the image keeps the answer. */
#ifndef CW_IMAGE_ANALYSER_H
#define CW_IMAGE_ANALYSER_H

#include "image/catalog.h"

#include <pthread.h>

typedef struct cw_kernel_report {
    cw_analysis_info analysis;
    size_t param_count;
    cw_param_info params[];
} cw_kernel_report;

typedef struct cw_analyser {
    pthread_mutex_t lock;              /* held while a kernel is analysed */
    cw_catalog_unit *units;            /* they own only their `ptx` */
    size_t unit_count;                 /* 0 until the first question */
    const cw_kernel_report ***reports; /* by unit and kernel; NULL where there is none yet */
    cw_arena arena;
} cw_analyser;

void cw_analyser_init(cw_analyser *analyser);
void cw_analyser_free(cw_analyser *analyser);

/* The image must have its targets' bytes. `*out` lives as long as the image. */
cw_status cw_image_analyse(cw_image *image, size_t unit, size_t kernel,
                           const cw_kernel_report **out);

#endif
