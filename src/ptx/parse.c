/* The parser of function bodies. It checks what the IR needs, and leaves the rest to the compiler.
 *
 * A variable must be declared before it is used, so its name is resolved at once. A label may be
 * used first, so labels and all other names are resolved once the whole body has been read. */
#include "ptx/ir.h"

#include <inttypes.h>

typedef struct scope {
    size_t parent;    /* the outermost scope is number 0, and has none */
    cw_map variables; /* from a name to its declaration */
    cw_map ranges;    /* likewise, from the %r of %r<9> */
    cw_map labels;
} scope;

/* One name that a declaration introduces. `number` is 0 unless it declares a range. */
typedef struct member {
    uint32_t variable;
    uint32_t number;
} member;

typedef struct parser {
    cw_ptx_lexer lexer;
    cw_ptx_body *body;
    CW_VEC(scope) scopes; /* in the order that they open */
    size_t scope;         /* the present one */
    int depth;
    size_t size;                     /* the statements and operands so far */
    cw_map members;                  /* to an index in the body's registers or variables */
    CW_VEC(cw_ptx_operand) operands; /* of the present statement */
} parser;

static cw_status count_one_more(parser *in) {
    if (++in->size <= CW_PTX_MAX_BODY_SIZE)
        return CW_OK;
    return cw_fail(CW_E_LIMIT, "line %" PRIu32 ": a function has over %d statements and operands",
                   in->lexer.token.line, CW_PTX_MAX_BODY_SIZE);
}

/* ---- Scopes and names ---- */

static cw_status open_scope(parser *in) {
    if (++in->depth > CW_PTX_MAX_NESTING)
        return cw_fail(CW_E_LIMIT, "line %" PRIu32 ": scopes are nested over %d deep",
                       in->lexer.token.line, CW_PTX_MAX_NESTING);
    CW_TRY(cw_vec_push(&in->scopes, (scope){.parent = in->scope}));
    in->scope = in->scopes.count - 1;
    return CW_OK;
}

static cw_status define(cw_map *map, cw_ptx_token name, size_t index) {
    size_t earlier;
    if (cw_map_get(map, name.text, name.length, &earlier))
        return cw_fail(CW_E_BAD_IMAGE, "line %" PRIu32 ": %.*s is declared twice", name.line,
                       (int)name.length, name.text);
    return cw_map_put(map, name.text, name.length, index);
}

static cw_status declare(parser *in, size_t index) {
    const cw_ptx_variable *variable = &in->body->variables.items[index];
    scope *present = &in->scopes.items[in->scope];
    return define(variable->is_range ? &present->ranges : &present->variables, variable->name,
                  index);
}

/* Searches outward from the present scope. */
static bool find_member(const parser *in, cw_ptx_token name, member *out) {
    size_t stem;
    const uint64_t number = cw_ptx_number_in_range(name, &stem);
    for (size_t where = in->scope;; where = in->scopes.items[where].parent) {
        const scope *each = &in->scopes.items[where];
        size_t index;
        if (cw_map_get(&each->ranges, name.text, stem, &index) &&
            number < in->body->variables.items[index].range) {
            *out = (member){(uint32_t)index, (uint32_t)number};
            return true;
        }
        if (cw_map_get(&each->variables, name.text, name.length, &index)) {
            *out = (member){(uint32_t)index, 0};
            return true;
        }
        if (!where)
            return false;
    }
}

/* Lists a register, or one variable of a range, when it is first used. */
static cw_status add_member(parser *in, member found, cw_ptx_token name, size_t *index) {
    cw_ptx_body *body = in->body;
    cw_ptx_variable variable = body->variables.items[found.variable];
    if (variable.type.space == CW_PTX_REG) {
        *index = body->registers.count;
        CW_TRY(cw_vec_push(&body->registers, (cw_ptx_register){name, found.variable}));
    } else {
        variable.name = name;
        variable.is_range = false;
        *index = body->variables.count;
        CW_TRY(cw_vec_push(&body->variables, variable));
    }
    const member *key = cw_arena_copy(&body->arena, &found, sizeof found);
    return key ? cw_map_put(&in->members, key, sizeof *key, *index) : CW_E_NO_MEMORY;
}

