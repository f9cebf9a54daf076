/* Fails each allocation of a look-up in turn, the demangler's included. */
#include "fixture.h"

#include <errno.h>

void *__real_malloc(size_t size);
void *__real_calloc(size_t count, size_t size);
void *__real_realloc(void *old, size_t size);
void *__wrap_malloc(size_t size);
void *__wrap_calloc(size_t count, size_t size);
void *__wrap_realloc(void *old, size_t size);

static size_t countdown; /* to the allocation that fails; 0 if none will */

static bool fails(void) {
    if (countdown == 0 || --countdown > 0)
        return false;
    errno = ENOMEM;
    return true;
}

void *__wrap_malloc(size_t size) {
    return fails() ? NULL : __real_malloc(size);
}

void *__wrap_calloc(size_t count, size_t size) {
    return fails() ? NULL : __real_calloc(count, size);
}

void *__wrap_realloc(void *old, size_t size) {
    return fails() ? NULL : __real_realloc(old, size);
}

static void fail_each_allocation(const char *name, cw_status usual) {
    for (size_t nth = 1;; nth++) {
        INDEX(
            KERNEL("_Z2knILj4ELm8ELc120EL1E1ELx5EEvPi"), VARIABLE("_ZN2fx2dtE"),
            VARIABLE("_ZN2fx2dtE", .unit = 1), KERNEL("_RNvCs1_2fxu9gre_6ka8i"),
            KERNEL("_ZN2fx4blur17h0123456789abcdefE"),
            KERNEL("_Z4wideIN50a_namespace_with_a_name_that_is_fifty_letters_long1TES1_S1_S1_Evv"));
        countdown = nth;
        const cw_status status = find(name);
        const bool failed = countdown == 0;
        countdown = 0;

        cr_assert_eq(status, failed ? CW_E_NO_MEMORY : usual, "%s, allocation %zu", name, nth);
        cr_assert_eq(find(name), usual);
        FINDS("dt@*", 1, 2);
        if (!failed) {
            cr_assert_gt(nth, 1);
            return;
        }
    }
}

Test(memory, a_failed_allocation_leaves_the_index_usable, .fini = drop_entries) {
    fail_each_allocation("kn<4, 8, 'x', 1, 5>", CW_OK);
    fail_each_allocation("dt@1", CW_OK);
    fail_each_allocation("größe", CW_OK);
    fail_each_allocation("wide", CW_OK);
    fail_each_allocation("wide<int>", CW_E_NOT_FOUND);
    fail_each_allocation("dt", CW_E_AMBIGUOUS);
    fail_each_allocation("dt@7", CW_E_NOT_FOUND);
    fail_each_allocation("_Z2dxv", CW_E_NOT_FOUND);
}

Test(memory, a_failed_creation_leaves_null) {
    cw_names *made = (cw_names *)&made;
    countdown = 1;
    FAILS(cw_names_create(NULL, 0, &made), CW_E_NO_MEMORY, "memory");
    cr_assert_null(made);
}
