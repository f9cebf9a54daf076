#include "graph/program.h"

#include "base/entry.h"
#include "graph/label.h"
#include "graph/layout.h"

#include <string.h>

enum { MAX_NODES = 1 << 26, RECENTLY_HELD = 8 };

cw_status cw_program_snapshot(const cw_program *program, cw_program *out) {
    *out = (cw_program){.context = program->context,
                        .serial = program->serial,
                        .local_bytes = program->local_bytes,
                        .depth = program->depth,
                        .kinds = program->kinds,
                        .places = program->places,
                        .first_place = program->first_place,
                        .has_barriers = program->has_barriers};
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
                             .nodes = program->nodes.count,
                             .held = program->held.count,
                             .inputs = program->inputs.count,
                             .locals = program->locals.count,
                             .local_bytes = program->local_bytes,
                             .depth = program->depth};
}

void cw_program_rewind(cw_program *program, cw_program_mark mark) {
    while (program->held.count > mark.held)
        cw_release(program->held.items[--program->held.count]);
    cw_arena_rewind(&program->arena, mark.arena);
    program->inputs.count = program->values.count = mark.inputs;
    program->nodes.count = mark.nodes;
    program->locals.count = mark.locals;
    program->local_bytes = mark.local_bytes;
    program->depth = mark.depth;
}

/* An object may be held twice. Looking back a little keeps the list short in ordinary graphs. */
cw_status cw_program_hold(cw_program *program, void *object) {
    for (size_t back = 1; back <= RECENTLY_HELD && back <= program->held.count; back++)
        if (program->held.items[program->held.count - back] == object)
            return CW_OK;
    return cw_vec_push(&program->held, cw_retain(object));
}

cw_status cw_program_adopt(cw_program *program, void *object) {
    const cw_status status = cw_program_hold(program, object);
    cw_release(object);
    return status;
}

cw_status cw_program_keep(cw_program *program, cw_operand *operand) {
    if (operand->kind == CW_VALUE_BYTES) {
        operand->as.bytes = cw_arena_copy(&program->arena, operand->as.bytes, operand->size);
        return operand->as.bytes ? CW_OK : CW_E_NO_MEMORY;
    }
    void *object = cw_operand_object(operand);
    return object ? cw_program_hold(program, object) : CW_OK;
}

static void destroy_callback(cw_object *object) {
    const cw_callback *callback = (cw_callback *)object;
    if (callback->added && callback->destroy)
        callback->destroy(callback->user);
}

cw_status cw_program_add_callback(cw_program *program, void *user, void (*destroy)(void *user),
                                  cw_callback **out) {
    *out = cw_object_create(sizeof **out, destroy_callback);
    if (!*out)
        return cw_fail_memory();
    (*out)->user = user;
    (*out)->destroy = destroy;
    return cw_program_adopt(program, *out);
}

cw_status cw_program_import(cw_program *program, const cw_value *value, cw_operand *out) {
    CW_TRY(cw_operand_from(program, value, out));
    if (out->kind == CW_VALUE_STRUCT)
        return cw_layout_import(program, value, out);
    if (out->kind == CW_VALUE_ALLOCATION && out->as.local->freed_by)
        return cw_fail(CW_E_INVALID, "the allocation was freed by node %u",
                       out->as.local->freed_by);
    return cw_program_keep(program, out);
}

cw_status cw_program_import_integer(const cw_program *program, cw_value value, cw_operand *out) {
    CW_TRY(cw_operand_from(program, &value, out));
    return cw_operand_check_integer(out);
}

cw_status cw_program_copy_name(cw_program *program, const char *name, const char **out) {
    CW_TRY(cw_check_name(name));
    const char *copy = cw_arena_string(&program->arena, name);
    if (!copy)
        return CW_E_NO_MEMORY;
    *out = copy;
    return CW_OK;
}

static cw_status check_count(size_t count, const char *what) {
    if (count >= MAX_NODES)
        return cw_fail(CW_E_LIMIT, "a graph holds at most %d %s", MAX_NODES, what);
    return CW_OK;
}

