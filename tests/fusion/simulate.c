/* Decides whether an unfused chain is a correct program. It overestimates reads and underestimates
 * writes, and knows nothing of the library's analysis. */
#include "chain.h"

#include <string.h>

/* The bytes of an operand: `rows` runs of `length`, `pitch` apart, of which the last may be short.
 */
typedef struct byte_runs {
    size_t rows, length, pitch;
    size_t extent;
    size_t alignment;
} byte_runs;

static byte_runs runs_of(const chain *c, const operation *op, int role,
                         const launch_values *values) {
    size_t items = (size_t)evaluate(op->count, values);
    if (op->kind != KERNEL)
        return (byte_runs){1, items, 0, items, op->kind == FILL ? op->value_size : 1};

    const pool_kernel *kernel = op->kernel;
    const size_t size = (size_t)element_size(kernel->type) * kernel->lanes;
    items = kernel->idiom == PITCHED_2D ? items - items % c->width : items / kernel->lanes;
    if (!items || (kernel->idiom != STRIDED && !has_rows(kernel)))
        return (byte_runs){1, items * size, 0, items * size, size};

    const size_t width = has_rows(kernel) ? c->width : 1;
    const size_t pitch = (size_t)evaluate(op->pitches[role >= INPUT], values);
    const size_t last = (items - 1) / width * pitch + (items - 1) % width;
    return (byte_runs){(items + width - 1) / width, width * size, pitch * size, (last + 1) * size,
                       size};
}

static size_t length_of_run(const byte_runs *runs, size_t row) {
    return row + 1 < runs->rows ? runs->length : runs->extent - row * runs->pitch;
}

/* Graph buffers lie beyond the caller's memory. */
static size_t address_of(const chain *c, operand at, const launch_values *values) {
    if (c->slots[at.slot] == GRAPH_BUFFER)
        return (size_t)(REGIONS + at.slot) * REGION_BYTES + at.offset;
    return (size_t)values->addresses[at.slot] + at.offset;
}

/* Whether the operand may be the very items that the operation writes. */
static bool may_alias(const operation *op, int role) {
    if (op->kind != KERNEL || op->kernel->pattern == ATOMIC)
        return false;
    if (role < INPUT)
        return true;
    const access_pattern pattern = op->kernel->pattern;
    return !op->kernel->is_noncoherent &&
           (role == SECOND_INPUT || pattern == OWN_ITEM || pattern >= SHARED_TILE);
}

static bool is_in_bounds_and_race_free(const chain *c, const operation *op,
                                       const launch_values *values) {
    for (int role = 0; role < OPERANDS; role++) {
        if (!uses_operand(op, role))
            continue;
        const byte_runs runs = runs_of(c, op, role, values);
        const size_t address = address_of(c, op->operands[role], values);
        if (address % runs.alignment ||
            op->operands[role].offset + runs.extent > REGION_BYTES - MAX_SHIFT)
            return false;
        for (int output = 0; output < role && output < INPUT; output++) {
            if (!uses_operand(op, output))
                continue;
            const byte_runs stored = runs_of(c, op, output, values);
            const size_t start = address_of(c, op->operands[output], values);
            const bool overlaps = start < address + runs.extent && address < start + stored.extent;
            if (overlaps &&
                !(start == address && stored.pitch == runs.pitch && may_alias(op, role)))
                return false;
        }
    }
    return true;
}

static bool is_written(const written_bytes *written, operand at, byte_runs runs) {
    for (size_t row = 0; row < runs.rows; row++)
        if (memchr(&written->slots[at.slot][at.offset + row * runs.pitch], false,
                   length_of_run(&runs, row)))
            return false;
    return true;
}

static void mark_written(written_bytes *written, operand at, byte_runs runs) {
    for (size_t row = 0; row < runs.rows; row++)
        memset(&written->slots[at.slot][at.offset + row * runs.pitch], true,
               length_of_run(&runs, row));
}

static bool is_in_graph_buffer(const chain *c, const operation *op, int role) {
    return uses_operand(op, role) && c->slots[op->operands[role].slot] == GRAPH_BUFFER;
}

bool simulate_operation(const chain *c, const operation *op, const launch_values *values,
                        written_bytes *written) {
    if (!is_in_bounds_and_race_free(c, op, values))
        return false;
    if (evaluate(op->enabled, values) == 0)
        return true;
    const bool is_atomic = op->kind == KERNEL && op->kernel->pattern == ATOMIC;
    for (int role = is_atomic ? OUTPUT : INPUT; role < OPERANDS; role++)
        if (is_in_graph_buffer(c, op, role) &&
            !is_written(written, op->operands[role], runs_of(c, op, role, values)))
            return false;
    const bool is_conditional = op->kind == KERNEL && op->kernel->stores_if_positive;
    for (int role = is_conditional ? SECOND_OUTPUT : OUTPUT; role < INPUT; role++)
        if (is_in_graph_buffer(c, op, role))
            mark_written(written, op->operands[role], runs_of(c, op, role, values));
    return true;
}

/* A loop's first iteration stands for all, since later ones find more bytes written. */
bool simulate_launch(const chain *c, const launch_values *values, written_bytes *written) {
    const bool skips_loop = (c->loop.has_condition && evaluate(c->loop.start, values) == 0) ||
                            (c->loop.has_limit && evaluate(c->loop.limit, values) == 0);
    for (size_t i = 0; i < c->count; i++) {
        const operation *op = &c->operations[i];
        const bool is_skipped = skips_loop && i >= c->loop.first && i < c->loop.end;
        if (is_skipped ? !is_in_bounds_and_race_free(c, op, values)
                       : !simulate_operation(c, op, values, written))
            return false;
    }
    return true;
}

void measure_operands(chain *c) {
    for (operation *op = c->operations; op < c->operations + c->count; op++) {
        for (int role = 0; role < OPERANDS; role++) {
            size_t size = 1;
            for (int i = 0; i < LAUNCHES && uses_operand(op, role); i++) {
                const size_t extent = runs_of(c, op, role, &c->launches[i]).extent;
                size = extent > size ? extent : size;
            }
            op->operands[role].size = (unsigned)size;
        }
    }
}
