#include "../support/support.h"
#include "base/error.h"

#include <pthread.h>
#include <string.h>

Test(errors, a_message_grows_at_both_ends) {
    cw_error_set("size is %d", 3);
    cw_error_append("; use %s", "4");
    cw_error_prefix("node %d", 2);
    cr_assert_str_eq(cw_last_error(), "node 2: size is 3; use 4");
    cw_error_set("[%s]", cw_last_error());
    cr_assert_str_eq(cw_last_error(), "[node 2: size is 3; use 4]");
}

Test(errors, names_cannot_drive_a_terminal) {
    cw_error_set("%s", "\x1b[2J \r \xff \xc2\x9b \xed\xa0\x80 caf\xc3\xa9\n\xe2\x82");
    cr_assert_str_eq(cw_last_error(),
                     "\\x1b[2J \\x0d \\xff \\xc2\\x9b \\xed\\xa0\\x80 caf\xc3\xa9\n\\xe2\\x82");
}

Test(errors, a_long_message_is_cut_and_says_so) {
    static char name[2 * CW_MESSAGE_SIZE];
    memset(name, 'x', sizeof name - 1);
    cw_error_set("%s", name);
    cw_error_prefix("place");
    const size_t length = strlen(cw_last_error());
    cr_assert(length < CW_MESSAGE_SIZE && length > CW_MESSAGE_SIZE - 16);
    cr_assert_eq(strncmp(cw_last_error(), "place: xx", 9), 0);
    cr_assert_str_eq(cw_last_error() + length - 4, "x...");
}

static void *fail_elsewhere(void *was_empty) {
    *(bool *)was_empty = !*cw_last_error();
    cw_error_set("theirs");
    return NULL;
}

Test(errors, each_thread_has_its_own_message) {
    cw_error_set("mine");
    pthread_t thread;
    bool was_empty = false;
    cr_assert_eq(pthread_create(&thread, NULL, fail_elsewhere, &was_empty), 0);
    cr_assert_eq(pthread_join(thread, NULL), 0);
    cr_assert(was_empty);
    cr_assert_str_eq(cw_last_error(), "mine");
}

Test(errors, each_status_has_a_name) {
    cr_assert_str_eq(cw_status_name(CW_OK), "CW_OK");
    cr_assert_str_eq(cw_status_name(CW_E_FORKED), "CW_E_FORKED");
    cr_assert_str_eq(cw_status_name((cw_status)99), "unknown status");
    for (cw_status status = CW_E_INVALID; status <= CW_E_CONTAINED_FAULT; status++)
        cr_assert_eq(strncmp(cw_status_name(status), "CW_E_", 5), 0, "status %d has none", status);
}

Test(errors, the_library_has_the_headers_version) {
    cr_assert_eq(cw_version(), CW_VERSION);
    cr_assert_lt(CW_MAKE_VERSION(1, 999, 999), CW_MAKE_VERSION(2, 0, 0));
}
