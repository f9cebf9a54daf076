#include "base/arena.h"

#include "base/error.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { ALIGNMENT = 8, FIRST_BLOCK = 1024, USUAL_BLOCK = 1 << 16, HUGE_PAGE = 2 << 20 };

typedef struct cw_arena_block {
    struct cw_arena_block *older;
    size_t size;
    size_t total; /* the size of this block and all older ones */
    unsigned char bytes[];
} cw_arena_block;

static void *out_of_memory(void) {
    (void)cw_fail_memory();
    return NULL;
}

/* Blocks double at first. After that, at most about a tenth of an arena lies unused. */
static size_t next_size(const cw_arena_block *newest) {
    if (!newest)
        return FIRST_BLOCK;
    const size_t doubled = newest->size < USUAL_BLOCK / 2 ? 2 * newest->size : USUAL_BLOCK;
    return newest->total / 8 > doubled ? newest->total / 8 : doubled;
}

/* Otherwise page faults are a third of the time that a huge graph takes to describe. */
static void ask_for_huge_pages(cw_arena_block *block) {
    const size_t skipped = -(uintptr_t)block->bytes % HUGE_PAGE;
    if (block->size >= skipped + HUGE_PAGE)
        (void)madvise(block->bytes + skipped, (block->size - skipped) / HUGE_PAGE * HUGE_PAGE,
                      MADV_HUGEPAGE);
}

static void *allocate(cw_arena *arena, size_t count, size_t item_size) {
    size_t size;
    if (__builtin_mul_overflow(count, item_size, &size) || size > PTRDIFF_MAX / 2)
        return out_of_memory();
    size = (size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;

    if (!arena->block || size > arena->block->size - arena->used) {
        const size_t usual = next_size(arena->block);
        const size_t room = size > usual ? size : usual;
        cw_arena_block *block = malloc(sizeof *block + room);
        if (!block)
            return out_of_memory();
        block->older = arena->block;
        block->size = room;
        block->total = room + (arena->block ? arena->block->total : 0);
        ask_for_huge_pages(block);
        *arena = (cw_arena){.block = block};
    }
    arena->used += size;
    return arena->block->bytes + arena->used - size;
}

void *cw_arena_alloc(cw_arena *arena, size_t count, size_t item_size) {
    void *items = allocate(arena, count, item_size);
    return items ? memset(items, 0, count * item_size) : NULL;
}

void *cw_arena_copy(cw_arena *arena, const void *data, size_t size) {
    void *copy = allocate(arena, size, 1);
    return copy && size ? memcpy(copy, data, size) : copy;
}

char *cw_arena_text(cw_arena *arena, const char *text, size_t length) {
    char *copy = allocate(arena, length + 1, 1);
    if (copy) {
        memcpy(copy, text, length);
        copy[length] = '\0';
    }
    return copy;
}

char *cw_arena_string(cw_arena *arena, const char *string) {
    return cw_arena_text(arena, string, strlen(string));
}

void cw_arena_rewind(cw_arena *arena, cw_arena earlier) {
    while (arena->block != earlier.block) {
        cw_arena_block *older = arena->block->older;
        free(arena->block);
        arena->block = older;
    }
    arena->used = earlier.used;
}

void cw_arena_free(cw_arena *arena) {
    cw_arena_rewind(arena, (cw_arena){0});
}
