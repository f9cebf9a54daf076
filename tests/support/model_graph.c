/* Describes a model to the library. */
#include "model_graph.h"

#include "base/error.h"
#include "scene.h"
#include "texture.h"

#include <stdlib.h>
#include <string.h>

static const size_t word = sizeof(uint32_t);

/* A node that is being added. */
typedef struct adding {
    model_graph *owner;
    model_names *names;
    const model_node *node;
    cw_value fields[FIELDS];
    model_room rooms[FIELDS];
} adding;

#define COMMON(a)                                                                              \
    .name = (a)->node->name, .after = &(a)->node->after, .after_count = (a)->node->after != 0, \
    .enabled = (a)->fields[ENABLED]
#define ADD_NODE(a, kind, ...) \
    cw_graph_add_##kind((a)->names->graph, CW_DESC(kind, COMMON(a), __VA_ARGS__), NULL)

/* ---- Plain nodes ---- */

/* The structs of mix.cu. */
typedef struct indirect_argument {
    uint64_t base;
    uint64_t index;
} indirect_argument;

static uint64_t address_of(const model_graph *g, unsigned in_pool, unsigned offset) {
    return cw_buffer_address(in_pool == BUFFER ? g->buffer : g->pinned) + offset * word;
}

static cw_value nest_of(const adding *a, field side, model_room *room) {
    *room = (model_room){{{offsetof(model_nest, salt), a->fields[MEMBER]},
                          {offsetof(model_nest, span), a->fields[side]}}};
    return cw_struct(NULL, sizeof(model_nest), room->fields, 2);
}

/* The value may point to `*bytes` and `*room`. */
static cw_value kernel_argument(const adding *a, field side, indirect_argument *bytes,
                                model_room *room) {
    const model_graph *g = a->owner;
    const operand memory = a->node->fields[side];
    switch (a->node->routes[side]) {
    case IN_STRUCT:
        *bytes = (indirect_argument){address_of(g, memory.index, memory.offset / 2),
                                     memory.offset - memory.offset / 2};
        break;
    case IN_TABLE:
        *bytes = (indirect_argument){cw_buffer_address(g->table),
                                     memory.index * WORDS + memory.offset % WORDS};
        break;
    case IN_TEXTURE:
        *bytes = (indirect_argument){g->texture, memory.offset};
        if (!g->is_contained)
            break;
        room->fields[0].offset = offsetof(indirect_argument, base);
        OK(cw_graph_add_texture(
            a->names->graph, CW_DESC(texture, .memory = cw_buf(g->buffer), .format = CW_TEXEL_U32),
            &room->fields[0].value));
        return cw_struct(bytes, sizeof *bytes, room->fields, 1);
    case IN_SPAN:
    case IN_PITCHED:
        return a->fields[side];
    case IN_NEST:
        return nest_of(a, side, room);
    case IN_CONSTANT:
        return cw_struct(NULL, word, NULL, 0);
    case IN_LINEAR:
        room->fields[0] = (cw_field){offsetof(indirect_argument, base), a->fields[side]};
        return cw_struct(NULL, sizeof *bytes, room->fields, 1);
    default:
        if (!g->model->annotated || (side == TO && a->node->keeps))
            return a->fields[side];
        return (side == TO ? cw_out : cw_in)(a->fields[side]);
    }
    return cw_bytes(bytes, sizeof *bytes);
}

static cw_status add_kernel(const adding *a) {
    const model_graph *g = a->owner;
    const model_node *n = a->node;
    const cw_value *f = a->fields;
    indirect_argument bytes[2];
    model_room rooms[2];
    cw_value arrays[2];
    cw_value counts[2];
    for (field side = TO; side <= FROM; side++) {
        arrays[side] = kernel_argument(a, side, &bytes[side], &rooms[side]);
        counts[side] = cw_u32(n->texels); /* a span has its own */
        if (n->routes[side] < IN_SPAN)
            CW_TRY(model_graph_count(a->names, n->fields[side], f[side], &counts[side]));
    }
    const field listed = g->is_contained && n->routes[FROM] == IN_TABLE ? FROM : TO;
    const cw_value uses[] = {f[listed], cw_in(cw_buf(g->table))};
    const size_t use_count = g->is_contained ? 2 : g->is_for_checked_launches;
    return ADD_NODE(a, kernel, .module = g->module, .kernel = model_kernel_name(n),
                    .grid = {!f[THREADS].kind && !f[GRID_X].kind}, .threads = {f[THREADS]},
                    .grid_from = {f[GRID_X], f[GRID_Y]}, .block = {!f[BLOCK_X].kind},
                    .block_from = {f[BLOCK_X], f[BLOCK_Y]}, .shared_bytes_from = f[SHARED_BYTES],
                    .flags = g->model->annotated && !n->globals ? CW_KERNEL_NO_GLOBALS : 0,
                    CW_ARGS(arrays[TO], counts[TO], arrays[FROM], counts[FROM], f[SCALAR],
                            cw_u32(n->modulus), cw_u8(n->keeps)),
                    .uses = uses, .use_count = n->routes[listed] == IN_TABLE ? use_count : 0);
}

