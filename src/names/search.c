#include "names/search.h"

#include "base/error.h"
#include "names/extern_c.h"
#include "names/module_id.h"

/* ---- What was asked -------------------------------------------------------------------------- */

static bool has_symbol(const cw_thing *thing, const char *symbol) {
    for (size_t i = 0; i < thing->copy_count; i++)
        if (strcmp(thing->copies[i]->symbol, symbol) == 0)
            return true;
    return false;
}

static bool is_spelt(const cw_thing *thing, const char *name) {
    return strcmp(thing->spelling.name, name) == 0 || strcmp(thing->spelling.signature, name) == 0;
}

static char *copy_trimmed(cw_arena *arena, const char *start, const char *end) {
    while (start < end && cw_is_space(*start))
        start++;
    while (start < end && cw_is_space(end[-1]))
        end--;
    return cw_arena_text(arena, start, (size_t)(end - start));
}

/* A path may hold an @ and a C++ name cannot, so the selector starts at the first. But a symbol can
 * hold anything: if one is known that runs to the end, or to the last @, it is taken whole. */
static cw_status split_selector(cw_search *s, const cw_name_table *table) {
    const char *end = s->text + strlen(s->text);
    const char *at = strrchr(s->text, '@');
    s->name = cw_arena_text(&s->arena, s->text, (size_t)((at ? at : end) - s->text));
    if (!s->name)
        return CW_E_NO_MEMORY;
    if (at && cw_name_table_knows(table, s->text)) {
        s->name = s->text;
        return CW_OK;
    }
    if (!cw_name_table_knows(table, s->name)) {
        at = strchr(s->text, '@');
        s->name = copy_trimmed(&s->arena, s->text, at ? at : end);
    }
    s->selector = at ? copy_trimmed(&s->arena, at + 1, end) : NULL;
    if (!s->name || (at && !s->selector))
        return CW_E_NO_MEMORY;
    if (at && !*s->selector)
        return cw_fail(CW_E_INVALID, CW_QUOTE " needs *, a unit's number or a file after the @",
                       CW_QUOTED(s->text));
    s->every = at && strcmp(s->selector, "*") == 0;
    return CW_OK;
}

/* What a file holds, or cw_demangle prints, can be asked for however odd it is. */
static cw_status parse_name(cw_search *s, const cw_name_table *table) {
    char *plain = cw_arena_string(&s->arena, s->name);
    if (!plain)
        return CW_E_NO_MEMORY;
    cw_spelling decorations = {0};
    cw_undecorate(plain, &decorations);
    s->anonymous = decorations.anonymous;

    cw_syntax_problem problem;
    const cw_status status = cw_syntax_parse(plain, &s->arena, &s->syntax, &problem);
    if (status == CW_OK || status == CW_E_NO_MEMORY)
        return status;
    /* PTX lets an identifier start with %, and compilers put dots in those they make. */
    if (cw_name_table_knows(table, s->name))
        return CW_OK;
    cw_error_set(CW_QUOTE " cannot be read as a name: %s", CW_QUOTED(s->name), problem.what);
    if (*problem.where)
        cw_error_append(", at \"%.40s%s\"", problem.where, strlen(problem.where) > 40 ? "..." : "");
    return status;
}

/* ---- What fits ------------------------------------------------------------------------------- */

static cw_misfit fit_path(const char *path, const char *selector) {
    if (!path || strlen(path) < strlen(selector))
        return CW_NO_MATCH;
    const char *tail = path + strlen(path) - strlen(selector);
    if (strcmp(tail, selector) != 0)
        return CW_NO_MATCH;
    return tail == path ? 0 : tail[-1] == '/' ? CW_MISFIT_FILE : CW_NO_MATCH;
}

/* Whether the selector is "2" or "2.1". */
static bool is_numbered(const char *selector) {
    static const char digits[] = "0123456789";
    const char *end = selector + strspn(selector, digits);
    if (end != selector && *end == '.' && cw_is_digit(end[1]))
        end += 1 + strspn(end + 1, digits);
    return !*end;
}

static cw_misfit fit_selector(const cw_search *s, cw_hit hit) {
    const cw_name_entry *entry = hit.entry;
    if (!s->selector || s->every)
        return 0;
    if (is_numbered(s->selector)) {
        char *end;
        const bool fits = strtoull(s->selector, &end, 10) == entry->unit &&
                          (!*end || strtoull(end + 1, NULL, 10) == hit.place);
        return fits ? 0 : CW_NO_MATCH;
    }
    const cw_misfit file = fit_path(entry->file, s->selector);
    const cw_misfit source = fit_path(entry->source, s->selector);
    const cw_misfit path = file < source ? file : source;
    if (path == CW_NO_MATCH && cw_module_id_is_of(cw_module_id_of(entry->symbol), s->selector))
        return CW_MISFIT_FILE;
    return path;
}

cw_hit cw_hit_next(const cw_thing *thing, size_t copy, cw_hit previous) {
    const cw_name_entry *entry = thing->copies[copy];
    const bool same_unit = copy > 0 && previous.entry->unit == entry->unit;
    return (cw_hit){thing, entry, same_unit ? previous.place + 1 : 0};
}

