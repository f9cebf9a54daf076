/* Comparing a job's buffers with what is expected of them. */
#include "base/entry.h"
#include "driver/api.h"
#include "exec/exec.h"
#include "job/job.h"

#include <math.h>

typedef struct differences {
    uint64_t count;
    uint64_t nan_count; /* of items that pass as NaN on both sides */
    uint64_t worst;     /* its index in the buffer */
    long double excess; /* of its error over the tolerance */
    uint64_t got;
    uint64_t wanted;
} differences;

/* For the item `a`, where `b` was wanted. It is positive for a wrong item, and infinite for a NaN.
 */
static long double excess_of(const cw_expectation *e, long double a, long double b) {
    if (a == b || (e->is_of_baseline && isnan(a) && isnan(b)))
        return 0;
    const long double excess = __builtin_fabsl(a - b) - (e->atol + e->rtol * __builtin_fabsl(b));
    return isnan(excess) ? INFINITY : excess;
}

static cw_status compare(const cw_expectation *e, char *got, char *wanted, differences *out) {
    const cw_job_type *type = e->that.buffer->shape.type;
    const size_t size = type->size, wanted_size = e->equals.type->size;
    const cw_job_slice slice = e->that.slice;
    for (uint64_t at = 0; at < slice.count; at += CW_JOB_CHUNK) {
        const size_t count = slice.count - at < CW_JOB_CHUNK ? slice.count - at : CW_JOB_CHUNK;
        CW_TRY(cw_job_read_items(&e->that, at, count, got));
        CW_TRY(cw_job_read_data(&e->equals, at, count, wanted));
        for (size_t i = 0; i < count; i++) {
            const long double item = cw_job_decode(type, got + i * size);
            const long double excess =
                excess_of(e, item, cw_job_decode(e->equals.type, wanted + i * wanted_size));
            out->count += excess > 0;
            out->nan_count += excess <= 0 && isnan(item);
            if (excess <= out->excess)
                continue;
            out->excess = excess;
            out->worst = slice.first + at + i;
            memcpy(&out->got, got + i * size, size);
            memcpy(&out->wanted, wanted + i * wanted_size, wanted_size);
        }
    }
    return CW_OK;
}

static cw_label label_item(const cw_job_name *buffer, uint64_t index) {
    cw_label indices = {""};
    for (size_t axis = buffer->shape.rank; axis--; index /= buffer->shape.sizes[axis])
        indices = cw_label_format("%s%" PRIu64 "%s", axis ? ", " : "",
                                  index % buffer->shape.sizes[axis], indices.text);
    return cw_label_format("%.200s[%s]", buffer->name, *indices.text ? indices.text : "0");
}

static void report(const cw_expectation *e, const differences *found, bool is_first) {
    const cw_job_name *buffer = e->that.buffer;
    const uint64_t unwritten = UINT64_MAX >> (64 - 8 * buffer->shape.type->size);
    const bool looks_unwritten = found->got == unwritten && buffer->shape.type->fraction_bits;
    cw_error_write(is_first ? CW_ERROR_INSTEAD : CW_ERROR_AFTER,
                   "%s%s: %" PRIu64 " of %" PRIu64 " differ%s; the worst is %s = %s%s, and %s %s",
                   is_first ? "" : "\n", buffer->name, found->count, e->that.slice.count,
                   found->count == 1 ? "s" : "", label_item(buffer, found->worst).text,
                   cw_job_print_item(buffer->shape.type, &found->got).text,
                   looks_unwritten ? ", as if nothing wrote it" : "",
                   cw_job_print_item(e->equals.type, &found->wanted).text,
                   e->is_of_baseline ? "is the baseline's value" : "was expected");
}

static cw_status verify(const cw_job *job, char *chunks) {
    bool is_right = true;
    for (size_t i = 0; i < job->expectations.count; i++) {
        differences found = {0};
        CW_TRY(compare(&job->expectations.items[i], chunks, chunks + CW_JOB_CHUNK_BYTES, &found));
        if (found.count)
            report(&job->expectations.items[i], &found, is_right);
        else if (found.nan_count && found.nan_count == job->expectations.items[i].that.slice.count)
            cw_context_warn(job->context,
                            "every item of '%s' is a NaN, here and in the baseline, so comparing "
                            "them shows nothing; perhaps no kernel wrote it",
                            job->expectations.items[i].that.buffer->name);
        is_right &= !found.count;
    }
    return is_right ? CW_OK : CW_E_WRONG_RESULT;
}

typedef CW_VEC(cw_exec *) exec_list;

static cw_status list_execs(cw_graph *graph, exec_list *out) {
    CW_LOCK(&graph->lock);
    for (cw_exec *exec = LIST_FIRST(&graph->execs); exec; exec = LIST_NEXT(exec, in_graph)) {
        CW_TRY(cw_vec_reserve(out, 1));
        if (cw_retain_if_alive(exec))
            cw_vec_put(out, exec);
    }
    return CW_OK;
}

static bool may_have_faults(cw_exec *exec) {
    CW_LOCK(&exec->lock);
    return exec->storage.fault_records;
}

/* A launch that had a fault may still leave the expected result. */
static cw_status report_faults(const cw_job *job) {
    exec_list execs = {0};
    cw_status status = list_execs(job->graph, &execs);
    for (size_t i = 0; i < execs.count; i++) {
        if (status == CW_OK && may_have_faults(execs.items[i]))
            status = cw_exec_wait(execs.items[i], 0);
        cw_release(execs.items[i]);
    }
    cw_vec_free(&execs);
    return status;
}

cw_status cw_job_verify(cw_job *job) {
    CW_ENTER();
    CW_REQUIRE(job);
    CW_TRY(cw_context_require_device(job->context));
    CW_TRY(report_faults(job));
    char *chunks = malloc((size_t)2 * CW_JOB_CHUNK_BYTES);
    const cw_status status = chunks ? verify(job, chunks) : cw_fail_memory();
    free(chunks);
    return status;
}
