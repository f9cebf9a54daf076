/* A listing as JSON. A key that has been released keeps its name and its meaning. */
#include "listing.h"

#include <jansson.h>
#include <stdio.h>

/* Jansson passes a failure on as NULL, up to here. */
static void append(json_t *array, json_t *item) {
    if (json_array_append_new(array, item) != 0)
        cw_cli_out_of_memory();
}

static json_t *json_text(const char *text) {
    return text ? json_string(cw_cli_plain(text)) : json_null();
}

static json_t *json_kernel(cw_kernel_info kernel) {
    json_t *params = json_array();
    for (size_t i = 0; i < kernel.param_count; i++)
        append(params, json_pack("{sI sI}", "offset", (json_int_t)kernel.params[i].offset, "size",
                                 (json_int_t)kernel.params[i].size));
    return json_pack("{so so so so}", "name", json_text(kernel.name), "signature",
                     json_text(kernel.signature), "symbol", json_text(kernel.symbol), "params",
                     params);
}

static json_t *json_variable(cw_variable_info variable) {
    return json_pack("{so so ss sI}", "name", json_text(variable.name), "symbol",
                     json_text(variable.symbol), "space", cw_cli_space(variable.space), "size",
                     (json_int_t)variable.size);
}

static json_t *json_unit(const cw_cli_entry *of) {
    json_t *targets = json_array();
    json_t *kernels = json_array();
    json_t *variables = json_array();
    for (size_t i = 0; i < of->info.target_count; i++)
        append(targets, json_string(cw_cli_target(of->image, of->in_image, i)));
    for (size_t i = 0; i < of->kernel_count; i++)
        append(kernels, json_kernel(of->kernels[i]));
    for (size_t i = 0; i < of->variable_count; i++)
        append(variables, json_variable(of->variables[i]));
    return json_pack("{sI so so so so sb so so}", "index", (json_int_t)of->index, "file",
                     json_text(of->file), "source", json_text(of->info.source), "targets", targets,
                     "target", json_text(of->target), "relocatable", (int)of->info.relocatable,
                     "kernels", kernels, "variables", variables);
}

void cw_cli_print_json(const cw_cli_listing *listing) {
    json_t *units = json_array();
    for (size_t i = 0; i < listing->entry_count; i++)
        append(units, json_unit(&listing->entries[i]));
    json_t *root = json_pack("{so}", "units", units);
    if (json_dumpf(root, stdout, JSON_INDENT(2)) != 0 && !ferror(stdout))
        cw_cli_out_of_memory();
    printf("\n");
    json_decref(root);
}
