/* What the files of this folder share. */
#ifndef CW_CLI_ONE_LINER_PARSED_H
#define CW_CLI_ONE_LINER_PARSED_H

#include "../cli.h"
#include "../one_liner.h"

#include <stdlib.h>
#include <string.h>

/* Part of the text. */
typedef struct span {
    char *begin, *end;
} span;

struct cw_cli_one_liner {
    char *image;
    char *text;      /* the arguments, with a NUL after each */
    size_t *closers; /* for each opening bracket or quote in `text`, how far on it is closed */
    span *statements;
    size_t statement_count;
    json_t *buffers, *setup, *nodes;
    json_t *places; /* a place in the job, such as "nodes[0].args[1]": [offset, length] in `text` */
    char *problem;
};

static inline const char *after_prefix(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

/* A message with the statement that holds `at`, and a caret below that. Of a long statement, only
 * the part around `at` is shown. */
char *cw_cli_one_liner_point_at(const cw_cli_one_liner *o, const char *at, const char *message);

#endif
