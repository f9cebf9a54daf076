/* The mistakes that a kernel's slice shows. Each but one is reported only with a witness: a thread
 * that certainly makes it.
 *
 * Searching is slow, and most launches ask what an earlier one asked. So the checks run twice. The
 * first time they only hash their questions, and a function remembers the hashes that found
 * nothing.
 */
#include "base/map.h"
#include "check/pass.h"
#include "driver/buffer.h"

/* CUDA pads every allocation to a multiple of this. */
enum { ALLOCATION_PADDING = 256 };

/* docs/debugging.md states these limits. */
enum { MAX_FRUITLESS_SEARCHES = 4, LARGE_SLICE = 500, MAX_SLOW_CHECKS = 32 };

typedef struct kernel_check {
    cw_check_pass *pass;
    const cw_analysis *analysis;
    const cw_launch_values *values;
    bool is_trusted; /* the PTX may fail a call */

    const cw_ptx_bounds *bounds; /* NULL while it only hashes */
    uint64_t hash;
    size_t question_count;
    bool was_slow;
    bool must_ask_again; /* something was found, or was left to the launch */
} kernel_check;

/* The memory that a base leads to. */
typedef struct pointee {
    size_t base;
    const cw_operand *given;     /* not bound; NULL unless a node gives the address as memory */
    cw_operand memory;           /* the same, bound */
    const cw_variable *variable; /* the base itself, if it is one */
    const cw_usage *usage;       /* the buffer that an address in some bytes is in */

    bool has_size; /* that of the whole buffer, array, allocation or variable */
    uint64_t size;
    uint64_t offset; /* of the base within it */
} pointee;

static const cw_ptx_offsets nothing = {0, 0};

/* ---- Hashes ---- */

/* A hash may be in any of this many slots. */
enum { WAYS = 8 };

static _Atomic uint64_t *slot_of(cw_recent_hashes *hashes, uint64_t hash, uint64_t way) {
    return &hashes->slots[(hash + way % WAYS) % CW_COUNT_OF(hashes->slots)];
}

static bool is_remembered(cw_recent_hashes *hashes, uint64_t hash) {
    for (unsigned way = 0; way < WAYS; way++)
        if (*slot_of(hashes, hash, way) == hash)
            return true;
    return false;
}

/* If no slot is free, what the first holds picks one at random. */
static void remember(cw_recent_hashes *hashes, uint64_t hash) {
    uint64_t way = 0;
    while (way < WAYS && *slot_of(hashes, hash, way))
        way++;
    *slot_of(hashes, hash, way < WAYS ? way : (hash ^ *slot_of(hashes, hash, 0)) >> 32) = hash;
}

static void add_to_hash(kernel_check *k, const void *bytes, size_t size) {
    k->hash = (k->hash ^ cw_hash(bytes, size)) * 0x9e3779b97f4a7c15U;
    k->hash ^= k->hash >> 29;
}

/* ---- Searching ---- */

static bool exceeds(cw_ptx_offsets touched, cw_ptx_offsets allowed) {
    return touched.begin < touched.end &&
           (touched.begin < allowed.begin || touched.end > allowed.end);
}

static int64_t code_of(cw_mistake mistake, uint8_t access) {
    return (int64_t)mistake.index << 16 | mistake.kind << 8 | access;
}

/* Whether to search now. */
static bool ask(kernel_check *k, cw_mistake mistake, uint8_t access, cw_ptx_offsets allowed) {
    if (!cw_mistake_matters(k->pass, mistake))
        return false;
    if (k->bounds)
        return true;
    const int64_t question[] = {code_of(mistake, access), allowed.begin, allowed.end};
    add_to_hash(k, question, sizeof question);
    k->question_count++;
    return false;
}

/* Bounds that come from the type of a loaded index are as good as none. */
static cw_ptx_offsets widen_if_far(cw_ptx_offsets touched, cw_ptx_offsets allowed) {
    const bool is_far_below = touched.begin < INT32_MIN && allowed.begin != INT64_MIN;
    const bool is_far_above = touched.end > allowed.end + INT32_MAX;
    return is_far_below || is_far_above ? (cw_ptx_offsets){INT64_MIN, INT64_MAX} : touched;
}

