#include "names/compare.h"

/* NOLINTBEGIN(misc-no-recursion): no deeper than the trees */

static cw_misfit compare(const cw_syntax *asked, const cw_syntax *found);

static cw_misfit compare_children(const cw_syntax *asked, const cw_syntax *found) {
    cw_misfit misfit = 0;
    const cw_syntax *a = asked->first;
    const cw_syntax *f = found->first;
    for (; a && f && misfit < CW_NO_MATCH; a = a->next, f = f->next)
        misfit |= compare(a, f);
    return a || f ? CW_NO_MATCH : misfit;
}

/* Template arguments must be given. Parameters may be left out, and then any overload fits. */
static cw_misfit compare_parts(const cw_syntax *asked, const cw_syntax *found, bool is_function) {
    if (!cw_text_equal(asked->text, found->text))
        return CW_NO_MATCH;
    const cw_syntax *a = cw_syntax_list(asked, CW_SYNTAX_ANGLES);
    const cw_syntax *f = cw_syntax_list(found, CW_SYNTAX_ANGLES);
    const cw_misfit misfit = a && f ? compare(a, f) : a || f ? CW_NO_MATCH : 0;

    a = cw_syntax_list(asked, CW_SYNTAX_PARENS);
    f = cw_syntax_list(found, CW_SYNTAX_PARENS);
    if (!a || misfit >= CW_NO_MATCH)
        return misfit;
    return misfit | (f ? compare(a, f) : is_function ? CW_MISFIT_UNCHECKED : CW_NO_MATCH);
}

/* The last parts must fit, and the scopes asked for must be a subsequence of those found. */
static cw_misfit compare_paths(const cw_syntax *asked, const cw_syntax *found,
                               cw_function_parts functions, cw_misfit skipped_scope) {
    cw_misfit misfit = 0;
    const cw_syntax *a = asked->first;
    const cw_syntax *f = found->first;
    for (; f->next; f = f->next) {
        const cw_misfit scope =
            a->next ? compare_parts(a, f, functions == CW_PARTS_SCOPES) : CW_NO_MATCH;
        if (scope < CW_NO_MATCH) {
            misfit |= scope;
            a = a->next;
        } else {
            misfit |= asked->rooted ? CW_NO_MATCH : skipped_scope;
        }
    }
    return a->next ? CW_NO_MATCH : misfit | compare_parts(a, f, functions == CW_PARTS_LAST);
}

/* Only the value counts, unless both are cast to enums and those differ. */
static cw_misfit compare_numbers(const cw_syntax *asked, const cw_syntax *found) {
    if (asked->value != found->value || asked->negative != found->negative)
        return CW_NO_MATCH;
    const cw_misfit type = compare(asked->first, found->first);
    const bool enums = asked->first->kind == CW_SYNTAX_PATH && found->first->kind == CW_SYNTAX_PATH;
    return type < CW_NO_MATCH || enums ? type : CW_MISFIT_LITERAL;
}

/* What an argument such as `&table`, `&(step(int))` or `step` names. */
typedef struct address {
    const cw_syntax *path; /* NULL if the argument is something else */
    const cw_syntax *params;
    bool has_sign;
} address;

static address address_in(const cw_syntax *term) {
    const bool has_sign = cw_syntax_is_sign(term->first, '&');
    const cw_syntax *at = has_sign ? term->first->next : term->first;
    if (at && at->kind == CW_SYNTAX_PARENS && !at->next && at->first && !at->first->next)
        at = at->first->first;
    if (!at || at->kind != CW_SYNTAX_PATH ||
        (at->next && (at->next->kind != CW_SYNTAX_PARENS || at->next->next)))
        return (address){0};
    return (address){at, at->next, has_sign};
}

/* The source may leave out the & of a function or an array, and never gives the parameters. */
static cw_misfit compare_addresses(address asked, address found) {
    if (!asked.path)
        return CW_NO_MATCH;
    const cw_misfit misfit =
        compare(asked.path, found.path) | (asked.has_sign ? 0 : CW_MISFIT_LITERAL);
    return asked.params && found.params ? misfit | compare(asked.params, found.params) : misfit;
}

static bool is_word(const cw_syntax *node, const char *word) {
    return node && node->kind == CW_SYNTAX_PATH && !node->first->next &&
           cw_text_is(node->first->text, word);
}

/* The demangler spells nullptr as "decltype(nullptr)", or as a cast such as "(int*)0". */
static bool is_null(const cw_syntax *term) {
    const cw_syntax *first = term->first;
    const cw_syntax *second = first->next;
    if (!second || second->next)
        return false;
    if (is_word(first, "decltype"))
        return second->first && is_word(second->first->first, "nullptr");
    return first->kind == CW_SYNTAX_PARENS && second->kind == CW_SYNTAX_NUMBER && !second->value;
}

static cw_misfit compare_terms(const cw_syntax *asked, const cw_syntax *found) {
    const address target = address_in(found);
    if (target.has_sign)
        return compare_addresses(address_in(asked), target);
    if (is_word(asked->first, "nullptr") && !asked->first->next && is_null(found))
        return found->first->kind == CW_SYNTAX_PARENS ? CW_MISFIT_LITERAL : 0;
    return compare_children(asked, found);
}

static cw_misfit compare(const cw_syntax *asked, const cw_syntax *found) {
    if (asked->kind != found->kind || asked->qualifiers != found->qualifiers)
        return CW_NO_MATCH;
    if (asked->kind == CW_SYNTAX_PATH)
        return compare_paths(asked, found, CW_PARTS_NONE, CW_MISFIT_TYPE_SCOPE);
    if (asked->kind == CW_SYNTAX_TERM)
        return compare_terms(asked, found);
    if (asked->kind == CW_SYNTAX_NUMBER)
        return compare_numbers(asked, found);
    if (asked->value != found->value || !cw_text_equal(asked->text, found->text))
        return CW_NO_MATCH;
    return compare_children(asked, found);
}

/* NOLINTEND(misc-no-recursion) */

cw_misfit cw_syntax_compare(const cw_syntax *asked, const cw_syntax *found,
                            cw_function_parts functions) {
    return compare_paths(asked, found, functions, CW_MISFIT_SCOPE);
}
