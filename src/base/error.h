/* The calling thread's error message. A failure sets it once, where the cause is known, and each
 * caller may prefix its location: "node 3 (kernel blur): argument 1 is ...". */
#ifndef CW_BASE_ERROR_H
#define CW_BASE_ERROR_H

#include <cuwright.h>

#define CW_PRINTF(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

/* A longer message is cut, and ends in "...". */
#define CW_MESSAGE_SIZE 16384

/* All three escape control characters other than newline, and bytes that are not UTF-8, so that a
 * name from a file cannot drive a terminal. Arguments may point into the message itself. */
void cw_error_set(const char *format, ...) CW_PRINTF(1);
void cw_error_append(const char *format, ...) CW_PRINTF(1);
void cw_error_prefix(const char *format, ...) CW_PRINTF(1); /* adds ": " */

/* Calls with true and false nest. In between, those three functions do nothing on this thread. */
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
