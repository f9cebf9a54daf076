/* The control flow of a kernel with its calls inlined. Every block has at most two successors. */
#include "ptx/bounds/builder.h"

typedef cw_ptx_builder builder;
typedef cw_ptx_block_source block_source;

enum { MAX_CALL_DEPTH = 48 };

/* ---- Callees ---- */

const cw_ptx_symbol *cw_ptx_find_definition(const cw_ptx_kernel *kernel, size_t *module,
                                            const cw_ptx_symbol *symbol) {
    if (symbol->defined && symbol->linkage != CW_PTX_WEAK)
        return symbol;
    const cw_ptx_symbol *found = NULL;
    for (size_t i = 0; i < kernel->module_count; i++) {
        const cw_ptx_symbol *each =
            cw_ptx_find_symbol(kernel->modules[i], symbol->name.text, symbol->name.length);
        if (!each || !each->defined || each->linkage == CW_PTX_INTERNAL)
            continue;
        if (found)
            return NULL;
        found = each;
        *module = i;
    }
    return found;
}

cw_ptx_token cw_ptx_callee_name(const cw_ptx_body *body, const cw_ptx_statement *call) {
    const cw_ptx_operand *callee = cw_ptx_callee(call);
    return callee->kind == CW_PTX_SYMBOL ? cw_ptx_name_of(body, callee)
                                         : (cw_ptx_token){.text = ""};
}

/* Parses each function once. */
static cw_status find_body(builder *b, size_t module, const cw_ptx_function *function,
                           const cw_ptx_body **out) {
    size_t index;
    if (cw_map_get(&b->bodies_by_function, &function, sizeof function, &index)) {
        *out = b->bodies.items[index];
        return CW_OK;
    }
    cw_ptx_body *body = cw_arena_alloc(&b->arena, 1, sizeof *body);
    if (!body)
        return CW_E_NO_MEMORY;
    CW_TRY(cw_vec_push(&b->bodies, body));
    bool parsed;
    CW_TRY(cw_ptx_parse_body(b->kernel->modules[module], function, body, &parsed));
    if (!parsed || body->unknown_count)
        return CW_E_LIMIT;
    *out = body;
    return cw_map_put(&b->bodies_by_function, &body->function, sizeof body->function,
                      b->bodies.count - 1);
}

static cw_status new_frame(builder *b, size_t module, const cw_ptx_function *function,
                           const cw_ptx_frame *caller, cw_ptx_frame **out) {
    const cw_ptx_body *body;
    CW_TRY(find_body(b, module, function, &body));
    b->statement_count += 1 + body->statements.count + body->registers.count / 4;
    if (b->statement_count > CW_PTX_MAX_SLICE_STATEMENTS)
        return CW_E_LIMIT;
    uint32_t *objects = cw_arena_alloc(&b->arena, body->variables.count, sizeof *objects);
    const cw_ptx_frame frame = {body, module, caller, b->register_count, objects};
    *out = objects ? cw_arena_copy(&b->arena, &frame, sizeof frame) : NULL;
    if (!*out)
        return CW_E_NO_MEMORY;
    for (size_t i = 0; i < body->variables.count; i++)
        objects[i] = b->object_count++;
    b->register_count += (uint32_t)body->registers.count;
    return CW_OK;
}

/* Makes the callee's results and parameters the same objects as those that the call lists. False
 * if it passes anything in another way, or a kernel's parameter, which must never change. */
static bool bind_arguments(cw_ptx_frame *callee, const cw_ptx_statement *call) {
    const cw_ptx_body *body = callee->body;
    const cw_ptx_operand *name = cw_ptx_callee(call);
    size_t bound = 0;
    for (const cw_ptx_operand *each = call->operands; each < call->operands + call->operand_count;
         each++) {
        if (each == name && bound != body->result_count)
            return false;
        if (each == name || each->kind == CW_PTX_LIST)
            continue;
        if (each->kind != CW_PTX_VARIABLE || each->value ||
            (!callee->caller->caller && each->index < callee->caller->body->param_count) ||
            bound == body->result_count + body->param_count)
            return false;
        callee->objects[bound++] = callee->caller->objects[each->index];
    }
    return true;
}

