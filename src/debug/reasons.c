#include "debug/reasons.h"

#include "module/symbol.h"

#include <string.h>

typedef struct cw_footing footing;

static cw_status add_node(footing *to, cw_node id, const cw_access_walk *walk, bool writes) {
    const size_t first = to->ends[id - 1];
    for (size_t i = 0; i < walk->accesses.count; i++)
        if (walk->accesses.items[i].writes == writes)
            CW_TRY(cw_vec_push(&to->ranges, walk->accesses.items[i].range));
    if (to->ranges.count > first)
        to->ranges.count =
            first + cw_ranges_merge(to->ranges.items + first, to->ranges.count - first, 0);
    to->ends[id] = to->ranges.count;
    return CW_OK;
}

static cw_status gather(cw_evidence *evidence, cw_access_walk *walk) {
    const cw_program *program = evidence->program;
    CW_TRY(cw_access_begin(walk, program));
    for (cw_node id = 1; id <= program->nodes.count; id++) {
        walk->accesses.count = 0;
        if (!cw_node_is_inlined(cw_program_node(program, id)))
            CW_TRY(cw_access_next(walk, id));
        CW_TRY(add_node(&evidence->reads, id, walk, false));
        CW_TRY(add_node(&evidence->writes, id, walk, true));
    }
    return CW_OK;
}

cw_status cw_evidence_gather(cw_evidence *evidence, const cw_program *program) {
    evidence->program = program;
    evidence->reads.ends = calloc(program->nodes.count + 1, sizeof(size_t));
    evidence->writes.ends = calloc(program->nodes.count + 1, sizeof(size_t));
    if (!evidence->reads.ends || !evidence->writes.ends)
        return cw_fail_memory();
    cw_access_walk walk = {0};
    const cw_status status = gather(evidence, &walk);
    cw_access_end(&walk);
    return status;
}

void cw_evidence_free(cw_evidence *evidence) {
    cw_vec_free(&evidence->reads.ranges);
    cw_vec_free(&evidence->writes.ranges);
    free(evidence->reads.ends);
    free(evidence->writes.ends);
}

static bool label_by_node(const cw_program *program, const cw_graph_node *node, cw_range range,
                          cw_label *out) {
    const cw_operand *operand = cw_node_find_memory(program, node, range, NULL);
    if (operand) {
        *out = cw_label_memory(*operand);
        return true;
    }
    for (size_t i = 0; node->type == &cw_constant_node && i < node->as.constant.symbol->count;
         i++) {
        if (cw_ranges_overlap(cw_constant_node_range(node, i), range)) {
            *out = cw_label_variable(cw_symbol_copy(node->as.constant.symbol, i));
            return true;
        }
    }
    return false;
}

static bool label_by_nodes(const cw_program *program, cw_node first, cw_node end, cw_range range,
                           cw_label *out) {
    for (cw_node id = first; id < end; id++)
        if (label_by_node(program, cw_program_node(program, id), range, out))
            return true;
    return false;
}

static bool is_of_unit(const cw_program *program, cw_node holder, cw_range range) {
    for (cw_node id = holder; id < cw_program_skip(program, holder); id++) {
        const cw_graph_node *node = cw_program_node(program, id);
        const cw_unit *unit =
            node->type == &cw_kernel_node ? cw_kernel_node_function(node)->unit : NULL;
        for (size_t i = 0; unit && i < unit->globals.count; i++)
            if (cw_ranges_overlap(unit->globals.items[i], range))
                return true;
    }
    return false;
}

/* If neither node names it, it is a unit's, or a constant node stored its address. */
static cw_label label_of(const cw_program *program, cw_node from, cw_node to, cw_range range) {
    cw_label label;
    if (label_by_nodes(program, to, cw_program_skip(program, to), range, &label) ||
        label_by_nodes(program, from, cw_program_skip(program, from), range, &label))
        return label;
    if (is_of_unit(program, to, range))
        return (cw_label){"__device__ variables"};
    return label_by_nodes(program, 1, (cw_node)program->nodes.count + 1, range, &label)
               ? label
               : (cw_label){"an event"};
}

typedef struct inquiry {
    const cw_evidence *evidence;
    cw_node from;
    cw_node to;
    cw_reason *reasons;
    size_t count;
    size_t patience; /* how many more conflicts to name, since that takes a search */
} inquiry;

static void add_conflict(inquiry *q, const char *verb, cw_range shared) {
    const cw_reason reason =
        cw_ranges_overlap(shared, cw_everything)
            ? (cw_reason){.verb = "no .uses"}
            : (cw_reason){verb, label_of(q->evidence->program, q->from, q->to, shared)};
    for (size_t i = 0; i < q->count; i++)
        if (strcmp(q->reasons[i].object.text, reason.object.text) == 0)
            return;
    q->reasons[q->count++] = reason;
}

/* Each side skips to the first of its ranges that can meet the other's. */
static void add_conflicts(inquiry *q, const footing *earlier, const footing *later,
                          const char *verb) {
    size_t i = earlier->ends[q->from - 1];
    size_t k = later->ends[q->to - 1];
    const size_t i_end = earlier->ends[q->from];
    const size_t k_end = later->ends[q->to];
    while (i < i_end && k < k_end && q->patience && q->count < CW_MOST_REASONS) {
        const cw_range a = earlier->ranges.items[i];
        const cw_range b = later->ranges.items[k];
        const cw_range shared = {a.begin > b.begin ? a.begin : b.begin,
                                 a.end < b.end ? a.end : b.end};
        if (shared.begin < shared.end) {
            add_conflict(q, verb, shared);
            q->patience--;
        }
        const uint64_t next = (shared.begin > shared.end ? shared.begin : shared.end) + 1;
        i += cw_ranges_search(earlier->ranges.items + i, i_end - i, next);
        k += cw_ranges_search(later->ranges.items + k, k_end - k, next);
    }
}

size_t cw_edge_reasons(const cw_evidence *evidence, cw_node from, cw_node to,
                       cw_reason out[CW_MOST_REASONS]) {
    inquiry q = {.evidence = evidence, .from = from, .to = to, .reasons = out, .patience = 32};
    add_conflicts(&q, &evidence->writes, &evidence->reads, "reads");
    add_conflicts(&q, &evidence->writes, &evidence->writes, "also writes");
    add_conflicts(&q, &evidence->reads, &evidence->writes, "overwrites");
    if (!q.count)
        out[q.count++] = (cw_reason){.verb = ".after"};
    return q.count;
}
