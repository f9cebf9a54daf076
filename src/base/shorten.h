/* Long C++ and Rust names in messages. The shortening itself is cw_name_shorten, in cuwright.h. */
#ifndef CW_BASE_SHORTEN_H
#define CW_BASE_SHORTEN_H

#include <cuwright.h>
#include <stdarg.h>

enum { CW_SHORT_NAME = 160 }; /* messages shorten a name of more bytes than this */

/* vsnprintf for a message, which also shortens each long name in the result. It leaves alone a name
 * that is already shortened, so a caller that knows what must stay visible can do that first. */
void cw_format_message(char *out, size_t size, const char *format, va_list args)
    __attribute__((format(printf, 3, 0)));

/* What cannot be shortened to fit is cut, and ends in "...". */
typedef struct cw_short_name {
    char text[512];
} cw_short_name;

cw_short_name cw_shortened(const char *name);

/* The same, but it keeps the place where `name` first differs from `other`. */
cw_short_name cw_shortened_beside(const char *name, const char *other);

#endif
