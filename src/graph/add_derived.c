/* The public functions that add derived values to a graph. */
#include "base/entry.h"
#include "graph/derived.h"
#include "graph/graph.h"
#include "graph/label.h"
#include "graph/layout.h"

/* What the three kinds of descriptor have in common. */
typedef struct request {
    const char *name;
    cw_value type;
    cw_derivation derivation;
    const cw_value *args;
    const cw_derived_desc *with_callback; /* or NULL */
} request;

static cw_status import_arguments(cw_program *program, request *r) {
    cw_derivation *derivation = &r->derivation;
    cw_operand *args = cw_arena_alloc(&program->arena, derivation->arg_count, sizeof *args);
    if (!args)
        return CW_E_NO_MEMORY;
    derivation->args = args;
    const bool is_texture = derivation->kind == CW_DERIVED_TEXTURE;
    for (size_t i = 0; i < derivation->arg_count; i++)
        if (!is_texture || i == CW_TEXTURE_MEMORY || r->args[i].kind != CW_VALUE_NONE)
            CW_TRY_AT(cw_program_import(program, &r->args[i], &args[i]), "%s",
                      cw_label_derivation_argument(derivation, i).text);
    if (is_texture)
        args[CW_TEXTURE_MEMORY].access = CW_ACCESS_READ;
    return CW_OK;
}

static cw_status append(cw_program *program, request *r, cw_value *out) {
    CW_TRY(import_arguments(program, r));
    const cw_derived_desc *desc = r->with_callback;
    cw_callback *callback = NULL;
    if (desc) {
        CW_TRY(cw_program_add_callback(program, desc->user, desc->destroy, &callback));
        callback->derive = desc->callback;
        r->derivation.callback = callback;
    }
    CW_TRY(cw_program_add_derived(program, r->name ? r->name : "", r->type, r->derivation));
    if (callback)
        callback->added = true;
    *out = cw_value_of_graph(CW_VALUE_DERIVED, program->serial, program->inputs.count - 1,
                             r->type.size);
    return CW_OK;
}

/* `status` is that of the checks which need no graph. */
static cw_status add(cw_graph *graph, request *r, cw_status status, cw_value *out) {
    CW_LOCK_CODE(graph->program.context);
    CW_LOCK(&graph->lock);
    const cw_program_mark mark = cw_program_get_mark(&graph->program);
    if (status == CW_OK)
        status = append(&graph->program, r, out);
    if (status != CW_OK)
        cw_error_prefix("%s", cw_label_derived(r->derivation.kind, r->name ? r->name : "").text);
    return cw_graph_finish_addition(graph, mark, status);
}

static cw_status check_derived(const cw_derived_desc *desc, cw_value *type) {
    if (!desc->callback)
        return cw_fail(CW_E_INVALID, ".callback is NULL");
    CW_TRY(cw_node_check_list("args", desc->args, desc->arg_count));
    const size_t scalar_size = cw_kind_size(desc->kind);
    if (!scalar_size && desc->kind != CW_VALUE_BYTES)
        return cw_fail(
            CW_E_INVALID,
            ".kind is %u; it must be a scalar kind, such as CW_VALUE_U32, or CW_VALUE_BYTES",
            desc->kind);
    if (scalar_size && desc->size && desc->size != scalar_size)
        return cw_fail(CW_E_MISMATCH, ".size is %u, which does not match .kind (%s)", desc->size,
                       cw_kind_name(desc->kind));
    *type =
        (cw_value){.kind = (uint16_t)desc->kind, .size = scalar_size ? scalar_size : desc->size};
    CW_TRY_AT(cw_check_value_size(type->size), ".size");
    return CW_OK;
}

cw_status cw_graph_add_derived(cw_graph *graph, const cw_derived_desc *desc, cw_value *out) {
    CW_ENTER();
    CW_REQUIRE(graph);
    CW_REQUIRE(desc);
    CW_REQUIRE(out);
    cw_derived_desc d;
    CW_TRY(cw_import(cw_derived_desc, size, &d, desc));
    request r = {.name = d.name,
                 .derivation = {.kind = CW_DERIVED_BY_CALLBACK, .arg_count = d.arg_count},
                 .args = d.args,
                 .with_callback = &d};
    return add(graph, &r, check_derived(&d, &r.type), out);
}

cw_status cw_graph_add_slice(cw_graph *graph, cw_value memory, cw_value offset, cw_value size,
                             cw_value *out) {
    CW_ENTER();
    CW_REQUIRE(graph);
    CW_REQUIRE(out);
    const cw_value args[CW_SLICE_ARG_COUNT] = {memory, offset, size};
    request r = {.type = cw_unset(),
                 .derivation = {.kind = CW_DERIVED_SLICE, .arg_count = CW_COUNT_OF(args)},
                 .args = args};
    CW_TRY(add(graph, &r, CW_OK, out));
    out->flags_ = memory.flags_ & CW_VALUE_ACCESS_BITS;
    return CW_OK;
}

cw_status cw_graph_add_texture(cw_graph *graph, const cw_texture_desc *desc, cw_value *out) {
    CW_ENTER();
    CW_REQUIRE(graph);
    CW_REQUIRE(desc);
    CW_REQUIRE(out);
    cw_texture_desc d;
    CW_TRY(cw_import(cw_texture_desc, flags, &d, desc));
    const cw_value args[CW_TEXTURE_ARG_COUNT] = {d.memory, d.width, d.height, d.pitch};
    request r = {.name = d.name,
                 .type = cw_texture_object(0, NULL),
                 .derivation = {.kind = CW_DERIVED_TEXTURE, .arg_count = CW_COUNT_OF(args)},
                 .args = args};
    return add(graph, &r, cw_sampling_import(&d, &r.derivation.sampling), out);
}
