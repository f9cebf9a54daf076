/* The nodes that contain other nodes: subgraph, if, switch and while. The graphs that they are
 * given are inlined, which means that their nodes are copied into the parent. */
#include "base/entry.h"
#include "graph/graph.h"
#include "graph/label.h"
#include "graph/layout.h"

#include <stdio.h>
#include <string.h>

enum { MAX_DEPTH = 64, MAX_BODIES = 4096 };

/* A graph as it was when it was added. All zeros is an empty one. */
typedef struct body_snapshot {
    cw_program program; /* a snapshot that also retains everything that the graph retained */
    const char *name;   /* the graph's, or NULL */
} body_snapshot;

/* The fields of all four descriptors. */
typedef struct inline_desc {
    const cw_node_type *type;
    cw_node_head head;
    const cw_binding *bind;
    size_t bind_count;
    cw_value condition;
    cw_value max_iterations;
    cw_value passes;
    body_snapshot *bodies;
    size_t body_count;
} inline_desc;

static cw_status describe_subgraph(cw_program *program, const void *desc, cw_graph_node *node) {
    const inline_desc *inlined = desc;
    CW_TRY(cw_node_set_head(program, node, inlined->head));
    size_t inner_count = 0;
    for (size_t i = 0; i < inlined->body_count; i++) {
        const cw_program *body = &inlined->bodies[i].program;
        if (body->context && body->context != program->context)
            return cw_fail(CW_E_INVALID, "it was given a graph of another cw_context");
        if (body->depth >= MAX_DEPTH)
            return cw_fail(CW_E_LIMIT, "graphs nest at most %d deep", MAX_DEPTH);
        program->depth = body->depth >= program->depth ? body->depth + 1 : program->depth;
        inner_count += body->nodes.count;
    }
    CW_TRY(cw_program_reserve_nodes(program, 1 + inner_count));
    node->inner_count = (uint32_t)inner_count;
    node->as.body_count = (uint32_t)inlined->body_count;
    return CW_OK;
}

static cw_status import_condition(cw_program *program, cw_graph_node *node, cw_value value) {
    CW_TRY(cw_node_add_operand(program, node, &value));
    node->operands[CW_OPERAND_CONDITION].access = CW_ACCESS_READ;
    const unsigned kind = cw_program_operand(program, node, CW_OPERAND_CONDITION).kind;
    if (!cw_kind_is_memory(kind) && !cw_kind_is_integer(kind))
        return cw_fail(CW_E_MISMATCH, "memory or an integer is needed, not %s", cw_kind_name(kind));
    return CW_OK;
}

static cw_status describe_branch(cw_program *program, const void *desc, cw_graph_node *node) {
    const inline_desc *inlined = desc;
    CW_TRY(describe_subgraph(program, inlined, node));
    CW_TRY(cw_feature_require(program->context, CW_FEATURE_CONDITIONALS));
    if (node->type == &cw_switch_node || inlined->body_count > 1)
        CW_TRY(cw_feature_require(program->context, CW_FEATURE_SWITCH));
    CW_TRY(cw_node_reserve_operands(program, node, 1));
    CW_TRY_AT(import_condition(program, node, inlined->condition), ".condition");
    return CW_OK;
}

static cw_value value_or(cw_value value, cw_value fallback) {
    return value.kind == CW_VALUE_NONE ? fallback : value;
}

/* A loop counts in its own memory, so that a body that writes `passes` cannot defeat the limit. */
static cw_status describe_while(cw_program *program, const void *desc, cw_graph_node *node) {
    const inline_desc *inlined = desc;
    CW_TRY(describe_subgraph(program, inlined, node));
    CW_TRY(cw_feature_require(program->context, CW_FEATURE_CONDITIONALS));
    if (inlined->condition.kind == CW_VALUE_NONE && inlined->max_iterations.kind == CW_VALUE_NONE)
        return cw_fail(CW_E_INVALID, "it needs a .condition, .max_iterations or both");

    cw_value counter = cw_null();
    if (inlined->max_iterations.kind != CW_VALUE_NONE || inlined->passes.kind != CW_VALUE_NONE)
        CW_TRY(cw_program_add_local(program, CW_VALUE_GRAPH_BUFFER, node->name, sizeof(uint64_t),
                                    &counter));
    CW_TRY(cw_node_reserve_operands(program, node, CW_OPERAND_COUNTER + 1));
    CW_TRY_AT(import_condition(program, node, value_or(inlined->condition, cw_u32(1))),
              ".condition");
    const cw_operand condition = cw_program_operand(program, node, CW_OPERAND_CONDITION);
    if (inlined->max_iterations.kind == CW_VALUE_NONE && !cw_kind_is_memory(condition.kind))
        return cw_fail(CW_E_INVALID, "the loop needs .max_iterations, because its .condition is "
                                     "not memory and so no iteration can change it");
    CW_TRY_AT(
        cw_node_add_integer(program, node, value_or(inlined->max_iterations, cw_u64(UINT64_MAX))),
        ".max_iterations");
    CW_TRY_AT(cw_node_add_memory(program, node, value_or(inlined->passes, cw_null())), ".passes");
    node->operands[CW_OPERAND_PASSES].access = CW_ACCESS_WRITE;
    return cw_node_add_operand(program, node, &counter);
}

