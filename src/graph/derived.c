#include "graph/derived.h"

#include "base/entry.h"
#include "driver/buffer.h"
#include "graph/label.h"

enum { MAX_DEPTH = 256, MAX_MEMORY = 4096, RESULT_ALIGNMENT = 128 };

/* ---- Slices ---- */

/* `whole` is the memory, bound. */
static cw_status place_slice(const cw_program *program, const cw_operand *args, cw_operand whole,
                             cw_range *out) {
    uint64_t offset;
    uint64_t size;
    if (!cw_operand_count(*cw_program_value(program, &args[CW_SLICE_OFFSET]), &offset))
        return cw_fail(CW_E_INVALID, "its offset is negative");
    if (!cw_operand_count(*cw_program_value(program, &args[CW_SLICE_SIZE]), &size))
        return cw_fail(CW_E_INVALID, "its size is negative");
    if (!cw_range_fits(offset, size, whole.size))
        return cw_fail_slice(offset, size, whole.size);
    *out = cw_range_at(offset, size);
    return CW_OK;
}

static cw_operand compute_slice(const cw_program *program, const cw_operand *args) {
    cw_operand memory = cw_operand_bind(program, args[CW_SLICE_MEMORY]);
    cw_range part = {0};
    cw_error_keep(true);
    memory.is_misfit = cw_operand_check_binding(program, args[CW_SLICE_MEMORY]) != CW_OK ||
                       place_slice(program, args, memory, &part) != CW_OK;
    cw_error_keep(false);
    memory.sliced = true;
    memory.offset += part.begin;
    memory.size = part.end - part.begin;
    return memory;
}

/* It recurses through cw_operand_check_binding, down one chain of slices. */
cw_status cw_derivation_check(const cw_program *program, const cw_derivation *derivation) {
    const cw_operand *args = derivation->args;
    if (derivation->kind == CW_DERIVED_BY_CALLBACK)
        return CW_OK;
    CW_TRY(cw_operand_check_binding(program, args[0]));
    if (derivation->kind == CW_DERIVED_SLICE)
        return place_slice(program, args, cw_operand_bind(program, args[0]), &(cw_range){0});
    return cw_texture_get_extent(program, args, derivation->sampling, &(cw_texture_extent){0});
}

/* ---- Callbacks ---- */

uint64_t cw_program_real_address(const cw_program *program, const cw_operand *memory) {
    return cw_kind_is_local(memory->kind)
               ? program->addresses[memory->as.local->index] + memory->offset
               : cw_operand_range(memory).begin;
}

static cw_value argument_for(const cw_program *program, cw_operand bound) {
    cw_value value = {.kind = bound.kind, .as.u64 = bound.as.bits, .size = bound.size};
    if (!cw_kind_is_memory(bound.kind) || bound.kind == CW_VALUE_NULL)
        return value;
    const bool is_on_host =
        bound.kind == CW_VALUE_HOST || (bound.kind == CW_VALUE_BUFFER && bound.as.buffer->data);
    value.kind = is_on_host ? CW_VALUE_HOST : CW_VALUE_DEVICE;
    value.as.address = cw_program_real_address(program, &bound);
    return value;
}

/* The callback cannot say why it failed, but its arguments often show that. */
static cw_status fail_callback(int code, const cw_value *args, size_t count) {
    enum { MAX_LISTED = 16 };
    cw_error_set("the callback returned %d", code);
    for (size_t i = 0; i < count && i < MAX_LISTED; i++) {
        const cw_operand arg = {
            .kind = (uint8_t)args[i].kind, .as.bits = args[i].as.u64, .size = args[i].size};
        uint64_t number;
        cw_error_append(i ? ", " : "; it was given ");
        if (cw_kind_is_memory(arg.kind))
            cw_error_append("%" PRIu64 " bytes at 0x%" PRIx64, arg.size, arg.as.bits);
        else if (!cw_kind_is_integer(arg.kind))
            cw_error_append("%s", cw_kind_name(arg.kind));
        else if (cw_operand_count(arg, &number))
            cw_error_append("%" PRIu64, number);
        else
            cw_error_append("-%" PRIu64, -number & UINT64_MAX >> (64 - 8 * arg.size));
    }
    return CW_E_INVALID;
}

static cw_status run_callback(const cw_program *program, const cw_derivation *derivation,
                              cw_value *args, void *result) {
    for (size_t i = 0; i < derivation->arg_count; i++)
        args[i] = argument_for(program, cw_operand_bind(program, derivation->args[i]));
    args[derivation->arg_count] = (cw_value){.kind = CW_VALUE_NONE};
    cw_in_callback = true;
    const int code = derivation->callback->derive(derivation->callback->user, args, result);
    cw_in_callback = false;
    return code ? fail_callback(code, args, derivation->arg_count) : CW_OK;
}

