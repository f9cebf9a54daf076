/* The statements of a PTX module. */
#include "image/ptx.h"

#include "base/map.h"
#include "image/ptx_constant.h"
#include "image/ptx_declaration.h"
#include "image/ptx_kernel.h"
#include "image/record.h"

#include <inttypes.h>

/* A function or a variable, over all its declarations. */
typedef struct symbol {
    const char *name;
    cw_linkage linkage;
    bool external; /* declared .extern */
    bool defined;
    int64_t uses; /* its mentions, less those that declare it */
} symbol;

/* The word in front of a declaration. */
typedef struct prefix {
    cw_linkage linkage;
    bool external;
} prefix;

typedef struct parser {
    cw_lexer lexer;
    cw_code *code;
    uint32_t sm;
    CW_VEC(symbol) symbols;
    cw_map by_name;
    cw_ptx_initial initial;
    bool unbalanced; /* some body has more '{' than '}' */
} parser;

/* Reads up to six digits, and returns what follows them. */
static const char *read_digits(const char *text, uint32_t *out) {
    *out = 0;
    for (int i = 0; i < 6 && *text >= '0' && *text <= '9'; i++)
        *out = *out * 10 + (uint32_t)(*text++ - '0');
    return text;
}

static cw_status read_version(cw_lexer *lexer, uint32_t *out) {
    CW_TRY(cw_lexer_expect(lexer, ".version"));
    uint32_t major;
    uint32_t minor;
    const cw_token token = lexer->token;
    const char *point = read_digits(token.text, &major);
    if (*point != '.' || read_digits(point + 1, &minor) != token.text + token.length || !major)
        return cw_lexer_fail(lexer, "a version such as 8.0");
    (void)cw_lexer_take(lexer);
    *out = 10 * major + minor;
    return CW_OK;
}

static cw_status read_target(cw_lexer *lexer, cw_target *out) {
    CW_TRY(cw_lexer_expect(lexer, ".target"));
    const cw_lexer start = *lexer;
    do {
        const cw_token word = cw_lexer_take(lexer);
        if (strncmp(word.text, "sm_", 3) != 0 && strncmp(word.text, "compute_", 8) != 0)
            continue;
        const char suffix = *read_digits(strchr(word.text, '_') + 1, &out->sm);
        out->reach = suffix == 'a'   ? CW_REACH_EXACT
                     : suffix == 'f' ? CW_REACH_FAMILY
                                     : CW_REACH_PLAIN;
    } while (cw_lexer_accept(lexer, ","));
    return out->sm ? CW_OK : cw_lexer_fail(&start, "a target such as sm_90");
}

/* `*out` lasts until the next call. */
static cw_status declare(parser *in, cw_token name, prefix kind, symbol **out) {
    const char *copy;
    CW_TRY_AT(cw_record_symbol(in->code, name.text, name.length, &copy), "line %" PRIu32,
              name.line);
    size_t index = in->symbols.count;
    if (!cw_map_get(&in->by_name, name.text, name.length, &index)) {
        CW_TRY(cw_vec_push(&in->symbols, (symbol){.name = copy}));
        CW_TRY(cw_map_put(&in->by_name, copy, name.length, index));
    }
    symbol *entry = *out = &in->symbols.items[index];
    if (kind.linkage != CW_LINKAGE_LOCAL)
        entry->linkage = kind.linkage;
    entry->external |= kind.external;
    entry->uses--;
    return CW_OK;
}

/* A stray '{' in a body is the compiler's to report. Once there has been one, a body ends where
 * compilers end it: at a '}' that starts a line. */
static cw_status skip_body(parser *in) {
    const cw_lexer start = in->lexer;
    if (!in->unbalanced && cw_lexer_skip_group(&in->lexer, '}'))
        return CW_OK;
    in->unbalanced = true;
    in->lexer = start;
    while (in->lexer.token.kind != CW_TOKEN_END) {
        const cw_token token = cw_lexer_take(&in->lexer);
        if (token.text[0] == '}' && token.text[-1] == '\n')
            return CW_OK;
    }
    return cw_fail(CW_E_BAD_IMAGE,
                   "line %" PRIu32 ": this '{' is never closed; is the text cut short?",
                   start.token.line);
}

static cw_status skip_parentheses(cw_lexer *lexer) {
    if (cw_token_is(lexer->token, "(") && !cw_lexer_skip_group(lexer, ')'))
        return cw_lexer_fail(lexer, "')'");
    return CW_OK;
}