cw_status cw_program_reserve_nodes(cw_program *program, size_t more) {
    CW_TRY(check_count(program->nodes.count + more - 1, "nodes"));
    return cw_vec_reserve(&program->nodes, more);
}

cw_status cw_program_add_node(cw_program *program, const cw_node_type *type, const void *desc) {
    CW_TRY(cw_program_reserve_nodes(program, 1));
    cw_graph_node *node = cw_arena_alloc(&program->arena, 1, sizeof *node);
    if (!node)
        return CW_E_NO_MEMORY;
    node->type = type;
    node->name = "";

    cw_status status = desc ? type->describe(program, desc, node)
                            : cw_fail(CW_E_INVALID, "the descriptor is NULL");
    if (status == CW_OK)
        status = cw_node_find_parts(program, node);
    if (status == CW_OK && !program->defers_checks && cw_node_can_run(program, node))
        status = cw_node_check(program, node);
    if (status == CW_OK)
        cw_program_put_node(program, node);
    else if (program->serial)
        (void)cw_node_prefix_error(status, program, node, (cw_node)program->nodes.count + 1);
    else if (*node->name)
        cw_error_prefix("%s %s", type->name, cw_label_node_name(node).text);
    return status;
}

cw_node cw_program_body_end(const cw_program *program, cw_node first) {
    const cw_graph_node *node = cw_program_node(program, first);
    const cw_node bound = cw_program_skip(program, node->parent);
    cw_node end = first;
    while (end < bound && cw_program_node(program, end)->body == node->body)
        end = cw_program_skip(program, end);
    return end;
}

cw_status cw_input_check_type(const cw_input *input, unsigned kind, uint64_t size) {
    const cw_value initial = input->initial;
    const bool takes_memory = cw_kind_is_memory(initial.kind);
    const unsigned plain = kind == CW_VALUE_STRUCT ? CW_VALUE_BYTES : kind;
    if (takes_memory ? !cw_kind_is_memory(kind) : plain != initial.kind)
        return cw_fail(CW_E_MISMATCH, "it takes %s, not %s",
                       takes_memory ? "memory" : cw_kind_name(initial.kind), cw_kind_name(kind));
    if (!takes_memory && size != initial.size)
        return cw_fail(CW_E_MISMATCH, "it takes %" PRIu64 " bytes, not %" PRIu64, initial.size,
                       size);
    return CW_OK;
}

cw_status cw_program_find_input(const cw_program *program, cw_value value, const cw_input **out) {
    if (value.kind != CW_VALUE_INPUT || value.flags_ & CW_VALUE_SLICED)
        return cw_fail(CW_E_INVALID,
                       "`input` must be a value that cw_graph_add_input returned, not %s",
                       value.kind == CW_VALUE_INPUT ? "a slice of it" : cw_kind_name(value.kind));
    cw_operand operand;
    CW_TRY(cw_operand_from(program, &value, &operand));
    *out = operand.as.input;
    return CW_OK;
}

cw_status cw_program_fail_no_input(const cw_program *program, const char *name) {
    enum { MAX_LISTED = 20 };
    size_t count = 0;
    cw_error_set("there is no input '%.200s'; the graph has", name);
    for (size_t i = 0; i < program->inputs.count; i++)
        if (!program->inputs.items[i]->derivation && count++ < MAX_LISTED)
            cw_error_append("%s '%s'", count > 1 ? "," : "", program->inputs.items[i]->name);
    if (!count)
        cw_error_append(" none");
    else if (count > MAX_LISTED)
        cw_error_append(" and %zu more", count - MAX_LISTED);
    return CW_E_NOT_FOUND;
}

cw_status cw_program_check_input_value(const cw_program *program, cw_value value, cw_operand *out) {
    if (value.kind == CW_VALUE_UNSET) {
        *out = (cw_operand){.kind = CW_VALUE_UNSET};
        return CW_OK;
    }
    if (value.flags_ & CW_VALUE_ARRAY)
        return cw_fail(CW_E_INVALID, "the value of an input cannot be an array");
    if (value.kind == CW_VALUE_STRUCT)
        return cw_fail(CW_E_INVALID,
                       "the value of an input cannot be a cw_struct; make its members inputs");
    if (value.kind == CW_VALUE_INPUT || value.kind == CW_VALUE_DERIVED ||
        value.kind == CW_VALUE_ALLOCATION)
        return cw_fail(CW_E_INVALID, "the value of an input cannot be %s",
                       cw_kind_name(value.kind));
    return cw_operand_from(program, &value, out);
}

