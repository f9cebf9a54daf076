/* The numbers of a job file, and the types of its items. */
#ifndef CW_JOB_TYPES_H
#define CW_JOB_TYPES_H

#include "base/error.h"
#include "names/text.h"

/* An arena aligns only to 8. */
__extension__ typedef __int128 cw_job_integer __attribute__((aligned(8)));

typedef struct cw_job_number {
    cw_job_integer integer; /* a literal may go up to UINT64_MAX, and all else fits an int64_t */
    double real;            /* of an integer too */
    float single;           /* a literal is rounded to this directly */
    bool is_real;
    uint64_t payload; /* the fraction bits of a NaN, or 0 for the usual one */
} cw_job_number;

static inline cw_job_number cw_job_number_of_integer(cw_job_integer value) {
    return (cw_job_number){.integer = value, .real = (double)value, .single = (float)value};
}

static inline cw_job_number cw_job_number_of_real(double value) {
    return (cw_job_number){.real = value, .single = (float)value, .is_real = true};
}

/* A real counts if it has no fraction, as 1e6 does. Fails with CW_E_BAD_JOB. */
cw_status cw_job_number_to_integer(cw_job_number number, cw_job_integer *out);

typedef struct cw_job_type {
    const char *name;
    char numpy_kind; /* 'i', 'u' or 'f' */
    uint8_t size;
    uint8_t fraction_bits; /* 0 for an integer */
    uint8_t kind;          /* the cw_value_kind that carries it */
} cw_job_type;

enum { CW_JOB_TYPE_COUNT = 12 };
extern const cw_job_type cw_job_types[CW_JOB_TYPE_COUNT];

/* Both give NULL if there is none. */
const cw_job_type *cw_job_type_named(cw_text name);
const cw_job_type *cw_job_type_of_kind(unsigned kind);

/* Gives the bits of an item, which are its bytes in memory too. A float is rounded to the nearest.
 * Fails with CW_E_BAD_JOB if the number does not fit. */
cw_status cw_job_encode(const cw_job_type *type, cw_job_number number, uint64_t *out);

/* Every item is exact as a long double. */
long double cw_job_decode(const cw_job_type *type, const void *item);

typedef struct cw_job_digits {
    char text[32];
} cw_job_digits;

/* With the fewest digits that give the item again. */
cw_job_digits cw_job_print_item(const cw_job_type *type, const void *item);
cw_job_digits cw_job_print_number(cw_job_number number);

#endif
