#include "names/syntax.h"

#include "base/error.h"
#include "base/vec.h"

#include <locale.h>
#include <stdlib.h>

/* ---- Tokens ---------------------------------------------------------------------------------- */

typedef enum token_kind {
    TOKEN_END,
    TOKEN_WORD,   /* an identifier or a keyword, or all of "{lambda(int)#1}" */
    TOKEN_NUMBER, /* an integer, a real, a character, `true` or `false` */
    TOKEN_COLONS, /* :: */
    TOKEN_OTHER   /* any other character, or a number that does not fit in 64 bits */
} token_kind;

typedef struct name_token {
    cw_text text;
    uint64_t value; /* of a number; for a real, its bits as a double */
    token_kind kind;
    uint32_t specifiers; /* the meaning of a keyword, or the type of a number */
} name_token;

typedef struct keyword {
    cw_text word;
    uint32_t specifiers;
} keyword;

#define WORD(literal) \
    { literal, sizeof(literal) - 1 }

static const keyword keywords[] = {
    {WORD("int"), CW_SPEC_INT},
    {WORD("signed"), CW_SPEC_SIGNED},
    {WORD("unsigned"), CW_SPEC_UNSIGNED},
    {WORD("short"), CW_SPEC_SHORT},
    {WORD("long"), CW_SPEC_LONG},
    {WORD("__int128"), CW_SPEC_INT128},
    {WORD("char"), CW_SPEC_CHAR},
    {WORD("bool"), CW_SPEC_BOOL},
    {WORD("float"), CW_SPEC_FLOAT},
    {WORD("double"), CW_SPEC_DOUBLE},
    {WORD("void"), CW_SPEC_VOID},
    {WORD("const"), CW_SPEC_CONST},
    {WORD("volatile"), CW_SPEC_VOLATILE},
    {WORD("restrict"), CW_SPEC_RESTRICT},
    {WORD("__restrict"), CW_SPEC_RESTRICT},
    {WORD("__restrict__"), CW_SPEC_RESTRICT},
    {WORD("struct"), CW_SPEC_IGNORED},
    {WORD("class"), CW_SPEC_IGNORED},
    {WORD("union"), CW_SPEC_IGNORED},
    {WORD("enum"), CW_SPEC_IGNORED},
    {WORD("typename"), CW_SPEC_IGNORED},
    {WORD("static"), CW_SPEC_IGNORED},
    {WORD("extern"), CW_SPEC_IGNORED},
    {WORD("inline"), CW_SPEC_IGNORED},
    {WORD("__global__"), CW_SPEC_IGNORED},
    {WORD("__device__"), CW_SPEC_IGNORED},
    {WORD("__constant__"), CW_SPEC_IGNORED},
    {WORD("__managed__"), CW_SPEC_IGNORED},
    {WORD("__grid_constant__"), CW_SPEC_IGNORED},
};

/* The types are those of 64-bit Linux. Each name also has an unsigned form, with a `u` in front. */
static const keyword integer_typedefs[] = {
    {WORD("int8_t"), CW_SPEC_CHAR},       {WORD("int16_t"), CW_SPEC_SHORT},
    {WORD("int32_t"), CW_SPEC_INT},       {WORD("int64_t"), CW_SPEC_LONG},
    {WORD("int_least8_t"), CW_SPEC_CHAR}, {WORD("int_least16_t"), CW_SPEC_SHORT},
    {WORD("int_least32_t"), CW_SPEC_INT}, {WORD("int_least64_t"), CW_SPEC_LONG},
    {WORD("int_fast8_t"), CW_SPEC_CHAR},  {WORD("int_fast16_t"), CW_SPEC_LONG},
    {WORD("int_fast32_t"), CW_SPEC_LONG}, {WORD("int_fast64_t"), CW_SPEC_LONG},
    {WORD("intptr_t"), CW_SPEC_LONG},     {WORD("intmax_t"), CW_SPEC_LONG},
};

static uint32_t look_up(const keyword *table, size_t count, cw_text word) {
    for (size_t i = 0; i < count; i++)
        if (cw_text_equal(table[i].word, word))
            return table[i].specifiers;
    return 0;
}

