#include "driver/api.h"

#include "base/entry.h"

#include <dlfcn.h>

enum { MIN_DRIVER_VERSION = 12000 };

cw_driver cw_cuda;

static pthread_once_t once = PTHREAD_ONCE_INIT;
static char open_error[512]; /* empty if the driver is usable */

static void note_fork(void) {
    cw_process_forked = true;
}

/* ISO C has no cast from void * to a function pointer. */
static bool store_function(void *slot, void *function) {
    memcpy(slot, &function, sizeof function);
    return function != NULL;
}

static cw_status find_functions(void *library) {
    static const struct {
        const char *name;
        void *slot;
        int version;
        bool required;
    } wanted[] = {
#define NEED(name, version) {#name, &cw_cuda.name, version, true},
#define WANT(name, version) {#name, &cw_cuda.name, version, false},
        CW_DRIVER_FUNCTIONS(NEED) CW_OPTIONAL_FUNCTIONS(WANT)
#undef NEED
#undef WANT
    };

    PFN_cuGetProcAddress_v12000 get;
    if (!store_function(&get, dlsym(library, "cuGetProcAddress_v2")))
        return cw_fail(CW_E_NO_DEVICE, "the NVIDIA driver lacks cuGetProcAddress_v2");
    for (size_t i = 0; i < CW_COUNT_OF(wanted); i++) {
        void *function = NULL; /* an unknown name gives success and NULL */
        (void)get(wanted[i].name, &function, wanted[i].version, CU_GET_PROC_ADDRESS_LEGACY_STREAM,
                  NULL);
        if (!store_function(wanted[i].slot, function) && wanted[i].required)
            return cw_fail(CW_E_NO_DEVICE, "the NVIDIA driver lacks %s", wanted[i].name);
    }
    return CW_OK;
}

static cw_status check_version(void *library) {
    PFN_cuDriverGetVersion_v2020 get_version;
    int version = 0;
    if (store_function(&get_version, dlsym(library, "cuDriverGetVersion")) &&
        get_version(&version) == CUDA_ERROR_STUB_LIBRARY)
        return cw_fail(CW_E_NO_DEVICE, "libcuda.so.1 is the toolkit's stub, not a driver; take the "
                                       "stubs folder out of the library path");
    if (version < MIN_DRIVER_VERSION)
        return cw_fail(
            CW_E_NO_DEVICE,
            "the NVIDIA driver supports only CUDA %d.%d; update it to one for CUDA 12.0 or later",
            version / 1000, version % 1000 / 10);
    cw_cuda.version = (uint32_t)version;
    return CW_OK;
}

/* The library is never closed, because the driver has threads and exit handlers of its own. */
static cw_status open_driver(void) {
    void *library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
    if (!library)
        return cw_fail(CW_E_NO_DEVICE, "there is no NVIDIA driver (%s)", dlerror());
    CW_TRY(check_version(library));
    CW_TRY(find_functions(library));
    if (pthread_atfork(NULL, NULL, note_fork))
        return cw_fail_memory();

    int count = 0;
    CW_TRY_AT(CW_CU(cuInit, 0), "there is no usable GPU");
    CW_TRY(CW_CU(cuDeviceGetCount, &count));
    if (count <= 0)
        return cw_fail(CW_E_NO_DEVICE, "the NVIDIA driver sees no GPU");
    cw_cuda.device_count = (uint32_t)count;
    return CW_OK;
}

static void open_once(void) {
    if (open_driver() != CW_OK)
        cw_escape(open_error, sizeof open_error, cw_last_error());
}

cw_status cw_driver_open(void) {
    if (cw_process_forked)
        return cw_fail_forked();
    pthread_once(&once, open_once);
    return *open_error ? cw_fail(CW_E_NO_DEVICE, "%s", open_error) : CW_OK;
}

/* Not in the headers of CUDA 12.0. */
enum { CALL_REQUIRES_NEWER_DRIVER = 36, CONTAINED = 226, TENSOR_MEMORY_LEAK = 721 };

static cw_status status_of(CUresult result) {
    switch ((int)result) {
    case CUDA_ERROR_OUT_OF_MEMORY:
        return CW_E_NO_MEMORY;
    case CUDA_ERROR_NO_DEVICE:
    case CUDA_ERROR_DEVICE_UNAVAILABLE:
        return CW_E_NO_DEVICE;
    case CUDA_ERROR_INVALID_IMAGE:
        return CW_E_BAD_IMAGE;
    case CUDA_ERROR_NO_BINARY_FOR_GPU:
    case CUDA_ERROR_UNSUPPORTED_PTX_VERSION:
    case CUDA_ERROR_JIT_COMPILER_NOT_FOUND:
    case CUDA_ERROR_JIT_COMPILATION_DISABLED:
        return CW_E_NO_TARGET;
    case CUDA_ERROR_INVALID_PTX:
    case CUDA_ERROR_INVALID_SOURCE:
        return CW_E_COMPILE;
    case CUDA_ERROR_CDP_NOT_SUPPORTED:
    case CUDA_ERROR_NOT_SUPPORTED:
    case CUDA_ERROR_STREAM_CAPTURE_IMPLICIT:
    case CALL_REQUIRES_NEWER_DRIVER:
        return CW_E_UNSUPPORTED;
    case CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE:
    case CUDA_ERROR_INVALID_CLUSTER_SIZE:
    case CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES:
        return CW_E_LIMIT;
    case CUDA_ERROR_ASSERT:
    case CUDA_ERROR_ECC_UNCORRECTABLE:
    case CUDA_ERROR_EXTERNAL_DEVICE:
    case CUDA_ERROR_HARDWARE_STACK_ERROR:
    case CUDA_ERROR_ILLEGAL_ADDRESS:
    case CUDA_ERROR_ILLEGAL_INSTRUCTION:
    case CUDA_ERROR_INVALID_ADDRESS_SPACE:
    case CUDA_ERROR_INVALID_PC:
    case CUDA_ERROR_LAUNCH_FAILED:
    case CUDA_ERROR_LAUNCH_TIMEOUT:
    case CUDA_ERROR_MISALIGNED_ADDRESS:
    case CUDA_ERROR_MPS_CLIENT_TERMINATED:
    case CUDA_ERROR_NVLINK_UNCORRECTABLE:
    case CONTAINED:
    case TENSOR_MEMORY_LEAK:
        return CW_E_FAULT;
    default:
        return CW_E_DRIVER;
    }
}

