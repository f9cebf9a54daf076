#include "ptx/variable.h"

#include "ptx/constant.h"

#include <inttypes.h>

cw_ptx_space cw_ptx_space_of(cw_ptx_token word) {
    cw_ptx_modifier modifier;
    const bool is_space =
        cw_ptx_find_modifier(word, &modifier) && modifier.kind == CW_PTX_MOD_SPACE;
    return is_space ? modifier.value : CW_PTX_GENERIC;
}

bool cw_ptx_starts_variables(cw_ptx_token word) {
    return cw_ptx_space_of(word) || cw_ptx_token_among(word, ".align .attribute .tex");
}

uint64_t cw_ptx_number_in_range(cw_ptx_token name, size_t *stem) {
    size_t first = name.length;
    while (name.text[first - 1] >= '0' && name.text[first - 1] <= '9')
        first--;
    uint64_t number = first < name.length ? 0 : UINT64_MAX;
    for (size_t i = first; i < name.length && number <= UINT32_MAX; i++)
        number = 10 * number + (uint64_t)(name.text[i] - '0');
    *stem = first;
    return number;
}

uint32_t cw_ptx_alignment_of(const cw_ptx_type *type) {
    const bool is_opaque = type->scalar.kind == CW_PTX_MOD_OPAQUE;
    const uint32_t size = is_opaque ? 4U : type->scalar.value * type->lanes;
    return type->alignment > size ? type->alignment : size ? size : 1;
}

static cw_status read_attributes(cw_ptx_lexer *lexer, cw_ptx_type *out) {
    cw_ptx_lexer inside = *lexer;
    if (!cw_ptx_token_is(lexer->token, "(") || !cw_ptx_skip_group(lexer))
        return cw_ptx_fail_expected(lexer, "attributes in parentheses");
    out->attributes = cw_ptx_taken_since(lexer, inside.token);
    while (inside.token.text < lexer->token.text)
        out->managed |= cw_ptx_token_is(cw_ptx_take(&inside), ".managed");
    return CW_OK;
}

/* An alignment after the scalar type is that of the pointee. */
static cw_status read_pointer(cw_ptx_lexer *lexer, cw_ptx_type *out) {
    const cw_ptx_token first = lexer->token;
    while (lexer->token.kind == CW_PTX_TOKEN_DIRECTIVE) {
        const cw_ptx_token word = cw_ptx_take(lexer);
        uint64_t unused;
        if (cw_ptx_token_is(word, ".align"))
            CW_TRY(cw_ptx_read_count(lexer, UINT32_MAX, &unused));
        else if (!cw_ptx_token_is(word, ".ptr"))
            out->points_to = cw_ptx_space_of(word);
    }
    out->pointer = cw_ptx_taken_since(lexer, first);
    return CW_OK;
}

/* These may stand on both sides of the state space. */
static cw_status read_qualifiers(cw_ptx_lexer *lexer, cw_ptx_type *out) {
    for (uint64_t alignment;;) {
        if (cw_ptx_accept(lexer, ".align")) {
            CW_TRY(cw_ptx_read_count(lexer, UINT32_MAX, &alignment));
            out->alignment = alignment > out->alignment ? (uint32_t)alignment : out->alignment;
        } else if (cw_ptx_accept(lexer, ".attribute")) {
            CW_TRY(read_attributes(lexer, out));
        } else {
            return CW_OK;
        }
    }
}

/* Before PTX 2.2, a constant may name its bank: .const[2]. */
static cw_status skip_bank(cw_ptx_lexer *lexer) {
    uint64_t bank;
    if (!cw_ptx_accept(lexer, "["))
        return CW_OK;
    CW_TRY(cw_ptx_read_count(lexer, UINT32_MAX, &bank));
    return cw_ptx_expect(lexer, "]");
}

static cw_status read_scalar_type(cw_ptx_lexer *lexer, cw_ptx_type *out) {
    while (!cw_ptx_is_type(out->scalar)) {
        CW_TRY(read_qualifiers(lexer, out));
        if (!cw_ptx_find_modifier(lexer->token, &out->scalar) ||
            (!cw_ptx_is_type(out->scalar) && out->scalar.kind != CW_PTX_MOD_VECTOR))
            return cw_ptx_fail_expected(lexer, "a type");
        if (out->scalar.kind == CW_PTX_MOD_VECTOR)
            out->lanes = out->scalar.value;
        (void)cw_ptx_take(lexer);
    }
    return CW_OK;
}

