/* What a job file declares. All its names share one space. */
#ifndef CW_JOB_NAMES_H
#define CW_JOB_NAMES_H

#include "base/map.h"
#include "job/text/place.h"
#include "job/text/types.h"

/* Each is one bit, so that they can be combined. */
typedef enum cw_job_kind {
    CW_JOB_PARAM = 1,
    CW_JOB_MODULE = 2,
    CW_JOB_BUFFER = 4,
    CW_JOB_INPUT = 8,
    CW_JOB_SCRATCH = 16,
    CW_JOB_TEXTURE = 32,
    CW_JOB_ALLOCATION = 64,
    CW_JOB_EVENT = 128
} cw_job_kind;

typedef struct cw_job_shape {
    const cw_job_type *type; /* NULL if it is not known, and then the items are bytes */
    uint64_t count;          /* of items; 0 if inputs decide it */
    const uint64_t *sizes;
    size_t rank;
} cw_job_shape;

typedef struct cw_job_name {
    const char *name;
    cw_job_kind kind;
    void *object;         /* a module, a buffer or an event, which it holds */
    cw_job_number number; /* of a param */
    cw_job_shape shape;   /* of memory; of a scalar input, just the type */

    cw_value value;   /* for nodes */
    cw_value initial; /* of an input, here or in a body that it is bound into */
    uint32_t scope;   /* the number of the graph that made `value`, or 0 if any takes it */

    /* Of a buffer. */
    uint64_t fingerprint; /* of its declaration and data; 0 if it must not be shared */
    uint8_t access;       /* CW_ACCESS_READ and CW_ACCESS_WRITE, by the graph */
} cw_job_name;

/* All zeros is an empty one. */
typedef struct cw_job_names {
    CW_VEC(cw_job_name *) list;
    cw_map indices;
    cw_arena arena;
} cw_job_names;

/* Fails with CW_E_BAD_JOB if the name is empty or taken. */
cw_status cw_job_declare(cw_job_names *names, const char *name, cw_job_kind kind,
                         cw_job_name **out);

/* NULL if it is not declared. */
cw_job_name *cw_job_look_up(const cw_job_names *names, cw_text name);

/* Fails with CW_E_NOT_FOUND unless it is one of these kinds. `noun` names those, as in "a buffer",
 * and `others` is NULL or a list of further words to suggest. */
cw_status cw_job_find(const cw_job_names *names, cw_text name, unsigned kinds, const char *noun,
                      const char *const *others, cw_job_name **out);

void cw_job_names_free(cw_job_names *names);

#endif
