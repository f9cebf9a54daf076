#include "image/unpack.h"

#include "base/error.h"
#include "image/bounds.h"
#include "image/cubin.h"
#include "image/huge_alloc.h"
#include "image/ptx.h"
#include "image/record.h"

#include <limits.h>
#include <lz4.h>
#include <zstd.h>
#include <zstd_errors.h>

_Static_assert(CW_MAX_TARGET_SIZE <= INT_MAX, "LZ4 counts in int");

static cw_status decompress_zstd(cw_span in, void *out, size_t size) {
    const size_t result = ZSTD_decompress(out, size, in.data, in.size);
    if (ZSTD_getErrorCode(result) == ZSTD_error_memory_allocation)
        return cw_fail_memory();
    return result == size ? CW_OK : cw_fail(CW_E_BAD_IMAGE, "its zstd data is damaged");
}

cw_status cw_target_decompress(const cw_target *target, void *out) {
    const cw_span in = target->stored;
    switch (target->codec) {
    case CW_CODEC_NONE:
        memcpy(out, in.data, in.size);
        break;
    case CW_CODEC_LZ4:
        if (in.size > INT_MAX || LZ4_decompress_safe((const char *)in.data, out, (int)in.size,
                                                     (int)target->size) != (int)target->size)
            return cw_fail(CW_E_BAD_IMAGE, "its LZ4 data is damaged");
        break;
    case CW_CODEC_ZSTD:
        return decompress_zstd(in, out, target->size);
    }
    return CW_OK;
}

static cw_status fill(const cw_target *target, uint32_t sm, cw_code *code) {
    CW_TRY(cw_target_decompress(target, code->bytes));
    CW_TRY(target->format == CW_FORMAT_PTX ? cw_ptx_read(code, sm) : cw_cubin_read(code));
    cw_record_finish(code);
    return CW_OK;
}

void *cw_unpack_room(uint64_t size) {
    return cw_huge_alloc(size + 1); /* PTX may lack its NUL, and a cubin its final zero */
}

cw_status cw_target_unpack(const cw_target *target, uint32_t sm, void *scratch, cw_code *out) {
    _Static_assert(sizeof out->target == sizeof target->name, "one name, in two places");
    *out = (cw_code){.format = target->format,
                     .relocatable = target->compile_only,
                     .options = target->options,
                     .bytes = scratch ? scratch : cw_unpack_room(target->size),
                     .size = target->size};
    memcpy(out->target, target->name, sizeof out->target);
    const cw_status status = out->bytes ? fill(target, sm ? sm : target->sm, out) : CW_E_NO_MEMORY;
    if (scratch) {
        out->bytes = NULL;
        cw_code_drop_bytes(out);
    }
    if (status != CW_OK)
        cw_code_free(out);
    return status;
}