/* The mistake's index is that of the base, and `access` is either a read or a write.
 *
 * Where addresses depend on memory, the bounds are loose whatever the values, and each search is
 * long and finds nothing. So launches give up on bounds that have led to that a few times. */
static cw_status find_access(kernel_check *k, cw_mistake mistake, uint8_t access,
                             cw_ptx_offsets allowed, cw_ptx_witness *out) {
    *out = (cw_ptx_witness){0};
    if (!ask(k, mistake, access, allowed))
        return CW_OK;
    const cw_ptx_bounds *bounds = &k->bounds[mistake.index];
    const cw_ptx_offsets touched = access == CW_PTX_READ ? bounds->read : bounds->written;
    if (!exceeds(touched, allowed))
        return CW_OK;

    const cw_ptx_offsets loose = widen_if_far(touched, allowed);
    const int64_t search[] = {code_of(mistake, access), loose.begin, loose.end};
    const uint64_t hash = cw_hash(search, sizeof search);
    cw_recent_hashes *fruitless = &k->analysis->checks->fruitless;
    uint64_t count = 0;
    while (count < MAX_FRUITLESS_SEARCHES && is_remembered(fruitless, hash + count))
        count++;
    if (count == MAX_FRUITLESS_SEARCHES && k->pass->time != CW_ON_REQUEST)
        return CW_OK;
    CW_TRY(cw_ptx_find_access(k->values->slice, &k->values->launch, mistake.index, access, allowed,
                              out));
    k->was_slow |= !out->found;
    if (!out->found && count < MAX_FRUITLESS_SEARCHES)
        remember(fruitless, hash + count);
    return CW_OK;
}

static bool is_bounded(const cw_ptx_witness *witness) {
    return witness->offsets.begin != INT64_MIN && witness->offsets.end != INT64_MAX;
}

/* Writes are looked for first. Libraries load the whole word that holds the last byte on purpose,
 * so a read that starts inside and ends before `padded_end` is let through. */
static cw_status find_outside(kernel_check *k, cw_mistake mistake, cw_ptx_offsets allowed,
                              int64_t padded_end, cw_ptx_witness *out) {
    const int64_t end = allowed.end;
    CW_TRY(find_access(k, mistake, CW_PTX_WRITE, allowed, out));
    while (!out->found) {
        CW_TRY(find_access(k, mistake, CW_PTX_READ, allowed, out));
        if (!out->found || out->offsets.begin < allowed.begin || out->offsets.begin >= end ||
            out->offsets.end > padded_end || allowed.begin == end)
            break;
        allowed.end = out->offsets.end;
        out->found = false;
    }
    return CW_OK;
}

/* Whether the node also gives the witness's bytes in another argument, or in `.uses`. */
static bool is_declared_elsewhere(kernel_check *k, const pointee *p,
                                  const cw_ptx_witness *witness) {
    const cw_graph_node *node = k->pass->node;
    const cw_range own = cw_operand_range(&p->memory);
    const cw_range touched = is_bounded(witness)
                                 ? (cw_range){own.begin + (uint64_t)witness->offsets.begin,
                                              own.begin + (uint64_t)witness->offsets.end}
                                 : own;
    for (const cw_operand *given = node->operands; given < node->operands + node->operand_count;
         given++) {
        const cw_operand other = cw_operand_bind(k->pass->program, *given);
        if (given == p->given || !cw_kind_is_memory(other.kind) ||
            (witness->access & CW_PTX_WRITE && !cw_operand_writes(other)))
            continue;
        const bool may_change =
            k->pass->time == CW_AT_INSTANTIATION && cw_operand_needs_binding(given);
        k->must_ask_again |= may_change;
        if (may_change || cw_ranges_overlap(cw_operand_range(&other), touched))
            return true;
    }
    return false;
}

/* ---- Words for the messages ---- */

static const cw_ptx_base *base_of(const kernel_check *k, size_t index) {
    return &k->analysis->summary.bases.items[index];
}

static const char *verb_of(const cw_ptx_witness *witness) {
    return witness->access & CW_PTX_WRITE ? "writes" : "reads";
}

