#include "cli.h"

#include <inttypes.h>
#include <jansson.h>
#include <stdio.h>
#include <string.h>

typedef struct unit {
    const char *file;
    const cw_image *image;
    size_t in_image;
    size_t index; /* across the files, as `name@2` counts */
    cw_unit_info info;
} unit;

static const char *const space_names[] = {
    [CW_SPACE_CONSTANT] = "constant", [CW_SPACE_GLOBAL] = "global", [CW_SPACE_MANAGED] = "managed"};

/* The one described, or NULL. */
static const char *target_of(const unit *of) {
    if (of->info.target == of->info.target_count)
        return NULL;
    return cw_cli_target(of->image, of->in_image, of->info.target);
}

static void print_symbol(const char *name, const char *symbol) {
    if (strcmp(name, symbol) != 0)
        printf("           symbol %s\n", cw_cli_plain(symbol));
}

static void print_kernel(cw_kernel_info kernel) {
    printf("  kernel   %s\n", cw_cli_plain(kernel.signature));
    print_symbol(kernel.signature, kernel.symbol);
    if (!kernel.param_count)
        return;
    printf("           params");
    for (size_t i = 0; i < kernel.param_count; i++)
        printf("%s %" PRIu32 " at %" PRIu32, i ? "," : "", kernel.params[i].size,
               kernel.params[i].offset);
    printf("\n");
}

static void print_variable(cw_variable_info variable) {
    printf("  %-8s %s, %zu byte%s\n", space_names[variable.space], cw_cli_plain(variable.name),
           variable.size, variable.size == 1 ? "" : "s");
    print_symbol(variable.name, variable.symbol);
}

static void print_unit(const unit *of) {
    printf("%sunit %zu: %s", of->index ? "\n" : "", of->index, cw_cli_plain(of->file));
    if (of->info.source)
        printf(" (%s)", cw_cli_plain(of->info.source));
    printf("%s\n  targets ", of->info.relocatable ? ", relocatable" : "");
    for (size_t i = 0; i < of->info.target_count; i++)
        printf(i == of->info.target ? " [%s]" : " %s", cw_cli_target(of->image, of->in_image, i));
    printf("%s\n", target_of(of) ? "" : " (none is used)");
    for (size_t i = 0; i < of->info.kernel_count; i++)
        print_kernel(cw_cli_kernel(of->image, of->in_image, i));
    for (size_t i = 0; i < of->info.variable_count; i++)
        print_variable(cw_cli_variable(of->image, of->in_image, i));
}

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
                     json_text(variable.symbol), "space", space_names[variable.space], "size",
                     (json_int_t)variable.size);
}

static json_t *json_unit(const unit *of) {
    json_t *targets = json_array();
    json_t *kernels = json_array();
    json_t *variables = json_array();
    for (size_t i = 0; i < of->info.target_count; i++)
        append(targets, json_string(cw_cli_target(of->image, of->in_image, i)));
    for (size_t i = 0; i < of->info.kernel_count; i++)
        append(kernels, json_kernel(cw_cli_kernel(of->image, of->in_image, i)));
    for (size_t i = 0; i < of->info.variable_count; i++)
        append(variables, json_variable(cw_cli_variable(of->image, of->in_image, i)));
    return json_pack("{sI so so so so sb so so}", "index", (json_int_t)of->index, "file",
                     json_text(of->file), "source", json_text(of->info.source), "targets", targets,
                     "target", json_text(target_of(of)), "relocatable", (int)of->info.relocatable,
                     "kernels", kernels, "variables", variables);
}

static void print_json(json_t *units) {
    json_t *root = json_pack("{so}", "units", units);
    if (json_dumpf(root, stdout, JSON_INDENT(2)) != 0 && !ferror(stdout))
        cw_cli_out_of_memory();
    printf("\n");
    json_decref(root);
}

cw_cli_exit cw_cli_inspect(const cw_cli_request *request) {
    cw_image **images = cw_cli_open(request);
    if (!images)
        return CW_CLI_BAD_INPUT;
    json_t *units = request->json ? json_array() : NULL;
    size_t index = 0;
    for (size_t i = 0; i < request->file_count; i++) {
        for (size_t u = 0; u < cw_cli_unit_count(images[i]); u++) {
            const unit each = {request->files[i], images[i], u, index++, cw_cli_unit(images[i], u)};
            if (request->json)
                append(units, json_unit(&each));
            else
                print_unit(&each);
        }
    }
    if (request->json)
        print_json(units);
    cw_cli_close(images, request->file_count);
    return CW_CLI_DONE;
}
