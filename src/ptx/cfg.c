/* Basic blocks. One starts at each label, and after each instruction that may branch or exit. A
 * call returns, so it does not end a block. */
#include "ptx/ir.h"

/* Many brx.idx may share one long list. Past this many edges for each statement and operand of the
 * body, their successors are left unknown. */
enum { MOST_EDGES_EACH = 8 };

typedef struct builder {
    const cw_ptx_body *body;
    cw_ptx_cfg *cfg;
    uint32_t *label_blocks; /* for each label, 1 + its block, or 0 if no statement defines it */
    uint32_t *latest;       /* for each block, 1 + the last block that was given an edge to it */
    CW_VEC(uint32_t) successors; /* of the present block */
    size_t edges_left;
} builder;

static bool ends_block(const cw_ptx_statement *statement) {
    return cw_ptx_flags_of(statement) & (CW_PTX_BRANCHES | CW_PTX_EXITS);
}

static cw_status find_blocks(builder *b) {
    const cw_ptx_statements *statements = &b->body->statements;
    cw_ptx_cfg *cfg = b->cfg;
    CW_TRY(cw_vec_push(&cfg->blocks, (cw_ptx_block){0}));
    for (uint32_t i = 0; i < statements->count; i++) {
        const cw_ptx_statement *each = &statements->items[i];
        const bool is_label = each->kind == CW_PTX_LABEL_DEFINITION;
        if (is_label || (i && ends_block(each - 1))) /* so the entry has no predecessor */
            CW_TRY(cw_vec_push(&cfg->blocks, (cw_ptx_block){.first = i}));
        if (is_label)
            b->label_blocks[each->index] = (uint32_t)cfg->blocks.count;
        cfg->blocks.items[cfg->blocks.count - 1].end = i + 1;
        b->edges_left += MOST_EDGES_EACH * (1 + (size_t)each->operand_count);
    }
    return CW_OK;
}

static cw_status add_edge(builder *b, uint32_t from, uint32_t to) {
    if (b->latest[to] == from + 1)
        return CW_OK;
    b->latest[to] = from + 1;
    b->cfg->blocks.items[to].predecessor_count++;
    return cw_vec_push(&b->successors, to);
}

/* 1 + the block that an operand names, or 0. */
static uint32_t block_of(const builder *b, const cw_ptx_operand *label) {
    return label->kind == CW_PTX_LABEL && !label->value ? b->label_blocks[label->index] : 0;
}

static cw_status add_branch(builder *b, uint32_t from, const cw_ptx_operand *label) {
    if (block_of(b, label))
        return add_edge(b, from, block_of(b, label) - 1);
    b->cfg->blocks.items[from].has_unknown_successors = true;
    return CW_OK;
}

/* The .branchtargets that a brx.idx names, or NULL. */
static const cw_ptx_statement *targets_of(const builder *b, const cw_ptx_statement *brx) {
    const uint32_t found = block_of(b, cw_ptx_operand_at(brx, 1));
    if (!found)
        return NULL;
    const cw_ptx_block *block = &b->cfg->blocks.items[found - 1];
    const cw_ptx_statement *list = &b->body->statements.items[block->first + 1];
    return block->end > block->first + 1 && list->kind == CW_PTX_BRANCH_TARGETS ? list : NULL;
}

static cw_status add_branches(builder *b, uint32_t from, const cw_ptx_statement *branch) {
    if (branch->opcode == CW_PTX_OP_BRA)
        return add_branch(b, from, cw_ptx_operand_at(branch, 0));
    const cw_ptx_statement *list = branch->opcode == CW_PTX_OP_BRX ? targets_of(b, branch) : NULL;
    if (!list || list->operand_count > b->edges_left) {
        b->cfg->blocks.items[from].has_unknown_successors = true;
        return CW_OK;
    }
    b->edges_left -= list->operand_count;
    for (uint32_t i = 0; i < list->operand_count; i++)
        CW_TRY(add_branch(b, from, &list->operands[i]));
    return CW_OK;
}

static cw_status find_successors(builder *b, uint32_t index) {
    cw_ptx_block *block = &b->cfg->blocks.items[index];
    bool falls_through = true;
    b->successors.count = 0;
    if (block->end > block->first) {
        const cw_ptx_statement *last = &b->body->statements.items[block->end - 1];
        if (cw_ptx_flags_of(last) & CW_PTX_BRANCHES)
            CW_TRY(add_branches(b, index, last));
        block->exits = cw_ptx_flags_of(last) & CW_PTX_EXITS;
        falls_through = !ends_block(last) || last->guard.kind || last->opcode == CW_PTX_OP_UNKNOWN;
    }
    if (falls_through && index + 1 < b->cfg->blocks.count)
        CW_TRY(add_edge(b, index, index + 1));
    else
        block->exits |= falls_through;
    b->cfg->is_incomplete |= block->has_unknown_successors;
    block->successor_count = (uint32_t)b->successors.count;
    block->successors =
        cw_arena_copy(&b->cfg->arena, b->successors.items, b->successors.count * sizeof(uint32_t));
    return block->successors ? CW_OK : CW_E_NO_MEMORY;
}

static cw_status find_predecessors(cw_ptx_cfg *cfg) {
    cw_ptx_block *blocks = cfg->blocks.items;
    for (size_t i = 0; i < cfg->blocks.count; i++) {
        blocks[i].predecessors =
            cw_arena_alloc(&cfg->arena, blocks[i].predecessor_count, sizeof(uint32_t));
        if (!blocks[i].predecessors)
            return CW_E_NO_MEMORY;
        blocks[i].predecessor_count = 0;
    }
    for (uint32_t i = 0; i < cfg->blocks.count; i++) {
        for (uint32_t s = 0; s < blocks[i].successor_count; s++) {
            cw_ptx_block *to = &blocks[blocks[i].successors[s]];
            to->predecessors[to->predecessor_count++] = i;
        }
    }
    return CW_OK;
}

static cw_status build(builder *b) {
    cw_ptx_cfg *cfg = b->cfg;
    b->label_blocks = cw_arena_alloc(&cfg->arena, b->body->labels.count, sizeof(uint32_t));
    if (!b->label_blocks)
        return CW_E_NO_MEMORY;
    CW_TRY(find_blocks(b));
    b->latest = cw_arena_alloc(&cfg->arena, cfg->blocks.count, sizeof(uint32_t));
    if (!b->latest)
        return CW_E_NO_MEMORY;
    for (uint32_t i = 0; i < cfg->blocks.count; i++)
        CW_TRY(find_successors(b, i));
    return find_predecessors(cfg);
}

cw_status cw_ptx_build_cfg(const cw_ptx_body *body, cw_ptx_cfg *out) {
    *out = (cw_ptx_cfg){0};
    builder b = {.body = body, .cfg = out};
    const cw_status status = build(&b);
    cw_vec_free(&b.successors);
    return status;
}

void cw_ptx_cfg_free(cw_ptx_cfg *cfg) {
    cw_vec_free(&cfg->blocks);
    cw_arena_free(&cfg->arena);
    *cfg = (cw_ptx_cfg){0};
}
