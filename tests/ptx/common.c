#include "common.h"

#include "image/ptx.h"
#include "ptx/pdl.h"

size_t count_of(const char *text, const char *part) {
    size_t count = 0;
    for (; (text = strstr(text, part)); text++)
        count++;
    return count;
}

static cw_code parse(const char *ptx) {
    cw_code code = {.format = CW_FORMAT_PTX, .bytes = strdup(ptx), .size = strlen(ptx)};
    OK(cw_ptx_read(&code, 90));
    return code;
}

static const char *finish(cw_code *code, const char *original) {
    static char *text;
    OK(cw_ptx_commit(code));
    cr_assert_eq(strlen(code->bytes) + 1, code->size);
    cr_assert_eq(count_of(code->bytes, "\n"), count_of(original, "\n"));
    free(text);
    text = strdup(code->bytes);
    cw_code_free(code);
    return text;
}

const char *ptxas_options = "";

const char *folded(const char *ptx, const cw_ptx_const_value *known, size_t count,
                   size_t *out_unfolded) {
    cw_code code = parse(ptx);
    code.options = cw_ptx_options_read(ptxas_options, strlen(ptxas_options));
    cw_ptx_unfolded unfolded;
    OK(cw_ptx_fold(&code.ptx, &code.options, known, count, &unfolded));
    if (out_unfolded)
        *out_unfolded = unfolded.count;
    return finish(&code, ptx);
}

const char *overlapped(const char *ptx, size_t *out_waiting) {
    cw_code code = parse(ptx);
    cw_ptx_link_group alone = {0};
    OK(cw_ptx_check_pdl_calls(&code.ptx, &alone.calls_are_safe));
    OK(cw_ptx_add_pdl_waits(&code.ptx, alone));
    size_t waiting = 0;
    for (size_t i = 0; i < code.ptx.functions.count; i++)
        waiting += code.ptx.functions.items[i].has_pdl_wait;
    if (out_waiting)
        *out_waiting = waiting;
    return finish(&code, ptx);
}
