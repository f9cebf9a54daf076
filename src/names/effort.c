/* Visits a node at each use, as the printer will, and stops once that is too much. */
#include "names/effort.h"

#include "base/vec.h"

#include <stdint.h>

typedef struct demangle_component node;

enum {
    MAX_DEPTH = 1024, /* the printer's own limit */
    MAX_REFERENTS = 64,
    MAX_SAVED_TEMPLATES = 16384
};

/* A template parameter that is the type of a reference, as in `T&`. */
typedef struct referent {
    const node *parameter;
    size_t steps; /* of printing it where it first stood */
} referent;

typedef struct meter {
    const cw_itanium_tree *tree;
    size_t steps;
    size_t templates;
    size_t references; /* to template parameters */
    size_t referent_count;
    referent referents[MAX_REFERENTS];
} meter;

typedef struct children {
    node *left;
    node *right;
} children;

static children children_of(const cw_itanium_tree *t, const node *n) {
    switch (n->type) {
    case DEMANGLE_COMPONENT_BUILTIN_TYPE:
    case DEMANGLE_COMPONENT_CHARACTER:
    case DEMANGLE_COMPONENT_CTOR:
    case DEMANGLE_COMPONENT_DTOR:
    case DEMANGLE_COMPONENT_EXTENDED_OPERATOR:
    case DEMANGLE_COMPONENT_FIXED_TYPE:
    case DEMANGLE_COMPONENT_FUNCTION_PARAM:
    case DEMANGLE_COMPONENT_NAME:
    case DEMANGLE_COMPONENT_NUMBER:
    case DEMANGLE_COMPONENT_OPERATOR:
    case DEMANGLE_COMPONENT_SUB_STD:
    case DEMANGLE_COMPONENT_TEMPLATE_PARAM:
    case DEMANGLE_COMPONENT_UNNAMED_TYPE:
        return (children){0};
    case DEMANGLE_COMPONENT_DEFAULT_ARG:
    case DEMANGLE_COMPONENT_LAMBDA:
        return (children){.left = n->u.s_unary_num.sub};
    default:
        /* Leaves that only later releases name, such as _Float16, point outside the tree. */
        if (n->u.s_binary.left && (uintptr_t)n->u.s_binary.left - (uintptr_t)t->memory >= t->size)
            return (children){0};
        return (children){n->u.s_binary.left, n->u.s_binary.right};
    }
}

static bool is_a(const node *n, enum demangle_component_type type) {
    return n && n->type == type;
}

/* The arguments that template parameters stand for: those of the function being printed. */
typedef struct scope {
    const node *arguments;
    size_t longest_pack;
    size_t steps[32];    /* of each of the first arguments, once it has been used */
    struct scope *outer; /* for the parameters within those arguments */
} scope;

/* Where the printer is. */
typedef struct place {
    scope *scope; /* or NULL */
    size_t depth;
    size_t repeats;   /* by the pack expansions around it */
    bool substituted; /* it got here through a template parameter */
    bool converts;    /* in a conversion operator's type, whose parameters follow no scope */
} place;

/* The first argument of a list or a pack, and the others. Both are NULL for anything else. */
static children split(const node *list) {
    if (!list || list->type != DEMANGLE_COMPONENT_TEMPLATE_ARGLIST)
        return (children){0};
    return (children){list->u.s_binary.left, list->u.s_binary.right};
}

static size_t length_of(const node *pack) {
    size_t length = 0;
    for (children each = split(pack); each.left; each = split(each.right))
        length++;
    return length;
}

/* Has no arguments if `name` is not a template's. */
static scope scope_of(const cw_itanium_tree *t, const node *name, scope *outer) {
    while (name && !is_a(name, DEMANGLE_COMPONENT_TEMPLATE) &&
           !is_a(name, DEMANGLE_COMPONENT_QUAL_NAME)) {
        const children c = children_of(t, name);
        name = is_a(name, DEMANGLE_COMPONENT_LOCAL_NAME) ? c.right : c.left;
    }
    scope s = {.longest_pack = 1, .outer = outer};
    if (name && name->type == DEMANGLE_COMPONENT_TEMPLATE)
        s.arguments = name->u.s_binary.right;
    for (children each = split(s.arguments); each.left; each = split(each.right))
        if (length_of(each.left) > s.longest_pack)
            s.longest_pack = length_of(each.left);
    return s;
}

