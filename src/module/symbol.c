#include "module/symbol.h"

#include "base/entry.h"
#include "module/warnings.h"

#include <string.h>

static void join_list(cw_symbol *symbol) {
    CW_LOCK(&symbol->module->lock);
    LIST_INSERT_HEAD(&symbol->module->symbols, symbol, link);
}

static void leave_list(cw_symbol *symbol) {
    CW_LOCK(&symbol->module->lock);
    LIST_REMOVE(symbol, link);
}

/* After a fork the lock may never be free again, and nothing reads the list any more. */
static void destroy_symbol(cw_object *object) {
    cw_symbol *symbol = (cw_symbol *)object;
    if (!cw_context_forked(symbol->module->context))
        leave_list(symbol);
    cw_release(symbol->module);
}

cw_status cw_symbol_create(cw_module *module, const char *name, cw_symbol **out) {
    cw_name_result found;
    CW_TRY(cw_generation_find_variable(module->generation, name, &found));
    const cw_code_variable *code =
        cw_generation_variable(module->generation, found.chosen[0])->code;
    cw_symbol *symbol = cw_object_create(sizeof *symbol + strlen(name) + strlen(found.name) +
                                             strlen(code->symbol) + 3,
                                         destroy_symbol);
    if (!symbol)
        return cw_fail_memory();
    symbol->module = cw_retain(module);
    symbol->found = found;
    char *full_name = stpcpy(symbol->asked, name) + 1;
    char *raw = stpcpy(full_name, found.name) + 1;
    (void)stpcpy(raw, code->symbol);
    symbol->name = full_name;
    symbol->raw = raw;
    symbol->first_selector = cw_name_selector(&found, found.chosen[0]);
    symbol->size = code->size;
    symbol->count = found.chosen_count;
    symbol->space = code->space;
    symbol->fixed = cw_generation_has_fixed(module->generation, &found);
    join_list(symbol);
    *out = symbol;
    return CW_OK;
}

cw_status cw_module_find_symbol(cw_module *module, const char *name, cw_symbol **out) {
    CW_ENTER_CREATE(out);
    CW_REQUIRE(module);
    CW_REQUIRE(name);
    CW_LOCK_CODE(module->context);
    return cw_symbol_create(module, name, out);
}

cw_status cw_symbol_release(cw_symbol *symbol) {
    CW_ENTER();
    cw_release(symbol);
    return CW_OK;
}

cw_status cw_symbol_get_info(const cw_symbol *symbol, cw_symbol_info *info) {
    CW_ENTER();
    CW_REQUIRE(symbol);
    const cw_symbol_info ours = {.name = symbol->name,
                                 .symbol = symbol->raw,
                                 .size = symbol->size,
                                 .copy_count = symbol->count,
                                 .space = symbol->space};
    return cw_export(cw_symbol_info, reserved, &ours, info);
}

size_t cw_symbol_size(const cw_symbol *symbol) {
    return symbol ? symbol->size : 0;
}

cw_status cw_symbol_check_writable(const cw_symbol *symbol) {
    if (symbol->fixed)
        return cw_fail(CW_E_INVALID, "'%s' was fixed when %s was loaded, and cannot be written",
                       symbol->name, symbol->module->name);
    return CW_OK;
}

cw_status cw_symbol_reserve_write(const cw_symbol *symbol, cw_written written) {
    CW_LOCK(&symbol->module->lock);
    return cw_write_log_reserve(&symbol->module->write_log, symbol->asked, written);
}

void cw_symbol_commit_write(const cw_symbol *symbol, cw_written written, bool happened) {
    cw_module *module = symbol->module;
    CW_LOCK(&module->lock);
    cw_write_log_commit(&module->write_log, symbol->asked, written, happened);
    if (happened)
        cw_warnings_note_write(module->generation, &symbol->found);
}
