/* A one-liner is an image and statements in CUDA's spelling. It becomes a job file in memory.
 * Expressions, types and data are left to the loader, whose messages are then pointed back at the
 * statements. */
#ifndef CW_CLI_ONE_LINER_H
#define CW_CLI_ONE_LINER_H

#include "sweep.h"

enum { CW_CLI_LONGEST_ONE_LINER = 64 << 10, CW_CLI_DEEPEST_ONE_LINER = 32 };

/* For cw_job_desc.name. */
#define CW_CLI_ONE_LINER_NAME "one-liner"

typedef struct cw_cli_one_liner cw_cli_one_liner;

/* The caller frees every `char *` that these give. */

/* Each argument has any number of statements. Returns NULL, and a message in `*problem`, if they
 * are wrong. */
cw_cli_one_liner *cw_cli_one_liner_parse(const char *image, const char *const *arguments,
                                         size_t count, char **problem);
void cw_cli_one_liner_free(cw_cli_one_liner *one_liner);

/* The kernel of its first launch. */
const char *cw_cli_one_liner_kernel(const cw_cli_one_liner *one_liner);

/* The job file. Each axis of `sweep` that is not a buffer or `main` declares a param. `folder` goes
 * before each relative path, and is empty or ends in a slash. If it is NULL, the text is only for
 * loading, and has no `bench`. Returns NULL if the folder, the image or the sweep is not UTF-8. */
char *cw_cli_one_liner_write(const cw_cli_one_liner *one_liner, const cw_cli_sweep *sweep,
                             const char *folder);

/* Rewrites a message of the library to give a statement and a column, and a caret below them. */
char *cw_cli_one_liner_explain(const cw_cli_one_liner *one_liner, const char *message);

#endif
