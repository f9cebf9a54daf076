/* NVIDIA does not document this layout, so the names here are ours. */
#include "image/lto_ir.h"

#include "base/error.h"

#include <stdio.h>

typedef struct ir_header {
    uint32_t magic;
    uint8_t versions[8];
    uint16_t fields_start;
    uint16_t level;
    uint32_t fields_end;
} ir_header;

typedef struct field {
    uint16_t tag;
    uint16_t value;
} field;

enum { TAG_ARCHITECTURE = 1, TAG_EXACT = 0x20 };

cw_status cw_lto_ir_identify(cw_span bytes, cw_target *out) {
    *out = (cw_target){.format = CW_FORMAT_LTO, .stored = bytes, .size = bytes.size};
    ir_header header;
    if (!cw_span_peek(bytes, &header, sizeof header) || header.fields_end > bytes.size)
        return cw_fail(CW_E_BAD_IMAGE, "is LTO IR that is cut short, within its header");
    for (size_t at = header.fields_start; at + sizeof(field) <= header.fields_end;
         at += sizeof(field)) {
        field each;
        memcpy(&each, bytes.data + at, sizeof each);
        if (each.tag == TAG_ARCHITECTURE && !out->sm)
            out->sm = each.value / 10U; /* it is __CUDA_ARCH__ */
        if (each.tag == TAG_EXACT && each.value == 1)
            out->reach = CW_REACH_EXACT;
    }
    return out->sm ? CW_OK
                   : cw_fail(CW_E_BAD_IMAGE, "is LTO IR whose header names no architecture");
}

void cw_lto_ir_read_options(cw_span text, cw_target *target) {
    static const struct {
        const char *setting;
        cw_lto_math bit;
    } settings[] = {{"-ftz=1", CW_LTO_FLUSH_TO_ZERO},
                    {"-prec_div=0", CW_LTO_APPROXIMATE_DIVISION},
                    {"-prec_sqrt=0", CW_LTO_APPROXIMATE_ROOT},
                    {"-fmad=1", CW_LTO_CONTRACT},
                    {"-fmad=", CW_LTO_RECORDED}};
    char copy[CW_PTX_MAX_OPTIONS_LENGTH] = "";
    if (text.size)
        memcpy(copy, text.data, text.size < sizeof copy ? text.size : sizeof copy - 1);
    for (size_t i = 0; i < CW_COUNT_OF(settings); i++)
        if (strstr(copy, settings[i].setting))
            target->math |= (uint8_t)settings[i].bit;

    char ptxas[80] = "";
    const char *limit = strstr(copy, "-maxreg ");
    if (limit)
        (void)snprintf(ptxas, sizeof ptxas, "-maxrregcount=%lu",
                       strtoul(limit + strlen("-maxreg "), NULL, 10));
    if (strstr(copy, "-generate-line-info"))
        (void)stpcpy(ptxas + strlen(ptxas), " -lineinfo");
    target->options = cw_ptx_options_read(ptxas, strlen(ptxas));
}
