#include "ptx/print.h"

#include <stdarg.h>
#include <stdio.h>

typedef cw_ptx_printer printer;

static inline void put_bytes(printer *out, const char *text, size_t length) {
    if (cw_vec_append(&out->text, text, length) != CW_OK)
        out->status = CW_E_NO_MEMORY;
}

static inline void put(printer *out, const char *text) {
    put_bytes(out, text, strlen(text));
}

static void put_name(printer *out, cw_ptx_token name) {
    put_bytes(out, name.text, name.length);
}

/* Copies a run of tokens, which may span lines or be empty. */
static void put_text(printer *out, cw_ptx_token text) {
    if (text.length)
        put_name(out, text);
    for (size_t i = 0; i < text.length; i++)
        out->line += text.text[i] == '\n';
}

/* Numbers are too frequent for printf. It adds zeros in front, to make `least_digits`. */
static void put_number(printer *out, uint64_t number, unsigned base, int least_digits) {
    char digits[sizeof "18446744073709551615"];
    char *const end = digits + sizeof digits;
    char *first = end;
    for (; number || end - first < least_digits; number /= base)
        *--first = "0123456789abcdef"[number % base];
    put_bytes(out, first, (size_t)(end - first));
}

static void put_decimal(printer *out, const char *before, uint64_t number) {
    put(out, before);
    put_number(out, number, 10, 1);
}

/* Moves down to a line. If the text is already there, it adds `otherwise`. */
static void move_to(printer *out, uint32_t line, const char *otherwise) {
    if (line <= out->line && *otherwise)
        put(out, otherwise);
    for (; out->line < line; out->line++)
        put(out, "\n");
}

void cw_ptx_print(printer *out, const char *format, ...) {
    va_list arguments, again;
    va_start(arguments, format);
    va_copy(again, arguments);
    const size_t length = (size_t)vsnprintf(NULL, 0, format, arguments);
    if (cw_vec_reserve(&out->text, length + 1) == CW_OK)
        out->text.count +=
            (size_t)vsnprintf(out->text.items + out->text.count, length + 1, format, again);
    else
        out->status = CW_E_NO_MEMORY;
    va_end(again);
    va_end(arguments);
}

cw_status cw_ptx_finish_printing(printer *out, char **text) {
    put_bytes(out, "", 1);
    if (out->status != CW_OK)
        cw_vec_free(&out->text);
    *text = out->text.items;
    return out->status;
}

/* ---- Operands ---- */

/* ptxas takes a literal for signed unless it ends in U or is too large. */
static void put_immediate(printer *out, const cw_ptx_operand *operand) {
    const uint64_t bits = operand->value;
    const bool is_signed = operand->detail == CW_PTX_CONSTANT_SIGNED;
    if (operand->detail == CW_PTX_CONSTANT_SINGLE || operand->detail == CW_PTX_CONSTANT_DOUBLE) {
        const bool is_single = operand->detail == CW_PTX_CONSTANT_SINGLE;
        put(out, is_single ? "0f" : "0d");
        put_number(out, bits, 16, is_single ? 8 : 16);
    } else if (is_signed && bits > (uint64_t)INT64_MIN) {
        put_decimal(out, "-", -bits);
    } else {
        put(out, operand->is_hex ? "0x" : "");
        put_number(out, bits, operand->is_hex ? 16 : 10, 1);
        put(out, is_signed || bits > INT64_MAX ? "" : "U");
    }
}

void cw_ptx_print_operand(printer *out, const cw_ptx_operand *operand) {
    if (operand->kind == CW_PTX_IMMEDIATE) {
        put_immediate(out, operand);
    } else if (operand->kind == CW_PTX_SINK) {
        put(out, "_");
    } else {
        if (operand->sign)
            put_bytes(out, &operand->sign, 1);
        put_name(out, cw_ptx_name_of(out->body, operand));
        if (operand->selector)
            put(out, operand->selector);
        if (operand->value > INT64_MAX)
            put_decimal(out, "+-", -operand->value);
        else if (operand->value || operand->has_offset)
            put_decimal(out, "+", operand->value);
    }
}

