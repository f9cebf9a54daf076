/* The memory that a node touches, as a list of byte ranges. This is the only place that derives it
 * from a node's kind and operands. plan/access_table.h adds what depends on other nodes. */
#ifndef CW_GRAPH_ACCESS_H
#define CW_GRAPH_ACCESS_H

#include "graph/program.h"
#include "module/symbol.h"

/* How the node reaches the memory. */
typedef enum cw_access_route {
    CW_VIA_OPERAND,
    CW_VIA_TARGET,    /* a copy of the variable that a constant node writes */
    CW_VIA_GLOBALS,   /* the __device__ variables of the kernel's unit */
    CW_VIA_CONSTANTS, /* its constants; a kernel always has such an entry, even if it is empty */
    CW_VIA_EVENT,     /* an event counts as one byte, which a record writes and a wait reads */
    CW_VIA_STORED,    /* a constant node only stores the address; the access is that of kernels */
    CW_VIA_POINTER,   /* only in a cw_access_table: a kernel follows such a stored address */
    CW_VIA_PROXY      /* only in a cw_access_table: made-up addresses that order nodes */
} cw_access_route;

typedef enum cw_access_owner {
    CW_OWNER_CALLER, /* raw device or host memory, an event, cw_null or cw_unset */
    CW_OWNER_BUFFER,
    CW_OWNER_VARIABLE,
    CW_OWNER_LOCAL,
    CW_OWNER_UNIT /* the unit of `of.function` */
} cw_access_owner;

typedef struct cw_access {
    cw_range range;          /* for the inputs' present values; it may be empty */
    const cw_operand *given; /* the operand that names the memory, not bound; or NULL */
    union {
        cw_buffer *buffer;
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
    bool through_input;
    bool escapes; /* the user's device code gets the address, and may keep it */
    bool by_name; /* it writes a variable by name: see cw_access_named_write */
} cw_access;

typedef CW_VEC(cw_access) cw_access_list;

/* Appends the node's own entries, those of its operands first, whether or not it is switched on.
 * The nodes inside it are not included. Hold CW_LOCK_CODE. */
cw_status cw_node_accesses(const cw_program *program, const cw_graph_node *node,
                           cw_access_list *list);

/* For the entry of a node that has `by_name`: the symbol, and the bytes written in each of its
 * copies. The node must be able to run. */
const cw_symbol *cw_access_named_write(const cw_program *program, const cw_graph_node *node,
                                       const cw_access *access, cw_written *out);

/* Whether the entry can conflict with another. Storing an address does not touch the memory. */
static inline bool cw_access_touches(const cw_access *access) {
    return access->route != CW_VIA_STORED && access->range.begin < access->range.end;
}

/* Whether it counts as a write for edges. */
static inline bool cw_access_writes(const cw_access *access) {
    return access->inferred & CW_ACCESS_WRITE;
}

/* Whether it is either declared or inferred to write. */
static inline bool cw_access_may_write(const cw_access *access) {
    return (access->declared | access->inferred) & CW_ACCESS_WRITE;
}

/* The unit that holds the memory, or NULL. */
static inline cw_unit *cw_access_unit(const cw_access *access) {
    if (access->owner == CW_OWNER_UNIT)
        return access->of.function->unit;
    return access->owner == CW_OWNER_VARIABLE ? access->of.variable->unit : NULL;
}

#endif
