#include "exec/inputs.h"

#include "driver/context.h"
#include "graph/label.h"

#include <string.h>

/* The user of a slice also uses the input that it is a slice of. */
static cw_status add_user(cw_inputs *inputs, cw_operand operand, cw_node node) {
    while (operand.kind == CW_VALUE_INPUT) {
        const cw_input *input = operand.as.input;
        cw_node_list *users = &inputs->settings[input->index].users;
        if (!users->count || users->items[users->count - 1] != node)
            CW_TRY(cw_vec_push(users, node));
        if (!cw_input_is_slice(input))
            break;
        operand = input->derivation->args[CW_SLICE_MEMORY];
    }
    return CW_OK;
}

static cw_status add_array_user(cw_inputs *inputs, const cw_local *array, cw_node node) {
    for (size_t i = 0; i < array->count_count; i++) {
        CW_TRY(add_user(inputs, array->counts[i], node));
        if (array->counts[i].kind == CW_VALUE_INPUT)
            inputs->settings[array->counts[i].as.input->index].sizes_memory = true;
    }
    return CW_OK;
}

static cw_status add_uses(cw_inputs *inputs, const cw_program *program, cw_node id) {
    const cw_graph_node *node = cw_program_node(program, id);
    if (cw_node_is_alloc_or_free(node))
        return CW_OK;
    for (size_t i = 0; i < cw_node_value_count(node); i++) {
        const cw_operand *value = cw_node_value(node, i);
        if (value->is_array)
            CW_TRY(add_array_user(inputs, value->as.local, id));
        else if (value->kind == CW_VALUE_INPUT)
            CW_TRY(add_user(inputs, *value, id));
    }
    for (; node && node->has_enable; node = cw_program_parent(program, node))
        if (node->enabled)
            CW_TRY(add_user(inputs, *node->enabled, id));
    return CW_OK;
}

static cw_status copy_bytes(cw_setting *setting, cw_operand *operand) {
    if (!setting->bytes)
        setting->bytes = malloc(operand->size);
    if (!setting->bytes)
        return cw_fail_memory();
    operand->as.bytes = memmove(setting->bytes, operand->as.bytes, operand->size);
    return CW_OK;
}

/* An argument changes with itself, or with the counts of the array that it is. */
static cw_status add_dependent(cw_inputs *inputs, const cw_operand *arg, uint32_t dependent) {
    const cw_operand *sources = arg->is_array ? arg->as.local->counts : arg;
    for (size_t i = 0; i < (arg->is_array ? arg->as.local->count_count : 1); i++) {
        if (sources[i].kind != CW_VALUE_INPUT)
            continue;
        cw_setting *source = &inputs->settings[sources[i].as.input->index];
        source->sizes_memory |= arg->is_array;
        CW_TRY(cw_vec_push(&source->dependents, dependent));
    }
    return CW_OK;
}

static cw_status add_derived(cw_inputs *inputs, const cw_input *input, cw_operand *value) {
    for (size_t i = 0; i < input->derivation->arg_count; i++)
        CW_TRY(add_dependent(inputs, &input->derivation->args[i], input->index));
    cw_setting *setting = &inputs->settings[input->index];
    inputs->has_values_from_memory |= input->is_from_memory;
    CW_TRY(cw_vec_push(&inputs->derived, input));
    return value->kind == CW_VALUE_BYTES ? copy_bytes(setting, value) : CW_OK;
}

cw_status cw_inputs_init(cw_inputs *inputs, cw_program *program) {
    inputs->settings = calloc(program->inputs.count + 1, sizeof *inputs->settings);
    inputs->staleness = calloc(program->nodes.count + 1, sizeof *inputs->staleness);
    if (!inputs->settings || !inputs->staleness)
        return cw_fail_memory();
    inputs->count = program->inputs.count;
    for (size_t i = 0; i < inputs->count; i++) {
        const cw_input *input = program->inputs.items[i];
        if (input->derivation)
            CW_TRY(add_derived(inputs, input, &program->values.items[i]));
        else
            inputs->settings[i].value = input->initial;
        inputs->unset_count += inputs->settings[i].value.kind == CW_VALUE_UNSET;
    }
    program->inputs_are_set = !inputs->unset_count;
    for (cw_node id = 1; id <= program->nodes.count; id++)
        CW_TRY(add_uses(inputs, program, id));
    return cw_vec_reserve(&inputs->stale, program->nodes.count);
}

void cw_inputs_free(cw_inputs *inputs) {
    for (size_t i = 0; i < inputs->count; i++) {
        cw_release(inputs->settings[i].held);
        cw_release(inputs->settings[i].owner);
        free(inputs->settings[i].bytes);
        cw_vec_free(&inputs->settings[i].users);
        cw_vec_free(&inputs->settings[i].dependents);
    }
    free(inputs->settings);
    free(inputs->staleness);
    cw_vec_free(&inputs->stale);
    cw_vec_free(&inputs->derived);
}

