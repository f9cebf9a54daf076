/* Pieces of graphs for the stage. Every node that the fake driver runs leaves a trace in memory
 * that a survey shows. */
#ifndef CW_TESTS_DRIVER_PIECES_H
#define CW_TESTS_DRIVER_PIECES_H

#include "kernels.h"
#include "stage.h"

/* Callbacks. A host node counts in `stage.host_runs`. A capture copies its second argument to its
 * first, directly or through memory that it allocates. */
void count_run(void *user, const cw_value *args);
int capture_copy(void *user, struct CUstream_st *stream, const cw_value *args);
int capture_allocation(void *user, struct CUstream_st *stream, const cw_value *args);

/* One int of `stage.results`. */
cw_value result(size_t index);

/* A graph that stores its input "value" to that int, by way of a buffer of its own. */
cw_graph *new_body(size_t index);

/* Each adds nodes to `graph`. No two write the same memory. */
void add_kernels(void);
void add_constants(void);
void add_copies(void);
void add_fills(void);
void add_scratch(void); /* a buffer, an array and an allocation */
void add_callbacks(void);
void add_nests(void);
void add_everything(void);

/* Makes kernels.h the stage's `made.module`, unless it is that already, and watches its constant.
 */
void use_kernels(void);

#define OWN_KERNEL(name, ...) \
    CW_DESC(kernel, .module = stage.made.module, .kernel = name, __VA_ARGS__)

/* Callbacks of derived values. The first multiplies a u32 by 1024. The second makes store_params of
 * memory and an i32. */
int derive_kibibytes(void *user, const cw_value *args, void *out);
int derive_store_params(void *user, const cw_value *args, void *out);

/* The same for the values that hold others, or follow them. These call use_kernels, and write none
 * of the memory that the pieces above do, but for `stage.memory`. */
void add_structs(void);
void add_derived_values(void);
void add_textures(void); /* over `stage.pinned` and an array */
void add_borrowed_objects(void);
void add_shapes(void);
void add_all_values(void);

#endif
