/* Rules 1 to 3: spellings, namespaces, and what the errors offer. */
#include "fixture.h"

TestSuite(find, .fini = drop_entries);

Test(find, a_namespace_may_be_left_out) {
    INDEX(VARIABLE("_ZN2ns5tableE"), VARIABLE("_ZN2fx2v14gainE"));
    FINDS("table", 0);
    FINDS("ns::table", 0);
    FINDS("_ZN2ns5tableE", 0);
    FINDS("fx::gain", 1);
    FINDS("v1 :: gain", 1);
    FINDS(" ::fx::v1::gain\n", 1);
    MISSES("::gain");
    MISSES("::fx::gain");
    MISSES("v1::fx::gain");
    MISSES("x::gain");
    MISSES("fx::v1");
}

Test(find, a_full_match_wins) {
    INDEX(VARIABLE("_ZN2fx2v14gainE"), VARIABLE("_ZN2fx4gainE"), VARIABLE(STATIC_S "gain"));
    FINDS("gain", 2);
    FINDS("::gain", 2);
    FINDS("fx :: gain", 1);
}

Test(find, several_matches_are_listed) {
    INDEX(VARIABLE("_ZN1a1kE"), VARIABLE("_ZN1b1kE"), VARIABLE("_Z1tIiE"), VARIABLE("_Z1tIfE"));
    FINDS("a::k", 0);
    FINDS("b::k", 1);
    FINDS("t<int>", 2);
    FINDS("t<float>", 3);
    LISTS("k", CW_E_AMBIGUOUS, 0, 1);
    LISTS("k@*", CW_E_AMBIGUOUS, 0, 1);
    LISTS("t", CW_E_AMBIGUOUS, 3, 2);
    FAILS(find("t"), CW_E_AMBIGUOUS, "t<int>", "t<float>");
}

Test(find, parameters_pick_an_overload) {
    INDEX(KERNEL("_Z5scalePfi"));
    FINDS("scale", 0);
    MISSES("scale()");
    INDEX(KERNEL("_Z5scalePfi"), KERNEL("_Z5scalePdi"), KERNEL("_Z5scalev"));
    LISTS("scale", CW_E_AMBIGUOUS, 2, 1, 0);
    FAILS(find("scale"), CW_E_AMBIGUOUS, "scale(float*, int)", "scale(double*, int)");
    FINDS("scale(float *,int)", 0);
    FINDS("scale( void )", 2);
    MISSES("scale(float*)");
    MISSES("scale(const float*, int)");
}

static const cw_param pointer_and_int[] = {{0, 8}, {8, 4}};
#define C_SCALE KERNEL("scale", .params = pointer_and_int, .param_count = 2)

Test(find, an_extern_c_kernel_takes_parameters_that_fit_its_layout) {
    INDEX(C_SCALE, VARIABLE("gain"), KERNEL("none"));
    FINDS("scale(float*, int)", 0);
    FINDS("scale(const float in[], uint32_t n)", 0);
    FINDS("scale(Handle, Mode)", 0);
    FINDS("none(void)", 2);
    LISTS("scale(float*)", CW_E_NOT_FOUND, 0);
    MISSES("scale()");
    MISSES("scale(float*, int, int)");
    MISSES("scale(float*, size_t)");
    MISSES("scale(float, int)");
    MISSES("scale(float*, int*)");
    MISSES("none(int)");
    MISSES("gain(int)");
}

Test(find, an_extern_c_kernel_takes_no_parameters_beside_a_cpp_one) {
    INDEX(C_SCALE, KERNEL("_Z5scalePdi"), VARIABLE("_ZZ5scaleE1n"));
    FINDS("scale", 0);
    FINDS("scale(double *, int)", 1);
    LISTS("scale(const double*, int)", CW_E_NOT_FOUND, 0, 1);
    FAILS(find("scale(float*, int)"), CW_E_NOT_FOUND, "extern \"C\"");
    MISSES("scale(double*)");
    MISSES("scale(double*, int)::n");
    INDEX(C_SCALE, KERNEL("_ZN2fx5scaleIdEEvPT_i"));
    FINDS("scale(double*, int)", 1);
    MISSES("scale(float*, int)");
    FINDS("::scale(float*, int)", 0);
}

