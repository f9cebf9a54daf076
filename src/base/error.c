#include "base/error.h"

#include "base/shorten.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static _Thread_local char message[CW_MESSAGE_SIZE];
static _Thread_local int keep_depth;

/* The length of the printable UTF-8 character at `text`, or 0. */
static size_t printable_length(const unsigned char *text) {
    const unsigned char lead = text[0];
    if (lead < 0x80)
        return lead == '\n' || (lead >= 0x20 && lead != 0x7f) ? 1 : 0;
    if (lead < 0xc2 || lead > 0xf4)
        return 0;
    const size_t length = lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
    uint32_t code = lead & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((text[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (text[i] & 0x3fU);
    }
    static const uint32_t least[] = {[2] = 0xa0 /* past the C1 controls */, 0x800, 0x10000};
    const bool surrogate = code >= 0xd800 && code <= 0xdfff;
    return code < least[length] || code > 0x10ffff || surrogate ? 0 : length;
}

void cw_escape(char *out, size_t size, const char *text) {
    const size_t longest_piece = sizeof "\\xff" - 1;
    size_t used = 0;
    while (*text && used + longest_piece + sizeof "..." <= size) {
        const size_t length = printable_length((const unsigned char *)text);
        if (length) {
            memcpy(out + used, text, length);
            used += length;
            text += length;
        } else {
            (void)snprintf(out + used, size - used, "\\x%02x", (unsigned char)*text++);
            used += longest_piece;
        }
    }
    (void)snprintf(out + used, size - used, "%s", *text ? "..." : "");
}

void cw_error_write(cw_error_position position, const char *format, ...) {
    if (keep_depth)
        return;
    char text[CW_MESSAGE_SIZE];
    const size_t used = (size_t)(stpcpy(text, position == CW_ERROR_AFTER ? message : "") - text);
    va_list args;
    va_start(args, format);
    cw_format_message(text + used, sizeof text - used, format, args);
    va_end(args);
    if (position == CW_ERROR_BEFORE) {
        strncat(text, ": ", sizeof text - strlen(text) - 1);
        strncat(text, message, sizeof text - strlen(text) - 1);
    }
    cw_escape(message, sizeof message, text);
}

void cw_error_keep(bool keep) {
    keep_depth += keep ? 1 : -1;
}

const char *cw_last_error(void) {
    return message;
}

const char *cw_status_name(cw_status status) {
#define NAME(status) \
    case status:     \
        return #status
    switch (status) {
        NAME(CW_OK);
        NAME(CW_E_INVALID);
        NAME(CW_E_NO_MEMORY);
        NAME(CW_E_IO);
        NAME(CW_E_BAD_IMAGE);
        NAME(CW_E_NO_TARGET);
        NAME(CW_E_COMPILE);
        NAME(CW_E_NOT_FOUND);
        NAME(CW_E_AMBIGUOUS);
        NAME(CW_E_MISMATCH);
        NAME(CW_E_LIMIT);
        NAME(CW_E_UNSUPPORTED);
        NAME(CW_E_NO_DEVICE);
        NAME(CW_E_DRIVER);
        NAME(CW_E_FAULT);
        NAME(CW_E_IN_CALLBACK);
        NAME(CW_E_FORKED);
        NAME(CW_E_CAPTURE);
        NAME(CW_E_STRAY_WRITE);
        NAME(CW_E_BAD_JOB);
        NAME(CW_E_WRONG_RESULT);
        NAME(CW_E_CONTAINED_FAULT);
    case CW_STATUS_MAX_:
        break;
    }
#undef NAME
    return "unknown status";
}
