#include "../support/random.h"
#include "soundness.h"

#include <inttypes.h>

enum { MOST_BASES = 64, MOST_INPUTS = 128 };

/* A place that a base may point to. */
typedef struct origin {
    size_t base;
    allocation in;
    int64_t offset;
} origin;

/* What the analyses say of one launch. */
typedef struct inference {
    const test_launch *launch;
    cw_ptx_value values[MOST_INPUTS];
    cw_ptx_launch request;
    cw_ptx_bounds bounds[MOST_BASES + 1];
    origin origins[MOST_BASES * 4];
    size_t origin_count;
    uint8_t unidentified_access;
} inference;

bool open_subject(subject *s, const test_kernel *kernel) {
    *s = (subject){.kernel = kernel};
    if (cw_ptx_parse_module(kernel->ptx, &s->module) != CW_OK)
        return false;
    s->modules[0] = &s->module;
    s->entry = (cw_ptx_kernel){.modules = s->modules,
                               .module_count = 1,
                               .function = cw_ptx_find_function(&s->module, "kernel")};
    s->evaluator = s->entry.function ? evaluator_create(&s->module) : NULL;
    if (!s->evaluator)
        return false;
    OK(cw_ptx_summarize(&s->entry, &s->summary));
    OK(cw_ptx_slice_create(&s->entry, &s->summary, &s->slice));
    return true;
}

void close_subject(subject *s) {
    if (s->slice)
        cw_ptx_slice_free(s->slice);
    cw_ptx_summary_free(&s->summary);
    evaluator_free(s->evaluator);
    cw_ptx_module_free(&s->module);
}

/* ---- Asking the analyses ---- */

static allocation variable_of(const cw_ptx_location *location) {
    return find_test_variable(location->name, strlen(location->name));
}

static const char *name_of(const cw_ptx_location *location) {
    return location->space == CW_PTX_PARAM ? test_params[location->index].name : location->name;
}

static argument argument_of(const cw_ptx_location *location) {
    return location->space == CW_PTX_PARAM ? (argument)location->index
                                           : argument_of_constant(variable_of(location));
}

static bool overlaps(const cw_ptx_location *location, const pointer_word *word) {
    return argument_of(location) == word->in && location->offset < word->offset + 8 &&
           word->offset < (uint64_t)location->offset + location->size;
}

static cw_ptx_value value_at(const test_launch *launch, const cw_ptx_location *location) {
    for (const pointer_word *word = pointer_words; word < pointer_words + POINTER_WORDS; word++)
        if (overlaps(location, word) && read_argument(launch, word->in, word->offset, 8))
            return (cw_ptx_value){.kind = location->size == 8 ? CW_PTX_VALUE_ADDRESS
                                                              : CW_PTX_VALUE_UNKNOWN};
    return (cw_ptx_value){CW_PTX_VALUE_BITS, read_argument(launch, argument_of(location),
                                                           location->offset, location->size)};
}

static void add_origin(inference *found, size_t base, allocation in, int64_t offset) {
    cr_assert_lt(found->origin_count, CW_COUNT_OF(found->origins));
    found->origins[found->origin_count++] = (origin){base, in, offset};
}

static void find_origins(inference *found, size_t index, const cw_ptx_base *base) {
    if (base->kind == CW_PTX_BASE_VARIABLE) {
        add_origin(found, index, variable_of(&base->location), 0);
        return;
    }
    bool is_pointer = false;
    for (const pointer_word *word = pointer_words; word < pointer_words + POINTER_WORDS; word++) {
        if (!overlaps(&base->location, word))
            continue;
        const uint64_t address = read_argument(found->launch, word->in, word->offset, 8);
        add_origin(found, index, word->target,
                   address ? (int64_t)(address - found->launch->addresses[word->target]) : 0);
        is_pointer = true;
    }
    if (!is_pointer)
        found->unidentified_access |= base->access_if_integer;
}

