/* Pools of random kernels in the style of nvcc's output. Many chains share one pool, because
 * compiling its modules takes longer than running them.
 *
 * Every kernel has the same parameters: the four pointers of `enum operand_role`, apart or in one
 * struct; the 32-bit integers count, width, output pitch, input pitch and mode; and two floats,
 * which are doubles in a kernel of F64. */
#ifndef CW_TESTS_FUSION_POOL_H
#define CW_TESTS_FUSION_POOL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    MODULES = 2,
    POOL_KERNELS = 128,
    SEEDS_PER_POOL = 160,
    MAX_COUNT = 2600, /* elements in a launch, and in the __device__ array `history` */
    MAX_BLOCK = 512,
    TILE_BYTES = 4 * MAX_BLOCK
};

typedef enum element_type { F32, F64, U32, U8 } element_type;

enum operand_role { OUTPUT, SECOND_OUTPUT, INPUT, SECOND_INPUT, OPERANDS };

/* How a thread finds its item. */
typedef enum index_idiom {
    SIGNED_INDEX,
    UNSIGNED_INDEX,
    LINEAR_2D, /* a 2D grid, made linear */
    GRID_STRIDE,
    WIDE_INDEX,
    RECOMBINED,   /* i / width * width + i % width */
    STRIDED,      /* i * pitch */
    DIVIDED_ROWS, /* i / width * pitch + i % width */
    PITCHED_2D,   /* y * pitch + x, where the count is that of the rows */
    IDIOMS
} index_idiom;

/* Which items of INPUT a thread depends on. SECOND_INPUT is always read at its own item. */
typedef enum access_pattern {
    OWN_ITEM,
    NEIGHBOURS,
    REVERSED,
    GATHER,
    BROADCAST,      /* the first item */
    BLOCK_REVERSED, /* through global memory */
    ATOMIC,         /* its own, but it adds its result to an item of OUTPUT that the data selects */
    SHARED_TILE,
    SHUFFLE,
    BLOCK_SUM,
    EARLY_EXIT, /* as SHARED_TILE, but threads past the count exit before the barrier */
    COUNTDOWN   /* its own, from which it subtracts 1 */
} access_pattern;

typedef struct pool_kernel {
    char name[8];
    unsigned module;
    element_type type;
    index_idiom idiom;
    access_pattern pattern;
    unsigned lanes;          /* elements in an item, which one vector access moves */
    const char *formulas[2]; /* the second, which may be NULL, takes the result of the first */
    bool uses[OPERANDS];
    bool uses_variables;
    bool has_struct;
    bool has_dynamic_shared;
    bool is_predicated; /* it guards each access, and does not branch to its end */
    bool is_noncoherent;
    bool stores_if_positive;
    bool is_alternative; /* it uses the other of two ways to write the same thing */
} pool_kernel;

typedef struct kernel_pool {
    unsigned number;
    pool_kernel kernels[POOL_KERNELS];
} kernel_pool;

void generate_pool(unsigned number, kernel_pool *out);

/* Gives a formula in the notation of write_ptx.c. One of F64 is linear, so it makes no NaN. */
const char *random_formula(uint64_t *state, element_type type);

/* The caller frees the text. */
char *write_module_ptx(const kernel_pool *pool, unsigned module);

static inline unsigned element_size(element_type type) {
    return type == F64 ? 8 : type == U8 ? 1 : 4;
}

static inline bool has_rows(const pool_kernel *kernel) {
    return kernel->idiom == DIVIDED_ROWS || kernel->idiom == PITCHED_2D;
}

#endif
