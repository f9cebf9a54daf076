/* The code of the nodes that could be fused. */
#include "fuse/member.h"

typedef struct cw_transfer_code {
    char text[CW_PTX_TRANSFER_ROOM];
    cw_ptx_module module;
    const cw_ptx_module *modules[1];
    cw_ptx_kernel kernel;
    cw_ptx_summary summary;
    cw_ptx_slice *slice;
} transfer_code;

static cw_status add_code(cw_members *members, cw_fusible_code **out) {
    *out = cw_arena_alloc(&members->arena, 1, sizeof **out);
    return *out ? cw_vec_push(&members->codes, *out) : CW_E_NO_MEMORY;
}

static cw_status find_variables(cw_members *members, cw_fusible_code *code) {
    cw_ptx_source *source = &code->source;
    code->variables = cw_arena_alloc(&members->arena, source->variables.count, sizeof(void *));
    if (!code->variables)
        return CW_E_NO_MEMORY;
    for (size_t i = 0; i < source->variables.count; i++) {
        const cw_ptx_used_variable *used = &source->variables.items[i];
        const cw_ptx_token name = source->body.module->symbols.items[used->symbol].name;
        const cw_ptx_location location = {
            .space = used->space,
            .index = (uint32_t)cw_function_get_ptx(code->function)->kernel.module,
            .name = cw_arena_text(&members->arena, name.text, name.length)};
        if (!location.name)
            return CW_E_NO_MEMORY;
        code->variables[i] = cw_function_find_variable(code->function, &location);
        if (!code->variables[i])
            source->refusal = "it uses a variable that the host cannot find";
    }
    return CW_OK;
}

static cw_status read_function(cw_members *members, cw_fusible_code *code) {
    const cw_kernel_ptx *ptx = cw_function_get_ptx(code->function);
    code->source.refusal = ptx->not_usable;
    if (ptx->not_usable)
        return CW_OK;
    code->summary = &code->function->analysis->summary;
    code->options = ptx->options;
    CW_TRY(cw_ptx_source_read(&ptx->kernel, code->summary, ptx->options, &code->source));
    if (code->source.refusal)
        return CW_OK;
    CW_TRY(find_variables(members, code));
    return cw_function_get_slice(code->function, &code->slice);
}

cw_status cw_members_get_code(cw_members *members, const cw_function *function,
                              const cw_fusible_code **out) {
    size_t index;
    if (cw_map_get(&members->codes_by_function, (const void *)&function, sizeof(void *), &index)) {
        *out = members->codes.items[index];
        return CW_OK;
    }
    cw_fusible_code *code;
    CW_TRY(add_code(members, &code));
    *out = code;
    code->function = function;
    cw_retain(function->unit->generation);
    CW_TRY(cw_map_put(&members->codes_by_function, (const void *)&code->function, sizeof(void *),
                      members->codes.count - 1));
    return read_function(members, code);
}

cw_status cw_members_get_transfer_code(cw_members *members, bool copies, uint32_t element_size,
                                       const cw_fusible_code **out) {
    static const cw_ptx_options no_options;
    cw_fusible_code **known = &members->transfers[copies][__builtin_ctz(element_size)];
    *out = *known;
    if (*known)
        return CW_OK;
    cw_fusible_code *code;
    CW_TRY(add_code(members, &code));
    transfer_code *own = code->transfer = cw_arena_alloc(&members->arena, 1, sizeof *own);
    if (!own)
        return CW_E_NO_MEMORY;
    cw_ptx_write_transfer(copies, element_size, own->text);
    CW_TRY(cw_ptx_parse_module(own->text, &own->module));
    own->modules[0] = &own->module;
    own->kernel = (cw_ptx_kernel){own->modules, 1, 0, own->module.functions.items};
    CW_TRY(cw_ptx_summarize(&own->kernel, &own->summary));
    CW_TRY(cw_ptx_slice_create(&own->kernel, &own->summary, &own->slice));
    code->summary = &own->summary;
    code->slice = own->slice;
    CW_TRY(cw_ptx_source_read(&own->kernel, &own->summary, &no_options, &code->source));
    *out = *known = code;
    return CW_OK;
}

void cw_members_free_codes(cw_members *members) {
    for (size_t i = 0; i < members->codes.count; i++) {
        cw_fusible_code *code = members->codes.items[i];
        cw_ptx_source_free(&code->source);
        if (code->function)
            cw_release(code->function->unit->generation);
        if (code->transfer) {
            cw_ptx_slice_free(code->transfer->slice);
            cw_ptx_summary_free(&code->transfer->summary);
            cw_ptx_module_free(&code->transfer->module);
        }
    }
    cw_vec_free(&members->codes);
    cw_map_free(&members->codes_by_function);
}
