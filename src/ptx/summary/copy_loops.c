/* A copy is a loop of one block that only loads, stores to memory that may be local, and counts.
 * Its counter is found by running it, after the few blocks that must come before it. */
#include "ptx/summary/prepare.h"

enum {
    MOST_LOOP_SIZE = 48,
    MOST_EARLIER_BLOCKS = 4,
    MOST_GROWTH = 128, /* how many statements may be run for each of the body's */
    MOST_STEPS = 1 << 17
};

/* A register's value is known if `loop` is 1 + the present block. It is then below 2^31. */
typedef struct number {
    uint32_t loop;
    uint32_t value;
} number;

typedef struct unroller {
    cw_ptx_body *body;
    cw_ptx_cfg cfg;
    number *registers;
    uint32_t loop;
    size_t steps_left;
} unroller;

/* ---- Finding the loops ---- */

static bool may_be_in_copy(const cw_ptx_statement *each) {
    switch (each->opcode) {
    case CW_PTX_OP_ADD:
    case CW_PTX_OP_CVT:
    case CW_PTX_OP_MUL:
    case CW_PTX_OP_SHL:
        return cw_ptx_is_integer(cw_ptx_type_at(each, 0));
    case CW_PTX_OP_LD:
    case CW_PTX_OP_MOV:
    case CW_PTX_OP_SETP:
        return true;
    case CW_PTX_OP_ST:
        return cw_ptx_space_at(each, 0) <= CW_PTX_LOCAL;
    default:
        return each->kind == CW_PTX_LOCATION;
    }
}

static bool is_copy(const cw_ptx_statements *statements, size_t first) {
    const cw_ptx_statement *label = &statements->items[first];
    if (label->kind != CW_PTX_LABEL_DEFINITION)
        return false;
    bool loads = false, stores = false;
    for (size_t i = 1; i < MOST_LOOP_SIZE && first + i < statements->count; i++) {
        const cw_ptx_statement *each = label + i;
        const cw_ptx_operand *target = cw_ptx_operand_at(each, 0);
        if (!may_be_in_copy(each))
            return loads && stores && each->opcode == CW_PTX_OP_BRA &&
                   target->kind == CW_PTX_LABEL && target->index == label->index;
        loads |= each->opcode == CW_PTX_OP_LD;
        stores |= each->opcode == CW_PTX_OP_ST;
    }
    return false;
}

/* ---- Counting the iterations ---- */

/* Negative if it is not known. */
static int64_t value_of(const unroller *u, const cw_ptx_operand *operand) {
    if (operand->kind == CW_PTX_IMMEDIATE && operand->detail <= CW_PTX_CONSTANT_UNSIGNED)
        return operand->value <= INT32_MAX ? (int64_t)operand->value : -1;
    if (operand->kind != CW_PTX_REGISTER || operand->sign || operand->value || operand->selector)
        return -1;
    const number known = u->registers[operand->index];
    return known.loop == u->loop ? (int64_t)known.value : -1;
}

static int64_t result_of(const unroller *u, const cw_ptx_statement *each) {
    const cw_ptx_modifier type = cw_ptx_type_at(each, 0);
    const int64_t x = value_of(u, cw_ptx_operand_at(each, 1));
    const int64_t y = value_of(u, cw_ptx_operand_at(each, 2));
    if (each->guard.kind || each->operands->kind != CW_PTX_REGISTER || !cw_ptx_is_integer(type) ||
        type.value < sizeof(int32_t))
        return -1;
    if (each->opcode == CW_PTX_OP_MOV)
        return x;
    if (x < 0 || y < 0 || each->operand_count != 3)
        return -1;
    if (each->opcode == CW_PTX_OP_ADD && each->modifier_count == 1 &&
        cw_ptx_has_modifier(each, ".s32 .u32 .s64 .u64"))
        return x + y <= INT32_MAX ? x + y : -1;
    if (each->opcode == CW_PTX_OP_SETP && cw_ptx_has_modifier(each, ".lt .ne"))
        return cw_ptx_has_modifier(each, ".lt") ? x < y : x != y;
    return -1;
}

