/* Lists of nodes, and the nodes that hold such lists. Each list is built as a graph of its own, so
 * the names that it takes from outside become inputs, which its node binds. */
#include "graph/graph.h"
#include "job/load/loader.h"

// NOLINTBEGIN(misc-no-recursion): nesting is limited

/* ---- Names from outside ---- */

cw_status cw_job_value_in_scope(cw_job_scope *scope, const cw_job_name *name, cw_value *out) {
    if (!name->scope || name->scope == scope->number) {
        *out = name->value;
        return CW_OK;
    }
    if (!scope->parent)
        return cw_fail(
            CW_E_BAD_JOB,
            name->kind == CW_JOB_ALLOCATION
                ? "'%s' is allocated in another list of nodes, and is freed when that list ends"
                : "'%s' belongs to the graph; `setup` has only params and buffers",
            name->name);
    const size_t length = strlen(name->name);
    size_t index;
    if (cw_map_get(&scope->input_indices, name->name, length, &index)) {
        *out = scope->inputs.items[index];
        return CW_OK;
    }
    cw_job_bindings *bindings = scope->bindings;
    if (!cw_map_get(&bindings->names, name->name, length, &index)) {
        cw_binding binding = {.name = name->name};
        CW_TRY(cw_job_value_in_scope(scope->parent, name, &binding.value));
        CW_TRY(cw_vec_push(&bindings->list, binding));
        CW_TRY(cw_map_put(&bindings->names, name->name, length, 0));
    }
    CW_TRY(cw_graph_add_input(scope->graph, name->name, name->initial, out));
    CW_TRY(cw_vec_push(&scope->inputs, *out));
    return cw_map_put(&scope->input_indices, name->name, length, scope->inputs.count - 1);
}

/* ---- Nodes that hold others ---- */

static cw_status read_nodes(cw_job_scope *scope, const cw_place *place, json_t *list);

typedef struct bodies {
    CW_VEC(cw_graph *) graphs;
    cw_job_bindings bindings;
} bodies;

static cw_status check_depth(const cw_job_scope *scope) {
    int depth = 0;
    for (; scope; scope = scope->parent)
        depth++;
    return depth <= CW_JOB_MAX_NESTING
               ? CW_OK
               : cw_fail(CW_E_LIMIT, "lists of nodes nest at most %d deep", CW_JOB_MAX_NESTING);
}

/* A body that is left out, if it may be, is NULL. */
static cw_status read_body(const cw_job_node *n, const cw_place *place, json_t *list,
                           bool is_required, bodies *out) {
    CW_TRY(cw_vec_push(&out->graphs, NULL));
    if (!is_required && (!list || json_is_null(list)))
        return CW_OK;
    cw_job_loader *l = n->scope->loader;
    cw_graph **graph = &out->graphs.items[out->graphs.count - 1];
    CW_TRY(cw_at(place, check_depth(n->scope)));
    CW_TRY(cw_graph_create(l->job->context, NULL, graph));
    (*graph)->program.defers_checks = n->enabled.kind || n->scope->graph->program.defers_checks;
    cw_job_scope scope = {.loader = l,
                          .graph = *graph,
                          .number = ++l->last_scope,
                          .parent = n->scope,
                          .places = n->scope->places,
                          .named = n->scope->named,
                          .bindings = &out->bindings};
    const cw_status status = read_nodes(&scope, place, list);
    cw_vec_free(&scope.inputs);
    cw_map_free(&scope.input_indices);
    return status;
}

static cw_status read_body_at(const cw_job_node *n, const char *key, bool is_required,
                              bodies *out) {
    return read_body(n, CW_KEY(n->place, key), json_object_get(n->json, key), is_required, out);
}

static cw_status read_field(const cw_job_node *n, const char *key, cw_value *out) {
    return cw_job_read_field(n->scope, n->place, n->json, key, out);
}

#define FIELDS(n, b)                                                              \
    CW_NODE_FIELDS(n), .enabled = (n)->enabled, .bind = (b)->bindings.list.items, \
                       .bind_count = (b)->bindings.list.count

static cw_status add_subgraph(const cw_job_node *n, bodies *b) {
    CW_TRY(read_body_at(n, "subgraph", true, b));
    return cw_graph_add_subgraph(
        n->scope->graph, CW_DESC(subgraph, FIELDS(n, b), .graph = b->graphs.items[0]), NULL);
}

