/* A listing for people. The name is the last column, so nothing in it can push another aside. */
#include "listing.h"
#include "rows.h"
#include "shorten.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum { KIND_WIDTH = sizeof "constant" - 1, DEFAULT_COLUMNS = 120 };

typedef struct table {
    const cw_cli_request *request;
    int size_width;
    int indent;  /* of the names */
    size_t room; /* for a name */
    cw_cli_tally shown;
    size_t shortened;
} table;

static size_t line_width(void) {
    const char *setting = getenv("COLUMNS");
    const long columns = setting ? strtol(setting, NULL, 10) : 0;
    if (columns > 0)
        return (size_t)columns;
    struct winsize window;
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col)
        return window.ws_col;
    return DEFAULT_COLUMNS;
}

static size_t param_bytes(const cw_kernel_info *kernel) {
    if (!kernel->param_count)
        return 0;
    const cw_param last = kernel->params[kernel->param_count - 1];
    return (size_t)last.offset + last.size;
}

/* One width for all units. No kernel's parameters need more digits than the heading has letters. */
static table lay_out(const cw_cli_request *request, const cw_cli_listing *listing) {
    size_t largest = 0;
    for (size_t u = 0; u < listing->entry_count; u++)
        for (size_t i = 0; i < listing->entries[u].variable_count; i++)
            if (listing->entries[u].variables[i].size > largest)
                largest = listing->entries[u].variables[i].size;
    table out = {.request = request, .size_width = snprintf(NULL, 0, "%zu", largest)};
    if (out.size_width < (int)strlen("BYTES"))
        out.size_width = (int)strlen("BYTES");
    out.indent = 2 + KIND_WIDTH + 1 + out.size_width + 2;
    const size_t columns = line_width();
    out.room = columns > (size_t)out.indent ? columns - (size_t)out.indent : 0;
    return out;
}

/* A character has at most 4 bytes, so the longest names need no measuring. */
static bool fits(const char *name, size_t room) {
    const size_t length = strlen(name);
    return length / 4 <= room && cw_cli_width(name, length) <= room;
}

/* It still shows how it differs from the other rows, and what the filters found in it. */
static void print_shortened(table *in, const cw_cli_row *row) {
    bool *needed = cw_cli_alloc(row->length + 1, sizeof *needed);
    cw_cli_flag_differences(row, needed);
    for (size_t i = 0; i < in->request->filter_count; i++) {
        const char *found = cw_cli_find(row->brief, in->request->filters[i]);
        if (found)
            memset(needed + (found - row->brief), true, strlen(in->request->filters[i]));
    }
    char *name = cw_cli_shorten(row->brief, needed, in->room);
    if (strstr(name, "...")) {
        puts(cw_cli_plain(name));
        in->shortened++;
    } else if (strcmp(row->brief, row->name) != 0) {
        printf("%s ...\n", cw_cli_plain(name)); /* only namespaces are gone */
        in->shortened++;
    } else {
        puts(cw_cli_plain(row->name));
    }
    free(name);
    free(needed);
}

static void print_row(table *in, const char *kind, size_t size, const cw_cli_row *row,
                      const char *symbol) {
    printf("  %-*s %*zu  ", KIND_WIDTH, kind, in->size_width, size);
    if (in->request->full || fits(row->name, in->room))
        puts(cw_cli_plain(row->name));
    else
        print_shortened(in, row);
    if (in->request->full && strcmp(row->name, symbol) != 0)
        printf("%*s  symbol %s\n", in->indent, "", cw_cli_plain(symbol));
}

static void print_params(const table *in, const cw_kernel_info *kernel) {
    printf("%*s  params", in->indent, "");
    for (size_t i = 0; i < kernel->param_count; i++)
        printf("%s %" PRIu32 " at %" PRIu32, i ? "," : "", kernel->params[i].size,
               kernel->params[i].offset);
    printf("\n");
}

