/* Makes a slice: places phis as Cytron and others do, translates each block below its dominator,
 * and keeps the nodes that an access or a branch depends on. */
#include "ptx/bounds/builder.h"

typedef cw_ptx_builder builder;

static uint32_t *new_array(builder *b, size_t count) {
    return cw_arena_alloc(&b->arena, count, sizeof(uint32_t));
}

/* ---- Placing phis ---- */

typedef struct list_item {
    uint32_t value;
    uint32_t next; /* or 0 */
} list_item;

/* Each array has the heads of linked lists. */
typedef struct placement {
    CW_VEC(list_item) items;
    uint32_t *definitions; /* for each register, the blocks that write it */
    uint32_t *frontiers;   /* for each block, its dominance frontier */
    uint32_t *phis;        /* for each block, the registers that need one */
    size_t steps;
} placement;

/* Does nothing if the list starts with the value. */
static cw_status prepend(placement *p, uint32_t *head, uint32_t value) {
    if (++p->steps > 8 * (size_t)CW_PTX_MAX_SLICE_NODES)
        return CW_E_LIMIT;
    if (*head && p->items.items[*head].value == value)
        return CW_OK;
    CW_TRY(cw_vec_push(&p->items, (list_item){value, *head}));
    *head = (uint32_t)p->items.count - 1;
    return CW_OK;
}

static cw_status list_definitions(const builder *b, placement *p, uint32_t block) {
    const cw_ptx_block_source *source = &b->blocks.items[block];
    uint32_t *definitions = p->definitions + source->frame->first_register;
    for (uint32_t i = source->statements.first; i < source->statements.end; i++) {
        const cw_ptx_statement *each = &source->frame->body->statements.items[i];
        if (cw_ptx_may_write_local_memory(each))
            CW_TRY(prepend(p, &p->definitions[CW_PTX_MEMORY_REGISTER], block));
        for (uint32_t o = 0; o < each->operand_count; o++)
            if (each->operands[o].kind == CW_PTX_REGISTER &&
                each->operands[o].access & CW_PTX_WRITE)
                CW_TRY(prepend(p, &definitions[each->operands[o].index], block));
    }
    return CW_OK;
}

static cw_status add_to_frontiers(const builder *b, placement *p, uint32_t block) {
    const cw_ptx_block_source *source = &b->blocks.items[block];
    const cw_ptx_slice_block *blocks = b->slice->blocks.items;
    for (uint32_t i = 0; i < source->predecessor_count; i++) {
        for (uint32_t at = source->predecessors[i]; at != blocks[block].dominator;
             at = blocks[at].dominator) {
            if (p->frontiers[at] && p->items.items[p->frontiers[at]].value == block)
                break;
            CW_TRY(prepend(p, &p->frontiers[at], block));
        }
    }
    return CW_OK;
}

/* A register that only one block writes needs no phi: where that block does not dominate a use,
 * the register is unknown. */
static cw_status place_register(placement *p, uint32_t index) {
    uint32_t *pending = &p->definitions[index];
    if (!p->items.items[*pending].next)
        return CW_OK;
    while (*pending) {
        const list_item written = p->items.items[*pending];
        *pending = written.next;
        for (uint32_t at = p->frontiers[written.value]; at; at = p->items.items[at].next) {
            const uint32_t block = p->items.items[at].value, before = p->phis[block];
            CW_TRY(prepend(p, &p->phis[block], index));
            if (p->phis[block] != before)
                CW_TRY(prepend(p, pending, block));
        }
    }
    return CW_OK;
}

static cw_status add_phis(builder *b, const placement *p) {
    size_t input_count = 0;
    for (uint32_t block = 0; block < b->blocks.count; block++) {
        const uint32_t first = (uint32_t)b->phis.count;
        for (uint32_t at = p->phis[block]; at; at = p->items.items[at].next) {
            input_count += b->blocks.items[block].predecessor_count;
            if (input_count > CW_PTX_MAX_SLICE_NODES)
                return CW_E_LIMIT;
            uint32_t *inputs = new_array(b, b->blocks.items[block].predecessor_count);
            if (!inputs)
                return CW_E_NO_MEMORY;
            CW_TRY(cw_vec_push(&b->phis,
                               (cw_ptx_phi_source){block, p->items.items[at].value, inputs}));
            CW_TRY(cw_vec_push(&b->slice->phis, (cw_ptx_phi){0}));
        }
        b->slice->blocks.items[block].phis = (cw_ptx_run){first, (uint32_t)b->phis.count};
    }
    return CW_OK;
}

