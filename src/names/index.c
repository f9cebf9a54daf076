#include "names/index.h"

#include "base/error.h"
#include "base/lock.h"
#include "base/map.h"
#include "names/itanium.h"
#include "names/search.h"

#include <stdio.h>

enum { MAX_CACHED_ANSWERS = 1 << 15, MAX_CACHED_BYTES = 16 << 20 };

/* A full cache is emptied, so that a program that generates spellings cannot grow it without
 * bound. */
typedef struct cache {
    cw_map by_text[CW_NAME_ANY]; /* for each cw_name_kind, from 1: indices into `answers` */
    CW_VEC(cw_name_result) answers;
    cw_arena texts;
    size_t text_bytes;
} cache;

typedef const cw_name_entry *const *entry_list;

struct cw_names {
    pthread_mutex_t lock; /* protects all of this; entries never change once the table is built */
    cw_name_table table;  /* empty until the first lookup */
    cache cache;
    /* Each distinct list of chosen copies that was ever returned. These must outlive the cache. */
    CW_VEC(entry_list) choices;
    cw_map choice_by_content;
    size_t count;
    cw_name_entry entries[];
};

static void cache_free(cache *c) {
    for (size_t i = 0; i < CW_COUNT_OF(c->by_text); i++)
        cw_map_free(&c->by_text[i]);
    cw_vec_free(&c->answers);
    cw_arena_free(&c->texts);
    c->text_bytes = 0;
}

static bool cache_get(const cache *c, cw_text text, cw_name_kind kinds, cw_name_result *out) {
    size_t at;
    if (!cw_map_get(&c->by_text[kinds - 1], text.start, text.length, &at))
        return false;
    *out = c->answers.items[at];
    return true;
}

static cw_status cache_put(cache *c, cw_text text, cw_name_kind kinds, cw_name_result answer) {
    if (c->answers.count == MAX_CACHED_ANSWERS || c->text_bytes > MAX_CACHED_BYTES)
        cache_free(c);
    CW_TRY(cw_vec_reserve(&c->answers, 1));
    const char *key = cw_arena_text(&c->texts, text.start, text.length);
    if (!key)
        return CW_E_NO_MEMORY;
    c->text_bytes += text.length;
    CW_TRY(cw_map_put(&c->by_text[kinds - 1], key, text.length, c->answers.count));
    cw_vec_put(&c->answers, answer);
    return CW_OK;
}

static cw_status intern_choice(cw_names *names, cw_name_search *s, entry_list *out) {
    entry_list chosen = s->hits.items;
    const size_t size = s->hits.count * sizeof *chosen;
    size_t at = names->choices.count;
    if (!cw_map_get(&names->choice_by_content, chosen, size, &at)) {
        CW_TRY(cw_vec_reserve(&names->choices, 1));
        entry_list kept = cw_arena_copy(&names->table.arena, chosen, size);
        if (!kept)
            return CW_E_NO_MEMORY;
        CW_TRY(cw_map_put(&names->choice_by_content, kept, size, at));
        cw_vec_put(&names->choices, kept);
    }
    *out = names->choices.items[at];
    return CW_OK;
}

/* The result has every copy chosen. */
static cw_status result_of(cw_name_table *table, const cw_name_entity *found, cw_name_result *out) {
    cw_name_entity *entity = &table->entities.items[found - table->entities.items];
    if (!entity->short_name)
        entity->short_name =
            cw_name_table_shorten(table, entity, entity->spelling.name, 0, &table->arena);
    if (!entity->short_name)
        return CW_E_NO_MEMORY;
    *out = (cw_name_result){.name = entity->spelling.name,
                            .short_name = entity->short_name,
                            .chosen = entity->copies,
                            .chosen_count = entity->copy_count,
                            .copies = entity->copies,
                            .copy_count = entity->copy_count};
    return CW_OK;
}

