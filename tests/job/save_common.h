/* What the tests of saving share. Each works in a folder of its own, which has the folders `first`
 * and `second`. */
#ifndef CW_TESTS_SAVE_COMMON_H
#define CW_TESTS_SAVE_COMMON_H

#include "../support/model_graph.h"
#include "common.h"

#define FIRST "first/job.json"
#define SECOND "second/job.json"

void make_save_folders(void);
void open_planned_saves(void);
void open_fake_saves(void);

/* The text of FIRST, with ` for ", without the build folder and without the hashes of data files.
 */
const char *saved_text(void);

/* Loads FIRST from another working directory, and saves that. */
void load_again(const cw_job_desc *desc);

/* Saves `graph`, checks that it loads as the same graph, and returns saved_text. */
const char *round_trip(void);

/* The buffer lives until the test ends. */
cw_buffer *new_named(const char *name, size_t size, uint32_t flags);
cw_graph *filling(cw_value memory);

/* The files must have the same text, and the graphs the same nodes and edges. */
void expect_same_text(const char *path, const char *other);
void expect_same_edges(const cw_graph *of, const cw_graph *other);

/* Gives each kernel that had an address or a texture in bytes a plain pointer, which can be
 * saved. */
void model_use_plain_pointers(model *m);

/* Saves an exec of a random graph, whose memory and inputs have been changed, and loads it. The two
 * must save alike and give the same results. If `kernels_run`, those must be the interpreter's.
 * Returns false if the seed is of no use, because a loop would not end or the fake driver could not
 * capture. */
bool compare_saved_exec(unsigned seed, bool kernels_run);

#endif
