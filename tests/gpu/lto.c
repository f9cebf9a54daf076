/* Code that was linked with CW_MODULE_LTO runs, and its variables can be reached. */
#include "../support/lto.h"

static void open_with_nvjitlink(void) {
    need_nvjitlink();
    open_gpu_scene();
}

TestSuite(lto, .init = open_with_nvjitlink, .fini = close_lto_scene);

static void write_word(const char *name, uint32_t value) {
    cw_symbol *symbol;
    OK(cw_module_find_symbol(mod, name, &symbol));
    OK(cw_symbol_write(symbol, &value, sizeof value));
    OK(cw_symbol_release(symbol));
}

static void expect_word(const char *name, uint32_t wanted, const char *what) {
    cw_symbol *symbol;
    uint32_t value;
    OK(cw_module_find_symbol(mod, name, &symbol));
    OK(cw_symbol_read(symbol, &value, sizeof value));
    OK(cw_symbol_release(symbol));
    cr_expect_eq(value, wanted, "%s: %s is %u, not %u", what, name, value, wanted);
}

static void expect_int(cw_buffer *x, size_t index, int wanted, const char *what) {
    const int got = read_int(x, index);
    cr_expect_eq(got, wanted, "%s: got %d (%#x), not %d. Warnings:\n%s", what, got, (unsigned)got,
                 wanted, warnings);
}

/* `once` adds seed * FACTOR and both biases to its argument. */
Test(lto, each_mix_of_formats_runs) {
    static const char *const pairs[][2] = {{"host.fatbin", "callback.fatbin"},
                                           {"host.o", "callback.o"},
                                           {"host.fatbin", "callback.ptx"},
                                           {"host.cubin", "callback.fatbin"}};
    cw_buffer *x = new_buffer(4 * sizeof(int), 0);
    for (size_t i = 0; i < sizeof pairs / sizeof *pairs; i++) {
        char what[64];
        (void)stpcpy(stpcpy(stpcpy(what, pairs[i][0]), " with "), pairs[i][1]);
        OK(LOAD(WITH_LTO, pairs[i][0], pairs[i][1]));
        OK(cw_launch(PROBE("once", ONE_THREAD, CW_ARGS(word_of(x, i))), NULL));
        expect_int(x, i, 113, what);
        write_word("fx::seed", 2);
        write_word("bias@0", 1000);
        write_word("bias@1", 20000);
        OK(cw_launch(PROBE("once", ONE_THREAD, CW_ARGS(word_of(x, i))), NULL));
        expect_int(x, i, 113 + 21006, what);
        expect_word("launches", 2, what);
        expect_word("never_read", 7, what);
    }
}

Test(lto, a_reload_keeps_fixed_and_written_constants) {
    OK(LOAD(CW_DESC(module, .flags = CW_MODULE_LTO | CW_MODULE_OVERLAP_LAUNCHES,
                    CW_FIXED({"bias@1", cw_u32(500)})),
            "host.fatbin", "callback.fatbin"));
    write_word("fx::seed", 2);
    cw_buffer *x = new_buffer(sizeof(int), 0);
    for (int i = 0; i < 3; i++)
        OK(ADD_PROBE("once", CW_ARGS(cw_buf(x))));
    cw_exec *exec = instantiate(graph);
    run(exec);
    expect_int(x, 0, 3 * 516, "before the reload");

    const char *paths[] = {built("modules/lto/host.fatbin"),
                           built("modules/lto/callback_5.fatbin")};
    OK(cw_module_reload(mod, CW_DESC(reload, .paths = paths, .path_count = 2)));
    run(exec);
    expect_int(x, 0, 3 * 516 + 3 * 520, "after the reload");
}

/* (1 + 2^-13) * (1 - 2^-13) - 1 is -2^-26, and 0 if the product is rounded first. Only an inlined
 * product can be contracted. */
Test(lto, fmad_false_keeps_an_inlined_product_rounded) {
    static const float operands[4] = {1 + 0x1p-13F, 1 - 0x1p-13F, -1, 1};
    static const struct {
        const char *callback;
        uint32_t bits;
    } cases[] = {{"callback.fatbin", 0xb2800000}, {"callback_exact.fatbin", 0}};
    cw_buffer *x = new_buffer(sizeof operands, 0);
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        OK(LOAD(WITH_LTO, "host.fatbin", cases[i].callback));
        OK(cw_buffer_write(x, 0, operands, sizeof operands));
        OK(cw_launch(PROBE("multiply_add", ONE_THREAD, CW_ARGS(cw_buf(x))), NULL));
        expect_int(x, 3, (int)cases[i].bits, cases[i].callback);
    }
}
