#include "image/huge_alloc.h"

#include "base/error.h"

#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>

enum { HUGE_PAGE = 2 << 20 };

/* A fault for every 4 KiB costs three times as much as reading those bytes from a file. Linux is
 * free to ignore the advice. */
static void ask_for_huge_pages(char *bytes, size_t size) {
    const size_t lead = -(uintptr_t)bytes % HUGE_PAGE;
    if (size >= lead + HUGE_PAGE)
        (void)madvise(bytes + lead, (size - lead) / HUGE_PAGE * HUGE_PAGE, MADV_HUGEPAGE);
}

void *cw_huge_alloc(size_t size) {
    char *bytes = malloc(size);
    if (bytes)
        ask_for_huge_pages(bytes, size);
    else
        (void)cw_fail_memory();
    return bytes;
}
