/* The error message of a failed lookup, with the candidates that the user may have meant. */
#include "base/error.h"
#include "names/distance.h"
#include "names/search.h"

#include <inttypes.h>
#include <stdio.h>

/* ---- Finding similar names ------------------------------------------------------------------- */

enum {
    MAX_NEAREST = 8,
    MAX_COMMON = 4095, /* characters of a whole name */
    MAX_GUESSES = 5    /* when none has the right base name */
};

typedef struct nearest_names {
    const cw_name_entity *entities[MAX_NEAREST]; /* the best first */
    size_t count;
    size_t same_base; /* how many have the query's base name; if any do, only those are listed */
} nearest_names;

static size_t min(size_t a, size_t b) {
    return a < b ? a : b;
}

/* The length of the common prefix of two strings, ignoring spaces, up to `most`. */
static size_t common_prefix(const char *a, const char *b, size_t most) {
    size_t count = 0;
    for (; count < most; count++) {
        a = cw_skip_spaces(a);
        b = cw_skip_spaces(b);
        if (!*a || *a++ != *b++)
            break;
    }
    return count;
}

/* The time is proportional to the size of the table, however long the names are. */
static nearest_names find_nearest(const cw_name_table *table, const char *name,
                                  cw_name_kind kinds) {
    const cw_text base = cw_base_name(name);
    nearest_names nearest = {0};
    size_t scores[MAX_NEAREST] = {0};
    cw_text measured = base; /* instances of a template are neighbours, and share one distance */
    size_t edits = 0;

    for (size_t t = 0; t < table->entities.count; t++) {
        const cw_name_entity *entity = &table->entities.items[t];
        if (!(entity->kind & kinds))
            continue;
        if (!cw_text_equal(entity->base, measured)) {
            measured = entity->base;
            edits = cw_edit_distance(base, measured);
        }
        nearest.same_base += edits == 0;

        /* Ties go to the name with the longest run of matching template arguments. */
        const size_t common = common_prefix(base.start + base.length,
                                            entity->base.start + entity->base.length, MAX_COMMON);
        const size_t score = edits * (MAX_COMMON + 1) + MAX_COMMON - common;
        if (nearest.count == MAX_NEAREST && score >= scores[MAX_NEAREST - 1])
            continue;
        nearest.count = min(nearest.count + 1, MAX_NEAREST);
        size_t at = nearest.count - 1;
        for (; at > 0 && scores[at - 1] > score; at--) {
            scores[at] = scores[at - 1];
            nearest.entities[at] = nearest.entities[at - 1];
        }
        scores[at] = score;
        nearest.entities[at] = entity;
    }
    nearest.count = min(nearest.count, nearest.same_base ? nearest.same_base : MAX_GUESSES);
    return nearest;
}

/* ---- Listing candidates ---------------------------------------------------------------------- */

enum {
    MAX_LINES = 16,
    MAX_LISTING = CW_MESSAGE_SIZE - 1024, /* the rest is for the callers' prefixes */
    MAX_PATH_SHOWN = 512,
    MAX_LOCATION = 2 * MAX_PATH_SHOWN + (int)sizeof(cw_short_name) + 128
};

static const char *noun(cw_name_kind kinds) {
    return kinds == CW_NAME_KERNEL     ? "kernel"
           : kinds == CW_NAME_VARIABLE ? "variable"
                                       : "kernel or variable";
}

typedef struct listing {
    cw_name_table *table;
    cw_name_kind kinds; /* the kinds that the caller will ask for when retrying */
    const char *asked;  /* a name that matched nothing, or "" */
    size_t lines;
    size_t left_out;
    const cw_name_entry *last_listed;
    cw_arena arena;
} listing;

/* Sets `*selected` to the number of copies that `text` selects if `entry` is the first, or else to
 * 0. */
static cw_status try_spelling(listing *l, const char *text, const cw_name_entry *entry,
                              size_t *selected) {
    cw_name_search s;
    cw_status status = cw_name_search_run(&s, l->table, text, l->kinds);
    const bool selects = status == CW_OK && cw_name_search_outcome(&s) == CW_LOOKUP_FOUND &&
                         s.hits.items[0] == entry;
    *selected = selects ? s.hits.count : 0;
    cw_name_search_free(&s);
    return status;
}

/* Where an entity's template arguments or parameters first differ from those that were asked for,
 * as an offset in its signature, or 0. */
static size_t first_difference(const cw_name_entity *entity, const char *asked) {
    const cw_text base = cw_base_name(asked);
    if (!cw_text_equal(base, entity->base))
        return 0;
    const char *signature = entity->spelling.signature;
    const char *at = signature + (entity->base.start - entity->spelling.name);
    for (size_t count = common_prefix(base.start, at, SIZE_MAX); count > 0; count--)
        at = cw_skip_spaces(at + 1);
    return (size_t)(at - signature);
}

