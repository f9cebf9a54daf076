#include "module/symbol.h"

#include "base/entry.h"

static cw_variable *variable_of(const cw_module *module, const cw_name_entry *entry) {
    return &module->origins[entry->unit].variables[entry->index];
}

static cw_status check_present(const cw_variable *variable) {
    if (variable->code->cut_off)
        return cw_fail(CW_E_BAD_IMAGE,
                       "nvcc's device link ended the constants' section before this one, so it has "
                       "no memory; load the objects that went into the link instead");
    if (!variable->address)
        return cw_fail(CW_E_NOT_FOUND, "it is in the image, but the driver cannot find it");
    return CW_OK;
}

static void destroy_symbol(cw_object *object) {
    cw_release(((cw_symbol *)object)->module);
}

cw_status cw_module_find_symbol(cw_module *module, const char *name, cw_symbol **out) {
    CW_ENTER_CREATE(out);
    CW_REQUIRE(module);
    CW_REQUIRE(name);
    cw_name_result found;
    CW_TRY(cw_module_find(module, name, CW_NAME_VARIABLE, &found));
    for (size_t i = 0; i < found.chosen_count; i++)
        CW_TRY_AT(check_present(variable_of(module, found.chosen[i])), "%s: '%s%s'", module->name,
                  found.name, cw_name_selector(&found, found.chosen[i]).text);

    cw_symbol *symbol = cw_object_create(
        sizeof *symbol + found.chosen_count * sizeof *symbol->variables, destroy_symbol);
    if (!symbol)
        return cw_fail_memory();
    symbol->module = cw_retain(module);
    symbol->found = found;
    symbol->size = found.chosen[0]->size;
    symbol->count = found.chosen_count;
    for (size_t i = 0; i < symbol->count; i++)
        symbol->variables[i] = variable_of(module, found.chosen[i]);
    *out = symbol;
    return CW_OK;
}

cw_status cw_symbol_release(cw_symbol *symbol) {
    CW_ENTER();
    cw_release(symbol);
    return CW_OK;
}

cw_status cw_symbol_get_info(const cw_symbol *symbol, cw_symbol_info *info) {
    CW_ENTER();
    CW_REQUIRE(symbol);
    const cw_symbol_info ours = {.name = symbol->found.name,
                                 .symbol = symbol->variables[0]->code->symbol,
                                 .size = symbol->size,
                                 .copy_count = symbol->count,
                                 .space = symbol->variables[0]->code->space};
    return cw_export(cw_symbol_info, reserved, &ours, info);
}

size_t cw_symbol_size(const cw_symbol *symbol) {
    return symbol ? symbol->size : 0;
}

void cw_symbol_note_write(const cw_symbol *symbol) {
    CW_LOCK(&symbol->module->lock);
    for (size_t i = 0; i < symbol->count; i++)
        symbol->variables[i]->written = true;
    for (size_t i = 0; i < symbol->found.copy_count; i++) {
        cw_variable *copy = variable_of(symbol->module, symbol->found.copies[i]);
        if (!copy->written && !copy->oversight.left_out && copy->code->space == CW_SPACE_CONSTANT) {
            copy->oversight = (cw_oversight){symbol->found, symbol->found.copies[i]};
            atomic_store(&copy->unit->owes_warning, true);
        }
    }
}

static const cw_oversight *take_oversight(cw_unit *unit) {
    cw_module *module = unit->module;
    CW_LOCK(&module->lock);
    for (size_t u = 0; u < module->catalog.unit_count; u++) {
        if (module->origins[u].unit != unit)
            continue;
        for (size_t i = 0; i < module->catalog.units[u].code.variables.count; i++) {
            cw_variable *copy = &module->origins[u].variables[i];
            if (copy->oversight.left_out && !copy->written && !copy->warned) {
                copy->warned = true;
                return &copy->oversight;
            }
        }
    }
    atomic_store(&unit->owes_warning, false);
    return NULL;
}

void cw_warn_of_unwritten_copies(const cw_kernel *kernel) {
    while (atomic_load(&kernel->unit->owes_warning)) {
        const cw_oversight *oversight = take_oversight(kernel->unit);
        if (!oversight)
            return;
        const cw_name_result *found = &oversight->found;
        cw_context_warn(kernel->unit->module->context,
                        "kernel %s runs beside '%s%s' (%s), which was never written, although its "
                        "copy '%s%s' was. To write every copy, use '%s@*'.",
                        kernel->name, found->name,
                        cw_name_selector(found, oversight->left_out).text,
                        oversight->left_out->file, found->name,
                        cw_name_selector(found, found->chosen[0]).text, found->name);
    }
}
