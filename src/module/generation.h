/* One loaded version of a module's code, as records that graphs can refer to with or without a GPU.
 * It lives while it is the module's current generation, and while an exec may still run it. */
#ifndef CW_MODULE_GENERATION_H
#define CW_MODULE_GENERATION_H

#include "driver/loader.h"
#include "driver/usage.h"
#include "image/catalog.h"
#include "module/stored_words.h"
#include "names/demangle.h"

#include <sys/types.h>

/* Keeps every module of the context on its current generation, to the end of the enclosing block.
 * It is needed to follow a kernel or a symbol to a unit or an address. Lock it before any lock but
 * `instrument_lock` and `reload_lock`, and never twice. */
#define CW_LOCK_CODE(context)               \
    CW_TRY(cw_context_check_fork(context)); \
    CW_LOCK_SHARED(&(context)->code_lock)

typedef struct cw_generation cw_generation;
typedef struct cw_rewrites cw_rewrites;

/* One CUmodule: a unit of an image, or all those that were linked together. */
typedef struct cw_unit {
    cw_generation *generation;
    cw_loader loader;
    struct CUmod_st *handle;       /* the loader's; NULL in a planning-only context */
    const cw_catalog_unit *source; /* the first, if several are linked */
    struct cw_variable *variables; /* those of all its source units, in order */
    size_t variable_count;

    /* The address ranges of its variables, with neighbours merged. */
    CW_VEC(cw_range) constants;
    CW_VEC(cw_range) globals;

    cw_hazards hazards;
    cw_constant_cache constant_cache; /* under the lock of `hazards` */
    cw_stored_words stored_words;     /* likewise */
    cw_usage *unidentified;           /* the context's: see cw_usage_of_unidentified */
    atomic_bool exposed;              /* a variable's address was handed out or stored */
    atomic_bool has_pending_warning;  /* see cw_variable.unwritten_copy */
} cw_unit;

/* One copy of a constant was written, and another was left out. */
typedef struct cw_unwritten_copy {
    const char *name;
    const cw_name_entry *written;
    const cw_name_entry *left_out; /* NULL if that has not happened */
} cw_unwritten_copy;

/* What the PTX says of a variable. It is small, so that it can be atomic. */
typedef struct cw_declaration {
    bool is_read : 1;   /* the rest has been filled in */
    bool is_usable : 1; /* as in cw_analysis */
    bool has_initializer : 1;
    bool is_float : 1;
    uint8_t scalar_size; /* 0 unless it is made of integers or of floats, which a struct is not */
} cw_declaration;

typedef struct cw_variable {
    const cw_code_variable *code;
    const char *file; /* for messages */
    cw_unit *unit;
    uint64_t address;     /* 0 if the driver cannot find it */
    const uint8_t *fixed; /* the value of a fixed constant, or NULL */
    bool unread;          /* it is a constant that the PTX declares and never uses */
    atomic_bool warned_of_unread;
    atomic_bool has_value;              /* it has been written by name, or is fixed */
    _Atomic cw_declaration declaration; /* see cw_variable_get_declaration */

    /* For the warning about a copy that was never written. Under the generation's lock. */
    bool written;
    bool warned;
    cw_unwritten_copy unwritten_copy;
} cw_variable;

typedef struct cw_function {
    const cw_code_kernel *code;
    cw_unit *unit;
    bool waits; /* it was rewritten for programmatic dependent launch */
    const struct cw_ptx_checked_kernel *checked; /* NULL unless it has checks: see contain.h */

    /* Set when it is first looked up. */
    const char *name;
    const char *short_name; /* as in cw_name_result */
    const cw_param_type *types;
    const struct cw_analysis *analysis; /* see analysis.h */

    /* Set when it is first used on the device, under the generation's lock and with `handle` last.
     * Launches read them with no lock. */
    _Atomic(struct CUfunc_st *) handle;
    uint32_t max_threads;
    uint32_t static_shared;
    _Atomic uint32_t dynamic_shared; /* the most that it has been allowed so far */
    atomic_bool wide_clusters;       /* it has been allowed more than the portable 8 blocks */
} cw_function;

