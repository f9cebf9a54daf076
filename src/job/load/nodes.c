/* The kinds of node that hold no others. Each fills in its descriptor. */
#include "job/load/loader.h"
#include "job/text/words.h"
#include "module/kernel.h"

static cw_status read_field(const cw_job_node *n, const char *key, cw_value *out) {
    return cw_job_read_field(n->scope, n->place, n->json, key, out);
}

static cw_status read_count(const cw_job_node *n, const char *key, uint64_t most, uint64_t *out) {
    return cw_job_read_count(n->scope->loader, n->place, n->json, key, most, out);
}

static cw_status read_required(const cw_job_node *n, const char *key, cw_bare_number bare,
                               cw_job_value *out) {
    const cw_place *place = CW_KEY(n->place, key);
    json_t *json = json_object_get(n->json, key);
    CW_TRY(cw_json_require(place, json, json, "a value"));
    return cw_job_read_value(n->scope, place, json, bare, out);
}

/* The string that the kind's key gives. */
static cw_status read_subject(const cw_job_node *n, const char **out) {
    const json_t *json = json_object_get(n->json, n->kind);
    *out = json_string_value(json);
    return cw_json_require(CW_KEY(n->place, n->kind), json, *out, "a name");
}

/* Likewise, for a kernel or a variable of the node's module. */
static cw_status read_symbol(const cw_job_node *n, cw_module **module, const char **name) {
    cw_job_loader *l = n->scope->loader;
    const cw_place *of_module = CW_KEY(n->place, "module"), *of_name = CW_KEY(n->place, n->kind);
    const json_t *given = cw_json_get(n->json, "module");
    CW_TRY(cw_json_require(of_module, given, !given || json_is_string(given), "a name"));
    const cw_text text = {json_string_value(given), json_string_length(given)};
    CW_TRY(cw_at(given ? of_module : n->place, cw_job_find_loaded_module(l, text, module)));
    CW_TRY(read_subject(n, name));
    cw_scanner s;
    CW_TRY(cw_job_scan(l, of_name, json_object_get(n->json, n->kind), &s));
    return cw_scan_template(&s, name);
}

/* `bare` has an entry for each of the first `bare_count` values. */
static cw_status read_values(const cw_job_node *n, const char *key, const cw_bare_number *bare,
                             size_t bare_count, const cw_value **out, size_t *count) {
    const cw_place *place = CW_KEY(n->place, key);
    json_t *list = cw_json_get(n->json, key);
    CW_TRY(cw_json_require(place, list, !list || json_is_array(list), "a list"));
    *count = json_array_size(list);
    cw_value *values = cw_arena_alloc(&n->scope->loader->arena, *count + 1, sizeof *values);
    if (!values)
        return CW_E_NO_MEMORY;
    const cw_bare_number other = {.refusal = bare ? NULL : "its type cannot be inferred here"};
    for (size_t i = 0; i < *count; i++) {
        cw_job_value value;
        CW_TRY(cw_job_read_value(n->scope, CW_ITEM(place, i), json_array_get(list, i),
                                 bare && i < bare_count ? bare[i] : other, &value));
        values[i] = value.value;
    }
    *out = values;
    return CW_OK;
}

static cw_status read_list(const cw_job_node *n, const char *key, const cw_value **out,
                           size_t *count) {
    return read_values(n, key, NULL, 0, out, count);
}

/* ---- Kernels ---- */

static cw_bare_number bare_for(const cw_param_type *param, uint32_t size) {
    if (!param->spelling)
        return (cw_bare_number){.refusal = "the kernel's symbol has no C++ signature"};
    if (param->type_class == CW_TYPE_POINTER)
        return (cw_bare_number){.is_for_pointer = true};
    const bool is_unsigned = strstr(param->spelling, "unsigned") || strstr(param->spelling, "bool");
    const int kind = param->type_class == CW_TYPE_FLOAT ? 'f' : is_unsigned ? 'u' : 'i';
    for (size_t i = 0; param->type_class != CW_TYPE_UNKNOWN && i < CW_JOB_TYPE_COUNT; i++)
        if (cw_job_types[i].numpy_kind == kind && cw_job_types[i].size == size)
            return (cw_bare_number){.type = &cw_job_types[i]};
    return (cw_bare_number){.refusal = "the parameter is a struct or an enum"};
}

