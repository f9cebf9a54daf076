/* cw_launch: a program of one kernel node, queued with no CUgraph. */
#include "base/entry.h"
#include "driver/nvtx.h"
#include "exec/call.h"
#include "exec/footprint.h"
#include "module/warnings.h"

typedef struct direct_launch {
    cw_program program;
    cw_context_scope scope; /* entered once, so that this cannot fail after the kernel is queued */
    cw_call call;
    cw_footprint footprint;
    cw_fence fence; /* all zeros if nothing was queued */
    uint64_t cost;
} direct_launch;

static cw_status queue_kernel(direct_launch *launch, cw_stream *stream, cw_submission *submission) {
    CW_TRY(cw_footprint_begin(&launch->footprint, stream, submission));
    submission->cost += CW_COST_CALL;
    return cw_call_launch(&launch->call, stream->handle);
}

static cw_status submit(direct_launch *launch, const cw_kernel_desc *desc, cw_stream *stream) {
    cw_program *program = &launch->program;
    CW_LOCK_CODE(program->context);
    CW_TRY(cw_program_add_node(program, &cw_kernel_node, desc));
    const cw_graph_node *node = program->nodes.items[0];

    CW_TRY(cw_context_enter(program->context, &launch->scope));
    CW_TRY(cw_stream_choose(program->context, &stream));
    if (!cw_node_is_on(program, node))
        return CW_OK;
    CW_TRY_AT(
        cw_call_prepare(&launch->call, program, node, &(cw_locator){.context = program->context}),
        "kernel %s", node->name);
    if (launch->call.empty)
        return CW_OK;
    CW_TRY(cw_footprint_add(&launch->footprint, program, node, NULL));
    cw_footprint_seal(&launch->footprint);

    cw_timeline_begin(stream, launch->footprint.signature);
    cw_submission submission;
    const cw_status status = queue_kernel(launch, stream, &submission);
    launch->fence = cw_submission_end(&submission);
    launch->cost = submission.cost;
    if (status != CW_OK)
        cw_timeline_abandon(launch->fence);
    CW_TRY_AT(status, "kernel %s", node->name);
    return CW_OK;
}

static cw_status run(direct_launch *launch, const cw_kernel_desc *desc, cw_stream *stream) {
    CW_TRY(submit(launch, desc, stream));
    if (!launch->fence.stream)
        return CW_OK;
    cw_warn_of_unwritten_copies(cw_footprint_suspect(&launch->footprint));
    return cw_timeline_throttle(launch->fence, launch->cost);
}

static cw_status run_as_graph(cw_context *context, const cw_kernel_desc *desc, cw_stream *stream) {
    cw_graph *graph;
    cw_exec *exec = NULL;
    CW_TRY(cw_graph_create(context, NULL, &graph));
    cw_status status = cw_graph_add_kernel(graph, desc, NULL);
    if (status == CW_OK)
        status = cw_graph_instantiate(graph, NULL, &exec);
    if (status == CW_OK)
        status = cw_exec_launch(exec, stream, NULL);
    cw_release(exec);
    cw_release(graph);
    return status;
}

cw_status cw_launch(const cw_kernel_desc *desc, cw_stream *stream) {
    CW_ENTER();
    CW_REQUIRE(desc);
    cw_kernel_desc d;
    CW_TRY(cw_import(cw_kernel_desc, use_count, &d, desc));
    if (!d.module)
        return cw_fail_null(".module");
    if (d.module->context->checked)
        return run_as_graph(d.module->context, desc, stream);

    CW_NVTX_RANGE("launch", d.kernel);
    direct_launch launch = {.program.context = d.module->context};
    const cw_status status = run(&launch, desc, stream);
    cw_footprint_free(&launch.footprint);
    cw_call_free(&launch.call);
    cw_program_free(&launch.program);
    cw_context_leave(&launch.scope);
    return status;
}
