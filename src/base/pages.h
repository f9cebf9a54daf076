/* Host memory for the sources of uploads. The driver reads pinned memory late, and a program that
 * registers memory of its own pins whole pages, with whatever else the heap has put on them. */
#ifndef CW_BASE_PAGES_H
#define CW_BASE_PAGES_H

#include "base/range.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Returns zeros on pages that hold nothing else, or NULL. Release them with free. */
static inline void *cw_pages_alloc(size_t size) {
    const size_t page = (size_t)getpagesize();
    void *bytes = aligned_alloc(page, cw_round_up(size, page));
    return bytes ? memset(bytes, 0, size) : NULL;
}

#endif