/* The type that a name from <stdint.h> or <stddef.h> stands for, or 0. */
static uint32_t typedef_specifiers(cw_text name) {
    if (cw_text_is(name, "size_t"))
        return CW_SPEC_UNSIGNED | CW_SPEC_LONG;
    if (cw_text_is(name, "ptrdiff_t") || cw_text_is(name, "ssize_t"))
        return CW_SPEC_LONG;
    const bool is_unsigned = *name.start == 'u';
    const cw_text rest = {name.start + is_unsigned, name.length - is_unsigned};
    const uint32_t type = look_up(integer_typedefs, CW_COUNT_OF(integer_typedefs), rest);
    return type ? type | (is_unsigned ? CW_SPEC_UNSIGNED : CW_SPEC_SIGNED) : 0;
}

static name_token make_token(token_kind kind, const char *start, const char *end) {
    return (name_token){.kind = kind, .text = {start, (size_t)(end - start)}};
}

static name_token number_token(const char *start, const char *end, uint64_t value, uint32_t type) {
    name_token t = make_token(TOKEN_NUMBER, start, end);
    t.value = value;
    t.specifiers = type;
    return t;
}

/* Returns 16 for a character that is not a digit in any base. */
static unsigned digit_value(char c) {
    if (cw_is_digit(c))
        return (unsigned)(c - '0');
    const int lower = c | ' ';
    return lower >= 'a' && lower <= 'f' ? (unsigned)(lower - 'a' + 10) : 16;
}

/* Returns the end of the digits, or NULL if there are none or they overflow. */
static const char *read_digits(const char *at, unsigned base, uint64_t *value) {
    const char *start = at;
    for (*value = 0; digit_value(*at) < base; at++) {
        if (__builtin_mul_overflow(*value, base, value) ||
            __builtin_add_overflow(*value, digit_value(*at), value))
            return NULL;
        at += at[1] == '\'' && digit_value(at[2]) < base; /* 1'000 */
    }
    return at == start ? NULL : at;
}

static name_token lex_integer(const char *start) {
    const int letter = start[0] == '0' ? start[1] | ' ' : 0;
    const unsigned base = letter == 'x' ? 16 : letter == 'b' ? 2 : start[0] == '0' ? 8 : 10;
    uint64_t value;
    const char *at = read_digits(base == 16 || base == 2 ? start + 2 : start, base, &value);

    uint32_t type = CW_SPEC_INT;
    for (; at && cw_is_word(*at); at++) {
        if (*at == 'u' || *at == 'U')
            type |= CW_SPEC_UNSIGNED;
        else if (*at == 'l' || *at == 'L')
            type |= type & CW_SPEC_LONG ? CW_SPEC_LONG_LONG : CW_SPEC_LONG;
        else
            break;
    }
    if (!at || cw_is_word(*at))
        return make_token(TOKEN_OTHER, start, cw_skip_word(start + 1));
    return number_token(start, at, value, type);
}

static name_token real_token(const char *start, const char *end, double value, uint32_t type) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return number_token(start, end, bits, type);
}

/* Reads an integer, or a real such as "1.5f" or "1e3" regardless of the locale. */
static name_token lex_number(const char *start) {
    const name_token whole = lex_integer(start);
    if (whole.kind == TOKEN_NUMBER && start[whole.text.length] != '.')
        return whole;
    const locale_t c = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!c)
        return whole;
    char *end;
    const double wide = strtod_l(start, &end, c);
    const float narrow = strtof_l(start, NULL, c);
    freelocale(c);

    const bool is_float = *end == 'f' || *end == 'F';
    const bool is_hex = (start[1] | ' ') == 'x';
    bool is_real = false;
    for (const char *at = start; at < end; at++)
        is_real |= strchr(is_hex ? "pP" : ".eE", *at) != NULL;
    if (!is_real || cw_is_word(end[is_float]))
        return whole;
    return is_float ? real_token(start, end + 1, narrow, CW_SPEC_FLOAT)
                    : real_token(start, end, wide, CW_SPEC_DOUBLE);
}

