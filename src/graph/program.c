#include "graph/program.h"

#include "base/entry.h"

#include <string.h>

enum { MOST_NODES = 1 << 26, LONGEST_NAME = 4096, RECENTLY_HELD = 8 };

cw_status cw_program_snapshot(const cw_program *program, cw_program *out) {
    *out = (cw_program){.context = program->context,
                        .serial = program->serial,
                        .local_bytes = program->local_bytes};
    CW_TRY(cw_vec_append(&out->nodes, program->nodes.items, program->nodes.count));
    CW_TRY(cw_vec_append(&out->inputs, program->inputs.items, program->inputs.count));
    CW_TRY(cw_vec_append(&out->values, program->values.items, program->values.count));
    return cw_vec_append(&out->locals, program->locals.items, program->locals.count);
}

void cw_program_free(cw_program *program) {
    cw_program_rewind(program, (cw_program_mark){0});
    cw_vec_free(&program->nodes);
    cw_vec_free(&program->inputs);
    cw_vec_free(&program->values);
    cw_vec_free(&program->locals);
    cw_vec_free(&program->held);
}

cw_program_mark cw_program_get_mark(const cw_program *program) {
    return (cw_program_mark){.arena = program->arena,
                             .held = program->held.count,
                             .inputs = program->inputs.count,
                             .locals = program->locals.count,
                             .local_bytes = program->local_bytes};
}

void cw_program_rewind(cw_program *program, cw_program_mark mark) {
    while (program->held.count > mark.held)
        cw_release(program->held.items[--program->held.count]);
    cw_arena_rewind(&program->arena, mark.arena);
    program->inputs.count = program->values.count = mark.inputs;
    program->locals.count = mark.locals;
    program->local_bytes = mark.local_bytes;
}

/* An object may be held twice. Looking back a little keeps the list short in ordinary graphs. */
cw_status cw_program_hold(cw_program *program, void *object) {
    for (size_t back = 1; back <= RECENTLY_HELD && back <= program->held.count; back++)
        if (program->held.items[program->held.count - back] == object)
            return CW_OK;
    return cw_vec_push(&program->held, cw_retain(object));
}

cw_status cw_program_keep(cw_program *program, cw_operand *operand) {
    if (operand->kind == CW_VALUE_BYTES) {
        operand->as.bytes = cw_arena_copy(&program->arena, operand->as.bytes, operand->size);
        return operand->as.bytes ? CW_OK : CW_E_NO_MEMORY;
    }
    void *object = cw_operand_object(*operand);
    return object ? cw_program_hold(program, object) : CW_OK;
}

cw_status cw_program_copy_name(cw_program *program, const char *name, const char **out) {
    const size_t length = strnlen(name, LONGEST_NAME + 1);
    if (length > LONGEST_NAME)
        return cw_fail(CW_E_LIMIT, "the name '%.40s...' is over the limit of %d bytes", name,
                       LONGEST_NAME);
    const char *copy = cw_arena_text(&program->arena, name, length);
    if (!copy)
        return CW_E_NO_MEMORY;
    *out = copy;
    return CW_OK;
}

static cw_status check_count(size_t count, const char *what) {
    if (count >= MOST_NODES)
        return cw_fail(CW_E_LIMIT, "a graph holds at most %d %s", MOST_NODES, what);
    return CW_OK;
}

cw_status cw_program_add_node(cw_program *program, const cw_node_type *type, const void *desc) {
    CW_TRY(check_count(program->nodes.count, "nodes"));
    CW_TRY(cw_vec_reserve(&program->nodes, 1));
    cw_graph_node *node = cw_arena_alloc(&program->arena, 1, sizeof *node);
    if (!node)
        return CW_E_NO_MEMORY;
    node->type = type;
    node->name = "";

    cw_status status = desc ? type->describe(program, desc, node)
                            : cw_fail(CW_E_INVALID, "the descriptor is NULL");
    if (status == CW_OK)
        status = cw_node_check(program, node);
    if (status == CW_OK)
        cw_vec_put(&program->nodes, node);
    else if (program->serial)
        (void)cw_node_blame(status, node, program->nodes.count);
    else if (*node->name)
        cw_error_prefix("%s %s", type->name, node->name);
    return status;
}

cw_status cw_program_check_input_value(const cw_program *program, cw_value value, cw_operand *out) {
    if (value.kind == CW_VALUE_INPUT || value.kind == CW_VALUE_ALLOCATION)
        return cw_fail(CW_E_INVALID, "an input cannot stand for %s", cw_kind_name(value.kind));
    return cw_operand_from(program, value, out);
}

cw_status cw_program_add_input(cw_program *program, const char *name, cw_value initial) {
    CW_TRY(check_count(program->inputs.count, "inputs"));
    cw_operand value;
    CW_TRY(cw_program_check_input_value(program, initial, &value));
    CW_TRY(cw_program_keep(program, &value));
    if (initial.kind == CW_VALUE_BYTES)
        initial.as.bytes = value.as.bytes;

    cw_input *input = cw_arena_alloc(&program->arena, 1, sizeof *input);
    if (!input)
        return CW_E_NO_MEMORY;
    *input = (cw_input){.index = (uint32_t)program->inputs.count, .initial = initial};
    CW_TRY(cw_program_copy_name(program, name, &input->name));
    CW_TRY(cw_vec_push(&program->inputs, input));
    return cw_vec_push(&program->values, value);
}

cw_status cw_program_add_local(cw_program *program, cw_value_kind kind, const char *name,
                               uint64_t size, cw_value *out) {
    CW_TRY(check_count(program->locals.count, "buffers and allocations"));
    CW_TRY(cw_check_memory_size(size));
    if (!cw_range_fits(program->local_bytes, size, CW_GRAPH_ADDRESSES))
        return cw_fail(CW_E_LIMIT, "the graph has more memory than addresses can hold");
    cw_local *local = cw_arena_alloc(&program->arena, 1, sizeof *local);
    if (!local)
        return CW_E_NO_MEMORY;
    *local = (cw_local){.address = CW_GRAPH_ADDRESSES + program->local_bytes,
                        .size = size,
                        .index = (uint32_t)program->locals.count,
                        .kind = kind};
    CW_TRY(cw_program_copy_name(program, name, &local->name));
    CW_TRY(cw_vec_push(&program->locals, local));
    program->local_bytes += cw_round_up(size, 256); /* aligned as the real memory will be */
    *out = cw_value_of_graph(kind, program->serial, local->index, size);
    return CW_OK;
}
