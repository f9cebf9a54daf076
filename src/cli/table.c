/* The listing as a table. The name is the last column, so a long one cannot displace another. */
#include "cli.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

/* ---- Sorting the rows, and finding where each name differs from the others ------------------- */

/* The common prefix of two sorted names is the shortest one among the neighbours between them. So
 * the offsets at which a name differs from the others are the successive minima of those lengths,
 * walking away from it. */

typedef struct table_row {
    const char *name;
    size_t index;  /* of the kernel or variable, before sorting */
    size_t length; /* of `name` */

    /* For the row above, and then the row below: the length of the prefix that `name` shares with
     * it, and the next row in that direction whose shared prefix is shorter. */
    struct {
        size_t shared;
        const struct table_row *next;
    } sides[2];
} table_row;

enum { ABOVE, BELOW };

/* Instances of a template share hundreds of bytes, so this compares in blocks. */
static size_t shared_length(const table_row *a, const table_row *b) {
    enum { BLOCK = 16 };
    const size_t most = a->length < b->length ? a->length : b->length;
    size_t shared = 0;
    while (shared + BLOCK <= most && memcmp(a->name + shared, b->name + shared, BLOCK) == 0)
        shared += BLOCK;
    while (shared < most && a->name[shared] == b->name[shared])
        shared++;
    return shared;
}

static int compare_rows(const void *left, const void *right) {
    const table_row *a = left;
    const table_row *b = right;
    size_t from = shared_length(a, b);
    while (from && a->name[from - 1] >= '0' && a->name[from - 1] <= '9')
        from--;
    const int order = strverscmp(a->name + from, b->name + from);
    return order ? order : (a->index > b->index) - (a->index < b->index);
}

static void link_side(table_row *row, const table_row *neighbour, int side, size_t shared) {
    while (neighbour && neighbour->sides[side].shared >= shared)
        neighbour = neighbour->sides[side].next;
    row->sides[side].shared = shared;
    row->sides[side].next = neighbour;
}

/* Takes rows with a name, its length and an index. Sorts them by name, with numbers compared by
 * value, and fills in the rest. */
static void sort_rows(table_row *rows, size_t count) {
    qsort(rows, count, sizeof *rows, compare_rows);
    for (size_t i = 1; i < count; i++)
        link_side(&rows[i], &rows[i - 1], ABOVE, shared_length(&rows[i], &rows[i - 1]));
    for (size_t i = count; i-- > 1;)
        link_side(&rows[i - 1], &rows[i], BELOW, rows[i].sides[ABOVE].shared);
}

/* Flags each byte at which another row's `name` first differs from this one's. `flags` has room
 * for `name` and its NUL. */
static void flag_differences(const table_row *row, bool *flags) {
    for (int side = ABOVE; side <= BELOW; side++)
        for (const table_row *at = row; at; at = at->sides[side].next)
            flags[at->sides[side].shared] = true;
}

/* ---- Printing -------------------------------------------------------------------------------- */

enum { KIND_WIDTH = sizeof "constant" - 1, DEFAULT_COLUMNS = 120 };

