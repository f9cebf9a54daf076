/* The warning for a kernel that reads a constant which has no value yet. */
#include "check/kernel.h"

static cw_status report_unwritten(cw_kernel_check *k, cw_mistake mistake, const char *verb,
                                  const cw_variable *variable, cw_unwritten why) {
    cw_check_pass *pass = k->pass;
    for (size_t i = 0; i < pass->unwritten.count; i++) {
        if (pass->unwritten.items[i] == variable) {
            cw_mistake_silence(pass, mistake);
            return CW_OK;
        }
    }
    CW_TRY(cw_vec_push(&pass->unwritten, variable));
    const cw_label name = cw_label_variable(variable);
    if (why.later)
        return cw_report(pass, mistake,
                         "%s %s before %s writes it, and so gets zeros in the first launch. Add "
                         "that node before the kernel.",
                         verb, name.text, cw_label_node(pass->program, why.later).text);
    return cw_report(
        pass, mistake, "%s %s, which nothing has written, and so gets zeros. %s", verb, name.text,
        why.has_written_copy
            ? "Another copy of it is written; to write every copy, put @* after its name."
            : "Write it first, with a constant node or cw_symbol_write, even if you want zeros.");
}

/* A launch has its own warning for a copy that was left out: see module/warnings.h. */
cw_status cw_check_unwritten(cw_kernel_check *k, size_t index, cw_variable *variable) {
    const cw_mistake mistake = {CW_MISTAKE_UNWRITTEN, index, false};
    cw_unwritten why = {0};
    if (cw_mistake_matters(k->pass, mistake))
        CW_TRY(cw_constant_find_unwritten(k->pass, variable, &why));
    if (!why.is_unwritten || (why.has_written_copy && k->pass->time == CW_AT_LAUNCH))
        return CW_OK;
    cw_ptx_witness witness;
    CW_TRY(cw_find_access(k, mistake, CW_PTX_READ, CW_NO_OFFSETS, &witness));
    const char *verb = witness.found ? "reads" : "may read";
    if (!witness.found)
        CW_TRY(cw_find_access(k, mistake, CW_PTX_READ | CW_POSSIBLY, CW_NO_OFFSETS, &witness));
    k->must_ask_again |= witness.found;
    return witness.found ? report_unwritten(k, mistake, verb, variable, why) : CW_OK;
}