static cw_status check_value(const cw_program *program, const cw_input *input, cw_value value,
                             cw_operand *out) {
    CW_TRY(cw_program_check_input_value(program, value, out));
    return cw_input_check_type(input, value.kind, value.size);
}

/* A library of arrays cuts many from one allocation, which cannot go while the present value's
 * owner holds a part of it. So the driver need not be asked about another part. */
static cw_status check_memory(const cw_program *program, cw_setting *setting,
                              const cw_operand *present, bool has_owner, cw_operand *value) {
    if ((value->kind != CW_VALUE_DEVICE && value->kind != CW_VALUE_HOST) || !value->size)
        return CW_OK;
    const cw_range range = cw_operand_range(value);
    value->is_plain = has_owner && value->kind == CW_VALUE_DEVICE;
    if (value->is_plain && present->is_plain && setting->owner &&
        cw_range_holds(setting->allocation, cw_operand_range(present)) &&
        cw_range_holds(setting->allocation, range))
        return CW_OK;
    cw_memory_info info;
    CW_TRY(cw_memory_query(program->context, value->kind, range, &info));
    value->is_plain &= info.memory_kind == CW_MEMORY_DEVICE && !info.foreign && !info.unmapped;
    setting->allocation = info.mapped;
    return CW_OK;
}

/* The caller's own memory may have been freed and allocated again, unless it has an owner. */
static bool is_same(const cw_setting *setting, const cw_operand *old, const cw_operand *fresh) {
    return (setting->owner || (fresh->kind != CW_VALUE_DEVICE && fresh->kind != CW_VALUE_HOST)) &&
           cw_operand_equal(old, fresh);
}

static void mark_users(cw_inputs *inputs, const cw_setting *setting, bool is_memory) {
    for (size_t i = 0; i < setting->users.count; i++) {
        uint8_t *staleness = &inputs->staleness[setting->users.items[i]];
        if (*staleness == CW_FRESH)
            cw_vec_put(&inputs->stale, setting->users.items[i]);
        if (*staleness != CW_NEW_MEMORY)
            *staleness = is_memory ? CW_NEW_MEMORY : CW_NEW_VALUE;
    }
}

static void note_change(cw_inputs *inputs, cw_setting *setting, bool is_memory) {
    setting->version = inputs->version + 1;
    inputs->memory_changed |= is_memory && setting->users.count;
    inputs->array_changed |= setting->sizes_memory;
    for (size_t i = 0; i < setting->dependents.count; i++)
        inputs->settings[setting->dependents.items[i]].has_new_arguments = inputs->must_derive =
            true;
    mark_users(inputs, setting, is_memory);
}

/* NULL if it is not simply one of this exec's inputs. */
static cw_setting *find_setting(cw_inputs *inputs, const cw_program *program,
                                const cw_value *input) {
    const bool is_input = input->kind == CW_VALUE_INPUT && !input->flags_ &&
                          input->as.u64 == program->serial && input->index_ < inputs->count;
    return is_input ? &inputs->settings[input->index_] : NULL;
}

bool cw_inputs_set_scalar(cw_inputs *inputs, cw_program *program, const cw_value *input,
                          const cw_value *value) {
    cw_setting *setting = find_setting(inputs, program, input);
    if (!setting || setting->owner)
        return false;
    cw_operand *operand = &program->values.items[input->index_];
    if (value->kind != operand->kind || !cw_kind_is_scalar(value->kind) || value->flags_)
        return false;
    if (operand->as.bits != value->as.u64) {
        operand->as.bits = setting->value.as.u64 = value->as.u64;
        note_change(inputs, setting, setting->sizes_memory);
    }
    return true;
}

/* Exchanges the input's value with `other`. */
static void swap_value(cw_inputs *inputs, cw_program *program, cw_old_value *other) {
    cw_setting *setting = &inputs->settings[other->index];
    cw_operand *operand = &program->values.items[other->index];
    const cw_old_value fresh = *other;
    other->value = setting->value;
    other->operand = *operand;
    other->held = setting->held;
    setting->value = fresh.value;
    *operand = fresh.operand;
    setting->held = fresh.held;

    inputs->unset_count += fresh.value.kind == CW_VALUE_UNSET;
    inputs->unset_count -= other->value.kind == CW_VALUE_UNSET;
    program->inputs_are_set = !inputs->unset_count;
    inputs->modules_changed |=
        fresh.value.kind == CW_VALUE_VARIABLE || other->value.kind == CW_VALUE_VARIABLE;
    note_change(inputs, setting, cw_kind_has_range(fresh.value.kind) || setting->sizes_memory);
}

static cw_status replace_bytes(cw_setting *setting, cw_old_value *change) {
    if (setting->bytes) {
        change->bytes = malloc(change->operand.size);
        if (!change->bytes)
            return cw_fail_memory();
        memcpy(change->bytes, setting->bytes, change->operand.size);
    }
    CW_TRY(copy_bytes(setting, &change->operand));
    change->value.as.bytes = change->operand.as.bytes;
    return CW_OK;
}

