/* Character classes and string slices for C++ text, independent of the locale. */
#ifndef CW_NAMES_TEXT_H
#define CW_NAMES_TEXT_H

#include <stdbool.h>
#include <string.h>

/* Part of a string, with no NUL of its own. */
typedef struct cw_text {
    const char *start;
    size_t length;
} cw_text;

static inline cw_text cw_text_of(const char *string) {
    return (cw_text){string, strlen(string)};
}

static inline bool cw_text_equal(cw_text a, cw_text b) {
    return a.length == b.length && (a.length == 0 || memcmp(a.start, b.start, a.length) == 0);
}

static inline bool cw_text_is(cw_text text, const char *string) {
    return cw_text_equal(text, cw_text_of(string));
}

static inline bool cw_starts_with(const char *string, const char *prefix) {
    return *string == *prefix && strncmp(string, prefix, strlen(prefix)) == 0;
}

static inline bool cw_is_digit(char c) {
    return c >= '0' && c <= '9';
}

/* Whether `c` can be part of an identifier, which may be UTF-8. */
static inline bool cw_is_word(char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || cw_is_digit(c) || c == '_' ||
           c == '$' || (unsigned char)c >= 0x80;
}

static inline bool cw_is_space(char c) {
    return c == ' ' || (c >= '\t' && c <= '\r');
}

static inline const char *cw_skip_spaces(const char *at) {
    while (cw_is_space(*at))
        at++;
    return at;
}

static inline cw_text cw_text_trimmed(const char *string) {
    cw_text text = cw_text_of(cw_skip_spaces(string));
    while (text.length && cw_is_space(text.start[text.length - 1]))
        text.length--;
    return text;
}

static inline const char *cw_skip_word(const char *at) {
    while (cw_is_word(*at))
        at++;
    return at;
}

#endif
