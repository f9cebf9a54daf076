/* Fixed constants on the device, however they are read. */
#include "../support/scene.h"
#include "driver/api.h"
#include "driver/buffer.h"
#include "module/symbol.h"

#include <string.h>

static const struct {
    int count;
    float scale;
} mixed = {6, 1.5F};

#define VALUES                                                                                    \
    {"radius", cw_i32(7)}, {"table", cw_bytes((int[]){10, 11, 12, 13, 14, 15, 16, 17}, 32)},      \
        {"size", cw_bytes((int[]){1, 2, 3}, 12)}, {"corners", cw_bytes((int[]){4, 5, 6, 7}, 16)}, \
        {"tiny", cw_i8(-3)}, {"narrow", cw_u16(65000)}, {"wide", cw_i64(-(INT64_C(5) << 32))}, {  \
        "mixed", cw_bytes(&mixed, sizeof mixed)                                                   \
    }

#define ALL_READ "7 14 7 13 17 123 4567 -3 65000 -5 9 "

static cw_module *fixed;

static void close_all(void) {
    OK(cw_module_release(fixed));
    close_scene();
}

TestSuite(fixed_constants, .init = open_gpu_scene, .fini = close_all);

static void load_fixed(void) {
    OK(cw_module_load_file(ctx, built("modules/fixed.fatbin"), CW_DESC(module, CW_FIXED(VALUES)),
                           &fixed));
}

/* Past the library, so that only folded code still has the value. */
static void erase(const char *name) {
    const cw_symbol *symbol = symbol_of(fixed, name);
    CW_USE_DEVICE_IF_ANY(scope, ctx);
    cr_assert(scope.entered);
    for (size_t i = 0; i < symbol->count; i++)
        OK(CW_CU(cuMemsetD8Async, cw_symbol_copy(symbol, i)->address, 0, symbol->size, NULL));
    OK(CW_CU(cuStreamSynchronize, NULL));
}

Test(fixed_constants, are_right_however_they_are_read) {
    load_fixed();
    cw_buffer *out = new_buffer(64, 0);
    cw_symbol *radius = symbol_of(fixed, "radius");
    /* These two may travel as one copy, over the table. */
    OK(ADD(constant, .module = fixed, .symbol = "before", .value = cw_i32(20)));
    OK(ADD(constant, .module = fixed, .symbol = "after", .value = cw_i32(22)));
    OK(ADD(kernel, .module = fixed, .kernel = "read_all", ONE_THREAD,
           CW_ARGS(cw_buf(out), cw_in(cw_var(radius)), cw_i32(3))));
    cw_exec *exec = instantiate(graph);
    for (int generation = 0; generation < 2; generation++) {
        OK(cw_module_reload(fixed, NULL));
        run(exec);
        SAME_TEXT(ints_of(out, 12), ALL_READ "42");
        int value = 0;
        OK(cw_symbol_read(radius, &value, sizeof value));
        cr_assert_eq(value, 7);
    }

    static const char *const names[] = {"table", "size", "corners", "tiny", "narrow", "wide"};
    for (size_t i = 0; i < CW_COUNT_OF(names); i++)
        erase(names[i]);
    run(exec);
    SAME_TEXT(ints_of(out, 10), "7 14 7 0 17 123 4567 -3 65000 -5");
}

Test(fixed_constants, reach_every_linked_unit) {
    const char *files[] = {built("modules/fixed_user.fatbin"), built("modules/fixed_owner.fatbin")};
    OK(cw_module_load_files(
        ctx, files, 2,
        CW_DESC(module, .flags = CW_MODULE_OVERLAP_LAUNCHES,
                CW_FIXED({"common", cw_i32(1)}, {"twin<int>", cw_i32(2)}, {"own@*", cw_i32(3)})),
        &fixed));
    cw_buffer *out = new_buffer(24, 0);
    OK(ADD(kernel, .module = fixed, .kernel = "in_user", ONE_THREAD, CW_ARGS(cw_buf(out))));
    OK(ADD(kernel, .module = fixed, .kernel = "in_owner", ONE_THREAD,
           CW_ARGS(cw_slice(cw_buf(out), 12, 12))));
    int own = 0;
    OK(cw_symbol_read(symbol_of(fixed, "own@*"), &own, sizeof own));
    cr_assert_eq(own, 3);
    erase("common");
    erase("twin<int>");
    erase("own@*");
    run(instantiate(graph));
    SAME_TEXT(ints_of(out, 6), "1 2 3 1 2 3");
}

