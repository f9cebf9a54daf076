/* The functions that PTX defines, and their statements. Any text can be walked: what makes no sense
 * is left for the compiler to refuse. */
#ifndef CW_PTX_FUNCTION_H
#define CW_PTX_FUNCTION_H

#include "image/ptx_lexer.h"

typedef struct cw_ptx_function {
    cw_token name;
    bool is_kernel;
    cw_lexer head;   /* after .entry or .func */
    cw_lexer body;   /* at its '{' */
    const char *end; /* past its '}' */
} cw_ptx_function;

/* Moves past the next definition. False if there is no whole one. */
bool cw_ptx_next_function(cw_lexer *lexer, cw_ptx_function *out);

/* An instruction or a declaration. */
typedef struct cw_ptx_statement {
    const char *start;
    cw_token guard; /* the p of @p or @!p; its length is 0 if there is none */
    bool negated;
    cw_token opcode;    /* ld, .reg */
    cw_lexer modifiers; /* .const.u32 */
    cw_lexer operands;
    const char *end; /* at its ';' */
} cw_ptx_statement;

/* Moves past the next statement. `*lexer` starts as the function's `body`. */
bool cw_ptx_next_statement(cw_lexer *lexer, const cw_ptx_function *function, cw_ptx_statement *out);

/* `words` are parted by spaces: "add sub". */
bool cw_token_among(cw_token token, const char *words);
bool cw_ptx_has_modifier(const cw_ptx_statement *statement, const char *words);

static inline bool cw_token_starts_with(cw_token token, const char *prefix) {
    return strncmp(token.text, prefix, strlen(prefix)) == 0;
}

static inline const char *cw_token_end(cw_token token) {
    return token.text + token.length;
}

#endif
