#include "ptx/module.h"

#include "base/arena.h"
#include "ptx/constant.h"

#include <inttypes.h>

/* The word in front of a declaration. */
typedef struct prefix {
    cw_ptx_linkage linkage;
    bool external;
    const char *start; /* of the declaration */
} prefix;

/* A declaration such as table<3>. */
typedef struct range {
    prefix before;
    cw_ptx_variable variable;
} range;

typedef struct parser {
    cw_ptx_lexer lexer;
    cw_ptx_module *module;
    bool unbalanced; /* some body has more '{' than '}' */
    CW_VEC(range) ranges;
    cw_map ranges_by_name;
    cw_map members; /* from a range's index and a number in it to a symbol */
    cw_arena keys;  /* of `members` */
} parser;

/* ---- The header ---- */

/* Reads up to six digits, and returns what follows them. */
static const char *read_digits(const char *text, uint32_t *out) {
    *out = 0;
    for (int i = 0; i < 6 && *text >= '0' && *text <= '9'; i++)
        *out = *out * 10 + (uint32_t)(*text++ - '0');
    return text;
}

static cw_status read_version(cw_ptx_lexer *lexer, cw_ptx_header *out) {
    CW_TRY(cw_ptx_expect(lexer, ".version"));
    uint32_t major;
    uint32_t minor;
    const cw_ptx_token token = lexer->token;
    const char *point = read_digits(token.text, &major);
    if (*point != '.' || read_digits(point + 1, &minor) != token.text + token.length || !major)
        return cw_ptx_fail_expected(lexer, "a version such as 8.0");
    out->version_word = cw_ptx_take(lexer);
    out->version = 10 * major + minor;
    return CW_OK;
}

/* Reads the words after .target. `*last` is the last that is an architecture and not an option.
 * `module` may be NULL. */
static cw_status read_targets(cw_ptx_lexer *lexer, cw_ptx_module *module, cw_ptx_target *last) {
    do {
        const cw_ptx_token word = cw_ptx_take(lexer);
        if (!cw_ptx_token_starts_with(word, "sm_") && !cw_ptx_token_starts_with(word, "compute_"))
            continue;
        last->word = word;
        last->suffix = *read_digits(strchr(word.text, '_') + 1, &last->sm);
        if (module)
            CW_TRY(cw_vec_push(&module->targets, *last));
    } while (cw_ptx_accept(lexer, ","));
    return CW_OK;
}

static cw_status read_header(cw_ptx_lexer *lexer, cw_ptx_module *module, cw_ptx_header *out) {
    *out = (cw_ptx_header){0};
    CW_TRY(read_version(lexer, out));
    CW_TRY(cw_ptx_expect(lexer, ".target"));
    const cw_ptx_lexer start = *lexer;
    CW_TRY(read_targets(lexer, module, &out->target));
    return out->target.sm ? CW_OK : cw_ptx_fail_expected(&start, "a target such as sm_90");
}

bool cw_ptx_detect(const char *text) {
    return cw_ptx_token_among(cw_ptx_lexer_start(text, 1).token, ".version .target");
}

cw_status cw_ptx_parse_header(const char *text, cw_ptx_header *out) {
    cw_ptx_lexer lexer = cw_ptx_lexer_start(text, 1);
    return read_header(&lexer, NULL, out);
}

/* ---- Symbols ---- */

const cw_ptx_symbol *cw_ptx_find_symbol(const cw_ptx_module *module, const char *name,
                                        size_t length) {
    size_t index;
    return cw_map_get(&module->symbols_by_name, name, length, &index)
               ? &module->symbols.items[index]
               : NULL;
}

const cw_ptx_function *cw_ptx_find_function(const cw_ptx_module *module, const char *name) {
    const cw_ptx_symbol *symbol = cw_ptx_find_symbol(module, name, strlen(name));
    const bool found = symbol && symbol->kind == CW_PTX_SYMBOL_FUNCTION && symbol->defined;
    return found ? &module->functions.items[symbol->index] : NULL;
}

static cw_status count_declaration(cw_ptx_module *module, cw_ptx_token name) {
    if (++module->declaration_count <= CW_PTX_MAX_DECLARATIONS)
        return CW_OK;
    return cw_fail(CW_E_LIMIT,
                   "line %" PRIu32 ": has more functions and variables than the limit of %d",
                   name.line, CW_PTX_MAX_DECLARATIONS);
}

