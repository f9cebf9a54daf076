/* The memory that a node touches, as a list of byte ranges. This is the only place that derives it
 * from a node's kind and operands. plan/access_table.h adds what depends on other nodes. */
#ifndef CW_GRAPH_ACCESS_H
#define CW_GRAPH_ACCESS_H

#include "base/unidentified.h"
#include "driver/usage.h"
#include "graph/program.h"
#include "module/symbol.h"
#include "ptx/summary/summary.h"

/* How the node reaches the memory. */
typedef enum cw_access_route {
    CW_VIA_OPERAND,
    CW_VIA_TARGET,    /* a copy of the variable that a constant node writes */
    CW_VIA_GLOBALS,   /* __device__ variables of the kernel's unit */
    CW_VIA_CONSTANTS, /* its constants; a kernel that touches no variable has an empty such entry */
    CW_VIA_EVENT,     /* an event counts as one byte, which a record writes and a wait reads */
    CW_VIA_STORED,    /* a constant node only stores the address; the access is that of kernels */
    CW_VIA_POINTER,   /* a kernel follows such a stored address */
    CW_VIA_RECOGNIZED,   /* a kernel follows an address in a struct, an integer or a variable */
    CW_VIA_UNIDENTIFIED, /* a kernel may touch anything; `index` is a cw_unidentified_cause */
    CW_VIA_PROXY         /* only in a cw_access_table: made-up addresses that order nodes */
} cw_access_route;

/* The `index` of a recognised address that is in a variable. */
#define CW_NO_OPERAND UINT32_MAX

typedef enum cw_access_owner {
    CW_OWNER_CALLER, /* raw device or host memory, an event, cw_null or cw_unset */
    CW_OWNER_BUFFER,
    CW_OWNER_USAGE, /* a buffer that was recognised, and that may since have been freed */
    CW_OWNER_VARIABLE,
    CW_OWNER_LOCAL,
    CW_OWNER_UNIT /* the unit of `of.function` */
} cw_access_owner;

typedef struct cw_access {
    cw_range range;          /* for the inputs' present values; it may be empty */
    const cw_operand *given; /* the operand that names the memory, not bound; or NULL */
    union {
        cw_buffer *buffer;
        cw_usage *usage;
        const cw_variable *variable;
        const cw_local *local;
        const cw_function *function;
    } of;
    uint32_t index;  /* of the operand, or of the target's copy */
    uint32_t offset; /* of the address, within the operand's bytes */

    /* Each is a set of CW_ACCESS_READ and CW_ACCESS_WRITE. Edges follow what is inferred, checked
     * launches what is declared, and lifetimes both. */
    uint8_t declared;
    uint8_t inferred;

    uint8_t route; /* a cw_access_route */
    uint8_t owner; /* a cw_access_owner */
    bool through_input : 1;
    bool is_indirect : 1; /* `offset` holds no address, but a value that leads to it */
    bool escapes : 1;     /* the user's device code gets the address, and may keep it */
    bool is_stored : 1;   /* the address is known to go where any later kernel could find it */
    bool by_name : 1;     /* it writes a variable by name: see cw_access_named_write */
} cw_access;

typedef CW_VEC(cw_access) cw_access_list;

/* Appends the node's own entries, those of its operands first, whether or not it is switched on.
 * The nodes inside it are not included, and recognised addresses only if the program has a
 * `recognition`. Hold CW_LOCK_CODE. */
cw_status cw_node_accesses(const cw_program *program, const cw_graph_node *node,
                           cw_access_list *list);

/* The memory that the kernel cannot identify, now that its textures, surfaces and tensor maps may
 * be values whose memory is known. */
cw_ptx_unidentified cw_kernel_node_unidentified(const cw_graph_node *node);

/* Whether every effect of the kernel is known, so that it needs none of the default accesses. */
bool cw_kernel_node_is_understood(const cw_graph_node *node);

/* For cw_node_accesses, once the entries from `first` on are those of the kernel's operands. */
cw_status cw_kernel_node_accesses(const cw_graph_node *node, size_t first, cw_access_list *list);

/* Appends to reserved room. */
static inline cw_access *cw_access_put(cw_access_list *list, cw_range range, cw_access_route route,
                                       uint8_t mode) {
    cw_access *access = &list->items[list->count++];
    *access =
        (cw_access){.range = range, .declared = mode, .inferred = mode, .route = (uint8_t)route};
    return access;
}

/* The operand, not bound, whose bytes fill the entry's range. NULL unless the node writes a
 * variable with a value that the host has. */
const cw_operand *cw_access_written_value(const cw_program *program, const cw_graph_node *node,
                                          const cw_access *access);

/* For the entry of a node that has `by_name`: the symbol, and the bytes written in each of its
 * copies. The node must be able to run. */
const cw_symbol *cw_access_named_write(const cw_program *program, const cw_graph_node *node,
                                       const cw_access *access, cw_written *out);

/* Storing an address does not touch the memory. */
static inline bool cw_access_touches(const cw_access *access) {
    return access->route != CW_VIA_STORED && access->range.begin < access->range.end;
}

/* Whether it can give an edge. A kernel may be given memory that it does not use. */
static inline bool cw_access_orders(const cw_access *access) {
    return access->inferred && cw_access_touches(access);
}

/* Whether it counts as a write for edges. */
static inline bool cw_access_writes(const cw_access *access) {
    return access->inferred & CW_ACCESS_WRITE;
}

/* Whether it is either declared or inferred to write. */
static inline bool cw_access_may_write(const cw_access *access) {
    return (access->declared | access->inferred) & CW_ACCESS_WRITE;
}

static inline bool cw_access_may_write_constants(const cw_access *access) {
    return cw_access_may_write(access) && (access->route == CW_VIA_UNIDENTIFIED ||
                                           (access->owner == CW_OWNER_VARIABLE &&
                                            access->of.variable->code->space == CW_SPACE_CONSTANT));
}

/* The bytes of a variable that may change. Device code can leave the slice that it is given. */
static inline cw_range cw_access_changed_range(const cw_graph_node *node, const cw_access *access) {
    return access->escapes || node->type == &cw_kernel_node ? cw_variable_range(access->of.variable)
                                                            : access->range;
}

/* The unit that holds the memory, or NULL. */
static inline cw_unit *cw_access_unit(const cw_access *access) {
    if (access->owner == CW_OWNER_UNIT)
        return access->of.function->unit;
    return access->owner == CW_OWNER_VARIABLE ? access->of.variable->unit : NULL;
}

#endif
