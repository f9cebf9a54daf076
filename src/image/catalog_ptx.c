/* A catalog for rewriting. It reads views of the images, from which the cubins are left out that
 * PTX can stand in for. */
#include "base/error.h"
#include "image/catalog.h"
#include "image/image_private.h"

static cw_status keep_ptx(cw_image_unit *unit, uint32_t sm, cw_arena *arena, bool *has_ptx) {
    *has_ptx = cw_target_choose_ptx(unit, sm);
    if (!*has_ptx)
        return CW_OK;
    cw_target *targets = cw_arena_alloc(arena, unit->target_count, sizeof *targets);
    if (!targets)
        return CW_E_NO_MEMORY;
    size_t count = 0;
    for (size_t i = 0; i < unit->target_count; i++)
        if (unit->targets[i].format != CW_FORMAT_CUBIN)
            targets[count++] = unit->targets[i];
    unit->targets = targets;
    unit->target_count = count;
    return CW_OK;
}

/* The result of a device link has no PTX, and gives way if each of the link's inputs has some, or
 * has LTO IR that will become PTX. */
static cw_status make_view(const cw_image *image, const cw_catalog_request *request,
                           cw_arena *arena, cw_image *view) {
    const uint32_t sm = request->sm;
    const cw_contents *contents = &image->contents;
    const size_t count = contents->units.count;
    cw_image_unit *units = cw_arena_copy(arena, contents->units.items, count * sizeof *units);
    if (!units)
        return CW_E_NO_MEMORY;
    view->name = image->name;
    view->describe_only = image->describe_only;
    view->contents = *contents;
    view->contents.units.items = units;

    bool links_again = contents->spare_count;
    for (size_t i = 0; i < count; i++) {
        bool has_ptx;
        CW_TRY(keep_ptx(&units[i], sm, arena, &has_ptx));
        has_ptx |= request->lto && cw_target_choose_lto(&units[i], sm);
        links_again &= has_ptx || i < count - contents->spare_count;
    }
    for (size_t i = 0; links_again && i < count; i++)
        if (units[i].link_result)
            units[i].target_count = 0;
    return CW_OK;
}

static cw_status read_views(cw_image *const *images, size_t count,
                            const cw_catalog_request *request, cw_arena *arena, cw_catalog *out) {
    cw_image *views = cw_arena_alloc(arena, count, sizeof *views);
    cw_image **list = cw_arena_alloc(arena, count, sizeof *list);
    if (!views || !list)
        return CW_E_NO_MEMORY;
    for (size_t i = 0; i < count; i++) {
        list[i] = &views[i];
        CW_TRY(make_view(images[i], request, arena, list[i]));
    }
    CW_TRY(cw_catalog_read(list, count, request, out));

    cw_catalog_unit *unit = out->units;
    for (size_t i = 0; i < count; i++) {
        for (size_t u = 0; u < views[i].contents.units.count; u++, unit++) {
            const cw_image_unit *seen = &views[i].contents.units.items[u];
            if (seen->link_result && !seen->target_count)
                unit->usable = unit->spare = true;
        }
    }
    return CW_OK;
}

cw_status cw_catalog_read_ptx(cw_image *const *images, size_t count,
                              const cw_catalog_request *request, cw_catalog *out) {
    *out = (cw_catalog){0};
    cw_arena arena = {0};
    const cw_status status = read_views(images, count, request, &arena, out);
    cw_arena_free(&arena);
    return status;
}
