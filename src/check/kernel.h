/* What the checks of one kernel node share. Each mistake but one is reported only with a witness: a
 * thread that makes it.
 *
 * Searching is slow, and most launches ask what an earlier one asked. So the checks run twice. The
 * first time they only hash their questions, and a function remembers the hashes that found
 * nothing. */
#ifndef CW_CHECK_KERNEL_H
#define CW_CHECK_KERNEL_H

#include "check/pass.h"

/* CUDA pads every allocation to a multiple of this. */
enum { CW_ALLOCATION_PADDING = 256 };

#define CW_NO_OFFSETS ((cw_ptx_offsets){0, 0})

typedef struct cw_kernel_check {
    cw_check_pass *pass;
    const cw_analysis *analysis;
    const cw_launch_values *values;
    bool is_trusted; /* the PTX may fail a call */

    const cw_ptx_bounds *bounds; /* NULL while it only hashes */
    uint64_t hash;
    size_t question_count;
    bool was_slow;
    bool must_ask_again; /* something was found, or was left to the launch */
} cw_kernel_check;

static inline const cw_ptx_base *cw_checked_base(const cw_kernel_check *k, size_t index) {
    return &k->analysis->summary.bases.items[index];
}

/* ---- search.c ---- */

/* Runs `checks` to hash their questions, and again to search unless the hash is known to pass. */
cw_status cw_run_kernel_checks(cw_kernel_check *k, cw_status (*checks)(cw_kernel_check *k));

/* Whether to search now. */
bool cw_ask(cw_kernel_check *k, cw_mistake mistake, uint8_t access, cw_ptx_offsets allowed);

/* Added to an access: the thread need make it only if device memory holds the right values. */
enum { CW_POSSIBLY = 0x80 };

/* The mistake's index is that of the base, and `access` is either a read or a write. */
cw_status cw_find_access(cw_kernel_check *k, cw_mistake mistake, uint8_t access,
                         cw_ptx_offsets allowed, cw_ptx_witness *out);

/* Writes are looked for first. Libraries load the whole word that holds the last byte on purpose,
 * so a read that starts inside and ends before `padded_end` is let through. */
cw_status cw_find_outside(cw_kernel_check *k, cw_mistake mistake, cw_ptx_offsets allowed,
                          int64_t padded_end, cw_ptx_witness *out);

/* ---- witnesses.c: words for the messages ---- */

bool cw_witness_is_bounded(const cw_ptx_witness *witness);
const char *cw_witness_verb(const cw_ptx_witness *witness);
cw_label cw_label_thread(const cw_ptx_witness *witness);

/* "4 bytes past the end of", for memory that starts at offset `begin`. */
cw_label cw_label_distance(const cw_ptx_witness *witness, int64_t begin, uint64_t size);

/* ---- memory.c: what a thread does through each base ---- */

cw_status cw_check_memory(cw_kernel_check *k);

/* ---- unwritten.c: constants that are read before they have a value ---- */

cw_status cw_check_unwritten(cw_kernel_check *k, size_t index, cw_variable *variable);

#endif
