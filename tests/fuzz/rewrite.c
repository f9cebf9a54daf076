/* Both rewrites of PTX, in the order of a load. */
#include "fuzz.h"

#include "ptx/fold.h"
#include "ptx/overlap.h"

static size_t count_lines(const char *text) {
    size_t count = 0;
    for (; (text = strchr(text, '\n')); text++)
        count++;
    return count;
}

/* Each value has a block of its own size, so that a read past it shows. */
static void fold_constants(cw_code *code) {
    cw_known known[16];
    size_t count = 0;
    for (size_t i = 0; i < code->variables.count && count < CW_COUNT_OF(known); i++) {
        const cw_code_variable *each = &code->variables.items[i];
        if (each->space != CW_SPACE_CONSTANT || !each->size || each->size > CW_CONSTANT_BANK_SIZE ||
            cw_ptx_declares_float(code, each->symbol))
            continue;
        uint8_t *bytes = malloc(each->size);
        EXPECT(bytes);
        known[count++] = (cw_known){each->symbol, memset(bytes, 0x9d, each->size), each->size};
    }
    cw_unfolded unfolded;
    EXPECT(cw_ptx_fold(code, known, count, &unfolded) == CW_OK);
    EXPECT(!unfolded.count || strstr(code->bytes, unfolded.first));
    while (count)
        free((void *)known[--count].bytes);
}

static void add_waits(cw_code *code, bool linked) {
    bool *waits = calloc(code->kernels.count + 1, sizeof *waits);
    EXPECT(waits);
    const cw_company company = {.linked = linked, .may_be_called = cw_ptx_may_be_called(code)};
    EXPECT(cw_ptx_add_waits(code, company, waits) == CW_OK);
    EXPECT(!memchr(waits, true, code->kernels.count) || strstr(code->bytes, "griddepcontrol.wait"));
    free(waits);
}

void fuzz_rewrite(cw_span input) {
    cw_code code;
    if (!fuzz_read(input, CW_FORMAT_PTX, &code))
        return;
    const size_t lines = count_lines(code.bytes);
    fold_constants(&code);
    add_waits(&code, input.size % 2);
    EXPECT(is_self_contained(&code));
    EXPECT(count_lines(code.bytes) == lines);
    cw_code_free(&code);
}
