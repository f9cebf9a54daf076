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
    const char **filters;
    size_t filter_count;
    uint32_t sm;
    bool full;
    bool access; /* analyse the kernels, however many there are */
    bool json;
} cw_cli_request;

cw_cli_exit cw_cli_inspect(const cw_cli_request *request);
cw_cli_exit cw_cli_resolve(const cw_cli_request *request);
cw_cli_exit cw_cli_doctor(const cw_cli_request *request);

/* Queues launches with different values behind a stream that is held up, and tells whether each
 * saw its own, and whether they really had to wait there. */
cw_status cw_cli_test_queued_values(cw_context *context, bool *kept, bool *were_queued);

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

/* Opens every file with these cw_image_flag bits, and calls `run` with the images. If any fails, it
 * reports each failure. */
cw_cli_exit cw_cli_with_images(const cw_cli_request *request, uint32_t flags,
                               cw_cli_exit (*run)(const cw_cli_request *, cw_image *const *));

/* These take indices that the image itself gave, and so cannot fail. */
size_t cw_cli_unit_count(const cw_image *image);
cw_unit_info cw_cli_unit(const cw_image *image, size_t unit);
const char *cw_cli_target(const cw_image *image, size_t unit, size_t index);
cw_kernel_info cw_cli_kernel(const cw_image *image, size_t unit, size_t index);
cw_variable_info cw_cli_variable(const cw_image *image, size_t unit, size_t index);

/* These analyse the kernel, and exit if memory runs out. */
cw_analysis_info cw_cli_analysis(const cw_image *image, size_t unit, size_t kernel);
cw_param_info cw_cli_param(const cw_image *image, size_t unit, size_t kernel, size_t index);

/* A cw_param_kind as a word, such as "pointer". */
const char *cw_cli_param_kind(uint32_t kind);

/* ---- The listing of the inspect command, and its table --------------------------------------- */

/* A listing of more kernels than this does not analyse them, unless --access is given. */
enum { CW_CLI_MOST_ANALYSED = 200 };

/* A kernel or a variable. */
typedef struct cw_cli_item {
    const char *kind; /* "kernel", or the variable's space */
    const char *name;
    const char *signature; /* a variable's is its name */
    const char *symbol;
    size_t size; /* of a variable, or of a kernel's parameters */
    const cw_param *params;
    size_t param_count;
    size_t index; /* of a kernel, in its unit */
} cw_cli_item;

/* A unit, with those of its kernels and variables that pass the filters. */
typedef struct cw_cli_entry {
    const char *file;
    const cw_image *image;
    size_t in_image;
    size_t index; /* across the files, as `name@2` counts */
    cw_unit_info info;
    const char *target; /* the one described, or NULL */
    cw_cli_item *items; /* the kernels, and then the variables */
    size_t item_count;
    size_t kernel_count;
} cw_cli_entry;

typedef struct cw_cli_tally {
    size_t units, kernels, variables;
} cw_cli_tally;

typedef struct cw_cli_listing {
    cw_cli_entry *entries;
    size_t entry_count;
    cw_cli_item *items; /* those of the entries, and then those that the filters hide */
    size_t item_count;
    cw_cli_tally all;    /* before the filters */
    size_t kernel_count; /* after the filters */
    size_t unused_count; /* how many units have no target in use */
} cw_cli_listing;

void cw_cli_print_table(const cw_cli_request *request, const cw_cli_listing *listing);

#endif
