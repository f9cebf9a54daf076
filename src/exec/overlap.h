/* Joining runs of kernels in a build by programmatic edges. In a graph that has a rewritten kernel,
 * the library's own kernels take part too. */
#ifndef CW_EXEC_OVERLAP_H
#define CW_EXEC_OVERLAP_H

#include <cuwright.h>

struct cw_build;

/* What is remembered of a node. */
typedef struct cw_overlap {
    bool possible; /* as far as its values go */
    bool leads;
    bool follows;

    /* Its values may cost a new build once in each direction. These pass from build to build. */
    bool promoted;
    bool barred;
} cw_overlap;

/* Call it before the node is lowered. Gives whether it may follow by a programmatic edge. */
bool cw_overlap_begin(struct cw_build *build, const struct cw_build *previous, cw_node id);

/* Whether such an edge may leave a node that has been lowered. */
bool cw_overlap_can_lead(const struct cw_build *build, cw_node id);

/* For a node with new values, which have been checked: false if they call for other edges. */
bool cw_overlap_holds(struct cw_build *build, cw_node id);

#endif
