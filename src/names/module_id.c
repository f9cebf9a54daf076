#include "names/module_id.h"

#include "names/itanium.h"

enum { SUFFIX_WORD = sizeof "__static__" - 1 };

static const char *read_length(const char *at, size_t *out) {
    for (*out = 0; cw_is_digit(*at) && *out < CW_MAX_MANGLED; at++)
        *out = *out * 10 + (size_t)(*at - '0');
    return at;
}

static cw_text id_in_prefix(const char *symbol) {
    static const char prefix[] = "__nv_static_";
    if (!cw_starts_with(symbol, prefix))
        return (cw_text){"", 0};
    size_t length;
    const char *at = read_length(symbol + sizeof prefix - 1, &length);
    if (*at++ != '_' || strnlen(at, length + 2) < length + 2 || at[length] != '_')
        return (cw_text){"", 0};
    return (cw_text){at, length};
}

const char *cw_skip_static_prefix(const char *symbol) {
    const cw_text id = id_in_prefix(symbol);
    return id.length ? id.start + id.length + 1 : symbol;
}

/* The id is one hash in hexadecimal, or two with a `_` between. */
static cw_text id_in_suffix(const char *symbol) {
    enum { SHORTEST = 8, LONGEST = 32 };
    const size_t size = cw_starts_with(symbol, "_Z") ? strlen(symbol) : 0;
    for (size_t length = SHORTEST; length <= LONGEST && length + SUFFIX_WORD < size; length++) {
        const char *id = symbol + size - length;
        if (id[strspn(id, "0123456789abcdef_")])
            break;
        if (cw_starts_with(id - SUFFIX_WORD, "__static__") ||
            cw_starts_with(id - SUFFIX_WORD, "__intern__"))
            return (cw_text){id, length};
    }
    return (cw_text){"", 0};
}

const char *cw_find_static_suffix(const char *symbol) {
    const cw_text id = id_in_suffix(symbol);
    return id.length ? id.start - SUFFIX_WORD : symbol + strlen(symbol);
}

/* Reads the id from a mangled namespace, "<n><word><id>", where n counts the characters after
 * it. */
static cw_text id_in_scope(const char *symbol, const char *word) {
    const char *scope = cw_starts_with(symbol, "_Z") ? strstr(symbol, word) : NULL;
    if (!scope)
        return (cw_text){"", 0};
    const char *digits = scope;
    while (cw_is_digit(digits[-1]))
        digits--;
    size_t length;
    if (read_length(digits, &length) != scope || length < strlen(word) ||
        strnlen(scope, length) < length)
        return (cw_text){"", 0};
    return (cw_text){scope + strlen(word), length - strlen(word)};
}

cw_text cw_module_id_of(const char *symbol) {
    cw_text id = id_in_prefix(symbol);
    if (!id.length)
        id = id_in_suffix(symbol);
    return id.length ? id : id_in_scope(symbol, "_INTERNAL");
}

bool cw_is_marked_static(const char *symbol) {
    if (!cw_starts_with(symbol, "_ZN"))
        return cw_starts_with(symbol, "_ZL");
    const char *at = symbol + strlen("_ZN");
    while (cw_is_digit(*at)) { /* a namespace */
        size_t length;
        at = read_length(at, &length);
        at += strnlen(at, length);
    }
    return *at == 'L';
}

cw_text cw_module_id_file(cw_text id) {
    enum { HASH = sizeof "_0f6189d8_" - 1 };
    if (id.length <= HASH || id.start[HASH - 1] != '_')
        return (cw_text){"", 0};
    size_t length;
    const char *at = read_length(id.start + HASH, &length);
    if (*at != '_' || (size_t)(at - id.start) + 1 + length > id.length)
        return (cw_text){"", 0};
    return (cw_text){at + 1, length};
}

bool cw_module_id_is_of(cw_text id, const char *file) {
    const cw_text name = cw_module_id_file(id);
    if (name.length != strlen(file) || strchr(file, '/'))
        return false;
    for (size_t i = 0; i < name.length; i++) {
        const bool kept = cw_is_word(file[i]) && file[i] != '$' && (unsigned char)file[i] < 0x80;
        if (name.start[i] != (kept ? file[i] : '_'))
            return false;
    }
    return true;
}
