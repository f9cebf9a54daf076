/* Expressions, which are evaluated as they are read, and the small forms that are made of them. */
#include "job/text/scanner.h"

#include <errno.h>
#include <locale.h>
#include <math.h>

typedef cw_job_number number;

typedef struct parser {
    cw_scanner *s;
    const char *start;
    unsigned depth;
    bool skips; /* as in C, the side of && or || that is not needed cannot fail */
} parser;

static number integer_of(cw_job_integer value) {
    return cw_job_number_of_integer(value);
}

/* ---- Literals ---- */

/* A program's locale may have another decimal point. */
static cw_status read_real(cw_scanner *s, number *out) {
    const char *start = s->at;
    const locale_t plain = newlocale(LC_ALL_MASK, "C", NULL);
    if (!plain)
        return cw_fail_memory();
    char *end;
    *out = cw_job_number_of_real(strtod_l(start, &end, plain));
    out->single = strtof_l(start, NULL, plain);
    freelocale(plain);
    s->at = end;
    return isinf(out->real) ? cw_scan_fail(s, start, "this number is too large") : CW_OK;
}

static cw_status read_digits(cw_scanner *s, number *out) {
    const char *start = s->at;
    const bool is_hex = start[0] == '0' && (start[1] | ' ') == 'x';
    char *end;
    errno = 0;
    *out = integer_of(strtoull(start, &end, is_hex ? 16 : 10));
    if (*end == '.' || (*end | ' ') == (is_hex ? 'p' : 'e'))
        return read_real(s, out);
    s->at = end;
    if (errno)
        return cw_scan_fail(s, start, "this integer has over 64 bits");
    if (start[0] == '0' && cw_is_digit(start[1]))
        return cw_scan_fail(s, start, "a leading 0 would mean octal in C, so leave it out");
    return CW_OK;
}

static cw_status read_literal(cw_scanner *s, number *out) {
    static const char *const suffixes[] = {"Ki", "Mi", "Gi", NULL};
    const char *start = s->at;
    CW_TRY(read_digits(s, out));
    const cw_text suffix = {s->at, (size_t)(cw_skip_word(s->at) - s->at)};
    s->at += suffix.length;
    for (unsigned i = 0; suffixes[i]; i++) {
        if (!cw_text_is(suffix, suffixes[i]))
            continue;
        const int64_t scale = INT64_C(1) << 10 * (i + 1);
        *out = out->is_real ? cw_job_number_of_real(out->real * (double)scale)
                            : integer_of(out->integer * scale);
        return out->integer > UINT64_MAX || isinf(out->real)
                   ? cw_scan_fail(s, start, "this number is too large")
                   : CW_OK;
    }
    return suffix.length
               ? cw_scan_fail(s, suffix.start, "a number has no suffix other than Ki, Mi and Gi")
               : CW_OK;
}

/* ---- Operations ---- */

typedef enum operation {
    OR,
    AND,
    EQUAL,
    UNEQUAL,
    AT_MOST,
    AT_LEAST,
    LESS,
    GREATER,
    ADD,
    SUBTRACT,
    MULTIPLY,
    DIVIDE,
    REMAINDER,
    OPERATOR_COUNT,
    MINIMUM = OPERATOR_COUNT,
    MAXIMUM,
    DIVIDE_UP
} operation;

static const struct {
    const char *text;
    int precedence;
} operators[OPERATOR_COUNT] = {{"||", 1}, {"&&", 2}, {"==", 3}, {"!=", 3}, {"<=", 4},
                               {">=", 4}, {"<", 4},  {">", 4},  {"+", 5},  {"-", 5},
                               {"*", 6},  {"/", 6},  {"%", 6}};

/* The operations from MINIMUM on. */
static const char *const functions[] = {"min", "max", "cdiv", NULL};

