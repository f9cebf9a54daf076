#include "names/itanium.h"

#include "base/error.h"

#include <errno.h>
#include <setjmp.h>
#include <string.h>

/* Or else libiberty.h declares basename(), and disagrees with glibc about it. */
#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

typedef struct demangle_component node;

enum {
    OPTIONS = DMGL_PARAMS | DMGL_ANSI | DMGL_NO_RECURSE_LIMIT,
    MAX_VISITS = 2 * CW_MAX_SPELLING,
    MAX_PENDING = 512,
    MAX_SAVED_TEMPLATES = 16384
};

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

/* Before it learnt of C++20 modules, in 2022, libiberty would loop for ever in the new grammar, on
 * a C, D or U that starts no name. With such a release, a symbol that might have one gets the old.
 */
static bool may_loop(const char *mangled) {
    const char *at = CW_OLD_LIBIBERTY ? strstr(mangled, "sr") : NULL;
    for (; at && (at = strpbrk(at, "CDU")); at++)
        if (!at[1] || !strchr(*at == 'C' ? "12345" : *at == 'D' ? "01245Tt" : "lt", at[1]))
            return true;
    return false;
}

/* ---- Measuring ------------------------------------------------------------------------------- */

typedef struct tree {
    node *root;
    void *memory; /* every node */
    size_t size;  /* of that memory, at most */
} tree;

typedef struct children {
    node *left;
    node *right;
} children;

static children children_of(const tree *t, const node *n) {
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

/* Drops the return types, and says whether the rest is safe to print. Substitutions share nodes, so
 * a hundred characters can stand for billions; this visits a shared node at each use, as the
 * printer will. The printer also keeps, on the stack, every template for every `T&`. */
static bool prepare(const tree *t) {
    node *pending[MAX_PENDING] = {t->root};
    size_t count = 1;
    size_t templates = 0;
    size_t references = 0;

    for (size_t visits = 0; count > 0; visits++) {
        if (visits == MAX_VISITS || count == MAX_PENDING)
            return false;
        const node *n = pending[--count];
        const children c = children_of(t, n);
        if (is_a(n, DEMANGLE_COMPONENT_TYPED_NAME) &&
            is_a(c.right, DEMANGLE_COMPONENT_FUNCTION_TYPE))
            c.right->u.s_binary.left = NULL;
        if (is_a(n, DEMANGLE_COMPONENT_TEMPLATE))
            templates++;
        if (is_a(n, DEMANGLE_COMPONENT_REFERENCE) || is_a(n, DEMANGLE_COMPONENT_RVALUE_REFERENCE))
            references += is_a(c.left, DEMANGLE_COMPONENT_TEMPLATE_PARAM);
        if (c.right)
            pending[count++] = c.right;
        if (c.left)
            pending[count++] = c.left;
    }
    return templates * references <= MAX_SAVED_TEMPLATES;
}

/* ---- Printing -------------------------------------------------------------------------------- */

typedef struct printer {
    cw_demangled *out;
    cw_status status;
    jmp_buf stop;
} printer;

/* Template parameters expand only now, and a callback has no way to refuse. Jumping out is safe:
 * this form of the printer owns nothing but stack. */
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

    tree t = {.size = 2 * length * sizeof(node)};
    errno = 0;
    t.root = parse(mangled, !may_loop(mangled), &t.memory);
    if (!t.root && errno != ENOMEM)
        t.root = parse(mangled, false, &t.memory);
    if (!t.root)
        return errno == ENOMEM ? cw_fail_memory() : CW_OK;

    printer p = {.out = out};
    if (prepare(&t) && print(&p, t.root)) {
        cw_vec_put(&out->text, '\0');
        out->is_function = is_a(t.root, DEMANGLE_COMPONENT_TYPED_NAME);
    } else {
        out->text.count = 0;
    }
    free(t.memory);
    return p.status;
}
