#include "image/catalog.h"

#include "base/error.h"
#include "image/image_private.h"
#include "image/kept_ptx.h"
#include "image/linkage.h"
#include "image/record.h"
#include "image/unpack.h"

static cw_status add_units(cw_catalog *catalog, const cw_image *image, uint32_t sm) {
    const char *file = cw_arena_string(&catalog->arena, image->name);
    const size_t in_use = cw_contents_in_use(&image->contents, sm);
    bool empty = true;
    size_t symbol_count = 0;
    for (size_t i = 0; i < image->contents.units.count; i++) {
        const cw_image_unit *stored = &image->contents.units.items[i];
        const cw_target *target = i < in_use ? cw_target_choose(stored, sm) : NULL;
        const cw_target_list targets = cw_target_list_of(stored, 1);
        cw_catalog_unit *unit = &catalog->units[catalog->unit_count++];
        *unit = (cw_catalog_unit){
            .file = file,
            .source = stored->source ? cw_arena_string(&catalog->arena, stored->source) : NULL,
            .targets = cw_arena_string(&catalog->arena, targets.text),
            .usable = target || i >= in_use,
            .spare = i >= in_use,
        };
        if (!unit->file || !unit->targets || (stored->source && !unit->source))
            return CW_E_NO_MEMORY;
        if (target)
            CW_TRY(cw_image_unpack(image, i, target, sm, &unit->code));
        symbol_count += unit->code.symbol_count;
        CW_TRY_AT(cw_record_check_count(symbol_count), "%s", image->name);
        empty &= cw_code_is_empty(&unit->code);
    }
    if (empty)
        CW_TRY_AT(cw_contents_check_empty(&image->contents, sm), "%s", image->name);
    return CW_OK;
}

static cw_status fill(cw_catalog *catalog, cw_image *const *images, size_t count, uint32_t sm) {
    size_t unit_count = 0;
    for (size_t i = 0; i < count; i++) {
        CW_TRY(cw_image_check(images[i], sm));
        unit_count += images[i]->contents.units.count;
    }
    catalog->units = cw_arena_alloc(&catalog->arena, unit_count, sizeof *catalog->units);
    if (!catalog->units)
        return CW_E_NO_MEMORY;
    for (size_t i = 0; i < count; i++)
        CW_TRY(add_units(catalog, images[i], sm));
    CW_TRY(cw_linkage_index(catalog->units, catalog->unit_count, true, &catalog->names));
    return cw_keep_ptx(catalog->units, images, count, sm, true);
}

cw_status cw_catalog_read(cw_image *const *images, size_t count, uint32_t sm, cw_catalog *out) {
    *out = (cw_catalog){0};
    const cw_status status = fill(out, images, count, sm);
    if (status != CW_OK)
        cw_catalog_free(out);
    return status;
}

static void copy_restrictions(const cw_code *result, cw_code *input) {
    for (size_t i = 0; i < input->kernels.count; i++) {
        const cw_code_kernel *linked = cw_code_find_kernel(result, input->kernels.items[i].symbol);
        if (linked)
            input->kernels.items[i].restrictions = linked->restrictions;
    }
}

cw_status cw_catalog_note_link_result(cw_catalog *catalog, const void *cubin, size_t size) {
    const cw_target target = {.format = CW_FORMAT_CUBIN, .stored = {cubin, size}, .size = size};
    cw_code result;
    cw_error_keep(true);
    const cw_status status = cw_target_unpack(&target, 0, NULL, &result);
    cw_error_keep(false);
    for (size_t i = 0; i < catalog->unit_count; i++)
        if (catalog->units[i].linked)
            copy_restrictions(&result, &catalog->units[i].code);
    cw_code_free(&result);
    return status == CW_E_NO_MEMORY ? cw_fail_memory() : CW_OK;
}

void cw_catalog_free(cw_catalog *catalog) {
    if (catalog->names)
        cw_names_destroy(catalog->names);
    for (size_t i = 0; i < catalog->unit_count; i++) {
        cw_code_free(&catalog->units[i].code);
        cw_release(catalog->units[i].ptx);
    }
    cw_arena_free(&catalog->arena);
    *catalog = (cw_catalog){0};
}
