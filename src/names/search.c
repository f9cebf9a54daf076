#include "names/search.h"

#include "base/error.h"

/* ---- Comparing two names --------------------------------------------------------------------- */

/* The ways in which a match is inexact, as bits from the least to the most serious. The match with
 * the lowest total wins. */
typedef uint32_t match_penalty;

enum {
    PENALTY_FILE = 1 << 0,       /* the selector gives only the end of a path */
    PENALTY_NOT_RAW = 1 << 1,    /* the name is not the raw symbol */
    PENALTY_SPELLING = 1 << 2,   /* the name is not the demangler's exact text */
    PENALTY_ANONYMOUS = 1 << 3,  /* `::k` for an anonymous namespace's, or the reverse */
    PENALTY_LITERAL = 1 << 4,    /* 4 for 4u */
    PENALTY_TYPE_SCOPE = 1 << 5, /* k<Vec> for k<fx::Vec> */
    PENALTY_SCOPE = 1 << 6,      /* gain for fx::gain */
    PENALTY_UNCHECKED = 1 << 7,  /* parameters were given, and the symbol has none */
    NO_MATCH = 1 << 8            /* so is any greater value */
};

/* Which parts of a symbol's path may be extern "C" functions. Such a part has no parameter list,
 * and matches any list. */
typedef enum function_parts { PARTS_NONE, PARTS_LAST, PARTS_SCOPES } function_parts;

/* NOLINTBEGIN(misc-no-recursion): no deeper than the trees */

static match_penalty compare(const cw_name_ast *asked, const cw_name_ast *found);

static match_penalty compare_children(const cw_name_ast *asked, const cw_name_ast *found) {
    match_penalty penalty = 0;
    const cw_name_ast *a = asked->first;
    const cw_name_ast *f = found->first;
    for (; a && f && penalty < NO_MATCH; a = a->next, f = f->next)
        penalty |= compare(a, f);
    return a || f ? NO_MATCH : penalty;
}

/* Template arguments must be given. Parameters may be left out, and then any overload matches. */
static match_penalty compare_parts(const cw_name_ast *asked, const cw_name_ast *found,
                                   bool is_function) {
    if (!cw_text_equal(asked->text, found->text))
        return NO_MATCH;
    const cw_name_ast *a = cw_name_ast_list(asked, CW_AST_ANGLES);
    const cw_name_ast *f = cw_name_ast_list(found, CW_AST_ANGLES);
    const match_penalty penalty = a && f ? compare(a, f) : a || f ? NO_MATCH : 0;

    a = cw_name_ast_list(asked, CW_AST_PARENS);
    f = cw_name_ast_list(found, CW_AST_PARENS);
    if (!a || penalty >= NO_MATCH)
        return penalty;
    return penalty | (f ? compare(a, f) : is_function ? PENALTY_UNCHECKED : NO_MATCH);
}

/* The last parts must match, and the scopes asked for must be a subsequence of those found. */
static match_penalty compare_paths(const cw_name_ast *asked, const cw_name_ast *found,
                                   function_parts functions, match_penalty skipped_scope) {
    match_penalty penalty = 0;
    const cw_name_ast *a = asked->first;
    const cw_name_ast *f = found->first;
    for (; f->next; f = f->next) {
        const match_penalty scope =
            a->next ? compare_parts(a, f, functions == PARTS_SCOPES) : NO_MATCH;
        if (scope < NO_MATCH) {
            penalty |= scope;
            a = a->next;
        } else {
            penalty |= asked->rooted ? NO_MATCH : skipped_scope;
        }
    }
    return a->next ? NO_MATCH : penalty | compare_parts(a, f, functions == PARTS_LAST);
}

/* Only the value counts, unless both are cast to enums and those differ. */
static match_penalty compare_numbers(const cw_name_ast *asked, const cw_name_ast *found) {
    if (asked->value != found->value || asked->negative != found->negative)
        return NO_MATCH;
    const match_penalty type = compare(asked->first, found->first);
    const bool enums = asked->first->kind == CW_AST_PATH && found->first->kind == CW_AST_PATH;
    return type < NO_MATCH || enums ? type : PENALTY_LITERAL;
}

/* The function or variable named by a template argument such as `&table`, `&(step(int))` or
 * `step`. */
typedef struct address {
    const cw_name_ast *path; /* NULL if the argument is something else */
    const cw_name_ast *params;
    bool has_ampersand;
} address;

