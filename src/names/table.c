#include "names/table.h"

#include "base/error.h"
#include "base/shorten.h"

#define SEVERAL SIZE_MAX /* in by_spelling, in place of an entity's index */

typedef struct row {
    cw_name_entry *entry;
    cw_spelling spelling;
    cw_text module_id;
} row;

/* Rows with the same signature are copies of one entity, unless two come from the same source file.
 * Those are told apart by an anonymous namespace, or failing that by the raw symbol. */
typedef enum grouping { BY_SIGNATURE, BY_NAMESPACE, BY_SYMBOL } grouping;

static int compare_keys(const row *a, const row *b, grouping by) {
    if (by == BY_SYMBOL)
        return strcmp(a->entry->symbol, b->entry->symbol);
    if (by == BY_NAMESPACE)
        return a->spelling.anonymous - b->spelling.anonymous;
    int order = strcmp(a->spelling.signature, b->spelling.signature);
    if (!order)
        order = strcmp(a->spelling.with_hash ? a->spelling.with_hash : "",
                       b->spelling.with_hash ? b->spelling.with_hash : "");
    return order ? order : (int)a->entry->kind - (int)b->entry->kind;
}

static int compare_texts(cw_text a, cw_text b) {
    const int order = memcmp(a.start, b.start, a.length < b.length ? a.length : b.length);
    return order ? order : (a.length > b.length) - (a.length < b.length);
}

/* Within a unit, files are sorted by name, because the hash in an id depends on the build
 * folder. */
static int compare_rows(const void *left, const void *right, void *by) {
    const row *a = left;
    const row *b = right;
    int order = compare_keys(a, b, *(const grouping *)by);
    if (!order)
        order = (a->entry->unit > b->entry->unit) - (a->entry->unit < b->entry->unit);
    if (!order)
        order = compare_texts(cw_module_id_file(a->module_id), cw_module_id_file(b->module_id));
    if (!order)
        order = compare_texts(a->module_id, b->module_id);
    return order ? order : (a->entry > b->entry) - (a->entry < b->entry);
}

/* `a` and `b` are neighbours in that order. An external symbol names no file. After a device link
 * it is assumed to come from a different file: a wrong guess then makes a plain name ambiguous,
 * whereas the opposite guess would silently choose one copy. */
static bool are_from_one_file(const row *a, const row *b) {
    if (a->entry->unit != b->entry->unit || strcmp(a->entry->symbol, b->entry->symbol) == 0)
        return false;
    if (a->module_id.length)
        return cw_text_equal(a->module_id, b->module_id);
    const char *symbol = b->entry->symbol;
    return b->entry->one_file ||
           (cw_skip_static_prefix(symbol) == symbol && !*cw_find_static_suffix(symbol));
}

static bool share_a_file(const row *rows, size_t count) {
    for (size_t i = 1; i < count; i++)
        if (are_from_one_file(&rows[i - 1], &rows[i]))
            return true;
    return false;
}

cw_text cw_base_name(const char *name) {
    cw_text base = {name, 0};
    const char *brace = name;
    size_t parens = 0;
    size_t angles = 0;
    for (const char *at = name; *at;) {
        const char *end = cw_skip_word(at);
        if (end == at) {
            parens += (size_t)(*at == '(' || *at == '{') - (*at == ')' || *at == '}');
            const bool is_arrow = at > name && at[-1] == '-';
            if (parens == 0)
                angles += (size_t)(*at == '<') - (*at == '>' && !is_arrow);
            end++;
            if (parens == 1 && angles == 0 && *at == '{')
                brace = at;
            else if (parens == 0 && angles == 0 && *at == '}')
                base = (cw_text){brace, (size_t)(end - brace)};
        } else if (parens == 0 && angles == 0) {
            base = (cw_text){at, (size_t)(end - at)};
        }
        at = end;
    }
    return base;
}

static cw_status add_hashed_spelling(cw_name_table *table, cw_name_entity *entity) {
    cw_name_entity *twin = entity->with_hash = cw_arena_alloc(&table->arena, 1, sizeof *twin);
    if (!twin)
        return CW_E_NO_MEMORY;
    *twin = *entity;
    twin->spelling.name = twin->spelling.signature = entity->spelling.with_hash;
    twin->base = cw_base_name(twin->spelling.name);
    twin->with_hash = NULL;
    return CW_OK;
}

static cw_status add_entity(cw_name_table *table, const row *rows, size_t count) {
    const cw_name_entry **copies = cw_arena_alloc(&table->arena, count, sizeof *copies);
    if (!copies)
        return CW_E_NO_MEMORY;
    cw_name_entity *entity = &table->entities.items[table->entities.count++];
    *entity = (cw_name_entity){.spelling = rows->spelling,
                               .base = cw_base_name(rows->spelling.name),
                               .copies = copies,
                               .copy_count = count,
                               .kind = rows->entry->kind};
    for (size_t i = 0; i < count; i++) {
        cw_name_entry *entry = rows[i].entry;
        copies[i] = entry;
        entry->entity = entity;
        if (i > 0 && rows[i - 1].entry->unit == entry->unit) {
            entry->ordinal = rows[i - 1].entry->ordinal + 1;
            entry->shares_unit = rows[i - 1].entry->shares_unit = true;
        }
        entity->spelling.anonymous &= rows[i].spelling.anonymous;
        entity->spelling.internal |= rows[i].spelling.internal;
    }
    return entity->spelling.with_hash ? add_hashed_spelling(table, entity) : CW_OK;
}

