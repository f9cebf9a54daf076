/* What PTX's instructions compute from their operands, as the instruction set's manual says. */
#ifndef CW_TESTS_ARITHMETIC_H
#define CW_TESTS_ARITHMETIC_H

#include "ptx/ir.h"

typedef struct scalar_type {
    unsigned bits; /* 1 for a predicate */
    bool is_signed;
    bool is_float; /* of 32 bits */
} scalar_type;

/* An opcode, and what its modifiers say. */
typedef struct operation {
    cw_ptx_opcode opcode;
    scalar_type type;   /* the first that it names */
    scalar_type source; /* the last */
    uint8_t orders;     /* of a comparison: it holds if less (1), equal (2) or greater (4) */
    char combiner;      /* '&', '|' or '^', for a comparison with a third operand */
    bool is_high;
    bool is_wide;
    bool is_left;
    bool saturates;
    bool sets_carry;
} operation;

/* What instructions change besides their results. */
typedef struct status_flags {
    bool carry;
    bool has_unspecified_result;
} status_flags;

scalar_type type_of(cw_ptx_modifier modifier);
operation decode_operation(const cw_ptx_statement *instruction);

/* Keeps the type's bits, and extends them to 64 as its sign says. */
uint64_t extend(uint64_t bits, scalar_type type);

/* The operands need not be extended. A setp gives its two results in bits 0 and 1. */
uint64_t compute(const operation *op, const uint64_t operands[4], status_flags *flags);

#endif
