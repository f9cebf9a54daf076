/* Bounds and witnesses for what nvcc makes of indexing.cu. */
#include "common.h"

#include <inttypes.h>
#include <stdio.h>

static char *ptx;

static void read_ptx(void) {
    size_t size;
    ptx = read_file(built("tests/bounds/indexing.ptx"), &size);
}

static void free_ptx(void) {
    free(ptx);
}

TestSuite(compiled, .init = read_ptx, .fini = free_ptx);

#define LAUNCH(name, ...) ((launch){.ptx = ptx, .kernel = name, __VA_ARGS__})

/* 512 threads in a line. */
#define LINE(name, ...) LAUNCH(name, .grid = {4}, .block = {128}, .args = {__VA_ARGS__})

/* 64 by 48 threads. */
#define PLANE(name, ...) LAUNCH(name, .grid = {4, 6}, .block = {16, 8}, .args = {__VA_ARGS__})

/* ---- Bounds ---- */

Test(compiled, a_guard_or_the_grid_sets_the_bound) {
    BOUNDS(LINE("axpy", ADDRESS, ADDRESS, 0, 100),
           "p0 reads 0..400, p1 reads 0..400 writes 0..400");
    BOUNDS(LINE("axpy", ADDRESS, ADDRESS, 0, 1000),
           "p0 reads 0..2048, p1 reads 0..2048 writes 0..2048");
    BOUNDS(LINE("axpy", UNKNOWN, UNKNOWN, 0, UNKNOWN),
           "p0 reads 0..2048, p1 reads 0..2048 writes 0..2048");
    BOUNDS(LINE("axpy", ADDRESS, ADDRESS, 0, 0), "");
    BOUNDS(LINE("axpy", ADDRESS, ADDRESS, 0, -5), "");
    BOUNDS(LINE("one_thread", ADDRESS, 77), "p0 writes 308..312");
}

Test(compiled, only_what_feeds_an_address_or_a_branch_is_an_input) {
    SAME_TEXT(inputs_of(LINE("axpy", 0)), "p0:8 p1:8 p3:4");
    SAME_TEXT(inputs_of(LINE("clamped", 0)), "p0:8 length:4");
}

Test(compiled, an_id_that_wraps_passes_its_guard) {
    const launch huge =
        LAUNCH("strided", .grid = {1 << 22}, .block = {1024}, .args = {ADDRESS, 0, 1, 100});
    BOUNDS(huge, "p0 writes -8589934592..400");
    WRITES_PAST(huge, "p0", 400, "thread 1023,0,0 of block 4194303,0,0 writes -4..0");
}

Test(compiled, strides_may_be_negative_or_wrap) {
    BOUNDS(LINE("strided", ADDRESS, 2, 3, 100), "p0 writes 8..1200");
    BOUNDS(LINE("strided", ADDRESS, 99, -1, 100), "p0 writes 0..400");
    BOUNDS(LINE("strided", ADDRESS, 0, -2, 100), "p0 writes -792..4");
    BOUNDS(LINE("strided", ADDRESS, 5, 0, 100), "p0 writes 20..24");
    BOUNDS(LINE("strided", ADDRESS, INT32_MAX, 1, 2), "p0 writes -8589934592..8589934592");
}

Test(compiled, grids_of_two_dimensions) {
    BOUNDS(PLANE("stencil", ADDRESS, ADDRESS, 50, 40, 100),
           "p0 reads 4..15796, p1 writes 404..15396");
    BOUNDS(PLANE("linear_grid", ADDRESS, 300), "p0 writes 0..1200");
    BOUNDS(PLANE("linear_grid", ADDRESS, -1), "p0 writes 0..1536");
}

