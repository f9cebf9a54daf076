/* What the file declares for its nodes: modules, buffers, inputs, scratch memory and textures. */
#include "driver/buffer.h"
#include "job/load/loader.h"
#include "job/text/words.h"

static cw_status declare(cw_job_loader *l, const cw_place *place, cw_job_kind kind,
                         cw_job_name **out) {
    return cw_at(place, cw_job_declare(&l->job->names, place->key, kind, out));
}

static cw_job_scope main_scope(cw_job_loader *l) {
    return (cw_job_scope){.loader = l, .graph = l->job->graph, .number = CW_JOB_MAIN_SCOPE};
}

/* ---- Modules ---- */

static cw_status read_paths(cw_job_loader *l, const cw_place *place, const char *name,
                            json_t *files, const char ***out, size_t *count) {
    cw_scanner s;
    const cw_job_setting *setting = cw_job_scan_setting(l, name, &s);
    *count = setting ? 1 : cw_json_count(files);
    if (!*count)
        return cw_fail_at(place,
                          "the module has no file, so the program must provide it or set it");
    *out = (const char **)cw_arena_alloc(&l->arena, *count, sizeof **out);
    if (!*out)
        return CW_E_NO_MEMORY;
    for (size_t i = 0; i < *count; i++) {
        const cw_place *item = CW_ITEM_OF(place, files, i);
        if (!setting)
            CW_TRY(cw_job_scan(l, item, cw_json_item(files, i), &s));
        CW_TRY(cw_scan_path(&s, setting ? setting->directory : l->directory, &(*out)[i]));
    }
    return CW_OK;
}

static cw_status read_fixed(cw_job_loader *l, const cw_place *place, json_t *fixed,
                            cw_module_desc *out) {
    const cw_bare_number bare = {.refusal = "a variable's type is not known"};
    CW_TRY(cw_json_require(place, fixed, !fixed || json_is_object(fixed), "an object"));
    cw_binding *list = cw_arena_alloc(&l->arena, json_object_size(fixed) + 1, sizeof *list);
    if (!list)
        return CW_E_NO_MEMORY;
    out->fixed = list;
    cw_job_scope scope = main_scope(l);
    for (void *at = json_object_iter(fixed); at; at = json_object_iter_next(fixed, at)) {
        const char *name = json_object_iter_key(at);
        cw_job_value value;
        CW_TRY(cw_job_read_value(&scope, CW_KEY(place, name), json_object_iter_value(at), bare,
                                 &value));
        list[out->fixed_count++] = (cw_binding){name, value.value};
    }
    return CW_OK;
}

static cw_status read_time_limit(cw_job_loader *l, const cw_place *place, const json_t *json,
                                 cw_module_desc *out) {
    if (!json)
        return CW_OK;
    cw_job_number seconds;
    CW_TRY(cw_job_read_number(l, place, json, &seconds));
    if (!(seconds.real >= 0))
        return cw_fail_at(place, "a time limit cannot be negative or NaN");
    if (seconds.real > 0 && !(out->flags & CW_MODULE_CONTAIN_FAULTS))
        return cw_fail_at(place, "a time limit needs the flag \"contain_faults\"");
    out->time_limit = seconds.real;
    return CW_OK;
}

static cw_status load_module(cw_job_loader *l, const cw_place *place, json_t *json,
                             cw_module **out) {
    cw_module_desc *desc = CW_DESC(module, .name = NULL);
    json_t *files = json_is_null(json) ? NULL : json;
    if (json_is_object(json)) {
        CW_TRY(cw_json_check_keys(place, json, CW_KEYS("files", "fixed", "flags", "time_limit"),
                                  NULL));
        CW_TRY(cw_json_flags(CW_KEY(place, "flags"), cw_json_get(json, "flags"),
                             cw_job_module_flags, &desc->flags));
        CW_TRY(read_fixed(l, CW_KEY(place, "fixed"), cw_json_get(json, "fixed"), desc));
        files = cw_json_get(json, "files");
    }
    if (l->desc.flags & CW_JOB_CONTAIN_FAULTS)
        desc->flags |= CW_MODULE_CONTAIN_FAULTS;
    CW_TRY(read_time_limit(l, CW_KEY(place, "time_limit"), cw_json_get(json, "time_limit"), desc));
    const char **paths;
    size_t count;
    CW_TRY(read_paths(l, json_is_object(json) ? CW_KEY(place, "files") : place, place->key, files,
                      &paths, &count));
    return cw_at(place, cw_module_load_files(l->job->context, paths, count, desc, out));
}

