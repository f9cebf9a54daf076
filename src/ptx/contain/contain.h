/* The rewrite that contains faults. Each access is checked against the memory that its address came
 * from. A thread that fails a check records that and exits, and the others leave their loops soon
 * after. A kernel gets one more parameter, which tells it what it may reach.
 *
 *     program.c   follows calls across the modules, and decides what is refused
 *     rules.c     says which bytes each instruction touches, or why it cannot be checked
 *     origins.c   finds the pointer or the variable that each address comes from
 *     writer.c    has what the next six share
 *     function.c  writes a function anew, with its calls, loops and traps
 *     frame.c     lists the memory that only it knows of, for searches
 *     targets.c   chooses the memory that each of its addresses is compared with
 *     batches.c   gathers the accesses that are checked together, and computes their addresses
 *     checks.c    writes those checks
 *     products.c  keeps those from changing how floats are rounded
 *     support.c   adds the functions that the checks call, such as report.ptx and search.ptx
 *     faults.c    lists the places that can fail, and explains a record */
#ifndef CW_PTX_CONTAIN_H
#define CW_PTX_CONTAIN_H

#include "base/object.h"
#include "ptx/ir.h"

/* ---- What a rewritten kernel is given ---- */

/* The last parameter. A cw_ptx_pointer_limits follows it for each of the kernel's `pointers`. */
typedef struct cw_ptx_containment_args {
    uint64_t records;     /* the address of the node's two cw_ptx_fault_records */
    uint64_t any_fault;   /* the address of a uint32_t that a fault sets to 1 */
    uint64_t regions;     /* the address of its cw_ptx_regions, if it `searches` */
    uint64_t sites;       /* cw_ptx_sites.id */
    uint64_t time_limit;  /* in nanoseconds */
    uint32_t stack_bytes; /* that calls may take */
    uint32_t region_count;
    uint32_t is_proved; /* see cw_ptx_pointer.needs_proof */
    uint32_t reserved;
} cw_ptx_containment_args;

/* The memory that may be reached through a pointer. It need not start where the pointer points. */
typedef struct cw_ptx_pointer_limits {
    uint64_t begin;
    uint64_t readable; /* in bytes, and less than 2 to the 63rd */
    uint64_t writable; /* the same, or 0 */
} cw_ptx_pointer_limits;

/* What a region permits, and what an access needs. */
enum {
    CW_PTX_MAY_READ = 1 << 0,
    CW_PTX_MAY_WRITE = 1 << 1,
    CW_PTX_IS_GLOBAL = 1 << 2,
    CW_PTX_IS_SHARED = 1 << 3,
    CW_PTX_IS_LOCAL = 1 << 4,
    CW_PTX_IS_CONSTANT = 1 << 5,
    CW_PTX_IS_COMMON = 1 << 6,   /* to several threads, as an atomic operation needs */
    CW_PTX_IS_FUNCTION = 1 << 7, /* the higher bits then say what it takes and returns */

    CW_PTX_GLOBAL_REGION = CW_PTX_MAY_READ | CW_PTX_IS_GLOBAL | CW_PTX_IS_COMMON
};

/* An address whose origin is not known may be in any region, and in the module's own memory. They
 * are searched in order, and may overlap. */
typedef struct cw_ptx_region {
    uint64_t begin;
    uint64_t size;
    uint32_t permits; /* CW_PTX_GLOBAL_REGION, and perhaps CW_PTX_MAY_WRITE */
    uint32_t tag;     /* from 1 to CW_PTX_MAX_TAG; a fault near the region is reported with it */
} cw_ptx_region;

enum { CW_PTX_MAX_TAG = INT32_MAX };

/* In device memory, which must be all zeros when the kernel starts. The first thread to fail fills
 * it in. A node's second record is only for the writes of a kernel that is merely observed. */
typedef struct cw_ptx_fault_record {
    uint32_t site; /* 0 if there has been no fault */
    uint32_t tag;
    uint64_t sites; /* as in its arguments */
    uint64_t address;
    uint64_t length; /* of an access whose size is in a register */
    uint64_t begin;  /* of the memory that the access should have been in */
    uint64_t size;
    uint32_t block[3];
    uint32_t thread[3];
    uint32_t permits;
    uint32_t reserved;
} cw_ptx_fault_record;