/* Leaves `*out` NULL if the call cannot be inlined. */
static cw_status frame_of_call(builder *b, const cw_ptx_frame *caller, const cw_ptx_statement *call,
                               cw_ptx_frame **out) {
    *out = NULL;
    const cw_ptx_operand *name = cw_ptx_callee(call);
    if (name->kind != CW_PTX_SYMBOL)
        return CW_OK;
    size_t module = caller->module;
    const cw_ptx_symbol *symbol = cw_ptx_find_definition(
        b->kernel, &module, &caller->body->module->symbols.items[name->index]);
    if (!symbol || symbol->kind != CW_PTX_SYMBOL_FUNCTION)
        return CW_OK;
    const cw_ptx_function *function = &b->kernel->modules[module]->functions.items[symbol->index];
    size_t depth = 0;
    for (const cw_ptx_frame *each = caller; each; each = each->caller)
        if (each->body->function == function || ++depth > MAX_CALL_DEPTH)
            return CW_OK;
    cw_ptx_frame *callee;
    CW_TRY(new_frame(b, module, function, caller, &callee));
    *out = bind_arguments(callee, call) ? callee : NULL;
    return CW_OK;
}

/* ---- Blocks ---- */

/* A frame that is being split into blocks. */
typedef struct splitter {
    builder *b;
    const cw_ptx_frame *frame;
    uint32_t first_label; /* each label has a block */
    uint32_t after_return;
    uint32_t block;
} splitter;

static block_source *present(const splitter *s) {
    return &s->b->blocks.items[s->block];
}

static cw_status new_block(builder *b, const cw_ptx_frame *frame, uint32_t statement,
                           uint32_t *out) {
    *out = (uint32_t)b->blocks.count;
    if (*out == CW_PTX_MAX_SLICE_BLOCKS)
        return CW_E_LIMIT;
    return cw_vec_push(&b->blocks,
                       (block_source){.frame = frame, .statements = {statement, statement}});
}

/* Ends the present block with a branch, and goes on where that is not taken. */
static cw_status branch(splitter *s, cw_ptx_branch_kind kind, const cw_ptx_operand *tested,
                        uint32_t target, uint32_t next_statement) {
    uint32_t next;
    CW_TRY(new_block(s->b, s->frame, next_statement, &next));
    block_source *from = present(s);
    from->branch = kind;
    from->tested = tested;
    from->targets[0] = kind ? next : target;
    from->targets[1] = kind ? target : 0;
    s->block = next;
    return CW_OK;
}

static cw_status jump(splitter *s, const cw_ptx_statement *statement, uint32_t target,
                      uint32_t next_statement) {
    return branch(s, statement->guard.kind ? CW_PTX_BRANCH_ON_PREDICATE : CW_PTX_NO_BRANCH,
                  &statement->guard, target, next_statement);
}

static cw_status block_of_label(const splitter *s, const cw_ptx_operand *label, uint32_t *out) {
    *out = s->first_label + label->index;
    const bool is_defined =
        label->kind == CW_PTX_LABEL && !label->value && s->b->blocks.items[*out].frame;
    return is_defined ? CW_OK : CW_E_LIMIT;
}

/* A brx.idx becomes a chain of comparisons, which starts at `*first`. */
static cw_status split_cases(splitter s, const cw_ptx_statement *brx, uint32_t *first) {
    const cw_ptx_statements *statements = &s.frame->body->statements;
    uint32_t target;
    CW_TRY(block_of_label(&s, cw_ptx_operand_at(brx, 1), &target));
    const uint32_t at = s.b->blocks.items[target].statements.first;
    if (at == statements->count || statements->items[at].kind != CW_PTX_BRANCH_TARGETS)
        return CW_E_LIMIT;
    const cw_ptx_statement *list = &statements->items[at];
    CW_TRY(new_block(s.b, s.frame, 0, first));
    s.block = *first;
    for (uint32_t i = 0; i < list->operand_count; i++) {
        CW_TRY(block_of_label(&s, &list->operands[i], &target));
        present(&s)->tested_case = i;
        CW_TRY(branch(&s, CW_PTX_BRANCH_ON_CASE, brx->operands, target, 0));
    }
    return CW_OK;
}

