#include "image/ptx_lexer.h"

#include "base/vec.h"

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
static const char *skip_blanks(const char *at, uint32_t *line) {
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

static const char *end_of_word(const char *at) {
    while (is_word(*at))
        at++;
    return at;
}

static const char *end_of_number(const char *start) {
    const char *at = start + strspn(start, "0123456789.");
    const bool signed_exponent = (*at == 'e' || *at == 'E') && (at[1] == '+' || at[1] == '-');
    return end_of_word(signed_exponent ? at + 2 : at);
}

/* One that is never closed ends with its line. */
static const char *end_of_string(const char *at) {
    for (at++; *at && *at != '\n' && *at != '"'; at++)
        if (at[0] == '\\' && (at[1] == '"' || at[1] == '\\'))
            at++;
    return at + (*at == '"');
}

static const char *end_of_mark(const char *at) {
    static const char pairs[][2] = {{'<', '<'}, {'>', '>'}, {'<', '='}, {'>', '='},
                                    {'=', '='}, {'!', '='}, {'&', '&'}, {'|', '|'}};
    for (size_t i = 0; i < CW_COUNT_OF(pairs); i++)
        if (at[0] == pairs[i][0] && at[1] == pairs[i][1])
            return at + 2;
    return at + 1;
}

cw_token cw_lexer_take(cw_lexer *lexer) {
    const cw_token taken = lexer->token;
    cw_token *next = &lexer->token;
    const char *at = skip_blanks(taken.text + taken.length, &next->line);
    const char *end = at;
    if (!*at) {
        next->kind = CW_TOKEN_END;
    } else if (is_digit(at[0]) || (at[0] == '.' && is_digit(at[1]))) {
        next->kind = CW_TOKEN_NUMBER;
        end = end_of_number(at);
    } else if (is_word(at[0]) || ((at[0] == '.' || at[0] == '%') && is_word(at[1]))) {
        next->kind = at[0] == '.' ? CW_TOKEN_DIRECTIVE : CW_TOKEN_NAME;
        end = end_of_word(at + 1);
    } else if (at[0] == '"') {
        next->kind = CW_TOKEN_STRING;
        end = end_of_string(at);
    } else {
        next->kind = CW_TOKEN_MARK;
        end = end_of_mark(at);
    }
    next->text = at;
    next->length = (size_t)(end - at);
    return taken;
}

cw_lexer cw_lexer_start(const char *text) {
    cw_lexer lexer = {{.text = text, .line = 1}};
    (void)cw_lexer_take(&lexer);
    return lexer;
}

cw_status cw_lexer_expect(cw_lexer *lexer, const char *text) {
    if (cw_lexer_accept(lexer, text))
        return CW_OK;
    char quoted[32];
    (void)snprintf(quoted, sizeof quoted, "'%s'", text);
    return cw_lexer_fail(lexer, quoted);
}

bool cw_lexer_skip_group(cw_lexer *lexer, char close) {
    const char open = cw_lexer_take(lexer).text[0];
    for (size_t depth = 1; depth;) {
        if (lexer->token.kind == CW_TOKEN_END)
            return false;
        const char first = cw_lexer_take(lexer).text[0];
        depth += first == open;
        depth -= first == close;
    }
    return true;
}

void cw_lexer_skip_line(cw_lexer *lexer) {
    const uint32_t line = lexer->token.line;
    while (lexer->token.kind != CW_TOKEN_END && lexer->token.line == line)
        (void)cw_lexer_take(lexer);
}

void cw_lexer_complain(const cw_lexer *lexer, const char *wanted) {
    const cw_token found = lexer->token;
    cw_error_set("line %" PRIu32 ": expected %s, ", found.line, wanted);
    if (found.kind == CW_TOKEN_END)
        cw_error_append("but the text ends; is it cut short?");
    else if ((unsigned char)found.text[0] > 0x7f)
        cw_error_append("found a character that is not ASCII");
    else
        cw_error_append("found '%.*s'", found.length < 60 ? (int)found.length : 60, found.text);
}
