/* Reading the words of one string of a job file. Every call first skips white space. Errors give
 * the place and the column. */
#ifndef CW_JOB_SCANNER_H
#define CW_JOB_SCANNER_H

#include "job/text/names.h"

enum { CW_JOB_MAX_EXPRESSION = 4096 /* bytes */, CW_JOB_MAX_NESTING = 64 };

typedef struct cw_scanner {
    const char *text;
    const char *at;
    const cw_place *place;
    const cw_job_names *names;
    cw_arena *arena; /* for what is read */
} cw_scanner;

/* The position of the next word. */
static inline const char *cw_scan_position(cw_scanner *s) {
    return s->at = cw_skip_spaces(s->at);
}

/* Prefixes the error message with the place and that column, unless `status` is CW_OK. */
cw_status cw_scan_at(const cw_scanner *s, const char *position, cw_status status);

#define cw_scan_fail(s, position, ...) \
    (cw_error_set(__VA_ARGS__), (void)cw_scan_at(s, position, CW_E_BAD_JOB), CW_E_BAD_JOB)

/* Sets the message to say what should have come next, and what came instead. */
void cw_scan_describe_unexpected(cw_scanner *s, const char *wanted);
#define cw_scan_unexpected(s, wanted) (cw_scan_describe_unexpected(s, wanted), CW_E_BAD_JOB)

/* These pass over some punctuation, or a whole word, if it is next. */
bool cw_scan_take(cw_scanner *s, const char *punctuation);
cw_status cw_scan_expect(cw_scanner *s, const char *punctuation);
cw_status cw_scan_end(cw_scanner *s);

/* Likewise for a word of the format, which gives way to a name that the file declares. */
bool cw_scan_take_keyword(cw_scanner *s, const char *word);

/* Likewise for a word and the parenthesis after it. */
bool cw_scan_take_call(cw_scanner *s, const char *function);

/* An identifier, or text in single quotes. `out->start` is NULL if neither is next. */
cw_status cw_scan_name(cw_scanner *s, cw_text *out);

/* Reads a name if it is next, and is of these kinds. Otherwise `*out` is NULL. */
cw_status cw_scan_declared(cw_scanner *s, unsigned kinds, cw_job_name **out);

/* ---- In expression.c ---- */

cw_status cw_scan_expression(cw_scanner *s, cw_job_number *out);

/* An expression whose value is an integer in that range. */
cw_status cw_scan_count(cw_scanner *s, uint64_t least, uint64_t most, uint64_t *out);

/* An expression, as the bits of an item. */
cw_status cw_scan_item(cw_scanner *s, const cw_job_type *type, uint64_t *out);

/* Takes the rest of the string, without the spaces around it, and puts each param's value in place
 * of {its name}. */
cw_status cw_scan_template(cw_scanner *s, const char **out);

/* Reads [a:b] if it is next. Memory of `count` items, or of an unknown number if that is 0, is then
 * cut down to `*out`. */
typedef struct cw_job_slice {
    uint64_t first;
    uint64_t count;
    bool is_given;
} cw_job_slice;

cw_status cw_scan_slice(cw_scanner *s, uint64_t count, cw_job_slice *out);

/* A buffer's name, and perhaps a slice. */
typedef struct cw_job_items {
    const cw_job_name *buffer;
    cw_job_slice slice;
} cw_job_items;

cw_status cw_scan_items(cw_scanner *s, cw_job_items *out);

#endif
