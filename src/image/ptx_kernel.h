/* What a PTX kernel states between its name and its body. */
#ifndef CW_IMAGE_PTX_KERNEL_H
#define CW_IMAGE_PTX_KERNEL_H

#include "image/code.h"
#include "image/ptx_lexer.h"

/* Reads the parameter list, if there is one, and places the parameters as ptxas would for `sm`. */
cw_status cw_ptx_read_params(cw_lexer *lexer, uint32_t sm, cw_arena *arena, cw_code_kernel *kernel);

/* Reads directives such as .maxntid, up to the body's '{' or a prototype's ';'. */
cw_status cw_ptx_read_tuning(cw_lexer *lexer, cw_code_kernel *kernel);

#endif