cw_status cw_program_append_input(cw_program *program, cw_input input, cw_operand value) {
    CW_TRY(check_count(program->inputs.count, "inputs and derived values"));
    input.index = (uint32_t)program->inputs.count;
    CW_TRY(cw_program_copy_name(program, input.name, &input.name));
    const cw_input *kept = cw_arena_copy(&program->arena, &input, sizeof input);
    if (!kept)
        return CW_E_NO_MEMORY;
    CW_TRY(cw_vec_push(&program->inputs, kept));
    return cw_vec_push(&program->values, value);
}

cw_status cw_program_add_input(cw_program *program, const char *name, cw_value initial,
                               cw_node node) {
    cw_operand value;
    CW_TRY(cw_program_check_input_value(program, initial, &value));
    CW_TRY(cw_program_keep(program, &value));
    if (initial.kind == CW_VALUE_BYTES)
        initial.as.bytes = value.as.bytes;
    return cw_program_append_input(
        program, (cw_input){.name = name, .node = node, .initial = initial}, value);
}

cw_status cw_program_add_local(cw_program *program, cw_value_kind kind, const char *name,
                               uint64_t size, cw_value *out) {
    CW_TRY(check_count(program->locals.count, "buffers and allocations"));
    CW_TRY(cw_check_memory_size(size));
    if (!cw_range_fits(program->local_bytes, size, CW_GRAPH_ADDRESSES))
        return cw_fail(CW_E_LIMIT, "the graph's memory does not fit in the address space");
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

/* ---- Arrays ---------------------------------------------------------------------------------- */

/* Returns the index of a count that is negative or makes the size too large, or else
 * `count_count`. */
static size_t multiply_counts(const cw_program *program, const cw_local *array, uint64_t *size,
                              bool *negative) {
    *size = array->item_size;
    for (size_t i = 0; i < array->count_count; i++) {
        uint64_t count;
        *negative = !cw_operand_count(*cw_program_value(program, &array->counts[i]), &count);
        if (*negative || __builtin_mul_overflow(*size, count, size) || *size > CW_MAX_MEMORY)
            return i;
    }
    return array->count_count;
}

uint64_t cw_array_size(const cw_program *program, const cw_local *array) {
    uint64_t size;
    bool negative;
    return multiply_counts(program, array, &size, &negative) == array->count_count ? size : 0;
}

cw_status cw_array_check(const cw_program *program, const cw_local *array, uint64_t least_size) {
    uint64_t size;
    bool negative = false;
    const size_t bad = multiply_counts(program, array, &size, &negative);
    if (negative)
        return cw_fail(CW_E_INVALID, ".counts[%zu] is negative", bad);
    if (bad < array->count_count)
        return cw_fail(CW_E_LIMIT, ".counts[%zu] takes it over the limit of 16 TiB", bad);
    if (size < least_size)
        return cw_fail(CW_E_MISMATCH, "it is %" PRIu64 " bytes, and a slice of it ends at %" PRIu64,
                       size, least_size);
    return CW_OK;
}

cw_status cw_program_add_array(cw_program *program, const char *name, uint64_t item_size,
                               const cw_operand *counts, uint32_t count_count, cw_value *out) {
    CW_TRY_AT(cw_check_memory_size(item_size), ".item_size");
    for (size_t i = 0; i < count_count; i++)
        CW_TRY_AT(cw_operand_check_integer(&counts[i]), ".counts[%zu]", i);
    cw_value value;
    CW_TRY(cw_program_add_local(program, CW_VALUE_GRAPH_BUFFER, name, CW_MAX_MEMORY, &value));
    cw_local *array = program->locals.items[value.index_];
    array->item_size = item_size;
    array->counts = counts;
    array->count_count = count_count;
    value.flags_ = CW_VALUE_ARRAY;
    value.size = 0;
    *out = value;
    return CW_OK;
}
