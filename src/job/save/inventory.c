/* Goes through a program's values twice. The first time lists what they name. The second time, when
 * all the memory is known, refuses those that would mean nothing in another process. */
#include "base/entry.h"
#include "graph/access.h"
#include "graph/label.h"
#include "graph/layout.h"
#include "job/save/saver.h"
#include "module/analysis.h"
#include "module/symbol.h"
#include "names/text.h"

cw_operand cw_operand_fold_slices(cw_operand operand) {
    while (operand.kind == CW_VALUE_INPUT && cw_input_is_slice(operand.as.input)) {
        const cw_operand *args = operand.as.input->derivation->args;
        uint64_t offset;
        uint64_t size;
        if (args[CW_SLICE_OFFSET].kind == CW_VALUE_INPUT ||
            args[CW_SLICE_SIZE].kind == CW_VALUE_INPUT ||
            !cw_operand_count(args[CW_SLICE_OFFSET], &offset) ||
            !cw_operand_count(args[CW_SLICE_SIZE], &size))
            break;
        cw_operand part = args[CW_SLICE_MEMORY];
        part.access = operand.access;
        part.offset += offset + operand.offset;
        part.size = operand.sliced ? operand.size : size;
        part.sliced = true;
        operand = part;
    }
    return operand;
}

bool cw_local_follows_inputs(const cw_local *local, uint64_t *size) {
    bool has_input = false;
    *size = local->counts ? local->item_size : local->size;
    for (size_t i = 0; local->counts && i < local->count_count; i++) {
        uint64_t count = 1;
        has_input |= local->counts[i].kind == CW_VALUE_INPUT;
        if (local->counts[i].kind != CW_VALUE_INPUT && !cw_operand_count(local->counts[i], &count))
            count = 0;
        if (__builtin_mul_overflow(*size, count, size))
            *size = 0;
    }
    return has_input && *size;
}

/* ---- Declarations ---- */

cw_saved *cw_saver_new(cw_saver *saver, const char *wanted) {
    return cw_arena_copy(&saver->program.arena, &(cw_saved){.wanted = wanted}, sizeof(cw_saved));
}

static cw_saved *find_key(const cw_saver *saver, const void *key, size_t size) {
    size_t index;
    return cw_map_get(&saver->known_indices, key, size, &index) ? saver->known.items[index] : NULL;
}

const cw_saved *cw_saver_find(const cw_saver *saver, const void *object) {
    return find_key(saver, (const void *)&object, sizeof object);
}

/* With CW_SAVED_KIND_COUNT it goes into no list. */
static cw_status declare_key(cw_saver *saver, cw_saved_kind kind, const void *key, size_t size,
                             const void *object, const char *wanted) {
    if (find_key(saver, key, size))
        return CW_OK;
    cw_saved *saved = cw_saver_new(saver, wanted);
    key = cw_arena_copy(&saver->program.arena, key, size);
    if (!saved || !key)
        return CW_E_NO_MEMORY;
    saved->object = object;
    CW_TRY(cw_vec_push(&saver->known, saved));
    CW_TRY(cw_map_put(&saver->known_indices, key, size, saver->known.count - 1));
    return kind == CW_SAVED_KIND_COUNT ? CW_OK : cw_vec_push(&saver->lists[kind], saved);
}

static cw_status declare(cw_saver *saver, cw_saved_kind kind, const void *object,
                         const char *wanted) {
    return declare_key(saver, kind, (const void *)&object, sizeof object, object, wanted);
}

/* Nodes share a function of the file if they agree in all of this. */
typedef struct function_key {
    const cw_node_type *type;
    void (*run)(void *user, const cw_value *args);
    int (*capture)(void *user, struct CUstream_st *stream, const cw_value *args);
    void *user;
    char name[CW_MAX_NAME + 1];
} function_key;

/* Returns its size. */
static size_t make_function_key(const cw_graph_node *node, function_key *out) {
    const cw_callback *callback = node->as.user.callback;
    out->type = node->type;
    out->run = callback->run;
    out->capture = callback->capture;
    out->user = callback->user;
    return (size_t)(stpcpy(out->name, node->name) - (char *)out);
}

const cw_saved *cw_saver_find_function(const cw_saver *saver, const cw_graph_node *node) {
    function_key key;
    return find_key(saver, &key, make_function_key(node, &key));
}

