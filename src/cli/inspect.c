#include "listing.h"

#include <stdio.h>

static cw_cli_exit report_no_match(const cw_cli_request *request, const cw_cli_listing *listing) {
    const cw_cli_tally all = listing->all;
    (void)cw_cli_flush();
    (void)fputs("cuwright: no name contains", stderr);
    for (size_t i = 0; i < request->filter_count; i++)
        (void)fprintf(stderr, "%s \"%s\"", i ? " and" : "", cw_cli_plain(request->filters[i]));
    (void)fprintf(stderr, ", among %zu kernel%s and %zu variable%s\n", all.kernels,
                  cw_cli_plural(all.kernels), all.variables, cw_cli_plural(all.variables));
    if (request->sm && listing->unused_count)
        (void)fprintf(stderr, "Not searched: %zu unit%s not in use with this --sm.\n",
                      listing->unused_count, cw_cli_plural(listing->unused_count));
    return CW_CLI_BAD_INPUT;
}

cw_cli_exit cw_cli_inspect(const cw_cli_request *request) {
    cw_image **images = cw_cli_open(request);
    if (!images)
        return CW_CLI_BAD_INPUT;
    cw_cli_listing listing = cw_cli_list(request, images);
    const bool no_match = request->filter_count && !listing.entry_count;
    if (request->json)
        cw_cli_print_json(&listing);
    else if (!no_match)
        cw_cli_print_table(request, &listing);
    const cw_cli_exit result = no_match ? report_no_match(request, &listing) : CW_CLI_DONE;
    cw_cli_listing_free(&listing);
    cw_cli_close(images, request->file_count);
    return result;
}
