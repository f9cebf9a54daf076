/* What a raw symbol says: the name in the source, and the types of a kernel's parameters. */
#ifndef CW_NAMES_DEMANGLE_H
#define CW_NAMES_DEMANGLE_H

#include "base/arena.h"

#include <cuwright.h>

/* Neither has the compiler's decorations, and a look-up takes both. A symbol that is not C++, or
 * that cannot be read, is its own name. */
typedef struct cw_spelling {
    const char *name;      /* "fx::fill<double>" */
    const char *signature; /* "fx::fill<double>(double*, unsigned int)", or else the name */
    bool anonymous;        /* an anonymous namespace was left out */
    bool internal;         /* that, or another sign of belonging to one unit */
} cw_spelling;

/* The strings are in `arena`, or within `symbol`. Fails only for want of memory. */
cw_status cw_demangle(const char *symbol, cw_arena *arena, cw_spelling *out);

/* What demangling a list of symbols has taken so far. All zeros at first. */
typedef struct cw_expansion {
    uint64_t symbols; /* their characters */
    uint64_t cost;    /* as in cw_demangled */
} cw_expansion;

/* The same for one of a list. Fails with CW_E_LIMIT once the list has expanded too much. */
cw_status cw_demangle_next(const char *symbol, cw_expansion *so_far, cw_arena *arena,
                           cw_spelling *out);

/* Takes the decorations out of demangled `text`, in place, and sets the two flags for them. */
void cw_undecorate(char *text, cw_spelling *out);

typedef enum cw_type_class {
    CW_TYPE_UNKNOWN, /* a struct, an enum, or a name that does not tell */
    CW_TYPE_POINTER, /* references too */
    CW_TYPE_INTEGER, /* bool and characters too */
    CW_TYPE_FLOAT
} cw_type_class;

typedef struct cw_param_type {
    cw_type_class type_class;
    const char *spelling; /* "double const*", or NULL if the name does not tell */
} cw_param_type;

/* Fills `types[count]` for a kernel that has `count` parameters, with template arguments and packs
 * put in. All are unknown if the name gives another count. Fails only for want of memory. */
cw_status cw_demangle_params(const char *symbol, cw_arena *arena, cw_param_type *types,
                             size_t count);

#endif