/* The records for one unit of the catalog, which is one compiled source file. */
typedef struct cw_source_unit {
    cw_unit *unit; /* NULL if nothing of it is loaded */
    cw_function *functions;
    cw_variable *variables;
} cw_source_unit;

/* Where relative paths start, so that a reload finds the same files after chdir. */
typedef struct cw_directory {
    const char *path; /* NULL if it has no name */
    dev_t device;
    ino_t inode;
} cw_directory;

struct cw_generation {
    cw_object object;
    cw_context *context;
    const char *name;
    const char *const *paths; /* NULL unless it came from files */
    size_t path_count;
    cw_directory directory; /* where the paths start */
    cw_catalog catalog;
    cw_source_unit *source_units; /* one for each unit of the catalog */
    cw_unit *units;
    size_t unit_count;
    bool rewritten;
    bool is_observed; /* for checked launches */
    bool superseded;  /* by a reload; under CW_LOCK_CODE */

    /* For kernels that have checks. The last two are as in cw_ptx_containment_args. */
    struct cw_ptx_sites *sites;
    uint64_t time_limit;
    uint32_t stack_bytes;

    pthread_mutex_t lock;
    cw_arena arena; /* under the lock, once loaded */
};

/* What to load: `count` paths, `count` images, or `count` bytes of data. */
typedef struct cw_source {
    const char *const *paths;
    const cw_directory *directory; /* where the paths start; NULL for the working directory */
    cw_image *const *images;
    const void *data;
    size_t count;
    const cw_rewrites *rewrites; /* required */
} cw_source;

/* If `name` is NULL, the first image's name is used. */
cw_status cw_generation_create(cw_context *context, cw_source source, const char *name,
                               cw_generation **out);

/* cw_names_find, with the module's name and other likely causes added to the error message. */
cw_status cw_generation_find(cw_generation *generation, const char *name, cw_name_kind kind,
                             cw_name_result *out);

/* The same for a variable, whose chosen copies must all have memory. */
cw_status cw_generation_find_variable(cw_generation *generation, const char *name,
                                      cw_name_result *out);

/* Loads a unit and locates its variables. A planning-only context makes up their addresses. */
cw_status cw_unit_load(cw_unit *unit);

/* Has the driver load the kernels now, if they are few. Call it once every unit is loaded. */
void cw_generation_load_kernels(const cw_generation *generation);

/* Waits for the launches that may use the unit. The context must be current. */
cw_status cw_unit_wait(cw_unit *unit);

/* Waits likewise, and unloads it. */
void cw_unit_destroy(cw_unit *unit, bool driver_usable);

/* At most 8 bytes of the value that a variable has when it is loaded, before any relocation. */
uint64_t cw_variable_initial_bits(const cw_variable *variable, uint64_t offset, size_t size);

/* Notes bytes that the host has written to a variable, in the constant cache or else among the
 * stored words, which must have room. Hold the lock of the unit's hazards. */
void cw_variable_note_write(const cw_variable *variable, cw_constant_write write);

/* Whether addresses are looked for in it. */
static inline bool cw_variable_is_searched(const cw_variable *variable) {
    return variable->code->space == CW_SPACE_CONSTANT ||
           variable->code->size <= CW_MAX_SEARCHED_VARIABLE;
}

static inline cw_range cw_variable_range(const cw_variable *variable) {
    return cw_range_at(variable->address, variable->code->size);
}

/* The variable that holds all these bytes, or NULL. */
static inline const cw_variable *cw_unit_variable_at(const cw_unit *unit, cw_range bytes) {
    for (size_t i = 0; i < unit->variable_count; i++)
        if (cw_range_holds(cw_variable_range(&unit->variables[i]), bytes))
            return &unit->variables[i];
    return NULL;
}

static inline cw_variable *cw_generation_variable(const cw_generation *generation,
                                                  const cw_name_entry *entry) {
    return &generation->source_units[entry->unit].variables[entry->index];
}

#endif
