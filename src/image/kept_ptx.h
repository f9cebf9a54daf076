/* The PTX that is kept for analysis, whether or not it is the code that runs. It stays as the image
 * had it, perhaps compressed, until the first of its kernels is asked for. */
#ifndef CW_IMAGE_KEPT_PTX_H
#define CW_IMAGE_KEPT_PTX_H

#include "image/catalog.h"
#include "ptx/summary/summary.h"

#include <pthread.h>

/* The PTX of one unit, or of all that are linked together. It is a cw_object. */
typedef struct cw_kept_ptx cw_kept_ptx;

/* Sets `ptx` in each of the images' units that may have a kernel. Their `linked` must be set.
 * Unless `copy` is set, the images must outlive the results. Release those even after a failure. */
cw_status cw_keep_ptx(cw_catalog_unit *units, cw_image *const *images, size_t count, uint32_t sm,
                      bool copy);

/* What was found of one kernel. It points into the kept PTX. */
typedef struct cw_kernel_ptx {
    cw_ptx_kernel kernel;          /* its `function` is NULL if there is no PTX */
    const char *target;            /* "compute_90", or NULL likewise */
    const cw_ptx_options *options; /* which it must be compiled with, or NULL likewise */

    /* NULL if the PTX is what runs, or is of the virtual architecture of the cubin that runs.
     * Otherwise it is a clause that says why not, or why there is no PTX. */
    const char *not_usable;
} cw_kernel_ptx;

/* cw_kept_ptx_find is not thread-safe, so callers that share the PTX hold this lock. */
pthread_mutex_t *cw_kept_ptx_lock(cw_kept_ptx *kept);

/* Finds the PTX of a kernel of `units[unit]`. PTX that cannot be read counts as none, so this fails
 * only if memory runs out. */
cw_status cw_kept_ptx_find(cw_kept_ptx *kept, size_t unit, const cw_code_kernel *kernel,
                           cw_kernel_ptx *out);

/* Finds a variable's definition likewise. `*out` is NULL unless there is just one, of that size. */
cw_status cw_kept_ptx_find_variable(cw_kept_ptx *kept, const cw_code_variable *variable,
                                    const cw_ptx_variable **out, bool *is_usable);

/* The unit that lists the variables of a module of a kernel that was found in `unit`. */
size_t cw_kept_ptx_unit_of(const cw_kept_ptx *kept, size_t unit, size_t module);

#endif
