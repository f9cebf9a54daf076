/* Constant hoisting. A constant that follows nothing is written ahead of the launch, where it
 * shares one copy with its neighbours. That is several times as fast as a memcpy node for each. Any
 * other constant is uploaded, and memcpy nodes copy it from there at its place in the graph. */
#include "lower/passes.h"
#include "module/symbol.h"

/* Only a unit's constant cache can write ahead of a launch. A planning-only context has none, and
 * a real one would have it for every __constant__. */
static bool can_hoist(const cw_program *program, const cw_step *step) {
    const cw_graph_node *node = cw_program_node(program, step->node);
    const cw_symbol *symbol = node->as.constant.symbol;
    if (step->scope || step->sources.count)
        return false;
    if (!program->context->handle)
        return symbol->space == CW_SPACE_CONSTANT;
    for (size_t i = 0; i < symbol->count; i++)
        if (!cw_constant_cache_covers(&cw_symbol_copy(symbol, i)->unit->constant_cache,
                                      cw_constant_node_range(node, i)))
            return false;
    return true;
}

/* A new value changes only what is uploaded. */
static cw_status add_copies(const cw_graph_node *node, cw_step_list *list, const cw_step *step) {
    const uint64_t size = node->as.constant.size;
    cw_step copy = cw_step_like(step, CW_STEP_COPY);
    copy.unchanged = true;
    for (size_t i = 0; i < node->as.constant.symbol->count; i++) {
        copy.as.transfer = (cw_transfer_step){.to.offset = cw_constant_node_range(node, i).begin,
                                              .from.base = CW_BASE_UPLOAD,
                                              .rect = {size, 1, size, size}};
        CW_TRY(cw_steps_add(list, &copy));
    }
    return CW_OK;
}

static cw_status hoist(void *state, cw_step_list *list, const cw_step *step) {
    cw_lowering *l = state;
    if (!step->node && !cw_steps_pending_count(list))
        return CW_OK; /* it joined only hoisted constants */
    if (step->kind != CW_STEP_CONSTANT)
        return cw_steps_add(list, step);

    bool *hoisted = &l->nodes[step->node].hoisted;
    if (list == &l->list)
        *hoisted = !l->is_captured && can_hoist(l->program, step);
    cw_step value = *step;
    value.kind = *hoisted ? CW_STEP_HOISTED : CW_STEP_UPLOAD;
    CW_TRY(cw_steps_add(list, &value));
    return *hoisted ? CW_OK : add_copies(cw_program_node(l->program, step->node), list, step);
}

cw_status cw_hoist_constants(cw_lowering *lowering, cw_step_list *list) {
    return cw_steps_have(list, CW_STEP_CONSTANT) ? cw_steps_rewrite(list, hoist, lowering) : CW_OK;
}
