#include "driver/context.h"

#include "base/entry.h"
#include "base/range.h"
#include "driver/api.h"
#include "driver/feature.h"
#include "driver/stream.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static CUresult make_current(cw_context *context, cw_context_scope *scope) {
    CUcontext current = NULL;
    CUresult result = cw_cuda.cuCtxGetCurrent(&current);
    if (result == CUDA_SUCCESS && current != context->handle) {
        result = cw_cuda.cuCtxPushCurrent(context->handle);
        scope->pushed = result == CUDA_SUCCESS;
    }
    scope->entered = result == CUDA_SUCCESS;
    if (scope->entered && !scope->replays)
        scope->capture_mode = cw_capture_mode_relax();
    return result;
}

bool cw_context_forked(const cw_context *context) {
    return context->handle && cw_driver_forked();
}

cw_status cw_context_check_fork(const cw_context *context) {
    return cw_context_forked(context) ? cw_driver_open() : CW_OK;
}

cw_status cw_context_enter(cw_context *context, cw_context_scope *scope) {
    if (!context->handle)
        return cw_fail(CW_E_NO_DEVICE,
                       "this needs a GPU, and the context only plans (.plan_for_sm = %u)",
                       context->sm);
    CW_TRY(cw_context_check_fork(context));
    /* Or a call with nothing to ask the driver, such as a read of pinned memory, would succeed. */
    CW_TRY(cw_driver_status(cw_cuda.fault, "an earlier call"));
    return cw_driver_status(make_current(context, scope), "cuCtxPushCurrent");
}

cw_context_scope cw_context_enter_quietly(cw_context *context) {
    cw_context_scope scope = {.quiet = true};
    cw_error_keep(true);
    if (context->handle && !cw_driver_forked())
        (void)make_current(context, &scope);
    return scope;
}

void cw_context_leave(cw_context_scope *scope) {
    CUcontext popped;
    cw_capture_mode_restore(&scope->capture_mode);
    if (scope->pushed)
        (void)cw_cuda.cuCtxPopCurrent(&popped);
    if (scope->quiet)
        cw_error_keep(false);
}

cw_status cw_context_plan_memory(cw_context *context, uint64_t size, uint64_t *address) {
    CW_LOCK(&context->lock);
    if (!cw_range_fits(context->planned_bytes, size, CW_GRAPH_ADDRESSES - CW_PLANNED_ADDRESSES))
        return cw_fail(CW_E_LIMIT, "the context has planned more memory than addresses can hold");
    *address = CW_PLANNED_ADDRESSES + context->planned_bytes;
    context->planned_bytes += cw_round_up(size, 256);
    return CW_OK;
}

void cw_context_warn(const cw_context *context, const char *format, ...) {
    if (!context->log)
        return;
    char text[CW_MESSAGE_SIZE];
    char escaped[CW_MESSAGE_SIZE];
    va_list args;
    va_start(args, format);
    (void)vsnprintf(text, sizeof text, format, args);
    va_end(args);
    cw_escape(escaped, sizeof escaped, text);
    context->log(context->user, escaped);
}

static void free_caches(cw_context *context) {
    CW_USE_DEVICE_IF_ANY(scope, context);
    if (!scope.entered)
        return;
    for (size_t i = 0; i < CW_COUNT_OF(context->builtins); i++)
        if (context->builtins[i].module)
            (void)cw_cuda.cuModuleUnload(context->builtins[i].module);
    for (size_t i = 0; i < CW_COUNT_OF(context->idle_events); i++)
        if (context->idle_events[i])
            (void)cw_cuda.cuEventDestroy(context->idle_events[i]);
    if (context->spare.bytes)
        (void)cw_cuda.cuMemFreeHost(context->spare.bytes);
}

static void destroy_context(cw_object *object) {
    cw_context *context = (cw_context *)object;
    cw_release(context->stream);
    cw_release(context->transfers);
    free_caches(context);
    if (context->primary && !cw_driver_forked())
        (void)cw_cuda.cuDevicePrimaryCtxRelease(context->device);
    if (context->destroy)
        context->destroy(context->user);
    cw_vec_free(&context->planned_pins);
    pthread_rwlock_destroy(&context->code_lock);
    pthread_mutex_destroy(&context->instrument_lock);
    pthread_mutex_destroy(&context->lock);
}

/* From the CUDA programming guide's table of compute capabilities. */
static uint32_t shared_limit_of(uint32_t sm) {
    if (sm == 70 || sm == 72)
        return 96 << 10;
    if (sm < 80)
        return sm == 75 ? 64 << 10 : 48 << 10;
    if (sm == 80 || sm == 87)
        return 163 << 10;
    return sm < 90 || sm / 10 == 12 ? 99 << 10 : 227 << 10;
}