static cw_status check_word(cw_operand memory, const char *field) {
    if (memory.size != sizeof(uint32_t))
        return cw_fail(CW_E_MISMATCH,
                       "%s is %" PRIu64 " bytes, and must be 4; to take a part, use cw_slice",
                       field, memory.size);
    if (cw_operand_range(&memory).begin % sizeof(uint32_t))
        return cw_fail(CW_E_MISMATCH, "%s is not aligned to 4 bytes", field);
    return CW_OK;
}

static cw_status check_branch(const cw_program *program, const cw_graph_node *node) {
    const cw_operand condition = cw_program_operand(program, node, CW_OPERAND_CONDITION);
    return cw_kind_is_memory(condition.kind) ? check_word(condition, ".condition") : CW_OK;
}

static cw_status check_while(const cw_program *program, const cw_graph_node *node) {
    CW_TRY(check_branch(program, node));
    uint64_t limit;
    if (!cw_operand_count(cw_program_operand(program, node, CW_OPERAND_LIMIT), &limit))
        return cw_fail(CW_E_INVALID, ".max_iterations is negative");
    const cw_operand condition = cw_program_operand(program, node, CW_OPERAND_CONDITION);
    const cw_operand passes = cw_program_operand(program, node, CW_OPERAND_PASSES);
    if (passes.kind == CW_VALUE_NULL)
        return CW_OK;
    CW_TRY(check_word(passes, ".passes"));
    if (cw_operand_is_constant_memory(passes))
        return cw_fail(CW_E_INVALID, ".passes cannot be a __constant__; copy it there in the body");
    if (cw_kind_is_memory(condition.kind) &&
        cw_ranges_overlap(cw_operand_range(&condition), cw_operand_range(&passes)))
        return cw_fail(CW_E_INVALID, ".passes and .condition are the same memory");
    return CW_OK;
}

const cw_node_type cw_subgraph_node = {.kind = CW_NODE_SUBGRAPH,
                                       .name = "subgraph",
                                       .describe = describe_subgraph,
                                       .allowed_in_body = true};
const cw_node_type cw_if_node = {.kind = CW_NODE_IF,
                                 .name = "if",
                                 .describe = describe_branch,
                                 .check = check_branch,
                                 .allowed_in_body = true,
                                 .conditional = true};
const cw_node_type cw_switch_node = {.kind = CW_NODE_SWITCH,
                                     .name = "switch",
                                     .describe = describe_branch,
                                     .check = check_branch,
                                     .allowed_in_body = true,
                                     .conditional = true};
const cw_node_type cw_while_node = {.kind = CW_NODE_WHILE,
                                    .name = "while",
                                    .describe = describe_while,
                                    .check = check_while,
                                    .allowed_in_body = true,
                                    .conditional = true};

/* ---- Inlining the bodies --------------------------------------------------------------------- */

/* The value that the bodies' inputs of one name are bound to. */
typedef struct binding {
    const char *name;
    cw_operand value;          /* an operand of the parent program */
    const cw_operand *initial; /* in the first body that has it, or NULL if it is bound */
    bool used;
} binding;

typedef struct inliner {
    cw_program *program;
    const cw_map *input_names;
    cw_node id;               /* the node that contains the copies */
    CW_VEC(binding) bindings; /* those from .bind come first */
    cw_map binding_names;

    /* The body that is being copied. */
    const cw_program *body;
    uint16_t body_index;
    cw_node offset;                  /* from its nodes' ids to their copies' */
    CW_VEC(cw_operand) inputs;       /* the value of each of its inputs */
    CW_VEC(const cw_local *) locals; /* their copies, made when first needed */
} inliner;

