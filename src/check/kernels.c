/* The checks of a kernel node, and those of how it is launched. */
#include "check/kernel.h"

static cw_status check_shared_memory(cw_kernel_check *k) {
    const uint32_t size = k->values->launch.shared_bytes;
    const cw_mistake mistake = {CW_MISTAKE_LAUNCH, k->analysis->summary.bases.count, k->is_trusted};
    cw_ptx_witness witness;
    CW_TRY(cw_find_outside(k, mistake, (cw_ptx_offsets){size ? INT64_MIN : 0, size},
                           (int64_t)size + CW_ALLOCATION_PADDING, &witness));
    if (!witness.found)
        return CW_OK;
    k->must_ask_again = true;
    const cw_ptx_bounds *bounds = &k->bounds[mistake.index];
    const int64_t most =
        bounds->read.end > bounds->written.end ? bounds->read.end : bounds->written.end;
    const cw_label enough = most > 0 && most <= k->pass->program->context->shared_limit
                                ? cw_label_format("; %" PRId64 " bytes are enough", most)
                                : (cw_label){""};
    if (!size)
        return cw_report(k->pass, mistake,
                         "%s dynamic shared memory, and is given none: %s. Set .shared_bytes%s.",
                         cw_witness_verb(&witness), cw_label_thread(&witness).text, enough.text);
    return cw_report(k->pass, mistake,
                     "%s %s its %u byte%s of dynamic shared memory: %s. Raise .shared_bytes%s.",
                     cw_witness_verb(&witness), cw_label_distance(&witness, 0, size).text, size,
                     cw_plural(size), cw_label_thread(&witness).text, enough.text);
}

static cw_status check_grid_sync(cw_kernel_check *k) {
    const cw_mistake mistake = {CW_MISTAKE_LAUNCH, k->analysis->summary.bases.count + 1,
                                k->is_trusted};
    cw_ptx_witness witness = {0};
    if (cw_ask(k, mistake, 0, CW_NO_OFFSETS))
        CW_TRY(cw_ptx_find_grid_sync(k->values->slice, &k->values->launch, &witness));
    if (!witness.found)
        return CW_OK;
    k->must_ask_again = true;
    return cw_report(k->pass, mistake,
                     "calls grid.sync(), which traps unless the launch is cooperative: %s. Add "
                     "CW_KERNEL_COOPERATIVE to .flags.",
                     cw_label_thread(&witness).text);
}

static cw_status run_checks(cw_kernel_check *k) {
    const cw_ptx_summary *summary = &k->analysis->summary;
    CW_TRY(cw_check_memory(k));
    if (summary->uses_dynamic_shared)
        CW_TRY(check_shared_memory(k));
    return summary->reads_grid_workspace && !k->values->launch.cooperative ? check_grid_sync(k)
                                                                           : CW_OK;
}

static cw_status read_constant(void *pass, const cw_variable *variable,
                               const cw_ptx_location *location, cw_ptx_value *out) {
    cw_constant_value found;
    CW_TRY(cw_constant_read(pass, variable, location, &found));
    *out = found.value;
    return CW_OK;
}

cw_status cw_check_kernel(cw_check_pass *pass) {
    cw_checks *checks = pass->checks;
    const cw_value_sources sources = {pass->time != CW_AT_INSTANTIATION, read_constant, pass};
    CW_TRY(cw_launch_values_read(pass->program, pass->node, &sources, &checks->values));
    if (!checks->values.slice)
        return CW_OK;
    const cw_analysis *analysis = cw_kernel_node_function(pass->node)->analysis;
    cw_kernel_check k = {pass, analysis, &checks->values,
                         .is_trusted = cw_analysis_is_complete(analysis)};
    return cw_run_kernel_checks(&k, run_checks);
}
