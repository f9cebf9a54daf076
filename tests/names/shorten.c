/* Shortened names, and the messages that have them. */
#include "base/shorten.h"
#include "../support/random.h"
#include "base/error.h"
#include "fixture.h"

#include <stdio.h>

TestSuite(shorten, .fini = drop_entries);

/* It keeps the first byte of `kept`, which may be NULL. */
static const char *shorten(const char *name, const char *kept, size_t width) {
    static char out[256];
    bool keep[256] = {0};
    if (kept)
        keep[strstr(name, kept) - name] = true;
    const size_t length = cw_name_shorten(name, keep, width, out, sizeof out);
    cr_assert_eq(length, strlen(out));
    return out;
}

Test(shorten, what_is_kept_stays_in_its_position) {
    static const char name[] = "fx::k<lib::A<1, 2, 3>, (lib::Mode)4, v1::lib::B>(float*, long)";
    SAME_TEXT(shorten(name, NULL, strlen(name)), name);
    SAME_TEXT(shorten(name, NULL, 40), "fx::k<A<1, 2, 3>, (Mode)4, B>(...)");
    SAME_TEXT(shorten(name, NULL, 0), "fx::k<...>(...)");
    SAME_TEXT(shorten(name, "2", 0), "fx::k<A<_, 2, ...>, ...>(...)");
    SAME_TEXT(shorten(name, "v1", 0), "fx::k<_, _, v1::B>(...)");
    SAME_TEXT(shorten(name, "long", 0), "fx::k<...>(_, long)");
    SAME_TEXT(shorten(name, ", 3", 0), "fx::k<A<_, 2, 3>, ...>(...)");
}

Test(shorten, lambdas_and_expressions_stay_whole) {
    static const char name[] = "k<main::{lambda(fx::A, int)#1}, ((1)>(2)), (3)<(4), long long>";
    SAME_TEXT(shorten(name, "int", 0), "k<main::{lambda(fx::A, int)#1}, ...>");
    SAME_TEXT(shorten(name, "4", 0), "k<_, _, (3)<(4), ...>");
}

Test(shorten, the_output_is_cut_as_by_snprintf) {
    char out[] = "########";
    cr_assert_eq(cw_name_shorten("blur<float, 3>", NULL, 9, NULL, 0), strlen("blur<...>"));
    cr_assert_eq(cw_name_shorten("blur<float, 3>", NULL, 9, out, 6), strlen("blur<...>"));
    cr_assert_arr_eq(out, "blur<\0##", sizeof out);
    cr_assert_eq(cw_name_shorten(NULL, NULL, 0, out, sizeof out), 0);
    SAME_TEXT(out, "");
}

Test(shorten, junk_never_grows) {
    static const char bytes[] = "<<>>(){},, ::ab-\n\"";
    for (int round = 0; round < 20000; round++) {
        const size_t length = random_below(round % 8 ? 24 : 600);
        char *name = calloc(length + 1, 1);
        bool *keep = calloc(length ? length : 1, sizeof *keep);
        char *out = malloc(length + 1);
        for (size_t i = 0; i < length; i++) {
            name[i] = bytes[random_below(sizeof bytes - 1)];
            keep[i] = random_below(16) == 0;
        }
        const size_t result = cw_name_shorten(name, keep, random_below(24), out, length + 1);
        cw_error_set("%s", name);
        if (result > length || result != strlen(out) || strlen(cw_last_error()) > length)
            cr_assert_fail("%s gave %s", name, out);
        free(name);
        free(keep);
        free(out);
    }
}

/* ---- Messages -------------------------------------------------------------------------------- */

enum { SYMBOL_SIZE = 2048 };

/* Kernel<Gemm<...>, tail>(Gemm<...>::Params), where Gemm has 401 arguments, and the last is
 * Tile<depth>. Its name alone has over 11,000 characters. */
static const char *long_symbol(char *out, int depth, int tail) {
    char *at = stpcpy(out, "_Z6KernelI4GemmIN7library17PredicatedLayoutsE");
    for (int i = 0; i < 399; i++)
        at = stpcpy(at, "S2_");
    (void)sprintf(at, "4TileILi%dEEELi%dEEvPNT_6ParamsE", depth, tail);
    return out;
}

static void expect_short(const char *message) {
    HOLDS(message, "Kernel<");
    cr_assert_lt(strlen(message), 700, "%s", message);
}

Test(shorten, any_message_shortens_its_names_and_keeps_the_rest) {
    char symbol[SYMBOL_SIZE];
    INDEX(KERNEL(long_symbol(symbol, 8, 1)));
    FINDS("Kernel<...>", 0);
    const char *name = found.name;
    cr_assert_gt(2 * strlen(name), CW_MESSAGE_SIZE);
    FAILS(cw_fail(CW_E_INVALID, "'%s' (or %s) is the end", name, name), CW_E_INVALID,
          "'Kernel<Gemm<PredicatedLayouts, ", ", ...>, ...>' (or Kernel<", "...>) is the end");
    expect_short(cw_last_error());

    char prose[512];
    (void)snprintf(prose, sizeof prose, "\"k<a\" is (%0170d, odd), as a > is missing; b<%0170d, c",
                   0, 0);
    cw_error_set("%s", prose);
    SAME_TEXT(cw_last_error(), prose);
}