/* "blur1.radius". Names that come out too long are refused when they are copied. */
typedef struct full_name {
    char text[2 * CW_MAX_NAME + 2];
} full_name;

static void prefix_name(const inliner *n, const char *name, full_name *out) {
    const char *prefix = cw_program_node(n->program, n->id)->name;
    (void)snprintf(out->text, sizeof out->text, "%s%s%s", prefix, *prefix && *name ? "." : "",
                   name);
}

static cw_status copy_array(inliner *n, const cw_local *array, const char *name, cw_value *out) {
    cw_operand *counts =
        cw_arena_copy(&n->program->arena, array->counts, array->count_count * sizeof *counts);
    if (!counts)
        return CW_E_NO_MEMORY;
    for (size_t i = 0; i < array->count_count; i++)
        if (counts[i].kind == CW_VALUE_INPUT)
            counts[i] = n->inputs.items[counts[i].as.input->index];
    return cw_program_add_array(n->program, name, array->item_size, counts, array->count_count,
                                out);
}

static cw_status copy_local(inliner *n, const cw_local **local) {
    const cw_local **copy = &n->locals.items[(*local)->index];
    if (!*copy) {
        full_name name;
        prefix_name(n, (*local)->name, &name);
        name.text[CW_MAX_NAME] = '\0'; /* it is only for messages */
        cw_value value;
        CW_TRY((*local)->counts ? copy_array(n, *local, name.text, &value)
                                : cw_program_add_local(n->program, (*local)->kind, name.text,
                                                       (*local)->size, &value));
        /* Its own graph has warned, if needed. */
        n->program->locals.items[value.index_]->warned = true;
        *copy = n->program->locals.items[value.index_];
    }
    *local = *copy;
    return CW_OK;
}

static binding *find_binding(const inliner *n, const char *name) {
    size_t index;
    return n->bindings.count && cw_map_get(&n->binding_names, name, strlen(name), &index)
               ? &n->bindings.items[index]
               : NULL;
}

static cw_status add_binding(inliner *n, binding fresh) {
    CW_TRY(cw_map_put(&n->binding_names, fresh.name, strlen(fresh.name), n->bindings.count));
    return cw_vec_push(&n->bindings, fresh);
}

static cw_status import_binding(inliner *n, cw_binding given) {
    if (!given.name)
        return cw_fail(CW_E_INVALID, ".name is NULL");
    if (find_binding(n, given.name))
        return cw_fail(CW_E_INVALID, "'%.200s' is bound twice", given.name);
    binding fresh = {.name = given.name};
    CW_TRY(cw_program_import(n->program, &given.value, &fresh.value));
    return add_binding(n, fresh);
}

static cw_operand newest_input(const cw_program *program) {
    return (cw_operand){.kind = CW_VALUE_INPUT,
                        .as.input = program->inputs.items[program->inputs.count - 1]};
}

/* Turns an unbound input of the body into an input of the parent. */
static cw_status export_input(inliner *n, const cw_input *input) {
    full_name name;
    prefix_name(n, input->name, &name);
    size_t existing;
    if (cw_map_get(n->input_names, name.text, strlen(name.text), &existing))
        return cw_fail(
            CW_E_INVALID,
            "the graph already has an input '%s'; bind this one, or give the node another .name",
            name.text);
    const cw_operand *initial = &n->body->values.items[input->index];
    cw_value value = input->initial;
    if (value.kind == CW_VALUE_GRAPH_BUFFER) {
        const cw_local *local = initial->as.local;
        CW_TRY(copy_local(n, &local));
        value.as.u64 = n->program->serial;
        value.index_ = local->index;
    }
    CW_TRY(cw_program_add_input(n->program, name.text, value, n->id));
    return add_binding(
        n, (binding){.name = input->name, .value = newest_input(n->program), .initial = initial});
}

static cw_status bind_input(inliner *n, const cw_input *input) {
    const binding *found = find_binding(n, input->name);
    if (!found) {
        CW_TRY(export_input(n, input));
        found = &n->bindings.items[n->bindings.count - 1];
    }
    const cw_operand value = cw_operand_bind(n->program, found->value);
    CW_TRY(cw_input_check_type(input, value.kind, value.size));
    if (found->initial && !cw_operand_equal(found->initial, &n->body->values.items[input->index]))
        return cw_fail(
            CW_E_MISMATCH,
            "an earlier body gives this input a different initial value; set its value with .bind");
    return cw_vec_push(&n->inputs, found->value);
}

