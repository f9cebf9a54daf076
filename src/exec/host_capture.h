/* Launching an exec into a capture that the user has begun. */
#ifndef CW_EXEC_HOST_CAPTURE_H
#define CW_EXEC_HOST_CAPTURE_H

#include "driver/user_object.h"
#include "exec/exec.h"

/* Adds the exec's steps, lowered afresh, to the stream's CUgraph. `kept` is given all that they
 * need. Hold CW_LOCK_CODE and the exec's lock, with the context current. */
cw_status cw_exec_join_capture(cw_exec *exec, cw_stream *stream, cw_user_object *kept);

#endif
