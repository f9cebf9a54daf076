#include "exec/overlap.h"

#include "exec/build.h"
#include "plan/overlap.h"

static bool may_overlap(const cw_build *build, cw_node id) {
    const cw_program *program = build->lowering.program;
    return build->lowering.emitter.overlaps &&
           cw_node_may_overlap(program, cw_program_node(program, id));
}

bool cw_overlap_begin(cw_build *build, const cw_build *previous, cw_node id) {
    cw_overlap *own = &build->nodes[id - 1].overlap;
    own->promoted = previous && previous->nodes[id - 1].overlap.promoted;
    own->barred = previous && previous->nodes[id - 1].overlap.barred;
    own->possible = !own->barred && may_overlap(build, id);
    return own->possible;
}

bool cw_overlap_can_lead(const cw_build *build, cw_node id) {
    const cw_built_node *built = &build->nodes[id - 1];
    return built->overlap.possible && !built->overlap.leads && built->step_count == 1 &&
           cw_step_is_kernel(build->steps.items[built->first_step]);
}

bool cw_overlap_holds(cw_build *build, cw_node id) {
    cw_overlap *own = &build->nodes[id - 1].overlap;
    if ((own->leads || own->follows) && !may_overlap(build, id)) {
        own->barred = true;
        return false;
    }
    if (!own->possible && !own->barred && !own->promoted && may_overlap(build, id)) {
        own->promoted = true;
        return false;
    }
    return true;
}