/* The demangler gives a floating-point argument by its bits: "(float)[3fc00000]". */
static name_token lex_parenthesis(const char *start) {
    const bool is_float = cw_starts_with(start, "(float)[");
    uint64_t bits;
    const char *end = is_float || cw_starts_with(start, "(double)[")
                          ? read_digits(strchr(start, '[') + 1, 16, &bits)
                          : NULL;
    if (!end || *end != ']')
        return make_token(TOKEN_OTHER, start, start + 1);
    if (!is_float)
        return number_token(start, end + 1, bits, CW_SPEC_DOUBLE);
    float value;
    memcpy(&value, &(uint32_t){(uint32_t)bits}, sizeof value);
    return real_token(start, end + 1, value, CW_SPEC_FLOAT);
}

static name_token lex_character(const char *start) {
    static const char escapes[] = "a\ab\bf\fn\nr\rt\tv\v\\\\''\"\"??";
    const char *at = start + 1;
    uint64_t value = (unsigned char)*at;
    if (*at != '\\') {
        at = *at ? at + 1 : NULL;
    } else if (at[1] == 'x') {
        at = read_digits(at + 2, 16, &value);
    } else if (cw_is_digit(at[1])) {
        at = read_digits(at + 1, 8, &value);
    } else {
        const char *escape = escapes;
        while (*escape && *escape != at[1])
            escape += 2;
        value = *escape ? (unsigned char)escape[1] : 0;
        at = *escape ? at + 2 : NULL;
    }
    if (!at || *at != '\'' || value > UINT8_MAX)
        return make_token(TOKEN_OTHER, start, start + 1);
    return number_token(start, at + 1, value, CW_SPEC_CHAR);
}

/* The end of the brackets that open at `at`, or NULL if they do not close. */
static const char *skip_brackets(const char *at, char close) {
    const char open = *at;
    for (size_t depth = 0; *at; at++) {
        depth += *at == open;
        if (*at == close && --depth == 0)
            return at + 1;
    }
    return NULL;
}

/* The demangler's text for an unnamed entity: "{lambda(int)#1}", "{unnamed type#2}". */
static name_token lex_braces(const char *start) {
    const char *end = skip_brackets(start, '}');
    return make_token(end ? TOKEN_WORD : TOKEN_OTHER, start, end ? end : start + strlen(start));
}

/* If `word`, which ends at `end`, starts an attribute or a linkage specification, returns the end
 * of that. Otherwise returns `end`. */
static const char *skip_annotation(cw_text word, const char *end) {
    static const char *const attributes[] = {"__launch_bounds__", "__cluster_dims__",
                                             "__block_size__",    "__maxnreg__",
                                             "__attribute__",     "__align__"};
    const char *at = cw_skip_spaces(end);
    if (cw_text_is(word, "extern") && cw_starts_with(at, "\"C\""))
        return at + strlen("\"C\"");
    const char *after = NULL;
    for (size_t i = 0; i < CW_COUNT_OF(attributes) && *at == '('; i++)
        if (cw_text_is(word, attributes[i]))
            after = skip_brackets(at, ')');
    return after ? after : end;
}

static name_token lex_word(const char *start) {
    const char *end = cw_skip_word(start);
    name_token t = make_token(TOKEN_WORD, start, end);
    if (cw_text_is(t.text, "true") || cw_text_is(t.text, "false"))
        return number_token(start, end, *start == 't', CW_SPEC_BOOL);
    const char *after = skip_annotation(t.text, end);
    t.specifiers =
        after != end ? CW_SPEC_IGNORED : look_up(keywords, CW_COUNT_OF(keywords), t.text);
    t.text.length = (size_t)(after - start);
    return t;
}

/* The first token at or after `at`. */
static name_token token_at(const char *at) {
    at = cw_skip_spaces(at);
    if (*at == '\0')
        return make_token(TOKEN_END, at, at);
    if (cw_is_digit(*at) || (*at == '.' && cw_is_digit(at[1])))
        return lex_number(at);
    if (*at == '(')
        return lex_parenthesis(at);
    if (cw_is_word(*at))
        return lex_word(at);
    if (*at == '\'')
        return lex_character(at);
    if (*at == '{')
        return lex_braces(at);
    if (at[0] == ':' && at[1] == ':')
        return make_token(TOKEN_COLONS, at, at + 2);
    return make_token(TOKEN_OTHER, at, at + (cw_starts_with(at, "->") ? 2 : 1));
}

