#include "module/write_log.h"

#include <string.h>

/* Room for one more range has been reserved. */
static void add_bytes(cw_dirty_variable *variable, cw_range bytes) {
    cw_range *all = variable->bytes.items;
    const size_t first = cw_ranges_search(all, variable->bytes.count, bytes.begin);
    size_t past = first;
    for (; past < variable->bytes.count && all[past].begin <= bytes.end; past++)
        bytes = cw_ranges_hull(bytes, all[past]);
    if (past != first + 1)
        memmove(all + first + 1, all + past, (variable->bytes.count - past) * sizeof *all);
    all[first] = bytes;
    variable->bytes.count = variable->bytes.count + 1 - (past - first);
}

static cw_status add_relocation(cw_dirty_variable *variable, uint64_t offset, const char *pointee) {
    size_t at = 0;
    for (size_t end = variable->relocations.count; at < end;) {
        const size_t middle = at + (end - at) / 2;
        if (variable->relocations.items[middle].offset < offset)
            at = middle + 1;
        else
            end = middle;
    }
    for (; at < variable->relocations.count && variable->relocations.items[at].offset == offset;
         at++)
        if (strcmp(variable->relocations.items[at].pointee, pointee) == 0)
            return CW_OK;
    CW_TRY(cw_vec_reserve(&variable->relocations, 1));
    char *copy = strdup(pointee);
    if (!copy)
        return cw_fail_memory();
    cw_relocation *slot = variable->relocations.items + at;
    memmove(slot + 1, slot, (variable->relocations.count++ - at) * sizeof *slot);
    *slot = (cw_relocation){offset, copy};
    return CW_OK;
}

static size_t rows_of(cw_written written) {
    return written.width ? written.height : 0;
}

/* A failed write can leave an entry or a relocation behind. That is harmless: an entry with no
 * bytes is not migrated, and a relocation is checked against the actual value. */
cw_status cw_write_log_reserve(cw_write_log *write_log, const char *name, cw_written written) {
    size_t index = write_log->variables.count;
    if (!cw_map_get(&write_log->names, name, strlen(name), &index)) {
        CW_TRY(cw_vec_reserve(&write_log->variables, 1));
        CW_TRY(cw_map_reserve(&write_log->names, 1));
        char *copy = strdup(name);
        if (!copy)
            return cw_fail_memory();
        cw_vec_put(&write_log->variables, (cw_dirty_variable){.name = copy});
        CW_TRY(cw_map_put(&write_log->names, copy, strlen(copy), index));
    }
    cw_dirty_variable *variable = &write_log->variables.items[index];
    if (written.pointee)
        CW_TRY(add_relocation(variable, written.offset, written.pointee));
    CW_TRY(cw_vec_reserve(&variable->bytes, variable->reserved + rows_of(written)));
    variable->reserved += rows_of(written);
    return CW_OK;
}

void cw_write_log_commit(cw_write_log *write_log, const char *name, cw_written written,
                         bool happened) {
    size_t index = 0;
    (void)cw_map_get(&write_log->names, name, strlen(name), &index);
    cw_dirty_variable *variable = &write_log->variables.items[index];
    variable->reserved -= rows_of(written);
    for (size_t row = 0; happened && row < rows_of(written); row++)
        add_bytes(variable, cw_range_at(written.offset + row * written.pitch, written.width));
}

void cw_dirty_variable_clear(cw_dirty_variable *variable) {
    for (size_t i = 0; i < variable->relocations.count; i++)
        free(variable->relocations.items[i].pointee);
    cw_vec_free(&variable->relocations);
    cw_vec_free(&variable->bytes);
}

void cw_write_log_free(cw_write_log *write_log) {
    for (size_t i = 0; i < write_log->variables.count; i++) {
        free(write_log->variables.items[i].name);
        cw_dirty_variable_clear(&write_log->variables.items[i]);
    }
    cw_vec_free(&write_log->variables);
    cw_map_free(&write_log->names);
}
