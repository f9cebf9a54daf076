/* The fake driver's functions, but for those with a file of their own. It has one device, of
 * compute capability 9.0. */
#include "parts.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* ---- The device ---- */

static CUresult answer_zero(int *out) {
    *out = 0;
    return CUDA_SUCCESS;
}

static CUresult describe_error(CUresult error, const char **text) {
    (void)error;
    *text = "an error of the fake driver";
    return CUDA_SUCCESS;
}

static CUresult answer_one(int *out) {
    *out = 1;
    return CUDA_SUCCESS;
}

static CUresult name_device(char *name, int size) {
    (void)snprintf(name, (size_t)size, "Fake GPU");
    return CUDA_SUCCESS;
}

static CUresult measure_memory(size_t *size) {
    const char *given = getenv("CW_FAKE_MEMORY");
    *size = given ? strtoul(given, NULL, 10) : (size_t)1 << 30;
    return CUDA_SUCCESS;
}

static CUresult describe_device(int *value, CUdevice_attribute attribute) {
    switch (attribute) {
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR:
        *value = 9;
        break;
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN:
        *value = 227 << 10;
        break;
    case CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE:
        *value = 8192;
        break;
    case CU_DEVICE_ATTRIBUTE_TEXTURE_ALIGNMENT:
        *value = FAKE_ALIGNMENT;
        break;
    case CU_DEVICE_ATTRIBUTE_TEXTURE_PITCH_ALIGNMENT:
        *value = FAKE_PITCH_ALIGNMENT;
        break;
    case CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE1D_LINEAR_WIDTH:
        *value = FAKE_TEXTURE_LINEAR_WIDTH;
        break;
    case CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LINEAR_WIDTH:
        *value = FAKE_TEXTURE_WIDTH;
        break;
    case CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LINEAR_HEIGHT:
        *value = FAKE_TEXTURE_HEIGHT;
        break;
    case CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LINEAR_PITCH:
        *value = FAKE_TEXTURE_PITCH;
        break;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR:
    case CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS:
        *value = 0;
        break;
    default:
        *value = 1;
    }
    return CUDA_SUCCESS;
}

/* ---- Contexts ---- */

enum { DEEPEST = 8 };

static _Thread_local CUcontext stack[DEEPEST + 1]; /* the first stays NULL */
static _Thread_local unsigned depth;
static char primary;

static CUresult retain_primary(CUcontext *context) {
    *context = (CUcontext)&primary;
    __atomic_add_fetch(&cw_fake_counts.retains, 1, __ATOMIC_RELAXED);
    return CUDA_SUCCESS;
}

static CUresult release_primary(void) {
    __atomic_sub_fetch(&cw_fake_counts.retains, 1, __ATOMIC_RELAXED);
    return CUDA_SUCCESS;
}

static CUresult get_current(CUcontext *context) {
    *context = stack[depth];
    return CUDA_SUCCESS;
}

static CUresult push(CUcontext context) {
    if (depth == DEEPEST)
        return CUDA_ERROR_INVALID_CONTEXT;
    stack[++depth] = context;
    return CUDA_SUCCESS;
}

static CUresult pop(CUcontext *context) {
    if (!depth)
        return CUDA_ERROR_INVALID_CONTEXT;
    *context = stack[depth--];
    return CUDA_SUCCESS;
}

static CUresult find_context(word stream, CUcontext *context) {
    (void)stream;
    return get_current(context);
}

/* ---- Events ---- */

/* The first query after a record finds it pending, so that callers meet both answers. */
typedef struct event {
    atomic_bool pending;
} event;

static CUresult create_event(event **out) {
    return fake_create(FAKE_HANDLE, sizeof **out, NULL, (void *)out);
}

static bool set_pending(event *e, bool pending) {
    fake_check(e);
    return atomic_exchange_explicit(&e->pending, pending, memory_order_relaxed);
}

static CUresult record_event(event *e, CUstream stream) {
    FAKE_TRY(fake_use_stream(stream));
    (void)set_pending(e, true);
    return CUDA_SUCCESS;
}

static CUresult query_event(event *e) {
    FAKE_TRY(fake_unsafe_call());
    return set_pending(e, false) ? CUDA_ERROR_NOT_READY : CUDA_SUCCESS;
}

