/* A plan, for Graphviz. */
#ifndef CW_VIEW_DOT_H
#define CW_VIEW_DOT_H

#include "graph/program.h"
#include "view/document.h"

/* `name` may be NULL. Hold CW_PIN_CODE. */
cw_status cw_draw_program(const cw_program *program, const char *name, cw_document *out);

#endif