Test(find, a_declaration_can_be_pasted) {
    INDEX(KERNEL("_Z2ovPKf6float4m"), KERNEL("_Z2ovPi"), KERNEL("_Z2ovPFviE"), KERNEL("_Z2ovPPi"));
    FINDS("ov(const float*, float4, size_t)", 0);
    FINDS("__global__ void ov(const float *__restrict__ in, struct float4 v, const size_t n)", 0);
    FINDS("void ::ov(float const in[], const float4, long unsigned int)", 0);
    FINDS("std::enable_if<true>::type ov(int32_t *const)", 1);
    FINDS("ov(void (*const callback)(const int x))", 2);
    FINDS("ov(int **const)", 3);
    MISSES("ov(int *const *)");
}

Test(find, types_are_compared_as_cpp) {
    INDEX(VARIABLE("_Z1tIjE"), VARIABLE("_Z1tIlE"), VARIABLE("_Z1tIxE"), VARIABLE("_Z1tIcE"),
          VARIABLE("_Z1tIaE"), VARIABLE("_Z1tIhE"), VARIABLE("_Z1tImE"), VARIABLE("_Z1tIsE"),
          VARIABLE("_Z1tIiE"), VARIABLE("_Z1tIPKfE"), VARIABLE("_Z1tIKPfE"),
          VARIABLE("_Z1tI1VIS0_IiEEE"), VARIABLE("_Z1tIeE"));
    static const char *const same[][5] = {
        {"t<unsigned>", "t<int unsigned>", "t<uint32_t>", "t<cuda::std::uint32_t>"},
        {"t<long int>", "t<signed long>", "t<int64_t>", "t<std::ptrdiff_t>", "t<intptr_t>"},
        {"t<long int long>", "t<signed long long int>"},
        {"t< char >"},
        {"t<char signed>", "t<int8_t>"},
        {"t<char unsigned>", "t<::std::uint8_t>"},
        {"t<size_t>", "t<std::size_t>", "t<uint64_t>", "t<long unsigned int>"},
        {"t<short int>", "t<int16_t>"},
        {"t<signed>", "t<int32_t>"},
        {"t<const float*>", "t<float const *>"},
        {"t<float*const>"},
        {"t<V<V<int>>>", "t<struct V<class V<int32_t> >>"},
        {"t<double long>"},
    };
    for (int i = 0; i < (int)CW_COUNT_OF(same); i++)
        for (size_t j = 0; j < CW_COUNT_OF(same[i]) && same[i][j]; j++)
            FINDS(same[i][j], i);
    MISSES("t<float*>");
    MISSES("t<const int>");
    MISSES("t<unsigned long long>");
    MISSES("t<double>");
    MISSES("t<my::size_t>");
    MISSES("t<int, int>");
}

Test(find, namespaces_inside_types_may_be_left_out) {
    INDEX(VARIABLE("_Z1tIN2fx2v13VecEE"), VARIABLE("_Z1tIN1a3MatEE"), VARIABLE("_Z1tIN1b3MatEE"));
    FINDS("t<fx::Vec>", 0);
    FINDS("t<Vec>", 0);
    MISSES("t<::Vec>");
    LISTS("t<Mat>", CW_E_AMBIGUOUS, 1, 2);
}