static cw_status read_function(parser *in, prefix kind, bool is_kernel) {
    cw_lexer *lexer = &in->lexer;
    if (cw_lexer_accept(lexer, ".attribute"))
        CW_TRY(skip_parentheses(lexer));
    if (!is_kernel)
        CW_TRY(skip_parentheses(lexer)); /* the result */
    if (lexer->token.kind != CW_TOKEN_NAME)
        return cw_lexer_fail(lexer, "a function's name");
    symbol *function;
    CW_TRY(declare(in, cw_lexer_take(lexer), kind, &function));

    cw_code_kernel kernel = {.symbol = function->name, .linkage = function->linkage};
    CW_TRY(is_kernel ? cw_ptx_read_params(lexer, in->sm, &in->code->arena, &kernel)
                     : skip_parentheses(lexer));
    CW_TRY(cw_ptx_read_tuning(lexer, &kernel));
    if (cw_lexer_accept(lexer, ";"))
        return CW_OK;
    function->defined = true;
    CW_TRY(skip_body(in));
    return is_kernel ? cw_vec_push(&in->code->kernels, kernel) : CW_OK;
}

/* `space` is 0 for shared and local memory, which a host cannot reach. */
static cw_status read_variable(parser *in, prefix kind, cw_space space, const cw_ptx_type *type) {
    cw_lexer *lexer = &in->lexer;
    cw_ptx_declarator declarator;
    CW_TRY(cw_ptx_read_declarator(lexer, type, &declarator));
    if (cw_token_is(lexer->token, "<")) /* v<3> gives v0 to v2, and the cubin names none of them */
        return cw_lexer_skip_group(lexer, '>') ? CW_OK : cw_lexer_fail(lexer, "'>'");
    in->initial.bytes.count = 0;
    in->initial.relocated = false;
    if (cw_lexer_accept(lexer, "="))
        CW_TRY(cw_ptx_read_initial(lexer, type, &declarator, &in->initial));
    if (kind.external && !space) /* dynamic shared memory */
        return CW_OK;

    symbol *variable;
    CW_TRY(declare(in, declarator.name, kind, &variable));
    variable->defined |= !kind.external;
    if (kind.external || !space || !type->size)
        return CW_OK;
    return cw_record_variable(in->code, (cw_code_variable){
                                            .symbol = variable->name,
                                            .size = declarator.size,
                                            .initial = in->initial.bytes.items,
                                            .initial_size = in->initial.bytes.count,
                                            .space = type->managed ? CW_SPACE_MANAGED : space,
                                            .linkage = variable->linkage,
                                            .relocated = in->initial.relocated,
                                        });
}

static cw_status read_variables(parser *in, prefix kind, cw_space space) {
    cw_ptx_type type;
    CW_TRY(cw_ptx_read_type(&in->lexer, &type));
    do
        CW_TRY(read_variable(in, kind, space, &type));
    while (cw_lexer_accept(&in->lexer, ","));
    return cw_lexer_expect(&in->lexer, ";");
}

/* Passes a statement that says nothing about names: .pragma, .section, or one from a later PTX. */
static cw_status skip_statement(parser *in) {
    while (!cw_lexer_accept(&in->lexer, ";")) {
        if (cw_token_is(in->lexer.token, "{"))
            return skip_body(in);
        if (cw_lexer_take(&in->lexer).kind == CW_TOKEN_END)
            return cw_lexer_fail(&in->lexer, "';'");
    }
    return CW_OK;
}

static cw_status read_alias(parser *in) {
    if (in->lexer.token.kind != CW_TOKEN_NAME)
        return cw_lexer_fail(&in->lexer, "a function's name");
    symbol *alias;
    CW_TRY(declare(in, cw_lexer_take(&in->lexer), (prefix){0}, &alias));
    alias->defined = true;
    return skip_statement(in);
}

static prefix read_prefix(cw_lexer *lexer) {
    if (cw_lexer_accept(lexer, ".extern"))
        return (prefix){.external = true};
    if (cw_lexer_accept(lexer, ".visible"))
        return (prefix){.linkage = CW_LINKAGE_GLOBAL};
    if (cw_lexer_accept(lexer, ".weak") || cw_lexer_accept(lexer, ".common"))
        return (prefix){.linkage = CW_LINKAGE_WEAK};
    return (prefix){.linkage = CW_LINKAGE_LOCAL};
}

