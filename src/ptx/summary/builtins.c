/* The functions that have no PTX because the driver or the device runtime provides them. */
#include "ptx/summary/analyzer.h"

#include <string.h>

typedef cw_analyzer analyzer;

typedef enum builtin {
    NOT_BUILTIN,
    ASSERT,
    PRINT,
    ALLOCATE,
    FREE,
    SET_CONDITION,
    DEVICE_RUNTIME
} builtin;

static builtin builtin_of(cw_ptx_token name) {
    static const char *const names[] = {
        [ASSERT] = "__assertfail __assert_fail",
        [PRINT] = "vprintf",
        [ALLOCATE] = "malloc __nv_aligned_device_malloc __nv_aligned_device_malloc_impl",
        [FREE] = "free",
        [SET_CONDITION] = "cudaGraphSetConditional",
    };
    for (builtin i = ASSERT; i <= SET_CONDITION; i++)
        if (cw_ptx_token_among(name, names[i]))
            return i;
    const bool is_runtime =
        cw_ptx_token_starts_with(name, "__cuda") ||
        (cw_ptx_token_starts_with(name, "cuda") && name.length > strlen("cuda") &&
         name.text[strlen("cuda")] >= 'A' && name.text[strlen("cuda")] <= 'Z');
    return is_runtime ? DEVICE_RUNTIME : NOT_BUILTIN;
}

bool cw_ptx_is_device_launch(cw_ptx_token name) {
    return cw_ptx_token_starts_with(name, "__cudaCDP") ||
           cw_ptx_token_starts_with(name, "cudaLaunchDevice") ||
           cw_ptx_token_starts_with(name, "cudaGetParameterBuffer");
}

bool cw_ptx_needs_device_runtime(cw_ptx_token name) {
    if (cw_ptx_token_starts_with(name, "cnp"))
        return name.length > strlen("cnp") && name.text[3] >= 'A' && name.text[3] <= 'Z';
    return cw_ptx_token_starts_with(name, "__cuda_syscall_cnp") ||
           (cw_ptx_is_device_launch(name) && !cw_ptx_token_starts_with(name, "__cudaCDP2GetError"));
}

bool cw_ptx_is_builtin(cw_ptx_token name) {
    return builtin_of(name) != NOT_BUILTIN;
}

/* ---- printf ---- */

static void read_bytes(analyzer *a, cw_provenance address) {
    (void)cw_analyzer_load(a, (cw_transfer){.address = address, .size = 1});
}

static void read_string_at(analyzer *a, cw_provenance place) {
    read_bytes(a, cw_analyzer_load(a, (cw_transfer){.address = place, .size = CW_WORD}));
}

static bool is_one_of(uint8_t c, const char *set) {
    return c && strchr(set, c);
}

/* Each argument is aligned to its size. Returns false at a conversion that it does not know. */
static bool read_strings(analyzer *a, const uint8_t *text, const uint8_t *end,
                         cw_provenance arguments) {
    a->pool.steps += (uint64_t)(end - text) / 8;
    for (uint64_t offset = 0; (text = memchr(text, '%', (size_t)(end - text))); text++) {
        uint64_t size = sizeof(int32_t);
        for (text++; text < end && is_one_of(*text, "#0123456789 +-.*hlzjt"); text++) {
            offset += *text == '*' ? sizeof(int32_t) : 0;
            size = is_one_of(*text, "lzjt") ? sizeof(int64_t) : size;
        }
        if (text == end || !is_one_of(*text, "%cdiouxXpseEfFgGaA"))
            return false;
        if (*text == '%')
            continue;
        size = is_one_of(*text, "cdiouxX") ? size : sizeof(int64_t);
        offset = (offset + size - 1) / size * size;
        if (*text == 's')
            read_string_at(a, cw_provenance_add_bytes(&a->pool, arguments, offset));
        offset += size;
    }
    return true;
}

static bool read_strings_of(analyzer *a, cw_term format, cw_provenance arguments) {
    const cw_origin *origin = cw_analyzer_origin(a, format);
    const cw_ptx_variable *literal = origin->kind == CW_ORIGIN_PRIVATE ? origin->variable : NULL;
    if (!literal || format.shift || format.offset || !literal->initial_size)
        return false;
    const uint8_t *text = origin->data->items + literal->initial_offset;
    return read_strings(a, text, text + literal->initial_size, arguments);
}

static void print(analyzer *a, cw_provenance format, cw_provenance arguments) {
    if (!format || !arguments)
        return;
    read_bytes(a, format);
    read_bytes(a, arguments);
    bool is_known = format->count && !(format->flags & CW_MAY_BE_INTEGER);
    for (uint32_t i = 0; is_known && i < format->count; i++)
        is_known = read_strings_of(a, format->terms[i], arguments);
    if (!is_known && arguments->count)
        read_string_at(a, cw_provenance_blur(&a->pool, arguments));
}

/* ---- Calls ---- */

void cw_analyzer_call_builtin(analyzer *a, cw_frame *frame, const cw_ptx_statement *call,
                              cw_ptx_token name) {
    const builtin called = builtin_of(name);
    const cw_ptx_operand *results = cw_ptx_call_results(call);
    const cw_ptx_operand *arguments = cw_ptx_call_arguments(call);
    a->out->has_side_effects |= called != ASSERT;
    if (called == PRINT && arguments->index == 2) {
        print(a, cw_analyzer_read_argument(a, frame, arguments + 1),
              cw_analyzer_read_argument(a, frame, arguments + 2));
    } else if (called == FREE && arguments->index == 1) {
        cw_analyzer_access(a, cw_analyzer_read_argument(a, frame, arguments + 1), CW_PTX_GENERIC,
                           CW_PTX_WRITE);
    } else if (called == DEVICE_RUNTIME) {
        cw_analyzer_add_unidentified(a, CW_UNIDENTIFIED_DEVICE_RUNTIME, CW_PTX_READ | CW_PTX_WRITE);
        for (uint32_t i = 1; i <= arguments->index; i++)
            cw_analyzer_escape(a, cw_analyzer_read_argument(a, frame, arguments + i));
    }
    const cw_provenance result = cw_provenance_prove(&a->pool, cw_analyzer_unknown(a, CW_WORD));
    for (uint32_t i = 1; i <= results->index; i++)
        cw_analyzer_write_argument(a, frame, results + i, result);
}
