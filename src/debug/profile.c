#include "debug/profile.h"

#include "base/entry.h"
#include "debug/document.h"

#if CW_HAS_JANSSON
#include <jansson.h>
#endif

typedef struct profiled_node {
    const char *name;
    const char *kind_name;
} profiled_node;

struct cw_profile {
    cw_object object;
    const char *name; /* the graph's, or "" */
    profiled_node *nodes;
    cw_timing *spans; /* sorted by start, and the first starts at 0 */
    size_t span_count;
    size_t lost_count;
    uint64_t end;
    cw_arena arena;
};

static void destroy_profile(cw_object *object) {
    cw_arena_free(&((cw_profile *)object)->arena);
}

/* A node comes before the nodes inside it, even if the clock is too coarse to tell them apart. */
static int compare_spans(const void *a, const void *b) {
    const cw_timing *x = a;
    const cw_timing *y = b;
    return x->start != y->start ? cw_compare(x->start, y->start) : cw_compare(x->node, y->node);
}

static cw_status copy_nodes(cw_profile *profile, const cw_program *program) {
    profile->nodes = cw_arena_alloc(&profile->arena, program->nodes.count, sizeof *profile->nodes);
    if (!profile->nodes)
        return CW_E_NO_MEMORY;
    for (size_t i = 0; i < program->nodes.count; i++) {
        profile->nodes[i].kind_name = program->nodes.items[i]->type->name;
        profile->nodes[i].name = cw_arena_string(&profile->arena, program->nodes.items[i]->name);
        if (!profile->nodes[i].name)
            return CW_E_NO_MEMORY;
    }
    return CW_OK;
}

/* Spans are validated, because a kernel may have overwritten one and the clock can be set back. */
static cw_status copy_spans(cw_profile *profile, const cw_timing *spans, size_t count,
                            size_t node_count) {
    profile->spans = cw_arena_alloc(&profile->arena, count, sizeof *spans);
    if (!profile->spans)
        return CW_E_NO_MEMORY;
    for (const cw_timing *span = spans; span < spans + count; span++)
        if (span->node && span->node <= node_count && span->start <= span->end)
            profile->spans[profile->span_count++] = *span;
    qsort(profile->spans, profile->span_count, sizeof *spans, compare_spans);
    const uint64_t zero = profile->span_count ? profile->spans->start : 0;
    for (cw_timing *span = profile->spans; span < profile->spans + profile->span_count; span++) {
        span->start -= zero;
        span->end -= zero;
        profile->end = span->end > profile->end ? span->end : profile->end;
    }
    return CW_OK;
}

cw_status cw_profile_create(const cw_program *program, const char *name, const cw_timing *spans,
                            size_t span_count, size_t lost_count, cw_profile **out) {
    cw_profile *profile = cw_object_create(sizeof *profile, destroy_profile);
    if (!profile)
        return cw_fail_memory();
    profile->lost_count = lost_count;
    profile->name = cw_arena_string(&profile->arena, name ? name : "");
    cw_status status = profile->name ? copy_nodes(profile, program) : CW_E_NO_MEMORY;
    if (status == CW_OK)
        status = copy_spans(profile, spans, span_count, program->nodes.count);
    return CW_PUBLISH(status, profile, out);
}

cw_status cw_profile_note_fused(cw_profile *profile, cw_node id, const char *name) {
    profile->nodes[id - 1] =
        (profiled_node){cw_arena_string(&profile->arena, name), "fused kernel"};
    return profile->nodes[id - 1].name ? CW_OK : CW_E_NO_MEMORY;
}

cw_profile *cw_profile_retain(cw_profile *profile) {
    return cw_retain(profile);
}

cw_status cw_profile_release(cw_profile *profile) {
    CW_ENTER();
    cw_release(profile);
    return CW_OK;
}

static double seconds_of(uint64_t nanoseconds) {
    return (double)nanoseconds / 1e9;
}

cw_status cw_profile_get_info(const cw_profile *profile, cw_profile_info *info) {
    CW_ENTER();
    CW_REQUIRE(profile);
    const cw_profile_info ours = {.span_count = profile->span_count,
                                  .lost_count = profile->lost_count,
                                  .seconds = seconds_of(profile->end)};
    return cw_export(cw_profile_info, seconds, &ours, info);
}

