#include "image/mentions.h"

#include "base/map.h"
#include "image/image_private.h"
#include "image/ptx_lexer.h"

/* More would make a load much slower, for the sake of a warning. */
enum { LARGEST_EXTRA_PTX = 4 << 20 };

static cw_status count_in(const char *ptx, const cw_code *code, size_t *counts) {
    cw_map variables = {0};
    CW_TRY(cw_map_reserve(&variables, code->variables.count));
    for (size_t i = 0; i < code->variables.count; i++) {
        const char *symbol = code->variables.items[i].symbol;
        (void)cw_map_put(&variables, symbol, strlen(symbol), i);
    }
    for (cw_lexer lexer = cw_lexer_start(ptx); lexer.token.kind != CW_TOKEN_END;) {
        const cw_token token = cw_lexer_take(&lexer);
        if (cw_token_is(token, ".section")) { /* debugging data */
            while (lexer.token.kind != CW_TOKEN_END && !cw_token_is(lexer.token, "{"))
                (void)cw_lexer_take(&lexer);
            (void)cw_lexer_skip_group(&lexer, '}');
        }
        size_t index;
        if (token.kind == CW_TOKEN_NAME && cw_map_get(&variables, token.text, token.length, &index))
            counts[index]++;
    }
    cw_map_free(&variables);
    return CW_OK;
}

/* PTX that cannot be read is no reason to refuse a good cubin. */
cw_status cw_count_mentions(const cw_image *image, size_t unit, uint32_t sm, const cw_code *code,
                            size_t *counts) {
    if (code->format == CW_FORMAT_PTX)
        return count_in(code->bytes, code, counts);
    const cw_target *target = cw_target_choose_ptx(&image->contents.units.items[unit], sm);
    if (!target || target->size > LARGEST_EXTRA_PTX)
        return CW_OK;
    cw_code ptx = {0};
    cw_status status = cw_image_unpack(image, unit, target, sm, &ptx);
    if (status == CW_OK)
        status = count_in(ptx.bytes, code, counts);
    cw_code_free(&ptx);
    return status == CW_E_NO_MEMORY ? status : CW_OK;
}
