#include "base/entry.h"
#include "graph/graph.h"
#include "image/reader.h"
#include "job/load/loader.h"

/* ---- What the parts share ---- */

static cw_scanner scanner_of(cw_job_loader *l, const cw_place *place, const char *text) {
    return (cw_scanner){text, text, place, &l->job->names, &l->arena};
}

/* A real keeps its point, so that dividing it is not integer division. */
static const char *print_json_number(cw_job_loader *l, const json_t *json) {
    const cw_job_digits digits = cw_job_print_number(
        json_is_real(json) ? cw_job_number_of_real(json_real_value(json))
                           : cw_job_number_of_integer(json_integer_value(json)));
    const bool needs_point = json_is_real(json) && !strpbrk(digits.text, ".e");
    return cw_arena_string(&l->arena,
                           cw_label_format("%s%s", digits.text, needs_point ? ".0" : "").text);
}

cw_status cw_job_scan(cw_job_loader *l, const cw_place *place, const json_t *json,
                      cw_scanner *out) {
    CW_TRY(cw_json_require(place, json,
                           json_is_string(json) || json_is_number(json) || json_is_boolean(json),
                           "a string or a number"));
    const char *text = json_is_string(json)   ? json_string_value(json)
                       : json_is_number(json) ? print_json_number(l, json)
                       : json_is_true(json)   ? "1"
                                              : "0";
    *out = scanner_of(l, place, text);
    return text ? CW_OK : CW_E_NO_MEMORY;
}

const cw_job_setting *cw_job_scan_setting(cw_job_loader *l, const char *name, cw_scanner *out) {
    for (size_t i = l->settings.count; i--;) {
        const cw_job_setting *setting = &l->settings.items[i];
        if (strcmp(setting->name, name) == 0) {
            *out = scanner_of(l, &setting->place, setting->value);
            return setting;
        }
    }
    return NULL;
}

cw_status cw_job_read_number(cw_job_loader *l, const cw_place *place, const json_t *json,
                             cw_job_number *out) {
    cw_scanner s;
    CW_TRY(cw_job_scan(l, place, json, &s));
    CW_TRY(cw_scan_expression(&s, out));
    return cw_scan_end(&s);
}

cw_status cw_job_read_count(cw_job_loader *l, const cw_place *parent, const json_t *object,
                            const char *key, uint64_t most, uint64_t *out) {
    if (!cw_json_get(object, key))
        return CW_OK;
    const cw_place *place = CW_KEY(parent, key);
    cw_scanner s;
    CW_TRY(cw_job_scan(l, place, cw_json_get(object, key), &s));
    CW_TRY(cw_scan_count(&s, 0, most, out));
    return cw_scan_end(&s);
}

const cw_provided_desc *cw_job_find_provided(const cw_job_loader *l, const char *name) {
    for (size_t i = 0; i < l->provided.count; i++)
        if (strcmp(l->provided.items[i].name, name) == 0)
            return &l->provided.items[i];
    return NULL;
}

cw_status cw_job_read_entries(cw_job_loader *l, const cw_place *place, json_t *object,
                              cw_entry_reader *read) {
    CW_TRY(cw_json_require(place, object, !object || json_is_object(object), "an object"));
    for (void *at = json_object_iter(object); at; at = json_object_iter_next(object, at))
        CW_TRY(read(l, CW_KEY(place, json_object_iter_key(at)), json_object_iter_value(at)));
    return CW_OK;
}

/* ---- What the caller sets and provides ---- */

cw_status cw_job_check_settable(const cw_job_loader *l, const cw_place *place, const char *name) {
    static const char *const parts[] = {"params", "inputs", "modules", "buffers"};
    for (size_t i = 0; i < CW_COUNT_OF(parts); i++)
        if (json_object_get(json_object_get(l->root, parts[i]), name))
            return CW_OK;
    cw_nearest nearest = {.given = cw_text_of(name)};
    for (size_t i = 0; i < CW_COUNT_OF(parts); i++) {
        json_t *part = json_object_get(l->root, parts[i]);
        for (void *at = json_object_iter(part); at; at = json_object_iter_next(part, at))
            cw_nearest_try(&nearest, json_object_iter_key(at));
    }
    return cw_at(place, cw_fail(CW_E_NOT_FOUND, "there is no param, input, module or buffer '%s'%s",
                                name, cw_label_nearest(&nearest).text));
}

