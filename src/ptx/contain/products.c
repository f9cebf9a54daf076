/* The compiler contracts a product into the sums that use it only if they are all in its basic
 * block, and have no other use of it beside them. A check's branch would come between them, and so
 * change the rounding. Each such product is therefore computed again after the branch. */
#include "ptx/contain/writer.h"
#include "ptx/floats.h"

typedef cw_ptx_checker checker;

/* A product, or a copy or a change of sign of one, that has been written. */
typedef struct pending {
    uint32_t statement;
    cw_ptx_operand operands[3];
    const struct pending
        *sources[3];       /* for each operand, what computes it, if that is pending too */
    cw_ptx_operand latest; /* the register that it was last computed into */
    struct pending *next;
} pending;

typedef struct register_state {
    uint32_t block; /* the next three hold in this one */
    uint32_t direct_use;
    uint32_t last_use; /* counted from 1 */
    bool has_other_use;
    bool crosses_blocks;
    uint32_t round; /* see cw_ptx_loop_carries_product */
    pending *value; /* while the body is written */
} register_state;

typedef struct cw_ptx_products {
    uint32_t
        *last_uses; /* for each statement: 0, or the last that its result is absorbed by, plus 1 */
    uint32_t *direct_uses; /* the same, without those that it reaches through other registers */
    register_state *registers;
    uint32_t round;
    pending *first;
    pending **end;
} products;

static bool is_register(const cw_ptx_operand *operand) {
    return operand->kind == CW_PTX_REGISTER && !operand->selector;
}

static bool moves(const cw_ptx_statement *each) {
    const bool changes_sign = (each->opcode == CW_PTX_OP_NEG || each->opcode == CW_PTX_OP_ABS) &&
                              cw_ptx_modifier_of(each, CW_PTX_MOD_FLOAT);
    return (changes_sign || each->opcode == CW_PTX_OP_MOV) && each->operand_count == 2 &&
           is_register(&each->operands[1]);
}

/* A product with a power of two becomes a scale on the one before it. */
static bool absorbs(const cw_ptx_statement *each) {
    if (!(cw_ptx_flags_of(each) & CW_PTX_CONTRACTS) || !cw_ptx_modifier_of(each, CW_PTX_MOD_FLOAT))
        return false;
    if (each->opcode != CW_PTX_OP_MUL)
        return !cw_ptx_modifier_of(each, CW_PTX_MOD_ROUNDING);
    const cw_ptx_operand *factor = cw_ptx_operand_at(each, 2);
    return factor->kind == CW_PTX_IMMEDIATE && factor->detail == CW_PTX_CONSTANT_SINGLE &&
           !(factor->value & 0x7fffff);
}

/* The compiler gives an access under a predicate a block of its own. */
static bool divides_blocks(const checker *c, const cw_ptx_statement *each) {
    return cw_ptx_starts_run(c, each) || cw_ptx_ends_run(each) ||
           (each->guard.kind && *cw_ptx_opcode_describe(each->opcode)->memory);
}

/* ---- Finding them ---- */

static void find_crossings(const checker *c, register_state *registers) {
    uint32_t block = 1;
    for (size_t i = 0; i < c->body.statements.count; i++) {
        const cw_ptx_statement *each = &c->body.statements.items[i];
        block += divides_blocks(c, each);
        for (uint32_t k = each->operand_count; k--;) {
            const cw_ptx_operand *operand = &each->operands[k];
            if (operand->kind != CW_PTX_REGISTER)
                continue;
            register_state *state = &registers[operand->index];
            state->crosses_blocks |= operand->access & CW_PTX_READ && state->block != block;
            if (operand->access & CW_PTX_WRITE && !each->guard.kind)
                state->block = block;
        }
    }
}

static register_state *state_in(products *p, const cw_ptx_operand *operand, uint32_t block) {
    register_state *state = &p->registers[operand->index];
    if (state->block != block) {
        state->block = block;
        state->last_use = state->direct_use = 0;
        state->has_other_use = state->crosses_blocks;
    }
    return state;
}

static void note_uses(products *p, const cw_ptx_statement *each, uint32_t at, uint32_t block) {
    const bool may_be_absorbed = (cw_ptx_is_product(each) || moves(each)) && !each->guard.kind &&
                                 each->operand_count <= 3 && is_register(each->operands);
    for (uint32_t k = 0; k < each->operand_count; k++) {
        const cw_ptx_operand *operand = &each->operands[k];
        if (operand->kind != CW_PTX_REGISTER)
            continue;
        register_state *state = state_in(p, operand, block);
        if (operand->access == CW_PTX_WRITE) {
            p->last_uses[at] = may_be_absorbed && !state->has_other_use ? state->last_use : 0;
            p->direct_uses[at] = state->direct_use;
            state->last_use = state->direct_use = 0;
            state->has_other_use = each->guard.kind;
        } else if (absorbs(each) || (moves(each) && p->last_uses[at])) {
            const uint32_t use = p->last_uses[at] ? p->last_uses[at] : at + 1;
            state->direct_use = state->direct_use ? state->direct_use : at + 1;
            state->last_use = use > state->last_use ? use : state->last_use;
        } else {
            state->has_other_use = true;
        }
    }
}

void cw_ptx_begin_products(checker *c) {
    const size_t count = c->body.statements.count;
    products *p = c->products = cw_ptx_checker_allocate(c, 1, sizeof *p);
    if (!p)
        return;
    p->last_uses = cw_ptx_checker_allocate(c, count, sizeof *p->last_uses);
    p->direct_uses = cw_ptx_checker_allocate(c, count, sizeof *p->direct_uses);
    p->registers = cw_ptx_checker_allocate(c, c->body.registers.count, sizeof *p->registers);
    p->end = &p->first;
    if (c->status != CW_OK)
        return;
    find_crossings(c, p->registers);
    uint32_t block = (uint32_t)count + 2; /* above those of find_crossings */
    for (uint32_t i = (uint32_t)count; i--;) {
        note_uses(p, &c->body.statements.items[i], i, block);
        block += divides_blocks(c, &c->body.statements.items[i]);
    }
}

