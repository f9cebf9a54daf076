#include "names/distance.h"

enum { MAX_COMPARED = 48 };

static size_t min(size_t a, size_t b) {
    return a < b ? a : b;
}

size_t cw_edit_distance(cw_text a, cw_text b) {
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
