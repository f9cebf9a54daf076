/* Picking the edges for programmatic dependent launch (PDL). The kernel after such an edge starts
 * early, and waits for the one before it with griddepcontrol.wait, which ptx/pdl.c has added. In a
 * graph that has such a kernel, the built-in kernel for copies and fills takes part too. A kernel
 * with CW_KERNEL_PROGRAMMATIC has a wait of its own, and can follow any kernel in this way.
 *
 * A plan leaves out the edges that others imply. That stays right because a kernel at either end of
 * a programmatic edge always runs, and one that starts early does not end without waiting. So it
 * still ends after everything that it follows. */
#include "lower/passes.h"
#include "module/analysis.h"

/* CUDA promises nothing for a programmatic edge beside a cooperative launch. */
static bool waits(const cw_step *step) {
    if (step->kind != CW_STEP_KERNEL || step->added)
        return false;
    const cw_kernel_step *kernel = &step->as.kernel;
    if (kernel->group)
        return kernel->group->code.waits;
    return kernel->function ? kernel->function->waits && !kernel->requirements.cooperating_blocks
                            : kernel->builtin == CW_BUILTIN_COPY_FILL;
}

/* Whether it can be at either end of some programmatic edge. The threads of a contained kernel may
 * all exit before they wait, and it would then end ahead of the kernel that it follows. */
static bool takes_part(const cw_lowering *l, const cw_step *step) {
    if (l->containment.has_contained && step->node &&
        cw_node_is_contained(cw_program_node(l->program, step->node)))
        return false;
    return waits(step) ||
           (l->has_programmatic && step->kind == CW_STEP_KERNEL && step->as.kernel.function &&
            !step->as.kernel.requirements.cooperating_blocks);
}

/* A disabled kernel does not wait. One that may write constants must end before the next starts,
 * because a kernel can read constants ahead of its wait. One that cannot be read may do so through
 * any address that a constant node stores. Around an edge that the user asked for, only a write
 * that is known counts. */
static cw_status is_blocked(cw_lowering *l, const cw_step *step, bool *out) {
    *out = !step->enabled;
    if (*out || !takes_part(l, step) || !step->as.kernel.function)
        return CW_OK;
    const cw_graph_node *node = cw_program_node(l->program, step->node);
    *out = waits(step) && !cw_analysis_is_complete(cw_kernel_node_function(node)->analysis) &&
           !cw_kernel_node_has_uses(node) && cw_program_may_have(l->program, CW_NODE_CONSTANT);
    l->accesses.count = 0;
    CW_TRY(cw_node_accesses(l->program, node, &l->accesses));
    for (const cw_access *a = l->accesses.items; a < cw_vec_end(&l->accesses); a++)
        *out |=
            cw_access_may_write_constants(a) && (waits(step) || a->route != CW_VIA_UNIDENTIFIED);
    return CW_OK;
}

static cw_status update_history(cw_lowering *l, const cw_step *step) {
    cw_node_history *history = &l->nodes[step->node].history;
    bool blocked;
    CW_TRY(is_blocked(l, step, &blocked));
    history->pdl_barred |= history->pdl_edge && blocked;
    history->pdl_promoted |= history->pdl_blocked && !blocked;
    history->pdl_blocked = blocked;
    history->pdl_edge = false;
    return CW_OK;
}

static bool is_eligible(const cw_lowering *l, const cw_step *step) {
    const cw_node_history *history = &l->nodes[step->node].history;
    return takes_part(l, step) && !history->pdl_blocked && !history->pdl_barred;
}

static bool asks_for_edge(const cw_lowering *l, const cw_step *step) {
    return step->as.kernel.function &&
           cw_kernel_node_is_programmatic(cw_program_node(l->program, step->node));
}

static bool follows(const cw_step_list *list, const cw_step *step, cw_step_id source) {
    for (size_t i = step->sources.count; i-- > 0;)
        if (cw_steps_source(list, step, i) == source)
            return true;
    return false;
}

typedef struct scope_shape {
    cw_step_id previous;
    bool branches;
} scope_shape;

/* Finds the scopes whose steps run one at a time. Only there can blocks that start early and wait
 * keep no other branch off the device. A constant that stands aside is too small to matter. */
static void note_shape(const cw_lowering *l, cw_step_id id, scope_shape *shape) {
    const cw_step *step = cw_steps_at(&l->list, id);
    const bool in_line = shape->previous && follows(&l->list, step, shape->previous);
    if (!in_line && step->node &&
        cw_program_node(l->program, step->node)->type == &cw_constant_node)
        return;
    shape->branches |= shape->previous && !in_line;
    const bool is_fence =
        step->kind == CW_STEP_CONDITIONAL && cw_conditional_is_fenced(l->program, step->node);
    shape->previous = is_fence ? 0 : id;
}

/* What one block of a kernel takes of a multiprocessor. */
typedef struct block_resources {
    const cw_step *step;
    uint32_t threads;
    uint32_t registers; /* for each thread */
    uint32_t shared_bytes;
    bool unusual; /* it has a priority or clusters, or its inputs may change these figures */
} block_resources;

