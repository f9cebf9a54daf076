/* The lock, and the memory of earlier answers, around a search of the table. */
#include "names/index.h"

#include "base/error.h"
#include "base/map.h"
#include "names/explain.h"
#include "names/itanium.h"

#include <pthread.h>
#include <stdio.h>

enum { MAX_CACHED_ANSWERS = 1 << 15, MAX_CACHED_BYTES = 16 << 20 };

/* A full cache starts over, so that a program which makes up spellings cannot grow it for ever. */
typedef struct cache {
    cw_map by_text[CW_NAME_ANY]; /* for each cw_name_kind, from 1: indices into `answers` */
    CW_VEC(cw_name_result) answers;
    cw_arena texts;
    size_t text_bytes;
} cache;

typedef const cw_name_entry *const *entry_list;

struct cw_names {
    pthread_mutex_t lock; /* guards all but the entries */
    cw_name_table table;  /* empty until the first look-up */
    cache cache;
    /* Each choice of copies that was ever returned, once: those outlive the cache. */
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

static cw_status keep_choice(cw_names *names, cw_search *s, entry_list *out) {
    const cw_name_entry **chosen = cw_arena_alloc(&s->arena, s->hits.count, sizeof *chosen);
    if (!chosen)
        return CW_E_NO_MEMORY;
    for (size_t i = 0; i < s->hits.count; i++)
        chosen[i] = s->hits.items[i].entry;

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

/* With every copy chosen. */
static cw_name_result result_of(const cw_thing *thing) {
    return (cw_name_result){.name = thing->spelling.name,
                            .chosen = thing->copies,
                            .chosen_count = thing->copy_count,
                            .copies = thing->copies,
                            .copy_count = thing->copy_count};
}

static cw_status answer(cw_names *names, cw_search *s, cw_name_result *out) {
    const cw_verdict verdict = cw_search_verdict(s);
    if (verdict != CW_VERDICT_FOUND)
        return cw_search_explain(s, &names->table, verdict);

    cw_name_result result = result_of(s->hits.items[0].thing);
    result.chosen_count = s->hits.count;
    result.every = s->every;
    if (result.chosen_count < result.copy_count)
        CW_TRY(keep_choice(names, s, &result.chosen));
    CW_TRY(cache_put(&names->cache, cw_text_of(s->text), s->kinds, result));
    *out = result;
    return CW_OK;
}

/* An exact spelling wins, so one that leads to a single copy needs no search. */
static bool find_exact(const cw_name_table *table, cw_text text, cw_name_kind kinds,
                       cw_name_result *out) {
    const cw_thing *thing = cw_name_table_only(table, text);
    if (!thing || !(thing->kind & kinds) || thing->copy_count > 1 ||
        thing->copies[0]->shares_symbol)
        return false;
    *out = result_of(thing);
    return true;
}

static cw_status find_locked(cw_names *names, const char *name, cw_name_kind kinds,
                             cw_name_result *out) {
    if (names->table.things.count == 0)
        CW_TRY(cw_name_table_build(&names->table, names->entries, names->count));
    const cw_text text = cw_text_of(name);
    if (find_exact(&names->table, text, kinds, out) || cache_get(&names->cache, text, kinds, out))
        return CW_OK;

    cw_search search;
    cw_status status = cw_search_run(&search, &names->table, name, kinds);
    if (status == CW_OK)
        status = answer(names, &search, out);
    cw_search_free(&search);
    return status;
}

/* Reads no more of it than a name and a selector may take. */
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
        return cw_fail(CW_E_LIMIT, CW_QUOTE " is longer than the limit of %d characters",
                       CW_QUOTED(name), CW_MAX_SPELLING);
    pthread_mutex_lock(&names->lock);
    const cw_status status = find_locked(names, name, kinds, out);
    pthread_mutex_unlock(&names->lock);
    return status;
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

cw_selector cw_name_selector(const cw_name_result *found, const cw_name_entry *copy) {
    uint32_t place = 0;
    uint32_t in_unit = 0;
    for (size_t i = 0; i < found->copy_count; i++) {
        if (found->copies[i] == copy)
            place = in_unit;
        in_unit += found->copies[i]->unit == copy->unit;
    }
    cw_selector out;
    if (in_unit > 1)
        (void)snprintf(out.text, sizeof out.text, "@%u.%u", copy->unit, place);
    else
        (void)snprintf(out.text, sizeof out.text, "@%u", copy->unit);
    return out;
}
