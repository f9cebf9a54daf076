#include "driver/batch.h"

/* Driver 580 reads a larger source later, although it was asked not to. */
enum { MAX_COPY_SIZE = 65536 };

cw_status cw_batch_add(cw_batch *batch, uint64_t address, const void *data, size_t size) {
    for (size_t offset = 0; offset < size; offset += MAX_COPY_SIZE) {
        if (batch->count == CW_BATCH_ROOM)
            CW_TRY(cw_batch_flush(batch));
        batch->to[batch->count] = address + offset;
        batch->from[batch->count] = (uintptr_t)data + offset;
        batch->sizes[batch->count++] =
            size - offset < MAX_COPY_SIZE ? size - offset : MAX_COPY_SIZE;
    }
    return CW_OK;
}

/* This is the only call that CUDA documents as having read its source when it returns. */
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

/* Otherwise this relies on the driver to stage pageable memory before it returns. If the batched
 * call failed, the single copies also report any real error. */
cw_status cw_batch_flush(cw_batch *batch) {
    const size_t count = batch->count;
    batch->count = 0;
    if (!count)
        return CW_OK;
    CW_IGNORE_CAPTURES();
    if (send_together(batch, count))
        return CW_OK;
    for (size_t i = 0; i < count; i++)
        CW_TRY(CW_CU(cuMemcpyHtoDAsync, batch->to[i], (const void *)(uintptr_t)batch->from[i],
                     batch->sizes[i], batch->stream));
    return CW_OK;
}

cw_status cw_batch_send(CUstream stream, uint64_t address, const void *data, size_t size) {
    cw_batch batch;
    batch.stream = stream;
    batch.count = 0;
    CW_TRY(cw_batch_add(&batch, address, data, size));
    return cw_batch_flush(&batch);
}
