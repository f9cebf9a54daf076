/* Calling the driver. libcuda.so.1 is opened on first use and never linked. This is the only file
 * that includes cuda.h. */
#ifndef CW_DRIVER_API_H
#define CW_DRIVER_API_H

#include "driver/context.h"

#include <cuda.h>
#include <cudaTypedefs.h>
#include <string.h>

/* Each function is requested at the version in the name of its typedef. A name alone would mean a
 * different signature with other headers, or on another driver. */
#define CW_DRIVER_FUNCTIONS(X)                           \
    X(cuCtxGetCurrent, 4000)                             \
    X(cuCtxGetDevice, 2000)                              \
    X(cuCtxGetFlags, 7000)                               \
    X(cuCtxGetLimit, 3010)                               \
    X(cuCtxPopCurrent, 4000)                             \
    X(cuCtxPushCurrent, 4000)                            \
    X(cuCtxSetLimit, 3010)                               \
    X(cuDeviceGet, 2000)                                 \
    X(cuDeviceGetAttribute, 2000)                        \
    X(cuDeviceGetCount, 2000)                            \
    X(cuDeviceGetGraphMemAttribute, 11040)               \
    X(cuDeviceGetName, 2000)                             \
    X(cuDeviceGraphMemTrim, 11040)                       \
    X(cuDevicePrimaryCtxRelease, 11000)                  \
    X(cuDevicePrimaryCtxRetain, 7000)                    \
    X(cuDeviceTotalMem, 3020)                            \
    X(cuEventCreate, 2000)                               \
    X(cuEventDestroy, 4000)                              \
    X(cuEventElapsedTime, 2000)                          \
    X(cuEventQuery, 2000)                                \
    X(cuEventRecord, 2000)                               \
    X(cuEventSynchronize, 2000)                          \
    X(cuFuncGetAttribute, 2020)                          \
    X(cuFuncSetAttribute, 9000)                          \
    X(cuGetErrorName, 6000)                              \
    X(cuGetErrorString, 6000)                            \
    X(cuGraphAddChildGraphNode, 10000)                   \
    X(cuGraphAddEmptyNode, 10000)                        \
    X(cuGraphAddEventRecordNode, 11010)                  \
    X(cuGraphAddEventWaitNode, 11010)                    \
    X(cuGraphAddHostNode, 10000)                         \
    X(cuGraphAddKernelNode, 12000)                       \
    X(cuGraphAddMemAllocNode, 11040)                     \
    X(cuGraphAddMemFreeNode, 11040)                      \
    X(cuGraphAddMemcpyNode, 10000)                       \
    X(cuGraphAddMemsetNode, 10000)                       \
    X(cuGraphChildGraphNodeGetGraph, 10000)              \
    X(cuGraphCreate, 10000)                              \
    X(cuGraphDestroy, 10000)                             \
    X(cuGraphExecChildGraphNodeSetParams, 11010)         \
    X(cuGraphExecDestroy, 10000)                         \
    X(cuGraphExecEventRecordNodeSetEvent, 11010)         \
    X(cuGraphExecEventWaitNodeSetEvent, 11010)           \
    X(cuGraphExecHostNodeSetParams, 10020)               \
    X(cuGraphExecKernelNodeSetParams, 12000)             \
    X(cuGraphExecMemcpyNodeSetParams, 10020)             \
    X(cuGraphExecMemsetNodeSetParams, 10020)             \
    X(cuGraphGetNodes, 10000)                            \
    X(cuGraphInstantiateWithFlags, 11040)                \
    X(cuGraphKernelNodeGetAttribute, 11000)              \
    X(cuGraphKernelNodeSetAttribute, 11000)              \
    X(cuGraphLaunch, 10000)                              \
    X(cuGraphMemAllocNodeGetParams, 11040)               \
    X(cuGraphNodeGetType, 10000)                         \
    X(cuGraphNodeSetEnabled, 11060)                      \
    X(cuGraphRetainUserObject, 11030)                    \
    X(cuInit, 2000)                                      \
    X(cuLaunchKernelEx, 11060)                           \
    X(cuLibraryGetModule, 12000)                         \
    X(cuLibraryLoadData, 12000)                          \
    X(cuLibraryUnload, 12000)                            \
    X(cuLinkAddData, 6050)                               \
    X(cuLinkComplete, 5050)                              \
    X(cuLinkCreate, 6050)                                \
    X(cuLinkDestroy, 5050)                               \
    X(cuMemAlloc, 3020)                                  \
    X(cuMemFree, 3020)                                   \
    X(cuMemFreeAsync, 11020)                             \
    X(cuMemFreeHost, 2000)                               \
    X(cuMemGetAddressRange, 3020)                        \
    X(cuMemGetInfo, 3020)                                \
    X(cuMemHostAlloc, 2020)                              \
    X(cuMemRelease, 10020)                               \
    X(cuMemRetainAllocationHandle, 11000)                \
    X(cuMemcpyDtoDAsync, 3020)                           \
    X(cuMemcpyDtoHAsync, 3020)                           \
    X(cuMemcpyHtoDAsync, 3020)                           \
    X(cuMemsetD8Async, 3020)                             \
    X(cuModuleGetFunction, 2000)                         \
    X(cuModuleGetGlobal, 3020)                           \
    X(cuModuleLoadDataEx, 2010)                          \
    X(cuModuleUnload, 2000)                              \
    X(cuOccupancyMaxActiveBlocksPerMultiprocessor, 6050) \
    X(cuOccupancyMaxPotentialBlockSize, 6050)            \
    X(cuPointerGetAttributes, 7000)                      \
    X(cuStreamBeginCapture, 10010)                       \
    X(cuStreamCreateWithPriority, 5050)                  \
    X(cuStreamDestroy, 4000)                             \
    X(cuStreamEndCapture, 10000)                         \
    X(cuStreamGetCaptureInfo, 11030)                     \
    X(cuStreamGetCtx, 9020)                              \
    X(cuStreamIsCapturing, 10000)                        \
    X(cuStreamSynchronize, 2000)                         \
    X(cuStreamUpdateCaptureDependencies, 11030)          \
    X(cuStreamWaitEvent, 3020)                           \
    X(cuTexObjectCreate, 5000)                           \
    X(cuTexObjectDestroy, 5000)                          \
    X(cuThreadExchangeStreamCaptureMode, 10010)          \
    X(cuUserObjectCreate, 11030)                         \
    X(cuUserObjectRelease, 11030)

