#include "base/vec.h"

#include "base/error.h"

#include <string.h>

cw_status cw_vec_grow(void *items, size_t *capacity, size_t count, size_t more, size_t item_size) {
    const size_t most = PTRDIFF_MAX / item_size / 2;
    if (count > most || more > most - count)
        return cw_fail_memory();
    size_t wanted = *capacity ? 2 * *capacity : 8;
    if (wanted < count + more)
        wanted = count + more;

    void *block;
    memcpy(&block, items, sizeof block);
    block = realloc(block, wanted * item_size);
    if (!block)
        return cw_fail_memory();
    memcpy(items, &block, sizeof block);
    *capacity = wanted;
    return CW_OK;
}

void cw_vec_copy_in(void *items, size_t *count, const void *array, size_t more, size_t item_size) {
    if (more)
        memcpy((char *)items + *count * item_size, array, more * item_size);
    *count += more;
}
