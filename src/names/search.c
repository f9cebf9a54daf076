#include "names/search.h"

#include "base/error.h"

/* ---- Parameter lists for extern "C" kernels, whose symbols have none ------------------------- */

/* Whether a C++ kernel has the name of the last function in `asked` that has a parameter list. If
 * so, a list that does not match that kernel is probably a mistake. */
static bool has_cpp_overload(const cw_name_table *table, const cw_name_ast *asked) {
    const cw_name_ast *function = NULL;
    for (const cw_name_ast *part = asked->first; part; part = part->next)
        if (cw_name_ast_list(part, CW_AST_PARENS))
            function = part;

    /* The symbol does not show its namespace, so a kernel in any could be its overload. */
    for (size_t i = 0; function && i < table->entities.count; i++) {
        const cw_name_entity *entity = &table->entities.items[i];
        if (entity->kind == CW_NAME_KERNEL && cw_text_equal(entity->base, function->text) &&
            strchr(entity->spelling.signature, '(') &&
            (!asked->rooted || entity->base.start == entity->spelling.name))
            return true;
    }
    return false;
}

/* Returns 0 if the size is not known. */
static uint32_t size_of_builtin(uint64_t type) {
    if (type & CW_SPEC_DOUBLE)
        return type & CW_SPEC_LONG ? 0 : 8;
    if (type & CW_SPEC_INT128)
        return 16;
    if (type & CW_SPEC_LONG)
        return 8;
    if (type & CW_SPEC_SHORT)
        return 2;
    if (type & (CW_SPEC_CHAR | CW_SPEC_BOOL))
        return 1;
    return type & (CW_SPEC_INT | CW_SPEC_FLOAT) ? 4 : 0;
}

static uint32_t size_of(const cw_name_ast *term) {
    const cw_name_ast *last = cw_name_ast_last(term);
    if (cw_name_ast_is_sign(last, '*') || cw_name_ast_is_sign(last, '&'))
        return 8;
    return last == term->first && last->kind == CW_AST_BUILTIN ? size_of_builtin(last->value) : 0;
}

/* Whether the list that ends `asked` has as many parameters as `kernel`, with the same sizes where
 * the size of a type is known. */
static bool matches_layout(const cw_name_ast *asked, const cw_name_entry *kernel, bool loose) {
    const cw_name_ast *term = cw_name_ast_list(cw_name_ast_last(asked), CW_AST_PARENS)->first;
    uint32_t count = 0;
    for (; term; count++, term = term->next) {
        if (loose && cw_is_ellipsis(term) && !term->next)
            return true;
        if (count == kernel->param_count ||
            (size_of(term) && size_of(term) != kernel->params[count].size))
            return false;
    }
    return count == kernel->param_count;
}

/* ---- Parsing the query ----------------------------------------------------------------------- */

static bool has_symbol(const cw_name_entity *entity, const char *symbol) {
    for (size_t i = 0; i < entity->copy_count; i++)
        if (strcmp(entity->copies[i]->symbol, symbol) == 0)
            return true;
    return false;
}

static char *copy_trimmed(cw_arena *arena, const char *start, const char *end) {
    while (start < end && cw_is_space(*start))
        start++;
    while (start < end && cw_is_space(end[-1]))
        end--;
    return cw_arena_text(arena, start, (size_t)(end - start));
}

/* A path may contain an @ and a C++ name cannot, so the selector starts at the first @. A raw
 * symbol can contain anything, though: a known one that runs to the end, or to the last @, is kept
 * whole. */
static cw_status split_selector(cw_name_search *s, const cw_name_table *table) {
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
        return cw_fail(CW_E_INVALID, "\"%s\" needs *, a unit's number or a file after the @",
                       cw_shortened(s->text).text);
    s->every = at && strcmp(s->selector, "*") == 0;
    return CW_OK;
}

/* Leaves `s->syntax` NULL, and says why, if the name cannot be parsed. */
static cw_status parse_name(cw_name_search *s, cw_name_problem *problem) {
    char *plain = cw_arena_string(&s->arena, s->name);
    if (!plain)
        return CW_E_NO_MEMORY;
    cw_spelling decorations = {0};
    cw_undecorate(plain, &decorations);
    s->anonymous = decorations.anonymous;
    return cw_name_parse(plain, &s->arena, &s->syntax, problem);
}

