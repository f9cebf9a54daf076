/* Safe terminal output, error reports and allocation. */
#include "cli.h"

#include <errno.h>
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

void cw_cli_out_of_memory(void) {
    (void)fputs("cuwright: out of memory\n", stderr);
    exit(CW_CLI_BAD_INPUT);
}

void *cw_cli_alloc(size_t count, size_t size) {
    void *items = calloc(count ? count : 1, size);
    if (!items)
        cw_cli_out_of_memory();
    return items;
}

/* The well-formed UTF-8 sequences, by their first two bytes, without the C1 controls. */
static const struct {
    unsigned char first[2], second[2], length;
} sequences[] = {
    {{0xc2, 0xc2}, {0xa0, 0xbf}, 2}, {{0xc3, 0xdf}, {0x80, 0xbf}, 2},
    {{0xe0, 0xe0}, {0xa0, 0xbf}, 3}, {{0xe1, 0xec}, {0x80, 0xbf}, 3},
    {{0xed, 0xed}, {0x80, 0x9f}, 3}, {{0xee, 0xef}, {0x80, 0xbf}, 3},
    {{0xf0, 0xf0}, {0x90, 0xbf}, 4}, {{0xf1, 0xf3}, {0x80, 0xbf}, 4},
    {{0xf4, 0xf4}, {0x80, 0x8f}, 4},
};

static bool within(unsigned char byte, const unsigned char range[2]) {
    return byte >= range[0] && byte <= range[1];
}

static bool is_printable_ascii(unsigned char byte) {
    return byte >= ' ' && byte <= '~';
}

/* This works in fixed blocks with no early exit, so that compilers vectorise it. */
static bool is_all_printable_ascii(const unsigned char *text, size_t length) {
    enum { BLOCK = 16 };
    unsigned char all = true;
    for (; length >= BLOCK; text += BLOCK, length -= BLOCK)
        for (size_t i = 0; i < BLOCK; i++)
            all &= is_printable_ascii(text[i]);
    for (size_t i = 0; i < length; i++)
        all &= is_printable_ascii(text[i]);
    return all;
}

/* The length of the printable character at `text`, or 0. */
static size_t printable(const unsigned char *text) {
    if (is_printable_ascii(*text))
        return 1;
    for (size_t i = 0; i < sizeof sequences / sizeof *sequences; i++) {
        if (!within(text[0], sequences[i].first) || !within(text[1], sequences[i].second))
            continue;
        size_t length = 2;
        while (length < sequences[i].length && (text[length] & 0xc0) == 0x80)
            length++;
        return length == sequences[i].length ? length : 0;
    }
    return 0;
}

const char *cw_cli_plain(const char *text) {
    if (is_all_printable_ascii((const unsigned char *)text, strlen(text)))
        return text;
    static char *result;
    free(result);
    char *out = result = cw_cli_alloc(strlen(text) + 1, sizeof "\\xff");
    while (*text) {
        const size_t length = printable((const unsigned char *)text);
        out = length ? mempcpy(out, text, length) : out + sprintf(out, "\\x%02x", (uint8_t)*text);
        text += length ? length : 1;
    }
    return result;
}

/* Returns 1 for a character that the C library does not know. */
static size_t character_width(const char *text, size_t length) {
    /* Names are UTF-8, whatever the user's locale is. */
    static bool locale_is_set;
    if (!locale_is_set)
        (void)setlocale(LC_CTYPE, "C.UTF-8");
    locale_is_set = true;

    wchar_t character;
    const bool known = mbrtowc(&character, text, length, &(mbstate_t){0}) == length;
    const int width = known ? wcwidth(character) : -1;
    return width < 0 ? 1 : (size_t)width;
}

size_t cw_cli_width(const char *text, size_t length) {
    if (is_all_printable_ascii((const unsigned char *)text, length))
        return length;
    size_t width = 0;
    for (size_t at = 0; at < length;) {
        const size_t size = printable((const unsigned char *)text + at);
        width += size ? character_width(text + at, size) : strlen("\\xff");
        at += size ? size : 1;
    }
    return width;
}

const char *cw_cli_plural(size_t count) {
    return count == 1 ? "" : "s";
}

int cw_cli_flush(void) {
    static int error;
    if (fflush(stdout) != 0 && !error)
        error = errno;
    return error;
}

cw_cli_exit cw_cli_report(void) {
    (void)fprintf(stderr, "cuwright: %s\n", cw_last_error());
    return CW_CLI_BAD_INPUT;
}
