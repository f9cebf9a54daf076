/* cw_image_resolve: a module's look-up, over the targets that open images describe. */
#include "image/image_private.h"

#include "base/entry.h"
#include "base/lock.h"

#include <inttypes.h>

static cw_status find(cw_names *names, cw_image *const *images, const char *name, cw_match *matches,
                      size_t *count) {
    cw_name_result found;
    CW_TRY(cw_names_find(names, name, CW_NAME_ANY, &found));
    const size_t room = matches ? *count : SIZE_MAX;
    *count = found.chosen_count;
    if (found.chosen_count > room)
        return cw_fail(CW_E_INVALID, "%s has %zu matches, and there is room for %zu", name,
                       found.chosen_count, room);

    size_t image = 0;
    size_t first_unit = 0; /* of that image */
    for (size_t i = 0; matches && i < found.chosen_count; i++) {
        const cw_name_entry *entry = found.chosen[i];
        while (entry->unit - first_unit >= images[image]->unit_count)
            first_unit += images[image++]->unit_count;
        matches[i] =
            (cw_match){.image = image,
                       .unit = entry->unit - first_unit,
                       .index = entry->index,
                       .kind = entry->kind == CW_NAME_KERNEL ? CW_MATCH_KERNEL : CW_MATCH_VARIABLE};
    }
    return CW_OK;
}

/* A name that was not found may be in a unit that could not be read. */
static void append_skipped(cw_image *const *images, size_t count) {
    enum { MOST_LISTED = 4 };
    size_t skipped = 0;
    size_t first_unit = 0;
    for (size_t i = 0; i < count; first_unit += images[i++]->unit_count) {
        const cw_image *image = images[i];
        const size_t in_use = cw_contents_in_use(&image->contents, image->sm);
        for (size_t u = 0; u < in_use; u++) {
            const cw_image_unit *unit = &image->contents.units.items[u];
            if (image->descriptions[u].target || !unit->target_count || ++skipped > MOST_LISTED)
                continue;
            cw_error_append("\nUnit %zu (%s) was not searched: it has %s", first_unit + u,
                            image->name, cw_target_list_of(unit, 1).text);
            if (cw_target_choose_lto(unit, image->sm))
                cw_error_append(", and only a module with CW_MODULE_LTO can read LTO IR");
            else if (image->sm)
                cw_error_append(", and nothing for sm_%" PRIu32, image->sm);
        }
    }
    if (skipped > MOST_LISTED)
        cw_error_append("\nand %zu more like them", skipped - MOST_LISTED);
}

cw_status cw_image_resolve(cw_image *const *images, size_t image_count, const char *name,
                           cw_match *matches, size_t *count) {
    CW_ENTER();
    CW_REQUIRE(images);
    CW_REQUIRE(name);
    CW_REQUIRE(count);
    if (!image_count)
        return cw_fail(CW_E_INVALID, "cw_image_resolve: image_count is 0");
    for (size_t i = 0; i < image_count; i++)
        if (!images[i])
            return cw_fail(CW_E_INVALID, "cw_image_resolve: image %zu is NULL", i);

    CW_LOCK(&images[0]->resolver.lock);
    cw_names *names;
    CW_TRY(cw_resolver_index(images, image_count, &names));
    const cw_status status = find(names, images, name, matches, count);
    if (status == CW_E_NOT_FOUND)
        append_skipped(images, image_count);
    return status;
}
