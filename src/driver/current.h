/* Setting up the calling thread for driver calls, and restoring it afterwards: its current CUDA
 * context and its stream capture mode.
 *
 * While anybody captures a stream, CUDA's default mode refuses to allocate, free, wait or poll on
 * any other stream, and invalidates that capture. None of the library's work belongs in such a
 * capture, so it runs in the relaxed mode. */
#ifndef CW_DRIVER_CURRENT_H
#define CW_DRIVER_CURRENT_H

#include "driver/context.h"

/* The capture mode to restore. */
typedef struct cw_capture_mode {
    bool changed;
    uint8_t previous; /* a CUstreamCaptureMode */
} cw_capture_mode;

/* The tight mode is the thread-local one, for the callback of a capture node. CUDA then refuses
 * calls that would run once and not in the graph, and leaves other threads alone. */
cw_capture_mode cw_capture_mode_relax(void);
cw_capture_mode cw_capture_mode_tighten(void);
void cw_capture_mode_restore(const cw_capture_mode *mode);

/* Relaxes the capture mode to the end of the enclosing block. CW_USE_DEVICE includes it. */
#define CW_IGNORE_CAPTURES()                                                                \
    __attribute__((cleanup(cw_capture_mode_restore), unused)) const cw_capture_mode mode_ = \
        cw_capture_mode_relax()

/* What cw_context_leave has to undo. */
typedef struct cw_context_scope {
    bool entered; /* the context is current */
    bool pushed;
    bool quiet; /* the error message is preserved */
    bool keeps_capture_mode;
    cw_capture_mode capture_mode;
} cw_context_scope;

cw_status cw_context_enter(cw_context *context, cw_context_scope *scope);
cw_context_scope cw_context_enter_quietly(cw_context *context);
void cw_context_leave(cw_context_scope *scope);

/* Makes the context current to the end of the enclosing block, or returns an error. */
#define CW_USE_DEVICE(context)                                                \
    __attribute__((cleanup(cw_context_leave))) cw_context_scope scope_ = {0}; \
    CW_TRY(cw_context_enter(context, &scope_))

/* The same without CW_IGNORE_CAPTURES, which would be a large part of the cost of a replay.
 * Updates, uploads, polls and waits within a launch each use CW_IGNORE_CAPTURES themselves. */
#define CW_USE_DEVICE_TO_LAUNCH(context)                    \
    __attribute__((cleanup(cw_context_leave)))              \
    cw_context_scope scope_ = {.keeps_capture_mode = true}; \
    CW_TRY(cw_context_enter(context, &scope_))

/* CW_USE_DEVICE for destructors. It leaves the error message alone, and the caller may use the
 * driver only if `scope.entered`. That is false in a context that only plans, after a fork, and
 * once the driver has shut down. */
#define CW_USE_DEVICE_IF_ANY(scope, context)                            \
    __attribute__((cleanup(cw_context_leave))) cw_context_scope scope = \
        cw_context_enter_quietly(context)

#endif
