/* Expressions, and the items that numbers become. */
#include "../support/support.h"
#include "job/text/scanner.h"

#include <stdio.h>

static cw_job_names names;
static cw_arena arena;

static void declare_params(void) {
    static const char *const params[] = {"n", "zero", "it's odd"};
    for (size_t i = 0; i < CW_COUNT_OF(params); i++) {
        cw_job_name *param;
        OK(cw_job_declare(&names, params[i], CW_JOB_PARAM, &param));
        param->number = cw_job_number_of_integer(i == 1 ? 0 : 1000);
    }
}

static void free_params(void) {
    cw_job_names_free(&names);
    cw_arena_free(&arena);
}

TestSuite(expressions, .init = declare_params, .fini = free_params);

static cw_scanner scan(const char *text) {
    static const cw_place place = {.key = "e"};
    return (cw_scanner){text, text, &place, &names, &arena};
}

/* Gives the value, or the message. With a type, it gives the item's bits. */
static const char *evaluate(const char *text, const char *type) {
    static cw_job_digits digits;
    cw_scanner s = scan(text);
    cw_job_number number;
    uint64_t bits;
    if ((type ? cw_scan_item(&s, cw_job_type_named(cw_text_of(type)), &bits)
              : cw_scan_expression(&s, &number)) != CW_OK ||
        cw_scan_end(&s) != CW_OK)
        return cw_last_error();
    if (type)
        (void)snprintf(digits.text, sizeof digits.text, "%" PRIx64, bits);
    else
        digits = cw_job_print_number(number);
    return digits.text;
}

Test(expressions, are_evaluated_as_in_c) {
    static const char *const cases[][2] = {{"1 + 2 * 3 - 4", "3"},
                                           {" ( 1+2 )*\t3\r\n", "9"},
                                           {"10 - 3 - 2", "5"},
                                           {"-7 / 2", "-3"},
                                           {"-7 % 2", "-1"},
                                           {"7 / 2.0", "3.5"},
                                           {"1 < 2 == 1", "1"},
                                           {"(2 <= 2) + (2 >= 3) + (2 > 1.5) + (1 != 1)", "2"},
                                           {"1 || 0 && 0", "1"},
                                           {"!0 + !5 + +1", "2"},
                                           {"zero && n / zero", "0"},
                                           {"!zero || n % zero", "1"},
                                           {"4Ki + 1Mi + 2Gi", "2148536320"},
                                           {"1.5Ki", "1536"},
                                           {"0x10 + .5 + 1e1 + 0x1p-1", "27"},
                                           {"cdiv(n, 128) + cdiv(-n, 128) + cdiv(1e3, 100)", "11"},
                                           {"min(3, 2, 5) + max(1, 2.5)", "4.5"},
                                           {"'it''s odd' + 1", "1001"},
                                           {"-9223372036854775808", "-9223372036854775808"},
                                           {"9007199254740993 > 9007199254740992", "1"},
                                           {"-inf", "-inf"},
                                           {"nan == nan", "0"},
                                           {"0.1 + 0.2", "0.30000000000000004"}};
    for (size_t i = 0; i < CW_COUNT_OF(cases); i++)
        cr_expect_str_eq(evaluate(cases[i][0], NULL), cases[i][1], "%s gives %s", cases[i][0],
                         evaluate(cases[i][0], NULL));
}

