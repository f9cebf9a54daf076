/* A hash table from byte strings to indices. It does not own its keys, which must not move. All
 * zeros is an empty one. */
#ifndef CW_BASE_MAP_H
#define CW_BASE_MAP_H

#include <cuwright.h>

uint64_t cw_hash(const void *bytes, size_t size);

typedef struct cw_map {
    struct cw_map_slot *slots;
    size_t count;
    size_t capacity;
} cw_map;

bool cw_map_get(const cw_map *map, const void *key, size_t key_size, size_t *value);

/* After this, `more` puts cannot fail. */
cw_status cw_map_reserve(cw_map *map, size_t more);

/* Adds the key, or replaces its value. */
cw_status cw_map_put(cw_map *map, const void *key, size_t key_size, size_t value);

void cw_map_free(cw_map *map);

#endif
