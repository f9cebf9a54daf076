#include "ptx/lexer.h"

#include <inttypes.h>
#include <stdio.h>

/* <ctype.h> would follow the host's locale. */
static bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

static bool is_word(char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || is_digit(c) || c == '_' || c == '$';
}

/* Passes white space, comments, and the "#line" marks that a preprocessor leaves. */
static inline const char *skip_blanks(const char *at, uint32_t *line) {
    for (;;) {
        if (*at == ' ' || (*at >= '\t' && *at <= '\f')) {
            *line += *at++ == '\n';
        } else if (*at == '#' || (at[0] == '/' && at[1] == '/')) {
            at = strchrnul(at, '\n');
        } else if (at[0] == '/' && at[1] == '*') {
            for (at += 2; *at && !(at[0] == '*' && at[1] == '/'); at++)
                *line += *at == '\n';
            at += *at ? 2 : 0;
        } else {
            return at;
        }
    }
}

static inline const char *end_of_word(const char *at) {
    while (is_word(*at))
        at++;
    return at;
}

/* A directive may have qualifiers, as in .shared::cta and .L2::128B. */
static const char *end_of_directive(const char *at) {
    at = end_of_word(at + 1);
    while (at[0] == ':' && at[1] == ':' && is_word(at[2]))
        at = end_of_word(at + 2);
    return at;
}

static const char *end_of_number(const char *start) {
    const char *at = start + strspn(start, "0123456789.");
    const bool signed_exponent = (*at == 'e' || *at == 'E') && (at[1] == '+' || at[1] == '-');
    return end_of_word(signed_exponent ? at + 2 : at);
}

/* A string has no escapes, and may span lines. One that is never closed ends with its line. */
static const char *end_of_string(const char *at) {
    const char *close = strchr(at + 1, '"');
    return close ? close + 1 : strchrnul(at, '\n');
}

static const char *skip_string(const char *at, uint32_t *line) {
    for (const char *end = end_of_string(at); at < end; at++)
        *line += *at == '\n';
    return at;
}

static const char *end_of_punctuation(const char *at) {
    switch (at[0]) {
    case '<':
    case '>':
        return at + 1 + (at[1] == at[0] || at[1] == '=');
    case '&':
    case '|':
        return at + 1 + (at[1] == at[0]);
    case '=':
    case '!':
        return at + 1 + (at[1] == '=');
    default:
        return at + 1;
    }
}

cw_ptx_token cw_ptx_take(cw_ptx_lexer *lexer) {
    const cw_ptx_token taken = lexer->token;
    cw_ptx_token *next = &lexer->token;
    lexer->taken_end = taken.text + taken.length;
    if (taken.kind == CW_PTX_TOKEN_STRING)
        (void)skip_string(taken.text, &next->line);
    const char *at = skip_blanks(lexer->taken_end, &next->line);
    const char *end = at;
    if (!*at) {
        next->kind = CW_PTX_TOKEN_END;
    } else if (is_digit(at[0]) || (at[0] == '.' && is_digit(at[1]))) {
        next->kind = CW_PTX_TOKEN_NUMBER;
        end = end_of_number(at);
    } else if (at[0] == '.' && is_word(at[1])) {
        next->kind = CW_PTX_TOKEN_DIRECTIVE;
        end = end_of_directive(at);
    } else if (is_word(at[0]) || (at[0] == '%' && is_word(at[1]))) {
        next->kind = CW_PTX_TOKEN_NAME;
        end = end_of_word(at + 1);
    } else if (at[0] == '"') {
        next->kind = CW_PTX_TOKEN_STRING;
        end = end_of_string(at);
    } else {
        next->kind = CW_PTX_TOKEN_PUNCTUATION;
        end = end_of_punctuation(at);
    }
    next->text = at;
    next->length = (size_t)(end - at);
    return taken;
}

cw_ptx_lexer cw_ptx_lexer_start(const char *text, uint32_t line) {
    cw_ptx_lexer lexer = {{.text = text, .line = line}, text};
    (void)cw_ptx_take(&lexer);
    return lexer;
}

bool cw_ptx_token_among(cw_ptx_token token, const char *words) {
    for (const char *word = words; *word;) {
        const char *end = strchrnul(word, ' ');
        if ((size_t)(end - word) == token.length && memcmp(word, token.text, token.length) == 0)
            return true;
        word = end + (*end == ' ');
    }
    return false;
}

cw_status cw_ptx_expect(cw_ptx_lexer *lexer, const char *text) {
    if (cw_ptx_accept(lexer, text))
        return CW_OK;
    char quoted[32];
    (void)snprintf(quoted, sizeof quoted, "'%s'", text);
    return cw_ptx_fail_expected(lexer, quoted);
}

/* Function bodies are nearly all of a module, so this makes no tokens. It stops only at what could
 * hide a bracket or end a line. */
bool cw_ptx_skip_group(cw_ptx_lexer *lexer) {
    const char *at = lexer->token.text;
    const char open = *at++;
    const char close = open == '{' ? '}' : ')';
    const char stops[] = {open, close, '\n', '/', '#', '"', '\0'};
    uint32_t line = lexer->token.line;
    size_t depth = 1;
    while (depth && *(at += strcspn(at, stops))) {
        depth += *at == open;
        depth -= *at == close;
        const char *after = *at == '"' ? skip_string(at, &line) : skip_blanks(at, &line);
        at = after > at ? after : at + 1;
    }
    *lexer = cw_ptx_lexer_start(at, line);
    return !depth;
}

void cw_ptx_skip_line(cw_ptx_lexer *lexer) {
    const uint32_t line = lexer->token.line;
    while (lexer->token.kind != CW_PTX_TOKEN_END && lexer->token.line == line)
        (void)cw_ptx_take(lexer);
}

void cw_ptx_set_expected(const cw_ptx_lexer *lexer, const char *wanted) {
    const cw_ptx_token found = lexer->token;
    cw_error_set("line %" PRIu32 ": expected %s, ", found.line, wanted);
    if (found.kind == CW_PTX_TOKEN_END)
        cw_error_append("but the text ends; is it cut short?");
    else if ((unsigned char)found.text[0] > 0x7f)
        cw_error_append("found a character that is not ASCII");
    else
        cw_error_append("found '%.*s'", found.length < 60 ? (int)found.length : 60, found.text);
}
