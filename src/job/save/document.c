/* The text of the job file. Jansson writes each declaration and each node, which get a line of
 * their own. Whatever has its default is left out. */
#include "job/save/saver.h"
#include "job/text/json.h"
#include "job/text/types.h"
#include "job/text/words.h"
#include "module/symbol.h"

typedef struct writer {
    cw_saver *saver;
    FILE *file;
    bool is_out_of_memory;
    const char **node_names; /* by number: what `name` has given, or NULL */
    cw_map named_nodes;      /* the number of each such name's node, or 0 if several have it */
} writer;

/* These three take over `value`, which is NULL if memory has run out. */

static void set(writer *w, json_t *object, const char *key, json_t *value) {
    w->is_out_of_memory |= json_object_set_new(object, key, value) != 0;
}

static void append(writer *w, json_t *list, json_t *value) {
    w->is_out_of_memory |= json_array_append_new(list, value) != 0;
}

static void dump(writer *w, json_t *value, size_t flags) {
    w->is_out_of_memory |=
        json_dumpf(value, w->file, JSON_ENCODE_ANY | flags) != 0 && !ferror(w->file);
    json_decref(value);
}

/* Takes over a list, and gives its item if it has just one. */
static json_t *item_or_list(json_t *list) {
    if (json_array_size(list) != 1)
        return list;
    json_t *item = json_incref(json_array_get(list, 0));
    json_decref(list);
    return item;
}

/* `words` has one for each bit, and ends in NULL. */
static void set_flags(writer *w, json_t *object, unsigned flags, const char *const *words) {
    if (!flags)
        return;
    json_t *list = json_array();
    for (size_t i = 0; words[i]; i++)
        if (flags >> i & 1)
            append(w, list, json_string(words[i]));
    set(w, object, "flags", list);
}

/* A path, or the name of a kernel or a variable. */
static json_t *literal(writer *w, const char *text) {
    return json_string(cw_saver_quote(w->saver, text, "", "{}"));
}

static const cw_saved *find(const writer *w, const void *object) {
    return cw_saver_find(w->saver, object);
}

static void start_line(const writer *w, bool is_first, int depth) {
    (void)fprintf(w->file, "%s\n%*s", is_first ? "" : ",", 2 * depth, "");
}

/* ---- Declarations ---- */

static json_t *describe_module(writer *w, const cw_saved *saved) {
    json_t *files = saved->paths ? json_array() : json_null();
    for (size_t i = 0; saved->paths && i < saved->generation->path_count; i++)
        append(w, files, literal(w, saved->paths[i]));
    const cw_rewrites *rewrites = &((const cw_module *)saved->object)->rewrites;
    if (!rewrites->fixed_count && !rewrites->overlap && !rewrites->lto && !rewrites->contain)
        return item_or_list(files);

    json_t *out = json_object();
    set(w, out, "files", item_or_list(files));
    json_t *fixed = rewrites->fixed_count ? json_object() : NULL;
    for (size_t i = 0; i < rewrites->fixed_count; i++) {
        const cw_fixed *each = &rewrites->fixed[i];
        set(w, fixed, find(w, each)->name,
            cw_saver_value(w->saver, cw_operand_of_bytes(each->bytes, each->size, false), false));
    }
    if (rewrites->fixed_count)
        set(w, out, "fixed", fixed);
    set_flags(w, out,
              (rewrites->overlap ? CW_MODULE_OVERLAP_LAUNCHES : 0U) |
                  (rewrites->lto ? CW_MODULE_LTO : 0U) |
                  (rewrites->contain ? CW_MODULE_CONTAIN_FAULTS : 0U),
              cw_job_module_flags);
    const cw_job_number seconds = cw_job_number_of_real((double)rewrites->time_limit / 1e9);
    if (rewrites->time_limit)
        set(w, out, "time_limit", json_string(cw_job_print_number(seconds).text));
    return out;
}

/* The loader drops the spaces that a path starts with. */
static json_t *describe_buffer(writer *w, const cw_saved *buffer) {
    const char *pinned = buffer->is_pinned ? "pinned " : "";
    if (!buffer->file)
        return json_sprintf("%su8[%" PRIu64 "] = 0", pinned, cw_saved_size(buffer));
    const char *job = cw_saver_quote(w->saver, basename(w->saver->path), "", "{}");
    return job ? json_sprintf("%su8[%" PRIu64 "] = @%s%s.data/%s", pinned, cw_saved_size(buffer),
                              (unsigned char)*job <= ' ' ? "./" : "", job, buffer->file)
               : NULL;
}