static cw_status translate(void *state, cw_operand *operand) {
    inliner *n = state;
    if (operand->kind == CW_VALUE_STRUCT)
        return cw_layout_copy(n->program, operand, translate, n);
    if (operand->kind == CW_VALUE_INPUT)
        return cw_operand_substitute(operand, n->inputs.items[operand->as.input->index]);
    if (operand->kind == CW_VALUE_GRAPH_BUFFER || operand->kind == CW_VALUE_ALLOCATION)
        return copy_local(n, &operand->as.local);
    return operand->kind == CW_VALUE_BYTES ? cw_program_keep(n->program, operand) : CW_OK;
}

static cw_status copy_operands(inliner *n, const cw_operand *operands, size_t count,
                               cw_operand **out) {
    *out = count ? cw_arena_copy(&n->program->arena, operands, count * sizeof *operands) : NULL;
    if (count && !*out)
        return CW_E_NO_MEMORY;
    for (size_t i = 0; i < count; i++)
        CW_TRY(translate(n, &(*out)[i]));
    return CW_OK;
}

static cw_status copy_derived(inliner *n, const cw_input *input) {
    cw_derivation derivation = *input->derivation;
    cw_operand *args;
    CW_TRY(copy_operands(n, derivation.args, derivation.arg_count, &args));
    derivation.args = args;
    full_name name;
    prefix_name(n, input->name, &name);
    name.text[*input->name ? CW_MAX_NAME : 0] = '\0'; /* it is only for messages */
    CW_TRY(cw_program_add_derived(n->program, name.text, input->initial, derivation));
    return cw_vec_push(&n->inputs, newest_input(n->program));
}

static cw_status copy_after(inliner *n, cw_graph_node *node) {
    if (!node->after_count)
        return CW_OK;
    cw_node *after =
        cw_arena_copy(&n->program->arena, node->after, node->after_count * sizeof *after);
    if (!after)
        return CW_E_NO_MEMORY;
    for (size_t i = 0; i < node->after_count; i++)
        after[i] += n->offset;
    node->after = after;
    return CW_OK;
}

/* A graph that inlines this one will hold all that it holds, so this is done once for a node. */
static cw_status admit_to_body(cw_program *program, const cw_graph_node *node,
                               const cw_graph_node *conditional) {
    if (!node->type->allowed_in_body)
        return cw_fail(CW_E_INVALID,
                       "a conditional body cannot hold host, alloc, free or event nodes; add it "
                       "before or after the %s node",
                       conditional->type->name);
    if (node->type != &cw_kernel_node)
        return CW_OK;
    CW_TRY(cw_function_check_in_graph(cw_kernel_node_function(node), true));
    return cw_program_hold(program, node->as.kernel.record->body_use);
}

static cw_status copy_node(inliner *n, const cw_graph_node *original) {
    cw_program *program = n->program;
    cw_graph_node *node = cw_arena_copy(&program->arena, original, sizeof *node);
    if (!node)
        return CW_E_NO_MEMORY;
    const cw_graph_node *parent = cw_program_node(program, n->id);
    node->parent = original->parent ? original->parent + n->offset : n->id;
    node->body = original->parent ? original->body : n->body_index;
    node->in_body |= parent->type->conditional;
    node->has_enable |= parent->has_enable;
    if (node->in_body && !original->in_body)
        CW_TRY(admit_to_body(program, node, parent));

    /* The limit on names does not apply, because a kernel's or a symbol's own name may exceed
     * it. */
    node->name = cw_arena_string(&program->arena, original->name);
    if (!node->name)
        return CW_E_NO_MEMORY;
    cw_operand *enabled;
    CW_TRY(copy_operands(n, original->enabled, original->enabled != NULL, &enabled));
    node->enabled = enabled;
    CW_TRY(copy_operands(n, original->operands, original->operand_count, &node->operands));
    CW_TRY(cw_node_find_parts(program, node));
    CW_TRY(copy_after(n, node));
    if (!program->defers_checks && cw_node_can_run(program, node))
        CW_TRY(cw_node_check(program, node));

    cw_program_put_node(program, node);
    if (node->type == &cw_free_node && node->operands)
        program->locals.items[node->operands->as.local->index]->freed_by =
            (cw_node)program->nodes.count;
    return CW_OK;
}