static cw_status add_constant(const adding *a) {
    const operand to = a->node->fields[TO];
    model_room room;
    if (to.form == ABSENT)
        return ADD_NODE(a, constant, .module = a->owner->module,
                        .symbol = a->node->unit ? "nest@1" : "nest@0",
                        .value = nest_of(a, FROM, &room));
    const uint32_t base[] = {1, CONSTANT_FILLER, 3};
    const cw_field inner = {0, a->fields[MEMBER]};
    const cw_field outer[] = {{0, a->fields[SCALAR]}, {2 * word, cw_struct(NULL, word, &inner, 1)}};
    const char *every = to.index == K0 ? "k@*" : "g@*";
    return ADD_NODE(a, constant, .module = a->owner->module,
                    .symbol = a->node->both ? every : model_pool_name(to.index),
                    .value =
                        to.count == 1 ? a->fields[SCALAR] : cw_struct(base, sizeof base, outer, 2),
                    .offset = to.offset * word, .size = to.count * word);
}

static cw_value pattern_of(const adding *a) {
    const uint32_t scalar = a->node->fields[SCALAR].number;
    switch (a->node->pattern) {
    case 1:
        return cw_u8((uint8_t)scalar);
    case 2:
        return cw_u16((uint16_t)scalar);
    case 8:
        return cw_u64(scalar | (uint64_t)~scalar << 32);
    default:
        return a->fields[SCALAR];
    }
}

void model_graph_stir(void *user, const cw_value *args) {
    (void)user;
    model_stir(args[0].as.pointer, (unsigned)(args[0].size / word), args[1].as.u32);
}

static cw_status add_host(const adding *a) {
    const cw_value nothing = cw_null();
    return ADD_NODE(a, host, .callback = model_graph_stir,
                    CW_ARGS(a->fields[TO], a->fields[SCALAR]), .uses = &nothing,
                    .use_count = !a->node->barrier);
}

int model_graph_queue_fill(void *user, struct CUstream_st *stream, const cw_value *args) {
    (void)user;
    int (*fill)(uint64_t, unsigned, size_t, struct CUstream_st *);
    find_driver_function("cuMemsetD32Async", &fill);
    return fill(args[0].as.address, args[1].as.u32, args[0].size / word, stream);
}

/* Each node has an event of its own. */
static cw_status add_event(const adding *a) {
    cw_event *event;
    CW_TRY(cw_event_create(a->owner->context, NULL, &event));
#define EVENT(kind) \
    CW_DESC(kind, COMMON(a), .event = event, .uses = &a->fields[TO], .use_count = !a->node->barrier)
    CW_TRY(a->node->kind == CW_NODE_EVENT_WAIT
               ? cw_graph_add_event_wait(a->names->graph, EVENT(event_wait), NULL)
               : cw_graph_add_event_record(a->names->graph, EVENT(event_record), NULL));
#undef EVENT
    return cw_event_release(event);
}

/* ---- Nodes that hold graphs ---- */

/* The bodies share one input of each name, so one binding at most is a struct. */
static cw_status add_bindings(const adding *a, const model_call *call, cw_binding *bind,
                              size_t *count, model_room *room) {
    for (unsigned i = 0; i < call->part->input_count; i++) {
        const char *name = call->part->inputs[i].name;
        size_t at = 0;
        while (at < *count && strcmp(bind[at].name, name) != 0)
            at++;
        if (!call->bound[i] || at < *count)
            continue;
        bind[(*count)++].name = name;
        CW_TRY(model_graph_derive(a->names, call->values[i], room, &bind[at].value));
    }
    return CW_OK;
}

/* Finds the inputs that a call brought, and through its witnesses the buffers. */
static cw_status find_brought(const adding *a, const model_part *part, const model_call *call) {
    for (unsigned i = 0; i < call->part->input_count; i++) {
        if (call->bound[i])
            continue;
        const model_input *input = &part->inputs[call->values[i].index];
        cw_input_info info = {.struct_size = sizeof info};
        CW_TRY(cw_graph_find_input(a->names->graph, input->name,
                                   &a->names->inputs[call->values[i].index]));
        for (size_t at = 0; input->role == WITNESS; at++) {
            CW_TRY(cw_graph_get_input(a->names->graph, at, &info));
            if (strcmp(info.name, input->name) == 0) {
                a->names->memory[input->initial.index] = info.initial;
                break;
            }
        }
    }
    return CW_OK;
}

