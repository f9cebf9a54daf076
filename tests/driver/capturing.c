#include "capturing.h"

#include "driver/api.h"

void begin_capture(cw_stream *stream) {
    OK(CW_CU(cuStreamBeginCapture, cw_stream_handle(stream), CU_STREAM_CAPTURE_MODE_GLOBAL));
}

CUstreamCaptureStatus capture_status(cw_stream *stream) {
    CUstreamCaptureStatus status;
    OK(CW_CU(cuStreamIsCapturing, cw_stream_handle(stream), &status));
    return status;
}

CUgraph end_capture(cw_stream *stream) {
    CUgraph captured;
    cr_assert_eq(cw_cuda.cuStreamEndCapture(cw_stream_handle(stream), &captured), CUDA_SUCCESS,
                 "the capture has been invalidated");
    return captured;
}

void discard_capture(cw_stream *stream) {
    CUgraph captured;
    if (cw_cuda.cuStreamEndCapture(cw_stream_handle(stream), &captured) == CUDA_SUCCESS)
        destroy_captured(captured);
}

size_t count_nodes(CUgraph captured) {
    size_t count = 0;
    OK(CW_CU(cuGraphGetNodes, captured, NULL, &count));
    return count;
}

void replay(CUgraph captured) {
    CUgraphExec exec;
    OK(CW_CU(cuGraphInstantiateWithFlags, &exec, captured, 0));
    OK(CW_CU(cuGraphLaunch, exec, NULL));
    OK(CW_CU(cuGraphExecDestroy, exec));
}

void destroy_captured(CUgraph captured) {
    OK(CW_CU(cuGraphDestroy, captured));
}
