/* Which nodes are checked, and when. */
#include "base/entry.h"
#include "check/pass.h"
#include "graph/graph.h"

/* ---- Whether a node runs ---- */

/* Whether a conditional runs one of its bodies at least once. */
static cw_certainty body_certainty(const cw_program *program, const cw_graph_node *holder,
                                   unsigned body) {
    uint64_t value = 1;
    if (holder->type == &cw_while_node)
        (void)cw_operand_count(cw_program_operand(program, holder, CW_OPERAND_LIMIT), &value);
    if (!value)
        return CW_NEVER;
    const cw_operand condition = cw_program_operand(program, holder, CW_OPERAND_CONDITION);
    if (cw_kind_is_memory(condition.kind))
        return CW_PERHAPS;
    const bool is_negative = !cw_operand_count(condition, &value);
    const bool runs = holder->type == &cw_switch_node ? !is_negative && value == body
                                                      : (value != 0) == (body == 0);
    return runs ? CW_ALWAYS : CW_NEVER;
}

cw_certainty cw_node_certainty(const cw_program *program, const cw_graph_node *node) {
    cw_certainty least = cw_node_can_run(program, node) ? CW_ALWAYS : CW_NEVER;
    for (; node->in_body; node = cw_program_parent(program, node)) {
        const cw_graph_node *parent = cw_program_parent(program, node);
        const cw_certainty own =
            parent->type->conditional ? body_certainty(program, parent, node->body) : CW_ALWAYS;
        least = own < least ? own : least;
    }
    return least;
}

static bool is_input(const cw_operand *operand) {
    return operand && operand->kind == CW_VALUE_INPUT;
}

static bool is_switched_by_inputs(const cw_program *program, const cw_graph_node *node) {
    for (; node; node = cw_program_parent(program, node))
        if (is_input(node->enabled) ||
            (node->type->conditional && is_input(&node->operands[CW_OPERAND_CONDITION])) ||
            (node->type == &cw_while_node && is_input(&node->operands[CW_OPERAND_LIMIT])))
            return true;
    return false;
}

/* ---- Nodes ---- */

/* Values that do not fit a node are left to the launch, which refuses them with a better message.
 */
static bool has_fitting_values(const cw_program *program, const cw_graph_node *node) {
    cw_status status = CW_OK;
    cw_error_keep(true);
    for (size_t i = 0; i < cw_node_value_count(node) && status == CW_OK; i++)
        if (cw_operand_needs_binding(cw_node_value(node, i)))
            status = cw_operand_check_binding(program, *cw_node_value(node, i));
    cw_error_keep(false);
    return status == CW_OK;
}

static cw_status check_node(cw_check_pass *pass, cw_node id) {
    const cw_program *program = pass->program;
    const cw_graph_node *node = cw_program_node(program, id);
    pass->node = node;
    pass->runs = cw_node_certainty(program, node);
    pass->reported = program->serial ? &pass->checks->nodes[id].reported
                                     : &cw_kernel_node_function(node)->analysis->checks->reported;
    if (pass->runs == CW_NEVER ||
        (pass->time == CW_AT_INSTANTIATION && is_switched_by_inputs(program, node)))
        return CW_OK;
    CW_TRY(cw_check_types(pass));
    return node->type == &cw_kernel_node && has_fitting_values(program, node)
               ? cw_check_kernel(pass)
               : CW_OK;
}

static cw_status check_all_nodes(cw_check_pass *pass) {
    pass->checks->watched.count = 0;
    if (pass->time != CW_AT_INSTANTIATION)
        CW_TRY(cw_constants_list_writes(pass));
    for (cw_node id = 1; id <= pass->program->nodes.count; id++)
        CW_TRY(check_node(pass, id));
    return CW_OK;
}

/* The condition of a stale node may now select other nodes inside it. */
static cw_status check_changed_nodes(cw_check_pass *pass, cw_changes changes) {
    const cw_program *program = pass->program;
    cw_checks *checks = pass->checks;
    bool has_new_constants = cw_constants_changed(checks);
    for (size_t i = 0; i < changes.stale_count; i++) {
        const cw_node first = changes.stale[i];
        for (cw_node id = first; id < cw_program_next_in_scope(program, first); id++) {
            has_new_constants |= checks->nodes[id].gives_constants;
            CW_TRY(check_node(pass, id));
        }
    }
    if (!has_new_constants)
        return CW_OK;
    checks->watched.count = 0;
    for (cw_node id = 1; id <= program->nodes.count; id++)
        if (checks->nodes[id].reads_constants)
            CW_TRY(check_node(pass, id));
    return CW_OK;
}

/* ---- Inputs ---- */

static void mark_used(const cw_operand *operands, size_t count, bool *is_used) {
    for (size_t i = 0; i < count; i++)
        if (operands[i].kind == CW_VALUE_INPUT)
            is_used[operands[i].as.input->index] = true;
}

