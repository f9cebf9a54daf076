#include "exec/build.h"

#include "module/symbol.h"
#include "plan/overlap.h"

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
    for (size_t i = 0; build->nodes && i < build->plan.node_count; i++) {
        cw_release(build->nodes[i].lowered.job);
        cw_release(build->nodes[i].lowered.recording);
    }
    free(build->nodes);
    cw_lowering_free(&build->lowering);
    cw_vec_free(&build->steps);
    cw_plan_free(&build->plan);
    cw_rebinder_free(&build->rebinder);
}

/* A constant that follows nothing can go ahead of the graph, where it shares one copy with its
 * neighbours. That is several times as fast as a memcpy node each. */
static bool can_lead(const cw_build *build, const cw_graph_node *node, cw_node id) {
    if (node->type != &cw_constant_node || node->in_body || cw_plan_source_count(&build->plan, id))
        return false;
    const cw_symbol *symbol = node->as.constant.symbol;
    for (size_t i = 0; i < symbol->count; i++)
        if (!cw_constant_cache_covers(&cw_symbol_copy(symbol, i)->unit->constant_cache,
                                      cw_constant_node_range(node, i)))
            return false;
    return true;
}

/* A CUgraph being filled: the whole graph, or a body. */
typedef struct scope {
    CUgraph graph;
    cw_node first;
    cw_node end;
    cw_node fence; /* its latest node that nothing may pass, or 0 */
    cw_edge edge;  /* between kernels that overlap */
    bool repeats;  /* it is a loop's body */
} scope;

/* What the nodes that the next step follows have in common. The emitter has their steps. */
typedef struct sources {
    cw_node latest;
    uint8_t depth; /* the greatest */
} sources;

/* The kernels that each pass of a loop runs, one after another, before the one that steers. See
 * "Shapes that are avoided" in docs/architecture.md. */
enum { LOOP_DEPTH = 2 };

static scope open_scope(const cw_build *build, CUgraph graph, cw_node first, cw_node end) {
    const bool is_line = build->lowering.emitter.overlaps &&
                         cw_plan_is_line(&build->plan, build->lowering.program, first, end);
    return (scope){.graph = graph,
                   .first = first,
                   .end = end,
                   .edge = is_line ? CW_EDGE_AFTER_BLOCKS_START : CW_EDGE_AFTER_BLOCKS_END};
}

static cw_status follow(cw_build *build, sources *from, cw_node source) {
    cw_built_node *built = &build->nodes[source - 1];
    built->followed = true;
    if (!built->last)
        return CW_OK;
    from->latest = source;
    from->depth = built->depth > from->depth ? built->depth : from->depth;
    return cw_vec_push(&build->lowering.emitter.sources, built->last);
}

/* For a kernel that waits. */
static cw_edge edge_in(const cw_build *build, const scope *in, sources from) {
    const bool joins =
        build->lowering.emitter.sources.count == 1 && cw_overlap_can_lead(build, from.latest);
    return joins ? in->edge : CW_EDGE_FULL;
}

/* Each conditional is a fence: it follows all before it, and all after it follow it. See "Shapes
 * that are avoided" in docs/architecture.md. */
static cw_status gather_sources(cw_build *build, const scope *in, cw_node id, sources *out) {
    const cw_program *program = build->lowering.program;
    cw_emitter *emitter = &build->lowering.emitter;
    emitter->sources.count = 0;
    for (size_t i = 0; i < cw_plan_source_count(&build->plan, id); i++)
        if (cw_plan_source(&build->plan, id, i) > in->fence)
            CW_TRY(follow(build, out, cw_plan_source(&build->plan, id, i)));
    if (cw_program_node(program, id)->type->conditional)
        for (cw_node earlier = in->fence ? cw_program_skip(program, in->fence) : in->first;
             earlier < id; earlier++)
            if (!build->nodes[earlier - 1].followed)
                CW_TRY(follow(build, out, earlier));
    return in->fence && !emitter->sources.count ? follow(build, out, in->fence) : CW_OK;
}

/* Kernels, copies and fills share one entry of the driver's queue. Other steps take their own. */
static uint64_t cost_of(const cw_graph_node *node, const cw_lowered *lowered) {
    if ((lowered->job && lowered->job->to) || node->type == &cw_host_node)
        return CW_COST_HOST_NODE;
    if (lowered->recording)
        return lowered->recording->host_nodes * CW_COST_HOST_NODE;
    return cw_node_is_event(node) || (node->type->conditional && !node->in_body) ? CW_COST_CALL : 0;
}

static cw_status add_probe(cw_build *build, const cw_graph_node *node, bool after) {
    cw_lowering *lowering = &build->lowering;
    if (!lowering->probe || lowering->lowered->leads || node->type == &cw_subgraph_node ||
        cw_node_is_alloc_or_free(node) || !cw_node_can_run(lowering->program, node))
        return CW_OK;
    return lowering->probe->emit(lowering->probe, lowering, after);
}

