#include "job/job.h"

#include "base/entry.h"

static void destroy_job(cw_object *object) {
    cw_job *job = (cw_job *)object;
    cw_release(job->reset);
    cw_release(job->graph);
    for (size_t i = 0; i < job->functions.count; i++)
        cw_release(job->functions.items[i]);
    cw_vec_free(&job->functions);
    cw_job_names_free(&job->names);
    cw_vec_free(&job->expectations);
    cw_vec_free(&job->sweep);
    cw_vec_free(&job->host_functions);
    cw_vec_free(&job->capture_functions);
    cw_arena_free(&job->arena);
    cw_release(job->context);
}

cw_status cw_job_create(cw_context *context, const char *name, cw_job **out) {
    cw_job *job = cw_object_create(sizeof *job, destroy_job);
    if (!job)
        return cw_fail_memory();
    job->context = cw_retain(context);
    job->name = cw_arena_string(&job->arena, name);
    const cw_status status = job->name ? CW_OK : CW_E_NO_MEMORY;
    return CW_PUBLISH(status, job, out);
}

cw_job *cw_job_retain(cw_job *job) {
    return cw_retain(job);
}

cw_status cw_job_release(cw_job *job) {
    CW_ENTER();
    cw_release(job);
    return CW_OK;
}

cw_graph *cw_job_graph(cw_job *job) {
    return job ? job->graph : NULL;
}

static cw_status find_object(const cw_job *job, const char *name, cw_job_kind kind,
                             const char *noun, void **out) {
    cw_job_name *found;
    CW_TRY_AT(cw_job_find(&job->names, cw_text_of(name), kind, noun, NULL, &found), "%s",
              job->name);
    *out = cw_retain(found->object);
    return CW_OK;
}

cw_status cw_job_find_buffer(cw_job *job, const char *name, cw_buffer **out) {
    CW_ENTER_CREATE(out);
    CW_REQUIRE(job);
    CW_REQUIRE(name);
    void *buffer;
    CW_TRY(find_object(job, name, CW_JOB_BUFFER, "a buffer", &buffer));
    *out = buffer;
    return CW_OK;
}

cw_status cw_job_find_module(cw_job *job, const char *name, cw_module **out) {
    CW_ENTER_CREATE(out);
    CW_REQUIRE(job);
    CW_REQUIRE(name);
    void *module;
    CW_TRY(find_object(job, name, CW_JOB_MODULE, "a module", &module));
    *out = module;
    return CW_OK;
}

cw_status cw_job_get_info(const cw_job *job, cw_job_info *info) {
    CW_ENTER();
    CW_REQUIRE(job);
    const cw_job_info ours = {.sweep = job->sweep.items,
                              .sweep_count = job->sweep.count,
                              .host_functions = job->host_functions.items,
                              .host_function_count = job->host_functions.count,
                              .capture_functions = job->capture_functions.items,
                              .capture_function_count = job->capture_functions.count,
                              .expectation_count = job->expectations.count,
                              .bytes = job->bytes,
                              .flops = job->flops,
                              .skipped = job->is_skipped};
    return cw_export(cw_job_info, reserved, &ours, info);
}
