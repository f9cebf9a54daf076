#include "ptx/constant.h"

#include <inttypes.h>
#include <limits.h>
#include <locale.h>
#include <stdlib.h>

typedef cw_ptx_constant constant;

typedef enum operation {
    OR_ELSE,
    AND_ALSO,
    OR,
    XOR,
    AND,
    EQUAL,
    UNEQUAL,
    LESS,
    GREATER,
    AT_MOST,
    AT_LEAST,
    SHIFT_LEFT,
    SHIFT_RIGHT,
    ADD,
    SUBTRACT,
    MULTIPLY,
    DIVIDE,
    REMAINDER,
    NO_OPERATION
} operation;

static const struct {
    const char *text;
    int precedence;
} operators[] = {
    [OR_ELSE] = {"||", 1},     [AND_ALSO] = {"&&", 2}, [OR] = {"|", 3},
    [XOR] = {"^", 4},          [AND] = {"&", 5},       [EQUAL] = {"==", 6},
    [UNEQUAL] = {"!=", 6},     [LESS] = {"<", 7},      [GREATER] = {">", 7},
    [AT_MOST] = {"<=", 7},     [AT_LEAST] = {">=", 7}, [SHIFT_LEFT] = {"<<", 8},
    [SHIFT_RIGHT] = {">>", 8}, [ADD] = {"+", 9},       [SUBTRACT] = {"-", 9},
    [MULTIPLY] = {"*", 10},    [DIVIDE] = {"/", 10},   [REMAINDER] = {"%", 10},
};

static const constant address = {CW_PTX_CONSTANT_ADDRESS, 0};

static constant truth(bool value) {
    return (constant){CW_PTX_CONSTANT_SIGNED, value};
}

static constant from_double(double value) {
    constant out = {.kind = CW_PTX_CONSTANT_DOUBLE};
    memcpy(&out.bits, &value, sizeof value);
    return out;
}

static double to_double(constant value) {
    double out;
    memcpy(&out, &value.bits, sizeof out);
    return out;
}

static unsigned value_of_digit(char digit) {
    const char small = (char)(digit | ('a' ^ 'A'));
    return digit >= '0' && digit <= '9' ? (unsigned)(digit - '0')
           : small >= 'a'               ? (unsigned)(small - 'a' + 10)
                                        : UINT_MAX;
}

/* Like ptxas, it notices an overflow only if a digit follows a value whose top bit is set. */
static bool parse_digits(const char *text, const char *end, unsigned base, uint64_t *out) {
    *out = 0;
    for (const char *at = text; at < end; at++) {
        if (value_of_digit(*at) >= base || *out > INT64_MAX)
            return false;
        *out = *out * base + value_of_digit(*at);
    }
    return text < end;
}

/* strtod would take the host's locale, where the point may be a comma. */
static bool parse_decimal(const char *text, const char *end, constant *out) {
    const locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!plain)
        return false;
    char *stop;
    *out = from_double(strtod_l(text, &stop, plain));
    freelocale(plain);
    return stop == end;
}

static bool parse_number(cw_ptx_token token, constant *out) {
    const char *text = token.text;
    const char *end = text + token.length;
    if (token.kind != CW_PTX_TOKEN_NUMBER) {
        *out = (constant){CW_PTX_CONSTANT_SIGNED, 32};
        return cw_ptx_is_number(token);
    }
    const int radix = text[0] == '0' && token.length > 2 ? text[1] | ('a' ^ 'A') : 0;
    if (radix == 'f' || radix == 'd') {
        out->kind = radix == 'f' ? CW_PTX_CONSTANT_SINGLE : CW_PTX_CONSTANT_DOUBLE;
        return token.length == (radix == 'f' ? 10 : 18) &&
               parse_digits(text + 2, end, 16, &out->bits);
    }
    const char after_digits = text[strspn(text, "0123456789")];
    if (after_digits == '.' || after_digits == 'e' || after_digits == 'E')
        return parse_decimal(text, end, out);

    const bool is_unsigned = end[-1] == 'U';
    end -= is_unsigned;
    const unsigned base = radix == 'x' ? 16 : radix == 'b' ? 2 : text[0] == '0' ? 8 : 10;
    if (!parse_digits(base == 16 || base == 2 ? text + 2 : text, end, base, &out->bits))
        return false;
    out->kind =
        is_unsigned || out->bits > INT64_MAX ? CW_PTX_CONSTANT_UNSIGNED : CW_PTX_CONSTANT_SIGNED;
    return true;
}

static bool compare(operation which, bool less, bool equal, bool greater, constant *out) {
    switch (which) {
    case EQUAL:
    case UNEQUAL:
        *out = truth(equal == (which == EQUAL));
        return true;
    case LESS:
    case AT_MOST:
        *out = truth(less || (equal && which == AT_MOST));
        return true;
    case GREATER:
    case AT_LEAST:
        *out = truth(greater || (equal && which == AT_LEAST));
        return true;
    default:
        return false;
    }
}

