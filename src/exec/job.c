#include "exec/job.h"

#include "base/entry.h"

#include <string.h>

static void destroy_job(cw_object *object) {
    const cw_job *job = (cw_job *)object;
    cw_release(job->staging);
    free(job->args);
}

cw_status cw_job_create(cw_rect rect, cw_job **out) {
    *out = cw_object_create(sizeof **out, destroy_job);
    if (!*out)
        return cw_fail_memory();
    (*out)->rect = rect;
    return CW_OK;
}

cw_status cw_job_stage(cw_job *job, cw_context *context, const cw_job *replaced) {
    const size_t size = job->rect.width * job->rect.height;
    if (replaced && replaced->staging && replaced->staging->size >= size) {
        job->staging = cw_retain(replaced->staging);
        return CW_OK;
    }
    return cw_buffer_make(context, size, CW_BUFFER_HOST, &job->staging);
}

static void fill_row(const cw_job *job, unsigned char *row) {
    const size_t size = job->rect.width;
    memcpy(row, &job->pattern, job->pattern_size);
    for (size_t filled = job->pattern_size; filled < size; filled *= 2)
        memcpy(row + filled, row, filled < size - filled ? filled : size - filled);
}

void cw_job_run(void *job) {
    const cw_job *self = job;
    if (self->callback) {
        cw_in_callback = true;
        self->callback->run(self->callback->user, self->args);
        cw_in_callback = false;
    }
    for (size_t row = 0; row < self->rect.height; row++) {
        unsigned char *to = self->to + row * self->rect.to_pitch;
        if (self->from)
            memcpy(to, self->from + row * self->rect.from_pitch, self->rect.width);
        else
            fill_row(self, to);
    }
}
