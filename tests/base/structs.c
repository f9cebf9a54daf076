/* Structs that grow: callers built against other releases. */
#include "../support/support.h"

#include <string.h>

_Static_assert(sizeof(cw_value) == 48 && offsetof(cw_value, as) == 8 &&
                   offsetof(cw_value, size) == 16,
               "cw_value is final");
_Static_assert(sizeof(cw_status) == 4, "it crosses the ABI");
_Static_assert(sizeof(cw_param) == 8 && sizeof(cw_match) == 32, "these are final");

Test(structs, a_newer_descriptor_works_until_it_sets_a_new_field) {
    struct {
        cw_context_desc known;
        uint64_t future;
    } desc = {.known = {.struct_size = sizeof desc, .plan_for_sm = 90}};
    cw_context *context;
    OK(cw_context_create(&desc.known, &context));
    OK(cw_context_release(context));

    desc.future = 1;
    FAILS(cw_context_create(&desc.known, &context), CW_E_UNSUPPORTED, "newer cuwright");
    cr_assert_null(context);
}

Test(structs, a_forgotten_size_is_named) {
    cw_context *context;
    FAILS(cw_context_create(&(cw_context_desc){.plan_for_sm = 90}, &context), CW_E_INVALID,
          "struct_size is 0", "sizeof(cw_context_desc)");
}

Test(structs, an_info_that_is_null_is_named) {
    cw_context *context;
    OK(cw_context_create(CW_DESC(context, .plan_for_sm = 90), &context));
    FAILS(cw_context_get_info(context, NULL), CW_E_INVALID, "cw_context_info", "NULL");
    OK(cw_context_release(context));
}

Test(structs, a_newer_info_gets_zeros_for_what_is_unknown_here) {
    cw_context *context;
    OK(cw_context_create(CW_DESC(context, .plan_for_sm = 86), &context));
    struct {
        cw_context_info known;
        uint64_t future;
    } info;
    memset(&info, 0xff, sizeof info);
    info.known.struct_size = sizeof info;
    OK(cw_context_get_info(context, &info.known));
    cr_assert_eq(info.known.struct_size, sizeof info);
    cr_assert_eq(info.known.sm, 86);
    cr_assert_null(info.known.handle);
    cr_assert_eq(info.future, 0);
    OK(cw_context_release(context));
}
