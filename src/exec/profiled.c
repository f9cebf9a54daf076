/* Profiled launches. A kernel on each side of a node reads the device's clock: events would do, but
 * a body cannot hold them. */
#include "base/entry.h"
#include "driver/nvtx.h"
#include "exec/exec.h"
#include "view/profile.h"

enum { SPANS_FOR_LOOPS = 1 << 18 };

typedef struct profiler {
    cw_probe probe;
    cw_buffer *memory; /* the count of spans, the latest start of each node, and then the spans */
    size_t spans_at;
    size_t room;
    cw_profile *profile;
} profiler;

static cw_status prepare(cw_probe *probe, cw_exec *exec) {
    profiler *p = (profiler *)probe;
    const size_t count = exec->program.nodes.count;
    p->room = count;
    for (size_t i = 0; i < count; i++)
        if (exec->program.nodes.items[i]->type == &cw_while_node)
            p->room = count + SPANS_FOR_LOOPS;
    p->spans_at = (1 + count) * sizeof(uint64_t);
    return cw_buffer_make(exec->context, p->spans_at + p->room * sizeof(cw_span), 0, &p->memory);
}

static cw_status emit(cw_probe *probe, cw_lowering *l, bool after) {
    const profiler *p = (profiler *)probe;
    const uint64_t base = p->memory->address;
    cw_stamp stamp = {.start = base + l->id * sizeof(uint64_t),
                      .count = base,
                      .spans = base + p->spans_at,
                      .room = p->room,
                      .node = l->id,
                      .after = after};
    return cw_lower_builtin(l, CW_BUILTIN_STAMP, &stamp, 1, 1, 1);
}

/* A kernel that writes astray may have hit the log. */
static cw_status check_spans(const cw_span *spans, size_t count, const cw_program *program) {
    for (size_t i = 0; i < count; i++)
        if (!spans[i].node || spans[i].node > program->nodes.count)
            return cw_fail(CW_E_STRAY_WRITE,
                           "some node wrote over the profile; a checked launch may tell which");
    return CW_OK;
}

static cw_status conclude(cw_probe *probe, cw_exec *exec, cw_status of_wait) {
    profiler *p = (profiler *)probe;
    CW_TRY(of_wait);
    uint64_t made = 0;
    CW_TRY(cw_buffer_read(p->memory, 0, &made, sizeof made));
    const size_t count = made < p->room ? made : p->room;
    cw_span *spans = calloc(count + 1, sizeof *spans);
    if (!spans)
        return cw_fail_memory();
    cw_status status = cw_buffer_read(p->memory, p->spans_at, spans, count * sizeof *spans);
    if (status == CW_OK)
        status = check_spans(spans, count, &exec->program);
    if (status == CW_OK)
        status = cw_profile_create(&exec->program, exec->graph->name, spans, count, made - count,
                                   &p->profile);
    free(spans);
    return status;
}

cw_status cw_exec_profile(cw_exec *exec, cw_stream *stream, cw_profile **out) {
    CW_ENTER_CREATE(out);
    CW_REQUIRE(exec);
    CW_NVTX_RANGE("profile", exec->graph->name);
    CW_USE_DEVICE(exec->context);
    profiler p = {.probe = {.prepare = prepare, .emit = emit, .conclude = conclude}};
    const cw_status status = cw_exec_launch_with(exec, stream, &p.probe, NULL);
    cw_release(p.memory);
    return CW_PUBLISH(status, p.profile, out);
}
