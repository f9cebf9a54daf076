/* One lookup: the query, the copies that match it best, and whether they are an answer. */
#ifndef CW_NAMES_SEARCH_H
#define CW_NAMES_SEARCH_H

#include "base/shorten.h"
#include "names/compare.h"
#include "names/table.h"

typedef struct cw_name_search {
    const char *text;          /* the whole query */
    const char *name;          /* up to the selector */
    const char *selector;      /* after the @, or NULL */
    const cw_name_ast *syntax; /* NULL for a symbol that is not a C++ name */
    cw_text base;              /* the last identifier of `syntax` */
    cw_comparison comparison;  /* loose only if nothing matches otherwise */
    bool anonymous;            /* the name spells out an anonymous namespace */
    bool every;                /* `@*` */
    bool refused_extern_c;     /* an extern "C" kernel had the name, but not the parameters */
    enum { CW_OVERLOAD_UNKNOWN, CW_OVERLOAD_NONE, CW_OVERLOAD_SOME } cpp_overload; /* cached */
    cw_name_kind kinds;
    CW_VEC(const cw_name_entry *) hits; /* grouped by entity, and then in unit order */
    cw_arena arena;
} cw_name_search;

typedef enum cw_name_outcome {
    CW_LOOKUP_FOUND,
    CW_LOOKUP_NOTHING,
    CW_LOOKUP_ENTITIES, /* several different entities match */
    CW_LOOKUP_SHARED,   /* a copy has the raw symbol of another */
    CW_LOOKUP_COPIES,   /* several copies match, and no selector picks one */
    CW_LOOKUP_SIZES     /* `@*` was given, and the copies differ in size */
} cw_name_outcome;

/* Finds the hits, if any. Fails if `text` is malformed or over a limit. The caller frees `*search`
 * in either case. */
cw_status cw_name_search_run(cw_name_search *search, cw_name_table *table, const char *text,
                             cw_name_kind kinds);
void cw_name_search_free(cw_name_search *search);

cw_name_outcome cw_name_search_outcome(const cw_name_search *search);

/* Sets the error message for any outcome but CW_LOOKUP_FOUND, and returns its status. Each
 * candidate gets a line: two spaces, a name that selects it if there is one, two spaces, and its
 * location. */
cw_status cw_name_search_explain(const cw_name_search *search, cw_name_table *table);

#endif
