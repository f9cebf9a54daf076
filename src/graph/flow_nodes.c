/* The nodes that hold others: subgraph, if, switch and while. nest.c copies what they hold. */
#include "driver/feature.h"
#include "graph/inline.h"

enum { DEEPEST = 64 };

static cw_status describe_subgraph(cw_program *program, const void *desc, cw_graph_node *node) {
    const cw_inline_desc *nested = desc;
    CW_TRY(cw_node_set_head(program, node, nested->head));
    size_t inner_count = 0;
    for (size_t i = 0; i < nested->body_count; i++) {
        const cw_program *body = &nested->bodies[i].program;
        if (body->context && body->context != program->context)
            return cw_fail(CW_E_INVALID, "it was given a graph of another cw_context");
        if (body->depth >= DEEPEST)
            return cw_fail(CW_E_LIMIT, "graphs nest at most %d deep", DEEPEST);
        program->depth = body->depth >= program->depth ? body->depth + 1 : program->depth;
        inner_count += body->nodes.count;
    }
    CW_TRY(cw_program_reserve_nodes(program, 1 + inner_count));
    node->inner_count = (uint32_t)inner_count;
    node->as.body_count = (uint32_t)nested->body_count;
    return CW_OK;
}

static cw_status take_condition(cw_program *program, cw_graph_node *node, cw_value value) {
    CW_TRY(cw_node_add_operand(program, node, &value));
    node->operands[CW_OPERAND_CONDITION].access = CW_ACCESS_READ;
    const unsigned kind = cw_program_operand(program, node, CW_OPERAND_CONDITION).kind;
    if (!cw_kind_is_memory(kind) && !cw_kind_is_integer(kind))
        return cw_fail(CW_E_MISMATCH, "memory or an integer is needed, not %s", cw_kind_name(kind));
    return CW_OK;
}

static cw_status describe_choice(cw_program *program, const void *desc, cw_graph_node *node) {
    const cw_inline_desc *nested = desc;
    CW_TRY(describe_subgraph(program, nested, node));
    CW_TRY(cw_feature_require(program->context, CW_FEATURE_CONDITIONALS));
    if (node->type == &cw_switch_node || nested->body_count > 1)
        CW_TRY(cw_feature_require(program->context, CW_FEATURE_SWITCH));
    CW_TRY(cw_node_reserve_operands(program, node, 1));
    CW_TRY_AT(take_condition(program, node, nested->condition), ".condition");
    return CW_OK;
}

static cw_value or_else(cw_value value, cw_value fallback) {
    return value.kind == CW_VALUE_NONE ? fallback : value;
}

/* A loop counts in memory of its own, so that a body which writes `passes` cannot lose its limit.
 */
static cw_status describe_while(cw_program *program, const void *desc, cw_graph_node *node) {
    const cw_inline_desc *nested = desc;
    CW_TRY(describe_subgraph(program, nested, node));
    CW_TRY(cw_feature_require(program->context, CW_FEATURE_CONDITIONALS));
    if (nested->condition.kind == CW_VALUE_NONE && nested->max_iterations.kind == CW_VALUE_NONE)
        return cw_fail(CW_E_INVALID, "it needs a .condition, .max_iterations or both");

    cw_value counter = cw_null();
    if (nested->max_iterations.kind != CW_VALUE_NONE || nested->passes.kind != CW_VALUE_NONE)
        CW_TRY(cw_program_add_local(program, CW_VALUE_GRAPH_BUFFER, node->name, sizeof(uint64_t),
                                    &counter));
    CW_TRY(cw_node_reserve_operands(program, node, CW_OPERAND_COUNTER + 1));
    CW_TRY_AT(take_condition(program, node, or_else(nested->condition, cw_u32(1))), ".condition");
    const cw_operand condition = cw_program_operand(program, node, CW_OPERAND_CONDITION);
    if (nested->max_iterations.kind == CW_VALUE_NONE && !cw_kind_is_memory(condition.kind))
        return cw_fail(
            CW_E_INVALID,
            "no pass can change a .condition that is not memory, so it needs .max_iterations");
    CW_TRY_AT(
        cw_node_add_integer(program, node, or_else(nested->max_iterations, cw_u64(UINT64_MAX))),
        ".max_iterations");
    CW_TRY_AT(cw_node_add_memory(program, node, or_else(nested->passes, cw_null())), ".passes");
    node->operands[CW_OPERAND_PASSES].access = CW_ACCESS_WRITE;
    return cw_node_add_operand(program, node, &counter);
}

static cw_status check_word(cw_operand memory, const char *field) {
    if (memory.size != sizeof(uint32_t))
        return cw_fail(CW_E_MISMATCH,
                       "%s is %" PRIu64 " bytes, and must be 4; to take a part, use cw_slice",
                       field, memory.size);
    if (cw_operand_range(memory).begin % sizeof(uint32_t))
        return cw_fail(CW_E_MISMATCH, "%s is not aligned to 4 bytes", field);
    return CW_OK;
}

static cw_status check_choice(const cw_program *program, const cw_graph_node *node) {
    const cw_operand condition = cw_program_operand(program, node, CW_OPERAND_CONDITION);
    return cw_kind_is_memory(condition.kind) ? check_word(condition, ".condition") : CW_OK;
}

static cw_status check_while(const cw_program *program, const cw_graph_node *node) {
    CW_TRY(check_choice(program, node));
    uint64_t limit;
    if (!cw_operand_count(cw_program_operand(program, node, CW_OPERAND_LIMIT), &limit))
        return cw_fail(CW_E_INVALID, ".max_iterations is negative");
    const cw_operand condition = cw_program_operand(program, node, CW_OPERAND_CONDITION);
    const cw_operand passes = cw_program_operand(program, node, CW_OPERAND_PASSES);
    if (passes.kind == CW_VALUE_NULL)
        return CW_OK;
    CW_TRY(check_word(passes, ".passes"));
    if (cw_operand_is_constant_memory(passes))
        return cw_fail(CW_E_INVALID, ".passes cannot be a __constant__; copy it there in the body");
    if (cw_kind_is_memory(condition.kind) &&
        cw_ranges_overlap(cw_operand_range(condition), cw_operand_range(passes)))
        return cw_fail(CW_E_INVALID, ".passes and .condition are the same memory");
    return CW_OK;
}

const cw_node_type cw_subgraph_node = {
    .kind = CW_NODE_SUBGRAPH, .name = "subgraph", .describe = describe_subgraph, .fits_body = true};
const cw_node_type cw_if_node = {.kind = CW_NODE_IF,
                                 .name = "if",
                                 .describe = describe_choice,
                                 .check = check_choice,
                                 .fits_body = true,
                                 .conditional = true};
const cw_node_type cw_switch_node = {.kind = CW_NODE_SWITCH,
                                     .name = "switch",
                                     .describe = describe_choice,
                                     .check = check_choice,
                                     .fits_body = true,
                                     .conditional = true};
const cw_node_type cw_while_node = {.kind = CW_NODE_WHILE,
                                    .name = "while",
                                    .describe = describe_while,
                                    .check = check_while,
                                    .fits_body = true,
                                    .conditional = true};
