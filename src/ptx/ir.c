#include "ptx/ir.h"

#include <inttypes.h>
#include <stdio.h>

void cw_ptx_body_free(cw_ptx_body *body) {
    cw_vec_free(&body->statements);
    cw_vec_free(&body->old_statements);
    cw_vec_free(&body->variables);
    cw_vec_free(&body->registers);
    cw_vec_free(&body->labels);
    cw_vec_free(&body->other_names);
    cw_vec_free(&body->data);
    cw_arena_free(&body->arena);
    *body = (cw_ptx_body){0};
}

/* ---- Questions about instructions ---- */

unsigned cw_ptx_flags_of(const cw_ptx_statement *statement) {
    return cw_ptx_opcode_describe(statement->opcode)->flags |
           (cw_ptx_modifier_of(statement, CW_PTX_MOD_TENSOR_MAP) ? CW_PTX_USES_TENSOR_MAP : 0) |
           (cw_ptx_modifier_of(statement, CW_PTX_MOD_CARRY) ? CW_PTX_HAS_STATE : 0);
}

unsigned cw_ptx_flags_of_body(const cw_ptx_body *body) {
    unsigned flags = 0;
    for (size_t i = 0; i < body->statements.count; i++)
        flags |= cw_ptx_flags_of(&body->statements.items[i]);
    return flags;
}

bool cw_ptx_has_modifier(const cw_ptx_statement *statement, const char *words) {
    for (uint32_t i = 0; i < statement->modifier_count; i++)
        if (cw_ptx_modifier_among(statement->modifiers[i], words))
            return true;
    return false;
}

const cw_ptx_modifier *cw_ptx_modifier_of(const cw_ptx_statement *statement,
                                          cw_ptx_modifier_kind kind) {
    for (uint32_t i = 0; i < statement->modifier_count; i++)
        if (statement->modifiers[i].kind == kind)
            return &statement->modifiers[i];
    return NULL;
}

cw_ptx_modifier cw_ptx_type_at(const cw_ptx_statement *statement, size_t position) {
    for (uint32_t i = 0; i < statement->modifier_count; i++)
        if (cw_ptx_is_type(statement->modifiers[i]) && position-- == 0)
            return statement->modifiers[i];
    return (cw_ptx_modifier){0};
}

cw_ptx_space cw_ptx_space_at(const cw_ptx_statement *statement, size_t position) {
    for (uint32_t i = 0; i < statement->modifier_count; i++)
        if (statement->modifiers[i].kind == CW_PTX_MOD_SPACE && position-- == 0)
            return statement->modifiers[i].value;
    return CW_PTX_GENERIC;
}

const cw_ptx_operand *cw_ptx_operand_at(const cw_ptx_statement *statement, size_t position) {
    static const cw_ptx_operand none = {0};
    uint32_t at = 0;
    for (; position && at < statement->operand_count; position--)
        at += cw_ptx_operand_extent(&statement->operands[at]);
    return at < statement->operand_count ? &statement->operands[at] : &none;
}

const cw_ptx_operand *cw_ptx_callee(const cw_ptx_statement *call) {
    return cw_ptx_operand_at(call, cw_ptx_operand_at(call, 0)->kind == CW_PTX_LIST);
}

cw_ptx_token cw_ptx_name_of(const cw_ptx_body *body, const cw_ptx_operand *operand) {
    switch (operand->kind) {
    case CW_PTX_REGISTER:
        return body->registers.items[operand->index].name;
    case CW_PTX_VARIABLE:
        return body->variables.items[operand->index].name;
    case CW_PTX_LABEL:
        return body->labels.items[operand->index];
    case CW_PTX_SYMBOL:
        return body->module->symbols.items[operand->index].name;
    case CW_PTX_SPECIAL:
    case CW_PTX_UNDECLARED:
        return body->other_names.items[operand->index];
    default:
        return (cw_ptx_token){.text = ""};
    }
}

/* ---- Changing a body ---- */

const cw_ptx_statements *cw_ptx_begin_rewrite(cw_ptx_body *body) {
    cw_vec_free(&body->old_statements);
    body->old_statements = body->statements;
    body->statements = (cw_ptx_statements){0};
    return &body->old_statements;
}

/* A new name is $cw_<number>_, with a higher number than any that the text has in that place. The
 * final underscore keeps it out of every range, such as $cw_<9>. */
static cw_status new_name(cw_ptx_body *body, cw_ptx_token *out) {
    static const char prefix[] = "$cw_";
    for (const char *at = body->next_name ? "" : body->text; (at = strstr(at, prefix));) {
        at += strlen(prefix);
        const uint64_t number = *at >= '0' && *at <= '9' ? strtoull(at, NULL, 10) : 0;
        if (number <= INT64_MAX && number >= body->next_name)
            body->next_name = number + 1;
    }
    char name[sizeof "$cw_18446744073709551615_"];
    body->next_name += !body->next_name;
    const int length = snprintf(name, sizeof name, "%s%" PRIu64 "_", prefix, body->next_name++);
    *out = (cw_ptx_token){.kind = CW_PTX_TOKEN_NAME,
                          .text = cw_arena_string(&body->arena, name),
                          .length = (size_t)length};
    return out->text ? CW_OK : CW_E_NO_MEMORY;
}

