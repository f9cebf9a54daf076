#include "plan/access.h"

#include "driver/event.h"
#include "module/symbol.h"

void cw_access_end(cw_access_walk *walk) {
    cw_vec_free(&walk->pointers);
    cw_vec_free(&walk->accesses);
}

static cw_status add_access(cw_access_walk *walk, cw_range range, bool writes) {
    return range.begin < range.end ? cw_vec_push(&walk->accesses, (cw_access){range, writes})
                                   : CW_OK;
}

static cw_status touch_operands(cw_access_walk *walk, const cw_graph_node *node) {
    for (size_t i = 0; i < node->operand_count; i++) {
        if (cw_kind_is_scalar(node->operands[i].kind))
            continue;
        const cw_operand operand = cw_program_operand(walk->program, node, i);
        if (cw_kind_is_memory(operand.kind))
            CW_TRY(add_access(walk, cw_operand_range(operand), cw_operand_writes(operand)));
    }
    return CW_OK;
}

static cw_status touch_unit(cw_access_walk *walk, const cw_graph_node *node) {
    const cw_unit *unit = cw_kernel_node_function(node)->unit;
    for (size_t i = 0; i < unit->constants.count; i++)
        CW_TRY(add_access(walk, unit->constants.items[i], false));
    for (size_t i = 0; node->as.kernel.touches_globals && i < unit->globals.count; i++)
        CW_TRY(add_access(walk, unit->globals.items[i], true));
    if (cw_kernel_node_has_uses(node))
        return CW_OK;
    for (size_t i = 0; i < walk->pointers.count; i++) {
        const cw_stored_pointer *pointer = &walk->pointers.items[i];
        if (pointer->unit != unit)
            continue;
        walk->barrier |= pointer->unsure;
        CW_TRY(add_access(walk, pointer->target.range, pointer->target.writes));
    }
    return CW_OK;
}

static int compare_touches(const void *a, const void *b) {
    const cw_access *x = a;
    const cw_access *y = b;
    if (x->range.begin != y->range.begin)
        return cw_compare(x->range.begin, y->range.begin);
    return x->range.end != y->range.end ? cw_compare(x->range.end, y->range.end)
                                        : x->writes - y->writes;
}

static cw_status store_pointer(cw_access_walk *walk, cw_stored_pointer pointer) {
    for (size_t i = 0; i < walk->pointers.count; i++) {
        cw_stored_pointer *old = &walk->pointers.items[i];
        if (old->lasting == pointer.lasting &&
            (pointer.lasting
                 ? old->unit == pointer.unit && !compare_touches(&old->target, &pointer.target)
                 : old->place == pointer.place)) {
            pointer.unsure |= old->unsure && old->lasting;
            *old = pointer;
            return CW_OK;
        }
    }
    return cw_vec_push(&walk->pointers, pointer);
}

static bool may_not_run(const cw_graph_node *node) {
    return node->in_body || node->has_enable;
}

/* `earlier` is true for what an earlier launch left. */
static cw_status store_pointers(cw_access_walk *walk, const cw_graph_node *node, bool earlier) {
    const cw_symbol *symbol = node->as.constant.symbol;
    const cw_operand value = cw_program_operand(walk->program, node, 0);
    if (!cw_kind_is_memory(value.kind))
        return CW_OK;
    const bool unsure = earlier && node->operands->kind == CW_VALUE_INPUT;
    walk->has_barriers |= unsure;
    for (size_t i = 0; i < symbol->count; i++)
        CW_TRY(store_pointer(
            walk, (cw_stored_pointer){.unit = cw_symbol_copy(symbol, i)->unit,
                                      .place = cw_constant_node_range(node, i).begin,
                                      .target = {cw_operand_range(value), cw_operand_writes(value)},
                                      .lasting = may_not_run(node),
                                      .unsure = unsure}));
    return CW_OK;
}

/* Storing an address does not touch the memory there. The kernels that follow may. */
static cw_status touch_copies(cw_access_walk *walk, const cw_graph_node *node) {
    for (size_t i = 0; i < node->as.constant.symbol->count; i++)
        CW_TRY(add_access(walk, cw_constant_node_range(node, i), true));
    return may_not_run(node) ? CW_OK : store_pointers(walk, node, false);
}

/* An event counts as a byte of its own, which a record writes and a wait reads. */
static cw_status touch_event(cw_access_walk *walk, const cw_graph_node *node) {
    const cw_event *event = node->as.event;
    const uintptr_t address = event->handle ? (uintptr_t)event->handle : (uintptr_t)event;
    return add_access(walk, cw_range_at(address, 1), node->type == &cw_event_record_node);
}

/* The pointers that one launch stores are still there when the next begins. */
cw_status cw_access_begin(cw_access_walk *walk, const cw_program *program) {
    walk->program = program;
    walk->has_barriers = program->has_barriers;
    for (size_t i = 0; cw_program_may_have(program, CW_NODE_CONSTANT) && i < program->nodes.count;
         i++) {
        const cw_graph_node *node = program->nodes.items[i];
        if (node->type == &cw_constant_node &&
            (may_not_run(node) || node->operands->kind != CW_VALUE_ALLOCATION))
            CW_TRY(store_pointers(walk, node, true));
    }
    return CW_OK;
}

static cw_status touch_node(cw_access_walk *walk, const cw_graph_node *node) {
    if (node->type == &cw_constant_node)
        return touch_copies(walk, node);
    if (node->type == &cw_kernel_node)
        CW_TRY(touch_unit(walk, node));
    if (cw_node_is_event(node))
        CW_TRY(touch_event(walk, node));
    return touch_operands(walk, node);
}

/* The nodes of a body mostly touch the same few things. */
static void drop_repeats(cw_access_walk *walk) {
    cw_access *accesses = walk->accesses.items;
    qsort(accesses, walk->accesses.count, sizeof *accesses, compare_touches);
    size_t last = 0;
    for (size_t i = 1; i < walk->accesses.count; i++)
        if (compare_touches(&accesses[last], &accesses[i]))
            accesses[++last] = accesses[i];
    walk->accesses.count = last + 1;
}

cw_status cw_access_next(cw_access_walk *walk, cw_node id) {
    walk->accesses.count = 0;
    walk->barrier = false;
    const cw_node end = cw_program_skip(walk->program, id);
    for (cw_node inner = id; inner < end; inner++) {
        const cw_graph_node *node = cw_program_node(walk->program, inner);
        walk->barrier |= node->barrier;
        CW_TRY(touch_node(walk, node));
    }
    if (end > id + 1 && walk->accesses.count)
        drop_repeats(walk);
    return walk->has_barriers ? add_access(walk, cw_everything, walk->barrier) : CW_OK;
}

const cw_variable *cw_next_variable(cw_variable_walk *walk) {
    return walk->index < walk->unit->variable_count ? &walk->unit->variables[walk->index++] : NULL;
}