/* A switch on the loop itself, or further out, stops the passes too. */
static bool is_gated_in_loop(const cw_program *program, const cw_graph_node *node) {
    do {
        if (node->enabled)
            return true;
        node = cw_program_parent(program, node);
    } while (node && node->type != &cw_while_node);
    return false;
}

/* For a node of a loop's body, once lowered. Only a kernel that runs in every pass counts. */
static void note_depth(cw_build *build, const cw_build *previous, cw_node id, sources from) {
    cw_built_node *built = &build->nodes[id - 1];
    built->was_idle = built->lowered.idle || (previous && previous->nodes[id - 1].was_idle);
    built->counted =
        from.depth < LOOP_DEPTH && !built->was_idle && built->step_count &&
        cw_step_is_kernel(build->steps.items[built->first_step]) &&
        !is_gated_in_loop(build->lowering.program, cw_program_node(build->lowering.program, id));
    built->depth = from.depth + built->counted;
}

static cw_status add_node(cw_build *build, const cw_build *previous, const scope *in, cw_node id) {
    cw_lowering *lowering = &build->lowering;
    const cw_graph_node *node = cw_program_node(lowering->program, id);
    cw_built_node *built = &build->nodes[id - 1];
    sources from = {0};
    CW_TRY(gather_sources(build, in, id, &from));
    lowering->emitter.graph = in->graph;

    built->lowered.leads = can_lead(build, node, id);
    lowering->id = id;
    lowering->lowered = &built->lowered;
    lowering->old = previous ? previous->nodes[id - 1].lowered : (cw_lowered){0};
    lowering->emitter.edge =
        cw_overlap_begin(build, previous, id) ? edge_in(build, in, from) : CW_EDGE_FULL;
    CW_TRY(add_probe(build, node, false));
    built->first_step = (uint32_t)build->steps.count;
    CW_TRY(cw_lower_node(lowering));

    built->step_count = (uint32_t)build->steps.count - built->first_step;
    built->overlap.follows = built->step_count && build->steps.items[built->first_step].joined;
    if (built->overlap.follows)
        build->nodes[from.latest - 1].overlap.leads = true;
    if (in->repeats)
        note_depth(build, previous, id, from);
    CW_TRY(add_probe(build, node, true));
    built->last = built->step_count ? *lowering->emitter.sources.items : NULL;
    const cw_recording *recording = built->lowered.recording;
    build->allocates |= node->type == &cw_alloc_node || (recording && recording->allocates);
    build->cost += cost_of(node, &built->lowered);
    return CW_OK;
}

/* Adds the steering kernel after the nodes of the body that nothing else follows, and after as many
 * kernels that do nothing as the body lacks in depth. It must not start early, so edges are full.
 */
static cw_status close_loop(cw_build *build, cw_node loop, scope body, cw_steer steer) {
    cw_lowering *lowering = &build->lowering;
    lowering->emitter.sources.count = 0;
    sources from = {0};
    for (cw_node id = body.first; id < body.end;
         id = cw_program_next_in_scope(lowering->program, id))
        if (!build->nodes[id - 1].followed)
            CW_TRY(follow(build, &from, id));
    lowering->emitter.graph = body.graph;
    lowering->emitter.edge = CW_EDGE_FULL;
    for (unsigned depth = from.depth; depth < LOOP_DEPTH; depth++)
        CW_TRY(cw_lower_builtin(lowering, CW_BUILTIN_WRITE, &(cw_write){0}, 1, 1, 1));
    CW_TRY(cw_lower_steer(lowering, &steer));

    /* To the place that was kept for it, as the last of the loop's own steps. */
    const cw_built_node *built = &build->nodes[loop - 1];
    cw_step *steps = build->steps.items;
    steps[built->first_step + built->step_count - 1] = steps[--build->steps.count];
    return CW_OK;
}

// NOLINTNEXTLINE(misc-no-recursion): nesting is limited
static cw_status add_scope(cw_build *build, const cw_build *previous, scope in) {
    const cw_program *program = build->lowering.program;
    const bool one_at_a_time = build->lowering.probe && build->lowering.probe->checks;
    for (cw_node id = in.first; id < in.end; id = cw_program_next_in_scope(program, id)) {
        const cw_graph_node *node = cw_program_node(program, id);
        CW_TRY(cw_node_prefix_error(add_node(build, previous, &in, id), program, node, id));
        if (node->type->conditional || (one_at_a_time && build->nodes[id - 1].last))
            in.fence = id;
        if (!node->type->conditional)
            continue;
        CUgraph *graphs = build->lowering.bodies;
        const cw_steer loop_end = build->lowering.loop_end;
        scope body = {.graph = *graphs, .first = id + 1, .end = id + 1};
        while (body.end < cw_program_skip(program, id)) {
            body = open_scope(build, graphs[cw_program_node(program, body.end)->body], body.end,
                              cw_program_body_end(program, body.end));
            body.repeats = node->type == &cw_while_node;
            CW_TRY(add_scope(build, previous, body));
        }
        if (node->type == &cw_while_node)
            CW_TRY(close_loop(build, id, body, loop_end));
    }
    return CW_OK;
}

