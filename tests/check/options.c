/* The flags of a context, and the environment variables that stand for them. */
#include "../support/support.h"
#include "driver/context.h"

#include <criterion/redirect.h>

static cw_context *context;

static void release_context(void) {
    OK(cw_context_release(context));
}

TestSuite(options, .fini = release_context);

#define CREATE(...)     \
    (release_context(), \
     cw_context_create(CW_DESC(context, .plan_for_sm = 90, __VA_ARGS__), &context))

Test(options, unknown_bits_are_refused) {
    FAILS(CREATE(.flags = 2), CW_E_UNSUPPORTED, ".flags has bits 0x2");
    FAILS(CREATE(.reserved = 1), CW_E_UNSUPPORTED, ".reserved");
}

Test(options, a_flag_or_the_environment_makes_a_context_strict) {
    cr_assert_eq(setenv("CW_STRICT", "0", 1), 0);
    OK(CREATE());
    cr_assert_not(context->strict);
    OK(CREATE(.flags = CW_CONTEXT_STRICT));
    cr_assert(context->strict);
    cr_assert_eq(setenv("CW_STRICT", "1", 1), 0);
    OK(CREATE());
    cr_assert(context->strict);
}

static void count_warning(void *user, const char *message) {
    (void)message;
    ++*(int *)user;
}

Test(options, cw_log_prints_only_what_has_no_callback, .init = cr_redirect_stderr) {
    cr_assert_eq(unsetenv("CW_LOG"), 0);
    OK(CREATE());
    cw_context_warn(context, "dropped");

    int count = 0;
    cr_assert_eq(setenv("CW_LOG", "1", 1), 0);
    OK(CREATE(.log = count_warning, .user = &count));
    cw_context_warn(context, "counted");
    cr_assert_eq(count, 1);

    OK(CREATE());
    cw_context_warn(context, "printed \033[2J");
    cr_assert_stderr_eq_str("cuwright: warning: printed \\x1b[2J\n");
}