/* NOLINTNEXTLINE(misc-no-recursion): once for each grouping */
static cw_status group(cw_name_table *table, row *rows, size_t count, grouping by) {
    qsort_r(rows, count, sizeof *rows, compare_rows, &by);
    for (size_t start = 0, end = 0; start < count; start = end) {
        while (++end < count && compare_keys(&rows[start], &rows[end], by) == 0)
            continue;
        if (by != BY_SYMBOL && share_a_file(rows + start, end - start))
            CW_TRY(group(table, rows + start, end - start, by + 1));
        else
            CW_TRY(add_entity(table, rows + start, end - start));
    }
    return CW_OK;
}

static cw_status add_spelling(cw_name_table *table, const char *text, size_t entity) {
    const size_t length = strlen(text);
    size_t earlier = entity;
    (void)cw_map_get(&table->by_spelling, text, length, &earlier);
    return cw_map_put(&table->by_spelling, text, length, earlier == entity ? entity : SEVERAL);
}

static cw_status add_spellings(cw_name_table *table) {
    for (size_t i = 0; i < table->entities.count; i++) {
        const cw_name_entity *entity = &table->entities.items[i];
        if (entity->with_hash) {
            CW_TRY(add_spelling(table, entity->spelling.name, SEVERAL)); /* it needs a search */
            entity = entity->with_hash;
        }
        CW_TRY(add_spelling(table, entity->spelling.name, i));
        CW_TRY(add_spelling(table, entity->spelling.signature, i));
        for (size_t c = 0; c < entity->copy_count; c++)
            CW_TRY(add_spelling(table, entity->copies[c]->symbol, i));
    }
    return CW_OK;
}

cw_status cw_name_table_build(cw_name_table *table, cw_name_entry *entries, size_t count) {
    if (count == 0)
        return CW_OK;
    CW_TRY(cw_vec_reserve(&table->entities, count)); /* so that entities never move */
    row *rows = calloc(count, sizeof *rows);
    cw_status status = rows ? CW_OK : cw_fail_memory();
    cw_demangle_cost expansion = {0};
    for (size_t i = 0; i < count && status == CW_OK; i++) {
        rows[i].entry = &entries[i];
        rows[i].module_id = cw_module_id_of(entries[i].symbol);
        status = cw_demangle_next(entries[i].symbol, &expansion, &table->arena, &rows[i].spelling);
    }
    if (status == CW_OK)
        status = group(table, rows, count, BY_SIGNATURE);
    if (status == CW_OK)
        status = add_spellings(table);
    if (status != CW_OK)
        cw_name_table_free(table);
    free(rows);
    return status;
}

void cw_name_table_free(cw_name_table *table) {
    cw_vec_free(&table->entities);
    cw_map_free(&table->by_spelling);
    cw_arena_free(&table->arena);
}

bool cw_name_table_knows(const cw_name_table *table, const char *text) {
    size_t at;
    return cw_map_get(&table->by_spelling, text, strlen(text), &at);
}

const cw_name_entity *cw_name_table_only(const cw_name_table *table, cw_text text) {
    size_t at = SEVERAL;
    (void)cw_map_get(&table->by_spelling, text.start, text.length, &at);
    return at == SEVERAL ? NULL : &table->entities.items[at];
}

cw_status cw_name_entity_parse(cw_name_table *table, cw_name_entity *entity) {
    if (entity->parsed)
        return CW_OK;
    /* An expression among the parameter types may be unparsable when the name alone is not. */
    const char *const texts[] = {entity->spelling.signature, entity->spelling.name};
    for (size_t i = 0; i < CW_COUNT_OF(texts) && !entity->syntax; i++) {
        cw_name_problem problem;
        if (cw_name_parse(texts[i], &table->arena, &entity->syntax, &problem) == CW_E_NO_MEMORY)
            return CW_E_NO_MEMORY;
    }
    entity->parsed = true;
    return CW_OK;
}

/* Flags each byte at which another signature first differs from the entity's. They are sorted, so
 * the common prefix only gets shorter with distance. */
static void flag_differences(const cw_name_table *table, const cw_name_entity *entity, bool *keep) {
    const char *signature = entity->spelling.signature;
    const size_t outside_brackets = strcspn(signature, "<(");
    for (int step = -1; step <= 1; step += 2) {
        size_t shared = strlen(signature);
        for (size_t i = (size_t)(entity - table->entities.items + step);
             i < table->entities.count && shared > outside_brackets; i += (size_t)step) {
            const char *other = table->entities.items[i].spelling.signature;
            if (strncmp(signature, other, shared) == 0)
                continue;
            for (shared = 0; signature[shared] == other[shared];)
                shared++;
            keep[shared] = true;
        }
    }
}

const char *cw_name_table_shorten(const cw_name_table *table, const cw_name_entity *entity,
                                  const char *text, size_t also_keep, cw_arena *arena) {
    if (strlen(text) <= CW_SHORT_NAME)
        return text;
    bool *keep = calloc(strlen(entity->spelling.signature) + 1, sizeof *keep);
    if (!keep) {
        (void)cw_fail_memory();
        return NULL;
    }
    flag_differences(table, entity, keep);
    keep[also_keep] |= also_keep > 0;
    const size_t size = cw_name_shorten(text, keep, CW_SHORT_NAME, NULL, 0) + 1;
    char *result = cw_arena_alloc(arena, size, 1);
    (void)cw_name_shorten(text, keep, CW_SHORT_NAME, result, size);
    free(keep);
    return result;
}
