/* Which nodes could be members, and what is assumed of each. */
#include "fuse/member.h"

static cw_duration estimate_duration(const cw_fused_node *member) {
    enum { ITERATION = 32, BRIEF_THREAD = 4096, BRIEF_GRID = 1 << 27, FULL_DEVICE = 1 << 16 };
    if (!member->state.runs)
        return CW_IS_BRIEF;
    const uint64_t threads =
        cw_ptx_volume(member->state.grid) * cw_ptx_volume(member->pasted.block);
    const uint64_t instructions =
        member->code->source.instruction_count + ITERATION * member->state.patterns->iterations;
    if (instructions <= BRIEF_THREAD && instructions * threads <= BRIEF_GRID)
        return CW_IS_BRIEF;
    return threads >= FULL_DEVICE ? CW_FILLS_DEVICE : CW_LINGERS;
}

/* Whether an input, or a constant that is one, gives a number that its addresses follow from. */
static bool depends_on_inputs(const cw_fused_node *member) {
    size_t count;
    const cw_ptx_location *inputs = cw_ptx_slice_inputs(member->code->slice, &count);
    bool depends = cw_member_grid_varies(member->node, 0) ||
                   cw_member_grid_varies(member->node, 1) || cw_member_grid_varies(member->node, 2);
    for (size_t i = 0; i < count; i++) {
        const cw_operand *given = cw_member_argument(member, &inputs[i]);
        const cw_ptx_value_kind kind = (cw_ptx_value_kind)member->values.items[i].kind;
        if (inputs[i].space != CW_PTX_PARAM)
            depends |= kind != CW_PTX_VALUE_UNKNOWN;
        else
            depends |= given && given->kind == CW_VALUE_INPUT && kind != CW_PTX_VALUE_ADDRESS;
    }
    return depends;
}

static cw_status fix_values(cw_members *members, cw_fused_node *member) {
    const cw_ptx_patterns *patterns = member->state.patterns;
    member->fixed_values =
        cw_arena_alloc(&members->arena, member->values.count, sizeof(cw_ptx_value));
    cw_ptx_decided_branch *decided =
        cw_arena_alloc(&members->arena, patterns->decided.count, sizeof *decided);
    if (!member->fixed_values || !decided)
        return CW_E_NO_MEMORY;
    for (size_t i = 0; i < member->values.count; i++)
        member->fixed_values[i] = member->values.items[i];
    for (size_t i = 0; i < patterns->decided.count; i++)
        decided[i] = patterns->decided.items[i];
    member->pasted.decided = decided;
    member->pasted.decided_count = patterns->is_incomplete ? 0 : patterns->decided.count;
    memcpy(member->pasted.box, member->state.box, sizeof member->pasted.box);
    return CW_OK;
}

static bool say_the_same(const cw_ptx_patterns *exact, const cw_ptx_patterns *narrowed) {
    for (size_t i = 0; exact->list.count == narrowed->list.count && i < exact->list.count; i++) {
        const cw_ptx_pattern *a = &exact->list.items[i], *b = &narrowed->list.items[i];
        if (a->statement != b->statement || a->base != b->base || b->step_count ||
            (a->threads.is_exact && !b->threads.is_exact) || a->offsets.begin > b->offsets.begin ||
            a->offsets.end < b->offsets.end || a->row_length != b->row_length)
            return false;
    }
    return exact->list.count == narrowed->list.count;
}

