#include "names/token.h"

#include "base/vec.h"

#include <locale.h>
#include <stdlib.h>

typedef struct meaning {
    cw_text word;
    uint32_t specifiers;
} meaning;

#define WORD(literal) \
    { literal, sizeof(literal) - 1 }

static const meaning keywords[] = {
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

/* As on 64-bit Linux. Each also has an unsigned twin, with a `u` in front. */
static const meaning integer_typedefs[] = {
    {WORD("int8_t"), CW_SPEC_CHAR},       {WORD("int16_t"), CW_SPEC_SHORT},
    {WORD("int32_t"), CW_SPEC_INT},       {WORD("int64_t"), CW_SPEC_LONG},
    {WORD("int_least8_t"), CW_SPEC_CHAR}, {WORD("int_least16_t"), CW_SPEC_SHORT},
    {WORD("int_least32_t"), CW_SPEC_INT}, {WORD("int_least64_t"), CW_SPEC_LONG},
    {WORD("int_fast8_t"), CW_SPEC_CHAR},  {WORD("int_fast16_t"), CW_SPEC_LONG},
    {WORD("int_fast32_t"), CW_SPEC_LONG}, {WORD("int_fast64_t"), CW_SPEC_LONG},
    {WORD("intptr_t"), CW_SPEC_LONG},     {WORD("intmax_t"), CW_SPEC_LONG},
};

static uint32_t look_up(const meaning *table, size_t count, cw_text word) {
    for (size_t i = 0; i < count; i++)
        if (cw_text_equal(table[i].word, word))
            return table[i].specifiers;
    return 0;
}

uint32_t cw_typedef_specifiers(cw_text name) {
    if (cw_text_is(name, "size_t"))
        return CW_SPEC_UNSIGNED | CW_SPEC_LONG;
    if (cw_text_is(name, "ptrdiff_t") || cw_text_is(name, "ssize_t"))
        return CW_SPEC_LONG;
    const bool is_unsigned = *name.start == 'u';
    const cw_text rest = {name.start + is_unsigned, name.length - is_unsigned};
    const uint32_t type = look_up(integer_typedefs, CW_COUNT_OF(integer_typedefs), rest);
    return type ? type | (is_unsigned ? CW_SPEC_UNSIGNED : CW_SPEC_SIGNED) : 0;
}

static cw_token token(cw_token_kind kind, const char *start, const char *end) {
    return (cw_token){.kind = kind, .text = {start, (size_t)(end - start)}};
}

static cw_token number(const char *start, const char *end, uint64_t value, uint32_t type) {
    cw_token t = token(CW_TOKEN_NUMBER, start, end);
    t.value = value;
    t.specifiers = type;
    return t;
}

/* 16 for what is not a digit in any base. */
static unsigned digit_value(char c) {
    if (cw_is_digit(c))
        return (unsigned)(c - '0');
    const int lower = c | ' ';
    return lower >= 'a' && lower <= 'f' ? (unsigned)(lower - 'a' + 10) : 16;
}

/* Where the digits end, or NULL if there are none or they overflow. */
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

static cw_token integer(const char *start) {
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
        return token(CW_TOKEN_OTHER, start, cw_skip_word(start + 1));
    return number(start, at, value, type);
}

static cw_token real_number(const char *start, const char *end, double value, uint32_t type) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return number(start, end, bits, type);
}

/* "1.5f" or "1e3", whatever the locale; or else an integer. */
static cw_token literal(const char *start) {
    const cw_token whole = integer(start);
    if (whole.kind == CW_TOKEN_NUMBER && start[whole.text.length] != '.')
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
    return is_float ? real_number(start, end + 1, narrow, CW_SPEC_FLOAT)
                    : real_number(start, end, wide, CW_SPEC_DOUBLE);
}

/* The demangler gives a floating-point argument by its bits: "(float)[3fc00000]". */
static cw_token parenthesis(const char *start) {
    const bool is_float = cw_starts_with(start, "(float)[");
    uint64_t bits;
    const char *end = is_float || cw_starts_with(start, "(double)[")
                          ? read_digits(strchr(start, '[') + 1, 16, &bits)
                          : NULL;
    if (!end || *end != ']')
        return token(CW_TOKEN_OTHER, start, start + 1);
    if (!is_float)
        return number(start, end + 1, bits, CW_SPEC_DOUBLE);
    float value;
    memcpy(&value, &(uint32_t){(uint32_t)bits}, sizeof value);
    return real_number(start, end + 1, value, CW_SPEC_FLOAT);
}

static cw_token character(const char *start) {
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
        return token(CW_TOKEN_OTHER, start, start + 1);
    return number(start, at + 1, value, CW_SPEC_CHAR);
}

/* What has no name in the source: "{lambda(int)#1}", "{unnamed type#2}". */
static cw_token braces(const char *start) {
    size_t depth = 0;
    const char *at = start;
    for (; *at; at++) {
        depth += *at == '{';
        if (*at == '}' && --depth == 0)
            return token(CW_TOKEN_WORD, start, at + 1);
    }
    return token(CW_TOKEN_OTHER, start, at);
}

/* The end of what a declaration has and a name does not, or `end`, where the word ends. */
static const char *skip_annotation(cw_text word, const char *end) {
    static const char *const attributes[] = {"__launch_bounds__", "__cluster_dims__",
                                             "__block_size__",    "__maxnreg__",
                                             "__attribute__",     "__align__"};
    const char *at = cw_skip_spaces(end);
    if (cw_text_is(word, "extern") && cw_starts_with(at, "\"C\""))
        return at + strlen("\"C\"");
    bool known = false;
    for (size_t i = 0; i < CW_COUNT_OF(attributes) && *at == '('; i++)
        known |= cw_text_is(word, attributes[i]);
    for (size_t depth = 0; known && *at; at++) {
        depth += *at == '(';
        if (*at == ')' && --depth == 0)
            return at + 1;
    }
    return end;
}

static cw_token word(const char *start) {
    const char *end = cw_skip_word(start);
    cw_token t = token(CW_TOKEN_WORD, start, end);
    if (cw_text_is(t.text, "true") || cw_text_is(t.text, "false"))
        return number(start, end, *start == 't', CW_SPEC_BOOL);
    const char *after = skip_annotation(t.text, end);
    t.specifiers =
        after != end ? CW_SPEC_IGNORED : look_up(keywords, CW_COUNT_OF(keywords), t.text);
    t.text.length = (size_t)(after - start);
    return t;
}

cw_token cw_token_at(const char *at) {
    at = cw_skip_spaces(at);
    if (*at == '\0')
        return token(CW_TOKEN_END, at, at);
    if (cw_is_digit(*at) || (*at == '.' && cw_is_digit(at[1])))
        return literal(at);
    if (*at == '(')
        return parenthesis(at);
    if (cw_is_word(*at))
        return word(at);
    if (*at == '\'')
        return character(at);
    if (*at == '{')
        return braces(at);
    if (at[0] == ':' && at[1] == ':')
        return token(CW_TOKEN_SCOPE, at, at + 2);
    return token(CW_TOKEN_OTHER, at, at + 1);
}
