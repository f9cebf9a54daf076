/* The provenance of a value: the origins from which it may have been computed in a way that leaves
 * it an address. PTX has no pointer type, so this is kept for integers too, and for the pieces of a
 * value that has been taken apart.
 *
 * The upper half of an address says which allocation it is in. A value that has lost that half is
 * an integer, and so is a product, unless it undoes a division. An integer that is computed from a
 * difference of addresses remembers them, since a + (b - a) * is_odd may be in either. */
#ifndef CW_PTX_PROVENANCE_H
#define CW_PTX_PROVENANCE_H

#include "base/arena.h"
#include "base/map.h"

/* The origins that have no name. The caller numbers its own after them. */
enum { CW_ORIGIN_LOADED, CW_ORIGIN_COMPUTED, CW_FIRST_NAMED_ORIGIN };

enum { CW_ANY_OFFSET = INT32_MIN };

/* The shifts that are not a number of bits. */
enum {
    CW_SHIFT_DIVIDED = 100, /* a product may be the address again, rounded down */
    CW_SHIFT_ANY_PIECE      /* some of its bytes, taken at a computed offset */
};

/* A term's part in the sum that it came from. It has several if it came along several paths. */
enum {
    CW_ROLE_ONLY = 1 << 0,       /* nothing else in the sum can be an address */
    CW_ROLE_FIRST = 1 << 1,      /* it is the leftmost of several named origins */
    CW_ROLE_LATER = 1 << 2,      /* it is one of the others */
    CW_ROLE_OR_UNNAMED = 1 << 3, /* it is the leftmost, and the sum has an unnamed origin too */
    CW_ROLE_SUBTRACTED = 1 << 4,
    CW_ROLES_ADDED = CW_ROLE_SUBTRACTED - 1
};

typedef struct cw_term {
    uint32_t origin;
    int32_t offset; /* in bytes from the origin, or CW_ANY_OFFSET */
    int16_t shift;  /* how far the origin's bits have moved to the left */
    uint16_t roles;
} cw_term;

enum {
    CW_MAY_BE_INTEGER = 1 << 0, /* on some path it has no origin, so it may lead anywhere */
    CW_MAY_BE_OFFSET = 1 << 1,  /* on some path it is a literal or a difference, such as NULL */
    CW_IS_UNPROVEN = 1 << 2,    /* nothing, such as a cvta, shows that its terms are addresses */
    CW_IS_CONSTANT = 1 << 3
};

/* Equal ones have the same address, and none ever changes. */
typedef struct cw_provenance_data {
    uint64_t constant;
    uint32_t flags;
    uint32_t count;
    const cw_term *terms; /* sorted by origin, shift and offset */

    /* NULL, or the terms of the differences that went into it as integers. */
    const struct cw_provenance_data *differences;
} cw_provenance_data;

/* NULL stands for a value that nothing has been assigned to yet. Only a join accepts it. */
typedef const cw_provenance_data *cw_provenance;

extern const cw_provenance_data cw_any_integer;
extern const cw_provenance_data cw_any_offset;

/* Owns provenances. All zeros is an empty one. After a failure, results mean nothing. */
typedef struct cw_provenance_pool {
    cw_map by_content;
    cw_arena arena;
    uint64_t steps;   /* a measure of the time and memory that have been spent */
    cw_status status; /* CW_E_LIMIT if a value had too many terms */
} cw_provenance_pool;

void cw_provenance_pool_free(cw_provenance_pool *pool);

/* Whether the value may be an address in the term's origin. */
static inline bool cw_term_is_address(cw_term term) {
    return !term.shift && term.roles & CW_ROLES_ADDED;
}

static inline bool cw_provenance_is_constant(cw_provenance x) {
    return x->flags & CW_IS_CONSTANT;
}

bool cw_provenance_has_address(cw_provenance x);

/* Only named origins count. */
bool cw_provenance_share_origin(cw_provenance_pool *pool, cw_provenance x, cw_provenance y);

cw_provenance cw_provenance_of_constant(cw_provenance_pool *pool, uint64_t bits);
cw_provenance cw_provenance_of_address(cw_provenance_pool *pool, uint32_t origin, int32_t offset);

/* A word that may or may not be an address. */
cw_provenance cw_provenance_of_word(cw_provenance_pool *pool, uint32_t origin);

/* One value or the other. */
cw_provenance cw_provenance_join(cw_provenance_pool *pool, cw_provenance x, cw_provenance y);

/* The value is known to be an address. */
cw_provenance cw_provenance_prove(cw_provenance_pool *pool, cw_provenance x);

/* Some of its lower bits have changed, so that a constant or an offset no longer holds. */
cw_provenance cw_provenance_blur(cw_provenance_pool *pool, cw_provenance x);

cw_provenance cw_provenance_add_bytes(cw_provenance_pool *pool, cw_provenance x, uint64_t bytes);
cw_provenance cw_provenance_add(cw_provenance_pool *pool, cw_provenance x, cw_provenance y);
cw_provenance cw_provenance_negate(cw_provenance_pool *pool, cw_provenance x);
cw_provenance cw_provenance_multiply(cw_provenance_pool *pool, cw_provenance x, cw_provenance y);
cw_provenance cw_provenance_divide(cw_provenance_pool *pool, cw_provenance x);
cw_provenance cw_provenance_and(cw_provenance_pool *pool, cw_provenance x, cw_provenance y);
cw_provenance cw_provenance_or(cw_provenance_pool *pool, cw_provenance x, cw_provenance y);
cw_provenance cw_provenance_xor(cw_provenance_pool *pool, cw_provenance x, cw_provenance y);

typedef enum cw_ptx_input_role {
    CW_INPUT_ADDED,
    CW_INPUT_SUBTRACTED,
    CW_INPUT_OTHER
} cw_ptx_input_role;

/* `result` was computed from `x`, and gets the differences in it. */
cw_provenance cw_provenance_inherit(cw_provenance_pool *pool, cw_provenance result, cw_provenance x,
                                    cw_ptx_input_role use);

/* Some of its bytes, from a place that is not known. */
cw_provenance cw_provenance_any_piece(cw_provenance_pool *pool, cw_provenance x);

/* Takes `count` bits from bit `from` on, and puts them at bit `to` of a value of zeros. This is
 * every shift, truncation, packing and unpacking. The bits must be within 64 at both ends. */
cw_provenance cw_provenance_move_bits(cw_provenance_pool *pool, cw_provenance x, unsigned from,
                                      unsigned count, unsigned to);

#endif