static address address_in(const cw_name_ast *term) {
    const bool has_ampersand = cw_name_ast_is_sign(term->first, '&');
    const cw_name_ast *at = has_ampersand ? term->first->next : term->first;
    if (at && at->kind == CW_AST_PARENS && !at->next && at->first && !at->first->next)
        at = at->first->first;
    if (!at || at->kind != CW_AST_PATH ||
        (at->next && (at->next->kind != CW_AST_PARENS || at->next->next)))
        return (address){0};
    return (address){at, at->next, has_ampersand};
}

/* The source may leave out the & of a function or an array, and never gives the parameters. */
static match_penalty compare_addresses(address asked, address found) {
    if (!asked.path)
        return NO_MATCH;
    const match_penalty penalty =
        compare(asked.path, found.path) | (asked.has_ampersand ? 0 : PENALTY_LITERAL);
    return asked.params && found.params ? penalty | compare(asked.params, found.params) : penalty;
}

static bool is_word(const cw_name_ast *node, const char *word) {
    return node && node->kind == CW_AST_PATH && !node->first->next &&
           cw_text_is(node->first->text, word);
}

/* The demangler spells nullptr as "decltype(nullptr)", or as a cast such as "(int*)0". */
static bool is_null(const cw_name_ast *term) {
    const cw_name_ast *first = term->first;
    const cw_name_ast *second = first->next;
    if (!second || second->next)
        return false;
    if (is_word(first, "decltype"))
        return second->first && is_word(second->first->first, "nullptr");
    return first->kind == CW_AST_PARENS && second->kind == CW_AST_NUMBER && !second->value;
}

static match_penalty compare_terms(const cw_name_ast *asked, const cw_name_ast *found) {
    const address target = address_in(found);
    if (target.has_ampersand)
        return compare_addresses(address_in(asked), target);
    if (is_word(asked->first, "nullptr") && !asked->first->next && is_null(found))
        return found->first->kind == CW_AST_PARENS ? PENALTY_LITERAL : 0;
    return compare_children(asked, found);
}

static match_penalty compare(const cw_name_ast *asked, const cw_name_ast *found) {
    if (asked->kind != found->kind || asked->qualifiers != found->qualifiers)
        return NO_MATCH;
    if (asked->kind == CW_AST_PATH)
        return compare_paths(asked, found, PARTS_NONE, PENALTY_TYPE_SCOPE);
    if (asked->kind == CW_AST_TERM)
        return compare_terms(asked, found);
    if (asked->kind == CW_AST_NUMBER)
        return compare_numbers(asked, found);
    if (asked->value != found->value || !cw_text_equal(asked->text, found->text))
        return NO_MATCH;
    return compare_children(asked, found);
}

/* NOLINTEND(misc-no-recursion) */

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
static bool matches_layout(const cw_name_ast *asked, const cw_name_entry *kernel) {
    const cw_name_ast *term = cw_name_ast_list(cw_name_ast_last(asked), CW_AST_PARENS)->first;
    for (uint32_t i = 0; i < kernel->param_count; i++, term = term->next)
        if (!term || (size_of(term) && size_of(term) != kernel->params[i].size))
            return false;
    return !term;
}

/* ---- Parsing the query ----------------------------------------------------------------------- */

static bool has_symbol(const cw_name_entity *entity, const char *symbol) {
    for (size_t i = 0; i < entity->copy_count; i++)
        if (strcmp(entity->copies[i]->symbol, symbol) == 0)
            return true;
    return false;
}

static bool has_spelling(const cw_name_entity *entity, const char *name) {
    return strcmp(entity->spelling.name, name) == 0 ||
           strcmp(entity->spelling.signature, name) == 0;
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
        return cw_fail(CW_E_INVALID, CW_QUOTE " needs *, a unit's number or a file after the @",
                       CW_QUOTED(s->text));
    s->every = at && strcmp(s->selector, "*") == 0;
    return CW_OK;
}

