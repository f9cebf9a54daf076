#include "image/ptx_declaration.h"

#include "image/ptx_constant.h"

#include <inttypes.h>

static const struct {
    const char *name;
    uint32_t size;
} scalars[] = {
    {".b8", 1},  {".u8", 1},  {".s8", 1},    {".u1", 1},     {".pred", 1},    {".b16", 2},
    {".u16", 2}, {".s16", 2}, {".f16", 2},   {".bf16", 2},   {".b32", 4},     {".u32", 4},
    {".s32", 4}, {".f32", 4}, {".f16x2", 4}, {".bf16x2", 4}, {".b64", 8},     {".u64", 8},
    {".s64", 8}, {".f64", 8}, {".b128", 16}, {".texref", 0}, {".surfref", 0}, {".samplerref", 0},
};

static bool accept_scalar(cw_lexer *lexer, uint32_t *size) {
    for (size_t i = 0; i < CW_COUNT_OF(scalars); i++) {
        if (cw_lexer_accept(lexer, scalars[i].name)) {
            *size = scalars[i].size;
            return true;
        }
    }
    return false;
}

/* Reads the parentheses of .attribute(.managed). */
static cw_status read_attributes(cw_lexer *lexer, cw_ptx_type *out) {
    cw_lexer inside = *lexer;
    if (!cw_token_is(lexer->token, "(") || !cw_lexer_skip_group(lexer, ')'))
        return cw_lexer_fail(lexer, "attributes in parentheses");
    while (inside.token.text < lexer->token.text)
        out->managed |= cw_token_is(cw_lexer_take(&inside), ".managed");
    return CW_OK;
}

cw_status cw_ptx_read_type(cw_lexer *lexer, cw_ptx_type *out) {
    *out = (cw_ptx_type){.alignment = 1};
    uint32_t lanes = 1;
    while (!accept_scalar(lexer, &out->scalar_size)) {
        if (cw_lexer_accept(lexer, ".align"))
            CW_TRY(cw_ptx_read_count(lexer, UINT32_MAX, &out->alignment));
        else if (cw_lexer_accept(lexer, ".attribute"))
            CW_TRY(read_attributes(lexer, out));
        else if (cw_token_is(lexer->token, ".v2") || cw_token_is(lexer->token, ".v4") ||
                 cw_token_is(lexer->token, ".v8"))
            lanes = (uint32_t)(cw_lexer_take(lexer).text[2] - '0');
        else
            return cw_lexer_fail(lexer, "a type");
    }
    out->size = out->scalar_size * lanes;
    if (out->alignment < out->size || !out->alignment)
        out->alignment = out->size ? out->size : 1;

    /* What follows the type, as in ".u64 .ptr .global .align 16", is about the pointee. */
    while (lexer->token.kind == CW_TOKEN_DIRECTIVE) {
        uint64_t unused;
        if (cw_token_is(cw_lexer_take(lexer), ".align"))
            CW_TRY(cw_ptx_read_count(lexer, UINT32_MAX, &unused));
    }
    return CW_OK;
}

static cw_status scale(const cw_ptx_declarator *declarator, uint64_t *size, uint64_t count) {
    if (!__builtin_mul_overflow(*size, count, size) && *size <= INT64_MAX)
        return CW_OK;
    return cw_fail(CW_E_LIMIT, "line %" PRIu32 ": the array is larger than any memory",
                   declarator->name.line);
}

cw_status cw_ptx_read_declarator(cw_lexer *lexer, const cw_ptx_type *type, cw_ptx_declarator *out) {
    if (lexer->token.kind != CW_TOKEN_NAME)
        return cw_lexer_fail(lexer, "a name");
    *out = (cw_ptx_declarator){.name = cw_lexer_take(lexer)};
    uint64_t size = type->size;
    bool open = false;
    for (bool first = true; cw_lexer_accept(lexer, "["); first = false) {
        uint64_t count = 1;
        if (first && cw_token_is(lexer->token, "]"))
            open = true;
        else
            CW_TRY(cw_ptx_read_count(lexer, UINT64_MAX, &count));
        CW_TRY(scale(out, &size, count));
        CW_TRY(cw_lexer_expect(lexer, "]"));
    }
    *(open ? &out->row_size : &out->size) = size;
    return CW_OK;
}

static cw_status read_scalar(cw_lexer *lexer, size_t size, cw_ptx_initial *out) {
    cw_ptx_constant value;
    CW_TRY(cw_ptx_read_constant(lexer, &value));
    out->relocated |= value.kind == CW_PTX_ADDRESS;
    const uint64_t wide[2] = {cw_ptx_constant_bits(value, size), 0}; /* .b128 is zero-extended */
    CW_TRY(cw_vec_reserve(&out->bytes, size));
    memcpy(out->bytes.items + out->bytes.count, wide, size);
    out->bytes.count += size;
    return CW_OK;
}

/* ptxas packs the values end to end: unlike C, it does not pad an inner list that is short. So
 * braces only matter for counting the rows. */
static cw_status read_values(cw_lexer *lexer, size_t size, cw_ptx_initial *out, uint64_t *rows) {
    for (size_t depth = 0;;) {
        *rows += depth <= 1;
        bool opened = false;
        for (; cw_lexer_accept(lexer, "{"); opened = true)
            depth++;
        if (!opened || !cw_token_is(lexer->token, "}"))
            CW_TRY(read_scalar(lexer, size, out));
        while (depth && cw_lexer_accept(lexer, "}"))
            depth--;
        if (!depth)
            return CW_OK;
        if (!cw_lexer_accept(lexer, ","))
            return cw_lexer_fail(lexer, "',' or '}'");
    }
}

cw_status cw_ptx_read_initial(cw_lexer *lexer, const cw_ptx_type *type,
                              cw_ptx_declarator *declarator, cw_ptx_initial *out) {
    if (!type->size) /* a sampler's fields */
        return cw_token_is(lexer->token, "{") && cw_lexer_skip_group(lexer, '}')
                   ? CW_OK
                   : cw_lexer_fail(lexer, "fields in braces");
    uint64_t rows = 0;
    CW_TRY(read_values(lexer, type->scalar_size, out, &rows));
    if (declarator->row_size) {
        declarator->size = declarator->row_size;
        CW_TRY(scale(declarator, &declarator->size, rows));
    }
    if (out->bytes.count > declarator->size)
        return cw_fail(CW_E_BAD_IMAGE,
                       "line %" PRIu32 ": %.*s has more initial values than elements",
                       declarator->name.line, (int)declarator->name.length, declarator->name.text);
    return CW_OK;
}