static cw_status resolve_variable(parser *in, cw_ptx_token name, cw_ptx_operand *out) {
    cw_ptx_body *body = in->body;
    member found;
    if (!find_member(in, name, &found)) {
        out->kind = CW_PTX_UNDECLARED;
        out->index = (uint32_t)body->other_names.count;
        return cw_vec_push(&body->other_names, name);
    }
    const cw_ptx_variable *variable = &body->variables.items[found.variable];
    out->kind = variable->type.space == CW_PTX_REG ? CW_PTX_REGISTER : CW_PTX_VARIABLE;
    size_t index = found.variable;
    if ((out->kind == CW_PTX_REGISTER || variable->is_range) &&
        !cw_map_get(&in->members, &found, sizeof found, &index))
        CW_TRY(add_member(in, found, name, &index));
    out->index = (uint32_t)index;
    return CW_OK;
}

static void resolve_other_name(const parser *in, size_t where, cw_ptx_operand *operand) {
    const cw_ptx_token name = cw_ptx_name_of(in->body, operand);
    size_t index;
    bool is_label;
    while (
        !(is_label = cw_map_get(&in->scopes.items[where].labels, name.text, name.length, &index)) &&
        where)
        where = in->scopes.items[where].parent;
    if (is_label ||
        cw_map_get(&in->body->module->symbols_by_name, name.text, name.length, &index)) {
        operand->kind = is_label ? CW_PTX_LABEL : CW_PTX_SYMBOL;
        operand->index = (uint32_t)index;
    } else if ((operand->detail = (uint8_t)cw_ptx_find_special(name))) {
        operand->kind = CW_PTX_SPECIAL;
    }
}

static void resolve_other_names(const parser *in) {
    size_t where = 0;
    size_t opened = 0;
    for (size_t i = 0; i < in->body->statements.count; i++) {
        cw_ptx_statement *each = &in->body->statements.items[i];
        if (each->kind == CW_PTX_OPEN_SCOPE)
            where = ++opened;
        else if (each->kind == CW_PTX_CLOSE_SCOPE)
            where = in->scopes.items[where].parent;
        if (each->guard.kind == CW_PTX_UNDECLARED)
            resolve_other_name(in, where, &each->guard);
        for (uint32_t o = 0; o < each->operand_count; o++)
            if (each->operands[o].kind == CW_PTX_UNDECLARED)
                resolve_other_name(in, where, &each->operands[o]);
    }
}

/* ---- Operands ---- */

static bool is_name(cw_ptx_token token) {
    return token.kind == CW_PTX_TOKEN_NAME && !cw_ptx_is_number(token);
}

/* Reads an immediate, or the offset after a name. */
static cw_status read_value(cw_ptx_lexer *lexer, bool is_offset, cw_ptx_operand *out) {
    const cw_ptx_lexer start = *lexer;
    cw_ptx_constant value;
    CW_TRY(cw_ptx_read_constant(lexer, &value));
    if (is_offset ? !cw_ptx_constant_is_integer(value) : value.kind == CW_PTX_CONSTANT_ADDRESS)
        return cw_ptx_fail_expected(&start, "a number");
    out->value = value.bits;
    out->detail = is_offset ? 0 : (uint8_t)value.kind;
    out->is_hex = cw_ptx_token_starts_with(start.token, "0x");
    return CW_OK;
}

static cw_status read_selector(parser *in, cw_ptx_operand *out) {
    if (in->lexer.token.kind != CW_PTX_TOKEN_DIRECTIVE)
        return CW_OK;
    const cw_ptx_token word = cw_ptx_take(&in->lexer);
    out->selector = cw_arena_text(&in->body->arena, word.text, word.length);
    return out->selector ? CW_OK : CW_E_NO_MEMORY;
}