/* NOLINTNEXTLINE(misc-no-recursion): groups are nested at most two deep. */
static void put_operands(printer *out, const cw_ptx_operand *operands, uint32_t count,
                         const char *separator, const char *space) {
    static const struct {
        char open[2], separator[2], space[2], close[2];
    } groups[] = {
        [CW_PTX_ADDRESS] = {"[", ",", " ", "]"}, [CW_PTX_ELEMENT] = {"", "[", "", "]"},
        [CW_PTX_VECTOR] = {"{", ",", " ", "}"},  [CW_PTX_LIST] = {"(", ",", " ", ")"},
        [CW_PTX_PAIR] = {"", "|", "", ""},
    };
    for (uint32_t at = 0; at < count; at += cw_ptx_operand_extent(&operands[at])) {
        const cw_ptx_operand *each = &operands[at];
        if (at)
            put(out, separator);
        move_to(out, each->line, at ? space : "");
        if (!cw_ptx_is_group(each)) {
            cw_ptx_print_operand(out, each);
            continue;
        }
        put(out, groups[each->kind].open);
        put_operands(out, each + 1, each->index, groups[each->kind].separator,
                     groups[each->kind].space);
        put(out, groups[each->kind].close);
        if (each->selector)
            put(out, each->selector);
    }
}

/* ---- Statements ---- */

static void put_operand_list(printer *out, const cw_ptx_statement *statement) {
    put(out, statement->operand_count ? " " : "");
    put_operands(out, statement->operands, statement->operand_count, ",", " ");
    move_to(out, statement->last_line, "");
    put(out, ";");
}

static void put_instruction(printer *out, const cw_ptx_statement *instruction) {
    if (instruction->guard.kind) {
        put(out, "@");
        cw_ptx_print_operand(out, &instruction->guard);
        put(out, " ");
    }
    if (instruction->opcode == CW_PTX_OP_UNKNOWN)
        put_text(out, instruction->text);
    else
        put(out, cw_ptx_opcode_describe(instruction->opcode)->name);
    for (uint32_t i = 0; i < instruction->modifier_count; i++)
        put_bytes(out, instruction->modifiers[i].text, instruction->modifiers[i].length);
    put_operand_list(out, instruction);
}

static void put_part(printer *out, const char *before, cw_ptx_token part) {
    put(out, part.length ? before : "");
    put_text(out, part);
}

void cw_ptx_print_declaration(printer *out, const cw_ptx_variable *variable) {
    static const char *const spaces[] = {
        [CW_PTX_REG] = ".reg",       [CW_PTX_PARAM] = ".param", [CW_PTX_LOCAL] = ".local",
        [CW_PTX_SHARED] = ".shared", [CW_PTX_CONST] = ".const", [CW_PTX_GLOBAL] = ".global",
    };
    const cw_ptx_type *type = &variable->type;
    put(out, spaces[type->space]);
    put_part(out, " .attribute", type->attributes);
    if (type->alignment)
        put_decimal(out, " .align ", type->alignment);
    if (type->lanes > 1)
        put_decimal(out, " .v", type->lanes);
    put(out, " ");
    put_bytes(out, type->scalar.text, type->scalar.length);
    put_part(out, " ", type->pointer);
    move_to(out, variable->name.line, " ");
    put_name(out, variable->name);
    put_text(out, variable->dimensions);
    if (variable->is_range) {
        put_decimal(out, "<", variable->range);
        put(out, ">");
    }
    put_part(out, " = ", variable->initializer);
    put(out, ";");
}