static uint32_t at_least(uint32_t floor, uint32_t value) {
    return value > floor ? value : floor;
}

/* Below these floors, a multiprocessor runs out of threads or of blocks first. */
static cw_status get_block_resources(const cw_lowering *l, const cw_step *step,
                                     block_resources *out) {
    enum { FEW_REGISTERS = 32, LITTLE_SHARED = 2048 };
    if (out->step == step)
        return CW_OK;
    const cw_kernel_step *kernel = &step->as.kernel;
    cw_kernel_attributes attributes;
    CW_TRY(cw_node_prefix_error(l->device->get_attributes(l->program->context, step, &attributes),
                                l->program, cw_program_node(l->program, step->node), step->node));
    const cw_shape_operands variable =
        kernel->function ? cw_program_node(l->program, step->node)->as.kernel.shape_operands
                         : (cw_shape_operands){0};
    *out = (block_resources){
        .step = step,
        .threads = (uint32_t)kernel->block[0] * kernel->block[1] * kernel->block[2],
        .registers = at_least(FEW_REGISTERS, attributes.registers),
        .shared_bytes = at_least(LITTLE_SHARED, attributes.static_shared_bytes +
                                                    kernel->requirements.shared_bytes),
        .unusual = kernel->priority || kernel->cluster[0] || attributes.has_clusters ||
                   variable.block || variable.shared_bytes};
    return CW_OK;
}

/* CUDA keeps the launch order only as a best effort. A later block goes first if it has a higher
 * priority, or fits where the earlier ones do not. Such blocks could fill the device, and wait
 * there for ever. `*latest` keeps an answer from one call to the next. */
static cw_status choose_edge(const cw_lowering *l, const cw_step *source, cw_step *step,
                             block_resources *latest) {
    CW_TRY(get_block_resources(l, source, latest));
    const block_resources earlier = *latest;
    CW_TRY(get_block_resources(l, step, latest));
    if (!earlier.unusual && !latest->unusual && latest->threads >= earlier.threads &&
        latest->registers >= earlier.registers && latest->shared_bytes >= earlier.shared_bytes)
        step->edge = CW_EDGE_AFTER_BLOCKS_START;
    return CW_OK;
}

/* `leads` says for each step whether a programmatic edge leaves it. Only one may. */
static cw_status add_edges(cw_lowering *l, scope_shape *shapes, bool *leads) {
    cw_step_list *list = &l->list;
    for (cw_step_id id = 1; id <= cw_steps_count(list); id++) {
        const cw_step *step = cw_steps_at(list, id);
        /* A timed launch must get the edges of an ordinary one. */
        if (cw_step_is_in_graph(step) && !cw_step_is_builtin(step, CW_BUILTIN_TIMESTAMP))
            note_shape(l, id, &shapes[step->scope]);
        if (l->nodes[step->node].first == id)
            CW_TRY(update_history(l, step));
    }

    block_resources latest = {0};
    for (cw_step_id id = 1; id <= cw_steps_count(list); id++) {
        cw_step *step = cw_steps_at(list, id);
        if (step->sources.count != 1 || !is_eligible(l, step))
            continue;
        const cw_step_id source_id = cw_steps_source(list, step, 0);
        const cw_step *source = cw_steps_at(list, source_id);
        if (leads[source_id] || !is_eligible(l, source))
            continue;
        const bool both_wait = waits(source) && waits(step);
        if (!both_wait && !asks_for_edge(l, step))
            continue;
        leads[source_id] = true;
        l->nodes[source->node].history.pdl_edge = l->nodes[step->node].history.pdl_edge = true;
        step->edge = CW_EDGE_AFTER_BLOCKS_END;
        if (both_wait && l->device && !shapes[step->scope].branches)
            CW_TRY(choose_edge(l, source, step, &latest));
    }
    return CW_OK;
}

cw_status cw_add_pdl_edges(cw_lowering *lowering) {
    if (!lowering->uses_pdl)
        return CW_OK;
    scope_shape *shapes = calloc(lowering->list.scopes.count, sizeof *shapes);
    bool *leads = calloc(cw_steps_count(&lowering->list) + (size_t)1, sizeof *leads);
    const cw_status status =
        shapes && leads ? add_edges(lowering, shapes, leads) : cw_fail_memory();
    free(leads);
    free(shapes);
    return status;
}

cw_status cw_check_pdl_edges(cw_lowering *lowering, const cw_step *step, bool *hold) {
    const cw_node_history *history = &lowering->nodes[step->node].history;
    bool blocked;
    CW_TRY(is_blocked(lowering, step, &blocked));
    if (blocked)
        *hold = !history->pdl_edge;
    else
        *hold = !history->pdl_blocked || history->pdl_promoted || history->pdl_barred ||
                !takes_part(lowering, step);
    return CW_OK;
}
