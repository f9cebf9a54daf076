/* What a kernel's PTX says about it. Each kernel of a generation is analysed at most once, when it
 * is first looked up, so a function that a cw_kernel points to always has its `analysis`. */
#ifndef CW_MODULE_ANALYSIS_H
#define CW_MODULE_ANALYSIS_H

#include "image/kept_ptx.h"
#include "module/generation.h"
#include "ptx/bounds/bounds.h"

/* The kinds of mistake that src/check finds in a node. */
typedef enum cw_mistake_kind {
    CW_MISTAKE_TYPE,
    CW_MISTAKE_OVERRUN,
    CW_MISTAKE_OUTSIDE_SLICE,
    CW_MISTAKE_ACCESS,
    CW_MISTAKE_UNWRITTEN,
    CW_MISTAKE_LAUNCH,
    CW_MISTAKE_KINDS
} cw_mistake_kind;

/* The mistakes that have been logged: for each kind, a bit for each argument or base. */
typedef struct cw_reported {
    _Atomic uint64_t bits[CW_MISTAKE_KINDS];
} cw_reported;

/* Some hashes that were seen lately. Threads share it with no lock. */
typedef struct cw_recent_hashes {
    _Atomic uint64_t slots[128];
} cw_recent_hashes;

/* What src/check remembers of a kernel. */
typedef struct cw_kernel_checks {
    cw_recent_hashes passed;     /* of launches that had no mistake */
    cw_recent_hashes fruitless;  /* of searches that found no thread */
    _Atomic uint64_t slow_count; /* of launches whose check took long */
    cw_reported reported;        /* by cw_launch */
} cw_kernel_checks;

/* It never changes once made, except for `checks` and what is private. */
typedef struct cw_analysis {
    cw_ptx_summary summary; /* empty if there is no PTX */

    /* For each base of the summary, the variable that its location is in. NULL for a parameter, and
     * for a variable that the host cannot find, such as a string literal or a function's static. */
    cw_variable **variables;

    cw_kernel_checks *checks;

    bool has_ptx;
    /* The PTX is what runs, or has the virtual architecture of the cubin that runs. Other PTX may
     * add edges and warnings, but never removes an edge or fails a call. */
    bool is_usable;
} cw_analysis;

/* Whether the summary describes all that the kernel does. */
static inline bool cw_analysis_is_complete(const cw_analysis *analysis) {
    return analysis->is_usable && !analysis->summary.unreadable;
}

/* Sets the `analysis` of a kernel of that unit of the catalog, unless it has one. Hold neither the
 * module's lock nor the generation's, since launches need them. */
cw_status cw_function_analyse(cw_function *function, size_t source_unit);
void cw_generation_free_analyses(cw_generation *generation);

const cw_kernel_ptx *cw_function_get_ptx(const cw_function *function);

/* Makes the slice on first use. It lives as long as the generation, and is NULL if there is no PTX.
 * Do not hold the generation's lock. */
cw_status cw_function_get_slice(const cw_function *function, const cw_ptx_slice **out);

/* The variable that a location of the function's summary or slice is in, or NULL as above. */
cw_variable *cw_function_find_variable(const cw_function *function,
                                       const cw_ptx_location *location);

/* Reads the PTX on first use. Hold neither the module's lock nor the generation's. */
cw_status cw_variable_get_declaration(cw_variable *variable, cw_declaration *out);

#endif
