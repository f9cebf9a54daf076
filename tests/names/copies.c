/* Rule 4: one name in several units. */
#include "fixture.h"

TestSuite(copies, .fini = drop_entries);

static void header_constant(void) {
    INDEX(VARIABLE("dt", .size = 8, .unit = 0, .file = "out/main.fatbin"),
          VARIABLE("only", .size = 4, .unit = 0, .file = "out/main.fatbin"),
          VARIABLE("dt", .size = 8, .unit = 1, .file = "v@2/libsim.so", .source = "src/heat.cu"),
          VARIABLE(STATIC_S "dt", .size = 8, .unit = 2, .file = "v@2/libsim.so", .source = "s.cu"));
}

Test(copies, a_plain_name_is_refused_with_both_remedies, .init = header_constant) {
    FAILS(find("dt"), CW_E_AMBIGUOUS, "dt@*", "dt@0", "dt@1", "dt@2", "out/main.fatbin",
          "src/heat.cu", "8 bytes");
    LISTS("dt", CW_E_AMBIGUOUS, 0, 2, 3);
    LISTS("::dt", CW_E_AMBIGUOUS, 0, 2, 3);
}

Test(copies, a_star_means_all, .init = header_constant) {
    FINDS("dt@*", 0, 2, 3);
    cr_assert(found.every);
    FINDS("only @ *", 1);
    cr_assert(found.every);
}

Test(copies, a_selector_picks_one_and_the_result_lists_all, .init = header_constant) {
    FINDS("dt@1", 2);
    cr_assert_not(found.every);
    cr_assert_eq(found.copy_count, 3);
    cr_assert_eq(found.copies[2]->unit, 2);
    FINDS("dt@out/main.fatbin", 0);
    FINDS("dt@main.fatbin", 0);
    FINDS("dt@heat.cu", 2);
    FINDS("dt@src/heat.cu", 2);
    FINDS(STATIC_S "dt", 3);
    cr_assert_eq(found.copy_count, 3);
    LISTS("dt@libsim.so", CW_E_AMBIGUOUS, 2, 3);
    LISTS("dt@v@2/libsim.so", CW_E_AMBIGUOUS, 2, 3);
}

Test(copies, a_selector_that_picks_nothing_says_where_the_name_is, .init = header_constant) {
    LISTS("dt@3", CW_E_NOT_FOUND, 0, 2, 3);
    LISTS("dt@ain.fatbin", CW_E_NOT_FOUND, 0, 2, 3);
    LISTS("dt@4294967296", CW_E_NOT_FOUND, 0, 2, 3);
    LISTS("dt@18446744073709551616", CW_E_NOT_FOUND, 0, 2, 3);
    FAILS(find("only@1"), CW_E_NOT_FOUND, "unit 0", "out/main.fatbin");
}

Test(copies, a_whole_path_beats_the_end_of_one) {
    INDEX(VARIABLE("dt", .file = "old/a.ptx"), VARIABLE("dt", .unit = 1, .file = "a.ptx"));
    FINDS("dt@a.ptx", 1);
}

Test(copies, a_selector_narrows_before_ambiguity_is_judged) {
    INDEX(VARIABLE("_ZN1a1kE"), VARIABLE("_ZN1b1kE", .unit = 1));
    FINDS("k@1", 1);
}

Test(copies, different_sizes_refuse_a_star) {
    INDEX(VARIABLE("dt", .size = 4), VARIABLE("dt", .size = 8, .unit = 1));
    FAILS(find("dt@*"), CW_E_MISMATCH, "4 bytes", "8 bytes");
    LISTS("dt@*", CW_E_MISMATCH, 0, 1);
}

Test(copies, clangs_hash_tells_the_files_of_a_device_link_apart) {
    INDEX(VARIABLE("dt"), VARIABLE("_ZL2dt__static__1111111111111111"),
          VARIABLE("_ZL2dt__static__2222222222222222"));
    FINDS("dt@*", 0, 1, 2);
    LISTS("dt", CW_E_AMBIGUOUS, 0, 1, 2);
}

Test(copies, clangs_static_template_kernels_are_not_interchangeable) {
    INDEX(KERNEL("_ZL1aIiEvv"), KERNEL("_ZL1aIiEvv", .unit = 1), KERNEL("_ZN2nsL1bIiEEvv"),
          KERNEL("_ZN2nsL1bIiEEvv", .unit = 1), KERNEL("_ZN1L1cIiEEvv"),
          KERNEL("_ZN1L1cIiEEvv", .unit = 1));
    LISTS("a<int>", CW_E_AMBIGUOUS, 0, 1);
    LISTS("b<int>", CW_E_AMBIGUOUS, 2, 3);
    FINDS("L::c<int>", 4, 5);
}

Test(copies, raw_symbols_may_differ_or_repeat) {
    INDEX(VARIABLE("_ZN" INTERNAL_S "2ns2stE"), VARIABLE("_ZN" INTERNAL_T "2ns2stE", .unit = 1),
          VARIABLE("_ZN" INTERNAL_S "2ns2stE", .unit = 2));
    FINDS("st@*", 0, 1, 2);
    FINDS("_ZN" INTERNAL_T "2ns2stE", 1);
    FINDS("_ZN" INTERNAL_S "2ns2stE@*", 0, 2);
    LISTS("_ZN" INTERNAL_S "2ns2stE", CW_E_AMBIGUOUS, 0, 2);
}

