#include "view/reasons.h"

#include "module/symbol.h"

#include <string.h>

static cw_status gather(cw_evidence *evidence, cw_access_walk *walk) {
    const cw_program *program = evidence->program;
    CW_TRY(cw_access_begin(walk, program));
    for (cw_node id = 1; id <= program->nodes.count; id++) {
        if (!cw_node_is_open(cw_program_node(program, id))) {
            CW_TRY(cw_access_next(walk, id));
            CW_TRY(cw_vec_append(&evidence->touches, walk->touches.items, walk->touches.count));
        }
        evidence->ends[id] = evidence->touches.count;
    }
    return CW_OK;
}

cw_status cw_evidence_gather(cw_evidence *evidence, const cw_program *program) {
    evidence->program = program;
    evidence->ends = calloc(program->nodes.count + 1, sizeof *evidence->ends);
    if (!evidence->ends)
        return cw_fail_memory();
    cw_access_walk walk = {0};
    const cw_status status = gather(evidence, &walk);
    cw_access_end(&walk);
    return status;
}

void cw_evidence_free(cw_evidence *evidence) {
    cw_vec_free(&evidence->touches);
    free(evidence->ends);
}

static bool label_by_node(const cw_program *program, const cw_graph_node *node, cw_range range,
                          cw_label *out) {
    for (size_t i = 0; i < node->operand_count; i++) {
        const cw_operand memory = cw_program_operand(program, node, i);
        if (cw_kind_is_memory(memory.kind) && cw_ranges_overlap(cw_operand_range(memory), range)) {
            *out = cw_label_memory(node->operands[i]);
            return true;
        }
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

static void add_conflicts(inquiry *q, bool earlier_writes, bool later_writes, const char *verb) {
    const cw_touch *touches = q->evidence->touches.items;
    const size_t *ends = q->evidence->ends;
    for (size_t i = ends[q->from - 1]; i < ends[q->from]; i++) {
        for (size_t k = ends[q->to - 1]; touches[i].writes == earlier_writes && k < ends[q->to];
             k++) {
            const cw_range a = touches[i].range;
            const cw_range b = touches[k].range;
            if (q->count < CW_MOST_REASONS && touches[k].writes == later_writes &&
                cw_ranges_overlap(a, b))
                add_conflict(q, verb,
                             (cw_range){a.begin > b.begin ? a.begin : b.begin,
                                        a.end < b.end ? a.end : b.end});
        }
    }
}

size_t cw_edge_reasons(const cw_evidence *evidence, cw_node from, cw_node to,
                       cw_reason out[CW_MOST_REASONS]) {
    inquiry q = {.evidence = evidence, .from = from, .to = to, .reasons = out};
    add_conflicts(&q, true, false, "reads");
    add_conflicts(&q, true, true, "also writes");
    add_conflicts(&q, false, true, "overwrites");
    if (!q.count)
        out[q.count++] = (cw_reason){.verb = ".after"};
    return q.count;
}
