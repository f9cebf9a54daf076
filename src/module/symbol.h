/* A variable found by name: one copy of it, or all. */
#ifndef CW_MODULE_SYMBOL_H
#define CW_MODULE_SYMBOL_H

#include "module/module.h"

struct cw_symbol {
    cw_object object;
    cw_module *module;
    cw_name_result found; /* in the current generation; under CW_LOCK_CODE */

    /* A reload changes none of these. The strings are stored after the end of `asked`. */
    const char *name;
    const char *raw_symbol; /* of the first copy */
    cw_selector first_selector;
    uint64_t size;
    size_t count;
    cw_space space;
    bool fixed; /* at least one copy is a fixed constant */

    LIST_ENTRY(cw_symbol) link; /* in the module's list, under its lock */
    char asked[];               /* the name as the user gave it */
};

/* Refuses a fixed constant. */
cw_status cw_symbol_check_writable(const cw_symbol *symbol);

/* The functions below need CW_LOCK_CODE. */

cw_status cw_symbol_create(cw_module *module, const char *name, cw_symbol **out);

static inline cw_variable *cw_symbol_copy(const cw_symbol *symbol, size_t copy) {
    return cw_generation_variable(symbol->module->generation, symbol->found.chosen[copy]);
}

/* Logs a write to each copy, so that a reload migrates it. These are the two steps described at
 * cw_write_log_reserve. Call both under one CW_LOCK_CODE, and outside any submission. */
cw_status cw_symbol_reserve_write(const cw_symbol *symbol, cw_written written);
void cw_symbol_commit_write(const cw_symbol *symbol, cw_written written, bool happened);

#endif