static bool apply_to_doubles(operation which, double a, double b, constant *out) {
    if (which < ADD || which > DIVIDE)
        return compare(which, (a < b), a == b, (a > b), out);
    *out = from_double(which == ADD        ? a + b
                       : which == SUBTRACT ? a - b
                       : which == MULTIPLY ? a * b
                                           : a / b);
    return true;
}

static bool apply_to_integers(operation which, constant left, constant right, constant *out) {
    const uint64_t a = left.bits;
    const uint64_t b = right.bits;
    const bool is_signed =
        left.kind == CW_PTX_CONSTANT_SIGNED && right.kind == CW_PTX_CONSTANT_SIGNED;
    const cw_ptx_constant_kind kind = is_signed ? CW_PTX_CONSTANT_SIGNED : CW_PTX_CONSTANT_UNSIGNED;
    if ((which == DIVIDE || which == REMAINDER) && b == 0)
        return false;
    switch (which) {
    case OR_ELSE:
    case AND_ALSO:
        *out = truth(which == OR_ELSE ? a || b : a && b);
        return true;
    case OR:
    case XOR:
    case AND:
        *out = (constant){kind, which == OR ? a | b : which == XOR ? a ^ b : a & b};
        return true;
    case SHIFT_LEFT:
        *out = (constant){left.kind, a << b % 64};
        return true;
    case SHIFT_RIGHT:
        *out = (constant){left.kind, left.kind == CW_PTX_CONSTANT_SIGNED
                                         ? (uint64_t)((int64_t)a >> b % 64)
                                         : a >> b % 64};
        return true;
    case ADD:
    case SUBTRACT:
    case MULTIPLY:
        *out = (constant){kind, which == ADD ? a + b : which == SUBTRACT ? a - b : a * b};
        return true;
    case DIVIDE: /* INT64_MIN / -1 would trap */
        *out = (constant){kind, !is_signed        ? a / b
                                : b == UINT64_MAX ? -a
                                                  : (uint64_t)((int64_t)a / (int64_t)b)};
        return true;
    case REMAINDER: /* always unsigned in PTX */
        *out = (constant){CW_PTX_CONSTANT_UNSIGNED, a % b};
        return true;
    default: {
        const bool less = is_signed ? (int64_t)a < (int64_t)b : a < b;
        return compare(which, less, a == b, !less && a != b, out);
    }
    }
}

static bool apply(operation which, constant left, constant right, constant *out) {
    if (left.kind == CW_PTX_CONSTANT_ADDRESS || right.kind == CW_PTX_CONSTANT_ADDRESS) {
        *out = address;
        return true;
    }
    if (left.kind == CW_PTX_CONSTANT_DOUBLE && right.kind == CW_PTX_CONSTANT_DOUBLE)
        return apply_to_doubles(which, to_double(left), to_double(right), out);
    return cw_ptx_constant_is_integer(left) && cw_ptx_constant_is_integer(right) &&
           apply_to_integers(which, left, right, out);
}

static cw_status fail_to_evaluate(cw_ptx_token mark) {
    return cw_fail(CW_E_BAD_IMAGE, "line %" PRIu32 ": '%.*s' cannot be applied to these values",
                   mark.line, (int)mark.length, mark.text);
}

static cw_status apply_prefix(cw_ptx_token mark, constant *value) {
    const char sign = mark.text[0];
    if (sign == '+' || value->kind == CW_PTX_CONSTANT_ADDRESS)
        return CW_OK;
    if (sign == '-' && value->kind == CW_PTX_CONSTANT_DOUBLE)
        *value = from_double(-to_double(*value));
    else if (!cw_ptx_constant_is_integer(*value))
        return fail_to_evaluate(mark);
    else if (sign == '-')
        value->bits = -value->bits;
    else
        *value =
            sign == '!' ? truth(!value->bits) : (constant){CW_PTX_CONSTANT_UNSIGNED, ~value->bits};
    return CW_OK;
}

static operation operation_of(cw_ptx_token token) {
    operation which = 0;
    if (token.kind != CW_PTX_TOKEN_PUNCTUATION ||
        token.text[0] == ',') /* the end of nearly every one */
        return NO_OPERATION;
    while (which < NO_OPERATION && !cw_ptx_token_is(token, operators[which].text))
        which++;
    return which;
}

/* NOLINTBEGIN(misc-no-recursion): `depth` bounds it. */

static cw_status read_expression(cw_ptx_lexer *lexer, int depth, constant *out);

