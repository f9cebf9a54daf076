/* What the suite `contained` shares. Its kernels are in tests/modules/contained. */
#ifndef CW_TESTS_GPU_CONTAINED_H
#define CW_TESTS_GPU_CONTAINED_H

#include "../support/scene.h"
#include "contained/shape.h"

/* The kernels' `out` and `in` are slices of one buffer, with a gap on each side. */
enum {
    BYTES = 4 * WORDS,
    GAP = 4 * BYTES,
    OUT_START = GAP,
    IN_START = OUT_START + BYTES + GAP,
    ARENA_BYTES = IN_START + BYTES + GAP
};

typedef struct arena_contents {
    uint32_t before[GAP / 4];
    uint32_t out[WORDS];
    uint32_t between[GAP / 4];
    uint32_t in[WORDS];
    uint32_t after[GAP / 4];
} arena_contents;

extern cw_buffer *arena;
extern arena_contents initial_contents;

#define OUT cw_slice(cw_buf(arena), OUT_START, BYTES)
#define IN cw_in(cw_slice(cw_buf(arena), IN_START, BYTES))
#define ALL_THREADS .grid = {BLOCKS}, .block = {BLOCK}

/* Opens a scene that also has the arena. */
void open_arena(void);
void reset_arena(void);
arena_contents read_arena(void);

/* Loads a file of modules/contained. */
cw_module *load_contained(const char *file);
cw_module *load_uncontained(const char *file);

#define ANY_OFFSET INT64_MIN

typedef struct expected_fault {
    cw_fault_kind kind;
    int64_t offset;       /* ignored unless it is an access */
    const char *names[2]; /* that the message must hold */
    cw_node node;         /* default: 1 */
    /* Default: the thread is CULPRIT. Otherwise it is one of this many, from `first_thread`. */
    unsigned thread_count;
    unsigned first_thread;
} expected_fault;

#define OUTSIDE(at) .kind = CW_FAULT_OUT_OF_BOUNDS, .offset = (at)
#define READ_ONLY(at) .kind = CW_FAULT_READ_ONLY, .offset = (at)
#define MISALIGNED(at) .kind = CW_FAULT_MISALIGNED, .offset = (at)
#define NAMES(...) .names = {__VA_ARGS__}

/* The status must be that of such a fault in `mod`. If not, the test fails but carries on. */
void expect_fault(cw_status status, const expected_fault *wanted, const char *label);

#define LINE_TEXT(line) #line
#define PLACE(line) __FILE__ ":" LINE_TEXT(line)
#define FAULTS(call, ...) expect_fault(call, &(expected_fault){__VA_ARGS__}, PLACE(__LINE__))

/* Launches, and gives the status of the wait for that ticket. */
cw_status launch_and_wait(cw_exec *exec);

/* These also let the test carry on. The first allows `out` to hold anything but GAVE_UP. The second
 * also requires each word of `out` to be one more than that of `in`. */
void expect_rest_untouched(const char *label);
void expect_increments(const char *label);

#define REST_IS_UNTOUCHED() expect_rest_untouched(PLACE(__LINE__))
#define HOLDS_INCREMENTS() expect_increments(PLACE(__LINE__))

void expect_same_contents(const arena_contents *got, const arena_contents *wanted,
                          const char *label);

#endif