static CUresult wait_for_event(event *e) {
    FAKE_TRY(fake_unsafe_call());
    (void)set_pending(e, false);
    return CUDA_SUCCESS;
}

static CUresult time_events(float *milliseconds) {
    *milliseconds = 1;
    return CUDA_SUCCESS;
}

/* ---- Memory ---- */

static CUresult measure_free_memory(size_t *available, size_t *total) {
    FAKE_TRY(measure_memory(total));
    const size_t used = fake_device_bytes();
    *available = used < *total ? *total - used : 0;
    return CUDA_SUCCESS;
}

static CUresult allocate(CUdeviceptr *address, size_t size) {
    FAKE_TRY(fake_unsafe_call());
    size_t available;
    size_t total;
    if (getenv("CW_FAKE_MEMORY") && !measure_free_memory(&available, &total) && size > available)
        return CUDA_ERROR_OUT_OF_MEMORY;
    return fake_create(FAKE_DEVICE_MEMORY, size, NULL, address);
}

static CUresult allocate_pinned(void *address, size_t size) {
    FAKE_TRY(fake_unsafe_call());
    return fake_create(FAKE_PINNED_MEMORY, size, NULL, address);
}

static CUresult wait_and_destroy(void *handle) {
    FAKE_TRY(fake_unsafe_call());
    __atomic_add_fetch(&cw_fake_counts.device_waits, 1, __ATOMIC_RELAXED);
    return fake_destroy(handle);
}

static CUresult free_in_order(void *handle, CUstream stream) {
    FAKE_TRY(fake_use_stream(stream));
    FAKE_TRY(fake_unsafe_call());
    return fake_destroy(handle);
}

static CUresult copy(CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream) {
    FAKE_TRY(fake_use_stream(stream));
    return fake_run(fake_copy_write(to, from, size));
}

static CUresult copy_batch(const CUdeviceptr *to, const CUdeviceptr *from, const size_t *sizes,
                           size_t count) {
    for (size_t i = 0; i < count; i++)
        FAKE_TRY(fake_run(fake_copy_write(to[i], from[i], sizes[i])));
    return CUDA_SUCCESS;
}

static CUresult fill(CUdeviceptr to, unsigned char value, size_t size, CUstream stream) {
    FAKE_TRY(fake_use_stream(stream));
    memset((void *)to, value, size);
    return CUDA_SUCCESS;
}

static CUresult find_range(CUdeviceptr *base, size_t *size, CUdeviceptr address) {
    fake_memory memory;
    if (!fake_find(address, &memory))
        return CUDA_ERROR_NOT_FOUND;
    *base = memory.base;
    *size = memory.size;
    return CUDA_SUCCESS;
}

static CUresult describe_pointer(unsigned count, const CUpointer_attribute *attributes,
                                 void **answers, CUdeviceptr address) {
    fake_memory memory;
    if (!fake_find(address, &memory))
        return CUDA_SUCCESS;
    for (unsigned i = 0; i < count; i++) {
        if (attributes[i] == CU_POINTER_ATTRIBUTE_MEMORY_TYPE)
            *(unsigned *)answers[i] =
                memory.kind == FAKE_DEVICE_MEMORY ? CU_MEMORYTYPE_DEVICE : CU_MEMORYTYPE_HOST;
        else if (attributes[i] == CU_POINTER_ATTRIBUTE_RANGE_START_ADDR)
            *(CUdeviceptr *)answers[i] = memory.base;
        else if (attributes[i] == CU_POINTER_ATTRIBUTE_RANGE_SIZE)
            *(size_t *)answers[i] = memory.size;
        else if (attributes[i] == CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL)
            *(int *)answers[i] = 0;
        else if (attributes[i] == CU_POINTER_ATTRIBUTE_DEVICE_POINTER)
            *(CUdeviceptr *)answers[i] = address;
        else if (attributes[i] == CU_POINTER_ATTRIBUTE_BUFFER_ID)
            *(uint64_t *)answers[i] = memory.id;
    }
    return CUDA_SUCCESS;
}

/* ---- Modules ---- */

