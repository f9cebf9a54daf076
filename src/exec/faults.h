/* Turning what an exec's kernels have recorded into statuses and warnings. The context must be
 * current, and the caller must hold neither CW_LOCK_CODE nor the exec's lock. */
#ifndef CW_EXEC_FAULTS_H
#define CW_EXEC_FAULTS_H

#include "debug/instrument.h"
#include "exec/exec.h"

/* The status of a launch that has ended, or with ticket 0 of all that have, as cw_exec_wait gives
 * it. The message lacks the graph's name. */
cw_status cw_exec_report_fault(cw_exec *exec, cw_ticket ticket);

/* For the exec's release, once its launches have ended. */
void cw_exec_warn_of_unreported_faults(cw_exec *exec);

/* After a launch that has ended with `status`, which is CW_OK or CW_E_STRAY_WRITE, and while the
 * context's instrument lock is still held. It adds what observed kernels recorded to `warnings`,
 * except that a write of the node in `stray` goes into the error message. With CW_OK, `stray` may
 * be NULL. */
cw_status cw_exec_report_observed(cw_exec *exec, cw_status status, const cw_stray_write *stray,
                                  cw_findings *warnings);

#endif