/* Finds the simplest text that selects a copy. Each form is tried, so the suggestion always
 * works. */
static cw_status find_spelling(listing *l, const cw_name_entry *entry, const char **out,
                               size_t *selected) {
    char by_unit[sizeof(cw_selector)];
    (void)snprintf(by_unit, sizeof by_unit, "@%" PRIu32, entry->unit);
    char by_file[MAX_PATH_SHOWN] = "";
    const cw_text file = cw_module_id_file(cw_module_id_of(entry->symbol));
    if (file.length)
        (void)snprintf(by_file, sizeof by_file, "@%.*s", (int)file.length, file.start);
    char *extension = strrchr(by_file, '_');
    if (extension)
        *extension = '.';
    const cw_selector exact = cw_name_selector(entry);
    const char *const selectors[] = {"", by_unit, by_file, exact.text};

    const cw_name_entity *entity = entry->entity;
    const char *const names[] = {cw_name_table_shorten(l->table, entity, entity->spelling.signature,
                                                       first_difference(entity, l->asked),
                                                       &l->arena),
                                 entity->spelling.with_hash, entry->symbol};
    if (!names[0])
        return CW_E_NO_MEMORY;
    *selected = 0;
    for (size_t i = 0; i < CW_COUNT_OF(names) && !*selected; i++) {
        if (!names[i])
            continue;
        const size_t size = strlen(names[i]) + MAX_PATH_SHOWN;
        char *text = cw_arena_alloc(&l->arena, size, 1);
        if (!text)
            return CW_E_NO_MEMORY;
        *out = text;
        for (size_t form = 0; form < CW_COUNT_OF(selectors) && !*selected; form++) {
            (void)snprintf(text, size, "%s%s", names[i], selectors[form]);
            CW_TRY(try_spelling(l, text, entry, selected));
        }
    }
    return CW_OK;
}

static void append_location(const cw_name_entry *entry, const char *spelling, size_t copies) {
    const char *name = entry->entity->spelling.name;
    cw_error_append("  (");
    const bool is_raw_symbol = *name && strncmp(spelling, name, strcspn(name + 1, "<(") + 1) != 0;
    if (is_raw_symbol)
        cw_error_append("%s, ", cw_shortened(name).text);
    cw_error_append("unit %" PRIu32, entry->unit);
    if (entry->file)
        cw_error_append(", %.*s", MAX_PATH_SHOWN, entry->file);
    if (entry->source)
        cw_error_append(", from %.*s", MAX_PATH_SHOWN, entry->source);
    if (entry->kind == CW_NAME_VARIABLE)
        cw_error_append(", %" PRIu64 " byte%s", entry->size, cw_plural(entry->size));
    if (copies > 1)
        cw_error_append(", and %zu other unit%s", copies - 1, cw_plural(copies - 1));
    cw_error_append("%s)",
                    entry->shares_symbol ? ", cannot be selected: its symbol is not unique" : "");
}

/* `*covered` is how many copies the line stands for. A name is listed whole or not at all. */
static cw_status list_one(listing *l, const cw_name_entry *entry, size_t *covered) {
    *covered = 1;
    if (l->lines == MAX_LINES || l->left_out) {
        l->left_out++;
        return CW_OK;
    }
    const char *spelling = entry->entity->spelling.signature;
    size_t selected = 0;
    if (!entry->shares_symbol)
        CW_TRY(find_spelling(l, entry, &spelling, &selected));
    else if (entry->ordinal > 0 && l->last_listed && l->last_listed->unit == entry->unit &&
             strcmp(l->last_listed->symbol, entry->symbol) == 0)
        return CW_OK;
    if (strlen(cw_last_error()) + strlen(spelling) + MAX_LOCATION > MAX_LISTING) {
        l->left_out++;
        return CW_OK;
    }
    cw_error_append("\n  %s", spelling);
    append_location(entry, spelling, selected);
    l->lines++;
    l->last_listed = entry;
    *covered = selected ? selected : 1;
    return CW_OK;
}

static cw_status list_copies(listing *l, const cw_name_entry *const *copies, size_t count) {
    for (size_t i = 0, covered; i < count; i += covered)
        CW_TRY(list_one(l, copies[i], &covered));
    return CW_OK;
}

/* ---- Nothing matched ------------------------------------------------------------------------- */

