/* A kernel whose body may be pasted into a fused kernel, and what that requires. */
#ifndef CW_PTX_SOURCE_H
#define CW_PTX_SOURCE_H

#include "ptx/options.h"
#include "ptx/summary/summary.h"

/* Every name that fusion adds contains this, and no pasted body does. */
#define CW_PTX_FUSED_MARK "cw$"

enum { CW_PTX_MAX_PASTED_INSTRUCTIONS = 4096 };

/* A __device__ or __constant__ variable. A fused kernel is another module, so it gets the address.
 */
typedef struct cw_ptx_used_variable {
    uint32_t symbol;
    cw_ptx_space space;
    bool is_only_loaded; /* by ld.const, at fixed offsets */
} cw_ptx_used_variable;

/* All zeros is an empty one. */
typedef struct cw_ptx_source {
    cw_ptx_body body;
    const char *refusal; /* NULL, or why it cannot be pasted, as a clause such as "it calls ..." */

    CW_VEC(cw_ptx_used_variable) variables;

    /* The module's shared variables that it names, and the math library's constant tables, such as
     * the one of sinf. The fused kernel declares its own. */
    CW_VEC(uint32_t) own_symbols;

    bool *can_fold; /* for each parameter: it is only loaded, and never as a float */

    bool *is_non_coherent; /* for each statement: it is an ld.global.nc or an ldu */

    uint32_t instruction_count;
    uint32_t constant_loads;
    uint32_t ids_read; /* three bits each for %tid, %ntid, %ctaid and %nctaid */
    uint64_t static_shared_bytes;

    /* For each register: 1 + the statement that loads it from a parameter, if nothing else writes
     * it; or 0. */
    uint32_t *loaded_by;

    /* See sensitivity.c. */
    bool is_sensitive;       /* it must share no value and no instruction with other members */
    bool can_be_specialized; /* the compiler may know its integers, and which way it branches */

    bool has_atomics;
    bool has_atomic_in_loop; /* it must not be pasted into a loop */
    bool has_barriers;
    bool has_warp_operations;
    bool uses_shared;
    bool uses_textures;
    bool needs_own_blocks; /* its threads cannot be dealt out to other blocks and warps */
} cw_ptx_source;

/* Fails only if memory runs out. Free `*out` in every case. */
cw_status cw_ptx_source_read(const cw_ptx_kernel *kernel, const cw_ptx_summary *summary,
                             const cw_ptx_options *options, cw_ptx_source *out);
void cw_ptx_source_free(cw_ptx_source *source);

/* The index in `variables` of the one that an operand names, or their count. */
size_t cw_ptx_source_variable(const cw_ptx_source *source, const cw_ptx_operand *operand);

/* The registers or literals that an ordinary load or store moves. */
typedef struct cw_ptx_lanes {
    const cw_ptx_operand *first;   /* NULL for any other statement */
    const cw_ptx_operand *address; /* the name inside the brackets */
    uint32_t count;
    uint32_t size; /* of each, in bytes */
} cw_ptx_lanes;

cw_ptx_lanes cw_ptx_lanes_of(const cw_ptx_statement *statement);

/* In sensitivity.c. Sets those two fields and `loaded_by`, or else the refusal. */
cw_status cw_ptx_check_sensitivity(cw_ptx_source *source, bool contracts);

/* In convergence.c. Finds whether all threads of a block reach each barrier together, and all
 * threads of a warp each warp-wide operation, given that blockDim.x is a multiple of 32. */
cw_status cw_ptx_check_convergence(const cw_ptx_body *body, bool *converges);

/* Likewise. ptxas lets a warp's threads drift apart in such a loop, in case they wait for each
 * other. Inside another loop, version 13.0 does not always bring them together again for a barrier.
 */
cw_status cw_ptx_find_atomic_in_loop(const cw_ptx_body *body, bool *out);

static inline bool cw_ptx_is_atomic(cw_ptx_opcode opcode) {
    return opcode == CW_PTX_OP_ATOM || opcode == CW_PTX_OP_RED;
}

static inline bool cw_ptx_is_block_barrier(cw_ptx_opcode opcode) {
    return opcode == CW_PTX_OP_BAR || opcode == CW_PTX_OP_BAR_RED ||
           opcode == CW_PTX_OP_BAR_CTA_RED || opcode == CW_PTX_OP_BARRIER ||
           opcode == CW_PTX_OP_BARRIER_RED || opcode == CW_PTX_OP_BARRIER_CTA_RED;
}

/* In transfer.c. Writes a module whose one kernel copies or fills an element in each thread. Its
 * parameters are the target, the source or 8 bytes of the value, and a 32-bit count. */
enum { CW_PTX_TRANSFER_ROOM = 1024 };
void cw_ptx_write_transfer(bool copies, uint32_t element_size, char out[CW_PTX_TRANSFER_ROOM]);

#endif
