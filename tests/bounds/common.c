#include "common.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

enum { MOST_INPUTS = 128, MOST_BASES = 128 };

/* A launch, with all that is made from it. */
typedef struct subject {
    cw_ptx_module parsed[2];
    const cw_ptx_module *modules[2];
    cw_ptx_summary summary;
    cw_ptx_slice *slice;
    cw_ptx_value values[MOST_INPUTS];
    cw_ptx_launch request;
} subject;

static char text[4096];

CW_PRINTF(1) static void append(const char *format, ...) {
    va_list args;
    va_start(args, format);
    (void)vsnprintf(text + strlen(text), sizeof text - strlen(text), format, args);
    va_end(args);
}

static cw_ptx_value value_at(const launch *given, const cw_ptx_location *location) {
    const size_t index = location->index + location->offset / 8;
    const bool is_param = location->space == CW_PTX_PARAM;
    const int64_t word = !is_param                          ? given->constant
                         : index < CW_COUNT_OF(given->args) ? given->args[index]
                                                            : ADDRESS;
    if (word == ADDRESS && location->size == 8)
        return (cw_ptx_value){.kind = CW_PTX_VALUE_ADDRESS};
    if (word == ADDRESS || word == UNKNOWN)
        return (cw_ptx_value){.kind = CW_PTX_VALUE_UNKNOWN};
    cw_ptx_value value = {.kind = CW_PTX_VALUE_BITS};
    memcpy(&value.bits, (const char *)&word + location->offset % 8, location->size);
    return value;
}

static void open_subject(subject *s, const launch *given) {
    *s = (subject){.modules = {&s->parsed[0], &s->parsed[1]},
                   .request = {.shared_bytes = given->shared_bytes,
                               .cooperative = given->cooperative,
                               .values = s->values}};
    OK(cw_ptx_parse_module(given->ptx, &s->parsed[0]));
    if (given->linked_ptx)
        OK(cw_ptx_parse_module(given->linked_ptx, &s->parsed[1]));
    const cw_ptx_kernel kernel = {.modules = s->modules,
                                  .module_count = given->linked_ptx ? 2 : 1,
                                  .function = cw_ptx_find_function(s->parsed, given->kernel)};
    cr_assert_not_null(kernel.function, "there is no kernel %s", given->kernel);
    OK(cw_ptx_summarize(&kernel, &s->summary));
    OK(cw_ptx_slice_create(&kernel, &s->summary, &s->slice));

    size_t count;
    const cw_ptx_location *inputs = cw_ptx_slice_inputs(s->slice, &count);
    cr_assert(count <= MOST_INPUTS && s->summary.bases.count < MOST_BASES);
    for (size_t i = 0; i < count; i++)
        s->values[i] = value_at(given, &inputs[i]);
    for (size_t axis = 0; axis < 3; axis++) {
        s->request.grid[axis] = given->grid[axis] ? given->grid[axis] : 1;
        s->request.block[axis] = given->block[axis] ? given->block[axis] : 1;
    }
    text[0] = '\0';
}

static void close_subject(subject *s) {
    cw_ptx_slice_free(s->slice);
    cw_ptx_summary_free(&s->summary);
    cw_ptx_module_free(&s->parsed[0]);
    cw_ptx_module_free(&s->parsed[1]);
}

/* It lasts until the next call. */
static const char *name_of(const cw_ptx_location *location) {
    static char name[256];
    const int length = location->space == CW_PTX_PARAM
                           ? snprintf(name, sizeof name, "p%u", location->index)
                           : snprintf(name, sizeof name, "%.200s", location->name);
    if (location->offset)
        (void)snprintf(name + length, sizeof name - (size_t)length, "+%u", location->offset);
    return name;
}

static const char *name_of_base(const subject *s, size_t base) {
    return base < s->summary.bases.count ? name_of(&s->summary.bases.items[base].location)
                                         : "shared";
}

static void append_offsets(const char *verb, cw_ptx_offsets offsets) {
    append(offsets.begin == INT64_MIN ? " %s ?" : " %s %" PRId64, verb, offsets.begin);
    append(offsets.end == INT64_MAX ? "..?" : "..%" PRId64, offsets.end);
}

const char *bounds_of(launch given) {
    subject s;
    cw_ptx_bounds bounds[MOST_BASES];
    open_subject(&s, &given);
    OK(cw_ptx_bound(s.slice, &s.request, bounds));
    for (size_t i = 0; i <= s.summary.bases.count; i++) {
        const bool reads = bounds[i].read.begin < bounds[i].read.end;
        const bool writes = bounds[i].written.begin < bounds[i].written.end;
        if (reads || writes)
            append("%s%s", *text ? ", " : "", name_of_base(&s, i));
        if (reads)
            append_offsets("reads", bounds[i].read);
        if (writes)
            append_offsets("writes", bounds[i].written);
    }
    close_subject(&s);
    return text;
}

const char *witness_of(launch given, const char *base, uint8_t access, int64_t allowed_bytes) {
    subject s;
    open_subject(&s, &given);
    size_t index = 0;
    while (strcmp(name_of_base(&s, index), base) != 0)
        cr_assert_lt(index++, s.summary.bases.count, "there is no base %s", base);
    cw_ptx_witness w;
    OK(cw_ptx_find_access(s.slice, &s.request, index, access, (cw_ptx_offsets){0, allowed_bytes},
                          &w));
    close_subject(&s);
    if (!w.found)
        return "none";
    append("thread %u,%u,%u of block %u,%u,%u", w.thread[0], w.thread[1], w.thread[2], w.block[0],
           w.block[1], w.block[2]);
    append_offsets(w.access & CW_PTX_WRITE ? "writes" : "reads", w.offsets);
    return text;
}

bool calls_grid_sync(launch given) {
    subject s;
    cw_ptx_witness witness;
    open_subject(&s, &given);
    OK(cw_ptx_find_grid_sync(s.slice, &s.request, &witness));
    close_subject(&s);
    return witness.found;
}

const char *inputs_of(launch given) {
    subject s;
    size_t count;
    open_subject(&s, &given);
    const cw_ptx_location *inputs = cw_ptx_slice_inputs(s.slice, &count);
    for (size_t i = 0; i < count; i++)
        append("%s%s:%u", i ? " " : "", name_of(&inputs[i]), inputs[i].size);
    close_subject(&s);
    return text;
}
