#include "exec/job.h"

#include <string.h>

static void destroy_job(cw_object *object) {
    cw_release(((cw_job *)object)->staging);
}

cw_status cw_job_create(size_t size, cw_job **out) {
    *out = cw_object_create(sizeof **out, destroy_job);
    if (!*out)
        return cw_fail_memory();
    (*out)->size = size;
    return CW_OK;
}

cw_status cw_job_stage(cw_job *job, cw_context *context, const cw_job *replaced) {
    if (replaced && replaced->staging && replaced->staging->size >= job->size) {
        job->staging = cw_retain(replaced->staging);
        return CW_OK;
    }
    return cw_buffer_create(context, CW_DESC(buffer, .size = job->size, .flags = CW_BUFFER_HOST),
                            &job->staging);
}

void cw_job_run(void *job) {
    const cw_job *self = job;
    if (self->from) {
        memcpy(self->to, self->from, self->size);
        return;
    }
    memcpy(self->to, &self->pattern, self->pattern_size);
    for (size_t filled = self->pattern_size; filled < self->size; filled *= 2)
        memcpy(self->to + filled, self->to,
               filled < self->size - filled ? filled : self->size - filled);
}
