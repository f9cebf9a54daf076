/* A libcuda.so.1 for the tests. It keeps track of objects, and does copies, fills and host nodes at
 * once, on the thread that queues them. Of kernels it runs only the few that work.c names, and it
 * runs each body of a conditional once. So it shows how the library treats a driver, and proves
 * nothing about results or order on a GPU. By its clocks, every kernel takes 1 us at 1.5 GHz.
 *
 * A capture is invalidated by what would invalidate a real one, and also by any event or copy that
 * is queued on its stream, other than with the exported functions below. It aborts if a handle is
 * not alive, if a node has outlived its memory, or if the destructor of a user object calls it.
 *
 * It is steered by the environment, which also reaches the programs that a test starts:
 *
 *     CW_FAKE_VERSION   the CUDA that it claims, such as 12040. Default: that of the headers
 *     CW_FAKE_MISSING   the name of a function that it lacks
 *     CW_FAKE_IGNORED   the name of a function that reports success and does nothing
 *     CW_FAKE_MEMORY    the bytes of device memory that it has. Default: it never runs out
 *     CW_FAKE_AUDIT     if set, it says on standard error how many objects are alive at exit
 *
 * and by the symbols below, which are for dlsym. Like the real one, it shuts down in an exit
 * handler that cuInit registers, and has no lock for a graph or an exec. */
#ifndef CW_TESTS_FAKE_H
#define CW_TESTS_FAKE_H

#include <cuda.h>
#include <cudaTypedefs.h>
#include <stdbool.h>

#define FAKE_EXPORT __attribute__((visibility("default")))

typedef struct fake_counts {
    size_t calls;
    size_t objects;      /* that are alive */
    size_t textures;     /* among those */
    size_t retains;      /* of the primary context, that are not released */
    size_t device_waits; /* calls in which a real driver waits for all work on the device */
} fake_counts;

FAKE_EXPORT extern fake_counts cw_fake_counts;

/* What a failure means for a function. */
typedef enum fake_role {
    FAKE_WORKS,     /* it does nothing when it fails */
    FAKE_WAITS,     /* likewise, but the work that it waits for has been done */
    FAKE_FREES,     /* it frees all the same, so that only an object never given back is a leak */
    FAKE_ENDS,      /* it ends the capture all the same, and gives no graph */
    FAKE_SWITCHES,  /* it is about the thread's context, which outlasts a fault in a real driver */
    FAKE_INFALLIBLE /* no caller could do anything about it */
} fake_role;

/* For one thread at a time. All zeros is no trouble. */
typedef struct fake_trouble {
    size_t countdown; /* to the call that fails */
    CUresult error;
    bool lasts;           /* every later call fails too, as after a device fault */
    bool spares_switches; /* those calls neither count nor fail */

    const char *struck; /* the first function that failed, or NULL */
    fake_role role;     /* of that function */
} fake_trouble;

FAKE_EXPORT extern fake_trouble cw_fake_trouble;

/* Frees every object, as the end of the process would. */
FAKE_EXPORT void cw_fake_reset(void);

/* It also exports cuMemcpyAsync, cuMemAllocAsync and cuMemFreeAsync, for the callbacks of capture
 * nodes. They take only a stream that is being captured, and are spared any trouble. */

#endif
