/* Fits a C++ name into a line. */
#ifndef CW_CLI_SHORTEN_H
#define CW_CLI_SHORTEN_H

#include "cli.h"

/* `name` without the namespaces inside its brackets. The caller frees it. */
char *cw_cli_unqualify(const char *name);

/* Puts "..." for arguments of `name`, to fit in `room` columns. A template also loses its
 * parameters. What is outside all brackets stays, and so does each argument that has a byte flagged
 * in `needed`, even if the result is then too wide. The caller frees it. */
char *cw_cli_shorten(const char *name, const bool *needed, size_t room);

#endif
