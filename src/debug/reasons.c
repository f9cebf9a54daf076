#include "debug/reasons.h"

#include "module/symbol.h"

#include <string.h>

typedef struct cw_node_ranges node_ranges;

static cw_status add_node(node_ranges *to, cw_node id, const cw_access_list *accesses,
                          bool writes) {
    const size_t first = to->ends[id - 1];
    for (size_t i = 0; i < accesses->count; i++)
        if (cw_access_orders(&accesses->items[i]) &&
            cw_access_writes(&accesses->items[i]) == writes)
            CW_TRY(cw_vec_push(&to->ranges, accesses->items[i].range));
    if (to->ranges.count > first)
        to->ranges.count =
            first + cw_ranges_merge(to->ranges.items + first, to->ranges.count - first, 0);
    to->ends[id] = to->ranges.count;
    return CW_OK;
}

static cw_status gather(cw_evidence *evidence, cw_access_table *table) {
    const cw_program *program = evidence->program;
    CW_TRY(cw_access_table_init(table, program));
    for (cw_node id = 1; id <= program->nodes.count; id++) {
        table->entries.count = table->own_count = 0;
        if (!cw_node_is_inlined(cw_program_node(program, id)))
            CW_TRY(cw_access_table_list(table, id));
        CW_TRY(cw_vec_append(&evidence->own, table->entries.items, table->own_count));
        evidence->own_ends[id] = evidence->own.count;
        CW_TRY(add_node(&evidence->reads, id, &table->entries, false));
        CW_TRY(add_node(&evidence->writes, id, &table->entries, true));
    }
    return CW_OK;
}

cw_status cw_evidence_gather(cw_evidence *evidence, const cw_program *program) {
    evidence->program = program;
    evidence->own_ends = calloc(program->nodes.count + 1, sizeof(size_t));
    evidence->reads.ends = calloc(program->nodes.count + 1, sizeof(size_t));
    evidence->writes.ends = calloc(program->nodes.count + 1, sizeof(size_t));
    if (!evidence->own_ends || !evidence->reads.ends || !evidence->writes.ends)
        return cw_fail_memory();
    cw_access_table table = {.is_for_edges = true};
    const cw_status status = gather(evidence, &table);
    cw_access_table_free(&table);
    return status;
}

void cw_evidence_free(cw_evidence *evidence) {
    cw_vec_free(&evidence->reads.ranges);
    cw_vec_free(&evidence->writes.ranges);
    cw_vec_free(&evidence->own);
    free(evidence->own_ends);
    free(evidence->reads.ends);
    free(evidence->writes.ends);
}

/* The first entry of the nodes from `first` up to `end` that overlaps `range`, and has one of the
 * `routes`, which has a bit for each. */
static const cw_access *find_access(const cw_evidence *evidence, cw_node first, cw_node end,
                                    cw_range range, unsigned routes) {
    for (size_t i = evidence->own_ends[first - 1]; i < evidence->own_ends[end - 1]; i++) {
        const cw_access *access = &evidence->own.items[i];
        if (routes >> access->route & 1 && cw_ranges_overlap(access->range, range))
            return access;
    }
    return NULL;
}

static cw_label label_of_owner(const cw_access *access) {
    switch (access->owner) {
    case CW_OWNER_USAGE:
        return cw_label_buffer(access->of.usage);
    case CW_OWNER_VARIABLE:
        return cw_label_variable(access->of.variable);
    case CW_OWNER_LOCAL:
        return cw_label_memory(
            (cw_operand){.kind = CW_VALUE_GRAPH_BUFFER, .as.local = access->of.local});
    default:
        return cw_label_memory(
            (cw_operand){.kind = CW_VALUE_DEVICE, .as.bits = access->range.begin});
    }
}

static cw_label label_of_globals(const cw_access *globals, cw_range range) {
    const cw_variable *variable =
        globals ? cw_unit_variable_at(cw_access_unit(globals), range) : NULL;
    return variable ? cw_label_variable(variable) : (cw_label){"__device__ variables"};
}