static cw_label label_thread(const cw_ptx_witness *witness) {
    return cw_label_format("thread (%u,%u,%u) of block (%u,%u,%u) does so at line %u of the PTX",
                           witness->thread[0], witness->thread[1], witness->thread[2],
                           witness->block[0], witness->block[1], witness->block[2], witness->line);
}

/* "4 bytes past the end of", for memory that starts at offset `begin`. */
static cw_label label_distance(const cw_ptx_witness *witness, int64_t begin, uint64_t size) {
    if (!is_bounded(witness))
        return (cw_label){"outside"};
    const bool is_before = witness->offsets.begin < begin;
    const uint64_t distance = is_before ? (uint64_t)begin - (uint64_t)witness->offsets.begin
                                        : (uint64_t)witness->offsets.end - (uint64_t)begin - size;
    return cw_label_format("%" PRIu64 " byte%s %s", distance, cw_plural(distance),
                           is_before ? "before the start of" : "past the end of");
}

static cw_label label_pointee(const pointee *p) {
    if (p->variable)
        return cw_label_variable(p->variable);
    if (!p->usage)
        return cw_label_memory(p->memory);
    cw_buffer buffer = {.address = p->usage->range.begin, .name = p->usage->name};
    return cw_label_memory((cw_operand){.kind = CW_VALUE_BUFFER, .as.buffer = &buffer});
}

/* ", through .args[1]". */
static cw_label label_route(const kernel_check *k, const pointee *p) {
    const cw_ptx_location *location = &base_of(k, p->base)->location;
    if (p->variable)
        return (cw_label){""};
    cw_label place = location->space == CW_PTX_PARAM
                         ? cw_label_field(k->pass->node, location->index)
                         : cw_label_variable(k->analysis->variables[p->base]);
    if (p->usage)
        place = cw_label_format("the address at byte %u of %.200s", location->offset, place.text);
    if (p->given && p->given->kind == CW_VALUE_INPUT)
        return cw_label_format(", through input '%.100s' in %.100s", p->given->as.input->name,
                               place.text);
    return cw_label_format(", through %.240s", place.text);
}

/* ---- Memory ---- */

/* An address that was given as bytes may have been moved out of its own buffer, and into this one,
 * on purpose. At the border of two buffers, it may be the end of the first. */
static cw_status check_overrun(kernel_check *k, const pointee *p, bool *found) {
    const cw_mistake mistake = {CW_MISTAKE_OVERRUN, p->base, k->is_trusted && !p->usage};
    const int64_t begin = -(int64_t)p->offset;
    const cw_ptx_offsets allowed = {p->usage && !p->offset ? INT64_MIN : begin,
                                    begin + (int64_t)p->size};
    cw_ptx_witness witness;
    CW_TRY(find_outside(k, mistake, allowed,
                        begin + (int64_t)cw_round_up(p->size, ALLOCATION_PADDING), &witness));
    *found = witness.found;
    if (!witness.found)
        return CW_OK;
    k->must_ask_again = true;
    return cw_report(
        k->pass, mistake,
        "%s %s %s, which has %" PRIu64 " byte%s%s: %s. Check the kernel's indices, its "
        "grid, and the sizes that it is given.",
        verb_of(&witness), label_distance(&witness, begin, p->size).text, label_pointee(p).text,
        p->size, cw_plural(p->size), label_route(k, p).text, label_thread(&witness).text);
}

/* A kernel may read the neighbours of a slice on purpose, and the caller's memory may be larger
 * than was said. With a size of 0, nothing was said. */
static cw_status check_given_size(kernel_check *k, const pointee *p) {
    const uint64_t size = p->memory.size;
    if (p->has_size ? size == p->size : !size)
        return CW_OK;
    const cw_mistake mistake = {CW_MISTAKE_OUTSIDE_SLICE, p->base, false};
    cw_ptx_witness witness;
    CW_TRY(find_outside(k, mistake, (cw_ptx_offsets){0, (int64_t)size},
                        (int64_t)size + ALLOCATION_PADDING, &witness));
    if (!witness.found || is_declared_elsewhere(k, p, &witness))
        return CW_OK;
    k->must_ask_again = true;
    return cw_report(k->pass, mistake,
                     "%s %s the %" PRIu64 " byte%s that it is given of %s%s: %s. If that is meant, "
                     "give it those bytes too.",
                     verb_of(&witness), label_distance(&witness, 0, size).text, size,
                     cw_plural(size), label_pointee(p).text, label_route(k, p).text,
                     label_thread(&witness).text);
}

