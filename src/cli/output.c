/* Safe terminal output, progress, error reports and allocation. */
#include "cli.h"

#include <errno.h>
#include <locale.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>
#include <wchar.h>

static _Noreturn void out_of_memory(void) {
    (void)fputs("cuwright: out of memory\n", stderr);
    exit(CW_CLI_BAD_INPUT);
}

void *cw_cli_alloc(size_t count, size_t size) {
    void *items = calloc(count ? count : 1, size);
    if (!items)
        out_of_memory();
    return items;
}

static __attribute__((format(printf, 1, 0))) char *format_list(const char *format, va_list args) {
    char *text;
    if (vasprintf(&text, format, args) < 0)
        out_of_memory();
    return text;
}

char *cw_cli_format(const char *format, ...) {
    va_list args;
    va_start(args, format);
    char *text = format_list(format, args);
    va_end(args);
    return text;
}

void cw_cli_append(char **text, const char *format, ...) {
    va_list args;
    va_start(args, format);
    char *more = format_list(format, args);
    va_end(args);
    char *joined = cw_cli_format("%s%s", *text, more);
    free(more);
    free(*text);
    *text = joined;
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

/* Decodes a printable UTF-8 character. Returns its length in bytes, or 0 if it is not one. */
static size_t decode_printable(const unsigned char *text, wchar_t *code) {
    static const wchar_t first_of_length[] = {
        [2] = 0xa0 /* after the C1 controls */, 0x800, 0x10000};
    *code = *text;
    if (*text < 0xc2 || *text > 0xf4)
        return is_printable_ascii(*text);
    const size_t length = *text < 0xe0 ? 2 : *text < 0xf0 ? 3 : 4;
    *code &= 0x7f >> length;
    size_t used = 1;
    for (; used < length && (text[used] & 0xc0) == 0x80; used++)
        *code = *code << 6 | (text[used] & 0x3f);
    const bool is_scalar_value = *code < 0xd800 || (*code > 0xdfff && *code <= 0x10ffff);
    return used == length && is_scalar_value && *code >= first_of_length[length] ? length : 0;
}

const char *cw_cli_plain(const char *text) {
    if (is_all_printable_ascii((const unsigned char *)text, strlen(text)))
        return text;
    static char *result;
    free(result);
    char *out = result = cw_cli_alloc(strlen(text) + 1, sizeof "\\xff");
    while (*text) {
        const size_t length = decode_printable((const unsigned char *)text, &(wchar_t){0});
        out = length ? mempcpy(out, text, length) : out + sprintf(out, "\\x%02x", (uint8_t)*text);
        text += length ? length : 1;
    }
    return result;
}

/* Returns 1 for a character that the C library does not know. */
static size_t character_width(wchar_t character) {
    /* Names are UTF-8, whatever the user's locale is. */
    static bool locale_is_set;
    if (!locale_is_set)
        (void)setlocale(LC_CTYPE, "C.UTF-8");
    locale_is_set = true;

    const int width = wcwidth(character);
    return width < 0 ? 1 : (size_t)width;
}

size_t cw_cli_width(const char *text, size_t length) {
    if (is_all_printable_ascii((const unsigned char *)text, length))
        return length;
    size_t width = 0;
    for (size_t at = 0; at < length;) {
        wchar_t character;
        const size_t size = decode_printable((const unsigned char *)text + at, &character);
        width += size ? character_width(character) : strlen("\\xff");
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

void cw_cli_must(cw_status status) {
    if (status != CW_OK)
        exit((int)cw_cli_report());
}

cw_cli_exit cw_cli_complain(const char *format, ...) {
    va_list args;
    va_start(args, format);
    char *text = format_list(format, args);
    va_end(args);
    cw_cli_hide_progress();
    (void)cw_cli_flush();
    (void)fputs("cuwright: ", stderr);
    for (char *rest = text; rest;)
        (void)fprintf(stderr, "%s\n", cw_cli_plain(strsep(&rest, "\n")));
    free(text);
    return CW_CLI_BAD_INPUT;
}

cw_cli_exit cw_cli_misuse(const char *command, const char *format, ...) {
    va_list args;
    va_start(args, format);
    char *text = format_list(format, args);
    va_end(args);
    (void)fprintf(stderr, "cuwright: %s\nTry 'cuwright %s%s--help'.\n", cw_cli_plain(text),
                  command ? command : "", command ? " " : "");
    free(text);
    return CW_CLI_USAGE;
}

/* When the bar that is on the screen was drawn, in seconds, or 0 if there is none. */
static double progress_time;

void cw_cli_show_progress(double done, size_t point, size_t point_count) {
    static const char bar[] = "####################";
    const int width = (int)strlen(bar);
    struct timespec clock;
    (void)clock_gettime(CLOCK_MONOTONIC, &clock);
    const double now = (double)clock.tv_sec + (double)clock.tv_nsec / 1e9;
    if (now < progress_time + 0.1 || !isatty(STDERR_FILENO))
        return;
    progress_time = now;
    (void)fprintf(stderr, "\r[%-*.*s] %3d%%  point %zu of %zu", width, (int)(done * width), bar,
                  (int)(100 * done), point + 1, point_count);
}

/* Spaces do this on any terminal. */
void cw_cli_hide_progress(void) {
    if (progress_time > 0)
        (void)fprintf(stderr, "\r%50s\r", "");
    progress_time = 0;
}

json_t *cw_cli_json_text(const char *text) {
    return text ? json_string(cw_cli_plain(text)) : json_null();
}

/* main reports a failed write. */
void cw_cli_print_json(json_t *root) {
    (void)json_dumpf(root, stdout, JSON_INDENT(2) | JSON_REAL_PRECISION(9));
    printf("\n");
    json_decref(root);
}
