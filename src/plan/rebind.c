#include "plan/rebind.h"

#include "module/symbol.h"

cw_status cw_rebinder_note(cw_rebinder *rebinder, const cw_program *program) {
    rebinder->inputs.count = 0;
    for (uint32_t i = 0; i < program->values.count; i++)
        if (cw_kind_is_memory(program->values.items[i].kind))
            CW_TRY(cw_vec_push(&rebinder->inputs, (cw_bound_range){.input = i,
                                                                   .planned = cw_operand_range(
                                                                       program->values.items[i])}));
    return CW_OK;
}

void cw_rebinder_free(cw_rebinder *rebinder) {
    cw_vec_free(&rebinder->inputs);
    cw_vec_free(&rebinder->fixed);
    cw_vec_free(&rebinder->accesses);
}

static cw_status gather_node(cw_rebinder *rebinder, const cw_program *program,
                             const cw_graph_node *node) {
    rebinder->accesses.count = 0;
    CW_TRY(cw_node_accesses(program, node, &rebinder->accesses));
    for (size_t i = 0; i < rebinder->accesses.count; i++)
        if (!rebinder->accesses.items[i].through_input)
            CW_TRY(cw_vec_push(&rebinder->fixed, rebinder->accesses.items[i].range));
    return CW_OK;
}

static cw_status gather(cw_rebinder *rebinder, const cw_program *program) {
    rebinder->fixed.count = 0;
    for (size_t i = 0; i < program->nodes.count; i++)
        CW_TRY(gather_node(rebinder, program, program->nodes.items[i]));
    rebinder->fixed.count = cw_ranges_merge(rebinder->fixed.items, rebinder->fixed.count, 0);
    rebinder->gathered = true;
    return CW_OK;
}

static bool meets_fixed(const cw_rebinder *rebinder, cw_range range) {
    const size_t at =
        cw_ranges_search(rebinder->fixed.items, rebinder->fixed.count, range.begin + 1);
    return at < rebinder->fixed.count && rebinder->fixed.items[at].begin < range.end;
}

static bool moved_alone(const cw_rebinder *rebinder, const cw_bound_range *own) {
    if (own->present.end - own->present.begin != own->planned.end - own->planned.begin ||
        meets_fixed(rebinder, own->planned) || meets_fixed(rebinder, own->present))
        return false;
    for (const cw_bound_range *other = rebinder->inputs.items;
         other < rebinder->inputs.items + rebinder->inputs.count; other++)
        if (other != own && (cw_ranges_overlap(own->planned, other->planned) ||
                             cw_ranges_overlap(own->present, other->present)))
            return false;
    return true;
}

cw_status cw_rebinder_check(cw_rebinder *rebinder, const cw_program *program, bool *holds) {
    enum { PAIRS_A_NODE = 64 }; /* past that, planning again is cheaper */
    if (!rebinder->gathered)
        CW_TRY(gather(rebinder, program));
    cw_bound_range *inputs = rebinder->inputs.items;
    const size_t count = rebinder->inputs.count;
    for (size_t i = 0; i < count; i++)
        inputs[i].present = cw_operand_range(program->values.items[inputs[i].input]);
    size_t pairs = 0;
    *holds = true;
    for (size_t i = 0; *holds && i < count; i++) {
        if (inputs[i].present.begin == inputs[i].planned.begin &&
            inputs[i].present.end == inputs[i].planned.end)
            continue;
        pairs += count;
        *holds = pairs <= PAIRS_A_NODE * program->nodes.count && moved_alone(rebinder, &inputs[i]);
    }
    return CW_OK;
}