/* It reads no code, so each variable that is asked for gets the next slot of one allocation. The
 * library takes one that is larger than a slot for one that the driver cannot find. */
enum { SLOT_SIZE = 256, SLOT_COUNT = 64 };

typedef struct module {
    char *slots;
    size_t slots_taken;
} module;

/* Passes over the headers of a fatbin with one entry. */
static const char *text_of(const char *image) {
    enum { CONTAINER_HEADER = 16, HEADER_SIZE_OFFSET = 4 };
    if (strncmp(image, "\x50\xed\x55\xba", 4) != 0)
        return image;
    uint32_t size;
    memcpy(&size, image + CONTAINER_HEADER + HEADER_SIZE_OFFSET, sizeof size);
    return image + CONTAINER_HEADER + size;
}

/* Only the major version of PTX is looked at: CUDA 12 reads 8, and CUDA 13 reads 9. */
static CUresult check_version(const char *ptx) {
    const char *version = strstr(ptx, ".version ");
    return version && strtol(strchr(version, ' '), NULL, 10) > fake_version() / 1000 - 4
               ? CUDA_ERROR_UNSUPPORTED_PTX_VERSION
               : CUDA_SUCCESS;
}

/* Variables start as zeros in a cubin and as ones in PTX, so that a test can tell old code from
 * new. */
static CUresult load_module(module **out, const char *image) {
    FAKE_TRY(fake_unsafe_call());
    const char *ptx = text_of(image);
    FAKE_TRY(check_version(ptx));
    const size_t size = (size_t)SLOT_COUNT * SLOT_SIZE;
    __atomic_add_fetch(&cw_fake_counts.device_waits, 1, __ATOMIC_RELAXED);
    FAKE_TRY(fake_create(FAKE_HANDLE, sizeof **out, NULL, (void *)out));
    FAKE_TRY(fake_create(FAKE_DEVICE_MEMORY, size, *out, (void *)&(*out)->slots));
    memset((*out)->slots, strstr(ptx, ".version ") != NULL, size);
    return CUDA_SUCCESS;
}

/* A library is its own module. */
static CUresult get_module(module **out, module *library) {
    fake_check(library);
    *out = library;
    return CUDA_SUCCESS;
}

/* A link fails unless one of its inputs is a cubin, or PTX with no .extern. */
typedef struct linker {
    bool is_whole;
    char cubin[1]; /* an empty string, which dies with the linker */
} linker;

static CUresult start_link(word option_count, word options, word values, linker **out) {
    (void)option_count, (void)options, (void)values;
    return fake_create(FAKE_HANDLE, sizeof **out, NULL, (void *)out);
}

static CUresult add_to_link(linker *to, CUjitInputType type, const char *code) {
    to->is_whole |= type == CU_JIT_INPUT_CUBIN || !strstr(text_of(code), ".extern ");
    return check_version(text_of(code));
}

static CUresult finish_link(linker *of, void **cubin, size_t *size) {
    *cubin = of->cubin;
    *size = sizeof of->cubin;
    return of->is_whole ? CUDA_SUCCESS : CUDA_ERROR_INVALID_PTX;
}

/* A variable whose name starts with "large" has room for 5 KiB. */
static CUresult find_variable(CUdeviceptr *address, size_t *size, module *in, const char *symbol) {
    const size_t slots = strncmp(symbol, "large", strlen("large")) == 0 ? 20 : 1;
    if (in->slots_taken + slots > SLOT_COUNT)
        return CUDA_ERROR_NOT_FOUND;
    *address = (uintptr_t)(in->slots + SLOT_SIZE * in->slots_taken);
    *size = SLOT_SIZE * slots;
    in->slots_taken += slots;
    return CUDA_SUCCESS;
}

static CUresult find_function(fake_kernel **out, module *in, const char *symbol) {
    FAKE_TRY(fake_create(FAKE_HANDLE, sizeof **out, in, (void *)out));
    **out = fake_kernel_named(symbol);
    return CUDA_SUCCESS;
}

static CUresult describe_function(int *value, CUfunction_attribute attribute) {
    *value = attribute == CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK ? 1024 : 0;
    return CUDA_SUCCESS;
}

