#include "names/rust.h"

#include "base/error.h"
#include "names/text.h"

#include <errno.h>

/* Otherwise libiberty.h declares basename(), and disagrees with glibc about it. */
#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>
#include <libiberty/safe-ctype.h>

/* ---- Character classes ----------------------------------------------------------------------- */

/* The demangler needs this table. libiberty's own is in a file that has no linking exception to the
 * LGPL, so this one keeps that file out of the link. It is complete, and weak, because a program
 * that links libcuwright.a may use more of libiberty. */
#define IN(c, first, last) ((c) >= (first) && (c) <= (last))
#define LETTER(c) IN((c) | ' ', 'a', 'z')
#define CLASSES(c)                                                        \
    (_sch_isdigit * IN(c, '0', '9') | _sch_islower * IN(c, 'a', 'z') |    \
     _sch_isupper * IN(c, 'A', 'Z') |                                     \
     _sch_isxdigit * (IN(c, '0', '9') || IN((c) | ' ', 'a', 'f')) |       \
     _sch_isidst * (LETTER(c) || (c) == '_') |                            \
     _sch_ispunct * (IN(c, '!', '~') && !IN(c, '0', '9') && !LETTER(c)) | \
     (IN(c, ' ', '~') ? _sch_isprint : _sch_iscntrl) |                    \
     _sch_isblank * ((c) == ' ' || (c) == '\t') |                         \
     _sch_isspace * ((c) == ' ' || IN(c, '\t', '\r')) |                   \
     _sch_isvsp * ((c) == '\n' || (c) == '\r') |                          \
     _sch_isnvsp * ((c) == ' ' || (c) == '\t' || IN(c, '\v', '\f') || (c) == '\0'))
#define CLASSES_4(c) CLASSES(c), CLASSES((c) + 1), CLASSES((c) + 2), CLASSES((c) + 3)
#define CLASSES_16(c) CLASSES_4(c), CLASSES_4((c) + 4), CLASSES_4((c) + 8), CLASSES_4((c) + 12)
#define CLASSES_64(c) \
    CLASSES_16(c), CLASSES_16((c) + 16), CLASSES_16((c) + 32), CLASSES_16((c) + 48)

__attribute__((weak)) const unsigned short _sch_istable[256] = {CLASSES_64(0), CLASSES_64(64)};

/* ---- The cost of a symbol in the v0 mangling ------------------------------------------------- */

/* libiberty prints as it parses, and follows back references with no bound on its work or, in some
 * releases, on its stack. Much of that work prints nothing, so no callback could stop it. These
 * functions therefore go through the same grammar first. Each returns false for what is malformed
 * or costs too much. */

typedef struct cost_meter {
    const char *start; /* after the _R; back references count from here */
    const char *end;
    const char *at;
    size_t steps;
    size_t depth;
} cost_meter;

static bool add_steps(cost_meter *m, size_t steps) {
    m->steps += steps;
    return m->steps <= CW_MAX_DEMANGLE_STEPS;
}

/* Reads the next character if it is one of `tags`, and otherwise returns 0. */
static char accept(cost_meter *m, const char *tags) {
    if (!*m->at || !strchr(tags, *m->at))
        return '\0';
    m->steps++;
    return *m->at++;
}

static const char base62[] = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";

/* A number that is too large to be an offset or a count, such as a hash, is not read in full. */
static bool read_number(cost_meter *m, size_t *out) {
    const bool is_zero = *m->at == '_';
    *out = 0;
    for (char digit; (digit = accept(m, base62));)
        if (*out <= CW_MAX_DEMANGLE_STEPS)
            *out = *out * 62 + (size_t)(strchr(base62, digit) - base62);
    *out += !is_zero;
    return accept(m, "_");
}

static bool skip_optional_number(cost_meter *m, const char *tag) {
    return !accept(m, tag) || read_number(m, &(size_t){0});
}

/* Each lifetime that a binder counts is printed. */
static bool measure_binder(cost_meter *m) {
    size_t count;
    return !accept(m, "G") || (read_number(m, &count) && add_steps(m, 8 * count));
}

static bool measure_identifier(cost_meter *m) {
    const bool is_punycode = accept(m, "u");
    if (!cw_is_digit(*m->at))
        return false;
    size_t length = 0;
    if (!accept(m, "0"))
        while (cw_is_digit(*m->at) && length <= CW_MAX_MANGLED)
            length = length * 10 + (size_t)(*m->at++ - '0');
    (void)accept(m, "_");
    if (length > (size_t)(m->end - m->at))
        return false;
    m->at += length;
    /* Punycode inserts each character among the earlier ones. */
    return add_steps(m, is_punycode ? length * (8 + length / 64) : length);
}

typedef bool rule(cost_meter *m);

/* NOLINTBEGIN(misc-no-recursion): CW_MAX_DEMANGLE_DEPTH bounds it. */

/* Applies the rule here, or at the place that a back reference gives. */
static bool measure(cost_meter *m, rule *apply) {
    if (!add_steps(m, 1) || ++m->depth > CW_MAX_DEMANGLE_DEPTH)
        return false;
    const size_t here = (size_t)(m->at - m->start);
    size_t target;
    bool fits = false;
    if (!accept(m, "B")) {
        fits = apply(m);
    } else if (read_number(m, &target) && target < here) {
        const char *after = m->at;
        m->at = m->start + target;
        fits = measure(m, apply);
        m->at = after;
    }
    m->depth--;
    return fits;
}

static bool measure_list(cost_meter *m, rule *measure_item) {
    while (!accept(m, "E"))
        if (!measure_item(m))
            return false;
    return true;
}

static rule path, type;

static bool constant(cost_meter *m) {
    return accept(m, "p") || (accept(m, "htmyojaslxnibc") && read_number(m, &(size_t){0}));
}

