/* Alloc and free nodes. Both count as writing the whole allocation, which puts its every use
 * between them. */
#include "base/entry.h"
#include "driver/feature.h"
#include "graph/program.h"

static cw_status describe_alloc(cw_program *program, const void *desc, cw_graph_node *node) {
    cw_alloc_desc d;
    CW_TRY(cw_import(cw_alloc_desc, size, &d, desc));
    CW_TRY(cw_node_set_head(
        program, node,
        (cw_node_head){.name = d.name, .after = d.after, .after_count = d.after_count}));
    CW_TRY(cw_feature_require(program->context, CW_FEATURE_ALLOC_NODES));
    cw_value memory;
    CW_TRY(cw_program_add_local(program, CW_VALUE_ALLOCATION, node->name, d.size, &memory));
    CW_TRY(cw_node_reserve_operands(program, node, 1));
    memory = cw_out(memory);
    return cw_node_add_operand(program, node, &memory);
}

static cw_status describe_free(cw_program *program, const void *desc, cw_graph_node *node) {
    cw_free_desc d;
    CW_TRY(cw_import(cw_free_desc, memory, &d, desc));
    CW_TRY(cw_node_set_head(
        program, node,
        (cw_node_head){.name = d.name, .after = d.after, .after_count = d.after_count}));
    if (d.memory.kind != CW_VALUE_ALLOCATION || d.memory.flags_ & CW_VALUE_SLICED)
        return cw_fail(CW_E_INVALID, ".memory must be the whole of what an alloc node gave, not %s",
                       d.memory.flags_ & CW_VALUE_SLICED ? "a slice" : cw_kind_name(d.memory.kind));
    CW_TRY(cw_node_reserve_operands(program, node, 1));
    d.memory = cw_out(d.memory);
    CW_TRY_AT(cw_node_add_operand(program, node, &d.memory), ".memory");
    if (!d.name)
        node->name = node->operands->as.local->name;
    /* Last, as nothing can fail from here on. */
    program->locals.items[d.memory.index_]->freed_by = (cw_node)program->nodes.count + 1;
    return CW_OK;
}

const cw_node_type cw_alloc_node = {
    .kind = CW_NODE_ALLOC, .name = "alloc", .describe = describe_alloc};
const cw_node_type cw_free_node = {.kind = CW_NODE_FREE, .name = "free", .describe = describe_free};

cw_status cw_program_free_leftovers(cw_program *program) {
    for (size_t i = 0; i < program->locals.count; i++) {
        const cw_local *local = program->locals.items[i];
        if (local->kind != CW_VALUE_ALLOCATION || local->freed_by)
            continue;
        const cw_operand memory = {
            .kind = CW_VALUE_ALLOCATION, .as.local = local, .size = local->size};
        const cw_graph_node node = {.type = &cw_free_node,
                                    .name = local->name,
                                    .operands =
                                        cw_arena_copy(&program->arena, &memory, sizeof memory),
                                    .operand_count = 1,
                                    .barrier = true};
        const cw_graph_node *kept = cw_arena_copy(&program->arena, &node, sizeof node);
        if (!node.operands || !kept)
            return CW_E_NO_MEMORY;
        CW_TRY(cw_vec_reserve(&program->nodes, 1));
        cw_program_put_node(program, kept);
    }
    return CW_OK;
}
