/* Kernel fusion on graphs of several shapes, on one that it cannot help, and with inputs that
 * change on every launch. */
#include "elementwise_chain.h"
#include "fusion/operators.h"

#include <stdio.h>

static void compete_and_destroy(kernel_list *list, cw_context *context, int launches) {
    list_compete(list, context, launches, NULL);
    list_destroy(list);
}

/* ---- A recurrent cell of generic operators ---- */

/* The operators that take a 2D grid get one with two rows. */
#define ADD_OPERATOR(list, name, rows, vector, ...)                                               \
    ADD_KERNEL(list, OPERATORS, name, (unsigned)((vector)->count / BLOCK_THREADS / (rows)), rows, \
               COUNT(cw_i32((int32_t)(vector)->count)), __VA_ARGS__)
#define UNIT_STRIDE VALUE(cw_i32(1))

enum { CHANNELS = 64, AREA = 4 };

static void fill(kernel_list *list, float value, const array *x) {
    ADD_OPERATOR(list, "fill", 1, x, VALUE(cw_f32(value)), WRITES(x), UNIT_STRIDE);
}

static void scal(kernel_list *list, float alpha, const array *x) {
    ADD_OPERATOR(list, "scal", 1, x, VALUE(cw_f32(alpha)), WRITES(x), UNIT_STRIDE);
}

static void copy(kernel_list *list, const array *x, const array *y) {
    ADD_OPERATOR(list, "copy", 1, y, READS(x), UNIT_STRIDE, WRITES(y), UNIT_STRIDE);
}

static void axpy(kernel_list *list, float alpha, const array *x, const array *y) {
    ADD_OPERATOR(list, "axpy", 2, y, VALUE(cw_f32(alpha)), READS(x), UNIT_STRIDE, WRITES(y),
                 UNIT_STRIDE);
}

static void mul(kernel_list *list, const array *x, const array *y) {
    ADD_OPERATOR(list, "mul", 2, y, READS(x), UNIT_STRIDE, WRITES(y), UNIT_STRIDE);
}

static void activate(kernel_list *list, const array *x, activation kind) {
    ADD_OPERATOR(list, "activate", 2, x, WRITES(x), UNIT_STRIDE, VALUE(cw_i32((int32_t)kind)));
}

static void add_bias(kernel_list *list, const array *x, const array *biases) {
    ADD_OPERATOR(list, "add_bias", 2, x, WRITES(x), READS(biases), VALUE(cw_i32(CHANNELS)),
                 VALUE(cw_i32(AREA)));
}

/* One step of an LSTM, after the matrix products, which are inputs here. */
static void measure_cell(cw_context *context, size_t count, array_role intermediates) {
    enum { FORGET, INPUT, CANDIDATE, OUTPUT, GATES };
    kernel_list *list = list_create();
    const array *gates[GATES];
    for (int i = 0; i < GATES; i++) {
        const array *from_input = list_add_array(list, ARRAY_INPUT, count);
        const array *from_hidden = list_add_array(list, ARRAY_INPUT, count);
        gates[i] = list_add_array(list, intermediates, count);
        copy(list, from_input, gates[i]);
        axpy(list, 1, from_hidden, gates[i]);
        if (i == FORGET)
            add_bias(list, gates[i], list_add_array(list, ARRAY_INPUT, CHANNELS));
        activate(list, gates[i], i == CANDIDATE ? TANH : LOGISTIC);
    }

    const array *update = list_add_array(list, intermediates, count);
    const array *cell = list_add_array(list, ARRAY_STATE, count);
    copy(list, gates[INPUT], update);
    mul(list, gates[CANDIDATE], update);
    mul(list, gates[FORGET], cell);
    axpy(list, 1, update, cell);

    const array *hidden = list_add_array(list, ARRAY_OUTPUT, count);
    copy(list, cell, hidden);
    activate(list, hidden, TANH);
    mul(list, gates[OUTPUT], hidden);
    scal(list, 0.9F, hidden);                                 /* for dropout */
    fill(list, 0, list_add_array(list, ARRAY_OUTPUT, count)); /* the gradient */

    bench_title("A recurrent cell of %zu operators, %zu Ki floats, intermediates in %s buffers",
                list->kernel_count, count >> 10,
                intermediates == ARRAY_GRAPH_BUFFER ? "graph" : "the caller's");
    compete_and_destroy(list, context, 300);
}

/* ---- Other shapes ---- */

