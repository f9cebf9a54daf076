#include "driver/batch.h"

enum { MAX_BATCHED_SIZE = 1024 };

cw_status cw_batch_add(cw_batch *batch, uint64_t address, const void *data, size_t size) {
    if (size > MAX_BATCHED_SIZE)
        return CW_CU(cuMemcpyHtoDAsync, address, data, size, batch->stream);
    if (batch->count == CW_BATCH_ROOM)
        CW_TRY(cw_batch_flush(batch));
    batch->to[batch->count] = address;
    batch->from[batch->count] = (uintptr_t)data;
    batch->sizes[batch->count++] = size;
    return CW_OK;
}

static bool send_together(cw_batch *batch, size_t count) {
#if CUDA_VERSION >= 12080
    if (!cw_cuda.cuMemcpyBatchAsync || !batch->stream || batch->stream == CU_STREAM_LEGACY)
        return false;
    CUmemcpyAttributes attributes = {.srcAccessOrder = CU_MEMCPY_SRC_ACCESS_ORDER_DURING_API_CALL};
    size_t first = 0;
    size_t failed;
    return cw_cuda.cuMemcpyBatchAsync(batch->to, batch->from, batch->sizes, count, &attributes,
                                      &first, 1, &failed, batch->stream) == CUDA_SUCCESS;
#else
    (void)batch, (void)count;
    return false;
#endif
}

/* If the batched call fails, the single copies are tried, and they report any real error. */
cw_status cw_batch_flush(cw_batch *batch) {
    const size_t count = batch->count;
    batch->count = 0;
    if (count > 1 && send_together(batch, count))
        return CW_OK;
    for (size_t i = 0; i < count; i++)
        CW_TRY(CW_CU(cuMemcpyHtoDAsync, batch->to[i], (const void *)(uintptr_t)batch->from[i],
                     batch->sizes[i], batch->stream));
    return CW_OK;
}