static name_token token_after(name_token token) {
    return token_at(token.text.start + token.text.length);
}

static bool token_is(name_token token, char c) {
    return token.kind == TOKEN_OTHER && *token.text.start == c;
}

/* ---- Normal forms: one tree where C++ allows several spellings ------------------------------- */

static bool is_a(const cw_name_ast *node, cw_name_ast_kind kind) {
    return node && node->kind == kind;
}

static bool is_type(const cw_name_ast *node) {
    return is_a(node, CW_AST_BUILTIN) || is_a(node, CW_AST_PATH);
}

/* The only node inside a pair of parentheses, or NULL. */
static cw_name_ast *sole_content(const cw_name_ast *parens) {
    if (!is_a(parens, CW_AST_PARENS) || !parens->first || parens->first->next)
        return NULL;
    cw_name_ast *content = parens->first->first;
    return content && !content->next ? content : NULL;
}

/* The canonical specifiers of a type: `long` for `signed long int`. */
static uint32_t normalize_builtin(uint32_t specifiers) {
    const uint32_t sign = CW_SPEC_SIGNED | CW_SPEC_UNSIGNED;
    if (!(specifiers & CW_SPEC_CHAR)) /* char and signed char are two types */
        specifiers &= ~(uint32_t)CW_SPEC_SIGNED;
    if (specifiers & (CW_SPEC_SHORT | CW_SPEC_LONG))
        specifiers &= ~(uint32_t)CW_SPEC_INT;
    return specifiers & ~sign ? specifiers : specifiers | CW_SPEC_INT;
}

/* Turns a path such as std::size_t into the type that it stands for. */
static void normalize_typedef(cw_name_ast *path) {
    const cw_name_ast *part = path->first;
    if (cw_text_is(part->text, "cuda") && part->next)
        part = part->next;
    if (cw_text_is(part->text, "std") && part->next)
        part = part->next;
    const uint32_t type = part->next || part->first ? 0 : typedef_specifiers(part->text);
    if (type)
        *path = (cw_name_ast){.kind = CW_AST_BUILTIN, .value = normalize_builtin(type)};
}

/* Turns `-4`, `(4)`, `(E)4` and `E(4)` into a single number. */
static void normalize_literal(cw_name_ast *term) {
    cw_name_ast *at = term->first;
    cw_name_ast *type = NULL;
    if (is_type(sole_content(at)) && at->next) {
        type = sole_content(at);
        at = at->next;
    } else if (is_type(at) && is_a(at->next, CW_AST_PARENS)) {
        type = at;
        at = at->next;
    }
    const bool minus = cw_name_ast_is_sign(at, '-');
    if (minus || cw_name_ast_is_sign(at, '+'))
        at = at->next;
    cw_name_ast *number = sole_content(at) ? sole_content(at) : at;
    if (!is_a(number, CW_AST_NUMBER) || at->next)
        return;

    if (number->first->value & CW_SPEC_REAL)
        number->value ^= (uint64_t)minus << 63;
    else
        number->negative = number->negative != minus && number->value != 0;
    if (type) {
        type->next = NULL;
        number->first = type;
    }
    term->first = number;
}

/* Whether a node that follows a type is a parameter's name, and not more of the type. */
static bool is_parameter_name(const cw_name_ast *node) {
    if (!is_a(node, CW_AST_PATH) || node->first->next || node->first->first ||
        cw_name_ast_is_sign(node->next, ':'))
        return false;
    const cw_text word = node->first->text;
    return !cw_text_is(word, "noexcept") && !cw_text_is(word, "_Complex") &&
           !cw_text_is(word, "__vector");
}

/* The term inside the parentheses of `void (*f)(int)` or `float (&a)[4]`, or NULL. */
static cw_name_ast *inner_declarator(const cw_name_ast *term) {
    for (const cw_name_ast *node = term->first; node; node = node->next)
        if (is_a(node, CW_AST_PARENS) && node->first &&
            (cw_name_ast_is_sign(node->first->first, '*') ||
             cw_name_ast_is_sign(node->first->first, '&')))
            return node->first;
    return NULL;
}

