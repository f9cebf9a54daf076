/* Host nodes. */
#include "base/entry.h"
#include "graph/program.h"

static cw_status describe_host(cw_program *program, const void *desc, cw_graph_node *node) {
    cw_host_desc d;
    CW_TRY(cw_import(cw_host_desc, use_count, &d, desc));
    CW_TRY(cw_node_take_name(program, node, d.name, d.after, d.after_count));
    if (!d.callback)
        return cw_fail(CW_E_INVALID, ".callback is NULL");
    node->as.host.callback = d.callback;
    node->as.host.user = d.user;
    node->as.host.destroy = d.destroy;
    node->barrier = !d.use_count;

    CW_TRY(cw_node_check_list("uses", d.uses, d.use_count));
    CW_TRY(cw_node_make_room(program, node, d.use_count));
    return cw_node_take_uses(program, node, d.uses, d.use_count);
}

const cw_node_type cw_host_node = {CW_NODE_HOST, "host", describe_host, NULL};