cw_status cw_ptx_read_type(cw_ptx_lexer *lexer, cw_ptx_type *out) {
    *out = (cw_ptx_type){.lanes = 1};
    CW_TRY(read_qualifiers(lexer, out));
    const bool is_texture = cw_ptx_token_is(lexer->token, ".tex");
    out->space = is_texture ? CW_PTX_GLOBAL : cw_ptx_space_of(lexer->token);
    if (!out->space)
        return cw_ptx_fail_expected(lexer, "a state space");
    (void)cw_ptx_take(lexer);
    if (out->space == CW_PTX_CONST)
        CW_TRY(skip_bank(lexer));
    CW_TRY(read_scalar_type(lexer, out));
    if (is_texture) /* ".tex .u32" is how PTX before 1.5 spells ".global .texref" */
        (void)cw_ptx_find_modifier(cw_ptx_lexer_start(".texref", 0).token, &out->scalar);
    return read_pointer(lexer, out);
}

static cw_status multiply_size(cw_ptx_variable *variable, uint64_t count) {
    if (!__builtin_mul_overflow(variable->size, count, &variable->size) &&
        variable->size <= INT64_MAX)
        return CW_OK;
    return cw_fail(CW_E_LIMIT, "line %" PRIu32 ": the array is larger than any memory",
                   variable->name.line);
}

/* If the first dimension is open, as in [] or [0], the size is that of one row. */
static cw_status read_dimensions(cw_ptx_lexer *lexer, cw_ptx_variable *out, bool *open) {
    const cw_ptx_token start = lexer->token;
    for (bool first = true; cw_ptx_accept(lexer, "["); first = false) {
        uint64_t count = 0;
        if (!first || !cw_ptx_token_is(lexer->token, "]"))
            CW_TRY(cw_ptx_read_count(lexer, UINT64_MAX, &count));
        if (first && !count)
            *open = true;
        else
            CW_TRY(multiply_size(out, count));
        CW_TRY(cw_ptx_expect(lexer, "]"));
    }
    out->dimensions = cw_ptx_taken_since(lexer, start);
    return CW_OK;
}

static cw_status read_scalar(cw_ptx_lexer *lexer, cw_ptx_bytes *data, cw_ptx_variable *out) {
    const size_t size = out->type.scalar.value;
    cw_ptx_constant value;
    CW_TRY(cw_ptx_read_constant(lexer, &value));
    out->relocated |= value.kind == CW_PTX_CONSTANT_ADDRESS;
    const uint64_t wide[2] = {cw_ptx_constant_bits(value, size), 0}; /* .b128 is zero-extended */
    return cw_vec_append(data, wide, size);
}

/* ptxas packs the values end to end: unlike C, it does not pad an inner list that is short. So
 * braces only matter for counting the rows. */
static cw_status read_values(cw_ptx_lexer *lexer, cw_ptx_bytes *data, cw_ptx_variable *out,
                             uint64_t *rows) {
    for (size_t depth = 0;;) {
        *rows += depth <= 1;
        bool opened = false;
        for (; cw_ptx_accept(lexer, "{"); opened = true)
            depth++;
        if (!opened || !cw_ptx_token_is(lexer->token, "}"))
            CW_TRY(read_scalar(lexer, data, out));
        while (depth && cw_ptx_accept(lexer, "}"))
            depth--;
        if (!depth)
            return CW_OK;
        if (!cw_ptx_accept(lexer, ","))
            return cw_ptx_fail_expected(lexer, "',' or '}'");
    }
}

static cw_status read_initializer(cw_ptx_lexer *lexer, cw_ptx_bytes *data, cw_ptx_variable *out,
                                  uint64_t *rows) {
    const cw_ptx_token first = lexer->token;
    out->initial_offset = data->count;
    if (out->type.scalar.value)
        CW_TRY(read_values(lexer, data, out, rows));
    else if (!cw_ptx_token_is(first, "{") || !cw_ptx_skip_group(lexer)) /* a sampler's fields */
        return cw_ptx_fail_expected(lexer, "fields in braces");
    out->initial_size = data->count - out->initial_offset;
    out->initializer = cw_ptx_taken_since(lexer, first);
    return CW_OK;
}