/* Reads up to and including a closing parenthesis. */
static cw_status read_enclosed(cw_ptx_lexer *lexer, int depth, constant *out) {
    CW_TRY(read_expression(lexer, depth + 1, out));
    return cw_ptx_expect(lexer, ")");
}

/* A number, or a mask that picks one byte of what follows: 0xFF00(generic(table)). */
static cw_status read_number(cw_ptx_lexer *lexer, int depth, constant *out) {
    if (!parse_number(lexer->token, out))
        return cw_ptx_fail_expected(lexer, "a number of at most 64 bits");
    (void)cw_ptx_take(lexer);
    const uint64_t mask = out->bits;
    if (cw_ptx_constant_is_integer(*out) && mask && cw_ptx_accept(lexer, "(")) {
        CW_TRY(read_enclosed(lexer, depth, out));
        out->bits = (out->bits & mask) >> __builtin_ctzll(mask);
    }
    return CW_OK;
}

static cw_status read_operand(cw_ptx_lexer *lexer, int depth, constant *out) {
    const cw_ptx_token first = lexer->token;
    if (depth > CW_PTX_MAX_NESTING)
        return cw_fail(CW_E_LIMIT, "line %" PRIu32 ": a value is nested over %d deep", first.line,
                       CW_PTX_MAX_NESTING);
    if (cw_ptx_is_number(first))
        return read_number(lexer, depth, out);
    if (first.kind == CW_PTX_TOKEN_NAME) {
        (void)cw_ptx_take(lexer);
        *out = address;
        const bool generic = cw_ptx_token_is(first, "generic") && cw_ptx_accept(lexer, "(");
        return generic ? read_enclosed(lexer, depth, out) : CW_OK;
    }
    if (first.length == 1 && strchr("+-!~", first.text[0])) {
        (void)cw_ptx_take(lexer);
        CW_TRY(read_operand(lexer, depth + 1, out));
        return apply_prefix(first, out);
    }
    if (!cw_ptx_accept(lexer, "("))
        return cw_ptx_fail_expected(lexer, "a value");

    const bool to_signed = cw_ptx_accept(lexer, ".s64");
    if (!to_signed && !cw_ptx_accept(lexer, ".u64"))
        return read_enclosed(lexer, depth, out);
    CW_TRY(cw_ptx_expect(lexer, ")"));
    CW_TRY(read_operand(lexer, depth + 1, out));
    if (cw_ptx_constant_is_integer(*out))
        out->kind = to_signed ? CW_PTX_CONSTANT_SIGNED : CW_PTX_CONSTANT_UNSIGNED;
    return CW_OK;
}

/* Reads operands joined by operators that bind more tightly than `floor`. */
static cw_status read_chain(cw_ptx_lexer *lexer, int depth, int floor, constant *out) {
    CW_TRY(read_operand(lexer, depth, out));
    for (;;) {
        const operation which = operation_of(lexer->token);
        if (which == NO_OPERATION || operators[which].precedence <= floor)
            return CW_OK;
        const cw_ptx_token mark = cw_ptx_take(lexer);
        constant right;
        CW_TRY(read_chain(lexer, depth + 1, operators[which].precedence, &right));
        if (!apply(which, *out, right, out))
            return fail_to_evaluate(mark);
    }
}

static cw_status read_expression(cw_ptx_lexer *lexer, int depth, constant *out) {
    CW_TRY(read_chain(lexer, depth, 0, out));
    if (!cw_ptx_accept(lexer, "?"))
        return CW_OK;
    constant yes;
    constant no;
    CW_TRY(read_expression(lexer, depth + 1, &yes));
    CW_TRY(cw_ptx_expect(lexer, ":"));
    CW_TRY(read_expression(lexer, depth + 1, &no));
    *out = out->bits ? yes : no;
    return CW_OK;
}

/* NOLINTEND(misc-no-recursion) */

cw_status cw_ptx_read_constant(cw_ptx_lexer *lexer, cw_ptx_constant *out) {
    return read_expression(lexer, 0, out);
}

cw_status cw_ptx_read_count(cw_ptx_lexer *lexer, uint64_t most, uint64_t *out) {
    constant value;
    if (!parse_number(lexer->token, &value) || !cw_ptx_constant_is_integer(value))
        return cw_ptx_fail_expected(lexer, "a whole number");
    if (value.bits > most)
        return cw_ptx_fail_expected(lexer, "a smaller number");
    (void)cw_ptx_take(lexer);
    *out = value.bits;
    return CW_OK;
}

uint64_t cw_ptx_constant_bits(cw_ptx_constant value, size_t size) {
    if (value.kind != CW_PTX_CONSTANT_DOUBLE || size != sizeof(float))
        return value.bits;
    const float single = (float)to_double(value);
    uint32_t bits;
    memcpy(&bits, &single, sizeof bits);
    return bits;
}
