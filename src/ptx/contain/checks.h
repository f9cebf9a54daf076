/* What the parts that check accesses share.
 *
 * The compiler moves no load ahead of a branch, so a branch for each access would make each wait
 * for the one before. Instead, all the addresses of a straight run of code that do not depend on
 * its loads are computed early, and tested with one branch. Those are a *batch*. Only after that
 * branch is it worked out which one failed. */
#ifndef CW_PTX_CONTAIN_CHECKS_H
#define CW_PTX_CONTAIN_CHECKS_H

#include "ptx/contain/writer.h"

/* ---- targets.c ---- */

/* What an address is compared with. */
typedef struct cw_ptx_compared {
    enum {
        CW_PTX_AGAINST_NOTHING,
        CW_PTX_AGAINST_POINTER,
        CW_PTX_AGAINST_VARIABLE,
        CW_PTX_AGAINST_ANY_REGION
    } kind;
    cw_ptx_origin origin;
    const cw_ptx_variable *variable;
    size_t index;           /* among the pointers, or the cached regions */
    bool offset_is_aligned; /* so the address is, if the pointer or the variable is */
} cw_ptx_compared;

/* As cw_ptx_list_accesses, but a call of printf or through a pointer counts as one. */
size_t cw_ptx_list_checked(cw_ptx_checker *c, const cw_ptx_statement *each,
                           cw_ptx_checked_access *out);

cw_ptx_compared cw_ptx_find_target(cw_ptx_checker *c, const cw_ptx_statement *each,
                                   const cw_ptx_checked_access *access);

/* Gives the index of the cached region for an ANY_REGION target, which it may add. */
size_t cw_ptx_find_cached_region(cw_ptx_checker *c, uint32_t needs, uint32_t root);

static inline bool cw_ptx_is_kernel_parameter(const cw_ptx_checker *c, const cw_ptx_operand *name) {
    return c->body.function->is_kernel && name->kind == CW_PTX_VARIABLE &&
           name->index < c->body.param_count;
}

static inline uint32_t cw_ptx_permits_at(const cw_ptx_checker *c, const cw_ptx_variable *variable) {
    return cw_ptx_permits_of_variable(variable, cw_ptx_space_of_address(c, variable));
}

/* ---- batches.c ---- */

enum { CW_PTX_BATCH_CHECKS = 32, CW_PTX_BATCH_ACCESSES = 512 };

/* An index of 32 bits, times a power of two. */
typedef struct cw_ptx_scaled_index {
    cw_ptx_added value; /* empty if there is none */
    uint8_t shift;
    bool is_signed;
    bool is_added; /* to a kernel's pointer */
} cw_ptx_scaled_index;

/* Accesses that differ only in a literal offset. */
typedef struct cw_ptx_check {
    cw_ptx_checked_access access; /* the first */
    cw_ptx_compared target;
    uint32_t statement;
    int64_t lowest, highest; /* of the offsets */

    cw_ptx_added address; /* with the lowest offset, in 64 bits */
    cw_ptx_added span;    /* from there to the end of the highest access */
    cw_ptx_added applies; /* empty if it always does */
    cw_ptx_added length_bits;
    cw_ptx_scaled_index index; /* if there is one, it is tested in place of the address */
} cw_ptx_check;

typedef struct cw_ptx_batch_member {
    uint32_t check;
    uint32_t statement;
    int64_t offset;
} cw_ptx_batch_member;

typedef struct cw_ptx_batches {
    bool *is_checked; /* for each statement */
    bool *is_copied;
    struct cw_ptx_register_state *registers;
    uint32_t batch;
    cw_ptx_check checks[CW_PTX_BATCH_CHECKS + CW_PTX_MOST_ACCESSES];
    size_t check_count;
    cw_ptx_batch_member members[CW_PTX_BATCH_ACCESSES + CW_PTX_MOST_ACCESSES];
    size_t member_count;
} cw_ptx_batches;

/* Gathers the batch that starts at a statement, and writes the code that computes its addresses. */
void cw_ptx_put_batch(cw_ptx_checker *c, uint32_t first);

/* The hardware takes only 32 bits of an address in these spaces. */
static inline bool cw_ptx_has_short_addresses(cw_ptx_space space) {
    return space != CW_PTX_GENERIC && space != CW_PTX_GLOBAL;
}

static inline int64_t cw_ptx_lowest_offset(const cw_ptx_check *each) {
    return (int64_t)(each->access.address->value + (uint64_t)each->lowest);
}

#endif
