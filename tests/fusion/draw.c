/* Draws the single operations of a chain, and the values of its launches. */
#include "base/vec.h"
#include "draft.h"

const variable chain_variables[VARIABLES] = {
    {"gain", 0, GAIN},   {"salt", 0, SALT}, {"table", 4, GAIN},
    {"table", 20, GAIN}, {"bias", 0, GAIN}, {"weight", 0, WEIGHT},
};

/* At most 2 in magnitude, which keeps the doubles of the longest chain finite. */
double random_scalar(draft *d) {
    static const double special[] = {1, -1, 2, 0.5, 0, -0.0, 1e-39};
    if (one_in(d, 6))
        return special[below(d, CW_COUNT_OF(special))];
    return (below(d, 3000000) - 1500000.0) / 999983;
}

unsigned random_block(draft *d) {
    static const unsigned sizes[] = {32, 64, 96, 128, 128, 256, 256, MAX_BLOCK, 33, 100};
    return sizes[below(d, CW_COUNT_OF(sizes))];
}

static bool suits_chain(const draft *d, const pool_kernel *kernel) {
    const chain *c = d->chain;
    if (c->kind == MIXED_SIZES || kernel->pattern != OWN_ITEM)
        return true;
    if (kernel->type != c->type || (kernel->lanes > 1) != d->prefers_vectors)
        return false;
    if (d->layout != DENSE)
        return d->layout == SPREAD ? kernel->idiom == STRIDED : has_rows(kernel);
    return !d->block || kernel->idiom != PITCHED_2D;
}

/* Most kernels suit the chain. Doubles never mix with other types, whose bits may be a NaN. */
static const pool_kernel *choose_kernel(draft *d, access_pattern pattern) {
    const bool is_double = d->chain->type == F64 && pattern != COUNTDOWN;
    const bool wants_variables = d->chain->kind == CONSTANTS && !one_in(d, 3);
    const int patience = one_in(d, 16) ? 0 : 600;
    for (int tries = 0;; tries++) {
        const pool_kernel *kernel = &d->pool->kernels[below(d, POOL_KERNELS)];
        if (kernel->pattern != pattern || (kernel->type == F64) != is_double)
            continue;
        if (tries >= patience ||
            (suits_chain(d, kernel) && (kernel->uses_variables || !wants_variables)))
            return kernel;
    }
}

static unsigned divide_up(unsigned count, unsigned divisor) {
    return (count + divisor - 1) / divisor;
}

static void choose_shape(draft *d, operation *op) {
    const pool_kernel *kernel = op->kernel;
    op->block[0] = d->block && !one_in(d, 12) ? d->block : random_block(d);
    op->block[1] = 1;
    if (kernel->pattern == SHUFFLE)
        op->block[0] = 32 * divide_up(op->block[0], 32);
    const unsigned spare = !d->block && one_in(d, 4) ? 1 + below(d, 3) : 0;
    const unsigned blocks = divide_up(divide_up(d->count, kernel->lanes), op->block[0]) + spare;
    if (kernel->idiom == PITCHED_2D) {
        op->block[0] = 8U << below(d, 3);
        op->block[1] = 1U << below(d, 5);
        if (one_in(d, 2)) {
            op->grid[0] = divide_up(d->chain->width, op->block[0]) + spare;
            op->grid[1] = divide_up(d->count / d->chain->width, op->block[1]);
        }
    } else if (kernel->idiom == LINEAR_2D) {
        op->grid[0] = 1 + below(d, blocks);
        op->grid[1] = divide_up(blocks, op->grid[0]);
    } else if (kernel->idiom == GRID_STRIDE && !one_in(d, 3)) {
        op->grid[0] = 1 + below(d, blocks < 3 ? blocks : 3);
        op->grid[1] = 1;
    } else if (spare || one_in(d, 3)) {
        op->grid[0] = blocks;
        op->grid[1] = 1;
    }
}

static operand operand_in(draft *d, unsigned slot) {
    return (operand){.slot = slot == ANY_SLOT ? below(d, DATA_SLOTS) : slot, .offset = d->offset};
}

static operation start_operation(draft *d, operation_kind kind, unsigned to) {
    operation op = {.kind = kind, .enabled = literal(1)};
    if (d->has_switches && one_in(d, 3))
        op.enabled = input(one_in(d, 2) ? SWITCH_A : SWITCH_B);
    op.operands[OUTPUT] = operand_in(d, to == ANY_SLOT && one_in(d, 5) ? d->latest : to);
    op.operands[SECOND_OUTPUT] = operand_in(d, ANY_SLOT);
    op.operands[INPUT] = operand_in(d, d->latest);
    op.operands[SECOND_INPUT] = operand_in(d, ANY_SLOT);
    return op;
}

