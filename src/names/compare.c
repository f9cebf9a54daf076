#include "names/compare.h"

#include "names/typedefs.h"

static bool is_word(const cw_name_ast *node, const char *word) {
    return node && node->kind == CW_AST_PATH && !node->first->next &&
           cw_text_is(node->first->text, word);
}

bool cw_is_ellipsis(const cw_name_ast *term) {
    size_t dots = 0;
    for (const cw_name_ast *node = term->first; node; node = node->next, dots++)
        if (!cw_name_ast_is_sign(node, '.'))
            return false;
    return dots == 3;
}

/* Compares `asked`, if it is one of CUDA's typedefs, with the type that starts at `*found`. That is
 * left at the type's last node, which for a pointer is the `*`. */
static cw_penalty compare_typedef(const cw_name_ast *asked, const cw_name_ast **found) {
    const bool is_plain = asked->kind == CW_AST_PATH && !asked->first->next && !asked->first->first;
    const cw_typedef *meaning = is_plain ? cw_typedef_find(asked->first->text) : NULL;
    if (!meaning)
        return CW_NO_MATCH;
    const cw_name_ast *base = *found;
    if (meaning->tag ? !is_word(base, meaning->tag) || base->first->first
                     : base->kind != CW_AST_BUILTIN || base->value != meaning->specifiers)
        return CW_NO_MATCH;
    if (meaning->is_pointer) {
        if (base->qualifiers != meaning->specifiers || !cw_name_ast_is_sign(base->next, '*'))
            return CW_NO_MATCH;
        *found = base->next;
    }
    return asked->qualifiers == (*found)->qualifiers ? CW_PENALTY_TYPEDEF : CW_NO_MATCH;
}

/* NOLINTBEGIN(misc-no-recursion): no deeper than the trees */

static cw_penalty compare(cw_comparison *c, const cw_name_ast *asked, const cw_name_ast *found);

/* As compare_typedef, for any node of a term. */
static cw_penalty compare_element(cw_comparison *c, const cw_name_ast *asked,
                                  const cw_name_ast **found) {
    const cw_penalty penalty = compare(c, asked, *found);
    return penalty < CW_NO_MATCH || !c->loose ? penalty : compare_typedef(asked, found);
}

static cw_penalty compare_elements(cw_comparison *c, const cw_name_ast *asked,
                                   const cw_name_ast *found) {
    cw_penalty penalty = 0;
    const cw_name_ast *a = asked->first;
    const cw_name_ast *f = found->first;
    for (; a && f && penalty < CW_NO_MATCH; a = a->next, f = f->next)
        penalty |= compare_element(c, a, &f);
    return a || f ? CW_NO_MATCH : penalty;
}

/* After a mismatch, the latest `...` takes one more argument, and the rest is compared again. */
static cw_penalty compare_lists(cw_comparison *c, const cw_name_ast *asked,
                                const cw_name_ast *found) {
    struct position {
        const cw_name_ast *asked, *found;
        cw_penalty penalty;
    } at = {asked->first, found->first, 0}, retry = {0};
    while (at.asked || at.found) {
        if (c->loose && at.asked && cw_is_ellipsis(at.asked)) {
            at.asked = at.asked->next;
            retry = at;
            continue;
        }
        const cw_penalty term = at.asked && at.found ? compare(c, at.asked, at.found) : CW_NO_MATCH;
        if (term < CW_NO_MATCH) {
            at = (struct position){at.asked->next, at.found->next, at.penalty | term};
        } else if (at.found && retry.found) {
            retry.found = retry.found->next;
            at = retry;
        } else {
            return CW_NO_MATCH;
        }
    }
    return at.penalty;
}

/* Parameters may be left out, and then any overload matches. */
static cw_penalty compare_parts(cw_comparison *c, const cw_name_ast *asked,
                                const cw_name_ast *found, bool is_function) {
    if (!cw_text_equal(asked->text, found->text))
        return CW_NO_MATCH;
    const cw_name_ast *a = cw_name_ast_list(asked, CW_AST_ANGLES);
    const cw_name_ast *f = cw_name_ast_list(found, CW_AST_ANGLES);
    if (a ? !f : f && !c->loose)
        return CW_NO_MATCH;
    const cw_penalty penalty = a ? compare(c, a, f) : f ? CW_PENALTY_NO_ANGLES : 0;

    a = cw_name_ast_list(asked, CW_AST_PARENS);
    f = cw_name_ast_list(found, CW_AST_PARENS);
    if (!a || penalty >= CW_NO_MATCH)
        return penalty;
    return penalty | (f ? compare(c, a, f) : is_function ? CW_PENALTY_UNCHECKED : CW_NO_MATCH);
}

