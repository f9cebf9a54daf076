/* Creating and destroying a context, and filling its record from the device or from a planned
 * compute capability. */
#include "base/entry.h"
#include "driver/allocation.h"
#include "driver/api.h"
#include "driver/builtin.h"
#include "driver/deferred.h"
#include "driver/generated.h"
#include "driver/pointer.h"
#include "driver/timer.h"
#include "driver/transfer.h"
#include "driver/user_object.h"

#include <stdio.h>

typedef struct feature_rule {
    const char *name;
    enum cw_feature feature;
    CUdevice_attribute attribute; /* an attribute that the device must have, or 0 */
    uint32_t version;             /* the CUDA version that the driver and our headers need, or 0 */
    uint32_t from_sm;             /* used if there is no attribute, or no device to ask */
} feature_rule;

static const feature_rule feature_rules[] = {
    {"memory allocation nodes", CW_FEATURE_ALLOC_NODES, CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED,
     0, 0},
    {"managed variables", CW_FEATURE_MANAGED_VARIABLES, CU_DEVICE_ATTRIBUTE_MANAGED_MEMORY, 0, 0},
    {"kernel arguments in pageable memory", CW_FEATURE_PAGEABLE_ARGUMENTS,
     CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS, 0, UINT32_MAX},
    {"clusters", CW_FEATURE_CLUSTERS, CU_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH, 0, 90},
    {"cooperative launches", CW_FEATURE_COOPERATIVE, CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH, 0, 60},
    /* 12.3 has the nodes, but no copies or fills in their bodies. */
    {"conditional nodes", CW_FEATURE_CONDITIONALS, 0, 12040, 0},
    {"switch nodes and else bodies", CW_FEATURE_SWITCH, 0, 12080, 0},
    {"stream captures that allocate memory", CW_FEATURE_CAPTURED_ALLOCS, 0, 12090, 0},
    {"programmatic dependent launches", CW_FEATURE_OVERLAP, 0, 12030, 90},
};

/* The name of a function that the feature calls and the driver lacks, or NULL. */
static const char *missing_function(const feature_rule *r) {
#if CUDA_VERSION >= 12030
    if (r->version && !cw_cuda.cuGraphAddNode)
        return "cuGraphAddNode";
    if (r->feature & (CW_FEATURE_CONDITIONALS | CW_FEATURE_SWITCH) &&
        !cw_cuda.cuGraphConditionalHandleCreate)
        return "cuGraphConditionalHandleCreate";
#endif
    (void)r;
    return NULL;
}

_Static_assert(CW_COUNT_OF(feature_rules) == CW_FEATURE_COUNT, "every feature needs a rule");

static void explain_missing_feature(cw_context *context, const feature_rule *r) {
    char *text = context->feature_errors[__builtin_ctz(r->feature)];
    const size_t size = sizeof *context->feature_errors;
    if (!r->version || context->sm < r->from_sm) {
        (void)snprintf(text, size, "%s does not support %s", context->device_name, r->name);
        return;
    }
    const size_t used = (size_t)snprintf(text, size, "%s need CUDA %u.%u, and ", r->name,
                                         r->version / 1000, r->version % 1000 / 10);
    if (cw_cuda.version < r->version)
        (void)snprintf(text + used, size - used, "the driver supports only %u.%u; update it",
                       cw_cuda.version / 1000, cw_cuda.version % 1000 / 10);
    else if (CUDA_VERSION < r->version)
        (void)snprintf(text + used, size - used,
                       "cuwright was built with the headers of %d.%d; build it with newer ones",
                       CUDA_VERSION / 1000, CUDA_VERSION % 1000 / 10);
    else
        (void)snprintf(text + used, size - used, "this driver lacks %s", missing_function(r));
}

static cw_status detect_features(cw_context *context) {
    for (const feature_rule *r = feature_rules; r < feature_rules + CW_COUNT_OF(feature_rules);
         r++) {
        int present = context->sm >= r->from_sm;
        if (context->handle && r->attribute)
            CW_TRY(CW_CU(cuDeviceGetAttribute, &present, r->attribute, context->device));
        else if (context->handle && present)
            present =
                cw_cuda.version >= r->version && CUDA_VERSION >= r->version && !missing_function(r);
        if (present)
            context->features |= r->feature;
        else
            explain_missing_feature(context, r);
    }
    return CW_OK;
}

