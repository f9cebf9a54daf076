/* Checked launches. A kernel before each node copies the watched memory and paints the guard zones,
 * and one after it looks for changes that the node had no right to make. */
#include "debug/checked_regions.h"
#include "exec/exec.h"
#include "graph/label.h"

enum { BODY, ZONE_BEFORE, ZONE_AFTER, REGIONS_A_SITE };

typedef struct checker {
    cw_probe probe;
    cw_buffer_list buffers; /* all of the user's */
    uint32_t *activities;   /* of each, before the launch */
    cw_checked_regions list;
    uint64_t largest;   /* of the regions */
    cw_scratch marker;  /* pinned, so that it can be read after a crash */
    cw_region *regions; /* the host's copy */
    cw_label unguarded; /* a buffer that has no guard zones, or "" */

    cw_buffer *memory; /* the regions, and then these */
    size_t allowed_at;
    size_t mirrors_at;
} checker;

static size_t region_count(const checker *c) {
    return REGIONS_A_SITE * c->list.sites.count;
}

/* Launches that are still queued would change watched memory. */
static cw_status begin(cw_probe *probe, cw_exec *exec) {
    checker *c = (checker *)probe;
    CW_TRY(cw_context_list_buffers(exec->context, &c->buffers));
    c->activities = calloc(c->buffers.count + 1, sizeof *c->activities);
    if (!c->activities)
        return cw_fail_memory();
    for (size_t i = 0; i < c->buffers.count; i++) {
        c->activities[i] = cw_hazards_activity(&c->buffers.items[i]->hazards);
        CW_TRY(cw_hazards_wait(&c->buffers.items[i]->hazards));
    }
    return CW_OK;
}

/* The caller's own memory may be where kernels cannot read it. If it is not what it was said to
 * be, a node that needs it to be says so. */
static cw_status drop_if_out_of_reach(const cw_program *program, cw_checked_memory *site) {
    const unsigned kind = cw_operand_bind(program, site->memory).kind;
    if (kind != CW_VALUE_DEVICE && kind != CW_VALUE_HOST)
        return CW_OK;
    cw_memory_info allocation;
    const cw_status status = cw_memory_query(program->context, kind, site->watched, &allocation);
    if (status != CW_OK && status != CW_E_INVALID && status != CW_E_MISMATCH)
        return status;
    if (status != CW_OK || allocation.memory_kind == CW_MEMORY_PAGEABLE || allocation.foreign)
        site->watched.end = site->watched.begin;
    return CW_OK;
}

static cw_status prepare(cw_probe *probe, cw_exec *exec) {
    checker *c = (checker *)probe;
    CW_TRY(cw_checked_regions_make(&c->list, &exec->program, &c->buffers));
    c->regions = calloc(region_count(c) + 1, sizeof *c->regions);
    if (!c->regions)
        return cw_fail_memory();
    c->allowed_at = region_count(c) * sizeof(cw_region);
    c->mirrors_at = c->allowed_at + c->list.allowed.count * sizeof(cw_range);
    size_t total = c->mirrors_at;
    c->largest = CW_GUARD_SIZE;
    for (size_t i = 0; i < c->list.sites.count; i++) {
        cw_checked_memory *site = &c->list.sites.items[i];
        CW_TRY(drop_if_out_of_reach(&exec->program, site));
        const uint64_t size = site->watched.end - site->watched.begin;
        total += size;
        c->largest = size > c->largest ? size : c->largest;
    }
    CW_TRY_AT(cw_buffer_make(exec->context, total + 1, 0, &c->memory),
              "a checked launch copies the memory that it watches");
    CW_TRY(cw_scratch_acquire(exec->context, sizeof(cw_node), &c->marker));
    *(cw_node *)c->marker.bytes = 0;
    return CW_OK;
}

static cw_status emit(cw_probe *probe, cw_lowering *l, bool after) {
    enum { THREADS = 256, BYTES_A_BLOCK = 16 * THREADS, MOST_BLOCKS = 512, MOST_ROWS = 128 };
    const checker *c = (checker *)probe;
    const size_t *ends = c->list.ends;
    const uint64_t base = c->memory->address;
    cw_watch watch = {.marker = (uintptr_t)c->marker.bytes,
                      .regions = base,
                      .region_count = cw_node_runs_user_code(cw_program_node(l->program, l->id))
                                          ? region_count(c)
                                          : 0,
                      .allowed = base + c->allowed_at + ends[l->id - 1] * sizeof(cw_range),
                      .allowed_count = ends[l->id] - ends[l->id - 1],
                      .node = l->id,
                      .after = after};
    const uint64_t blocks = watch.region_count ? c->largest / BYTES_A_BLOCK : 1;
    return cw_lower_builtin(
        l, CW_BUILTIN_WATCH, &watch, blocks < MOST_BLOCKS ? (uint32_t)blocks : MOST_BLOCKS,
        watch.region_count < MOST_ROWS ? (uint32_t)watch.region_count + 1 : MOST_ROWS, THREADS);
}

/* Where the site really begins. */
static uint64_t address_of(const cw_exec *exec, const cw_checked_memory *site) {
    const cw_operand memory = cw_operand_bind(&exec->program, site->memory);
    return cw_kind_is_local(memory.kind)
               ? exec->build->lowering.locator.locals[memory.as.local->index]
               : site->whole.begin;
}

