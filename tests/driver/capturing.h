/* What a host does that captures a stream, in CUDA's default mode. The driver must be open. */
#ifndef CW_TESTS_DRIVER_CAPTURING_H
#define CW_TESTS_DRIVER_CAPTURING_H

#include "common.h"

void begin_capture(cw_stream *stream);
CUstreamCaptureStatus capture_status(cw_stream *stream);

/* The capture must be active. */
CUgraph end_capture(cw_stream *stream);

/* It may have been invalidated. */
void discard_capture(cw_stream *stream);

size_t count_nodes(CUgraph captured);

/* Instantiates the graph, launches it once, and destroys the CUgraphExec. */
void replay(CUgraph captured);
void destroy_captured(CUgraph captured);

#endif
