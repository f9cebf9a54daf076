/* CU_STREAM_PER_THREAD is another stream in each thread, so a cw_stream that borrows it has one
 * more for each thread that has used it. Work and fences belong to those. */
#ifndef CW_DRIVER_THREAD_STREAMS_H
#define CW_DRIVER_THREAD_STREAMS_H

#include "driver/stream.h"

/* The calling thread's, which lasts as long as both that thread and `borrowed` do. The context must
 * be current. */
cw_status cw_thread_streams_find(cw_stream *borrowed, cw_stream **out);

void cw_thread_streams_free(cw_stream *borrowed);

#endif
