/* Kernels. A cw_kernel is a name that graphs refer to, and a cw_function is what that name means in
 * one generation. Functions are described on first use, because a library may have thousands. */
#ifndef CW_MODULE_KERNEL_H
#define CW_MODULE_KERNEL_H

#include "module/module.h"

/* The function lives as long as the generation. */
cw_status cw_generation_find_function(cw_generation *generation, const char *name,
                                      cw_function **out);

/* What a launch requires of a function. */
typedef struct cw_launch_requirements {
    uint32_t threads; /* in a block */
    uint32_t shared_bytes;
    uint32_t cluster_blocks;
    uint32_t cooperating_blocks; /* 0 unless it is cooperative */
} cw_launch_requirements;

/* Checks the limits that the image states, which needs no GPU. */
cw_status cw_function_check(const cw_function *function, cw_launch_requirements requirements);

/* Checks that CUDA allows it in a graph, or in a conditional body. That needs no GPU either. */
cw_status cw_function_check_in_graph(const cw_function *function, bool in_body);

/* Gives the CUfunction, configured for these requirements. The context must be current. */
cw_status cw_function_prepare(cw_function *function, cw_launch_requirements requirements,
                              struct CUfunc_st **out);

/* Requirements that some nodes have of a kernel. A reload refuses code that cannot meet them. */
typedef struct cw_requirements_record {
    cw_object object;
    cw_launch_requirements requirements;
} cw_requirements_record;

/* A word among a kernel's parameters. */
typedef struct cw_param_word {
    uint32_t param;
    uint32_t offset;
} cw_param_word;

typedef struct cw_kernel {
    cw_object object;
    cw_module *module;     /* it holds no reference: whatever uses the kernel holds one */
    char *name;            /* the full name */
    char *short_name;      /* for messages; in the same allocation */
    cw_function *function; /* under CW_LOCK_CODE; a reload leaves it NULL if it is not in use */
    cw_object *body_use;   /* a graph holds this if it has the kernel in a conditional body */

    /* Under the module's lock. */
    CW_VEC(cw_requirements_record *) requirements;
    cw_map requirements_index;
    size_t prune_at; /* the count at which unused records are next freed */
    CW_VEC(struct cw_texture_args *) texture_args;

    char asked[]; /* the name as the user gave it */
} cw_kernel;

/* Both give a new reference, and need CW_LOCK_CODE. */
cw_status cw_module_find_kernel(cw_module *module, const char *name, cw_kernel **out);
cw_status cw_kernel_require(cw_module *module, cw_kernel *kernel,
                            cw_launch_requirements requirements, cw_requirements_record **out);

/* In params.c. Describes a parameter, with a `type` that lives as long as the module. It needs
 * CW_LOCK_CODE. */
cw_status cw_module_describe_param(cw_module *module, const cw_function *function, size_t index,
                                   cw_param_info *out);

/* In texture_args.c. `words` are where a node has texture values. The first checks that a contained
 * kernel reads no other texture. The second gives a new reference to a cw_object, and while that is
 * held, the third makes the same check of a reload's function. */
cw_status cw_function_check_textures(const cw_function *function, const cw_param_word *words,
                                     size_t count);
cw_status cw_kernel_note_textures(cw_kernel *kernel, const cw_param_word *words, size_t count,
                                  struct cw_texture_args **out);
cw_status cw_kernel_check_textures(const cw_kernel *kernel, const cw_function *function);

/* The module holds one reference to each kernel and record, so any other reference is a use. */
static inline bool cw_in_use(const cw_object *object) {
    return atomic_load(&object->references) > 1;
}

#endif
