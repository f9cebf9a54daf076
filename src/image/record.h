/* How the PTX and cubin readers fill a cw_code. What must come out the same from both is decided
 * here. */
#ifndef CW_IMAGE_RECORD_H
#define CW_IMAGE_RECORD_H

#include "image/code.h"

/* Fails if that many symbols are past the limit. */
cw_status cw_record_check_count(size_t symbol_count);

/* Counts a symbol, and copies it to the code's arena. The functions below take such copies. */
cw_status cw_record_symbol(cw_code *code, const char *text, size_t length, const char **out);

/* Copies the initial value. Leaves out what the compiler made up, such as string literals. */
cw_status cw_record_variable(cw_code *code, cw_code_variable variable);

/* Leaves out a local symbol, and the compiler's own. */
cw_status cw_record_export(cw_code *code, const char *symbol, cw_linkage linkage);

/* Leaves out what the driver or its linker supplies. */
cw_status cw_record_import(cw_code *code, const char *symbol);

/* Sets max_threads from the three extents that both formats give. */
void cw_record_max_threads(cw_code_kernel *kernel, const uint32_t extents[3]);

/* Sorts the kernels and the variables, and leaves out the temporaries of debug builds. */
void cw_record_finish(cw_code *code);

#endif
