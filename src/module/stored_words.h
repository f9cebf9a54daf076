/* The words of a unit's variables that may be addresses, as far as the host has written them. A
 * kernel that cannot be read may follow any of them. Hold the lock of the unit's hazards. */
#ifndef CW_MODULE_STORED_WORDS_H
#define CW_MODULE_STORED_WORDS_H

#include "base/vec.h"
#include "module/constant_cache.h"

/* A larger __device__ variable is taken to hold data, and is not searched. */
enum { CW_MAX_SEARCHED_VARIABLE = 4096 };

typedef struct cw_stored_word {
    uint64_t place; /* a multiple of 8 */
    uint64_t value;
} cw_stored_word;

typedef CW_VEC(cw_stored_word) cw_stored_word_list;

/* All zeros is an empty one. */
typedef struct cw_stored_words {
    cw_stored_word_list list; /* sorted by place */
    uint64_t regions;         /* the cw_region_bit of every value that the list has ever had */
    uint64_t version;         /* changes whenever the list or `is_incomplete` does */
    bool is_incomplete;       /* a replay of a captured launch may store addresses at any time */
} cw_stored_words;

/* Makes room, so that noting writes of `size` bytes in all cannot fail. */
cw_status cw_stored_words_reserve(cw_stored_words *words, size_t size);

/* Notes a write that the constant cache does not cover. */
void cw_stored_words_note(cw_stored_words *words, cw_constant_write write);

/* Notes a write that may be made at any time from now on, or never. */
void cw_stored_words_note_possible(cw_stored_words *words, cw_constant_write write);

/* Notes what has changed in the cache since the last call. Launches only widen a range in the
 * cache, so that they pay nothing for this unless a kernel needs it. */
cw_status cw_stored_words_refresh(cw_stored_words *words, cw_constant_cache *cache);

/* Notes a copy of the bytes in `source` to `target`, which is in another unit. */
cw_status cw_stored_words_copy(const cw_stored_words *from, cw_range source, cw_stored_words *to,
                               uint64_t target);

#endif
