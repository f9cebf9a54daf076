/* Kernel nodes. Their arguments are checked against the image. */
#include "base/entry.h"
#include "graph/launch_shape.h"
#include "graph/layout.h"
#include "module/analysis.h"

#include <string.h>

static bool is_compatible(cw_type_class wanted, unsigned kind) {
    if (wanted == CW_TYPE_UNKNOWN || kind == CW_VALUE_BYTES || kind == CW_VALUE_STRUCT)
        return true;
    if (cw_kind_is_texture_or_surface(kind))
        return wanted == CW_TYPE_INTEGER;
    if (wanted == CW_TYPE_POINTER)
        return cw_kind_is_memory(kind);
    return cw_kind_is_scalar(kind) && cw_kind_is_integer(kind) == (wanted == CW_TYPE_INTEGER);
}

static cw_status check_argument(const cw_function *kernel, size_t index, cw_operand argument) {
    const cw_param_type *type = &kernel->types[index];
    const uint32_t size = kernel->code->params[index].size;
    if (cw_operand_width(&argument) == size && is_compatible(type->type_class, argument.kind))
        return CW_OK;
    const bool is_address = cw_kind_is_memory(argument.kind);
    return cw_fail(CW_E_MISMATCH,
                   "the parameter is %s%s%u byte%s, and it was given %s%s of %" PRIu64 " byte%s%s",
                   type->spelling ? type->spelling : "", type->spelling ? ", of " : "", size,
                   cw_plural(size), cw_kind_name(argument.kind), is_address ? ", an address" : "",
                   cw_operand_width(&argument), cw_plural(cw_operand_width(&argument)),
                   type->type_class == CW_TYPE_POINTER && !is_address
                       ? "; give a pointer as memory, such as cw_device(address, size)"
                       : "");
}

static cw_status import_argument(cw_program *program, cw_graph_node *node, const cw_value *value) {
    const size_t index = node->operand_count;
    CW_TRY(cw_node_add_operand(program, node, value));
    return check_argument(cw_kernel_node_function(node), index,
                          cw_program_operand(program, node, index));
}

static cw_status fail_argument_count(const cw_function *function, size_t given) {
    const uint32_t count = function->code->param_count;
    cw_error_set("the kernel takes %u argument%s, and it was given %zu", count, cw_plural(count),
                 given);
    for (uint32_t i = 0; i < count && i < 32; i++) {
        cw_error_append(i ? ", " : "; they are ");
        if (function->types[i].spelling)
            cw_error_append("%s", function->types[i].spelling);
        else
            cw_error_append("%u bytes", function->code->params[i].size);
    }
    return CW_E_MISMATCH;
}

static cw_status import_operands(cw_program *program, const cw_kernel_desc *desc,
                                 cw_graph_node *node) {
    const uint32_t params = cw_kernel_node_function(node)->code->param_count;
    if (desc->arg_count != params)
        return fail_argument_count(cw_kernel_node_function(node), desc->arg_count);
    CW_TRY(cw_node_check_list("args", desc->args, desc->arg_count));
    CW_TRY(cw_node_check_list("uses", desc->uses, desc->use_count));
    CW_TRY(cw_node_reserve_operands(program, node,
                                    desc->arg_count + cw_kernel_node_shape_operand_count(node) +
                                        desc->use_count));
    for (size_t i = 0; i < desc->arg_count; i++)
        CW_TRY_AT(import_argument(program, node, &desc->args[i]), ".args[%zu]", i);
    CW_TRY(cw_kernel_node_add_shape_operands(program, desc, node));
    return cw_node_add_uses(program, node, desc->uses, desc->use_count);
}

typedef CW_VEC(cw_param_word) word_list;

static cw_status list_textures(const cw_graph_node *node, word_list *words) {
    for (uint32_t i = 0; i < cw_kernel_node_function(node)->code->param_count; i++) {
        const cw_operand *argument = &node->operands[i];
        if (cw_operand_kind(argument) == CW_VALUE_TEXTURE)
            CW_TRY(cw_vec_push(words, (cw_param_word){i, 0}));
        const cw_layout *layout = argument->kind == CW_VALUE_STRUCT ? argument->as.layout : NULL;
        for (size_t k = 0; layout && k < layout->count; k++)
            if (cw_operand_kind(&layout->members[k].value) == CW_VALUE_TEXTURE)
                CW_TRY(cw_vec_push(words, (cw_param_word){i, layout->members[k].offset}));
    }
    return CW_OK;
}

/* For a contained kernel. */
static cw_status require_textures(cw_program *program, const cw_graph_node *node,
                                  word_list *words) {
    CW_TRY(list_textures(node, words));
    CW_TRY(cw_function_check_textures(cw_kernel_node_function(node), words->items, words->count));
    struct cw_texture_args *record;
    CW_TRY(cw_kernel_note_textures(node->as.kernel.record, words->items, words->count, &record));
    return cw_program_adopt(program, record);
}

