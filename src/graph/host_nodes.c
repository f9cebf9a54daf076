/* The nodes that interact with code outside the graph: host, capture, event record and event
 * wait. */
#include "base/entry.h"
#include "driver/buffer.h"
#include "driver/event.h"
#include "graph/program.h"

#include <string.h>

_Static_assert(sizeof(cw_host_desc) == sizeof(cw_capture_desc),
               "they differ only in the type of the callback");

static cw_status describe_callback(cw_program *program, const void *desc, cw_graph_node *node) {
    const bool captures = node->type == &cw_capture_node;
    cw_host_desc d;
    CW_TRY(captures ? cw_import(cw_capture_desc, use_count, &d, desc)
                    : cw_import(cw_host_desc, use_count, &d, desc));
    CW_TRY(cw_node_set_head(program, node, CW_HEAD_OF(d)));
    if (!d.callback)
        return cw_fail(CW_E_INVALID, ".callback is NULL");
    cw_callback *callback;
    CW_TRY(cw_program_add_callback(program, d.user, d.destroy, &callback));
    if (captures)
        memcpy(&callback->capture, &d.callback, sizeof callback->capture);
    else
        callback->run = d.callback;
    node->as.user.callback = callback;
    node->as.user.arg_count = (uint32_t)d.arg_count;
    node->barrier = !d.use_count;

    CW_TRY(cw_node_check_list("args", d.args, d.arg_count));
    CW_TRY(cw_node_check_list("uses", d.uses, d.use_count));
    CW_TRY(cw_node_reserve_operands(program, node, d.arg_count + d.use_count));
    for (size_t i = 0; i < d.arg_count; i++)
        CW_TRY_AT(cw_node_add_operand(program, node, &d.args[i]), ".args[%zu]", i);
    return cw_node_add_uses(program, node, d.uses, d.use_count);
}

static cw_status check_host(const cw_program *program, const cw_graph_node *node) {
    for (size_t i = 0; i < node->as.user.arg_count; i++) {
        const cw_operand arg = cw_program_operand(program, node, i);
        const bool on_host = arg.kind == CW_VALUE_NULL || arg.kind == CW_VALUE_UNSET ||
                             arg.kind == CW_VALUE_HOST ||
                             (arg.kind == CW_VALUE_BUFFER && arg.as.buffer->data);
        if (cw_kind_is_memory(arg.kind) && !on_host)
            return cw_fail(
                CW_E_MISMATCH,
                ".args[%zu] is on the device, where the callback cannot reach it; copy it "
                "to cw_host memory, or use a buffer made with CW_BUFFER_HOST",
                i);
    }
    return CW_OK;
}

const cw_node_type cw_host_node = {
    .kind = CW_NODE_HOST, .name = "host", .describe = describe_callback, .check = check_host};
const cw_node_type cw_capture_node = {.kind = CW_NODE_CAPTURE,
                                      .name = "capture",
                                      .describe = describe_callback,
                                      .allowed_in_body = true};

/* ---- Events ---------------------------------------------------------------------------------- */

_Static_assert(sizeof(cw_event_record_desc) == sizeof(cw_event_wait_desc),
               "they have the same fields");

static cw_status describe_event(cw_program *program, const void *desc, cw_graph_node *node) {
    const bool records = node->type == &cw_event_record_node;
    cw_event_record_desc d;
    CW_TRY(records ? cw_import(cw_event_record_desc, use_count, &d, desc)
                   : cw_import(cw_event_wait_desc, use_count, &d, desc));
    CW_TRY(cw_node_set_head(program, node, CW_HEAD_OF(d)));
    if (!d.event)
        return cw_fail(CW_E_INVALID, ".event is NULL");
    if (d.event->context != program->context && (records || !d.event->handle))
        return cw_fail(CW_E_INVALID, "the event belongs to another cw_context");
    CW_TRY(cw_program_hold(program, d.event));
    node->as.event = d.event;
    node->barrier = !d.use_count;

    CW_TRY(cw_node_check_list("uses", d.uses, d.use_count));
    CW_TRY(cw_node_reserve_operands(program, node, d.use_count));
    CW_TRY(cw_node_add_uses(program, node, d.uses, d.use_count));
    for (size_t i = 0; i < node->operand_count; i++)
        node->operands[i].access = CW_ACCESS_BOTH;
    return CW_OK;
}

const cw_node_type cw_event_record_node = {
    .kind = CW_NODE_EVENT_RECORD, .name = "event_record", .describe = describe_event};
const cw_node_type cw_event_wait_node = {
    .kind = CW_NODE_EVENT_WAIT, .name = "event_wait", .describe = describe_event};
