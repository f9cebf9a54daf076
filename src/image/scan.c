#include "image/scan.h"

#include "base/error.h"
#include "image/bounds.h"
#include "image/cubin.h"
#include "image/fatbin.h"
#include "image/host.h"
#include "image/lto_ir.h"
#include "image/ptx.h"

#include <ar.h>
#include <elf.h>
#include <inttypes.h>

#define TAKEN "give PTX, a cubin, a fatbin, or a Linux program, library or object that nvcc built"

/* What is given by mistake. */
static const struct {
    const char *magic;
    const char *what;
} strangers[] = {
    {"\xff\xfe", "UTF-16 text; save it as ASCII or UTF-8"},
    {"\xfe\xff", "UTF-16 text; save it as ASCII or UTF-8"},
    {"!<thin>\n", "a thin archive, which only names its members; give those"},
    {"BC\xc0\xde", "LLVM bitcode; compile it to PTX"},
    {"\x1f\x8b", "compressed with gzip; unpack it first"},
    {"\x28\xb5\x2f\xfd", "compressed with zstd; unpack it first"},
    {"\xfd\x37zXZ", "compressed with xz; unpack it first"},
    {"PK\x03\x04", "a zip archive; unpack it first"},
    {"MZ", "a Windows program or library; " TAKEN},
    {"version https://git-lfs", "a Git LFS pointer; fetch the file with git lfs pull"},
};

/* Whether it starts with ASCII in 16-bit units, of either byte order. */
static bool is_wide_text(cw_span head) {
    enum { SAMPLE = 16 };
    for (size_t i = 0; i < SAMPLE && head.size >= SAMPLE; i++)
        if (!head.data[i] != !head.data[i % 2] || head.data[i] > 0x7f)
            return false;
    return head.size >= SAMPLE && !head.data[0] != !head.data[1];
}

static bool is_text(cw_span head) {
    const size_t length = strnlen((const char *)head.data, head.size);
    for (size_t i = 0; i < length; i++)
        if (head.data[i] < '\t')
            return false;
    return length &&
           (cw_span_is_padding(cw_span_after(head, length)) || cw_span_holds(head, ".version"));
}

static cw_status fail_not_ptx(cw_span text) {
    static const char *const signs[] = {"__global__", "__device__", "__constant__", "#include"};
    for (size_t i = 0; i < CW_COUNT_OF(signs); i++)
        if (cw_span_holds(text, signs[i]))
            return cw_fail(CW_E_BAD_IMAGE,
                           "is CUDA source, not compiled code; build it with nvcc -fatbin");
    if (cw_span_holds(text, "\n.version ")) {
        const cw_ptx_lexer lexer = cw_ptx_lexer_start((const char *)text.data, 1);
        return cw_ptx_fail_expected(&lexer, "only comments before .version");
    }
    return cw_fail(CW_E_BAD_IMAGE, "is text, but not PTX, which starts with .version; " TAKEN);
}

/* A cubin, PTX or LTO IR on its own is a unit of one target. */
static cw_status scan_bare(cw_reader *reader, cw_format format, cw_contents *contents) {
    if (reader->size > CW_MAX_TARGET_SIZE)
        return cw_fail(CW_E_LIMIT,
                       "is %" PRIu64 " bytes; the limit for PTX or a cubin is %" PRIu64 " MiB",
                       reader->size, CW_MAX_TARGET_SIZE / CW_MIB);
    uint8_t *bytes;
    CW_TRY(cw_reader_keep(reader, 0, reader->size, contents, &bytes));
    size_t size = reader->size;
    cw_target target;
    if (format == CW_FORMAT_CUBIN) {
        cw_cubin_restore_end(bytes, &size);
        CW_TRY(cw_cubin_identify((cw_span){bytes, size}, &target));
    } else if (format == CW_FORMAT_LTO) {
        CW_TRY(cw_lto_ir_identify((cw_span){bytes, size}, &target));
    } else {
        char *text = (char *)bytes;
        CW_TRY(cw_ptx_normalize(text, &size));
        if (!cw_ptx_detect(text))
            return fail_not_ptx((cw_span){bytes, size});
        CW_TRY(cw_ptx_identify(text, &target));
    }
    return cw_contents_add(contents, NULL, &target, 1);
}

cw_status cw_contents_scan(cw_reader *reader, cw_contents *contents) {
    if (!reader->size)
        return cw_fail(CW_E_BAD_IMAGE, "is empty");
    uint8_t start[4096];
    const cw_span head = {start, reader->size < sizeof start ? reader->size : sizeof start};
    CW_TRY(cw_reader_read(reader, 0, head.size, start));

    if (cw_span_starts(head, CW_FATBIN_MAGIC)) {
        cw_extent bytes;
        CW_TRY(cw_reader_extent(reader, 0, reader->size, contents, &bytes));
        return cw_fatbin_scan(bytes, NULL, contents);
    }
    if (cw_cubin_detect(head))
        return scan_bare(reader, CW_FORMAT_CUBIN, contents);
    if (cw_span_starts(head, CW_LTO_IR_MAGIC))
        return scan_bare(reader, CW_FORMAT_LTO, contents);
    if (cw_span_starts(head, ELFMAG) || cw_span_starts(head, ARMAG))
        return cw_host_scan(reader, contents);
    for (size_t i = 0; i < CW_COUNT_OF(strangers); i++)
        if (cw_span_starts(head, strangers[i].magic))
            return cw_fail(CW_E_BAD_IMAGE, "is %s", strangers[i].what);
    if (is_wide_text(head))
        return cw_fail(CW_E_BAD_IMAGE, "is %s", strangers[0].what);
    if (cw_span_starts(head, "\xb1\x43\x62\x46"))
        return cw_fail(CW_E_BAD_IMAGE, "is the CUDA runtime's wrapper around a fatbin; give the "
                                       "bytes that its `data` points to");
    if (is_text(head))
        return scan_bare(reader, CW_FORMAT_PTX, contents);
    return cw_fail(CW_E_BAD_IMAGE, "is not device code; " TAKEN);
}
