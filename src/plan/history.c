#include "plan/history.h"

cw_status cw_history_init(cw_history *history) {
    CW_TRY(cw_vec_push(&history->readers, (cw_reader){0}));
    return cw_stretches_init(&history->stretches);
}

void cw_history_free(cw_history *history) {
    cw_stretches_free(&history->stretches);
    cw_vec_free(&history->readers);
}

/* Makes `range` a whole number of stretches, and gives the first. */
static cw_status isolate(cw_history *history, cw_range range, cw_stretch *first) {
    cw_stretches *all = &history->stretches;
    *first = cw_stretches_find(all, range.begin);
    const cw_range found = first->range;
    if (found.begin == range.begin && found.end == range.end)
        return CW_OK;
    if (found.begin != range.begin)
        CW_TRY(cw_stretches_cut(all, range.begin));
    if (found.end != range.end)
        CW_TRY(cw_stretches_cut(all, range.end));
    *first = cw_stretches_find(all, range.begin);
    return CW_OK;
}

/* Moves on to the next stretch, if one begins before `end`. */
static bool advance(cw_history *history, cw_stretch *stretch, uint64_t end) {
    if (stretch->range.end >= end)
        return false;
    *stretch = cw_stretches_find(&history->stretches, stretch->range.end);
    return true;
}

cw_status cw_history_conflicts(cw_history *history, cw_range range, bool writes,
                               cw_node_list *out) {
    uint32_t listed = 0; /* neighbours often share their readers */
    cw_stretch at = cw_stretches_find(&history->stretches, range.begin);
    do {
        /* Readers follow the writer, so after them it need not be named. */
        if (!writes || !at.past->readers) {
            if (at.past->writer)
                CW_TRY(cw_vec_push(out, at.past->writer));
        } else if (at.past->readers != listed) {
            listed = at.past->readers;
            for (uint32_t cell = listed; cell; cell = history->readers.items[cell].older)
                CW_TRY(cw_vec_push(out, history->readers.items[cell].node));
        }
    } while (advance(history, &at, range.end));
    return CW_OK;
}

cw_status cw_history_write(cw_history *history, cw_range range, cw_node node) {
    cw_stretch first;
    CW_TRY(isolate(history, range, &first));
    *first.past = (cw_past){.writer = node};
    if (first.range.end < range.end)
        cw_stretches_join(&history->stretches, range);
    return CW_OK;
}

static cw_status add_reader(cw_history *history, cw_reader reader, uint32_t *out) {
    if (history->readers.count >= UINT32_MAX)
        return cw_fail(CW_E_LIMIT, "the graph has too many overlapping accesses to plan");
    *out = (uint32_t)history->readers.count;
    return cw_vec_push(&history->readers, reader);
}

cw_status cw_history_read(cw_history *history, cw_range range, cw_node node, cw_node covered) {
    cw_stretch at;
    CW_TRY(isolate(history, range, &at));
    uint32_t cell = 0;
    do {
        const cw_reader newest = history->readers.items[at.past->readers];
        if (newest.node == node)
            continue;
        const uint32_t older = newest.node == covered ? newest.older : at.past->readers;
        if (!cell || history->readers.items[cell].older != older)
            CW_TRY(add_reader(history, (cw_reader){node, older}, &cell));
        at.past->readers = cell;
    } while (advance(history, &at, range.end));
    return CW_OK;
}