/* NOLINTBEGIN(misc-no-recursion): as deep as the parts are nested */

static cw_status build_part(model_graph *g, const model_part *part, cw_graph **out);

static cw_status add_container(const adding *a, const model_part *part) {
    const model_node *n = a->node;
    const cw_value *f = a->fields;
    cw_graph *bodies[MOST_BODIES] = {0};
    cw_binding bind[MOST_BODIES * MOST_INPUTS];
    size_t count = 0;
    model_room room;
    for (unsigned b = 0; b < n->body_count; b++) {
        if (n->bodies[b]) {
            CW_TRY(build_part(a->owner, n->bodies[b]->part, &bodies[b]));
            CW_TRY(add_bindings(a, n->bodies[b], bind, &count, &room));
        }
    }
#define BOUND .bind = bind, .bind_count = count
    if (n->kind == CW_NODE_SUBGRAPH)
        CW_TRY(ADD_NODE(a, subgraph, BOUND, .graph = bodies[0]));
    else if (n->kind == CW_NODE_IF)
        CW_TRY(ADD_NODE(a, if, BOUND, .condition = f[CONDITION], .body = bodies[0],
                        .else_body = bodies[1]));
    else if (n->kind == CW_NODE_SWITCH)
        CW_TRY(ADD_NODE(a, switch, BOUND, .condition = f[CONDITION], .bodies = bodies,
                        .body_count = n->body_count));
    else
        CW_TRY(ADD_NODE(a, while, BOUND, .condition = f[CONDITION], .body = bodies[0],
                        .max_iterations = f[LIMIT], .passes = f[PASSES]));
    for (unsigned b = 0; b < n->body_count; b++)
        if (n->bodies[b])
            CW_TRY(find_brought(a, part, n->bodies[b]));
    return CW_OK;
}

static cw_status add_node(model_graph *g, const model_part *part, const model_node *node) {
    adding a = {.owner = g, .names = &g->parts[part - g->model->parts], .node = node};
    cw_value *f = a.fields;
    for (field i = 0; i < FIELDS; i++) {
        const operand given = node->fields[i];
        CW_TRY(model_graph_derive(a.names, given, &a.rooms[i], &f[i]));
        if (node->by_address && given.form == MEMORY && given.index == BUFFER)
            f[i] = cw_slice(cw_device(cw_buffer_address(g->buffer), WORDS * word),
                            given.offset * word, f[i].size);
    }
    switch (node->kind) {
    case CW_NODE_KERNEL:
        return add_kernel(&a);
    case CW_NODE_CONSTANT:
        return add_constant(&a);
    case CW_NODE_COPY:
        return ADD_NODE(&a, copy, .to = f[TO], .from = f[FROM].kind ? f[FROM] : f[SCALAR],
                        .width = f[WIDTH], .height = f[HEIGHT], .to_pitch = f[TO_PITCH],
                        .from_pitch = f[FROM_PITCH]);
    case CW_NODE_FILL:
        return ADD_NODE(&a, fill, .to = f[TO], .value = pattern_of(&a), .width = f[WIDTH],
                        .height = f[HEIGHT], .pitch = f[TO_PITCH]);
    case CW_NODE_HOST:
        return add_host(&a);
    case CW_NODE_ALLOC:
        return cw_graph_add_alloc(a.names->graph, CW_DESC(alloc, .size = WORDS * word),
                                  &a.names->memory[node->fields[TO].index], NULL);
    case CW_NODE_FREE:
        return cw_graph_add_free(a.names->graph, CW_DESC(free, .memory = f[TO]), NULL);
    case CW_NODE_EVENT_RECORD:
    case CW_NODE_EVENT_WAIT:
        return add_event(&a);
    case CW_NODE_CAPTURE:
        return ADD_NODE(&a, capture, .callback = model_graph_queue_fill,
                        CW_ARGS(cw_out(f[TO]), f[SCALAR]), .uses = (cw_value[]){cw_null()},
                        .use_count = !node->barrier);
    default:
        return add_container(&a, part);
    }
}

static cw_value initial_value(const model_names *names, const model_input *input) {
    static const model_span empty;
    if (input->role == SPAN)
        return cw_bytes(&empty, sizeof empty);
    return input->role > SPAN ? cw_texture_object(0, NULL)
                              : model_graph_value(names, input->initial);
}