/* ---- Writing them ---- */

static uint32_t bits_of(const checker *c, const cw_ptx_operand *operand) {
    return 8 * cw_ptx_register_size(&c->body, operand->index);
}

/* It keeps a copy of each operand that may change. */
static pending *add_pending(checker *c, const cw_ptx_statement *each, size_t at) {
    products *p = c->products;
    const pending *moved = moves(each) ? p->registers[each->operands[1].index].value : NULL;
    if (moves(each) && (!moved || p->last_uses[moved->statement] < p->last_uses[at]))
        return NULL;
    pending *made = cw_ptx_checker_allocate(c, 1, sizeof *made);
    if (!made)
        return NULL;
    made->statement = (uint32_t)at;
    for (uint32_t k = 1; k < each->operand_count; k++) {
        const cw_ptx_operand *operand = &each->operands[k];
        made->operands[k] = *operand;
        if (!is_register(operand))
            continue;
        const pending *source = p->registers[operand->index].value;
        made->sources[k] =
            source && p->last_uses[source->statement] >= p->last_uses[at] ? source : NULL;
        if (c->origins.writes[operand->index] > 1 || c->depth)
            made->operands[k] =
                cw_ptx_operand_of_added(c, cw_ptx_copy_operand(c, bits_of(c, operand), operand));
    }
    *p->end = made;
    p->end = &made->next;
    return made;
}

void cw_ptx_note_product(checker *c, size_t at) {
    products *p = c->products;
    const cw_ptx_statement *each = &c->body.statements.items[at];
    pending *made = p->last_uses[at] ? add_pending(c, each, at) : NULL;
    for (uint32_t k = 0; k < each->operand_count; k++)
        if (each->operands[k].kind == CW_PTX_REGISTER && each->operands[k].access & CW_PTX_WRITE)
            p->registers[each->operands[k].index].value = made;
}

/* The compiler would otherwise use the first product in place of the second. */
static cw_ptx_operand disguise(checker *c, const cw_ptx_operand *operand, uint32_t bits) {
    const cw_ptx_added word = cw_ptx_load_argument(c, 32, CW_PTX_ARGUMENT(reserved));
    const cw_ptx_added zero =
        bits == 32
            ? word
            : cw_ptx_compute(c, bits, bits == 16 ? "cvt.u16.u32" : "cvt.u64.u32", "%s", word.text);
    const cw_ptx_added copy = cw_ptx_copy_operand(c, bits, operand);
    cw_ptx_print(c->out, " xor.b%u %s, %s, %s;", bits, copy.text, copy.text, zero.text);
    return cw_ptx_operand_of_added(c, copy);
}

static void repeat(checker *c, pending *each, size_t at) {
    cw_ptx_statement copy = c->body.statements.items[each->statement];
    const cw_ptx_operand *original = copy.operands;
    const uint32_t bits = bits_of(c, original);
    cw_ptx_operand operands[3];
    bool is_new = each->sources[1] || each->sources[2];
    for (uint32_t k = 1; k < copy.operand_count; k++) {
        operands[k] = each->sources[k] ? each->sources[k]->latest : each->operands[k];
        if (!is_new && is_register(&original[k])) {
            operands[k] = disguise(c, &operands[k], bits);
            is_new = true;
        }
    }
    operands[0] = each->latest = cw_ptx_operand_of_added(c, cw_ptx_add_register(c, bits));
    copy.operands = operands;
    cw_ptx_print_statement(c->out, &copy);

    if (c->products->direct_uses[each->statement] <= at)
        return;
    cw_ptx_print(c->out, " mov.b%u ", bits);
    cw_ptx_print_operand(c->out, original);
    cw_ptx_print(c->out, ", %s;", each->latest.selector);
}

void cw_ptx_repeat_products(checker *c, size_t at) {
    products *p = c->products;
    for (p->end = &p->first; *p->end && c->status == CW_OK;) {
        pending *each = *p->end;
        if (p->last_uses[each->statement] > at) {
            repeat(c, each, at);
            p->end = &each->next;
        } else {
            *p->end = each->next;
        }
    }
}

/* ---- Products that go round a loop ---- */

static bool forbids_unrolling(const cw_ptx_statement *each) {
    return each->kind == CW_PTX_DIRECTIVE &&
           memmem(each->text.text, each->text.length, "nounroll", strlen("nounroll"));
}

/* It goes through the loop twice. A register that holds a product is marked with the round in which
 * that was computed, until something else than a sum uses it. */
bool cw_ptx_loop_carries_product(checker *c, size_t first, size_t last) {
    products *p = c->products;
    const uint32_t earlier = p->round += 2;
    for (uint32_t round = earlier; round <= earlier + 1; round++) {
        for (size_t i = first; i <= last; i++) {
            const cw_ptx_statement *each = &c->body.statements.items[i];
            if (forbids_unrolling(each))
                return false;
            uint32_t result = cw_ptx_is_product(each) ? round : 0;
            for (uint32_t k = each->operand_count; k--;) {
                if (each->operands[k].kind != CW_PTX_REGISTER)
                    continue;
                uint32_t *mark = &p->registers[each->operands[k].index].round;
                if (each->operands[k].access & CW_PTX_WRITE)
                    *mark = result;
                else if (moves(each))
                    result = *mark;
                else if (!absorbs(each))
                    *mark = 0;
                else if (*mark == earlier && round != earlier)
                    return true;
            }
        }
    }
    return false;
}
