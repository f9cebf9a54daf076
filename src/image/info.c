/* The public questions about an open image. */
#include "image/image_private.h"

#include "base/entry.h"

static cw_status check_unit(const cw_image *image, size_t unit) {
    const size_t count = image->unit_count;
    if (unit < count)
        return CW_OK;
    return cw_fail(CW_E_INVALID, "%s: there is no unit %zu; it has %zu", image->name, unit, count);
}

static cw_status check_index(const cw_image *image, size_t unit, const char *what, size_t index,
                             size_t count) {
    if (index < count)
        return CW_OK;
    return cw_fail(CW_E_INVALID, "%s: there is no %s %zu in unit %zu; it has %zu", image->name,
                   what, index, unit, count);
}

cw_status cw_image_get_info(const cw_image *image, cw_image_info *info) {
    CW_ENTER();
    CW_REQUIRE(image);
    const cw_image_info ours = {.name = image->name, .unit_count = image->unit_count};
    return cw_export(cw_image_info, unit_count, &ours, info);
}

cw_status cw_image_get_unit(const cw_image *image, size_t unit, cw_unit_info *info) {
    CW_ENTER();
    CW_REQUIRE(image);
    CW_TRY(check_unit(image, unit));
    const cw_image_unit *stored = &image->contents.units.items[unit];
    const cw_description *read = &image->descriptions[unit];
    const cw_unit_info ours = {
        .source = stored->source,
        .target_count = stored->target_count,
        .target = read->target ? (size_t)(read->target - stored->targets) : stored->target_count,
        .kernel_count = read->code.kernels.count,
        .variable_count = read->code.variables.count,
        .relocatable = read->code.relocatable,
    };
    return cw_export(cw_unit_info, reserved, &ours, info);
}

cw_status cw_image_get_target(const cw_image *image, size_t unit, size_t index,
                              cw_target_info *info) {
    CW_ENTER();
    CW_REQUIRE(image);
    CW_TRY(check_unit(image, unit));
    const cw_image_unit *stored = &image->contents.units.items[unit];
    CW_TRY(check_index(image, unit, "target", index, stored->target_count));
    const cw_target *target = &stored->targets[index];
    const cw_target_info ours = {.name = target->name, .format = target->format, .sm = target->sm};
    return cw_export(cw_target_info, sm, &ours, info);
}

cw_status cw_image_get_kernel(const cw_image *image, size_t unit, size_t index,
                              cw_kernel_info *info) {
    CW_ENTER();
    CW_REQUIRE(image);
    CW_TRY(check_unit(image, unit));
    const cw_description *read = &image->descriptions[unit];
    CW_TRY(check_index(image, unit, "kernel", index, read->code.kernels.count));
    const cw_code_kernel *kernel = &read->code.kernels.items[index];
    const cw_kernel_info ours = {
        .name = read->kernels[index].name,
        .signature = read->kernels[index].signature,
        .symbol = kernel->symbol,
        .params = kernel->params,
        .param_count = kernel->param_count,
    };
    return cw_export(cw_kernel_info, param_count, &ours, info);
}

cw_status cw_image_get_variable(const cw_image *image, size_t unit, size_t index,
                                cw_variable_info *info) {
    CW_ENTER();
    CW_REQUIRE(image);
    CW_TRY(check_unit(image, unit));
    const cw_description *read = &image->descriptions[unit];
    CW_TRY(check_index(image, unit, "variable", index, read->code.variables.count));
    const cw_code_variable *variable = &read->code.variables.items[index];
    const cw_variable_info ours = {
        .name = read->variables[index].name,
        .symbol = variable->symbol,
        .size = variable->size,
        .initial = variable->initial,
        .initial_size = variable->initial_size,
        .space = variable->space,
        .relocated = variable->relocated,
    };
    return cw_export(cw_variable_info, relocated, &ours, info);
}

static cw_status analyse(const cw_image *image, size_t unit, size_t kernel,
                         const cw_kernel_report **out) {
    CW_TRY(check_unit(image, unit));
    CW_TRY(
        check_index(image, unit, "kernel", kernel, image->descriptions[unit].code.kernels.count));
    if (image->describe_only)
        return cw_fail(CW_E_INVALID,
                       "%s: was opened with CW_IMAGE_DESCRIBE_ONLY, so it has no PTX to analyse",
                       image->name);
    return cw_image_analyse((cw_image *)image, unit, kernel, out);
}

cw_status cw_image_get_analysis(const cw_image *image, size_t unit, size_t kernel,
                                cw_analysis_info *info) {
    CW_ENTER();
    CW_REQUIRE(image);
    const cw_kernel_report *report;
    CW_TRY(analyse(image, unit, kernel, &report));
    return cw_export(cw_analysis_info, reserved, &report->analysis, info);
}

cw_status cw_image_get_param(const cw_image *image, size_t unit, size_t kernel, size_t index,
                             cw_param_info *info) {
    CW_ENTER();
    CW_REQUIRE(image);
    const cw_kernel_report *report;
    CW_TRY(analyse(image, unit, kernel, &report));
    if (index >= report->param_count)
        return cw_fail(CW_E_INVALID, "%s: %s has no parameter %zu; it has %zu", image->name,
                       image->descriptions[unit].kernels[kernel].name, index, report->param_count);
    return cw_export(cw_param_info, size, &report->params[index], info);
}
