/* What the fake device can do. */
#include "parts.h"

#include <string.h>

fake_kernel fake_kernel_named(const char *symbol) {
    if (strcmp(symbol, "copy_fill") == 0)
        return FAKE_WRITES;
    return strcmp(symbol, "_Z5storePii") == 0 ? FAKE_STORES : FAKE_IDLES;
}

cw_copy_fill_args fake_kernel_write(CUfunction function, void *const *arguments) {
    fake_check(function);
    cw_copy_fill_args write = {0};
    switch (*(const fake_kernel *)function) {
    case FAKE_IDLES:
        break;
    case FAKE_WRITES:
        memcpy(&write, arguments[0], sizeof write);
        break;
    case FAKE_STORES:
        write = (cw_copy_fill_args){.size = sizeof(int), .count = 1, .rows = 1};
        memcpy(&write.to, arguments[0], sizeof write.to);
        memcpy(&write.value, arguments[1], sizeof(int));
    }
    return write;
}

cw_copy_fill_args fake_copy_write(CUdeviceptr to, CUdeviceptr from, size_t size) {
    return (cw_copy_fill_args){.to = to, .from = from, .size = 1, .count = size, .rows = 1};
}

CUresult fake_run(cw_copy_fill_args write) {
    for (uint64_t row = 0; write.count && row < write.rows; row++) {
        char *to = (char *)(write.to + row * write.to_pitch);
        if (write.from)
            memmove(to, (const char *)(write.from + row * write.from_pitch),
                    write.count * write.size);
        else
            for (uint64_t i = 0; i < write.count; i++)
                memcpy(to + i * write.size, &write.value, write.size);
    }
    return CUDA_SUCCESS;
}
