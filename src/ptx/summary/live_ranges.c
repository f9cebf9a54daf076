#include "ptx/summary/prepare.h"

/* How many edges may be followed for each statement of the body. */
enum { MOST_STEPS_EACH = 64 };

/* A mention of a register, and a member of a union-find forest. */
typedef struct mention {
    cw_ptx_operand *operand;
    uint32_t block;
    uint32_t next; /* of the same register, or 0 */
    uint32_t parent;
    uint32_t renamed; /* for a root, 1 + its new register */
    bool reads;       /* or may keep the earlier value */
} mention;

typedef struct register_mentions {
    uint32_t first;
    uint32_t last;
    uint32_t write_count;
} register_mentions;

/* Each field holds a mention, and counts only if `owner` is 1 + the present register. */
typedef struct block_state {
    uint32_t owner;
    uint32_t at_start;
    uint32_t at_end;
} block_state;

typedef struct splitter {
    cw_ptx_body *body;
    cw_ptx_cfg cfg;
    register_mentions *registers;
    block_state *blocks;
    uint32_t *pending; /* blocks at whose start the register is live */
    CW_VEC(mention) mentions;
    size_t steps_left;
} splitter;

static uint32_t root_of(splitter *s, uint32_t index) {
    mention *all = s->mentions.items;
    while (all[index].parent != index)
        index = all[index].parent = all[all[index].parent].parent;
    return index;
}

static void unite(splitter *s, uint32_t a, uint32_t b) {
    const uint32_t root = root_of(s, b);
    s->mentions.items[root_of(s, a)].parent = root;
}

static bool may_be_split(const splitter *s, uint32_t index) {
    const cw_ptx_body *body = s->body;
    return s->registers[index].write_count > 1 &&
           body->registers.items[index].variable >= body->result_count + body->param_count &&
           cw_ptx_register_type(body, index)->scalar.kind != CW_PTX_MOD_PREDICATE;
}

static void count_writes(splitter *s) {
    for (size_t i = 0; i < s->body->statements.count; i++) {
        const cw_ptx_statement *each = &s->body->statements.items[i];
        for (uint32_t o = 0; o < each->operand_count; o++)
            if (each->operands[o].kind == CW_PTX_REGISTER &&
                each->operands[o].access & CW_PTX_WRITE)
                s->registers[each->operands[o].index].write_count++;
    }
}

/* An instruction reads before it writes, and its results come first, so this goes backwards. */
static cw_status list_mentions(splitter *s, const cw_ptx_statement *each, uint32_t block) {
    for (uint32_t o = each->operand_count; o--;) {
        cw_ptx_operand *operand = &each->operands[o];
        if (operand->kind != CW_PTX_REGISTER || !may_be_split(s, operand->index))
            continue;
        const uint32_t index = (uint32_t)s->mentions.count;
        const bool reads = operand->access != CW_PTX_WRITE || each->guard.kind;
        CW_TRY(cw_vec_push(&s->mentions, (mention){operand, block, 0, index, 0, reads}));
        register_mentions *list = &s->registers[operand->index];
        *(list->last ? &s->mentions.items[list->last].next : &list->first) = index;
        list->last = index;
    }
    return CW_OK;
}

/* Returns false if it runs out of steps. */
static bool connect_mentions(splitter *s, uint32_t index) {
    size_t pending = 0;
    for (uint32_t at = s->registers[index].first; at; at = s->mentions.items[at].next) {
        const mention *each = &s->mentions.items[at];
        block_state *block = &s->blocks[each->block];
        if (block->owner != index + 1) {
            *block = (block_state){index + 1, at, at};
            if (each->reads)
                s->pending[pending++] = each->block;
        } else if (each->reads) {
            unite(s, at, block->at_end);
        }
        block->at_end = at;
    }
    while (pending) {
        const cw_ptx_block *block = &s->cfg.blocks.items[s->pending[--pending]];
        const uint32_t live = s->blocks[s->pending[pending]].at_start;
        if (block->predecessor_count > s->steps_left)
            return false;
        s->steps_left -= block->predecessor_count;
        for (uint32_t i = 0; i < block->predecessor_count; i++) {
            block_state *before = &s->blocks[block->predecessors[i]];
            if (before->owner == index + 1) {
                unite(s, live, before->at_end);
            } else {
                *before = (block_state){index + 1, live, live};
                s->pending[pending++] = block->predecessors[i];
            }
        }
    }
    return true;
}

static cw_status rename_mentions(splitter *s, uint32_t index) {
    cw_ptx_body *body = s->body;
    const cw_ptx_register original = body->registers.items[index];
    for (uint32_t at = s->registers[index].first; at; at = s->mentions.items[at].next) {
        mention *root = &s->mentions.items[root_of(s, at)];
        if (!root->renamed) {
            CW_TRY(cw_vec_push(&body->registers, original));
            root->renamed = (uint32_t)body->registers.count;
        }
        s->mentions.items[at].operand->index = root->renamed - 1;
    }
    return CW_OK;
}

static cw_status split(splitter *s) {
    cw_ptx_body *body = s->body;
    cw_ptx_cfg *cfg = &s->cfg;
    const uint32_t register_count = (uint32_t)body->registers.count;
    CW_TRY(cw_ptx_build_cfg(body, cfg));
    if (cfg->is_incomplete)
        return CW_OK;
    s->registers = cw_arena_alloc(&cfg->arena, register_count, sizeof *s->registers);
    s->blocks = cw_arena_alloc(&cfg->arena, cfg->blocks.count, sizeof *s->blocks);
    s->pending = cw_arena_alloc(&cfg->arena, cfg->blocks.count, sizeof *s->pending);
    if (!s->registers || !s->blocks || !s->pending)
        return CW_E_NO_MEMORY;
    count_writes(s);
    CW_TRY(cw_vec_push(&s->mentions, (mention){0}));
    for (uint32_t b = 0; b < cfg->blocks.count; b++)
        for (uint32_t i = cfg->blocks.items[b].first; i < cfg->blocks.items[b].end; i++)
            CW_TRY(list_mentions(s, &body->statements.items[i], b));
    for (uint32_t i = 0; i < register_count; i++)
        if (connect_mentions(s, i))
            CW_TRY(rename_mentions(s, i));
    return CW_OK;
}

cw_status cw_ptx_split_live_ranges(cw_ptx_body *body) {
    splitter s = {.body = body, .steps_left = MOST_STEPS_EACH * body->statements.count};
    const cw_status status = split(&s);
    cw_vec_free(&s.mentions);
    cw_ptx_cfg_free(&s.cfg);
    return status;
}