/* `*out` lasts until the next call. */
static cw_status declare(cw_ptx_module *module, cw_ptx_token name, prefix before,
                         cw_ptx_symbol **out) {
    CW_TRY(count_declaration(module, name));
    size_t index = module->symbols.count;
    if (!cw_map_get(&module->symbols_by_name, name.text, name.length, &index)) {
        CW_TRY(cw_vec_push(&module->symbols,
                           (cw_ptx_symbol){.name = name, .kind = CW_PTX_SYMBOL_FUNCTION}));
        CW_TRY(cw_map_put(&module->symbols_by_name, name.text, name.length, index));
    }
    cw_ptx_symbol *symbol = *out = &module->symbols.items[index];
    if (before.linkage != CW_PTX_INTERNAL)
        symbol->linkage = before.linkage;
    symbol->external |= before.external;
    symbol->declarations++;
    return CW_OK;
}

cw_status cw_ptx_count_uses(const cw_ptx_module *module, bool in_debug_sections, size_t **out) {
    size_t *counts = *out = calloc(module->symbols.count + 1, sizeof *counts);
    if (!counts)
        return cw_fail_memory();
    for (size_t i = 0; i < module->symbols.count; i++)
        counts[i] = module->symbols.items[i].is_in_range; /* its declaration does not name it */
    cw_ptx_lexer lexer = cw_ptx_lexer_start(module->text, 1);
    for (bool in_section = false; lexer.token.kind != CW_PTX_TOKEN_END;) {
        if (in_section && cw_ptx_token_is(lexer.token, "{")) {
            (void)cw_ptx_skip_group(&lexer);
            in_section = false;
        }
        const cw_ptx_token token = cw_ptx_take(&lexer);
        in_section |= !in_debug_sections && cw_ptx_token_is(token, ".section");
        size_t index;
        if (token.kind == CW_PTX_TOKEN_NAME &&
            cw_map_get(&module->symbols_by_name, token.text, token.length, &index))
            counts[index]++;
    }
    return CW_OK;
}

/* ---- Functions ---- */

cw_status cw_ptx_read_kernel_params(const cw_ptx_function *kernel, cw_ptx_variables *out) {
    return kernel->has_params_in_body ? cw_ptx_read_params_in_body(kernel->body, out)
                                      : cw_ptx_read_params(kernel->params, true, out);
}

bool cw_ptx_body_contains(const cw_ptx_function *function, const char *text) {
    if (function->new_body)
        return strstr(function->new_body, text) != NULL;
    return memmem(function->body.text, function->body.length, text, strlen(text)) != NULL;
}

/* A stray '{' in a body is the compiler's to report. Once there has been one, a body ends where
 * compilers end it: at a '}' that starts a line. */
static cw_status skip_body(parser *in) {
    const cw_ptx_lexer start = in->lexer;
    if (!in->unbalanced && cw_ptx_skip_group(&in->lexer))
        return CW_OK;
    in->unbalanced = true;
    in->lexer = start;
    while (in->lexer.token.kind != CW_PTX_TOKEN_END) {
        const cw_ptx_token token = cw_ptx_take(&in->lexer);
        if (token.text[0] == '}' && token.text[-1] == '\n')
            return CW_OK;
    }
    return cw_fail(CW_E_BAD_IMAGE,
                   "line %" PRIu32 ": this '{' is never closed; is the text cut short?",
                   start.token.line);
}

/* Takes a list in parentheses, if there is one. */
static cw_status take_list(cw_ptx_lexer *lexer, cw_ptx_token *out) {
    const cw_ptx_token first = lexer->token;
    if (cw_ptx_token_is(first, "(") && !cw_ptx_skip_group(lexer))
        return cw_ptx_fail_expected(lexer, "')'");
    *out = cw_ptx_taken_since(lexer, first);
    return CW_OK;
}

/* If the list is never closed, reading its parameters finds the line of the mistake. */
static cw_status take_params(cw_ptx_lexer *lexer, cw_ptx_function *out) {
    const cw_ptx_token open = lexer->token;
    if (take_list(lexer, &out->params) == CW_OK)
        return CW_OK;
    cw_ptx_variables params = {0};
    const cw_status status = cw_ptx_read_params(open, out->is_kernel, &params);
    cw_vec_free(&params);
    return status == CW_OK ? CW_E_BAD_IMAGE : status;
}

