#include "names/itanium.h"

#include "base/error.h"
#include "base/vec.h"
#include "names/text.h"

#include <errno.h>
#include <setjmp.h>
#include <stdint.h>
#include <string.h>

/* Otherwise libiberty.h declares basename(), and disagrees with glibc about it. */
#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

typedef struct demangle_component node;

typedef struct symbol_tree {
    node *root;
    void *memory; /* holds every node */
    size_t size;  /* an upper bound on the size of `memory` */
} symbol_tree;

/* ---- The cost of demangling ------------------------------------------------------------------ */

/* Substitutions and template parameters share nodes, so a hundred characters can stand for billions
 * of printing steps. With empty packs those steps print nothing, so no callback could stop them.
 * The cost is therefore measured first, by visiting a node at each use as the printer will. */

enum { MAX_TEMPLATE_REFS = 64, MAX_SAVED_TEMPLATES = 16384 };

/* A template parameter that is the type of a reference, as in `T&`. */
typedef struct template_ref {
    const node *parameter;
    size_t steps; /* the cost of printing it at its first use */
} template_ref;

typedef struct cost_meter {
    const symbol_tree *tree;
    size_t steps;
    size_t templates;
    size_t references; /* to template parameters */
    size_t template_ref_count;
    template_ref template_refs[MAX_TEMPLATE_REFS];
} cost_meter;

typedef struct children {
    node *left;
    node *right;
} children;

static children children_of(const symbol_tree *t, const node *n) {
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
        /* Leaves that only newer libiberty releases know, such as _Float16, point outside the
         * tree. */
        if (n->u.s_binary.left && (uintptr_t)n->u.s_binary.left - (uintptr_t)t->memory >= t->size)
            return (children){0};
        return (children){n->u.s_binary.left, n->u.s_binary.right};
    }
}

static bool is_a(const node *n, enum demangle_component_type type) {
    return n && n->type == type;
}

/* The template arguments of the function being printed, which template parameters refer to. */
typedef struct template_scope {
    const node *arguments;
    size_t longest_pack;
    size_t steps[32];             /* the cost of each early argument, once it has been used */
    struct template_scope *outer; /* for the parameters within those arguments */
} template_scope;

typedef struct print_state {
    template_scope *scope; /* or NULL */
    size_t depth;
    size_t repeats;   /* how often the enclosing pack expansions print this node */
    bool substituted; /* the node was reached through a template parameter */
    bool converts;    /* in a conversion operator's type, where parameters ignore the scope */
} print_state;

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

/* The scope has no arguments if `name` does not name a template. */
static template_scope scope_of(const symbol_tree *t, const node *name, template_scope *outer) {
    while (name && !is_a(name, DEMANGLE_COMPONENT_TEMPLATE) &&
           !is_a(name, DEMANGLE_COMPONENT_QUAL_NAME)) {
        const children c = children_of(t, name);
        name = is_a(name, DEMANGLE_COMPONENT_LOCAL_NAME) ? c.right : c.left;
    }
    template_scope s = {.longest_pack = 1, .outer = outer};
    if (name && name->type == DEMANGLE_COMPONENT_TEMPLATE)
        s.arguments = name->u.s_binary.right;
    for (children each = split(s.arguments); each.left; each = split(each.right))
        if (length_of(each.left) > s.longest_pack)
            s.longest_pack = length_of(each.left);
    return s;
}

static bool add_steps(cost_meter *m, size_t steps) {
    m->steps += steps;
    return m->steps <= CW_MAX_DEMANGLE_STEPS;
}

/* NOLINTBEGIN(misc-no-recursion): CW_MAX_DEMANGLE_DEPTH bounds it. */

static bool measure(cost_meter *m, const node *n, print_state at);

