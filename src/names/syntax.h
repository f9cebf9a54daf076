/* Parsing a C++ or Rust name, so that equivalent spellings give the same tree.
 *
 *     path = part "::" part ...                      fx::fill<double>(double*, unsigned)
 *     part = word ["<" terms ">"] ["(" terms ")"]    fill<double>(double*, unsigned)
 *     term = a type or a value: a list of nodes      double*
 */
#ifndef CW_NAMES_SYNTAX_H
#define CW_NAMES_SYNTAX_H

#include "base/arena.h"
#include "names/text.h"

#include <cuwright.h>

enum { CW_MAX_NESTING = 128 };

/* The keywords of a built-in type. They form a set, because C++ allows any order. */
enum cw_name_specifier {
    CW_SPEC_INT = 1 << 0,
    CW_SPEC_SIGNED = 1 << 1,
    CW_SPEC_UNSIGNED = 1 << 2,
    CW_SPEC_SHORT = 1 << 3,
    CW_SPEC_LONG = 1 << 4,
    CW_SPEC_LONG_LONG = 1 << 5,
    CW_SPEC_INT128 = 1 << 6,
    CW_SPEC_CHAR = 1 << 7,
    CW_SPEC_BOOL = 1 << 8,
    CW_SPEC_FLOAT = 1 << 9,
    CW_SPEC_DOUBLE = 1 << 10,
    CW_SPEC_VOID = 1 << 11,
    CW_SPEC_CONST = 1 << 12,
    CW_SPEC_VOLATILE = 1 << 13,
    CW_SPEC_RESTRICT = 1 << 14,
    CW_SPEC_IGNORED = 1 << 15, /* `struct`, `extern "C"`, `__launch_bounds__(64)` and the like */
    CW_SPEC_REAL = CW_SPEC_FLOAT | CW_SPEC_DOUBLE,
    CW_SPEC_TYPE = CW_SPEC_CONST - 1,
    CW_SPEC_QUALIFIERS = CW_SPEC_CONST | CW_SPEC_VOLATILE | CW_SPEC_RESTRICT
};

typedef enum cw_name_ast_kind {
    CW_AST_PATH,    /* holds parts */
    CW_AST_PART,    /* has text, unless it is a Rust impl; may hold ANGLES, then PARENS */
    CW_AST_ANGLES,  /* holds terms */
    CW_AST_PARENS,  /* holds terms */
    CW_AST_TERM,    /* holds anything but parts and terms */
    CW_AST_BUILTIN, /* `value` is a set of cw_name_specifier bits */
    CW_AST_NUMBER,  /* `value` is the magnitude, or a real's bits; holds its type */
    CW_AST_OTHER    /* has text: `*`, `&`, or a piece of an expression */
} cw_name_ast_kind;

typedef struct cw_name_ast {
    struct cw_name_ast *first; /* its first child */
    struct cw_name_ast *next;
    cw_text text;
    uint64_t value;
    uint16_t qualifiers; /* cw_name_specifier bits, on the type or the `*` that they apply to */
    bool negative;       /* for a number */
    bool rooted;         /* a path that starts with :: */
    cw_name_ast_kind kind;
} cw_name_ast;

typedef struct cw_name_problem {
    const char *what;
    const char *where; /* in the text */
} cw_name_problem;

/* Parses a name or a declaration, and drops any return type. The tree is in `arena`, and points
 * into `text`. Fails with CW_E_INVALID, CW_E_LIMIT or CW_E_NO_MEMORY. For the first two, `*problem`
 * says why and the thread's error message is left alone. */
cw_status cw_name_parse(const char *text, cw_arena *arena, const cw_name_ast **out,
                        cw_name_problem *problem);

static inline const cw_name_ast *cw_name_ast_last(const cw_name_ast *parent) {
    const cw_name_ast *last = parent->first;
    while (last && last->next)
        last = last->next;
    return last;
}

/* `node` may be NULL. */
static inline bool cw_name_ast_is_sign(const cw_name_ast *node, char sign) {
    return node && node->kind == CW_AST_OTHER && *node->text.start == sign;
}

/* A part's ANGLES or PARENS, or NULL. */
static inline const cw_name_ast *cw_name_ast_list(const cw_name_ast *part, cw_name_ast_kind kind) {
    const cw_name_ast *list = part->first;
    while (list && list->kind != kind)
        list = list->next;
    return list;
}

#endif