static cw_status read_module(cw_job_loader *l, const cw_place *place, json_t *json) {
    cw_job_name *name;
    CW_TRY(declare(l, place, CW_JOB_MODULE, &name));
    const cw_provided_desc *provided = cw_job_find_provided(l, name->name);
    cw_module *module = cw_retain(provided ? provided->module : NULL);
    if (!module)
        CW_TRY(load_module(l, place, json, &module));
    name->object = module;
    return CW_OK;
}

/* ---- Buffers ---- */

typedef struct buffer_declaration {
    bool is_pinned;
    cw_job_shape shape;
    cw_job_data data;
} buffer_declaration;

static cw_status read_buffer_data(cw_job_loader *l, cw_scanner *s, const char *name, bool has_data,
                                  buffer_declaration *out) {
    cw_scanner set;
    const cw_job_setting *setting = cw_job_scan_setting(l, name, &set);
    const bool is_set = setting;
    const bool needs_type = !out->shape.type && !(is_set && *cw_scan_position(&set) == '@');
    if (has_data && (!is_set || needs_type))
        CW_TRY(cw_scan_data(s, l->directory, name, &out->shape, &out->data));
    if (is_set)
        CW_TRY(cw_scan_data(&set, setting->directory, name, &out->shape, &out->data));
    if (!has_data && !is_set)
        out->data = cw_job_unwritten_data(out->shape.type);
    else if (out->data.type != out->shape.type)
        return cw_fail_at(is_set ? set.place : s->place, "'%s' holds %s, and %s is needed",
                          out->data.items.buffer->name, out->data.type->name,
                          out->shape.type->name);
    return CW_OK;
}

/* The shape has to last as long as the job. */
static cw_status read_declaration(cw_job_loader *l, const cw_place *place, const json_t *json,
                                  bool is_provided, buffer_declaration *out) {
    cw_scanner s;
    CW_TRY(cw_json_require(place, json, json_is_string(json), "a string such as \"f32[n]\""));
    CW_TRY(cw_job_scan(l, place, json, &s));
    const char *start = cw_scan_position(&s);
    out->is_pinned =
        cw_text_is((cw_text){start, (size_t)(cw_skip_word(start) - start)}, "pinned") &&
        cw_scan_take(&s, "pinned");
    bool has_data = *cw_scan_position(&s) == '@';
    if (!has_data) {
        CW_TRY(cw_scan_shape(&s, NULL, &out->shape));
        has_data = cw_scan_take(&s, "=");
        if (!has_data && *cw_scan_position(&s))
            return cw_scan_unexpected(&s, "'=' or the end");
    }
    if (!is_provided || !out->shape.type)
        CW_TRY(read_buffer_data(l, &s, place->key, has_data, out));
    out->shape.sizes =
        cw_arena_copy(&l->job->arena, out->shape.sizes, (out->shape.rank + 1) * sizeof(uint64_t));
    return out->shape.sizes ? CW_OK : CW_E_NO_MEMORY;
}

static uint64_t fingerprint_of(const buffer_declaration *d) {
    const uint64_t words[] = {d->is_pinned, (uintptr_t)d->shape.type, d->shape.count,
                              cw_job_data_hash(&d->data)};
    return cw_hash(words, sizeof words);
}

/* A `setup` that is not the baseline's could write any buffer. */
static const cw_job_name *find_shared(const cw_job_loader *l, const cw_job_name *name) {
    const cw_job *baseline = l->desc.baseline;
    if (!baseline || (l->job->setup_hash && l->job->setup_hash != baseline->setup_hash))
        return NULL;
    const cw_job_name *other = cw_job_look_up(&baseline->names, cw_text_of(name->name));
    return other && other->fingerprint == name->fingerprint ? other : NULL;
}

static void give_buffer(cw_job_name *name, cw_buffer *buffer) {
    name->object = buffer;
    name->value = cw_buf(buffer);
}

