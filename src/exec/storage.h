/* What an exec keeps from one CUgraph to the next: its memory, its textures, and the work that it
 * has captured. The context must be current. */
#ifndef CW_EXEC_STORAGE_H
#define CW_EXEC_STORAGE_H

#include "exec/captured_graph.h"
#include "exec/fault_records.h"
#include "exec/launch_log.h"
#include "exec/textures.h"
#include "exec/upload_buffer.h"
#include "graph/recognize.h"
#include "lower/step.h"

typedef struct cw_storage {
    const cw_program *program;
    cw_launch_log *log; /* keeps what is replaced until the queued launches have run */
    size_t guard;       /* the size of the zone on each side of a local, or 0 */

    /* For each local. Some have no allocation of their own: buffers that are packed into that of an
     * earlier one, and alloc nodes, whose addresses the back end fills in. */
    cw_allocation **allocations;
    uint64_t *addresses;
    bool locals_escape; /* code that may keep an address has been given one of theirs */

    cw_recognition recognition; /* the program's */
    bool must_recognize;        /* it is known to be out of date */

    uint64_t timestamps; /* as in cw_lower_options; 0 unless the latest launch was timed */

    cw_fault_records *fault_records; /* NULL until a kernel has checks */
    cw_texture_cache *textures;      /* by input */
    cw_upload_buffer upload;
    void **kept; /* by node: its pinned cw_allocation, its cw_captured_graph, or NULL */
    cw_stream *capture_stream; /* made when first needed */
} cw_storage;

/* Starts from all zeros, and is to be freed even after a failure. */
cw_status cw_storage_init(cw_storage *storage, const cw_program *program, cw_launch_log *log,
                          bool guarded);
void cw_storage_free(cw_storage *storage);

/* Likewise, for a launch into a capture. It shares the memory and the captured work of `from`, and
 * has values of its own to upload. Each alloc node gets ordinary memory. */
cw_status cw_storage_share(cw_storage *storage, const cw_storage *from, const cw_program *program,
                           cw_launch_log *log);

/* Makes room for the present sizes of the arrays. */
cw_status cw_storage_fit_arrays(cw_storage *storage);

cw_status cw_storage_fit_staging(cw_storage *storage, cw_node node, size_t size);

/* The graph for a capture step with these arguments, which stays the storage's. The callback runs
 * only if the kept graph will not do, and only for an enabled step; otherwise `*out` is NULL.
 * `to_add` rules out a graph that has been moved into a parent. */
cw_status cw_storage_capture(cw_storage *storage, const cw_step *step, const cw_value *args,
                             bool to_add, cw_captured_graph **out);

/* For a node whose memory was set: the same addresses may now be other allocations. */
void cw_storage_forget_capture(cw_storage *storage, cw_node node);

#endif