Test(compiled, a_null_pointer_that_is_tested_is_not_used) {
    BOUNDS(LINE("optional", ADDRESS, 0), "p0 writes 0..2048");
    BOUNDS(LINE("optional", ADDRESS, ADDRESS), "p0 writes 0..2048, p1 reads 0..512");
    BOUNDS(LINE("optional", ADDRESS, UNKNOWN), "p0 writes 0..2048, p1 reads 0..512");
    READS_PAST(LINE("optional", ADDRESS, ADDRESS), "p1", 0,
               "thread 0,0,0 of block 0,0,0 reads 0..4");
    READS_PAST(LINE("optional", ADDRESS, UNKNOWN), "p1", 0, "none");
}

Test(compiled, quotients_and_remainders) {
    BOUNDS(LINE("transpose", ADDRESS, ADDRESS, 10, 30), "p0 reads 0..1200, p1 writes 0..1200");
    BOUNDS(LINE("wide_rows", ADDRESS, 300, 30, 32), "p0 writes 0..1272");
}

Test(compiled, remainders_by_constants) {
#define CHANNELS(name, first) LINE(name, ADDRESS, ADDRESS, ADDRESS, ADDRESS, ADDRESS, first)
    const char *const whole =
        "p0 writes 0..3, p1 writes 0..7, p2 writes 0..10, p3 writes 0..32, p4 writes 0..100";
    BOUNDS(CHANNELS("signed_channels", 0), whole);
    BOUNDS(CHANNELS("unsigned_channels", UNKNOWN), whole);
    BOUNDS(CHANNELS("signed_channels", -200), "p0 writes -2..3, p1 writes -6..7, p2 writes -9..10, "
                                              "p3 writes -31..32, p4 writes -99..100");
}

Test(compiled, masks_shifts_and_choices) {
    BOUNDS(LINE("warps", ADDRESS, ADDRESS), "p0 writes 0..128, p1 writes 0..64");
    BOUNDS(LINE("padded", ADDRESS, ADDRESS, 100), "p0 reads 0..400, p1 writes 0..2048");
}

Test(compiled, vectors_count_all_their_lanes) {
    BOUNDS(LINE("vectors", ADDRESS, ADDRESS, 100), "p0 reads 0..1600, p1 writes 0..1600");
}

Test(compiled, grid_stride_loops) {
    BOUNDS(LINE("grid_stride", ADDRESS, 100), "p0 writes 0..400");
    BOUNDS(LINE("grid_stride", ADDRESS, 1000001), "p0 writes 0..4000004");
    BOUNDS(LINE("wide_grid_stride", ADDRESS, 10000000001), "p0 writes 0..40000000004");
    BOUNDS(LINE("backwards", ADDRESS, 1001), "p0 writes 0..4004");
}

Test(compiled, a_counter_that_overflows_has_any_value) {
    BOUNDS(LINE("grid_stride", ADDRESS, INT32_MAX), "p0 writes -8589934592..8589934588");
}

Test(compiled, unrolled_loops_and_their_remainders) {
    BOUNDS(LINE("row_sums", ADDRESS, ADDRESS, 100, 3), "p0 reads 0..1200, p1 writes 0..400");
    BOUNDS(LINE("row_sums", ADDRESS, ADDRESS, 100, 64), "p0 reads 0..25600, p1 writes 0..400");
    BOUNDS(LINE("row_sums", ADDRESS, ADDRESS, 100, 1023), "p0 reads 0..409200, p1 writes 0..400");
    BOUNDS(PLANE("multiply", ADDRESS, ADDRESS, ADDRESS, 39),
           "p0 reads 0..6084, p1 reads 0..6084, p2 writes 0..6084");
}

Test(compiled, a_loop_that_memory_may_end_sooner) {
    BOUNDS(LINE("find_zero", ADDRESS, ADDRESS, 100), "p0 reads 0..400, p1 writes 0..4");
    READS_PAST(LINE("find_zero", ADDRESS, ADDRESS, 100), "p0", 4, "none");
    WRITES_PAST(LINE("find_zero", ADDRESS, ADDRESS, 100), "p1", 0,
                "thread 0,0,0 of block 0,0,0 writes 0..4");
}