static cw_status fail_to_switch_off(const cw_build *build) {
    CW_TRY_AT(build->lowering.emitter.refusal, "switching it off");
    return cw_fail(CW_E_DRIVER, "the driver cannot switch it off");
}

/* Only an instantiated graph can have steps switched off. */
static cw_status switch_nodes_off(cw_build *build) {
    for (cw_node id = 1; id <= build->plan.node_count; id++) {
        const cw_lowered *lowered = &build->nodes[id - 1].lowered;
        if (lowered->on && !lowered->idle)
            continue;
        bool done;
        void *garbage;
        CW_TRY(cw_build_update(build, id, &done, &garbage));
        const cw_program *program = build->lowering.program;
        if (!done)
            return cw_node_prefix_error(fail_to_switch_off(build), program,
                                        cw_program_node(program, id), id);
    }
    return CW_OK;
}

static cw_status assemble(cw_build *build, cw_buffer *const *buffers, const cw_build *previous) {
    cw_lowering *lowering = &build->lowering;
    const cw_program *program = lowering->program;
    build->nodes = calloc(program->nodes.count + 1, sizeof *build->nodes);
    lowering->locator.locals = calloc(program->locals.count + 1, sizeof *lowering->locator.locals);
    if (!build->nodes || !lowering->locator.locals)
        return cw_fail_memory();
    for (size_t i = 0; i < program->locals.count; i++)
        lowering->locator.locals[i] = cw_buffer_address(buffers[i]);

    CW_TRY(cw_rebinder_note(&build->rebinder, program));
    CW_TRY(CW_CU_CREATE(cuGraphCreate, &build->graph, 0));
    lowering->emitter.overlaps = !lowering->probe && cw_program_overlaps(program);
    CW_TRY(add_scope(build, previous,
                     open_scope(build, build->graph, 1, (cw_node)program->nodes.count + 1)));
    CW_TRY(CW_CU_CREATE(
        cuGraphInstantiateWithFlags, &build->exec, build->graph,
        lowering->emitter.prioritised ? CUDA_GRAPH_INSTANTIATE_FLAG_USE_NODE_PRIORITY : 0));
    lowering->emitter.exec = build->exec;
    return switch_nodes_off(build);
}

cw_status cw_build_create(const cw_program *program, cw_plan *plan, cw_buffer *const *buffers,
                          cw_payload *payload, cw_probe *probe, const cw_build *previous,
                          cw_build **out) {
    cw_build *build = cw_object_create(sizeof *build, destroy_build);
    if (!build) {
        cw_plan_free(plan);
        return cw_fail_memory();
    }
    build->context = program->context;
    build->plan = *plan;
    *plan = (cw_plan){0};
    build->lowering = (cw_lowering){
        .program = program,
        .payload = payload,
        .probe = probe,
        .locator.context = program->context,
        .capture_stream = previous ? cw_retain(previous->lowering.capture_stream) : NULL,
        .emitter = {.context = program->context, .steps = &build->steps}};
    build->cost = CW_COST_CALL;
    const cw_status status = assemble(build, buffers, previous);
    build->lowering.probe = NULL;
    return CW_PUBLISH(status, build, out);
}

cw_status cw_build_update(cw_build *build, cw_node id, bool *done, void **garbage) {
    cw_built_node *built = &build->nodes[id - 1];
    cw_lowering *lowering = &build->lowering;
    cw_emitter *emitter = &lowering->emitter;
    lowering->id = id;
    lowering->lowered = &built->lowered;
    lowering->old = built->lowered;
    built->lowered.job = NULL;
    built->lowered.recording = NULL;
    emitter->next = built->first_step;
    emitter->end = (size_t)built->first_step + built->step_count;
    emitter->misfit = false;
    emitter->refusal = CW_OK;
    lowering->locator.known_count = 0;

    const cw_status status = cw_lower_node(lowering);
    const bool shortens_pass =
        built->counted && built->lowered.on && build->steps.items[built->first_step].disabled;
    *done = !emitter->misfit && emitter->next == emitter->end && !shortens_pass;
    /* After a failure the steps may point to the old or the new, but the node is updated again, or
     * the build replaced, before they next run. */
    *garbage = lowering->old.job ? (void *)lowering->old.job : lowering->old.recording;
    if (*garbage == built->lowered.job || *garbage == built->lowered.recording) {
        cw_release(*garbage);
        *garbage = NULL;
    }
    return cw_node_prefix_error(status, lowering->program, cw_program_node(lowering->program, id),
                                id);
}
