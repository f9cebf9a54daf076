/* An exec's fused kernels: compiling them, at instantiation and during a reload, and keeping their
 * assumptions tested. */
#ifndef CW_EXEC_FUSING_H
#define CW_EXEC_FUSING_H

#include "exec/exec.h"

/* Hold no lock. The context must be current. */
cw_status cw_exec_start_fusing(cw_exec *exec);

/* For cw_exec_update, if the exec fuses, once the values are up to date. */
cw_status cw_exec_update_fusion(cw_exec *exec, bool reloaded);

#endif