/* A number, or the memory that the input has and keeps, needs no checks. */
static bool set_quickly(cw_inputs *inputs, cw_program *program, const cw_assignment *given,
                        cw_old_value *old) {
    const cw_setting *setting = find_setting(inputs, program, &given->input);
    if (!setting)
        return false;
    *old = (cw_old_value){.index = given->input.index_,
                          .value = setting->value,
                          .operand = program->values.items[given->input.index_]};
    if (given->value.kind == CW_VALUE_DEVICE)
        return setting->owner && setting->value.kind == CW_VALUE_DEVICE && !setting->value.flags_ &&
               !given->value.flags_ && given->value.as.address == setting->value.as.address &&
               given->value.size == setting->value.size;
    old->has_changed = old->value.as.u64 != given->value.as.u64;
    return cw_inputs_set_scalar(inputs, program, &given->input, &given->value);
}

cw_status cw_inputs_set(cw_inputs *inputs, cw_program *program, const cw_assignment *given,
                        cw_old_value *old) {
    if (set_quickly(inputs, program, given, old))
        return CW_OK;
    const cw_value *value = &given->value;
    const cw_input *record;
    CW_TRY(cw_program_find_input(program, given->input, &record));
    *old = (cw_old_value){.index = record->index, .value = *value};
    cw_setting *setting = &inputs->settings[record->index];
    CW_TRY_AT(check_value(program, record, *value, &old->operand), "input '%s'", record->name);
    const cw_operand *present = &program->values.items[record->index];
    if (is_same(setting, present, &old->operand))
        return CW_OK;
    CW_TRY_AT(check_memory(program, setting, present, given->destroy, &old->operand), "input '%s'",
              record->name);
    if (value->kind == CW_VALUE_BYTES)
        CW_TRY(replace_bytes(setting, old));
    old->held = cw_retain(cw_operand_object(&old->operand));
    old->has_changed = true;
    swap_value(inputs, program, old);
    return CW_OK;
}

void cw_inputs_undo(cw_inputs *inputs, cw_program *program, cw_old_value *old) {
    if (old->bytes)
        memcpy(inputs->settings[old->index].bytes, old->bytes, old->operand.size);
    if (old->has_changed)
        swap_value(inputs, program, old);
}

cw_status cw_inputs_get(const cw_inputs *inputs, const cw_program *program, cw_value input,
                        cw_value *out) {
    const cw_input *record;
    CW_TRY(cw_program_find_input(program, input, &record));
    *out = inputs->settings[record->index].value;
    return CW_OK;
}

static cw_status derive(cw_inputs *inputs, cw_program *program, const cw_input *input) {
    cw_setting *setting = &inputs->settings[input->index];
    cw_operand *value = &program->values.items[input->index];
    bool has_changed = true;
    if (input->is_from_memory)
        setting->is_outdated = true;
    else
        CW_TRY_AT(cw_derive(program, input, value, &has_changed), "%s", cw_label_input(input).text);
    if (has_changed)
        note_change(inputs, setting, cw_kind_is_memory(value->kind) || setting->sizes_memory);
    inputs->modules_changed |= value->kind == CW_VALUE_VARIABLE;
    setting->has_new_arguments = false;
    return CW_OK;
}

cw_status cw_inputs_derive(cw_inputs *inputs, cw_program *program) {
    for (size_t i = 0; i < inputs->derived.count; i++)
        if (inputs->settings[inputs->derived.items[i]->index].has_new_arguments)
            CW_TRY(derive(inputs, program, inputs->derived.items[i]));
    inputs->must_derive = false;
    return CW_OK;
}

cw_status cw_inputs_check_set(const cw_inputs *inputs, const cw_program *program) {
    for (size_t i = 0; inputs->unset_count && i < inputs->count; i++) {
        const cw_setting *setting = &inputs->settings[i];
        for (size_t u = 0; setting->value.kind == CW_VALUE_UNSET && u < setting->users.count; u++) {
            const cw_graph_node *node = cw_program_node(program, setting->users.items[u]);
            if (cw_node_is_enabled(program, node))
                return cw_node_prefix_error(
                    cw_fail(CW_E_INVALID, "input '%s' has no value yet; bind it or set it",
                            program->inputs.items[i]->name),
                    program, node, setting->users.items[u]);
        }
    }
    return CW_OK;
}

void cw_inputs_mark_since(cw_inputs *inputs, uint64_t version) {
    inputs->memory_changed = true;
    for (size_t i = 0; i < inputs->count; i++)
        if (inputs->settings[i].version > version)
            mark_users(inputs, &inputs->settings[i], true);
}

uint64_t cw_inputs_clear_stale(cw_inputs *inputs) {
    while (inputs->stale.count)
        inputs->staleness[inputs->stale.items[--inputs->stale.count]] = CW_FRESH;
    inputs->memory_changed = inputs->array_changed = inputs->modules_changed = false;
    return ++inputs->version;
}
