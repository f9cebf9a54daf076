/* Memory for many small objects that are freed together and never move. All zeros is an empty
 * arena. */
#ifndef CW_BASE_ARENA_H
#define CW_BASE_ARENA_H

#include <stddef.h>

typedef struct cw_arena {
    struct cw_arena_block *block; /* the newest */
    size_t used;                  /* of that block */
} cw_arena;

/* Each returns NULL, with the error message set, if memory runs out. Blocks are aligned to 8. */
void *cw_arena_alloc(cw_arena *arena, size_t count, size_t item_size); /* zeroed */
void *cw_arena_copy(cw_arena *arena, const void *data, size_t size);
char *cw_arena_text(cw_arena *arena, const char *text, size_t length); /* adds a NUL */
char *cw_arena_string(cw_arena *arena, const char *string);

/* Frees what was allocated since `earlier` was copied from `*arena`. */
void cw_arena_rewind(cw_arena *arena, cw_arena earlier);
void cw_arena_free(cw_arena *arena);

#endif
