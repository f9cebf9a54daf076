#include "cli.h"

#include <stdio.h>
#include <stdlib.h>

static cw_cli_exit print_matches(cw_image *const *images, size_t image_count, const char *name) {
    /* Room for any answer. */
    size_t count = 0;
    for (size_t i = 0; i < image_count; i++) {
        for (size_t u = 0; u < cw_cli_unit_count(images[i]); u++) {
            const cw_unit_info unit = cw_cli_unit(images[i], u);
            count += unit.kernel_count + unit.variable_count;
        }
    }
    cw_match *matches = cw_cli_alloc(count, sizeof *matches);
    const cw_status status = cw_image_resolve(images, image_count, name, matches, &count);
    for (size_t i = 0; status == CW_OK && i < count; i++) {
        const cw_match at = matches[i];
        puts(cw_cli_plain(at.kind == CW_MATCH_KERNEL
                              ? cw_cli_kernel(images[at.image], at.unit, at.index).symbol
                              : cw_cli_variable(images[at.image], at.unit, at.index).symbol));
    }
    free(matches);
    return status == CW_OK ? CW_CLI_DONE : cw_cli_report();
}

cw_cli_exit cw_cli_resolve(const cw_cli_request *request) {
    cw_image **images = cw_cli_open(request);
    if (!images)
        return CW_CLI_BAD_INPUT;
    const cw_cli_exit result = print_matches(images, request->file_count, request->name);
    cw_cli_close(images, request->file_count);
    return result;
}
