/* Splits tidy PTX into tokens. It takes any bytes, and cannot fail. */
#ifndef CW_IMAGE_PTX_LEXER_H
#define CW_IMAGE_PTX_LEXER_H

#include "base/error.h"

#include <string.h>

typedef enum cw_token_kind {
    CW_TOKEN_END,
    CW_TOKEN_DIRECTIVE, /* .entry */
    CW_TOKEN_NAME,      /* _Z4fillPi, $str, %r1 */
    CW_TOKEN_NUMBER,    /* whatever starts like one */
    CW_TOKEN_STRING,
    CW_TOKEN_MARK /* an operator, or any other byte */
} cw_token_kind;

typedef struct cw_token {
    cw_token_kind kind;
    uint32_t line;
    const char *text;
    size_t length;
} cw_token;

/* A copy is a bookmark. */
typedef struct cw_lexer {
    cw_token token; /* the next one to take */
} cw_lexer;

cw_lexer cw_lexer_start(const char *text);

/* Returns the present token, and moves to the next. */
cw_token cw_lexer_take(cw_lexer *lexer);

static inline bool cw_token_is(cw_token token, const char *text) {
    return token.length == strlen(text) && memcmp(token.text, text, token.length) == 0;
}

/* Takes the token if it is `text`. */
static inline bool cw_lexer_accept(cw_lexer *lexer, const char *text) {
    if (!cw_token_is(lexer->token, text))
        return false;
    (void)cw_lexer_take(lexer);
    return true;
}

/* Takes the token, which must be `text`. */
cw_status cw_lexer_expect(cw_lexer *lexer, const char *text);

/* Takes tokens through the `close` that matches the present one. False if the text ends first. */
bool cw_lexer_skip_group(cw_lexer *lexer, char close);

/* Takes the tokens that are left on the present line. */
void cw_lexer_skip_line(cw_lexer *lexer);

/* Fails with "line 7: expected `wanted`, found ...". */
#define cw_lexer_fail(lexer, wanted) (cw_lexer_complain(lexer, wanted), CW_E_BAD_IMAGE)
void cw_lexer_complain(const cw_lexer *lexer, const char *wanted);

#endif