static json_t *describe_input(writer *w, const cw_saved *saved) {
    const cw_input *input = saved->object;
    return cw_saver_value(w->saver, w->saver->program.values.items[input->index], false);
}

/* An array that is always empty gets one byte, of which its nodes take none. */
static json_t *describe_scratch(writer *w, const cw_saved *saved) {
    const cw_local *local = saved->object;
    uint64_t size;
    if (!cw_local_follows_inputs(local, &size))
        return json_sprintf("u8[%" PRIu64 "]", size ? size : 1);
    const char *text = "u8[";
    for (size_t i = 0, count = 0; text && i < local->count_count; i++)
        if (local->counts[i].kind == CW_VALUE_INPUT &&
            (!count++ || (text = cw_saver_join(w->saver, text, ", "))))
            text = cw_saver_join(w->saver, text, find(w, local->counts[i].as.input)->spelling);
    if (!text)
        return NULL;
    return size == 1 ? json_sprintf("%s]", text) : json_sprintf("%s, %" PRIu64 "]", text, size);
}

static json_t *describe_texture(writer *w, const cw_saved *saved) {
    static const char *const keys[] = {"memory", "width", "height", "pitch"};
    const cw_derivation *texture = ((const cw_input *)saved->object)->derivation;
    const cw_sampling sampling = texture->sampling;
    json_t *out = json_object();
    for (size_t i = 0; i < CW_TEXTURE_ARG_COUNT; i++)
        if (texture->args[i].kind != CW_VALUE_NONE)
            set(w, out, keys[i], cw_saver_integer(w->saver, texture->args[i]));
    set(w, out, "format", json_string(cw_job_texel_formats[sampling.format - CW_TEXEL_U8]));
    if (sampling.channels > 1)
        set(w, out, "channels", json_integer(sampling.channels));
    if (sampling.filter)
        set(w, out, "filter", json_string(cw_job_filters[sampling.filter]));
    if (sampling.address_mode[0] || sampling.address_mode[1])
        set(w, out, "address_mode",
            json_pack("[ss]", cw_job_address_modes[sampling.address_mode[0]],
                      cw_job_address_modes[sampling.address_mode[1]]));
    set_flags(w, out, sampling.flags, cw_job_texture_flags);
    return out;
}

static void write_declarations(writer *w, const char *key, cw_saved_kind kind,
                               json_t *(*describe)(writer *w, const cw_saved *saved)) {
    const size_t count = w->saver->lists[kind].count;
    if (!count)
        return;
    (void)fprintf(w->file, ",\n  \"%s\": {", key);
    for (size_t i = 0; i < count; i++) {
        const cw_saved *saved = w->saver->lists[kind].items[i];
        start_line(w, i == 0, 2);
        dump(w, json_string(saved->name), 0);
        (void)fputs(": ", w->file);
        dump(w, describe(w, saved), 0);
    }
    (void)fputs("\n  }", w->file);
}

/* ---- The fields of each kind of node ---- */

static void set_module(writer *w, json_t *out, const cw_saved *module) {
    if (!cw_saved_is_main(module))
        set(w, out, "module", json_string(module->name));
}

static void set_values(writer *w, json_t *out, const char *key, const cw_graph_node *node,
                       size_t first, size_t end) {
    if (first == end)
        return;
    json_t *list = json_array();
    for (size_t i = first; i < end; i++)
        append(w, list, cw_saver_value(w->saver, node->operands[i], !cw_node_is_event(node)));
    set(w, out, key, list);
}

static bool is_number(const cw_operand *operand, uint64_t number) {
    uint64_t own;
    return cw_kind_is_integer(operand->kind) && cw_operand_count(*operand, &own) && own == number;
}

/* The dimensions are `count` operands, or with none of those the numbers. */
static void set_dimensions(writer *w, json_t *out, const char *key, const cw_operand *operands,
                           size_t count, const uint32_t numbers[3]) {
    cw_operand given[3];
    for (size_t i = 0; i < 3; i++)
        given[i] = i < count ? operands[i]
                             : (cw_operand){.kind = CW_VALUE_U32,
                                            .as.bits = count ? 1 : numbers[i],
                                            .size = sizeof *numbers};
    for (count = 3; count > 1 && is_number(&given[count - 1], 1);)
        count--;
    json_t *list = json_array();
    for (size_t i = 0; i < count; i++)
        append(w, list, cw_saver_integer(w->saver, given[i]));
    set(w, out, key, item_or_list(list));
}

