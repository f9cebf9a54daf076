/* The calling thread's error message. A failure sets it once, where the cause is known, and each
 * caller may prefix its location: "node 3 (kernel blur): argument 1 is ...". */
#ifndef CW_BASE_ERROR_H
#define CW_BASE_ERROR_H

#include <cuwright.h>

#define CW_PRINTF(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

/* A longer message is cut, and ends in "...". */
#define CW_MESSAGE_SIZE 16384

/* All three escape control characters other than newline, and bytes that are not UTF-8, so that a
 * name from a file cannot drive a terminal. They shorten long names, as base/shorten.h says.
 * Arguments may point into the message itself. */
#define cw_error_set(...) cw_error_write(CW_ERROR_INSTEAD, __VA_ARGS__)
#define cw_error_append(...) cw_error_write(CW_ERROR_AFTER, __VA_ARGS__)
#define cw_error_prefix(...) cw_error_write(CW_ERROR_BEFORE, __VA_ARGS__) /* adds ": " */

typedef enum cw_error_position {
    CW_ERROR_INSTEAD,
    CW_ERROR_AFTER,
    CW_ERROR_BEFORE
} cw_error_position;
void cw_error_write(cw_error_position position, const char *format, ...) CW_PRINTF(2);

/* Calls with true and false nest. In between, those three do nothing on this thread. */
void cw_error_keep(bool keep);

/* Copies `text` into `out`, escaped as above. `size` is at least 8. */
void cw_escape(char *out, size_t size, const char *text);

/* Sets the message and yields `status`. */
#define cw_fail(status, ...) (cw_error_set(__VA_ARGS__), (cw_status)(status))
#define cw_fail_memory() cw_fail(CW_E_NO_MEMORY, "out of host memory")
#define cw_fail_null(what) cw_fail(CW_E_INVALID, "%s: %s is NULL", __func__, what)

#define CW_TRY(call)                     \
    do {                                 \
        const cw_status tried_ = (call); \
        if (tried_ != CW_OK)             \
            return tried_;               \
    } while (0)

/* CW_TRY that says where a failure happened. */
#define CW_TRY_AT(call, ...)              \
    do {                                  \
        const cw_status tried_ = (call);  \
        if (tried_ != CW_OK) {            \
            cw_error_prefix(__VA_ARGS__); \
            return tried_;                \
        }                                 \
    } while (0)

static inline const char *cw_plural(uint64_t count) {
    return count == 1 ? "" : "s";
}

#endif
