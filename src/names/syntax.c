/* Recursive descent, CW_MAX_NESTING deep at most. With no declarations at hand this cannot be a C++
 * parser: it finds the structure that matching needs, and keeps the rest as it comes. */
#include "names/syntax.h"

#include "base/error.h"
#include "names/normal.h"
#include "names/token.h"

typedef struct parser {
    cw_token token;
    cw_arena *arena;
    const char *problem;
    size_t depth;
} parser;

static void advance(parser *p) {
    p->token = cw_token_after(p->token);
}

static bool accept(parser *p, char c) {
    const bool found = cw_token_is(p->token, c);
    if (found)
        advance(p);
    return found;
}

static cw_status refuse(parser *p, cw_status status, const char *problem) {
    p->problem = problem;
    return status;
}

static cw_status make(parser *p, cw_syntax_kind kind, cw_syntax **out) {
    *out = cw_arena_alloc(p->arena, 1, sizeof **out);
    if (!*out)
        return CW_E_NO_MEMORY;
    (*out)->kind = kind;
    return CW_OK;
}

static bool is_identifier(cw_token token) {
    return token.kind == CW_TOKEN_WORD && !token.specifiers;
}

/* Whether "::name" comes next, rather than the "::*" of a pointer to a member. */
static bool scope_follows(cw_token token) {
    return token.kind == CW_TOKEN_SCOPE && is_identifier(cw_token_after(token));
}

/* Whether the parentheses that open here make a function a scope, as in "host(int)::local". */
static bool is_function_scope(cw_token open) {
    size_t depth = 0;
    for (const char *at = open.text.start; *at && depth <= CW_MAX_NESTING; at++) {
        depth += *at == '(';
        if (*at == ')' && --depth == 0) {
            cw_token after = cw_token_at(at + 1);
            while (after.kind == CW_TOKEN_WORD && after.specifiers & CW_SPEC_QUALIFIERS)
                after = cw_token_after(after);
            return scope_follows(after);
        }
    }
    return false;
}

static uint16_t read_qualifiers(parser *p) {
    uint16_t qualifiers = 0;
    for (; p->token.kind == CW_TOKEN_WORD && p->token.specifiers & CW_SPEC_QUALIFIERS; advance(p))
        qualifiers |= (uint16_t)p->token.specifiers;
    return qualifiers;
}

static uint32_t read_keywords(parser *p, uint32_t specifiers) {
    for (; p->token.kind == CW_TOKEN_WORD && p->token.specifiers; advance(p))
        specifiers |= specifiers & p->token.specifiers & CW_SPEC_LONG ? CW_SPEC_LONG_LONG
                                                                      : p->token.specifiers;
    return specifiers;
}

static cw_status parse_number(parser *p, cw_syntax **out) {
    CW_TRY(make(p, CW_SYNTAX_NUMBER, out));
    cw_syntax *number = *out;
    CW_TRY(make(p, CW_SYNTAX_BUILTIN, &number->first));
    number->first->value = cw_normal_builtin(p->token.specifiers);
    number->negative = p->token.specifiers == CW_SPEC_CHAR && (char)p->token.value < 0;
    number->value = number->negative ? 256 - p->token.value : p->token.value;
    advance(p);
    return CW_OK;
}

/* NOLINTBEGIN(misc-no-recursion) */

static cw_status parse_list(parser *p, cw_syntax_kind kind, cw_syntax **out);

/* In a type, parentheses after the last part are a function type's, and not the part's. */
static cw_status parse_path(parser *p, bool in_type, cw_syntax **out) {
    CW_TRY(make(p, CW_SYNTAX_PATH, out));
    (*out)->rooted = p->token.kind == CW_TOKEN_SCOPE;
    for (cw_syntax **part = &(*out)->first;; part = &(*part)->next) {
        if (p->token.kind == CW_TOKEN_SCOPE)
            advance(p);
        if (!is_identifier(p->token))
            return refuse(p, CW_E_INVALID, "an identifier is missing");
        CW_TRY(make(p, CW_SYNTAX_PART, part));
        (*part)->text = p->token.text;
        advance(p);

        cw_syntax **list = &(*part)->first;
        if (cw_token_is(p->token, '<')) {
            CW_TRY(parse_list(p, CW_SYNTAX_ANGLES, list));
            list = &(*list)->next;
        }
        if (cw_token_is(p->token, '(') && (!in_type || is_function_scope(p->token))) {
            CW_TRY(parse_list(p, CW_SYNTAX_PARENS, list));
            (*list)->qualifiers = read_qualifiers(p);
        }
        if (!scope_follows(p->token))
            return CW_OK;
    }
}

