/* What `inspect` shows: the units of the files, less what the filters leave out. */
#ifndef CW_CLI_LISTING_H
#define CW_CLI_LISTING_H

#include "cli.h"

/* A unit, with those of its kernels and variables that pass. */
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
    size_t unused_count; /* of all units, those with no target described */
} cw_cli_listing;

/* The result points into the images. */
cw_cli_listing cw_cli_list(const cw_cli_request *request, cw_image *const *images);
void cw_cli_listing_free(cw_cli_listing *listing);

/* Where a filter's text first occurs in `name`, or NULL. */
const char *cw_cli_find(const char *name, const char *filter);

/* The word for a cw_space. */
const char *cw_cli_space(uint32_t space);

void cw_cli_print_table(const cw_cli_request *request, const cw_cli_listing *listing);
void cw_cli_print_json(const cw_cli_listing *listing);

#endif
