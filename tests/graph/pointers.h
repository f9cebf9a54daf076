/* Small PTX kernels that each reach memory in one way, for the tests of what is inferred. */
#ifndef CW_TESTS_GRAPH_POINTERS_H
#define CW_TESTS_GRAPH_POINTERS_H

#include "../support/scene.h"

#define KERNEL(name, params, body)                                                       \
    ".visible .entry " name "(" params ") { .reg .b64 %a, %b; .reg .b32 %x, %y, %z, %w;" \
    " .reg .pred %p; " body " ret; }\n"

extern const char pointer_kernels[];

/* Makes them the scene's `mod`. The module that it replaces stays loaded. */
void load_pointer_kernels(void);
void release_pointer_kernels(void);

/* The parameter of `copy_in_struct`. */
typedef struct copy_params {
    uint64_t count;
    uint64_t to;
    uint64_t from;
} copy_params;

#define COPY_PARAMS(to, from) cw_bytes(&(copy_params){1, to, from}, sizeof(copy_params))

#endif