static bool measure_argument(cost_meter *m, size_t number, print_state at) {
    size_t *known = number < CW_COUNT_OF(at.scope->steps) ? &at.scope->steps[number] : &(size_t){0};
    if (*known)
        return add_steps(m, *known * at.repeats);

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
static bool measure_template_ref(cost_meter *m, const node *parameter, print_state at) {
    m->references += !at.substituted;
    const size_t before = m->steps;
    if (!measure(m, parameter, at))
        return false;
    for (size_t i = 0; i < m->template_ref_count; i++)
        if (m->template_refs[i].parameter == parameter)
            return add_steps(m, m->template_refs[i].steps * at.repeats);
    if (m->template_ref_count == MAX_TEMPLATE_REFS)
        return false;
    m->template_refs[m->template_ref_count++] =
        (template_ref){parameter, (m->steps - before) / at.repeats};
    return true;
}

/* This also removes the return type from the tree. */
static bool measure_function(cost_meter *m, children function, print_state at) {
    if (function.right && function.right->type == DEMANGLE_COMPONENT_FUNCTION_TYPE)
        function.right->u.s_binary.left = NULL;
    if (!measure(m, function.left, at))
        return false;
    template_scope inner = scope_of(m->tree, function.left, at.scope);
    if (inner.arguments)
        at.scope = &inner;
    return measure(m, function.right, at);
}

static bool measure(cost_meter *m, const node *n, print_state at) {
    while (n) {
        if (!add_steps(m, at.repeats) || ++at.depth > CW_MAX_DEMANGLE_DEPTH)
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
                return measure_template_ref(m, c.left, at);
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

/* Removes the return types, and returns whether the tree is safe to print. Always sets `*steps`. */
static bool measure_demangle_cost(const symbol_tree *tree, size_t *steps) {
    cost_meter m = {.tree = tree};
    const bool fits = measure(&m, tree->root, (print_state){.repeats = 1});
    *steps = m.steps < CW_MAX_DEMANGLE_STEPS ? m.steps : CW_MAX_DEMANGLE_STEPS;
    /* For every `T&`, the printer saves every template on the stack. */
    return fits && m.templates * m.references <= MAX_SAVED_TEMPLATES;
}

enum { OPTIONS = DMGL_PARAMS | DMGL_ANSI | DMGL_NO_RECURSE_LIMIT };

/* ---- Parsing --------------------------------------------------------------------------------- */

/* The `sr` of an expression such as enable_if<trait<T>::value> has a new grammar and an old one.
 * cplus_demangle_v3_components chooses by a local flag that it never sets, so this leaves a known
 * value on the stack where that flag is about to be. */
__attribute__((noinline, no_sanitize_address)) static void choose_grammar(bool is_new) {
    volatile uint64_t below[64];
    for (size_t i = 0; i < CW_COUNT_OF(below); i++)
        below[i] = is_new ? UINT64_MAX : 0;
}

__attribute__((noinline, no_sanitize_address)) static node *parse(const char *mangled, bool is_new,
                                                                  void **memory) {
    choose_grammar(is_new);
    node *volatile root = cplus_demangle_v3_components(mangled, OPTIONS, memory); /* no tail call */
    return root;
}

/* Before it supported C++20 modules, in 2022, libiberty looped forever in the new grammar on a C, D
 * or U that starts no name. With such a release, symbols that might have one use the old
 * grammar. */
static bool may_loop(const char *mangled) {
    const char *at = CW_OLD_LIBIBERTY ? strstr(mangled, "sr") : NULL;
    for (; at && (at = strpbrk(at, "CDU")); at++)
        if (!at[1] || !strchr(*at == 'C' ? "12345" : *at == 'D' ? "01245Tt" : "lt", at[1]))
            return true;
    return false;
}

/* In the type of a conversion operator, the parser reads the arguments of a template parameter,
 * T_I...E, and may go back to read them again. Each that nests in another doubles its work. */
static size_t parsing_steps(const char *mangled, size_t length) {
    size_t steps = length;
    for (const char *at = strstr(mangled, "cv"); at && steps <= CW_MAX_DEMANGLE_STEPS;
         at = strchr(at, 'T')) {
        at += 1 + strspn(at + 1, "0123456789");
        if (cw_starts_with(at, "_I"))
            steps *= 2;
    }
    return steps;
}

/* ---- Printing -------------------------------------------------------------------------------- */

typedef struct printer {
    cw_demangled *out;
    cw_status status;
    jmp_buf stop;
} printer;

/* The printer's callback cannot report an error. Jumping out is safe, because this form of the
 * printer owns nothing but stack memory. */
static void append(const char *text, size_t length, void *user) {
    printer *p = user;
    if (p->out->text.count + length > CW_MAX_SPELLING)
        longjmp(p->stop, 1);
    p->status = cw_vec_reserve(&p->out->text, length + 1);
    if (p->status != CW_OK)
        longjmp(p->stop, 1);
    memcpy(p->out->text.items + p->out->text.count, text, length);
    p->out->text.count += length;
}

static bool print(printer *p, node *root) {
    if (setjmp(p->stop))
        return false;
    return cplus_demangle_print_callback(OPTIONS, root, append, p) && p->out->text.count > 0;
}

cw_status cw_itanium_demangle(const char *mangled, cw_demangled *out) {
    *out = (cw_demangled){0};
    const size_t length = strnlen(mangled, CW_MAX_MANGLED + 1);
    if (length > CW_MAX_MANGLED || strncmp(mangled, "_Z", 2) != 0)
        return CW_OK;
    const size_t parsing = parsing_steps(mangled, length);
    if (parsing > CW_MAX_DEMANGLE_STEPS)
        return CW_OK;
    out->cost = parsing / CW_STEPS_PER_CHARACTER;

    symbol_tree t = {.size = 2 * length * sizeof(node)};
    errno = 0;
    t.root = parse(mangled, !may_loop(mangled), &t.memory);
    if (!t.root && errno != ENOMEM)
        t.root = parse(mangled, false, &t.memory);
    if (!t.root)
        return errno == ENOMEM ? cw_fail_memory() : CW_OK;

    printer p = {.out = out};
    size_t steps;
    const bool printed = measure_demangle_cost(&t, &steps) && print(&p, t.root);
    out->cost += out->text.count + steps / CW_STEPS_PER_CHARACTER;
    if (printed) {
        cw_vec_put(&out->text, '\0');
        out->is_function = t.root->type == DEMANGLE_COMPONENT_TYPED_NAME;
    } else {
        out->text.count = 0;
    }
    free(t.memory);
    return p.status;
}