static cw_status place_phis(builder *b, placement *p) {
    p->definitions = new_array(b, b->register_count);
    p->frontiers = new_array(b, b->blocks.count);
    p->phis = new_array(b, b->blocks.count);
    if (!p->definitions || !p->frontiers || !p->phis)
        return CW_E_NO_MEMORY;
    CW_TRY(cw_vec_push(&p->items, (list_item){0}));
    for (uint32_t i = 0; i < b->blocks.count; i++) {
        CW_TRY(list_definitions(b, p, i));
        CW_TRY(add_to_frontiers(b, p, i));
    }
    for (uint32_t i = 0; i < b->register_count; i++)
        CW_TRY(place_register(p, i));
    return add_phis(b, p);
}

/* ---- Translating ---- */

/* What a register holds at the start of the present block. */
static uint32_t merge(builder *b, uint32_t phi) {
    const cw_ptx_block_source *source = &b->blocks.items[b->block];
    const uint32_t *inputs = b->phis.items[phi].inputs;
    bool differs = cw_ptx_is_header(b->slice, b->block);
    uint8_t depends = 0;
    for (uint32_t i = 0; i < source->predecessor_count && source->predecessors[i] < b->block; i++) {
        if (!inputs[i])
            return 0;
        differs |= inputs[i] != inputs[0];
        depends |= cw_ptx_node_at(b, inputs[i]).depends;
    }
    if (!differs)
        return inputs[0];
    b->reads_memory = depends & CW_PTX_ON_MEMORY;
    const uint32_t node = cw_ptx_leaf(b, CW_PTX_PHI, cw_ptx_node_at(b, inputs[0]).width, phi);
    b->slice->phis.items[phi].node = node;
    return node;
}

static cw_status translate_blocks(builder *b) {
    const cw_ptx_slice_block *blocks = b->slice->blocks.items;
    uint32_t *marks = new_array(b, b->blocks.count); /* how much each block left overwritten */
    b->registers = new_array(b, b->register_count);
    if (!marks || !b->registers)
        return CW_E_NO_MEMORY;
    (void)cw_ptx_unknown(b, 64, true); /* node 0 */
    for (uint32_t at = 0; at < b->blocks.count && b->status == CW_OK; at++) {
        b->block = at;
        while (b->overwritten.count > marks[blocks[at].dominator]) {
            const cw_ptx_overwritten old = b->overwritten.items[--b->overwritten.count];
            b->registers[old.register_index] = old.node;
        }
        for (uint32_t i = blocks[at].phis.first; i < blocks[at].phis.end; i++)
            cw_ptx_assign(b, b->phis.items[i].register_index, merge(b, i));
        cw_ptx_translate_block(b);
        marks[at] = (uint32_t)b->overwritten.count;
        for (int side = 0; side < 2 && blocks[at].edges[side].target; side++) {
            const cw_ptx_run phis = blocks[blocks[at].edges[side].target].phis;
            for (uint32_t i = phis.first; i < phis.end; i++)
                b->phis.items[i].inputs[b->blocks.items[at].slots[side]] =
                    b->registers[b->phis.items[i].register_index];
        }
    }
    for (uint32_t loop = 1; loop < b->slice->loops.count && b->status == CW_OK; loop++)
        cw_ptx_find_induction(b, loop);
    return b->status;
}

/* ---- Keeping what is needed ---- */

/* Either marks nodes as needed, or gives them their new numbers. */
typedef struct sweep {
    uint32_t *numbers; /* for each node, and 0 if it is not needed */
    uint32_t *pending; /* NULL once the numbers are final */
    size_t pending_count;
} sweep;

static void visit(sweep *s, uint32_t *node) {
    if (!s->pending) {
        *node = s->numbers[*node];
    } else if (*node && !s->numbers[*node]) {
        s->numbers[*node] = 1;
        s->pending[s->pending_count++] = *node;
    }
}