static cw_status split_frame(builder *b, const cw_ptx_frame *frame, uint32_t entry,
                             uint32_t after_return);

// NOLINTBEGIN(misc-no-recursion): MAX_CALL_DEPTH bounds it
/* A call that is not inlined stays an instruction. Unless it is known to return, it may not. */
static cw_status split_call(splitter *s, const cw_ptx_statement *call, uint32_t at) {
    cw_ptx_frame *callee;
    uint32_t entry, end;
    CW_TRY(frame_of_call(s->b, s->frame, call, &callee));
    CW_TRY(new_block(s->b, callee ? callee : s->frame, callee ? 0 : at, &entry));
    CW_TRY(jump(s, call, entry, at + 1));
    if (callee)
        return split_frame(s->b, callee, entry, s->block);
    CW_TRY(new_block(s->b, s->frame, at, &end));
    block_source *opaque = &s->b->blocks.items[entry];
    opaque->statements.end++;
    opaque->targets[0] = s->block;
    if (!cw_ptx_token_among(cw_ptx_callee_name(s->frame->body, call), "vprintf malloc free")) {
        opaque->branch = CW_PTX_BRANCH_ON_UNKNOWN;
        opaque->targets[1] = end;
    }
    return CW_OK;
}

static cw_status split_at(splitter *s, const cw_ptx_statement *statement, uint32_t at) {
    uint32_t target = s->after_return;
    switch (statement->opcode) {
    case CW_PTX_OP_CALL:
        return split_call(s, statement, at);
    case CW_PTX_OP_BRA:
        CW_TRY(block_of_label(s, cw_ptx_operand_at(statement, 0), &target));
        break;
    case CW_PTX_OP_BRX:
        CW_TRY(split_cases(*s, statement, &target));
        break;
    case CW_PTX_OP_RET:
        break;
    case CW_PTX_OP_EXIT:
    case CW_PTX_OP_TRAP:
        CW_TRY(new_block(s->b, s->frame, at, &target));
        if (statement->opcode == CW_PTX_OP_TRAP)
            s->b->blocks.items[target].trap_line = statement->line;
        break;
    default:
        present(s)->statements.end = at + 1;
        return CW_OK;
    }
    return jump(s, statement, target, at + 1);
}

static cw_status split_frame(builder *b, const cw_ptx_frame *frame, uint32_t entry,
                             uint32_t after_return) {
    const cw_ptx_statements *statements = &frame->body->statements;
    splitter s = {b, frame, (uint32_t)b->blocks.count, after_return, entry};
    for (uint32_t i = 0, block; i < frame->body->labels.count; i++)
        CW_TRY(new_block(b, NULL, 0, &block));
    for (uint32_t i = 0; i < statements->count; i++)
        if (statements->items[i].kind == CW_PTX_LABEL_DEFINITION)
            b->blocks.items[s.first_label + statements->items[i].index] =
                (block_source){.frame = frame, .statements = {i + 1, i + 1}};
    for (uint32_t i = 0; i < statements->count; i++) {
        const cw_ptx_statement *each = &statements->items[i];
        if (each->kind == CW_PTX_LABEL_DEFINITION) {
            present(&s)->targets[0] = s.first_label + each->index;
            s.block = s.first_label + each->index;
        } else {
            CW_TRY(split_at(&s, each, i));
        }
    }
    present(&s)->targets[0] = after_return;
    return CW_OK;
}
// NOLINTEND(misc-no-recursion)

/* ---- Order and dominators ---- */