static bool spend(meter *m, size_t steps) {
    m->steps += steps;
    return m->steps <= CW_MAX_STEPS;
}

/* NOLINTBEGIN(misc-no-recursion): MAX_DEPTH bounds it. */

static bool measure(meter *m, const node *n, place at);

static bool measure_argument(meter *m, size_t number, place at) {
    size_t *known = number < CW_COUNT_OF(at.scope->steps) ? &at.scope->steps[number] : &(size_t){0};
    if (*known)
        return spend(m, *known * at.repeats);

    const size_t before = m->steps;
    children each = split(at.scope->arguments);
    for (; number > 0 && each.left; number--, m->steps++)
        each = split(each.right);
    at.scope = at.scope->outer;
    at.substituted = true;
    const bool fits = measure(m, each.left, at);
    *known = (m->steps - before) / at.repeats;
    return fits;
}

/* Where a substitution repeats a `T&`, the printer may go back to the scope of its first use. */
static bool measure_referent(meter *m, const node *parameter, place at) {
    m->references += !at.substituted;
    const size_t before = m->steps;
    if (!measure(m, parameter, at))
        return false;
    for (size_t i = 0; i < m->referent_count; i++)
        if (m->referents[i].parameter == parameter)
            return spend(m, m->referents[i].steps * at.repeats);
    if (m->referent_count == MAX_REFERENTS)
        return false;
    m->referents[m->referent_count++] = (referent){parameter, (m->steps - before) / at.repeats};
    return true;
}

/* Drops the return type. */
static bool measure_function(meter *m, children function, place at) {
    if (function.right && function.right->type == DEMANGLE_COMPONENT_FUNCTION_TYPE)
        function.right->u.s_binary.left = NULL;
    if (!measure(m, function.left, at))
        return false;
    scope inner = scope_of(m->tree, function.left, at.scope);
    if (inner.arguments)
        at.scope = &inner;
    return measure(m, function.right, at);
}

static bool measure(meter *m, const node *n, place at) {
    while (n) {
        if (!spend(m, at.repeats) || ++at.depth > MAX_DEPTH)
            return false;
        const children c = children_of(m->tree, n);
        switch (n->type) {
        case DEMANGLE_COMPONENT_TYPED_NAME:
            return measure_function(m, c, at);
        case DEMANGLE_COMPONENT_TEMPLATE_PARAM:
            return !at.converts &&
                   (!at.scope || measure_argument(m, (size_t)n->u.s_number.number, at));
        case DEMANGLE_COMPONENT_PACK_EXPANSION:
            at.repeats *= at.scope ? at.scope->longest_pack : 1;
            break;
        case DEMANGLE_COMPONENT_CONVERSION:
            at.converts = true;
            break;
        case DEMANGLE_COMPONENT_TEMPLATE:
            m->templates += !at.substituted;
            break;
        case DEMANGLE_COMPONENT_REFERENCE:
        case DEMANGLE_COMPONENT_RVALUE_REFERENCE:
            if (is_a(c.left, DEMANGLE_COMPONENT_TEMPLATE_PARAM))
                return measure_referent(m, c.left, at);
            break;
        default:
            break;
        }
        if (c.left && c.right && !measure(m, c.left, at))
            return false;
        n = c.right ? c.right : c.left;
    }
    return true;
}

/* NOLINTEND(misc-no-recursion) */

bool cw_effort_measure(const cw_itanium_tree *tree, size_t *steps) {
    meter m = {.tree = tree};
    const bool fits = measure(&m, tree->root, (place){.repeats = 1});
    *steps = m.steps < CW_MAX_STEPS ? m.steps : CW_MAX_STEPS;
    /* The printer keeps, on the stack, every template for every `T&`. */
    return fits && m.templates * m.references <= MAX_SAVED_TEMPLATES;
}
