#include "driver/builtin.h"

#include <stdio.h>

/* Where kernels can overlap it waits between its parts, which after a full edge costs nothing. */
static cw_status compile(const cw_context *context, const cw_builtin_source *kernel,
                         CUmodule *out) {
    const bool waits = context->features & CW_FEATURE_OVERLAP;
    char text[4096];
    (void)snprintf(text, sizeof text, "%s\n.address_size 64\n%s%s%s",
                   waits ? ".version 7.8\n.target sm_90" : ".version 6.0\n.target sm_50",
                   kernel->prologue, waits ? "    griddepcontrol.wait;\n" : "", kernel->rest);
    return CW_CU_CREATE(cuModuleLoadDataEx, out, text, 0, NULL, NULL);
}

cw_status cw_builtin_get(cw_context *context, cw_builtin builtin, CUfunction *out) {
    _Static_assert(CW_BUILTIN_COUNT == CW_COUNT_OF(context->builtins), "one module each");
    const cw_builtin_source *source = cw_builtin_sources[builtin];

    CW_LOCK(&context->lock);
    CUmodule *module = &context->builtins[builtin].module;
    CUfunction *function = &context->builtins[builtin].function;
    if (!*module)
        CW_TRY_AT(compile(context, source, module), "compiling cuwright's own kernels");
    if (!*function)
        CW_TRY(CW_CU_CREATE(cuModuleGetFunction, function, *module, source->name));
    *out = *function;
    return CW_OK;
}
