/* The pieces of PTX that generated kernels are made of.
 *
 * In an idiom's text, <a|b> is one of the alternatives. A '$' and a letter is a placeholder, which
 * means the same throughout the idiom. A digit after the letter makes another of the same kind.
 *
 *     $=               the register that takes the idiom's result
 *     $i $n $d $s      values of the kinds below, which other idioms compute first
 *     $w $p $a $c
 *     $m $M            an integer and a pointer that may be overwritten
 *     $I $W $P $A      new registers of those kinds, which nested statements may read
 *     $h $r $x $f $q   scratch registers: 16, 32 and 64 bits, a float and a predicate
 *     $k $K            a small constant, and one near a power of two
 *     $t $T            "s" or "u"; these take no digit
 *     $o $g            a comparison, and ".global" or nothing
 *     $L               a new name, for a label or a variable
 *     $S               nested statements
 *     $F               a new function of a pointer, an integer and a count
 *     $|               a '|' that does not separate alternatives
 */
#ifndef CW_TESTS_IDIOMS_H
#define CW_TESTS_IDIOMS_H

#include <stddef.h>

typedef enum idiom_kind {
    INTEGER,   /* i: any 32 bits */
    COUNT,     /* n: small and not negative, so it can bound a loop */
    DIVISOR,   /* d: small and positive */
    STRIDE,    /* s: 32 bits, small, and of either sign */
    WIDE,      /* w: a 64-bit index */
    POINTER,   /* p: into writable global memory, aligned to 16 */
    ADDRESS,   /* a: likewise, aligned to 4 */
    CONDITION, /* c */
    STATEMENT,
    IDIOM_KINDS
} idiom_kind;

enum { IS_LOOP = 1, IS_CPU_ONLY = 2 };

typedef struct idiom {
    idiom_kind kind;
    unsigned weight; /* among those of its kind */
    unsigned flags;
    const char *text;
} idiom;

extern const idiom idioms[];
extern const size_t idiom_count;

/* A declaration at module scope, which a kernel gets if it mentions the name. */
typedef struct declaration {
    const char *name;
    const char *text;
} declaration;

/* Each mentions only those before it. */
extern const declaration declarations[];
extern const size_t declaration_count;

#endif
