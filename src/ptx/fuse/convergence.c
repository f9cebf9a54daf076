/* Threads that have exited count as having arrived at a barrier or a warp-wide operation. In a
 * fused kernel they go on to the next body instead, so such instructions must not be under a branch
 * that only some threads take. The analysis ignores the order of instructions. */
#include "ptx/fuse/source.h"

enum { MAX_BLOCKS = 512, WORDS = MAX_BLOCKS / 64, WARP_SIZE = 32, WARP_SHIFT = 5 };

/* Among which threads a value may differ. */
enum { UNIFORM, BETWEEN_WARPS, BETWEEN_THREADS };

typedef struct block_state {
    uint64_t post_dominators[WORDS];
    uint8_t divergence; /* of the branches that decide whether it runs */
} block_state;

typedef struct register_state {
    uint8_t divergence;
    bool is_thread_x; /* a copy of %tid.x is written to it */
    uint32_t writes;
} register_state;

typedef struct analysis {
    const cw_ptx_body *body;
    cw_ptx_cfg cfg;
    block_state *blocks;
    register_state *registers;
    bool changed;
} analysis;

static void raise_to(analysis *a, uint8_t *divergence, uint8_t least) {
    a->changed |= *divergence < least;
    *divergence = *divergence < least ? least : *divergence;
}

static void find_post_dominators(analysis *a) {
    for (size_t i = 0; i < a->cfg.blocks.count; i++)
        memset(a->blocks[i].post_dominators, 0xff, sizeof a->blocks[i].post_dominators);
    for (bool changed = true; changed;) {
        changed = false;
        for (size_t i = a->cfg.blocks.count; i--;) {
            const cw_ptx_block *block = &a->cfg.blocks.items[i];
            for (size_t word = 0; word < WORDS; word++) {
                uint64_t bits = block->exits ? 0 : UINT64_MAX;
                for (uint32_t k = 0; k < block->successor_count; k++)
                    bits &= a->blocks[block->successors[k]].post_dominators[word];
                bits |= word == i / 64 ? UINT64_C(1) << i % 64 : 0;
                changed |= bits != a->blocks[i].post_dominators[word];
                a->blocks[i].post_dominators[word] = bits;
            }
        }
    }
}

/* Marks the blocks between a branch and the point where its paths meet again. */
static void mark_region(analysis *a, uint32_t branch, uint8_t divergence) {
    const uint64_t *joins = a->blocks[branch].post_dominators;
    uint32_t pending[MAX_BLOCKS + 1] = {branch};
    bool is_seen[MAX_BLOCKS] = {false};
    for (size_t count = 1; count;) {
        const cw_ptx_block *block = &a->cfg.blocks.items[pending[--count]];
        for (uint32_t i = 0; i < block->successor_count; i++) {
            const uint32_t next = block->successors[i];
            if (is_seen[next] || (next != branch && joins[next / 64] >> next % 64 & 1))
                continue;
            is_seen[next] = true;
            raise_to(a, &a->blocks[next].divergence, divergence);
            pending[count++] = next;
        }
    }
}

static void find_copies_of_thread_x(analysis *a) {
    for (size_t i = 0; i < a->body->statements.count; i++) {
        const cw_ptx_statement *each = &a->body->statements.items[i];
        const cw_ptx_operand *from = cw_ptx_operand_at(each, 1);
        for (uint32_t k = 0; k < each->operand_count; k++) {
            if (each->operands[k].kind != CW_PTX_REGISTER ||
                !(each->operands[k].access & CW_PTX_WRITE))
                continue;
            register_state *state = &a->registers[each->operands[k].index];
            state->writes++;
            state->is_thread_x = each->opcode == CW_PTX_OP_MOV && from->kind == CW_PTX_SPECIAL &&
                                 from->detail == CW_PTX_SPECIAL_TID && from->selector &&
                                 strcmp(from->selector, ".x") == 0;
        }
    }
}

/* As in threadIdx.x / 32 and threadIdx.x < 64. */
static bool picks_warps(const analysis *a, const cw_ptx_statement *each) {
    const cw_ptx_operand *x = cw_ptx_operand_at(each, 1);
    const cw_ptx_operand *literal = cw_ptx_operand_at(each, 2);
    if (x->kind != CW_PTX_REGISTER || !a->registers[x->index].is_thread_x ||
        a->registers[x->index].writes != 1 || literal->kind != CW_PTX_IMMEDIATE ||
        cw_ptx_operand_at(each, 3)->kind || !cw_ptx_is_integer(cw_ptx_type_at(each, 0)))
        return false;
    if (each->opcode == CW_PTX_OP_SETP)
        return cw_ptx_has_modifier(each, ".lt .ge .lo .hs")
                   ? literal->value % WARP_SIZE == 0
                   : !cw_ptx_has_modifier(each, ".eq .ne") && (literal->value + 1) % WARP_SIZE == 0;
    return each->opcode == CW_PTX_OP_SHR
               ? literal->value >= WARP_SHIFT
               : each->opcode == CW_PTX_OP_AND && literal->value % WARP_SIZE == 0;
}

