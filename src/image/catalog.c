#include "image/catalog.h"

#include "base/error.h"
#include "image/image_private.h"
#include "image/kept_ptx.h"
#include "image/linkage.h"
#include "image/lto.h"
#include "image/record.h"
#include "image/unpack.h"

static cw_status add_units(cw_catalog *catalog, const cw_image *image,
                           const cw_catalog_request *request) {
    const uint32_t sm = request->sm;
    const char *file = cw_arena_string(&catalog->arena, image->name);
    const size_t in_use = cw_contents_in_use(&image->contents, sm);
    bool empty = true;
    size_t symbol_count = 0;
    for (size_t i = 0; i < image->contents.units.count; i++) {
        const cw_image_unit *stored = &image->contents.units.items[i];
        const cw_target *target = i < in_use ? cw_target_choose(stored, sm) : NULL;
        const bool has_lto_ir = i < in_use && cw_target_choose_lto(stored, sm);
        const bool uses_lto_ir = has_lto_ir && request->lto;
        const cw_target_list targets = cw_target_list_of(stored, 1);
        cw_catalog_unit *unit = &catalog->units[catalog->unit_count++];
        *unit = (cw_catalog_unit){
            .file = file,
            .source = stored->source ? cw_arena_string(&catalog->arena, stored->source) : NULL,
            .targets = cw_arena_string(&catalog->arena, targets.text),
            .usable = target || uses_lto_ir || i >= in_use,
            .spare = i >= in_use,
            .has_lto_ir = has_lto_ir,
            .uses_lto_ir = uses_lto_ir,
        };
        if (!unit->file || !unit->targets || (stored->source && !unit->source))
            return CW_E_NO_MEMORY;
        if (target && !uses_lto_ir)
            CW_TRY(cw_image_unpack(image, i, target, sm, &unit->code));
        symbol_count += unit->code.symbol_count;
        CW_TRY_AT(cw_record_check_count(symbol_count), "%s", image->name);
        empty &= !uses_lto_ir && cw_code_is_empty(&unit->code);
    }
    if (empty)
        CW_TRY_AT(cw_contents_check_empty(&image->contents, sm), "%s", image->name);
    return CW_OK;
}

static cw_status fill(cw_catalog *catalog, cw_image *const *images, size_t count,
                      const cw_catalog_request *request) {
    const uint32_t sm = request->sm;
    size_t unit_count = 0;
    for (size_t i = 0; i < count; i++) {
        CW_TRY(cw_image_check(images[i], sm));
        unit_count += images[i]->contents.units.count;
    }
    catalog->units = cw_arena_alloc(&catalog->arena, unit_count, sizeof *catalog->units);
    if (!catalog->units)
        return CW_E_NO_MEMORY;
    for (size_t i = 0; i < count; i++)
        CW_TRY(add_units(catalog, images[i], request));
    CW_TRY(cw_lto_link(catalog, images, count, request));
    CW_TRY(cw_linkage_index(catalog->units, catalog->unit_count, true, &catalog->names));
    return cw_keep_ptx(catalog->units, images, count, sm, true);
}

cw_status cw_catalog_read(cw_image *const *images, size_t count, const cw_catalog_request *request,
                          cw_catalog *out) {
    *out = (cw_catalog){0};
    const cw_status status = fill(out, images, count, request);
    if (status != CW_OK)
        cw_catalog_free(out);
    return status;
}

void cw_catalog_drop_bytes(cw_catalog *catalog) {
    for (size_t i = 0; i < catalog->unit_count; i++)
        cw_code_drop_bytes(&catalog->units[i].code);
    if (catalog->lto) {
        cw_code_drop_bytes(&catalog->lto->code);
        cw_code_free(&catalog->lto->partial);
    }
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
    if (catalog->lto) {
        cw_code_free(&catalog->lto->code);
        cw_code_free(&catalog->lto->partial);
    }
    cw_arena_free(&catalog->arena);
    *catalog = (cw_catalog){0};
}
