/* The device memory that a CUgraph's alloc nodes need, which the driver maps at launch. If it runs
 * out, it fails the launch and never gives back what it had taken, which is all that was free. So
 * such a launch is refused before the driver sees it. The context must be current. */
#ifndef CW_EXEC_GRAPH_MEMORY_H
#define CW_EXEC_GRAPH_MEMORY_H

#include "driver/stream.h"

/* It starts as all zeros. */
typedef struct cw_graph_memory {
    /* These two last until it is sealed. */
    CW_VEC(cw_range) chunks;
    CW_VEC(uint64_t) shared_chunks;

    uint64_t size;  /* 0 if the graph allocates nothing */
    uint64_t slack; /* what the driver may take on top of that */

    /* Unless the size is 0, it is in the context's list, and the context's lock protects these. */
    cw_context *context;
    LIST_ENTRY(cw_graph_memory) link;
    cw_fence latest_launch;
} cw_graph_memory;

/* Add the addresses of each alloc node, and then seal it. It must not move after that. */
cw_status cw_graph_memory_add(cw_graph_memory *memory, cw_range allocation);
void cw_graph_memory_seal(cw_graph_memory *memory, cw_context *context);
void cw_graph_memory_free(cw_graph_memory *memory);

/* Call these before and after each launch of a graph whose size is not 0. */
cw_status cw_graph_memory_check(const cw_graph_memory *memory, const cw_stream *stream);
void cw_graph_memory_note_launch(cw_graph_memory *memory, cw_fence launch);

#endif
