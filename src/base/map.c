#include "base/map.h"

#include "base/error.h"

#include <stdlib.h>
#include <string.h>

typedef struct cw_map_slot {
    const void *key; /* NULL if free */
    size_t key_size;
    uint64_t hash;
    size_t value;
} cw_map_slot;

/* This hashes eight bytes at a time, because mangled names are often hundreds of bytes long. */
uint64_t cw_hash(const void *bytes, size_t size) {
    const unsigned char *key = bytes;
    uint64_t hash = size;
    for (size_t at = 0; at < size; at += sizeof(uint64_t)) {
        uint64_t word = 0;
        if (size - at >= sizeof word)
            memcpy(&word, key + at, sizeof word);
        else
            memcpy(&word, key + at, size - at);
        hash = (hash ^ word) * 0x9e3779b97f4a7c15U;
        hash ^= hash >> 32;
    }
    hash *= 0x9e3779b97f4a7c15U;
    return hash ^ hash >> 32;
}

/* The slot that holds the key, or else the free one where it belongs. */
static cw_map_slot *probe(const cw_map *map, const void *key, size_t key_size, uint64_t hash) {
    for (size_t at = hash;; at++) {
        cw_map_slot *slot = &map->slots[at & (map->capacity - 1)];
        if (!slot->key || (slot->hash == hash && slot->key_size == key_size &&
                           memcmp(slot->key, key, key_size) == 0))
            return slot;
    }
}

cw_status cw_map_reserve(cw_map *map, size_t more) {
    if (2 * (map->count + more) <= map->capacity)
        return CW_OK;
    cw_map larger = {.count = map->count, .capacity = 16};
    while (larger.capacity < 2 * (map->count + more))
        larger.capacity *= 2;
    larger.slots = calloc(larger.capacity, sizeof *larger.slots);
    if (!larger.slots)
        return cw_fail_memory();
    for (size_t i = 0; i < map->capacity; i++) {
        const cw_map_slot *slot = &map->slots[i];
        if (slot->key)
            *probe(&larger, slot->key, slot->key_size, slot->hash) = *slot;
    }
    free(map->slots);
    *map = larger;
    return CW_OK;
}

bool cw_map_get(const cw_map *map, const void *key, size_t key_size, size_t *value) {
    if (!map->count)
        return false;
    const cw_map_slot *slot = probe(map, key, key_size, cw_hash(key, key_size));
    if (slot->key)
        *value = slot->value;
    return slot->key != NULL;
}

cw_status cw_map_put(cw_map *map, const void *key, size_t key_size, size_t value) {
    CW_TRY(cw_map_reserve(map, 1));
    const uint64_t hash = cw_hash(key, key_size);
    cw_map_slot *slot = probe(map, key, key_size, hash);
    map->count += !slot->key;
    *slot = (cw_map_slot){.key = key, .key_size = key_size, .hash = hash, .value = value};
    return CW_OK;
}

void cw_map_free(cw_map *map) {
    free(map->slots);
    *map = (cw_map){0};
}