static cw_status find_parameters(const cw_job_node *n, const cw_kernel_desc *desc,
                                 cw_bare_number **out, size_t *count) {
    CW_LOCK_CODE(desc->module->context);
    cw_kernel *kernel;
    CW_TRY(cw_at(CW_KEY(n->place, "kernel"),
                 cw_module_find_kernel(desc->module, desc->kernel, &kernel)));
    const cw_function *function = kernel->function;
    cw_release(kernel); /* the module holds it too */
    *count = function->code->param_count;
    *out = cw_arena_alloc(&n->scope->loader->arena, *count + 1, sizeof **out);
    for (size_t i = 0; *out && i < *count; i++)
        (*out)[i] = bare_for(&function->types[i], function->code->params[i].size);
    return *out ? CW_OK : CW_E_NO_MEMORY;
}

static cw_status read_sizes(const cw_job_node *n, const char *key, cw_value out[3]) {
    const cw_place *place = CW_KEY(n->place, key);
    json_t *json = cw_json_get(n->json, key);
    if (cw_json_count(json) > 3 || (json && !cw_json_count(json)))
        return cw_fail_at(place, "this must have one to three sizes");
    for (size_t i = 0; i < cw_json_count(json); i++) {
        cw_job_value size;
        CW_TRY(cw_job_read_value(n->scope, CW_ITEM_OF(place, json, i), cw_json_item(json, i),
                                 (cw_bare_number){0}, &size));
        out[i] = size.value;
    }
    return CW_OK;
}

/* Moves values to the plain field if they are all numbers that it holds. There, 0 means left out.
 */
static bool move_to_plain(cw_value *values, size_t count, uint32_t least, uint32_t *plain) {
    for (size_t i = 0; i < count; i++)
        if (values[i].kind && !(cw_kind_is_integer(values[i].kind) && values[i].as.u64 >= least &&
                                values[i].as.u64 < UINT64_C(1) << (8 * values[i].size - 1) &&
                                values[i].as.u64 <= INT32_MAX))
            return false;
    for (size_t i = 0; i < count; i++) {
        plain[i] = values[i].as.u32;
        values[i] = (cw_value){0};
    }
    return true;
}

static cw_status read_shape(const cw_job_node *n, cw_kernel_desc *desc) {
    cw_value cluster[3] = {0};
    CW_TRY(read_sizes(n, "grid", desc->grid_from));
    CW_TRY(read_sizes(n, "block", desc->block_from));
    CW_TRY(read_sizes(n, "threads", desc->threads));
    CW_TRY(read_sizes(n, "cluster", cluster));
    CW_TRY(read_field(n, "shared_bytes", &desc->shared_bytes_from));
    (void)move_to_plain(desc->grid_from, 3, 1, desc->grid);
    (void)move_to_plain(desc->block_from, 3, 1, desc->block);
    (void)move_to_plain(&desc->shared_bytes_from, 1, 0, &desc->shared_bytes);
    return move_to_plain(cluster, 3, 1, desc->cluster)
               ? CW_OK
               : cw_fail_at(CW_KEY(n->place, "cluster"), "its sizes must be positive numbers");
}

static cw_status read_priority(const cw_job_node *n, int32_t *out) {
    const json_t *json = cw_json_get(n->json, "priority");
    if (!json)
        return CW_OK;
    const cw_place *place = CW_KEY(n->place, "priority");
    cw_job_number number;
    uint64_t bits;
    CW_TRY(cw_job_read_number(n->scope->loader, place, json, &number));
    CW_TRY(cw_at(place, cw_job_encode(cw_job_type_of_kind(CW_VALUE_I32), number, &bits)));
    *out = (int32_t)bits;
    return CW_OK;
}

static cw_status add_kernel(const cw_job_node *n) {
    cw_kernel_desc *desc = CW_DESC(kernel, CW_NODE_FIELDS(n), .enabled = n->enabled);
    cw_bare_number *bare;
    size_t bare_count;
    CW_TRY(read_symbol(n, &desc->module, &desc->kernel));
    CW_TRY(find_parameters(n, desc, &bare, &bare_count));
    CW_TRY(read_shape(n, desc));
    CW_TRY(read_priority(n, &desc->priority));
    CW_TRY(cw_json_flags(CW_KEY(n->place, "flags"), cw_json_get(n->json, "flags"),
                         cw_job_kernel_flags, &desc->flags));
    CW_TRY(read_values(n, "args", bare, bare_count, &desc->args, &desc->arg_count));
    CW_TRY(read_list(n, "uses", &desc->uses, &desc->use_count));
    return cw_graph_add_kernel(n->scope->graph, desc, NULL);
}

/* ---- Constants, copies and fills ---- */

