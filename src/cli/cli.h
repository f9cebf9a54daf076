/* The cuwright command. It uses the public header alone. */
#ifndef CW_CLI_CLI_H
#define CW_CLI_CLI_H

#include <cuwright.h>
#include <jansson.h>

typedef enum cw_cli_exit {
    CW_CLI_DONE = 0,
    CW_CLI_BAD_INPUT = 1,
    CW_CLI_USAGE = 2,
    CW_CLI_NO_GPU = 3,
    CW_CLI_WRONG_RESULT = 4,
    CW_CLI_TOO_SLOW = 5
} cw_cli_exit;

/* The values of an option that can be repeated. */
typedef struct cw_cli_list {
    const char **items;
    size_t count;
} cw_cli_list;

typedef struct cw_cli_request {
    const char *command;
    const char *name;         /* for resolve */
    const char *const *files; /* or a job file, or an image and statements */
    size_t file_count;
    cw_cli_list filters;
    uint32_t sm;
    bool full;
    bool access; /* analyse the kernels, however many there are */
    bool json;

    /* For jobs. */
    cw_cli_list settings, plugins, prints, saves;
    const char *job_path; /* where plan writes a one-liner */
    const char *trace;
    const char *other; /* of --vs */
    uint32_t device;
    uint32_t rounds;
    double atol, rtol;
    double gate; /* in percent */
    bool has_gate;
    bool fuse;
    bool contain_faults;
    bool strict;
    bool dot;
    bool warm;
} cw_cli_request;

cw_cli_exit cw_cli_inspect(const cw_cli_request *request);
cw_cli_exit cw_cli_resolve(const cw_cli_request *request);
cw_cli_exit cw_cli_doctor(const cw_cli_request *request);
cw_cli_exit cw_cli_check(const cw_cli_request *request);
cw_cli_exit cw_cli_plan(const cw_cli_request *request);
cw_cli_exit cw_cli_run(const cw_cli_request *request);
cw_cli_exit cw_cli_bench(const cw_cli_request *request);

#define CW_CLI_TRY(call)                  \
    do {                                  \
        const cw_status status_ = (call); \
        if (status_ != CW_OK)             \
            return status_;               \
    } while (0)

#define CW_CLI_PRINTF(index) __attribute__((format(printf, index, (index) + 1)))

/* Queues launches with different values behind a stream that is held up, and tells whether each
 * saw its own, and whether they really had to wait there. */
cw_status cw_cli_test_queued_values(cw_context *context, bool *kept, bool *were_queued);

/* Returns zeroed memory, or exits if there is none. */
void *cw_cli_alloc(size_t count, size_t size) __attribute__((returns_nonnull));

/* Likewise, a new string, and more text at the end of one. */
char *cw_cli_format(const char *format, ...) CW_CLI_PRINTF(1) __attribute__((returns_nonnull));
void cw_cli_append(char **text, const char *format, ...) CW_CLI_PRINTF(2);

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

/* Writes a message to standard error. It may have several lines, and is otherwise made plain. */
cw_cli_exit cw_cli_complain(const char *format, ...) CW_CLI_PRINTF(1);

/* Likewise for one line, followed by where the help is. `command` may be NULL. */
cw_cli_exit cw_cli_misuse(const char *command, const char *format, ...) CW_CLI_PRINTF(2);

/* If standard error is a terminal, shows a bar that is `done` full, from 0 to 1. It has to be
 * hidden before anything else is printed. */
void cw_cli_show_progress(double done, size_t point, size_t point_count);
void cw_cli_hide_progress(void);

/* Exits with the library's error, for a call that fails only if memory runs out. */
void cw_cli_must(cw_status status);

/* Jansson allocates through cw_cli_alloc, so it fails only for text that is not UTF-8. The first
 * gives a plain string, or null for NULL. The second prints a value and releases it. */
json_t *cw_cli_json_text(const char *text);
void cw_cli_print_json(json_t *root);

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
