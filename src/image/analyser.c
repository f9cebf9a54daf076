#include "image/analyser.h"

#include "base/error.h"
#include "base/lock.h"
#include "base/unidentified.h"
#include "image/image_private.h"
#include "image/kept_ptx.h"
#include "image/params.h"

/* ---- From a summary to the public structs ---- */

/* The summary is empty if there is no PTX. */
static cw_status describe(const cw_code_kernel *kernel, const cw_kernel_ptx *found,
                          const cw_ptx_summary *summary, cw_arena *arena, cw_kernel_report *out) {
    cw_param_type *types = cw_arena_alloc(arena, kernel->param_count, sizeof *types);
    if (!types)
        return CW_E_NO_MEMORY;
    CW_TRY(cw_demangle_params(kernel->symbol, arena, types, kernel->param_count));
    out->param_count = kernel->param_count;
    const cw_unidentified added =
        cw_describe_params(kernel, types, summary, !found->not_usable, out->params);
    const cw_unidentified cause = summary->unidentified ? summary->unidentified : added;
    out->analysis =
        (cw_analysis_info){.ptx = found->target,
                           .incomplete = found->not_usable,
                           .unidentified_reason = cw_unidentified_reason(cause),
                           .unidentified = cause,
                           .usable = !found->not_usable,
                           .identifiable = cause && !added && !summary->besides_handles.cause};
    if (summary->unreadable && !found->not_usable) {
        out->analysis.incomplete = cw_arena_string(arena, summary->unreadable);
        if (!out->analysis.incomplete)
            return CW_E_NO_MEMORY;
    }
    return CW_OK;
}

/* ---- The cache ---- */

static void release_units(cw_catalog_unit *units, size_t count) {
    for (size_t i = 0; i < count; i++)
        cw_release(units[i].ptx);
}

/* The relocatable units are taken together, as a module of this image alone would link them. */
static cw_status keep_ptx(cw_image *image) {
    cw_analyser *analyser = &image->analyser;
    const size_t count = image->unit_count;
    analyser->units = cw_arena_alloc(&analyser->arena, count, sizeof *analyser->units);
    analyser->reports = cw_arena_alloc(&analyser->arena, count, sizeof *analyser->reports);
    if (!analyser->units || !analyser->reports)
        return CW_E_NO_MEMORY;
    for (size_t i = 0; i < count; i++) {
        const cw_code *code = &image->descriptions[i].code;
        analyser->units[i] = (cw_catalog_unit){.linked = code->relocatable, .code = *code};
        analyser->reports[i] =
            cw_arena_alloc(&analyser->arena, code->kernels.count, sizeof **analyser->reports);
        if (!analyser->reports[i])
            return CW_E_NO_MEMORY;
    }
    const cw_status status = cw_keep_ptx(analyser->units, &image, 1, image->sm, false);
    if (status == CW_OK)
        analyser->unit_count = count;
    else
        release_units(analyser->units, count);
    return status;
}

static cw_status analyse(cw_analyser *analyser, size_t unit, size_t index) {
    cw_kept_ptx *kept = analyser->units[unit].ptx;
    const cw_code_kernel *kernel = &analyser->units[unit].code.kernels.items[index];
    cw_kernel_report *report = cw_arena_alloc(
        &analyser->arena, 1, sizeof *report + kernel->param_count * sizeof *report->params);
    if (!report)
        return CW_E_NO_MEMORY;

    cw_kernel_ptx found;
    CW_TRY(cw_kept_ptx_find(kept, unit, kernel, &found));
    cw_ptx_summary summary = {0};
    cw_status status = found.kernel.function ? cw_ptx_summarize(&found.kernel, &summary) : CW_OK;
    if (status == CW_OK)
        status = describe(kernel, &found, &summary, &analyser->arena, report);
    cw_ptx_summary_free(&summary);
    if (status == CW_OK)
        analyser->reports[unit][index] = report;
    return status;
}

cw_status cw_image_analyse(cw_image *image, size_t unit, size_t kernel,
                           const cw_kernel_report **out) {
    cw_analyser *analyser = &image->analyser;
    CW_LOCK(&analyser->lock);
    if (!analyser->unit_count)
        CW_TRY(keep_ptx(image));
    if (!analyser->reports[unit][kernel])
        CW_TRY(analyse(analyser, unit, kernel));
    *out = analyser->reports[unit][kernel];
    return CW_OK;
}

void cw_analyser_init(cw_analyser *analyser) {
    *analyser = (cw_analyser){0};
    pthread_mutex_init(&analyser->lock, NULL);
}

void cw_analyser_free(cw_analyser *analyser) {
    release_units(analyser->units, analyser->unit_count);
    cw_arena_free(&analyser->arena);
    pthread_mutex_destroy(&analyser->lock);
}
