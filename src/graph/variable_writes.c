#include "graph/variable_writes.h"

/* The end of the innermost part of the program that holds the node and may be left out. */
static cw_node end_of_optional_part(const cw_program *program, cw_node id) {
    for (const cw_graph_node *node = cw_program_node(program, id);
         node->in_body || node->has_enable; node = cw_program_node(program, id)) {
        if (node->enabled)
            return cw_program_skip(program, id);
        if (cw_program_parent(program, node)->type->conditional)
            return cw_program_body_end(program, id);
        id = node->parent;
    }
    return CW_END_OF_PROGRAM;
}

static bool names_a_variable(const cw_program *program, const cw_graph_node *node) {
    for (size_t i = 0; i < cw_node_value_count(node); i++) {
        const cw_operand *operand = cw_node_value(node, i);
        if (operand->kind == CW_VALUE_INPUT)
            operand = &program->values.items[operand->as.input->index];
        if (operand->kind == CW_VALUE_VARIABLE)
            return true;
    }
    return node->type == &cw_constant_node;
}

static cw_status add_writes(const cw_program *program, cw_node id, cw_access_list *accesses,
                            cw_variable_writes *out) {
    const cw_graph_node *node = cw_program_node(program, id);
    accesses->count = 0;
    CW_TRY(cw_node_accesses(program, node, accesses));
    for (const cw_access *a = accesses->items; a < cw_vec_end(accesses); a++) {
        if (a->owner != CW_OWNER_VARIABLE || !(a->escapes || cw_access_may_write(a)))
            continue;
        cw_variable_write write = {cw_access_changed_range(node, a), a->of.variable,
                                   cw_access_written_value(program, node, a), id, id};
        if (write.value)
            write.certain_until = end_of_optional_part(program, id);
        CW_TRY(cw_vec_push(out, write));
    }
    return CW_OK;
}

cw_status cw_list_variable_writes(const cw_program *program, cw_variable_writes *out) {
    cw_access_list accesses = {0};
    cw_status status = CW_OK;
    for (cw_node id = 1; status == CW_OK && id <= program->nodes.count; id++)
        if (names_a_variable(program, cw_program_node(program, id)))
            status = add_writes(program, id, &accesses, out);
    cw_vec_free(&accesses);
    return status;
}

/* ---- Slots ----------------------------------------------------------------------------------- */

/* The first slot that ends after `address`, or else the end of the slots. */
static cw_slot *search(const cw_slots *slots, uint64_t address) {
    return slots->items +
           cw_count_below(slots->places.items, slots->places.count, address - CW_WORD + 1);
}

cw_status cw_slots_start(cw_slots *slots, const cw_variable_writes *writes) {
    uint64_t *places = slots->places.items;
    const size_t count = cw_sort_unique(places, slots->places.count);
    slots->places.count = count;
    slots->writes = writes;
    slots->items = calloc(count + 1, sizeof *slots->items);
    if (!slots->items)
        return cw_fail_memory();
    for (size_t i = 0; i <= count; i++)
        slots->items[i].place = i < count ? places[i] : UINT64_MAX;

    for (size_t i = 0; i < writes->count; i++) {
        const cw_variable_write *write = &writes->items[i];
        if (write->certain_until == CW_END_OF_PROGRAM)
            continue;
        for (cw_slot *s = search(slots, write->range.begin); s->place < write->range.end; s++)
            CW_TRY(cw_vec_push(&s->optional, write));
    }
    return CW_OK;
}

const cw_slot *cw_slots_get(cw_slots *slots, uint64_t place, cw_node id) {
    for (; slots->next_write < slots->writes->count; slots->next_write++) {
        const cw_variable_write *write = &slots->writes->items[slots->next_write];
        if (write->node >= id)
            break;
        for (cw_slot *s = search(slots, write->range.begin); s->place < write->range.end; s++) {
            if (write->certain_until == CW_END_OF_PROGRAM)
                s->latest = write;
            if (write->certain_until > s->written_until)
                s->written_until = write->certain_until;
        }
    }
    return search(slots, place + CW_WORD - 1);
}

void cw_slots_free(cw_slots *slots) {
    for (size_t i = 0; slots->items && i < slots->places.count; i++)
        cw_vec_free(&slots->items[i].optional);
    free(slots->items);
    cw_vec_free(&slots->places);
}