static bool is_in_sweep(const cw_job_loader *l, const cw_job_setting *setting) {
    const json_t *sweep = json_object_get(json_object_get(l->root, "bench"), "sweep");
    json_t *values = json_object_get(sweep, setting->name);
    for (size_t i = 0; i < cw_json_count(values); i++) {
        const char *value = json_string_value(cw_json_item(values, i));
        if (value && cw_text_equal(cw_text_trimmed(value), cw_text_trimmed(setting->value)))
            return true;
    }
    return false;
}

static cw_status add_setting(cw_job_loader *l, const char *text) {
    cw_job_setting setting = {.place = {.key = text}};
    cw_scanner s = scanner_of(l, &setting.place, text);
    cw_text name = {cw_scan_position(&s), strcspn(s.at, "=")};
    if (*name.start == '\'')
        CW_TRY(cw_scan_name(&s, &name));
    else
        for (s.at += name.length; name.length && cw_is_space(name.start[name.length - 1]);)
            name.length--;
    if (!cw_scan_take(&s, "="))
        return cw_at(&setting.place, cw_fail(CW_E_INVALID, "a setting is NAME=VALUE"));
    setting.value = s.at;
    setting.name = cw_arena_text(&l->arena, name.start, name.length);
    if (!setting.name)
        return CW_E_NO_MEMORY;
    CW_TRY(cw_job_check_settable(l, &setting.place, setting.name));
    setting.directory = is_in_sweep(l, &setting) ? l->directory : "";
    return cw_vec_push(&l->settings, setting);
}

static void destroy_function(cw_object *object) {
    const cw_job_function *function = (cw_job_function *)object;
    if (function->is_owned && function->provided.destroy)
        function->provided.destroy(function->provided.user);
}

static cw_status add_provided(cw_job_loader *l, const cw_provided_desc *desc) {
    cw_provided_desc d;
    CW_TRY(cw_import(cw_provided_desc, destroy, &d, desc));
    if (!d.name || !!d.module + !!d.buffer + !!d.event + !!d.host + !!d.capture != 1)
        return cw_fail(CW_E_INVALID, "it needs a .name, and one of .module, .buffer, .event, .host "
                                     "and .capture");
    if (cw_job_find_provided(l, d.name))
        return cw_fail(CW_E_INVALID, "'%s' is provided twice", d.name);
    CW_TRY(cw_vec_push(&l->provided, d));
    CW_TRY(cw_vec_reserve(&l->job->functions, 1));
    cw_job_function *function = cw_object_create(sizeof *function, destroy_function);
    if (!function)
        return cw_fail_memory();
    function->provided = d;
    function->provided.name = NULL;
    cw_vec_put(&l->job->functions, function);
    return CW_OK;
}

static cw_status read_descriptor(cw_job_loader *l) {
    const cw_job_desc *d = &l->desc;
    CW_TRY(cw_check_bits(".flags", d->flags, CW_JOB_DESCRIBE_ONLY | CW_JOB_CONTAIN_FAULTS));
    CW_TRY(cw_check_bits(".reserved", d->reserved, 0));
    CW_TRY(cw_node_check_list("set", (const void *)d->set, d->set_count));
    CW_TRY(cw_node_check_list("provided", (const void *)d->provided, d->provided_count));
    if (!(d->atol >= 0 && d->rtol >= 0))
        return cw_fail(CW_E_INVALID, ".atol and .rtol cannot be negative or NaN");
    if (d->baseline && d->baseline->context != l->job->context)
        return cw_fail(CW_E_INVALID, ".baseline belongs to another context");
    for (size_t i = 0; i < d->set_count; i++)
        CW_TRY(d->set[i] ? add_setting(l, d->set[i])
                         : cw_fail(CW_E_INVALID, ".set[%zu] is NULL", i));
    for (size_t i = 0; i < d->provided_count; i++)
        CW_TRY_AT(add_provided(l, d->provided[i]), ".provided[%zu]", i);
    return CW_OK;
}

/* ---- The whole file ---- */