static void set_shape(writer *w, json_t *out, const cw_graph_node *node,
                      const cw_operand *operands) {
    const cw_shape_operands counts = node->as.kernel.shape_operands;
    const cw_launch_shape *shape = &node->as.kernel.shape;
    const uint8_t *cluster = node->as.kernel.cluster;
    set_dimensions(w, out, counts.counts_threads ? "threads" : "grid", operands, counts.grid,
                   shape->grid);
    set_dimensions(w, out, "block", operands + counts.grid, counts.block,
                   (const uint32_t[]){shape->block[0], shape->block[1], shape->block[2]});
    if (*cluster)
        set_dimensions(w, out, "cluster", NULL, 0,
                       (const uint32_t[]){cluster[0], cluster[1], cluster[2]});
    const cw_operand *shared = operands + counts.grid + counts.block;
    if (counts.shared_bytes && !is_number(shared, 0))
        set(w, out, "shared_bytes", cw_saver_integer(w->saver, *shared));
    else if (shape->shared_bytes)
        set(w, out, "shared_bytes", json_integer(shape->shared_bytes));
}

static void set_kernel(writer *w, json_t *out, const cw_graph_node *node) {
    const cw_saved *kernel = find(w, node->as.kernel.record);
    set(w, out, "kernel", literal(w, kernel->name));
    set_module(w, out, find(w, node->as.kernel.record->module));
    set_shape(w, out, node, node->operands + kernel->param_count);
    if (node->as.kernel.priority)
        set(w, out, "priority", json_integer(node->as.kernel.priority));
    set_flags(w, out,
              (node->as.kernel.touches_globals ? 0U : CW_KERNEL_NO_GLOBALS) |
                  (node->as.kernel.cooperative ? CW_KERNEL_COOPERATIVE : 0U) |
                  (node->as.kernel.programmatic ? CW_KERNEL_PROGRAMMATIC : 0U),
              cw_job_kernel_flags);
    set_values(w, out, "args", node, 0, kernel->param_count);
    set_values(w, out, "uses", node, kernel->param_count + cw_kernel_node_shape_operand_count(node),
               node->operand_count);
}

/* It takes over `value`, which fills those offsets of a variable of `size` bytes. */
static void set_constant(writer *w, json_t *out, const cw_saved *module, const char *symbol,
                         json_t *value, cw_range offsets, uint64_t size) {
    set(w, out, "constant", literal(w, symbol));
    set_module(w, out, module);
    if (offsets.begin)
        set(w, out, "offset", json_integer((json_int_t)offsets.begin));
    if (offsets.end != size)
        set(w, out, "size", json_integer((json_int_t)(offsets.end - offsets.begin)));
    set(w, out, "value", value);
}

static bool is_same_integer(const cw_operand *a, const cw_operand *b) {
    uint64_t number;
    return a->kind != CW_VALUE_INPUT && cw_operand_count(*a, &number) ? is_number(b, number)
                                                                      : cw_operand_equal(a, b);
}

static void set_copy_or_fill(writer *w, json_t *out, const cw_graph_node *node) {
    static const char *const of_copy[] = {"copy",   "from",     "width",
                                          "height", "to_pitch", "from_pitch"};
    static const char *const of_fill[] = {"fill", "value", "width", "height", "pitch", NULL};
    const bool fills = node->type == &cw_fill_node;
    for (size_t i = 0; i < node->operand_count; i++) {
        const char *key = (fills ? of_fill : of_copy)[i];
        const cw_operand *operand = &node->operands[i];
        const bool is_default = i >= CW_OPERAND_TO_PITCH
                                    ? is_same_integer(operand, &node->operands[CW_OPERAND_WIDTH])
                                    : fills && i == CW_OPERAND_FROM &&
                                          operand->kind == CW_VALUE_U8 && is_number(operand, 0);
        if (key && !is_default)
            set(w, out, key,
                i < CW_OPERAND_WIDTH ? cw_saver_value(w->saver, *operand, false)
                                     : cw_saver_integer(w->saver, *operand));
    }
}