static uint8_t divergence_of(const analysis *a, const cw_ptx_operand *operand) {
    if (operand->kind == CW_PTX_REGISTER)
        return operand->access & CW_PTX_READ ? a->registers[operand->index].divergence : UNIFORM;
    if (operand->kind == CW_PTX_SPECIAL)
        return operand->detail == CW_PTX_SPECIAL_TID || operand->detail == CW_PTX_SPECIAL_OTHER
                   ? BETWEEN_THREADS
                   : UNIFORM;
    const bool is_local = operand->kind == CW_PTX_VARIABLE &&
                          a->body->variables.items[operand->index].type.space == CW_PTX_LOCAL;
    return is_local ? BETWEEN_THREADS : UNIFORM;
}

/* Threads that load from one address get one value, unless the kernel has a data race. */
static uint8_t divergence_of_result(const analysis *a, const cw_ptx_statement *each) {
    if (cw_ptx_is_block_barrier(each->opcode))
        return UNIFORM;
    if (each->opcode == CW_PTX_OP_ATOM ||
        cw_ptx_flags_of(each) & (CW_PTX_SYNCHRONIZES | CW_PTX_HAS_STATE))
        return BETWEEN_THREADS;
    if (picks_warps(a, each))
        return BETWEEN_WARPS;
    uint8_t most = UNIFORM;
    for (uint32_t i = 0; i < each->operand_count; i++) {
        const uint8_t own = divergence_of(a, &each->operands[i]);
        most = own > most ? own : most;
    }
    return most;
}

/* False if the block has an instruction that some threads may not reach. */
static bool visit(analysis *a, uint32_t index) {
    const cw_ptx_block *block = &a->cfg.blocks.items[index];
    for (uint32_t i = block->first; i < block->end; i++) {
        const cw_ptx_statement *each = &a->body->statements.items[i];
        const unsigned flags = cw_ptx_flags_of(each);
        const uint8_t of_guard = divergence_of(a, &each->guard);
        const uint8_t around = a->blocks[index].divergence;
        const uint8_t of_control = of_guard > around ? of_guard : around;
        if (flags & CW_PTX_SYNCHRONIZES &&
            of_control > (cw_ptx_is_block_barrier(each->opcode) ? UNIFORM : BETWEEN_WARPS))
            return false;
        const uint8_t of_result = divergence_of_result(a, each);
        const uint8_t most = of_result > of_control ? of_result : of_control;
        if (flags & (CW_PTX_BRANCHES | CW_PTX_EXITS) && most)
            mark_region(a, index, most);
        for (uint32_t k = 0; k < each->operand_count; k++)
            if (each->operands[k].kind == CW_PTX_REGISTER &&
                each->operands[k].access & CW_PTX_WRITE)
                raise_to(a, &a->registers[each->operands[k].index].divergence, most);
    }
    return true;
}

static cw_status analyse(analysis *a, bool *converges) {
    CW_TRY(cw_ptx_build_cfg(a->body, &a->cfg));
    if (a->cfg.is_incomplete || a->cfg.blocks.count > MAX_BLOCKS)
        return CW_OK;
    a->blocks = cw_arena_alloc(&a->cfg.arena, a->cfg.blocks.count, sizeof *a->blocks);
    a->registers = cw_arena_alloc(&a->cfg.arena, a->body->registers.count, sizeof *a->registers);
    if (!a->blocks || !a->registers)
        return CW_E_NO_MEMORY;
    find_post_dominators(a);
    find_copies_of_thread_x(a);
    do {
        a->changed = false;
        for (uint32_t i = 0; i < a->cfg.blocks.count; i++)
            if (!visit(a, i))
                return CW_OK;
    } while (a->changed);
    *converges = true;
    return CW_OK;
}

cw_status cw_ptx_check_convergence(const cw_ptx_body *body, bool *converges) {
    *converges = false;
    analysis a = {.body = body};
    const cw_status status = analyse(&a, converges);
    cw_ptx_cfg_free(&a.cfg);
    return status;
}

/* A block can only be in a loop if it, or a later one, branches to it or to an earlier one. */
cw_status cw_ptx_find_atomic_in_loop(const cw_ptx_body *body, bool *out) {
    cw_ptx_cfg cfg;
    const cw_status status = cw_ptx_build_cfg(body, &cfg);
    *out = false;
    size_t earliest = SIZE_MAX;
    for (size_t index = cfg.blocks.count; status == CW_OK && index--;) {
        const cw_ptx_block *block = &cfg.blocks.items[index];
        for (uint32_t i = 0; i < block->successor_count; i++)
            earliest = block->successors[i] < earliest ? block->successors[i] : earliest;
        for (uint32_t i = block->first; earliest <= index && i < block->end; i++)
            *out |= cw_ptx_is_atomic(body->statements.items[i].opcode);
    }
    cw_ptx_cfg_free(&cfg);
    return status;
}
