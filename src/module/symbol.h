/* A variable found by name: one copy of it, or all. */
#ifndef CW_MODULE_SYMBOL_H
#define CW_MODULE_SYMBOL_H

#include "module/module.h"

struct cw_symbol {
    cw_object object;
    cw_module *module;
    cw_name_result found;
    uint64_t size;
    size_t count;
    cw_variable *variables[];
};

/* For messages: what picks one of the symbol's copies. */
static inline cw_selector cw_symbol_selector(const cw_symbol *symbol, size_t copy) {
    return cw_name_selector(&symbol->found, symbol->found.chosen[copy]);
}

/* Notes that the symbol's copies are written, and so that any others were left out. */
void cw_symbol_note_write(const cw_symbol *symbol);

/* Warns, once for each, of copies in the kernel's unit that were left out. Hold no lock. */
void cw_warn_of_unwritten_copies(const cw_kernel *kernel);

#endif