Test(find, literals_are_compared_by_value) {
    INDEX(KERNEL("_Z2knILj4ELm8ELc120EL1E1ELx5EEvPi"), KERNEL("_Z2ktIiLin3ELb0EEvPT_"),
          KERNEL("_Z2knILc10ELln5ELy18446744073709551615EL1E1EEvv"));
    FINDS("kn<4,8,120,1,5>", 0);
    FINDS("kn<0x4U, 010, 'x', E(1), 0b101LL>", 0);
    FINDS("kn<(unsigned int)4, size_t(8), '\\x78', (enum E)1, (+5)>", 0);
    FINDS("kt<int,-0x3,0>", 1);
    FINDS("kt<int, (int)-3, (bool)0>", 1);
    FINDS("kn<'\\n', -5, 0xffff'ffff'ffff'ffff, true>", 2);
    MISSES("kt<int, 3, false>");
    MISSES("kt<int, -3, true>");
    MISSES("kn<4, 8, 'y', 1, 5>");
    MISSES("kn<4, 8, 'x', (F)1, 5>");
    MISSES("kn<10, -5, -1, 1>");
    MISSES("kn<18446744073709551620, 8, 'x', 1, 5>");
}

Test(find, addresses_are_written_as_in_the_source) {
    INDEX(KERNEL("_Z2fnIXadL_Z3fooiEEEvPi"), KERNEL("_Z2fnIXadL_ZN2fx3barEiEEEvPi"),
          KERNEL("_Z2pvIXadL_Z2gvEEEvv"), KERNEL("_Z2auILDnEEvv"), KERNEL("_Z2pvILPi0EEvv"),
          KERNEL("_Z2auILi0EEvv"), KERNEL("_Z2tyIF3fooiEEvv"));
    FINDS("fn<foo>", 0);
    FINDS("fn<&foo>(int*)", 0);
    FINDS("fn< &(foo(int)) >", 0);
    FINDS("fn<fx::bar>", 1);
    FINDS("fn<&bar>", 1);
    FINDS("pv< &gv >", 2);
    FINDS("au<nullptr>", 3);
    FINDS("pv<nullptr>", 4);
    MISSES("fn<&(foo(float))>");
    MISSES("fn<baz>");
    MISSES("fn<nullptr>");
    MISSES("ty<foo>");
}

Test(find, reals_are_compared_by_value) {
    INDEX(KERNEL("_Z2flILf3fc00000EEvPi"), KERNEL("_Z2flILfbdcccccdEEvPi"),
          KERNEL("_Z2flILd408f400000000000EEvPi"), KERNEL("_Z2flILf00000000EEvPi"));
    FINDS("fl<1.5f>", 0);
    FINDS("fl<0x1.8p0>", 0);
    FINDS("fl< (float)[3fc00000] >", 0);
    FINDS("fl<-.1F>", 1);
    FINDS("fl<1e3>", 2);
    FINDS("fl<1000.>", 2);
    FINDS("fl<0.0f>", 3);
    MISSES("fl<-0.0f>");
    MISSES("fl<-1.5f>");
    MISSES("fl<1.5x>");
}

Test(find, a_declaration_may_keep_its_annotations) {
    INDEX(C_SCALE, KERNEL("_Z4stepPf"), VARIABLE("gain"));
    FINDS("extern \"C\" __global__ void scale(float *p, int n);", 0);
    FINDS("__global__ void __launch_bounds__(2 * (N + 1), 2) step(float *x) ;", 1);
    FINDS("__cluster_dims__ (2, 1, 1) static __global__ void step(float *x)", 1);
    FINDS("extern __constant__ float gain;", 2);
    FAILS(find("__global__ void step(float *x) { *x = 0; }"), CW_E_INVALID, "at \"{ *x = 0; }\"");
    FAILS(find("__global__ void API step(float *x)"), CW_E_INVALID, "at \"step(float *x)\"");
}

Test(find, the_type_of_a_literal_breaks_a_tie) {
    INDEX(KERNEL("_Z1kILi4EEvv"), KERNEL("_Z1kILj4EEvv"));
    FINDS("k<4>", 0);
    FINDS("k< 0x4 >", 0);
    FINDS("k<4u>", 1);
    FINDS("k<4U>()", 1);
    FINDS("k<(uint32_t)4>", 1);
    LISTS("k<4l>", CW_E_AMBIGUOUS, 0, 1);
}

