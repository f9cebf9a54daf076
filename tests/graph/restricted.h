/* For the tests, with and without a GPU, of the kernels in tests/modules/restricted. */
#ifndef CW_TESTS_GRAPH_RESTRICTED_H
#define CW_TESTS_GRAPH_RESTRICTED_H

#include "../support/scene.h"

/* Reloads `mod` from a file of modules/restricted, with the toolkit's device runtime if it needs
 * it. */
cw_status reload_restricted(const char *file);

/* Makes `mod` such a module. It skips the test if the device runtime is missing. */
void load_restricted(const char *file);

/* Makes `mod` a module whose one kernel has that name, and sets the int that it is given to 1. */
void load_plain(const char *kernel);

cw_status add_restricted(cw_graph *owner, const char *kernel, cw_value out);

#endif
