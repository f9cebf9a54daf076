/* How a kernel starts: it reads its parameters and works out indices, which no other kernel can
 * change or see. Reading the parameters misses the cache, so it pays to do it before waiting. */
#ifndef CW_PTX_PROLOGUE_H
#define CW_PTX_PROLOGUE_H

#include "ptx/function.h"

typedef struct cw_prologue {
    const cw_ptx_function *kernel;
    cw_lexer lexer;
    const char *end; /* of the part that has been read */
} cw_prologue;

cw_prologue cw_prologue_start(const cw_ptx_function *kernel);

/* Reads on to the next guarded bra, ret or exit, by which some threads leave the prologue. False
 * once the other threads have come to its end. */
bool cw_prologue_next_exit(cw_prologue *prologue, cw_ptx_statement *out);

#endif
