/* cw_launch: a program of one kernel node, queued with no CUgraph unless it is checked, captured
 * or contained. */
#include "base/entry.h"
#include "check/check.h"
#include "driver/nvtx.h"
#include "exec/launch_params.h"
#include "exec/submit.h"
#include "graph/graph.h"
#include "graph/label.h"
#include "graph/recognize.h"
#include "module/warnings.h"

/* The arrays that a launch fills. Each stream keeps one set, which spares most launches five
 * allocations. */
typedef struct launch_memory {
    cw_object object;
    cw_step_data data;
    cw_launch_params params;
    cw_resource_set resources;
    cw_checks checks;
} launch_memory;

static void destroy_memory(cw_object *object) {
    launch_memory *memory = (launch_memory *)object;
    cw_step_data_free(&memory->data);
    cw_launch_params_free(&memory->params);
    cw_resource_set_free(&memory->resources);
    cw_checks_free(&memory->checks);
}

/* A planning-only context has no stream. */
static launch_memory *take_memory(cw_stream *keeper) {
    launch_memory *memory = keeper ? atomic_exchange(&keeper->launch_memory, NULL) : NULL;
    return memory ? memory : cw_object_create(sizeof *memory, destroy_memory);
}

static void return_memory(cw_stream *keeper, launch_memory *memory) {
    memory->data.words.count = 0;
    memory->params.function = NULL; /* it may be unloaded */
    cw_resource_set_clear(&memory->resources);
    cw_release(keeper ? atomic_exchange(&keeper->launch_memory, memory) : memory);
}

typedef struct direct_launch {
    cw_program program;
    cw_recognition recognition;
    cw_context_scope scope; /* entered once, so that this cannot fail after the kernel is queued */
    launch_memory *memory;
    cw_submitted submitted; /* all zeros if nothing was queued */
    cw_findings findings;
    bool is_captured;
    bool is_contained;
} direct_launch;

static cw_status queue_kernel(void *params, cw_submission *submission) {
    submission->cost += CW_COST_CALL;
    return cw_launch_params_queue(params, submission->stream->handle);
}

static cw_status submit_node(direct_launch *launch, const cw_graph_node *node, cw_stream *stream) {
    const cw_program *program = &launch->program;
    launch_memory *memory = launch->memory;
    cw_locator locator;
    locator.program = program;
    locator.known_count = 0;
    cw_step step = {.enabled = true};
    CW_TRY(cw_lower_kernel(&locator, node, &memory->data, &step));
    if (step.idle)
        return CW_OK;
    CW_TRY(cw_launch_params_fill(&memory->params, program->context, &step.as.kernel,
                                 cw_step_words(&memory->data, &step)));
    CW_TRY(cw_recognize(program, &launch->recognition));
    launch->program.recognition = &launch->recognition;
    CW_TRY(cw_resource_set_add(&memory->resources, program, node, NULL, false));
    cw_resource_set_seal(&memory->resources);
    const cw_work work = {
        .resources = &memory->resources, .queue = queue_kernel, .data = &memory->params};
    return cw_submit(&work, stream, &launch->submitted);
}

static cw_status submit(direct_launch *launch, const cw_kernel_desc *desc, cw_stream *stream) {
    cw_program *program = &launch->program;
    CW_LOCK_CODE(program->context);
    CW_TRY(cw_program_add_node(program, &cw_kernel_node, desc));
    const cw_graph_node *node = program->nodes.items[0];
    if (cw_context_wants_checks(program->context))
        CW_TRY(cw_check_direct_launch(&launch->memory->checks, program, &launch->findings));
    launch->is_contained = cw_node_is_contained(node);
    if (program->context->checked) /* see run_as_graph */
        return CW_OK;

    CW_TRY(cw_context_enter(program->context, &launch->scope));
    CW_TRY(cw_stream_choose(program->context, &stream, &launch->is_captured));
    if (launch->is_captured && launch->is_contained)
        return cw_fail(
            CW_E_UNSUPPORTED,
            "kernel %s: cw_launch cannot report contained faults while the stream is being "
            "captured; put the kernel in a graph, and launch its exec on the stream instead",
            cw_label_node_name(node).text);
    if (!launch->is_captured && !launch->is_contained && cw_node_is_enabled(program, node))
        CW_TRY_AT(submit_node(launch, node, stream), "kernel %s", cw_label_node_name(node).text);
    return CW_OK;
}

static cw_status run_as_graph(cw_context *context, const cw_kernel_desc *desc, cw_stream *stream,
                              bool waits) {
    cw_graph *graph;
    cw_exec *exec = NULL;
    CW_TRY(cw_graph_create(context, NULL, &graph));
    graph->skips_checks = true;
    cw_status status = cw_graph_add_kernel(graph, desc, NULL);
    if (status == CW_OK)
        status = cw_graph_instantiate(graph, NULL, &exec);
    if (status == CW_OK)
        status = cw_exec_launch(exec, stream, NULL);
    if (status == CW_OK && waits)
        status = cw_exec_wait(exec, 0);
    cw_release(exec);
    cw_release(graph);
    return status;
}

static cw_status run(direct_launch *launch, const cw_kernel_desc *desc, cw_stream *stream) {
    cw_context *context = launch->program.context;
    const cw_status status = submit(launch, desc, stream);
    if (launch->findings.items)
        cw_findings_log(&launch->findings, context, NULL);
    CW_TRY(status);
    if (context->checked || launch->is_captured || launch->is_contained)
        return run_as_graph(context, desc, stream, launch->is_contained);
    if (!launch->submitted.fence.stream)
        return CW_OK;
    cw_warn_of_unwritten_copies(launch->submitted.pending_warning);
    return cw_timeline_throttle(launch->submitted.fence, launch->submitted.cost);
}

cw_status cw_launch(const cw_kernel_desc *desc, cw_stream *stream) {
    CW_ENTER();
    CW_REQUIRE(desc);
    cw_kernel_desc d;
    CW_TRY(cw_import(cw_kernel_desc, use_count, &d, desc));
    if (!d.module)
        return cw_fail_null(".module");
    cw_context *context = d.module->context;
    CW_NVTX_RANGE("launch", d.kernel);
    cw_stream *keeper = stream && stream->context == context ? stream : context->stream;
    direct_launch launch = {.program.context = context, .memory = take_memory(keeper)};
    if (!launch.memory)
        return cw_fail_memory();
    const cw_status status = run(&launch, desc, stream);
    return_memory(keeper, launch.memory);
    cw_recognition_free(&launch.recognition);
    cw_program_free(&launch.program);
    cw_context_leave(&launch.scope);
    return status;
}