/* Any raw symbol, and anything that cw_demangle prints, is accepted even if it cannot be parsed. */
static cw_status parse_name(cw_name_search *s, const cw_name_table *table) {
    char *plain = cw_arena_string(&s->arena, s->name);
    if (!plain)
        return CW_E_NO_MEMORY;
    cw_spelling decorations = {0};
    cw_undecorate(plain, &decorations);
    s->anonymous = decorations.anonymous;

    cw_name_problem problem;
    const cw_status status = cw_name_parse(plain, &s->arena, &s->syntax, &problem);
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

/* ---- Finding the best matches ---------------------------------------------------------------- */

static match_penalty match_path(const char *path, const char *selector) {
    if (!path || strlen(path) < strlen(selector))
        return NO_MATCH;
    const char *tail = path + strlen(path) - strlen(selector);
    if (strcmp(tail, selector) != 0)
        return NO_MATCH;
    return tail == path ? 0 : tail[-1] == '/' ? PENALTY_FILE : NO_MATCH;
}

/* Whether the selector is "2" or "2.1". */
static bool is_numbered(const char *selector) {
    static const char digits[] = "0123456789";
    const char *end = selector + strspn(selector, digits);
    if (end != selector && *end == '.' && cw_is_digit(end[1]))
        end += 1 + strspn(end + 1, digits);
    return !*end;
}

static match_penalty match_selector(const cw_name_search *s, const cw_name_entry *entry) {
    if (!s->selector || s->every)
        return 0;
    if (is_numbered(s->selector)) {
        char *end;
        const bool fits = strtoull(s->selector, &end, 10) == entry->unit &&
                          (!*end || strtoull(end + 1, NULL, 10) == entry->ordinal);
        return fits ? 0 : NO_MATCH;
    }
    const match_penalty file = match_path(entry->file, s->selector);
    const match_penalty source = match_path(entry->source, s->selector);
    const match_penalty path = file < source ? file : source;
    if (path == NO_MATCH && cw_module_id_is_of(cw_module_id_of(entry->symbol), s->selector))
        return PENALTY_FILE;
    return path;
}

static function_parts function_parts_of(const cw_name_entity *entity) {
    if (entity->kind == CW_NAME_KERNEL)
        return strchr(entity->spelling.signature, '(') ? PARTS_NONE : PARTS_LAST;
    return strstr(entity->copies[0]->symbol, "_ZZ") ? PARTS_SCOPES : PARTS_NONE;
}

/* `base` is the base name of the query. */
static cw_status match_name(const cw_name_search *s, cw_text base, cw_name_table *table,
                            cw_name_entity *entity, match_penalty *out) {
    *out = NO_MATCH;
    if (has_spelling(entity, s->name)) {
        /* A static `dt` has the symbol "dt" in some units and a mangled one in others. All
         * match. */
        *out = has_symbol(entity, s->name) ? 0 : PENALTY_NOT_RAW;
        return CW_OK;
    }
    if (!s->syntax || !cw_text_equal(base, entity->base))
        return CW_OK;
    CW_TRY(cw_name_entity_parse(table, entity));
    if (!entity->syntax)
        return CW_OK;
    *out = PENALTY_SPELLING |
           compare_paths(s->syntax, entity->syntax, function_parts_of(entity), PENALTY_SCOPE);
    if ((s->anonymous || s->syntax->rooted) && s->anonymous != entity->spelling.anonymous)
        *out |= PENALTY_ANONYMOUS;
    return CW_OK;
}

/* Whether the query's parameter list, which an extern "C" symbol cannot confirm, rules it out. */
static bool rejects_parameters(cw_name_search *s, const cw_name_table *table,
                               const cw_name_entry *entry) {
    if (s->cpp_overload == CW_OVERLOAD_UNKNOWN)
        s->cpp_overload = has_cpp_overload(table, s->syntax) ? CW_OVERLOAD_SOME : CW_OVERLOAD_NONE;
    const bool refused = s->cpp_overload == CW_OVERLOAD_SOME ||
                         (entry->kind == CW_NAME_KERNEL && !matches_layout(s->syntax, entry));
    s->refused_extern_c |= refused;
    return refused;
}

static cw_status collect_hits(cw_name_search *s, cw_name_table *table) {
    const cw_text base = s->syntax ? cw_name_ast_last(s->syntax)->text : (cw_text){0};
    match_penalty best = NO_MATCH - 1;
    for (size_t t = 0; t < table->entities.count; t++) {
        cw_name_entity *entity = &table->entities.items[t];
        if (!(entity->kind & s->kinds))
            continue;
        match_penalty name;
        CW_TRY(match_name(s, base, table, entity, &name));

        for (size_t c = 0; c < entity->copy_count; c++) {
            const cw_name_entry *copy = entity->copies[c];
            match_penalty penalty = strcmp(copy->symbol, s->name) == 0 ? 0 : name;
            if (penalty <= best)
                penalty |= match_selector(s, copy);
            if (penalty > best ||
                (penalty & PENALTY_UNCHECKED && rejects_parameters(s, table, copy)))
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
    CW_TRY(parse_name(search, table));
    return collect_hits(search, table);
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
