/* The file's `params`, and its `bench`, which needs nothing else. */
#include "driver/context.h"
#include "job/load/loader.h"

static cw_status declare_param(cw_job_loader *l, const char *name, cw_job_number number) {
    cw_job_name *param;
    CW_TRY(cw_job_declare(&l->job->names, name, CW_JOB_PARAM, &param));
    param->number = number;
    return CW_OK;
}

static cw_status read_param(cw_job_loader *l, const cw_place *place, json_t *json) {
    cw_scanner s;
    cw_job_number number;
    if (!cw_job_scan_setting(l, place->key, &s))
        CW_TRY(cw_job_scan(l, place, json, &s));
    CW_TRY(cw_scan_expression(&s, &number));
    CW_TRY(cw_scan_end(&s));
    return cw_at(place, declare_param(l, place->key, number));
}

cw_status cw_job_read_params(cw_job_loader *l) {
    CW_TRY(
        declare_param(l, "sm_count", cw_job_number_of_integer(l->job->context->multiprocessors)));
    return cw_job_read_entries(l, CW_KEY(NULL, "params"), cw_json_get(l->root, "params"),
                               read_param);
}

/* ---- Sweeps ---- */

typedef CW_VEC(char) characters;

static cw_status append(characters *out, const char *text) {
    return cw_vec_append(out, text, strlen(text));
}

static bool has_comma_outside_brackets(const char *text) {
    for (long depth = 0; *text; text++) {
        depth += (strchr("([{", *text) != NULL) - (strchr(")]}", *text) != NULL);
        if (*text == ',' && depth <= 0)
            return true;
    }
    return false;
}

static cw_status print_sweep(cw_job_loader *l, const cw_place *place, json_t *values,
                             characters *out) {
    CW_TRY(append(out, place->key));
    for (size_t i = 0; i < cw_json_count(values); i++) {
        const cw_place *item = CW_ITEM_OF(place, values, i);
        cw_scanner s;
        CW_TRY(cw_job_scan(l, item, cw_json_item(values, i), &s));
        if (has_comma_outside_brackets(s.text))
            return cw_fail_at(item, "a value in a sweep cannot have a comma outside brackets; "
                                    "write the values as a list");
        CW_TRY(append(out, i ? "," : "="));
        CW_TRY(append(out, s.text));
    }
    const char *sweep = cw_arena_text(&l->job->arena, out->items, out->count);
    return sweep ? cw_vec_push(&l->job->sweep, sweep) : CW_E_NO_MEMORY;
}

static cw_status read_sweep(cw_job_loader *l, const cw_place *place, json_t *values) {
    CW_TRY(cw_job_check_settable(l, place, place->key));
    if (!cw_json_count(values))
        return cw_fail_at(place, "a sweep needs at least one value");
    if (strchr(place->key, '=') || *place->key == '\'')
        return cw_fail_at(place, "a name that is swept cannot hold = or start with a quote");
    characters text = {0};
    const cw_status status = print_sweep(l, place, values, &text);
    cw_vec_free(&text);
    return status;
}

static cw_status read_real(cw_job_loader *l, const cw_place *parent, const json_t *bench,
                           const char *key, double *out) {
    if (!cw_json_get(bench, key))
        return CW_OK;
    cw_job_number number;
    CW_TRY(cw_job_read_number(l, CW_KEY(parent, key), cw_json_get(bench, key), &number));
    *out = number.real;
    return CW_OK;
}

/* The other expressions may rely on `where`, for instance to divide by a param. */
cw_status cw_job_read_bench(cw_job_loader *l) {
    const cw_place *place = CW_KEY(NULL, "bench");
    json_t *bench = cw_json_get(l->root, "bench");
    if (!bench)
        return CW_OK;
    CW_TRY(cw_json_check_keys(place, bench, CW_KEYS("sweep", "where", "bytes", "flops"), NULL));
    CW_TRY(cw_job_read_entries(l, CW_KEY(place, "sweep"), cw_json_get(bench, "sweep"), read_sweep));
    double where = 1;
    CW_TRY(read_real(l, place, bench, "where", &where));
    l->job->is_skipped = where == 0;
    if (l->job->is_skipped)
        return CW_OK;
    CW_TRY(read_real(l, place, bench, "bytes", &l->job->bytes));
    return read_real(l, place, bench, "flops", &l->job->flops);
}
