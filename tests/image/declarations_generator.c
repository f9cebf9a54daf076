#include "declarations_generator.h"

#include "../support/random.h"
#include "base/vec.h"

#include <cuda.h> /* CUDA_VERSION */
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { STATEMENTS = 120 };

typedef struct generator {
    FILE *out;
    uint64_t state;
    generated_module module;
    unsigned target;
    bool is_tidy;       /* tokens are parted by single spaces */
    bool independent;   /* textures and samplers are separate */
    bool takes_buffers; /* of constants, for which the ISA forbids generic addresses of constants */
    unsigned names;     /* made so far */
    unsigned files;     /* likewise */
    unsigned textures;  /* likewise */
    char global[32];    /* the latest of each kind whose address may be taken, or "" */
    char constant[32];
    char function[32];
} generator;

static unsigned below(generator *g, size_t bound) {
    return random_from(&g->state, bound);
}

static bool one_in(generator *g, size_t count) {
    return below(g, count) == 0;
}

static const char *pick_from(generator *g, const char *const *choices, size_t count) {
    return choices[below(g, count)];
}

#define PICK(g, ...) \
    pick_from(g, (const char *const[]){__VA_ARGS__}, CW_COUNT_OF(((const char *[]){__VA_ARGS__})))

/* ---- Tokens ---- */

static void put_gap(generator *g) {
    const bool is_odd = !g->is_tidy && one_in(g, 4);
    (void)fputs(is_odd ? PICK(g, "\n", "\t", " \r\n", " \f", " /* ; } \" */", " /*/\n.entry x {**/",
                              " // .global .u8 no; {\n", "\n#line 7 \"a.cu\"\n")
                       : " ",
                g->out);
}

/* Writes the words of the text, with some gap in place of each space and after the last. */
__attribute__((format(printf, 2, 3))) static void put(generator *g, const char *format, ...) {
    char text[256];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    for (const char *at = text; *at; at++) {
        if (*at == ' ')
            put_gap(g);
        else
            (void)fputc(*at, g->out);
    }
    if (!*text || !strchr("{[(,;", text[strlen(text) - 1]) || one_in(g, 2))
        put_gap(g);
}

static void put_count(generator *g, unsigned count) {
    const unsigned form = below(g, 8);
    if (count == 32 && form < 4)
        put(g, "WARP_SZ");
    else if (form == 4 && count < 4)
        put(g, "0b%u%u", count >> 1, count & 1);
    else
        put(g, form == 5 ? "0x%X" : form == 6 ? "0%o" : form == 7 ? "%uU" : "%u", count);
}

/* It never ends in a digit, so that it can name a range. */
static void make_name(generator *g, char out[32]) {
    const char *start = PICK(g, "v", "_v", "%v", "add", "generic", "WARP_SZ", "a$");
    (void)snprintf(out, 32, "%s%u_", start, g->names++);
}

/* ---- Values ---- */

/* NOLINTBEGIN(misc-no-recursion): `depth` bounds it. */

static void put_integer(generator *g, unsigned depth) {
    switch (depth ? below(g, 8) : 0) {
    case 0:
        if (one_in(g, 3))
            put(g, "%s",
                PICK(g, "0", "0x7fffffffffffffff", "0x8000000000000000", "4294967296", "0XaBcU",
                     "18446744073709551615", "0x1234567890abcdef1", "0B101", "63", "64"));
        else
            put_count(g, one_in(g, 8) ? 32 : below(g, 300));
        break;
    case 1:
    case 2:
        put(g, "%s", PICK(g, "-", "-", "-", "+", "~", "!", "( .s64 )", "( .u64 )"));
        put_integer(g, depth - 1);
        break;
    case 3:
        put(g, "(");
        put_integer(g, depth - 1);
        put(g, ")");
        break;
    case 4:
        put(g, "(");
        put_integer(g, depth - 1);
        put(g, "?");
        put_integer(g, depth - 1);
        put(g, ":");
        put_integer(g, depth - 1);
        put(g, ")");
        break;
    case 5:
        put_integer(g, depth - 1);
        put(g, "%s", PICK(g, "/", "%"));
        put(g, "%s", PICK(g, "3", "-7", "5U", "WARP_SZ", "0xfffffffffffffff0"));
        break;
    default:
        put_integer(g, depth - 1);
        put(g, "%s",
            PICK(g, "+", "-", "*", "<<", ">>", ">>", "&", "|", "^", "&&", "||", "<", ">",
                 "<=", ">=", "==", "!="));
        put_integer(g, depth - 1);
    }
}

