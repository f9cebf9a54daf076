/* Random kernels in which one known thread makes one known mistake.
 *
 * Each takes `out` and `in`, which have a word for every thread, and a 64-bit integer. If that is
 * 0, the kernel is right. If it is the kernel's `trigger`, the mistake is made. */
#ifndef CW_TESTS_GPU_CONTAINED_GENERATOR_H
#define CW_TESTS_GPU_CONTAINED_GENERATOR_H

#include <cuwright.h>

enum {
    MAX_THREADS = 512, /* in a kernel's grid */
    MAX_OVERRUN = 512  /* how far outside `out` or `in` a near miss is, in bytes */
};

typedef enum mistake_kind {
    BAD_INDEX, /* of `out` or `in` */
    WILD_POINTER,
    NULL_POINTER,
    MISALIGNMENT,
    SHARED_OVERRUN,
    LOCAL_OVERRUN,
    VARIABLE_OVERRUN,
    WRITE_TO_INPUT,
    TRAP,
    DEEP_RECURSION,
    MISTAKE_KINDS
} mistake_kind;

typedef enum memory_kind {
    IN_OUTPUT,
    IN_INPUT,
    IN_STATIC_SHARED,
    IN_DYNAMIC_SHARED,
    IN_LOCAL,
    IN_VARIABLE,
    IN_CONSTANT
} memory_kind;

typedef enum access_kind { LOAD, STORE, ATOMIC_ADD } access_kind;

typedef struct faulty_kernel {
    unsigned seed;
    char name[16];
    uint32_t grid[3];
    uint32_t block[3];
    uint32_t block_threads;
    uint32_t threads; /* a multiple of 4 */
    uint32_t shared_bytes;

    mistake_kind mistake;
    uint32_t culprit; /* its index in the whole grid */
    int64_t trigger;
    bool is_in_function;
    unsigned passes; /* of a loop around the mistake, or 0 if there is none */
    unsigned bad_pass;

    /* The access that goes wrong. A kernel that traps or recurses makes it too, rightly. */
    memory_kind memory;
    access_kind access;
    unsigned width;
    bool is_generic;

    /* What must be reported. */
    cw_fault_kind kind;
    uint32_t culprit_block[3];
    uint32_t culprit_thread[3];
    bool has_offset; /* an address of unknown origin that is far from everything has none */
    int64_t offset;
} faulty_kernel;

faulty_kernel generate_faulty_kernel(unsigned seed);

/* The caller frees each text. The first is a module's PTX, and the second one kernel's part. */
char *write_faulty_module(const faulty_kernel *kernels, size_t count);
char *write_faulty_kernel(const faulty_kernel *kernel);

#endif
