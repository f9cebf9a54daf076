/* An exec's contained faults: which launch had each, and which have yet to be reported. Unless it
 * says otherwise, a function needs the exec's lock, with the context current. */
#ifndef CW_EXEC_FAULT_LOG_H
#define CW_EXEC_FAULT_LOG_H

#include "exec/fault_records.h"
#include "exec/launch_log.h"

/* At least this many of the latest faults are kept. */
enum { CW_KEPT_FAULTS = 4096 };

typedef struct cw_logged_fault {
    cw_fault fault;
    cw_ticket ticket; /* 0 for a replay */
    bool is_reported;
} cw_logged_fault;

/* All zeros is an empty one. */
typedef struct cw_fault_log {
    CW_VEC(cw_logged_fault) faults;
    size_t reported_until;               /* all those before this index have been reported */
    CW_VEC(cw_fault_records *) captured; /* of the launches into captures */

    /* The faults that are no longer kept. */
    cw_ticket first_lost;
    cw_ticket last_lost;
    uint64_t lost_unreported;

    /* The device numbers the launches that it ends. This gives the ticket of each recent one, by
     * the remainder of its number. */
    cw_ticket *tickets;
    uint64_t launches;
    bool is_count_unsure; /* a launch failed, and may have been queued all the same */

    /* Half a ring's launches lie between two checkpoints. The earlier one's launches must have been
     * read before any are made after the later one. */
    cw_fence checkpoints[2];
    uint32_t since_checkpoint;
} cw_fault_log;

void cw_fault_log_free(cw_fault_log *log);

/* Call these before and after each launch that has a contained kernel, the second only if it was
 * queued. The first waits if the ring could overflow, which the throttling of a stream prevents. */
cw_status cw_fault_log_make_room(cw_fault_log *log, cw_fault_records *records, cw_fence latest);
void cw_fault_log_note_launch(cw_fault_log *log, const cw_fault_records *records, cw_ticket ticket,
                              cw_fence fence);

/* Reads every ring. The records of the captures that are gone are retired to `launches`. */
cw_status cw_fault_log_read(cw_fault_log *log, cw_fault_records *records, cw_launch_log *launches);

/* What a wait has to report. */
typedef struct cw_fault_answer {
    bool is_found;
    cw_fault fault; /* if so, for cw_fault_free */
    bool is_replay;
    uint64_t more; /* how many other launches it stands for */
} cw_fault_answer;

/* Finds the fault of a launch that has ended, or with ticket 0 the earliest that is unreported.
 * That one is then reported, and with ticket 0 so are all the others. It fails with CW_E_LIMIT if
 * the answer is no longer known. */
cw_status cw_fault_log_take(cw_fault_log *log, cw_ticket ticket, cw_fault_answer *out);

#endif
