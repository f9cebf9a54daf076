/* The memory that kernels reach although no operand names it: through addresses in structs, 64-bit
 * integers and variables. It depends on values, so an exec looks again when those change. Nothing
 * is recognised for a kernel that has `.uses`. Hold CW_LOCK_CODE. */
#ifndef CW_GRAPH_RECOGNIZE_H
#define CW_GRAPH_RECOGNIZE_H

#include "graph/watch.h"

/* A kernel that may follow more pointers in variables than this counts as following a table. */
enum { CW_MAX_FOLLOWED_POINTERS = 64 };

/* All zeros is one that has found nothing. */
struct cw_recognition {
    /* cw_node_accesses lists these. It binds those that have `given`. */
    cw_access_list entries;
    CW_VEC(size_t) ends; /* node n has entries ends[n - 1] up to ends[n]; it may end early */
    bool has_unidentified;

    CW_VEC(void *) held; /* the cw_objects that the entries point into */
    cw_watch watch;
};

/* `*out` starts as zeros, and is to be freed even after a failure. The program's own recognition is
 * not used. */
cw_status cw_recognize(const cw_program *program, cw_recognition *out);

/* Leaves it all zeros. */
void cw_recognition_free(cw_recognition *recognition);

bool cw_recognition_equal(const cw_recognition *a, const cw_recognition *b);

/* Whether the node reaches unidentified memory. `recognition` may be NULL. */
bool cw_recognition_is_unidentified(const cw_recognition *recognition, cw_node id);

/* Whether the same kernels may write __constant__ memory through what was recognised. */
bool cw_recognition_same_constant_writers(const cw_recognition *a, const cw_recognition *b);

/* A program with what is recognised for it at this moment. It borrows all else, and cannot move. */
typedef struct cw_recognized_program {
    cw_program program;
    cw_recognition recognition;
} cw_recognized_program;

/* Free `out->recognition` even after a failure. */
cw_status cw_recognize_now(const cw_program *program, cw_recognized_program *out);

#endif