void cw_ptx_print_statement(printer *out, const cw_ptx_statement *statement) {
    move_to(out, statement->line, " ");
    switch (statement->kind) {
    case CW_PTX_INSTRUCTION:
        put_instruction(out, statement);
        break;
    case CW_PTX_LABEL_DEFINITION:
        put_name(out, out->body->labels.items[statement->index]);
        put(out, ":");
        break;
    case CW_PTX_DECLARATION:
        cw_ptx_print_declaration(out, &out->body->variables.items[statement->index]);
        break;
    case CW_PTX_OPEN_SCOPE:
    case CW_PTX_CLOSE_SCOPE:
        put(out, statement->kind == CW_PTX_OPEN_SCOPE ? "{" : "}");
        break;
    case CW_PTX_LOCATION:
        put(out, ".loc ");
        put_operands(out, statement->operands, statement->operand_count, "", " ");
        put_text(out, statement->text);
        break;
    case CW_PTX_BRANCH_TARGETS:
    case CW_PTX_CALL_TARGETS:
        put(out, statement->kind == CW_PTX_BRANCH_TARGETS ? ".branchtargets" : ".calltargets");
        put_operand_list(out, statement);
        break;
    case CW_PTX_DIRECTIVE:
        put_text(out, statement->text);
        put(out, ";");
        break;
    }
}

cw_status cw_ptx_replace_body(cw_ptx_module *module, const cw_ptx_body *body) {
    cw_ptx_function *function = &module->functions.items[body->function - module->functions.items];
    printer out = {.line = function->body.line, .body = body};
    put(&out, "{");
    for (size_t i = 0; i < body->statements.count; i++)
        cw_ptx_print_statement(&out, &body->statements.items[i]);
    move_to(&out, body->last_line, " ");
    put(&out, "}");
    char *text;
    CW_TRY(cw_ptx_finish_printing(&out, &text));
    free(function->new_body);
    function->new_body = text;
    return CW_OK;
}

/* ---- Modules ---- */

typedef struct module_printer {
    printer out;
    const cw_ptx_module *module;
    const char *done; /* the module's text has been printed up to here */
    size_t next_target;
    size_t next_insertion;
} module_printer;

static void copy_text(module_printer *m, const char *end) {
    put_bytes(&m->out, m->done, (size_t)(end - m->done));
    m->done = end;
}

/* Prints the text up to a token, with what has been inserted, and moves past that token. */
static void copy_up_to(module_printer *m, cw_ptx_token token) {
    for (; m->next_insertion < m->module->insertions.count; m->next_insertion++) {
        const cw_ptx_insertion *insertion = &m->module->insertions.items[m->next_insertion];
        if (insertion->before > token.text)
            break;
        copy_text(m, insertion->before);
        put(&m->out, insertion->text);
    }
    copy_text(m, token.text);
    m->done += token.length;
}

/* Raises the targets that come before `end` in the text. */
static void raise_targets(module_printer *m, const char *end) {
    for (; m->next_target < m->module->targets.count; m->next_target++) {
        const cw_ptx_target *target = &m->module->targets.items[m->next_target];
        if (target->word.text >= end)
            break;
        if (target->sm < m->module->least_sm) {
            copy_up_to(m, target->word);
            put_decimal(&m->out, "sm_", m->module->least_sm);
        }
    }
}

cw_status cw_ptx_print_module(const cw_ptx_module *module, char **out, size_t *size) {
    module_printer m = {.module = module, .done = module->text};
    if (module->header.version < module->least_version) {
        copy_up_to(&m, module->header.version_word);
        put_decimal(&m.out, "", module->least_version / 10);
        put_decimal(&m.out, ".", module->least_version % 10);
    }
    for (size_t i = 0; i < module->functions.count; i++) {
        const cw_ptx_function *each = &module->functions.items[i];
        raise_targets(&m, each->body.text);
        if (each->new_body) {
            copy_up_to(&m, each->body);
            put(&m.out, each->new_body);
        }
    }
    const cw_ptx_token end = {.text = m.done + strlen(m.done)};
    raise_targets(&m, end.text);
    copy_up_to(&m, end);
    CW_TRY(cw_ptx_finish_printing(&m.out, out));
    *size = m.out.text.count;
    return CW_OK;
}