static cw_status copy_body(inliner *n) {
    const cw_program *body = n->body;
    n->offset = (cw_node)n->program->nodes.count;
    n->inputs.count = n->locals.count = 0;
    for (size_t i = 0; i < body->locals.count; i++)
        CW_TRY(cw_vec_push(&n->locals, NULL));
    for (size_t i = 0; i < body->held.count; i++)
        CW_TRY(cw_program_hold(n->program, body->held.items[i]));
    for (size_t i = 0; i < body->inputs.count; i++) {
        const cw_input *input = body->inputs.items[i];
        CW_TRY_AT(input->derivation ? copy_derived(n, input) : bind_input(n, input), "%s",
                  cw_label_input(input).text);
    }
    for (cw_node id = 1; id <= body->nodes.count; id++) {
        const cw_graph_node *node = cw_program_node(body, id);
        CW_TRY(cw_node_prefix_error(copy_node(n, node), body, node, id));
    }
    return CW_OK;
}

static cw_status prefix_body_error(cw_status status, const inline_desc *inlined, size_t index) {
    if (status != CW_OK && inlined->bodies[index].name)
        cw_error_prefix("graph %s", inlined->bodies[index].name);
    if (status != CW_OK && inlined->type == &cw_switch_node)
        cw_error_prefix(".bodies[%zu]", index);
    else if (status != CW_OK)
        cw_error_prefix(inlined->type == &cw_subgraph_node ? ".graph"
                        : index                            ? ".else_body"
                                                           : ".body");
    return status;
}

/* This runs before the nodes are copied, because a misspelt name would cause confusing errors
 * there. */
static cw_status check_bindings_known(inliner *n, const inline_desc *inlined) {
    const cw_program *most_inputs = &inlined->bodies->program;
    for (size_t b = 0; b < inlined->body_count; b++) {
        const cw_program *body = &inlined->bodies[b].program;
        most_inputs = body->inputs.count > most_inputs->inputs.count ? body : most_inputs;
        for (size_t i = 0, at; n->bindings.count && i < body->inputs.count; i++) {
            const char *name = body->inputs.items[i]->name;
            if (!body->inputs.items[i]->derivation &&
                cw_map_get(&n->binding_names, name, strlen(name), &at))
                n->bindings.items[at].used = true;
        }
    }
    for (size_t i = 0; i < n->bindings.count; i++)
        if (!n->bindings.items[i].used)
            CW_TRY_AT(cw_program_fail_no_input(most_inputs, n->bindings.items[i].name),
                      ".bind[%zu]", i);
    return CW_OK;
}

static cw_status copy_bodies(inliner *n, const inline_desc *inlined) {
    CW_TRY(cw_node_check_list("bind", inlined->bind, inlined->bind_count));
    for (size_t i = 0; i < inlined->bind_count; i++)
        CW_TRY_AT(import_binding(n, inlined->bind[i]), ".bind[%zu]", i);
    CW_TRY(check_bindings_known(n, inlined));
    for (size_t i = 0; i < inlined->body_count; i++) {
        n->body = &inlined->bodies[i].program;
        n->body_index = (uint16_t)i;
        CW_TRY(prefix_body_error(copy_body(n), inlined, i));
    }
    return CW_OK;
}

/* Adds the node and everything inside it. After a failure, the program must be rewound. */
static cw_status inline_bodies(cw_graph *graph, const inline_desc *inlined) {
    cw_program *program = &graph->program;
    const size_t first_input = program->inputs.count;
    CW_TRY(cw_program_add_node(program, inlined->type, inlined));
    inliner n = {.program = program,
                 .input_names = &graph->input_names,
                 .id = (cw_node)program->nodes.count};
    const cw_status status = copy_bodies(&n, inlined);
    cw_vec_free(&n.bindings);
    cw_map_free(&n.binding_names);
    cw_vec_free(&n.inputs);
    cw_vec_free(&n.locals);
    CW_TRY(cw_node_prefix_error(status, program, cw_program_node(program, n.id), n.id));
    return cw_graph_name_inputs(graph, first_input);
}

/* ---- The public functions -------------------------------------------------------------------- */

#define INLINE_DESC_OF(node_type, desc)      \
    ((inline_desc){.type = &(node_type),     \
                   .head = CW_HEAD_OF(desc), \
                   .bind = (desc).bind,      \
                   .bind_count = (desc).bind_count})

