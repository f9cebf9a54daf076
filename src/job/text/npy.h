/* NumPy's .npy files. */
#ifndef CW_JOB_NPY_H
#define CW_JOB_NPY_H

#include "image/reader.h"
#include "job/text/names.h"

#include <stdio.h>

enum { CW_JOB_MAX_RANK = 64 };

typedef struct cw_npy_header {
    size_t size;        /* in bytes; 0 if the file is not of this format */
    cw_job_shape shape; /* its type is NULL for two raw bytes, as NumPy saves a bfloat16 */
    size_t item_size;
} cw_npy_header;

/* Fails with CW_E_BAD_JOB, naming the cause, unless the rest of the file is just the items, which
 * are numbers, little-endian and in C order. */
cw_status cw_npy_read_header(const cw_reader *reader, cw_arena *arena, cw_npy_header *out);

/* NumPy has no bf16, so that becomes uint16. */
void cw_npy_write_header(const cw_job_shape *shape, FILE *file);

#endif
