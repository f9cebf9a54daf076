/* Seeded random kernels, and an evaluator that shows which bytes they touch. It shares only the
 * parser with the analyses that it checks.
 *
 *     idioms.c      the pieces of PTX that kernels are made of
 *     generate.c    puts them together; logging.c makes a kernel log its addresses
 *     launch.c      draws a launch, and says what memory holds
 *     evaluate.c    runs a thread; arithmetic.c computes its instructions' results
 *     compare.c     compares what threads did with the summary, the bounds and the witnesses
 *     kernels.c     the tests that need no GPU
 *     gpu.c         compares the evaluator and the analyses with the device
 */
#ifndef CW_TESTS_SOUNDNESS_H
#define CW_TESTS_SOUNDNESS_H

#include "../support/support.h"
#include "ptx/bounds/bounds.h"

#include <stdio.h>

/* ---- Kernels ---- */

/* Each has one entry, "kernel", and one statement on each line. The first instruction of each
 * idiom has the idiom's index in a comment. */
typedef struct test_kernel {
    unsigned seed;
    char *ptx;           /* the caller frees it */
    unsigned loop_depth; /* of the most deeply nested loop */
    bool is_cpu_only;    /* it may trap, crash ptxas, or log other addresses than the evaluator */
} test_kernel;

test_kernel generate_kernel(unsigned seed);

/* An entry of the log that add_logging gives a kernel. */
typedef struct logged_access {
    uint64_t address;
    uint64_t line;
} logged_access;

enum { LOG_CAPACITY = 1 << 15 };

/* Returns a module that also appends each access of global memory to its variable "log_entries",
 * and counts them in "log_count". The caller frees it. */
char *add_logging(const char *ptx);

enum { MOST_FAILURES = 4 }; /* of seeds, after which a test stops */

/* ---- Launches ---- */

typedef enum allocation {
    /* What parameters and constants point to. */
    BUFFER_0,
    BUFFER_1,
    BUFFER_2,
    OPTIONAL_BUFFER, /* its pointer may be null */
    INDEX_BUFFER,    /* no kernel writes it */
    POINTER_TABLE,   /* likewise; it points into the two hidden buffers */
    FIELD_BUFFER_0,
    FIELD_BUFFER_1,
    FIELD_BUFFER_2,
    SLOT_BUFFER_0,
    SLOT_BUFFER_1,
    SLOT_BUFFER_2,
    /* What only global memory points to. */
    HIDDEN_BUFFER_0,
    HIDDEN_BUFFER_1,
    /* Variables. */
    G_DATA,
    G_OTHER,
    G_INDICES,
    G_POINTER,
    C_POINTERS,
    C_STRUCT,
    C_INTS,
    DYNAMIC_SHARED,
    /* What the analyses do not report. */
    STATIC_SHARED,
    PARAMETERS,
    LOCAL_MEMORY,
    ALLOCATIONS,

    FIRST_VARIABLE = G_DATA,
    FIRST_CONSTANT = C_POINTERS
} allocation;

typedef struct test_variable {
    const char *name;
    uint32_t size;
} test_variable;

/* The name is NULL for an allocation that is not a variable. */
extern const test_variable test_variables[ALLOCATIONS];

/* Returns ALLOCATIONS if there is none. */
allocation find_test_variable(const char *name, size_t length);

/* What the host sets: every kernel's parameters, in order, and then the __constant__ variables. */
typedef enum argument {
    K_P0,
    K_P1,
    K_P2,
    K_END, /* a multiple of 16 bytes after K_P0 */
    K_OPTIONAL,
    K_INDICES,
    K_TABLE,
    K_N0,
    K_N1,
    K_DIVISOR,
    K_STRIDE,
    K_ANY,
    K_BYTE,
    K_SHORT,
    K_WIDE,
    K_BYTES,
    K_STRUCT,
    ARG_C_POINTERS,
    ARG_C_STRUCT,
    ARG_C_INTS,
    ARGUMENTS,

    PARAM_COUNT = ARG_C_POINTERS
} argument;

enum { ARGUMENT_BYTES = 48, DYNAMIC_SHARED_BYTES = 8192 };

extern const test_variable test_params[PARAM_COUNT];

static inline argument argument_of_constant(allocation variable) {
    return (argument)(PARAM_COUNT + (variable - FIRST_CONSTANT));
}

/* A word of an argument that holds a pointer. */
typedef struct pointer_word {
    argument in;
    uint32_t offset;
    allocation target;
} pointer_word;

