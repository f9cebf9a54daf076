/* What a checked launch says of a node that went wrong. */
#include "debug/checked_regions.h"
#include "graph/label.h"

/* By the name that the node has for it, if `given` is not NULL. */
static void append_site(const cw_graph_node *node, const cw_operand *given,
                        const cw_checked_memory *site) {
    if (given)
        cw_error_append("%s (%s)", cw_label_memory(*given).text,
                        cw_label_field(node, (size_t)(given - node->operands)).text);
    else
        cw_error_append("%s", (site->variable ? cw_label_variable(site->variable)
                                              : cw_label_memory(site->memory))
                                  .text);
}

static void explain_overrun(const cw_program *program, const cw_graph_node *node,
                            const cw_checked_memory *site, cw_range bytes) {
    const bool past = bytes.begin >= site->whole.end;
    const uint64_t reach = past ? bytes.end - site->whole.end : site->whole.begin - bytes.begin;
    cw_error_set("it wrote %s%" PRIu64 " byte%s %s of ", reach == CW_GUARD_SIZE ? "at least " : "",
                 reach, cw_plural(reach), past ? "past the end" : "before the start");
    append_site(node, cw_node_find_memory(program, node, site->whole, NULL), site);
    cw_error_append(", whose size is %" PRIu64, site->whole.end - site->whole.begin);
}

static void explain_forbidden_write(const cw_program *program, const cw_graph_node *node,
                                    const cw_checked_memory *site, cw_range bytes) {
    const uint64_t base = site->whole.begin;
    const cw_operand *read = NULL;
    do
        read = cw_node_find_memory(program, node, cw_range_at(bytes.begin, 1), read);
    while (read && cw_operand_writes(*read));
    const cw_operand *given = read ? read : cw_node_find_memory(program, node, site->whole, NULL);
    cw_error_set("it changed bytes %" PRIu64 " to %" PRIu64 " of ", bytes.begin - base,
                 bytes.end - base - 1);
    append_site(node, given, site);
    if (read) {
        cw_error_append(", which it was given as cw_in");
    } else if (given) {
        const cw_range slice = cw_operand_range(cw_operand_bind(program, *given));
        cw_error_append(", where that slice is bytes %" PRIu64 " to %" PRIu64, slice.begin - base,
                        slice.end - base - 1);
    } else if (site->variable && node->type == &cw_kernel_node &&
               site->variable->unit == cw_kernel_node_function(node)->unit) {
        cw_error_append(", although it has CW_KERNEL_NO_GLOBALS");
    } else {
        cw_error_append(
            ", which it was not given; memory that it reaches through a pointer belongs in .uses. "
            "Other work that was writing there meanwhile would look the same");
    }
}

cw_status cw_fail_stray_write(const cw_program *program, cw_node id, const cw_checked_memory *site,
                              cw_range bytes) {
    const cw_graph_node *node = cw_program_node(program, id);
    (cw_ranges_overlap(bytes, site->whole) ? explain_forbidden_write
                                           : explain_overrun)(program, node, site, bytes);
    return cw_node_prefix_error(CW_E_STRAY_WRITE, program, node, id);
}

void cw_explain_crash(const cw_program *program, cw_node id) {
    const cw_graph_node *node = cw_program_node(program, id);
    for (size_t i = 0, listed = 0; i < node->operand_count && listed < 32; i++) {
        const cw_operand memory = cw_program_operand(program, node, i);
        const cw_label field = cw_label_field(node, i);
        if (cw_kind_is_memory(memory.kind) && (*field.text || memory.size))
            cw_error_append("%s\n  %s%s%s, of %" PRIu64 " byte%s",
                            listed++ ? "" : "; the node was given", field.text,
                            *field.text ? ": " : "", cw_label_memory(node->operands[i]).text,
                            memory.size, cw_plural(memory.size));
    }
    (void)cw_node_prefix_error(CW_E_FAULT, program, node, id);
}