static CUresult suggest_block(int *blocks, int *threads, CUfunction function) {
    *blocks = 1;
    fake_check(function);
    return describe_function(threads, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
}

/* ---- The table ---- */

#define FUNCTIONS(X)                                                  \
    X(cuCtxGetCurrent, SWITCHES, get_current)                         \
    X(cuCtxGetDevice, WORKS, answer_zero)                             \
    X(cuCtxGetFlags, WORKS, answer_zero)                              \
    X(cuCtxGetLimit, WORKS, fake_do_nothing)                          \
    X(cuCtxPopCurrent, INFALLIBLE, pop)                               \
    X(cuCtxPushCurrent, SWITCHES, push)                               \
    X(cuCtxSetLimit, WORKS, fake_do_nothing)                          \
    X(cuDeviceGet, WORKS, answer_zero)                                \
    X(cuDeviceGetAttribute, WORKS, describe_device)                   \
    X(cuDeviceGetCount, WORKS, answer_one)                            \
    X(cuDeviceGetGraphMemAttribute, WORKS, fake_do_nothing)           \
    X(cuDeviceGetName, WORKS, name_device)                            \
    X(cuDeviceGraphMemTrim, FREES, fake_do_nothing)                   \
    X(cuDevicePrimaryCtxRelease, FREES, release_primary)              \
    X(cuDevicePrimaryCtxRetain, WORKS, retain_primary)                \
    X(cuDeviceTotalMem, WORKS, measure_memory)                        \
    X(cuEventCreate, WORKS, create_event)                             \
    X(cuEventDestroy, FREES, fake_destroy)                            \
    X(cuEventElapsedTime, WORKS, time_events)                         \
    X(cuEventQuery, WAITS, query_event)                               \
    X(cuEventRecord, WORKS, record_event)                             \
    X(cuEventSynchronize, WAITS, wait_for_event)                      \
    X(cuFuncGetAttribute, WORKS, describe_function)                   \
    X(cuFuncSetAttribute, WORKS, fake_do_nothing)                     \
    X(cuGetErrorName, INFALLIBLE, describe_error)                     \
    X(cuGetErrorString, INFALLIBLE, describe_error)                   \
    X(cuInit, WORKS, fake_start)                                      \
    X(cuLibraryGetModule, WORKS, get_module)                          \
    X(cuLibraryLoadData, WORKS, load_module)                          \
    X(cuLibraryUnload, FREES, wait_and_destroy)                       \
    X(cuLinkAddData, WORKS, add_to_link)                              \
    X(cuLinkComplete, WORKS, finish_link)                             \
    X(cuLinkCreate, WORKS, start_link)                                \
    X(cuLinkDestroy, FREES, fake_destroy)                             \
    X(cuMemAlloc, WORKS, allocate)                                    \
    X(cuMemFree, FREES, wait_and_destroy)                             \
    X(cuMemFreeAsync, WORKS, free_in_order)                           \
    X(cuMemFreeHost, FREES, wait_and_destroy)                         \
    X(cuMemGetAddressRange, WORKS, find_range)                        \
    X(cuMemGetInfo, WORKS, measure_free_memory)                       \
    X(cuMemHostAlloc, WORKS, allocate_pinned)                         \
    X(cuMemcpyBatchAsync, WORKS, copy_batch)                          \
    X(cuMemcpyDtoDAsync, WORKS, copy)                                 \
    X(cuMemcpyDtoHAsync, WORKS, copy)                                 \
    X(cuMemcpyHtoDAsync, WORKS, copy)                                 \
    X(cuMemsetD8Async, WORKS, fill)                                   \
    X(cuModuleGetFunction, WORKS, find_function)                      \
    X(cuModuleGetGlobal, WORKS, find_variable)                        \
    X(cuModuleLoadDataEx, WORKS, load_module)                         \
    X(cuModuleUnload, FREES, wait_and_destroy)                        \
    X(cuOccupancyMaxActiveBlocksPerMultiprocessor, WORKS, answer_one) \
    X(cuOccupancyMaxPotentialBlockSize, WORKS, suggest_block)         \
    X(cuPointerGetAttributes, WORKS, describe_pointer)                \
    X(cuStreamGetCtx, WORKS, find_context)

FAKE_TABLE(fake_functions, FUNCTIONS);