static void put_real(generator *g, unsigned depth) {
    if (!depth || one_in(g, 2)) {
        put(g, "%s",
            PICK(g, "1.5", "0.1", ".25", "3.", "1e10", "2.5E-3", "1.e+2", "16777217.0", "1e-42",
                 "1e39", "0d3FF8000000000001", "0DC00921FB54442D18"));
    } else if (one_in(g, 3)) {
        put(g, "- (");
        put_real(g, depth - 1);
        put(g, ")");
    } else {
        put_real(g, depth - 1);
        put(g, "%s", PICK(g, "+", "-", "*", "/"));
        put_real(g, 0);
    }
}

/* NOLINTEND(misc-no-recursion) */

/* A whole-program cubin does not mark the address of a function, or one in the constants' bank. */
static bool put_address(generator *g, bool as_byte) {
    const unsigned kind = below(g, g->module.relocatable && !as_byte ? 3 : 2);
    const char *name = kind == 0 ? g->global : kind == 1 ? g->constant : g->function;
    if (!*name || (kind == 1 && g->takes_buffers) || g->module.version < (as_byte ? 71 : 31))
        return false;
    if (as_byte)
        put(g, "0xFF%.*s (", (int)(2 * below(g, 8)), "00000000000000");
    const bool is_generic = kind < 2 && (one_in(g, 2) || (kind && !g->module.relocatable));
    put(g, is_generic ? "generic ( %s )" : "%s", name);
    if (kind < 2 && one_in(g, 2))
        put(g, "+ %u", below(g, 9));
    put(g, as_byte ? ")" : " ");
    return true;
}

static void put_scalar(generator *g, const char *type) {
    const bool is_byte = strcmp(type, ".u8") == 0;
    if ((is_byte || strcmp(type, ".u64") == 0) && one_in(g, 4) && put_address(g, is_byte))
        return;
    const bool takes_reals = type[1] == 'f' || !strcmp(type, ".b32") || !strcmp(type, ".b64");
    if (is_byte && g->module.version >= 73 && one_in(g, 8)) {
        put(g, "0xFF00 (");
        put_integer(g, 2);
        put(g, ")");
    } else if (type[1] == 'f' || (takes_reals && one_in(g, 3))) {
        if (one_in(g, 4))
            put(g, "%s", PICK(g, "0f3F800000", "0FFF800001", "0f00000001"));
        else
            put_real(g, 2);
    } else if (one_in(g, 16)) {
        put_real(g, 1);
        put(g, "%s", PICK(g, "<", ">=", "==", "!="));
        put_real(g, 1);
    } else {
        put_integer(g, below(g, 5));
    }
}

/* ---- Variables ---- */

typedef struct shape {
    const char *type;
    unsigned lanes;
    unsigned rank;
    unsigned extents[3];
} shape;

/* Before PTX 1.5, a kernel's parameters must fit in 256 bytes. */
static bool has_little_room(const generator *g) {
    return g->module.version < 15;
}

/* A list may be short, but a vector must have all its lanes. */
/* NOLINTNEXTLINE(misc-no-recursion): the rank bounds it. */
static void put_initializer(generator *g, const shape *of, unsigned level) {
    if (level == of->rank + (of->lanes > 1)) {
        put_scalar(g, of->type);
        return;
    }
    const unsigned count = level == of->rank ? of->lanes : 1 + below(g, of->extents[level]);
    put(g, "{");
    for (unsigned i = 0; i < count; i++) {
        put_initializer(g, of, level + 1);
        put(g, i + 1 < count ? "," : "}");
    }
}