static uint32_t *new_array(builder *b) {
    return cw_arena_alloc(&b->arena, b->blocks.count, sizeof(uint32_t));
}

/* Keeps only the `count` blocks that have a position, which is 0 for the entry alone. */
static cw_status reorder(builder *b, const uint32_t *positions, uint32_t count) {
    const size_t old_count = b->blocks.count;
    block_source *blocks = b->blocks.items;
    const block_source *old = cw_arena_copy(&b->arena, blocks, old_count * sizeof *blocks);
    if (!old)
        return CW_E_NO_MEMORY;
    b->blocks.count = count;
    for (size_t i = 0; i < old_count; i++) {
        if (i && !positions[i])
            continue;
        block_source *moved = &blocks[positions[i]];
        *moved = old[i];
        moved->predecessor_count = 0;
        for (int side = 0; side < 2; side++)
            moved->targets[side] = positions[moved->targets[side]];
    }
    for (uint32_t i = 0; i < count; i++)
        for (int side = 0; side < 2 && blocks[i].targets[side]; side++)
            blocks[i].slots[side] = blocks[blocks[i].targets[side]].predecessor_count++;
    for (uint32_t i = 0; i < count; i++) {
        blocks[i].predecessors =
            cw_arena_alloc(&b->arena, blocks[i].predecessor_count, sizeof(uint32_t));
        if (!blocks[i].predecessors)
            return CW_E_NO_MEMORY;
    }
    for (uint32_t i = 0; i < count; i++)
        for (int side = 0; side < 2 && blocks[i].targets[side]; side++)
            blocks[blocks[i].targets[side]].predecessors[blocks[i].slots[side]] = i;
    return CW_OK;
}

static cw_status sort_in_reverse_postorder(builder *b) {
    uint32_t *positions = new_array(b), *stack = new_array(b), *visits = new_array(b);
    if (!positions || !stack || !visits)
        return CW_E_NO_MEMORY;
    uint32_t count = 0;
    for (uint32_t depth = 1; depth;) {
        const uint32_t block = stack[depth - 1];
        if (visits[block] == 2) {
            positions[block] = ++count;
            depth--;
            continue;
        }
        const uint32_t target = b->blocks.items[block].targets[1 - visits[block]++];
        if (target && !visits[target])
            stack[depth++] = target;
    }
    for (size_t i = 0; i < b->blocks.count; i++)
        positions[i] = positions[i] ? count - positions[i] : 0;
    return reorder(b, positions, count);
}

/* It ignores back edges, which change nothing if every loop has one entry. */
static uint32_t dominator_of(const builder *b, const uint32_t *dominators, uint32_t block) {
    const block_source *source = &b->blocks.items[block];
    uint32_t common = source->predecessors[0];
    for (uint32_t i = 1; i < source->predecessor_count && source->predecessors[i] < block; i++) {
        for (uint32_t other = source->predecessors[i]; other != common;) {
            if (other > common)
                other = dominators[other];
            else
                common = dominators[common];
        }
    }
    return common;
}

static cw_status sort_by_dominators(builder *b) {
    const uint32_t count = (uint32_t)b->blocks.count;
    uint32_t *dominators = new_array(b), *descendants = new_array(b);
    uint32_t *positions = new_array(b), *placed = new_array(b);
    if (!dominators || !descendants || !positions || !placed)
        return CW_E_NO_MEMORY;
    CW_TRY(cw_vec_reserve(&b->slice->blocks, count));
    b->slice->blocks.count = count;
    for (uint32_t i = 1; i < count; i++)
        dominators[i] = dominator_of(b, dominators, i);
    for (uint32_t i = count; --i;)
        descendants[dominators[i]] += 1 + descendants[i];
    for (uint32_t i = 0; i < count; i++) {
        const uint32_t parent = dominators[i];
        if (i) {
            positions[i] = positions[parent] + 1 + placed[parent];
            placed[parent] += 1 + descendants[i];
        }
        b->slice->blocks.items[positions[i]] = (cw_ptx_slice_block){
            .dominator = positions[parent], .dominated_end = positions[i] + 1 + descendants[i]};
    }
    return reorder(b, positions, count);
}

