#include "job/text/types.h"

#include <inttypes.h>
#include <locale.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

const cw_job_type cw_job_types[CW_JOB_TYPE_COUNT] = {
    {"i8", 'i', 1, 0, CW_VALUE_I8},    {"u8", 'u', 1, 0, CW_VALUE_U8},
    {"i16", 'i', 2, 0, CW_VALUE_I16},  {"u16", 'u', 2, 0, CW_VALUE_U16},
    {"i32", 'i', 4, 0, CW_VALUE_I32},  {"u32", 'u', 4, 0, CW_VALUE_U32},
    {"i64", 'i', 8, 0, CW_VALUE_I64},  {"u64", 'u', 8, 0, CW_VALUE_U64},
    {"f32", 'f', 4, 23, CW_VALUE_F32}, {"f64", 'f', 8, 52, CW_VALUE_F64},
    {"f16", 'f', 2, 10, CW_VALUE_U16}, {"bf16", 'f', 2, 7, CW_VALUE_U16}};

const cw_job_type *cw_job_type_named(cw_text name) {
    for (size_t i = 0; i < CW_JOB_TYPE_COUNT; i++)
        if (cw_text_is(name, cw_job_types[i].name))
            return &cw_job_types[i];
    return NULL;
}

const cw_job_type *cw_job_type_of_kind(unsigned kind) {
    for (size_t i = 0; i < CW_JOB_TYPE_COUNT; i++)
        if (cw_job_types[i].kind == kind)
            return &cw_job_types[i];
    return NULL;
}

cw_status cw_job_number_to_integer(cw_job_number number, cw_job_integer *out) {
    const bool is_in_range = number.real >= -0x1p64 && number.real <= 0x1p64;
    *out = !number.is_real ? number.integer : is_in_range ? (cw_job_integer)number.real : 0;
    return (double)*out == number.real
               ? CW_OK
               : cw_fail(CW_E_BAD_JOB, "%s is not an integer%s", cw_job_print_number(number).text,
                         is_in_range ? "" : " of 64 bits");
}

/* ---- Floats ---- */

static uint64_t sign_bit(const cw_job_type *type) {
    return UINT64_C(1) << (8 * type->size - 1);
}

static uint64_t fraction_mask(const cw_job_type *type) {
    return (UINT64_C(1) << type->fraction_bits) - 1;
}

static uint64_t infinity_of(const cw_job_type *type) {
    return (sign_bit(type) - 1) & ~fraction_mask(type);
}

static int exponent_bias(const cw_job_type *type) {
    return (int)(infinity_of(type) >> type->fraction_bits) / 2;
}