static cw_status answer(cw_names *names, cw_name_search *s, cw_name_result *out) {
    if (cw_name_search_outcome(s) != CW_LOOKUP_FOUND)
        return cw_name_search_explain(s, &names->table);

    cw_name_result result;
    CW_TRY(result_of(&names->table, s->hits.items[0]->entity, &result));
    result.chosen_count = s->hits.count;
    result.every = s->every;
    if (result.chosen_count < result.copy_count)
        CW_TRY(intern_choice(names, s, &result.chosen));
    CW_TRY(cache_put(&names->cache, cw_text_of(s->text), s->kinds, result));
    *out = result;
    return CW_OK;
}

/* An exact spelling always wins, so one that names a single copy needs no search. */
static const cw_name_entity *find_exact(const cw_name_table *table, cw_text text,
                                        cw_name_kind kinds) {
    const cw_name_entity *entity = cw_name_table_only(table, text);
    const bool is_answer = entity && entity->kind & kinds && entity->copy_count == 1 &&
                           !entity->copies[0]->shares_symbol;
    return is_answer ? entity : NULL;
}

static cw_status build_table(cw_names *names) {
    return names->table.entities.count
               ? CW_OK
               : cw_name_table_build(&names->table, names->entries, names->count);
}

cw_status cw_names_prepare(cw_names *names) {
    CW_LOCK(&names->lock);
    return build_table(names);
}

static cw_status find_under_lock(cw_names *names, const char *name, cw_name_kind kinds,
                                 cw_name_result *out) {
    CW_TRY(build_table(names));
    const cw_text text = cw_text_of(name);
    const cw_name_entity *exact = find_exact(&names->table, text, kinds);
    if (exact)
        return result_of(&names->table, exact, out);
    if (cache_get(&names->cache, text, kinds, out))
        return CW_OK;

    cw_name_search search;
    cw_status status = cw_name_search_run(&search, &names->table, name, kinds);
    if (status == CW_OK)
        status = answer(names, &search, out);
    cw_name_search_free(&search);
    return status;
}

/* This reads no further into `text` than the longest valid name and selector. */
static bool is_too_long(const char *text) {
    const char *at = memchr(text, '@', strnlen(text, CW_MAX_SPELLING + 1));
    return strnlen(at ? at + 1 : text, CW_MAX_SPELLING + 1) > CW_MAX_SPELLING;
}

cw_status cw_names_find(cw_names *names, const char *name, cw_name_kind kinds,
                        cw_name_result *out) {
    *out = (cw_name_result){0};
    if (!name)
        return cw_fail(CW_E_INVALID, "the name is NULL");
    if (is_too_long(name))
        return cw_fail(CW_E_LIMIT, "\"%.60s...\" is longer than the limit of %d characters", name,
                       CW_MAX_SPELLING);
    CW_LOCK(&names->lock);
    return find_under_lock(names, name, kinds, out);
}

cw_status cw_names_create(const cw_name_entry *entries, size_t count, cw_names **out) {
    cw_names *names = *out = calloc(1, sizeof *names + count * sizeof *entries);
    if (!names)
        return cw_fail_memory();
    pthread_mutex_init(&names->lock, NULL);
    names->count = count;
    if (count > 0)
        memcpy(names->entries, entries, count * sizeof *entries);
    return CW_OK;
}

void cw_names_destroy(cw_names *names) {
    if (!names)
        return;
    cache_free(&names->cache);
    cw_vec_free(&names->choices);
    cw_map_free(&names->choice_by_content);
    cw_name_table_free(&names->table);
    pthread_mutex_destroy(&names->lock);
    free(names);
}

cw_selector cw_name_selector(const cw_name_entry *copy) {
    cw_selector out;
    if (copy->shares_unit)
        (void)snprintf(out.text, sizeof out.text, "@%u.%u", copy->unit, copy->ordinal);
    else
        (void)snprintf(out.text, sizeof out.text, "@%u", copy->unit);
    return out;
}
