/* What a kernel's summary adds to the accesses that its node declares, and what it takes away. */
#include "graph/access.h"
#include "module/analysis.h"

_Static_assert((int)CW_PTX_READ == (int)CW_ACCESS_READ && (int)CW_PTX_WRITE == (int)CW_ACCESS_WRITE,
               "the summary's accesses are used as they are");

static bool is_memory(const cw_operand *operand) {
    return cw_kind_is_memory(operand->kind == CW_VALUE_INPUT ? operand->as.input->initial.kind
                                                             : operand->kind);
}

/* With `.uses` nothing is recognised, so a pointer that is not given as memory may lead anywhere,
 * even to an argument that the kernel seems only to read. */
bool cw_kernel_node_is_understood(const cw_graph_node *node) {
    const cw_analysis *analysis = cw_kernel_node_function(node)->analysis;
    const cw_ptx_summary *summary = &analysis->summary;
    if (!cw_analysis_is_complete(analysis) || summary->unidentified || summary->has_side_effects)
        return false;
    const bool has_uses = cw_kernel_node_has_uses(node);
    for (size_t i = 0; i < summary->bases.count; i++) {
        const cw_ptx_base *base = &summary->bases.items[i];
        const bool is_named = base->kind == CW_PTX_BASE_VARIABLE ||
                              (base->location.space == CW_PTX_PARAM &&
                               is_memory(&node->operands[base->location.index]));
        if (is_named ? base->escapes : has_uses && (base->access || base->access_if_integer))
            return false;
    }
    return true;
}

/* An access that was stated is kept, and only the default gives way. */
static void infer_arguments(const cw_function *function, bool is_understood, cw_access *access,
                            const cw_access *end) {
    const cw_ptx_summary *summary = &function->analysis->summary;
    const cw_ptx_base *base = summary->bases.items;
    const cw_ptx_base *last = base + summary->bases.count;
    for (; access < end && access->index < function->code->param_count; access++) {
        if (is_understood) {
            access->inferred = access->given->access;
            access->escapes = false;
        }
        for (; base < last && base->location.space == CW_PTX_PARAM &&
               base->location.index <= access->index;
             base++) {
            if (base->location.index == access->index) {
                access->inferred |= base->access;
                access->is_stored |= base->escapes;
            }
        }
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
    infer_arguments(function, is_understood, list->items + first, list->items + list->count);

    const size_t before = list->count;
    if (!is_understood)
        put_whole_unit(node, list);
    put_reachable(node, is_understood, list);
    if (list->count == before)
        put_variables(list, function, (cw_range){0}, CW_VIA_CONSTANTS, CW_ACCESS_READ);
    return CW_OK;
}