static bool is_last_bound(const cw_name_ast *node) {
    if (!cw_name_ast_is_sign(node, '['))
        return false;
    node = is_a(node->next, CW_AST_NUMBER) ? node->next->next : node->next;
    return cw_name_ast_is_sign(node, ']') && !node->next;
}

static void adjust_parameter(cw_name_ast *term) {
    while (inner_declarator(term))
        term = inner_declarator(term);

    cw_name_ast *outermost = term->first;
    for (cw_name_ast *node = term->first; node; node = node->next) {
        if (is_parameter_name(node->next))
            node->next = node->next->next;
        if (is_last_bound(node->next) && !cw_name_ast_is_sign(node, ']'))
            *node->next = (cw_name_ast){.kind = CW_AST_OTHER, .text = cw_text_of("*")};
        if (cw_name_ast_is_sign(node, '*') || cw_name_ast_is_sign(node, '&'))
            outermost = node;
    }
    if (outermost)
        outermost->qualifiers = 0;
}

/* Removes from a parameter list what is not part of the function's type: a lone `void`, parameter
 * names, top-level qualifiers, and the difference between an array and a pointer. */
static void normalize_parameters(cw_name_ast *list) {
    const cw_name_ast *sole = sole_content(list);
    if (is_a(sole, CW_AST_BUILTIN) && sole->value == CW_SPEC_VOID)
        list->first = NULL;
    for (cw_name_ast *term = list->first; term; term = term->next)
        if (is_type(term->first))
            adjust_parameter(term);
}

/* ---- Parsing --------------------------------------------------------------------------------- */

/* This is recursive descent, at most CW_MAX_NESTING deep. Without declarations it cannot be a real
 * C++ parser: it finds the structure that matching needs, and keeps other tokens as they come. */

typedef struct parser {
    name_token token;
    cw_arena *arena;
    const char *problem;
    size_t depth;
} parser;

static void advance(parser *p) {
    p->token = token_after(p->token);
}

static bool accept(parser *p, char c) {
    const bool found = token_is(p->token, c);
    if (found)
        advance(p);
    return found;
}

static cw_status fail_parse(parser *p, cw_status status, const char *problem) {
    p->problem = problem;
    return status;
}

static cw_status new_node(parser *p, cw_name_ast_kind kind, cw_name_ast **out) {
    *out = cw_arena_alloc(p->arena, 1, sizeof **out);
    if (!*out)
        return CW_E_NO_MEMORY;
    (*out)->kind = kind;
    return CW_OK;
}

static bool is_identifier(name_token token) {
    return token.kind == TOKEN_WORD && !token.specifiers;
}

/* Whether "::name" comes next, rather than the "::*" of a pointer to a member. In Rust, the name
 * may be a keyword of C++. */
static bool qualified_name_follows(name_token token) {
    return token.kind == TOKEN_COLONS && token_after(token).kind == TOKEN_WORD;
}

static bool angles_follow(name_token token) {
    return token.kind == TOKEN_COLONS && token_is(token_after(token), '<');
}

static bool impl_follows(name_token token) {
    return angles_follow(token) && cw_text_is(token_after(token_after(token)).text, "impl");
}

/* Whether the parentheses that open here make a function a scope, as in "host(int)::local". */
static bool is_function_scope(name_token open) {
    size_t depth = 0;
    for (const char *at = open.text.start; *at && depth <= CW_MAX_NESTING; at++) {
        depth += *at == '(';
        if (*at == ')' && --depth == 0) {
            name_token after = token_at(at + 1);
            while (after.kind == TOKEN_WORD && after.specifiers & CW_SPEC_QUALIFIERS)
                after = token_after(after);
            return qualified_name_follows(after);
        }
    }
    return false;
}

static uint16_t read_qualifiers(parser *p) {
    uint16_t qualifiers = 0;
    for (; p->token.kind == TOKEN_WORD && p->token.specifiers & CW_SPEC_QUALIFIERS; advance(p))
        qualifiers |= (uint16_t)p->token.specifiers;
    return qualifiers;
}

