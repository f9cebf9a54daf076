/* A profile in the Trace Event format. */
#include "base/entry.h"
#include "debug/document.h"
#include "debug/profile.h"

/* Rows are threads to the format. One with the number of its process would be called main. */
enum { FIRST_THREAD = 2 };

/* When each row of the picture is next free. Spans in one row must not overlap. */
typedef CW_VEC(uint64_t) row_list;

static cw_status take_row(row_list *rows, const cw_timing *span, size_t *out) {
    size_t row = 0;
    while (row < rows->count && rows->items[row] > span->start)
        row++;
    if (row == rows->count)
        CW_TRY(cw_vec_push(rows, 0));
    rows->items[row] = span->end;
    *out = row;
    return CW_OK;
}

/* Not with %f, which follows the program's locale. */
static void add_microseconds(cw_document *out, const char *key, uint64_t nanoseconds) {
    cw_document_print(out, ", \"%s\": %" PRIu64 ".%03" PRIu64, key, nanoseconds / 1000,
                      nanoseconds % 1000);
}

static cw_status add_spans(cw_document *out, const cw_profile *profile, row_list *rows) {
    for (const cw_timing *span = profile->spans; span < profile->spans + profile->span_count;
         span++) {
        const cw_profiled_node *node = &profile->nodes[span->node - 1];
        size_t row;
        CW_TRY(take_row(rows, span, &row));
        cw_document_print(
            out, ",\n{\"ph\": \"X\", \"pid\": 1, \"tid\": %zu, \"cat\": \"%s\", \"name\": \"",
            row + FIRST_THREAD, node->kind_name);
        cw_document_add_json(out, *node->name ? node->name : node->kind_name);
        cw_document_print(out, "\"");
        add_microseconds(out, "ts", span->start);
        add_microseconds(out, "dur", span->end - span->start);
        cw_document_print(out, ", \"args\": {\"node\": %" PRIu64 "}}", span->node);
    }
    for (size_t row = 0; row < rows->count; row++)
        cw_document_print(out,
                          ",\n{\"ph\": \"M\", \"pid\": 1, \"tid\": %zu, \"name\": \"thread_name\", "
                          "\"args\": {\"name\": \"nodes\"}}",
                          row + FIRST_THREAD);
    return CW_OK;
}

cw_status cw_profile_write_trace(const cw_profile *profile, const char *path) {
    CW_ENTER();
    CW_REQUIRE(profile);
    CW_REQUIRE(path);
    cw_document out = {0};
    row_list rows = {0};
    cw_document_print(
        &out, "{\"displayTimeUnit\": \"ns\", \"traceEvents\": [\n"
              "{\"ph\": \"M\", \"pid\": 1, \"name\": \"process_name\", \"args\": {\"name\": \"");
    cw_document_add_json(&out, *profile->name ? profile->name : "graph");
    cw_document_print(&out, "\"}}");
    const cw_status status = add_spans(&out, profile, &rows);
    cw_document_print(&out, "\n]}\n");
    cw_vec_free(&rows);
    return cw_document_save(&out, status, path);
}
