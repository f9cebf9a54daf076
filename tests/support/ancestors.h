/* The ancestors that each node must have, found by comparing every pair of nodes. */
#ifndef CW_TESTS_ANCESTORS_H
#define CW_TESTS_ANCESTORS_H

#include "graph/graph.h"

enum { MOST_NODES = 2048 };

typedef struct node_set {
    uint64_t words[MOST_NODES / 64];
} node_set;

/* Adds the ancestors of `source` to those of `id`, and `source` itself unless it is a join. */
void add_ancestor(node_set *sets, cw_node id, cw_node source, size_t node_count);

/* Fills `sets`, which start empty and are indexed by node. */
void order_by_conflicts(const cw_program *program, node_set *sets);

#endif
