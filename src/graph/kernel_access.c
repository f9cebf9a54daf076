/* What a kernel's summary adds to the accesses that its node declares, and what it takes away. */
#include "graph/access.h"
#include "graph/layout.h"
#include "module/analysis.h"

_Static_assert((int)CW_PTX_READ == (int)CW_ACCESS_READ && (int)CW_PTX_WRITE == (int)CW_ACCESS_WRITE,
               "the summary's accesses are used as they are");

/* What gives the bytes of a parameter, or NULL if several members do. */
static const cw_operand *value_at(const cw_graph_node *node, const cw_ptx_location *location) {
    uint64_t offset = location->offset;
    return cw_operand_at(&node->operands[location->index], &offset, location->size);
}

cw_ptx_unidentified cw_kernel_node_unidentified(const cw_graph_node *node) {
    const cw_ptx_summary *summary = &cw_kernel_node_function(node)->analysis->summary;
    for (size_t i = 0; i < summary->handles.count; i++) {
        const cw_operand *value = value_at(node, &summary->handles.items[i].location);
        if (!value || !(cw_operand_is_from_memory(value) ||
                        cw_kind_is_texture_or_surface(cw_operand_kind(value))))
            return (cw_ptx_unidentified){summary->unidentified, summary->unidentified_access};
    }
    return summary->besides_handles;
}

/* With `.uses` nothing is recognised, so a pointer that is not given as memory may lead anywhere,
 * even to an argument that the kernel seems only to read. */
static bool is_accounted_for(const cw_graph_node *node, const cw_ptx_base *base) {
    if (base->kind == CW_PTX_BASE_VARIABLE)
        return !base->escapes;
    if (base->location.space == CW_PTX_PARAM) {
        const cw_operand *value = value_at(node, &base->location);
        if (value &&
            (cw_kind_is_memory(cw_operand_kind(value)) || cw_operand_is_from_memory(value)))
            return !base->escapes;
        if (!value && base->escapes)
            return false;
    }
    return !cw_kernel_node_has_uses(node) || !(base->access || base->access_if_integer);
}

bool cw_kernel_node_is_understood(const cw_graph_node *node) {
    const cw_analysis *analysis = cw_kernel_node_function(node)->analysis;
    const cw_ptx_summary *summary = &analysis->summary;
    if (!cw_analysis_is_complete(analysis) || summary->has_side_effects ||
        (summary->unidentified && cw_kernel_node_unidentified(node).cause))
        return false;
    for (size_t i = 0; i < summary->bases.count; i++)
        if (!is_accounted_for(node, &summary->bases.items[i]))
            return false;
    return true;
}

static bool is_in_argument(const cw_ptx_location *location, uint32_t index, cw_range bytes) {
    return location->space == CW_PTX_PARAM && location->index == index &&
           cw_ranges_overlap(cw_range_at(location->offset, location->size), bytes);
}

/* What the kernel does through the bytes that lead to an entry's memory. `base` is the first that
 * may be in the entry's argument. */
static uint8_t find_uses(const cw_graph_node *node, const cw_ptx_base *base, cw_access *access) {
    const cw_ptx_summary *summary = &cw_kernel_node_function(node)->analysis->summary;
    cw_range bytes = cw_range_at(access->offset, CW_WORD);
    uint8_t mode = 0;
    if (access->is_indirect) {
        const cw_ptx_location start = {.index = access->index, .offset = access->offset, .size = 1};
        bytes = cw_range_at(access->offset, cw_operand_width(value_at(node, &start)));
        for (size_t i = 0; i < summary->handles.count; i++)
            if (is_in_argument(&summary->handles.items[i].location, access->index, bytes))
                mode |= summary->handles.items[i].access;
    }
    for (; base < cw_vec_end(&summary->bases) && base->location.space == CW_PTX_PARAM &&
           base->location.index == access->index;
         base++) {
        if (is_in_argument(&base->location, access->index, bytes)) {
            mode |= base->access;
            access->is_stored |= base->escapes;
        }
    }
    return mode;
}