static uint32_t read_keywords(parser *p, uint32_t specifiers) {
    for (; p->token.kind == TOKEN_WORD && p->token.specifiers; advance(p))
        specifiers |= specifiers & p->token.specifiers & CW_SPEC_LONG ? CW_SPEC_LONG_LONG
                                                                      : p->token.specifiers;
    return specifiers;
}

static cw_status parse_number(parser *p, cw_name_ast **out) {
    CW_TRY(new_node(p, CW_AST_NUMBER, out));
    cw_name_ast *number = *out;
    CW_TRY(new_node(p, CW_AST_BUILTIN, &number->first));
    number->first->value = normalize_builtin(p->token.specifiers);
    number->negative = p->token.specifiers == CW_SPEC_CHAR && (char)p->token.value < 0;
    number->value = number->negative ? 256 - p->token.value : p->token.value;
    advance(p);
    return CW_OK;
}

/* NOLINTBEGIN(misc-no-recursion) */

static cw_status parse_list(parser *p, cw_name_ast_kind kind, cw_name_ast **out);

/* Rust names an impl as "<fx::Image as Filter>" or "<impl Filter for Image>". That becomes a part
 * with no word. `*part` is where the next part goes. */
static cw_status parse_impl(parser *p, cw_name_ast ***part) {
    CW_TRY(new_node(p, CW_AST_PART, *part));
    CW_TRY(parse_list(p, CW_AST_ANGLES, &(**part)->first));
    *part = &(**part)->next;
    if (!qualified_name_follows(p->token))
        return fail_parse(p, CW_E_INVALID, "an identifier is missing");
    advance(p);
    return CW_OK;
}

/* In a type, parentheses after the last part belong to a function type and not to the part. */
static cw_status parse_path(parser *p, bool in_type, cw_name_ast **out) {
    CW_TRY(new_node(p, CW_AST_PATH, out));
    (*out)->rooted = p->token.kind == TOKEN_COLONS;
    for (cw_name_ast **part = &(*out)->first;; part = &(*part)->next) {
        const bool is_qualified = p->token.kind == TOKEN_COLONS;
        if (is_qualified)
            advance(p);
        if (token_is(p->token, '<'))
            CW_TRY(parse_impl(p, &part));
        else if (is_qualified ? p->token.kind != TOKEN_WORD : !is_identifier(p->token))
            return fail_parse(p, CW_E_INVALID, "an identifier is missing");
        CW_TRY(new_node(p, CW_AST_PART, part));
        (*part)->text = p->token.text;
        advance(p);

        cw_name_ast **list = &(*part)->first;
        if (angles_follow(p->token) && !impl_follows(p->token))
            advance(p); /* Rust's scale::<f32> */
        if (token_is(p->token, '<')) {
            CW_TRY(parse_list(p, CW_AST_ANGLES, list));
            list = &(*list)->next;
        }
        if (token_is(p->token, '(') && (!in_type || is_function_scope(p->token))) {
            CW_TRY(parse_list(p, CW_AST_PARENS, list));
            (*list)->qualifiers = read_qualifiers(p);
        }
        if (!qualified_name_follows(p->token) && !impl_follows(p->token))
            return CW_OK;
    }
}

/* Parses the start of a type: keywords in any order, and at most one name. `*out` may stay NULL. */
static cw_status parse_base_type(parser *p, cw_name_ast **out) {
    uint32_t specifiers = read_keywords(p, 0);
    if (specifiers & CW_SPEC_TYPE) {
        CW_TRY(new_node(p, CW_AST_BUILTIN, out));
        (*out)->value = normalize_builtin(specifiers & CW_SPEC_TYPE);
    } else if (is_identifier(p->token) || qualified_name_follows(p->token)) {
        CW_TRY(parse_path(p, true, out));
        normalize_typedef(*out);
        specifiers |= read_qualifiers(p);
    } else {
        return specifiers ? fail_parse(p, CW_E_INVALID, "a type is missing") : CW_OK;
    }
    (*out)->qualifiers = (uint16_t)(specifiers & CW_SPEC_QUALIFIERS);
    return CW_OK;
}

