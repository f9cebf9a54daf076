/* Opening and querying images, and the resolve command. */
#include "cli.h"

#include <stdio.h>
#include <stdlib.h>

cw_cli_exit cw_cli_with_images(const cw_cli_request *request, uint32_t flags,
                               cw_cli_exit (*run)(const cw_cli_request *, cw_image *const *)) {
    cw_image **images = cw_cli_alloc(request->file_count, sizeof *images);
    const cw_image_desc *desc = CW_DESC(image, .sm = request->sm, .flags = flags);
    cw_cli_exit result = CW_CLI_DONE;
    for (size_t i = 0; i < request->file_count; i++)
        if (cw_image_open_file(request->files[i], desc, &images[i]))
            result = cw_cli_report();
    if (result == CW_CLI_DONE)
        result = run(request, images);
    for (size_t i = 0; i < request->file_count; i++)
        (void)cw_image_release(images[i]);
    free((void *)images);
    return result;
}

size_t cw_cli_unit_count(const cw_image *image) {
    cw_image_info info = {.struct_size = sizeof info};
    cw_cli_must(cw_image_get_info(image, &info));
    return info.unit_count;
}

cw_unit_info cw_cli_unit(const cw_image *image, size_t unit) {
    cw_unit_info info = {.struct_size = sizeof info};
    cw_cli_must(cw_image_get_unit(image, unit, &info));
    return info;
}

const char *cw_cli_target(const cw_image *image, size_t unit, size_t index) {
    cw_target_info info = {.struct_size = sizeof info};
    cw_cli_must(cw_image_get_target(image, unit, index, &info));
    return info.name;
}

cw_kernel_info cw_cli_kernel(const cw_image *image, size_t unit, size_t index) {
    cw_kernel_info info = {.struct_size = sizeof info};
    cw_cli_must(cw_image_get_kernel(image, unit, index, &info));
    return info;
}

cw_variable_info cw_cli_variable(const cw_image *image, size_t unit, size_t index) {
    cw_variable_info info = {.struct_size = sizeof info};
    cw_cli_must(cw_image_get_variable(image, unit, index, &info));
    return info;
}

cw_analysis_info cw_cli_analysis(const cw_image *image, size_t unit, size_t kernel) {
    cw_analysis_info info = {.struct_size = sizeof info};
    cw_cli_must(cw_image_get_analysis(image, unit, kernel, &info));
    return info;
}

cw_param_info cw_cli_param(const cw_image *image, size_t unit, size_t kernel, size_t index) {
    cw_param_info info = {.struct_size = sizeof info};
    cw_cli_must(cw_image_get_param(image, unit, kernel, index, &info));
    return info;
}

const char *cw_cli_param_kind(uint32_t kind) {
    static const char *const words[] = {
        [CW_PARAM_UNKNOWN] = "unknown", [CW_PARAM_INTEGER] = "integer",
        [CW_PARAM_FLOAT] = "float",     [CW_PARAM_POINTER] = "pointer",
        [CW_PARAM_STRUCT] = "struct",   [CW_PARAM_HANDLE] = "handle",
    };
    return words[kind];
}

static cw_cli_exit print_matches(const cw_cli_request *request, cw_image *const *images) {
    size_t count = 0;
    if (cw_image_resolve(images, request->file_count, request->name, NULL, &count) != CW_OK)
        return cw_cli_report();
    cw_match *matches = cw_cli_alloc(count, sizeof *matches);
    cw_cli_must(cw_image_resolve(images, request->file_count, request->name, matches, &count));
    for (size_t i = 0; i < count; i++) {
        const cw_match at = matches[i];
        puts(cw_cli_plain(at.kind == CW_MATCH_KERNEL
                              ? cw_cli_kernel(images[at.image], at.unit, at.index).symbol
                              : cw_cli_variable(images[at.image], at.unit, at.index).symbol));
    }
    free(matches);
    return CW_CLI_DONE;
}

cw_cli_exit cw_cli_resolve(const cw_cli_request *request) {
    return cw_cli_with_images(request, CW_IMAGE_DESCRIBE_ONLY, print_matches);
}
