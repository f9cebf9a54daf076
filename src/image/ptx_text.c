/* PTX as editors, other systems and embedding tools leave it. */
#include "image/ptx.h"

#include "base/error.h"

cw_status cw_ptx_tidy(char *text, size_t *size) {
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    enum { DOS_END_OF_FILE = 0x1a };

    text[*size] = '\0';
    const char *from = text;
    while (strncmp(from, byte_order_mark, strlen(byte_order_mark)) == 0)
        from += strlen(byte_order_mark);
    char *to = text;
    for (;;) {
        const size_t run = strcspn(from, "\r");
        to = (char *)memmove(to, from, run) + run;
        from += run;
        if (!*from)
            break;
        /* A file converted twice has CR CR LF. */
        const size_t returns = strspn(from, "\r");
        from += returns;
        if (*from != '\n')
            to = (char *)memset(to, '\n', returns) + returns;
    }

    if (!cw_span_is_padding((cw_span){(const uint8_t *)from, (size_t)(text + *size - from)})) {
        size_t line = 1;
        for (const char *at = text; at < to; at++)
            line += *at == '\n';
        return cw_fail(CW_E_BAD_IMAGE, "line %zu: a NUL byte in the middle of the text", line);
    }
    while (to > text && (to[-1] == DOS_END_OF_FILE || to[-1] == '\xff'))
        to--;
    *to = '\0';
    *size = (size_t)(to - text);
    return CW_OK;
}

void cw_ptx_make_ascii(char *text) {
    for (; *text; text++) {
        const unsigned char byte = (unsigned char)*text;
        if (byte == '\f' || byte == '\v')
            *text = ' ';
        else if (byte > '~' || (byte < ' ' && byte != '\n' && byte != '\t'))
            *text = '?';
    }
}