static cw_status add_constant(const cw_job_node *n) {
    cw_constant_desc *desc = CW_DESC(constant, CW_NODE_FIELDS(n), .enabled = n->enabled);
    cw_job_value value;
    uint64_t offset = 0, size = 0;
    CW_TRY(read_symbol(n, &desc->module, &desc->symbol));
    CW_TRY(read_required(n, "value", (cw_bare_number){.refusal = "a variable's type is not known"},
                         &value));
    CW_TRY(read_count(n, "offset", SIZE_MAX, &offset));
    CW_TRY(read_count(n, "size", SIZE_MAX, &size));
    desc->value = value.value;
    desc->offset = offset;
    desc->size = size;
    return cw_graph_add_constant(n->scope->graph, desc, NULL);
}

static cw_bare_number item_of(const cw_job_value *memory) {
    return (cw_bare_number){.type = memory->type, .refusal = "the destination's type is not known"};
}

static cw_status add_copy(const cw_job_node *n) {
    cw_job_value to, from;
    CW_TRY(read_required(n, "copy", (cw_bare_number){0}, &to));
    CW_TRY(read_required(n, "from", item_of(&to), &from));
    cw_copy_desc *desc =
        CW_DESC(copy, CW_NODE_FIELDS(n), .enabled = n->enabled, .to = to.value, .from = from.value);
    CW_TRY(read_field(n, "width", &desc->width));
    CW_TRY(read_field(n, "height", &desc->height));
    CW_TRY(read_field(n, "to_pitch", &desc->to_pitch));
    CW_TRY(read_field(n, "from_pitch", &desc->from_pitch));
    return cw_graph_add_copy(n->scope->graph, desc, NULL);
}

static cw_status add_fill(const cw_job_node *n) {
    cw_job_value to, value = {0};
    CW_TRY(read_required(n, "fill", (cw_bare_number){0}, &to));
    if (cw_json_get(n->json, "value"))
        CW_TRY(read_required(n, "value", item_of(&to), &value));
    cw_fill_desc *desc = CW_DESC(fill, CW_NODE_FIELDS(n), .enabled = n->enabled, .to = to.value,
                                 .value = value.value);
    CW_TRY(read_field(n, "width", &desc->width));
    CW_TRY(read_field(n, "height", &desc->height));
    CW_TRY(read_field(n, "pitch", &desc->pitch));
    return cw_graph_add_fill(n->scope->graph, desc, NULL);
}

/* ---- Allocations ---- */

static cw_status add_alloc(const cw_job_node *n) {
    cw_job_loader *l = n->scope->loader;
    const cw_place *of_type = CW_KEY(n->place, "type");
    const char *given;
    cw_scanner s;
    cw_job_shape shape;
    cw_job_name *name;
    CW_TRY(read_subject(n, &given));
    CW_TRY(cw_job_scan(l, of_type, json_object_get(n->json, "type"), &s));
    CW_TRY(cw_scan_shape(&s, NULL, &shape));
    CW_TRY(cw_scan_end(&s));
    CW_TRY(cw_at(CW_KEY(n->place, "alloc"),
                 cw_job_declare(&l->job->names, given, CW_JOB_ALLOCATION, &name)));
    name->shape = (cw_job_shape){.type = shape.type, .count = shape.count};
    name->scope = n->scope->number;
    name->initial = cw_unset();
    cw_alloc_desc *desc = CW_DESC(alloc, CW_NODE_FIELDS(n), .size = shape.count * shape.type->size);
    desc->name = n->name ? n->name : given;
    return cw_graph_add_alloc(n->scope->graph, desc, &name->value, NULL);
}

static cw_status add_free(const cw_job_node *n) {
    const cw_place *place = CW_KEY(n->place, "free");
    const char *given;
    cw_job_name *name;
    CW_TRY(read_subject(n, &given));
    CW_TRY(cw_at(place, cw_job_find(&n->scope->loader->job->names, cw_text_of(given),
                                    CW_JOB_ALLOCATION, "an allocation", NULL, &name)));
    if (name->scope != n->scope->number)
        return cw_fail_at(place, "only the list of nodes that allocates '%s' can free it", given);
    return cw_graph_add_free(n->scope->graph,
                             CW_DESC(free, CW_NODE_FIELDS(n), .memory = name->value), NULL);
}

/* ---- Events ---- */

static cw_status find_event(cw_job_loader *l, const char *given, cw_event **out) {
    cw_job_name *name = cw_job_look_up(&l->job->names, cw_text_of(given));
    if (name && name->kind == CW_JOB_EVENT) {
        *out = name->object;
        return CW_OK;
    }
    CW_TRY(cw_job_declare(&l->job->names, given, CW_JOB_EVENT, &name));
    const cw_provided_desc *provided = cw_job_find_provided(l, given);
    *out = cw_retain(provided ? provided->event : NULL);
    if (!*out)
        CW_TRY(cw_event_create(l->job->context, NULL, out));
    name->object = *out;
    return CW_OK;
}

