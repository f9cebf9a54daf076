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
};

typedef struct cw_builtins {
    cw_loader loader;
    CUfunction functions[CW_BUILTIN_COUNT];
    cw_status status;
    char error[1024]; /* if that is not CW_OK */
} cw_builtins;

/* A driver without conditional nodes cannot link the kernel that controls them. */
static bool is_needed(const cw_context *context, cw_builtin builtin) {
    return builtin != CW_BUILTIN_SET_CONDITION || context->features & CW_FEATURE_CONDITIONALS;
}

/* They are linked into one module, since each load waits for the device. */
static cw_status load(const cw_context *context, cw_builtins *all) {
    const bool waits = context->features & CW_FEATURE_OVERLAP;
    CW_TRY(cw_loader_begin_link(&all->loader));
    for (cw_builtin i = 0; i < CW_BUILTIN_COUNT; i++)
        if (is_needed(context, i))
            CW_TRY(cw_loader_add_ptx(&all->loader, cw_builtin_name(i), texts[i][waits],
                                     &(cw_ptx_options){0}));
    CW_TRY(cw_loader_end_link(&all->loader, NULL));
    for (cw_builtin i = 0; i < CW_BUILTIN_COUNT; i++)
        if (is_needed(context, i))
            CW_TRY(CW_CU(cuModuleGetFunction, &all->functions[i], all->loader.module,
                         cw_builtin_name(i)));
    return CW_OK;
}

cw_status cw_builtins_load(cw_context *context) {
    cw_builtins *all = context->builtins = calloc(1, sizeof *all);
    if (!all)
        return cw_fail_memory();
    all->status = load(context, all);
    if (all->status == CW_OK)
        return CW_OK;
    cw_error_prefix("compiling cuwright's own kernels");
    (void)snprintf(all->error, sizeof all->error, "%s", cw_last_error());
    const bool cannot_compile = all->status == CW_E_NO_TARGET || all->status == CW_E_COMPILE;
    return cannot_compile ? CW_OK : all->status;
}

void cw_builtins_free(cw_context *context) {
    if (!context->builtins)
        return;
    CW_USE_DEVICE_IF_ANY(scope, context);
    cw_loader_free(&context->builtins->loader, context, scope.entered);
    free(context->builtins);
}

cw_status cw_builtin_get(const cw_context *context, cw_builtin builtin, CUfunction *out) {
    const cw_builtins *all = context->builtins;
    if (all->status != CW_OK)
        return cw_fail(all->status, "%s", all->error);
    *out = all->functions[builtin];
    return CW_OK;
}