/* If a count is all that changes, its patterns need not be found again for each value. */
static cw_status try_general_patterns(cw_members *members, const cw_program *program,
                                      cw_fused_node *member) {
    const cw_ptx_patterns *exact = member->state.patterns;
    const uint32_t *block = member->pasted.block;
    if (cw_ptx_volume(member->state.grid) != member->state.grid[0] ||
        cw_ptx_volume(block) != block[0])
        return CW_OK;
    CW_TRY(cw_member_update_for_any_inputs(members, program, member));
    const cw_ptx_patterns *general = member->state.patterns;
    if (general && !general->is_incomplete && general->list.count) {
        const size_t count = general->list.count;
        cw_ptx_patterns *kept = cw_arena_alloc(&members->arena, 1, sizeof *kept);
        member->narrowed.list.items =
            cw_arena_alloc(&members->arena, count, sizeof(cw_ptx_pattern));
        if (!kept || !member->narrowed.list.items ||
            !(kept->list.items = cw_arena_copy(&members->arena, general->list.items,
                                               count * sizeof(cw_ptx_pattern))))
            return CW_E_NO_MEMORY;
        kept->list.count = count;
        member->narrowed.iterations = exact->iterations;
        member->general = kept;
    }
    bool has_changed = false;
    CW_TRY(cw_member_update(members, program, member, &has_changed));
    if (member->state.patterns == exact || say_the_same(exact, member->state.patterns))
        return CW_OK;
    member->general = NULL;
    return cw_member_update(members, program, member, &has_changed);
}

/* For the sample values. A node that may not run at all gets its grid as an argument. */
static cw_status describe(cw_members *members, const cw_program *program, cw_fused_node *member) {
    cw_ptx_member *pasted = &member->pasted;
    const cw_ptx_source *source = &member->code->source;
    *pasted = (cw_ptx_member){
        .source = source,
        .block = {pasted->block[0], pasted->block[1], pasted->block[2]},
        .literals = cw_arena_alloc(&members->arena, source->body.param_count, sizeof(void *)),
        .constants = cw_arena_alloc(&members->arena, source->variables.count, sizeof(uint32_t))};
    if (!pasted->literals || !pasted->constants)
        return CW_E_NO_MEMORY;
    member->fixed_values = NULL;
    member->general = NULL;
    bool has_changed = false;
    CW_TRY(cw_member_update(members, program, member, &has_changed));
    for (size_t axis = 0; axis < 3; axis++) {
        const bool varies = cw_member_grid_varies(member->node, axis);
        pasted->grid[axis] = varies ? 0 : member->state.grid[axis];
        pasted->box[axis] = axis && pasted->grid[axis] == 1 && pasted->block[axis] == 1;
    }
    member->duration = estimate_duration(member);
    if (member->state.runs)
        CW_TRY(depends_on_inputs(member) ? try_general_patterns(members, program, member)
                                         : fix_values(members, member));
    if (member->node->has_enable)
        pasted->grid[0] = pasted->box[0] = 0;
    return CW_OK;
}

cw_status cw_member_set_element_size(cw_members *members, const cw_program *program,
                                     cw_fused_node *member, uint32_t size) {
    member->element_size = size;
    CW_TRY(cw_members_get_transfer_code(members, member->node->type == &cw_copy_node, size,
                                        &member->code));
    return describe(members, program, member);
}

static cw_status add_transfer(cw_members *members, const cw_program *program, cw_fused_node *member,
                              const char **refusal) {
    enum { MAX_SIZE = 4 << 20 };
    static const uint32_t sizes[] = {4, 8, 2, 1};
    /* If it were an upload or a download, it would keep its whole group from running fused. */
    if (member->node->type == &cw_copy_node &&
        (cw_memory_is_made_up(cw_program_operand(program, member->node, CW_OPERAND_TO)) ||
         cw_memory_is_made_up(cw_program_operand(program, member->node, CW_OPERAND_FROM)))) {
        *refusal = "it copies to or from an input that is unset, and may become host memory";
        return CW_OK;
    }
    member->pasted = (cw_ptx_member){.block = {CW_TRANSFER_THREADS, 1, 1}};
    *refusal = "it is a 2D copy or fill, or its memory is not all in this device's global memory";
    for (size_t i = 0; *refusal && !cw_node_has_rect(member->node) && i < CW_COUNT_OF(sizes); i++) {
        CW_TRY(cw_member_set_element_size(members, program, member, sizes[i]));
        *refusal = member->state.misfits ? *refusal : NULL;
    }
    if (!*refusal && member->transfer_args[CW_TRANSFER_COUNT] * member->element_size > MAX_SIZE)
        *refusal = "it copies or fills more than 4 MiB, which the driver does faster";
    return CW_OK;
}