/* An access that was stated is kept, and only the default gives way. The memory behind a derived
 * value keeps the default too, unless the kernel is seen to reach it. */
static void infer_arguments(const cw_graph_node *node, bool is_understood, cw_access *access,
                            const cw_access *end) {
    const cw_function *function = cw_kernel_node_function(node);
    const cw_ptx_base *base = function->analysis->summary.bases.items;
    const cw_ptx_base *last = cw_vec_end(&function->analysis->summary.bases);
    for (; access < end && access->index < function->code->param_count; access++) {
        while (base < last && base->location.space == CW_PTX_PARAM &&
               base->location.index < access->index)
            base++;
        const uint8_t mode = find_uses(node, base, access);
        if (is_understood) {
            access->escapes = false;
            if (mode || !access->is_indirect)
                access->inferred = access->given->access;
        }
        access->inferred |= mode;
    }
}

static cw_access *put_variables(cw_access_list *list, const cw_function *function, cw_range range,
                                cw_access_route route, uint8_t mode) {
    cw_access *access = cw_access_put(list, range, route, mode);
    access->owner = CW_OWNER_UNIT;
    access->of.function = function;
    return access;
}

static void put_whole_unit(const cw_graph_node *node, cw_access_list *list) {
    const cw_function *function = cw_kernel_node_function(node);
    const cw_unit *unit = function->unit;
    for (size_t i = 0; node->as.kernel.touches_globals && i < unit->globals.count; i++)
        put_variables(list, function, unit->globals.items[i], CW_VIA_GLOBALS, CW_ACCESS_BOTH);
    for (size_t i = 0; i < unit->constants.count; i++)
        put_variables(list, function, unit->constants.items[i], CW_VIA_CONSTANTS, CW_ACCESS_READ);
}

/* The variables that the host cannot find, such as a function's statics, count as one byte. */
static void put_reachable(const cw_graph_node *node, bool is_understood, cw_access_list *list) {
    const cw_function *function = cw_kernel_node_function(node);
    const cw_analysis *analysis = function->analysis;
    const bool are_listed = !node->as.kernel.touches_globals && cw_kernel_node_has_uses(node);
    for (size_t i = 0; i < analysis->summary.bases.count; i++) {
        const cw_ptx_base *base = &analysis->summary.bases.items[i];
        const cw_variable *variable = analysis->variables[i];
        const bool has_address = variable && variable->address;
        if (base->location.space == CW_PTX_CONST && has_address && is_understood) {
            put_variables(list, function, cw_variable_range(variable), CW_VIA_CONSTANTS,
                          CW_ACCESS_READ);
        } else if (base->location.space == CW_PTX_GLOBAL && !(has_address && are_listed)) {
            cw_access *access =
                put_variables(list, function,
                              has_address ? cw_variable_range(variable)
                                          : cw_range_at((uintptr_t)function->unit, 1),
                              CW_VIA_GLOBALS, base->access);
            access->declared = node->as.kernel.touches_globals ? base->access : 0;
            access->is_stored = has_address && base->escapes;
        }
    }
}

cw_status cw_kernel_node_accesses(const cw_graph_node *node, size_t first, cw_access_list *list) {
    const cw_function *function = cw_kernel_node_function(node);
    const bool is_understood = cw_kernel_node_is_understood(node);
    CW_TRY(cw_vec_reserve(list, function->unit->constants.count + function->unit->globals.count +
                                    function->analysis->summary.bases.count + 1));
    infer_arguments(node, is_understood, list->items + first, cw_vec_end(list));

    const size_t before = list->count;
    if (!is_understood)
        put_whole_unit(node, list);
    put_reachable(node, is_understood, list);
    if (list->count == before)
        put_variables(list, function, (cw_range){0}, CW_VIA_CONSTANTS, CW_ACCESS_READ);
    return CW_OK;
}
