/* What the files of this folder share: one pass over some of a program's nodes. */
#ifndef CW_CHECK_PASS_H
#define CW_CHECK_PASS_H

#include "check/check.h"
#include "graph/label.h"

typedef enum cw_check_time {
    CW_AT_INSTANTIATION, /* inputs and constants may still change, so their values are not used */
    CW_AT_LAUNCH,
    CW_ON_REQUEST /* cw_graph_check */
} cw_check_time;

typedef enum cw_certainty { CW_NEVER, CW_PERHAPS, CW_ALWAYS } cw_certainty;

typedef struct cw_node_checks {
    cw_reported reported;
    bool reads_constants; /* its check has used the value of one */
    bool gives_constants; /* such a value has depended on this node */
} cw_node_checks;

typedef struct cw_check_pass {
    const cw_program *program;
    cw_checks *checks;
    cw_check_time time;

    cw_findings *findings;
    char *error;                           /* the first mistake that fails the call, or NULL */
    CW_VEC(const cw_variable *) unwritten; /* the constants that it has reported as such */

    /* The node being checked. */
    const cw_graph_node *node;
    cw_certainty runs;
    cw_reported *reported;
} cw_check_pass;

/* check.c: whether a launch with the present inputs runs the node. */
cw_certainty cw_node_certainty(const cw_program *program, const cw_graph_node *node);

/* ---- findings.c ---- */

/* One thing that can be wrong with a node. */
typedef struct cw_mistake {
    cw_mistake_kind kind;
    size_t index;    /* tells it from others of its kind: that of an argument or a base */
    bool is_certain; /* no correct program runs a node that has it, and the PTX can be trusted */
} cw_mistake;

/* Whether finding it would lead to an error or a new warning. */
bool cw_mistake_matters(const cw_check_pass *pass, cw_mistake mistake);

/* The text follows the node's name, as in "writes past the end". */
cw_status cw_report(cw_check_pass *pass, cw_mistake mistake, const char *format, ...) CW_PRINTF(3);

/* Keeps it from being logged later. */
void cw_mistake_silence(const cw_check_pass *pass, cw_mistake mistake);

/* ---- constants.c ---- */

/* Needed before the others, and again once an input stands for another variable. */
cw_status cw_constants_list_writes(cw_check_pass *pass);

/* Some bytes of a constant, as the node will find them. */
typedef struct cw_constant_value {
    cw_ptx_value value;
    const cw_operand *operand; /* not bound; NULL unless a node writes them from this */
} cw_constant_value;

cw_status cw_constant_read(cw_check_pass *pass, const cw_variable *variable,
                           const cw_ptx_location *location, cw_constant_value *out);

/* Whether something other than this program has changed what cw_constant_read would give. */
bool cw_constants_changed(const cw_checks *checks);

/* Why a constant has no value when the node runs. */
typedef struct cw_unwritten {
    bool is_unwritten;
    bool has_written_copy;
    cw_node later; /* the first node that writes it, or 0 */
} cw_unwritten;

cw_status cw_constant_find_unwritten(const cw_check_pass *pass, cw_variable *variable,
                                     cw_unwritten *out);

/* ---- kernels.c: what a thread does wrong ---- */

cw_status cw_check_kernel(cw_check_pass *pass);

/* ---- types.c: integers for floats, and floats for integers ---- */

cw_status cw_check_types(cw_check_pass *pass);

#endif