_Static_assert(sizeof(cw_ptx_containment_args) == 56 && sizeof(cw_ptx_pointer_limits) == 24 &&
                   sizeof(cw_ptx_region) == 24 && sizeof(cw_ptx_fault_record) == 80,
               "the PTX has these layouts");

/* ---- Rewriting ---- */

/* A word among a kernel's parameters. */
typedef struct cw_ptx_pointer {
    uint32_t param;
    uint32_t offset;

    /* With `is_proved` in its arguments, the kernel does not check its accesses through these
     * pointers. The caller must then know that each is aligned so, and that its bounds in this
     * launch are within its limits. */
    bool needs_proof;
    uint8_t alignment;
} cw_ptx_pointer;

typedef struct cw_ptx_checked_kernel {
    /* NULL, or why it cannot be contained, as a clause that names the instruction and its line.
     * It must then never be launched. */
    const char *refusal;

    const cw_ptx_pointer *pointers;
    size_t pointer_count;
    const cw_ptx_pointer *textures; /* each must be given a texture object that is known to exist */
    size_t texture_count;
    bool searches;     /* it has accesses that go through none of the pointers */
    bool takes_proof;  /* `is_proved` makes it faster */
    bool is_contained; /* otherwise it is only observed: it records faults, and stops nothing */
} cw_ptx_checked_kernel;

/* The places at which rewritten code can fail. It is a cw_object, which holds no code, so it can be
 * kept to explain the faults of launches that are still queued. */
typedef struct cw_ptx_sites {
    cw_object object;
    uint64_t id; /* no other has it */
    CW_VEC(struct cw_ptx_site) sites;
    CW_VEC(struct cw_ptx_named_memory) memory;
    cw_arena arena;
} cw_ptx_sites;

cw_status cw_ptx_sites_create(cw_ptx_sites **out);

/* Modules that are compiled to one CUmodule. */
typedef struct cw_ptx_containment {
    cw_ptx_module *const *modules;
    size_t module_count;
    cw_ptx_sites *sites; /* it gets their sites, and keeps their results */
    bool only_observes;
    bool has_time_limit;

    /* For each module, an entry for each of its functions. That of a device function is NULL, and
     * so is that of a kernel which cannot be observed. */
    const cw_ptx_checked_kernel ***kernels;

    /* 0, or some calls are checked against `stack_bytes`, and threads need this much more. */
    uint64_t stack_reserve;

    /* Those whose results the compiler may now round differently. The count only grows. */
    size_t functions_with_changed_loops;
    const char *first_with_changed_loop;
} cw_ptx_containment;

/* Rewrites the modules, and sets `kernels` and the fields after it. It must be the last pass over
 * them. */
cw_status cw_ptx_contain(cw_ptx_containment *containment);

/* ---- Faults ---- */

/* Its strings belong to the sites. */
typedef struct cw_ptx_fault {
    cw_fault_kind kind;
    uint32_t ptx_line;
    uint32_t line;    /* in `file` */
    const char *file; /* NULL if there is no line information */
    const char *text; /* NULL, or an assertion's condition, or what is wrong with control flow */

    /* The rest is for an access. */
    uint8_t access; /* CW_PTX_READ, CW_PTX_WRITE or both */
    uint32_t alignment;
    uint64_t address;
    uint64_t size;

    /* The memory that it should have been in, or else the nearest. */
    enum {
        CW_PTX_NEAR_NOTHING,
        CW_PTX_THROUGH_POINTER, /* `pointer` */
        CW_PTX_NEAR_REGION,     /* `tag` */
        CW_PTX_IN_VARIABLE      /* `space` and `symbol` */
    } origin;
    cw_ptx_pointer pointer;
    uint32_t tag;
    cw_ptx_space space;
    const char
        *symbol; /* mangled; NULL for a function's local memory, or a block's shared memory */
    int64_t offset;
    uint64_t memory_size;
} cw_ptx_fault;

/* False if the record is not one that this code can have made. */
bool cw_ptx_explain_fault(const cw_ptx_sites *sites, const cw_ptx_fault_record *record,
                          cw_ptx_fault *out);

#endif
