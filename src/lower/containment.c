/* What a graph needs if some of its kernels have checks (ptx/contain/contain.h): their last
 * parameter and their tables of regions, loops that end at a fault, and a last kernel that hands
 * the faults to the host. */
#include "lower/passes.h"

cw_status cw_containment_init(cw_lowering *lowering) {
    cw_containment *c = &lowering->containment;
    const cw_program *program = lowering->program;
    for (cw_node id = 1; id <= program->nodes.count; id++) {
        const cw_ptx_checked_kernel *checked = cw_node_checked_kernel(cw_program_node(program, id));
        if (!checked)
            continue;
        c->has_contained |= checked->is_contained;
        c->has_observed |= !checked->is_contained;
        if (cw_limits_follow_other_nodes(cw_program_node(program, id)))
            CW_TRY(cw_vec_push(&c->followers, id));
    }
    if (!c->has_contained && !c->has_observed)
        return CW_OK;
    c->nodes = calloc(program->nodes.count + 1, sizeof *c->nodes);
    c->node_count = c->nodes ? program->nodes.count : 0;
    return c->nodes ? CW_OK : cw_fail_memory();
}

void cw_containment_free(cw_containment *containment) {
    for (size_t id = 1; id <= containment->node_count; id++)
        cw_proof_free(&containment->nodes[id].proof);
    free(containment->nodes);
    cw_vec_free(&containment->followers);
    cw_limits_free(&containment->limits);
    cw_launch_values_free(&containment->values);
}

/* ---- The last parameter ---- */

/* Appends a struct to a step's words, and gives its offset there. */
static cw_status put_struct(cw_step_data *data, cw_step *step, const void *bytes, size_t size,
                            size_t *out) {
    *out = step->words.count * sizeof(uint64_t);
    return cw_step_put_bytes(data, step, bytes, size);
}

static cw_status put_args(cw_lowering *l, cw_step_data *data, cw_step *step) {
    cw_containment *c = &l->containment;
    const cw_function *function = step->as.kernel.function;
    const cw_ptx_checked_kernel *checked = function->checked;
    const cw_generation *generation = function->unit->generation;
    bool is_proved = false;
    if (checked->takes_proof && step->enabled)
        CW_TRY(cw_prove_limits(&c->nodes[step->node].proof, &c->limits, &c->values, &is_proved));
    const cw_ptx_containment_args args = {
        .sites = generation->sites->id,
        .time_limit = generation->time_limit,
        .stack_bytes = generation->stack_bytes,
        .region_count = checked->searches ? (uint32_t)c->limits.list.count : 0,
        .is_proved = is_proved};
    size_t at;
    CW_TRY(put_struct(data, step, &args, sizeof args, &at));

    const uint32_t base = checked->is_contained ? CW_BASE_FAULTS : CW_BASE_OBSERVED;
    CW_TRY(cw_step_put_address(
        data, step, at + offsetof(cw_ptx_containment_args, records),
        (cw_address){.offset = cw_fault_records_offset(step->node), .base = base}));
    CW_TRY(cw_step_put_address(data, step, at + offsetof(cw_ptx_containment_args, any_fault),
                               (cw_address){.base = base}));
    return cw_step_put_address(
        data, step, at + offsetof(cw_ptx_containment_args, regions),
        (cw_address){.base = checked->searches ? CW_BASE_REGIONS : CW_BASE_NONE});
}

static cw_status put_pointer_limits(cw_pointer_memory pointee, bool is_contained,
                                    cw_step_data *data, cw_step *step) {
    const cw_limit *limit = pointee.limit;
    cw_ptx_pointer_limits limits = {0};
    if (limit)
        limits = (cw_ptx_pointer_limits){0, limit->size, limit->is_writable ? limit->size : 0};
    else if (!is_contained && !pointee.is_empty)
        limits = (cw_ptx_pointer_limits){0, INT64_MAX, INT64_MAX};
    size_t at;
    CW_TRY(put_struct(data, step, &limits, sizeof limits, &at));
    return limit ? cw_step_put_address(data, step, at, limit->begin) : CW_OK;
}

