#include "driver/capture_mode.h"

#include "driver/api.h"

static cw_capture_mode exchange(CUstreamCaptureMode wanted) {
    CUstreamCaptureMode mode = wanted;
    const bool done = cw_cuda.cuThreadExchangeStreamCaptureMode(&mode) == CUDA_SUCCESS;
    return (cw_capture_mode){.changed = done && mode != wanted, .own = (uint8_t)mode};
}

cw_capture_mode cw_capture_mode_relax(void) {
    return exchange(CU_STREAM_CAPTURE_MODE_RELAXED);
}

cw_capture_mode cw_capture_mode_tighten(void) {
    return exchange(CU_STREAM_CAPTURE_MODE_THREAD_LOCAL);
}

void cw_capture_mode_restore(const cw_capture_mode *mode) {
    if (mode->changed)
        (void)exchange(mode->own);
}
