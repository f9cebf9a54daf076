/* A growable array of any type. All zeros is an empty one. The macros evaluate `vec` many times. */
#ifndef CW_BASE_VEC_H
#define CW_BASE_VEC_H

#include <cuwright.h>
#include <stdlib.h>

#define CW_VEC(type)     \
    struct {             \
        type *items;     \
        size_t count;    \
        size_t capacity; \
    }

#define CW_COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* The address after the last item. An empty array may be NULL, to which C does not let 0 be added.
 */
#define cw_vec_end(vec) ((vec)->count ? (vec)->items + (vec)->count : (vec)->items)

/* Makes room for `more` items after the present ones, and yields a status. */
#define cw_vec_reserve(vec, more)                                             \
    ((more) <= (vec)->capacity - (vec)->count                                 \
         ? CW_OK                                                              \
         : cw_vec_grow(&(vec)->items, &(vec)->capacity, (vec)->count, (more), \
                       sizeof(__typeof__(*(vec)->items))))

/* Appends to reserved room. */
#define cw_vec_put(vec, ...) ((void)((vec)->items[(vec)->count++] = (__VA_ARGS__)))

/* Appends, and yields a status. */
#define cw_vec_push(vec, ...) \
    (cw_vec_reserve(vec, 1) == CW_OK ? (cw_vec_put(vec, __VA_ARGS__), CW_OK) : CW_E_NO_MEMORY)

/* Appends `more` items of an array, and yields a status. */
#define cw_vec_append(vec, array, more)                                      \
    (cw_vec_reserve(vec, more) == CW_OK                                      \
         ? (cw_vec_copy_in((void *)(vec)->items, &(vec)->count, array, more, \
                           sizeof(__typeof__(*(vec)->items))),               \
            CW_OK)                                                           \
         : CW_E_NO_MEMORY)

#define cw_vec_free(vec) \
    (free((void *)(vec)->items), (vec)->items = NULL, (void)((vec)->count = (vec)->capacity = 0))

/* `items` is the address of the vector's pointer. */
cw_status cw_vec_grow(void *items, size_t *capacity, size_t count, size_t more, size_t item_size);
void cw_vec_copy_in(void *items, size_t *count, const void *array, size_t more, size_t item_size);

#endif
