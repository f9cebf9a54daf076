/* What a launch does to things that other launches can see: the units and buffers that it uses, and
 * the variables that it writes. It is derived from the accesses of the nodes. */
#ifndef CW_EXEC_RESOURCE_SET_H
#define CW_EXEC_RESOURCE_SET_H

#include "exec/inputs.h"
#include "graph/access.h"

/* Something that the graph does to a variable, which the host's copy of it has to follow. */
typedef struct cw_variable_change {
    const cw_variable *variable;
    cw_constant_write write; /* with NULL `data` if the host does not have the bytes */
    cw_validity validity;    /* of those bytes in the constant cache after the launch */
} cw_variable_change;

typedef struct cw_unit_use {
    cw_unit *unit;
    const cw_function *function;        /* one that runs in it, or NULL */
    CW_VEC(cw_constant_write) hoisted;  /* constants to write ahead of the launch */
    CW_VEC(cw_variable_change) changes; /* in the order of their nodes */
    size_t changed_bytes;               /* of those that have `data` */
    uint64_t version; /* of the constant cache when it last held all of `hoisted`, or 0 */
    size_t gathered;  /* how many of `hoisted` the present submission has gone through */
} cw_unit_use;

typedef struct cw_named_write {
    const cw_symbol *symbol;
    cw_written written;
} cw_named_write;

/* An input whose memory's address is stored, or else is given to code that may keep it. */
typedef struct cw_revealed_input {
    size_t index;
    bool is_stored;
} cw_revealed_input;

/* It keeps the code of its units loaded, and no memory allocated. All zeros is an empty one. */
typedef struct cw_resource_set {
    CW_VEC(cw_resource_use) uses;
    CW_VEC(cw_unit_use) units;
    CW_VEC(cw_named_write) unlogged; /* those that their modules' write logs do not have yet */
    CW_VEC(cw_usage *) recognized;   /* the records of buffers that nothing else may hold */
    CW_VEC(cw_revealed_input) revealed_inputs;
    cw_access_list accesses; /* of the node being added */
    uint64_t signature;      /* a hash of `uses` */
    bool locals_escape;      /* see cw_storage */
    bool wrote_units;        /* its last submission changed their records */
} cw_resource_set;

/* `value` is NULL, or where to find the bytes that a constant or copy node writes, at each launch.
 * A node that is disabled still adds what it would use. */
cw_status cw_resource_set_add(cw_resource_set *set, const cw_program *program,
                              const cw_graph_node *node, const void *value, bool is_hoisted);

/* Call it after the last add. */
void cw_resource_set_seal(cw_resource_set *set);

/* Adds the buffers that the inputs are set to, in place of those that they were. */
cw_status cw_resource_set_bind(cw_resource_set *set, const cw_program *program,
                               const cw_inputs *inputs);

/* Both may unload code, and so wait for the device. Clearing keeps the set's memory. */
void cw_resource_set_clear(cw_resource_set *set);
void cw_resource_set_free(cw_resource_set *set);

bool cw_resource_set_has_unit(const cw_resource_set *set, const cw_unit *unit);

/* Whether a reload has replaced any of its units. */
static inline bool cw_resource_set_is_outdated(const cw_resource_set *set) {
    for (size_t i = 0; i < set->units.count; i++)
        if (set->units.items[i].unit->generation->superseded)
            return true;
    return false;
}

/* Call it when the values of hoisted constants change. */
static inline void cw_resource_set_forget_versions(cw_resource_set *set) {
    for (size_t i = 0; i < set->units.count; i++)
        set->units.items[i].version = 0;
}

/* As cw_pending_warning, for the first unit that has one. */
const cw_function *cw_resource_set_pending_warning(const cw_resource_set *set);

#endif
