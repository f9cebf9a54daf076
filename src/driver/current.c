#include "driver/current.h"

#include "driver/api.h"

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

cw_status cw_context_enter(cw_context *context, cw_context_scope *scope) {
    if (!context->handle)
        return cw_fail(CW_E_NO_DEVICE,
                       "this needs a GPU, and the context only plans (.plan_for_sm = %u)",
                       context->sm);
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