/* Each input whose bit is set in `hidden` is given as unknown. */
static void infer(const subject *s, const test_launch *launch, uint32_t hidden, inference *out) {
    size_t input_count;
    const cw_ptx_location *inputs = cw_ptx_slice_inputs(s->slice, &input_count);
    const size_t base_count = s->summary.bases.count;
    cr_assert(input_count <= MOST_INPUTS && base_count <= MOST_BASES);

    *out = (inference){.launch = launch,
                       .request = {.shared_bytes = DYNAMIC_SHARED_BYTES, .values = out->values}};
    memcpy(out->request.grid, launch->grid, sizeof launch->grid);
    memcpy(out->request.block, launch->block, sizeof launch->block);
    for (size_t i = 0; i < input_count; i++)
        if (!(hidden >> i % 32 & 1))
            out->values[i] = value_at(launch, &inputs[i]);
    OK(cw_ptx_bound(s->slice, &out->request, out->bounds));

    if (s->summary.unidentified != CW_UNIDENTIFIED_NONE)
        out->unidentified_access = s->summary.unidentified_access;
    if (s->summary.unreadable)
        out->unidentified_access = CW_PTX_READ | CW_PTX_WRITE;
    for (size_t i = 0; i < base_count; i++)
        find_origins(out, i, &s->summary.bases.items[i]);
    add_origin(out, base_count, DYNAMIC_SHARED, 0);
}

/* ---- Accesses and stored addresses ---- */

static const char *verb_of(uint8_t access) {
    return access & CW_PTX_WRITE ? "writes" : "reads";
}

static uint8_t access_of(const subject *s, size_t base) {
    if (base < s->summary.bases.count)
        return s->summary.bases.items[base].access;
    return s->summary.uses_dynamic_shared ? CW_PTX_READ | CW_PTX_WRITE : 0;
}

static cw_ptx_offsets offsets_of(const inference *found, size_t base, uint8_t access) {
    return access == CW_PTX_READ ? found->bounds[base].read : found->bounds[base].written;
}

static bool is_inside(int64_t begin, int64_t size, cw_ptx_offsets offsets) {
    return begin >= offsets.begin && begin + size <= offsets.end;
}

/* What some accesses of an allocation show of its bounds. */
enum { IS_TOUCHED = 1, LACKS_BOUND = 2, MEETS_BEGIN = 4, MEETS_END = 8 };

/* `access` has one bit. It adds to `*marks`. */
static bool check_touch(subject *s, const inference *found, const touch *t, uint8_t access,
                        unsigned *marks) {
    *marks |= IS_TOUCHED;
    const origin *nearest = NULL;
    for (const origin *o = found->origins; o < found->origins + found->origin_count; o++) {
        if (o->in != t->in || !(access_of(s, o->base) & access))
            continue;
        const cw_ptx_offsets bounds = offsets_of(found, o->base, access);
        if (bounds.begin == INT64_MIN || bounds.end == INT64_MAX)
            *marks |= LACKS_BOUND;
        *marks |= t->offset - o->offset == bounds.begin ? MEETS_BEGIN : 0;
        *marks |= t->offset - o->offset + t->size == bounds.end ? MEETS_END : 0;
        if (is_inside(t->offset - o->offset, t->size, bounds))
            return true;
        nearest = o;
    }
    if (found->unidentified_access & access)
        return true;
    if (!nearest)
        return FAULT(s, "summary: line %u %s allocation %u, and no base allows that", t->line,
                     verb_of(access), t->in);
    const cw_ptx_offsets bounds = offsets_of(found, nearest->base, access);
    return FAULT(s,
                 "bounds: line %u %s %u bytes at %" PRId64 " from base %zu, outside %" PRId64
                 " to %" PRId64,
                 t->line, verb_of(access), t->size, t->offset - nearest->offset, nearest->base,
                 bounds.begin, bounds.end);
}

