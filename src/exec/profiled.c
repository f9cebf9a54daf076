/* Profiled launches. A kernel on each side of a node reads the device's clock: events would do, but
 * a body cannot hold them. */
#include "base/entry.h"
#include "debug/profile.h"
#include "driver/nvtx.h"
#include "exec/exec.h"

enum { SPANS_FOR_LOOPS = 1 << 18 };

/* What the device keeps for each node. The first is for all the nodes in loops. */
typedef struct tally {
    uint64_t start;
    uint64_t count;
} tally;

typedef struct profiler {
    cw_probe probe;
    cw_buffer *memory; /* the tallies, a span for each node, and then the spans made in loops */
    size_t spans_at;
    size_t loop_room;
    cw_profile *profile;
} profiler;

static bool is_in_loop(const cw_program *program, const cw_graph_node *node) {
    while ((node = cw_program_parent(program, node)) && node->type != &cw_while_node)
        ;
    return node;
}

static cw_status prepare(cw_probe *probe, cw_exec *exec) {
    profiler *p = (profiler *)probe;
    const size_t count = exec->program.nodes.count;
    p->loop_room = cw_program_may_have(&exec->program, CW_NODE_WHILE) ? SPANS_FOR_LOOPS : 0;
    p->spans_at = (1 + count) * sizeof(tally);
    return cw_buffer_make(exec->context, p->spans_at + (count + p->loop_room) * sizeof(cw_timing),
                          0, &p->memory);
}

static cw_status emit(cw_probe *probe, cw_lowering *l, bool after) {
    const profiler *p = (profiler *)probe;
    const bool repeats = is_in_loop(l->program, cw_program_node(l->program, l->id));
    const uint64_t base = p->memory->address;
    cw_stamp stamp = {.start = base + l->id * sizeof(tally) + offsetof(tally, start),
                      .count =
                          base + (repeats ? 0 : l->id) * sizeof(tally) + offsetof(tally, count),
                      .spans = base + p->spans_at +
                               (repeats ? l->program->nodes.count : l->id - 1) * sizeof(cw_timing),
                      .room = repeats ? p->loop_room : 1,
                      .node = l->id,
                      .after = after};
    return cw_lower_builtin(l, CW_BUILTIN_STAMP, &stamp, 1, 1, 1);
}

static cw_status conclude(cw_probe *probe, cw_exec *exec, cw_status of_wait) {
    profiler *p = (profiler *)probe;
    CW_TRY(of_wait);
    tally loops = {0};
    CW_TRY(cw_buffer_read(p->memory, 0, &loops, sizeof loops));
    const size_t kept = loops.count < p->loop_room ? loops.count : p->loop_room;
    const size_t count = exec->program.nodes.count + kept;
    cw_timing *spans = calloc(count + 1, sizeof *spans);
    if (!spans)
        return cw_fail_memory();
    cw_status status = cw_buffer_read(p->memory, p->spans_at, spans, count * sizeof *spans);
    if (status == CW_OK)
        status = cw_profile_create(&exec->program, exec->graph->name, spans, count,
                                   loops.count - kept, &p->profile);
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
