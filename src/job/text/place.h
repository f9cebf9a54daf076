/* Places in a job file, and the errors that name them. */
#ifndef CW_JOB_PLACE_H
#define CW_JOB_PLACE_H

#include "graph/label.h"
#include "names/text.h"

/* The last step of a path such as nodes[2].args[1]. NULL is the whole file. */
typedef struct cw_place {
    const struct cw_place *parent;
    const char *key; /* NULL for an item of a list */
    size_t index;
} cw_place;

/* These last to the end of the enclosing block. */
#define CW_KEY(parent, key) (&(cw_place){parent, key, 0})
#define CW_ITEM(parent, index) (&(cw_place){parent, NULL, index})

cw_label cw_label_place(const cw_place *place);

/* Prefixes the error message with the place, unless `status` is CW_OK. Returns `status`. */
cw_status cw_at(const cw_place *place, cw_status status);

#define cw_fail_at(place, ...) \
    (cw_error_set(__VA_ARGS__), (void)cw_at(place, CW_E_BAD_JOB), CW_E_BAD_JOB)

/* Finds the word that is most like a wrong one. Start it with that as `given`. */
typedef struct cw_nearest {
    cw_text given;
    const char *word;
    size_t distance;
} cw_nearest;

void cw_nearest_try(cw_nearest *nearest, const char *word);

/* `words` ends in NULL. */
void cw_nearest_try_all(cw_nearest *nearest, const char *const *words);

/* "; did you mean 'block'?", or "" if no word was tried. */
cw_label cw_label_nearest(const cw_nearest *nearest);

#endif
