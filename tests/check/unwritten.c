/* A graph's own memory that a kernel reads too early, as only its PTX shows. */
#include "common.h"

TestSuite(early_reads, .init = open_planned_mistakes, .fini = close_mistakes);

#define TAKE(to, from) KERNEL("take", 1, CW_ARGS(to, from, cw_i32(0)))

Test(early_reads, a_kernel_that_only_reads_needs_no_cw_in) {
    const cw_value memory = graph_buffer(4);
    TAKE(out_buffer, memory);
    SAME_TEXT(warnings, "node 1 (kernel take) reads bytes of unnamed buffer 1 that no earlier node "
                        "writes, and so gets zeros in the first launch\n");
}

Test(early_reads, a_kernel_that_also_writes_may_count_on_zeros) {
    const cw_value sum = graph_buffer(4), in_place = graph_buffer(4), stated = graph_buffer(4);
    KERNEL("add_bias", 1, CW_ARGS(sum, cw_null()));
    TAKE(in_place, in_place);
    TAKE(out_buffer, cw_inout(stated));
    TAKE(out_buffer, sum);
    SAME_TEXT(warnings, "");
}

Test(early_reads, memory_whose_address_is_stored_may_be_written_through_it) {
    const cw_value in_constant = graph_buffer(4), in_table = graph_buffer(4);
    CONSTANT("target", in_constant);
    KERNEL("publish", 1, CW_ARGS(in_buffer, in_table));
    TAKE(out_buffer, in_constant);
    TAKE(out_buffer, in_table);
    SAME_TEXT(warnings, "");
}

Test(early_reads, a_kernel_with_no_ptx_may_write_anything) {
    mod = load_module("mistakes.cubin");
    const cw_value memory = graph_buffer(4);
    TAKE(out_buffer, memory);
    SAME_TEXT(warnings, "");
}