/* What a type starts with: keywords in any order, around at most one name. `*out` may stay NULL. */
static cw_status parse_base_type(parser *p, cw_syntax **out) {
    uint32_t specifiers = read_keywords(p, 0);
    if (specifiers & CW_SPEC_TYPE) {
        CW_TRY(make(p, CW_SYNTAX_BUILTIN, out));
        (*out)->value = cw_normal_builtin(specifiers & CW_SPEC_TYPE);
    } else if (is_identifier(p->token) || scope_follows(p->token)) {
        CW_TRY(parse_path(p, true, out));
        cw_normal_typedef(*out);
        specifiers |= read_qualifiers(p);
    } else {
        return specifiers ? refuse(p, CW_E_INVALID, "a type is missing") : CW_OK;
    }
    (*out)->qualifiers = (uint16_t)(specifiers & CW_SPEC_QUALIFIERS);
    return CW_OK;
}

static cw_status parse_piece(parser *p, cw_syntax **out) {
    if (p->token.kind == CW_TOKEN_NUMBER)
        return parse_number(p, out);
    if (p->token.kind == CW_TOKEN_WORD || scope_follows(p->token))
        return parse_base_type(p, out);
    if (cw_token_is(p->token, '(')) {
        CW_TRY(parse_list(p, CW_SYNTAX_PARENS, out));
    } else {
        CW_TRY(make(p, CW_SYNTAX_OTHER, out));
        (*out)->text = p->token.text;
        advance(p);
    }
    (*out)->qualifiers = read_qualifiers(p);
    return CW_OK;
}

static cw_status parse_term(parser *p, char close, cw_syntax **out) {
    CW_TRY(make(p, CW_SYNTAX_TERM, out));
    cw_syntax **piece = &(*out)->first;
    while (!cw_token_is(p->token, ',') && !cw_token_is(p->token, close)) {
        if (p->token.kind == CW_TOKEN_END || cw_token_is(p->token, ')'))
            return refuse(p, CW_E_INVALID, close == '>' ? "a > is missing" : "a ) is missing");
        CW_TRY(parse_piece(p, piece));
        if (*piece)
            piece = &(*piece)->next;
    }
    if (!(*out)->first)
        return refuse(p, CW_E_INVALID, "an argument is missing beside a comma");
    cw_normal_literal(*out);
    return CW_OK;
}

static cw_status parse_list(parser *p, cw_syntax_kind kind, cw_syntax **out) {
    _Static_assert(CW_MAX_NESTING == 128, "the message states it");
    if (++p->depth > CW_MAX_NESTING)
        return refuse(p, CW_E_LIMIT, "its brackets nest more than 128 deep");
    const char close = kind == CW_SYNTAX_ANGLES ? '>' : ')';
    CW_TRY(make(p, kind, out));
    advance(p);
    if (!cw_token_is(p->token, close)) {
        cw_syntax **term = &(*out)->first;
        do {
            CW_TRY(parse_term(p, close, term));
            term = &(*term)->next;
        } while (accept(p, ','));
    }
    advance(p);
    p->depth--;
    if (kind == CW_SYNTAX_PARENS)
        cw_normal_parameters(*out);
    return CW_OK;
}

/* NOLINTEND(misc-no-recursion) */

static cw_status parse_declaration(parser *p, cw_syntax **out) {
    const bool has_type = read_keywords(p, 0) & CW_SPEC_TYPE;
    while (has_type && (accept(p, '*') || accept(p, '&')))
        read_qualifiers(p);
    CW_TRY(parse_path(p, false, out));

    /* A second name makes the first a return type, but only that of a function. */
    if (!has_type && is_identifier(p->token) &&
        !cw_syntax_list(cw_syntax_last(*out), CW_SYNTAX_PARENS)) {
        CW_TRY(parse_path(p, false, out));
        if (!cw_syntax_list(cw_syntax_last(*out), CW_SYNTAX_PARENS))
            return refuse(p, CW_E_INVALID, "it is two names");
    }
    if (p->token.kind == CW_TOKEN_SCOPE)
        return refuse(p, CW_E_INVALID, "an identifier is missing");
    (void)accept(p, ';');
    return p->token.kind == CW_TOKEN_END ? CW_OK : refuse(p, CW_E_INVALID, "text follows its end");
}

cw_status cw_syntax_parse(const char *text, cw_arena *arena, const cw_syntax **out,
                          cw_syntax_problem *problem) {
    parser p = {.token = cw_token_at(text), .arena = arena};
    const cw_arena before = *arena;
    cw_syntax *path = NULL;
    const cw_status status = parse_declaration(&p, &path);
    if (status != CW_OK)
        cw_arena_rewind(arena, before);
    *out = status == CW_OK ? path : NULL;
    *problem = (cw_syntax_problem){p.problem, p.token.text.start};
    return status;
}