operation draw_kernel(draft *d, access_pattern pattern, unsigned to) {
    operation op = start_operation(d, KERNEL, to);
    op.kernel = choose_kernel(d, pattern);
    op.count = literal(d->count);
    if (d->has_count_inputs && !one_in(d, 10))
        op.count = input(one_in(d, 5) ? COUNT_B : COUNT_A);
    else if (d->chain->kind != REFUSED && one_in(d, 10))
        op.count = literal(1 + below(d, d->count));
    op.pitches[0] = literal(has_rows(op.kernel) ? d->chain->width : 1);
    if (d->layout == (has_rows(op.kernel) ? PADDED_ROWS : SPREAD))
        op.pitches[0] = d->pitch;
    op.pitches[1] = op.pitches[0];
    op.mode = one_in(d, 5) ? input(MODE) : literal(below(d, 4));

    /* Kernels often get the same floats, and so compute the same products. */
    op.scalars[0] = d->scalars[one_in(d, 4) ? 2 : 0];
    op.scalars[1] = d->scalars[one_in(d, 4) ? 0 : 1];
    choose_shape(d, &op);
    return op;
}

static number random_byte_count(draft *d) {
    const unsigned elements = one_in(d, 3) ? 1 + below(d, d->count) : d->count;
    return literal(elements * element_size(d->chain->type));
}

operation draw_fill(draft *d, unsigned to) {
    operation op = start_operation(d, FILL, to);
    op.count = random_byte_count(d);
    op.value_size = element_size(d->chain->type);
    if (d->chain->type != F64 && one_in(d, 4))
        op.value_size = 1;
    op.value = op.value_size == 1 ? literal(below(d, 2) * 0x3d) : d->scalars[below(d, 3)];
    return op;
}

operation draw_copy(draft *d, unsigned to) {
    operation op = start_operation(d, COPY, to);
    op.count = random_byte_count(d);
    return op;
}

operation draw_constant(draft *d) {
    operation op = start_operation(d, CONSTANT, ANY_SLOT);
    op.module = below(d, MODULES);
    op.variable = &chain_variables[one_in(d, 3) ? 0 : below(d, VARIABLES)];
    if (d->chain->type == F64)
        op.variable = &chain_variables[VARIABLES - 1];
    op.value = input(op.variable->input);
    if (one_in(d, 4))
        op.value = literal(op.variable->input == SALT ? below(d, 9) : random_scalar(d));
    return op;
}

bool try_append(draft *d, operation op) {
    chain *c = d->chain;
    if (c->count == MAX_OPERATIONS || !simulate_operation(c, &op, &c->launches[0], &d->written))
        return false;
    c->operations[c->count++] = op;
    if (uses_operand(&op, OUTPUT) && op.operands[OUTPUT].slot != LOOP_SLOT)
        d->latest = op.operands[OUTPUT].slot;
    return true;
}

/* The slot moves to another region, which may be in use, or within one. */
static void rebind(draft *d, launch_values *values) {
    const unsigned slot = below(d, DATA_SLOTS);
    if (d->chain->slots[slot] != POINTER_INPUT)
        return;
    const unsigned size = element_size(d->chain->type);
    values->addresses[slot] = below(d, REGIONS - 1) * REGION_BYTES;
    if (one_in(d, 2))
        values->addresses[slot] += size * (one_in(d, 2) ? 1 : below(d, MAX_SHIFT / 8));
}

static void change_values(draft *d, launch_values *values) {
    double *inputs = values->inputs;
    const unsigned count = one_in(d, 8) ? below(d, 2) : 1 + below(d, d->count);
    switch (below(d, d->chain->kind == CARRIED ? 4 : 10)) {
    case 0:
        inputs[COUNT_A] = inputs[COUNT_B] = one_in(d, 3) ? d->count : count;
        break;
    case 1:
        inputs[d->chain->kind == CARRIED || one_in(d, 2) ? COUNT_B : COUNT_A] = count;
        break;
    case 2:
        inputs[SWITCH_A] = inputs[SWITCH_A] == 0;
        break;
    case 3:
        inputs[SWITCH_B] = d->chain->kind == CARRIED || inputs[SWITCH_B] == 0;
        break;
    case 4:
        inputs[STRIDE] = 1 + below(d, 3);
        break;
    case 5:
        inputs[LIMIT] = below(d, 6);
        break;
    default:
        rebind(d, values);
    }
}

void choose_launches(draft *d) {
    static written_bytes trial;
    chain *c = d->chain;
    for (int i = 1; i < LAUNCHES; i++) {
        /* Values that were valid once stay so, since written bytes stay written. */
        launch_values *values = &c->launches[i];
        *values = c->launches[one_in(d, 2) ? 0 : i - 1];
        for (unsigned left = 1 + below(d, 6); left; left--) {
            launch_values changed = *values;
            change_values(d, &changed);
            trial = d->written;
            if (simulate_launch(c, &changed, &trial))
                *values = changed;
        }
        values->inputs[MODE] = below(d, 4);
        values->inputs[SALT] = below(d, 9);
        for (int id = GAIN; id < INPUTS; id++)
            if (!one_in(d, 4))
                values->inputs[id] = random_scalar(d);
        (void)simulate_launch(c, values, &d->written);
    }

    c->initial = c->launches[0];
    if (c->kind == REFUSED)
        return;
    c->starts_unset = one_in(d, 3);
    if (one_in(d, 4))
        c->initial.inputs[COUNT_A] = c->initial.inputs[COUNT_B] = below(d, 2) * below(d, d->count);
    c->initial.inputs[SWITCH_A] = !one_in(d, 4);
    c->initial.inputs[SWITCH_B] = !one_in(d, 4);
}
