/* The nodes that record an event or wait for one. */
#include "base/entry.h"
#include "driver/event.h"
#include "graph/program.h"

static cw_status take_event(cw_program *program, cw_graph_node *node, cw_event *event,
                            const cw_value *uses, size_t use_count) {
    if (!event)
        return cw_fail(CW_E_INVALID, ".event is NULL");
    if (event->context != program->context &&
        (node->type == &cw_event_record_node || !event->handle))
        return cw_fail(CW_E_INVALID, "the event belongs to another cw_context");
    CW_TRY(cw_program_hold(program, event));
    node->as.event = event;
    node->barrier = !use_count;

    CW_TRY(cw_node_check_list("uses", uses, use_count));
    CW_TRY(cw_node_reserve_operands(program, node, use_count));
    CW_TRY(cw_node_add_uses(program, node, uses, use_count));
    for (size_t i = 0; i < node->operand_count; i++)
        node->operands[i].access = CW_ACCESS_BOTH;
    return CW_OK;
}

static cw_status describe_record(cw_program *program, const void *desc, cw_graph_node *node) {
    cw_event_record_desc d;
    CW_TRY(cw_import(cw_event_record_desc, use_count, &d, desc));
    CW_TRY(cw_node_set_head(program, node, CW_HEAD_OF(d)));
    return take_event(program, node, d.event, d.uses, d.use_count);
}

static cw_status describe_wait(cw_program *program, const void *desc, cw_graph_node *node) {
    cw_event_wait_desc d;
    CW_TRY(cw_import(cw_event_wait_desc, use_count, &d, desc));
    CW_TRY(cw_node_set_head(program, node, CW_HEAD_OF(d)));
    return take_event(program, node, d.event, d.uses, d.use_count);
}

const cw_node_type cw_event_record_node = {
    .kind = CW_NODE_EVENT_RECORD, .name = "event_record", .describe = describe_record};
const cw_node_type cw_event_wait_node = {
    .kind = CW_NODE_EVENT_WAIT, .name = "event_wait", .describe = describe_wait};