static cw_status check_inputs(cw_check_pass *pass) {
    const cw_program *program = pass->program;
    bool *is_used = calloc(program->inputs.count + 1, sizeof *is_used);
    if (!is_used)
        return cw_fail_memory();
    for (size_t i = 0; i < program->nodes.count; i++) {
        const cw_graph_node *node = program->nodes.items[i];
        for (size_t k = 0; k < cw_node_value_count(node); k++)
            mark_used(cw_node_value(node, k), 1, is_used);
        mark_used(node->enabled, node->enabled != NULL, is_used);
    }
    for (size_t i = 0; i < program->locals.count; i++)
        mark_used(program->locals.items[i]->counts, program->locals.items[i]->count_count, is_used);
    for (size_t i = program->inputs.count; i-- > 0;) {
        const cw_derivation *derivation = program->inputs.items[i]->derivation;
        if (derivation && is_used[i])
            mark_used(derivation->args, derivation->arg_count, is_used);
    }

    cw_status status = CW_OK;
    for (size_t i = 0; i < program->inputs.count && status == CW_OK; i++) {
        if (is_used[i] || program->inputs.items[i]->derivation)
            continue;
        cw_reported none = {0};
        pass->node = NULL;
        pass->reported = &none;
        status = cw_report(pass, (cw_mistake){0},
                           "no node uses input '%.200s', so setting it does nothing. Pass the "
                           "value that cw_graph_add_input returned to a node.",
                           program->inputs.items[i]->name);
        pass->reported = NULL;
    }
    free(is_used);
    return status;
}

/* ---- Passes ---- */

static cw_status finish(cw_check_pass *pass, cw_status status) {
    if (pass->error)
        status = cw_fail(CW_E_MISMATCH, "%s", pass->error);
    free(pass->error);
    cw_vec_free(&pass->unwritten);
    return status;
}

static cw_status check_program(cw_checks *checks, const cw_program *program, cw_check_time time,
                               cw_findings *out) {
    cw_check_pass pass = {program, checks, time, .findings = out};
    checks->nodes = calloc(program->nodes.count + 1, sizeof *checks->nodes);
    if (!checks->nodes)
        return cw_fail_memory();
    const cw_status status = check_all_nodes(&pass);
    return finish(&pass, status == CW_OK ? check_inputs(&pass) : status);
}

cw_status cw_check_instantiation(cw_checks *checks, const cw_program *program, cw_findings *out) {
    return check_program(checks, program, CW_AT_INSTANTIATION, out);
}

cw_status cw_check_launch(cw_checks *checks, const cw_program *program, cw_changes changes,
                          cw_findings *out) {
    cw_check_pass pass = {program, checks, CW_AT_LAUNCH, .findings = out};
    if (changes.was_reloaded)
        memset(checks->nodes, 0, (program->nodes.count + 1) * sizeof *checks->nodes);
    const bool checks_all =
        !checks->is_current || changes.was_reloaded || changes.has_other_variables;
    const cw_status status =
        finish(&pass, checks_all ? check_all_nodes(&pass) : check_changed_nodes(&pass, changes));
    checks->is_current = status == CW_OK;
    return status;
}

cw_status cw_check_direct_launch(cw_checks *checks, const cw_program *program, cw_findings *out) {
    cw_check_pass pass = {program, checks, CW_AT_LAUNCH, .findings = out};
    if (!checks->nodes)
        checks->nodes = calloc(2, sizeof *checks->nodes);
    return checks->nodes ? finish(&pass, check_all_nodes(&pass)) : cw_fail_memory();
}

void cw_checks_free(cw_checks *checks) {
    free(checks->nodes);
    cw_vec_free(&checks->writes);
    cw_vec_free(&checks->watched);
    cw_launch_values_free(&checks->values);
    cw_vec_free(&checks->bounds);
}

static cw_status check_graph(const cw_graph *graph, cw_findings *out) {
    CW_LOCK_CODE(graph->program.context);
    CW_LOCK(&graph->lock);
    cw_checks checks = {0};
    const cw_status status = check_program(&checks, &graph->program, CW_ON_REQUEST, out);
    cw_checks_free(&checks);
    return status;
}

cw_status cw_graph_check(const cw_graph *graph, const cw_exec_desc *desc) {
    CW_ENTER();
    CW_REQUIRE(graph);
    cw_exec_desc d;
    CW_TRY(cw_exec_desc_import(desc, &d));
    const cw_context *context = graph->program.context;
    if (!cw_context_wants_checks(context))
        return CW_OK;
    cw_findings findings = {0};
    const cw_status status = check_graph(graph, &findings);
    cw_findings_log(&findings, context, graph);
    return cw_graph_prefix_error(status, graph);
}