/* One graph is locked at a time, so graphs can be added to each other, or to themselves. */
static cw_status snapshot_body(cw_graph *graph, body_snapshot *out) {
    CW_LOCK_IN(graph->program.context, &graph->lock);
    out->name = graph->name;
    CW_TRY(cw_program_snapshot(&graph->program, &out->program));
    for (size_t i = 0; i < graph->program.held.count; i++)
        CW_TRY(cw_program_hold(&out->program, graph->program.held.items[i]));
    return CW_OK;
}

static cw_status append_inlined(cw_graph *graph, const inline_desc *desc, cw_node *out_node) {
    CW_LOCK_CODE(graph->program.context);
    CW_LOCK(&graph->lock);
    const cw_program_mark mark = cw_program_get_mark(&graph->program);
    CW_TRY(cw_graph_finish_addition(graph, mark, inline_bodies(graph, desc)));
    if (out_node)
        *out_node = (cw_node)mark.nodes + 1;
    return CW_OK;
}

static cw_status add_inlined(cw_graph *graph, inline_desc desc, cw_graph *const *bodies,
                             size_t count, cw_node *out_node) {
    desc.bodies = calloc(count, sizeof *desc.bodies);
    if (!desc.bodies)
        return cw_fail_memory();
    desc.body_count = count;
    cw_status status = CW_OK;
    for (size_t i = 0; status == CW_OK && i < count; i++)
        if (bodies[i])
            status = snapshot_body(bodies[i], &desc.bodies[i]);
    if (status == CW_OK)
        status = append_inlined(graph, &desc, out_node);
    for (size_t i = 0; i < count; i++)
        cw_program_free(&desc.bodies[i].program);
    free(desc.bodies);
    if (status == CW_OK)
        cw_graph_warn_of_unwritten(graph);
    return status;
}

cw_status cw_graph_add_subgraph(cw_graph *graph, const cw_subgraph_desc *desc, cw_node *out_node) {
    CW_ENTER();
    CW_REQUIRE(graph);
    cw_subgraph_desc d;
    CW_TRY(cw_import(cw_subgraph_desc, graph, &d, desc));
    if (!d.graph)
        return cw_fail_null(".graph");
    return add_inlined(graph, INLINE_DESC_OF(cw_subgraph_node, d), &d.graph, 1, out_node);
}

cw_status cw_graph_add_if(cw_graph *graph, const cw_if_desc *desc, cw_node *out_node) {
    CW_ENTER();
    CW_REQUIRE(graph);
    cw_if_desc d;
    CW_TRY(cw_import(cw_if_desc, else_body, &d, desc));
    if (!d.body)
        return cw_fail_null(".body");
    inline_desc inlined = INLINE_DESC_OF(cw_if_node, d);
    inlined.condition = d.condition;
    cw_graph *const bodies[] = {d.body, d.else_body};
    return add_inlined(graph, inlined, bodies, d.else_body ? 2 : 1, out_node);
}

cw_status cw_graph_add_switch(cw_graph *graph, const cw_switch_desc *desc, cw_node *out_node) {
    CW_ENTER();
    CW_REQUIRE(graph);
    cw_switch_desc d;
    CW_TRY(cw_import(cw_switch_desc, body_count, &d, desc));
    if (!d.bodies || !d.body_count)
        return cw_fail(CW_E_INVALID, "a switch node needs .bodies");
    if (d.body_count > MAX_BODIES)
        return cw_fail(CW_E_LIMIT, "a switch node has %zu bodies, and the limit is %d",
                       d.body_count, MAX_BODIES);
    inline_desc inlined = INLINE_DESC_OF(cw_switch_node, d);
    inlined.condition = d.condition;
    return add_inlined(graph, inlined, d.bodies, d.body_count, out_node);
}

cw_status cw_graph_add_while(cw_graph *graph, const cw_while_desc *desc, cw_node *out_node) {
    CW_ENTER();
    CW_REQUIRE(graph);
    cw_while_desc d;
    CW_TRY(cw_import(cw_while_desc, passes, &d, desc));
    if (!d.body)
        return cw_fail_null(".body");
    inline_desc inlined = INLINE_DESC_OF(cw_while_node, d);
    inlined.condition = d.condition;
    inlined.max_iterations = d.max_iterations;
    inlined.passes = d.passes;
    return add_inlined(graph, inlined, &d.body, 1, out_node);
}
