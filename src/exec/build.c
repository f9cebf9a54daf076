#include "exec/build.h"

#include "module/symbol.h"

static void destroy_graphs(cw_build *build) {
    CW_USE_DEVICE_IF_ANY(scope, build->context);
    if (!scope.entered)
        return;
    if (build->exec)
        (void)cw_cuda.cuGraphExecDestroy(build->exec);
    if (build->graph)
        (void)cw_cuda.cuGraphDestroy(build->graph);
    if (build->allocates) /* or the driver would keep the memory, for other graphs only */
        (void)cw_cuda.cuDeviceGraphMemTrim(build->context->device);
}

static void destroy_build(cw_object *object) {
    cw_build *build = (cw_build *)object;
    destroy_graphs(build);
    for (size_t i = 0; build->nodes && i < build->plan.node_count; i++)
        cw_release(build->nodes[i].job);
    free(build->nodes);
    free(build->lowering.locals);
    cw_call_free(&build->lowering.call);
    cw_vec_free(&build->lowering.emitter.sources);
    cw_vec_free(&build->steps);
    cw_plan_free(&build->plan);
}

/* A constant that follows nothing can go ahead of the graph, where it shares one copy with its
 * neighbours. That is several times as fast as a memcpy node each. */
static bool can_lead(const cw_build *build, const cw_graph_node *node, cw_node id) {
    if (node->type != &cw_constant_node || cw_plan_source_count(&build->plan, id))
        return false;
    const cw_symbol *symbol = node->as.constant.symbol;
    for (size_t i = 0; i < symbol->count; i++)
        if (!cw_shadow_covers(&symbol->variables[i]->unit->shadow, cw_constant_node_range(node, i)))
            return false;
    return true;
}

static cw_status gather_sources(cw_build *build, cw_node id) {
    cw_emitter *emitter = &build->lowering.emitter;
    emitter->sources.count = 0;
    for (size_t i = 0; i < cw_plan_source_count(&build->plan, id); i++) {
        const cw_built_node *source = &build->nodes[cw_plan_source(&build->plan, id, i) - 1];
        if (source->step_count)
            CW_TRY(
                cw_vec_push(&emitter->sources,
                            build->steps.items[source->first_step + source->step_count - 1].node));
    }
    return CW_OK;
}

static cw_status add_node(cw_build *build, const cw_graph_node *node, cw_node id) {
    CW_TRY(gather_sources(build, id));
    cw_lowering *lowering = &build->lowering;
    lowering->id = id;
    lowering->leads = can_lead(build, node, id);
    lowering->job = NULL;

    const size_t first = build->steps.count;
    const cw_status status = cw_lower_node(lowering);
    build->nodes[id - 1] = (cw_built_node){.first_step = (uint32_t)first,
                                           .step_count = (uint32_t)(build->steps.count - first),
                                           .job = lowering->job};
    build->allocates |= node->type == &cw_alloc_node;
    if (lowering->job || node->type == &cw_host_node)
        build->cost += CW_COST_HOST_NODE;
    return status;
}

static cw_status assemble(cw_build *build, const cw_program *program, cw_buffer *const *buffers) {
    cw_lowering *lowering = &build->lowering;
    build->nodes = calloc(program->nodes.count + 1, sizeof *build->nodes);
    lowering->locals = calloc(program->locals.count + 1, sizeof *lowering->locals);
    if (!build->nodes || !lowering->locals)
        return cw_fail_memory();
    for (size_t i = 0; i < program->locals.count; i++)
        lowering->locals[i] = cw_buffer_address(buffers[i]);

    CW_TRY(CW_CU(cuGraphCreate, &build->graph, 0));
    lowering->emitter = (cw_emitter){
        .context = program->context->handle, .steps = &build->steps, .graph = build->graph};
    for (size_t i = 0; i < program->nodes.count; i++) {
        const cw_graph_node *node = program->nodes.items[i];
        CW_TRY(cw_node_blame(add_node(build, node, (cw_node)i + 1), node, i));
    }
    CW_TRY(CW_CU(cuGraphInstantiateWithFlags, &build->exec, build->graph, 0));
    lowering->emitter.exec = build->exec;
    return CW_OK;
}

cw_status cw_build_create(const cw_program *program, cw_plan *plan, cw_buffer *const *buffers,
                          cw_payload *payload, cw_build **out) {
    cw_build *build = cw_object_create(sizeof *build, destroy_build);
    if (!build) {
        cw_plan_free(plan);
        return cw_fail_memory();
    }
    build->context = program->context;
    build->plan = *plan;
    *plan = (cw_plan){0};
    build->lowering = (cw_lowering){.program = program, .payload = payload};
    build->cost = CW_COST_CALL;
    const cw_status status = assemble(build, program, buffers);
    return CW_PUBLISH(status, build, out);
}

cw_status cw_build_update(cw_build *build, cw_node node, bool *done, void **garbage) {
    cw_built_node *built = &build->nodes[node - 1];
    cw_lowering *lowering = &build->lowering;
    cw_emitter *emitter = &lowering->emitter;
    lowering->id = node;
    lowering->leads = cw_build_leads_with(build, node);
    lowering->old_job = built->job;
    lowering->job = NULL;
    emitter->next = built->first_step;
    emitter->end = (size_t)built->first_step + built->step_count;
    emitter->misfit = false;

    const cw_status status = cw_lower_node(lowering);
    *done = !emitter->misfit && emitter->next == emitter->end;
    /* After a failure the steps may point to either job, but the node is updated again, or the
     * build replaced, before they next run. */
    *garbage = built->job;
    built->job = lowering->job;
    return cw_node_blame(status, lowering->program->nodes.items[node - 1], node - 1);
}