static void set_while(writer *w, json_t *out, const cw_graph_node *node) {
    const cw_operand *condition = &node->operands[CW_OPERAND_CONDITION];
    const cw_operand *limit = &node->operands[CW_OPERAND_LIMIT];
    const cw_operand *passes = &node->operands[CW_OPERAND_PASSES];
    set(w, out, "while",
        is_number(condition, 1) ? json_null() : cw_saver_integer(w->saver, *condition));
    if (!is_number(limit, UINT64_MAX) || !cw_kind_is_memory(cw_operand_kind(condition)))
        set(w, out, "max_iterations", cw_saver_integer(w->saver, *limit));
    if (passes->kind != CW_VALUE_NULL)
        set(w, out, "passes", cw_saver_value(w->saver, *passes, false));
}

/* Returns the name that the node gets if the file gives it none. */
static const char *set_fields(writer *w, json_t *out, const cw_graph_node *node) {
    const char *key = node->type->name;
    switch (node->type->kind) {
    case CW_NODE_KERNEL:
        set_kernel(w, out, node);
        return node->as.kernel.record->name;
    case CW_NODE_CONSTANT: {
        const cw_symbol *symbol = node->as.constant.symbol;
        set_constant(w, out, find(w, symbol->module), find(w, symbol)->name,
                     cw_saver_value(w->saver, *node->operands, true),
                     cw_range_at(node->as.constant.offset, node->as.constant.size), symbol->size);
        return symbol->name;
    }
    case CW_NODE_COPY:
    case CW_NODE_FILL:
        set_copy_or_fill(w, out, node);
        break;
    case CW_NODE_HOST:
    case CW_NODE_CAPTURE: {
        const cw_saved *function = cw_saver_find_function(w->saver, node);
        set(w, out, key, json_string(function->name));
        set_values(w, out, "args", node, 0, node->as.user.arg_count);
        set_values(w, out, "uses", node, node->as.user.arg_count, node->operand_count);
        return node->name; /* it gets that of its function instead */
    }
    case CW_NODE_ALLOC:
    case CW_NODE_FREE: {
        const cw_local *local = node->operands->as.local;
        const cw_saved *memory = find(w, local);
        set(w, out, key, json_string(memory->name));
        if (node->type == &cw_free_node)
            return memory->wanted;
        set(w, out, "type", json_sprintf("u8[%" PRIu64 "]", local->size));
        return memory->name;
    }
    case CW_NODE_EVENT_RECORD:
    case CW_NODE_EVENT_WAIT:
        set(w, out, key, json_string(find(w, node->as.event)->name));
        set_values(w, out, "uses", node, 0, node->operand_count);
        break;
    case CW_NODE_IF:
    case CW_NODE_SWITCH:
        set(w, out, key, cw_saver_integer(w->saver, *node->operands));
        break;
    case CW_NODE_WHILE:
        set_while(w, out, node);
        break;
    case CW_NODE_SUBGRAPH:
        break;
    }
    return "";
}

/* ---- Nodes ---- */

static void set_name(writer *w, json_t *out, const cw_graph_node *node, const char *usual_name) {
    if (!*node->name || strcmp(node->name, usual_name) == 0)
        return;
    const char *name = cw_saver_clean_name(w->saver, node->name);
    if (name && strcmp(name, usual_name) == 0)
        return;
    set(w, out, "name", json_string(name));
    if (!name)
        return;
    const bool is_taken = cw_map_get(&w->named_nodes, name, strlen(name), &(size_t){0});
    w->node_names[node->id] = name;
    w->is_out_of_memory |=
        cw_map_put(&w->named_nodes, name, strlen(name), is_taken ? 0 : node->id) != CW_OK;
}

static json_t *name_or_number(const writer *w, cw_node id) {
    const char *name = w->node_names[id];
    size_t number;
    return name && cw_map_get(&w->named_nodes, name, strlen(name), &number) && number == id
               ? json_string(name)
               : json_integer(id);
}

static json_t *describe_node(writer *w, const cw_graph_node *node) {
    json_t *out = json_object();
    set_name(w, out, node, set_fields(w, out, node));
    if (node->enabled)
        set(w, out, "enabled", cw_saver_integer(w->saver, *node->enabled));
    if (!node->after_count)
        return out;
    json_t *after = json_array();
    for (size_t i = 0; i < node->after_count; i++)
        append(w, after, name_or_number(w, node->after[i]));
    set(w, out, "after", item_or_list(after));
    return out;
}

/* NOLINTBEGIN(misc-no-recursion): graphs nest only so deep */

static void write_node(writer *w, const cw_graph_node *node, int depth);