/* Reads any operand but a group. */
static cw_status read_leaf(parser *in) {
    cw_ptx_lexer *lexer = &in->lexer;
    CW_TRY(count_one_more(in));
    cw_ptx_operand leaf = {.line = lexer->token.line};
    const char first = lexer->token.text[0];
    if (lexer->token.length == 1 && (first == '!' || first == '-')) {
        cw_ptx_lexer ahead = *lexer;
        (void)cw_ptx_take(&ahead);
        if (is_name(ahead.token) && !cw_ptx_token_is(ahead.token, "_")) {
            leaf.sign = first;
            *lexer = ahead;
        }
    }
    if (cw_ptx_accept(lexer, "_")) {
        leaf.kind = CW_PTX_SINK;
    } else if (is_name(lexer->token)) {
        CW_TRY(resolve_variable(in, cw_ptx_take(lexer), &leaf));
        CW_TRY(read_selector(in, &leaf));
        leaf.has_offset = cw_ptx_accept(lexer, "+");
        if (leaf.has_offset)
            CW_TRY(read_value(lexer, true, &leaf));
    } else {
        leaf.kind = CW_PTX_IMMEDIATE;
        CW_TRY(read_value(lexer, false, &leaf));
    }
    return cw_vec_push(&in->operands, leaf);
}

/* Makes a group of the operands that have been read since the one at `first`. */
static cw_status enclose(parser *in, size_t first, cw_ptx_operand_kind kind, uint32_t line) {
    const size_t count = in->operands.count - first;
    CW_TRY(cw_vec_push(&in->operands, (cw_ptx_operand){0}));
    cw_ptx_operand *group = &in->operands.items[first];
    memmove(group + 1, group, count * sizeof *group);
    *group = (cw_ptx_operand){.kind = (uint8_t)kind, .index = (uint32_t)count, .line = line};
    return CW_OK;
}

/* Reads what follows the opening bracket. */
static cw_status read_group(parser *in, cw_ptx_operand_kind kind, const char *close, uint32_t line,
                            cw_status (*read_item)(parser *)) {
    const size_t first = in->operands.count;
    if (kind != CW_PTX_LIST || !cw_ptx_token_is(in->lexer.token, close)) {
        do
            CW_TRY(read_item(in));
        while (kind != CW_PTX_ELEMENT && cw_ptx_accept(&in->lexer, ","));
    }
    CW_TRY(cw_ptx_expect(&in->lexer, close));
    return enclose(in, first - (kind == CW_PTX_ELEMENT), kind, line); /* with the array's name */
}

static cw_status read_leaf_or_vector(parser *in) {
    const uint32_t line = in->lexer.token.line;
    return cw_ptx_accept(&in->lexer, "{") ? read_group(in, CW_PTX_VECTOR, "}", line, read_leaf)
                                          : read_leaf(in);
}

/* Outside a call, parentheses belong to a constant expression. */
static cw_status read_operand(parser *in, bool in_call) {
    cw_ptx_lexer *lexer = &in->lexer;
    const uint32_t line = lexer->token.line;
    const size_t first = in->operands.count;
    if (in_call && cw_ptx_accept(lexer, "("))
        return read_group(in, CW_PTX_LIST, ")", line, read_leaf);
    if (cw_ptx_accept(lexer, "[")) {
        CW_TRY(read_group(in, CW_PTX_ADDRESS, "]", line, read_leaf_or_vector));
        return read_selector(in, &in->operands.items[first]); /* .unified */
    }
    const bool may_be_array = is_name(lexer->token);
    CW_TRY(read_leaf_or_vector(in));
    if (may_be_array && cw_ptx_accept(lexer, "["))
        return read_group(in, CW_PTX_ELEMENT, "]", line, read_leaf);
    if (in->operands.items[first].kind == CW_PTX_IMMEDIATE ||
        in->operands.items[first].has_offset || !cw_ptx_accept(lexer, "|"))
        return CW_OK;
    CW_TRY(read_leaf(in));
    return enclose(in, first, CW_PTX_PAIR, line);
}