/* Explains the failure with a wider search for the same name, if that finds anything. */
static cw_status explain_wider(listing *l, const cw_name_search *s, cw_name_kind kinds,
                               bool *done) {
    cw_name_search wider;
    cw_status status = cw_name_search_run(&wider, l->table, s->name, kinds);
    *done = status == CW_OK && wider.hits.count > 0;
    if (*done) {
        if (kinds == s->kinds)
            cw_error_set("\"%s\" selects no copy of that %s. It is in:", cw_shortened(s->text).text,
                         noun(kinds));
        else
            cw_error_set("\"%s\" is a %s, not a %s:", cw_shortened(s->name).text, noun(kinds),
                         noun(s->kinds));
        l->kinds = kinds;
        status = list_copies(l, wider.hits.items, wider.hits.count);
    }
    cw_name_search_free(&wider);
    return status;
}

static cw_status explain_no_match(listing *l, const cw_name_search *s) {
    bool done = false;
    if (s->selector && !s->every)
        CW_TRY(explain_wider(l, s, s->kinds, &done));
    if (!done && s->kinds != CW_NAME_ANY)
        CW_TRY(explain_wider(l, s, CW_NAME_ANY ^ s->kinds, &done));
    if (done)
        return CW_OK;

    /* A raw symbol from another build is compared by the name that it demangles to. */
    cw_spelling asked;
    CW_TRY(cw_demangle(s->name, &l->arena, &asked));
    const nearest_names nearest = find_nearest(l->table, asked.signature, s->kinds);

    cw_error_set("no %s is named \"%s\"", noun(s->kinds), cw_shortened(s->name).text);
    if (nearest.count == 0)
        cw_error_append(": there are none at all");
    else if (s->refused_extern_c)
        cw_error_append(". A parameter list matches an extern \"C\" kernel only if the count and "
                        "sizes agree, and no C++ kernel has the same name. Ask for one of:");
    else if (s->comparison.named_a_value)
        cw_error_append(". A symbol records the value of an enumerator or a constant, not its "
                        "name, so write the value. The nearest:");
    else
        cw_error_append(". The nearest:");
    l->asked = asked.signature;
    for (size_t i = 0; i < nearest.count; i++)
        CW_TRY(list_copies(l, nearest.entities[i]->copies, nearest.entities[i]->copy_count));
    if (nearest.same_base > nearest.count)
        l->left_out += nearest.same_base - nearest.count;
    return CW_OK;
}

/* ---- Too much matched ------------------------------------------------------------------------ */

static void describe_copies(const cw_name_search *s) {
    bool linked = false;
    for (size_t i = 0; i < s->hits.count; i++)
        linked |= s->hits.items[i]->ordinal > 0;
    const cw_selector one = cw_name_selector(s->hits.items[0]);
    const char *name = strlen(s->name) > CW_SHORT_NAME ? "NAME" : s->name;
    cw_error_set("\"%s\" has a copy in each of %zu %s. Ask for ", cw_shortened(s->text).text,
                 s->hits.count, linked ? "source files" : "units");
    if (s->hits.items[0]->kind == CW_NAME_VARIABLE)
        cw_error_append("%s@* to mean every copy, or for one, as in %s%s:", name, name, one.text);
    else
        cw_error_append("one, as in %s%s (%s@* means all of them):", name, one.text, name);
}

static void describe_ambiguity(const cw_name_search *s, cw_name_outcome outcome) {
    if (outcome == CW_LOOKUP_COPIES)
        describe_copies(s);
    else if (outcome == CW_LOOKUP_SHARED)
        cw_error_set("\"%s\" has copies that are linked together under one raw symbol, so the "
                     "driver cannot tell them apart. Give them different names, or move a "
                     "function's static variable out to file scope:",
                     cw_shortened(s->text).text);
    else if (outcome == CW_LOOKUP_SIZES)
        cw_error_set("\"%s\" has copies of different sizes, so they are not one variable. Ask "
                     "for one of:",
                     cw_shortened(s->text).text);
    else
        cw_error_set("\"%s\" is ambiguous. Ask for one of:", cw_shortened(s->text).text);
}

cw_status cw_name_search_explain(const cw_name_search *search, cw_name_table *table) {
    const cw_name_outcome outcome = cw_name_search_outcome(search);
    listing l = {.table = table, .kinds = search->kinds, .asked = ""};
    cw_status status;
    if (outcome == CW_LOOKUP_NOTHING) {
        status = explain_no_match(&l, search);
    } else {
        describe_ambiguity(search, outcome);
        status = list_copies(&l, search->hits.items, search->hits.count);
    }
    cw_arena_free(&l.arena);
    CW_TRY(status);

    if (l.left_out)
        cw_error_append("\nand %zu more", l.left_out);
    return outcome == CW_LOOKUP_NOTHING ? CW_E_NOT_FOUND
           : outcome == CW_LOOKUP_SIZES ? CW_E_MISMATCH
                                        : CW_E_AMBIGUOUS;
}
