/* Loads a pool, and turns its chains into graphs. */
#include "../support/support.h"
#include "chain.h"

#include <stdlib.h>

void load_pool(cw_context *context, unsigned pool_number, uint32_t module_flags, loaded_pool *out) {
    out->context = context;
    generate_pool(pool_number, &out->pool);
    for (unsigned i = 0; i < MODULES; i++) {
        out->ptx[i] = write_module_ptx(&out->pool, i);
        OK(cw_module_load_memory(context, out->ptx[i], strlen(out->ptx[i]),
                                 CW_DESC(module, .flags = module_flags), &out->modules[i]));
    }
    for (unsigned i = 0; i < BUFFERS; i++)
        OK(cw_buffer_create(context, CW_DESC(buffer, .size = BUFFER_BYTES), &out->buffers[i]));
}

void unload_pool(loaded_pool *loaded) {
    for (unsigned i = 0; i < MODULES; i++) {
        OK(cw_module_release(loaded->modules[i]));
        free(loaded->ptx[i]);
    }
    for (unsigned i = 0; i < BUFFERS; i++)
        OK(cw_buffer_release(loaded->buffers[i]));
    memset(loaded, 0, sizeof *loaded);
}

/* Builds the whole graph, or the body of its loop, in which every slot is an input. */
typedef struct builder {
    const loaded_pool *loaded;
    const chain *chain;
    chain_graph result;
    bool is_body;
} builder;

typedef struct input_name {
    char text[16];
} input_name;

static input_name name_of(const char *prefix, unsigned index) {
    input_name name;
    (void)snprintf(name.text, sizeof name.text, "%s%u", prefix, index);
    return name;
}

/* The value has the type of the input `id`. */
static cw_value typed_value(const chain *c, input_id id, double value) {
    if (id < GAIN)
        return cw_u32((uint32_t)value);
    return id == WEIGHT || (id != GAIN && c->type == F64) ? cw_f64(value) : cw_f32((float)value);
}

static cw_value value_of(builder *b, number n, input_id type) {
    if (n.input == LITERAL)
        return typed_value(b->chain, type, n.literal);
    cw_value *value = &b->result.inputs[n.input];
    if (value->kind == CW_VALUE_NONE)
        OK(cw_graph_add_input(b->result.graph, name_of("input", n.input).text,
                              typed_value(b->chain, n.input, b->chain->initial.inputs[n.input]),
                              value));
    return *value;
}

static cw_value integer_of(builder *b, number n) {
    return value_of(b, n, COUNT_A);
}

static int divide(void *user, const cw_value *args, void *result) {
    (void)user;
    *(uint32_t *)result = args[0].as.u32 / args[1].as.u32;
    return 0;
}

static cw_value quotient_of(builder *b, number n, unsigned divisor) {
    if (n.input == LITERAL)
        return cw_u32((uint32_t)n.literal / divisor);
    cw_value value = integer_of(b, n);
    if (divisor > 1)
        OK(cw_graph_add_derived(b->result.graph,
                                CW_DESC(derived, .callback = divide, .kind = CW_VALUE_U32,
                                        CW_ARGS(value, cw_u32(divisor))),
                                &value));
    return value;
}

static size_t size_of_slot(const chain *c, unsigned slot) {
    size_t size = slot == LOOP_SLOT ? 8 : 1;
    for (const operation *op = c->operations; op < c->operations + c->count; op++) {
        for (int role = 0; role < OPERANDS; role++) {
            const operand at = op->operands[role];
            if (uses_operand(op, role) && at.slot == slot && at.offset + at.size > size)
                size = at.offset + at.size;
        }
    }
    return size;
}

static cw_value caller_memory(const loaded_pool *loaded, const chain *c, unsigned slot,
                              const launch_values *values) {
    const unsigned address = values->addresses[slot];
    return cw_slice(cw_buf(loaded->buffers[address / BUFFER_BYTES]), address % BUFFER_BYTES,
                    size_of_slot(c, slot));
}

static cw_value slot_of(builder *b, unsigned slot) {
    const chain *c = b->chain;
    cw_value *value = &b->result.slots[slot];
    if (value->kind != CW_VALUE_NONE)
        return *value;
    const input_name name = name_of("slot", slot);
    const cw_value memory = caller_memory(b->loaded, c, slot, &c->initial);
    if (b->is_body || c->slots[slot] == POINTER_INPUT)
        OK(cw_graph_add_input(b->result.graph, name.text,
                              b->is_body || c->starts_unset ? cw_unset() : memory, value));
    else if (c->slots[slot] == GRAPH_BUFFER)
        OK(cw_graph_add_buffer(b->result.graph, name.text, size_of_slot(c, slot), value));
    else
        *value = memory;
    return *value;
}

static cw_value memory_of(builder *b, const operation *op, int role) {
    if (!uses_operand(op, role))
        return cw_null();
    const operand at = op->operands[role];
    const bool is_whole =
        op->kind == KERNEL && !b->chain->is_sliced && !at.offset && at.slot != LOOP_SLOT;
    const cw_value slot = slot_of(b, at.slot);
    return is_whole ? slot : cw_slice(slot, at.offset, at.size);
}