static void print_kernels(table *in, const cw_cli_entry *of) {
    cw_cli_row *rows = cw_cli_alloc(of->kernel_count, sizeof *rows);
    for (size_t i = 0; i < of->kernel_count; i++)
        rows[i] = (cw_cli_row){.name = of->kernels[i].signature, .index = i};
    cw_cli_arrange_rows(rows, of->kernel_count);
    for (size_t i = 0; i < of->kernel_count; i++) {
        const cw_kernel_info *kernel = &of->kernels[rows[i].index];
        print_row(in, "kernel", param_bytes(kernel), &rows[i], kernel->symbol);
        if (in->request->full && kernel->param_count)
            print_params(in, kernel);
    }
    cw_cli_free_rows(rows, of->kernel_count);
}

static void print_variables(table *in, const cw_cli_entry *of) {
    cw_cli_row *rows = cw_cli_alloc(of->variable_count, sizeof *rows);
    for (size_t i = 0; i < of->variable_count; i++)
        rows[i] = (cw_cli_row){.name = of->variables[i].name, .index = i};
    cw_cli_arrange_rows(rows, of->variable_count);
    for (size_t i = 0; i < of->variable_count; i++) {
        const cw_variable_info *variable = &of->variables[rows[i].index];
        print_row(in, cw_cli_space(variable->space), variable->size, &rows[i], variable->symbol);
    }
    cw_cli_free_rows(rows, of->variable_count);
}

static bool is_empty(const cw_cli_entry *entry) {
    return !entry->kernel_count && !entry->variable_count;
}

/* Whether two units would be shown alike. A device link can leave hundreds that are. */
static bool are_alike(const cw_cli_entry *a, const cw_cli_entry *b) {
    bool alike =
        is_empty(a) && is_empty(b) && a->image == b->image &&
        a->info.relocatable == b->info.relocatable && a->info.target == b->info.target &&
        a->info.target_count == b->info.target_count &&
        strcmp(a->info.source ? a->info.source : "", b->info.source ? b->info.source : "") == 0;
    for (size_t i = 0; alike && i < a->info.target_count; i++)
        alike = strcmp(cw_cli_target(a->image, a->in_image, i),
                       cw_cli_target(b->image, b->in_image, i)) == 0;
    return alike;
}

/* It stands for `count` units in a row. */
static void print_unit(table *in, const cw_cli_entry *of, size_t count) {
    if (count == 1)
        printf("unit %zu: ", of->index);
    else
        printf("units %zu to %zu: ", of->index, of->index + count - 1);
    printf("%s", cw_cli_plain(of->file));
    if (of->info.source)
        printf(" (%s)", cw_cli_plain(of->info.source));
    printf("%s\n  targets ", of->info.relocatable ? ", relocatable" : "");
    for (size_t i = 0; i < of->info.target_count; i++)
        printf(i == of->info.target ? " [%s]" : " %s", cw_cli_target(of->image, of->in_image, i));
    printf("%s\n", of->target ? "" : " (none is used)");
    if (!is_empty(of))
        printf("  %-*s %*s  NAME\n", KIND_WIDTH, "KIND", in->size_width, "BYTES");
    print_kernels(in, of);
    print_variables(in, of);
    printf("\n");
    in->shown.units += count;
    in->shown.kernels += of->kernel_count;
    in->shown.variables += of->variable_count;
}

static void print_count(size_t shown, size_t all, const char *noun, const char *after) {
    if (shown != all)
        printf("%zu of ", shown);
    printf("%zu %s%s%s", all, noun, cw_cli_plural(all), after);
}

void cw_cli_print_table(const cw_cli_request *request, const cw_cli_listing *listing) {
    table out = lay_out(request, listing);
    for (size_t first = 0, end; first < listing->entry_count; first = end) {
        const cw_cli_entry *entry = &listing->entries[first];
        end = first + 1;
        while (end < listing->entry_count && are_alike(entry, &listing->entries[end]))
            end++;
        print_unit(&out, entry, end - first);
    }
    print_count(out.shown.kernels, listing->all.kernels, "kernel", " and ");
    print_count(out.shown.variables, listing->all.variables, "variable", " in ");
    print_count(out.shown.units, listing->all.units, "unit", ".\n");
    if (out.shortened)
        printf("%zu %s shortened with \"...\"; --full shows whole names.\n", out.shortened,
               out.shortened == 1 ? "name is" : "names are");
}