/* Reads one to three extents. The others are 1. */
static cw_status read_extents(cw_ptx_lexer *lexer, uint32_t out[3]) {
    bool more = true;
    for (size_t i = 0; i < 3; i++) {
        uint64_t extent = 1;
        if (more)
            CW_TRY(cw_ptx_read_count(lexer, UINT32_MAX, &extent));
        out[i] = (uint32_t)extent;
        more = more && cw_ptx_accept(lexer, ",");
    }
    return CW_OK;
}

static void skip_literals(cw_ptx_lexer *lexer) {
    while (cw_ptx_is_number(lexer->token) || lexer->token.kind == CW_PTX_TOKEN_STRING ||
           cw_ptx_token_is(lexer->token, ","))
        (void)cw_ptx_take(lexer);
}

static bool starts_statement(cw_ptx_token word) {
    return cw_ptx_starts_variables(word) ||
           cw_ptx_token_among(word, ".visible .extern .weak .common .entry .func .alias .file "
                                    ".section .target .version");
}

/* Reads the directives that follow the parameters, such as .maxntid. */
static cw_status read_tuning(cw_ptx_lexer *lexer, cw_ptx_function *out) {
    while (lexer->token.kind == CW_PTX_TOKEN_DIRECTIVE && !starts_statement(lexer->token)) {
        const cw_ptx_token directive = cw_ptx_take(lexer);
        if (cw_ptx_token_is(directive, ".maxntid"))
            CW_TRY(read_extents(lexer, out->max_block));
        else if (cw_ptx_token_is(directive, ".reqntid"))
            CW_TRY(read_extents(lexer, out->required_block));
        else if (cw_ptx_token_is(directive, ".reqnctapercluster"))
            CW_TRY(read_extents(lexer, out->cluster));
        else if (cw_ptx_token_is(directive, ".blocksareclusters"))
            out->blocks_are_clusters = true;
        else
            skip_literals(lexer);
        if (cw_ptx_token_is(directive, ".pragma"))
            CW_TRY(cw_ptx_expect(lexer, ";"));
    }
    return CW_OK;
}

static cw_status read_function(parser *in, prefix before) {
    cw_ptx_lexer *lexer = &in->lexer;
    cw_ptx_module *module = in->module;
    cw_ptx_function function = {.is_kernel = cw_ptx_token_is(cw_ptx_take(lexer), ".entry")};
    cw_ptx_token attributes;
    if (cw_ptx_accept(lexer, ".attribute"))
        CW_TRY(take_list(lexer, &attributes));
    if (!function.is_kernel)
        CW_TRY(take_list(lexer, &function.results));
    if (lexer->token.kind != CW_PTX_TOKEN_NAME)
        return cw_ptx_fail_expected(lexer, "a function's name");
    cw_ptx_symbol *symbol;
    CW_TRY(declare(module, cw_ptx_take(lexer), before, &symbol));
    CW_TRY(take_params(lexer, &function));
    function.symbol = (size_t)(symbol - module->symbols.items);
    CW_TRY(
        cw_vec_push(&module->signatures, (cw_ptx_signature){function.symbol, before.start,
                                                            function.params, function.is_kernel}));
    CW_TRY(read_tuning(lexer, &function));
    if (cw_ptx_accept(lexer, ";"))
        return CW_OK;
    if (!cw_ptx_token_is(lexer->token, "{")) {
        /* A device function's prototype needs no ';', and old versions of nvcc wrote none. */
        const bool is_cut_short = lexer->token.kind == CW_PTX_TOKEN_END && !before.external;
        return function.is_kernel || is_cut_short ? cw_ptx_fail_expected(lexer, "'{'") : CW_OK;
    }

    const cw_ptx_token brace = lexer->token;
    CW_TRY(skip_body(in));
    function.body = cw_ptx_taken_since(lexer, brace);
    function.has_params_in_body = function.is_kernel && module->header.version < 14 &&
                                  cw_ptx_body_contains(&function, ".param");
    symbol->kind = CW_PTX_SYMBOL_FUNCTION;
    symbol->defined = true;
    symbol->index = module->functions.count;
    return cw_vec_push(&module->functions, function);
}

/* ---- Other statements ---- */

static cw_status add_variable(cw_ptx_module *module, prefix before, cw_ptx_variable *variable) {
    cw_ptx_symbol *symbol;
    CW_TRY(declare(module, variable->name, before, &symbol));
    if (!symbol->defined) {
        symbol->kind = CW_PTX_SYMBOL_VARIABLE;
        symbol->defined = !before.external;
        symbol->index = module->variables.count;
    }
    variable->is_extern = before.external;
    return cw_vec_push(&module->variables, *variable);
}

