/* A kernel's summary: the memory that it may touch, whatever values it is launched with. Every
 * address is followed back to where it comes from, through registers, local memory and calls.
 *
 * It assumes what C++ does: a pointer that is computed from another stays inside the same
 * allocation or variable. So in a sum with one possible pointer, a product or a value of 32 bits is
 * the offset, and so is anything that is added to the result of a cvta. An offset that is computed
 * from b - a may lead to b, which may be another part of the allocation, so b gets the access too.
 * It also assumes that a function pointer comes from the kernel's own modules.
 *
 * ptx/bounds/bounds.h adds what follows from the values of one launch. */
#ifndef CW_PTX_SUMMARY_H
#define CW_PTX_SUMMARY_H

#include "ptx/ir.h"

/* A kernel, and the modules in which its calls and variables are resolved. They must outlive all
 * that is made from them, and are only read. */
typedef struct cw_ptx_kernel {
    const cw_ptx_module *const *modules; /* one, unless the code is linked */
    size_t module_count;
    size_t module; /* the one that defines `function` */
    const cw_ptx_function *function;
} cw_ptx_kernel;

/* Some bytes of a kernel parameter or of a variable. */
typedef struct cw_ptx_location {
    cw_ptx_space space; /* CW_PTX_PARAM, CW_PTX_CONST or CW_PTX_GLOBAL */
    uint32_t index;     /* of the parameter, or of the module that defines the variable */
    const char *name;   /* the variable's symbol */
    bool is_in_body;    /* the variable is declared inside a function, so the host cannot find it */
    uint32_t offset;
    uint32_t size;
} cw_ptx_location;

typedef enum cw_ptx_base_kind {
    /* The variable itself. The location's offset and size are 0. */
    CW_PTX_BASE_VARIABLE,
    /* What a pointer in a parameter or in a __constant__ variable points to. The location has 8
     * bytes. Where the kernel computes which pointer to take, it is larger, and any of its aligned
     * 8-byte words may be the one. */
    CW_PTX_BASE_POINTER
} cw_ptx_base_kind;

/* Where some of a kernel's addresses come from. */
typedef struct cw_ptx_base {
    cw_ptx_base_kind kind;
    cw_ptx_location location;
    uint8_t access; /* CW_PTX_READ and CW_PTX_WRITE; 0 if the address only escapes */
    bool escapes;   /* the kernel may store the address where a later kernel could find it */

    /* PTX has no pointer type, so in the sum of two 64-bit values either may be the pointer. */
    bool may_be_integer;       /* it is only stored, or in a difference, or in such a sum */
    uint8_t access_if_integer; /* if it is not an address, this is done to unidentified memory */
} cw_ptx_base;

/* A texture or surface object in a kernel parameter, or the first word of a tensor map there. Where
 * the kernel computes which to take, the location is the whole parameter. */
typedef struct cw_ptx_handle {
    cw_ptx_location location;
    uint8_t access; /* to the memory behind it */
} cw_ptx_handle;

typedef struct cw_ptx_unidentified {
    cw_unidentified cause; /* the first that was found */
    uint8_t access;        /* over all causes */
} cw_ptx_unidentified;

/* What the code takes a parameter for. */
typedef enum cw_ptx_param_class {
    CW_PTX_PARAM_UNKNOWN, /* unused, only copied and declared as bits, or used in several ways */
    CW_PTX_PARAM_INTEGER,
    CW_PTX_PARAM_FLOAT,
    CW_PTX_PARAM_POINTER,
    CW_PTX_PARAM_AGGREGATE, /* a struct or an array */
    CW_PTX_PARAM_HANDLE     /* a texture or surface object */
} cw_ptx_param_class;

/* All zeros is an empty one. */
typedef struct cw_ptx_summary {
    /* NULL, or why some of the code could not be read, as a clause such as "it calls f, which has
     * no PTX". The rest then describes the part that could, and the kernel may do anything more. */
    const char *unreadable;

    /* Each location once, sorted by space, index, name and offset. A pointer or a variable that is
     * not listed is not used. String literals are left out, since nothing changes them. */
    CW_VEC(cw_ptx_base) bases;

    cw_unidentified unidentified; /* the first cause that was found */
    uint8_t unidentified_access;  /* over all causes */
    uint32_t unidentified_line;   /* in the PTX */

    /* These count as unidentified memory above, since only a launch can tell what is behind them.
     */
    CW_VEC(cw_ptx_handle) handles;
    cw_ptx_unidentified besides_handles;

    /* It does something else that a later node could observe: printf, malloc, free, or storing an
     * address. A failed assert does not count, since it ends the process's use of CUDA. */
    bool has_side_effects;
    bool uses_dynamic_shared;
    bool uses_references;      /* to textures, surfaces or samplers, as opposed to objects */
    bool uses_device_runtime;  /* see cw_ptx_needs_device_runtime */
    bool is_recursive;         /* so the compiler cannot tell how much stack it needs */
    bool waits_for_grid;       /* it has griddepcontrol.wait */
    bool reads_grid_workspace; /* the registers that a cooperative launch sets, for grid.sync() */

    cw_ptx_param_class *params; /* none if the kernel is past the limits or cannot be parsed */
    bool *refuses_float; /* for each: it is declared as an integer, and never used as a float */
    size_t param_count;
    cw_arena arena;
} cw_ptx_summary;

/* Fails only if memory runs out. Free `*out` in every case.
 *
 * A typical kernel takes half a millisecond, most of it for parsing. One is unreadable if it has,
 * with its callees, over 32 MiB of PTX, calls nested over 128 deep, or a value with over 1024
 * origins, or once about a second's work has been done, as half a million instructions may need. */
cw_status cw_ptx_summarize(const cw_ptx_kernel *kernel, cw_ptx_summary *out);
void cw_ptx_summary_free(cw_ptx_summary *summary);

/* Whether a kernel that calls this function counts as using dynamic parallelism. Nearly all of the
 * device runtime does, even cudaGetDevice, since it leads to the driver's cnp functions. */
bool cw_ptx_needs_device_runtime(cw_ptx_token name);

#endif
