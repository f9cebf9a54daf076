/* Finds kernels and variables by name, under the rules of cuwright.h. */
#ifndef CW_NAMES_INDEX_H
#define CW_NAMES_INDEX_H

#include <cuwright.h>

typedef enum cw_name_kind {
    CW_NAME_KERNEL = 1,
    CW_NAME_VARIABLE = 2,
    CW_NAME_ANY = 3
} cw_name_kind;

/* One copy of a kernel or a variable. What it points to must outlive the index. */
typedef struct cw_name_entry {
    const char *symbol;
    const char *file;       /* the image's path or name, or NULL; for `@file` and for messages */
    const char *source;     /* the unit's source file or archive member, or NULL; likewise */
    uint64_t size;          /* of a variable */
    const cw_param *params; /* of a kernel */
    uint32_t param_count;
    uint32_t unit;  /* what `@2` means */
    uint32_t index; /* among that unit's kernels or variables */
    cw_name_kind kind;
    bool local;         /* its symbol has local linkage */
    bool shares_symbol; /* with another linked copy, so the driver can reach neither */
    bool one_file;      /* the unit cannot be the result of a device link */

    /* The index sets these in its own copy of the entry. */
    bool shares_unit; /* with another copy of the same entity */
    uint32_t ordinal; /* among those copies: the 1 of `@0.1` */
    const struct cw_name_entity *entity;
} cw_name_entry;

/* Both lists are in the order @0.0, @0.1, @1, and live as long as the index. */
typedef struct cw_name_result {
    const char *name;       /* as cw_demangle spells it */
    const char *short_name; /* for messages; it still differs from every other name */
    /* The selected copies. There are several for `@*`, and for a template kernel, whose copies are
     * equivalent. */
    const cw_name_entry *const *chosen;
    size_t chosen_count;
    bool every; /* `@*` was given */
    /* Every copy of that name, chosen or not. */
    const cw_name_entry *const *copies;
    size_t copy_count;
} cw_name_result;

typedef struct cw_selector {
    char text[24];
} cw_selector;

/* The selector that picks one copy: "@2", or "@2.1" if its unit has several. */
cw_selector cw_name_selector(const cw_name_entry *copy);

typedef struct cw_names cw_names;

/* Copies the entries, which come in unit order. */
cw_status cw_names_create(const cw_name_entry *entries, size_t count, cw_names **out);
void cw_names_destroy(cw_names *names);

/* Demangles every symbol, which the first look-up would otherwise do. */
cw_status cw_names_prepare(cw_names *names);

/* Callable from several threads at once. Fails with CW_E_NOT_FOUND, CW_E_AMBIGUOUS (also for a
 * shared symbol), CW_E_INVALID for a malformed name, CW_E_LIMIT, or CW_E_MISMATCH for `@*` over
 * copies of different sizes. */
cw_status cw_names_find(cw_names *names, const char *name, cw_name_kind kinds, cw_name_result *out);

#endif