static cw_status add_range(parser *in, prefix before, const cw_ptx_variable *variable) {
    const cw_ptx_token name = variable->name;
    CW_TRY(count_declaration(in->module, name));
    CW_TRY(cw_map_put(&in->ranges_by_name, name.text, name.length, in->ranges.count));
    return cw_vec_push(&in->ranges, (range){before, *variable});
}

/* A member has several spellings, such as table1 and table01. The first one used is its name. */
static cw_status add_if_member(parser *in, cw_ptx_token name) {
    cw_ptx_module *module = in->module;
    size_t stem;
    size_t index;
    const uint64_t number = cw_ptx_number_in_range(name, &stem);
    if (!cw_map_get(&in->ranges_by_name, name.text, stem, &index) ||
        number >= in->ranges.items[index].variable.range ||
        cw_ptx_find_symbol(module, name.text, name.length))
        return CW_OK;
    range member = in->ranges.items[index];
    const uint64_t *key = cw_arena_copy(&in->keys, (uint64_t[]){index, number}, 2 * sizeof *key);
    if (!key)
        return CW_E_NO_MEMORY;
    if (cw_map_get(&in->members, key, 2 * sizeof *key, &index))
        return cw_map_put(&module->symbols_by_name, name.text, name.length, index);

    index = module->symbols.count;
    member.variable.name = name;
    member.variable.is_range = false;
    member.variable.type.managed = false; /* ptxas gives a member none of the attributes */
    CW_TRY(add_variable(module, member.before, &member.variable));
    module->symbols.items[index].is_in_range = true;
    return cw_map_put(&in->members, key, 2 * sizeof *key, index);
}

/* ptxas makes only those members of a range that the text names. */
static cw_status add_members(parser *in) {
    cw_ptx_lexer lexer = cw_ptx_lexer_start(in->module->text, 1);
    while (in->ranges.count && lexer.token.kind != CW_PTX_TOKEN_END) {
        const cw_ptx_token token = cw_ptx_take(&lexer);
        if (token.kind == CW_PTX_TOKEN_NAME)
            CW_TRY(add_if_member(in, token));
    }
    return CW_OK;
}

static cw_status read_variables(parser *in, prefix before) {
    cw_ptx_type type;
    CW_TRY(cw_ptx_read_type(&in->lexer, &type));
    do {
        cw_ptx_variable variable;
        CW_TRY(cw_ptx_read_variable(&in->lexer, &type, &in->module->data, &variable));
        /* Old PTX may declare a register here. Left undeclared, it is never taken for memory. */
        if (type.space != CW_PTX_REG && type.space != CW_PTX_PARAM)
            CW_TRY(variable.is_range ? add_range(in, before, &variable)
                                     : add_variable(in->module, before, &variable));
    } while (cw_ptx_accept(&in->lexer, ","));
    return cw_ptx_expect(&in->lexer, ";");
}

/* Passes a statement that says nothing about names: .pragma, .section, or one from a later PTX. */
static cw_status skip_statement(parser *in) {
    while (!cw_ptx_accept(&in->lexer, ";")) {
        if (cw_ptx_token_is(in->lexer.token, "{"))
            return skip_body(in);
        if (cw_ptx_take(&in->lexer).kind == CW_PTX_TOKEN_END)
            return cw_ptx_fail_expected(&in->lexer, "';'");
    }
    return CW_OK;
}

static cw_status read_alias(parser *in) {
    if (in->lexer.token.kind != CW_PTX_TOKEN_NAME)
        return cw_ptx_fail_expected(&in->lexer, "a function's name");
    cw_ptx_symbol *alias;
    CW_TRY(declare(in->module, cw_ptx_take(&in->lexer), (prefix){0}, &alias));
    alias->kind = CW_PTX_SYMBOL_ALIAS;
    alias->defined = true;
    alias->index = SIZE_MAX;
    if (cw_ptx_accept(&in->lexer, ","))
        (void)cw_map_get(&in->module->symbols_by_name, in->lexer.token.text, in->lexer.token.length,
                         &alias->index);
    return skip_statement(in);
}