Test(find, decorations_may_be_typed) {
    INDEX(VARIABLE("_ZN" INTERNAL_S ANONYMOUS_S "2anE"), VARIABLE("_Z6taggedB3tag"),
          KERNEL("_Z2khIN" ANONYMOUS_S "3HidEEvPT_S2_"));
    FINDS("_INTERNAL_a2f3d5de_4_s_cu_4ad88717::(anonymous namespace)::an", 0);
    FINDS("<unnamed>::an", 0);
    FINDS("tagged[abi:tag]", 1);
    FINDS("void kh<(anonymous namespace)::Hid>({anonymous}::Hid*, Hid)", 2);
}

Test(find, statics_in_functions) {
    INDEX(VARIABLE("_ZZ4klocPiE1n"), VARIABLE("_ZZ5kclocE1m"), KERNEL("_Z4klocPi"));
    FINDS("kloc(int *const)::n", 0);
    FINDS("kloc::n", 0);
    FINDS("n", 0);
    FINDS("kcloc(int*)::m", 1);
    FINDS("kloc", 2);
    MISSES("kloc(float*)::n");

    INDEX(VARIABLE("_ZZ4klocPiE1n"), VARIABLE("_ZZ4klocPiE1n_0"), VARIABLE("_ZZ4klocPfE1n"));
    LISTS("kloc::n", CW_E_AMBIGUOUS, 2, 0, 1);
    FAILS(find("kloc(int*)::n@*"), CW_E_AMBIGUOUS, "_ZZ4klocPiE1n ", "_ZZ4klocPiE1n_0 ");
}

Test(find, the_other_kind_is_pointed_out) {
    INDEX(KERNEL("_Z4blurPf"), VARIABLE("gain"), KERNEL("_ZN2fx4gainEv"));
    FAILS(cw_names_find(names, "blur", CW_NAME_VARIABLE, &found), CW_E_NOT_FOUND,
          "\"blur\" is a kernel, not a variable", "blur(float*)");
    FAILS(cw_names_find(names, "::gain", CW_NAME_KERNEL, &found), CW_E_NOT_FOUND,
          "is a variable, not a kernel");
    FINDS("gain", 1);
    OK(cw_names_find(names, "gain", CW_NAME_KERNEL, &found));
    cr_assert_str_eq(found.name, "fx::gain");
}

Test(find, a_miss_lists_the_nearest_first) {
    INDEX(VARIABLE("_ZN2fx4gainE"), VARIABLE("grain"), VARIABLE("threshold"),
          VARIABLE("_ZN" INTERNAL_S "2ns2stE"));
    FAILS(find("gian"), CW_E_NOT_FOUND, "\"gian\"", "nearest:\n  fx::gain ");
    FAILS(find("GRAIN"), CW_E_NOT_FOUND, "nearest:\n  grain ");
    FAILS(find("treshold"), CW_E_NOT_FOUND, "nearest:\n  threshold ");
    LISTS("audio::gain", CW_E_NOT_FOUND, 0);
    LISTS("_ZN" INTERNAL_T "2ns2stE", CW_E_NOT_FOUND, 3);
}

Test(find, an_empty_index_says_so) {
    use_entries(NULL, 0);
    FAILS(cw_names_find(names, "k", CW_NAME_KERNEL, &found), CW_E_NOT_FOUND, "kernel", "none");
}

Test(find, malformed_names_are_refused) {
    INDEX(KERNEL("k"));
    static const char *const malformed[] = {
        "",    " ",  "k<", "k<int", "k>", "k(",  "k(int))", "k::", "::", "a:b",
        "j k", "k@", "@0", "k<,>",  "4k", "int", "k<(>",    "k'",  "k{", "k(const)"};
    for (size_t i = 0; i < CW_COUNT_OF(malformed); i++)
        FAILS(find(malformed[i]), CW_E_INVALID, "\"");
    FAILS(find(NULL), CW_E_INVALID, "NULL");
}