/* ---- Loops ---- */

/* Adds the loop of a header. The loops around it are there already. */
static cw_status add_loop(builder *b, uint32_t header, uint32_t *stack) {
    cw_ptx_slice *slice = b->slice;
    cw_ptx_slice_block *blocks = slice->blocks.items;
    const uint32_t loop = (uint32_t)slice->loops.count, parent = blocks[header].loop;
    const uint32_t depth = slice->loops.items[parent].depth + 1;
    if (depth > CW_PTX_MAX_LOOP_DEPTH)
        return CW_E_LIMIT;
    blocks[header].loop = loop;
    stack[0] = header;
    for (uint32_t count = 1; count;) {
        const uint32_t block = stack[--count];
        const block_source *source = &b->blocks.items[block];
        for (uint32_t i = 0; i < source->predecessor_count; i++) {
            const uint32_t from = source->predecessors[i];
            if (blocks[from].loop == loop || (block == header && from < header))
                continue;
            blocks[from].loop = loop;
            stack[count++] = from;
        }
    }
    return cw_vec_push(&slice->loops,
                       (cw_ptx_loop){.header = header, .parent = parent, .depth = depth});
}

static void count_exit(cw_ptx_slice *slice, uint32_t from, uint32_t to) {
    for (uint32_t loop = slice->blocks.items[from].loop; !cw_ptx_loop_contains(slice, loop, to);
         loop = slice->loops.items[loop].parent)
        slice->loops.items[loop].exit_count++;
}

static cw_status find_loops(builder *b) {
    cw_ptx_slice *slice = b->slice;
    uint32_t *stack = new_array(b);
    if (!stack)
        return CW_E_NO_MEMORY;
    CW_TRY(cw_vec_push(&slice->loops, (cw_ptx_loop){0}));
    for (uint32_t i = 1; i < b->blocks.count; i++) {
        const block_source *source = &b->blocks.items[i];
        if (source->predecessors[source->predecessor_count - 1] >= i)
            CW_TRY(add_loop(b, i, stack));
        slice->blocks.items[i].has_one_entry =
            source->predecessor_count == 1 || source->predecessors[1] >= i;
    }
    for (uint32_t i = 0; i < b->blocks.count; i++) {
        const block_source *source = &b->blocks.items[i];
        slice->blocks.items[i].trap_line = source->trap_line;
        for (int side = 0; side < 2 && source->targets[side]; side++) {
            slice->blocks.items[i].edges[side].target = source->targets[side];
            count_exit(slice, i, source->targets[side]);
        }
    }
    return CW_OK;
}

/* Whether every loop has one entry, which also proves the dominators right. */
static bool is_reducible(const builder *b) {
    for (uint32_t i = 1; i < b->blocks.count; i++) {
        const block_source *source = &b->blocks.items[i];
        for (uint32_t p = 0; p < source->predecessor_count; p++) {
            const uint32_t from = source->predecessors[p];
            const uint32_t above = from >= i ? i : b->slice->blocks.items[i].dominator;
            if (!cw_ptx_dominates(b->slice, above, from))
                return false;
        }
    }
    return true;
}

cw_status cw_ptx_build_flow(builder *b) {
    cw_ptx_frame *frame;
    uint32_t entry, end;
    b->register_count = CW_PTX_MEMORY_REGISTER + 1;
    CW_TRY(new_frame(b, b->kernel->module, b->kernel->function, NULL, &frame));
    CW_TRY(new_block(b, frame, 0, &entry));
    CW_TRY(new_block(b, frame, 0, &end));
    CW_TRY(split_frame(b, frame, entry, end));
    CW_TRY(sort_in_reverse_postorder(b));
    CW_TRY(sort_by_dominators(b));
    return is_reducible(b) ? find_loops(b) : CW_E_LIMIT;
}