static cw_status read_statement(parser *in) {
    cw_lexer *lexer = &in->lexer;
    if (cw_lexer_accept(lexer, ";"))
        return CW_OK;

    /* These have no ';' to end them. */
    uint64_t bits;
    if (cw_lexer_accept(lexer, ".address_size"))
        return cw_ptx_read_count(lexer, 64, &bits);
    if (cw_token_is(lexer->token, ".file") || cw_token_is(lexer->token, ".loc") ||
        cw_token_is(lexer->token, ".target") || cw_token_is(lexer->token, "@")) {
        cw_lexer_skip_line(lexer);
        return CW_OK;
    }
    if (cw_token_is(lexer->token, ".version"))
        return cw_fail(CW_E_BAD_IMAGE,
                       "line %" PRIu32
                       ": a second .version; PTX files cannot be joined end to end, "
                       "so give each on its own",
                       lexer->token.line);

    const prefix kind = read_prefix(lexer);
    if (lexer->token.kind != CW_TOKEN_DIRECTIVE)
        return cw_lexer_fail(lexer, "a declaration");
    const cw_token word = cw_lexer_take(lexer);
    if (cw_token_is(word, ".entry") || cw_token_is(word, ".func"))
        return read_function(in, kind, cw_token_is(word, ".entry"));
    if (cw_token_is(word, ".const"))
        return read_variables(in, kind, CW_SPACE_CONSTANT);
    if (cw_token_is(word, ".global"))
        return read_variables(in, kind, CW_SPACE_GLOBAL);
    if (cw_token_is(word, ".shared") || cw_token_is(word, ".local"))
        return read_variables(in, kind, 0);
    return cw_token_is(word, ".alias") ? read_alias(in) : skip_statement(in);
}

/* Compilers declare more than they use, and the linker only looks for what is used. */
static void count_uses(parser *in) {
    for (cw_lexer lexer = cw_lexer_start(in->code->bytes); lexer.token.kind != CW_TOKEN_END;) {
        const cw_token token = cw_lexer_take(&lexer);
        size_t index;
        if (token.kind == CW_TOKEN_NAME &&
            cw_map_get(&in->by_name, token.text, token.length, &index))
            in->symbols.items[index].uses++;
    }
}

static cw_status record_linkage(parser *in) {
    bool counted = false;
    for (size_t i = 0; i < in->symbols.count; i++) {
        const symbol *each = &in->symbols.items[i];
        if (each->defined) {
            CW_TRY(cw_record_export(in->code, each->name, each->linkage));
        } else if (each->external) {
            if (!counted)
                count_uses(in);
            counted = true;
            if (each->uses > 0)
                CW_TRY(cw_record_import(in->code, each->name));
        }
    }
    in->code->relocatable |= in->code->imports.count > 0;
    return CW_OK;
}

static cw_status read_module(parser *in) {
    cw_target target = {0};
    CW_TRY(read_version(&in->lexer, &in->code->ptx_version));
    CW_TRY(read_target(&in->lexer, &target));
    while (in->lexer.token.kind != CW_TOKEN_END)
        CW_TRY(read_statement(in));
    return record_linkage(in);
}

cw_status cw_ptx_read(cw_code *code, uint32_t sm) {
    CW_TRY(cw_ptx_tidy(code->bytes, &code->size));
    code->size++;
    parser in = {.lexer = cw_lexer_start(code->bytes), .code = code, .sm = sm};
    const cw_status status = read_module(&in);
    cw_vec_free(&in.symbols);
    cw_vec_free(&in.initial.bytes);
    cw_map_free(&in.by_name);
    cw_ptx_make_ascii(code->bytes);
    return status;
}

bool cw_ptx_detect(const char *text) {
    const cw_token first = cw_lexer_start(text).token;
    return cw_token_is(first, ".version") || cw_token_is(first, ".target");
}

cw_status cw_ptx_identify(const char *text, cw_target *out) {
    const size_t size = strlen(text);
    *out =
        (cw_target){.format = CW_FORMAT_PTX, .stored = {(const uint8_t *)text, size}, .size = size};
    cw_lexer lexer = cw_lexer_start(text);
    uint32_t version;
    CW_TRY(read_version(&lexer, &version));
    return read_target(&lexer, out);
}