static cw_status keep_operands(parser *in, cw_ptx_statement *out) {
    out->operand_count = (uint32_t)in->operands.count;
    out->operands = cw_arena_copy(&in->body->arena, in->operands.items,
                                  in->operands.count * sizeof *out->operands);
    return out->operands ? CW_OK : CW_E_NO_MEMORY;
}

/* Reads up to and including the ';'. */
static cw_status read_operands(parser *in, cw_ptx_statement *out) {
    if (!cw_ptx_token_is(in->lexer.token, ";")) {
        do
            CW_TRY(read_operand(in, out->opcode == CW_PTX_OP_CALL));
        while (cw_ptx_accept(&in->lexer, ","));
    }
    out->last_line = in->lexer.token.line;
    CW_TRY(cw_ptx_expect(&in->lexer, ";"));
    return keep_operands(in, out);
}

/* ---- Statements ---- */

/* Takes the text up to the ';', and the ';'. Braces must match, or the scopes would be wrong. */
static cw_status read_text(cw_ptx_lexer *lexer, cw_ptx_token *out) {
    const cw_ptx_token first = lexer->token;
    size_t depth = 0;
    while (lexer->token.kind != CW_PTX_TOKEN_END && !cw_ptx_token_is(lexer->token, ";") &&
           (depth || !cw_ptx_token_is(lexer->token, "}"))) {
        const cw_ptx_token token = cw_ptx_take(lexer);
        if (token.kind == CW_PTX_TOKEN_STRING && (token.length < 2 || lexer->taken_end[-1] != '"'))
            return cw_fail(CW_E_BAD_IMAGE, "line %" PRIu32 ": a string may not be closed",
                           token.line);
        depth += token.text[0] == '{';
        depth -= token.text[0] == '}';
    }
    *out = cw_ptx_taken_since(lexer, first);
    return cw_ptx_expect(lexer, depth ? "}" : ";");
}

static cw_status read_guard(parser *in, cw_ptx_operand *out) {
    out->access = CW_PTX_READ;
    out->sign = cw_ptx_accept(&in->lexer, "!") ? '!' : '\0';
    if (in->lexer.token.kind != CW_PTX_TOKEN_NAME)
        return cw_ptx_fail_expected(&in->lexer, "a predicate");
    return resolve_variable(in, cw_ptx_take(&in->lexer), out);
}

static cw_status read_instruction(parser *in, cw_ptx_statement *out) {
    if (cw_ptx_accept(&in->lexer, "@"))
        CW_TRY(read_guard(in, &out->guard));
    if (in->lexer.token.kind != CW_PTX_TOKEN_NAME)
        return cw_ptx_fail_expected(&in->lexer, "an instruction");
    const cw_ptx_lexer start = in->lexer;
    out->line = start.token.line;
    bool known;
    CW_TRY(cw_ptx_read_mnemonic(&in->lexer, &in->body->arena, out, &known));
    const cw_status status = known ? read_operands(in, out) : CW_E_BAD_IMAGE;
    if (status == CW_E_NO_MEMORY || (status == CW_OK && cw_ptx_mark_accesses(out)))
        return status;

    *out = (cw_ptx_statement){.opcode = CW_PTX_OP_UNKNOWN, .line = out->line, .guard = out->guard};
    in->body->unknown_count++;
    in->lexer = start;
    return read_text(&in->lexer, &out->text);
}

