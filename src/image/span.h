/* Bytes that someone else owns, at any alignment. */
#ifndef CW_IMAGE_SPAN_H
#define CW_IMAGE_SPAN_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* Headers are copied straight into structs. */
_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "CUDA's formats are little-endian");

typedef struct cw_span {
    const uint8_t *data;
    size_t size;
} cw_span;

/* What follows the first `offset` bytes, of which there must be that many. */
static inline cw_span cw_span_after(cw_span span, size_t offset) {
    return (cw_span){span.data + offset, span.size - offset};
}

/* Copies `size` bytes from the front, if there are that many. */
static inline bool cw_span_peek(cw_span span, void *out, size_t size) {
    if (span.size < size)
        return false;
    memcpy(out, span.data, size);
    return true;
}

static inline bool cw_span_starts(cw_span span, const char *text) {
    return span.size >= strlen(text) && memcmp(span.data, text, strlen(text)) == 0;
}

static inline bool cw_span_holds(cw_span span, const char *text) {
    return span.size && memmem(span.data, span.size, text, strlen(text));
}

/* Whether it is what linkers and objcopy fill gaps with: zeros, then at most one other value. */
static inline bool cw_span_is_padding(cw_span span) {
    size_t at = 0;
    while (at < span.size && span.data[at] == 0)
        at++;
    while (at < span.size && span.data[at] == span.data[span.size - 1])
        at++;
    return at == span.size;
}

#endif
