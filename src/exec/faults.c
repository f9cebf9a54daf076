#include "exec/faults.h"

#include <stdio.h>

/* ---- Contained kernels ---- */

static cw_status take_fault(cw_exec *exec, cw_ticket ticket, cw_fault_answer *out) {
    CW_LOCK(&exec->lock);
    if (!exec->storage.fault_records)
        return CW_OK;
    CW_TRY(cw_fault_log_read(&exec->faults, exec->storage.fault_records, &exec->log));
    return cw_fault_log_take(&exec->faults, ticket, out);
}

/* The nodes of a program never change, so this needs no lock of the exec. */
static cw_status explain(const cw_exec *exec, const cw_fault_answer *answer) {
    CW_LOCK_CODE(exec->context);
    const cw_status status = cw_fail_contained_fault(&exec->program, &answer->fault);
    if (answer->is_replay)
        cw_error_append("; this was in a replay of a captured launch");
    if (answer->more)
        cw_error_append("; %" PRIu64 " more launch%s had a fault", answer->more,
                        answer->more == 1 ? "" : "es");
    return status;
}

cw_status cw_exec_report_fault(cw_exec *exec, cw_ticket ticket) {
    cw_fault_answer answer = {0};
    CW_TRY(take_fault(exec, ticket, &answer));
    if (!answer.is_found)
        return CW_OK;
    const cw_status status = explain(exec, &answer);
    cw_fault_free(&answer.fault);
    return status;
}

static cw_status add_warning(const cw_exec *exec, const cw_fault *fault, bool is_contained,
                             const char *suffix, cw_findings *warnings) {
    char text[sizeof(cw_fault_text) + 2 * sizeof(cw_label)];
    (void)snprintf(text, sizeof text, "%s: %s%.200s",
                   cw_label_node(&exec->program, *fault->slot.nodes).text,
                   cw_describe_fault(&exec->program, fault, is_contained).text, suffix);
    return cw_findings_add(warnings, text);
}

static cw_status add_unreported(const cw_exec *exec, const cw_fault_answer *answer,
                                cw_findings *warnings) {
    CW_LOCK_CODE(exec->context);
    const cw_label more = cw_label_format(", or those of %" PRIu64 " more launch%s", answer->more,
                                          answer->more == 1 ? "" : "es");
    const cw_label suffix =
        cw_label_format("; the exec was released, and no wait or poll had reported this fault%.80s",
                        answer->more ? more.text : "");
    return add_warning(exec, &answer->fault, true, suffix.text, warnings);
}

void cw_exec_warn_of_unreported_faults(cw_exec *exec) {
    cw_fault_answer answer = {0};
    cw_findings warnings = {0};
    cw_error_keep(true);
    if (cw_fence_wait(exec->log.last) == CW_OK && take_fault(exec, 0, &answer) == CW_OK &&
        answer.is_found) {
        (void)add_unreported(exec, &answer, &warnings);
        cw_fault_free(&answer.fault);
    }
    cw_error_keep(false);
    cw_findings_log(&warnings, exec->context, exec->graph);
}

/* ---- Observed kernels ---- */

/* `index` is that of the record: a node's reads come first, and then its writes. */
static cw_status report_record(cw_exec *exec, const cw_ptx_fault_record *record, size_t index,
                               const cw_stray_write *stray, cw_findings *warnings) {
    const cw_node id = (cw_node)(index / 2 + 1);
    const bool is_blamed = stray && id == stray->node && index % 2;
    if (!record->site || cw_program_node(&exec->program, id)->type != &cw_kernel_node ||
        (!is_blamed && exec->warned_of_records[index]))
        return CW_OK;
    cw_fault fault =
        cw_fault_of_slot(exec->storage.fault_records,
                         &(cw_fault_slot){.record = *record, .node_count = 1, .nodes = {id}});
    cw_status status = CW_OK;
    if (is_blamed) {
        cw_append_to_stray_write(&exec->program, &fault, stray->memory);
    } else {
        status = add_warning(exec, &fault, false, "", warnings);
        exec->warned_of_records[index] = status == CW_OK;
    }
    cw_fault_free(&fault);
    return status;
}

static cw_status report_records(cw_exec *exec, const cw_stray_write *stray, cw_findings *warnings) {
    CW_LOCK_CODE(exec->context);
    CW_LOCK(&exec->lock);
    cw_fault_records *records = exec->storage.fault_records;
    if (!records || !records->observed)
        return CW_OK;
    const size_t count = 2 * exec->program.nodes.count;
    if (!exec->warned_of_records)
        exec->warned_of_records = calloc(count, sizeof *exec->warned_of_records);
    if (!exec->warned_of_records)
        return cw_fail_memory();
    cw_ptx_fault_record *list;
    cw_status status = cw_fault_records_take_observed(records, &list);
    for (size_t i = 0; status == CW_OK && i < count; i++)
        status = report_record(exec, &list[i], i, stray, warnings);
    free(list);
    cw_fault_records_trim(records);
    return status;
}

cw_status cw_exec_report_observed(cw_exec *exec, cw_status status, const cw_stray_write *stray,
                                  cw_findings *warnings) {
    if (exec->context->checked)
        CW_TRY(report_records(exec, status == CW_OK ? NULL : stray, warnings));
    return status;
}