static cw_status read_buffer(cw_job_loader *l, const cw_place *place, json_t *json) {
    const cw_provided_desc *provided = cw_job_find_provided(l, place->key);
    cw_buffer *given = provided ? provided->buffer : NULL;
    buffer_declaration d = {0};
    cw_job_name *name;
    CW_TRY(read_declaration(l, place, json, given, &d));
    CW_TRY(declare(l, place, CW_JOB_BUFFER, &name));
    name->shape = d.shape;
    const size_t size = d.shape.count * d.shape.type->size;
    if (given && given->size != size)
        return cw_at(place, cw_fail(CW_E_MISMATCH, "it has %zu bytes, and the program's has %zu",
                                    size, given->size));
    name->fingerprint = given ? 0 : fingerprint_of(&d);
    const cw_job_name *shared = given ? NULL : find_shared(l, name);
    if (!given && (!shared || shared->access & CW_ACCESS_WRITE))
        CW_TRY(cw_vec_push(&l->fills, (cw_pending_fill){name, d.data}));
    cw_buffer *buffer = cw_retain(shared ? shared->object : given);
    if (!buffer)
        CW_TRY(cw_at(place, cw_buffer_create(l->job->context,
                                             CW_DESC(buffer, .name = name->name, .size = size,
                                                     .flags = d.is_pinned ? CW_BUFFER_HOST : 0),
                                             &buffer)));
    give_buffer(name, buffer);
    return CW_OK;
}

/* The file need not declare the modules and buffers that the program provides. */
static cw_status declare_provided(cw_job_loader *l, cw_job_kind kind) {
    for (size_t i = 0; i < l->provided.count; i++) {
        const cw_provided_desc *provided = &l->provided.items[i];
        const cw_job_name *known = cw_job_look_up(&l->job->names, cw_text_of(provided->name));
        if (!(kind == CW_JOB_MODULE ? !!provided->module : !!provided->buffer) ||
            (known && known->kind == kind))
            continue;
        cw_job_name *name;
        CW_TRY_AT(cw_job_declare(&l->job->names, provided->name, kind, &name), ".provided[%zu]", i);
        if (kind == CW_JOB_MODULE) {
            name->object = cw_retain(provided->module);
            continue;
        }
        give_buffer(name, cw_retain(provided->buffer));
        name->shape = (cw_job_shape){cw_job_type_of_kind(CW_VALUE_U8), provided->buffer->size,
                                     &name->shape.count, 1};
    }
    return CW_OK;
}

/* ---- Inputs ---- */

static cw_status read_input(cw_job_loader *l, const cw_place *place, json_t *json) {
    cw_job_scope scope = main_scope(l);
    cw_job_value initial;
    CW_TRY(cw_job_read_value(&scope, place, json,
                             (cw_bare_number){.refusal = "it determines the input's type"},
                             &initial));
    cw_scanner set;
    if (cw_job_scan_setting(l, place->key, &set)) {
        const cw_job_value own = initial;
        const bool is_scalar = cw_kind_is_scalar(own.value.kind);
        const cw_bare_number bare = {.type = is_scalar ? own.type : NULL,
                                     .refusal = "the input is not a number"};
        CW_TRY(cw_job_scan_value(&scope, &set, bare, &initial));
        if (cw_kind_is_memory(own.value.kind)
                ? !cw_kind_is_memory(initial.value.kind)
                : own.value.kind != initial.value.kind || own.width != initial.width)
            return cw_fail_at(set.place, "the input takes %s of %zu bytes, as in the file",
                              cw_kind_name(own.value.kind), own.width);
    }
    cw_job_name *name;
    CW_TRY(declare(l, place, CW_JOB_INPUT, &name));
    name->scope = CW_JOB_MAIN_SCOPE;
    name->shape.type = initial.type;
    name->initial = cw_kind_is_memory(initial.value.kind) ? cw_unset() : initial.value;
    return cw_at(place, cw_graph_add_input(l->job->graph, name->name, initial.value, &name->value));
}

/* ---- Scratch memory ---- */

static cw_status read_scratch(cw_job_loader *l, const cw_place *place, json_t *json) {
    cw_scanner s;
    cw_job_shape shape;
    cw_job_name *inputs[3] = {0}, *name;
    CW_TRY(cw_job_scan(l, place, json, &s));
    CW_TRY(cw_scan_shape(&s, inputs, &shape));
    if (*cw_scan_position(&s) == '=')
        return cw_scan_fail(&s, s.at, "scratch memory starts as zeros; only a buffer has data");
    CW_TRY(cw_scan_end(&s));
    CW_TRY(declare(l, place, CW_JOB_SCRATCH, &name));
    name->scope = CW_JOB_MAIN_SCOPE;
    name->initial = cw_unset();
    name->shape = (cw_job_shape){.type = shape.type, .count = inputs[0] ? 0 : shape.count};
    const size_t size = shape.count * shape.type->size;
    if (!inputs[0])
        return cw_at(place, cw_graph_add_buffer(l->job->graph, name->name, size, &name->value));
    cw_array_desc *array = CW_DESC(array, .name = name->name, .item_size = size);
    for (size_t i = 0; i < CW_COUNT_OF(inputs) && inputs[i]; i++)
        array->counts[i] = inputs[i]->value;
    return cw_at(place, cw_graph_add_array(l->job->graph, array, &name->value));
}