static void add_kernel(builder *b, const operation *op, cw_value enabled, cw_node *node) {
    const pool_kernel *kernel = op->kernel;
    const unsigned width = b->chain->width;
    const bool is_2d = kernel->idiom == PITCHED_2D;
    const cw_value count = quotient_of(b, op->count, is_2d ? width : kernel->lanes);
    cw_field fields[OPERANDS];
    cw_value args[OPERANDS + 7];
    size_t used = 0;
    for (int role = 0; role < OPERANDS; role++) {
        fields[role] = (cw_field){8 * (size_t)role, memory_of(b, op, role)};
        if (!kernel->has_struct)
            args[used++] = fields[role].value;
    }
    if (kernel->has_struct)
        args[used++] = cw_struct(NULL, sizeof(uint64_t[OPERANDS]), fields, OPERANDS);
    args[used++] = count;
    args[used++] = cw_u32(width);
    args[used++] = integer_of(b, op->pitches[0]);
    args[used++] = integer_of(b, op->pitches[1]);
    args[used++] = integer_of(b, op->mode);
    for (int i = 0; i < 2; i++)
        args[used++] =
            kernel->pattern == COUNTDOWN ? cw_f32(0) : value_of(b, op->scalars[i], SCALAR_A);

    cw_kernel_desc *desc =
        CW_DESC(kernel, .enabled = enabled, .module = b->loaded->modules[kernel->module],
                .kernel = kernel->name, .grid = {op->grid[0], op->grid[1]},
                .block = {op->block[0], op->block[1]}, .args = args, .arg_count = used,
                .shared_bytes = kernel->has_dynamic_shared ? TILE_BYTES : 0);
    if (!op->grid[0]) {
        desc->threads[0] = cw_u32(width);
        desc->threads[is_2d] = count;
    }
    OK(cw_graph_add_kernel(b->result.graph, desc, node));
}

static cw_value fill_value(builder *b, const operation *op) {
    if (op->value_size == 1)
        return cw_u8((uint8_t)op->value.literal);
    return value_of(b, op->value, op->operands[OUTPUT].slot == LOOP_SLOT ? LIMIT : SCALAR_A);
}

static void add_operation(builder *b, size_t index) {
    const operation *op = &b->chain->operations[index];
    cw_graph *graph = b->result.graph;
    cw_node *node = &b->result.nodes[index];
    const cw_value enabled =
        op->enabled.input == LITERAL ? (cw_value){0} : integer_of(b, op->enabled);
    if (op->kind == KERNEL)
        add_kernel(b, op, enabled, node);
    else if (op->kind == FILL)
        OK(cw_graph_add_fill(graph,
                             CW_DESC(fill, .enabled = enabled, .to = memory_of(b, op, OUTPUT),
                                     .value = fill_value(b, op)),
                             node));
    else if (op->kind == COPY)
        OK(cw_graph_add_copy(graph,
                             CW_DESC(copy, .enabled = enabled, .to = memory_of(b, op, OUTPUT),
                                     .from = memory_of(b, op, INPUT)),
                             node));
    else
        OK(cw_graph_add_constant(
            graph,
            CW_DESC(constant, .enabled = enabled, .module = b->loaded->modules[op->module],
                    .symbol = op->variable->name, .offset = op->variable->offset,
                    .size = op->variable->input == WEIGHT ? 8 : 4,
                    .value = value_of(b, op->value, op->variable->input)),
            node));
}

static void add_loop(builder *b) {
    const loop *spec = &b->chain->loop;
    builder body = {.loaded = b->loaded, .chain = b->chain, .is_body = true};
    OK(cw_graph_create(b->loaded->context, NULL, &body.result.graph));
    for (size_t i = spec->first; i < spec->end; i++)
        add_operation(&body, i);

    input_name names[INPUTS + SLOTS];
    cw_binding bindings[INPUTS + SLOTS];
    size_t count = 0;
    for (unsigned i = 0; i < INPUTS + SLOTS; i++) {
        const bool is_slot = i >= INPUTS;
        if ((is_slot ? body.result.slots[i - INPUTS] : body.result.inputs[i]).kind == CW_VALUE_NONE)
            continue;
        names[i] = is_slot ? name_of("slot", i - INPUTS) : name_of("input", i);
        bindings[count++] =
            (cw_binding){names[i].text, is_slot ? slot_of(b, i - INPUTS)
                                                : value_of(b, (number){(input_id)i, 0}, LITERAL)};
    }
    cw_while_desc *desc =
        CW_DESC(while, .body = body.result.graph, .bind = bindings, .bind_count = count);
    if (spec->has_condition)
        desc->condition = cw_slice(slot_of(b, LOOP_SLOT), 0, 4);
    if (spec->has_passes)
        desc->passes = cw_slice(slot_of(b, LOOP_SLOT), 4, 4);
    if (spec->has_limit)
        desc->max_iterations = integer_of(b, spec->limit);
    OK(cw_graph_add_while(b->result.graph, desc, NULL));
    OK(cw_graph_release(body.result.graph));
}

chain_graph build_graph(const loaded_pool *loaded, const chain *c) {
    builder b = {.loaded = loaded, .chain = c};
    OK(cw_graph_create(loaded->context, CW_DESC(graph, .name = name_of("seed ", c->seed).text),
                       &b.result.graph));
    for (size_t i = 0; i < c->count; i++) {
        if (i < c->loop.first || i >= c->loop.end)
            add_operation(&b, i);
        else if (i == c->loop.first)
            add_loop(&b);
    }
    return b.result;
}

void set_launch_values(const loaded_pool *loaded, const chain *c, const chain_graph *built_graph,
                       const launch_values *values, cw_exec *exec) {
    for (int id = 0; id < INPUTS; id++)
        if (built_graph->inputs[id].kind != CW_VALUE_NONE)
            OK(cw_exec_set(exec, built_graph->inputs[id],
                           typed_value(c, (input_id)id, values->inputs[id])));
    for (unsigned slot = 0; slot < SLOTS; slot++)
        if (c->slots[slot] == POINTER_INPUT && built_graph->slots[slot].kind != CW_VALUE_NONE)
            OK(cw_exec_set(exec, built_graph->slots[slot], caller_memory(loaded, c, slot, values)));
}
