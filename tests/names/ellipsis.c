/* Names that leave out template arguments or parameters. */
#include "fixture.h"

TestSuite(ellipsis, .fini = drop_entries);

/* k<Shape<1, 2>, float, int>(char*, int), and so on. */
#define K(first, second, type) KERNEL("_Z1kI5ShapeILi" #first "ELi" #second "EE" #type "iEvPci")

Test(ellipsis, the_only_instance_needs_no_arguments) {
    INDEX(K(1, 2, f), VARIABLE("_ZN3BoxIiE5countE"));
    FINDS("k", 0);
    FINDS("k<...>", 0);
    FINDS("k< ... >(...)@0", 0);
    FINDS("k(char*, int)", 0);
    FINDS("k<Shape, float, int>", 0);
    FINDS("Box::count", 1);
    FINDS("Box<...>::count", 1);
    MISSES("k<>");
    MISSES("k<Shape<1, 2>>");
    MISSES("Box<int>::count<...>");
}

Test(ellipsis, several_instances_are_ambiguous) {
    INDEX(K(1, 2, f), K(2, 1, f), K(2, 1, d));
    LISTS("k", CW_E_AMBIGUOUS, 0, 2, 1);
    LISTS("k<...>", CW_E_AMBIGUOUS, 0, 2, 1);
    LISTS("k<..., float, ...>", CW_E_AMBIGUOUS, 0, 1);
}

Test(ellipsis, dots_stand_for_any_number_of_arguments_and_an_underscore_for_one) {
    INDEX(K(1, 2, f), K(2, 1, f), K(2, 1, d));
    FINDS("k<Shape<1, ...>, ...>", 0);
    FINDS("k<Shape<..., 2>, ...>", 0);
    FINDS("k<Shape<_, 1>, float, _>", 1);
    FINDS("k<..., double, ...>", 2);
    FINDS("k<..., ..., _, double, int, ...>(..., int)", 2);
    MISSES("k<..., double>");
    MISSES("k<_, _>");
    MISSES("k<_, _, _, _, ...>");
    MISSES("k<..., 1, ...>");
    MISSES("k<..>");
}

Test(ellipsis, a_name_that_leaves_nothing_out_wins) {
    INDEX(K(1, 2, f), KERNEL("_ZN2fx1kEv"), KERNEL("_Z1tI1_Evv"), KERNEL("_Z1tIiEvv"),
          KERNEL("_Z1viz"), KERNEL("_Z1vii"));
    FINDS("k", 1);
    FINDS("k<...>", 0);
    FINDS("t< _ >", 2);
    FINDS("v(int,...)", 4);
}

Test(ellipsis, an_extern_c_kernel_checks_the_parameters_before_the_dots) {
    static const cw_param params[] = {{0, 8}, {8, 4}};
    INDEX(KERNEL("scale", .params = params, .param_count = 2));
    FINDS("scale(...)", 0);
    FINDS("scale(float*, int, ...)", 0);
    MISSES("scale(int, ...)");
    MISSES("scale<...>");
}