static double power_of_two(int exponent) {
    const uint64_t bits = (uint64_t)(exponent + 1023) << 52;
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* A carry out of the fraction moves on to the next exponent, and at last to infinity. */
static uint64_t round_to_half(const cw_job_type *type, double magnitude) {
    const int bias = exponent_bias(type);
    if (magnitude >= power_of_two(bias + 1))
        return infinity_of(type);
    uint64_t bits;
    memcpy(&bits, &magnitude, sizeof bits);
    const int own = (int)(bits >> 52) - 1023, exponent = own > 1 - bias ? own : 1 - bias;
    const double scaled = magnitude * power_of_two(type->fraction_bits - exponent);
    const uint64_t whole = (uint64_t)scaled;
    const double rest = scaled - (double)whole;
    return ((uint64_t)(exponent + bias - 1) << type->fraction_bits) + whole +
           (rest > 0.5 || (rest == 0.5 && whole % 2));
}

static uint64_t round_to_float(const cw_job_type *type, cw_job_number number) {
    uint64_t bits = 0;
    if (isnan(number.real))
        bits = infinity_of(type) | (number.payload ? number.payload : fraction_mask(type) / 2 + 1);
    else if (type->size == sizeof(double))
        memcpy(&bits, &number.real, sizeof(double));
    else if (type->size == sizeof(float))
        memcpy(&bits, &number.single, sizeof(float));
    else
        bits = round_to_half(type, __builtin_fabs(number.real));
    return bits | (signbit(number.real) ? sign_bit(type) : 0);
}

static double value_of_half(const cw_job_type *type, uint64_t bits) {
    const uint64_t fraction = bits & fraction_mask(type);
    const int field = (int)((bits & infinity_of(type)) >> type->fraction_bits);
    double value = fraction ? NAN : INFINITY;
    if ((bits & infinity_of(type)) != infinity_of(type))
        value = (double)(fraction + (field ? fraction_mask(type) + 1 : 0)) *
                power_of_two((field ? field : 1) - exponent_bias(type) - type->fraction_bits);
    return bits & sign_bit(type) ? -value : value;
}

/* ---- Items ---- */

cw_status cw_job_encode(const cw_job_type *type, cw_job_number number, uint64_t *out) {
    bool fits;
    if (type->fraction_bits) {
        if (number.payload > fraction_mask(type))
            return cw_fail(CW_E_BAD_JOB, "the payload of a NaN has only %u bits in %s",
                           type->fraction_bits, type->name);
        *out = round_to_float(type, number);
        fits = isinf(number.real) || (*out & ~sign_bit(type)) != infinity_of(type);
    } else {
        cw_job_integer value;
        CW_TRY(cw_job_number_to_integer(number, &value));
        const cw_job_integer range = (cw_job_integer)1 << 8 * type->size;
        const cw_job_integer least = type->numpy_kind == 'i' ? -range / 2 : 0;
        *out = (uint64_t)(value & (range - 1));
        fits = value >= least && value < least + range;
    }
    return fits ? CW_OK
                : cw_fail(CW_E_BAD_JOB, "%s does not fit in %s", cw_job_print_number(number).text,
                          type->name);
}

long double cw_job_decode(const cw_job_type *type, const void *item) {
    union {
        uint64_t bits;
        float single;
        double real;
    } value = {0};
    memcpy(&value, item, type->size);
    if (type->numpy_kind == 'u')
        return value.bits;
    if (type->numpy_kind == 'i')
        return (int64_t)((value.bits ^ sign_bit(type)) - sign_bit(type));
    return type->size == sizeof(double)  ? value.real
           : type->size == sizeof(float) ? value.single
                                         : value_of_half(type, value.bits);
}

cw_job_digits cw_job_print_item(const cw_job_type *type, const void *item) {
    enum { FEWEST = 6, MOST = 17 }; /* with fewer, %g would print 100 as 1e+02 */
    const long double value = cw_job_decode(type, item);
    cw_job_digits out = {"nan"};
    const locale_t plain = newlocale(LC_ALL_MASK, "C", NULL), programs = uselocale(plain);
    if (!type->fraction_bits)
        (void)snprintf(out.text, sizeof out.text, "%.0Lf", value);
    for (int digits = FEWEST; type->fraction_bits && !isnan(value) && digits <= MOST; digits++) {
        (void)snprintf(out.text, sizeof out.text, "%.*g", digits, (double)value);
        cw_job_number read = cw_job_number_of_real(strtod(out.text, NULL));
        read.single = strtof(out.text, NULL); /* a literal is rounded only once */
        const uint64_t again = round_to_float(type, read);
        if (memcmp(&again, item, type->size) == 0)
            break;
    }
    uselocale(programs);
    if (plain)
        freelocale(plain);
    return out;
}

cw_job_digits cw_job_print_number(cw_job_number number) {
    const uint64_t bits = (uint64_t)number.integer;
    if (number.is_real)
        return cw_job_print_item(cw_job_type_of_kind(CW_VALUE_F64), &number.real);
    return cw_job_print_item(cw_job_type_of_kind(number.integer < 0 ? CW_VALUE_I64 : CW_VALUE_U64),
                             &bits);
}
