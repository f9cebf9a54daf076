/* A kernel as graphs know it: a name, and the function that it means in the present code. */
#ifndef CW_MODULE_KERNEL_H
#define CW_MODULE_KERNEL_H

#include "module/function.h"
#include "module/module.h"

/* A demand that some nodes make of a kernel, so that code which cannot meet it is not swapped in.
 */
typedef struct cw_requirements_record {
    cw_object object;
    cw_launch_requirements requirements;
} cw_requirements_record;

typedef struct cw_kernel {
    cw_object object;
    char *name;            /* in full */
    cw_function *function; /* under CW_LOCK_CODE; a reload leaves it NULL if it is not in use */
    CW_VEC(cw_requirements_record *) requirements; /* under the module's lock */
    char asked[];
} cw_kernel;

/* Both give a reference. Hold CW_LOCK_CODE. */
cw_status cw_module_find_kernel(cw_module *module, const char *name, cw_kernel **out);
cw_status cw_kernel_require(cw_module *module, cw_kernel *kernel,
                            cw_launch_requirements requirements, cw_requirements_record **out);

/* The module keeps one reference to each kernel and order, so any other is a use. */
static inline bool cw_in_use(const cw_object *object) {
    return atomic_load(&object->references) > 1;
}

#endif
