/* One look-up: what was asked, the copies that fit it best, and whether they make an answer. */
#ifndef CW_NAMES_SEARCH_H
#define CW_NAMES_SEARCH_H

#include "names/compare.h"
#include "names/table.h"

typedef struct cw_hit {
    const cw_thing *thing;
    const cw_name_entry *entry;
    uint32_t place; /* among the thing's copies in that unit: the 1 of `@0.1` */
} cw_hit;

/* For going through a thing's copies from 0: `previous` is the hit of the copy before. */
cw_hit cw_hit_next(const cw_thing *thing, size_t copy, cw_hit previous);

typedef struct cw_search {
    const char *text;        /* all that was asked */
    const char *name;        /* up to the selector */
    const char *selector;    /* after the @, or NULL */
    const cw_syntax *syntax; /* NULL for a symbol that is no C++ name */
    bool anonymous;          /* the name spells out an anonymous namespace */
    bool every;              /* `@*` */
    bool refused_extern_c;   /* one had the name, and the parameters ruled it out */
    enum { CW_NAMESAKE_UNKNOWN, CW_NAMESAKE_NONE, CW_NAMESAKE_SOME } namesake; /* see extern_c.h */
    cw_name_kind kinds;
    CW_VEC(cw_hit) hits; /* those of one thing are together, in unit order */
    cw_arena arena;
} cw_search;

typedef enum cw_verdict {
    CW_VERDICT_FOUND,
    CW_VERDICT_NOTHING,
    CW_VERDICT_THINGS, /* several different ones */
    CW_VERDICT_SHARED, /* a copy has the raw symbol of another */
    CW_VERDICT_COPIES, /* several, and nothing says which */
    CW_VERDICT_SIZES   /* `@*`, and they differ */
} cw_verdict;

/* Finds the hits, which may be none. Fails if `text` is malformed or over a limit. The caller frees
 * `*search` either way. */
cw_status cw_search_run(cw_search *search, cw_name_table *table, const char *text,
                        cw_name_kind kinds);
void cw_search_free(cw_search *search);

cw_verdict cw_search_verdict(const cw_search *search);

/* A name as messages quote it: cw_fail(status, CW_QUOTE " is ...", CW_QUOTED(name)). */
enum { CW_MAX_QUOTED = 2048 };
#define CW_QUOTE "\"%.*s%s\""
#define CW_QUOTED(name) \
    CW_MAX_QUOTED, (name), strnlen(name, CW_MAX_QUOTED + 1) > CW_MAX_QUOTED ? "..." : ""

#endif
