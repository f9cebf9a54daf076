/* Which thread of a launch touches which bytes. A pattern gives the address of one instruction as a
 * function of the thread's ids, and says which threads execute it. */
#ifndef CW_PTX_PATTERNS_H
#define CW_PTX_PATTERNS_H

#include "ptx/bounds/bounds.h"

/* A thread's *coordinate* on an axis is blockIdx * blockDim + threadIdx. Its *rank* counts through
 * the threads of a block and then through the blocks, each with x running fastest. */
typedef struct cw_ptx_thread_set {
    uint64_t coordinates[3]; /* each thread of the set has lower ones than these */
    uint64_t rank;           /* and a lower rank */

    /* 1 + an input of the slice whose value is not known, and which its x is also below; or 0. */
    uint32_t unknown_limit;
    bool limit_is_signed;

    bool is_exact; /* every thread within those limits is in the set */
} cw_ptx_thread_set;

/* Each time that a thread executes the instruction, its offset from the base is
 *
 *     first + sum of (coefficient * id) + row_gap * (rank / row_length) + step * k
 *
 * for some k from 0 to `step_count`. That last term stands for whatever else the address depends
 * on, such as a loop's counter or loaded data. */
typedef struct cw_ptx_pattern {
    int64_t first;
    int64_t of_thread[3];
    int64_t of_block[3];
    int64_t row_gap;
    uint64_t row_length; /* 0 if there is no such term */
    uint64_t step;
    uint64_t step_count;

    cw_ptx_offsets offsets;    /* of all the bytes */
    cw_ptx_thread_set threads; /* that execute it */
    uint32_t statement;        /* in the kernel's body */
    uint32_t base; /* of the summary; an instruction has a pattern for each that it may use */
    uint32_t size;
    uint8_t access;
    bool has_other_bases;
} cw_ptx_pattern;

/* A branch that every thread takes, or that none does. */
typedef struct cw_ptx_decided_branch {
    uint32_t statement;
    uint32_t is_taken;
} cw_ptx_decided_branch;

/* All zeros is an empty one. */
typedef struct cw_ptx_patterns {
    CW_VEC(cw_ptx_pattern) list;
    CW_VEC(cw_ptx_decided_branch) decided;
    bool is_incomplete;  /* some access has no pattern, and so may touch anything */
    uint64_t iterations; /* the most that one thread may make, over all loops; it saturates */
} cw_ptx_patterns;

enum {
    /* The patterns are functions of the block's ids alone, and their thread sets say nothing. */
    CW_PTX_BY_BLOCK = 1,
    /* They also hold for any grid that is smaller than the launch's. */
    CW_PTX_GRID_MAY_BE_SMALLER = 2
};

/* For a kernel that calls no function. Fails only if memory runs out. Free `*out` in every case. */
cw_status cw_ptx_find_patterns(const cw_ptx_slice *slice, const cw_ptx_launch *launch,
                               unsigned flags, cw_ptx_patterns *out);
void cw_ptx_patterns_free(cw_ptx_patterns *patterns);

/* Takes a pattern that holds for a range of launches of one dimension, and gives it for one of
 * them, whose values must include any unknown limit. False if no thread executes it there. That is
 * much faster than finding the pattern again, but may say less. */
bool cw_ptx_narrow_pattern(const cw_ptx_slice *slice, const cw_ptx_launch *launch,
                           cw_ptx_pattern *pattern);

#endif
