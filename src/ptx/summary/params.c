/* What a kernel takes each of its parameters for. A class is only given where the declaration and
 * the uses agree, since a caller that passes something else gets a warning. */
#include "ptx/summary/analyzer.h"

/* Beside a bit for each class: it is added to something, which may be a null pointer. */
enum { MAY_BE_OFFSET = 1 << (CW_PTX_PARAM_HANDLE + 1) };

/* What is known of one register. */
typedef struct copy {
    uint32_t write_count;
    uint32_t param; /* 1 + the parameter that it is a copy of, or 0 */
} copy;

typedef struct classifier {
    const cw_ptx_body *body;
    copy *registers;
    unsigned *uses; /* for each parameter, a bit for each class that an instruction suggests */
} classifier;

static uint32_t param_in(const classifier *c, const cw_ptx_operand *operand) {
    if (operand->kind != CW_PTX_REGISTER || c->registers[operand->index].write_count != 1)
        return 0;
    return c->registers[operand->index].param;
}

static uint32_t param_copied_by(const classifier *c, const cw_ptx_statement *each) {
    const cw_ptx_operand *from = cw_ptx_operand_at(each, 1);
    if (each->opcode == CW_PTX_OP_MOV)
        return param_in(c, from);
    if (each->opcode != CW_PTX_OP_LD || from->kind != CW_PTX_ADDRESS ||
        from[1].kind != CW_PTX_VARIABLE || from[1].index >= c->body->param_count)
        return 0;
    const uint64_t size = c->body->variables.items[from[1].index].size;
    return cw_ptx_type_at(each, 0).value == size ? from[1].index + 1 : 0;
}

static void find_copies(classifier *c, const cw_ptx_statement *each) {
    for (uint32_t i = 0; i < each->operand_count; i++) {
        const cw_ptx_operand *operand = &each->operands[i];
        if (operand->kind != CW_PTX_REGISTER || !(operand->access & CW_PTX_WRITE))
            continue;
        c->registers[operand->index].param = i ? 0 : param_copied_by(c, each);
        c->registers[operand->index].write_count++;
    }
}

/* Any integer operation may be applied to a pointer, so none shows that 64 bits are an integer. */
static cw_ptx_param_class class_of_use(const cw_ptx_statement *each, uint32_t index) {
    const cw_ptx_opcode_info *info = cw_ptx_opcode_describe(each->opcode);
    if (info->flags & CW_PTX_USES_TEXTURE && each->operands[index - 1].kind == CW_PTX_ADDRESS)
        return CW_PTX_PARAM_HANDLE;
    if (*info->memory || each->opcode == CW_PTX_OP_MOV || each->opcode == CW_PTX_OP_SELP ||
        each->opcode == CW_PTX_OP_SLCT)
        return CW_PTX_PARAM_UNKNOWN;
    const bool has_source_type = each->opcode == CW_PTX_OP_CVT || each->opcode == CW_PTX_OP_SET;
    const cw_ptx_modifier type = cw_ptx_type_at(each, has_source_type);
    if (type.kind == CW_PTX_MOD_FLOAT)
        return CW_PTX_PARAM_FLOAT;
    const bool is_converted =
        each->opcode == CW_PTX_OP_CVT && cw_ptx_type_at(each, 0).kind == CW_PTX_MOD_FLOAT;
    const bool is_number = type.kind == CW_PTX_MOD_SIGNED || type.kind == CW_PTX_MOD_UNSIGNED;
    return is_number && (type.value < CW_WORD || is_converted) ? CW_PTX_PARAM_INTEGER
                                                               : CW_PTX_PARAM_UNKNOWN;
}