static void measure_independent(cw_context *context) {
    enum { KERNELS = 64, BLOCKS = 8, FLOATS = BLOCKS * BLOCK_THREADS };
    kernel_list *list = list_create();
    for (int i = 0; i < KERNELS; i++) {
        const array *x = list_add_array(list, ARRAY_INPUT, FLOATS);
        const array *y = list_add_array(list, ARRAY_OUTPUT, FLOATS);
        ADD_KERNEL(list, BLAS, "scale", BLOCKS, 1, COUNT(cw_i32(FLOATS)),
                   VALUE(cw_f32(1.5F + (float)i)), READS(x), WRITES(y));
    }
    bench_title("%d independent kernels of %d blocks", KERNELS, BLOCKS);
    compete_and_destroy(list, context, 300);
}

/* Adds kernels that start from an input, and write two of the caller's buffers in turn.
 * `step` takes its output and its input first, and those are filled in. */
static void add_steps(kernel_list *list, kernel step, int steps, size_t count) {
    const array *from = list_add_array(list, ARRAY_INPUT, count);
    const array *odd = list_add_array(list, ARRAY_OUTPUT, count);
    const array *even = list_add_array(list, ARRAY_OUTPUT, count);
    for (int i = 1; i <= steps; i++) {
        const array *to = i % 2 ? odd : even;
        step.arguments[0] = (argument)WRITES(to);
        step.arguments[1] = (argument)READS(from);
        list_add_kernel(list, &step);
        from = to;
    }
}

static void measure_one_block(cw_context *context) {
    enum { KERNELS = 100, DISTANCE = 37 /* which reaches another warp */ };
    kernel_list *list = list_create();
    const kernel step = {NEIGHBOURS, "mix_in_block", {1, 1}, {[2] = VALUE(cw_u32(DISTANCE))}};
    add_steps(list, step, KERNELS, BLOCK_THREADS);
    bench_title("%d dependent kernels of one block", KERNELS);
    compete_and_destroy(list, context, 200);
}

static void measure_stencils(cw_context *context, unsigned side, int launches) {
    enum { KERNELS = 8 };
    kernel_list *list = list_create();
    const kernel step = {
        NEIGHBOURS, "diffuse", {side / BLOCK_THREADS, side}, {[2] = VALUE(cw_i32((int32_t)side))}};
    add_steps(list, step, KERNELS, (size_t)side * side);
    bench_title("%d stencils on %u x %u cells, which fusion cannot help", KERNELS, side, side);
    compete_and_destroy(list, context, launches);
}

/* ---- Inputs that change on every launch ---- */

enum { CHAIN_FLOATS = 16 << 10 };

/* x, z and y are rings of `slots` arrays. */
static void add_accumulating_chain(kernel_list *list, unsigned slots) {
    elementwise_chain chain = {.accumulates = true};
    chain.x = list_add_ring(list, ARRAY_INPUT, CHAIN_FLOATS, slots);
    chain.z = list_add_ring(list, ARRAY_INPUT, CHAIN_FLOATS, slots);
    chain.y = list_add_ring(list, ARRAY_STATE, CHAIN_FLOATS, slots);
    chain.odd = list_add_array(list, ARRAY_GRAPH_BUFFER, CHAIN_FLOATS);
    chain.even = list_add_array(list, ARRAY_GRAPH_BUFFER, CHAIN_FLOATS);
    add_elementwise_chain(list, &chain);
}

static void measure_changing_pointers(cw_context *context) {
    kernel_list *list = list_create();
    add_accumulating_chain(list, 61);
    bench_title(
        "8 element-wise kernels, 16 Ki floats, with 3 pointers that change on every launch");
    compete_and_destroy(list, context, 500);
}

/* No count comes twice in a turn, and most are not whole blocks. */
static uint32_t count_of_launch(int launch) {
    return CHAIN_FLOATS - (uint32_t)launch * 997 % (CHAIN_FLOATS / 2);
}

static void measure_changing_count(cw_context *context) {
    kernel_list *list = list_create();
    list->changing_count = count_of_launch;
    add_accumulating_chain(list, 1);
    bench_title("8 element-wise kernels, with a count of 8 to 16 Ki that changes on every launch");
    compete_and_destroy(list, context, 500);
}

int main(int argc, char **argv) {
    bench_begin(argc, argv);
    cw_context *context = bench_open();
    measure_cell(context, 1 << 10, ARRAY_OUTPUT);
    measure_cell(context, 1 << 10, ARRAY_GRAPH_BUFFER);
    measure_cell(context, 256 << 10, ARRAY_OUTPUT);
    measure_cell(context, 256 << 10, ARRAY_GRAPH_BUFFER);
    measure_independent(context);
    measure_one_block(context);
    measure_stencils(context, 256, 500);
    measure_stencils(context, 2048, 100);
    measure_changing_pointers(context);
    measure_changing_count(context);
    puts("\nFused and unfused kernels gave the same bits.");
    TRY(cw_context_release(context));
    return 0;
}