Test(shorten, listed_names_are_short_and_can_be_pasted) {
    char symbols[3][SYMBOL_SIZE];
    INDEX(KERNEL(long_symbol(symbols[0], 8, 1)), KERNEL(long_symbol(symbols[1], 8, 2)),
          KERNEL("_Z6KernelIiEvv"));
    LISTS("Kernel", CW_E_AMBIGUOUS, 0, 1, 2);
    FAILS(find("Kernel<...>"), CW_E_AMBIGUOUS, ", ...>, 1>(...)  (", ", ...>, 2>(...)  (");
    expect_short(cw_last_error());
    LISTS("Kernel<Gemm<...>, 3>", CW_E_NOT_FOUND, 0, 1, 2);

    /* These differ after 400 arguments. */
    INDEX(KERNEL(long_symbol(symbols[0], 8, 1)), KERNEL(long_symbol(symbols[2], 16, 1)));
    LISTS("Kernel", CW_E_AMBIGUOUS, 1, 0);
    FINDS("Kernel<Gemm<..., Tile<8>>, _>", 0);
    FINDS(found.short_name, 0);
}

Test(shorten, a_near_miss_shows_where_it_differs) {
    char symbol[SYMBOL_SIZE];
    INDEX(KERNEL(long_symbol(symbol, 8, 77)));
    FINDS("Kernel", 0);
    char *asked = strdup(found.name);
    *strstr(asked, "77") = '6';
    FAILS(cw_names_find(names, asked, CW_NAME_ANY, &found), CW_E_NOT_FOUND, ", 77>(...)  (");
    free(asked);
}

static char logged[CW_MESSAGE_SIZE];

static void keep_warning(void *user, const char *message) {
    (void)user;
    (void)snprintf(logged, sizeof logged, "%s", message);
}

/* Two instances, which store through their parameter. */
static const char *long_ptx(int first_tail, int second_tail) {
    static char ptx[3 * SYMBOL_SIZE];
    char *at = stpcpy(ptx, ".version 7.0\n.target sm_75\n.address_size 64\n");
    for (int i = 0; i < 2; i++)
        at += sprintf(at,
                      ".visible .entry %s(.param .u64 p) { .reg .u64 %%p; ld.param.u64 %%p, [p]; "
                      "st.global.u32 [%%p], 1; ret; }\n",
                      long_symbol((char[SYMBOL_SIZE]){0}, 8, i ? second_tail : first_tail));
    return ptx;
}

Test(shorten, errors_and_warnings_of_nodes_and_reloads_tell_instances_apart) {
    cw_context *context;
    cw_module *module;
    cw_graph *graph;
    cw_buffer *buffer;
    OK(cw_context_create(CW_DESC(context, .plan_for_sm = 90, .log = keep_warning), &context));
    const char *ptx = long_ptx(1, 2);
    OK(cw_module_load_memory(context, ptx, strlen(ptx), NULL, &module));
    OK(cw_graph_create(context, NULL, &graph));
    OK(cw_buffer_create(context, CW_DESC(buffer, .size = 4), &buffer));

    cw_kernel_desc *desc =
        CW_DESC(kernel, .module = module, .kernel = "Kernel<_, 2, ...>", .grid = {1}, .block = {1});
    FAILS(cw_graph_add_kernel(graph, desc, NULL), CW_E_MISMATCH, ", ...>, 2>): ", "...>::Params*");
    expect_short(cw_last_error());

    desc->args = (cw_value[]){cw_in(cw_buf(buffer))};
    desc->arg_count = 1;
    OK(cw_graph_add_kernel(graph, desc, NULL));
    OK(cw_graph_check(graph, NULL));
    HOLDS(logged, ", ...>, 2>) ");
    expect_short(logged);

    desc->kernel = "Kernel<_, 1, ...>";
    OK(cw_graph_add_kernel(graph, desc, NULL));
    ptx = long_ptx(3, 2);
    FAILS(cw_module_reload(module, CW_DESC(reload, .data = ptx, .size = strlen(ptx))),
          CW_E_NOT_FOUND, ", ...>, 3>(...)");
    cr_assert_lt(strlen(cw_last_error()), 1000);

    OK(cw_buffer_release(buffer));
    OK(cw_graph_release(graph));
    OK(cw_module_release(module));
    OK(cw_context_release(context));
}

Test(shorten, two_names_that_are_compared_stay_different) {
    char was[256];
    char is[256];
    (void)snprintf(was, sizeof was, "k<A%0170d, float, int>", 0);
    (void)snprintf(is, sizeof is, "k<A%0170d, double, int>", 0);
    SAME_TEXT(cw_shortened_beside(was, is).text, "k<_, float, ...>");
    SAME_TEXT(cw_shortened_beside(is, was).text, "k<_, double, ...>");
}