static cw_status read_label(parser *in, cw_ptx_statement *out) {
    const cw_ptx_token name = cw_ptx_take(&in->lexer);
    (void)cw_ptx_take(&in->lexer);
    out->kind = CW_PTX_LABEL_DEFINITION;
    out->index = (uint32_t)in->body->labels.count;
    CW_TRY(define(&in->scopes.items[in->scope].labels, name, out->index));
    return cw_vec_push(&in->body->labels, name);
}

/* It has no ';': ".loc 1 20 5, function_name $L__info_string0+4, inlined_at 1 30 2". */
static cw_status read_location(parser *in, cw_ptx_statement *out) {
    cw_ptx_lexer *lexer = &in->lexer;
    for (int i = 0; i < 3; i++) {
        cw_ptx_operand number = {.kind = CW_PTX_IMMEDIATE};
        CW_TRY(cw_ptx_read_count(lexer, UINT32_MAX, &number.value));
        CW_TRY(cw_vec_push(&in->operands, number));
    }
    const cw_ptx_token rest = lexer->token;
    while (cw_ptx_accept(lexer, ",")) {
        if (!cw_ptx_accept(lexer, "function_name"))
            CW_TRY(cw_ptx_expect(lexer, "inlined_at"));
        else if (cw_ptx_take(lexer).kind > CW_PTX_TOKEN_NAME)
            return cw_ptx_fail_expected(lexer, "a label before this");
        while (cw_ptx_is_number(lexer->token) || cw_ptx_token_is(lexer->token, "+"))
            (void)cw_ptx_take(lexer);
    }
    out->kind = CW_PTX_LOCATION;
    out->text = cw_ptx_taken_since(lexer, rest);
    return keep_operands(in, out);
}

/* A list that is not one of plain names, such as "L<3>", is kept as text. */
static cw_status read_targets(parser *in, cw_ptx_statement *out) {
    const cw_ptx_lexer start = in->lexer;
    const bool of_branch = cw_ptx_token_is(cw_ptx_take(&in->lexer), ".branchtargets");
    out->kind = of_branch ? CW_PTX_BRANCH_TARGETS : CW_PTX_CALL_TARGETS;
    const cw_status status = read_operands(in, out);
    if (status == CW_OK || status == CW_E_NO_MEMORY)
        return status;
    out->kind = CW_PTX_DIRECTIVE;
    in->lexer = start;
    return read_text(&in->lexer, &out->text);
}

/* Each name gets a statement of its own. */
static cw_status read_declarations(parser *in) {
    cw_ptx_body *body = in->body;
    cw_ptx_statement statement = {.kind = CW_PTX_DECLARATION, .line = in->lexer.token.line};
    cw_ptx_type type;
    CW_TRY(cw_ptx_read_type(&in->lexer, &type));
    do {
        statement.index = (uint32_t)body->variables.count;
        cw_ptx_variable variable;
        CW_TRY(count_one_more(in));
        CW_TRY(cw_ptx_read_variable(&in->lexer, &type, &body->data, &variable));
        CW_TRY(cw_vec_push(&body->variables, variable));
        CW_TRY(declare(in, statement.index));
        CW_TRY(cw_vec_push(&body->statements, statement));
        if (type.attributes.length + type.pointer.length) /* which would be printed for each */
            break;
        statement.line = in->lexer.token.line;
    } while (cw_ptx_accept(&in->lexer, ","));
    return cw_ptx_expect(&in->lexer, ";");
}

static cw_status read_directive(parser *in, cw_ptx_statement *out) {
    if (cw_ptx_accept(&in->lexer, ".loc"))
        return read_location(in, out);
    if (cw_ptx_token_among(in->lexer.token, ".branchtargets .calltargets"))
        return read_targets(in, out);
    if (!cw_ptx_token_among(in->lexer.token, ".pragma .callprototype .extern .func"))
        return cw_ptx_fail_expected(&in->lexer, "a directive that a function may hold");
    out->kind = CW_PTX_DIRECTIVE;
    return read_text(&in->lexer, &out->text);
}