static cw_status add_regions(cw_lowering *l, cw_step_list *list, const cw_step *kernel) {
    const cw_limits *limits = &l->containment.limits;
    cw_step step = cw_step_like(kernel, CW_STEP_REGIONS);
    for (const cw_limit *limit = limits->list.items; limit < cw_vec_end(&limits->list); limit++) {
        const cw_ptx_region region = {.size = limit->size,
                                      .permits = CW_PTX_GLOBAL_REGION |
                                                 (limit->is_writable ? CW_PTX_MAY_WRITE : 0),
                                      .tag = limit->tag};
        size_t at;
        CW_TRY(put_struct(&list->data, &step, &region, sizeof region, &at));
        CW_TRY(cw_step_put_address(&list->data, &step, at, limit->begin));
    }

    /* Other values may give it more regions, and an update cannot move the table. */
    uint64_t *room = &l->containment.nodes[kernel->node].table_room;
    if (list == &l->list)
        *room = (2 * limits->list.count + 8) * sizeof(cw_ptx_region);
    step.as.value.size = limits->list.count * sizeof(cw_ptx_region);
    step.as.value.room = *room;
    return cw_steps_add(list, &step);
}

static cw_status add_kernel(cw_lowering *l, cw_step_list *list, cw_step step) {
    const cw_ptx_checked_kernel *checked = step.as.kernel.function->checked;
    cw_limits *limits = &l->containment.limits;
    CW_TRY(cw_limits_list(limits, &l->locator, cw_program_node(l->program, step.node)));
    if (checked->searches)
        CW_TRY(add_regions(l, list, &step));
    CW_TRY(cw_step_reopen(&list->data, &step));
    CW_TRY(put_args(l, &list->data, &step));
    for (size_t i = 0; i < checked->pointer_count; i++)
        CW_TRY(put_pointer_limits(cw_limits_find(limits, &checked->pointers[i]),
                                  checked->is_contained, &list->data, &step));
    return cw_steps_add(list, &step);
}

/* ---- The passes ---- */

static cw_status add_loop_condition(cw_step_list *list, cw_step step) {
    CW_TRY(cw_step_reopen(&list->data, &step));
    CW_TRY(cw_step_put_address(&list->data, &step, offsetof(cw_set_condition_args, any_fault),
                               (cw_address){.base = CW_BASE_FAULTS}));
    return cw_steps_add(list, &step);
}

static cw_status rewrite(void *state, cw_step_list *list, const cw_step *step) {
    cw_lowering *l = state;
    if (step->kind != CW_STEP_KERNEL)
        return cw_steps_add(list, step);
    if (step->as.kernel.function && step->as.kernel.function->checked)
        return add_kernel(l, list, *step);
    if (l->containment.has_contained && cw_step_is_builtin(step, CW_BUILTIN_SET_CONDITION) &&
        cw_program_node(l->program, step->node)->type == &cw_while_node)
        return add_loop_condition(list, *step);
    return cw_steps_add(list, step);
}

cw_status cw_add_containment_args(cw_lowering *lowering, cw_step_list *list) {
    return lowering->containment.nodes ? cw_steps_rewrite(list, rewrite, lowering) : CW_OK;
}

cw_status cw_add_fault_collector(cw_lowering *lowering) {
    if (!lowering->containment.has_contained)
        return CW_OK;
    cw_step_list *list = &lowering->list;
    cw_step step = {.kind = CW_STEP_KERNEL, .enabled = true, .added = true};
    const cw_collect_faults_args args = {.node_count = (uint32_t)lowering->program->nodes.count,
                                         .room = cw_fault_ring_room(lowering->is_captured)};
    CW_TRY(cw_step_set_builtin(&list->data, &step, CW_BUILTIN_COLLECT_FAULTS, &args, sizeof args));
    CW_TRY(cw_step_put_address(&list->data, &step, offsetof(cw_collect_faults_args, header),
                               (cw_address){.base = CW_BASE_FAULTS}));
    CW_TRY(cw_step_put_address(&list->data, &step, offsetof(cw_collect_faults_args, ring),
                               (cw_address){.base = CW_BASE_RING}));
    CW_TRY(cw_steps_follow_leaves(list, 0));
    return cw_steps_add(list, &step);
}