static prefix read_prefix(cw_ptx_lexer *lexer) {
    if (cw_ptx_accept(lexer, ".extern"))
        return (prefix){.external = true};
    if (cw_ptx_accept(lexer, ".visible"))
        return (prefix){.linkage = CW_PTX_VISIBLE};
    if (cw_ptx_accept(lexer, ".weak") || cw_ptx_accept(lexer, ".common"))
        return (prefix){.linkage = CW_PTX_WEAK};
    return (prefix){.linkage = CW_PTX_INTERNAL};
}

static cw_status read_declaration(parser *in) {
    cw_ptx_lexer *lexer = &in->lexer;
    const char *start = lexer->token.text;
    prefix before = read_prefix(lexer);
    before.start = start;
    if (lexer->token.kind != CW_PTX_TOKEN_DIRECTIVE)
        return cw_ptx_fail_expected(lexer, "a declaration");
    if (cw_ptx_token_among(lexer->token, ".entry .func"))
        return read_function(in, before);
    if (cw_ptx_starts_variables(lexer->token))
        return read_variables(in, before);
    return cw_ptx_accept(lexer, ".alias") ? read_alias(in) : skip_statement(in);
}

/* LLVM puts a backslash before a quote in a path. That is for the compiler to refuse. */
static cw_status read_file(cw_ptx_lexer *lexer, cw_ptx_module *module) {
    cw_ptx_lexer ahead = *lexer;
    const cw_ptx_token number = cw_ptx_take(&ahead);
    skip_literals(lexer);
    if (lexer->token.text == lexer->taken_end && lexer->taken_end[-2] == '\\' &&
        lexer->token.kind != CW_PTX_TOKEN_DIRECTIVE)
        cw_ptx_skip_line(lexer);
    if (number.kind != CW_PTX_TOKEN_NUMBER || ahead.token.kind != CW_PTX_TOKEN_STRING ||
        ahead.token.length < 2)
        return CW_OK;
    CW_TRY(count_declaration(module, number));
    return cw_vec_push(&module->files, (cw_ptx_file){strtoull(number.text, NULL, 0), ahead.token});
}

static cw_status read_statement(parser *in) {
    cw_ptx_lexer *lexer = &in->lexer;
    uint64_t bits;
    cw_ptx_target target;
    if (cw_ptx_accept(lexer, ";"))
        return CW_OK;
    if (cw_ptx_token_is(lexer->token, ".version"))
        return cw_fail(CW_E_BAD_IMAGE,
                       "line %" PRIu32
                       ": a second .version; PTX files cannot be joined end to end, "
                       "so give each on its own",
                       lexer->token.line);

    /* These have no ';' to end them. */
    if (cw_ptx_accept(lexer, ".address_size"))
        return cw_ptx_read_count(lexer, 64, &bits);
    if (cw_ptx_accept(lexer, ".target"))
        return read_targets(lexer, in->module, &target);
    if (cw_ptx_accept(lexer, ".file"))
        return read_file(lexer, in->module);
    if (!cw_ptx_token_among(lexer->token, ".loc @"))
        return read_declaration(in);
    cw_ptx_skip_line(lexer);
    return CW_OK;
}

static cw_status read_module(parser *in) {
    CW_TRY(read_header(&in->lexer, in->module, &in->module->header));
    while (in->lexer.token.kind != CW_PTX_TOKEN_END)
        CW_TRY(read_statement(in));
    return add_members(in);
}

cw_status cw_ptx_parse_module(const char *text, cw_ptx_module *out) {
    *out = (cw_ptx_module){.text = text};
    parser in = {.lexer = cw_ptx_lexer_start(text, 1), .module = out};
    const cw_status status = read_module(&in);
    cw_vec_free(&in.ranges);
    cw_map_free(&in.ranges_by_name);
    cw_map_free(&in.members);
    cw_arena_free(&in.keys);
    return status;
}

void cw_ptx_module_free(cw_ptx_module *module) {
    for (size_t i = 0; i < module->functions.count; i++)
        free(module->functions.items[i].new_body);
    for (size_t i = 0; i < module->insertions.count; i++)
        free(module->insertions.items[i].text);
    cw_vec_free(&module->insertions);
    cw_vec_free(&module->signatures);
    cw_vec_free(&module->files);
    cw_vec_free(&module->targets);
    cw_vec_free(&module->symbols);
    cw_vec_free(&module->functions);
    cw_vec_free(&module->variables);
    cw_vec_free(&module->data);
    cw_map_free(&module->symbols_by_name);
    *module = (cw_ptx_module){0};
}