static void put_qualifiers(generator *g, bool *is_managed) {
    while (one_in(g, 3)) {
        if (*is_managed && one_in(g, 2)) {
            put(g, ".attribute ( .managed )");
            *is_managed = false;
        } else {
            put(g, ".align");
            put_count(g, 1U << below(g, has_little_room(g) ? 4 : 8));
        }
    }
}

static shape put_type(generator *g, const char *space, bool may_be_managed) {
    put_qualifiers(g, &may_be_managed);
    const bool has_banks = g->module.version >= 15 && g->module.version < 22;
    put(g, "%s%s", space, has_banks && !strcmp(space, ".const") && one_in(g, 2) ? "[0]" : "");
    put_qualifiers(g, &may_be_managed);
    shape made = {.type =
                      PICK(g, ".b8", ".u8", ".u8", ".s8", ".b16", ".u16", ".s16", ".f16", ".b32",
                           ".u32", ".s32", ".f32", ".b64", ".u64", ".u64", ".s64", ".f64"),
                  .lanes = 1};
    if (g->module.version >= 83 && one_in(g, 16))
        made.type = ".b128";
    else if (strcmp(space, ".param") != 0 && one_in(g, 4))
        made.lanes = made.type[2] == '6' || one_in(g, 2) ? 2 : 4;
    if (made.lanes > 1)
        put(g, one_in(g, 2) ? ".v%u %s" : ".v%u%s", made.lanes, made.type);
    else
        put(g, "%s", made.type);
    return made;
}

static void put_dimensions(generator *g, shape *of, unsigned most, bool may_be_open) {
    of->rank = one_in(g, 2) ? 0 : 1 + below(g, most);
    for (unsigned i = 0; i < of->rank; i++) {
        of->extents[i] =
            of->rank == 1 && !has_little_room(g) && one_in(g, 6) ? 32 : 1 + below(g, 3);
        put(g, "[");
        if (i || !may_be_open || !one_in(g, 3))
            put_count(g, of->extents[i]);
        else if (one_in(g, 4))
            put(g, "0");
        put(g, "]");
    }
}

/* Returns whether the name is that of a range. */
static bool put_declarator(generator *g, shape *of, const char *name, bool may_have_value) {
    put(g, "%s", name);
    if (one_in(g, 10)) {
        put(g, "<");
        put_count(g, one_in(g, 2) ? 32 : 12);
        put(g, ">");
        return true;
    }
    const bool has_value = may_have_value && strcmp(of->type, ".f16") != 0 && !one_in(g, 4);
    put_dimensions(g, of, 3, has_value);
    if (has_value) {
        put(g, "=");
        put_initializer(g, of, 0);
    }
    return false;
}

static void put_variables(generator *g) {
    const unsigned version = g->module.version;
    const char *space = PICK(g, ".global", ".global", ".const", ".const", ".shared");
    const bool is_global = space[1] == 'g';
    const char *linkage = PICK(g, "", "", ".visible", version >= 31 ? ".weak" : "",
                               version >= 50 && is_global ? ".common" : "");
    const bool is_common = strcmp(linkage, ".common") == 0;
    put(g, "%s", linkage);
    shape made = put_type(g, space, is_global && !is_common && version >= 40);
    for (bool more = true; more;) {
        char name[32];
        make_name(g, name);
        const bool is_range = put_declarator(g, &made, name, space[1] != 's' && !is_common);
        more = one_in(g, 3);
        put(g, more ? "," : ";");
        if (more || space[1] == 's') /* a name is known only after its whole declaration */
            continue;
        if (is_range)
            (void)snprintf(name + strlen(name), 8, one_in(g, 4) ? "0%u" : "%u", below(g, 12));
        memcpy(is_global ? g->global : g->constant, name, sizeof name);
    }
}

/* Declarations that give the host no variable, or declare one twice. */
static void put_other_variable(generator *g) {
    char name[32];
    make_name(g, name);
    const unsigned kind = below(g, 4);
    if (kind == 0) {
        put(g, ".extern .shared .align 16 .b8 %s [ ] ;", name);
    } else if (kind == 1) {
        put(g, ".extern .global .u16 %s [ ] ; .visible .global .u16 %s [ 3 ] ;", name, name);
    } else if (g->module.version < 15) {
        put(g, ".tex %s %s ;", PICK(g, ".u32", ".u64"), name);
    } else if (g->independent && kind == 2) {
        put(g, ".global .samplerref %s = { filter_mode = nearest } ;", name);
    } else {
        put(g, ".global %s %s ;", PICK(g, ".texref", ".surfref"), name);
    }
}

