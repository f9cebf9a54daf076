#include "../support/support.h"
#include "base/arena.h"
#include "base/map.h"
#include "base/vec.h"

#include <stdio.h>
#include <string.h>

Test(containers, a_map_keeps_its_keys_as_it_grows) {
    static char keys[5000][24];
    cw_map map = {0};
    for (size_t i = 0; i < CW_COUNT_OF(keys); i++) {
        (void)snprintf(keys[i], sizeof *keys, "key number %zu", i);
        OK(cw_map_put(&map, keys[i], strlen(keys[i]), i));
    }
    OK(cw_map_put(&map, "key number 7", 12, 70));
    cr_assert_eq(map.count, CW_COUNT_OF(keys));
    size_t value = 0;
    for (size_t i = 0; i < CW_COUNT_OF(keys); i++)
        cr_assert(cw_map_get(&map, keys[i], strlen(keys[i]), &value) && value == (i == 7 ? 70 : i));
    cr_assert_not(cw_map_get(&map, "key number", 10, &value));
    cw_map_free(&map);
}

Test(containers, rewinding_an_arena_keeps_what_came_before) {
    cw_arena arena = {0};
    const char *kept = cw_arena_text(&arena, "kept and more", 4);
    const cw_arena mark = arena;
    const void *next = cw_arena_copy(&arena, "x", 1);
    cr_assert_not_null(cw_arena_alloc(&arena, 3, 1 << 20));
    cw_arena_rewind(&arena, mark);
    cr_assert_eq(cw_arena_alloc(&arena, 1, 1), next);
    cr_assert_str_eq(kept, "kept");
    cw_arena_free(&arena);
}

Test(containers, sizes_that_overflow_are_refused) {
    cw_arena arena = {0};
    cr_assert_null(cw_arena_alloc(&arena, SIZE_MAX / 2 + 2, 2));
    CW_VEC(uint64_t) vec = {0};
    OK(cw_vec_push(&vec, 5));
    FAILS(cw_vec_reserve(&vec, SIZE_MAX / 8 + 1), CW_E_NO_MEMORY, "memory");
    cr_assert(vec.count == 1 && vec.items[0] == 5);
    cw_vec_free(&vec);
}