/* If neither node names the memory, it is a unit's, or a constant node stored its address. */
static cw_label label_of(const cw_evidence *evidence, cw_node from, cw_node to, cw_range range) {
    const cw_program *program = evidence->program;
    const unsigned named = 1U << CW_VIA_OPERAND | 1U << CW_VIA_TARGET | 1U << CW_VIA_STORED |
                           1U << CW_VIA_EVENT | 1U << CW_VIA_POINTER | 1U << CW_VIA_RECOGNIZED;
    const cw_node to_end = cw_program_skip(program, to);
    const cw_access *access = find_access(evidence, to, to_end, range, named);
    if (!access)
        access = find_access(evidence, from, cw_program_skip(program, from), range, named);
    const cw_access *globals = find_access(evidence, to, to_end, range, 1U << CW_VIA_GLOBALS);
    if (!access && !globals)
        access = find_access(evidence, 1, (cw_node)program->nodes.count + 1, range, named);
    if (!access)
        return label_of_globals(globals, range);
    if (access->route == CW_VIA_EVENT)
        return (cw_label){"an event"};
    return access->given ? cw_label_memory(*access->given) : label_of_owner(access);
}

typedef struct inquiry {
    const cw_evidence *evidence;
    cw_node from;
    cw_node to;
    cw_reason *reasons;
    size_t count;
    size_t searches_left; /* naming a conflict takes a search */
} inquiry;

static void add_conflict(inquiry *q, const char *verb, cw_range shared) {
    const cw_reason reason = cw_ranges_overlap(shared, cw_all_memory)
                                 ? (cw_reason){.verb = "no .uses"}
                                 : (cw_reason){verb, label_of(q->evidence, q->from, q->to, shared)};
    for (size_t i = 0; i < q->count; i++)
        if (strcmp(q->reasons[i].object.text, reason.object.text) == 0)
            return;
    q->reasons[q->count++] = reason;
}

/* Each side skips to the first of its ranges that can meet the other's. */
static void add_conflicts(inquiry *q, const node_ranges *earlier, const node_ranges *later,
                          const char *verb) {
    size_t i = earlier->ends[q->from - 1];
    size_t k = later->ends[q->to - 1];
    const size_t i_end = earlier->ends[q->from];
    const size_t k_end = later->ends[q->to];
    while (i < i_end && k < k_end && q->searches_left && q->count < CW_MAX_REASONS) {
        const cw_range a = earlier->ranges.items[i];
        const cw_range b = later->ranges.items[k];
        const cw_range shared = {a.begin > b.begin ? a.begin : b.begin,
                                 a.end < b.end ? a.end : b.end};
        if (shared.begin < shared.end) {
            add_conflict(q, verb, shared);
            q->searches_left--;
        }
        const uint64_t next = (shared.begin > shared.end ? shared.begin : shared.end) + 1;
        i += cw_ranges_search(earlier->ranges.items + i, i_end - i, next);
        k += cw_ranges_search(later->ranges.items + k, k_end - k, next);
    }
}

size_t cw_edge_reasons(const cw_evidence *evidence, cw_node from, cw_node to,
                       cw_reason out[CW_MAX_REASONS]) {
    inquiry q = {.evidence = evidence, .from = from, .to = to, .reasons = out, .searches_left = 32};
    add_conflicts(&q, &evidence->writes, &evidence->reads, "reads");
    add_conflicts(&q, &evidence->writes, &evidence->writes, "also writes");
    add_conflicts(&q, &evidence->reads, &evidence->writes, "overwrites");
    if (!q.count)
        out[q.count++] =
            (cw_reason){.verb = evidence->program->in_order ? "CW_EXEC_IN_ORDER" : ".after"};
    return q.count;
}

cw_unidentified_cause cw_unidentified_cause_of(const cw_evidence *evidence, cw_node id) {
    for (size_t i = evidence->own_ends[id - 1]; i < evidence->own_ends[id]; i++)
        if (evidence->own.items[i].route == CW_VIA_UNIDENTIFIED)
            return evidence->own.items[i].index;
    return CW_UNIDENTIFIED_NONE;
}