/* A fault ends the whole process's use of CUDA, so this belongs to no context. */
static pthread_mutex_t recursion_lock = PTHREAD_MUTEX_INITIALIZER;
static char recursive_kernel[160];

void cw_driver_note_recursion(const char *kernel) {
    CW_LOCK(&recursion_lock);
    cw_escape(recursive_kernel, sizeof recursive_kernel, kernel);
}

/* A thread that runs past its stack usually gives only an illegal address. */
static void hint_at_stack(CUresult fault) {
    CW_LOCK(&recursion_lock);
    if (fault == CUDA_ERROR_ILLEGAL_ADDRESS && *recursive_kernel)
        cw_error_append(". Kernel %s is recursive", recursive_kernel);
    else if (fault != CUDA_ERROR_HARDWARE_STACK_ERROR)
        return;
    cw_error_append(", and a thread may have overflowed its stack; .stack_bytes of cw_context_desc "
                    "raises the limit");
}

cw_status cw_driver_fail(CUresult result, const char *call) {
    const char *name = NULL;
    const char *text = NULL;
    (void)cw_cuda.cuGetErrorName(result, &name);
    (void)cw_cuda.cuGetErrorString(result, &text);
    cw_error_set("%s returned %s (%d): %s", call, name ? name : "an unknown error", (int)result,
                 text ? text : "no description");

    const cw_status status = status_of(result);
    if (status == CW_E_FAULT) {
        cw_cuda.fault = result;
        hint_at_stack(result);
        cw_error_prefix("device code crashed, and this process cannot use CUDA again");
    }
    return status;
}

cw_status cw_driver_get_info(cw_driver_info *info) {
    CW_ENTER();
    CW_TRY(cw_driver_open());
    const cw_driver_info ours = {.version = cw_cuda.version, .device_count = cw_cuda.device_count};
    return cw_export(cw_driver_info, device_count, &ours, info);
}

/* ---- Setting up the calling thread: its current context and its stream capture mode ---------- */

static cw_capture_mode exchange(CUstreamCaptureMode wanted) {
    CUstreamCaptureMode mode = wanted;
    const bool done = cw_cuda.cuThreadExchangeStreamCaptureMode(&mode) == CUDA_SUCCESS;
    return (cw_capture_mode){.changed = done && mode != wanted, .previous = (uint8_t)mode};
}

cw_capture_mode cw_capture_mode_relax(void) {
    return exchange(CU_STREAM_CAPTURE_MODE_RELAXED);
}

cw_capture_mode cw_capture_mode_tighten(void) {
    return exchange(CU_STREAM_CAPTURE_MODE_THREAD_LOCAL);
}

void cw_capture_mode_restore(const cw_capture_mode *mode) {
    if (mode->changed)
        (void)exchange(mode->previous);
}

static CUresult make_current(cw_context *context, cw_context_scope *scope) {
    CUcontext current = NULL;
    CUresult result = cw_cuda.cuCtxGetCurrent(&current);
    if (result == CUDA_SUCCESS && current != context->handle) {
        result = cw_cuda.cuCtxPushCurrent(context->handle);
        scope->pushed = result == CUDA_SUCCESS;
    }
    scope->entered = result == CUDA_SUCCESS;
    if (scope->entered && !scope->keeps_capture_mode)
        scope->capture_mode = cw_capture_mode_relax();
    return result;
}

cw_status cw_context_require_device(const cw_context *context) {
    return context->handle ? CW_OK
                           : cw_fail(CW_E_NO_DEVICE,
                                     "this needs a GPU, but the context was created without one "
                                     "(.plan_for_sm = %u)",
                                     context->sm);
}

cw_status cw_context_enter(cw_context *context, cw_context_scope *scope) {
    CW_TRY(cw_context_require_device(context));
    CW_TRY(cw_context_check_fork(context));
    /* Without this, a call that does not reach the driver, such as a read of pinned memory, would
     * succeed after a fault. */
    CW_TRY(cw_driver_status(cw_cuda.fault, "an earlier call"));
    return cw_driver_status(make_current(context, scope), "cuCtxPushCurrent");
}

cw_context_scope cw_context_enter_quietly(cw_context *context) {
    cw_context_scope scope = {.quiet = true};
    cw_error_keep(true);
    if (context->handle && !cw_process_forked)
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
