/* Copies of one name, as nvcc really makes them. */
#include "common.h"

static cw_catalog catalog;
static cw_name_result found;

static void free_catalog(void) {
    cw_catalog_free(&catalog);
}

TestSuite(copies, .fini = free_catalog);

static cw_status find(const char *name) {
    return cw_names_find(catalog.names, name, CW_NAME_ANY, &found);
}

static void expect_one(const char *name, const char *selector, const char *in_symbol) {
    char text[64];
    (void)snprintf(text, sizeof text, "%s@%s", name, selector);
    OK(find(text));
    cr_assert(found.chosen_count == 1 && found.copy_count == 2, "%s", text);
    cr_assert_not_null(strstr(found.chosen[0]->symbol, in_symbol), "%s", text);
}

Test(copies, the_files_of_a_device_link_each_have_their_own) {
    static const char *const names[] = {"dt",          "sim::g", "hidden",
                                        "next::calls", "tick",   "fill<int>"};
    OK(READ(&catalog, 90, "both.o"));
    for (size_t i = 0; i < CW_COUNT_OF(names); i++) {
        FAILS(find(names[i]), CW_E_AMBIGUOUS, "2 source files", "@left.cu ", "@right.cu ", "@*");
        cr_assert_null(strstr(cw_last_error(), "__nv_static"));
        expect_one(names[i], "left.cu", "left_cu");
        expect_one(names[i], "0.0", "left_cu");
        expect_one(names[i], "0.1", "right_cu");
    }
    OK(find("dt@*"));
    cr_assert_eq(found.chosen_count, 2);
}

Test(copies, an_external_variable_does_not_hide_a_static_one) {
    OK(READ(&catalog, 90, "both.o"));
    FAILS(find("mixed"), CW_E_AMBIGUOUS, "\n  mixed@0.0 ", "\n  mixed@right.cu ");
    OK(find("mixed@*"));
    cr_assert_eq(found.chosen_count, 2);
}

/* Earlier releases may decorate the symbol of a static kernel's variable. */
#if CUDA_VERSION >= 13000
static void expect_out_of_reach(void) {
    static const char *const names[] = {"tick::n", "n@*", "n@0", "n@0.0", "_ZZ4tickPdE1n"};
    for (size_t i = 0; i < CW_COUNT_OF(names); i++)
        FAILS(find(names[i]), CW_E_AMBIGUOUS, "under one raw symbol", "cannot be selected");
    OK(find("dt@*"));
}

Test(copies, those_with_one_symbol_are_out_of_reach) {
    OK(READ(&catalog, 90, "both.o"));
    expect_out_of_reach();
    free_catalog();
    OK(READ(&catalog, 90, "left.o", "right.o"));
    expect_out_of_reach();
}
#endif

Test(copies, only_static_template_kernels_need_a_selector) {
    static const char *const files[][2] = {
        {"left.ptx", "left.ptx"}, {"right.cubin", "right.cubin"}, {"left.ptx", "right.cubin"}};
    for (size_t i = 0; i < CW_COUNT_OF(files); i++) {
        OK(READ(&catalog, 90, files[i][0], files[i][1]));
        FAILS(find("fill<int>"), CW_E_AMBIGUOUS, "fill<int>@0");
        OK(find("fill<int>@1"));
        OK(find("spread<int>"));
        cr_assert_eq(found.chosen_count, 2);
        free_catalog();
    }
}
