/* The libraries of --plugin, whose symbols are the functions of a job's host and capture nodes. */
#ifndef CW_CLI_PLUGIN_H
#define CW_CLI_PLUGIN_H

#include "cli.h"

/* Makes the context current for good, so that constructors can use CUDA, and then opens each path.
 * `handles` has room for one of each. Reports a failure. */
cw_cli_exit cw_cli_open_plugins(const cw_cli_list *paths, struct CUctx_st *context, void **handles);

/* For cw_job_desc.provided. */
typedef struct cw_cli_functions {
    cw_provided_desc *descs;
    const cw_provided_desc **list;
    size_t count;
} cw_cli_functions;

/* Takes each function that the job names from the first plugin that itself defines it. Reports one
 * that is missing. */
cw_cli_exit cw_cli_find_functions(void *const *handles, size_t count, const char *job_name,
                                  const cw_job_info *job, cw_cli_functions *out);
void cw_cli_free_functions(cw_cli_functions *functions);

#endif
