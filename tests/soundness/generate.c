/* A kernel is a few statements. Each placeholder of an idiom reuses a value that is in scope, or is
 * computed by another idiom, so most of a kernel bears on some access. */
#include "../support/random.h"
#include "idioms.h"
#include "soundness.h"

#include <ctype.h>
#include <stdio.h>

enum { MOST_DEPTH = 5, MOST_LOOP_DEPTH = 2, MOST_VALUES = 512, MOST_TEXT = 1024 };

/* The letters of each kind's placeholders, and the prefix of its registers. */
static const char operand_letters[] = "indswpac";
static const char register_letters[] = "rrrrxxxq";

typedef struct word {
    char text[16];
} word;

typedef struct value {
    word name;
    idiom_kind kind;
    bool is_read_only; /* a loop depends on it */
} value;

typedef struct stream {
    FILE *file;
    char *text;
    size_t size;
} stream;

typedef struct generator {
    uint64_t random;
    test_kernel *kernel;
    FILE *out;
    stream functions;
    value values[MOST_VALUES]; /* those from `first_value` on are in scope */
    unsigned first_value;
    unsigned value_count;
    unsigned name_count;
    unsigned depth;
    unsigned loop_depth;
    bool is_in_function;
} generator;

/* One use of an idiom. */
typedef struct instance {
    char text[MOST_TEXT]; /* with the alternatives chosen */
    word words[64];       /* what each placeholder stands for */
    char keys[64][2];
    unsigned word_count;
    size_t label; /* the idiom's index plus 1, until that has been printed */
} instance;

static word add_idiom(generator *g, const idiom *chosen);

static unsigned below(generator *g, size_t bound) {
    return random_from(&g->random, bound);
}

static void open_stream(stream *s) {
    s->file = open_memstream(&s->text, &s->size);
    cr_assert_not_null(s->file);
}

static char *close_stream(stream *s) {
    cr_assert_eq(fclose(s->file), 0);
    return s->text;
}

/* Prints a character of a text that has no line breaks. Returns whether it ended a line. */
static bool print_character(FILE *out, const char *at, size_t *label) {
    (void)fputc(*at, out);
    if (*at == ';' && *label) {
        (void)fprintf(out, " // %zu", *label - 1);
        *label = 0;
    }
    const bool ends_line = *at == ';' || (strchr("{}:", *at) && at[1] == ' ');
    if (ends_line)
        (void)fputc('\n', out);
    return ends_line;
}

static const char *skip_spaces(const char *at) {
    return at + strspn(at, " ");
}

static void print_lines(FILE *out, const char *text) {
    size_t no_label = 0;
    while (*text)
        text = print_character(out, text, &no_label) ? skip_spaces(text + 1) : text + 1;
}

/* ---- Values ---- */

static word new_name(generator *g, const char *prefix, char letter) {
    word name;
    (void)snprintf(name.text, sizeof name.text, "%s%c%u", prefix, letter, g->name_count++);
    return name;
}

static word new_register(generator *g, idiom_kind kind) {
    return new_name(g, "%", register_letters[kind]);
}

static void bring_into_scope(generator *g, word name, idiom_kind kind, bool is_read_only) {
    if (g->value_count < MOST_VALUES)
        g->values[g->value_count++] = (value){name, kind, is_read_only};
}

static bool needs_other_idioms(const char *text) {
    for (; (text = strchr(text, '$')); text++)
        if (strchr("iwpacmMSF", text[1]))
            return true;
    return false;
}

static bool is_allowed(const generator *g, const idiom *candidate) {
    if (g->is_in_function && strstr(candidate->text, "k_"))
        return false;
    if ((candidate->flags & IS_LOOP) && g->loop_depth == MOST_LOOP_DEPTH)
        return false;
    if (g->depth < MOST_DEPTH)
        return true;
    switch (candidate->kind) {
    case STATEMENT:
        return !strstr(candidate->text, "$S") && !strstr(candidate->text, "$F");
    case WIDE:
    case ADDRESS:
    case CONDITION:
        return !strstr(candidate->text, (char[]){'$', operand_letters[candidate->kind], 0});
    default:
        return !needs_other_idioms(candidate->text);
    }
}

static const idiom *choose_idiom(generator *g, idiom_kind kind) {
    unsigned total = 0;
    for (size_t i = 0; i < idiom_count; i++)
        total += idioms[i].kind == kind ? idioms[i].weight : 0;
    if (!total)
        abort();
    for (;;) {
        const idiom *candidate = idioms;
        for (unsigned left = below(g, total); candidate->kind != kind || left >= candidate->weight;
             candidate++)
            left -= candidate->kind == kind ? candidate->weight : 0;
        if (is_allowed(g, candidate))
            return candidate;
    }
}