static cw_status declare_function(cw_saver *saver, const cw_graph_node *node) {
    if (!*node->name)
        return cw_fail(CW_E_UNSUPPORTED, "a job file calls a callback by its node's name, and this "
                                         "node has none; give it a .name");
    function_key key;
    const size_t size = make_function_key(node, &key);
    return declare_key(saver, CW_SAVED_FUNCTION, &key, size, NULL, node->name);
}

static cw_status find_path(cw_saver *saver, const cw_generation *generation, size_t index,
                           const char **out) {
    const char *path = generation->paths[index];
    const char *directory = *path == '/' ? "" : generation->directory.path;
    if (!directory)
        return cw_fail(CW_E_IO,
                       "the path of the directory from which %s was loaded is not known; reload it "
                       "by an absolute path",
                       path);
    if (cw_is_space(path[strlen(path) - 1]))
        return cw_fail(CW_E_UNSUPPORTED, "a path in a job file cannot end in a space; rename '%s'",
                       path);
    if (*directory && strcmp(directory, "/") != 0)
        directory = cw_saver_join(saver, directory, "/");
    *out = directory ? cw_saver_join(saver, directory, path) : NULL;
    return *out ? cw_check_saved_text("the path", *out) : CW_E_NO_MEMORY;
}

static cw_saved *newest(const cw_saver *saver) {
    return saver->known.items[saver->known.count - 1];
}

/* The program has to provide one that came from memory, and so must know its name. Of the others,
 * the first is `main`, and the rest are named after their files. Returns NULL if memory runs out.
 */
static const char *name_for_module(cw_saver *saver, const cw_module *module) {
    const char *const *paths = module->generation->paths;
    if (!paths)
        return cw_is_identifier(module->name) ? module->name : "";
    const char *file = basename(*paths);
    return saver->lists[CW_SAVED_MODULE].count
               ? cw_arena_text(&saver->program.arena, file, strcspn(file, "."))
               : "";
}

static cw_status declare_module(cw_saver *saver, const cw_module *module) {
    if (cw_saver_find(saver, module))
        return CW_OK;
    cw_generation *generation = module->generation;
    const char *name = name_for_module(saver, module);
    CW_TRY(cw_program_hold(&saver->program, generation));
    CW_TRY(name ? declare(saver, CW_SAVED_MODULE, module, name) : CW_E_NO_MEMORY);
    cw_saved *saved = newest(saver);
    saved->generation = generation;
    if (generation->paths &&
        !(saved->paths = (const char **)cw_arena_alloc(
              &saver->program.arena, generation->path_count, sizeof *saved->paths)))
        return CW_E_NO_MEMORY;
    for (size_t i = 0; generation->paths && i < generation->path_count; i++)
        CW_TRY(find_path(saver, generation, i, &saved->paths[i]));
    for (size_t i = 0; i < module->rewrites.fixed_count; i++) {
        const cw_fixed *fixed = &module->rewrites.fixed[i];
        CW_TRY(declare(saver, CW_SAVED_KIND_COUNT, fixed, ""));
        CW_TRY(
            cw_saver_code_name(saver, module, fixed->name, CW_NAME_VARIABLE, &newest(saver)->name));
    }
    return CW_OK;
}

/* `object` is a cw_kernel or a cw_symbol. */
static cw_status declare_code(cw_saver *saver, const cw_module *module, const void *object,
                              const char *asked, const cw_function *function) {
    if (cw_saver_find(saver, object))
        return CW_OK;
    CW_TRY(declare_module(saver, module));
    CW_TRY(declare(saver, CW_SAVED_KIND_COUNT, object, ""));
    cw_saved *saved = newest(saver);
    saved->param_count = function ? function->code->param_count : 0;
    return cw_saver_code_name(saver, module, asked, function ? CW_NAME_KERNEL : CW_NAME_VARIABLE,
                              &saved->name);
}

static cw_status declare_symbol(cw_saver *saver, const cw_symbol *symbol) {
    return declare_code(saver, symbol->module, symbol, symbol->asked, NULL);
}

/* ---- Going through the values ---- */

/* It gets no struct, and no slice that can be folded. */
typedef cw_status value_visitor(cw_saver *saver, const cw_operand *value);

