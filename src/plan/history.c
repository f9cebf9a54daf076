#include "plan/history.h"

cw_status cw_history_init(cw_history *history) {
    CW_TRY(cw_vec_push(&history->readers, (cw_reader_link){0}));
    return cw_interval_map_init(&history->intervals);
}

void cw_history_free(cw_history *history) {
    cw_interval_map_free(&history->intervals);
    cw_vec_free(&history->readers);
}

/* Makes `range` a whole number of stretches, and gives the first. */
static cw_status isolate(cw_history *history, cw_range range, cw_interval *first) {
    cw_interval_map *all = &history->intervals;
    *first = cw_interval_map_find(all, range.begin);
    const cw_range found = first->range;
    if (found.begin == range.begin && found.end == range.end)
        return CW_OK;
    if (found.begin != range.begin)
        CW_TRY(cw_interval_map_split(all, range.begin));
    if (found.end != range.end)
        CW_TRY(cw_interval_map_split(all, range.end));
    *first = cw_interval_map_find(all, range.begin);
    return CW_OK;
}

/* Moves on to the next stretch, if one begins before `end`. */
static bool advance(cw_history *history, cw_interval *interval, uint64_t end) {
    if (interval->range.end >= end)
        return false;
    *interval = cw_interval_map_find(&history->intervals, interval->range.end);
    return true;
}

cw_status cw_history_conflicts(cw_history *history, cw_range range, bool writes,
                               cw_node_list *out) {
    uint32_t listed = 0; /* neighbours often share their readers */
    cw_interval at = cw_interval_map_find(&history->intervals, range.begin);
    do {
        /* Readers follow the writer, so after them it need not be named. */
        if (!writes || !at.last_access->readers) {
            if (at.last_access->writer)
                CW_TRY(cw_vec_push(out, at.last_access->writer));
        } else if (at.last_access->readers != listed) {
            listed = at.last_access->readers;
            for (uint32_t cell = listed; cell; cell = history->readers.items[cell].older)
                CW_TRY(cw_vec_push(out, history->readers.items[cell].node));
        }
    } while (advance(history, &at, range.end));
    return CW_OK;
}

cw_status cw_history_write(cw_history *history, cw_range range, cw_node node) {
    cw_interval first;
    CW_TRY(isolate(history, range, &first));
    *first.last_access = (cw_last_access){.writer = node};
    if (first.range.end < range.end)
        cw_interval_map_merge(&history->intervals, range);
    return CW_OK;
}

static cw_status add_reader(cw_history *history, cw_reader_link reader, uint32_t *out) {
    if (history->readers.count >= UINT32_MAX)
        return cw_fail(CW_E_LIMIT, "the graph has too many overlapping accesses to plan");
    *out = (uint32_t)history->readers.count;
    return cw_vec_push(&history->readers, reader);
}

cw_status cw_history_read(cw_history *history, cw_range range, cw_node node, cw_node covered) {
    cw_interval at;
    CW_TRY(isolate(history, range, &at));
    uint32_t cell = 0;
    do {
        const cw_reader_link newest = history->readers.items[at.last_access->readers];
        if (newest.node == node)
            continue;
        const uint32_t older = newest.node == covered ? newest.older : at.last_access->readers;
        if (!cell || history->readers.items[cell].older != older)
            CW_TRY(add_reader(history, (cw_reader_link){node, older}, &cell));
        at.last_access->readers = cell;
    } while (advance(history, &at, range.end));
    return CW_OK;
}
