#include "module/unread.h"

#include "image/image.h"
#include "image/mentions.h"
#include "module/symbol.h"

/* Another unit may read what a linked one exports. */
static bool can_be_judged(const cw_catalog_unit *source, const cw_code_variable *variable) {
    return variable->space == CW_SPACE_CONSTANT &&
           (!source->linked || variable->linkage == CW_LINKAGE_LOCAL);
}

static cw_status find_in_unit(cw_load *load, size_t index, const cw_image *image, size_t unit) {
    const cw_catalog_unit *source = &load->catalog.units[index];
    const size_t count = source->code.variables.count;
    bool any = false;
    for (size_t i = 0; i < count; i++)
        any |= can_be_judged(source, &source->code.variables.items[i]);
    if (!any)
        return CW_OK;
    size_t *mentions = calloc(count, sizeof *mentions);
    if (!mentions)
        return cw_fail_memory();
    const cw_status status =
        cw_count_mentions(image, unit, load->context->sm, &source->code, mentions);
    for (size_t i = 0; i < count; i++) {
        cw_variable *variable = &load->origins[index].variables[i];
        variable->unread = mentions[i] == 1 && can_be_judged(source, variable->code);
    }
    free(mentions);
    return status;
}

cw_status cw_load_find_unread(cw_load *load, cw_image *const *images, size_t count) {
    for (size_t i = 0, index = 0; load->context->log && i < count; i++)
        for (size_t unit = 0; unit < cw_image_unit_count(images[i]); unit++)
            CW_TRY(find_in_unit(load, index++, images[i], unit));
    return CW_OK;
}

/* Writing the wrong one of several copies has a warning of its own: see oversight.h. */
static bool take_warning(const cw_symbol *symbol) {
    CW_LOCK_SHARED(&symbol->module->context->code_lock);
    for (size_t i = 0; i < symbol->found.copy_count; i++)
        if (!cw_load_variable(symbol->module->load, symbol->found.copies[i])->unread)
            return false;
    return !atomic_exchange(&cw_symbol_copy(symbol, 0)->warned_of_unread, true);
}

void cw_warn_if_unread(const cw_symbol *symbol) {
    if (symbol && symbol->module->context->log && take_warning(symbol))
        cw_context_warn(
            symbol->module->context,
            "%s: '%s' is written, but its PTX never reads it by name. If it is declared const, "
            "nvcc has put its initial value into the code; drop the const.",
            symbol->module->name, symbol->name);
}