Test(compiled, structs_variables_and_calls) {
    BOUNDS(LINE("in_struct", ADDRESS, 100 | INT64_C(2) << 32), "p0 writes 0..796");
    BOUNDS(LAUNCH("in_variables", .grid = {3}, .block = {32}, .constant = ADDRESS),
           "destination reads 0..8, destination writes 0..384, table reads 0..128");
    BOUNDS(LINE("through_call", ADDRESS, 100), "p0 writes 0..800");
}

Test(compiled, a_loaded_index_is_bounded_by_its_type) {
    BOUNDS(LINE("gather", ADDRESS, ADDRESS, ADDRESS),
           "p0 reads 0..2048, p1 reads -8589934592..8589934592, p2 writes 0..2048");
    BOUNDS(LINE("histogram", ADDRESS, ADDRESS), "p0 reads 0..512, p1 reads 0..1024 writes 0..1024");
}

Test(compiled, an_assert_does_not_widen_the_bounds) {
    BOUNDS(LINE("asserts", ADDRESS, ADDRESS), "p0 reads 0..2048, p1 writes 0..2048");
}

/* ---- Witnesses ---- */

Test(compiled, an_index_that_is_clamped_to_the_length_is_one_too_far) {
    launch clamped = LINE("clamped", ADDRESS);
    clamped.constant = 100;
    BOUNDS(clamped, "p0 writes 0..404, length reads 0..4");
    WRITES_PAST(clamped, "p0", 400, "thread 127,0,0 of block 3,0,0 writes 400..404");
    WRITES_PAST(clamped, "p0", 404, "none");
    READS_PAST(clamped, "p0", 400, "none");
    clamped.constant = UNKNOWN;
    WRITES_PAST(clamped, "p0", 400, "none");
}

Test(compiled, a_guard_with_too_large_a_count) {
    WRITES_PAST(LINE("axpy", ADDRESS, ADDRESS, 0, 100), "p1", 400, "none");
    WRITES_PAST(LINE("axpy", ADDRESS, ADDRESS, 0, 101), "p1", 400,
                "thread 100,0,0 of block 0,0,0 writes 400..404");
    READS_PAST(LINE("axpy", ADDRESS, ADDRESS, 0, 300), "p0", 1198,
               "thread 43,0,0 of block 2,0,0 reads 1196..1200");
    WRITES_PAST(LINE("axpy", ADDRESS, ADDRESS, 0, UNKNOWN), "p1", 400, "none");
    WRITES_PAST(LINE("strided", ADDRESS, 98, -1, 100), "p0", 400,
                "thread 99,0,0 of block 0,0,0 writes -4..0");
    READS_PAST(PLANE("stencil", ADDRESS, ADDRESS, 50, 40, 100), "p0", 15792,
               "thread 0,6,0 of block 3,4,0 reads 15792..15796");
    WRITES_PAST(LINE("through_call", ADDRESS, 100), "p0", 796,
                "thread 99,0,0 of block 0,0,0 writes 796..800");
}

Test(compiled, one_thread_of_a_billion) {
    WRITES_PAST(
        LAUNCH("one_thread", .grid = {1000000}, .block = {1000}, .args = {ADDRESS, 123456789}),
        "p0", 400, "thread 789,0,0 of block 123456,0,0 writes 493827156..493827160");
}

Test(compiled, a_loop_with_too_large_a_count) {
    WRITES_PAST(LINE("grid_stride", ADDRESS, 1000000), "p0", 4000000, "none");
    WRITES_PAST(LINE("grid_stride", ADDRESS, 1000001), "p0", 4000000,
                "thread 64,0,0 of block 0,0,0 writes 4000000..4000004");
    WRITES_PAST(LINE("wide_grid_stride", ADDRESS, 10000000301), "p0", 40000001200,
                "thread 44,0,0 of block 2,0,0 writes 40000001200..40000001204");
    READS_PAST(LINE("row_sums", ADDRESS, ADDRESS, 100, 100001), "p0", 40000400, "none");
    READS_PAST(LINE("row_sums", ADDRESS, ADDRESS, 100, 100001), "p0", 40000396,
               "thread 99,0,0 of block 0,0,0 reads 40000396..40000400");
}