static void write_nodes(writer *w, cw_node first, cw_node end, int depth) {
    const cw_program *program = &w->saver->program;
    (void)fputc('[', w->file);
    for (cw_node id = first; id < end; id = cw_program_skip(program, id)) {
        start_line(w, id == first, depth + 1);
        write_node(w, cw_program_node(program, id), depth + 1);
    }
    if (first < end)
        start_line(w, true, depth);
    (void)fputc(']', w->file);
}

static void write_bodies(writer *w, const cw_graph_node *node, int depth) {
    const cw_program *program = &w->saver->program;
    const bool is_switch = node->type == &cw_switch_node;
    (void)fputs(is_switch                 ? "\"bodies\": ["
                : node->type->conditional ? "\"body\": "
                                          : "\"subgraph\": ",
                w->file);
    const cw_node past = cw_program_skip(program, node->id);
    for (cw_node first = node->id + 1, body = 0; body < node->as.body_count; body++) {
        const bool is_empty = first == past || cw_program_node(program, first)->body != body;
        const cw_node end = is_empty ? first : cw_program_body_end(program, first);
        (void)fputs(!body ? "" : is_switch ? ", " : ", \"else_body\": ", w->file);
        if (is_switch && is_empty)
            (void)fputs("null", w->file);
        else
            write_nodes(w, first, end, depth);
        first = end;
    }
    (void)fputs(is_switch ? "]" : "", w->file);
}

static void write_node(writer *w, const cw_graph_node *node, int depth) {
    json_t *fields = describe_node(w, node);
    const bool has_fields = json_object_size(fields);
    (void)fputc('{', w->file);
    dump(w, fields, JSON_EMBED);
    if (node->type->conditional || node->type == &cw_subgraph_node) {
        (void)fputs(has_fields ? ", " : "", w->file);
        write_bodies(w, node, depth);
    }
    (void)fputc('}', w->file);
}

/* NOLINTEND(misc-no-recursion) */

static void write_setup(writer *w) {
    cw_saver *saver = w->saver;
    if (!saver->writes.count)
        return;
    (void)fputs(",\n  \"setup\": [", w->file);
    for (size_t i = 0; i < saver->writes.count; i++) {
        const cw_saved_write *write = &saver->writes.items[i];
        json_t *out = json_object();
        if (write->source) {
            set(w, out, "copy",
                cw_saver_variable(saver, write->module, write->symbol, write->offsets,
                                  write->variable_size));
            set(w, out, "from", json_string(write->source->spelling));
        } else {
            set_constant(w, out, write->module, write->symbol, cw_saver_written_value(saver, write),
                         write->offsets, write->variable_size);
        }
        start_line(w, i == 0, 2);
        dump(w, out, 0);
    }
    (void)fputs("\n  ]", w->file);
}

static void write_job(writer *w) {
    (void)fputs("{\n  \"cuwright\": 1", w->file);
    if (w->saver->note) {
        (void)fputs(",\n  \"note\": ", w->file);
        dump(w, json_string(w->saver->note), 0);
    }
    write_declarations(w, "modules", CW_SAVED_MODULE, describe_module);
    write_declarations(w, "buffers", CW_SAVED_BUFFER, describe_buffer);
    write_declarations(w, "inputs", CW_SAVED_INPUT, describe_input);
    write_declarations(w, "scratch", CW_SAVED_SCRATCH, describe_scratch);
    write_declarations(w, "textures", CW_SAVED_TEXTURE, describe_texture);
    write_setup(w);
    (void)fputs(",\n  \"nodes\": ", w->file);
    write_nodes(w, 1, (cw_node)w->saver->program.nodes.count + 1, 1);
    (void)fputs("\n}\n", w->file);
}

cw_status cw_saver_write_text(void *user, FILE *file) {
    writer w = {.saver = user, .file = file};
    cw_program *program = &w.saver->program;
    w.node_names = (const char **)cw_arena_alloc(&program->arena, program->nodes.count + 1,
                                                 sizeof *w.node_names);
    if (!w.node_names)
        return CW_E_NO_MEMORY;
    write_job(&w);
    cw_map_free(&w.named_nodes);
    if (w.is_out_of_memory)
        return cw_fail_memory();
    return ftello(file) <= CW_JOB_MAX_FILE_SIZE
               ? CW_OK
               : cw_fail(CW_E_LIMIT,
                         "a job file can be at most 256 MiB; put large cw_bytes in buffers");
}