static void find_uses(classifier *c, const cw_ptx_statement *each) {
    for (uint32_t i = 1; i < each->operand_count; i++) {
        const uint32_t param = param_in(c, &each->operands[i]);
        if (!param || each->operands[i].access & CW_PTX_WRITE)
            continue;
        const cw_ptx_param_class used = class_of_use(each, i);
        const bool is_pointer_sized = c->body->variables.items[param - 1].size == CW_WORD;
        const bool is_cut = is_pointer_sized && used == CW_PTX_PARAM_INTEGER &&
                            cw_ptx_type_at(each, 1).value != CW_WORD;
        if (!is_cut)
            c->uses[param - 1] |= 1U << used;
        if (is_pointer_sized && each->opcode == CW_PTX_OP_ADD && i == 2 && !used)
            c->uses[param - 1] |= MAY_BE_OFFSET;
    }
}

static cw_ptx_param_class class_of(const cw_ptx_variable *param, unsigned uses) {
    if (param->dimensions.length || param->type.lanes > 1)
        return CW_PTX_PARAM_AGGREGATE;
    const cw_ptx_modifier_kind declared = param->type.scalar.kind;
    if (uses == 1U << CW_PTX_PARAM_UNKNOWN) { /* it is only copied, as by a kernel that fills */
        if (declared == CW_PTX_MOD_FLOAT)
            return CW_PTX_PARAM_FLOAT;
        if (declared != CW_PTX_MOD_BITS && param->size < CW_WORD)
            return CW_PTX_PARAM_INTEGER;
    }
    uses &= ~(1U << CW_PTX_PARAM_UNKNOWN);
    if (__builtin_popcount(uses) != 1 || uses == MAY_BE_OFFSET)
        return CW_PTX_PARAM_UNKNOWN;
    const cw_ptx_param_class used = (cw_ptx_param_class)__builtin_ctz(uses);
    return declared == CW_PTX_MOD_BITS ||
                   (declared == CW_PTX_MOD_FLOAT) == (used == CW_PTX_PARAM_FLOAT)
               ? used
               : CW_PTX_PARAM_UNKNOWN;
}

static void classify(classifier *c, cw_ptx_summary *summary) {
    const cw_ptx_body *body = c->body;
    for (size_t i = 0; i < body->statements.count; i++)
        find_copies(c, &body->statements.items[i]);
    for (size_t i = 0; i < body->statements.count; i++)
        find_uses(c, &body->statements.items[i]);
    for (size_t i = 0; i < summary->bases.count; i++) {
        const cw_ptx_base *base = &summary->bases.items[i];
        if (base->location.space == CW_PTX_PARAM && base->access && !base->may_be_integer)
            c->uses[base->location.index] |= 1U << CW_PTX_PARAM_POINTER;
    }
    for (size_t i = 0; i < body->param_count; i++) {
        const cw_ptx_variable *param = &body->variables.items[i];
        const cw_ptx_modifier_kind declared = param->type.scalar.kind;
        summary->params[i] = class_of(param, c->uses[i]);
        summary->refuses_float[i] =
            (declared == CW_PTX_MOD_SIGNED || declared == CW_PTX_MOD_UNSIGNED) &&
            !(c->uses[i] & 1U << CW_PTX_PARAM_FLOAT);
    }
    summary->param_count = body->param_count;
}

cw_status cw_ptx_classify_params(const cw_ptx_body *kernel, cw_ptx_summary *summary) {
    cw_arena scratch = {0};
    classifier c = {.body = kernel,
                    .registers =
                        cw_arena_alloc(&scratch, kernel->registers.count, sizeof *c.registers),
                    .uses = cw_arena_alloc(&scratch, kernel->param_count, sizeof *c.uses)};
    summary->params = cw_arena_alloc(&summary->arena, kernel->param_count, sizeof *summary->params);
    summary->refuses_float = cw_arena_alloc(&summary->arena, kernel->param_count, sizeof(bool));
    const bool has_memory = c.registers && c.uses && summary->params && summary->refuses_float;
    if (has_memory)
        classify(&c, summary);
    cw_arena_free(&scratch);
    return has_memory ? CW_OK : CW_E_NO_MEMORY;
}