static void visit_roots(cw_ptx_slice *slice, sweep *s) {
    for (size_t i = 0; i < slice->blocks.count; i++)
        visit(s, &slice->blocks.items[i].condition);
    for (size_t i = 0; i < slice->accesses.count; i++) {
        visit(s, &slice->accesses.items[i].address);
        visit(s, &slice->accesses.items[i].size);
        visit(s, &slice->accesses.items[i].guard);
    }
    for (size_t i = 0; i < slice->tests.count; i++) {
        visit(s, &slice->tests.items[i].comparison);
        visit(s, &slice->tests.items[i].counter);
        visit(s, &slice->tests.items[i].limit);
        visit(s, &slice->tests.items[i].step);
    }
}

static void visit_operands(builder *b, sweep *s, cw_ptx_node *node) {
    for (int i = 0; i < 3; i++)
        visit(s, &node->operands[i]);
    if (node->kind != CW_PTX_PHI)
        return;
    const cw_ptx_phi_source *source = &b->phis.items[node->value];
    for (uint32_t i = 0; i < b->blocks.items[source->block].predecessor_count; i++)
        visit(s, &source->inputs[i]);
    visit(s, &b->slice->phis.items[node->value].step);
    visit(s, &b->slice->phis.items[node->value].next);
}

/* An input's node is made when the input is, so they are in the same order. */
static void keep_nodes(builder *b, sweep *s) {
    cw_ptx_slice *slice = b->slice;
    uint32_t count = 1, input_count = 0;
    for (size_t i = 1; i < slice->nodes.count; i++)
        s->numbers[i] = s->numbers[i] ? count++ : 0;
    for (size_t i = 1; i < slice->nodes.count; i++) {
        if (!s->numbers[i])
            continue;
        cw_ptx_node *kept = &slice->nodes.items[s->numbers[i]];
        *kept = slice->nodes.items[i];
        visit_operands(b, s, kept);
        if (kept->kind == CW_PTX_INPUT) {
            slice->inputs.items[input_count] = slice->inputs.items[kept->value];
            slice->input_bases.items[input_count] = slice->input_bases.items[kept->value];
            kept->value = input_count++;
        }
    }
    slice->nodes.count = count;
    slice->inputs.count = slice->input_bases.count = input_count;
}

static void keep_phis(builder *b, sweep *s) {
    cw_ptx_slice *slice = b->slice;
    uint32_t count = 0;
    for (size_t block = 0; block < slice->blocks.count; block++) {
        cw_ptx_run *run = &slice->blocks.items[block].phis;
        const uint32_t first = count;
        for (uint32_t i = run->first; i < run->end; i++) {
            cw_ptx_phi phi = slice->phis.items[i];
            visit(s, &phi.node);
            if (!phi.node)
                continue;
            slice->nodes.items[phi.node].value = count;
            b->phis.items[count] = b->phis.items[i];
            slice->phis.items[count++] = phi;
        }
        *run = (cw_ptx_run){first, count};
    }
    slice->phis.count = count;
}

static cw_status add_moves(builder *b) {
    cw_ptx_slice *slice = b->slice;
    for (size_t block = 0; block < slice->blocks.count; block++) {
        for (int side = 0; side < 2; side++) {
            cw_ptx_edge *edge = &slice->blocks.items[block].edges[side];
            const cw_ptx_run phis = slice->blocks.items[edge->target].phis;
            const uint32_t slot = b->blocks.items[block].slots[side];
            edge->moves.first = (uint32_t)slice->moves.count;
            for (uint32_t i = phis.first; i < phis.end; i++)
                CW_TRY(cw_vec_push(&slice->moves, (cw_ptx_move){i, b->phis.items[i].inputs[slot]}));
            edge->moves.end = (uint32_t)slice->moves.count;
        }
    }
    return CW_OK;
}

static void find_paths_to_accesses(cw_ptx_slice *slice) {
    cw_ptx_slice_block *blocks = slice->blocks.items;
    for (size_t i = slice->blocks.count; i--;) {
        cw_ptx_slice_block *block = &blocks[i];
        block->leads_to_access = block->loop || block->accesses.first < block->accesses.end;
        for (int side = 0; side < 2 && block->edges[side].target; side++)
            block->leads_to_access |= blocks[block->edges[side].target].leads_to_access;
    }
}

