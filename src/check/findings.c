#include "check/pass.h"
#include "graph/graph.h"

#include <stdarg.h>
#include <stdio.h>

static uint64_t bit_of(cw_mistake mistake) {
    return UINT64_C(1) << mistake.index % 64;
}

static bool fails(const cw_check_pass *pass, cw_mistake mistake) {
    return mistake.is_certain && pass->runs == CW_ALWAYS && pass->program->context->strict &&
           !pass->error;
}

bool cw_mistake_matters(const cw_check_pass *pass, cw_mistake mistake) {
    return fails(pass, mistake) ||
           (pass->program->context->log && !(pass->reported->bits[mistake.kind] & bit_of(mistake)));
}

void cw_mistake_silence(const cw_check_pass *pass, cw_mistake mistake) {
    pass->reported->bits[mistake.kind] |= bit_of(mistake);
}

cw_status cw_report(cw_check_pass *pass, cw_mistake mistake, const char *format, ...) {
    if (!cw_mistake_matters(pass, mistake))
        return CW_OK;
    char text[8 * sizeof(cw_label)];
    const cw_graph_node *node = pass->node;
    if (!node)
        *text = '\0';
    else if (!pass->program->serial)
        (void)snprintf(text, sizeof text, "kernel %s ", cw_label_node_name(node).text);
    else
        (void)snprintf(text, sizeof text, "%s%s ", cw_label_node(pass->program, node->id).text,
                       pass->runs == CW_ALWAYS ? "" : ", if its body runs,");
    const size_t used = strlen(text);
    va_list args;
    va_start(args, format);
    cw_format_message(text + used, sizeof text - used, format, args);
    va_end(args);

    if (fails(pass, mistake)) {
        pass->error = strdup(text);
        return pass->error ? CW_OK : cw_fail_memory();
    }
    CW_TRY(cw_findings_add(pass->findings, text));
    cw_mistake_silence(pass, mistake);
    return CW_OK;
}

cw_status cw_findings_add(cw_findings *findings, const char *text) {
    CW_TRY(cw_vec_reserve(findings, 1));
    char *copy = strdup(text);
    if (!copy)
        return cw_fail_memory();
    cw_vec_put(findings, copy);
    return CW_OK;
}

void cw_findings_log(cw_findings *findings, const cw_context *context, const cw_graph *graph) {
    for (size_t i = 0; i < findings->count; i++) {
        if (graph && graph->name)
            cw_context_warn(context, "%s%s: %s", cw_graph_word(graph), graph->name,
                            findings->items[i]);
        else
            cw_context_warn(context, "%s", findings->items[i]);
        free(findings->items[i]);
    }
    cw_vec_free(findings);
}
