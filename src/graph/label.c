#include "graph/label.h"

#include "driver/buffer.h"
#include "module/symbol.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

cw_label cw_label_format(const char *format, ...) {
    cw_label out;
    va_list args;
    va_start(args, format);
    (void)vsnprintf(out.text, sizeof out.text, format, args);
    va_end(args);
    return out;
}

static cw_label label_local(const cw_local *local) {
    const char *kind = local->counts                        ? "array"
                       : local->kind == CW_VALUE_ALLOCATION ? "allocation"
                                                            : "buffer";
    return *local->name ? cw_label_format("%s '%.200s'", kind, local->name)
                        : cw_label_format("unnamed %s %u", kind, local->index + 1);
}

cw_label cw_label_buffer(const cw_usage *usage) {
    return *usage->name ? cw_label_format("buffer '%.200s'", usage->name)
                        : cw_label_format("the buffer at 0x%" PRIx64, usage->range.begin);
}

cw_label cw_label_derived(cw_derivation_kind kind, const char *name) {
    static const char *const kinds[] = {[CW_DERIVED_BY_CALLBACK] = "derived value",
                                        [CW_DERIVED_SLICE] = "slice",
                                        [CW_DERIVED_TEXTURE] = "texture"};
    return *name ? cw_label_format("%s '%.200s'", kinds[kind], name)
                 : cw_label_format("a %s", kinds[kind]);
}

cw_label cw_label_derivation_argument(const cw_derivation *derivation, size_t index) {
    static const char *const of_slice[] = {"memory", "offset", "size"};
    static const char *const of_texture[] = {".memory", ".width", ".height", ".pitch"};
    if (derivation->kind == CW_DERIVED_BY_CALLBACK)
        return cw_label_format(".args[%zu]", index);
    return cw_label_format("%s",
                           (derivation->kind == CW_DERIVED_SLICE ? of_slice : of_texture)[index]);
}

/* Anything but a derived slice. */
static cw_label label_whole(cw_operand memory) {
    switch (memory.kind) {
    case CW_VALUE_INPUT:
        return memory.as.input->derivation
                   ? cw_label_derived(memory.as.input->derivation->kind, memory.as.input->name)
                   : cw_label_format("input '%.200s'", memory.as.input->name);
    case CW_VALUE_TEXTURE:
    case CW_VALUE_SURFACE:
        return cw_label_format("the CUarray 0x%" PRIx64, memory.offset);
    case CW_VALUE_GRAPH_BUFFER:
    case CW_VALUE_ALLOCATION:
        return label_local(memory.as.local);
    case CW_VALUE_VARIABLE:
        return cw_label_format("variable '%.400s'", cw_shortened(memory.as.symbol->name).text);
    case CW_VALUE_BUFFER:
        return cw_label_buffer(memory.as.buffer->usage);
    case CW_VALUE_NULL:
        return cw_label_format("%s", cw_kind_name(memory.kind));
    default:
        return cw_label_format("%s at 0x%" PRIx64, cw_kind_name(memory.kind),
                               memory.as.bits + memory.offset);
    }
}

cw_label cw_label_memory(cw_operand memory) {
    const char *prefix = "";
    for (; memory.kind == CW_VALUE_INPUT && cw_input_is_slice(memory.as.input);
         prefix = "a slice of ")
        memory = memory.as.input->derivation->args[CW_SLICE_MEMORY];
    return cw_label_format("%s%.480s", prefix, label_whole(memory).text);
}

cw_label cw_label_input(const cw_input *input) {
    return cw_label_memory((cw_operand){.kind = CW_VALUE_INPUT, .as.input = input});
}

cw_label cw_label_symbol(const char *mangled) {
    cw_arena arena = {0};
    cw_spelling spelling;
    cw_error_keep(true);
    if (cw_demangle(mangled, &arena, &spelling) != CW_OK)
        spelling.name = mangled;
    cw_error_keep(false);
    const cw_label out = cw_label_format("variable '%.400s'", cw_shortened(spelling.name).text);
    cw_arena_free(&arena);
    return out;
}

cw_label cw_label_variable(const cw_variable *variable) {
    return cw_label_symbol(variable->code->symbol);
}

static cw_label label_shape(cw_shape_operands counts, size_t index) {
    if (index < counts.grid)
        return cw_label_format(counts.counts_threads ? ".threads[%zu]" : ".grid_from[%zu]", index);
    index -= counts.grid;
    return index < counts.block ? cw_label_format(".block_from[%zu]", index)
                                : (cw_label){".shared_bytes_from"};
}

static const char *name_of_field(const cw_graph_node *node, size_t operand) {
    static const char *const of_copy[] = {".to",     ".from",     ".width",
                                          ".height", ".to_pitch", ".from_pitch"};
    static const char *const of_fill[] = {".to", ".value", ".width", ".height", ".pitch", ".pitch"};
    static const char *const of_conditional[] = {".condition", ".max_iterations", ".passes",
                                                 "its iteration counter"};
    if (cw_node_is_copy_or_fill(node))
        return (node->type == &cw_copy_node ? of_copy : of_fill)[operand];
    if (node->type->conditional)
        return of_conditional[operand];
    return node->type == &cw_constant_node ? ".value" : ".memory";
}

cw_label cw_label_field(const cw_graph_node *node, size_t operand) {
    size_t args = 0;
    size_t counts = 0;
    if (node->type == &cw_kernel_node) {
        args = cw_kernel_node_function(node)->code->param_count;
        counts = cw_kernel_node_shape_operand_count(node);
    } else if (cw_node_has_callback(node)) {
        args = node->as.user.arg_count;
    } else if (!cw_node_is_event(node)) {
        return cw_label_format("%s", name_of_field(node, operand));
    }
    if (operand < args)
        return cw_label_format(".args[%zu]", operand);
    return operand < args + counts ? label_shape(node->as.kernel.shape_operands, operand - args)
                                   : cw_label_format(".uses[%zu]", operand - args - counts);
}

cw_short_name cw_label_node_name(const cw_graph_node *node) {
    const cw_kernel *kernel = node->type == &cw_kernel_node ? node->as.kernel.record : NULL;
    if (!kernel || strcmp(node->name, kernel->name) != 0 ||
        strlen(kernel->short_name) >= sizeof(cw_short_name))
        return cw_shortened(node->name);
    cw_short_name out;
    stpcpy(out.text, kernel->short_name);
    return out;
}

const char *cw_node_place(const cw_program *program, cw_node id) {
    const size_t index = (size_t)program->first_place + id - 1;
    return program->places && index < program->places->list.count
               ? program->places->list.items[index]
               : NULL;
}

cw_label cw_label_node_at(const cw_graph_node *node, const char *place) {
    return cw_label_format("%.300s (%s%s%.400s)", place, node->type->name, *node->name ? " " : "",
                           cw_label_node_name(node).text);
}

cw_label cw_label_new_node(const cw_program *program, const cw_graph_node *node, cw_node id) {
    const char *place = cw_node_place(program, id);
    return cw_label_node_at(node, place ? place : cw_label_format("node %u", id).text);
}

cw_label cw_label_node(const cw_program *program, cw_node id) {
    return cw_label_new_node(program, cw_program_node(program, id), id);
}
