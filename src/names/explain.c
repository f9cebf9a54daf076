#include "names/explain.h"

#include "base/error.h"
#include "names/module_id.h"
#include "names/nearest.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    MAX_LINES = 16,
    MAX_SIGNATURE = 4096,          /* above this, the raw symbol is listed */
    ROOM = CW_MESSAGE_SIZE - 1024, /* the rest is for the callers' prefixes */
    MAX_PATH_SHOWN = 512,
    MAX_PLACE = 2 * MAX_PATH_SHOWN + 128
};

static const char *noun(cw_name_kind kinds) {
    return kinds == CW_NAME_KERNEL     ? "kernel"
           : kinds == CW_NAME_VARIABLE ? "variable"
                                       : "kernel or variable";
}

/* ---- Listing candidates ---------------------------------------------------------------------- */

typedef struct listing {
    cw_name_table *table;
    cw_name_kind kinds; /* as the caller will ask again */
    size_t lines;
    size_t left_out;
    const cw_name_entry *last_listed;
    cw_arena arena;
} listing;

/* How many copies `text` selects, if `entry` is the first of them; or else 0. */
static cw_status try_spelling(listing *l, const char *text, const cw_name_entry *entry,
                              size_t *selected) {
    cw_search s;
    cw_status status = cw_search_run(&s, l->table, text, l->kinds);
    const bool selects = status == CW_OK && cw_search_verdict(&s) == CW_VERDICT_FOUND &&
                         s.hits.items[0].entry == entry;
    *selected = selects ? s.hits.count : 0;
    cw_search_free(&s);
    return status;
}

/* From the plainest to the one that always picks a single copy. */
typedef enum selector_form { BY_NOTHING, BY_UNIT, BY_FILE, BY_PLACE, FORM_COUNT } selector_form;

typedef struct selector {
    char text[MAX_PATH_SHOWN];
} selector;

static selector selector_of(cw_hit hit, selector_form form) {
    selector s = {""};
    const cw_text file = cw_module_id_file(cw_module_id_of(hit.entry->symbol));
    if (form == BY_UNIT) {
        (void)snprintf(s.text, sizeof s.text, "@%" PRIu32, hit.entry->unit);
    } else if (form == BY_PLACE) {
        (void)snprintf(s.text, sizeof s.text, "@%" PRIu32 ".%" PRIu32, hit.entry->unit, hit.place);
    } else if (form == BY_FILE && file.length) {
        (void)snprintf(s.text, sizeof s.text, "@%.*s", (int)file.length, file.start);
        char *extension = strrchr(s.text, '_');
        if (extension)
            *extension = '.';
    }
    return s;
}

/* The plainest text that selects a hit. Trying each is what keeps the advice true. */
static cw_status spell(listing *l, cw_hit hit, const char **out, size_t *selected) {
    const char *signature = hit.thing->spelling.signature;
    const char *const names[] = {signature, hit.entry->symbol};
    *selected = 0;
    for (size_t i = strlen(signature) > MAX_SIGNATURE; i < CW_COUNT_OF(names) && !*selected; i++) {
        const size_t size = strlen(names[i]) + sizeof(selector);
        char *text = cw_arena_alloc(&l->arena, size, 1);
        if (!text)
            return CW_E_NO_MEMORY;
        *out = text;
        for (selector_form form = BY_NOTHING; form < FORM_COUNT && !*selected; form++) {
            (void)snprintf(text, size, "%s%s", names[i], selector_of(hit, form).text);
            CW_TRY(try_spelling(l, text, hit.entry, selected));
        }
    }
    return CW_OK;
}

static void append_place(cw_hit hit, const char *spelt, size_t copies) {
    const cw_name_entry *entry = hit.entry;
    const char *name = hit.thing->spelling.name;
    cw_error_append("  (");
    if (!cw_starts_with(spelt, name))
        cw_error_append("%.64s%s, ", name, strlen(name) > 64 ? "..." : "");
    cw_error_append("unit %" PRIu32, entry->unit);
    if (entry->file)
        cw_error_append(", %.*s", MAX_PATH_SHOWN, entry->file);
    if (entry->source)
        cw_error_append(", from %.*s", MAX_PATH_SHOWN, entry->source);
    if (entry->kind == CW_NAME_VARIABLE)
        cw_error_append(", %" PRIu64 " byte%s", entry->size, cw_plural(entry->size));
    if (copies > 1)
        cw_error_append(", and %zu other unit%s", copies - 1, cw_plural(copies - 1));
    cw_error_append("%s)", entry->shares_symbol ? ", out of reach: its symbol is not unique" : "");
}

/* `*covered` is how many copies the line stands for. A name is listed whole or not at all. */
static cw_status list_one(listing *l, cw_hit hit, size_t *covered) {
    *covered = 1;
    if (l->lines == MAX_LINES || l->left_out) {
        l->left_out++;
        return CW_OK;
    }
    const char *spelt = hit.thing->spelling.signature;
    size_t selected = 0;
    if (!hit.entry->shares_symbol)
        CW_TRY(spell(l, hit, &spelt, &selected));
    else if (hit.place > 0 && l->last_listed && l->last_listed->unit == hit.entry->unit &&
             strcmp(l->last_listed->symbol, hit.entry->symbol) == 0)
        return CW_OK;
    if (strlen(cw_last_error()) + strlen(spelt) + MAX_PLACE > ROOM) {
        l->left_out++;
        return CW_OK;
    }
    cw_error_append("\n  %s", spelt);
    append_place(hit, spelt, selected);
    l->lines++;
    l->last_listed = hit.entry;
    *covered = selected ? selected : 1;
    return CW_OK;
}

