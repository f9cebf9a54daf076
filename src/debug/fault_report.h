/* What is said of a fault that a kernel's checks have recorded. It does not depend on the present
 * values of inputs, or on the present code. Hold CW_LOCK_CODE. */
#ifndef CW_DEBUG_FAULT_REPORT_H
#define CW_DEBUG_FAULT_REPORT_H

#include "driver/builtin.h"
#include "graph/label.h"

typedef struct cw_fault {
    cw_fault_slot slot;
    cw_ptx_sites *sites; /* NULL if the record names none that the exec has run */
    cw_usage *buffer;    /* the one that the record's memory starts in, or NULL */
} cw_fault;

typedef struct cw_fault_text {
    char text[4 * sizeof(cw_label)];
} cw_fault_text;

/* "at blur.cu:12, thread (3,0,0) of block (1,0,0) tried to write ...", without the node. */
cw_fault_text cw_describe_fault(const cw_program *program, const cw_fault *fault,
                                bool is_contained);

/* Adds an observed write to the message of cw_fail_stray_write. `named` is the memory that the
 * message has named already, which is not named again. */
void cw_append_to_stray_write(const cw_program *program, const cw_fault *fault, cw_range named);

/* Fails with CW_E_CONTAINED_FAULT, and sets what cw_last_fault gives. */
cw_status cw_fail_contained_fault(const cw_program *program, const cw_fault *fault);

#endif