/* A slice lasts as long as its module, and most of its nodes have just been dropped. */
static cw_status trim_nodes(cw_ptx_slice *slice) {
    cw_ptx_node *all = slice->nodes.items;
    const size_t count = slice->nodes.count;
    slice->nodes.items = NULL;
    slice->nodes.count = slice->nodes.capacity = 0;
    const cw_status status = cw_vec_append(&slice->nodes, all, count);
    free(all);
    return status;
}

static cw_status keep_what_is_needed(builder *b) {
    cw_ptx_slice *slice = b->slice;
    sweep s = {new_array(b, slice->nodes.count), new_array(b, slice->nodes.count), 0};
    if (!s.numbers || !s.pending)
        return CW_E_NO_MEMORY;
    visit_roots(slice, &s);
    while (s.pending_count)
        visit_operands(b, &s, &slice->nodes.items[s.pending[--s.pending_count]]);
    s.pending = NULL;
    keep_nodes(b, &s);
    keep_phis(b, &s);
    visit_roots(slice, &s);
    CW_TRY(add_moves(b));
    find_paths_to_accesses(slice);
    return trim_nodes(slice);
}

/* ---- The interface ---- */

static cw_status build(builder *b) {
    /* The grid of a kernel whose blocks are clusters is not what its special registers hold. */
    if (b->slice->summary->unreadable || b->kernel->function->blocks_are_clusters)
        return CW_E_LIMIT;
    CW_TRY(cw_ptx_build_flow(b));
    placement p = {0};
    const cw_status status = place_phis(b, &p);
    cw_vec_free(&p.items);
    CW_TRY(status);
    CW_TRY(translate_blocks(b));
    return keep_what_is_needed(b);
}

static void free_builder(builder *b) {
    for (size_t i = 0; i < b->bodies.count; i++)
        cw_ptx_body_free(b->bodies.items[i]);
    cw_vec_free(&b->bodies);
    cw_vec_free(&b->blocks);
    cw_vec_free(&b->nodes);
    cw_vec_free(&b->phis);
    cw_vec_free(&b->overwritten);
    cw_map_free(&b->bodies_by_function);
    cw_map_free(&b->nodes_by_content);
    cw_map_free(&b->inputs_by_location);
    cw_arena_free(&b->arena);
}

static void empty(cw_ptx_slice *slice) {
    cw_vec_free(&slice->inputs);
    cw_vec_free(&slice->input_bases);
    cw_vec_free(&slice->nodes);
    cw_vec_free(&slice->blocks);
    cw_vec_free(&slice->accesses);
    cw_vec_free(&slice->phis);
    cw_vec_free(&slice->moves);
    cw_vec_free(&slice->loops);
    cw_vec_free(&slice->tests);
}

cw_status cw_ptx_slice_create(const cw_ptx_kernel *kernel, const cw_ptx_summary *summary,
                              cw_ptx_slice **out) {
    *out = NULL;
    builder b = {.kernel = kernel, .slice = calloc(1, sizeof *b.slice)};
    if (!b.slice)
        return cw_fail_memory();
    b.slice->summary = summary;
    const cw_status status = build(&b);
    free_builder(&b);
    if (status != CW_OK)
        empty(b.slice);
    if (status != CW_OK && status != CW_E_LIMIT) {
        free(b.slice);
        return status;
    }
    *out = b.slice;
    return CW_OK;
}

void cw_ptx_slice_free(cw_ptx_slice *slice) {
    if (slice)
        empty(slice);
    free(slice);
}

bool cw_ptx_slice_reads_shared_bytes(const cw_ptx_slice *slice) {
    return slice->reads_shared_bytes;
}

size_t cw_ptx_slice_size(const cw_ptx_slice *slice) {
    return slice->nodes.count + slice->accesses.count;
}

const cw_ptx_location *cw_ptx_slice_inputs(const cw_ptx_slice *slice, size_t *count) {
    *count = slice->inputs.count;
    return slice->inputs.items;
}
