/* What somebody else's CUgraph needs of the library, tied to the life of that graph.
 *
 * CUDA tells of the graph's end on a thread that must not call CUDA. So the objects only go on a
 * list there, and a later call releases them. The list belongs to the process, since the user may
 * have released their context by then. */
#ifndef CW_DRIVER_USER_OBJECT_H
#define CW_DRIVER_USER_OBJECT_H

#include "driver/context.h"

struct CUgraph_st;

typedef struct cw_user_object {
    cw_object object;
    cw_context *context;
    CW_VEC(void *) held; /* cw_objects of that context */
    struct cw_user_object *next;
} cw_user_object;

cw_status cw_user_object_create(cw_context *context, cw_user_object **out);

/* Retains `object`, which may be NULL. */
cw_status cw_user_object_hold(cw_user_object *owner, void *object);

/* Gives a reference to the graph, which its clones and CUgraphExecs share. The context must be
 * current. */
cw_status cw_user_object_attach(cw_user_object *owner, struct CUgraph_st *graph);

/* Drops the references of the graphs that are gone. It may wait for the device, and call the user's
 * `destroy` functions, so hold no lock. */
void cw_user_objects_collect(void);

#endif