/* An operation whose result is true or false, or is one of its operands. */
static number compare(operation op, number a, number b) {
    const bool are_integers = !a.is_real && !b.is_real;
    const bool less = are_integers ? a.integer < b.integer : a.real < b.real;
    const bool greater = are_integers ? a.integer > b.integer : a.real > b.real;
    const bool equal = are_integers ? a.integer == b.integer : a.real == b.real;
    if (op >= MINIMUM) {
        const number chosen = (op == MINIMUM ? greater : less) ? b : a;
        return are_integers ? chosen : cw_job_number_of_real(chosen.real);
    }
    const bool results[] = {[OR] = a.real != 0 || b.real != 0,
                            [AND] = a.real != 0 && b.real != 0,
                            [EQUAL] = equal,
                            [UNEQUAL] = !equal,
                            [AT_MOST] = less || equal,
                            [AT_LEAST] = greater || equal,
                            [LESS] = less,
                            [GREATER] = greater};
    return integer_of(results[op]);
}

static bool fits_int64(cw_job_integer value) {
    return value >= INT64_MIN && value <= INT64_MAX;
}

static cw_status compute_integer(operation op, cw_job_integer a, cw_job_integer b, number *out) {
    cw_job_integer result = a;
    if (fits_int64(a) && fits_int64(b))
        result = op == ADD         ? a + b
                 : op == SUBTRACT  ? a - b
                 : op == MULTIPLY  ? a * b
                 : op == REMAINDER ? a % b
                                   : a / b + (op == DIVIDE_UP && a % b && (a < 0) == (b < 0));
    *out = integer_of(result);
    return fits_int64(b) && fits_int64(result)
               ? CW_OK
               : cw_fail(CW_E_BAD_JOB, "this overflows a signed integer of 64 bits");
}

static cw_status compute(operation op, number a, number b, number *out) {
    if (op < ADD || op == MINIMUM || op == MAXIMUM) {
        *out = compare(op, a, b);
        return CW_OK;
    }
    if (op >= DIVIDE && b.real == 0)
        return cw_fail(CW_E_BAD_JOB, "this divides by 0");
    if (op >= REMAINDER || (!a.is_real && !b.is_real)) {
        cw_job_integer first, second;
        CW_TRY(cw_job_number_to_integer(a, &first));
        CW_TRY(cw_job_number_to_integer(b, &second));
        return compute_integer(op, first, second, out);
    }
    *out = cw_job_number_of_real(op == ADD        ? a.real + b.real
                                 : op == SUBTRACT ? a.real - b.real
                                 : op == MULTIPLY ? a.real * b.real
                                                  : a.real / b.real);
    return isinf(out->real) && isfinite(a.real) && isfinite(b.real)
               ? cw_fail(CW_E_BAD_JOB, "this overflows a double")
               : CW_OK;
}

static cw_status apply(const parser *p, const char *position, operation op, number *left,
                       number right) {
    return p->skips ? CW_OK : cw_scan_at(p->s, position, compute(op, *left, right, left));
}

/* ---- Expressions ---- */

// NOLINTBEGIN(misc-no-recursion): nesting is limited
static cw_status read_binary(parser *p, int least_precedence, number *out);

static cw_status read_arguments(parser *p, const char *start, operation op, number *out) {
    CW_TRY(read_binary(p, 1, out));
    CW_TRY(cw_scan_expect(p->s, ","));
    do {
        number next;
        CW_TRY(read_binary(p, 1, &next));
        CW_TRY(apply(p, start, op, out, next));
    } while (op != DIVIDE_UP && cw_scan_take(p->s, ","));
    return cw_scan_expect(p->s, ")");
}

static cw_status read_payload(parser *p, number *out) {
    const char *start = cw_scan_position(p->s);
    CW_TRY(read_binary(p, 1, out));
    if (out->is_real || out->integer <= 0)
        return cw_scan_fail(p->s, start, "the payload of a NaN is a positive integer");
    const uint64_t payload = (uint64_t)out->integer;
    *out = cw_job_number_of_real(NAN);
    out->payload = payload;
    return cw_scan_expect(p->s, ")");
}

