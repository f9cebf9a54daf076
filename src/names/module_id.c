#include "names/module_id.h"

#include "names/itanium.h"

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

/* From a mangled scope, "<n><word><id>" with n characters after the number. */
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
    const cw_text id = id_in_prefix(symbol);
    return id.length ? id : id_in_scope(symbol, "_INTERNAL");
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