static void free_caches(cw_context *context) {
    CW_USE_DEVICE_IF_ANY(scope, context);
    if (!scope.entered)
        return;
    if (context->never_recorded)
        (void)cw_cuda.cuEventDestroy(context->never_recorded);
    if (context->never_awaited)
        (void)cw_cuda.cuEventDestroy(context->never_awaited);
}

static void destroy_context(cw_object *object) {
    cw_context *context = (cw_context *)object;
    cw_release(context->stream);
    cw_timer_free(context);
    cw_builtins_free(context);
    cw_generated_free_all(context);
    (void)cw_deferred_free_all(context);
    cw_vec_free(&context->deferred);
    cw_transfer_streams_destroy(context);
    free_caches(context);
    if (context->primary && !cw_process_forked)
        (void)cw_cuda.cuDevicePrimaryCtxRelease(context->device);
    if (context->destroy)
        context->destroy(context->user);
    pthread_rwlock_destroy(&context->code_lock);
    pthread_rwlock_destroy(&context->reload_lock);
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
    context->multiprocessors = 1;
    context->shared_limit = shared_limit_of(sm);
    context->texture_limits =
        (cw_texture_limits){512, 32, 1 << 28, 131072, 65000, 2097120}; /* an H100's */
    return detect_features(context);
}

static cw_status get_attribute(CUdevice device, CUdevice_attribute attribute, uint32_t *out) {
    return CW_CU(cuDeviceGetAttribute, (int *)out, attribute, device);
}

/* A green context has only some of the device's. */
static cw_status count_multiprocessors(cw_context *context) {
#if CUDA_VERSION >= 12040
    if (!context->primary && cw_cuda.cuCtxGetDevResource) {
        CUdevResource resource = {0};
        const CUresult result =
            cw_cuda.cuCtxGetDevResource(context->handle, &resource, CU_DEV_RESOURCE_TYPE_SM);
        context->multiprocessors = resource.sm.smCount;
        if (result != CUDA_ERROR_NOT_SUPPORTED)
            return cw_driver_status(result, "cuCtxGetDevResource");
    }
#endif
    return get_attribute(context->device, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT,
                         &context->multiprocessors);
}

/* Others may share the CUcontext, so a limit is never lowered. */
static cw_status raise_limit(CUlimit limit, size_t bytes, const char *field) {
    size_t present = 0;
    if (bytes)
        CW_TRY_AT(CW_CU(cuCtxGetLimit, &present, limit), "%s", field);
    const CUresult result = bytes > present ? cw_cuda.cuCtxSetLimit(limit, bytes) : CUDA_SUCCESS;
    if (result == CUDA_ERROR_INVALID_VALUE)
        return cw_fail(CW_E_LIMIT,
                       "%s: CUDA refuses to raise it from %zu to %zu, which is too large%s", field,
                       present, bytes,
                       limit == CU_LIMIT_STACK_SIZE
                           ? ""
                           : " or comes after a kernel of this CUcontext has used it");
    CW_TRY_AT(cw_driver_status(result, "cuCtxSetLimit"), "%s", field);
    return CW_OK;
}

static cw_status get_texture_limits(CUdevice device, cw_texture_limits *out) {
    CW_TRY(get_attribute(device, CU_DEVICE_ATTRIBUTE_TEXTURE_ALIGNMENT, &out->alignment));
    CW_TRY(
        get_attribute(device, CU_DEVICE_ATTRIBUTE_TEXTURE_PITCH_ALIGNMENT, &out->pitch_alignment));
    CW_TRY(get_attribute(device, CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE1D_LINEAR_WIDTH,
                         &out->linear_width));
    CW_TRY(get_attribute(device, CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LINEAR_WIDTH, &out->width));
    CW_TRY(
        get_attribute(device, CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LINEAR_HEIGHT, &out->height));
    return get_attribute(device, CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LINEAR_PITCH, &out->pitch);
}

