#include "names/nearest.h"

enum {
    MAX_COMPARED = 48, /* characters of a base name */
    MAX_AGREED = 4095, /* characters of a whole one */
    MAX_GUESSES = 5    /* when none has the right base name */
};

static size_t min(size_t a, size_t b) {
    return a < b ? a : b;
}

/* Edit distance, in which a change of case costs 1 and any other edit, or a swap, costs 4. */
static size_t distance(cw_text a, cw_text b) {
    enum { CASE = 1, EDIT = 4 };
    if (cw_text_equal(a, b))
        return 0;
    const size_t rows = min(a.length, MAX_COMPARED);
    const size_t columns = min(b.length, MAX_COMPARED);
    size_t cost[3][MAX_COMPARED + 1]; /* the last three rows */

    for (size_t j = 0; j <= columns; j++)
        cost[0][j] = j * EDIT;
    for (size_t i = 1; i <= rows; i++) {
        size_t *row = cost[i % 3];
        const size_t *above = cost[(i - 1) % 3];
        row[0] = i * EDIT;
        for (size_t j = 1; j <= columns; j++) {
            const char x = a.start[i - 1];
            const char y = b.start[j - 1];
            const size_t change = x == y ? 0 : (x ^ y) == ('a' ^ 'A') ? CASE : EDIT;
            row[j] = min(above[j - 1] + change, min(above[j], row[j - 1]) + EDIT);
            if (i > 1 && j > 1 && x == b.start[j - 2] && y == a.start[i - 2])
                row[j] = min(row[j], cost[(i - 2) % 3][j - 2] + EDIT);
        }
    }
    return 1 + cost[rows % 3][columns];
}

/* How far two texts agree, spaces aside. */
static size_t agreement(const char *a, const char *b) {
    size_t count = 0;
    for (; count < MAX_AGREED; count++) {
        a = cw_skip_spaces(a);
        b = cw_skip_spaces(b);
        if (!*a || *a++ != *b++)
            break;
    }
    return count;
}

cw_nearest cw_name_nearest(const cw_name_table *table, const char *name, cw_name_kind kinds) {
    const cw_text base = cw_base_name(name);
    cw_nearest nearest = {0};
    size_t scores[CW_MAX_NEAREST] = {0};
    cw_text measured = base; /* instances of a template are neighbours, and share one distance */
    size_t edits = 0;

    for (size_t t = 0; t < table->things.count; t++) {
        const cw_thing *thing = &table->things.items[t];
        if (!(thing->kind & kinds))
            continue;
        if (!cw_text_equal(thing->base, measured)) {
            measured = thing->base;
            edits = distance(base, measured);
        }
        nearest.same_base += edits == 0;

        /* Ties go to the longest run of right template arguments. */
        const size_t agreed =
            agreement(base.start + base.length, thing->base.start + thing->base.length);
        const size_t score = edits * (MAX_AGREED + 1) + MAX_AGREED - agreed;
        if (nearest.count == CW_MAX_NEAREST && score >= scores[CW_MAX_NEAREST - 1])
            continue;
        nearest.count = min(nearest.count + 1, CW_MAX_NEAREST);
        size_t at = nearest.count - 1;
        for (; at > 0 && scores[at - 1] > score; at--) {
            scores[at] = scores[at - 1];
            nearest.things[at] = nearest.things[at - 1];
        }
        scores[at] = score;
        nearest.things[at] = thing;
    }
    nearest.count = min(nearest.count, nearest.same_base ? nearest.same_base : MAX_GUESSES);
    return nearest;
}
