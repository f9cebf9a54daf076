/* What the files that write a fused kernel share.
 *
 *     slots.c    lays out the argument
 *     threads.c  gives branches and members their ids
 *     division.c divides by known numbers
 *     paste.c    rewrites a member's body
 *     kernel.c   writes all that is around the members
 *
 * The compiler cannot tell that a word of the argument is always 0. Combining a value with such a
 * *hidden zero* is a use of it, as a store is, and gives a result that is unknown, as a load does.
 * That keeps it from contracting or evaluating float instructions in other ways than in the
 * original kernels. Each sensitive member has a hidden zero of its own, so that no two share a
 * product. */
#ifndef CW_PTX_WRITER_H
#define CW_PTX_WRITER_H

#include "ptx/fuse/fuse.h"
#include "ptx/print.h"

/* Offsets in the argument. */
typedef struct cw_ptx_member_slots {
    uint32_t start;
    uint32_t zero;
    uint32_t grid;
    uint32_t box;
    uint32_t stage;
    uint32_t variables;
    uint32_t *parameters;
} cw_ptx_member_slots;

typedef struct cw_ptx_writer {
    const cw_ptx_fusion *fusion;
    cw_ptx_fused_kernel *out;
    cw_ptx_printer text;
    cw_arena arena;

    /* The first word of the argument is the kernel's hidden zero. */
    cw_ptx_member_slots *members;
    uint32_t *preloads;
    uint32_t *constants; /* its value, which the addresses of its copies follow */
    uint32_t loop;

    bool is_in_row; /* members' slots are relative to %cw$row, since the code serves several */
    bool uses_sink; /* see paste.c, for this and the next */
    uint32_t stored_lanes;
} cw_ptx_writer;

#define CW_PTX_PRINT(writer, ...) cw_ptx_print(&(writer)->text, __VA_ARGS__)

/* What a member's offsets are added to. */
static inline const char *cw_ptx_slot_base(const cw_ptx_writer *w) {
    return w->is_in_row ? "%cw$row" : "cw$arguments";
}

static inline bool cw_ptx_has_variable_grid(const uint32_t grid[3]) {
    return !cw_ptx_volume(grid);
}

/* A lone member shares no instructions with another, and is in no new loop. */
static inline bool cw_ptx_is_isolated(const cw_ptx_writer *w, const cw_ptx_member *member) {
    return member->source->is_sensitive && (w->fusion->members.count > 1 || w->fusion->loops);
}

cw_status cw_ptx_lay_out_slots(cw_ptx_writer *w);

/* Sets %cw$thread0 to 2, %cw$block0 to 2 and %cw$rank. With several branches, %cw$index holds the
 * number of the block within this one. */
void cw_ptx_print_branch_ids(cw_ptx_writer *w, const cw_ptx_branch *branch);

/* Sets %cw$tid0 and so on, and sends the threads that the member lacks to $cw$end. */
void cw_ptx_print_member_ids(cw_ptx_writer *w, const cw_ptx_branch *branch, uint32_t index);

typedef enum cw_ptx_dividend {
    CW_PTX_SMALL_DIVIDEND, /* unsigned, and at most 2^31 */
    CW_PTX_UNSIGNED_DIVIDEND,
    CW_PTX_SIGNED_DIVIDEND
} cw_ptx_dividend;

/* Sets %cw$quotient and %cw$remainder from the register `x`. The divisor is from 1 to 2^31 - 1. */
void cw_ptx_print_division(cw_ptx_writer *w, const char *x, uint32_t divisor, cw_ptx_dividend kind);

/* Prints a scope that runs a member. */
void cw_ptx_paste(cw_ptx_writer *w, const cw_ptx_branch *branch, uint32_t index);

/* Declares the registers %cw$<name>16, 32 and 64, and fills them from %cw$scratch. */
void cw_ptx_print_zeros(cw_ptx_writer *w, const char *name);

/* No register has fewer than 16 bits. */
static inline unsigned cw_ptx_copy_bits(const cw_ptx_copy *copy) {
    return copy->size == 1 ? 16 : 8 * copy->size;
}

#endif
