/* One target of one unit, unpacked and parsed. */
#ifndef CW_IMAGE_CODE_H
#define CW_IMAGE_CODE_H

#include "base/arena.h"
#include "ptx/module.h"
#include "ptx/options.h"

#include <cuwright.h>

/* The most that a unit's __constant__ variables can take up. */
enum { CW_CONSTANT_BANK_SIZE = 65536 };

typedef enum cw_linkage { CW_LINKAGE_LOCAL, CW_LINKAGE_GLOBAL, CW_LINKAGE_WEAK } cw_linkage;

/* What a kernel may use that keeps it out of some graphs. */
typedef struct cw_restrictions {
    bool has_references; /* to textures, surfaces or samplers */
    bool has_device_runtime;
    enum {
        CW_KNOWN_OF_NOTHING,  /* in PTX */
        CW_KNOWN_OF_KERNEL,   /* in a relocatable cubin */
        CW_KNOWN_WITH_CALLEES /* in the very cubin that the driver loads */
    } known;
} cw_restrictions;

typedef struct cw_code_kernel {
    const char *symbol;
    const cw_param *params;
    uint32_t param_count;
    uint32_t max_threads;       /* in a block, from __launch_bounds__; 0 if not stated */
    uint32_t required_block[3]; /* all 0 if not stated */
    uint32_t cluster[3];        /* in blocks, from __cluster_dims__; all 0 if not stated */
    cw_linkage linkage;
    bool grid_counts_clusters; /* not blocks, from __block_size__ with a cluster's size */
    cw_restrictions restrictions;
} cw_code_kernel;

typedef struct cw_code_variable {
    const char *symbol;
    uint64_t size;
    const void *initial; /* `initial_size` bytes, up to the last that is not zero */
    uint64_t initial_size;
    cw_space space;
    cw_linkage linkage;
    bool relocated;
    bool cut_off; /* its section ends too soon, so the driver has no memory for it */
} cw_code_variable;

typedef struct cw_code {
    cw_format format;
    char target[24];        /* "sm_90a" */
    uint32_t ptx_version;   /* 10 * major + minor, for PTX */
    uint32_t virtual_sm;    /* a cubin's: that of the PTX it was compiled from, or 0 if not known */
    bool relocatable;       /* it cannot be loaded without linking */
    cw_ptx_options options; /* which PTX must be compiled with */

    /* What the driver is given: a cubin whose every part lies within `size`, or plain ASCII PTX
     * with its lines where they were and a final NUL, which `size` counts. Only `ptx` points
     * into it. */
    void *bytes;
    size_t size;
    cw_ptx_module ptx; /* the parsed text; empty for a cubin, or once `bytes` is dropped */

    CW_VEC(cw_code_kernel) kernels;     /* sorted by symbol, so that every format reads alike */
    CW_VEC(cw_code_variable) variables; /* likewise */
    CW_VEC(const char *) imports; /* undefined symbols, but for those that the driver supplies */
    /* Sized arrays in shared memory. A unit that is not linked gets its own copy of each. */
    CW_VEC(const char *) shared_imports;
    CW_VEC(const char *) exports;      /* variables and functions that another unit could import */
    CW_VEC(const char *) weak_exports; /* more of them, which several units may define */
    size_t symbol_count;               /* all that were read, whether or not they are listed */
    cw_arena arena;
} cw_code;

/* Whether it has nothing for a host or for another unit. */
bool cw_code_is_empty(const cw_code *code);

/* Each returns NULL if the code has no such symbol. */
const cw_code_kernel *cw_code_find_kernel(const cw_code *code, const char *symbol);
const cw_code_variable *cw_code_find_variable(const cw_code *code, const char *symbol);

/* Frees `bytes` and `ptx`, once the driver has the code or if it never will. */
void cw_code_drop_bytes(cw_code *code);

/* Frees what `*code` owns, and leaves it all zeros. */
void cw_code_free(cw_code *code);

#endif
