/* Splits PTX into tokens. It takes any bytes up to a NUL, and cannot fail. Lines end in LF. */
#ifndef CW_PTX_LEXER_H
#define CW_PTX_LEXER_H

#include "base/error.h"

#include <string.h>

typedef enum cw_ptx_token_kind {
    CW_PTX_TOKEN_END,
    CW_PTX_TOKEN_DIRECTIVE, /* .entry, .shared::cta */
    CW_PTX_TOKEN_NAME,      /* _Z4fillPi, $str, %r1 */
    CW_PTX_TOKEN_NUMBER,    /* whatever starts like one, which includes the modifier .2d */
    CW_PTX_TOKEN_STRING,
    CW_PTX_TOKEN_PUNCTUATION /* an operator, or any other byte */
} cw_ptx_token_kind;

/* A token, or a run of them. The text has no NUL of its own. */
typedef struct cw_ptx_token {
    cw_ptx_token_kind kind;
    uint32_t line;
    const char *text;
    size_t length;
} cw_ptx_token;

/* A lexer may be copied, to look ahead or to come back later. */
typedef struct cw_ptx_lexer {
    cw_ptx_token token;    /* the next one to take */
    const char *taken_end; /* where the one before it ended */
} cw_ptx_lexer;

/* `line` is the number of the text's first line. */
cw_ptx_lexer cw_ptx_lexer_start(const char *text, uint32_t line);

/* Returns the present token, and moves to the next. */
cw_ptx_token cw_ptx_take(cw_ptx_lexer *lexer);

/* All that has been taken since `first` was the present token, which may be nothing. */
static inline cw_ptx_token cw_ptx_taken_since(const cw_ptx_lexer *lexer, cw_ptx_token first) {
    first.length = lexer->taken_end > first.text ? (size_t)(lexer->taken_end - first.text) : 0;
    return first;
}

static inline bool cw_ptx_token_is(cw_ptx_token token, const char *text) {
    return token.length == strlen(text) && memcmp(token.text, text, token.length) == 0;
}

static inline bool cw_ptx_token_starts_with(cw_ptx_token token, const char *prefix) {
    return token.length >= strlen(prefix) && memcmp(token.text, prefix, strlen(prefix)) == 0;
}

/* `words` are separated by spaces, as in "add sub". */
bool cw_ptx_token_among(cw_ptx_token token, const char *words);

/* Takes the token if it is `text`. */
static inline bool cw_ptx_accept(cw_ptx_lexer *lexer, const char *text) {
    if (!cw_ptx_token_is(lexer->token, text))
        return false;
    (void)cw_ptx_take(lexer);
    return true;
}

/* Takes the token, which must be `text`. */
cw_status cw_ptx_expect(cw_ptx_lexer *lexer, const char *text);

/* The present token is '{' or '('. Moves past the bracket that closes it, and returns false if the
 * text ends first. */
bool cw_ptx_skip_group(cw_ptx_lexer *lexer);

/* Takes the tokens that are left on the present line. */
void cw_ptx_skip_line(cw_ptx_lexer *lexer);

/* Fails with "line 7: expected `wanted`, found ...". */
#define cw_ptx_fail_expected(lexer, wanted) (cw_ptx_set_expected(lexer, wanted), CW_E_BAD_IMAGE)
void cw_ptx_set_expected(const cw_ptx_lexer *lexer, const char *wanted);

#endif
