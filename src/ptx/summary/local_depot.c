/* nvcc and clang reach their array of local variables in only these ways:
 *
 *     mov.u64 %SPL, __local_depot0;
 *     cvta.local.u64 %SP, %SPL;
 *     add.u64 %rd1, %SP, 24;      the address of a whole variable, so one starts here
 *     ld.u32 %r1, [%SP+28];
 *
 * A body that uses the array or the two registers in any other way is left as it is. */
#include "base/range.h"
#include "ptx/summary/prepare.h"

typedef struct depot {
    cw_ptx_body *body;
    const cw_ptx_statement *setup[2]; /* the first two instructions above */
    uint32_t variable;
    CW_VEC(uint64_t) starts; /* of the variables in it */
} depot;

static bool is_result_of(const cw_ptx_operand *operand, const cw_ptx_statement *statement) {
    return statement && operand->kind == CW_PTX_REGISTER &&
           operand->index == statement->operands->index;
}

static bool names_depot(const depot *d, const cw_ptx_operand *operand) {
    return is_result_of(operand, d->setup[0]) || is_result_of(operand, d->setup[1]) ||
           (operand->kind == CW_PTX_VARIABLE && operand->index == d->variable);
}

static bool is_setup(const depot *d, const cw_ptx_statement *each, cw_ptx_opcode opcode,
                     const char *result) {
    return each->opcode == opcode && each->operand_count == 2 && !each->operands[1].value &&
           each->operands->kind == CW_PTX_REGISTER &&
           cw_ptx_token_is(cw_ptx_name_of(d->body, each->operands), result);
}

static bool find_setup(depot *d) {
    const cw_ptx_statements *statements = &d->body->statements;
    const cw_ptx_statement *each = statements->items;
    const cw_ptx_statement *end = each + statements->count;
    while (each < end && each->kind != CW_PTX_INSTRUCTION)
        each++;
    if (each == end || !is_setup(d, each, CW_PTX_OP_MOV, "%SPL") ||
        each->operands[1].kind != CW_PTX_VARIABLE ||
        !cw_ptx_token_starts_with(cw_ptx_name_of(d->body, each->operands + 1), "__local_depot"))
        return false;
    d->setup[0] = each;
    d->variable = each->operands[1].index;
    if (++each < end && is_setup(d, each, CW_PTX_OP_CVTA, "%SP") &&
        is_result_of(each->operands + 1, d->setup[0]))
        d->setup[1] = each;
    return d->body->variables.items[d->variable].type.space == CW_PTX_LOCAL;
}

static bool takes_address(const cw_ptx_statement *each, uint32_t operand) {
    return each->opcode == CW_PTX_OP_ADD && operand == 1 && each->operand_count == 3 &&
           !each->operands[1].value && each->operands[2].kind == CW_PTX_IMMEDIATE &&
           each->modifier_count == 1 && cw_ptx_has_modifier(each, ".u64");
}

/* Leaves the list empty if the body must stay as it is. */
static cw_status list_starts(depot *d) {
    CW_TRY(cw_vec_push(&d->starts, 0));
    for (size_t i = 0; i < d->body->statements.count; i++) {
        const cw_ptx_statement *each = &d->body->statements.items[i];
        for (uint32_t o = 0; each != d->setup[0] && each != d->setup[1] && o < each->operand_count;
             o++) {
            if (!names_depot(d, &each->operands[o]) ||
                (o && each->operands[o - 1].kind == CW_PTX_ADDRESS))
                continue;
            if (!takes_address(each, o)) {
                d->starts.count = 0;
                return CW_OK;
            }
            CW_TRY(cw_vec_push(&d->starts, each->operands[2].value));
        }
    }
    d->starts.count = cw_sort_unique(d->starts.items, d->starts.count);
    return CW_OK;
}

/* The new variables are the body's last. */
static cw_ptx_operand name_place(const depot *d, uint64_t offset) {
    size_t low = 0;
    for (size_t high = d->starts.count; high - low > 1;) {
        const size_t middle = low + (high - low) / 2;
        *(d->starts.items[middle] <= offset ? &low : &high) = middle;
    }
    return (cw_ptx_operand){.kind = CW_PTX_VARIABLE,
                            .access = CW_PTX_READ,
                            .index = (uint32_t)(d->body->variables.count - d->starts.count + low),
                            .value = offset - d->starts.items[low]};
}

static void rename_places(const depot *d, cw_ptx_statement *each) {
    for (uint32_t o = 0; o < each->operand_count; o++) {
        cw_ptx_operand *operand = &each->operands[o];
        if (!names_depot(d, operand))
            continue;
        *operand = name_place(d, takes_address(each, o) ? operand[1].value : operand->value);
        if (takes_address(each, o))
            operand[1].value = 0;
    }
}

static cw_status split(depot *d) {
    cw_ptx_body *body = d->body;
    CW_TRY(list_starts(d));
    if (d->starts.count < 2)
        return CW_OK;
    const cw_ptx_variable whole = body->variables.items[d->variable];
    for (size_t i = 0; i < d->starts.count; i++)
        CW_TRY(cw_vec_push(&body->variables, whole));
    for (size_t i = 0; i < body->statements.count; i++) {
        cw_ptx_statement *each = &body->statements.items[i];
        if (each != d->setup[0] && each != d->setup[1])
            rename_places(d, each);
    }
    return CW_OK;
}

cw_status cw_ptx_split_local_depot(cw_ptx_body *body) {
    depot d = {.body = body};
    const cw_status status = find_setup(&d) ? split(&d) : CW_OK;
    cw_vec_free(&d.starts);
    return status;
}