static cw_status read_name(cw_scanner *s, number *out) {
    static const char *const constants[] = {"inf", "nan", NULL};
    const char *start = s->at;
    cw_text name;
    CW_TRY(cw_scan_name(s, &name));
    if (!name.start)
        return cw_scan_unexpected(s, "a number or a param");
    if (*cw_scan_position(s) == '(') {
        cw_nearest nearest = {.given = name};
        cw_nearest_try_all(&nearest, functions);
        return cw_scan_fail(s, start, "an expression has no function '%.*s'%s", (int)name.length,
                            name.start, cw_label_nearest(&nearest).text);
    }
    cw_job_name *param;
    const cw_status status =
        cw_job_find(s->names, name, CW_JOB_PARAM, "a param", constants, &param);
    if (status == CW_OK)
        *out = param->number;
    return cw_scan_at(s, start, status);
}

static cw_status read_operand(parser *p, number *out) {
    cw_scanner *s = p->s;
    const char *start = cw_scan_position(s);
    if (cw_is_digit(*start) || (*start == '.' && cw_is_digit(start[1])))
        return read_literal(s, out);
    if (cw_scan_take(s, "(")) {
        CW_TRY(read_binary(p, 1, out));
        return cw_scan_expect(s, ")");
    }
    for (unsigned i = 0; functions[i]; i++)
        if (cw_scan_take_call(s, functions[i]))
            return read_arguments(p, start, (operation)(MINIMUM + i), out);
    if (cw_scan_take_call(s, "nan"))
        return read_payload(p, out);
    if (cw_scan_take_keyword(s, "inf") || cw_scan_take_keyword(s, "nan")) {
        *out = cw_job_number_of_real(*start == 'i' ? INFINITY : NAN);
        return CW_OK;
    }
    return read_name(s, out);
}

static cw_status negate(const parser *p, const char *position, number *value) {
    if (value->is_real) {
        value->real = -value->real;
        value->single = -value->single;
        return CW_OK;
    }
    *value = integer_of(-value->integer);
    return p->skips || fits_int64(value->integer)
               ? CW_OK
               : cw_scan_fail(p->s, position, "this overflows a signed integer of 64 bits");
}

static cw_status read_unary(parser *p, number *out) {
    const char *start = cw_scan_position(p->s);
    if (++p->depth > CW_JOB_MAX_NESTING || start - p->start >= CW_JOB_MAX_EXPRESSION)
        return cw_scan_at(p->s, start,
                          cw_fail(CW_E_LIMIT,
                                  "an expression can be at most %d bytes long and %d levels deep",
                                  CW_JOB_MAX_EXPRESSION, CW_JOB_MAX_NESTING));
    const bool has_operator = *start == '-' || *start == '+' || *start == '!';
    p->s->at += has_operator;
    CW_TRY((has_operator ? read_unary : read_operand)(p, out));
    p->depth--;
    if (*start == '!')
        *out = integer_of(out->real == 0);
    return *start == '-' ? negate(p, start, out) : CW_OK;
}

static cw_status read_binary(parser *p, int least_precedence, number *out) {
    CW_TRY(read_unary(p, out));
    for (;;) {
        const char *position = cw_scan_position(p->s);
        operation op = OR;
        while (op < OPERATOR_COUNT && !cw_starts_with(position, operators[op].text))
            op++;
        if (op == OPERATOR_COUNT || operators[op].precedence < least_precedence)
            return CW_OK;
        if ((op == LESS || op == GREATER) && position[1] == position[0])
            return cw_scan_fail(p->s, position,
                                "there are no shift operators; write 1 << 20 as 1Mi");
        p->s->at += strlen(operators[op].text);

        const bool skipped = p->skips;
        p->skips |= op <= AND && (out->real != 0) == (op == OR);
        number right;
        CW_TRY(read_binary(p, operators[op].precedence + 1, &right));
        p->skips = skipped;
        CW_TRY(apply(p, position, op, out, right));
    }
}
// NOLINTEND(misc-no-recursion)

