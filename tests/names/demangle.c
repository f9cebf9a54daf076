/* Symbols as nvcc makes them, and what they say. */
#include "names/demangle.h"
#include "fixture.h"

#include <stdio.h>
#include <string.h>

static cw_arena arena;

static void tidy(void) {
    cw_arena_free(&arena);
    drop_entries();
}

TestSuite(demangle, .fini = tidy);

static const struct row {
    const char *symbol;
    const char *name;
    const char *params; /* NULL if the signature is the name */
} rows[] = {
    {"plain", "plain", NULL},
    {"i", "i", NULL},
    {"Pi", "Pi", NULL},
    {"_ZN2ns1cE", "ns::c", NULL},
    {"_ZN2ns2in1cE", "ns::in::c", NULL},
    {"_ZN2ns2v13inlE", "ns::v1::inl", NULL},
    {"_ZN" INTERNAL_S "2ns2stE", "ns::st", NULL},
    {"_ZN" INTERNAL_S ANONYMOUS_S "2anE", "an", NULL},
    {"_ZN11my_INTERNAL1xE", "my_INTERNAL::x", NULL},
    {"_ZN2nsL2stE", "ns::st", NULL}, /* clang's */
    {"_ZL3kstPi", "kst", "(int*)"},
    {"_Z3kstPi", "kst", "(int*)"},
    {"_ZN2ns3kstEPi", "ns::kst", "(int*)"},
    {"_ZN" ANONYMOUS_S "3kanEPi", "kan", "(int*)"},
    {"_Z6scalarIdE", "scalar<double>", NULL},
    {"_Z3arrIiLi4EE", "arr<int, 4>", NULL},
    {"_Z6taggedB3tag", "tagged", NULL},
    {"_Z2kgI1TB3tagEvPT_", "kg<T>", "(T*)"},
    {"_ZZ4klocPiE1n", "kloc(int*)::n", NULL},
    {"_ZZ4klocPiE1n_0", "kloc(int*)::n", NULL},
    {"_ZZ5kclocE1n", "kcloc::n", NULL},
    {"_ZZ2ktIiEvPT_E1n", "kt<int>(int*)::n", NULL},
    {"_Z2ktIiLin3ELb0EEvPT_", "kt<int, -3, false>", "(int*)"},
    {"_Z2knILj4ELm8ELc120EL1E1ELx5EEvPi", "kn<4u, 8ul, (char)120, (E)1, 5ll>", "(int*)"},
    {"_Z2kfIZ4hostvEUlvE_EvT_", "kf<host()::{lambda()#1}>", "(host()::{lambda()#1})"},
    {"_Z2khIN" ANONYMOUS_S "3HidEEvPT_S2_", "kh<Hid>", "(Hid*, Hid)"},
    {"_Z2ovPi", "ov", "(int*)"},
    {"_Z2ovPKf6float4m", "ov", "(float const*, float4, unsigned long)"},
    {"_Z4nonev", "none", "()"},
    {"_Z2kpIJEEviDpT_", "kp<>", "(int)"},
    {"_Z2kpIJEiEvDpT_T0_", "kp<int>", "(int)"},
    /* One return type, in the new grammar of `sr` and in the old. */
    {"_Z2keIiENSt9enable_ifIXsr3std7is_sameIT_iEE5valueEvE4typeEPS1_f", "ke<int>", "(int*, float)"},
    {"_Z2keIiENSt9enable_ifIXsr2trIT_E1vEvE4typeEf", "ke<int>", "(float)"},
};

static void check_row(const struct row *row, const char *symbol) {
    char signature[256];
    (void)snprintf(signature, sizeof signature, "%s%s", row->name, row->params ? row->params : "");
    cw_spelling spelling;
    OK(cw_demangle(symbol, &arena, &spelling));
    cr_assert_str_eq(spelling.name, row->name);
    cr_assert_str_eq(spelling.signature, signature);

    INDEX({.symbol = symbol, .kind = row->params ? CW_NAME_KERNEL : CW_NAME_VARIABLE});
    FINDS(symbol, 0);
    FINDS(row->name, 0);
    FINDS(signature, 0);
    cr_assert_str_eq(found.name, row->name);

    /* No longer the demangler's text, so this goes through the parser. */
    (void)snprintf(signature, sizeof signature, ":: %s %s", row->name,
                   row->params ? row->params : "");
    FINDS(signature, 0);
}

Test(demangle, spellings_have_no_decorations_and_find_their_symbols) {
    for (size_t i = 0; i < CW_COUNT_OF(rows); i++)
        check_row(&rows[i], rows[i].symbol);
}

Test(demangle, relocatable_statics_are_spelt_the_same) {
    for (size_t i = 0; i < CW_COUNT_OF(rows); i++) {
        char symbol[256];
        (void)snprintf(symbol, sizeof symbol, STATIC_S "%s", rows[i].symbol);
        check_row(&rows[i], symbol);
    }
}

