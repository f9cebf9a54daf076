#include "heap.h"

#include "base/arena.h"
#include "base/error.h"

#include <errno.h>
#include <execinfo.h>
#include <malloc.h>
#include <string.h>

heap_trouble shortage;
size_t live_blocks;
bool vectors_may_stay;
heap_trace allocations;

static size_t hash_call_stack(void) {
    void *frames[64];
    size_t hash = 0;
    for (int i = backtrace(frames, sizeof frames / sizeof *frames); i-- > 0;)
        hash = hash * 1000003 + (size_t)frames[i];
    return hash;
}

static bool fails(const char *function) {
    if (allocations.on && allocations.count < sizeof allocations.stacks / sizeof(size_t))
        allocations.stacks[allocations.count++] = hash_call_stack();
    if (shortage.struck) {
        shortage.went_on = true;
        return shortage.lasts;
    }
    if (!shortage.countdown || --shortage.countdown)
        return false;
    shortage.struck = function;
    return true;
}

static void *no_block(void) {
    errno = ENOMEM;
    return NULL;
}

static void *no_piece(void) {
    (void)cw_fail_memory();
    return NULL;
}

static void *counted(void *block, bool is_new) {
    live_blocks += block && is_new;
    return block;
}

/* meson.build lists the same functions. */
#define WRAP(function, parameters, arguments, failure, is_new)                                \
    void *__real_##function parameters;                                                       \
    void *__wrap_##function parameters;                                                       \
    void *__wrap_##function parameters {                                                      \
        return fails(#function) ? (failure)() : counted(__real_##function arguments, is_new); \
    }

WRAP(malloc, (size_t size), (size), no_block, true)
WRAP(calloc, (size_t count, size_t size), (count, size), no_block, true)
WRAP(aligned_alloc, (size_t alignment, size_t size), (alignment, size), no_block, true)
WRAP(realloc, (void *old, size_t size), (old, size), no_block, !old)
WRAP(strdup, (const char *text), (text), no_block, true)
WRAP(cw_arena_alloc, (cw_arena * to, size_t count, size_t size), (to, count, size), no_piece, false)
WRAP(cw_arena_copy, (cw_arena * to, const void *data, size_t size), (to, data, size), no_piece,
     false)
WRAP(cw_arena_string, (cw_arena * to, const char *string), (to, string), no_piece, false)
WRAP(cw_arena_text, (cw_arena * to, const char *text, size_t size), (to, text, size), no_piece,
     false)

void __real_free(void *block);
void __wrap_free(void *block);

void __wrap_free(void *block) {
    live_blocks -= block != NULL;
    __real_free(block);
}

cw_status __real_cw_vec_grow(void *items, size_t *capacity, size_t count, size_t more, size_t size);
cw_status __wrap_cw_vec_grow(void *items, size_t *capacity, size_t count, size_t more, size_t size);

cw_status __wrap_cw_vec_grow(void *items, size_t *capacity, size_t count, size_t more,
                             size_t size) {
    void *block;
    memcpy(&block, items, sizeof block);
    if (!vectors_may_stay || shortage.struck || more > malloc_usable_size(block) / size - count)
        CW_TRY(__real_cw_vec_grow(items, capacity, count, more, size));
    else if (fails("realloc"))
        return cw_fail_memory();
    *capacity = count + more;
    return CW_OK;
}