cw_status cw_ptx_new_label(cw_ptx_body *body, cw_ptx_operand *out) {
    cw_ptx_token name;
    CW_TRY(new_name(body, &name));
    *out = (cw_ptx_operand){.kind = CW_PTX_LABEL, .index = (uint32_t)body->labels.count};
    return cw_vec_push(&body->labels, name);
}

void cw_ptx_remove_modifiers(cw_ptx_statement *instruction, const char *words) {
    uint32_t kept = 0;
    for (uint32_t i = 0; i < instruction->modifier_count; i++)
        if (!cw_ptx_modifier_among(instruction->modifiers[i], words))
            instruction->modifiers[kept++] = instruction->modifiers[i];
    instruction->modifier_count = kept;
}

cw_status cw_ptx_read_mnemonic(cw_ptx_lexer *lexer, cw_arena *arena, cw_ptx_statement *out,
                               bool *known) {
    enum { MOST_MODIFIERS = 32 }; /* no instruction has half as many */
    cw_ptx_modifier modifiers[MOST_MODIFIERS];
    uint32_t count = 0;
    out->opcode = cw_ptx_read_opcode(lexer);
    while (count < MOST_MODIFIERS && cw_ptx_find_modifier(lexer->token, &modifiers[count])) {
        (void)cw_ptx_take(lexer);
        count++;
    }
    *known = out->opcode != CW_PTX_OP_UNKNOWN && lexer->token.text[0] != '.';
    out->modifier_count = count;
    out->modifiers = cw_arena_copy(arena, modifiers, count * sizeof *modifiers);
    return out->modifiers ? CW_OK : CW_E_NO_MEMORY;
}

static void mark_address(cw_ptx_operand *address, char letter, unsigned flags) {
    for (uint32_t i = 1; i <= address->index; i++)
        address[i].access = CW_PTX_READ | CW_PTX_IN_ADDRESS;
    const bool has_coordinates = address->kind == CW_PTX_ADDRESS && address->index > 1;
    const bool indirect =
        has_coordinates || flags & (CW_PTX_USES_TEXTURE | CW_PTX_USES_TENSOR_MEMORY);
    address->access = (uint8_t)((letter == 'r' || letter == 'm' ? CW_PTX_READ : 0) |
                                (letter == 'w' || letter == 'm' ? CW_PTX_WRITE : 0) |
                                (indirect ? CW_PTX_INDIRECT : 0));
}

/* A write to one lane of a vector register keeps the other lanes, so it counts as a read too. */
static void mark_value(cw_ptx_operand *value, bool is_result, unsigned flags) {
    for (uint32_t i = 0; i < cw_ptx_operand_extent(value); i++) {
        const bool is_read = !is_result || value[i].selector || flags & CW_PTX_ACCUMULATES;
        value[i].access = (uint8_t)((is_read ? CW_PTX_READ : 0) | (is_result ? CW_PTX_WRITE : 0));
    }
}

bool cw_ptx_mark_accesses(cw_ptx_statement *instruction) {
    const cw_ptx_opcode_info *info = cw_ptx_opcode_describe(instruction->opcode);
    const char *memory = info->memory;
    unsigned results = info->results;
    if (info->flags & CW_PTX_CALLS && cw_ptx_operand_at(instruction, 0)->kind != CW_PTX_LIST)
        results = 0;
    for (uint32_t at = 0, position = 0; at < instruction->operand_count; position++) {
        cw_ptx_operand *operand = &instruction->operands[at];
        at += cw_ptx_operand_extent(operand);
        if (operand->kind == CW_PTX_ADDRESS && !*memory)
            return false;
        if (operand->kind == CW_PTX_ADDRESS || (operand->kind == CW_PTX_ELEMENT && *memory))
            mark_address(operand, *memory++, info->flags);
        else if (operand->kind == CW_PTX_ELEMENT) /* as in mov, which takes its address */
            mark_address(operand, 'n', 0);
        else
            mark_value(operand, position < results, info->flags);
    }
    return memory > info->memory || !*memory || *memory == 'n';
}

cw_status cw_ptx_append(cw_ptx_body *body, const cw_ptx_statement *like, const char *mnemonic,
                        const cw_ptx_operand *operands, uint32_t operand_count) {
    cw_ptx_statement made = {.kind = CW_PTX_INSTRUCTION, .operand_count = operand_count};
    if (like) {
        made.line = like->line;
        made.guard = like->guard;
    }
    const char *text = cw_arena_string(&body->arena, mnemonic);
    made.operands = cw_arena_copy(&body->arena, operands, operand_count * sizeof *operands);
    if (!text || !made.operands)
        return CW_E_NO_MEMORY;
    for (uint32_t i = 0; i < operand_count; i++)
        made.operands[i].line = 0;
    cw_ptx_lexer lexer = cw_ptx_lexer_start(text, 0);
    bool known;
    CW_TRY(cw_ptx_read_mnemonic(&lexer, &body->arena, &made, &known));
    if (!known || lexer.token.kind != CW_PTX_TOKEN_END || !cw_ptx_mark_accesses(&made))
        return cw_fail(CW_E_INVALID, "'%s' is not an instruction with such operands", mnemonic);
    return cw_vec_push(&body->statements, made);
}
