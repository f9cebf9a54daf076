/* The inspect command: choosing what to list, and the JSON form of the listing. */
#include "cli.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *const spaces[] = {
    [CW_SPACE_CONSTANT] = "constant", [CW_SPACE_GLOBAL] = "global", [CW_SPACE_MANAGED] = "managed"};

/* Only the start of a symbol is matched, because the rest has text that no name shows, such as the
 * name of its source file. */
static bool passes_filters(const cw_cli_request *request, cw_cli_item item) {
    for (size_t i = 0; i < request->filters.count; i++) {
        const char *filter = request->filters.items[i];
        if (!strcasestr(item.signature, filter) &&
            strncmp(item.symbol, filter, strlen(filter)) != 0)
            return false;
    }
    return true;
}

/* The listing's items are filled from both ends. */
typedef struct lister {
    const cw_cli_request *request;
    cw_cli_item *shown_end;
    cw_cli_item *hidden;
} lister;

static void add_item(lister *l, cw_cli_item item) {
    *(passes_filters(l->request, item) ? l->shown_end++ : --l->hidden) = item;
}

static void fill_entry(lister *l, cw_cli_entry *entry) {
    const cw_unit_info info = entry->info = cw_cli_unit(entry->image, entry->in_image);
    if (info.target < info.target_count)
        entry->target = cw_cli_target(entry->image, entry->in_image, info.target);
    entry->items = l->shown_end;
    for (size_t i = 0; i < info.kernel_count; i++) {
        const cw_kernel_info k = cw_cli_kernel(entry->image, entry->in_image, i);
        const cw_param last = k.param_count ? k.params[k.param_count - 1] : (cw_param){0};
        add_item(l, (cw_cli_item){"kernel", k.name, k.signature, k.symbol,
                                  (size_t)last.offset + last.size, k.params, k.param_count, i});
    }
    entry->kernel_count = (size_t)(l->shown_end - entry->items);
    for (size_t i = 0; i < info.variable_count; i++) {
        const cw_variable_info v = cw_cli_variable(entry->image, entry->in_image, i);
        add_item(l, (cw_cli_item){spaces[v.space], v.name, v.name, v.symbol, .size = v.size});
    }
    entry->item_count = (size_t)(l->shown_end - entry->items);
}

static cw_cli_tally count_all(cw_image *const *images, size_t count) {
    cw_cli_tally all = {0};
    for (size_t i = 0; i < count; i++) {
        for (size_t u = 0; u < cw_cli_unit_count(images[i]); u++, all.units++) {
            const cw_unit_info info = cw_cli_unit(images[i], u);
            all.kernels += info.kernel_count;
            all.variables += info.variable_count;
        }
    }
    return all;
}

/* The result points into the images. */
static cw_cli_listing list_units(const cw_cli_request *request, cw_image *const *images) {
    cw_cli_listing listing = {.all = count_all(images, request->file_count)};
    listing.entries = cw_cli_alloc(listing.all.units, sizeof *listing.entries);
    listing.item_count = listing.all.kernels + listing.all.variables;
    listing.items = cw_cli_alloc(listing.item_count, sizeof *listing.items);
    lister l = {request, listing.items, listing.items + listing.item_count};
    size_t index = 0;
    for (size_t i = 0; i < request->file_count; i++) {
        for (size_t u = 0; u < cw_cli_unit_count(images[i]); u++) {
            cw_cli_entry entry = {request->files[i], images[i], u, .index = index++};
            fill_entry(&l, &entry);
            listing.kernel_count += entry.kernel_count;
            listing.unused_count += !entry.target;
            if (!request->filters.count || entry.item_count)
                listing.entries[listing.entry_count++] = entry;
        }
    }
    return listing;
}

/* ---- JSON: a key that has been released keeps its name and its meaning ----------------------- */

static json_t *json_param_use(cw_param_info param) {
    return json_pack("{so ss sb sb sb}", "type", cw_cli_json_text(param.type), "kind",
                     cw_cli_param_kind(param.kind), "read", !!(param.access & CW_PARAM_READ),
                     "written", !!(param.access & CW_PARAM_WRITTEN), "access_unknown",
                     !!(param.access & CW_PARAM_ACCESS_UNKNOWN));
}

static json_t *json_analysis(cw_analysis_info analysis) {
    return json_pack("{so sb so so}", "ptx", cw_cli_json_text(analysis.ptx), "usable",
                     (int)analysis.usable, "incomplete", cw_cli_json_text(analysis.incomplete),
                     "unidentified", cw_cli_json_text(analysis.unidentified_reason));
}