/* These are NULL where the driver lacks them. */
#if CUDA_VERSION >= 12030
#define CW_FROM_12030(X) X(cuGraphAddNode, 12030) X(cuGraphConditionalHandleCreate, 12030)
#else
#define CW_FROM_12030(X)
#endif
#if CUDA_VERSION >= 12040
#define CW_FROM_12040(X) X(cuCtxGetDevResource, 12040)
#else
#define CW_FROM_12040(X)
#endif
#if CUDA_VERSION >= 12080
#define CW_FROM_12080(X) X(cuMemcpyBatchAsync, 12080)
#else
#define CW_FROM_12080(X)
#endif
#define CW_OPTIONAL_FUNCTIONS(X) CW_FROM_12030(X) CW_FROM_12040(X) CW_FROM_12080(X)

typedef struct cw_driver {
#define CW_SLOT(name, version) PFN_##name##_v##version name;
    CW_DRIVER_FUNCTIONS(CW_SLOT)
    CW_OPTIONAL_FUNCTIONS(CW_SLOT)
#undef CW_SLOT
    uint32_t version;
    uint32_t device_count;
    _Atomic CUresult fault; /* the device fault that a call has reported, or CUDA_SUCCESS */
} cw_driver;

/* Filled by the first cw_driver_open. After that, only `fault` changes. */
extern cw_driver cw_cuda;

cw_status cw_driver_open(void);

/* Sets the message for a failure of the driver's function `call`, and gives its status. */
cw_status cw_driver_fail(CUresult result, const char *call);

/* Names the recursive kernel that the message of a later fault should point to, or none for "". */
void cw_driver_note_recursion(const char *kernel);

static inline cw_status cw_driver_status(CUresult result, const char *call) {
    if (result == CUDA_SUCCESS)
        return CW_OK;
    const cw_status status = cw_driver_fail(result, call);
    if (status == CW_OK)
        __builtin_unreachable(); /* so that analysers know it too */
    return status;
}

/* Calls the driver, and yields a status: CW_CU(cuMemAlloc, &address, size). */
#define CW_CU(name, ...) cw_driver_status(cw_cuda.name(__VA_ARGS__), #name)