Test(expressions, that_are_wrong_name_the_column_and_the_cause) {
    static const char *const cases[][2] = {
        {"", "e, column 1: a number or a param is missing"},
        {"n / zero", "e, column 3: this divides by 0"},
        {"1.0 / 0", "column 5: this divides by 0"},
        {"4Gi * 4Gi", "column 5: this overflows"},
        {"-9223372036854775808 / -1", "overflows"},
        {"-18446744073709551615", "overflows"},
        {"1e300 * 1e300", "overflows a double"},
        {"18446744073709551616", "over 64 bits"},
        {"18446744073709551615Ki", "too large"},
        {"1e999", "too large"},
        {"2 * nn", "column 5: 'nn' is not the name of a param; did you mean 'n'?"},
        {"cdvi(n, 2)", "no function 'cdvi'; did you mean 'cdiv'?"},
        {"cdiv(n)", "column 7: ',' should come here, and not ')'"},
        {"(1 + 2", "')' is missing"},
        {"1 2", "the end should come here, and not '2'"},
        {"1.5f", "column 4: a number has no suffix other than Ki, Mi and Gi"},
        {"010", "octal"},
        {"1 << 20", "no shift operators"},
        {"2.5 % 2", "2.5 is not an integer"},
        {"'open", "not closed"},
        {"nan(0)", "positive integer"}};
    for (size_t i = 0; i < CW_COUNT_OF(cases); i++)
        HOLDS(evaluate(cases[i][0], NULL), cases[i][1]);
}

Test(expressions, have_limits) {
    static char text[2 * CW_JOB_MAX_EXPRESSION];
    memset(text, '(', sizeof text - 1);
    HOLDS(evaluate(text, NULL),
          "column 65: an expression can be at most 4096 bytes long and 64 levels deep");
    for (size_t i = 0; i < sizeof text - 1; i++)
        text[i] = i % 2 ? '+' : '1';
    HOLDS(evaluate(text, NULL), "column 4097: an expression can be at most");
}

Test(expressions, become_items_with_one_rounding) {
    static const char *const cases[][3] = {
        {"-128", "i8", "80"},
        {"1e3", "u16", "3e8"},
        {"18446744073709551615", "u64", "ffffffffffffffff"},
        {"-0.0", "f32", "80000000"},
        {"1.00000005960464478", "f32", "3f800001"}, /* by way of a double, it would be 1 */
        {"-nan(1)", "f32", "ff800001"},
        {"nan", "f64", "7ff8000000000000"},
        {"65519", "f16", "7bff"},
        {"2049", "f16", "6800"},
        {"2051", "f16", "6802"},
        {"3e-8", "f16", "1"},
        {"-inf", "f16", "fc00"},
        {"1.0 / 3", "bf16", "3eab"},
        {"128", "i8", "e, column 1: 128 does not fit in i8"},
        {"-1", "u32", "e, column 1: -1 does not fit in u32"},
        {"0.5", "i32", "e, column 1: 0.5 is not an integer"},
        {"1e30", "i64", "e, column 1: 1e+30 is not an integer of 64 bits"},
        {"65520", "f16", "e, column 1: 65520 does not fit in f16"},
        {"1e39", "f32", "e, column 1: 1e+39 does not fit in f32"},
        {"nan(0x400)", "f16", "e, column 1: the payload of a NaN has only 10 bits in f16"}};
    for (size_t i = 0; i < CW_COUNT_OF(cases); i++)
        SAME_TEXT(evaluate(cases[i][0], cases[i][1]), cases[i][2]);
}

Test(expressions, every_half_is_printed_so_that_it_reads_again) {
    for (size_t which = 0; which < 2; which++) {
        const cw_job_type *type = cw_job_type_named(cw_text_of(which ? "bf16" : "f16"));
        for (uint64_t bits = 0; bits <= UINT16_MAX; bits += 3) {
            const cw_job_digits digits = cw_job_print_item(type, &bits);
            cw_scanner s = scan(digits.text);
            uint64_t again = bits;
            if (strcmp(digits.text, "nan") != 0 && bits != 0x8000)
                OK(cw_scan_item(&s, type, &again));
            cr_assert_eq(again, bits, "%s", digits.text);
        }
    }
}

Test(expressions, go_into_names_in_braces) {
    cw_scanner s = scan(" blur<{n / 8}, {{1}}> ");
    const char *name;
    OK(cw_scan_template(&s, &name));
    SAME_TEXT(name, "blur<125, {1}>");
    s = scan("tile{m}.cubin");
    FAILS(cw_scan_template(&s, &name), CW_E_NOT_FOUND, "column 6", "'n'");
}