static cw_status list_hits(listing *l, const cw_search *s) {
    for (size_t i = 0, covered; i < s->hits.count; i += covered)
        CW_TRY(list_one(l, s->hits.items[i], &covered));
    return CW_OK;
}

static cw_status list_copies(listing *l, const cw_thing *thing) {
    cw_hit hit = {0};
    for (size_t i = 0, covered = 0; i < thing->copy_count; i++, covered--) {
        hit = cw_hit_next(thing, i, hit);
        if (!covered)
            CW_TRY(list_one(l, hit, &covered));
    }
    return CW_OK;
}

/* ---- Nothing matched ------------------------------------------------------------------------- */

/* Explains by way of a wider search for the same name, if that finds anything. */
static cw_status explain_wider(listing *l, const cw_search *s, cw_name_kind kinds, bool *done) {
    cw_search wider;
    cw_status status = cw_search_run(&wider, l->table, s->name, kinds);
    *done = status == CW_OK && wider.hits.count > 0;
    if (*done) {
        if (kinds == s->kinds)
            cw_error_set(CW_QUOTE " selects no copy of that %s. It is in:", CW_QUOTED(s->text),
                         noun(kinds));
        else
            cw_error_set(CW_QUOTE " is a %s, not a %s:", CW_QUOTED(s->name), noun(kinds),
                         noun(s->kinds));
        l->kinds = kinds;
        status = list_hits(l, &wider);
    }
    cw_search_free(&wider);
    return status;
}

static bool lacks_template_arguments(const cw_search *s, const cw_thing *nearest) {
    return s->syntax && !cw_syntax_list(cw_syntax_last(s->syntax), CW_SYNTAX_ANGLES) &&
           cw_text_equal(cw_syntax_last(s->syntax)->text, nearest->base) &&
           nearest->base.start[nearest->base.length] == '<';
}

static cw_status explain_nothing(listing *l, const cw_search *s) {
    bool done = false;
    if (s->selector && !s->every)
        CW_TRY(explain_wider(l, s, s->kinds, &done));
    if (!done && s->kinds != CW_NAME_ANY)
        CW_TRY(explain_wider(l, s, CW_NAME_ANY ^ s->kinds, &done));
    if (done)
        return CW_OK;

    /* A symbol from another build is near to the names that it demangles to. */
    cw_spelling asked;
    CW_TRY(cw_demangle(s->name, &l->arena, &asked));
    const cw_nearest nearest = cw_name_nearest(l->table, asked.signature, s->kinds);

    cw_error_set("no %s is named " CW_QUOTE, noun(s->kinds), CW_QUOTED(s->name));
    if (nearest.count == 0)
        cw_error_append(": there are none at all");
    else if (s->refused_extern_c)
        cw_error_append(
            ". An extern \"C\" kernel takes a parameter list only if the count and sizes "
            "fit, and no C++ kernel has its name. Ask for one of:");
    else if (lacks_template_arguments(s, nearest.things[0]))
        cw_error_append(". A template needs its arguments:");
    else
        cw_error_append(". The nearest:");
    for (size_t i = 0; i < nearest.count; i++)
        CW_TRY(list_copies(l, nearest.things[i]));
    if (nearest.same_base > nearest.count)
        l->left_out += nearest.same_base - nearest.count;
    return CW_OK;
}

/* ---- Too much matched ------------------------------------------------------------------------ */

static void describe_copies(const cw_search *s) {
    const cw_hit *hits = s->hits.items;
    bool linked = false;
    for (size_t i = 0; i < s->hits.count; i++)
        linked |= hits[i].place > 0;
    const selector one = selector_of(*hits, linked ? BY_PLACE : BY_UNIT);
    const char *name = strlen(s->name) > CW_MAX_QUOTED / 4 ? "NAME" : s->name;
    cw_error_set(CW_QUOTE " has a copy in each of %zu %s. Ask for ", CW_QUOTED(s->text),
                 s->hits.count, linked ? "source files" : "units");
    if (hits->entry->kind == CW_NAME_VARIABLE)
        cw_error_append("%s@* to mean every copy, or for one, as in %s%s:", name, name, one.text);
    else
        cw_error_append("one, as in %s%s (%s@* means all of them):", name, one.text, name);
}

static void describe_excess(const cw_search *s, cw_verdict verdict) {
    if (verdict == CW_VERDICT_COPIES)
        describe_copies(s);
    else if (verdict == CW_VERDICT_SHARED)
        cw_error_set(CW_QUOTE " has copies that are linked together under one raw symbol, so the "
                              "driver cannot tell them apart. Give them different names, or move a "
                              "function's static variable out to file scope:",
                     CW_QUOTED(s->text));
    else if (verdict == CW_VERDICT_SIZES)
        cw_error_set(CW_QUOTE " has copies of different sizes, so they are not one variable. Ask "
                              "for one of:",
                     CW_QUOTED(s->text));
    else
        cw_error_set(CW_QUOTE " is ambiguous. Ask for one of:", CW_QUOTED(s->text));
}

cw_status cw_search_explain(const cw_search *search, cw_name_table *table, cw_verdict verdict) {
    listing l = {.table = table, .kinds = search->kinds};
    cw_status status;
    if (verdict == CW_VERDICT_NOTHING) {
        status = explain_nothing(&l, search);
    } else {
        describe_excess(search, verdict);
        status = list_hits(&l, search);
    }
    cw_arena_free(&l.arena);
    CW_TRY(status);

    if (l.left_out)
        cw_error_append("\nand %zu more", l.left_out);
    return verdict == CW_VERDICT_NOTHING ? CW_E_NOT_FOUND
           : verdict == CW_VERDICT_SIZES ? CW_E_MISMATCH
                                         : CW_E_AMBIGUOUS;
}