static bool check_escape(subject *s, const inference *found, allocation stored) {
    if (s->summary.unreadable || stored == HIDDEN_BUFFER_0 || stored == HIDDEN_BUFFER_1)
        return true;
    for (const origin *o = found->origins; o < found->origins + found->origin_count; o++) {
        const cw_ptx_base *base = o->in == stored ? &s->summary.bases.items[o->base] : NULL;
        if (base && base->escapes && (s->summary.has_side_effects || base->may_be_integer))
            return true;
    }
    return FAULT(s, "escape: the address of allocation %u is stored in global memory", stored);
}

static bool check_inference(subject *s, const inference *found, const trace *seen, tally *counts) {
    unsigned marks[ALLOCATIONS][2] = {{0}}; /* for reading and for writing */
    for (size_t i = 0; i < seen->touches.count; i++) {
        const touch *t = &seen->touches.items[i];
        for (unsigned access = CW_PTX_READ; access <= CW_PTX_WRITE; access++)
            if ((t->access & access) &&
                !check_touch(s, found, t, (uint8_t)access, &marks[t->in][access - 1]))
                return false;
    }
    for (allocation each = 0; each < DYNAMIC_SHARED; each++)
        if ((seen->escaped >> each & 1) && !check_escape(s, found, each))
            return false;

    counts->launches++;
    counts->cut_short += seen->is_cut_short;
    counts->escapes += seen->escaped != 0;
    counts->identified += !found->unidentified_access;
    for (size_t i = 0; i < 2 * (size_t)ALLOCATIONS && !found->unidentified_access; i++) {
        const unsigned each = marks[i / 2][i % 2];
        counts->touched += each & IS_TOUCHED;
        counts->bounded += (each & (IS_TOUCHED | LACKS_BOUND)) == IS_TOUCHED;
        counts->exact += each == (IS_TOUCHED | MEETS_BEGIN | MEETS_END);
    }
    return true;
}

bool check_trace(subject *s, const test_launch *launch, const trace *seen, tally *counts) {
    inference found;
    infer(s, launch, 0, &found);
    return check_inference(s, &found, seen, counts);
}

/* ---- Witnesses ---- */

typedef struct question {
    size_t base;
    uint8_t access;
    cw_ptx_offsets allowed;
} question;

static bool confirms(const inference *found, question asked, const cw_ptx_witness *witness,
                     const touch *t) {
    if (t->line != witness->line || !(witness->access & asked.access) ||
        (witness->access & ~t->access))
        return false;
    const bool is_exact = witness->offsets.begin != INT64_MIN || witness->offsets.end != INT64_MAX;
    for (const origin *o = found->origins; o < found->origins + found->origin_count; o++) {
        const int64_t begin = t->offset - o->offset;
        if (o->base == asked.base && o->in == t->in && !is_inside(begin, t->size, asked.allowed) &&
            (!is_exact ||
             (begin == witness->offsets.begin && begin + t->size == witness->offsets.end)))
            return true;
    }
    return false;
}

static bool is_true(subject *s, const inference *found, question asked,
                    const cw_ptx_witness *witness, contents fill) {
    for (size_t axis = 0; axis < 3; axis++)
        if (witness->block[axis] >= found->launch->grid[axis] ||
            witness->thread[axis] >= found->launch->block[axis])
            return false;
    trace seen = {0};
    run_thread(s->evaluator, found->launch, fill, witness->block, witness->thread, &seen);
    bool is_confirmed = seen.is_cut_short;
    for (size_t i = 0; i < seen.touches.count && !is_confirmed; i++)
        is_confirmed = confirms(found, asked, witness, &seen.touches.items[i]);
    cw_vec_free(&seen.touches);
    return is_confirmed;
}

static bool check_witness(subject *s, const inference *found, question asked, tally *counts) {
    cw_ptx_witness w;
    OK(cw_ptx_find_access(s->slice, &found->request, asked.base, asked.access, asked.allowed, &w));
    counts->witnesses += w.found;
    for (contents fill = 0; w.found && fill < CONTENTS; fill++)
        if (!is_true(s, found, asked, &w, fill))
            return FAULT(s,
                         "witness: with contents %u, it is not so that thread (%u, %u, %u) of "
                         "block (%u, %u, %u) %s %" PRId64 " to %" PRId64
                         " from base %zu on line %u, outside %" PRId64 " to %" PRId64,
                         fill, w.thread[0], w.thread[1], w.thread[2], w.block[0], w.block[1],
                         w.block[2], verb_of(w.access), w.offsets.begin, w.offsets.end, asked.base,
                         w.line, asked.allowed.begin, asked.allowed.end);
    return true;
}

