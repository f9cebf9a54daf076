/* Sentences that say how nodes were fused, and why others were not. */
#include "fuse/group.h"

cw_label cw_explain_group(const cw_group *group) {
    const cw_ptx_fusion *code = &group->code;
    size_t barriers[3] = {0};
    size_t renumbered = 0, repeated = 0, loads = 0, stores = 0;
    for (size_t i = 0; i < code->members.count; i++) {
        const cw_ptx_member *member = &code->members.items[i];
        barriers[member->barrier]++;
        renumbered += member->mapping >= CW_PTX_SAME_RANK;
        repeated += (size_t)member->rounds * member->period;
    }
    for (size_t i = 0; !code->loops && i < code->forwarded.count; i++) {
        const cw_ptx_forwarded *use = &code->forwarded.items[i];
        loads += use->how <= CW_PTX_LOAD_FROM_COPY &&
                 use->member != code->copies.items[use->copy].member;
        stores += use->how == CW_PTX_STORE_TO_COPY;
    }
    if (code->blocks_per_multiprocessor)
        barriers[CW_PTX_GRID_BARRIER] += 1 + code->tests_in_own_stage;
    const struct {
        size_t count;
        const char *one, *many;
    } facts[] = {
        {code->branches.count > 1 ? code->branches.count : 0, "", "branches in parallel"},
        {barriers[CW_PTX_BLOCK_BARRIER], "block barrier", "block barriers"},
        {barriers[CW_PTX_GRID_BARRIER], "grid barrier", "grid barriers"},
        {renumbered, "node with remapped thread indices", "nodes with remapped thread indices"},
        {repeated, "", "nodes rolled into a loop"},
        {loads, "load replaced by a register", "loads replaced by registers"},
        {stores, "store removed", "stores removed"},
        {code->constants.count, "constant passed as an argument", "constants passed as arguments"},
    };
    cw_label text = cw_label_format(code->loops ? "One kernel loops over %zu node%s"
                                                : "One kernel runs %zu node%s",
                                    code->members.count, cw_plural(code->members.count));
    for (size_t i = 0, said = 0; i < CW_COUNT_OF(facts); i++)
        if (facts[i].count)
            text = cw_label_format("%s%s %zu %s", text.text, said++ ? "," : ":", facts[i].count,
                                   facts[i].count == 1 ? facts[i].one : facts[i].many);
    return cw_label_format("%s.", text.text);
}

/* These sentences name every node by its number, even one that has a place in a job file. */
static cw_label label_node(const cw_program *program, cw_node id) {
    return cw_label_node_at(cw_program_node(program, id), cw_label_format("node %u", id).text);
}

static cw_label clause_of(const cw_program *program, const cw_obstacle *obstacle) {
    static const char *const clauses[] = {
        [CW_OBSTACLE_OTHER_THREAD] =
            "the last kernels of the loop now access its condition or its iteration count",
        [CW_OBSTACLE_UNIDENTIFIED] = "a kernel accesses memory that cannot be identified",
        [CW_OBSTACLE_STATED_ORDER] =
            ".after, .uses or CW_EXEC_IN_ORDER requires one grid to finish before the other starts",
        [CW_OBSTACLE_FORWARDING] =
            "a value kept in a register is no longer stored and loaded at the same address",
        [CW_OBSTACLE_SHAPE] = "the block or grid sizes are not compatible with a single kernel",
        [CW_OBSTACLE_OPTIONS] = "the kernels were built with different ptxas options",
        [CW_OBSTACLE_SIZE] =
            "the fused kernel would have too much code, shared memory or arguments",
        [CW_OBSTACLE_NODE_BETWEEN] = "another node has to run between them, or may have to",
        [CW_OBSTACLE_CONCURRENCY] =
            "long-running work that can now run concurrently would have to wait",
        [CW_OBSTACLE_LOOP_SIZE] = "it has too many blocks, or would need too many grid barriers",
        [CW_OBSTACLE_LOOP_IN_BODY] = "it needs a cooperative launch, which is not possible here",
    };
    const cw_node *nodes = obstacle->nodes;
    const cw_label memory =
        obstacle->memory ? cw_label_memory(*obstacle->memory) : cw_label_format("memory");
    if (obstacle->kind == CW_OBSTACLE_OTHER_THREAD && nodes[0])
        return cw_label_format("nodes %u and %u may access the same bytes of %.100s from different "
                               "threads, and one of them writes",
                               nodes[0], nodes[1], memory.text);
    if (obstacle->kind == CW_OBSTACLE_READ_ONLY)
        return cw_label_format("node %u may write %.100s, which node %u reads as a texture, a "
                               "constant or with ld.global.nc",
                               nodes[0], memory.text, nodes[1]);
    if (obstacle->kind == CW_OBSTACLE_CODE)
        return cw_label_format("%.120s cannot be fused: %s", label_node(program, nodes[0]).text,
                               obstacle->detail);
    return cw_label_format("%s", obstacle->kind == CW_OBSTACLE_COMPILER ? obstacle->detail
                                                                        : clauses[obstacle->kind]);
}