static cw_status check_version(const json_t *root) {
    const json_t *version = json_object_get(root, "cuwright");
    if (!version)
        return cw_fail(CW_E_BAD_JOB,
                       "this is not a job file, which is an object with \"cuwright\": 1");
    if (json_integer_value(version) > 1)
        return cw_fail(CW_E_UNSUPPORTED,
                       "it has version %lld of the format, which needs a newer "
                       "cuwright",
                       json_integer_value(version));
    return json_integer_value(version) == 1
               ? CW_OK
               : cw_fail_at(CW_KEY(NULL, "cuwright"), "this must be 1");
}

static cw_status add_function_name(cw_job *job, const json_t *name, cw_map *seen, cw_strings *out) {
    size_t unused;
    if (!json_is_string(name) ||
        cw_map_get(seen, json_string_value(name), json_string_length(name), &unused))
        return CW_OK;
    const char *copy = cw_arena_string(&job->arena, json_string_value(name));
    CW_TRY(copy ? cw_vec_push(out, copy) : CW_E_NO_MEMORY);
    return cw_map_put(seen, copy, strlen(copy), 0);
}

// NOLINTNEXTLINE(misc-no-recursion): Jansson limits the depth
static cw_status list_functions(cw_job *job, json_t *json, cw_map seen[2]) {
    static const char *const holders[] = {"setup", "nodes",     "subgraph",
                                          "body",  "else_body", "bodies"};
    for (size_t i = 0; i < json_array_size(json); i++)
        CW_TRY(list_functions(job, json_array_get(json, i), seen));
    for (size_t i = 0; json_is_object(json) && i < CW_COUNT_OF(holders); i++)
        CW_TRY(list_functions(job, json_object_get(json, holders[i]), seen));
    CW_TRY(add_function_name(job, json_object_get(json, "host"), &seen[0], &job->host_functions));
    return add_function_name(job, json_object_get(json, "capture"), &seen[1],
                             &job->capture_functions);
}

static cw_status describe(cw_job_loader *l) {
    CW_TRY(check_version(l->root));
    CW_TRY(cw_json_check_keys(NULL, l->root,
                              CW_KEYS("cuwright", "params", "modules", "buffers", "inputs",
                                      "scratch", "textures", "setup", "nodes", "expect", "bench"),
                              NULL));
    CW_TRY(read_descriptor(l));
    CW_TRY(cw_job_read_params(l));
    CW_TRY(cw_job_read_bench(l));
    cw_map seen[2] = {0};
    const cw_status status = list_functions(l->job, l->root, seen);
    cw_map_free(&seen[0]);
    cw_map_free(&seen[1]);
    return status;
}

/* The buffers that `setup` writes cannot be shared, as another job's `setup` may differ. */
static cw_status run_setup(cw_job_loader *l) {
    cw_job *job = l->job;
    for (size_t i = 0; i < l->fills.count; i++)
        CW_TRY(cw_at(CW_KEY(CW_KEY(NULL, "buffers"), l->fills.items[i].buffer->name),
                     cw_job_fill(l->fills.items[i].buffer, &l->fills.items[i].data)));
    if (!l->setup)
        return CW_OK;
    CW_TRY(cw_job_run_once(l->setup));
    CW_TRY(cw_job_find_accesses(job, l->setup));
    for (size_t i = 0; i < job->names.list.count; i++)
        if (job->names.list.items[i]->access & CW_ACCESS_WRITE)
            job->names.list.items[i]->fingerprint = 0;
    return CW_OK;
}

static int add_to_hash(const char *text, size_t size, void *hash) {
    const uint64_t both[] = {*(uint64_t *)hash, cw_hash(text, size)};
    *(uint64_t *)hash = cw_hash(both, sizeof both);
    return 0;
}

/* No data moves until the whole file has been read. */
static cw_status build(cw_job_loader *l) {
    cw_job *job = l->job;
    const json_t *setup = cw_json_get(l->root, "setup");
    if (setup && json_dump_callback(setup, add_to_hash, &job->setup_hash, JSON_ENCODE_ANY) != 0)
        return cw_fail_memory();
    CW_TRY(cw_job_read_declarations(l));
    if (setup) {
        CW_TRY(cw_graph_create(job->context, NULL, &l->setup));
        CW_TRY(cw_job_read_graph(l, "setup", l->setup, ++l->last_scope));
    }
    CW_TRY(cw_job_read_graph(l, "nodes", job->graph, CW_JOB_MAIN_SCOPE));
    CW_TRY(cw_job_read_expectations(l));
    if (!job->context->handle)
        return setup ? cw_graph_check(l->setup, NULL) : CW_OK;
    CW_TRY(cw_job_keep_expected_data(l));
    CW_TRY(run_setup(l));
    CW_TRY(cw_job_find_accesses(job, job->graph));
    return cw_job_prepare_reset(job);
}