static cw_status plan_device(cw_context *context, uint32_t sm) {
    if (sm < 50 || sm > 999)
        return cw_fail(CW_E_INVALID, ".plan_for_sm is %u; write compute capability 9.0 as 90", sm);
    (void)snprintf(context->device_name, sizeof context->device_name, "a planned sm_%u", sm);
    context->sm = sm;
    context->shared_limit = shared_limit_of(sm);
    return cw_features_detect(context);
}

static cw_status get_attribute(CUdevice device, CUdevice_attribute attribute, uint32_t *out) {
    int value = 0;
    CW_TRY(CW_CU(cuDeviceGetAttribute, &value, attribute, device));
    *out = (uint32_t)value;
    return CW_OK;
}

static cw_status describe_device(cw_context *context) {
    CW_TRY(CW_CU(cuCtxGetDevice, &context->device));
    const CUdevice device = context->device;
    uint32_t major;
    uint32_t minor;
    CW_TRY(get_attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, &major));
    CW_TRY(get_attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, &minor));
    context->sm = 10 * major + minor;
    CW_TRY(cw_features_detect(context));
    CW_TRY(
        get_attribute(device, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, &context->multiprocessors));
    CW_TRY(get_attribute(device, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN,
                         &context->shared_limit));
    CW_TRY(CW_CU(cuDeviceTotalMem, &context->memory_size, device));
    return CW_CU(cuDeviceGetName, context->device_name, sizeof context->device_name, device);
}

static cw_status retain_primary(cw_context *context, uint32_t ordinal) {
    if (ordinal >= cw_cuda.device_count)
        return cw_fail(CW_E_NO_DEVICE, "there is no device %u: the driver sees %u", ordinal,
                       cw_cuda.device_count);
    CW_TRY(CW_CU(cuDeviceGet, &context->device, (int)ordinal));
    CW_TRY(CW_CU(cuDevicePrimaryCtxRetain, &context->handle, context->device));
    context->primary = true;
    return CW_OK;
}

static cw_status attach_device(cw_context *context, const cw_context_desc *desc) {
    const char *check = getenv("CW_CHECK");
    context->checked = check && *check && strcmp(check, "0") != 0;
    CW_TRY(cw_driver_open());
    if (desc->borrow)
        context->handle = desc->borrow;
    else
        CW_TRY(retain_primary(context, desc->device));

    CW_USE_DEVICE(context);
    CW_TRY(describe_device(context));
    CW_TRY(cw_stream_create_inner(context, &context->stream));
    return cw_stream_create_inner(context, &context->transfers);
}

cw_status cw_context_create(const cw_context_desc *desc, cw_context **out) {
    CW_ENTER_CREATE(out);
    cw_context_desc d;
    CW_TRY(cw_import(cw_context_desc, destroy, &d, desc));
    if ((d.device != 0) + (d.plan_for_sm != 0) + (d.borrow != NULL) > 1)
        return cw_fail(CW_E_INVALID, "set only one of .device, .plan_for_sm and .borrow");

    cw_context *context = cw_object_create(sizeof *context, destroy_context);
    if (!context)
        return cw_fail_memory();
    pthread_mutex_init(&context->lock, NULL);
    pthread_mutex_init(&context->instrument_lock, NULL);
    /* Or threads that keep launching would hold a reload off for ever. */
    context->code_lock = (pthread_rwlock_t)PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
    const cw_status status =
        d.plan_for_sm ? plan_device(context, d.plan_for_sm) : attach_device(context, &d);
    if (status == CW_OK) {
        context->log = d.log;
        context->user = d.user;
        context->destroy = d.destroy;
    }
    return CW_PUBLISH(status, context, out);
}

cw_status cw_context_release(cw_context *context) {
    CW_ENTER();
    cw_release(context);
    return CW_OK;
}

cw_status cw_context_get_info(const cw_context *context, cw_context_info *info) {
    CW_ENTER();
    CW_REQUIRE(context);
    const cw_context_info ours = {.device_name = context->device_name,
                                  .handle = context->handle,
                                  .memory_size = context->memory_size,
                                  .sm = context->sm,
                                  .features = context->features};
    return cw_export(cw_context_info, features, &ours, info);
}

cw_status cw_context_wait(cw_context *context) {
    CW_ENTER();
    CW_REQUIRE(context);
    CW_USE_DEVICE(context);
    return cw_stream_wait(context->stream);
}