static cw_status check_read_only(kernel_check *k, const pointee *p) {
    const cw_mistake mistake = {CW_MISTAKE_ACCESS, p->base, k->is_trusted};
    cw_ptx_witness witness;
    CW_TRY(find_access(k, mistake, CW_PTX_WRITE, nothing, &witness));
    if (!witness.found || is_declared_elsewhere(k, p, &witness))
        return CW_OK;
    k->must_ask_again = true;
    return cw_report(k->pass, mistake,
                     "writes %s%s, which is given as cw_in: %s. Use cw_out or cw_inout, or check "
                     "the order of the arguments.",
                     label_pointee(p).text, label_route(k, p).text, label_thread(&witness).text);
}

/* This is about the code and not about one launch, so it needs no witness. */
static cw_status check_write_only(kernel_check *k, const pointee *p) {
    const cw_ptx_summary *summary = &k->analysis->summary;
    const cw_ptx_base *base = base_of(k, p->base);
    const cw_mistake mistake = {CW_MISTAKE_ACCESS, p->base, false};
    if (base->access != CW_PTX_READ || base->escapes || base->location.space != CW_PTX_PARAM ||
        summary->unreadable || summary->unidentified_access & CW_PTX_WRITE ||
        !ask(k, mistake, CW_PTX_READ, nothing))
        return CW_OK;
    k->must_ask_again = true;
    return cw_report(k->pass, mistake,
                     "only reads %s%s, which is given as cw_out. Use cw_in, or check the order of "
                     "the arguments.",
                     label_pointee(p).text, label_route(k, p).text);
}

static bool find_whole_size(const cw_program *program, const cw_operand *memory, uint64_t *out) {
    if (memory->kind == CW_VALUE_BUFFER)
        *out = memory->as.buffer->size;
    else if (memory->kind == CW_VALUE_VARIABLE)
        *out = memory->as.symbol->size;
    else if (cw_kind_is_local(memory->kind))
        *out = memory->is_array ? cw_array_size(program, memory->as.local) : memory->as.local->size;
    else
        return false;
    return true;
}

static cw_status check_given_memory(kernel_check *k, pointee *p) {
    p->has_size = find_whole_size(k->pass->program, &p->memory, &p->size);
    p->offset = p->memory.offset;
    bool overruns = false;
    if (p->has_size)
        CW_TRY(check_overrun(k, p, &overruns));
    /* An overrun also leaves the slice, and once is enough to say so. */
    if (overruns)
        cw_mistake_silence(k->pass, (cw_mistake){CW_MISTAKE_OUTSIDE_SLICE, p->base, false});
    CW_TRY(check_given_size(k, p));
    if (p->given->access == CW_ACCESS_READ)
        return check_read_only(k, p);
    return p->given->access == CW_ACCESS_WRITE ? check_write_only(k, p) : CW_OK;
}

static cw_status check_address(kernel_check *k, pointee *p, uint64_t address) {
    cw_context *context = k->pass->program->context;
    cw_usage *usage =
        cw_context_may_have(context, address) ? cw_usage_find(context, address) : NULL;
    if (!usage)
        return CW_OK;
    p->usage = usage;
    p->size = usage->range.end - usage->range.begin;
    p->offset = address - usage->range.begin;
    bool overruns;
    const cw_status status = check_overrun(k, p, &overruns);
    cw_release(usage);
    return status;
}

static cw_status check_pointer(kernel_check *k, size_t index) {
    const cw_ptx_base *base = base_of(k, index);
    const cw_ptx_location *location = &base->location;
    const cw_variable *variable = k->analysis->variables[index];
    cw_constant_value found = {0};
    if (location->space == CW_PTX_PARAM)
        found.operand = &k->pass->node->operands[location->index];
    else if (variable && location->offset + (uint64_t)CW_WORD <= variable->code->size)
        CW_TRY(cw_constant_read(k->pass, variable, location, &found));

    pointee p = {.base = index};
    if (found.operand) {
        if (k->pass->time == CW_AT_INSTANTIATION && cw_operand_needs_binding(found.operand))
            return CW_OK;
        p.memory = cw_operand_bind(k->pass->program, *found.operand);
        if (location->space == CW_PTX_PARAM)
            found.value = cw_operand_value(&p.memory, location->offset, CW_WORD);
    }
    if (found.value.kind == CW_PTX_VALUE_BITS && !base->may_be_integer)
        return check_address(k, &p, found.value.bits);
    p.given = found.operand;
    return p.given && found.value.kind == CW_PTX_VALUE_ADDRESS ? check_given_memory(k, &p) : CW_OK;
}