static cw_status read_statement(parser *in) {
    cw_ptx_lexer *lexer = &in->lexer;
    cw_ptx_statement statement = {.line = lexer->token.line};
    cw_ptx_lexer ahead = *lexer;
    const cw_ptx_token first = cw_ptx_take(&ahead);
    in->operands.count = 0;
    if (cw_ptx_accept(lexer, "{")) {
        statement.kind = CW_PTX_OPEN_SCOPE;
        CW_TRY(open_scope(in));
    } else if (cw_ptx_accept(lexer, "}")) {
        statement.kind = CW_PTX_CLOSE_SCOPE;
        in->scope = in->scopes.items[in->scope].parent;
        in->depth--;
    } else if (first.kind == CW_PTX_TOKEN_DIRECTIVE) {
        if (cw_ptx_starts_variables(first))
            return read_declarations(in);
        CW_TRY(read_directive(in, &statement));
    } else if (first.kind == CW_PTX_TOKEN_NAME && cw_ptx_token_is(ahead.token, ":")) {
        CW_TRY(read_label(in, &statement));
    } else {
        CW_TRY(read_instruction(in, &statement));
    }
    CW_TRY(count_one_more(in));
    return cw_vec_push(&in->body->statements, statement);
}

/* The parameters are in the outermost scope. */
static cw_status read_params(parser *in) {
    cw_ptx_body *body = in->body;
    const cw_ptx_function *function = body->function;
    if (function->has_params_in_body)
        return cw_fail(CW_E_BAD_IMAGE,
                       "line %" PRIu32
                       ": the parameters are declared in the body, as before PTX 1.4",
                       function->body.line);
    CW_TRY(cw_ptx_read_params(function->results, false, &body->variables));
    body->result_count = body->variables.count;
    CW_TRY(cw_ptx_read_params(function->params, function->is_kernel, &body->variables));
    body->param_count = body->variables.count - body->result_count;
    for (size_t i = 0; i < body->variables.count; i++)
        if (!cw_ptx_token_is(body->variables.items[i].name, "_"))
            CW_TRY(declare(in, i));
    return CW_OK;
}

/* The body works on a copy of its text. That keeps the lexer inside it, and lets the IR outlive a
 * body that is replaced. */
static cw_status read_body(parser *in) {
    cw_ptx_body *body = in->body;
    const cw_ptx_function *function = body->function;
    body->text = function->new_body
                     ? cw_arena_string(&body->arena, function->new_body)
                     : cw_arena_text(&body->arena, function->body.text, function->body.length);
    if (!body->text)
        return CW_E_NO_MEMORY;
    in->lexer = cw_ptx_lexer_start(body->text + 1, function->body.line);
    CW_TRY(open_scope(in));
    CW_TRY(read_params(in));
    while (in->scope || !cw_ptx_token_is(in->lexer.token, "}"))
        CW_TRY(read_statement(in));
    body->last_line = cw_ptx_take(&in->lexer).line;
    if (in->lexer.token.kind != CW_PTX_TOKEN_END)
        return cw_ptx_fail_expected(&in->lexer, "the end of the function");
    resolve_other_names(in);
    return CW_OK;
}

cw_status cw_ptx_parse_body(const cw_ptx_module *module, const cw_ptx_function *function,
                            cw_ptx_body *out, bool *parsed) {
    *out = (cw_ptx_body){.module = module, .function = function};
    parser in = {.body = out};
    const cw_status status = read_body(&in);
    for (size_t i = 0; i < in.scopes.count; i++) {
        cw_map_free(&in.scopes.items[i].variables);
        cw_map_free(&in.scopes.items[i].ranges);
        cw_map_free(&in.scopes.items[i].labels);
    }
    cw_vec_free(&in.scopes);
    cw_vec_free(&in.operands);
    cw_map_free(&in.members);
    *parsed = status == CW_OK;
    return status == CW_E_NO_MEMORY ? status : CW_OK;
}