static const char *refusal_of_kernel(const cw_fused_node *member) {
    const cw_graph_node *node = member->node;
    if (cw_node_is_contained(node))
        return "its module was loaded with CW_MODULE_CONTAIN_FAULTS";
    if (member->code->source.refusal)
        return member->code->source.refusal;
    if (node->as.kernel.cooperative || node->as.kernel.programmatic || node->as.kernel.priority ||
        node->as.kernel.cluster[0])
        return "it has a priority, clusters, or a cooperative or programmatic launch";
    if (member->code->source.uses_textures && cw_kernel_node_unidentified(node).cause)
        return "it reads a texture whose memory is not known";
    return NULL;
}

static cw_status add_kernel(cw_members *members, const cw_program *program, cw_fused_node *member,
                            const char **refusal) {
    enum { WARP_SIZE = 32, MANY_CONSTANT_LOADS = 32 };
    CW_TRY(cw_members_get_code(members, cw_kernel_node_function(member->node), &member->code));
    const cw_ptx_source *source = &member->code->source;
    cw_launch_shape shape;
    *refusal = refusal_of_kernel(member);
    if (!*refusal && (!cw_node_can_run(program, member->node) ||
                      cw_member_read_shape(program, member->node, &shape) != CW_OK))
        *refusal = "it cannot run with the inputs' initial values";
    if (*refusal)
        return CW_OK;
    member->pasted = (cw_ptx_member){.block = {shape.block[0], shape.block[1], shape.block[2]}};
    member->shared_bytes = shape.shared_bytes;
    CW_TRY(describe(members, program, member));
    if (member->state.misfits)
        *refusal = "it has over 2^31 threads";
    else if (source->has_warp_operations && shape.block[0] % WARP_SIZE)
        *refusal = "it has warp-level operations, and its blockDim.x is not a multiple of 32";
    else if (member->duration != CW_IS_BRIEF && source->constant_loads > MANY_CONSTANT_LOADS)
        *refusal = "it reads many constants, which would be slower in a fused kernel";
    return CW_OK;
}

static void free_member(cw_fused_node *member) {
    cw_vec_free(&member->touches);
    cw_vec_free(&member->values);
}

cw_status cw_members_find(cw_members *members, const cw_program *program) {
    members->by_node = cw_arena_alloc(&members->arena, program->nodes.count + 1, sizeof(void *));
    members->refusals = cw_arena_alloc(&members->arena, program->nodes.count + 1, sizeof(void *));
    if (!members->by_node || !members->refusals)
        return CW_E_NO_MEMORY;
    members->node_count = program->nodes.count;
    CW_TRY(cw_members_list_constants(members, program));
    for (cw_node id = 1; id <= program->nodes.count; id++) {
        const cw_graph_node *node = cw_program_node(program, id);
        if (node->type != &cw_kernel_node && !cw_node_is_copy_or_fill(node))
            continue;
        cw_fused_node *member = members->by_node[id] =
            cw_arena_alloc(&members->arena, 1, sizeof *member);
        if (!member)
            return CW_E_NO_MEMORY;
        member->node = node;
        CW_TRY((node->type == &cw_kernel_node ? add_kernel : add_transfer)(members, program, member,
                                                                           &members->refusals[id]));
        if (members->refusals[id]) {
            free_member(member);
            members->by_node[id] = NULL;
        }
    }
    return CW_OK;
}

void cw_members_free(cw_members *members) {
    for (size_t id = 1; id <= members->node_count; id++)
        if (members->by_node[id])
            free_member(members->by_node[id]);
    cw_members_free_codes(members);
    cw_members_forget_patterns(members);
    cw_vec_free(&members->patterns);
    cw_vec_free(&members->constants);
    cw_vec_free(&members->accesses);
    cw_vec_free(&members->touches);
    cw_vec_free(&members->key);
    cw_arena_free(&members->arena);
    *members = (cw_members){0};
}
