#include "exec/lower.h"

#include "driver/event.h"

static cw_status lower_kernel(cw_lowering *l, const cw_graph_node *node) {
    cw_call *call = &l->call;
    CW_TRY(cw_call_prepare(call, l->program, node, &l->locator));
    l->lowered->idle = call->empty;
    if (call->empty && l->emitter.exec)
        return cw_emit_nothing(&l->emitter);
    return cw_emit_kernel(&l->emitter, &call->params, call->attributes, call->attribute_count);
}

cw_status cw_lower_builtin(cw_lowering *l, cw_builtin builtin, void *argument, uint32_t blocks,
                           uint32_t rows, uint32_t threads) {
    CUDA_KERNEL_NODE_PARAMS params = {.gridDimX = blocks,
                                      .gridDimY = rows,
                                      .gridDimZ = 1,
                                      .blockDimX = threads,
                                      .blockDimY = 1,
                                      .blockDimZ = 1,
                                      .kernelParams = &argument};
    CW_TRY(cw_builtin_get(l->program->context, builtin, &params.func));
    return cw_emit_kernel(&l->emitter, &params, NULL, 0);
}

static uint64_t guard_of(const cw_lowering *l) {
    return l->probe && l->probe->checks ? CW_GUARD_SIZE : 0;
}

static cw_status lower_alloc(cw_lowering *l, const cw_graph_node *node) {
    uint64_t block;
    CW_TRY(cw_emit_alloc(&l->emitter, node->operands->size + 2 * guard_of(l), &block));
    l->locator.locals[node->operands->as.local->index] = block + guard_of(l);
    return CW_OK;
}

static cw_status lower_by_kind(cw_lowering *l, const cw_graph_node *node) {
    cw_emitter *emitter = &l->emitter;
    switch (node->type->kind) {
    case CW_NODE_KERNEL:
        return lower_kernel(l, node);
    case CW_NODE_CONSTANT:
        return cw_lower_constant(l, node);
    case CW_NODE_COPY:
        return cw_lower_copy(l, node);
    case CW_NODE_FILL:
        return cw_lower_fill(l, node);
    case CW_NODE_HOST:
        return cw_lower_host(l, node);
    case CW_NODE_ALLOC:
        return lower_alloc(l, node);
    case CW_NODE_FREE:
        return cw_emit_free(emitter,
                            l->locator.locals[node->operands->as.local->index] - guard_of(l));
    case CW_NODE_EVENT_RECORD:
    case CW_NODE_EVENT_WAIT:
        return cw_emit_event(emitter, node->as.event->handle, node->type == &cw_event_record_node);
    case CW_NODE_CAPTURE:
        return cw_lower_capture(l, node);
    case CW_NODE_SUBGRAPH:
        return cw_node_is_inlined(node) ? CW_OK : cw_emit_nothing(emitter);
    case CW_NODE_IF:
    case CW_NODE_SWITCH:
    case CW_NODE_WHILE:
        return cw_lower_conditional(l, node);
    }
    __builtin_unreachable();
}

/* Its values need not make sense while it is off. Then an empty step stands in, and it will have to
 * be built again. Every kind checks its values before it adds a step. */
static cw_status build_switched_off(cw_lowering *l, const cw_graph_node *node) {
    if (l->lowered->leads)
        return CW_OK;
    cw_status status = cw_node_check(l->program, node);
    if (status == CW_OK)
        status = lower_by_kind(l, node);
    const bool bad_values =
        status == CW_E_INVALID || status == CW_E_MISMATCH || status == CW_E_LIMIT;
    return bad_values ? cw_emit_nothing(&l->emitter) : status;
}

static cw_status switch_off(cw_lowering *l) {
    l->lowered->job = cw_retain(l->old.job);
    l->lowered->recording = cw_retain(l->old.recording);
    return cw_emit_nothing(&l->emitter);
}

cw_status cw_lower_node(cw_lowering *l) {
    const cw_graph_node *node = cw_program_node(l->program, l->id);
    l->lowered->on = cw_node_can_run(l->program, node);
    if (l->lowered->on || node->type->conditional || node->type == &cw_subgraph_node) {
        CW_TRY(lower_by_kind(l, node));
        l->lowered->rebound = false;
        return CW_OK;
    }
    return l->emitter.exec ? switch_off(l) : build_switched_off(l, node);
}

void cw_lowering_free(cw_lowering *lowering) {
    free(lowering->locator.locals);
    cw_release(lowering->capture_stream);
    cw_call_free(&lowering->call);
    cw_vec_free(&lowering->callback_args);
    cw_vec_free(&lowering->emitter.sources);
}
