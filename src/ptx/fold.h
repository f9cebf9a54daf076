/* Constant folding: loads of __constant__ variables whose values are known become those values. The
 * variables stay, and must hold the values for the loads that are left. */
#ifndef CW_PTX_FOLD_H
#define CW_PTX_FOLD_H

#include "ptx/module.h"
#include "ptx/options.h"

typedef struct cw_ptx_const_value {
    const char *symbol;
    const uint8_t *bytes;
    size_t size;
} cw_ptx_const_value;

/* The functions that keep their loads because their results could change. */
typedef struct cw_ptx_unfolded {
    size_t count;
    cw_ptx_token first; /* its name, in the module's text */
    const char *risk;   /* what it has, or a function that it may be inlined with, in words */
} cw_ptx_unfolded;

/* `options` are those that the module will be compiled with. A value whose symbol the module does
 * not declare is ignored. */
cw_status cw_ptx_fold(cw_ptx_module *module, const cw_ptx_options *options,
                      const cw_ptx_const_value *values, size_t count, cw_ptx_unfolded *out);

/* Whether the variable is declared with a float type. Arrays and structs are mostly untyped. */
bool cw_ptx_declares_float(const cw_ptx_module *module, const char *symbol);

#endif