Test(compiled, an_unrolled_loop_with_too_large_a_count) {
    for (int64_t n = 1; n < 3000000; n += 1 + n) {
        for (int kind = 0; kind < 2; kind++) {
            const launch unrolled =
                LINE(kind ? "unrolled_grid_stride" : "unrolled_block_stride", ADDRESS, n);
            char last[64];
            (void)snprintf(last, sizeof last, "writes %" PRId64 "..%" PRId64, 4 * n - 4, 4 * n);
            LACKS(bounds_of(unrolled), "?");
            WRITES_PAST(unrolled, "p0", 4 * n, "none");
            HOLDS(witness_of(unrolled, "p0", CW_PTX_WRITE, 4 * n - 4), last);
        }
    }
}

Test(compiled, any_write_through_a_pointer_that_is_read_only) {
    WRITES_PAST(LINE("axpy", ADDRESS, ADDRESS, 0, 100), "p1", 0,
                "thread 0,0,0 of block 0,0,0 writes 0..4");
    WRITES_PAST(LINE("axpy", ADDRESS, ADDRESS, 0, 100), "p0", 0, "none");
    WRITES_PAST(LINE("axpy", ADDRESS, ADDRESS, 0, 0), "p1", 0, "none");
    WRITES_PAST(PLANE("stencil", ADDRESS, ADDRESS, 50, 40, 100), "p1", 0,
                "thread 1,1,0 of block 0,0,0 writes 404..408");
    WRITES_PAST(LINE("histogram", ADDRESS, ADDRESS), "p1", 0,
                "thread 0,0,0 of block 0,0,0 writes ?..?");
}

Test(compiled, what_depends_on_memory_is_not_certain) {
    READS_PAST(LINE("gather", ADDRESS, ADDRESS, ADDRESS), "p1", 4, "none");
    WRITES_PAST(LINE("histogram", ADDRESS, ADDRESS), "p1", 4, "none");
    WRITES_PAST(LINE("masked", ADDRESS, ADDRESS, ADDRESS), "p1", 0, "none");
    WRITES_PAST(LINE("masked", ADDRESS, ADDRESS, ADDRESS), "p2", 2044,
                "thread 127,0,0 of block 3,0,0 writes 2044..2048");
    WRITES_PAST(LINE("asserts", ADDRESS, ADDRESS), "p1", 0, "none");
}

Test(compiled, too_little_dynamic_shared_memory) {
    const launch reduce = LINE("reduce", ADDRESS, ADDRESS);
    BOUNDS(reduce, "p0 reads 0..2048, p1 writes 0..16, shared reads 0..512 writes 0..512");
    WRITES_PAST(reduce, "shared", 0, "thread 0,0,0 of block 0,0,0 writes 0..4");
    WRITES_PAST(reduce, "shared", 128, "thread 127,0,0 of block 3,0,0 writes 508..512");
    WRITES_PAST(reduce, "shared", 512, "none");
    WRITES_PAST(LINE("axpy", ADDRESS, ADDRESS, 0, 100), "shared", 0, "none");
}

Test(compiled, grid_sync_needs_a_cooperative_launch) {
    launch syncs = LINE("two_phases", ADDRESS, 1);
    cr_assert(calls_grid_sync(syncs));
    syncs.cooperative = true;
    cr_assert_not(calls_grid_sync(syncs));
    BOUNDS(syncs, "p0 reads 0..2048 writes 0..2048");
    READS_PAST(syncs, "p0", 2044, "thread 127,0,0 of block 3,0,0 reads 2044..2048");

    cr_assert_not(calls_grid_sync(LINE("two_phases", ADDRESS, 0)));
    cr_assert_not(calls_grid_sync(LINE("two_phases", ADDRESS, UNKNOWN)));
    cr_assert_not(calls_grid_sync(LINE("syncs_if_it_can", ADDRESS)));
    cr_assert_not(calls_grid_sync(LINE("axpy", ADDRESS, ADDRESS, 0, 100)));
}