cw_status cw_scan_expression(cw_scanner *s, number *out) {
    return read_binary(&(parser){.s = s, .start = cw_scan_position(s)}, 1, out);
}

/* ---- Forms that are made of expressions ---- */

cw_status cw_scan_count(cw_scanner *s, uint64_t least, uint64_t most, uint64_t *out) {
    const char *start = cw_scan_position(s);
    number value;
    cw_job_integer count;
    CW_TRY(cw_scan_expression(s, &value));
    CW_TRY(cw_scan_at(s, start, cw_job_number_to_integer(value, &count)));
    if (count < least || count > most)
        return cw_scan_fail(s, start, "this is %s, and it must be at %s %" PRIu64,
                            cw_job_print_number(value).text, count < least ? "least" : "most",
                            count < least ? least : most);
    *out = (uint64_t)count;
    return CW_OK;
}

cw_status cw_scan_item(cw_scanner *s, const cw_job_type *type, uint64_t *out) {
    const char *start = cw_scan_position(s);
    number value;
    CW_TRY(cw_scan_expression(s, &value));
    return cw_scan_at(s, start, cw_job_encode(type, value, out));
}

typedef CW_VEC(char) characters;

static cw_status expand_template(cw_scanner *s, characters *out) {
    for (cw_scan_position(s); *s->at;) {
        const bool is_doubled = (*s->at == '{' || *s->at == '}') && s->at[1] == *s->at;
        if (*s->at++ != '{' || is_doubled) {
            CW_TRY(cw_vec_push(out, s->at[-1]));
            s->at += is_doubled;
            continue;
        }
        number value;
        CW_TRY(cw_scan_expression(s, &value));
        CW_TRY(cw_scan_expect(s, "}"));
        const cw_job_digits digits = cw_job_print_number(value);
        CW_TRY(cw_vec_append(out, digits.text, strlen(digits.text)));
    }
    while (out->count && cw_is_space(out->items[out->count - 1]))
        out->count--;
    return out->count ? CW_OK : cw_scan_unexpected(s, "a name");
}

cw_status cw_scan_template(cw_scanner *s, const char **out) {
    characters text = {0};
    cw_status status = expand_template(s, &text);
    if (status == CW_OK && !(*out = cw_arena_text(s->arena, text.items, text.count)))
        status = CW_E_NO_MEMORY;
    cw_vec_free(&text);
    return status;
}

cw_status cw_scan_slice(cw_scanner *s, uint64_t count, cw_job_slice *out) {
    *out = (cw_job_slice){.count = count, .is_given = cw_scan_take(s, "[")};
    if (!out->is_given)
        return CW_OK;
    const uint64_t most = count ? count : UINT64_C(1) << 56;
    if (*cw_scan_position(s) != ':')
        CW_TRY(cw_scan_count(s, 0, most, &out->first));
    if (!cw_scan_take(s, ":"))
        return cw_scan_fail(s, s->at, "a slice is [first:end], with one range for all dimensions");
    uint64_t end = count;
    if (*cw_scan_position(s) != ']' || !count)
        CW_TRY(cw_scan_count(s, out->first, most, &end));
    out->count = end - out->first;
    return cw_scan_expect(s, "]");
}

cw_status cw_scan_items(cw_scanner *s, cw_job_items *out) {
    const char *start = cw_scan_position(s);
    cw_text name;
    CW_TRY(cw_scan_name(s, &name));
    if (!name.start)
        return cw_scan_unexpected(s, "a buffer's name");
    cw_job_name *buffer;
    CW_TRY(cw_scan_at(s, start,
                      cw_job_find(s->names, name, CW_JOB_BUFFER, "a buffer", NULL, &buffer)));
    out->buffer = buffer;
    return cw_scan_slice(s, buffer->shape.count, &out->slice);
}
