/* What can be told of LTO IR without nvJitLink, which alone reads the code. */
#ifndef CW_IMAGE_LTO_IR_H
#define CW_IMAGE_LTO_IR_H

#include "image/unit.h"

#define CW_LTO_IR_MAGIC "\xed\x43\x4e\x7f"

/* Describes LTO IR on its own, as NVRTC and nvcc -ltoir give it, as a target. */
cw_status cw_lto_ir_identify(cw_span bytes, cw_target *out);

/* Takes the compiler's options that a fatbin records beside LTO IR. */
void cw_lto_ir_read_options(cw_span text, cw_target *target);

#endif
