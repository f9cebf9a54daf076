#include "driver/timer.h"

#include "base/entry.h"
#include "driver/allocation.h"
#include "driver/api.h"
#include "driver/builtin.h"
#include "driver/kernels/texts.h"
#include "driver/loader.h"
#include "driver/transfer.h"

/* What the kernel count_cycles stores. */
typedef struct cycle_count {
    uint64_t cycles;
    uint64_t nanoseconds;
} cycle_count;

typedef struct cw_timer {
    cw_loader loader;
    cw_allocation *results; /* a cw_launch_timestamps or a cycle_count */
    cw_allocation *zeros;   /* for read_memory to read, or NULL */
} cw_timer;

/* Of read_memory. */
enum { BLOCK_THREADS = 256, BLOCK_BYTES = 16 * BLOCK_THREADS };

/* It keeps what it has made after a failure, and goes on from there the next time. */
static cw_status open_timer(cw_context *context) {
    if (!context->timer && !(context->timer = calloc(1, sizeof *context->timer)))
        return cw_fail_memory();
    if (context->timer->results)
        return CW_OK;
    return cw_allocation_create(context, CW_MEMORY_DEVICE, sizeof(cw_launch_timestamps),
                                &context->timer->results);
}

static void unload(cw_context *context, cw_loader *loader) {
    CW_USE_DEVICE_IF_ANY(scope, context);
    cw_loader_free(loader, context, scope.entered);
}

/* Unlike the built-in kernels, these are of no use to most programs, so they are loaded late. */
static cw_status load_kernels(cw_context *context) {
    if (context->timer->loader.module)
        return CW_OK;
    cw_loader loader = {0};
    const cw_status status =
        cw_loader_add_ptx(&loader, "timer", CW_PTX_OF_TIMER, &(cw_ptx_options){0});
    if (status == CW_OK)
        context->timer->loader = loader;
    else
        unload(context, &loader);
    CW_TRY_AT(status, "compiling cuwright's own kernels");
    return CW_OK;
}

/* Each kernel's one argument is the address of some memory. */
static cw_status queue_kernel(cw_stream *stream, const char *name, uint32_t blocks,
                              uint32_t threads, cw_allocation *memory) {
    CUfunction function;
    CW_TRY(CW_CU(cuModuleGetFunction, &function, stream->context->timer->loader.module, name));
    const CUlaunchConfig config = {blocks, 1, 1, threads, 1, 1, .hStream = stream->handle};
    return CW_CU(cuLaunchKernelEx, &config, function, (void *[]){&memory->address}, NULL);
}

/* ---- Timed launches ---- */

static cw_status make_zeros(cw_context *context) {
    const size_t size = cw_round_up(2 * (uint64_t)context->l2_size, BLOCK_BYTES);
    cw_allocation *zeros = NULL;
    CW_TRY(cw_allocation_create(context, CW_MEMORY_DEVICE, size, &zeros));
    const cw_status status = cw_fill_with_zeros(context, zeros->address, size);
    return CW_PUBLISH(status, zeros, &context->timer->zeros);
}

cw_status cw_timer_prepare(cw_context *context, bool empties_l2, uint64_t *out_timestamps) {
    CW_TRY(open_timer(context));
    if (empties_l2 && !context->timer->zeros) {
        CW_TRY(load_kernels(context));
        CW_TRY_AT(make_zeros(context),
                  "CW_TIME_COLD needs a buffer of twice the size of the L2 cache");
    }
    *out_timestamps = context->timer->results->address;
    return CW_OK;
}

cw_status cw_timer_empty_l2(cw_submission *submission) {
    cw_allocation *zeros = submission->stream->context->timer->zeros;
    submission->cost += CW_COST_CALL;
    return queue_kernel(submission->stream, "read_memory", (uint32_t)(zeros->size / BLOCK_BYTES),
                        BLOCK_THREADS, zeros);
}

cw_status cw_timer_read(cw_context *context, double *out_seconds) {
    cw_launch_timestamps times = {0};
    CW_TRY(cw_download(context, &times, context->timer->results->address, sizeof times));
    const int64_t nanoseconds = (int64_t)((times.end - times.start) - (times.start - times.before));
    *out_seconds = nanoseconds > 0 ? (double)nanoseconds / 1e9 : 0;
    return CW_OK;
}

/* ---- The clock of a multiprocessor ---- */

cw_status cw_context_measure_clock(cw_context *context, double *out_hertz) {
    CW_ENTER();
    CW_REQUIRE(context);
    CW_REQUIRE(out_hertz);
    CW_USE_DEVICE(context);
    CW_LOCK(&context->instrument_lock);
    CW_TRY(open_timer(context));
    CW_TRY(load_kernels(context));
    cw_allocation *results = context->timer->results;
    cw_stream *stream;
    CW_TRY(cw_transfer_begin(context, &stream));
    CW_TRY(cw_transfer_end(stream, queue_kernel(stream, "count_cycles", 1, 1, results)));
    cycle_count count = {0};
    CW_TRY(cw_download(context, &count, results->address, sizeof count));
    if (!count.nanoseconds)
        return cw_fail(CW_E_UNSUPPORTED, "the %%globaltimer of %s does not advance",
                       context->device_name);
    *out_hertz = 1e9 * (double)count.cycles / (double)count.nanoseconds;
    return CW_OK;
}

void cw_timer_free(cw_context *context) {
    if (!context->timer)
        return;
    unload(context, &context->timer->loader);
    cw_release(context->timer->results);
    cw_release(context->timer->zeros);
    free(context->timer);
}
