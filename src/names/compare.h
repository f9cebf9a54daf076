/* How well the name that was asked for matches the name of a symbol. */
#ifndef CW_NAMES_COMPARE_H
#define CW_NAMES_COMPARE_H

#include "names/syntax.h"

/* The ways in which a match is inexact, as bits from the least to the most serious. The match with
 * the lowest total wins. */
typedef uint32_t cw_penalty;

enum {
    CW_PENALTY_FILE = 1 << 0,       /* the selector gives only the end of a path */
    CW_PENALTY_NOT_RAW = 1 << 1,    /* the name is not the raw symbol */
    CW_PENALTY_SPELLING = 1 << 2,   /* the name is not the demangler's exact text */
    CW_PENALTY_ANONYMOUS = 1 << 3,  /* `::k` for an anonymous namespace's, or the reverse */
    CW_PENALTY_LITERAL = 1 << 4,    /* 4 for 4u */
    CW_PENALTY_TYPE_SCOPE = 1 << 5, /* k<Vec> for k<fx::Vec> */
    CW_PENALTY_SCOPE = 1 << 6,      /* gain for fx::gain */
    CW_PENALTY_UNCHECKED = 1 << 7,  /* parameters were given, and the symbol has none */
    CW_PENALTY_TYPEDEF = 1 << 8,    /* half for __half */
    CW_PENALTY_NO_ANGLES = 1 << 9,  /* k for k<int> */
    CW_NO_MATCH = 1 << 10           /* so is any greater value */
};

typedef struct cw_comparison {
    /* Also accept CUDA's typedefs, `_` for an argument, `...` for any number of arguments, and a
     * template with no argument list. */
    bool loose;
    bool named_a_value; /* set if an identifier was asked for where a symbol has a number */
} cw_comparison;

/* Which parts of a symbol's path may be extern "C" functions. Such a part has no parameter list,
 * and matches any list. */
typedef enum cw_function_parts { CW_PARTS_NONE, CW_PARTS_LAST, CW_PARTS_SCOPES } cw_function_parts;

cw_penalty cw_compare_names(cw_comparison *c, const cw_name_ast *asked, const cw_name_ast *found,
                            cw_function_parts functions);

/* Whether a term is `...`. */
bool cw_is_ellipsis(const cw_name_ast *term);

#endif
