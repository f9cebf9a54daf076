/* A C++ name as a tree, in which two spellings of one thing come out the same.
 *
 *     path = part "::" part ...                      fx::fill<double>(double*, unsigned)
 *     part = word ["<" terms ">"] ["(" terms ")"]    fill<double>(double*, unsigned)
 *     term = a type or a value: a row of nodes       double*
 */
#ifndef CW_NAMES_SYNTAX_H
#define CW_NAMES_SYNTAX_H

#include "base/arena.h"
#include "names/text.h"

#include <cuwright.h>

enum { CW_MAX_NESTING = 128 };

typedef enum cw_syntax_kind {
    CW_SYNTAX_PATH,    /* holds parts */
    CW_SYNTAX_PART,    /* has text, and may hold ANGLES, then PARENS */
    CW_SYNTAX_ANGLES,  /* holds terms */
    CW_SYNTAX_PARENS,  /* holds terms */
    CW_SYNTAX_TERM,    /* holds anything but parts and terms */
    CW_SYNTAX_BUILTIN, /* `value` is a set of cw_specifier bits */
    CW_SYNTAX_NUMBER,  /* `value` is the magnitude, or a real's bits; holds its type */
    CW_SYNTAX_OTHER    /* has text: `*`, `&`, or a piece of an expression */
} cw_syntax_kind;

typedef struct cw_syntax {
    struct cw_syntax *first; /* of those it holds */
    struct cw_syntax *next;
    cw_text text;
    uint64_t value;
    uint16_t qualifiers; /* cw_specifier bits, on the type or the `*` that they apply to */
    bool negative;       /* a number */
    bool rooted;         /* a path that starts with :: */
    cw_syntax_kind kind;
} cw_syntax;

typedef struct cw_syntax_problem {
    const char *what;
    const char *where; /* in the text */
} cw_syntax_problem;

/* Reads a name or a declaration, and drops any return type. The path is in `arena`, and points into
 * `text`. Fails with CW_E_INVALID, CW_E_LIMIT or CW_E_NO_MEMORY; for the first two, `*problem` says
 * why and the thread's message is left alone. */
cw_status cw_syntax_parse(const char *text, cw_arena *arena, const cw_syntax **out,
                          cw_syntax_problem *problem);

static inline const cw_syntax *cw_syntax_last(const cw_syntax *parent) {
    const cw_syntax *last = parent->first;
    while (last && last->next)
        last = last->next;
    return last;
}

/* Takes NULL. */
static inline bool cw_syntax_is_sign(const cw_syntax *node, char sign) {
    return node && node->kind == CW_SYNTAX_OTHER && *node->text.start == sign;
}

/* A part's ANGLES or PARENS, or NULL. */
static inline const cw_syntax *cw_syntax_list(const cw_syntax *part, cw_syntax_kind kind) {
    const cw_syntax *list = part->first;
    while (list && list->kind != kind)
        list = list->next;
    return list;
}

#endif
