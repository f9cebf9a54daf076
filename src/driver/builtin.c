#include "driver/builtin.h"

#include "driver/api.h"
#include "driver/kernels/texts.h"
#include "driver/loader.h"

#include <stdio.h>

/* The second of each pair has griddepcontrol.wait, which costs nothing after a full edge. */
static const char *const texts[CW_BUILTIN_COUNT][2] = {
    [CW_BUILTIN_COPY_FILL] = {CW_PTX_OF_COPY_FILL_PORTABLE, CW_PTX_OF_COPY_FILL},
    [CW_BUILTIN_SET_CONDITION] = {CW_PTX_OF_SET_CONDITION_PORTABLE, CW_PTX_OF_SET_CONDITION},
    [CW_BUILTIN_CHECK_WRITES] = {CW_PTX_OF_CHECK_WRITES_PORTABLE, CW_PTX_OF_CHECK_WRITES},
    [CW_BUILTIN_TIMESTAMP] = {CW_PTX_OF_TIMESTAMP_PORTABLE, CW_PTX_OF_TIMESTAMP},
    [CW_BUILTIN_COLLECT_FAULTS] = {CW_PTX_OF_COLLECT_FAULTS_PORTABLE, CW_PTX_OF_COLLECT_FAULTS},
};

/* Each is a module of its own, so that a driver that cannot compile one still has the others. */
typedef struct cw_builtin_code {
    cw_loader loader;
    CUfunction function;
    cw_status status;
    char error[1024]; /* if that is not CW_OK */
} cw_builtin_code;

static cw_status load(const cw_context *context, cw_builtin builtin, cw_builtin_code *code) {
    if (builtin == CW_BUILTIN_SET_CONDITION)
        CW_TRY(cw_feature_require(context, CW_FEATURE_CONDITIONALS));
    const char *name = cw_builtin_name(builtin);
    const char *text = texts[builtin][(context->features & CW_FEATURE_OVERLAP) != 0];
    CW_TRY_AT(cw_loader_add_ptx(&code->loader, name, text, &(cw_ptx_options){0}),
              "compiling cuwright's own kernels");
    return CW_CU(cuModuleGetFunction, &code->function, code->loader.module, name);
}

cw_status cw_builtins_load(cw_context *context) {
    context->builtins = calloc(CW_BUILTIN_COUNT, sizeof *context->builtins);
    if (!context->builtins)
        return cw_fail_memory();
    for (cw_builtin i = 0; i < CW_BUILTIN_COUNT; i++) {
        cw_builtin_code *code = &context->builtins[i];
        code->status = load(context, i, code);
        if (code->status == CW_E_NO_MEMORY || code->status == CW_E_FAULT)
            return code->status;
        if (code->status != CW_OK)
            (void)snprintf(code->error, sizeof code->error, "%s", cw_last_error());
    }
    return CW_OK;
}

void cw_builtins_free(cw_context *context) {
    CW_USE_DEVICE_IF_ANY(scope, context);
    for (size_t i = 0; context->builtins && i < CW_BUILTIN_COUNT; i++)
        cw_loader_free(&context->builtins[i].loader, context, scope.entered);
    free(context->builtins);
}

cw_status cw_builtin_get(const cw_context *context, cw_builtin builtin, CUfunction *out) {
    const cw_builtin_code *code = &context->builtins[builtin];
    if (code->status != CW_OK)
        return cw_fail(code->status, "%s", code->error);
    *out = code->function;
    return CW_OK;
}
