/* How well a name that was asked for fits one that exists. */
#ifndef CW_NAMES_COMPARE_H
#define CW_NAMES_COMPARE_H

#include "names/syntax.h"

/* The liberties that a match takes, as bits from the least to the greatest. The lowest sum wins. */
typedef uint32_t cw_misfit;

enum {
    CW_MISFIT_FILE = 1 << 0,       /* the selector gives only the end of a path */
    CW_MISFIT_NOT_RAW = 1 << 1,    /* it is not the symbol itself */
    CW_MISFIT_SPELLING = 1 << 2,   /* nor is it the demangler's text */
    CW_MISFIT_ANONYMOUS = 1 << 3,  /* `::k` for an anonymous namespace's, or the reverse */
    CW_MISFIT_LITERAL = 1 << 4,    /* 4 for 4u */
    CW_MISFIT_TYPE_SCOPE = 1 << 5, /* k<Vec> for k<fx::Vec> */
    CW_MISFIT_SCOPE = 1 << 6,      /* gain for fx::gain */
    CW_MISFIT_UNCHECKED = 1 << 7,  /* parameters, where the symbol has none to compare */
    CW_NO_MATCH = 1 << 8           /* or anything above */
};

/* Both are paths. Any function that `found` names with no parameter list is extern "C", and takes
 * whatever list is asked for; `functions` says which of its parts may be functions. */
typedef enum cw_function_parts { CW_PARTS_NONE, CW_PARTS_LAST, CW_PARTS_SCOPES } cw_function_parts;

cw_misfit cw_syntax_compare(const cw_syntax *asked, const cw_syntax *found,
                            cw_function_parts functions);

#endif
