/* The file's `expect`, or what stands in for it beside a baseline. */
#include "job/load/loader.h"

static cw_status read_tolerance(cw_job_loader *l, const cw_place *parent, const json_t *json,
                                const char *key, double of_caller, double *out) {
    const cw_place *place = CW_KEY(parent, key);
    cw_job_number number = {0};
    if (cw_json_get(json, key))
        CW_TRY(cw_job_read_number(l, place, cw_json_get(json, key), &number));
    *out = of_caller != 0 ? of_caller : number.real;
    return number.real >= 0 ? CW_OK : cw_fail_at(place, "a tolerance cannot be negative or NaN");
}

static cw_status read_expectation(cw_job_loader *l, const cw_place *place, json_t *json) {
    const cw_place *of_that = CW_KEY(place, "that"), *of_equals = CW_KEY(place, "equals");
    cw_expectation e = {0};
    cw_scanner s;
    CW_TRY(cw_json_check_keys(place, json, CW_KEYS("that", "equals", "atol", "rtol"), NULL));
    CW_TRY(cw_job_scan(l, of_that, json_object_get(json, "that"), &s));
    CW_TRY(cw_scan_items(&s, &e.that));
    CW_TRY(cw_scan_end(&s));

    CW_TRY(cw_job_scan(l, of_equals, json_object_get(json, "equals"), &s));
    s.arena = &l->job->arena;
    cw_job_shape shape = {.type = e.that.buffer->shape.type, .count = e.that.slice.count};
    CW_TRY(cw_scan_data(&s, l->directory, e.that.buffer->name, &shape, &e.equals));
    CW_TRY(read_tolerance(l, place, json, "atol", l->desc.atol, &e.atol));
    CW_TRY(read_tolerance(l, place, json, "rtol", l->desc.rtol, &e.rtol));
    return cw_vec_push(&l->job->expectations, e);
}

cw_status cw_job_read_expectations(cw_job_loader *l) {
    const cw_place *place = CW_KEY(NULL, "expect");
    json_t *list = cw_json_get(l->root, "expect");
    for (size_t i = 0; i < cw_json_count(list); i++)
        CW_TRY(read_expectation(l, CW_ITEM_OF(place, list, i), cw_json_item(list, i)));
    return CW_OK;
}

static cw_status expect_baseline(cw_job_loader *l, const cw_job_name *theirs) {
    const cw_job_name *ours = cw_job_look_up(&l->job->names, cw_text_of(theirs->name));
    const cw_job_slice all = {.count = theirs->shape.count};
    if (!(theirs->access & CW_ACCESS_WRITE) || !ours || ours->kind != CW_JOB_BUFFER ||
        ours->shape.count != all.count)
        return CW_OK;
    cw_expectation e = {
        .that = {ours, all},
        .equals = {.kind = CW_DATA_BUFFER, .type = theirs->shape.type, .items = {theirs, all}},
        .atol = l->desc.atol,
        .rtol = l->desc.rtol,
        .is_of_baseline = true};
    CW_TRY(cw_job_keep_data(l->job, all.count, &e.equals));
    return cw_vec_push(&l->job->expectations, e);
}

cw_status cw_job_keep_expected_data(cw_job_loader *l) {
    cw_job *job = l->job;
    for (size_t i = 0; i < job->expectations.count; i++) {
        cw_expectation *e = &job->expectations.items[i];
        if (e->equals.kind == CW_DATA_FILE)
            CW_TRY(cw_job_keep_data(job, e->that.slice.count, &e->equals));
    }
    const cw_job *baseline = job->expectations.count ? NULL : l->desc.baseline;
    for (size_t i = 0; baseline && i < baseline->names.list.count; i++)
        CW_TRY(expect_baseline(l, baseline->names.list.items[i]));
    return CW_OK;
}