Test(demangle, clangs_relocatable_statics_are_spelt_the_same) {
    static const struct row clangs[] = {
        {"_ZL5steps__static__8ea47d95240dc77b", "steps", NULL},
        {"_ZN2fxL4tapsE__static__ea47d95240dc77b", "fx::taps", NULL},
        {"_ZN12_GLOBAL__N_16hiddenE__static__8ea47d95240dc77b", "hidden", NULL},
        {"_ZL5localPic__intern__8ea47d95240dc77b", "local", "(int*, char)"},
        {"_ZL5localPic__intern__a86169fe00_059a4aa7", "local", "(int*, char)"},
        {"n__static__8ea47d95240dc77b", "n__static__8ea47d95240dc77b", NULL},
        {"_ZL14n__static__abc", "n__static__abc", NULL},
    };
    for (size_t i = 0; i < CW_COUNT_OF(clangs); i++)
        check_row(&clangs[i], clangs[i].symbol);
}

Test(demangle, what_cannot_be_read_is_its_own_name) {
    static const char *const symbols[] = {"_Z",
                                          "_Z9short",
                                          "_Z1kT_",
                                          "__nv_static_",
                                          "__nv_static_99_x_y",
                                          "__nv_static_1_x_",
                                          "%r1",
                                          "$str.1",
                                          "a@b",
                                          " padded",
                                          "__nv_static_99999999999999999999999_x"};
    for (size_t i = 0; i < CW_COUNT_OF(symbols); i++) {
        cw_spelling spelling;
        OK(cw_demangle(symbols[i], &arena, &spelling));
        cr_assert_str_eq(spelling.signature, symbols[i]);
        INDEX(VARIABLE(symbols[i]), VARIABLE(symbols[i], .unit = 1));
        LISTS(symbols[i], CW_E_AMBIGUOUS, 0, 1);
    }
}

/* A letter for each parameter: Pointer, Integer, Float or ?. */
static void check_classes(const char *symbol, const char *wanted) {
    cw_param_type types[16];
    char got[CW_COUNT_OF(types) + 1] = "";
    OK(cw_demangle_params(symbol, &arena, types, strlen(wanted)));
    for (size_t i = 0; wanted[i]; i++)
        got[i] = "?PIF"[types[i].type_class];
    cr_assert_str_eq(got, wanted, "%s gives %s, not %s", symbol, got, wanted);
}

Test(demangle, parameters_are_classified) {
    check_classes("_Z2ovPKf6float4m", "P?I");
    check_classes(STATIC_S "_Z1kbcahstijlmxywDsDi", "IIIIIIIIIIIIIII");
    check_classes("_Z1kfdRiOfPVKi", "FFPPP");
    check_classes("_Z2kkPFvifEPKf6__half1EbdMN" ANONYMOUS_S "3HidEini", "PP??IF?II");
    check_classes("_Z1kPA4_fRA4_fM1AFvvE", "PP?");
}

Test(demangle, template_arguments_and_packs_are_substituted) {
    check_classes("_ZN2fx4fillIdEEvPT_S1_j", "PFI");
    check_classes("_Z1kIPfKiEvT_T0_", "PI");
    check_classes("_Z2kpIJfPcsEEviDpT_", "IFPI");
    check_classes("_Z2kqIJifEEvDpPKT_", "PP");
    check_classes("_Z2kpIJEEviDpT_f", "IF");
}

Test(demangle, what_only_looks_like_a_pointer_or_a_number_is_unknown) {
    check_classes("_Z1k4PairIPiPfEi", "?I");
    check_classes("_Z1k2FnIPFviEEf", "?F");
    check_classes("_Z2kfIZ4hostPiEUlS0_E_EvT_i", "?I");
    check_classes("_Z1kIfEvN2trIT_E4typeE", "?");
    check_classes("_Z1kIPiEvT_DTdefp_E", "P?");
    check_classes("_Z1kDv4_fCfDhDF16_", "????");
    check_classes("_Z2kxIfLi2EEvNSt9enable_ifIXaaltT0_Li4Esr2trIT_EE1vES1_E4typeEPAplT0_Li1E_fS1_",
                  "?PF");
}

Test(demangle, parameters_are_spelt_only_if_the_count_agrees) {
    cw_param_type types[3];
    OK(cw_demangle_params("_Z1kIdEvPKT_j", &arena, types, 2));
    cr_assert_str_eq(types[0].spelling, "double const*");
    cr_assert_str_eq(types[1].spelling, "unsigned int");
    OK(cw_demangle_params("_Z1kIdEvPKT_j", &arena, types, 3));
    cr_assert_null(types[0].spelling);
    OK(cw_demangle_params("_Z4nonev", &arena, NULL, 0));
    check_classes("_Z4nonev", "?");
    check_classes("_Z2ovPif", "?");
    check_classes("scale", "??");
}