cw_status cw_ptx_read_variable(cw_ptx_lexer *lexer, const cw_ptx_type *type, cw_ptx_bytes *data,
                               cw_ptx_variable *out) {
    if (lexer->token.kind != CW_PTX_TOKEN_NAME)
        return cw_ptx_fail_expected(lexer, "a name");
    *out = (cw_ptx_variable){.name = cw_ptx_take(lexer),
                             .type = *type,
                             .size = (uint64_t)type->scalar.value * type->lanes};
    bool open = false;
    CW_TRY(read_dimensions(lexer, out, &open));
    uint64_t count = 0;
    if (data && cw_ptx_accept(lexer, "<")) {
        CW_TRY(cw_ptx_read_count(lexer, UINT32_MAX, &count));
        out->is_range = true;
        out->range = (uint32_t)count;
        return cw_ptx_expect(lexer, ">");
    }
    if (data && cw_ptx_accept(lexer, "="))
        CW_TRY(read_initializer(lexer, data, out, &count));
    if (open)
        CW_TRY(multiply_size(out, count));
    if (out->initial_size > out->size)
        return cw_fail(CW_E_BAD_IMAGE,
                       "line %" PRIu32 ": %.*s has more initial values than elements",
                       out->name.line, (int)out->name.length, out->name.text);
    return CW_OK;
}

/* ---- Parameters ---- */

static cw_status read_param(cw_ptx_lexer *lexer, const cw_ptx_type *type, cw_ptx_variables *out) {
    enum { MOST_PARAMS = 65536 };
    if (out->count == MOST_PARAMS)
        return cw_fail(CW_E_LIMIT, "line %" PRIu32 ": a function has over %d parameters",
                       out->items[0].name.line, MOST_PARAMS);
    cw_ptx_variable param;
    CW_TRY(cw_ptx_read_variable(lexer, type, NULL, &param));
    return cw_vec_push(out, param);
}

cw_status cw_ptx_read_params(cw_ptx_token list, bool of_kernel, cw_ptx_variables *out) {
    if (!list.length)
        return CW_OK;
    cw_ptx_lexer lexer = cw_ptx_lexer_start(list.text + 1, list.line);
    if (cw_ptx_accept(&lexer, ")"))
        return CW_OK;
    do {
        const cw_ptx_lexer start = lexer;
        cw_ptx_type type = {0};
        if (cw_ptx_starts_variables(lexer.token))
            CW_TRY(cw_ptx_read_type(&lexer, &type));
        if (type.space != CW_PTX_PARAM && (of_kernel || type.space != CW_PTX_REG))
            return cw_ptx_fail_expected(&start, "'.param'");
        CW_TRY(read_param(&lexer, &type, out));
    } while (cw_ptx_accept(&lexer, ","));
    return cw_ptx_accept(&lexer, ")") ? CW_OK : cw_ptx_fail_expected(&lexer, "',' or ')'");
}

static cw_status read_declared_params(cw_ptx_lexer *lexer, cw_ptx_variables *out) {
    cw_ptx_type type;
    CW_TRY(cw_ptx_read_type(lexer, &type));
    for (bool more = type.space == CW_PTX_PARAM; more; more = cw_ptx_accept(lexer, ","))
        CW_TRY(read_param(lexer, &type, out));
    return CW_OK;
}

cw_status cw_ptx_read_params_in_body(cw_ptx_token body, cw_ptx_variables *out) {
    cw_ptx_lexer lexer = cw_ptx_lexer_start(body.text, body.line);
    while (lexer.token.text < body.text + body.length) {
        /* After an opcode or a modifier, .param belongs to an instruction. A number ends a .loc. */
        const cw_ptx_token before = cw_ptx_take(&lexer);
        if ((before.kind == CW_PTX_TOKEN_PUNCTUATION || cw_ptx_is_number(before)) &&
            cw_ptx_starts_variables(lexer.token))
            CW_TRY(read_declared_params(&lexer, out));
    }
    return CW_OK;
}