/* The driver may leave anything in an output when it fails. This clears a handle that would then be
 * kept or destroyed: CW_CU_CREATE(cuGraphCreate, &graph, 0). */
#define CW_CU_CREATE(name, out, ...) cw_clear_unless_ok(CW_CU(name, out, __VA_ARGS__), out)

static inline cw_status cw_clear_unless_ok(cw_status status, void *handle) {
    if (status != CW_OK)
        memset(handle, 0, sizeof(void *));
    return status;
}

static inline cw_status
cw_driver_function_attribute(CUfunction function, CUfunction_attribute attribute, uint32_t *out) {
    return CW_CU(cuFuncGetAttribute, (int *)out, attribute, function);
}

/* A wait for an event spins unless the event itself asks to block, so this makes it follow the
 * current context's CU_CTX_SCHED_BLOCKING_SYNC. */
static inline cw_status cw_driver_create_event(unsigned flags, CUevent *out) {
    unsigned of_context;
    CW_TRY(CW_CU(cuCtxGetFlags, &of_context));
    const bool blocks = (of_context & CU_CTX_SCHED_MASK) == CU_CTX_SCHED_BLOCKING_SYNC;
    return CW_CU_CREATE(cuEventCreate, out, flags | (blocks ? CU_EVENT_BLOCKING_SYNC : 0));
}

/* ---- Setting up the calling thread: its current context and its stream capture mode ---------- */

/* While anybody captures a stream, CUDA's default mode refuses to allocate, free, wait or poll on
 * any other stream, and invalidates that capture. None of the library's work belongs in such a
 * capture, so it runs in the relaxed mode. This records the mode to restore. */
typedef struct cw_capture_mode {
    bool changed;
    uint8_t previous; /* a CUstreamCaptureMode */
} cw_capture_mode;

/* The tight mode is the thread-local one, for the callback of a capture node. CUDA then refuses
 * calls that would run once and not in the graph, and leaves other threads alone. */
cw_capture_mode cw_capture_mode_relax(void);
cw_capture_mode cw_capture_mode_tighten(void);
void cw_capture_mode_restore(const cw_capture_mode *mode);

/* Relaxes the capture mode to the end of the enclosing block. CW_USE_DEVICE includes it. */
#define CW_IGNORE_CAPTURES()                                                                \
    __attribute__((cleanup(cw_capture_mode_restore), unused)) const cw_capture_mode mode_ = \
        cw_capture_mode_relax()

/* What cw_context_leave has to undo. */
typedef struct cw_context_scope {
    bool entered; /* the context is current */
    bool pushed;
    bool quiet; /* the error message is preserved */
    bool keeps_capture_mode;
    cw_capture_mode capture_mode;
} cw_context_scope;

cw_status cw_context_enter(cw_context *context, cw_context_scope *scope);
cw_context_scope cw_context_enter_quietly(cw_context *context);
void cw_context_leave(cw_context_scope *scope);

/* Fails with CW_E_NO_DEVICE if the context only plans. */
cw_status cw_context_require_device(const cw_context *context);

/* Makes the context current to the end of the enclosing block, or returns an error. */
#define CW_USE_DEVICE(context)                                                \
    __attribute__((cleanup(cw_context_leave))) cw_context_scope scope_ = {0}; \
    CW_TRY(cw_context_enter(context, &scope_))

/* The same without CW_IGNORE_CAPTURES, which would be a large part of the cost of a replay.
 * Updates, uploads, polls and waits within a launch each use CW_IGNORE_CAPTURES themselves. */
#define CW_USE_DEVICE_TO_LAUNCH(context)                    \
    __attribute__((cleanup(cw_context_leave)))              \
    cw_context_scope scope_ = {.keeps_capture_mode = true}; \
    CW_TRY(cw_context_enter(context, &scope_))

/* CW_USE_DEVICE for destructors. It leaves the error message alone, and the caller may use the
 * driver only if `scope.entered`. That is false in a planning-only context, after a fork, and
 * once the driver has shut down. */
#define CW_USE_DEVICE_IF_ANY(scope, context)                            \
    __attribute__((cleanup(cw_context_leave))) cw_context_scope scope = \
        cw_context_enter_quietly(context)

#endif
