/* While somebody captures a stream, CUDA would by default refuse to allocate, free, wait or poll on
 * any other, and would spoil that capture. None of the library's work belongs in it. */
#ifndef CW_DRIVER_CAPTURE_MODE_H
#define CW_DRIVER_CAPTURE_MODE_H

#include <stdbool.h>
#include <stdint.h>

/* Remembers how to give the thread its own mode back. */
typedef struct cw_capture_mode {
    bool changed;
    uint8_t own; /* a CUstreamCaptureMode */
} cw_capture_mode;

/* Tight is for the callback of a capture node: CUDA refuses what would run once and not in the
 * graph, and lets other threads do as they like. */
cw_capture_mode cw_capture_mode_relax(void);
cw_capture_mode cw_capture_mode_tighten(void);
void cw_capture_mode_restore(const cw_capture_mode *mode);

/* To the end of the enclosing block. CW_USE_DEVICE includes it. */
#define CW_IGNORE_CAPTURES()                                                                \
    __attribute__((cleanup(cw_capture_mode_restore), unused)) const cw_capture_mode mode_ = \
        cw_capture_mode_relax()

#endif
