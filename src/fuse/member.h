/* The nodes that could be members of a fused kernel, and the bytes that their threads touch. */
#ifndef CW_FUSE_MEMBER_H
#define CW_FUSE_MEMBER_H

#include "fuse/indexing.h"
#include "graph/access.h"
#include "module/analysis.h"
#include "ptx/fuse/fuse.h"

/* A user's kernel, or one that stands for copies or fills. */
typedef struct cw_fusible_code {
    const cw_function *function; /* NULL for the latter */
    cw_ptx_source source;        /* if that has a refusal, the rest may be missing */
    const cw_ptx_summary *summary;
    const cw_ptx_slice *slice;
    const cw_ptx_options *options;
    const cw_variable **variables; /* in step with the source's */
    struct cw_transfer_code *transfer;
} cw_fusible_code;

/* The threads in a block of such a kernel, and its last two parameters. */
enum { CW_TRANSFER_THREADS = 256, CW_TRANSFER_FROM = 1, CW_TRANSFER_COUNT = 2 };

/* One instruction's accesses through one base, or the memory behind a texture. */
typedef struct cw_touch {
    const cw_ptx_pattern *pattern; /* NULL for a texture */
    const cw_operand *given;       /* not bound; NULL unless an operand names the memory */
    uint64_t base;
    cw_range range;

    uint8_t access;
    bool is_read_only; /* it goes through a cache that a kernel's own stores do not update */
    bool is_constant;
    bool is_non_coherent; /* it is an ld.global.nc, which could be made an ordinary load */

    /* cw_group_place sets these. */
    uint32_t member;
    uint32_t use; /* 1 + its index among the group's forwarded accesses, or 0 */
    bool is_indexed;
    cw_indexed_access indexed; /* by the ranks of the branch's threads */
} cw_touch;

typedef CW_VEC(cw_touch) cw_touches;

/* How much of the device's time a node takes. */
typedef enum cw_duration {
    CW_IS_BRIEF,
    CW_FILLS_DEVICE, /* nothing gains by running beside it */
    CW_LINGERS
} cw_duration;

/* For the inputs' present values. */
typedef struct cw_member_state {
    const cw_ptx_patterns *patterns;
    uint32_t grid[3];
    uint32_t box[3];      /* of the coordinates of the threads that write */
    uint8_t unidentified; /* what it does to memory that no touch describes */
    bool runs;
    bool has_unset;
    bool misfits; /* its values are wrong, or are not those that the fused kernel was written for */
    bool may_write_constants;
} cw_member_state;

typedef struct cw_fused_node {
    const cw_graph_node *node;
    const cw_fusible_code *code;
    cw_ptx_member pasted;  /* as it would be alone */
    uint32_t shared_bytes; /* of dynamic shared memory */
    uint32_t element_size; /* of a copy or a fill */
    cw_duration duration;

    /* No input changes its patterns, but for a pointer that becomes null. Its code then relies on
     * the values that it was first seen with. */
    cw_ptx_value *fixed_values;

    /* Or NULL. The patterns for any inputs, if inputs change only how many threads it has. */
    const cw_ptx_patterns *general;
    cw_ptx_patterns narrowed; /* from those; both lists are in the arena, and cannot grow */

    cw_member_state state;
    cw_touches touches;
    CW_VEC(cw_ptx_value) values; /* of the slice's inputs */
    uint64_t transfer_args[3];   /* the last two of a copy's or a fill's */
    bool is_stale;
} cw_fused_node;

/* A __constant__ that one node of the program writes whole, before every launch's other uses. */
typedef struct cw_known_constant {
    const cw_variable *variable;
    const cw_graph_node *writer;
    bool is_relied_on; /* some member's touches follow from its value */
} cw_known_constant;

/* All zeros is an empty one. */
typedef struct cw_members {
    cw_fused_node **by_node; /* NULL for a node that cannot be one */
    const char **refusals;   /* by node: why such a kernel, copy or fill cannot */
    size_t node_count;
    CW_VEC(cw_fusible_code *) codes;
    cw_map codes_by_function;
    cw_fusible_code
        *transfers[2][5]; /* for fills and copies, by the logarithm of the element size */

    CW_VEC(cw_known_constant) constants;
    bool constants_are_known; /* no other node may write a constant */
    bool relies_on_constants;

    /* The patterns of recent launches. */
    CW_VEC(cw_ptx_patterns *) patterns;
    cw_map patterns_by_launch;
    cw_arena pattern_arena;

    cw_access_list accesses; /* these three are for the node at hand */
    cw_touches touches;
    CW_VEC(uint64_t) key;
    cw_arena arena;
} cw_members;

/* ---- sample.c ---- */

/* Whether bound memory stands for an input that is cw_unset. */
bool cw_memory_is_made_up(cw_operand memory);

/* ---- code.c ---- */

/* Each is made on first use. */
cw_status cw_members_get_code(cw_members *members, const cw_function *function,
                              const cw_fusible_code **out);
cw_status cw_members_get_transfer_code(cw_members *members, bool copies, uint32_t element_size,
                                       const cw_fusible_code **out);
void cw_members_free_codes(cw_members *members);

/* ---- constants.c ---- */

cw_status cw_members_list_constants(cw_members *members, const cw_program *program);

/* Sets `constants_are_known`. */
cw_status cw_members_check_constants(cw_members *members, const cw_program *program);

/* The operand, not bound, that a variable holds while a node runs. NULL if that is not known. */
const cw_operand *cw_members_rely_on_constant(cw_members *members, const cw_variable *variable,
                                              cw_node reader);

/* ---- candidates.c ---- */

/* Fills `by_node` and `refusals`. */
cw_status cw_members_find(cw_members *members, const cw_program *program);
void cw_members_free(cw_members *members);

/* Gives a copy or a fill another element size. It may then misfit. */
cw_status cw_member_set_element_size(cw_members *members, const cw_program *program,
                                     cw_fused_node *member, uint32_t size);

/* ---- member.c ---- */

/* As cw_kernel_node_shape, with no error message. */
cw_status cw_member_read_shape(const cw_program *program, const cw_graph_node *node,
                               cw_launch_shape *out);

/* Whether inputs decide the grid's size on an axis. */
bool cw_member_grid_varies(const cw_graph_node *node, size_t axis);

/* Brings the state and the touches up to date. `*has_changed` is only ever set. */
cw_status cw_member_update(cw_members *members, const cw_program *program, cw_fused_node *member,
                           bool *has_changed);

/* Likewise, for what holds whatever the inputs are. A grid that they decide is taken at its
 * largest. The member misfits if that has more than one dimension. */
cw_status cw_member_update_for_any_inputs(cw_members *members, const cw_program *program,
                                          cw_fused_node *member);

/* For the same launch as the state, with CW_PTX_BY_BLOCK. */
cw_status cw_member_get_block_patterns(cw_members *members, const cw_fused_node *member,
                                       const cw_ptx_patterns **out);

/* Every member must be updated afterwards. */
void cw_members_forget_patterns(cw_members *members);

/* The operand, not bound, that gives some bytes of a parameter. NULL if there is no single one. */
const cw_operand *cw_member_argument(const cw_fused_node *member, const cw_ptx_location *location);

#endif
