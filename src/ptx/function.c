#include "ptx/function.h"

bool cw_token_among(cw_token token, const char *words) {
    for (const char *word = words; *word;) {
        const char *end = strchrnul(word, ' ');
        if ((size_t)(end - word) == token.length && memcmp(word, token.text, token.length) == 0)
            return true;
        word = end + (*end == ' ');
    }
    return false;
}

bool cw_ptx_has_modifier(const cw_ptx_statement *statement, const char *words) {
    for (cw_lexer lexer = statement->modifiers; lexer.token.text < statement->operands.token.text;)
        if (cw_token_among(cw_lexer_take(&lexer), words))
            return true;
    return false;
}

/* Stops at the body. False for a declaration that has none. */
static bool read_head(cw_lexer *lexer, cw_token *name) {
    bool in_pragma = false;
    while (lexer->token.kind != CW_TOKEN_END && !cw_token_is(lexer->token, "{")) {
        if (cw_token_is(lexer->token, "(")) {
            (void)cw_lexer_skip_group(lexer, ')');
            continue;
        }
        const cw_token token = cw_lexer_take(lexer);
        if (token.kind == CW_TOKEN_NAME && !name->length)
            *name = token;
        else if (cw_token_is(token, ";") && !in_pragma)
            return false;
        else if (cw_token_among(token, ".pragma ;"))
            in_pragma = token.kind == CW_TOKEN_DIRECTIVE;
    }
    return lexer->token.kind != CW_TOKEN_END;
}

bool cw_ptx_next_function(cw_lexer *lexer, cw_ptx_function *out) {
    while (lexer->token.kind != CW_TOKEN_END) {
        const cw_token word = cw_lexer_take(lexer);
        if (word.kind != CW_TOKEN_DIRECTIVE || !cw_token_among(word, ".entry .func"))
            continue;
        *out = (cw_ptx_function){.is_kernel = cw_token_is(word, ".entry"), .head = *lexer};
        if (!read_head(lexer, &out->name))
            continue;
        out->body = *lexer;
        if (!cw_lexer_skip_group(lexer, '}'))
            return false;
        out->end = lexer->token.text;
        return true;
    }
    return false;
}

/* It has no ';': ".loc 1 20 5, function_name $L__info_string0+4, inlined_at 1 30 2". */
static void skip_location(cw_lexer *lexer, const char *end) {
    do {
        if (cw_lexer_accept(lexer, "function_name"))
            (void)cw_lexer_take(lexer);
        else
            (void)cw_lexer_accept(lexer, "inlined_at");
        while (lexer->token.kind == CW_TOKEN_NUMBER || cw_token_is(lexer->token, "+"))
            (void)cw_lexer_take(lexer);
    } while (lexer->token.text < end && cw_lexer_accept(lexer, ","));
}

/* Such as .v4, .2d and .L2::256B. */
static void skip_modifiers(cw_lexer *lexer, const char *end) {
    while (lexer->token.text < end && lexer->token.text[0] == '.') {
        (void)cw_lexer_take(lexer);
        while (lexer->token.text < end && strncmp(lexer->token.text, "::", 2) == 0)
            for (int i = 0; i < 3; i++)
                (void)cw_lexer_take(lexer);
    }
}

bool cw_ptx_next_statement(cw_lexer *lexer, const cw_ptx_function *function,
                           cw_ptx_statement *out) {
    while (lexer->token.text < function->end) {
        *out = (cw_ptx_statement){.start = lexer->token.text};
        if (cw_lexer_accept(lexer, "@")) {
            out->negated = cw_lexer_accept(lexer, "!");
            out->guard = cw_lexer_take(lexer);
        }
        out->opcode = cw_lexer_take(lexer);
        if (cw_token_is(out->opcode, ".loc")) {
            skip_location(lexer, function->end);
        } else if (out->opcode.kind != CW_TOKEN_MARK && !cw_lexer_accept(lexer, ":")) {
            out->modifiers = *lexer;
            skip_modifiers(lexer, function->end);
            out->operands = *lexer;
            while (lexer->token.text < function->end && lexer->token.text[0] != ';')
                (void)cw_lexer_take(lexer);
            out->end = lexer->token.text;
            return out->end < function->end;
        }
    }
    return false;
}
