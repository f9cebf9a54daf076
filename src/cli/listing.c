#include "listing.h"

#include <stdlib.h>
#include <string.h>

const char *cw_cli_space(uint32_t space) {
    static const char *const words[] = {[CW_SPACE_CONSTANT] = "constant",
                                        [CW_SPACE_GLOBAL] = "global",
                                        [CW_SPACE_MANAGED] = "managed"};
    return words[space];
}

const char *cw_cli_find(const char *name, const char *filter) {
    return strcasestr(name, filter);
}

/* The inside of a symbol has text that no name shows, such as that of its source file. */
static bool passes(const cw_cli_request *request, const char *name, const char *symbol) {
    for (size_t i = 0; i < request->filter_count; i++) {
        const char *filter = request->filters[i];
        if (!cw_cli_find(name, filter) && strncmp(symbol, filter, strlen(filter)) != 0)
            return false;
    }
    return true;
}

static void fill(const cw_cli_request *request, cw_cli_entry *entry) {
    const cw_unit_info info = entry->info = cw_cli_unit(entry->image, entry->in_image);
    if (info.target < info.target_count)
        entry->target = cw_cli_target(entry->image, entry->in_image, info.target);
    entry->kernels = cw_cli_alloc(info.kernel_count, sizeof *entry->kernels);
    for (size_t i = 0; i < info.kernel_count; i++) {
        const cw_kernel_info kernel = cw_cli_kernel(entry->image, entry->in_image, i);
        if (passes(request, kernel.signature, kernel.symbol))
            entry->kernels[entry->kernel_count++] = kernel;
    }
    entry->variables = cw_cli_alloc(info.variable_count, sizeof *entry->variables);
    for (size_t i = 0; i < info.variable_count; i++) {
        const cw_variable_info variable = cw_cli_variable(entry->image, entry->in_image, i);
        if (passes(request, variable.name, variable.symbol))
            entry->variables[entry->variable_count++] = variable;
    }
}

static void free_entry(cw_cli_entry *entry) {
    free(entry->kernels);
    free(entry->variables);
}

cw_cli_listing cw_cli_list(const cw_cli_request *request, cw_image *const *images) {
    size_t room = 0;
    for (size_t i = 0; i < request->file_count; i++)
        room += cw_cli_unit_count(images[i]);
    cw_cli_listing listing = {.entries = cw_cli_alloc(room, sizeof *listing.entries)};
    for (size_t i = 0; i < request->file_count; i++) {
        for (size_t u = 0; u < cw_cli_unit_count(images[i]); u++) {
            cw_cli_entry entry = {request->files[i], images[i], u, .index = listing.all.units++};
            fill(request, &entry);
            listing.all.kernels += entry.info.kernel_count;
            listing.all.variables += entry.info.variable_count;
            listing.unused_count += !entry.target;
            if (!request->filter_count || entry.kernel_count || entry.variable_count)
                listing.entries[listing.entry_count++] = entry;
            else
                free_entry(&entry);
        }
    }
    return listing;
}

void cw_cli_listing_free(cw_cli_listing *listing) {
    for (size_t i = 0; i < listing->entry_count; i++)
        free_entry(&listing->entries[i]);
    free(listing->entries);
}