static cw_status add_own_values(model_graph *g, const model_part *part, model_names *names) {
    names->recipes = part->derived;
    names->derived = g->derived;
    names->is_frozen = g->is_frozen;
    names->memory[BUFFER] = cw_buf(g->buffer);
    names->memory[PINNED] = cw_host(cw_buffer_data(g->pinned), WORDS * word);
    names->memory[PAGEABLE] = cw_host((void *)g->pageable, WORDS * word);
    for (unsigned p = G0; p < PAGEABLE; p++)
        names->memory[p] = cw_var(g->symbols[p - G0]);
    for (unsigned i = 0; i < part->own_inputs; i++)
        if (part->inputs[i].role == WITNESS)
            CW_TRY(cw_graph_add_buffer(names->graph, part->inputs[i].name, WORDS * word,
                                       &names->memory[part->inputs[i].initial.index]));
    for (unsigned i = 0; i < part->own_inputs; i++)
        CW_TRY(cw_graph_add_input(names->graph, part->inputs[i].name,
                                  initial_value(names, &part->inputs[i]), &names->inputs[i]));
    return CW_OK;
}

static cw_status build_part(model_graph *g, const model_part *part, cw_graph **out) {
    model_names *names = &g->parts[part - g->model->parts];
    if (!names->graph) {
        CW_TRY(cw_graph_create(g->context, NULL, &names->graph));
        CW_TRY(add_own_values(g, part, names));
        for (unsigned i = 0; i < part->node_count; i++)
            CW_TRY(add_node(g, part, &part->nodes[i]));
    }
    *out = names->graph;
    return CW_OK;
}

/* NOLINTEND(misc-no-recursion) */

static void release_graphs(model_graph *g, unsigned first) {
    for (unsigned i = first; i < MOST_PARTS; i++) {
        if (g->parts[i].graph)
            OK(cw_graph_release(g->parts[i].graph));
        g->parts[i].graph = NULL;
    }
}

cw_status model_graph_build(model_graph *g, const model *m) {
    cw_graph *top;
    release_graphs(g, 0);
    g->model = m;
    memset(g->derived, 0, m->derived_count * sizeof *g->derived);
    CW_TRY(build_part(g, m->parts, &top));
    release_graphs(g, 1);
    return CW_OK;
}

static void fill_table(const model_graph *g) {
    uint64_t addresses[PINNED + 1][WORDS];
    for (unsigned p = BUFFER; p <= PINNED; p++)
        for (unsigned i = 0; i < WORDS; i++)
            addresses[p][i] = address_of(g, p, i);
    OK(cw_buffer_write(g->table, 0, addresses, sizeof addresses));
}

void model_graph_open(model_graph *g, cw_context *context, uint32_t module_flags, bool derives) {
    *g = (model_graph){.context = context, .is_contained = module_flags & CW_MODULE_CONTAIN_FAULTS};
    const char *file = built("modules/%s.fatbin", derives ? "mix_derived" : "mix");
    const char *files[] = {file, file};
    OK(cw_module_load_files(context, files, 2, CW_DESC(module, .flags = module_flags), &g->module));
    OK(cw_buffer_create(context, CW_DESC(buffer, .size = WORDS * word), &g->buffer));
    OK(cw_buffer_create(context, CW_DESC(buffer, .size = WORDS * word, .flags = CW_BUFFER_HOST),
                        &g->pinned));
    OK(cw_buffer_create(context, CW_DESC(buffer, .size = sizeof(uint64_t[PINNED + 1][WORDS])),
                        &g->table));
    for (unsigned p = G0; p < PAGEABLE; p++)
        OK(cw_module_find_symbol(g->module, model_pool_name(p), &g->symbols[p - G0]));
    if (!context->handle)
        return;
    fill_table(g);
    g->texture = create_texture(
        context, &(CUDA_RESOURCE_DESC){.resType = CU_RESOURCE_TYPE_LINEAR,
                                       .res.linear = {.devPtr = cw_buffer_address(g->buffer),
                                                      .format = CU_AD_FORMAT_UNSIGNED_INT32,
                                                      .numChannels = 1,
                                                      .sizeInBytes = WORDS * word}});
}

void model_graph_close(model_graph *g) {
    if (g->context->handle)
        destroy_texture(g->context, g->texture);
    for (unsigned p = G0; p < PAGEABLE; p++)
        OK(cw_symbol_release(g->symbols[p - G0]));
    OK(cw_buffer_release(g->buffer));
    OK(cw_buffer_release(g->pinned));
    OK(cw_buffer_release(g->table));
    OK(cw_module_release(g->module));
    release_graphs(g, 0);
}
