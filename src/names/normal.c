#include "names/normal.h"

#include "names/token.h"

static bool is_a(const cw_syntax *node, cw_syntax_kind kind) {
    return node && node->kind == kind;
}

static bool is_type(const cw_syntax *node) {
    return is_a(node, CW_SYNTAX_BUILTIN) || is_a(node, CW_SYNTAX_PATH);
}

/* What a pair of parentheses holds, if that is one node. */
static cw_syntax *sole_content(const cw_syntax *parens) {
    if (!is_a(parens, CW_SYNTAX_PARENS) || !parens->first || parens->first->next)
        return NULL;
    cw_syntax *content = parens->first->first;
    return content && !content->next ? content : NULL;
}

uint32_t cw_normal_builtin(uint32_t specifiers) {
    const uint32_t sign = CW_SPEC_SIGNED | CW_SPEC_UNSIGNED;
    if (!(specifiers & CW_SPEC_CHAR)) /* char and signed char are two types */
        specifiers &= ~(uint32_t)CW_SPEC_SIGNED;
    if (specifiers & (CW_SPEC_SHORT | CW_SPEC_LONG))
        specifiers &= ~(uint32_t)CW_SPEC_INT;
    return specifiers & ~sign ? specifiers : specifiers | CW_SPEC_INT;
}

void cw_normal_typedef(cw_syntax *path) {
    const cw_syntax *part = path->first;
    if (cw_text_is(part->text, "cuda") && part->next)
        part = part->next;
    if (cw_text_is(part->text, "std") && part->next)
        part = part->next;
    const uint32_t type = part->next || part->first ? 0 : cw_typedef_specifiers(part->text);
    if (type)
        *path = (cw_syntax){.kind = CW_SYNTAX_BUILTIN, .value = cw_normal_builtin(type)};
}

void cw_normal_literal(cw_syntax *term) {
    cw_syntax *at = term->first;
    cw_syntax *type = NULL;
    if (is_type(sole_content(at)) && at->next) {
        type = sole_content(at);
        at = at->next;
    } else if (is_type(at) && is_a(at->next, CW_SYNTAX_PARENS)) {
        type = at;
        at = at->next;
    }
    const bool minus = cw_syntax_is_sign(at, '-');
    if (minus || cw_syntax_is_sign(at, '+'))
        at = at->next;
    cw_syntax *number = sole_content(at) ? sole_content(at) : at;
    if (!is_a(number, CW_SYNTAX_NUMBER) || at->next)
        return;

    if (number->first->value & CW_SPEC_REAL)
        number->value ^= (uint64_t)minus << 63;
    else
        number->negative = number->negative != minus && number->value != 0;
    if (type) {
        type->next = NULL;
        number->first = type;
    }
    term->first = number;
}

/* Whether a node that follows a type is a parameter's name, and not more of the type. */
static bool is_parameter_name(const cw_syntax *node) {
    if (!is_a(node, CW_SYNTAX_PATH) || node->first->next || node->first->first ||
        cw_syntax_is_sign(node->next, ':'))
        return false;
    const cw_text word = node->first->text;
    return !cw_text_is(word, "noexcept") && !cw_text_is(word, "_Complex") &&
           !cw_text_is(word, "__vector");
}

/* The term inside the parentheses of `void (*f)(int)` or `float (&a)[4]`, or NULL. */
static cw_syntax *inner_declarator(const cw_syntax *term) {
    for (const cw_syntax *node = term->first; node; node = node->next)
        if (is_a(node, CW_SYNTAX_PARENS) && node->first &&
            (cw_syntax_is_sign(node->first->first, '*') ||
             cw_syntax_is_sign(node->first->first, '&')))
            return node->first;
    return NULL;
}

static bool is_last_bound(const cw_syntax *node) {
    if (!cw_syntax_is_sign(node, '['))
        return false;
    node = is_a(node->next, CW_SYNTAX_NUMBER) ? node->next->next : node->next;
    return cw_syntax_is_sign(node, ']') && !node->next;
}

static void adjust_parameter(cw_syntax *term) {
    while (inner_declarator(term))
        term = inner_declarator(term);

    cw_syntax *outermost = term->first;
    for (cw_syntax *node = term->first; node; node = node->next) {
        if (is_parameter_name(node->next))
            node->next = node->next->next;
        if (is_last_bound(node->next) && !cw_syntax_is_sign(node, ']'))
            *node->next = (cw_syntax){.kind = CW_SYNTAX_OTHER, .text = cw_text_of("*")};
        if (cw_syntax_is_sign(node, '*') || cw_syntax_is_sign(node, '&'))
            outermost = node;
    }
    if (outermost)
        outermost->qualifiers = 0;
}

void cw_normal_parameters(cw_syntax *list) {
    const cw_syntax *sole = sole_content(list);
    if (is_a(sole, CW_SYNTAX_BUILTIN) && sole->value == CW_SPEC_VOID)
        list->first = NULL;
    for (cw_syntax *term = list->first; term; term = term->next)
        if (is_type(term->first))
            adjust_parameter(term);
}
