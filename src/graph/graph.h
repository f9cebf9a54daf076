/* A graph: a program that several threads may add to. */
#ifndef CW_GRAPH_GRAPH_H
#define CW_GRAPH_GRAPH_H

#include "base/map.h"
#include "graph/program.h"

#include <sys/queue.h>

struct cw_graph {
    cw_object object;
    const char *name; /* or NULL */
    pthread_mutex_t lock;
    cw_program program;
    CW_VEC(uint32_t) named_inputs; /* the indices of the program's inputs that are not derived */
    cw_map input_names;            /* the same, by name */
    cw_node inspected;             /* how many nodes cw_graph_warn_of_unwritten has seen */
    LIST_HEAD(, cw_exec) execs;    /* that were made of it; it holds no references to them */
    bool skips_checks; /* it stands in for a cw_launch, which has been checked for mistakes */
};

/* What comes before its name in a message. A job's graph has the name of its file. */
static inline const char *cw_graph_word(const cw_graph *named) {
    return named->program.places ? "" : "graph ";
}

/* Prefixes the error message with the graph's name, if it has one. Returns `status`. */
cw_status cw_graph_prefix_error(cw_status status, const cw_graph *graph);

/* Copies a caller's descriptor, and checks its flags. */
cw_status cw_exec_desc_import(const cw_exec_desc *desc, cw_exec_desc *out);

/* Ends an addition that began at `mark`, and rolls it back unless `status` is CW_OK. */
cw_status cw_graph_finish_addition(cw_graph *graph, cw_program_mark mark, cw_status status);

/* Lists the program's inputs from `first` on. It is the last step of an addition that can fail. */
cw_status cw_graph_name_inputs(cw_graph *graph, size_t first);

/* In unwritten.c. Call it after adding nodes, with no lock held. */
void cw_graph_warn_of_unwritten(cw_graph *graph);

/* Whether an exec with these cw_exec_flag bits fuses, given the environment. */
bool cw_exec_flags_fuse(const cw_context *context, uint32_t flags);

/* The program of such an exec. Free it even after a failure. */
cw_status cw_graph_take_snapshot(const cw_graph *graph, uint32_t flags, cw_program *out);

#endif
