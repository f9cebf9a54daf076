/* The memory in which kernels with checks record their faults, and the ring through which those
 * reach the host. An exec has one for its own launches, and one for each launch into a capture.
 * Hold the exec's lock, with the context current. */
#ifndef CW_EXEC_FAULT_RECORDS_H
#define CW_EXEC_FAULT_RECORDS_H

#include "debug/fault_report.h"
#include "driver/allocation.h"
#include "driver/stream.h"
#include "lower/passes.h"

typedef struct cw_used_sites {
    cw_ptx_sites *sites;
    bool is_current;   /* later launches may use them */
    cw_fence last_use; /* otherwise */
} cw_used_sites;

typedef struct cw_fault_records {
    cw_object object;
    const cw_program *program; /* only the exec may follow this: a CUgraph can outlive it */

    /* Each is NULL until some kernel needs it. The first two are laid out as in cw_fault_header. */
    cw_allocation *contained;
    cw_allocation *observed;
    cw_allocation *ring;
    uint32_t room;    /* of the ring */
    uint64_t dropped; /* as in the ring, when that was last read */

    CW_VEC(cw_used_sites) sites;
} cw_fault_records;

/* Provides what the steps need, unless they have no checks. `*records` starts as NULL, and is to be
 * released even after a failure. Code that they do not run is last used at `latest_launch`. Hold
 * CW_LOCK_CODE. */
cw_status cw_fault_records_prepare(cw_fault_records **records, const cw_program *program,
                                   const cw_lowering *lowering, cw_fence latest_launch);

/* Whether the ring has a fault that has not been taken. */
bool cw_fault_records_have_unread(const cw_fault_records *records);

/* Takes the earliest, which there must be. Release it with cw_fault_free. */
cw_fault cw_fault_records_take(cw_fault_records *records);

/* How many launches have found the ring full since the last call. */
uint64_t cw_fault_records_take_dropped(cw_fault_records *records);

/* Releases the sites that no fault can need any more. */
void cw_fault_records_trim(cw_fault_records *records);

/* How many launches have ended. None may be queued. */
cw_status cw_fault_records_count_launches(const cw_fault_records *records, uint64_t *out);

/* Gives the records of observed kernels, two for each node, for free(), and clears them. No launch
 * may be queued. */
cw_status cw_fault_records_take_observed(cw_fault_records *records, cw_ptx_fault_record **out);

/* Adds what is needed to explain a slot later on. */
cw_fault cw_fault_of_slot(const cw_fault_records *records, const cw_fault_slot *slot);
cw_fault cw_fault_copy(const cw_fault *fault);
void cw_fault_free(cw_fault *fault);

#endif