static cw_status describe_device(cw_context *context) {
    CW_TRY(CW_CU(cuCtxGetDevice, &context->device));
    const CUdevice device = context->device;
    uint32_t major;
    uint32_t minor;
    CW_TRY(get_attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, &major));
    CW_TRY(get_attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, &minor));
    context->sm = 10 * major + minor;
    CW_TRY(count_multiprocessors(context));
    CW_TRY(get_attribute(device, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN,
                         &context->shared_limit));
    CW_TRY(get_attribute(device, CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE, &context->l2_size));
    CW_TRY(get_texture_limits(device, &context->texture_limits));
    CW_TRY(CW_CU(cuDeviceTotalMem, &context->memory_size, device));
    CW_TRY(CW_CU(cuDeviceGetName, context->device_name, sizeof context->device_name, device));
    return detect_features(context);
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

static bool is_set_in_environment(const char *name) {
    const char *value = getenv(name);
    return value && *value && strcmp(value, "0") != 0;
}

static void log_to_standard_error(void *user, const char *message) {
    (void)user;
    (void)fprintf(stderr, "cuwright: warning: %s\n", message);
}

static cw_status attach_device(cw_context *context, const cw_context_desc *desc) {
    context->checked = is_set_in_environment("CW_CHECK");
    CW_TRY(cw_driver_open());
    if (desc->borrow)
        context->handle = desc->borrow;
    else
        CW_TRY(retain_primary(context, desc->device));

    CW_USE_DEVICE(context);
    context->query_memory = cw_pointer_query;
    CW_TRY(describe_device(context));
    CW_TRY(raise_limit(CU_LIMIT_STACK_SIZE, desc->stack_bytes, ".stack_bytes"));
    CW_TRY(raise_limit(CU_LIMIT_MALLOC_HEAP_SIZE, desc->heap_bytes, ".heap_bytes"));
    CW_TRY(raise_limit(CU_LIMIT_PRINTF_FIFO_SIZE, desc->printf_bytes, ".printf_bytes"));
    CW_TRY(cw_builtins_load(context));
    CW_TRY(cw_stream_create_inner(context, &context->stream));
    CW_TRY(CW_CU_CREATE(cuEventCreate, &context->never_recorded, CU_EVENT_DISABLE_TIMING));
    CW_TRY(CW_CU_CREATE(cuEventCreate, &context->never_awaited, CU_EVENT_DISABLE_TIMING));
    CW_TRY(cw_transfer_streams_create(context));
    cw_allocation_warm_up(context);
    return CW_OK;
}

cw_status cw_context_create(const cw_context_desc *desc, cw_context **out) {
    CW_ENTER_CREATE(out);
    cw_context_desc d;
    CW_TRY(cw_import(cw_context_desc, destroy, &d, desc));
    if ((d.device != 0) + (d.plan_for_sm != 0) + (d.borrow != NULL) > 1)
        return cw_fail(CW_E_INVALID, "set only one of .device, .plan_for_sm and .borrow");
    CW_TRY(cw_check_bits(".flags", d.flags, CW_CONTEXT_STRICT));
    CW_TRY(cw_check_bits(".reserved", d.reserved, 0));
    if (!d.log && is_set_in_environment("CW_LOG"))
        d.log = log_to_standard_error;

    cw_context *context = cw_object_create(sizeof *context, destroy_context);
    if (!context)
        return cw_fail_memory();
    pthread_mutex_init(&context->lock, NULL);
    pthread_mutex_init(&context->instrument_lock, NULL);
    cw_rwlock_init(&context->reload_lock);
    cw_rwlock_init(&context->code_lock);
    const cw_status status =
        d.plan_for_sm ? plan_device(context, d.plan_for_sm) : attach_device(context, &d);
    if (status == CW_OK) {
        context->strict = d.flags & CW_CONTEXT_STRICT || is_set_in_environment("CW_STRICT");
        context->in_order = is_set_in_environment("CW_IN_ORDER");
        context->fuses = is_set_in_environment("CW_FUSE");
        context->log = d.log;
        context->user = d.user;
        context->destroy = d.destroy;
    }
    return CW_PUBLISH(status, context, out);
}

cw_context *cw_context_retain(cw_context *context) {
    return cw_retain(context);
}

cw_status cw_context_release(cw_context *context) {
    CW_ENTER();
    cw_user_objects_collect();
    cw_release(context);
    return CW_OK;
}

cw_status cw_context_wait(cw_context *context) {
    CW_ENTER();
    CW_REQUIRE(context);
    cw_user_objects_collect();
    CW_USE_DEVICE(context);
    return cw_stream_wait(context->stream);
}