static cw_status add_if(const cw_job_node *n, bodies *b) {
    cw_value condition;
    CW_TRY(read_field(n, "if", &condition));
    CW_TRY(read_body_at(n, "body", true, b));
    CW_TRY(read_body_at(n, "else_body", false, b));
    return cw_graph_add_if(n->scope->graph,
                           CW_DESC(if, FIELDS(n, b), .condition = condition,
                                   .body = b->graphs.items[0], .else_body = b->graphs.items[1]),
                           NULL);
}

static cw_status add_switch(const cw_job_node *n, bodies *b) {
    const cw_place *place = CW_KEY(n->place, "bodies");
    const json_t *lists = json_object_get(n->json, "bodies");
    cw_value condition;
    CW_TRY(read_field(n, "switch", &condition));
    CW_TRY(cw_json_require(place, lists, json_is_array(lists), "a list of lists of nodes"));
    for (size_t i = 0; i < json_array_size(lists); i++)
        CW_TRY(read_body(n, CW_ITEM(place, i), json_array_get(lists, i), false, b));
    return cw_graph_add_switch(n->scope->graph,
                               CW_DESC(switch, FIELDS(n, b), .condition = condition,
                                       .bodies = b->graphs.items, .body_count = b->graphs.count),
                               NULL);
}

static cw_status add_while(const cw_job_node *n, bodies *b) {
    CW_TRY(read_body_at(n, "body", true, b));
    cw_while_desc *desc = CW_DESC(while, FIELDS(n, b), .body = b->graphs.items[0]);
    CW_TRY(read_field(n, "while", &desc->condition));
    CW_TRY(read_field(n, "max_iterations", &desc->max_iterations));
    CW_TRY(read_field(n, "passes", &desc->passes));
    return cw_graph_add_while(n->scope->graph, desc, NULL);
}

static cw_status add_holder(const cw_job_node *n) {
    bodies b = {0};
    const cw_status status = strcmp(n->kind, "subgraph") == 0 ? add_subgraph(n, &b)
                             : strcmp(n->kind, "if") == 0     ? add_if(n, &b)
                             : strcmp(n->kind, "switch") == 0 ? add_switch(n, &b)
                                                              : add_while(n, &b);
    for (size_t i = 0; i < b.graphs.count; i++)
        cw_release(b.graphs.items[i]);
    cw_vec_free(&b.graphs);
    cw_vec_free(&b.bindings.list);
    cw_map_free(&b.bindings.names);
    return status;
}

static const cw_job_node_kind holder_kinds[] = {
    {CW_KEYS("subgraph", "enabled"), add_holder},
    {CW_KEYS("if", "enabled", "body", "else_body"), add_holder},
    {CW_KEYS("switch", "enabled", "bodies"), add_holder},
    {CW_KEYS("while", "enabled", "body", "max_iterations", "passes"), add_holder},
    {0}};

/* ---- Any node ---- */

static const cw_job_node_kind *next_kind(const cw_job_node_kind *kind) {
    return kind[1].keys || kind + 1 == &holder_kinds[CW_COUNT_OF(holder_kinds) - 1] ? kind + 1
                                                                                    : holder_kinds;
}

static cw_label suggest_kind(const cw_job_node *n) {
    cw_nearest best = {0};
    for (void *at = json_object_iter(n->json); at; at = json_object_iter_next(n->json, at)) {
        cw_nearest nearest = {.given = cw_text_of(json_object_iter_key(at))};
        for (const cw_job_node_kind *kind = cw_job_plain_kinds; kind->keys; kind = next_kind(kind))
            cw_nearest_try(&nearest, kind->keys[0]);
        best = !best.word || nearest.distance < best.distance ? nearest : best;
    }
    return cw_label_nearest(&best);
}

static cw_status find_kind(const cw_job_node *n, const cw_job_node_kind **out) {
    CW_TRY(
        cw_json_require(n->place, n->json, json_is_object(n->json), "a node, which is an object"));
    *out = NULL;
    for (const cw_job_node_kind *kind = cw_job_plain_kinds; kind->keys; kind = next_kind(kind)) {
        if (!json_object_get(n->json, kind->keys[0]))
            continue;
        if (*out)
            return cw_fail_at(n->place, "a node has one kind, and this has both '%s' and '%s'",
                              (*out)->keys[0], kind->keys[0]);
        *out = kind;
    }
    if (!*out)
        return cw_fail_at(n->place, "a node needs a key that names its kind%s",
                          suggest_kind(n).text);
    return cw_json_check_keys(n->place, n->json, (*out)->keys, CW_KEYS("name", "after"));
}

