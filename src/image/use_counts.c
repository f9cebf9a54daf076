#include "image/use_counts.h"

#include "image/image_private.h"
#include "image/lto.h"

/* Reading more would make a load much slower, for the sake of a warning. */
enum { LARGEST_EXTRA_PTX = 4 << 20 };

static cw_status count_in(const cw_ptx_module *module, const cw_code *code, size_t *counts) {
    size_t *uses;
    CW_TRY(cw_ptx_count_uses(module, false, &uses));
    for (size_t i = 0; i < code->variables.count; i++) {
        const char *name = code->variables.items[i].symbol;
        const cw_ptx_symbol *symbol = cw_ptx_find_symbol(module, name, strlen(name));
        counts[i] = symbol ? uses[symbol - module->symbols.items] : 0;
    }
    free(uses);
    return CW_OK;
}

/* PTX that cannot be read is no reason to refuse a good cubin. */
cw_status cw_image_count_uses(const cw_image *image, size_t unit, uint32_t sm,
                              const cw_catalog_unit *read, size_t *counts) {
    const cw_code *code = &read->code;
    if (read->lto)
        return read->lto->without_ir ? CW_OK : count_in(&read->lto->code.ptx, code, counts);
    if (code->format == CW_FORMAT_PTX)
        return count_in(&code->ptx, code, counts);
    const cw_target *target = cw_target_choose_ptx(&image->contents.units.items[unit], sm);
    if (!target || target->size > LARGEST_EXTRA_PTX)
        return CW_OK;
    cw_code beside = {0};
    cw_status status = cw_image_unpack(image, unit, target, sm, &beside);
    if (status == CW_OK)
        status = count_in(&beside.ptx, code, counts);
    cw_code_free(&beside);
    return status == CW_E_NO_MEMORY ? status : CW_OK;
}