/* Asks of each base that is an address for any access, and for one past each end of a range. */
static bool check_witnesses(subject *s, const inference *found, uint64_t *random, tally *counts) {
    for (const origin *o = found->origins; o < found->origins + found->origin_count; o++) {
        if (o > found->origins && o[-1].base == o->base)
            continue;
        const int64_t edge = 4 * (int64_t)random_from(random, 24);
        const cw_ptx_offsets ranges[] = {{0, 0}, {INT64_MIN / 2, edge}, {-edge, INT64_MAX / 2}};
        for (size_t i = 0; i < CW_COUNT_OF(ranges); i++) {
            const question asked = {o->base, (uint8_t)(1 + random_from(random, 3)), ranges[i]};
            if (!check_witness(s, found, asked, counts))
                return false;
        }
    }
    return true;
}

/* ---- Launches ---- */

bool check_launch(subject *s, unsigned variant, tally *counts) {
    const test_launch launch = draw_launch(s->kernel, variant);
    uint64_t random = (uint64_t)s->kernel->seed << 8 | variant;
    trace seen = {0};
    for (contents fill = 0; fill < CONTENTS; fill++)
        run_launch(s->evaluator, &launch, fill, &seen);

    inference found;
    infer(s, &launch, 0, &found);
    bool holds =
        check_inference(s, &found, &seen, counts) && check_witnesses(s, &found, &random, counts);
    tally uncounted = {0};
    if (holds) {
        s->hidden_inputs = random_from(&random, 1U << 31);
        infer(s, &launch, s->hidden_inputs, &found);
        holds = check_inference(s, &found, &seen, &uncounted) &&
                check_witnesses(s, &found, &random, &uncounted);
    }
    if (holds)
        s->hidden_inputs = 0;
    s->was_cut_short |= seen.is_cut_short;
    cw_vec_free(&seen.touches);
    return holds;
}

void print_fault(const subject *s, const test_launch *launch) {
    FILE *out = stderr;
    (void)fprintf(out, "Seed %u: %s\n", s->kernel->seed, s->fault);
    (void)fprintf(out, "grid (%u, %u, %u), block (%u, %u, %u)\n", launch->grid[0], launch->grid[1],
                  launch->grid[2], launch->block[0], launch->block[1], launch->block[2]);
    for (size_t i = 0; i < s->summary.bases.count; i++) {
        const cw_ptx_base *base = &s->summary.bases.items[i];
        (void)fprintf(out, "base %zu: %s+%u, %u bytes, access %u%s%s\n", i,
                      name_of(&base->location), base->location.offset, base->location.size,
                      base->access, base->escapes ? ", escapes" : "",
                      base->may_be_integer ? ", may be an integer" : "");
    }
    size_t count;
    const cw_ptx_location *inputs = cw_ptx_slice_inputs(s->slice, &count);
    for (size_t i = 0; i < count; i++) {
        const cw_ptx_value value = value_at(launch, &inputs[i]);
        (void)fprintf(out, "input %s+%u: ", name_of(&inputs[i]), inputs[i].offset);
        if (value.kind == CW_PTX_VALUE_BITS)
            (void)fprintf(out, "0x%" PRIx64, value.bits);
        else
            (void)fputs("an address", out);
        (void)fputs(s->hidden_inputs >> i % 32 & 1 ? ", given as unknown\n" : "\n", out);
    }
    unsigned number = 0;
    for (const char *at = s->kernel->ptx; *at; at++) {
        if (!number || at[-1] == '\n')
            (void)fprintf(out, "%4u  ", ++number);
        (void)fputc(*at, out);
    }
}
