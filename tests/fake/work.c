/* What the fake device can do. */
#include "parts.h"

#include <string.h>

/* The library's own kernels, the `store` of tests/modules/probes.cu, three of
 * tests/driver/kernels.c, and that of tests/driver/planted.h. */
fake_kernel fake_kernel_named(const char *symbol) {
    static const char *const symbols[] = {[FAKE_WRITES] = "copy_fill",
                                          [FAKE_STORES] = "_Z5storePii",
                                          [FAKE_STORES_MEMBER] = "store_member",
                                          [FAKE_FETCHES] = "fetch_first_texel",
                                          [FAKE_ADDS_UP_SHAPE] = "add_up_shape",
                                          [FAKE_READS_CLOCK] = "timestamp",
                                          [FAKE_COUNTS_CYCLES] = "count_cycles",
                                          [FAKE_PLANTS_FAULT] = "plant",
                                          [FAKE_COLLECTS_FAULTS] = "collect_faults"};
    for (size_t i = FAKE_WRITES; i < CW_COUNT_OF(symbols); i++)
        if (strcmp(symbol, symbols[i]) == 0)
            return (fake_kernel)i;
    return FAKE_IDLES;
}

/* `value` may be NULL. */
static cw_copy_fill_args write_int(const void *pointer, const void *value) {
    cw_copy_fill_args write = {.size = sizeof(int), .count = 1, .rows = 1};
    memcpy(&write.to, pointer, sizeof write.to);
    if (value)
        memcpy(&write.value, value, sizeof(int));
    return write;
}

fake_launch fake_prepare_launch(const CUDA_KERNEL_NODE_PARAMS *params) {
    fake_check(params->func);
    void *const *arguments = params->kernelParams;
    fake_launch launch = {.function = params->func};
    switch (*(const fake_kernel *)params->func) {
    case FAKE_IDLES:
        break;
    case FAKE_WRITES:
        memcpy(&launch.write, arguments[0], sizeof launch.write);
        break;
    case FAKE_STORES:
        launch.write = write_int(arguments[0], arguments[1]);
        break;
    case FAKE_STORES_MEMBER:
        launch.write = write_int(arguments[0], (const char *)arguments[0] + sizeof(CUdeviceptr));
        break;
    case FAKE_FETCHES:
        launch.write = write_int(arguments[0], NULL);
        memcpy(&launch.texture, arguments[1], sizeof launch.texture);
        break;
    case FAKE_ADDS_UP_SHAPE:
        launch.write = write_int(arguments[0], NULL);
        launch.write.value =
            (uint64_t)params->gridDimX + params->blockDimX + params->sharedMemBytes;
        break;
    case FAKE_READS_CLOCK:
        launch.write = fake_copy_write(*(const uint64_t *)arguments[0], 0, 1);
        launch.write.size = sizeof(uint64_t);
        break;
    case FAKE_PLANTS_FAULT:
        launch.fault = fake_prepare_fault(arguments);
        break;
    case FAKE_COLLECTS_FAULTS:
        memcpy(&launch.collection, arguments[0], sizeof launch.collection);
        break;
    case FAKE_COUNTS_CYCLES: {
        static const uint64_t cycles_and_nanoseconds[] = {75000, 50000};
        launch.write =
            fake_copy_write(*(const uint64_t *)arguments[0], (uintptr_t)cycles_and_nanoseconds,
                            sizeof cycles_and_nanoseconds);
    }
    }
    return launch;
}

CUresult fake_run_kernel(fake_launch launch) {
    static _Thread_local uint64_t nanoseconds;
    fake_check(launch.function);
    nanoseconds += 1000;
    if (*(const fake_kernel *)launch.function == FAKE_READS_CLOCK)
        launch.write.value = nanoseconds;
    if (launch.fault.to)
        fake_record_fault(&launch.fault);
    if (launch.collection.header)
        fake_collect_faults(&launch.collection);
    if (launch.texture)
        launch.write.from = fake_texels(launch.texture);
    return fake_run(launch.write);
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
