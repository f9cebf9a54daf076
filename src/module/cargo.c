#include "module/cargo.h"

#include <string.h>

/* There is room for one range more. */
static void add_bytes(cw_parcel *parcel, cw_range bytes) {
    cw_range *all = parcel->bytes.items;
    const size_t first = cw_ranges_search(all, parcel->bytes.count, bytes.begin);
    size_t past = first;
    for (; past < parcel->bytes.count && all[past].begin <= bytes.end; past++)
        bytes = cw_ranges_hull(bytes, all[past]);
    if (past != first + 1)
        memmove(all + first + 1, all + past, (parcel->bytes.count - past) * sizeof *all);
    all[first] = bytes;
    parcel->bytes.count = parcel->bytes.count + 1 - (past - first);
}

static cw_status add_link(cw_parcel *parcel, uint64_t offset, const char *pointee) {
    for (size_t i = 0; i < parcel->links.count; i++)
        if (parcel->links.items[i].offset == offset &&
            strcmp(parcel->links.items[i].pointee, pointee) == 0)
            return CW_OK;
    CW_TRY(cw_vec_reserve(&parcel->links, 1));
    char *copy = strdup(pointee);
    if (!copy)
        return cw_fail_memory();
    cw_vec_put(&parcel->links, (cw_link){offset, copy});
    return CW_OK;
}

static size_t rows_of(cw_written written) {
    return written.width ? written.height : 0;
}

/* A parcel with no bytes is not carried, and a link says only what may be so. */
cw_status cw_cargo_announce(cw_cargo *cargo, const char *name, cw_written written) {
    size_t index = cargo->parcels.count;
    if (!cw_map_get(&cargo->names, name, strlen(name), &index)) {
        CW_TRY(cw_vec_reserve(&cargo->parcels, 1));
        CW_TRY(cw_map_reserve(&cargo->names, 1));
        char *copy = strdup(name);
        if (!copy)
            return cw_fail_memory();
        cw_vec_put(&cargo->parcels, (cw_parcel){.name = copy});
        CW_TRY(cw_map_put(&cargo->names, copy, strlen(copy), index));
    }
    cw_parcel *parcel = &cargo->parcels.items[index];
    if (written.pointee)
        CW_TRY(add_link(parcel, written.offset, written.pointee));
    CW_TRY(cw_vec_reserve(&parcel->bytes, parcel->announced + rows_of(written)));
    parcel->announced += rows_of(written);
    return CW_OK;
}

void cw_cargo_settle(cw_cargo *cargo, const char *name, cw_written written, bool happened) {
    size_t index = 0;
    (void)cw_map_get(&cargo->names, name, strlen(name), &index);
    cw_parcel *parcel = &cargo->parcels.items[index];
    parcel->announced -= rows_of(written);
    for (size_t row = 0; happened && row < rows_of(written); row++)
        add_bytes(parcel, cw_range_at(written.offset + row * written.pitch, written.width));
}

void cw_parcel_clear(cw_parcel *parcel) {
    for (size_t i = 0; i < parcel->links.count; i++)
        free(parcel->links.items[i].pointee);
    cw_vec_free(&parcel->links);
    cw_vec_free(&parcel->bytes);
}

void cw_cargo_free(cw_cargo *cargo) {
    for (size_t i = 0; i < cargo->parcels.count; i++) {
        free(cargo->parcels.items[i].name);
        cw_parcel_clear(&cargo->parcels.items[i]);
    }
    cw_vec_free(&cargo->parcels);
    cw_map_free(&cargo->names);
}