static json_t *json_kernel(const cw_cli_entry *entry, cw_cli_item kernel, bool analyse) {
    json_t *params = json_array();
    for (size_t i = 0; i < kernel.param_count; i++) {
        json_t *param = json_pack("{sI sI}", "offset", (json_int_t)kernel.params[i].offset, "size",
                                  (json_int_t)kernel.params[i].size);
        if (analyse)
            json_object_update_new(param, json_param_use(cw_cli_param(entry->image, entry->in_image,
                                                                      kernel.index, i)));
        json_array_append_new(params, param);
    }
    json_t *analysis =
        analyse ? json_analysis(cw_cli_analysis(entry->image, entry->in_image, kernel.index))
                : json_null();
    return json_pack("{so so so so so}", "name", cw_cli_json_text(kernel.name), "signature",
                     cw_cli_json_text(kernel.signature), "symbol", cw_cli_json_text(kernel.symbol),
                     "params", params, "analysis", analysis);
}

static json_t *json_variable(cw_cli_item variable) {
    return json_pack("{so so ss sI}", "name", cw_cli_json_text(variable.name), "symbol",
                     cw_cli_json_text(variable.symbol), "space", variable.kind, "size",
                     (json_int_t)variable.size);
}

static json_t *json_unit(const cw_cli_entry *entry, bool analyse) {
    json_t *targets = json_array();
    json_t *kernels = json_array();
    json_t *variables = json_array();
    for (size_t i = 0; i < entry->info.target_count; i++)
        json_array_append_new(targets,
                              json_string(cw_cli_target(entry->image, entry->in_image, i)));
    for (size_t i = 0; i < entry->kernel_count; i++)
        json_array_append_new(kernels, json_kernel(entry, entry->items[i], analyse));
    for (size_t i = entry->kernel_count; i < entry->item_count; i++)
        json_array_append_new(variables, json_variable(entry->items[i]));
    return json_pack("{sI so so so so sb so so}", "index", (json_int_t)entry->index, "file",
                     cw_cli_json_text(entry->file), "source", cw_cli_json_text(entry->info.source),
                     "targets", targets, "target", cw_cli_json_text(entry->target), "relocatable",
                     (int)entry->info.relocatable, "kernels", kernels, "variables", variables);
}

static void print_json(const cw_cli_request *request, const cw_cli_listing *listing) {
    json_t *units = json_array();
    for (size_t i = 0; i < listing->entry_count; i++)
        json_array_append_new(units, json_unit(&listing->entries[i], request->access));
    cw_cli_print_json(json_pack("{so}", "units", units));
}

/* ---- The command ----------------------------------------------------------------------------- */

static cw_cli_exit report_no_match(const cw_cli_request *request, const cw_cli_listing *listing) {
    const cw_cli_tally all = listing->all;
    (void)cw_cli_flush();
    (void)fputs("cuwright: no name contains", stderr);
    for (size_t i = 0; i < request->filters.count; i++)
        (void)fprintf(stderr, "%s \"%s\"", i ? " and" : "",
                      cw_cli_plain(request->filters.items[i]));
    (void)fprintf(stderr, ", among %zu kernel%s and %zu variable%s\n", all.kernels,
                  cw_cli_plural(all.kernels), all.variables, cw_cli_plural(all.variables));
    if (request->sm && listing->unused_count)
        (void)fprintf(stderr, "Not searched: %zu unit%s not in use with this --sm.\n",
                      listing->unused_count, cw_cli_plural(listing->unused_count));
    return CW_CLI_BAD_INPUT;
}

static cw_cli_exit print_listing(const cw_cli_request *request, const cw_cli_listing *listing) {
    const bool no_match = request->filters.count && !listing->entry_count;
    if (request->json)
        print_json(request, listing);
    else if (!no_match)
        cw_cli_print_table(request, listing);
    return no_match ? report_no_match(request, listing) : CW_CLI_DONE;
}

/* Without --access the images have no code, which keeps the listing of a library fast and small. If
 * that listing turns out to be short, the files are read again, with their code. */
static cw_cli_exit inspect_images(const cw_cli_request *request, cw_image *const *images) {
    cw_cli_listing listing = list_units(request, images);
    const bool is_short = listing.kernel_count && listing.kernel_count <= CW_CLI_MOST_ANALYSED;
    cw_cli_request again = *request;
    again.access = true;
    const cw_cli_exit result = is_short && !request->access
                                   ? cw_cli_with_images(&again, 0, inspect_images)
                                   : print_listing(request, &listing);
    free(listing.items);
    free(listing.entries);
    return result;
}

cw_cli_exit cw_cli_inspect(const cw_cli_request *request) {
    return cw_cli_with_images(request, request->access ? 0 : CW_IMAGE_DESCRIBE_ONLY,
                              inspect_images);
}
