/* The values that groups are chosen for. They are only a guess at what launches will have, since
 * every assumption is tested against the real ones. */
#include "fuse/group.h"
#include "graph/recognize.h"

enum { TYPICAL_COUNT = 1000, TYPICAL_BYTE = 100, TYPICAL_SIZE = 1 << 20 };

/* Each input gets a part of the addresses between those of planned memory and of graphs. */
#define MADE_UP_ADDRESSES (CW_PLANNED_ADDRESSES + CW_PLANNED_ADDRESSES / 2)
#define MADE_UP_ROOM (UINT64_C(1) << 36)

bool cw_memory_is_made_up(cw_operand memory) {
    return memory.kind == CW_VALUE_DEVICE && memory.as.bits >= MADE_UP_ADDRESSES &&
           memory.as.bits < CW_GRAPH_ADDRESSES;
}

static void replace_zero(cw_operand *value, uint64_t typical) {
    uint64_t count;
    if (cw_kind_is_integer(value->kind) && cw_operand_count(*value, &count) && !count)
        value->as.bits = value->size == 1 && typical > TYPICAL_BYTE ? TYPICAL_BYTE : typical;
}

static void replace_input(cw_program *program, const cw_operand *operand, uint64_t typical) {
    if (operand && operand->kind == CW_VALUE_INPUT)
        replace_zero(&program->values.items[operand->as.input->index], typical);
}

static void let_nodes_run(cw_program *program) {
    for (size_t i = 0; i < program->nodes.count; i++) {
        const cw_graph_node *node = program->nodes.items[i];
        for (size_t k = 0; node->type == &cw_kernel_node && k < node->as.kernel.shape_operands.grid;
             k++)
            replace_input(program,
                          &node->operands[cw_kernel_node_function(node)->code->param_count + k],
                          TYPICAL_COUNT);
    }
    for (size_t i = 0; i < program->locals.count; i++)
        for (size_t k = 0; k < program->locals.items[i]->count_count; k++)
            replace_input(program, &program->locals.items[i]->counts[k], TYPICAL_COUNT);
    for (size_t i = 0; i < program->nodes.count; i++)
        replace_input(program, program->nodes.items[i]->enabled, 1);
}

cw_status cw_sample_create(const cw_program *program, bool replaces_all_zeros, cw_sample *out) {
    cw_program *sample = &out->program;
    *sample = *program;
    memset(&sample->values, 0, sizeof sample->values);
    sample->addresses = NULL;
    sample->recognition = NULL;
    sample->inputs_are_set = true;
    if (program->values.count)
        CW_TRY(cw_vec_append(&sample->values, program->values.items, program->values.count));
    let_nodes_run(sample);
    for (size_t i = 0; i < sample->values.count; i++) {
        cw_operand *value = &sample->values.items[i];
        if (value->kind == CW_VALUE_UNSET)
            *value = (cw_operand){.kind = CW_VALUE_DEVICE,
                                  .as.bits = MADE_UP_ADDRESSES + i * MADE_UP_ROOM,
                                  .size = TYPICAL_SIZE};
        if (replaces_all_zeros)
            replace_zero(value, TYPICAL_COUNT);
    }
    out->recognition = calloc(1, sizeof *out->recognition);
    if (!out->recognition)
        return cw_fail_memory();
    CW_TRY(cw_recognize(sample, out->recognition));
    sample->recognition = out->recognition;
    return cw_plan_make(sample, &out->plan);
}

void cw_sample_free(cw_sample *sample) {
    cw_plan_free(&sample->plan);
    if (sample->recognition)
        cw_recognition_free(sample->recognition);
    free(sample->recognition);
    cw_vec_free(&sample->program.values);
    *sample = (cw_sample){0};
}
