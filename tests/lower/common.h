/* Lowering the scene's graph with no GPU, and looking at the steps. */
#ifndef CW_TESTS_LOWER_COMMON_H
#define CW_TESTS_LOWER_COMMON_H

#include "../support/scene.h"
#include "lower/lower.h"
#include "lower/print.h"

/* The latest lowering, and the options for the next one. */
extern cw_lowering lowered;
extern cw_lower_options options;

void open_lowering(void);
void close_lowering(void);

/* Lowers the graph with its inputs' present values, carrying on the history of `lowered` unless
 * nodes have been added since. */
cw_status try_to_lower(void);

/* Both lower it, and give a line for each step. An outline leaves out launch shapes, arguments,
 * sizes and addresses. */
const char *listing(void);
const char *outline(void);

/* Gives an input a new value, with no exec. */
void set_input(cw_value input, cw_value value);

/* Lowers one node again. Gives the listing of the update, or "does not fit". */
const char *update(cw_node id);

/* Device memory at an address that a listing can be compared with. */
#define AT(address, size) cw_device(address, size)

#define STORE(owner, to, value, ...)                                                   \
    OK(cw_graph_add_kernel(owner,                                                      \
                           PROBE("store", .block = {1}, .flags = CW_KERNEL_NO_GLOBALS, \
                                 CW_ARGS(to, value), __VA_ARGS__),                     \
                           NULL))

#endif
