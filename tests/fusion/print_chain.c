/* Describes a chain, for the report of a failure. */
#include "chain.h"

static const char *const input_names[INPUTS] = {
    "",      "count_a", "count_b", "switch_a", "switch_b", "mode",     "stride",
    "limit", "salt",    "gain",    "weight",   "scalar_a", "scalar_b",
};

static void print_number(FILE *out, const char *label, number n) {
    if (n.input == LITERAL)
        (void)fprintf(out, " %s=%.9g", label, n.literal);
    else
        (void)fprintf(out, " %s=%s", label, input_names[n.input]);
}

static void print_operation(FILE *out, const chain *c, const operation *op) {
    static const char *const roles[] = {"out", "out2", "in", "in2"};
    static const char *const slot_kinds[] = {"caller", "input", "graph"};
    if (op->kind == KERNEL)
        (void)fprintf(out, "%s of module %u, grid %ux%u, block %ux%u,", op->kernel->name,
                      op->kernel->module, op->grid[0], op->grid[1], op->block[0], op->block[1]);
    else if (op->kind == CONSTANT)
        (void)fprintf(out, "constant %s+%u of module %u,", op->variable->name, op->variable->offset,
                      op->module);
    else
        (void)fputs(op->kind == FILL ? "fill" : "copy", out);
    for (int role = 0; role < OPERANDS; role++) {
        const operand at = op->operands[role];
        if (uses_operand(op, role))
            (void)fprintf(out, " %s=%s%u+%u:%u", roles[role], slot_kinds[c->slots[at.slot]],
                          at.slot, at.offset, at.size);
    }
    if (op->kind != CONSTANT)
        print_number(out, "count", op->count);
    if (op->kind == KERNEL) {
        print_number(out, "out_pitch", op->pitches[0]);
        print_number(out, "in_pitch", op->pitches[1]);
        print_number(out, "mode", op->mode);
        print_number(out, "s", op->scalars[0]);
        print_number(out, "t", op->scalars[1]);
    } else if (op->kind != COPY) {
        print_number(out, "value", op->value);
    }
    if (op->enabled.input != LITERAL)
        print_number(out, "enabled", op->enabled);
    (void)fputc('\n', out);
}

static void print_values(FILE *out, const launch_values *values) {
    for (int id = LITERAL + 1; id < INPUTS; id++)
        (void)fprintf(out, " %s=%.9g", input_names[id], values->inputs[id]);
    (void)fputs("; slots in regions", out);
    for (int slot = 0; slot < SLOTS; slot++)
        (void)fprintf(out, " %u+%u", values->addresses[slot] / REGION_BYTES,
                      values->addresses[slot] % REGION_BYTES);
    (void)fputc('\n', out);
}

static void print_loop(FILE *out, const loop *body) {
    (void)fprintf(out, "  while%s", body->has_passes ? " (with passes)" : "");
    if (body->has_condition)
        print_number(out, "countdown", body->start);
    if (body->has_limit)
        print_number(out, "max_iterations", body->limit);
    (void)fputc('\n', out);
}

void print_chain(FILE *out, const chain *c) {
    (void)fprintf(out, "Seed %u (%s) of pool %u has rows of %u, and gives %s.\n", c->seed,
                  chain_kind_names[c->kind], c->seed / SEEDS_PER_POOL, c->width,
                  c->is_sliced ? "slices" : "whole slots where it can");
    for (size_t i = 0; i < c->count; i++) {
        const bool is_in_body = i >= c->loop.first && i < c->loop.end;
        if (is_in_body && i == c->loop.first)
            print_loop(out, &c->loop);
        (void)fputs(is_in_body ? "    " : "  ", out);
        print_operation(out, c, &c->operations[i]);
    }
    (void)fprintf(out, "  initially%s:", c->starts_unset ? ", with pointer inputs unset" : "");
    print_values(out, &c->initial);
    for (int i = 0; i < LAUNCHES; i++) {
        (void)fprintf(out, "  launch %d:", i);
        print_values(out, &c->launches[i]);
    }
}
