/* Memory for device code, which may run to hundreds of megabytes and is written once, in full. */
#ifndef CW_IMAGE_HUGE_ALLOC_H
#define CW_IMAGE_HUGE_ALLOC_H

#include <stddef.h>

/* As malloc, but it sets the error message if it fails. */
void *cw_huge_alloc(size_t size);

#endif
