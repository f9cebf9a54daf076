#include "image/ptx_kernel.h"

#include "image/bounds.h"
#include "image/ptx_constant.h"
#include "image/ptx_declaration.h"
#include "image/record.h"

#include <inttypes.h>

typedef struct param_shape {
    uint64_t size;
    uint64_t alignment;
} param_shape;

typedef CW_VEC(param_shape) param_shapes;

/* Where the parameters start in their constant bank. ptxas aligns the address in the bank, not the
 * offset, so a parameter aligned to more than 16 bytes moves with the GPU. `size` is what the
 * parameters would take from address 0. */
static uint64_t bank_base(uint32_t sm, uint64_t size) {
    enum { MOST_IN_SMALL_BANK = 4352 };
    if (sm >= 100)
        return 0x380;
    if (sm >= 90)
        return 0x210;
    if (sm >= 70)
        return size > MOST_IN_SMALL_BANK ? 0x1a80 : 0x160;
    return 0x140;
}

/* Returns the size of them all, or stops once that is past the limit. */
static uint64_t place(const param_shapes *shapes, uint64_t base, cw_param *params) {
    uint64_t end = 0;
    for (size_t i = 0; i < shapes->count && end <= CW_MAX_PARAM_BYTES; i++) {
        const param_shape shape = shapes->items[i];
        const uint64_t offset =
            end + (shape.alignment - (base + end) % shape.alignment) % shape.alignment;
        params[i] = (cw_param){(uint32_t)offset, (uint32_t)shape.size};
        end = offset + shape.size;
    }
    return end;
}

static cw_status read_shapes(cw_lexer *lexer, param_shapes *out) {
    if (!cw_lexer_accept(lexer, "(") || cw_lexer_accept(lexer, ")"))
        return CW_OK;
    do {
        cw_ptx_type type;
        cw_ptx_declarator declarator;
        CW_TRY(cw_lexer_expect(lexer, ".param"));
        CW_TRY(cw_ptx_read_type(lexer, &type));
        CW_TRY(cw_ptx_read_declarator(lexer, &type, &declarator));
        CW_TRY(cw_vec_push(out, (param_shape){declarator.size, type.alignment}));
    } while (cw_lexer_accept(lexer, ","));
    return cw_lexer_accept(lexer, ")") ? CW_OK : cw_lexer_fail(lexer, "',' or ')'");
}

static cw_status read_params(cw_lexer *lexer, uint32_t sm, cw_arena *arena, param_shapes *shapes,
                             cw_code_kernel *kernel) {
    const uint32_t line = lexer->token.line;
    CW_TRY(read_shapes(lexer, shapes));
    cw_param *params = cw_arena_alloc(arena, shapes->count, sizeof *params);
    if (!params)
        return CW_E_NO_MEMORY;
    const uint64_t base = bank_base(sm, place(shapes, 0, params));
    if (place(shapes, base, params) > CW_MAX_PARAM_BYTES)
        return cw_fail(CW_E_LIMIT, "line %" PRIu32 ": the parameters of %s take over %d bytes",
                       line, kernel->symbol, CW_MAX_PARAM_BYTES);
    kernel->params = params;
    kernel->param_count = (uint32_t)shapes->count;
    return CW_OK;
}

cw_status cw_ptx_read_params(cw_lexer *lexer, uint32_t sm, cw_arena *arena,
                             cw_code_kernel *kernel) {
    param_shapes shapes = {0};
    const cw_status status = read_params(lexer, sm, arena, &shapes, kernel);
    cw_vec_free(&shapes);
    return status;
}

/* Reads one to three extents. The others are 1. */
static cw_status read_extents(cw_lexer *lexer, uint32_t out[3]) {
    bool more = true;
    for (size_t i = 0; i < 3; i++) {
        uint64_t extent = 1;
        if (more)
            CW_TRY(cw_ptx_read_count(lexer, UINT32_MAX, &extent));
        out[i] = (uint32_t)extent;
        more = more && cw_lexer_accept(lexer, ",");
    }
    return CW_OK;
}

cw_status cw_ptx_read_tuning(cw_lexer *lexer, cw_code_kernel *kernel) {
    while (!cw_token_is(lexer->token, "{") && !cw_token_is(lexer->token, ";")) {
        if (lexer->token.kind != CW_TOKEN_DIRECTIVE)
            return cw_lexer_fail(lexer, "'{'");
        const cw_token directive = cw_lexer_take(lexer);
        if (cw_token_is(directive, ".maxntid")) {
            uint32_t extents[3];
            CW_TRY(read_extents(lexer, extents));
            cw_record_max_threads(kernel, extents);
        } else if (cw_token_is(directive, ".reqntid")) {
            CW_TRY(read_extents(lexer, kernel->required_block));
        } else if (cw_token_is(directive, ".reqnctapercluster")) {
            CW_TRY(read_extents(lexer, kernel->cluster));
        } else if (cw_token_is(directive, ".blocksareclusters")) {
            kernel->grid_counts_clusters = true;
        } else {
            while (lexer->token.kind == CW_TOKEN_NUMBER || lexer->token.kind == CW_TOKEN_STRING ||
                   cw_token_is(lexer->token, ","))
                (void)cw_lexer_take(lexer);
            if (cw_token_is(directive, ".pragma"))
                CW_TRY(cw_lexer_expect(lexer, ";"));
        }
    }
    return CW_OK;
}