typedef struct table {
    const cw_cli_request *request;
    const cw_cli_item *items; /* the listing's */
    const table_row **row_of; /* each of them */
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

/* All units share one column width. */
static table lay_out(const cw_cli_request *request, const cw_cli_listing *listing) {
    size_t largest = 0;
    for (size_t u = 0; u < listing->entry_count; u++)
        for (size_t i = 0; i < listing->entries[u].item_count; i++)
            if (listing->entries[u].items[i].size > largest)
                largest = listing->entries[u].items[i].size;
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

/* Returns whether the name got any shorter. An escaped byte takes several columns, so this may need
 * a few rounds. */
static bool print_within(const char *name, const bool *keep, size_t room) {
    const size_t size = strlen(name) + 1;
    char *text = cw_cli_alloc(size, 1);
    size_t length = room + 1;
    for (size_t width = SIZE_MAX; length && length <= width && (!*text || !fits(text, room));) {
        width = length - 1;
        length = cw_name_shorten(name, keep, width, text, size);
    }
    puts(cw_cli_plain(text));
    free(text);
    return length + 1 < size;
}

/* The shortened name still shows how it differs from the other rows, and what the filters
 * matched. */
static void print_shortened(table *t, const table_row *row) {
    bool *keep = cw_cli_alloc(row->length + 1, sizeof *keep);
    flag_differences(row, keep);
    for (size_t i = 0; i < t->request->filters.count; i++) {
        const char *found = strcasestr(row->name, t->request->filters.items[i]);
        if (found)
            memset(keep + (found - row->name), true, strlen(t->request->filters.items[i]));
    }
    t->shortened += print_within(row->name, keep, t->room);
    free(keep);
}

static void print_params(const table *t, const cw_cli_item *kernel) {
    printf("%*s  params", t->indent, "");
    for (size_t i = 0; i < kernel->param_count; i++)
        printf("%s %" PRIu32 " at %" PRIu32, i ? "," : "", kernel->params[i].size,
               kernel->params[i].offset);
    printf("\n");
}

static void print_row(table *t, const cw_cli_item *item, const table_row *row) {
    printf("  %-*s %*zu  ", KIND_WIDTH, item->kind, t->size_width, item->size);
    if (t->request->full || fits(row->name, t->room))
        puts(cw_cli_plain(row->name));
    else
        print_shortened(t, row);
    if (t->request->full && strcmp(row->name, item->symbol) != 0)
        printf("%*s  symbol %s\n", t->indent, "", cw_cli_plain(item->symbol));
    if (t->request->full && item->param_count)
        print_params(t, item);
}

/* A number that is not used as an address has nothing to show. */
static const char *access_of(cw_param_info param) {
    static const char *const words[] = {
        [0] = "unused",
        [CW_PARAM_READ] = "read",
        [CW_PARAM_WRITTEN] = "written",
        [CW_PARAM_READ | CW_PARAM_WRITTEN] = "read, written",
        [CW_PARAM_ACCESS_UNKNOWN] = "unknown",
        [CW_PARAM_ACCESS_UNKNOWN | CW_PARAM_READ] = "at least read",
        [CW_PARAM_ACCESS_UNKNOWN | CW_PARAM_WRITTEN] = "at least written",
        [CW_PARAM_ACCESS_UNKNOWN | CW_PARAM_READ | CW_PARAM_WRITTEN] = "read, written",
    };
    const bool is_address = param.access & (CW_PARAM_READ | CW_PARAM_WRITTEN) ||
                            param.kind == CW_PARAM_POINTER ||
                            (param.access && param.kind != CW_PARAM_INTEGER);
    return is_address ? words[param.access] : "-";
}

static void print_type(table *t, const char *type, size_t room) {
    if (t->request->full || fits(type, room))
        puts(cw_cli_plain(type));
    else
        (void)print_within(type, NULL, room);
}

/* For a parameter whose type the symbol does not give. */
static void print_kind(uint32_t kind, uint32_t size) {
    const bool is_known = kind != CW_PARAM_UNKNOWN;
    printf("(%s%s%" PRIu32 " byte%s)\n", is_known ? cw_cli_param_kind(kind) : "",
           is_known ? ", " : "", size, cw_cli_plural(size));
}

static void print_analysis(table *t, const cw_cli_entry *entry, const cw_cli_item *kernel) {
    enum { ACCESS_WIDTH = sizeof "at least written" - 1, TYPE_COLUMN = 3 + 2 + ACCESS_WIDTH + 2 };
    for (size_t i = 0; i < kernel->param_count; i++) {
        const cw_param_info param = cw_cli_param(entry->image, entry->in_image, kernel->index, i);
        printf("%*s%3zu  %-*s  ", t->indent, "", i, ACCESS_WIDTH, access_of(param));
        if (param.type)
            print_type(t, param.type, t->room > TYPE_COLUMN ? t->room - TYPE_COLUMN : 0);
        else
            print_kind(param.kind, kernel->params[i].size);
    }
    const cw_analysis_info analysis = cw_cli_analysis(entry->image, entry->in_image, kernel->index);
    if (analysis.incomplete)
        printf("%*s  analysis incomplete: %s\n", t->indent, "", cw_cli_plain(analysis.incomplete));
    if (analysis.unidentified)
        printf("%*s  %s: %s\n", t->indent, "",
               analysis.identifiable ? "needs a texture, surface or derived value"
                                     : "cannot run concurrently with other nodes",
               analysis.unidentified_reason);
}

/* Sorts every name in the listing, so that a shortened one differs from all the others, even those
 * in other units or that a filter hides. */
static table_row *sort_listing(const cw_cli_listing *listing) {
    table_row *rows = cw_cli_alloc(listing->item_count, sizeof *rows);
    for (size_t i = 0; i < listing->item_count; i++)
        rows[i] = (table_row){.name = listing->items[i].signature,
                              .length = strlen(listing->items[i].signature),
                              .index = i};
    sort_rows(rows, listing->item_count);
    return rows;
}

static int compare_places(const void *left, const void *right) {
    const table_row *a = *(const table_row *const *)left;
    const table_row *b = *(const table_row *const *)right;
    return (a > b) - (a < b);
}

static void print_items(table *t, const cw_cli_entry *entry, const cw_cli_item *items,
                        size_t count) {
    const table_row **rows = cw_cli_alloc(count, sizeof *rows);
    for (size_t i = 0; i < count; i++)
        rows[i] = t->row_of[&items[i] - t->items];
    qsort(rows, count, sizeof *rows, compare_places);
    for (size_t i = 0; i < count; i++) {
        const cw_cli_item *item = &t->items[rows[i]->index];
        print_row(t, item, rows[i]);
        if (t->request->access && item < entry->items + entry->kernel_count)
            print_analysis(t, entry, item);
    }
    free(rows);
}

/* Whether two units would be printed alike. A device link can leave hundreds of such units. */
static bool are_alike(const cw_cli_entry *a, const cw_cli_entry *b) {
    bool alike =
        !a->item_count && !b->item_count && a->image == b->image &&
        a->info.relocatable == b->info.relocatable && a->info.target == b->info.target &&
        a->info.target_count == b->info.target_count &&
        strcmp(a->info.source ? a->info.source : "", b->info.source ? b->info.source : "") == 0;
    for (size_t i = 0; alike && i < a->info.target_count; i++)
        alike = strcmp(cw_cli_target(a->image, a->in_image, i),
                       cw_cli_target(b->image, b->in_image, i)) == 0;
    return alike;
}

/* `entry` stands for `count` consecutive units. */
static void print_unit(table *t, const cw_cli_entry *entry, size_t count) {
    if (count == 1)
        printf("unit %zu: ", entry->index);
    else
        printf("units %zu to %zu: ", entry->index, entry->index + count - 1);
    printf("%s", cw_cli_plain(entry->file));
    if (entry->info.source)
        printf(" (%s)", cw_cli_plain(entry->info.source));
    printf("%s\n  targets ", entry->info.relocatable ? ", relocatable" : "");
    for (size_t i = 0; i < entry->info.target_count; i++)
        printf(i == entry->info.target ? " [%s]" : " %s",
               cw_cli_target(entry->image, entry->in_image, i));
    printf("%s\n", entry->target ? "" : " (none is used)");
    if (entry->item_count)
        printf("  %-*s %*s  NAME\n", KIND_WIDTH, "KIND", t->size_width, "BYTES");
    const size_t variable_count = entry->item_count - entry->kernel_count;
    print_items(t, entry, entry->items, entry->kernel_count);
    print_items(t, entry, entry->items + entry->kernel_count, variable_count);
    printf("\n");
    t->shown.units += count;
    t->shown.kernels += entry->kernel_count;
    t->shown.variables += variable_count;
}

static void print_count(size_t shown, size_t all, const char *noun, const char *after) {
    if (shown != all)
        printf("%zu of ", shown);
    printf("%zu %s%s%s", all, noun, cw_cli_plural(all), after);
}

void cw_cli_print_table(const cw_cli_request *request, const cw_cli_listing *listing) {
    table out = lay_out(request, listing);
    table_row *rows = sort_listing(listing);
    out.items = listing->items;
    out.row_of = cw_cli_alloc(listing->item_count, sizeof *out.row_of);
    for (size_t i = 0; i < listing->item_count; i++)
        out.row_of[rows[i].index] = &rows[i];
    for (size_t first = 0, end; first < listing->entry_count; first = end) {
        const cw_cli_entry *entry = &listing->entries[first];
        end = first + 1;
        while (end < listing->entry_count && are_alike(entry, &listing->entries[end]))
            end++;
        print_unit(&out, entry, end - first);
    }
    free(out.row_of);
    free(rows);
    print_count(out.shown.kernels, listing->all.kernels, "kernel", " and ");
    print_count(out.shown.variables, listing->all.variables, "variable", " in ");
    print_count(out.shown.units, listing->all.units, "unit", ".\n");
    if (out.shortened)
        printf("%zu %s shortened with \"...\"; --full shows whole names.\n", out.shortened,
               out.shortened == 1 ? "name is" : "names are");
    if (listing->kernel_count && !request->access)
        printf(
            "Over %d kernels are listed, so their parameters are not; use --filter or --access.\n",
            CW_CLI_MOST_ANALYSED);
}
