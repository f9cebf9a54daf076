/* The values from which addresses were recognised. While they stay the same, recognising again
 * would give the same accesses, so a launch only has to compare these. */
#ifndef CW_GRAPH_WATCH_H
#define CW_GRAPH_WATCH_H

#include "graph/variable_writes.h"

/* A word of a constant, as it will be once the queued work has run. */
typedef struct cw_constant_word {
    uint64_t place;
    uint64_t value;
    bool is_known;
} cw_constant_word;

typedef struct cw_watched_unit {
    cw_unit *unit; /* its generation is retained */
    uint64_t version;
    CW_VEC(cw_constant_word) slots;

    /* Only if a kernel may follow any word in the unit. */
    bool is_searched;
    bool is_incomplete; /* as in cw_stored_words */
    cw_stored_word_list words;
    CW_VEC(cw_range) overwritten; /* by the program before any such kernel runs; merged */
} cw_watched_unit;

/* All zeros watches nothing. */
typedef struct cw_watch {
    CW_VEC(cw_watched_unit) units;
    struct cw_watched_input *inputs; /* NULL, or one for each of the program's */
    size_t input_count;

    uint64_t buffers_version;
    uint64_t regions;  /* the context's */
    bool buffers;      /* some word was looked up among the context's buffers */
    bool named_memory; /* which memory the program names has mattered */
    bool variables;    /* the program's writes to variables were looked at */
} cw_watch;

/* What a kernel takes a word for. A later one includes the earlier. */
typedef enum cw_word_role {
    CW_WORD_UNUSED,
    CW_WORD_SEARCHED,       /* nothing is known, so it counts only if it points into known memory */
    CW_WORD_MAY_BE_POINTER, /* a pointer, or else an integer that is added to one */
    CW_WORD_IS_POINTER
} cw_word_role;

/* Whether a word in that role may lead to memory. */
static inline bool cw_word_may_lead(const cw_context *context, cw_word_role role, uint64_t word) {
    if (role == CW_WORD_SEARCHED)
        return cw_context_may_know(context, word);
    /* A pointer may have a tag in its top bits, which the kernel removes. */
    return role == CW_WORD_IS_POINTER ? word >= CW_FIRST_ADDRESS
                                      : cw_context_may_have(context, word);
}

/* Each of the next three reads a value, and watches it from now on. They need CW_LOCK_CODE. */

/* The word at `offset` of an integer or of bytes, which may be an input. */
cw_status cw_watch_operand(cw_watch *watch, const cw_program *program, const cw_operand *operand,
                           uint64_t offset, cw_word_role role, uint64_t *out);

cw_status cw_watch_constant(cw_watch *watch, const cw_variable *variable, uint64_t place,
                            cw_constant_word *out);

/* Gives the `words` in the unit's variables that may be addresses, except those that the writes
 * before node `first` certainly replace. The result lasts until the next call on the watch. */
cw_status cw_watch_unit(cw_watch *watch, cw_unit *unit, const cw_variable_writes *writes,
                        cw_node first, const cw_watched_unit **out);

/* Whether an input that the node takes has changed in a way that matters. */
bool cw_watch_inputs_changed(const cw_watch *watch, const cw_program *program,
                             const cw_graph_node *node);

/* Whether no watched unit has been written at all. Hold the locks of their hazards. */
bool cw_watch_units_are_current(const cw_watch *watch);

/* Whether a variable has changed in a way that matters. Hold those locks exclusively. */
bool cw_watch_units_changed(cw_watch *watch);

/* Leaves it all zeros. */
void cw_watch_free(cw_watch *watch);

#endif
