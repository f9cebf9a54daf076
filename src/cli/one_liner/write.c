/* Writes a parsed one-liner and its sweep as the text of a job file. */
#include "parsed.h"

/* `text` with `folder` before its path, which starts at `path` unless that is NULL. */
static json_t *rebased(const char *text, const char *path, const char *folder) {
    if (!path || !folder || *(path += strspn(path, " ")) == '/')
        return json_string(text);
    char *result = cw_cli_format("%.*s", (int)(path - text), text);
    for (; *folder; folder++)
        cw_cli_append(&result, "%c%.*s", *folder, strchr("{}", *folder) != NULL, folder);
    cw_cli_append(&result, "%s", path);
    json_t *string = json_string(result);
    free(result);
    return string;
}

static json_t *rebased_data(const char *text, const char *folder) {
    const char *sign = strchr(text, '@');
    return rebased(text, sign ? sign + 1 : NULL, folder);
}

static json_t *declaration_with(const char *declaration, const char *data, const char *folder) {
    size_t length = cw_cli_length_until(declaration, '=');
    while (length && declaration[length - 1] == ' ')
        length--;
    char *text = *declaration == '@' ? cw_cli_format("%s", data)
                                     : cw_cli_format("%.*s = %s", (int)length, declaration, data);
    json_t *string = rebased_data(text, folder);
    free(text);
    return string;
}

/* The first value goes where the name is declared, and several also go into `swept`. Returns
 * whether all is UTF-8. */
static bool write_axis(json_t *job, json_t *swept, const cw_cli_axis *axis, const char *folder) {
    json_t *buffers = json_object_get(job, "buffers");
    const char *declaration = json_string_value(json_object_get(buffers, axis->name));
    const bool is_image = strcmp(axis->name, "main") == 0;
    json_t *values = json_array();
    int failed = 0;
    for (size_t i = 0; i < axis->count; i++) {
        const char *value = axis->values[i];
        failed |= json_array_append_new(values, is_image ? rebased(value, value, folder)
                                                         : rebased_data(value, folder));
    }
    /* A buffer that gets its type from a file has to keep that file. */
    const bool needs_file = declaration && *declaration == '@' && *axis->values[0] != '@';
    if (declaration && !needs_file)
        failed |= json_object_set_new(buffers, axis->name,
                                      declaration_with(declaration, axis->values[0], folder));
    else if (!declaration)
        failed |= json_object_set(json_object_get(job, is_image ? "modules" : "params"), axis->name,
                                  json_array_get(values, 0));
    if (axis->count > 1 || needs_file)
        failed |= json_object_set(swept, axis->name, values);
    json_decref(values);
    return !failed;
}

char *cw_cli_one_liner_write(const cw_cli_one_liner *o, const cw_cli_sweep *sweep,
                             const char *folder) {
    json_t *buffers = json_object();
    json_t *swept = json_object();
    json_t *job = json_pack("{si s{} s{so} sO sO sO s{sO}}", "cuwright", 1, "params", "modules",
                            "main", rebased(o->image, o->image, folder), "buffers", buffers,
                            "setup", o->setup, "nodes", o->nodes, "bench", "sweep", swept);
    bool is_utf8 = job;
    const char *name;
    const json_t *declaration;
    json_object_foreach(o->buffers, name, declaration) {
        json_t *text = rebased_data(json_string_value(declaration), folder);
        is_utf8 &= json_object_set_new(buffers, name, text) == 0;
    }
    for (size_t i = 0; is_utf8 && i < sweep->axis_count; i++)
        is_utf8 = write_axis(job, swept, &sweep->axes[i], folder);
    if (!folder || !json_object_size(swept))
        json_object_del(job, "bench");
    if (!json_array_size(o->setup))
        json_object_del(job, "setup");
    char *text = is_utf8 ? json_dumps(job, JSON_INDENT(2)) : NULL;
    json_decref(job);
    json_decref(swept);
    json_decref(buffers);
    return text;
}