enum { POINTER_WORDS = 13 };
extern const pointer_word pointer_words[POINTER_WORDS];

typedef struct test_launch {
    uint32_t grid[3];
    uint32_t block[3];
    uint64_t addresses[ALLOCATIONS];
    uint8_t arguments[ARGUMENTS][ARGUMENT_BYTES];
} test_launch;

/* Each `variant` gives other values. The allocations are so far apart that every address that a
 * kernel computes shows which one it came from. */
test_launch draw_launch(const test_kernel *kernel, unsigned variant);

/* Gives the allocations new addresses, and updates the pointers to them. */
void move_allocations(test_launch *launch, const uint64_t addresses[ALLOCATIONS]);

uint64_t read_argument(const test_launch *launch, argument in, uint32_t offset, uint32_t size);

/* For a launch that has not been moved. Returns ALLOCATIONS if the address is near none. */
allocation allocation_at(const test_launch *launch, uint64_t address);

/* What memory holds where it holds no argument and no pointer. */
typedef enum contents { SMALL_NUMBERS, ANY_NUMBERS, ALL_ZEROS, ALL_ONES, CONTENTS } contents;

/* `offset` is a multiple of 4. */
uint32_t initial_word(const test_launch *launch, contents fill, allocation in, int64_t offset);

/* ---- The evaluator ---- */

typedef struct touch {
    int64_t offset;
    uint32_t line;
    uint8_t size;
    uint8_t in; /* an allocation before STATIC_SHARED */
    uint8_t access;
} touch;

/* What some threads did. All zeros is an empty one. */
typedef struct trace {
    CW_VEC(touch) touches;
    uint32_t escaped; /* a bit for each allocation whose address was stored in global memory */
    /* A thread divided by zero, or made a misaligned access. */
    bool is_unsafe;
    /* A thread was stopped: it read an undefined register, used an address that is near no
     * allocation, or ran for too long. */
    bool is_cut_short;
} trace;

typedef struct evaluator evaluator;

/* The module must outlive it. Returns NULL if a body is malformed. */
evaluator *evaluator_create(const cw_ptx_module *module);
void evaluator_free(evaluator *e);

/* Appends to `*out`. The thread sees its own stores, and none of another thread. */
void run_thread(evaluator *e, const test_launch *launch, contents fill, const uint32_t block[3],
                const uint32_t thread[3], trace *out);

/* Runs every thread and returns true, or runs a sample of a large or a long launch. */
bool run_launch(evaluator *e, const test_launch *launch, contents fill, trace *out);

/* Whether any thread so far has come to the instruction on a line. */
bool has_reached_line(const evaluator *e, uint32_t line);

/* ---- Comparisons ---- */

/* A kernel, with all that is made from it. */
typedef struct subject {
    const test_kernel *kernel;
    cw_ptx_module module;
    const cw_ptx_module *modules[1];
    cw_ptx_kernel entry;
    evaluator *evaluator;
    cw_ptx_summary summary;
    cw_ptx_slice *slice;
    char fault[512];        /* the first disagreement, which starts with its kind and a colon */
    uint32_t hidden_inputs; /* a bit for each input that was given as unknown then */
    bool was_cut_short;
} subject;

/* Records a fault, and yields false. */
#define FAULT(s, ...) ((void)snprintf((s)->fault, sizeof(s)->fault, __VA_ARGS__), false)

/* Returns false if the PTX is malformed. Close it in every case. */
bool open_subject(subject *s, const test_kernel *kernel);
void close_subject(subject *s);

/* How often the comparisons had something to compare. */
typedef struct tally {
    unsigned launches;
    unsigned cut_short;
    unsigned identified; /* launches with no unidentified memory */
    unsigned touched;    /* allocations that those read, and that they write */
    unsigned bounded;    /* of those, on both sides */
    unsigned exact;      /* of those, where threads touch the first byte and the last */
    unsigned witnesses;
    unsigned escapes;
} tally;

/* The summary and the bounds must allow all that the trace holds. */
bool check_trace(subject *s, const test_launch *launch, const trace *seen, tally *counts);

/* Runs a launch under each of the contents, and checks its trace and its witnesses. Then it checks
 * them again with some inputs unknown. */
bool check_launch(subject *s, unsigned variant, tally *counts);

/* Shows it with the seed, the bases, the inputs' values and the PTX. */
void print_fault(const subject *s, const test_launch *launch);

#endif
