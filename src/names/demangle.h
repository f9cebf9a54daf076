/* What a symbol says: its name in the source, its parameter types, and its source file. */
#ifndef CW_NAMES_DEMANGLE_H
#define CW_NAMES_DEMANGLE_H

#include "base/arena.h"
#include "names/text.h"

#include <cuwright.h>

/* Both strings are free of the compiler's decorations, and a lookup accepts either. A symbol that
 * is neither C++ nor Rust, or that cannot be read, is its own name. */
typedef struct cw_spelling {
    const char *name;      /* "fx::fill<double>" */
    const char *signature; /* "fx::fill<double>(double*, unsigned int)", or else the name */
    /* NULL unless the symbol is Rust's. Then this is the legacy mangling read as C++, as in
     * "fx::fill::h0123456789abcdef", or else the symbol. */
    const char *with_hash;
    bool anonymous; /* an anonymous namespace was left out */
    bool internal;  /* the symbol is anonymous, or otherwise private to one unit */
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

/* nvcc gives each source file a module id, such as "_0f6189d8_5_u1_cu__Z2k1Pf": a hash, the length
 * of the file's name, that name, and more. The id is part of most symbols that are private to the
 * file, and nothing else tells the files of a device-linked unit apart. clang's id is only a
 * hash. */

/* Relocatable code puts "__nv_static_<n>_<id of n characters>_" before a file's own symbols.
 * Returns what follows that, or else `symbol`. */
const char *cw_skip_static_prefix(const char *symbol);

/* clang's relocatable code puts "__static__<id>" or "__intern__<id>" after them instead. Returns
 * where that starts, or else the end of `symbol`. */
const char *cw_find_static_suffix(const char *symbol);

/* The result points into `symbol`, and is empty if that has no id. */
cw_text cw_module_id_of(const char *symbol);

/* The file's name, with `_` for all but letters and digits: "u1_cu". It is empty if `id` has
 * none. */
cw_text cw_module_id_file(cw_text id);

/* Whether `id` could belong to a source file named `file`. */
bool cw_module_id_is_of(cw_text id, const char *file);

#endif