// NOLINTBEGIN(misc-no-recursion): MOST_DEPTH bounds it
/* Recent values are the most likely, so that a guard or a loop bears on the accesses in it. */
static word choose_value(generator *g, idiom_kind kind, bool to_overwrite) {
    if (below(g, 5) < (to_overwrite ? 5 : 3))
        for (unsigned i = g->value_count; i-- > g->first_value;) {
            const value *each = &g->values[i];
            if (each->kind == kind && !(to_overwrite && each->is_read_only) && below(g, 3))
                return each->name;
        }
    return add_idiom(g, choose_idiom(g, kind));
}

/* ---- Statements and functions ---- */

static void add_statements(generator *g, unsigned most) {
    const unsigned value_count = g->value_count;
    for (unsigned left = 1 + below(g, most); left; left--)
        add_idiom(g, choose_idiom(g, STATEMENT));
    g->value_count = value_count;
}

/* Frees the body. */
static void print_body(const generator *g, FILE *out, char *body) {
    const unsigned n = g->name_count;
    (void)fprintf(out,
                  "{\n.reg .pred %%q<%u>; .reg .b16 %%h<%u>; .reg .b32 %%r<%u>; "
                  ".reg .b64 %%x<%u>; .reg .f32 %%f<%u>;\n%sEND:\nret;\n}\n",
                  n, n, n, n, n, body);
    free(body);
}

static word add_function(generator *g) {
    FILE *const caller = g->out;
    const unsigned first_value = g->first_value;
    const bool was_in_function = g->is_in_function;
    stream body;
    open_stream(&body);
    g->out = body.file;
    g->first_value = g->value_count;
    g->is_in_function = true;

    static const idiom_kind params[] = {POINTER, INTEGER, COUNT};
    for (size_t i = 0; i < CW_COUNT_OF(params); i++) {
        const word name = new_register(g, params[i]);
        (void)fprintf(g->out, "ld.param.u%d %s, [a%zu];\n", i ? 32 : 64, name.text, i);
        bring_into_scope(g, name, params[i], false);
    }
    add_statements(g, 2);

    const word name = new_name(g, "", 'F');
    (void)fprintf(g->functions.file, ".func %s(.param .b64 a0, .param .b32 a1, .param .b32 a2)\n",
                  name.text);
    print_body(g, g->functions.file, close_stream(&body));
    g->out = caller;
    g->value_count = g->first_value;
    g->first_value = first_value;
    g->is_in_function = was_in_function;
    return name;
}

/* ---- Placeholders ---- */

static void choose_alternatives(generator *g, const char *text, char *out) {
    unsigned chosen = 0;
    unsigned present = 0;
    for (; *text; text++) {
        const bool separates = *text == '|' && text[-1] != '$';
        if (*text == '<') {
            unsigned count = 1;
            for (const char *at = text; *at != '>'; at++)
                count += *at == '|' && at[-1] != '$';
            chosen = below(g, count);
        } else if (*text == '>') {
            chosen = present = 0;
        } else if (separates) {
            present++;
        } else if (present == chosen) {
            *out++ = *text;
        }
    }
    *out = '\0';
}

static word word_of(const char *text) {
    word made;
    (void)snprintf(made.text, sizeof made.text, "%s", text);
    return made;
}

static idiom_kind kind_of_letter(char letter) {
    return (idiom_kind)(strchr(operand_letters, tolower(letter)) - operand_letters);
}

static word fill_placeholder(generator *g, char letter) {
    static const char *const small[] = {"0", "1", "1", "2", "3", "4", "7", "16"};
    static const char *const edges[] = {"-1",         "-7",          "255",         "65536",
                                        "1073741824", "-1073741824", "2147483640",  "2147483647",
                                        "0x80000000", "-2147483643", "-1431655765", "1000000007"};
    static const char *const comparisons[] = {"lt", "le", "gt", "ge", "eq", "ne"};
    switch (letter) {
    case 'k':
        return word_of(small[below(g, CW_COUNT_OF(small))]);
    case 'K':
        return word_of(edges[below(g, CW_COUNT_OF(edges))]);
    case 'o':
        return word_of(comparisons[below(g, CW_COUNT_OF(comparisons))]);
    case 't':
    case 'T':
        return word_of(below(g, 2) ? "s" : "u");
    case 'g':
        return word_of(below(g, 3) ? ".global" : "");
    case '|':
        return word_of("|");
    case 'L':
        return new_name(g, "", 'L');
    case 'F':
        return add_function(g);
    case 'm':
    case 'M':
        return choose_value(g, letter == 'm' ? INTEGER : POINTER, true);
    case 'I':
    case 'W':
    case 'P':
    case 'A':
        return new_register(g, kind_of_letter(letter));
    default:
        return strchr(operand_letters, letter) ? choose_value(g, kind_of_letter(letter), false)
                                               : new_name(g, "%", letter);
    }
}