static cw_status visit_value(cw_saver *saver, value_visitor *visit, cw_operand value) {
    value = cw_operand_fold_slices(value);
    if (value.kind != CW_VALUE_STRUCT)
        return visit(saver, &value);
    const cw_layout *layout = value.as.layout;
    for (size_t i = 0; i < layout->count; i++) {
        const cw_operand member = cw_operand_fold_slices(layout->members[i].value);
        CW_TRY_AT(visit(saver, &member), "the member at offset %u", layout->members[i].offset);
    }
    return visit(saver, &layout->base);
}

static cw_status visit_input(cw_saver *saver, value_visitor *visit, const cw_input *input) {
    const cw_derivation *derivation = input->derivation;
    if (!derivation) {
        cw_operand value = saver->program.values.items[input->index];
        value.sliced = true; /* an address of size 0 is not recognised here, and so is empty */
        return visit(saver, &value);
    }
    for (size_t i = 0; derivation->kind == CW_DERIVED_TEXTURE && i < derivation->arg_count; i++)
        CW_TRY_AT(visit_value(saver, visit, derivation->args[i]), "%s",
                  cw_label_derivation_argument(derivation, i).text);
    return CW_OK;
}

static cw_status visit_node(cw_saver *saver, value_visitor *visit, const cw_graph_node *node) {
    if (node->enabled)
        CW_TRY_AT(visit_value(saver, visit, *node->enabled), ".enabled");
    const size_t count = node->type == &cw_while_node ? CW_OPERAND_COUNTER : node->operand_count;
    for (size_t i = 0; i < count; i++)
        CW_TRY_AT(visit_value(saver, visit, node->operands[i]), "%s", cw_label_field(node, i).text);
    return CW_OK;
}

typedef cw_status node_visitor(cw_saver *saver, const cw_graph_node *node);

static cw_status visit_program(cw_saver *saver, node_visitor *visit_head, value_visitor *visit) {
    const cw_program *program = &saver->program;

    /* The order is that of the file, so that it is the same once the file has been loaded. */
    for (int is_derived = 0; is_derived <= 1; is_derived++) {
        for (size_t i = 0; i < program->inputs.count; i++) {
            const cw_input *input = program->inputs.items[i];
            if ((input->derivation != NULL) == is_derived)
                CW_TRY_AT(visit_input(saver, visit, input), "%s", cw_label_input(input).text);
        }
    }
    for (cw_node id = 1; id <= program->nodes.count; id++) {
        const cw_graph_node *node = cw_program_node(program, id);
        cw_status status = visit_head(saver, node);
        if (status == CW_OK)
            status = visit_node(saver, visit, node);
        CW_TRY(cw_node_prefix_error(status, program, node, id));
    }
    return CW_OK;
}

/* ---- Listing ---- */

static cw_status list_value(cw_saver *saver, const cw_operand *value) {
    switch (value->kind) {
    case CW_VALUE_BUFFER:
    case CW_VALUE_DEVICE:
    case CW_VALUE_HOST:
        return cw_saver_add_memory(saver, value);
    case CW_VALUE_VARIABLE:
        return declare_symbol(saver, value->as.symbol);
    case CW_VALUE_GRAPH_BUFFER:
        return declare(saver, CW_SAVED_SCRATCH, value->as.local, value->as.local->name);
    default:
        return CW_OK;
    }
}

/* `offset` is that of the value among the bytes that the node writes. */
static cw_status note_stored(cw_saver *saver, const cw_graph_node *node, const cw_operand *value,
                             uint64_t offset) {
    const cw_operand bound = cw_operand_bind(&saver->program, cw_operand_fold_slices(*value));
    const bool is_texture = cw_operand_is_from_memory(value);
    if (!is_texture && !cw_kind_is_local(bound.kind))
        return CW_OK;
    const bool is_enabled = cw_node_is_enabled(&saver->program, node);
    cw_places *places = is_enabled ? &saver->refreshed : &saver->not_refreshed;
    saver->stores_textures |= is_texture && is_enabled;
    for (size_t i = 0; i < node->as.constant.symbol->count; i++)
        CW_TRY(cw_vec_push(places, cw_constant_node_range(node, i).begin + offset));
    return CW_OK;
}

