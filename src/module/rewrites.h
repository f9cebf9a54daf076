/* The rewrites that a module's descriptor asks for. Each generation of the module gets them. */
#ifndef CW_MODULE_REWRITES_H
#define CW_MODULE_REWRITES_H

#include "module/generation.h"

typedef struct cw_fixed {
    const char *name;
    const uint8_t *bytes;
    size_t size;
} cw_fixed;

struct cw_rewrites {
    cw_fixed *fixed;
    size_t fixed_count;
    bool overlap;
    bool contain;
    uint64_t time_limit; /* in nanoseconds, or 0 */
    bool lto;            /* it comes before the others, as the catalog is read */
    cw_arena arena;
};

/* Checks and copies. `*out` starts as zeros, and is to be freed even after a failure. */
cw_status cw_rewrites_init(cw_rewrites *out, const cw_context *context, const cw_module_desc *desc);
void cw_rewrites_free(cw_rewrites *rewrites);

static inline bool cw_rewrites_need_ptx(const cw_rewrites *rewrites) {
    return rewrites->fixed_count || rewrites->overlap || rewrites->contain;
}

/* Rewrites the PTX of a generation that has its records, before the driver sees its code. */
cw_status cw_generation_rewrite(cw_generation *generation, const cw_rewrites *rewrites);

/* The first step of that. It and the next two functions are in fixed.c. */
cw_status cw_generation_fold(cw_generation *generation, const cw_rewrites *rewrites);

/* Gives the fixed constants of a unit their values on the device. The context must be current. */
cw_status cw_unit_write_fixed(const cw_unit *unit);

/* Whether any chosen copy is fixed. */
bool cw_generation_has_fixed(const cw_generation *generation, const cw_name_result *found);

/* containment.c: the last step. Without `rewrites->contain`, the kernels are only observed. */
cw_status cw_generation_contain(cw_generation *generation, const cw_rewrites *rewrites);

/* containment.c: whether two catalogs of the same images have the same code, compiled or not. */
bool cw_catalog_can_be_observed(const cw_catalog *usual, const cw_catalog *as_ptx);

/* Fails with CW_E_NO_TARGET, saying how to get PTX for the unit. */
cw_status cw_fail_no_ptx(const cw_generation *generation, const cw_catalog_unit *unit);

#endif
