/* Classes a kernel's parameters from its signature, where the demangler has already put in template
 * arguments, packs and substitutions. */
#include "base/error.h"
#include "base/vec.h"
#include "names/demangle.h"
#include "names/text.h"

/* The first of `stops` that is outside every bracket, or NULL. */
static const char *find_outside_brackets(const char *text, const char *stops) {
    size_t parens = 0;
    size_t angles = 0;
    for (const char *at = text; *at; at++) {
        if (parens == 0 && angles == 0 && strchr(stops, *at))
            return at;
        if (*at == '(' || *at == '{') {
            parens++;
        } else if (*at == ')' || *at == '}') {
            if (parens-- == 0)
                return NULL;
        } else if (parens == 0 && *at == '<' && at > text && cw_is_word(at[-1])) {
            angles++; /* as an operator, it follows a parenthesis */
        } else if (parens == 0 && *at == '>' && angles-- == 0) {
            return NULL;
        }
    }
    return NULL;
}

static cw_text unqualified(cw_text type) {
    static const char *const qualifiers[] = {" restrict", " volatile", " const"};
    for (size_t i = 0; i < CW_COUNT_OF(qualifiers); i++) {
        const size_t length = strlen(qualifiers[i]);
        if (type.length > length &&
            memcmp(type.start + type.length - length, qualifiers[i], length) == 0)
            type.length -= length;
    }
    return type;
}

static cw_type_class classify(const char *spelling) {
    static const char *const integers[] = {"bool",        "char",
                                           "signed char", "unsigned char",
                                           "short",       "unsigned short",
                                           "int",         "unsigned int",
                                           "long",        "unsigned long",
                                           "long long",   "unsigned long long",
                                           "__int128",    "unsigned __int128",
                                           "wchar_t",     "char8_t",
                                           "char16_t",    "char32_t"};
    const cw_text type = unqualified(cw_text_of(spelling));

    for (size_t i = 0; i < CW_COUNT_OF(integers); i++)
        if (cw_text_is(type, integers[i]))
            return CW_TYPE_INTEGER;
    /* Narrower floats are passed as their bits, so they stay unknown. */
    if (cw_text_is(type, "float") || cw_text_is(type, "double"))
        return CW_TYPE_FLOAT;
    if (type.length == 0 || strstr(spelling, "::*")) /* a pointer to a member is no address */
        return CW_TYPE_UNKNOWN;
    if (strchr("*&", type.start[type.length - 1]))
        return CW_TYPE_POINTER;

    /* "void (*)(int)" and "float (&) [4]", but not "decltype (*p)". */
    const char *paren = find_outside_brackets(spelling, "(");
    if (paren && (paren[1] == '*' || paren[1] == '&') && !cw_starts_with(spelling, "decltype"))
        return CW_TYPE_POINTER;
    return CW_TYPE_UNKNOWN;
}

/* Whether `list`, which follows the opening parenthesis, has `count` types and then ends. */
static bool has_count(const char *list, size_t count) {
    for (size_t found = 1;; found++) {
        const char *end = find_outside_brackets(list, ",)");
        if (!end || end == list || (*end == ',' && end[1] != ' '))
            return false;
        if (*end == ')')
            return found == count && end[1] == '\0';
        list = end + 2;
    }
}

cw_status cw_demangle_params(const char *symbol, cw_arena *arena, cw_param_type *types,
                             size_t count) {
    for (size_t i = 0; i < count; i++)
        types[i] = (cw_param_type){CW_TYPE_UNKNOWN, NULL};

    cw_spelling spelling;
    CW_TRY(cw_demangle(symbol, arena, &spelling));
    const char *list = spelling.signature + strlen(spelling.name);
    if (*list++ != '(' || !has_count(list, count))
        return CW_OK;

    for (size_t i = 0; i < count; i++) {
        const char *end = find_outside_brackets(list, ",)");
        const char *type = cw_arena_text(arena, list, (size_t)(end - list));
        if (!type)
            return CW_E_NO_MEMORY;
        types[i] = (cw_param_type){classify(type), type};
        list = end + 2;
    }
    return CW_OK;
}
