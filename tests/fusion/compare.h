/* Runs random chains on the GPU, fused and unfused, and compares what the caller can see. */
#ifndef CW_TESTS_FUSION_COMPARE_H
#define CW_TESTS_FUSION_COMPARE_H

#include "chain.h"

typedef struct comparison {
    bool differs;
    bool failed;             /* a call on either exec returned an error */
    unsigned fused_launches; /* those that ran a fused kernel */
} comparison;

/* Generates the chain of a seed, in the scene's context. It lasts until the next call. */
const chain *prepare_chain(unsigned seed);

/* Compares the chain that was prepared last. If `reports`, a difference or a failure is described
 * on standard error, and the PTX is written to the folder $OUT if that is set. */
comparison compare_chain(bool reports);

/* The chains that are prepared from now on have modules with these flags. */
void set_module_flags(uint32_t flags);

/* Runs the chain that was prepared last, unfused, and gives a hash of the memory after each launch.
 * A failure is printed with the chain, and lets the test carry on. */
uint64_t hash_chain(void);

/* Releases what those calls hold, and closes the scene. */
void close_comparisons(void);

#endif
