/* What libiberty's printer will spend on a symbol, worked out before it starts.
 *
 * Substitutions and template parameters share nodes, so a hundred characters can stand for billions
 * of steps. With empty packs those print nothing, and no callback could stop them. */
#ifndef CW_NAMES_EFFORT_H
#define CW_NAMES_EFFORT_H

#include <stdbool.h>

/* Or else libiberty.h declares basename(), and disagrees with glibc about it. */
#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

enum { CW_MAX_STEPS = 1 << 19 }; /* of the parser, and again of the printer */

typedef struct cw_itanium_tree {
    struct demangle_component *root;
    void *memory; /* every node */
    size_t size;  /* of that memory, at most */
} cw_itanium_tree;

/* Drops the return types, and says whether the rest is safe to print. Sets `*steps` either way. */
bool cw_effort_measure(const cw_itanium_tree *tree, size_t *steps);

#endif