static cw_status list_constant(cw_saver *saver, const cw_graph_node *node) {
    CW_TRY(declare_symbol(saver, node->as.constant.symbol));
    for (size_t i = 0; i < node->part_count; i++)
        if (!node->parts[i].is_source)
            CW_TRY(note_stored(saver, node, node->parts[i].value, node->parts[i].offset));
    return note_stored(saver, node, node->operands, 0);
}

static cw_status list_node(cw_saver *saver, const cw_graph_node *node) {
    if (node->type == &cw_kernel_node) {
        const cw_kernel *kernel = node->as.kernel.record;
        return declare_code(saver, kernel->module, kernel, kernel->asked, kernel->function);
    }
    if (node->type == &cw_constant_node)
        return list_constant(saver, node);
    if (cw_node_has_callback(node))
        return declare_function(saver, node);
    if (cw_node_is_event(node))
        return declare(saver, CW_SAVED_EVENT, node->as.event, "");
    if (node->type == &cw_alloc_node)
        return declare(saver, CW_SAVED_ALLOCATION, node->operands->as.local, node->name);
    if (node->type == &cw_while_node && node->operands[CW_OPERAND_COUNTER].kind != CW_VALUE_NULL)
        return declare(saver, CW_SAVED_KIND_COUNT, node->operands[CW_OPERAND_COUNTER].as.local, "");
    return CW_OK;
}

/* Those that nothing uses are declared too. */
static cw_status list_inputs_and_locals(cw_saver *saver) {
    const cw_program *program = &saver->program;
    for (size_t i = 0; i < program->inputs.count; i++) {
        const cw_input *input = program->inputs.items[i];
        if (!input->derivation || input->derivation->kind == CW_DERIVED_TEXTURE)
            CW_TRY(declare(saver, input->derivation ? CW_SAVED_TEXTURE : CW_SAVED_INPUT, input,
                           input->name));
    }
    for (int is_array = 0; is_array <= 1; is_array++) {
        for (size_t i = 0; i < program->locals.count; i++) {
            const cw_local *local = program->locals.items[i];
            if (cw_local_follows_inputs(local, &(uint64_t){0}) == is_array)
                CW_TRY(declare(saver, CW_SAVED_SCRATCH, local, local->name));
        }
    }
    return CW_OK;
}

/* ---- Checking ---- */

static cw_status check_words(cw_saver *saver, const void *bytes, uint64_t size, bool is_scalar) {
    for (uint64_t at = 0; at + CW_WORD <= size; at++) {
        const uint64_t word = cw_word_at(bytes, at);
        cw_pointee pointee = {0};
        if (at % CW_WORD == 0 || word >= CW_UNMISTAKABLE_ADDRESSES) /* a struct may be packed */
            CW_TRY(cw_saver_follow(saver, word, &pointee));
        if (pointee.kind && is_scalar)
            return cw_fail(CW_E_UNSUPPORTED,
                           "the number is the address 0x%" PRIx64
                           ", which will not be valid when the job is loaded; give the memory "
                           "itself, alone or as the member of a cw_struct",
                           word);
        if (pointee.kind)
            return cw_fail(CW_E_UNSUPPORTED,
                           "the bytes at offset %" PRIu64 " are the address 0x%" PRIx64
                           ", which will not be valid when the job is loaded; use cw_struct, and "
                           "give the memory as a member",
                           at, word);
    }
    return CW_OK;
}

static cw_status check_value(cw_saver *saver, const cw_operand *value) {
    if (value->kind == CW_VALUE_BYTES || cw_kind_is_scalar(value->kind))
        return check_words(saver, cw_operand_bytes(value), value->size,
                           value->kind != CW_VALUE_BYTES);
    if (cw_kind_is_texture_or_surface(value->kind))
        return cw_fail(CW_E_UNSUPPORTED,
                       "a job file cannot hold %s that the program made; for a texture over linear "
                       "or pitched memory, use cw_graph_add_texture",
                       cw_kind_name(value->kind));
    if ((value->kind == CW_VALUE_DEVICE || value->kind == CW_VALUE_HOST) && !value->size &&
        !value->sliced && value->as.bits)
        return cw_fail(CW_E_UNSUPPORTED,
                       "%s has a size of 0, which does not say what to save; give its size, or "
                       "use cw_slice if it is empty",
                       cw_label_memory(*value).text);
    const cw_derivation *derivation =
        value->kind == CW_VALUE_INPUT ? value->as.input->derivation : NULL;
    if (derivation && derivation->kind == CW_DERIVED_SLICE)
        return cw_fail(CW_E_UNSUPPORTED,
                       "%s has bounds that depend on inputs, and a job file cannot hold derived "
                       "values; use cw_slice, or an input that is set to the slice",
                       cw_label_input(value->as.input).text);
    if (derivation && derivation->kind == CW_DERIVED_BY_CALLBACK)
        return cw_fail(CW_E_UNSUPPORTED,
                       "%s comes from a callback, and a job file cannot hold derived values; use "
                       "an input that is set to its result",
                       cw_label_input(value->as.input).text);
    return CW_OK;
}

