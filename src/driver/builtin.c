#include "driver/builtin.h"

#include "driver/api.h"
#include "driver/kernels/texts.h"

/* The second of each pair has griddepcontrol.wait, which costs nothing after a full edge. */
static const char *const texts[CW_BUILTIN_COUNT][2] = {
    [CW_BUILTIN_COPY_FILL] = {CW_PTX_OF_COPY_FILL_PORTABLE, CW_PTX_OF_COPY_FILL},
    [CW_BUILTIN_SET_CONDITION] = {CW_PTX_OF_SET_CONDITION_PORTABLE, CW_PTX_OF_SET_CONDITION},
    [CW_BUILTIN_CHECK_WRITES] = {CW_PTX_OF_CHECK_WRITES_PORTABLE, CW_PTX_OF_CHECK_WRITES},
    [CW_BUILTIN_TIMESTAMP] = {CW_PTX_OF_TIMESTAMP_PORTABLE, CW_PTX_OF_TIMESTAMP},
};

cw_status cw_builtin_get(cw_context *context, cw_builtin builtin, CUfunction *out) {
    _Static_assert(CW_BUILTIN_COUNT == CW_COUNT_OF(context->builtins), "one module each");
    const char *text = texts[builtin][(context->features & CW_FEATURE_OVERLAP) != 0];

    CW_LOCK(&context->lock);
    CUmodule *module = &context->builtins[builtin].module;
    CUfunction *function = &context->builtins[builtin].function;
    if (!*module)
        CW_TRY_AT(CW_CU_CREATE(cuModuleLoadDataEx, module, text, 0, NULL, NULL),
                  "compiling cuwright's own kernels");
    if (!*function)
        CW_TRY(CW_CU_CREATE(cuModuleGetFunction, function, *module, cw_builtin_name(builtin)));
    *out = *function;
    return CW_OK;
}