/* ---- Functions ---- */

/* `in_body` is how kernels declare them before PTX 1.4. */
static void put_param(generator *g, bool in_body) {
    char name[32];
    make_name(g, name);
    if (!in_body && g->module.version >= 15 && g->textures < 8 && one_in(g, 20)) {
        g->textures++;
        put(g, ".param %s %s", PICK(g, ".texref", ".surfref"), name);
        return;
    }
    shape made = put_type(g, ".param", false);
    if (g->module.version >= 22 && !strcmp(made.type, ".u64") && one_in(g, 2)) {
        put(g, ".ptr %s %s %s",
            PICK(g, "", ".global", ".shared", ".local", g->takes_buffers ? ".const" : ""),
            one_in(g, 2) ? "" : ".align 64", name);
        return;
    }
    put(g, "%s", name);
    put_dimensions(g, &made, 1, false);
    if (in_body)
        put(g, one_in(g, 4) ? ", %sx ;" : ";", name);
}

static void put_extents(generator *g, const char *directive, unsigned first) {
    put(g, "%s", directive);
    put_count(g, first);
    for (unsigned i = below(g, 3); i; i--) {
        put(g, ",");
        put_count(g, 1 + below(g, 2));
    }
}

static void put_tuning(generator *g) {
    const unsigned version = g->module.version;
    const bool is_required = version >= 21 && one_in(g, 2);
    bool has_cluster = g->target < 90;
    while (version >= 13 && !one_in(g, 3)) {
        const unsigned kind = below(g, 5);
        if (kind < 2) {
            put_extents(g, is_required ? ".reqntid" : ".maxntid", 32U << below(g, 3));
        } else if (kind == 2) {
            put(g, ".maxnreg");
            put_count(g, 32);
        } else if (kind == 3 && version >= 20) {
            put(g, "%s", PICK(g, ".minnctapersm 1", ".pragma \"nounroll\" ;"));
        } else if (!has_cluster) {
            put(g, one_in(g, 2) ? ".explicitcluster" : " ");
            put_extents(g, ".reqnctapercluster", 2);
            has_cluster = true;
        }
    }
}

static void put_local_variables(generator *g) {
    const char *space = PICK(g, ".local", ".shared", ".global", ".const");
    shape made = put_type(g, space, false);
    for (bool more = true; more;) {
        char name[32];
        make_name(g, name);
        (void)put_declarator(g, &made, name, space[1] == 'g' || space[1] == 'c');
        more = one_in(g, 3);
        put(g, more ? "," : ";");
    }
}

static void put_body(generator *g, bool has_params) {
    put(g, "{ .reg .b32 %%r < WARP_SZ > , s ; .reg .v2 .u32 pair ;");
    for (unsigned i = below(g, 6); i; i--) {
        const bool is_nested = one_in(g, 4);
        put(g, is_nested ? "{" : " ");
        if (has_params && one_in(g, 2)) {
            put_param(g, true);
        } else if (one_in(g, 2)) {
            put_local_variables(g);
        } else if (g->files && g->module.version < 20 && one_in(g, 3)) {
            put(g, ".loc 1 WARP_SZ 0"); /* with later versions, this can crash ptxas 13.0 */
        } else if (*g->global) {
            put(g, "L%u : mov.b32 %%r31 ,", g->names++);
            put_integer(g, 3);
            put(g, "; st.global.u8 [ %s ] , %%r31 ;", g->global);
        }
        put(g, is_nested ? "}" : " ");
    }
    put(g, "ret ; }");
}