Test(fixed_constants, reach_a_linked_cubin_through_memory) {
    const char *files[] = {built("modules/fixed_user.cubin"), built("modules/fixed_owner.ptx")};
    OK(cw_module_load_files(ctx, files, 2, CW_DESC(module, CW_FIXED({"common", cw_i32(5)})),
                            &fixed));
    cw_buffer *out = new_buffer(12, 0);
    OK(cw_launch(
        CW_DESC(kernel, .module = fixed, .kernel = "in_user", ONE_THREAD, CW_ARGS(cw_buf(out))),
        NULL));
    SAME_TEXT(ints_of(out, 3), "5 0 0");
}

enum { FLOATS = 1024 };

static void compute(cw_module *module, const char *kernel, uint32_t bits[FLOATS]) {
    float numbers[FLOATS];
    for (int i = 0; i < FLOATS; i++)
        numbers[i] = (float)(i - 700) / 997;
    cw_buffer *buffer = new_buffer(sizeof numbers, 0);
    OK(cw_buffer_write(buffer, 0, numbers, sizeof numbers));
    OK(cw_symbol_write(symbol_of(module, "gain"), &(float){0.3F}, sizeof(float)));
    OK(cw_launch(CW_DESC(kernel, .module = module, .kernel = kernel, .grid = {1}, .block = {FLOATS},
                         CW_ARGS(cw_buf(buffer))),
                 NULL));
    OK(cw_buffer_read(buffer, 0, bits, sizeof numbers));
}

Test(fixed_constants, leave_every_bit_of_floats) {
    static const char *const kernels[] = {"exact", "approximate", "fusable"};
    load_fixed();
    cw_module *plain = load_module("fixed.ptx");
    OK(cw_symbol_write(symbol_of(plain, "radius"), &(int){7}, sizeof(int)));
    for (size_t i = 0; i < CW_COUNT_OF(kernels); i++) {
        uint32_t bits[2][FLOATS];
        compute(plain, kernels[i], bits[0]);
        compute(fixed, kernels[i], bits[1]);
        cr_expect_eq(memcmp(bits[0], bits[1], sizeof *bits), 0, "%s", kernels[i]);
    }
}

Test(fixed_constants, are_not_written_through_an_input_or_a_switch) {
    load_fixed();
    const cw_value radius = cw_var(symbol_of(fixed, "radius"));
    const cw_value other = cw_var(symbol_of(fixed, "before"));
    const cw_value to = new_input(graph, "to", other);
    const cw_value on = new_input(graph, "on", cw_i32(0));
    OK(ADD(fill, .to = to));
    OK(ADD(fill, .to = radius, .enabled = on));
    cw_exec *exec = instantiate(graph);
    OK(cw_exec_set(exec, to, radius));
    FAILS(cw_exec_launch(exec, NULL, NULL), CW_E_INVALID, "input 'to'",
          "'fx::radius' was made a fixed constant");
    OK(cw_exec_set(exec, to, other));
    run(exec);
    OK(cw_exec_set(exec, on, cw_i32(1)));
    FAILS(cw_exec_launch(exec, NULL, NULL), CW_E_INVALID, "node 2",
          "'fx::radius' was made a fixed constant");
    int value = 0;
    OK(cw_symbol_read(radius.as.symbol, &value, sizeof value));
    cr_assert_eq(value, 7);
}
