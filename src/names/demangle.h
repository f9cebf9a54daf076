/* Demangling a symbol into its name in the source, and the types of a kernel's parameters. */
#ifndef CW_NAMES_DEMANGLE_H
#define CW_NAMES_DEMANGLE_H

#include "base/arena.h"

#include <cuwright.h>

/* Both strings are free of the compiler's decorations, and a lookup accepts either. A symbol that
 * is not C++, or that cannot be read, is its own name. */
typedef struct cw_spelling {
    const char *name;      /* "fx::fill<double>" */
    const char *signature; /* "fx::fill<double>(double*, unsigned int)", or else the name */
    bool anonymous;        /* an anonymous namespace was left out */
    bool internal;         /* the symbol is anonymous, or otherwise private to one unit */
} cw_spelling;

/* The strings are in `arena`, or point into `symbol`. It fails only if memory runs out. */
cw_status cw_demangle(const char *symbol, cw_arena *arena, cw_spelling *out);

/* The cost of demangling a list of symbols so far. It starts as all zeros. */
typedef struct cw_demangle_cost {
    uint64_t symbols; /* the total length of the symbols */
    uint64_t cost;    /* as in cw_demangled */
} cw_demangle_cost;

/* cw_demangle for one symbol of a list. Fails with CW_E_LIMIT once the list has cost too much. */
cw_status cw_demangle_next(const char *symbol, cw_demangle_cost *so_far, cw_arena *arena,
                           cw_spelling *out);

/* Removes the decorations from demangled `text`, in place, and sets `anonymous` and `internal`. */
void cw_undecorate(char *text, cw_spelling *out);

typedef enum cw_type_class {
    CW_TYPE_UNKNOWN, /* a struct or an enum, or the symbol does not give the type */
    CW_TYPE_POINTER, /* references too */
    CW_TYPE_INTEGER, /* bool and characters too */
    CW_TYPE_FLOAT
} cw_type_class;

typedef struct cw_param_type {
    cw_type_class type_class;
    const char *spelling; /* "double const*", or NULL if the symbol does not give the type */
} cw_param_type;

/* Fills `types` for a kernel of `count` parameters, with template arguments and packs substituted.
 * All are unknown if the symbol gives another count. It fails only if memory runs out. */
cw_status cw_demangle_params(const char *symbol, cw_arena *arena, cw_param_type *types,
                             size_t count);

#endif
