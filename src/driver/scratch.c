#include "driver/scratch.h"

#include "base/range.h"
#include "driver/api.h"
#include "driver/context.h"

enum { SIZE_STEP = 64 << 10, LARGEST_KEPT = 16 << 20 };

static cw_scratch swap_spare(cw_context *context, cw_scratch scratch) {
    CW_LOCK(&context->lock);
    const cw_scratch spare = context->spare;
    context->spare = scratch;
    return spare;
}

cw_status cw_scratch_acquire(cw_context *context, size_t size, cw_scratch *out) {
    *out = swap_spare(context, (cw_scratch){0});
    if (out->size >= size)
        return CW_OK;
    cw_scratch_release(context, *out);
    *out = (cw_scratch){0};
    void *bytes;
    CW_TRY(CW_CU(cuMemHostAlloc, &bytes, cw_round_up(size, SIZE_STEP), CU_MEMHOSTALLOC_DEVICEMAP));
    *out = (cw_scratch){bytes, cw_round_up(size, SIZE_STEP)};
    return CW_OK;
}

void cw_scratch_release(cw_context *context, cw_scratch scratch) {
    if (scratch.bytes && scratch.size <= LARGEST_KEPT)
        scratch = swap_spare(context, scratch);
    if (scratch.bytes)
        (void)cw_cuda.cuMemFreeHost(scratch.bytes);
}