/* False if it runs out of steps. */
static bool run_block(unroller *u, const cw_ptx_block *block) {
    if (block->end - block->first > u->steps_left)
        return false;
    u->steps_left -= block->end - block->first;
    for (uint32_t i = block->first; i < block->end; i++) {
        const cw_ptx_statement *each = &u->body->statements.items[i];
        const int64_t result = each->operand_count ? result_of(u, each) : -1;
        for (uint32_t o = 0; o < each->operand_count; o++)
            if (each->operands[o].kind == CW_PTX_REGISTER &&
                each->operands[o].access & CW_PTX_WRITE)
                u->registers[each->operands[o].index] =
                    (number){result < 0 ? 0 : u->loop, (uint32_t)result};
    }
    return true;
}

/* NOLINTNEXTLINE(misc-no-recursion): `most_blocks` bounds it. */
static bool run_up_to(unroller *u, const cw_ptx_block *block, unsigned most_blocks) {
    if (most_blocks > 1 && block->predecessor_count == 1 &&
        !run_up_to(u, &u->cfg.blocks.items[*block->predecessors], most_blocks - 1))
        return false;
    return run_block(u, block);
}

/* 0 if the block is not a copy whose count is known. */
static size_t count_iterations(unroller *u, uint32_t index) {
    const cw_ptx_block *block = &u->cfg.blocks.items[index];
    if (block->predecessor_count != 2 || !is_copy(&u->body->statements, block->first))
        return 0;
    u->loop = index + 1;
    const uint32_t entry = block->predecessors[*block->predecessors == index];
    if (!run_up_to(u, &u->cfg.blocks.items[entry], MOST_EARLIER_BLOCKS))
        return 0;
    for (size_t count = 1; run_block(u, block); count++) {
        const int64_t repeats = value_of(u, &u->body->statements.items[block->end - 1].guard);
        if (repeats <= 0)
            return repeats ? 0 : count;
    }
    return 0;
}

/* ---- Unrolling ---- */

static cw_status append_unrolled(cw_ptx_body *body, const cw_ptx_statement *label,
                                 const cw_ptx_statement *branch, size_t count) {
    CW_TRY(cw_vec_push(&body->statements, *label));
    while (count--) {
        for (const cw_ptx_statement *each = label + 1; each < branch; each++) {
            cw_ptx_statement copy = *each;
            copy.operands = cw_arena_copy(&body->arena, each->operands,
                                          each->operand_count * sizeof *each->operands);
            CW_TRY(copy.operands ? cw_vec_push(&body->statements, copy) : CW_E_NO_MEMORY);
        }
    }
    return CW_OK;
}

static cw_status unroll(unroller *u) {
    cw_ptx_body *body = u->body;
    cw_ptx_cfg *cfg = &u->cfg;
    CW_TRY(cw_ptx_build_cfg(body, cfg));
    if (cfg->is_incomplete)
        return CW_OK;
    u->registers = cw_arena_alloc(&cfg->arena, body->registers.count, sizeof *u->registers);
    size_t *counts = cw_arena_alloc(&cfg->arena, cfg->blocks.count, sizeof *counts);
    if (!u->registers || !counts)
        return CW_E_NO_MEMORY;
    for (uint32_t i = 0; i < cfg->blocks.count; i++)
        counts[i] = count_iterations(u, i);

    const cw_ptx_statement *old = cw_ptx_begin_rewrite(body)->items;
    for (uint32_t i = 0; i < cfg->blocks.count; i++) {
        const cw_ptx_block *block = &cfg->blocks.items[i];
        const size_t size = block->end - block->first;
        if (counts[i])
            CW_TRY(append_unrolled(body, old + block->first, old + block->end - 1, counts[i]));
        else
            CW_TRY(cw_vec_append(&body->statements, old + block->first, size));
    }
    return CW_OK;
}

cw_status cw_ptx_unroll_copies(cw_ptx_body *body) {
    size_t first = 0;
    while (first < body->statements.count && !is_copy(&body->statements, first))
        first++;
    if (first == body->statements.count)
        return CW_OK;
    const size_t allowed = MOST_GROWTH * body->statements.count;
    unroller u = {.body = body, .steps_left = allowed < MOST_STEPS ? allowed : MOST_STEPS};
    const cw_status status = unroll(&u);
    cw_ptx_cfg_free(&u.cfg);
    return status;
}