static cw_status add_event_node(const cw_job_node *n) {
    const char *given;
    cw_event *event;
    const cw_value *uses;
    size_t count;
    CW_TRY(read_subject(n, &given));
    CW_TRY(cw_at(CW_KEY(n->place, n->kind), find_event(n->scope->loader, given, &event)));
    CW_TRY(read_list(n, "uses", &uses, &count));
#define FIELDS \
    CW_NODE_FIELDS(n), .enabled = n->enabled, .event = event, .uses = uses, .use_count = count
    return strcmp(n->kind, "event_record") == 0
               ? cw_graph_add_event_record(n->scope->graph, CW_DESC(event_record, FIELDS), NULL)
               : cw_graph_add_event_wait(n->scope->graph, CW_DESC(event_wait, FIELDS), NULL);
#undef FIELDS
}

/* ---- Callbacks. In a planning-only context, none is ever called. ---- */

static void call_host(void *function, const cw_value *args) {
    const cw_provided_desc *provided = &((cw_job_function *)function)->provided;
    provided->host(provided->user, args);
}

static int call_capture(void *function, struct CUstream_st *stream, const cw_value *args) {
    const cw_provided_desc *provided = &((cw_job_function *)function)->provided;
    return provided->capture(provided->user, stream, args);
}

static cw_status find_function(const cw_job_node *n, const char *name, bool is_host,
                               cw_job_function **out) {
    const cw_job_loader *l = n->scope->loader;
    cw_nearest nearest = {.given = cw_text_of(name)};
    *out = NULL;
    for (size_t i = 0; i < l->provided.count; i++) {
        const cw_provided_desc *provided = &l->provided.items[i];
        if (is_host ? !provided->host : !provided->capture)
            continue;
        cw_nearest_try(&nearest, provided->name);
        if (strcmp(provided->name, name) == 0)
            *out = l->job->functions.items[i];
    }
    if (*out || !l->job->context->handle)
        return CW_OK;
    return cw_at(CW_KEY(n->place, n->kind),
                 cw_fail(CW_E_NOT_FOUND, "the program provides no %s function '%s'%s", n->kind,
                         name, cw_label_nearest(&nearest).text));
}

static cw_status add_callback_node(const cw_job_node *n) {
    const bool is_host = strcmp(n->kind, "host") == 0;
    const char *given;
    cw_job_function *function;
    const cw_value *args, *uses;
    size_t arg_count, use_count;
    CW_TRY(read_subject(n, &given));
    CW_TRY(find_function(n, given, is_host, &function));
    CW_TRY(read_list(n, "args", &args, &arg_count));
    CW_TRY(read_list(n, "uses", &uses, &use_count));
    cw_job_node named = *n;
    named.name = n->name ? n->name : given;
#define FIELDS                                                                              \
    CW_NODE_FIELDS(&named), .enabled = n->enabled, .user = function, .destroy = cw_release, \
                            .args = args, .arg_count = arg_count, .uses = uses,             \
                            .use_count = use_count
    cw_graph *graph = n->scope->graph;
    CW_TRY(is_host ? cw_graph_add_host(graph, CW_DESC(host, FIELDS, .callback = call_host), NULL)
                   : cw_graph_add_capture(graph, CW_DESC(capture, FIELDS, .callback = call_capture),
                                          NULL));
#undef FIELDS
    cw_retain(function);
    return CW_OK;
}

const cw_job_node_kind cw_job_plain_kinds[] = {
    {CW_KEYS("kernel", "enabled", "module", "grid", "threads", "block", "cluster", "shared_bytes",
             "priority", "flags", "args", "uses"),
     add_kernel},
    {CW_KEYS("constant", "enabled", "module", "value", "offset", "size"), add_constant},
    {CW_KEYS("copy", "enabled", "from", "width", "height", "to_pitch", "from_pitch"), add_copy},
    {CW_KEYS("fill", "enabled", "value", "width", "height", "pitch"), add_fill},
    {CW_KEYS("alloc", "type"), add_alloc},
    {CW_KEYS("free"), add_free},
    {CW_KEYS("event_record", "enabled", "uses"), add_event_node},
    {CW_KEYS("event_wait", "enabled", "uses"), add_event_node},
    {CW_KEYS("host", "enabled", "args", "uses"), add_callback_node},
    {CW_KEYS("capture", "enabled", "args", "uses"), add_callback_node},
    {0}};