cw_status cw_derive(const cw_program *program, const cw_input *input, cw_operand *value,
                    bool *has_changed) {
    const cw_derivation *derivation = input->derivation;
    if (derivation->kind == CW_DERIVED_SLICE) {
        *value = compute_slice(program, derivation->args);
        *has_changed = true; /* it may have stopped fitting, or its array may move */
        return CW_OK;
    }
    const size_t room = cw_round_up(value->size, RESULT_ALIGNMENT);
    char *result = aligned_alloc(
        RESULT_ALIGNMENT,
        room + cw_round_up((derivation->arg_count + 1) * sizeof(cw_value), RESULT_ALIGNMENT));
    if (!result)
        return cw_fail_memory();
    memset(result, 0, room);
    const cw_status status =
        run_callback(program, derivation, (cw_value *)(void *)(result + room), result);
    if (status == CW_OK) {
        void *bytes = (void *)cw_operand_bytes(value);
        *has_changed = memcmp(bytes, result, value->size) != 0;
        memcpy(bytes, result, value->size);
    }
    free(result);
    return status;
}

/* ---- Adding ---- */

static cw_status check_argument(const cw_derivation *derivation, size_t index) {
    const cw_operand *arg = &derivation->args[index];
    if (arg->kind == CW_VALUE_STRUCT)
        return cw_fail(CW_E_MISMATCH,
                       "a value cannot be derived from a cw_struct; pass its members instead");
    if (arg->kind == CW_VALUE_ALLOCATION)
        return cw_fail(CW_E_INVALID, "an alloc node's memory has no address until its CUgraph is "
                                     "built; use cw_graph_add_buffer or cw_graph_add_array");
    if (derivation->kind == CW_DERIVED_BY_CALLBACK || (index && arg->kind == CW_VALUE_NONE))
        return CW_OK;
    if (index)
        return cw_operand_check_integer(arg);
    if (!cw_kind_is_memory(cw_operand_kind(arg)))
        return cw_fail(CW_E_MISMATCH, "memory is needed, not %s",
                       cw_kind_name(cw_operand_kind(arg)));
    return CW_OK;
}

typedef CW_VEC(const cw_operand *) operand_list;

static cw_status add_memory(operand_list *list, const cw_operand *memory) {
    for (size_t i = 0; i < list->count; i++)
        if (list->items[i] == memory)
            return CW_OK;
    if (list->count == MAX_MEMORY)
        return cw_fail(CW_E_LIMIT, "a value can be derived from at most %d memory arguments",
                       MAX_MEMORY);
    return cw_vec_push(list, memory);
}

static cw_status list_memory(const cw_derivation *derivation, operand_list *out) {
    for (size_t i = 0; i < derivation->arg_count; i++) {
        const cw_operand *arg = &derivation->args[i];
        if (cw_operand_is_from_memory(arg)) {
            const cw_derivation *inner = arg->as.input->derivation;
            for (size_t k = 0; k < inner->memory_count; k++)
                CW_TRY(add_memory(out, inner->memory[k]));
        } else if (cw_kind_has_range(cw_operand_kind(arg))) {
            CW_TRY(add_memory(out, arg));
        }
    }
    return CW_OK;
}

static cw_status find_memory(cw_program *program, cw_derivation *derivation) {
    operand_list list = {0};
    cw_status status =
        derivation->kind == CW_DERIVED_SLICE ? CW_OK : list_memory(derivation, &list);
    derivation->memory_count = list.count;
    if (status == CW_OK && list.count) {
        derivation->memory = (const cw_operand *const *)cw_arena_copy(
            &program->arena, (const void *)list.items, list.count * sizeof(const cw_operand *));
        status = derivation->memory ? CW_OK : CW_E_NO_MEMORY;
    }
    cw_vec_free(&list);
    return status;
}

static cw_status check_arguments(const cw_program *program, cw_derivation *derivation) {
    bool is_fixed = true;
    derivation->depth = 1;
    for (size_t i = 0; i < derivation->arg_count; i++) {
        const cw_operand *arg = &derivation->args[i];
        CW_TRY_AT(check_argument(derivation, i), "%s",
                  cw_label_derivation_argument(derivation, i).text);
        is_fixed &= !cw_operand_needs_binding(arg);
        const cw_derivation *inner = arg->kind == CW_VALUE_INPUT ? arg->as.input->derivation : NULL;
        if (inner && inner->depth >= derivation->depth)
            derivation->depth = inner->depth + 1;
    }
    if (derivation->depth > MAX_DEPTH)
        return cw_fail(CW_E_LIMIT, "a chain of derived values can be at most %d long", MAX_DEPTH);
    return is_fixed ? cw_derivation_check(program, derivation) : CW_OK;
}

cw_status cw_program_add_derived(cw_program *program, const char *name, cw_value type,
                                 cw_derivation derivation) {
    CW_TRY(check_arguments(program, &derivation));
    CW_TRY(find_memory(program, &derivation));
    const cw_input input = {.name = name,
                            .initial = type,
                            .derivation =
                                cw_arena_copy(&program->arena, &derivation, sizeof derivation),
                            .is_from_memory = derivation.memory_count != 0};
    cw_operand value = {.kind = (uint8_t)type.kind, .size = type.size};
    if (type.kind == CW_VALUE_BYTES)
        value.as.bytes = cw_arena_alloc(&program->arena, type.size, 1);
    if (!input.derivation || !cw_operand_bytes(&value))
        return CW_E_NO_MEMORY;
    if (!input.is_from_memory)
        CW_TRY(cw_derive(program, &input, &value, &(bool){false}));
    return cw_program_append_input(program, input, value);
}
