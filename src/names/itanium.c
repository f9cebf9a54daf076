#include "names/itanium.h"

#include "base/error.h"
#include "names/effort.h"
#include "names/text.h"

#include <errno.h>
#include <setjmp.h>
#include <string.h>

typedef struct demangle_component node;

enum {
    OPTIONS = DMGL_PARAMS | DMGL_ANSI | DMGL_NO_RECURSE_LIMIT,
    STEPS_A_CHARACTER = 4 /* that take about as long as printing one */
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

/* In the type of a conversion operator, the parser reads the arguments of a template parameter,
 * T_I...E, and may go back to read them again. Each that nests in another doubles its work. */
static size_t parsing_steps(const char *mangled, size_t length) {
    size_t steps = length;
    for (const char *at = strstr(mangled, "cv"); at && steps <= CW_MAX_STEPS;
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

/* A callback has no way to refuse. Jumping out is safe: this form of the printer owns nothing but
 * stack. */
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
    if (parsing > CW_MAX_STEPS)
        return CW_OK;
    out->cost = parsing / STEPS_A_CHARACTER;

    cw_itanium_tree t = {.size = 2 * length * sizeof(node)};
    errno = 0;
    t.root = parse(mangled, !may_loop(mangled), &t.memory);
    if (!t.root && errno != ENOMEM)
        t.root = parse(mangled, false, &t.memory);
    if (!t.root)
        return errno == ENOMEM ? cw_fail_memory() : CW_OK;

    printer p = {.out = out};
    size_t steps;
    const bool printed = cw_effort_measure(&t, &steps) && print(&p, t.root);
    out->cost += out->text.count + steps / STEPS_A_CHARACTER;
    if (printed) {
        cw_vec_put(&out->text, '\0');
        out->is_function = t.root->type == DEMANGLE_COMPONENT_TYPED_NAME;
    } else {
        out->text.count = 0;
    }
    free(t.memory);
    return p.status;
}
