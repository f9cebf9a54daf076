/* Profiled launches. A kernel on each side of a node reads the device's clock: events would do, but
 * a body cannot hold them. */
#include "debug/instrument.h"
#include "debug/profile.h"
#include "driver/allocation.h"
#include "driver/transfer.h"

enum { SPANS_FOR_LOOPS = 1 << 18 };

/* What the device keeps for each node. The first is for all the nodes in loops. */
typedef struct tally {
    uint64_t start;
    uint64_t count;
} tally;

typedef struct profiler {
    cw_instrument instrument;
    cw_allocation *memory; /* the tallies, a span for each node, and then the spans made in loops */
    size_t spans_at;
    size_t loop_room;
    const char *name;
    cw_profile **profile;
} profiler;

static bool is_in_loop(const cw_program *program, const cw_graph_node *node) {
    while ((node = cw_program_parent(program, node)) && node->type != &cw_while_node)
        ;
    return node;
}

static cw_status prepare(cw_instrument *self) {
    profiler *p = (profiler *)self;
    const size_t count = self->program->nodes.count;
    p->loop_room = cw_program_may_have(self->program, CW_NODE_WHILE) ? SPANS_FOR_LOOPS : 0;
    p->spans_at = (1 + count) * sizeof(tally);
    const size_t size = p->spans_at + (count + p->loop_room) * sizeof(cw_timing);
    CW_TRY(cw_allocation_create(self->program->context, CW_MEMORY_DEVICE, size, &p->memory));
    return cw_fill_with_zeros(self->program->context, p->memory->address, size);
}

static cw_status fill_step(void *state, bool after, cw_step_data *data, cw_step *step) {
    const profiler *p = state;
    const cw_program *program = p->instrument.program;
    const cw_node id = step->node;
    const bool repeats = is_in_loop(program, cw_program_node(program, id));
    const uint64_t base = p->memory->address;
    const cw_timestamp_args args = {
        .start = base + id * sizeof(tally) + offsetof(tally, start),
        .count = base + (repeats ? 0 : id) * sizeof(tally) + offsetof(tally, count),
        .spans = base + p->spans_at + (repeats ? program->nodes.count : id - 1) * sizeof(cw_timing),
        .room = repeats ? p->loop_room : 1,
        .node = id,
        .after = after};
    return cw_step_set_builtin(data, step, CW_BUILTIN_TIMESTAMP, &args, sizeof args);
}

static cw_status conclude(cw_instrument *self, const cw_resource_use *uses, size_t use_count,
                          cw_status of_wait) {
    (void)uses;
    (void)use_count;
    profiler *p = (profiler *)self;
    CW_TRY(of_wait);
    tally loops = {0};
    CW_TRY(cw_download(self->program->context, &loops, p->memory->address, sizeof loops));
    const size_t kept = loops.count < p->loop_room ? loops.count : p->loop_room;
    const size_t count = self->program->nodes.count + kept;
    cw_timing *spans = calloc(count + 1, sizeof *spans);
    if (!spans)
        return cw_fail_memory();
    cw_status status = cw_download(self->program->context, spans, p->memory->address + p->spans_at,
                                   count * sizeof *spans);
    if (status == CW_OK)
        status =
            cw_profile_create(self->program, p->name, spans, count, loops.count - kept, p->profile);
    free(spans);
    for (cw_node id = 1; status == CW_OK && id <= self->program->nodes.count; id++) {
        const cw_group *group = cw_lowering_group_of(self->lowering, id);
        if (group && group->node == id)
            status = cw_profile_note_fused(*p->profile, id, group->name);
    }
    return status;
}

static void destroy_profiler(cw_object *object) {
    cw_release(((profiler *)object)->memory);
}

cw_status cw_profiler_create(const cw_program *program, const char *name, cw_profile **profile,
                             cw_instrument **out) {
    profiler *p = cw_object_create(sizeof *p, destroy_profiler);
    if (!p)
        return cw_fail_memory();
    p->name = name;
    p->profile = profile;
    cw_instrument *self = *out = &p->instrument;
    self->program = program;
    self->prepare = prepare;
    self->steps = (cw_instrumentation){.fill_step = fill_step, .state = p};
    self->conclude = conclude;
    return CW_OK;
}