/* The scopes that a Rust impl stands for are its type and its trait, so Image::apply and
 * Filter::apply both match <fx::Image as Filter>::apply. Passes over those that `*asked` gives. */
static cw_penalty compare_impl(cw_comparison *c, const cw_name_ast **asked,
                               const cw_name_ast *impl) {
    cw_penalty penalty = 0;
    const cw_name_ast *term = impl->first->first;
    for (const cw_name_ast *node = term ? term->first : NULL; node; node = node->next) {
        for (const cw_name_ast *part = node->kind == CW_AST_PATH ? node->first : NULL;
             part && (*asked)->next && (*asked)->text.length; part = part->next) {
            const cw_penalty scope = compare_parts(c, *asked, part, false);
            if (scope < CW_NO_MATCH) {
                penalty |= scope;
                *asked = (*asked)->next;
            }
        }
    }
    return penalty;
}

/* The last parts must match, and the scopes asked for must be a subsequence of those found. */
static cw_penalty compare_paths(cw_comparison *c, const cw_name_ast *asked,
                                const cw_name_ast *found, cw_function_parts functions,
                                cw_penalty skipped_scope) {
    cw_penalty penalty = 0;
    const cw_name_ast *a = asked->first;
    const cw_name_ast *f = found->first;
    for (; f->next; f = f->next) {
        const cw_penalty scope =
            a->next ? compare_parts(c, a, f, functions == CW_PARTS_SCOPES) : CW_NO_MATCH;
        if (scope < CW_NO_MATCH) {
            penalty |= scope;
            a = a->next;
        } else {
            penalty |= asked->rooted ? CW_NO_MATCH : skipped_scope;
            penalty |= f->text.length ? 0 : compare_impl(c, &a, f);
        }
    }
    return a->next ? CW_NO_MATCH : penalty | compare_parts(c, a, f, functions == CW_PARTS_LAST);
}

/* Only the value counts, unless both are cast to enums and those differ. */
static cw_penalty compare_numbers(cw_comparison *c, const cw_name_ast *asked,
                                  const cw_name_ast *found) {
    if (asked->value != found->value || asked->negative != found->negative)
        return CW_NO_MATCH;
    const cw_penalty type = compare_element(c, asked->first, &(const cw_name_ast *){found->first});
    const bool enums = asked->first->kind == CW_AST_PATH && found->first->kind == CW_AST_PATH;
    return type < CW_NO_MATCH || enums ? type : CW_PENALTY_LITERAL;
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
static cw_penalty compare_addresses(cw_comparison *c, address asked, address found) {
    if (!asked.path)
        return CW_NO_MATCH;
    const cw_penalty penalty =
        compare(c, asked.path, found.path) | (asked.has_ampersand ? 0 : CW_PENALTY_LITERAL);
    return asked.params && found.params ? penalty | compare(c, asked.params, found.params)
                                        : penalty;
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

static cw_penalty compare_terms(cw_comparison *c, const cw_name_ast *asked,
                                const cw_name_ast *found) {
    if (c->loose && is_word(asked->first, "_") && !asked->first->next)
        return 0;
    c->named_a_value |= asked->first->kind == CW_AST_PATH && !asked->first->next &&
                        found->first->kind == CW_AST_NUMBER;
    const address target = address_in(found);
    if (target.has_ampersand)
        return compare_addresses(c, address_in(asked), target);
    if (is_word(asked->first, "nullptr") && !asked->first->next && is_null(found))
        return found->first->kind == CW_AST_PARENS ? CW_PENALTY_LITERAL : 0;
    return compare_elements(c, asked, found);
}

static cw_penalty compare(cw_comparison *c, const cw_name_ast *asked, const cw_name_ast *found) {
    if (asked->kind != found->kind || asked->qualifiers != found->qualifiers)
        return CW_NO_MATCH;
    if (asked->kind == CW_AST_PATH)
        return compare_paths(c, asked, found, CW_PARTS_NONE, CW_PENALTY_TYPE_SCOPE);
    if (asked->kind == CW_AST_TERM)
        return compare_terms(c, asked, found);
    if (asked->kind == CW_AST_NUMBER)
        return compare_numbers(c, asked, found);
    if (asked->kind == CW_AST_ANGLES || asked->kind == CW_AST_PARENS)
        return compare_lists(c, asked, found);
    return asked->value == found->value && cw_text_equal(asked->text, found->text) ? 0
                                                                                   : CW_NO_MATCH;
}

/* NOLINTEND(misc-no-recursion) */

cw_penalty cw_compare_names(cw_comparison *c, const cw_name_ast *asked, const cw_name_ast *found,
                            cw_function_parts functions) {
    return compare_paths(c, asked, found, functions, CW_PENALTY_SCOPE);
}
