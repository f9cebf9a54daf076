/* Printing PTX piece by piece. ir.h has the calls that print a whole body or module. */
#ifndef CW_PTX_PRINT_H
#define CW_PTX_PRINT_H

#include "ptx/ir.h"

/* If memory runs out, printing goes on without effect, and cw_ptx_finish_printing reports it. All
 * zeros is an empty one. */
typedef struct cw_ptx_printer {
    CW_VEC(char) text;
    cw_status status;
    uint32_t line;           /* statements of this line or an earlier one start no new line */
    const cw_ptx_body *body; /* that has the names of the statements */
} cw_ptx_printer;

void cw_ptx_print(cw_ptx_printer *out, const char *format, ...) CW_PRINTF(2);
void cw_ptx_print_operand(cw_ptx_printer *out, const cw_ptx_operand *operand);
void cw_ptx_print_statement(cw_ptx_printer *out, const cw_ptx_statement *statement);
void cw_ptx_print_declaration(cw_ptx_printer *out, const cw_ptx_variable *variable);

/* Gives the text, which the caller frees, or NULL after a failure. */
cw_status cw_ptx_finish_printing(cw_ptx_printer *out, char **text);

#endif