/* `*at` is just after the '$', and moves past the placeholder. */
static word read_placeholder(generator *g, instance *use, const char **at) {
    char key[2] = {*(*at)++, '0'};
    if (tolower(key[0]) != 't' && isdigit(**at))
        key[1] = *(*at)++;
    for (unsigned i = 0; i < use->word_count; i++)
        if (memcmp(use->keys[i], key, sizeof key) == 0)
            return use->words[i];
    memcpy(use->keys[use->word_count], key, sizeof key);
    return use->words[use->word_count++] = fill_placeholder(g, key[0]);
}

static void add_nested_statements(generator *g, const instance *use) {
    const unsigned value_count = g->value_count;
    for (unsigned i = 0; i < use->word_count; i++)
        if (strchr("IWPA", use->keys[i][0]))
            bring_into_scope(g, use->words[i], kind_of_letter(use->keys[i][0]), true);
    add_statements(g, 2);
    g->value_count = value_count;
}

static word add_idiom(generator *g, const idiom *chosen) {
    instance use = {.keys = {{'=', '0'}}, .word_count = 1, .label = (size_t)(chosen - idioms) + 1};
    if (chosen->kind != STATEMENT)
        use.words[0] = new_register(g, chosen->kind);
    choose_alternatives(g, chosen->text, use.text);
    g->kernel->is_cpu_only |= (chosen->flags & IS_CPU_ONLY) != 0;
    g->depth++;
    g->loop_depth += chosen->flags & IS_LOOP;
    if (g->loop_depth > g->kernel->loop_depth)
        g->kernel->loop_depth = g->loop_depth;

    /* The first pass prints the idioms that compute this one's operands. */
    for (const char *at = use.text; (at = strchr(at, '$'));)
        if (*++at != 'S')
            read_placeholder(g, &use, &at);
    for (const char *at = use.text; *at;) {
        if (*at != '$') {
            at = print_character(g->out, at, &use.label) ? skip_spaces(at + 1) : at + 1;
        } else if (*++at == 'S') {
            add_nested_statements(g, &use);
            at = skip_spaces(at + 1);
        } else {
            (void)fputs(read_placeholder(g, &use, &at).text, g->out);
        }
    }

    g->loop_depth -= chosen->flags & IS_LOOP;
    g->depth--;
    if (chosen->kind != STATEMENT)
        bring_into_scope(g, use.words[0], chosen->kind, false);
    return use.words[0];
}
// NOLINTEND(misc-no-recursion)

/* ---- Modules ---- */

static void print_declarations(FILE *out, const char *functions, const char *body) {
    uint64_t needed = 0;
    for (size_t i = declaration_count; i-- > 0;) {
        const char *name = declarations[i].name;
        bool is_mentioned = strstr(functions, name) || strstr(body, name);
        for (size_t later = i + 1; later < declaration_count; later++)
            is_mentioned |= (needed >> later & 1) && strstr(declarations[later].text, name);
        needed |= (uint64_t)is_mentioned << i;
    }
    for (size_t i = 0; i < declaration_count; i++)
        if (needed >> i & 1)
            print_lines(out, declarations[i].text);
}

static void print_entry(FILE *out) {
    (void)fputs(".visible .entry kernel(", out);
    for (size_t i = 0; i < K_STRUCT; i++)
        (void)fprintf(out, ".param .u%u %s, ", 8 * test_params[i].size, test_params[i].name);
    (void)fprintf(out, ".param .align 16 .b8 k_struct[%u])\n", test_params[K_STRUCT].size);
}

test_kernel generate_kernel(unsigned seed) {
    test_kernel kernel = {.seed = seed};
    generator g = {.random = seed * UINT64_C(0x9e3779b97f4a7c15), .kernel = &kernel};
    stream body;
    open_stream(&body);
    open_stream(&g.functions);
    g.out = body.file;

    /* Each idiom in turn comes first, however small its weight. */
    add_idiom(&g, &idioms[seed % idiom_count]);
    add_statements(&g, 3);

    stream module;
    open_stream(&module);
    (void)fputs(".version 7.4\n.target sm_75\n.address_size 64\n", module.file);
    print_declarations(module.file, close_stream(&g.functions), close_stream(&body));
    (void)fputs(g.functions.text, module.file);
    free(g.functions.text);
    print_entry(module.file);
    print_body(&g, module.file, body.text);
    kernel.ptx = close_stream(&module);
    return kernel;
}