static cw_status fail_to_parse(const cw_name_search *s, cw_status status, cw_name_problem problem) {
    cw_error_set("\"%s\" cannot be read as a name: %s", cw_shortened(s->name).text, problem.what);
    if (*problem.where)
        cw_error_append(", at \"%.40s%s\"", problem.where, strlen(problem.where) > 40 ? "..." : "");
    return status;
}

/* ---- Finding the best matches ---------------------------------------------------------------- */

static cw_penalty match_path(const char *path, const char *selector) {
    if (!path || strlen(path) < strlen(selector))
        return CW_NO_MATCH;
    const char *tail = path + strlen(path) - strlen(selector);
    if (strcmp(tail, selector) != 0)
        return CW_NO_MATCH;
    return tail == path ? 0 : tail[-1] == '/' ? CW_PENALTY_FILE : CW_NO_MATCH;
}

/* Whether the selector is "2" or "2.1". */
static bool is_numbered(const char *selector) {
    static const char digits[] = "0123456789";
    const char *end = selector + strspn(selector, digits);
    if (end != selector && *end == '.' && cw_is_digit(end[1]))
        end += 1 + strspn(end + 1, digits);
    return !*end;
}

static cw_penalty match_selector(const cw_name_search *s, const cw_name_entry *entry) {
    if (!s->selector || s->every)
        return 0;
    if (is_numbered(s->selector)) {
        char *end;
        const bool fits = strtoull(s->selector, &end, 10) == entry->unit &&
                          (!*end || strtoull(end + 1, NULL, 10) == entry->ordinal);
        return fits ? 0 : CW_NO_MATCH;
    }
    const cw_penalty file = match_path(entry->file, s->selector);
    const cw_penalty source = match_path(entry->source, s->selector);
    const cw_penalty path = file < source ? file : source;
    if (path == CW_NO_MATCH && cw_module_id_is_of(cw_module_id_of(entry->symbol), s->selector))
        return CW_PENALTY_FILE;
    return path;
}

static cw_function_parts function_parts_of(const cw_name_entity *entity) {
    if (entity->kind == CW_NAME_KERNEL)
        return strchr(entity->spelling.signature, '(') ? CW_PARTS_NONE : CW_PARTS_LAST;
    return strstr(entity->copies[0]->symbol, "_ZZ") ? CW_PARTS_SCOPES : CW_PARTS_NONE;
}

static cw_status match_spelling(cw_name_search *s, cw_name_table *table, cw_name_entity *entity,
                                cw_penalty *out) {
    *out = CW_NO_MATCH;
    if (strcmp(entity->spelling.name, s->name) == 0 ||
        strcmp(entity->spelling.signature, s->name) == 0) {
        /* A static `dt` has the symbol "dt" in some units and a mangled one in others. All
         * match. */
        *out = has_symbol(entity, s->name) ? 0 : CW_PENALTY_NOT_RAW;
        return CW_OK;
    }
    if (!s->syntax || !cw_text_equal(s->base, entity->base))
        return CW_OK;
    CW_TRY(cw_name_entity_parse(table, entity));
    if (!entity->syntax)
        return CW_OK;
    *out = CW_PENALTY_SPELLING |
           cw_compare_names(&s->comparison, s->syntax, entity->syntax, function_parts_of(entity));
    if ((s->anonymous || s->syntax->rooted) && s->anonymous != entity->spelling.anonymous)
        *out |= CW_PENALTY_ANONYMOUS;
    return CW_OK;
}

/* A Rust name on its own may be a keyword to the parser, as for imaging::double. */
static bool is_end_of_path(const char *name, const char *path) {
    const size_t length = strlen(name);
    const size_t whole = strlen(path);
    return whole > length + 2 && cw_starts_with(path + whole - length - 2, "::") &&
           strcmp(path + whole - length, name) == 0;
}

static cw_status match_name(cw_name_search *s, cw_name_table *table, cw_name_entity *entity,
                            cw_penalty *out) {
    if (!entity->with_hash)
        return match_spelling(s, table, entity, out);
    if (!s->comparison.loose)
        return match_spelling(s, table, entity->with_hash, out);
    CW_TRY(match_spelling(s, table, entity, out));
    if (*out >= CW_NO_MATCH && is_end_of_path(s->name, entity->spelling.name))
        *out = CW_PENALTY_SPELLING | CW_PENALTY_SCOPE;
    return CW_OK;
}