static void put_kernel(generator *g) {
    char name[32];
    make_name(g, name);
    const bool is_old = g->module.version < 14;
    put(g, "%s .entry %s", PICK(g, "", ".visible", g->module.version >= 31 ? ".weak" : ""), name);
    if (!one_in(g, 4)) {
        put(g, "(");
        for (unsigned i = is_old ? 0 : below(g, 5); i; i--) {
            put_param(g, false);
            put(g, i > 1 ? "," : " ");
        }
        put(g, ")");
    }
    put_tuning(g);
    put_body(g, is_old);
}

static void put_function(generator *g) {
    char name[32];
    make_name(g, name);
    const unsigned version = g->module.version;
    const bool has_abi = version >= 20 && g->target >= 20;
    const char *results =
        PICK(g, "", "( )", "( .reg .u32 r )", has_abi ? "( .param .b8 r[4] )" : "");
    const char *params = PICK(g, "", "( )", "( .reg .u32 a , .reg .f64 b )",
                              has_abi ? "( .align 8 .param .b8 a [ WARP_SZ ] )" : "");
    const char *after = version >= 64 && !*results && one_in(g, 3) ? ".noreturn" : "";
    const char *linkage = PICK(g, "", ".visible");
    if (one_in(g, 4)) {
        put(g, ".extern .func %s %s %s %s %s", results, name, params, after, PICK(g, "", ";"));
        return;
    }
    if (one_in(g, 2)) {
        put(g, "%s .func %s %s %s %s %s", linkage, results, name, params, after, PICK(g, "", ";"));
        if (one_in(g, 2))
            put_variables(g);
    }
    put(g, "%s .func %s %s %s %s", linkage, results, name, params, after);
    put_body(g, false);
    memcpy(g->function, name, sizeof name);
    if (version >= 63 && one_in(g, 4))
        put(g, "%s .func %s %sa %s %s ; .alias %sa , %s ;", linkage, results, name, params, after,
            name, name);
}

/* ---- Modules ---- */

static void put_other_statement(generator *g) {
    const unsigned version = g->module.version;
    if (version >= 20 && one_in(g, 3)) {
        put(g, "%s",
            PICK(g, ".pragma \"nounroll\" ;", ".section .debug_str { .b8 65 , 0 .b32 7 }"));
        return;
    }
    put(g, ".file %u", ++g->files);
    (void)fprintf(g->out, "\"%u%s\"", g->files,
                  PICK(g, ".cu", "c:\\folder\\", "; .global .u8 no; //", "/* {", "two\nlines"));
    put(g, version >= 32 && one_in(g, 2) ? ", 1700000000 , WARP_SZ" : " ");
}

generated_module generate_declarations(unsigned seed) {
    static const struct {
        unsigned version, target;
    } headers[] = {
        {10, 10}, {13, 13},
        {14, 13}, {15, 13},
        {21, 20}, {23, 20},
        {32, 35}, {43, 50},
        {65, 75}, {74, 75},
        {80, 75}, {78, 90},
        {80, 90}, {CUDA_VERSION >= 12030 ? 83 : 80, 90},
    };
    generator g = {.state = seed, .target = headers[seed % CW_COUNT_OF(headers)].target};
    const unsigned version = g.module.version = headers[seed % CW_COUNT_OF(headers)].version;
    g.module.sm = g.target == 90 || one_in(&g, 2) ? 90 : 75;
    g.module.relocatable = version >= 31 && one_in(&g, 2);
    g.takes_buffers = one_in(&g, 3);
    g.is_tidy = one_in(&g, 4);
    g.independent = version >= 15 && one_in(&g, 2);

    size_t size;
    g.out = open_memstream(&g.module.text, &size);
    (void)fprintf(g.out, ".version %u.%u ", version / 10, version % 10);
    put(&g, ".target sm_%u %s", g.target, g.independent ? ", texmode_independent" : "");
    put(&g, version >= 23 ? ".address_size 64" : " ");
    static void (*const statements[])(generator *) = {
        put_variables, put_variables, put_variables,      put_variables,
        put_kernel,    put_function,  put_other_variable, put_other_statement};
    for (unsigned i = 0; i < STATEMENTS; i++)
        statements[below(&g, CW_COUNT_OF(statements))](&g);
    (void)fclose(g.out);
    return g.module;
}
