/* Among sorted names, two share the least that any neighbours between them share. So a name's
 * differences from all the others are the ever smaller numbers met on walking away from it. */
#include "rows.h"

#include "shorten.h"

#include <stdlib.h>
#include <string.h>

enum { ABOVE, BELOW };

/* Instances of a template share hundreds of bytes, so this takes them in blocks. */
static size_t shared_length(const cw_cli_row *a, const cw_cli_row *b) {
    enum { BLOCK = 16 };
    const size_t most = a->length < b->length ? a->length : b->length;
    size_t shared = 0;
    while (shared + BLOCK <= most && memcmp(a->brief + shared, b->brief + shared, BLOCK) == 0)
        shared += BLOCK;
    while (shared < most && a->brief[shared] == b->brief[shared])
        shared++;
    return shared;
}

static int compare(const void *left, const void *right) {
    const cw_cli_row *a = left;
    const cw_cli_row *b = right;
    size_t from = shared_length(a, b);
    while (from && a->brief[from - 1] >= '0' && a->brief[from - 1] <= '9')
        from--;
    const int order = strverscmp(a->brief + from, b->brief + from);
    return order ? order : (a->index > b->index) - (a->index < b->index);
}

static void link_side(cw_cli_row *row, const cw_cli_row *neighbour, int side, size_t shared) {
    while (neighbour && neighbour->sides[side].shared >= shared)
        neighbour = neighbour->sides[side].next;
    row->sides[side].shared = shared;
    row->sides[side].next = neighbour;
}

static void set_brief(cw_cli_row *row, char *brief) {
    if (!brief)
        cw_cli_out_of_memory();
    free(row->brief);
    row->brief = brief;
    row->length = strlen(brief);
}

/* Gives sorted rows their namespaces back, where nothing else differs. Returns whether it did. */
static bool requalify(cw_cli_row *rows, size_t count) {
    bool any = false;
    for (size_t first = 0, end; first < count; first = end) {
        bool clash = false;
        for (end = first + 1; end < count && strcmp(rows[first].brief, rows[end].brief) == 0; end++)
            clash |= strcmp(rows[first].name, rows[end].name) != 0;
        for (size_t i = first; clash && i < end; i++)
            set_brief(&rows[i], strdup(rows[i].name));
        any |= clash;
    }
    return any;
}

void cw_cli_free_rows(cw_cli_row *rows, size_t count) {
    for (size_t i = 0; i < count; i++)
        free(rows[i].brief);
    free(rows);
}

void cw_cli_arrange_rows(cw_cli_row *rows, size_t count) {
    for (size_t i = 0; i < count; i++)
        set_brief(&rows[i], cw_cli_unqualify(rows[i].name));
    qsort(rows, count, sizeof *rows, compare);
    if (requalify(rows, count))
        qsort(rows, count, sizeof *rows, compare);
    for (size_t i = 1; i < count; i++)
        link_side(&rows[i], &rows[i - 1], ABOVE, shared_length(&rows[i], &rows[i - 1]));
    for (size_t i = count; i-- > 1;)
        link_side(&rows[i - 1], &rows[i], BELOW, rows[i].sides[ABOVE].shared);
}

void cw_cli_flag_differences(const cw_cli_row *row, bool *flags) {
    for (int side = ABOVE; side <= BELOW; side++)
        for (const cw_cli_row *at = row; at; at = at->sides[side].next)
            flags[at->sides[side].shared] = true;
}
