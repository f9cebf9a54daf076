/* Checked launches. A kernel before each node saves the checked memory and fills the guard regions
 * with a pattern. One after the node looks for changes that the node was not allowed to make. */
#include "debug/checked_regions.h"
#include "debug/instrument.h"
#include "driver/allocation.h"
#include "driver/api.h"
#include "driver/transfer.h"
#include "module/analysis.h"

enum { BODY, ZONE_BEFORE, ZONE_AFTER, REGIONS_PER_AREA };

typedef struct checker {
    cw_instrument instrument;
    cw_buffer_list buffers; /* all of the user's */
    uint32_t *activities;   /* of each, before the launch */
    cw_checked_regions list;
    uint64_t largest;      /* of the regions */
    cw_allocation *marker; /* pinned, so that it can be read after a crash */
    cw_region *regions;    /* the host's copy */
    cw_label *unguarded;

    cw_allocation *memory; /* the regions, and then these */
    size_t allowed_at;
    size_t saved_at;
} checker;

static size_t region_count(const checker *c) {
    return REGIONS_PER_AREA * c->list.areas.count;
}

/* Launches that are still queued would change watched memory. */
static cw_status begin(cw_instrument *self) {
    checker *c = (checker *)self;
    CW_TRY(cw_context_list_buffers(self->program->context, &c->buffers));
    c->activities = calloc(c->buffers.count + 1, sizeof *c->activities);
    if (!c->activities)
        return cw_fail_memory();
    for (size_t i = 0; i < c->buffers.count; i++) {
        c->activities[i] = cw_hazards_activity(&c->buffers.items[i]->usage->hazards);
        CW_TRY(cw_buffer_wait(c->buffers.items[i]));
    }
    return CW_OK;
}

/* The caller's own memory may be where kernels cannot read it. If it is not what it was said to
 * be, a node that needs it to be says so. */
static cw_status drop_if_out_of_reach(const cw_program *program, cw_checked_area *area) {
    const unsigned kind = cw_operand_bind(program, area->memory).kind;
    if (kind != CW_VALUE_DEVICE && kind != CW_VALUE_HOST)
        return CW_OK;
    cw_memory_info allocation;
    const cw_status status = cw_memory_query(program->context, kind, area->watched, &allocation);
    if (status != CW_OK && status != CW_E_INVALID && status != CW_E_MISMATCH)
        return status;
    if (status != CW_OK || allocation.memory_kind == CW_MEMORY_PAGEABLE || allocation.foreign)
        area->watched.end = area->watched.begin;
    return CW_OK;
}

static cw_status prepare(cw_instrument *self) {
    checker *c = (checker *)self;
    CW_TRY(cw_checked_regions_make(&c->list, self->program, &c->buffers));
    c->regions = calloc(region_count(c) + 1, sizeof *c->regions);
    if (!c->regions)
        return cw_fail_memory();
    c->allowed_at = region_count(c) * sizeof(cw_region);
    c->saved_at = c->allowed_at + c->list.allowed.count * sizeof(cw_range);
    size_t total = c->saved_at;
    c->largest = CW_GUARD_SIZE;
    for (size_t i = 0; i < c->list.areas.count; i++) {
        cw_checked_area *area = &c->list.areas.items[i];
        CW_TRY(drop_if_out_of_reach(self->program, area));
        const uint64_t size = area->watched.end - area->watched.begin;
        total += size;
        c->largest = size > c->largest ? size : c->largest;
    }
    cw_context *context = self->program->context;
    CW_TRY_AT(cw_allocation_create(context, CW_MEMORY_DEVICE, total + 1, &c->memory),
              "a checked launch needs a copy of the memory that it checks");
    CW_TRY(cw_allocation_create(context, CW_MEMORY_PINNED, sizeof(cw_node), &c->marker));
    *(cw_node *)cw_allocation_data(c->marker) = 0;
    return CW_OK;
}

static cw_status fill_step(void *state, bool after, cw_step_data *data, cw_step *step) {
    enum { THREADS = 256, BYTES_PER_BLOCK = 16 * THREADS, MAX_BLOCKS = 512, MAX_ROWS = 128 };
    const checker *c = state;
    const cw_node id = step->node;
    const size_t *ends = c->list.ends;
    const bool checks = cw_node_runs_user_code(cw_program_node(c->instrument.program, id));
    const cw_check_writes_args args = {.marker = c->marker->address,
                                       .regions = c->memory->address,
                                       .region_count = checks ? region_count(c) : 0,
                                       .allowed = c->memory->address + c->allowed_at +
                                                  ends[id - 1] * sizeof(cw_range),
                                       .allowed_count = ends[id] - ends[id - 1],
                                       .node = id,
                                       .after = after};
    CW_TRY(cw_step_set_builtin(data, step, CW_BUILTIN_CHECK_WRITES, &args, sizeof args));
    const uint64_t blocks = args.region_count ? c->largest / BYTES_PER_BLOCK : 1;
    cw_kernel_step *kernel = &step->as.kernel;
    kernel->grid[0] = blocks < MAX_BLOCKS ? (uint32_t)blocks : MAX_BLOCKS;
    kernel->grid[1] = args.region_count < MAX_ROWS ? (uint32_t)args.region_count + 1 : MAX_ROWS;
    kernel->block[0] = THREADS;
    return CW_OK;
}

static cw_region region_of(const cw_checked_area *area, uint64_t address, cw_range planned) {
    return (cw_region){.address = address + (planned.begin - area->whole.begin),
                       .planned = planned.begin,
                       .size = planned.end - planned.begin,
                       .allocated_by = area->allocated_by,
                       .freed_by = area->freed_by,
                       .stray = {UINT64_MAX, 0}};
}

