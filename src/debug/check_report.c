/* What a checked launch says of a node that went wrong. */
#include "debug/checked_regions.h"
#include "graph/label.h"
#include "plan/access_table.h"

/* The first entry that an operand names, overlaps `range`, and is declared with no more access than
 * `most`. The node's own operands come before stored pointers. */
static const cw_access *find_given(const cw_access_list *accesses, cw_range range,
                                   cw_access_mode most) {
    for (size_t i = 0; i < accesses->count; i++) {
        const cw_access *access = &accesses->items[i];
        if (access->given && !(access->declared & ~most) && cw_ranges_overlap(access->range, range))
            return access;
    }
    return NULL;
}

/* By the name that the node has for it, if `access` is not NULL. */
static void append_area(const cw_graph_node *node, const cw_access *access,
                        const cw_checked_area *area) {
    if (access)
        cw_error_append("%s (%s)", cw_label_memory(*access->given).text,
                        access->route == CW_VIA_POINTER ? "stored by a constant node"
                                                        : cw_label_field(node, access->index).text);
    else
        cw_error_append("%s", (area->variable ? cw_label_variable(area->variable)
                                              : cw_label_memory(area->memory))
                                  .text);
}

static void explain_overrun(const cw_access_list *accesses, const cw_graph_node *node,
                            const cw_checked_area *area, cw_range bytes) {
    const bool past = bytes.begin >= area->whole.end;
    const uint64_t reach = past ? bytes.end - area->whole.end : area->whole.begin - bytes.begin;
    cw_error_set("it wrote %s%" PRIu64 " byte%s %s of ", reach == CW_GUARD_SIZE ? "at least " : "",
                 reach, cw_plural(reach), past ? "past the end" : "before the start");
    append_area(node, find_given(accesses, area->whole, CW_ACCESS_BOTH), area);
    cw_error_append(", whose size is %" PRIu64, area->whole.end - area->whole.begin);
}

static void explain_forbidden_write(const cw_access_list *accesses, const cw_graph_node *node,
                                    const cw_checked_area *area, cw_range bytes) {
    const uint64_t base = area->whole.begin;
    const cw_access *read = find_given(accesses, cw_range_at(bytes.begin, 1), CW_ACCESS_READ);
    const cw_access *given = read ? read : find_given(accesses, area->whole, CW_ACCESS_BOTH);
    cw_error_set("it changed bytes %" PRIu64 " to %" PRIu64 " of ", bytes.begin - base,
                 bytes.end - base - 1);
    append_area(node, given, area);
    if (read) {
        cw_error_append(", which it was given as cw_in");
    } else if (given) {
        const cw_range slice = given->range;
        cw_error_append(", where that slice is bytes %" PRIu64 " to %" PRIu64, slice.begin - base,
                        slice.end - base - 1);
    } else if (area->variable && node->type == &cw_kernel_node &&
               area->variable->unit == cw_kernel_node_function(node)->unit) {
        cw_error_append(", although it has CW_KERNEL_NO_GLOBALS");
    } else {
        cw_error_append(
            ", which it was not given; list memory that it reaches through a pointer in .uses. "
            "Other work that wrote there at the same time would also cause this report");
    }
}

static cw_status list_node(cw_access_table *table, const cw_program *program, cw_node id) {
    CW_TRY(cw_access_table_init(table, program));
    return cw_access_table_list(table, id);
}

cw_status cw_fail_stray_write(const cw_program *program, cw_node id, const cw_checked_area *area,
                              cw_range bytes) {
    const cw_graph_node *node = cw_program_node(program, id);
    cw_access_table table = {0};
    const cw_status status = list_node(&table, program, id);
    if (status == CW_OK && cw_ranges_overlap(bytes, area->whole))
        explain_forbidden_write(&table.entries, node, area, bytes);
    else if (status == CW_OK)
        explain_overrun(&table.entries, node, area, bytes);
    cw_access_table_free(&table);
    return cw_node_prefix_error(status == CW_OK ? CW_E_STRAY_WRITE : status, program, node, id);
}

void cw_explain_crash(const cw_program *program, cw_node id) {
    const cw_graph_node *node = cw_program_node(program, id);
    cw_access_list accesses = {0};
    cw_error_keep(true);
    (void)cw_node_accesses(program, node, &accesses); /* a part of the list is of use too */
    cw_error_keep(false);
    for (size_t i = 0, listed = 0; i < accesses.count && listed < 32; i++) {
        const cw_access *access = &accesses.items[i];
        const cw_label field = cw_label_field(node, access->index);
        const uint64_t size = access->range.end - access->range.begin;
        if (access->given && (size || cw_node_runs_user_code(node)))
            cw_error_append("%s\n  %s: %s, of %" PRIu64 " byte%s",
                            listed++ ? "" : "; the node was given", field.text,
                            cw_label_memory(*access->given).text, size, cw_plural(size));
    }
    cw_vec_free(&accesses);
    (void)cw_node_prefix_error(CW_E_FAULT, program, node, id);
}
