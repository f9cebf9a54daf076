/* The allocator of a program that is linked with the wrappers of heap.c. It sees the library, the
 * tests, the demangler, libelf and Zstandard, but not the C library. So that every caller meets a
 * failure, each piece of an arena counts as an allocation, and a vector never has room to spare. */
#ifndef CW_TESTS_DRIVER_HEAP_H
#define CW_TESTS_DRIVER_HEAP_H

#include <stdbool.h>
#include <stddef.h>

/* For one thread at a time. All zeros is no trouble. */
typedef struct heap_trouble {
    size_t countdown;   /* to the allocation that fails */
    bool lasts;         /* every later one fails too */
    const char *struck; /* the first function that failed, or NULL */
    bool went_on;       /* there was an allocation after that one */
} heap_trouble;

extern heap_trouble shortage;

extern size_t live_blocks;

/* Each addition to a vector reallocates it, which shows ASan any pointer into the old block, but is
 * slow. While this is set and no allocation has failed, a block that has room stays in place. The
 * addition can still fail. */
extern bool vectors_may_stay;

/* While `on` is set, each allocation adds a hash of its call stack, as long as there is room. */
typedef struct heap_trace {
    bool on;
    size_t count;
    size_t stacks[1 << 14];
} heap_trace;

extern heap_trace allocations;

#endif
