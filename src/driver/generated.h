/* Kernels that the library writes as PTX while it runs. A context keeps the latest that it has
 * compiled, so that the same text is not compiled and loaded again. */
#ifndef CW_DRIVER_GENERATED_H
#define CW_DRIVER_GENERATED_H

#include "driver/loader.h"

enum { CW_MAX_GENERATED = 128 };

/* `*out_object` is a new reference to a cw_object, which keeps the function valid and must be
 * released before the context is. The context must be current. Hold no lock that launches need. */
struct CUfunc_st;
cw_status cw_generated_get(cw_context *context, const char *text, const cw_ptx_options *options,
                           const char *name, void **out_object, struct CUfunc_st **out);

void cw_generated_free_all(cw_context *context);

#endif
