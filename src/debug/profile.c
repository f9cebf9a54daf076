#include "debug/profile.h"

#include "base/entry.h"

static void destroy_profile(cw_object *object) {
    cw_arena_free(&((cw_profile *)object)->arena);
}

/* A node that holds others comes before them, even where the clock is too coarse to tell. */
static int compare_spans(const void *a, const void *b) {
    const cw_timing *x = a;
    const cw_timing *y = b;
    return x->start != y->start ? cw_compare(x->start, y->start) : cw_compare(x->node, y->node);
}

static cw_status copy_text(cw_profile *profile, const char *text, const char **out) {
    *out = cw_arena_string(&profile->arena, text);
    return *out ? CW_OK : CW_E_NO_MEMORY;
}

static cw_status copy_nodes(cw_profile *profile, const cw_program *program) {
    profile->nodes = cw_arena_alloc(&profile->arena, program->nodes.count, sizeof *profile->nodes);
    if (!profile->nodes)
        return CW_E_NO_MEMORY;
    for (size_t i = 0; i < program->nodes.count; i++) {
        profile->nodes[i].kind_name = program->nodes.items[i]->type->name;
        CW_TRY(copy_text(profile, program->nodes.items[i]->name, &profile->nodes[i].name));
    }
    return CW_OK;
}

/* A kernel may have written over a span, and the clock can be set back. */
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
    cw_status status = copy_text(profile, name ? name : "", &profile->name);
    if (status == CW_OK)
        status = copy_nodes(profile, program);
    if (status == CW_OK)
        status = copy_spans(profile, spans, span_count, program->nodes.count);
    return CW_PUBLISH(status, profile, out);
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
    const cw_profiled_node *node = &profile->nodes[span->node - 1];
    const cw_span_info ours = {.name = node->name,
                               .kind_name = node->kind_name,
                               .start = seconds_of(span->start),
                               .end = seconds_of(span->end),
                               .node = (cw_node)span->node};
    return cw_export(cw_span_info, reserved, &ours, info);
}
