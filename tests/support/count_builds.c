/* The one part of scene.h that needs the library's internals, and so the static library. */
#include "driver/api.h"
#include "scene.h"

atomic_uint builds;
static PFN_cuGraphCreate_v10000 create_graph;

static CUresult count_build(CUgraph *out, unsigned flags) {
    builds++;
    return create_graph(out, flags);
}

void count_builds(void) {
    create_graph = cw_cuda.cuGraphCreate;
    cw_cuda.cuGraphCreate = count_build;
}
