/* The cuwright command. It uses the public header alone. */
#ifndef CW_CLI_CLI_H
#define CW_CLI_CLI_H

#include <cuwright.h>

typedef enum cw_cli_exit {
    CW_CLI_DONE = 0,
    CW_CLI_BAD_INPUT = 1,
    CW_CLI_USAGE = 2,
    CW_CLI_NO_GPU = 3
} cw_cli_exit;

typedef struct cw_cli_request {
    const char *name; /* for resolve */
    const char *const *files;
    size_t file_count;
    const char *const *filters;
    size_t filter_count;
    uint32_t sm;
    bool full;
    bool json;
} cw_cli_request;

cw_cli_exit cw_cli_inspect(const cw_cli_request *request);
cw_cli_exit cw_cli_resolve(const cw_cli_request *request);
cw_cli_exit cw_cli_doctor(const cw_cli_request *request);

/* Returns zeroed memory, or exits if there is none. */
void *cw_cli_alloc(size_t count, size_t size) __attribute__((returns_nonnull));
_Noreturn void cw_cli_out_of_memory(void);

/* `text` with control characters, and bytes that are not UTF-8, as \xNN. Names and paths are
 * untrusted, so each is printed through this. The result lasts until the next call. */
const char *cw_cli_plain(const char *text);

/* The number of terminal columns that these bytes take once they are escaped. */
size_t cw_cli_width(const char *text, size_t length);

/* "s", unless `count` is 1. */
const char *cw_cli_plural(size_t count);

/* Flushes standard output, so that an error message comes after it. Returns the errno of the first
 * flush that failed, or 0. */
int cw_cli_flush(void);

/* Writes the library's latest error to standard error. */
cw_cli_exit cw_cli_report(void);

/* Opens every file. If any fails, it reports each failure and returns NULL. */
cw_image **cw_cli_open(const cw_cli_request *request);
void cw_cli_close(cw_image **images, size_t count);

/* These take indices that the image itself gave, and so cannot fail. */
size_t cw_cli_unit_count(const cw_image *image);
cw_unit_info cw_cli_unit(const cw_image *image, size_t unit);
const char *cw_cli_target(const cw_image *image, size_t unit, size_t index);
cw_kernel_info cw_cli_kernel(const cw_image *image, size_t unit, size_t index);
cw_variable_info cw_cli_variable(const cw_image *image, size_t unit, size_t index);

#endif