/* Whether the query's parameter list, which an extern "C" symbol cannot confirm, rules it out. */
static bool rejects_parameters(cw_name_search *s, const cw_name_table *table,
                               const cw_name_entry *entry) {
    if (s->cpp_overload == CW_OVERLOAD_UNKNOWN)
        s->cpp_overload = has_cpp_overload(table, s->syntax) ? CW_OVERLOAD_SOME : CW_OVERLOAD_NONE;
    const bool refused =
        s->cpp_overload == CW_OVERLOAD_SOME ||
        (entry->kind == CW_NAME_KERNEL && !matches_layout(s->syntax, entry, s->comparison.loose));
    s->refused_extern_c |= refused;
    return refused;
}

static cw_status collect_hits(cw_name_search *s, cw_name_table *table) {
    cw_penalty best = CW_NO_MATCH - 1;
    for (size_t t = 0; t < table->entities.count; t++) {
        cw_name_entity *entity = &table->entities.items[t];
        if (!(entity->kind & s->kinds))
            continue;
        cw_penalty name;
        CW_TRY(match_name(s, table, entity, &name));

        for (size_t c = 0; c < entity->copy_count; c++) {
            const cw_name_entry *copy = entity->copies[c];
            cw_penalty penalty = strcmp(copy->symbol, s->name) == 0 ? 0 : name;
            if (penalty <= best)
                penalty |= match_selector(s, copy);
            if (penalty > best ||
                (penalty & CW_PENALTY_UNCHECKED && rejects_parameters(s, table, copy)))
                continue;
            if (penalty < best)
                s->hits.count = 0;
            best = penalty;
            CW_TRY(cw_vec_push(&s->hits, copy));
        }
    }
    return CW_OK;
}

cw_status cw_name_search_run(cw_name_search *search, cw_name_table *table, const char *text,
                             cw_name_kind kinds) {
    *search = (cw_name_search){.text = text, .kinds = kinds};
    CW_TRY(split_selector(search, table));
    cw_name_problem problem;
    const cw_status parsed = parse_name(search, &problem);
    if (parsed == CW_E_NO_MEMORY)
        return parsed;
    if (search->syntax)
        search->base = cw_name_ast_last(search->syntax)->text;

    CW_TRY(collect_hits(search, table));
    if (search->hits.count == 0) {
        search->comparison = (cw_comparison){.loose = true};
        CW_TRY(collect_hits(search, table));
    }
    /* Any raw symbol, and anything that cw_demangle prints, is accepted even if it cannot be
     * parsed. PTX lets an identifier start with %, and compilers put dots in those they make. */
    if (parsed == CW_OK || search->hits.count > 0 || cw_name_table_knows(table, search->name))
        return CW_OK;
    return fail_to_parse(search, parsed, problem);
}

void cw_name_search_free(cw_name_search *search) {
    cw_vec_free(&search->hits);
    cw_arena_free(&search->arena);
}

/* ---- Whether the matches are an answer ------------------------------------------------------- */

/* By the one-definition rule, every unit's instance of a template kernel does the same. The rule
 * does not cover a static template, which in whole-program code is marked only by its linkage. */
static bool copies_are_equivalent(const cw_name_search *s) {
    const cw_name_entry *first = s->hits.items[0];
    const cw_spelling *spelling = &first->entity->spelling;
    const char *last_angle = strrchr(spelling->name, '>');
    if (first->kind != CW_NAME_KERNEL || spelling->internal || !last_angle || last_angle[1])
        return false;
    for (size_t i = 0; i < s->hits.count; i++)
        if (s->hits.items[i]->local || strcmp(s->hits.items[i]->symbol, first->symbol) != 0)
            return false;
    return true;
}

cw_name_outcome cw_name_search_outcome(const cw_name_search *search) {
    const cw_name_entry *const *hits = search->hits.items;
    const size_t count = search->hits.count;
    if (count == 0)
        return CW_LOOKUP_NOTHING;
    if (hits[0]->entity != hits[count - 1]->entity)
        return CW_LOOKUP_ENTITIES;
    for (size_t i = 0; i < count; i++)
        if (hits[i]->shares_symbol)
            return CW_LOOKUP_SHARED;
    if (!search->every)
        return count == 1 || copies_are_equivalent(search) ? CW_LOOKUP_FOUND : CW_LOOKUP_COPIES;
    for (size_t i = 1; i < count; i++)
        if (hits[0]->kind == CW_NAME_VARIABLE && hits[i]->size != hits[0]->size)
            return CW_LOOKUP_SIZES;
    return CW_LOOKUP_FOUND;
}
