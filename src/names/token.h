/* The tokens of a C++ name. */
#ifndef CW_NAMES_TOKEN_H
#define CW_NAMES_TOKEN_H

#include "names/text.h"

#include <stdint.h>

typedef enum cw_token_kind {
    CW_TOKEN_END,
    CW_TOKEN_WORD,   /* an identifier or a keyword, or all of "{lambda(int)#1}" */
    CW_TOKEN_NUMBER, /* an integer, a real, a character, `true` or `false` */
    CW_TOKEN_SCOPE,  /* :: */
    CW_TOKEN_OTHER   /* any other character, or a number that is no 64-bit integer */
} cw_token_kind;

/* The words of a built-in type, as a set: their order is free. */
enum cw_specifier {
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

typedef struct cw_token {
    cw_text text;
    uint64_t value; /* of a number; for a real, its bits as a double */
    cw_token_kind kind;
    uint32_t specifiers; /* what a keyword says, or the type of a number */
} cw_token;

/* The first token at or after `at`. */
cw_token cw_token_at(const char *at);

static inline cw_token cw_token_after(cw_token token) {
    return cw_token_at(token.text.start + token.text.length);
}

static inline bool cw_token_is(cw_token token, char c) {
    return token.kind == CW_TOKEN_OTHER && *token.text.start == c;
}

/* The type that a name from <stdint.h> or <stddef.h> stands for, or 0. */
uint32_t cw_typedef_specifiers(cw_text name);

#endif