cw_status cw_profile_get_span(const cw_profile *profile, size_t index, cw_span_info *info) {
    CW_ENTER();
    CW_REQUIRE(profile);
    if (index >= profile->span_count)
        return cw_fail(CW_E_INVALID, "there is no span %zu: the profile has %zu", index,
                       profile->span_count);
    const cw_timing *span = &profile->spans[index];
    const profiled_node *node = &profile->nodes[span->node - 1];
    const cw_span_info ours = {.name = node->name,
                               .kind_name = node->kind_name,
                               .start = seconds_of(span->start),
                               .end = seconds_of(span->end),
                               .node = (cw_node)span->node};
    return cw_export(cw_span_info, reserved, &ours, info);
}

/* ---- Writing a profile in the Trace Event format --------------------------------------------- */

#if CW_HAS_JANSSON
/* The format calls rows threads. A thread with the same number as its process is shown as
 * "main". */
enum { FIRST_THREAD = 2 };

/* When each row of the picture is next free. Spans in one row must not overlap. */
typedef CW_VEC(uint64_t) row_list;

static cw_status assign_row(row_list *rows, const cw_timing *span, size_t *out) {
    size_t row = 0;
    while (row < rows->count && rows->items[row] > span->start)
        row++;
    if (row == rows->count)
        CW_TRY(cw_vec_push(rows, 0));
    rows->items[row] = span->end;
    *out = row;
    return CW_OK;
}

static int append_json(const char *text, size_t length, void *document) {
    cw_document_append(document, text, length);
    return 0;
}

/* Takes over `event`, which is NULL if memory ran out. Events are written one at a time, since a
 * tree of them all would take ten times the memory of the text. */
static cw_status add_event(cw_document *out, const char *separator, json_t *event) {
    cw_document_print(out, "%s\n", separator);
    const bool failed = json_dump_callback(event, append_json, out, JSON_REAL_PRECISION(15)) != 0;
    json_decref(event);
    return failed ? cw_fail_memory() : CW_OK;
}

/* A user's name may be any bytes, and JSON has only UTF-8. */
static json_t *name_or(const char *name, const char *otherwise) {
    char printable[CW_MESSAGE_SIZE];
    cw_escape(printable, sizeof printable, *name ? name : otherwise);
    return json_string(printable);
}

static json_t *describe_span(const cw_profile *profile, const cw_timing *span, size_t row) {
    const profiled_node *node = &profile->nodes[span->node - 1];
    return json_pack("{ss si sI ss so sf sf s{sI}}", "ph", "X", "pid", 1, "tid",
                     (json_int_t)row + FIRST_THREAD, "cat", node->kind_name, "name",
                     name_or(node->name, node->kind_name), "ts", (double)span->start / 1e3, "dur",
                     (double)(span->end - span->start) / 1e3, "args", "node",
                     (json_int_t)span->node);
}

static cw_status add_events(cw_document *out, const cw_profile *profile, row_list *rows) {
    CW_TRY(add_event(out, "",
                     json_pack("{ss si ss s{so}}", "ph", "M", "pid", 1, "name", "process_name",
                               "args", "name", name_or(profile->name, "graph"))));
    for (const cw_timing *span = profile->spans; span < profile->spans + profile->span_count;
         span++) {
        size_t row;
        CW_TRY(assign_row(rows, span, &row));
        CW_TRY(add_event(out, ",", describe_span(profile, span, row)));
    }
    for (size_t row = 0; row < rows->count; row++)
        CW_TRY(add_event(out, ",",
                         json_pack("{ss si sI ss s{ss}}", "ph", "M", "pid", 1, "tid",
                                   (json_int_t)row + FIRST_THREAD, "name", "thread_name", "args",
                                   "name", "nodes")));
    return CW_OK;
}

static cw_status add_trace(cw_document *out, const cw_profile *profile) {
    row_list rows = {0};
    cw_document_print(out, "{\"displayTimeUnit\": \"ns\", \"traceEvents\": [");
    const cw_status status = add_events(out, profile, &rows);
    cw_document_print(out, "\n]}\n");
    cw_vec_free(&rows);
    return status;
}
#else
#define add_trace(out, profile) \
    cw_fail(CW_E_UNSUPPORTED, "writing a trace needs Jansson, and cuwright was built without it")
#endif

cw_status cw_profile_write_trace(const cw_profile *profile, const char *path) {
    CW_ENTER();
    CW_REQUIRE(profile);
    CW_REQUIRE(path);
    cw_document out = {0};
    return cw_document_save(&out, add_trace(&out, profile), path);
}
