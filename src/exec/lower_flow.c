/* Lowering if, switch and while nodes. A kernel of the library's steers each, just ahead of it, and
 * for a loop once more at the end of its body. */
#include "exec/lower.h"

static cw_status address_of(cw_lowering *l, const cw_graph_node *node, size_t operand,
                            uint64_t *out) {
    return cw_device_address_of(&l->locator, cw_program_operand(l->program, node, operand), out);
}

/* What does not fit is true, and past a switch's last body. */
static uint32_t value_of(cw_operand integer) {
    uint64_t value;
    return cw_operand_count(integer, &value) && value < UINT32_MAX ? (uint32_t)value : UINT32_MAX;
}

static cw_status aim(cw_lowering *l, const cw_graph_node *node, cw_steer *steer) {
    const cw_operand condition = cw_program_operand(l->program, node, CW_OPERAND_CONDITION);
    if (cw_kind_is_memory(condition.kind))
        CW_TRY_AT(address_of(l, node, CW_OPERAND_CONDITION, &steer->condition), ".condition");
    else
        steer->value = value_of(condition);
    steer->limit = UINT64_MAX;
    if (node->type != &cw_while_node)
        return CW_OK;
    (void)cw_operand_count(cw_program_operand(l->program, node, CW_OPERAND_LIMIT), &steer->limit);
    CW_TRY_AT(address_of(l, node, CW_OPERAND_PASSES, &steer->passes), ".passes");
    return address_of(l, node, CW_OPERAND_COUNTER, &steer->counter);
}

cw_status cw_lower_steer(cw_lowering *l, cw_steer *steer) {
    return cw_lower_builtin(l, CW_BUILTIN_STEER, steer, 1, 1, 1);
}

/* The build adds it after the body, to a place that keeps the node's steps together. */
static cw_status emit_loop_end(cw_lowering *l, cw_steer steer) {
    l->loop_end = steer;
    l->loop_end.after_pass = 1;
    return l->emitter.exec ? cw_lower_steer(l, &l->loop_end) : cw_emit_placeholder(&l->emitter);
}

/* One that is off is steered by 0. That may run an else or a first body, but its nodes are off. */
cw_status cw_lower_conditional(cw_lowering *l, const cw_graph_node *node) {
    CW_TRY(cw_emit_handle(&l->emitter, &l->lowered->handle));
    cw_steer steer = {.handle = l->lowered->handle};
    if (l->lowered->on)
        CW_TRY(aim(l, node, &steer));
    CW_TRY(cw_lower_steer(l, &steer));
    CW_TRY(cw_emit_conditional(&l->emitter, node->type->kind, steer.handle, node->as.body_count,
                               &l->bodies));
    return node->type == &cw_while_node ? emit_loop_end(l, steer) : CW_OK;
}