static cw_status parse_term_element(parser *p, cw_name_ast **out) {
    if (p->token.kind == TOKEN_NUMBER)
        return parse_number(p, out);
    if (p->token.kind == TOKEN_WORD || qualified_name_follows(p->token))
        return parse_base_type(p, out);
    if (token_is(p->token, '(')) {
        CW_TRY(parse_list(p, CW_AST_PARENS, out));
    } else {
        CW_TRY(new_node(p, CW_AST_OTHER, out));
        (*out)->text = p->token.text;
        advance(p);
    }
    (*out)->qualifiers = read_qualifiers(p);
    return CW_OK;
}

static cw_status parse_term(parser *p, char close, cw_name_ast **out) {
    CW_TRY(new_node(p, CW_AST_TERM, out));
    cw_name_ast **element = &(*out)->first;
    bool may_be_impl = true; /* elsewhere a < is an operator */
    while (!token_is(p->token, ',') && !token_is(p->token, close)) {
        if (p->token.kind == TOKEN_END || token_is(p->token, ')'))
            return fail_parse(p, CW_E_INVALID, close == '>' ? "a > is missing" : "a ) is missing");
        if (may_be_impl && token_is(p->token, '<'))
            CW_TRY(parse_path(p, true, element));
        else
            CW_TRY(parse_term_element(p, element));
        may_be_impl = cw_name_ast_is_sign(*element, '&') || cw_name_ast_is_sign(*element, '[');
        if (*element)
            element = &(*element)->next;
    }
    if (!(*out)->first)
        return fail_parse(p, CW_E_INVALID, "an argument is missing beside a comma");
    normalize_literal(*out);
    return CW_OK;
}

static cw_status parse_list(parser *p, cw_name_ast_kind kind, cw_name_ast **out) {
    _Static_assert(CW_MAX_NESTING == 128, "the message states it");
    if (++p->depth > CW_MAX_NESTING)
        return fail_parse(p, CW_E_LIMIT, "its brackets nest more than 128 deep");
    const char close = kind == CW_AST_ANGLES ? '>' : ')';
    CW_TRY(new_node(p, kind, out));
    advance(p);
    if (!token_is(p->token, close)) {
        cw_name_ast **term = &(*out)->first;
        do {
            CW_TRY(parse_term(p, close, term));
            term = &(*term)->next;
        } while (accept(p, ',') &&
                 !(close == ')' && token_is(p->token, close))); /* Rust's (f32,) */
    }
    advance(p);
    p->depth--;
    if (kind == CW_AST_PARENS)
        normalize_parameters(*out);
    return CW_OK;
}

/* NOLINTEND(misc-no-recursion) */

static cw_status parse_declaration(parser *p, cw_name_ast **out) {
    const bool has_type = read_keywords(p, 0) & CW_SPEC_TYPE;
    while (has_type && (accept(p, '*') || accept(p, '&')))
        read_qualifiers(p);
    CW_TRY(parse_path(p, false, out));

    /* If a second name follows and is a function, the first was its return type. */
    if (!has_type && is_identifier(p->token) &&
        !cw_name_ast_list(cw_name_ast_last(*out), CW_AST_PARENS)) {
        CW_TRY(parse_path(p, false, out));
        if (!cw_name_ast_list(cw_name_ast_last(*out), CW_AST_PARENS))
            return fail_parse(p, CW_E_INVALID, "it looks like two names");
    }
    if (p->token.kind == TOKEN_COLONS)
        return fail_parse(p, CW_E_INVALID, "an identifier is missing");
    if (cw_is_space(p->token.text.start[-1]) && strcmp(p->token.text.start, "...") == 0)
        return CW_OK; /* the mark of a name that cw_name_shorten only took namespaces from */
    (void)accept(p, ';');
    return p->token.kind == TOKEN_END
               ? CW_OK
               : fail_parse(p, CW_E_INVALID, "there is extra text after its end");
}

cw_status cw_name_parse(const char *text, cw_arena *arena, const cw_name_ast **out,
                        cw_name_problem *problem) {
    parser p = {.token = token_at(text), .arena = arena};
    const cw_arena before = *arena;
    cw_name_ast *path = NULL;
    const cw_status status = parse_declaration(&p, &path);
    if (status != CW_OK)
        cw_arena_rewind(arena, before);
    *out = status == CW_OK ? path : NULL;
    *problem = (cw_name_problem){p.problem, p.token.text.start};
    return status;
}