static cw_status find_named_node(const cw_named_nodes *named, const char *name, size_t *out) {
    if (cw_map_get(&named->numbers, name, strlen(name), out))
        return *out ? CW_OK
                    : cw_fail(CW_E_AMBIGUOUS, "several nodes have the name '%s'; give a number",
                              name);
    cw_nearest nearest = {.given = cw_text_of(name)};
    for (size_t i = 0; i < named->names.count; i++)
        cw_nearest_try(&nearest, named->names.items[i]);
    return cw_fail(CW_E_NOT_FOUND, "no earlier node has the name '%s'%s", name,
                   cw_label_nearest(&nearest).text);
}

/* The file numbers the nodes through the whole graph, and a body's graph starts again from 1. */
static cw_status read_after(cw_job_node *n) {
    const cw_place *place = CW_KEY(n->place, "after");
    json_t *list = cw_json_get(n->json, "after");
    const cw_program *program = &n->scope->graph->program;
    n->after_count = cw_json_count(list);
    n->after = cw_arena_alloc(&n->scope->loader->arena, n->after_count + 1, sizeof *n->after);
    for (size_t i = 0; n->after && i < n->after_count; i++) {
        const cw_place *at = CW_ITEM_OF(place, list, i);
        const json_t *item = cw_json_item(list, i);
        CW_TRY(cw_json_require(at, item, json_is_string(item) || json_is_integer(item),
                               "a node's name or number"));
        size_t number = (size_t)json_integer_value(item);
        if (json_is_string(item))
            CW_TRY(cw_at(at, find_named_node(n->scope->named, json_string_value(item), &number)));
        if (number - program->first_place - 1 >= program->nodes.count)
            return cw_fail_at(
                at, "this is not an earlier node of the same list; this node is number %zu",
                program->first_place + program->nodes.count + 1);
        n->after[i] = (cw_node)(number - program->first_place);
    }
    return n->after ? CW_OK : CW_E_NO_MEMORY;
}

static cw_status note_name(cw_named_nodes *named, const char *name, size_t number) {
    size_t earlier;
    const bool is_taken = cw_map_get(&named->numbers, name, strlen(name), &earlier);
    CW_TRY(cw_vec_push(&named->names, name));
    return cw_map_put(&named->numbers, name, strlen(name), is_taken ? 0 : number);
}

static cw_status read_node(cw_job_node *n) {
    cw_node_places *places = n->scope->places;
    const cw_job_node_kind *kind;
    CW_TRY(find_kind(n, &kind));
    n->kind = kind->keys[0];
    const json_t *name = cw_json_get(n->json, "name");
    CW_TRY(
        cw_json_require(CW_KEY(n->place, "name"), name, !name || json_is_string(name), "a string"));
    n->name = json_string_value(name);
    CW_TRY(read_after(n));
    CW_TRY(read_field(n, "enabled", &n->enabled));

    const char *place = cw_arena_string(&places->arena, cw_label_place(n->place).text);
    CW_TRY(place ? cw_vec_push(&places->list, place) : CW_E_NO_MEMORY);
    const size_t number = places->list.count;
    CW_TRY(kind->add(n));
    return n->name ? note_name(n->scope->named, n->name, number) : CW_OK;
}

static cw_status read_nodes(cw_job_scope *scope, const cw_place *place, json_t *list) {
    CW_TRY(cw_json_require(place, list, json_is_array(list), "a list of nodes"));
    cw_program *program = &scope->graph->program;
    CW_TRY(cw_program_hold(program, scope->places));
    program->places = scope->places;
    program->first_place = (uint32_t)scope->places->list.count;
    for (size_t i = 0; i < json_array_size(list); i++) {
        const cw_arena before = scope->loader->arena;
        CW_TRY(read_node(&(cw_job_node){
            .scope = scope, .place = CW_ITEM(place, i), .json = json_array_get(list, i)}));
        cw_arena_rewind(&scope->loader->arena, before);
    }
    return CW_OK;
}
// NOLINTEND(misc-no-recursion)

static void destroy_places(cw_object *object) {
    cw_node_places *places = (cw_node_places *)object;
    cw_vec_free(&places->list);
    cw_arena_free(&places->arena);
}

cw_status cw_job_read_graph(cw_job_loader *l, const char *key, cw_graph *graph, uint32_t number) {
    cw_named_nodes named = {0};
    cw_job_scope scope = {.loader = l,
                          .graph = graph,
                          .number = number,
                          .places = cw_object_create(sizeof *scope.places, destroy_places),
                          .named = &named};
    const cw_status status =
        scope.places ? read_nodes(&scope, CW_KEY(NULL, key), json_object_get(l->root, key))
                     : cw_fail_memory();
    cw_release(scope.places);
    cw_vec_free(&named.names);
    cw_map_free(&named.numbers);
    return status;
}