static cw_region region_of(const cw_checked_memory *site, uint64_t address, cw_range planned) {
    return (cw_region){.address = address + (planned.begin - site->whole.begin),
                       .planned = planned.begin,
                       .size = planned.end - planned.begin,
                       .born = site->born,
                       .dead = site->dead,
                       .stray = {UINT64_MAX, 0}};
}

static cw_status arm(cw_probe *probe, cw_exec *exec) {
    checker *c = (checker *)probe;
    uint64_t mirror = c->memory->address + c->mirrors_at;
    for (size_t i = 0; i < c->list.sites.count; i++) {
        const cw_checked_memory *site = &c->list.sites.items[i];
        cw_region *regions = c->regions + REGIONS_A_SITE * i;
        const uint64_t address = address_of(exec, site);
        const cw_operand memory = cw_operand_bind(&exec->program, site->memory);
        regions[BODY] = region_of(site, address, site->watched);
        regions[BODY].mirror = mirror;
        mirror += regions[BODY].size;
        if (site->guarded) {
            regions[ZONE_BEFORE] = region_of(
                site, address, cw_range_at(site->whole.begin - CW_GUARD_SIZE, CW_GUARD_SIZE));
            regions[ZONE_AFTER] =
                region_of(site, address, cw_range_at(site->whole.end, CW_GUARD_SIZE));
        }
        if (site->named && memory.kind == CW_VALUE_BUFFER && !memory.as.buffer->guard)
            c->unguarded = cw_label_memory(site->memory);
    }
    CW_TRY(cw_buffer_write(c->memory, 0, c->regions, c->allowed_at));
    return cw_buffer_write(c->memory, c->allowed_at, c->list.allowed.items,
                           c->mirrors_at - c->allowed_at);
}

/* Whether another thread had the site in use, so that a change there proves nothing. */
static bool was_shared(const checker *c, const cw_exec *exec, const cw_checked_memory *site) {
    for (size_t i = 0; i < c->buffers.count; i++) {
        cw_buffer *buffer = c->buffers.items[i];
        if (!cw_ranges_overlap(cw_range_at(buffer->address, buffer->size), site->whole))
            continue;
        uint32_t expected = c->activities[i];
        for (size_t k = 0; k < exec->footprint.uses.count; k++)
            expected += exec->footprint.uses.items[k].hazards == &buffer->hazards;
        return cw_hazards_activity(&buffer->hazards) != expected;
    }
    return false;
}

/* Of one node's stray writes, an overrun explains the most. */
static bool is_more_telling(const cw_region *a, const cw_region *b) {
    return a->culprit != b->culprit ? a->culprit < b->culprit : !a->mirror && b->mirror;
}

static cw_status blame(const checker *c, const cw_exec *exec) {
    const cw_region *worst = NULL;
    const cw_checked_memory *where = NULL;
    for (size_t i = 0; i < region_count(c); i++) {
        const cw_region *region = &c->regions[i];
        const cw_checked_memory *site = &c->list.sites.items[i / REGIONS_A_SITE];
        if (!region->culprit || region->culprit > exec->program.nodes.count ||
            (worst && !is_more_telling(region, worst)) ||
            (region->mirror && was_shared(c, exec, site)))
            continue;
        worst = region;
        where = site;
    }
    if (!worst)
        return CW_OK;
    return cw_fail_stray_write(
        &exec->program, worst->culprit, where,
        (cw_range){worst->planned + worst->stray.begin, worst->planned + worst->stray.end});
}

static cw_status conclude(cw_probe *probe, cw_exec *exec, cw_status of_wait) {
    checker *c = (checker *)probe;
    const cw_node running = *(volatile cw_node *)c->marker.bytes;
    if (of_wait == CW_E_FAULT && running && running <= exec->program.nodes.count)
        cw_explain_crash(&exec->program, running);
    CW_TRY(of_wait);
    CW_TRY(cw_buffer_read(c->memory, 0, c->regions, c->allowed_at));
    return blame(c, exec);
}

static void free_checker(checker *c, cw_context *context) {
    cw_release(c->memory);
    cw_scratch_release(context, c->marker);
    free(c->regions);
    cw_checked_regions_free(&c->list);
    free(c->activities);
    for (size_t i = 0; i < c->buffers.count; i++)
        cw_release(c->buffers.items[i]);
    cw_vec_free(&c->buffers);
}

cw_status cw_exec_launch_checked(cw_exec *exec, cw_stream *stream, cw_ticket *out_ticket) {
    CW_IGNORE_CAPTURES();
    checker c = {.probe = {.checks = true,
                           .begin = begin,
                           .prepare = prepare,
                           .emit = emit,
                           .arm = arm,
                           .conclude = conclude}};
    const cw_status status = cw_exec_launch_with(exec, stream, &c.probe, out_ticket);
    free_checker(&c, exec->context);
    if (status == CW_OK && *c.unguarded.text && !atomic_exchange(&exec->warned_of_guards, true))
        cw_context_warn(exec->context,
                        "a checked launch cannot see writes past the ends of %s; create it with "
                        "CW_BUFFER_GUARDED, or set CW_CHECK=1",
                        c.unguarded.text);
    return status;
}
