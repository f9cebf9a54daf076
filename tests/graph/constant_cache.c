/* Which constant writes are merged into one upload, and which are skipped. */
#include "module/constant_cache.h"
#include "../support/support.h"

#include <stdio.h>
#include <string.h>

enum { BASE = 0x1000, SIZE = 20000 };

static cw_constant_cache cache;

static void open_cache(void) {
    OK(cw_constant_cache_init(&cache, cw_range_at(BASE, SIZE)));
    memset(cache.bytes, '.', SIZE);
}

static void close_cache(void) {
    cw_constant_cache_free(&cache);
}

TestSuite(constant_cache, .init = open_cache, .fini = close_cache);

static cw_constant_write put(uint64_t offset, const char *text) {
    return (cw_constant_write){.range = cw_range_at(BASE + offset, strlen(text)), .data = text};
}

/* The copies that two writes become, as "offset:bytes ". */
static const char *copies_for(cw_constant_write first, cw_constant_write second) {
    static char text[128];
    cw_constant_write writes[] = {first, second};
    text[0] = '\0';
    size_t next = 0;
    for (cw_constant_write copy; (copy = cw_constant_cache_gather(&cache, writes, 2, &next)).data;)
        (void)snprintf(text + strlen(text), sizeof text - strlen(text), "%d:%.*s ",
                       (int)(copy.range.begin - BASE), (int)(copy.range.end - copy.range.begin),
                       (const char *)copy.data);
    return text;
}

Test(constant_cache, neighbours_are_merged_with_the_bytes_between) {
    cw_constant_cache_store(&cache, put(3, "m"));
    cr_assert_str_eq(copies_for(put(0, "aa"), put(5, "bb")), "0:aa.m.bb ");
}

Test(constant_cache, unchanged_values_are_skipped) {
    cr_assert_str_eq(copies_for(put(0, "aa"), put(2, "bb")), "0:aabb ");
    const uint64_t version = cache.version;
    cr_assert_str_eq(copies_for(put(0, "aa"), put(2, "bb")), "");
    cr_assert_eq(cache.version, version);
    cr_assert_str_eq(copies_for(put(0, "aa"), put(2, "cc")), "2:cc ");
    cr_assert_neq(cache.version, version);
}

Test(constant_cache, no_copy_spans_a_byte_that_the_device_wrote) {
    cw_constant_cache_invalidate(&cache, cw_range_at(BASE + 3, 1), CW_CACHE_STALE);
    cr_assert_str_eq(copies_for(put(0, "aa"), put(5, "bb")), "0:aa 5:bb ");
    cr_assert_str_eq(copies_for(put(0, "aa"), put(3, ".")), "3:. ");
    cr_assert_str_eq(copies_for(put(0, "cc"), put(5, "dd")), "0:cc...dd ");
}

Test(constant_cache, bytes_whose_address_escaped_are_always_uploaded) {
    cw_constant_cache_invalidate(&cache, cw_range_at(BASE, 2), CW_CACHE_VOLATILE);
    cw_constant_cache_invalidate(&cache, cw_range_at(BASE, 2), CW_CACHE_STALE);
    cr_assert_str_eq(copies_for(put(0, "aa"), put(2, "..")), "0:aa ");
    cr_assert_str_eq(copies_for(put(0, "aa"), put(2, "..")), "0:aa ");
}

Test(constant_cache, distant_writes_are_not_merged) {
    cr_assert_str_eq(copies_for(put(0, "aa"), put(SIZE - 2, "bb")), "0:aa 19998:bb ");
}
