/* An exec's inputs: their values, and the nodes that have yet to learn of new ones. */
#ifndef CW_EXEC_INPUTS_H
#define CW_EXEC_INPUTS_H

#include "base/owner.h"
#include "plan/plan.h"

typedef struct cw_setting {
    cw_value value;     /* as cw_exec_get gives it; all zeros for a derived value */
    void *held;         /* the buffer or symbol that was set, the texture that was made, or NULL */
    void *bytes;        /* our copy of the bytes that were set, or NULL */
    cw_node_list users; /* in order */
    uint64_t version;   /* of the inputs, once its latest change has been applied */
    bool sizes_memory;  /* it is a count of an array */

    cw_owner *owner;       /* of the value's memory, or NULL */
    cw_ticket owner_since; /* the exec's latest launch when the owner was given */
    cw_range allocation;   /* that the driver last gave for its memory */

    CW_VEC(uint32_t) dependents; /* the values that are derived from it */
    bool has_new_arguments;      /* it is derived, and one of those has changed */
    bool is_outdated; /* it is derived from memory, and must be computed before it is used */
} cw_setting;

typedef enum cw_staleness { CW_FRESH, CW_NEW_VALUE, CW_NEW_MEMORY } cw_staleness;

typedef struct cw_inputs {
    cw_setting *settings;
    size_t count;
    cw_node_list stale; /* nodes with an input that changed; has room for all */
    uint8_t *staleness; /* a cw_staleness for each node */
    size_t unset_count;
    uint64_t version; /* how often the stale nodes have been brought up to date */
    CW_VEC(const cw_input *) derived;
    bool must_derive; /* one of those has new arguments */
    bool has_values_from_memory;
    bool memory_changed;
    bool array_changed;   /* its size */
    bool modules_changed; /* an input was set to a variable, or away from one */
} cw_inputs;

/* Starts from all zeros. */
cw_status cw_inputs_init(cw_inputs *inputs, cw_program *program);
void cw_inputs_free(cw_inputs *inputs);

/* What an input was before cw_inputs_set. */
typedef struct cw_old_value {
    uint32_t index; /* of the input */
    bool has_changed;
    cw_value value;
    cw_operand operand;
    void *held;  /* for the caller to release */
    void *bytes; /* for the caller to free */
} cw_old_value;

/* Both change the value in `program` too. The first is the usual call, made many times a launch: a
 * number of the right kind. It is false for all else. */
bool cw_inputs_set_scalar(cw_inputs *inputs, cw_program *program, const cw_value *input,
                          const cw_value *value);
cw_status cw_inputs_set(cw_inputs *inputs, cw_program *program, const cw_assignment *given,
                        cw_old_value *old);

/* Puts the old value back. `old->held` is then the object of the value that was undone. */
void cw_inputs_undo(cw_inputs *inputs, cw_program *program, cw_old_value *old);

cw_status cw_inputs_get(const cw_inputs *inputs, const cw_program *program, cw_value input,
                        cw_value *out);

/* Computes the derived values whose arguments have changed, and marks their users. Those that are
 * derived from memory only become outdated. Hold CW_LOCK_CODE. */
cw_status cw_inputs_derive(cw_inputs *inputs, cw_program *program);

/* Fails if an enabled node uses an input that is cw_unset. */
cw_status cw_inputs_check_set(const cw_inputs *inputs, const cw_program *program);

/* Marks the users of every input that has changed since `version`, all as having new memory: a
 * value may have changed back, while memory that was made for its first use has been replaced. */
void cw_inputs_mark_since(cw_inputs *inputs, uint64_t version);

/* Call it once the stale nodes are up to date. Returns the new version. */
uint64_t cw_inputs_clear_stale(cw_inputs *inputs);

#endif
