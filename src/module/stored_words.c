#include "module/stored_words.h"

#include "base/regions.h"

#include <string.h>

cw_status cw_stored_words_reserve(cw_stored_words *words, size_t size) {
    return cw_vec_reserve(&words->list, size / CW_WORD);
}

/* The index of the first word that ends after `address`. */
static size_t search(const cw_stored_word_list *list, uint64_t address) {
    size_t first = 0;
    for (size_t end = list->count; first < end;) {
        const size_t middle = first + (end - first) / 2;
        if (list->items[middle].place + CW_WORD <= address)
            first = middle + 1;
        else
            end = middle;
    }
    return first;
}

/* Moves `word` on to the write's next word that may be an address. */
static bool find_next(cw_constant_write write, cw_stored_word *word) {
    for (; word->place + CW_WORD <= write.range.end; word->place += CW_WORD) {
        word->value = cw_word_at(write.data, word->place - write.range.begin);
        if (cw_may_be_address(word->value))
            return true;
    }
    return false;
}

void cw_stored_words_note(cw_stored_words *words, cw_constant_write write) {
    cw_stored_word_list *list = &words->list;
    const size_t first = search(list, write.range.begin);
    const size_t end = search(list, write.range.end + CW_WORD - 1);
    const cw_stored_word start = {.place = cw_round_up(write.range.begin, CW_WORD)};

    size_t new_end = first;
    bool is_same = true;
    for (cw_stored_word word = start; find_next(write, &word); word.place += CW_WORD, new_end++)
        is_same &= new_end < end && !memcmp(&list->items[new_end], &word, sizeof word);
    if (is_same && new_end == end)
        return;

    memmove(list->items + new_end, list->items + end, (list->count - end) * sizeof start);
    list->count = list->count - end + new_end;
    size_t at = first;
    for (cw_stored_word word = start; find_next(write, &word); word.place += CW_WORD) {
        list->items[at++] = word;
        words->regions |= cw_region_bit(word.value);
    }
    words->version++;
}

void cw_stored_words_note_possible(cw_stored_words *words, cw_constant_write write) {
    cw_stored_word word = {.place = cw_round_up(write.range.begin, CW_WORD)};
    for (; !words->is_incomplete && find_next(write, &word); word.place += CW_WORD) {
        words->is_incomplete = word.value >= CW_LOW_ADDRESSES_END;
        words->version += words->is_incomplete;
    }
}

cw_status cw_stored_words_refresh(cw_stored_words *words, cw_constant_cache *cache) {
    if (cache->changed.begin == cache->changed.end)
        return CW_OK;
    const uint64_t begin = cache->changed.begin / CW_WORD * CW_WORD;
    const cw_range range = cw_ranges_intersect(
        cache->range, (cw_range){begin, cw_round_up(cache->changed.end, CW_WORD)});
    CW_TRY(cw_stored_words_reserve(words, range.end - range.begin));
    cw_stored_words_note(
        words, (cw_constant_write){.range = range,
                                   .data = cache->bytes + (range.begin - cache->range.begin)});
    cache->changed = (cw_range){0};
    return CW_OK;
}

cw_status cw_stored_words_copy(const cw_stored_words *from, cw_range source, cw_stored_words *to,
                               uint64_t target) {
    to->is_incomplete |= from->is_incomplete;
    for (size_t i = search(&from->list, source.begin);
         i < from->list.count && from->list.items[i].place < source.end; i++) {
        const cw_stored_word *word = &from->list.items[i];
        const cw_range range = cw_range_at(target + word->place - source.begin, CW_WORD);
        CW_TRY(cw_stored_words_reserve(to, CW_WORD));
        cw_stored_words_note(to, (cw_constant_write){.range = range, .data = &word->value});
    }
    return CW_OK;
}
