/* The entries of an index, grouped into the entities that they are copies of. */
#ifndef CW_NAMES_TABLE_H
#define CW_NAMES_TABLE_H

#include "base/map.h"
#include "base/vec.h"
#include "names/demangle.h"
#include "names/index.h"
#include "names/syntax.h"

/* A kernel or a variable as the source sees it, with at most one copy from each source file. */
typedef struct cw_name_entity {
    cw_spelling spelling;               /* anonymous if every copy is; internal if any is */
    cw_text base;                       /* "fill", of "fx::fill<double>" */
    const cw_name_entry *const *copies; /* by unit, then by file */
    size_t copy_count;
    const cw_name_ast *syntax; /* see cw_name_entity_parse */
    /* For a Rust symbol: the same copies, spelt with their hash. That spelling is matched like any
     * C++ name, and the Rust name only if no such name matches. */
    struct cw_name_entity *with_hash;
    const char *short_name; /* as in cw_name_result; NULL until it is first found */
    bool parsed;
    cw_name_kind kind;
} cw_name_entity;

/* All zeros is an empty table. */
typedef struct cw_name_table {
    CW_VEC(cw_name_entity) entities; /* sorted by signature */
    cw_map by_spelling; /* from each symbol, name and signature to its entity, if unique */
    cw_arena arena;
} cw_name_table;

/* This also links each entry to its entity. A failure leaves the table empty. */
cw_status cw_name_table_build(cw_name_table *table, cw_name_entry *entries, size_t count);
void cw_name_table_free(cw_name_table *table);

/* Whether `text` is exactly the symbol, name or signature of some entity. */
bool cw_name_table_knows(const cw_name_table *table, const char *text);

/* That entity, or NULL if there are none or several. */
const cw_name_entity *cw_name_table_only(const cw_name_table *table, cw_text text);

/* Sets `entity->syntax`, which is seldom needed. It stays NULL if the name is not valid C++. */
cw_status cw_name_entity_parse(cw_name_table *table, cw_name_entity *entity);

/* Shortens the entity's name or signature for a message, keeping what tells it from the other
 * entities, and the byte at `also_keep` if that is not 0. Returns NULL if memory runs out. */
const char *cw_name_table_shorten(const cw_name_table *table, const cw_name_entity *entity,
                                  const char *text, size_t also_keep, cw_arena *arena);

/* The last identifier of a name that is outside every bracket. "{closure#0}" counts as one. */
cw_text cw_base_name(const char *name);

#endif