static cw_status set_directory(cw_job_loader *l, const char *path) {
    const char *given = l->desc.directory, *slash = strrchr(path, '/');
    const size_t length = given ? strlen(given) : slash ? (size_t)(slash + 1 - path) : 0;
    char *directory = cw_arena_alloc(&l->arena, length + sizeof "/", 1);
    if (!directory)
        return CW_E_NO_MEMORY;
    l->directory = memcpy(directory, given ? given : path, length);
    if (length && directory[length - 1] != '/')
        directory[length] = '/';
    return CW_OK;
}

/* The graph gets its name last, so that the loader's messages do not have it twice. */
static cw_status read_job(cw_job_loader *l, const char *path, const cw_reader *reader) {
    if (reader->size > CW_JOB_MAX_FILE_SIZE)
        return cw_fail(CW_E_LIMIT, "it has %" PRIu64 " bytes, and a job file has at most 256 MiB",
                       reader->size);
    char *text = malloc(reader->size + 1);
    cw_status status = text ? cw_reader_read(reader, 0, reader->size, text) : cw_fail_memory();
    if (status == CW_OK)
        status = cw_json_parse(text, reader->size, &l->root);
    free(text);
    CW_TRY(status);
    CW_TRY(set_directory(l, path));
    CW_TRY(cw_graph_create(l->job->context, NULL, &l->job->graph));
    CW_TRY(describe(l));
    if (!(l->desc.flags & CW_JOB_DESCRIBE_ONLY))
        CW_TRY(build(l));
    cw_graph *graph = l->job->graph;
    return cw_program_copy_name(&graph->program, l->job->name, &graph->name);
}

static void free_loader(cw_job_loader *l) {
    cw_release(l->setup);
    for (size_t i = 0; i < l->symbols.count; i++)
        cw_release(l->symbols.items[i]);
    cw_vec_free(&l->symbols);
    cw_vec_free(&l->fills);
    cw_vec_free(&l->provided);
    cw_vec_free(&l->settings);
    cw_arena_free(&l->arena);
    json_decref(l->root);
}

/* `path` is "" for a job in memory, and otherwise `reader` is yet to be opened. */
static cw_status load(cw_context *context, const char *path, cw_reader reader,
                      const cw_job_desc *desc, cw_job **out) {
    cw_job_loader l = {.last_scope = CW_JOB_MAIN_SCOPE};
    CW_TRY(cw_import(cw_job_desc, reserved, &l.desc, desc));
    const char *name = l.desc.name ? l.desc.name : reader.memory ? "job" : path;
    CW_TRY(cw_job_create(context, name, &l.job));
    cw_status status = reader.memory ? CW_OK : cw_reader_open(path, &reader);
    if (status == CW_OK) {
        status = read_job(&l, path, &reader);
        if (!reader.memory)
            cw_reader_close(&reader);
    }
    if (status != CW_OK)
        cw_error_prefix("%s", name);
    for (size_t i = 0; i < l.job->functions.count; i++)
        l.job->functions.items[i]->is_owned = status == CW_OK;
    free_loader(&l);
    return CW_PUBLISH(status, l.job, out);
}

cw_status cw_job_load_file(cw_context *context, const char *path, const cw_job_desc *desc,
                           cw_job **out) {
    CW_ENTER_CREATE(out);
    CW_REQUIRE(context);
    CW_REQUIRE(path);
    return load(context, path, (cw_reader){0}, desc, out);
}

cw_status cw_job_load_memory(cw_context *context, const char *text, size_t size,
                             const cw_job_desc *desc, cw_job **out) {
    CW_ENTER_CREATE(out);
    CW_REQUIRE(context);
    CW_REQUIRE(text);
    size -= size && !text[size - 1]; /* as sizeof gives it */
    return load(context, "", (cw_reader){.memory = (const uint8_t *)text, .size = size}, desc, out);
}
