/* The objects that most tests of graphs need: a context, tests/modules/probes.cu and an empty
 * graph. */
#ifndef CW_TESTS_SCENE_H
#define CW_TESTS_SCENE_H

#include "support.h"

#include <stdatomic.h>

extern cw_context *ctx;
extern cw_module *mod;
extern cw_graph *graph;

/* All that the context has logged, one warning a line. */
extern char warnings[4096];

/* Skips the test if there is no GPU, or fails it if CW_REQUIRE_GPU=1. */
void need_gpu(void);

/* Stores, in a function pointer, a function of the driver that the library does not use. */
void find_driver_function(const char *name, void *pointer);

void open_scene(uint32_t plan_for_sm);
void open_planned_scene(void);
void open_cubin_scene(void); /* planned, with no PTX, so that kernels follow the default rule */
void open_gpu_scene(void);
void close_scene(void); /* also releases what the calls below made */

cw_module *load_module(const char *file);
cw_module *load_module_with(const char *file, const cw_module_desc *desc);
cw_buffer *new_buffer(size_t size, uint32_t flags);
cw_stream *new_stream(void);
cw_event *new_event(uint32_t flags);
cw_symbol *symbol_of(cw_module *module, const char *name);
cw_graph *new_graph(void);
cw_exec *instantiate(cw_graph *of);
cw_exec *instantiate_with(cw_graph *of, uint32_t flags);
cw_exec *instantiate_checked(cw_graph *of);

cw_value new_input(cw_graph *of, const char *name, cw_value initial);
cw_value graph_buffer(size_t size);

/* A kernel of `mod`. */
#define PROBE(name, ...) CW_DESC(kernel, .module = mod, .kernel = name, __VA_ARGS__)
#define ONE_THREAD .grid = {1}, .block = {1}

#define ADD_TO(owner, kind, ...) cw_graph_add_##kind(owner, CW_DESC(kind, __VA_ARGS__), NULL)
#define ADD(kind, ...) ADD_TO(graph, kind, __VA_ARGS__)
#define ADD_PROBE(name, ...) cw_graph_add_kernel(graph, PROBE(name, ONE_THREAD, __VA_ARGS__), NULL)

/* Adds a kernel that adds `amount` to the int in `word`. */
void add_increment(cw_graph *owner, cw_value word, cw_value amount);

/* For a host node. */
void do_nothing(void *user, const cw_value *args);

/* One int of a buffer. */
cw_value word_of(cw_buffer *buffer, size_t index);

/* The graph's edges, as "1>2 1>3". */
const char *edges(void);

/* From now on, counts the CUgraphs that execs build. */
void count_builds(void);
extern atomic_uint builds;

/* Launches and waits. */
void run(cw_exec *exec);

/* Launches six execs of the graph 50 times each, on streams of their own. Each has one int for the
 * input `word`, and 0 or 1 in turn for the cw_u8 input `on`, if that is given. Gives the ints. */
const char *run_side_by_side(cw_value word, cw_value on);

int read_int(cw_buffer *buffer, size_t index);

/* The buffer's first ints, as "1 2 3". */
const char *ints_of(cw_buffer *buffer, size_t count);

/* Holds up a stream, or with NULL the context's own, until open_gate. Load every module first: the
 * driver waits for the device when it does that. */
void close_gate(cw_stream *stream);
void open_gate(void);

#endif