/* ---- Variables ---- */

static cw_status report_unwritten(kernel_check *k, cw_mistake mistake, const cw_variable *variable,
                                  cw_unwritten why) {
    cw_check_pass *pass = k->pass;
    for (size_t i = 0; i < pass->unwritten.count; i++) {
        if (pass->unwritten.items[i] == variable) {
            cw_mistake_silence(pass, mistake);
            return CW_OK;
        }
    }
    CW_TRY(cw_vec_push(&pass->unwritten, variable));
    const cw_label name = cw_label_variable(variable);
    if (why.later)
        return cw_report(pass, mistake,
                         "reads %s before %s writes it, and so gets zeros in the first launch. Add "
                         "that node before the kernel.",
                         name.text, cw_label_node(pass->program, why.later).text);
    return cw_report(
        pass, mistake, "reads %s, which nothing has written, and so gets zeros. %s", name.text,
        why.has_written_copy
            ? "Another copy of it is written; to write every copy, put @* after its name."
            : "Write it first, with a constant node or cw_symbol_write, even if zero is meant.");
}

/* A launch has its own warning for a copy that was left out: see module/warnings.h. */
static cw_status check_unwritten(kernel_check *k, size_t index, cw_variable *variable) {
    const cw_mistake mistake = {CW_MISTAKE_UNWRITTEN, index, false};
    cw_unwritten why = {0};
    if (cw_mistake_matters(k->pass, mistake))
        CW_TRY(cw_constant_find_unwritten(k->pass, variable, &why));
    if (!why.is_unwritten || (why.has_written_copy && k->pass->time == CW_AT_LAUNCH))
        return CW_OK;
    cw_ptx_witness witness;
    CW_TRY(find_access(k, mistake, CW_PTX_READ, nothing, &witness));
    k->must_ask_again |= witness.found;
    return witness.found ? report_unwritten(k, mistake, variable, why) : CW_OK;
}

static cw_status check_variable(kernel_check *k, size_t index) {
    cw_variable *variable = k->analysis->variables[index];
    if (!variable)
        return CW_OK;
    const pointee p = {.base = index, .variable = variable, .size = variable->code->size};
    bool overruns;
    CW_TRY(check_overrun(k, &p, &overruns));
    return check_unwritten(k, index, variable);
}

/* ---- How the kernel is launched ---- */

static cw_status check_shared_memory(kernel_check *k) {
    const uint32_t size = k->values->launch.shared_bytes;
    const cw_mistake mistake = {CW_MISTAKE_LAUNCH, k->analysis->summary.bases.count, k->is_trusted};
    cw_ptx_witness witness;
    CW_TRY(find_outside(k, mistake, (cw_ptx_offsets){size ? INT64_MIN : 0, size},
                        (int64_t)size + ALLOCATION_PADDING, &witness));
    if (!witness.found)
        return CW_OK;
    k->must_ask_again = true;
    const cw_ptx_bounds *bounds = &k->bounds[mistake.index];
    const int64_t most =
        bounds->read.end > bounds->written.end ? bounds->read.end : bounds->written.end;
    const cw_label enough = most > 0 && most <= k->pass->program->context->shared_limit
                                ? cw_label_format("; %" PRId64 " bytes are enough", most)
                                : (cw_label){""};
    if (!size)
        return cw_report(k->pass, mistake,
                         "%s dynamic shared memory, and is given none: %s. Set .shared_bytes%s.",
                         verb_of(&witness), label_thread(&witness).text, enough.text);
    return cw_report(k->pass, mistake,
                     "%s %s its %u byte%s of dynamic shared memory: %s. Raise .shared_bytes%s.",
                     verb_of(&witness), label_distance(&witness, 0, size).text, size,
                     cw_plural(size), label_thread(&witness).text, enough.text);
}