static cw_status arm(cw_instrument *self, const uint64_t *addresses) {
    checker *c = (checker *)self;
    uint64_t saved = c->memory->address + c->saved_at;
    for (size_t i = 0; i < c->list.areas.count; i++) {
        const cw_checked_area *area = &c->list.areas.items[i];
        cw_region *regions = c->regions + REGIONS_PER_AREA * i;
        const cw_operand memory = cw_operand_bind(self->program, area->memory);
        const uint64_t address =
            cw_kind_is_local(memory.kind) ? addresses[memory.as.local->index] : area->whole.begin;
        regions[BODY] = region_of(area, address, area->watched);
        regions[BODY].saved = saved;
        saved += regions[BODY].size;
        if (area->guarded) {
            regions[ZONE_BEFORE] = region_of(
                area, address, cw_range_at(area->whole.begin - CW_GUARD_SIZE, CW_GUARD_SIZE));
            regions[ZONE_AFTER] =
                region_of(area, address, cw_range_at(area->whole.end, CW_GUARD_SIZE));
        }
        if (area->named && memory.kind == CW_VALUE_BUFFER && !memory.as.buffer->guard &&
            !memory.as.buffer->is_shared)
            *c->unguarded = cw_label_memory(area->memory);
    }
    CW_TRY(cw_upload(self->program->context, c->memory->address, c->regions, c->allowed_at));
    return cw_upload(self->program->context, c->memory->address + c->allowed_at,
                     c->list.allowed.items, c->saved_at - c->allowed_at);
}

/* Whether another thread or process may have used the area, so that a change there proves nothing.
 */
static bool was_shared(const checker *c, const cw_checked_area *area, const cw_resource_use *uses,
                       size_t use_count) {
    for (size_t i = 0; i < c->buffers.count; i++) {
        cw_buffer *buffer = c->buffers.items[i];
        if (!cw_ranges_overlap(cw_range_at(buffer->address, buffer->size), area->whole))
            continue;
        uint32_t expected = c->activities[i];
        for (size_t k = 0; k < use_count; k++)
            expected += uses[k].hazards == &buffer->usage->hazards;
        return buffer->is_shared || cw_hazards_activity(&buffer->usage->hazards) != expected;
    }
    return false;
}

/* Of one node's stray writes, an overrun explains the most. */
static bool is_more_telling(const cw_region *a, const cw_region *b) {
    return a->writer != b->writer ? a->writer < b->writer : !a->saved && b->saved;
}

static cw_status report(checker *c, const cw_resource_use *uses, size_t use_count) {
    const cw_program *program = c->instrument.program;
    const cw_region *worst = NULL;
    const cw_checked_area *where = NULL;
    for (size_t i = 0; i < region_count(c); i++) {
        const cw_region *region = &c->regions[i];
        const cw_checked_area *area = &c->list.areas.items[i / REGIONS_PER_AREA];
        if (!region->writer || region->writer > program->nodes.count ||
            (worst && !is_more_telling(region, worst)) ||
            (region->saved && was_shared(c, area, uses, use_count)))
            continue;
        worst = region;
        where = area;
    }
    if (!worst)
        return CW_OK;
    const uint64_t address = worst->address - (worst->planned - where->whole.begin);
    c->instrument.stray = (cw_stray_write){
        worst->writer, cw_range_at(address, where->whole.end - where->whole.begin)};
    return cw_fail_stray_write(
        program, worst->writer, where,
        (cw_range){worst->planned + worst->stray.begin, worst->planned + worst->stray.end});
}

/* The hint about recursion can now be about the node that crashed, and no other. */
static void restate_fault(const cw_graph_node *node) {
    const cw_function *function =
        node->type == &cw_kernel_node ? cw_kernel_node_function(node) : NULL;
    const bool is_recursive = function && function->analysis->summary.is_recursive;
    cw_driver_note_recursion(is_recursive ? function->short_name : "");
    (void)cw_driver_fail(cw_cuda.fault, "the launch");
}

static cw_status conclude(cw_instrument *self, const cw_resource_use *uses, size_t use_count,
                          cw_status of_wait) {
    checker *c = (checker *)self;
    const cw_node running = *(volatile cw_node *)cw_allocation_data(c->marker);
    if (of_wait == CW_E_FAULT && running && running <= self->program->nodes.count) {
        restate_fault(cw_program_node(self->program, running));
        cw_explain_crash(self->program, running);
    }
    CW_TRY(of_wait);
    CW_TRY(cw_download(self->program->context, c->regions, c->memory->address, c->allowed_at));
    return report(c, uses, use_count);
}

static void destroy_checker(cw_object *object) {
    checker *c = (checker *)object;
    cw_release(c->memory);
    cw_release(c->marker);
    free(c->regions);
    cw_checked_regions_free(&c->list);
    free(c->activities);
    for (size_t i = 0; i < c->buffers.count; i++)
        cw_release(c->buffers.items[i]);
    cw_vec_free(&c->buffers);
}

cw_status cw_checker_create(const cw_program *program, cw_label *unguarded, cw_instrument **out) {
    checker *c = cw_object_create(sizeof *c, destroy_checker);
    if (!c)
        return cw_fail_memory();
    c->unguarded = unguarded;
    cw_instrument *self = *out = &c->instrument;
    self->program = program;
    self->begin = begin;
    self->prepare = prepare;
    self->steps = (cw_instrumentation){true, CW_GUARD_SIZE, fill_step, c};
    self->arm = arm;
    self->conclude = conclude;
    return CW_OK;
}
