/* Names in the order of a table, and what tells each from the others. */
#ifndef CW_CLI_ROWS_H
#define CW_CLI_ROWS_H

#include "cli.h"

typedef struct cw_cli_row {
    const char *name;
    size_t index; /* of the kernel or variable, in its entry */

    /* The name with no namespaces in its brackets, unless only they tell it from another. */
    char *brief;
    size_t length; /* of that */

    /* For the row above and then the row below: how many bytes `brief` shares with it, and the
     * next row that way which shares fewer with its own neighbour. */
    struct {
        size_t shared;
        const struct cw_cli_row *next;
    } sides[2];
} cw_cli_row;

/* Takes zeroed rows with a name and an index. Fills in the rest, and sorts them by `brief`, with
 * numbers by their value. */
void cw_cli_arrange_rows(cw_cli_row *rows, size_t count);
void cw_cli_free_rows(cw_cli_row *rows, size_t count);

/* Flags each byte at which another row's `brief` first differs from this one's. `flags` has room
 * for it and its NUL. */
void cw_cli_flag_differences(const cw_cli_row *row, bool *flags);

#endif
