/* A plan, for Graphviz. */
#ifndef CW_DEBUG_DOT_H
#define CW_DEBUG_DOT_H

#include "debug/document.h"
#include "graph/program.h"

/* `name` may be NULL. Hold CW_LOCK_CODE. */
cw_status cw_draw_program(const cw_program *program, const char *name, cw_document *out);

#endif