static cw_function_parts function_parts(const cw_thing *thing) {
    if (thing->kind == CW_NAME_KERNEL)
        return strchr(thing->spelling.signature, '(') ? CW_PARTS_NONE : CW_PARTS_LAST;
    return strstr(thing->copies[0]->symbol, "_ZZ") ? CW_PARTS_SCOPES : CW_PARTS_NONE;
}

/* `base` is that of the name asked for. */
static cw_status fit_name(const cw_search *s, cw_text base, cw_name_table *table, cw_thing *thing,
                          cw_misfit *out) {
    *out = CW_NO_MATCH;
    if (is_spelt(thing, s->name)) {
        /* A static `dt` is its own symbol in some units and not in others: all are meant. */
        *out = has_symbol(thing, s->name) ? 0 : CW_MISFIT_NOT_RAW;
        return CW_OK;
    }
    if (!s->syntax || !cw_text_equal(base, thing->base))
        return CW_OK;
    CW_TRY(cw_thing_parse(table, thing));
    if (!thing->syntax)
        return CW_OK;
    *out = CW_MISFIT_SPELLING | cw_syntax_compare(s->syntax, thing->syntax, function_parts(thing));
    if ((s->anonymous || s->syntax->rooted) && s->anonymous != thing->spelling.anonymous)
        *out |= CW_MISFIT_ANONYMOUS;
    return CW_OK;
}

/* Whether a list of parameters, which an extern "C" symbol cannot confirm, rules it out. */
static bool refuses_list(cw_search *s, const cw_name_table *table, const cw_name_entry *entry) {
    if (s->namesake == CW_NAMESAKE_UNKNOWN)
        s->namesake = cw_has_cpp_namesake(table, s->syntax) ? CW_NAMESAKE_SOME : CW_NAMESAKE_NONE;
    const bool refused = s->namesake == CW_NAMESAKE_SOME ||
                         (entry->kind == CW_NAME_KERNEL && !cw_fits_layout(s->syntax, entry));
    s->refused_extern_c |= refused;
    return refused;
}

static cw_status collect_hits(cw_search *s, cw_name_table *table) {
    const cw_text base = s->syntax ? cw_syntax_last(s->syntax)->text : (cw_text){0};
    cw_misfit best = CW_NO_MATCH - 1;
    for (size_t t = 0; t < table->things.count; t++) {
        cw_thing *thing = &table->things.items[t];
        if (!(thing->kind & s->kinds))
            continue;
        cw_misfit name;
        CW_TRY(fit_name(s, base, table, thing, &name));

        cw_hit hit = {0};
        for (size_t c = 0; c < thing->copy_count; c++) {
            hit = cw_hit_next(thing, c, hit);
            cw_misfit misfit = strcmp(hit.entry->symbol, s->name) == 0 ? 0 : name;
            if (misfit <= best)
                misfit |= fit_selector(s, hit);
            if (misfit > best ||
                (misfit & CW_MISFIT_UNCHECKED && refuses_list(s, table, hit.entry)))
                continue;
            if (misfit < best)
                s->hits.count = 0;
            best = misfit;
            CW_TRY(cw_vec_push(&s->hits, hit));
        }
    }
    return CW_OK;
}

cw_status cw_search_run(cw_search *search, cw_name_table *table, const char *text,
                        cw_name_kind kinds) {
    *search = (cw_search){.text = text, .kinds = kinds};
    CW_TRY(split_selector(search, table));
    CW_TRY(parse_name(search, table));
    return collect_hits(search, table);
}

void cw_search_free(cw_search *search) {
    cw_vec_free(&search->hits);
    cw_arena_free(&search->arena);
}

/* ---- Whether that is an answer --------------------------------------------------------------- */

/* By the one-definition rule, every unit's instance of a template kernel does the same. That
 * rule does not reach a static one, which only its linkage marks in a whole program. */
static bool any_copy_serves(const cw_search *s) {
    const cw_hit *first = s->hits.items;
    const cw_spelling *spelling = &first->thing->spelling;
    const char *last_angle = strrchr(spelling->name, '>');
    if (first->thing->kind != CW_NAME_KERNEL || spelling->internal || !last_angle || last_angle[1])
        return false;
    for (size_t i = 0; i < s->hits.count; i++)
        if (s->hits.items[i].entry->local ||
            strcmp(s->hits.items[i].entry->symbol, first->entry->symbol) != 0)
            return false;
    return true;
}

cw_verdict cw_search_verdict(const cw_search *search) {
    const cw_hit *hits = search->hits.items;
    const size_t count = search->hits.count;
    if (count == 0)
        return CW_VERDICT_NOTHING;
    if (hits[0].thing != hits[count - 1].thing)
        return CW_VERDICT_THINGS;
    for (size_t i = 0; i < count; i++)
        if (hits[i].entry->shares_symbol)
            return CW_VERDICT_SHARED;
    if (!search->every)
        return count == 1 || any_copy_serves(search) ? CW_VERDICT_FOUND : CW_VERDICT_COPIES;
    for (size_t i = 1; i < count; i++)
        if (hits[0].thing->kind == CW_NAME_VARIABLE && hits[i].entry->size != hits[0].entry->size)
            return CW_VERDICT_SIZES;
    return CW_VERDICT_FOUND;
}
