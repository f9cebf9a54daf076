/* What a buffer starts with, or is expected to end as: the format's DATA. */
#ifndef CW_JOB_DATA_H
#define CW_JOB_DATA_H

#include "job/text/scanner.h"

typedef enum cw_job_data_kind {
    CW_DATA_LIST,
    CW_DATA_IOTA,
    CW_DATA_RANDOM,
    CW_DATA_FILE,
    CW_DATA_BUFFER
} cw_job_data_kind;

typedef struct cw_job_data {
    cw_job_data_kind kind;
    const cw_job_type *type;
    const void *list; /* it is repeated */
    uint64_t list_count;
    cw_job_number numbers[2]; /* the first and the step, or the low and the high */
    uint64_t seed;
    const char *path;
    uint64_t offset; /* of the items in the file */
    cw_job_items items;
} cw_job_data;

/* Reads the rest of the string as data of that shape, for the buffer `name`. If the shape has no
 * type, the data must be an .npy file, which gives it. A relative path starts at `directory`, which
 * is "" or ends in a slash. Another buffer must have as many items, but may have another type. */
cw_status cw_scan_data(cw_scanner *s, const char *directory, const char *name, cw_job_shape *shape,
                       cw_job_data *out);

/* The rest of the string, as such a path. */
cw_status cw_scan_path(cw_scanner *s, const char *directory, const char **out);

/* Reads numbers with commas between them into the empty list of `out`, which has their type. */
cw_status cw_scan_list(cw_scanner *s, cw_job_data *out);

/* Every byte is 0xff. */
cw_job_data cw_job_unwritten_data(const cw_job_type *type);

/* Gives some items of any data but another buffer's. */
cw_status cw_job_data_get(const cw_job_data *data, uint64_t first, size_t count, void *out);

/* The same for data that is written in the same way. */
uint64_t cw_job_data_hash(const cw_job_data *data);

/* ---- Shapes ---- */

/* Tries the names of the types, and knows those of C and NumPy. */
void cw_job_suggest_type(cw_nearest *nearest);

/* Reads TYPE[dims]. If `inputs` is not NULL, up to three dimensions may be inputs, which go there
 * and are left out of the shape. */
cw_status cw_scan_shape(cw_scanner *s, cw_job_name *inputs[3], cw_job_shape *out);

#endif
