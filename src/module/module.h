/* Loaded code, as records that graphs can refer to with or without a GPU. */
#ifndef CW_MODULE_MODULE_H
#define CW_MODULE_MODULE_H

#include "driver/usage.h"
#include "image/catalog.h"
#include "module/shadow.h"
#include "names/demangle.h"

/* One CUmodule: a unit of an image, or all those that were linked together. */
typedef struct cw_unit {
    cw_module *module;
    struct CUmod_st *handle;

    /* Where its variables are, with neighbours merged. */
    CW_VEC(cw_range) constants;
    CW_VEC(cw_range) globals;

    cw_usage usage;
    cw_shadow shadow;         /* under the usage's lock */
    atomic_bool owes_warning; /* see cw_variable.oversight */
} cw_unit;

/* One copy of a constant was written, and another was left out. */
typedef struct cw_oversight {
    cw_name_result found;
    const cw_name_entry *left_out; /* NULL if that has not happened */
} cw_oversight;

typedef struct cw_variable {
    const cw_code_variable *code;
    cw_unit *unit;
    uint64_t address; /* 0 if the driver cannot find it */

    /* Under the module's lock: what tells a copy that was forgotten. */
    bool written;
    bool warned;
    cw_oversight oversight;
} cw_variable;

typedef struct cw_kernel {
    const cw_code_kernel *code;
    cw_unit *unit;

    /* Set when it is first looked up. */
    const char *name;
    const cw_param_type *types;

    /* Set when it is first used on the device, under the module's lock. */
    struct CUfunc_st *function;
    uint32_t max_threads;
    uint32_t static_shared;
    uint32_t dynamic_shared; /* the most that it has been allowed so far */
} cw_kernel;

/* Where the records of a catalog's unit are. */
typedef struct cw_origin {
    cw_unit *unit; /* NULL if nothing of it is loaded */
    cw_kernel *kernels;
    cw_variable *variables;
} cw_origin;

struct cw_module {
    cw_object object;
    cw_context *context;
    const char *name;
    cw_catalog catalog;
    cw_origin *origins; /* one for each unit of the catalog */
    cw_unit *units;
    size_t unit_count;

    pthread_mutex_t lock;
    cw_arena arena; /* under the lock, once loaded */
};

/* cw_names_find, with messages that know the module. */
cw_status cw_module_find(cw_module *module, const char *name, cw_name_kind kind,
                         cw_name_result *out);

#endif