static cw_status check_grid_sync(kernel_check *k) {
    const cw_mistake mistake = {CW_MISTAKE_LAUNCH, k->analysis->summary.bases.count + 1,
                                k->is_trusted};
    cw_ptx_witness witness = {0};
    if (ask(k, mistake, 0, nothing))
        CW_TRY(cw_ptx_find_grid_sync(k->values->slice, &k->values->launch, &witness));
    if (!witness.found)
        return CW_OK;
    k->must_ask_again = true;
    return cw_report(k->pass, mistake,
                     "calls grid.sync(), which traps unless the launch is cooperative: %s. Add "
                     "CW_KERNEL_COOPERATIVE to .flags.",
                     label_thread(&witness).text);
}

/* ---- The whole kernel ---- */

static cw_status run_checks(kernel_check *k) {
    const cw_ptx_summary *summary = &k->analysis->summary;
    for (size_t i = 0; i < summary->bases.count; i++) {
        const cw_ptx_base *base = &summary->bases.items[i];
        if (base->access && base->kind == CW_PTX_BASE_VARIABLE)
            CW_TRY(check_variable(k, i));
        else if (base->access && base->location.size == CW_WORD)
            CW_TRY(check_pointer(k, i));
    }
    if (summary->uses_dynamic_shared)
        CW_TRY(check_shared_memory(k));
    return summary->reads_grid_workspace && !k->values->launch.cooperative ? check_grid_sync(k)
                                                                           : CW_OK;
}

static cw_status read_constant(void *pass, const cw_variable *variable,
                               const cw_ptx_location *location, cw_ptx_value *out) {
    cw_constant_value found;
    CW_TRY(cw_constant_read(pass, variable, location, &found));
    *out = found.value;
    return CW_OK;
}

static void hash_launch(kernel_check *k) {
    const cw_ptx_launch *launch = &k->values->launch;
    uint32_t shape[8] = {launch->shared_bytes, k->pass->time == CW_ON_REQUEST};
    memcpy(&shape[2], launch->grid, sizeof launch->grid);
    memcpy(&shape[5], launch->block, sizeof launch->block);
    add_to_hash(k, shape, sizeof shape);
    if (k->values->values.count)
        add_to_hash(k, launch->values, k->values->values.count * sizeof *launch->values);
}

/* A large slice or a fruitless search takes milliseconds. A program that only has a log must not
 * pay that in every launch, if its sizes keep changing. */
static bool has_cost_enough(const kernel_check *k) {
    return k->pass->time == CW_AT_LAUNCH && !k->pass->program->context->strict &&
           k->analysis->checks->slow_count >= MAX_SLOW_CHECKS;
}

cw_status cw_check_kernel(cw_check_pass *pass) {
    cw_checks *checks = pass->checks;
    const cw_value_sources sources = {pass->time != CW_AT_INSTANTIATION, read_constant, pass};
    CW_TRY(cw_launch_values_read(pass->program, pass->node, &sources, &checks->values));
    if (!checks->values.slice)
        return CW_OK;
    const cw_analysis *analysis = cw_kernel_node_function(pass->node)->analysis;
    kernel_check k = {pass, analysis, &checks->values, cw_analysis_is_complete(analysis),
                      .hash = 1};
    CW_TRY(run_checks(&k));
    hash_launch(&k);
    if (!k.question_count || is_remembered(&analysis->checks->passed, k.hash) ||
        has_cost_enough(&k))
        return CW_OK;

    CW_TRY(cw_vec_reserve(&checks->bounds, analysis->summary.bases.count + 1));
    CW_TRY(cw_ptx_bound(checks->values.slice, &checks->values.launch, checks->bounds.items));
    k.bounds = checks->bounds.items;
    CW_TRY(run_checks(&k));
    if (pass->time == CW_AT_LAUNCH &&
        (k.was_slow || cw_ptx_slice_size(checks->values.slice) > LARGE_SLICE))
        analysis->checks->slow_count++;
    if (!k.must_ask_again)
        remember(&analysis->checks->passed, k.hash);
    return CW_OK;
}
