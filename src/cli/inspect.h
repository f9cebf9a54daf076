/* The parts of the inspect command: the listing, its table, and shortening names to fit. */
#ifndef CW_CLI_INSPECT_H
#define CW_CLI_INSPECT_H

#include "cli.h"

/* A unit, with those of its kernels and variables that pass the filters. */
typedef struct cw_cli_entry {
    const char *file;
    const cw_image *image;
    size_t in_image;
    size_t index; /* across the files, as `name@2` counts */
    cw_unit_info info;
    const char *target; /* the one described, or NULL */
    cw_kernel_info *kernels;
    size_t kernel_count;
    cw_variable_info *variables;
    size_t variable_count;
} cw_cli_entry;

typedef struct cw_cli_tally {
    size_t units, kernels, variables;
} cw_cli_tally;

typedef struct cw_cli_listing {
    cw_cli_entry *entries;
    size_t entry_count;
    cw_cli_tally all;    /* before the filters */
    size_t unused_count; /* how many units have no target in use */
} cw_cli_listing;

/* Where a filter's text first occurs in `name`, or NULL. */
const char *cw_cli_find(const char *name, const char *filter);

/* The word for a cw_space. */
const char *cw_cli_space(uint32_t space);

void cw_cli_print_table(const cw_cli_request *request, const cw_cli_listing *listing);

/* `name` without the namespaces inside its brackets. The caller frees it. */
char *cw_cli_unqualify(const char *name);

/* Replaces arguments of `name` with "..." to fit in `room` columns. A template also loses its
 * parameters. Text outside all brackets stays, and so does each argument that has a byte flagged in
 * `needed`, even if the result is then too wide. The caller frees the result. */
char *cw_cli_shorten(const char *name, const bool *needed, size_t room);

#endif