static cw_status fail_handle(const char *place) {
    return cw_fail(
        CW_E_UNSUPPORTED,
        "the kernel takes a texture, a surface or a tensor map from %s, which will not be valid "
        "when the job is loaded; only a texture from cw_graph_add_texture can be saved",
        place);
}

/* Only the kernel's PTX can tell a handle from an integer. */
static cw_status check_handles(cw_saver *saver, const cw_graph_node *node) {
    if (node->type != &cw_kernel_node)
        return CW_OK;
    const cw_ptx_summary *summary = &cw_kernel_node_function(node)->analysis->summary;
    for (size_t i = 0; i < summary->handles.count; i++) {
        const cw_ptx_location *location = &summary->handles.items[i].location;
        uint64_t offset = location->offset;
        const cw_operand *given =
            cw_operand_at(&node->operands[location->index], &offset, location->size);
        if (!given || cw_operand_is_from_memory(given))
            continue;
        const cw_operand *value = cw_program_value(&saver->program, given);
        const bool is_plain = value->kind == CW_VALUE_BYTES || cw_kind_is_scalar(value->kind);
        for (size_t at = 0; is_plain && at < location->size; at++)
            if (((const char *)cw_operand_bytes(value))[offset + at])
                CW_TRY_AT(fail_handle("a number or bytes"), ".args[%u]", location->index);
    }
    const cw_unidentified cause = summary->besides_handles.cause;
    const bool has_handle = cause == CW_UNIDENTIFIED_TEXTURE || cause == CW_UNIDENTIFIED_SURFACE ||
                            cause == CW_UNIDENTIFIED_TENSOR_MAP;
    return has_handle && !saver->stores_textures
               ? fail_handle("memory in which no constant node stores one")
               : CW_OK;
}

static cw_status check_declarations(cw_saver *saver) {
    for (size_t i = 0; i < saver->lists[CW_SAVED_SCRATCH].count; i++) {
        const cw_local *local = saver->lists[CW_SAVED_SCRATCH].items[i]->object;
        for (size_t k = 0; k < local->count_count; k++)
            CW_TRY_AT(
                check_value(saver, &local->counts[k]), "%s: .counts[%zu]",
                cw_label_memory((cw_operand){.kind = CW_VALUE_GRAPH_BUFFER, .as.local = local})
                    .text,
                k);
    }
    for (size_t i = 0; i < saver->lists[CW_SAVED_MODULE].count; i++) {
        const cw_module *module = saver->lists[CW_SAVED_MODULE].items[i]->object;
        for (size_t k = 0; k < module->rewrites.fixed_count; k++) {
            const cw_fixed *fixed = &module->rewrites.fixed[k];
            const cw_status status = check_words(saver, fixed->bytes, fixed->size, false);
            if (status == CW_E_UNSUPPORTED)
                cw_error_set("%s: fixed constant '%s' holds an address, which will not be valid "
                             "when the job is loaded; store it with a constant node instead",
                             module->name, fixed->name);
            CW_TRY(status);
        }
    }
    return CW_OK;
}

cw_status cw_saver_take_inventory(cw_saver *saver) {
    CW_TRY(visit_program(saver, list_node, list_value));
    CW_TRY(list_inputs_and_locals(saver));
    saver->refreshed.count = cw_sort_unique(saver->refreshed.items, saver->refreshed.count);
    saver->not_refreshed.count =
        cw_sort_unique(saver->not_refreshed.items, saver->not_refreshed.count);
    CW_TRY(cw_saver_list_variables(saver));
    CW_TRY(cw_saver_merge_memory(saver));
    CW_TRY(visit_program(saver, check_handles, check_value));
    return check_declarations(saver);
}