/* An input may start as scratch memory, and an array's sizes are inputs. So what can be read before
 * the inputs is read first, and the errors wait for the second time. */
static cw_status read_scratch_without_inputs(cw_job_loader *l, const cw_place *place,
                                             json_t *json) {
    cw_scanner s;
    cw_job_shape shape;
    CW_TRY(cw_job_scan(l, place, json, &s));
    const cw_status status = cw_scan_shape(&s, NULL, &shape);
    return status == CW_OK            ? read_scratch(l, place, json)
           : status == CW_E_NOT_FOUND ? CW_OK
                                      : status;
}

static cw_status read_other_scratch(cw_job_loader *l, const cw_place *place, json_t *json) {
    const cw_job_name *known = cw_job_look_up(&l->job->names, cw_text_of(place->key));
    return known && known->kind == CW_JOB_SCRATCH ? CW_OK : read_scratch(l, place, json);
}

/* ---- Textures ---- */

static cw_status read_texture_modes(cw_job_loader *l, const cw_place *place, const json_t *json,
                                    cw_texture_desc *out) {
    CW_TRY(cw_json_word(CW_KEY(place, "format"), cw_json_get(json, "format"), cw_job_texel_formats,
                        &out->format));
    out->format += CW_TEXEL_U8;
    uint64_t channels = 0;
    CW_TRY(cw_job_read_count(l, place, json, "channels", UINT32_MAX, &channels));
    out->channels = (uint32_t)channels;
    if (cw_json_get(json, "filter"))
        CW_TRY(cw_json_word(CW_KEY(place, "filter"), cw_json_get(json, "filter"), cw_job_filters,
                            &out->filter));
    const cw_place *of_modes = CW_KEY(place, "address_mode");
    json_t *modes = cw_json_get(json, "address_mode");
    if (json_is_array(modes) && json_array_size(modes) != 2)
        return cw_fail_at(of_modes, "this must be one word, or a list of two");
    for (size_t i = 0; modes && i < 2; i++)
        CW_TRY(cw_json_word(CW_ITEM_OF(of_modes, modes, i), cw_json_item(modes, i),
                            cw_job_address_modes, &out->address_mode[i]));
    return cw_json_flags(CW_KEY(place, "flags"), cw_json_get(json, "flags"), cw_job_texture_flags,
                         &out->flags);
}

static cw_status read_texture(cw_job_loader *l, const cw_place *place, json_t *json) {
    CW_TRY(cw_json_check_keys(place, json,
                              CW_KEYS("memory", "width", "height", "pitch", "format", "channels",
                                      "filter", "address_mode", "flags"),
                              NULL));
    cw_job_scope scope = main_scope(l);
    cw_texture_desc *desc = CW_DESC(texture, .name = place->key);
    CW_TRY(cw_job_read_field(&scope, place, json, "memory", &desc->memory));
    CW_TRY(cw_job_read_field(&scope, place, json, "width", &desc->width));
    CW_TRY(cw_job_read_field(&scope, place, json, "height", &desc->height));
    CW_TRY(cw_job_read_field(&scope, place, json, "pitch", &desc->pitch));
    CW_TRY(read_texture_modes(l, place, json, desc));
    cw_job_name *name;
    CW_TRY(declare(l, place, CW_JOB_TEXTURE, &name));
    name->scope = CW_JOB_MAIN_SCOPE;
    name->initial = cw_texture_object(0, NULL);
    return cw_at(place, cw_graph_add_texture(l->job->graph, desc, &name->value));
}

/* ---- All of them ---- */

static cw_status read_part(cw_job_loader *l, const char *key, cw_entry_reader *read) {
    return cw_job_read_entries(l, CW_KEY(NULL, key), cw_json_get(l->root, key), read);
}

cw_status cw_job_read_declarations(cw_job_loader *l) {
    CW_TRY(read_part(l, "modules", read_module));
    CW_TRY(declare_provided(l, CW_JOB_MODULE));
    CW_TRY(read_part(l, "buffers", read_buffer));
    CW_TRY(declare_provided(l, CW_JOB_BUFFER));
    CW_TRY(read_part(l, "scratch", read_scratch_without_inputs));
    CW_TRY(read_part(l, "inputs", read_input));
    CW_TRY(read_part(l, "scratch", read_other_scratch));
    return read_part(l, "textures", read_texture);
}