bool cw_kernel_node_is_programmatic(const cw_graph_node *node) {
    const cw_function *function = cw_kernel_node_function(node);
    return node->as.kernel.programmatic &&
           (function->waits || function->analysis->summary.waits_for_grid ||
            !cw_analysis_is_complete(function->analysis));
}

static cw_status import_options(const cw_program *program, const cw_kernel_desc *desc,
                                cw_graph_node *node) {
    CW_TRY(cw_check_bits(".flags", desc->flags,
                         CW_KERNEL_NO_GLOBALS | CW_KERNEL_COOPERATIVE | CW_KERNEL_PROGRAMMATIC));
    node->as.kernel.touches_globals = !(desc->flags & CW_KERNEL_NO_GLOBALS);
    node->as.kernel.cooperative = desc->flags & CW_KERNEL_COOPERATIVE;
    node->as.kernel.priority = desc->priority;
    node->as.kernel.programmatic =
        desc->flags & CW_KERNEL_PROGRAMMATIC && program->context->features & CW_FEATURE_OVERLAP;
    if (node->as.kernel.cooperative)
        CW_TRY(cw_feature_require(program->context, CW_FEATURE_COOPERATIVE));
    if (node->as.kernel.programmatic && !cw_kernel_node_is_programmatic(node))
        return cw_fail(
            CW_E_MISMATCH,
            ".flags has CW_KERNEL_PROGRAMMATIC, and the kernel's PTX has no griddepcontrol.wait, "
            "so it would race with the kernel before it; call cudaGridDependencySynchronize, or "
            "load the module with CW_MODULE_OVERLAP_LAUNCHES");
    return CW_OK;
}

/* A recent node of the same kernel. If there is one, the program already retains the kernel. */
static const cw_graph_node *find_recent_node(const cw_program *program,
                                             const cw_kernel_desc *desc) {
    enum { RECENT = 4 };
    for (size_t back = 1;
         desc->module && desc->kernel && back <= RECENT && back <= program->nodes.count; back++) {
        const cw_graph_node *node = program->nodes.items[program->nodes.count - back];
        if (node->type == &cw_kernel_node && desc->module->context == program->context &&
            cw_kernel_node_function(node)->unit->generation == desc->module->generation &&
            strcmp(node->as.kernel.record->asked, desc->kernel) == 0)
            return node;
    }
    return NULL;
}

static cw_status import_kernel(cw_program *program, const cw_kernel_desc *desc,
                               cw_graph_node *node) {
    CW_TRY(cw_node_hold_module(program, desc->module));
    if (!desc->kernel)
        return cw_fail(CW_E_INVALID, ".kernel is NULL");
    CW_TRY(cw_module_find_kernel(desc->module, desc->kernel, &node->as.kernel.record));
    return cw_program_adopt(program, node->as.kernel.record);
}

static bool has_requirements(const cw_graph_node *node, cw_launch_requirements requirements) {
    const cw_launch_requirements own = cw_kernel_node_requirements(node, &node->as.kernel.shape);
    return memcmp(&own, &requirements, sizeof own) == 0;
}

static cw_status describe_kernel(cw_program *program, const void *desc, cw_graph_node *node) {
    cw_kernel_desc d;
    CW_TRY(cw_import(cw_kernel_desc, use_count, &d, desc));
    CW_TRY(cw_node_set_head(program, node, CW_HEAD_OF(d)));
    const cw_graph_node *recent = find_recent_node(program, &d);
    if (recent)
        node->as.kernel.record = recent->as.kernel.record;
    else
        CW_TRY(import_kernel(program, &d, node));
    if (!d.name)
        node->name = node->as.kernel.record->name;

    if (program->serial) /* it is not cw_launch's */
        CW_TRY(cw_function_check_in_graph(cw_kernel_node_function(node), false));
    CW_TRY(import_options(program, &d, node));
    CW_TRY(cw_kernel_node_describe_shape(program, &d, node));
    CW_TRY(import_operands(program, &d, node));
    if (cw_node_is_contained(node)) {
        word_list words = {0};
        const cw_status status = require_textures(program, node, &words);
        cw_vec_free(&words);
        CW_TRY(status);
    }
    const cw_launch_requirements requirements =
        cw_kernel_node_requirements(node, &node->as.kernel.shape);
    CW_TRY(cw_function_check(cw_kernel_node_function(node), requirements));
    if (!program->serial) /* cw_launch finishes before any reload */
        return CW_OK;
    if (recent && has_requirements(recent, requirements))
        return CW_OK;
    cw_requirements_record *record;
    CW_TRY(cw_kernel_require(d.module, node->as.kernel.record, requirements, &record));
    return cw_program_adopt(program, record);
}

static cw_status check_kernel(const cw_program *program, const cw_graph_node *node) {
    cw_launch_shape shape;
    return cw_kernel_node_shape(program, node, &shape);
}

const cw_node_type cw_kernel_node = {.kind = CW_NODE_KERNEL,
                                     .name = "kernel",
                                     .describe = describe_kernel,
                                     .check = check_kernel,
                                     .allowed_in_body = true};