cw_label cw_explain_node(const cw_fusion *fusion, const cw_program *program, cw_node id) {
    const cw_group *group = fusion->user_of[id];
    const cw_obstacle *obstacle = &fusion->obstacles[id];
    const cw_node neighbour = fusion->neighbours[id];
    if (fusion->members.refusals[id])
        return cw_label_format("Node %u cannot be fused: %s.", id, fusion->members.refusals[id]);
    if (group && group->obstacle.kind)
        return cw_label_format("Node %u is left out of the fused kernel %.120s%s, because %s.", id,
                               group->name, group->failure ? "" : " for these inputs",
                               clause_of(program, &group->obstacle).text);
    if (!obstacle->kind || (neighbour && group && fusion->user_of[neighbour] == group))
        return cw_label_format("%s", "");
    if (!neighbour)
        return cw_label_format("The loop of node %u is not fused into one kernel, because %s.", id,
                               clause_of(program, obstacle).text);
    if (obstacle->kind == CW_OBSTACLE_CODE)
        return cw_label_format("Node %u is not fused with node %u, which cannot be fused: %s.", id,
                               neighbour, obstacle->detail);
    return cw_label_format("Node %u is not fused with %.120s, because %s.", id,
                           label_node(program, neighbour).text, clause_of(program, obstacle).text);
}

/* One warning is enough for all the kernels of a module. */
static bool is_first_without_ptx(const cw_members *members, size_t index) {
    const cw_function *function = members->codes.items[index]->function;
    if (!function || function->analysis->is_usable)
        return false;
    for (size_t i = 0; i < index; i++) {
        const cw_function *other = members->codes.items[i]->function;
        if (other && !other->analysis->is_usable &&
            other->unit->generation == function->unit->generation)
            return false;
    }
    return true;
}

void cw_fusion_warn(const cw_fusion *fusion, const cw_context *context) {
    for (size_t i = 0; i < fusion->members.codes.count; i++) {
        const cw_function *function = fusion->members.codes.items[i]->function;
        if (is_first_without_ptx(&fusion->members, i))
            cw_context_warn(context,
                            "%s: kernel %s runs unfused, because %s; build it with nvcc "
                            "-gencode=arch=compute_%u,code=[sm_%u,compute_%u]",
                            function->unit->generation->name, function->short_name,
                            cw_function_get_ptx(function)->not_usable, context->sm, context->sm,
                            context->sm);
    }
    for (size_t i = 0; i < fusion->groups.count; i++)
        if (fusion->groups.items[i]->failure)
            cw_context_warn(context, "%s will run unfused, because %s",
                            fusion->groups.items[i]->name, fusion->groups.items[i]->failure);
}