Test(copies, entities_of_one_name_in_one_unit_are_not_copies) {
    INDEX(VARIABLE("k"), VARIABLE("_ZN" INTERNAL_S ANONYMOUS_S "1kE"), KERNEL("_Z1fv"),
          KERNEL("_ZN" ANONYMOUS_S "1fEv"),
          VARIABLE("_ZN" INTERNAL_T ANONYMOUS_T "1kE", .unit = 1));
    FINDS("k@*", 0); /* a raw symbol matches itself */
    cr_assert_eq(found.copy_count, 1);
    FINDS("(anonymous namespace)::k@*", 1, 4);
    LISTS("(anonymous namespace)::k", CW_E_AMBIGUOUS, 1, 4);
    LISTS("f", CW_E_AMBIGUOUS, 2, 3);
    LISTS("f()@*", CW_E_AMBIGUOUS, 2, 3);
    FINDS("::f", 2);
    FINDS("(anonymous namespace)::f", 3);
}

Test(copies, a_linked_unit_has_a_copy_for_each_file) {
    INDEX(VARIABLE(STATIC_T "dt"), VARIABLE(STATIC_S "dt"), VARIABLE("dt"),
          VARIABLE("dt", .unit = 1));
    LISTS("dt", CW_E_AMBIGUOUS, 2, 1, 0, 3);
    LISTS("dt@0", CW_E_AMBIGUOUS, 2, 1, 0);
    LISTS("dt@0.3", CW_E_NOT_FOUND, 2, 1, 0, 3);
    LISTS("dx", CW_E_NOT_FOUND, 2, 1, 0, 3);
    FINDS("dt@*", 2, 1, 0, 3);
    FINDS("dt@0.0", 2);
    FINDS("dt@0.2", 0);
    FINDS("dt@1.0", 3);
    FINDS("dt@t.cu", 0);
    MISSES("dt@src/t.cu");
    MISSES("dt@0.");
}

Test(copies, files_of_one_name_are_selected_by_number) {
    INDEX(VARIABLE(STATIC_S "dt"), VARIABLE("__nv_static_25__b0000000_4_s_cu_4ad88717_dt"));
    FAILS(find("dt@s.cu"), CW_E_AMBIGUOUS, "\n  dt@0.0 ", "\n  dt@0.1 ");
}

Test(copies, entities_of_one_name_in_one_relocatable_file_are_not_copies) {
    INDEX(VARIABLE("k", .one_file = true),
          VARIABLE(STATIC_S "_ZN" INTERNAL_S ANONYMOUS_S "1kE", .one_file = true));
    FINDS("k@*", 0);
    INDEX(VARIABLE(STATIC_S "k"), VARIABLE(STATIC_S "_ZN" INTERNAL_S ANONYMOUS_S "1kE"),
          VARIABLE(STATIC_T "k"));
    FINDS("::k@*", 0, 2);
}

Test(copies, a_shared_symbol_is_listed_once_and_other_units_still_work) {
    INDEX(VARIABLE("n", .shares_symbol = true), VARIABLE("n", .shares_symbol = true),
          VARIABLE("n", .unit = 1));
    FAILS(find("n@*"), CW_E_AMBIGUOUS,
          "scope:\n  n  (unit 0, 0 bytes, cannot be selected: its symbol is not unique)\n  n@1 ");
    FAILS(find("n@0.1"), CW_E_AMBIGUOUS, "cannot tell them apart");
    FINDS("n@1", 2);
}

Test(copies, a_kernel_and_a_variable_are_not_copies) {
    INDEX(KERNEL("x"), VARIABLE("x", .unit = 1));
    LISTS("x@*", CW_E_AMBIGUOUS, 0, 1);
}

Test(copies, static_kernels_need_a_selector) {
    INDEX(KERNEL("_Z3kstPi"), KERNEL("_Z3kstPi", .unit = 1));
    LISTS("kst", CW_E_AMBIGUOUS, 0, 1);
    FINDS("kst@1", 1);
    FINDS("kst@*", 0, 1);
    cr_assert(found.every);
}

Test(copies, template_kernels_need_none) {
    INDEX(KERNEL("_Z1kIiEvv"), VARIABLE("_Z1tIiE"), KERNEL("_Z1kIiEvv", .unit = 1),
          VARIABLE("_Z1tIiE", .unit = 1));
    FINDS("k<int>", 0, 2);
    cr_assert_not(found.every);
    FINDS("k<int>@1", 2);
    FINDS("k", 0, 2);
    LISTS("k<float>", CW_E_NOT_FOUND, 0);
    LISTS("t<int>", CW_E_AMBIGUOUS, 1, 3);
}

Test(copies, template_kernels_that_may_differ_need_one) {
    INDEX(KERNEL(STATIC_S "_Z1kIiEvv"), KERNEL(STATIC_T "_Z1kIiEvv", .unit = 1));
    LISTS("k<int>", CW_E_AMBIGUOUS, 0, 1);
    INDEX(KERNEL("_Z1kIN12_GLOBAL__N_11SEEvv"), KERNEL("_Z1kIN12_GLOBAL__N_11SEEvv", .unit = 1));
    LISTS("k<S>", CW_E_AMBIGUOUS, 0, 1);
    INDEX(KERNEL("_Z1kIiEvT_"), KERNEL("_Z1kIiEvi", .unit = 1));
    LISTS("k<int>", CW_E_AMBIGUOUS, 0, 1);
}