static bool measure_type(cost_meter *m) {
    return measure(m, type);
}

static bool measure_generic_argument(cost_meter *m) {
    if (*m->at == 'L')
        return skip_optional_number(m, "L");
    return measure(m, accept(m, "K") ? constant : type);
}

static bool measure_dyn_trait(cost_meter *m) {
    bool fits = measure(m, path);
    while (fits && accept(m, "p"))
        fits = measure_identifier(m) && measure(m, type);
    return fits;
}

static bool path(cost_meter *m) {
    switch (accept(m, "CNMXYI")) {
    case 'C':
        return skip_optional_number(m, "s") && measure_identifier(m);
    case 'N':
        return accept(m, base62) && measure(m, path) && skip_optional_number(m, "s") &&
               measure_identifier(m);
    case 'M':
        return skip_optional_number(m, "s") && measure(m, path) && measure(m, type);
    case 'X':
        return skip_optional_number(m, "s") && measure(m, path) && measure(m, type) &&
               measure(m, path);
    case 'Y':
        return measure(m, type) && measure(m, path);
    case 'I':
        return measure(m, path) && measure_list(m, measure_generic_argument);
    default:
        return false;
    }
}

static bool function_type(cost_meter *m) {
    if (!measure_binder(m))
        return false;
    (void)accept(m, "U");
    if (accept(m, "K") && !accept(m, "C") && !measure_identifier(m))
        return false;
    return measure_list(m, measure_type) && measure(m, type);
}

static bool type(cost_meter *m) {
    switch (accept(m, "RQPOSATFD")) {
    case 'R':
    case 'Q':
        return skip_optional_number(m, "L") && measure(m, type);
    case 'P':
    case 'O':
    case 'S':
        return measure(m, type);
    case 'A':
        return measure(m, type) && measure(m, constant);
    case 'T':
        return measure_list(m, measure_type);
    case 'F':
        return function_type(m);
    case 'D':
        return measure_binder(m) && measure_list(m, measure_dyn_trait) && *m->at == 'L' &&
               skip_optional_number(m, "L");
    default:
        return accept(m, "abcdefhijlmnopstuvxyz") || path(m);
    }
}

/* NOLINTEND(misc-no-recursion) */

/* A second path names the crate that instantiated a generic. */
static bool is_affordable(const char *mangled, size_t length, size_t *cost) {
    cost_meter m = {.start = mangled + 2, .end = mangled + length, .at = mangled + 2};
    const bool fits = measure(&m, path) && (!*m.at || measure(&m, path)) && !*m.at;
    *cost = (m.steps < CW_MAX_DEMANGLE_STEPS ? m.steps : CW_MAX_DEMANGLE_STEPS) /
            CW_STEPS_PER_CHARACTER;
    return fits;
}

/* ---- The legacy mangling, whose cost is linear ----------------------------------------------- */

static bool is_legacy(const char *mangled, size_t length) {
    enum { HASH = sizeof "17h0123456789abcdefE" - 1 };
    return length > HASH && cw_starts_with(mangled, "_ZN") &&
           cw_starts_with(mangled + length - HASH, "17h");
}

/* PTX has no dots in its identifiers, so there rustc writes $$ for the .. that stands for ::, and
 * $$GT$ for the .$GT$ that stands for ->. */
static void restore_dots(char *symbol) {
    for (char *at = strchr(symbol, '$'); at; at = strchr(at + 1, '$')) {
        if (at[1] != '$') {
            char *end = strchr(at + 1, '$'); /* of an escape such as $LT$ */
            at = end ? end : at;
        } else if (cw_starts_with(at + 1, "$GT$")) {
            at[0] = '.';
        } else {
            at[0] = at[1] = '.';
        }
    }
}

/* libiberty leaves an arrow as ".>". */
static void restore_arrows(char *text) {
    for (char *at = text; (at = strstr(at, ".>")); at++)
        *at = '-';
}

/* ---- Printing -------------------------------------------------------------------------------- */

typedef struct printer {
    cw_demangled *out;
    size_t length; /* of all that was printed, even past the limit */
    cw_status status;
} printer;

/* libiberty may own memory while it calls this, so this cannot jump out. */
static void append(const char *text, size_t length, void *user) {
    printer *p = user;
    p->length += length;
    if (length && p->length <= CW_MAX_SPELLING && p->status == CW_OK)
        p->status = cw_vec_append(&p->out->text, text, length);
}

static cw_status print(const char *mangled, cw_demangled *out) {
    printer p = {.out = out};
    errno = 0;
    const bool printed = rust_demangle_callback(mangled, 0, append, &p);
    CW_TRY(p.status);
    out->cost += p.length;
    if (printed && p.length > 0 && p.length <= CW_MAX_SPELLING)
        return cw_vec_push(&out->text, '\0');
    out->text.count = 0;
    return !printed && errno == ENOMEM ? cw_fail_memory() : CW_OK;
}

static cw_status print_legacy(const char *mangled, size_t length, cw_demangled *out) {
    char dotted[CW_MAX_MANGLED + 1];
    restore_dots(memcpy(dotted, mangled, length + 1));
    CW_TRY(print(dotted, out));
    if (out->text.count)
        restore_arrows(out->text.items);
    return CW_OK;
}

cw_status cw_rust_demangle(const char *mangled, cw_demangled *out) {
    *out = (cw_demangled){0};
    const size_t length = strnlen(mangled, CW_MAX_MANGLED + 1);
    if (length > CW_MAX_MANGLED)
        return CW_OK;
    if (is_legacy(mangled, length))
        return print_legacy(mangled, length, out);
    if (cw_starts_with(mangled, "_R") && is_affordable(mangled, length, &out->cost))
        return print(mangled, out);
    return CW_OK;
}
