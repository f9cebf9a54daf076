/* An exec's launches, which run in the order they were made: where each ticket stands, and what may
 * be freed once they have run. The context must be current. */
#ifndef CW_EXEC_LAUNCH_LOG_H
#define CW_EXEC_LAUNCH_LOG_H

#include "base/vec.h"
#include "driver/stream.h"

typedef struct cw_launch_log_entry {
    cw_fence fence;
    union {
        cw_ticket ticket;
        void *object;
    } as;
} cw_launch_log_entry;

typedef CW_VEC(cw_launch_log_entry) cw_launch_log_list;

/* Tickets count up from a start that is far from every other exec's. */
typedef struct cw_launch_log {
    cw_ticket start;
    cw_ticket latest;
    cw_ticket finished; /* at least up to this one, they have run */
    cw_fence last;
    cw_launch_log_list tickets; /* those handed out since `finished` */
    cw_launch_log_list retired;
    size_t newly_retired; /* how many of those came after the last launch */
} cw_launch_log;

/* Starts from all zeros. */
void cw_launch_log_init(cw_launch_log *log);

/* Waits for every launch, if the driver can be called. */
void cw_launch_log_free(cw_launch_log *log, bool driver_usable);

/* Call it when a launch has been queued. What was retired for it is kept until it has run too,
 * since other work on its stream may still be using an array that the exec has outgrown. */
void cw_launch_log_note_launch(cw_launch_log *log, cw_fence fence);

/* Each makes room for the call below it, which then cannot fail. */
cw_status cw_launch_log_reserve_ticket(cw_launch_log *log);
cw_ticket cw_launch_log_issue_ticket(cw_launch_log *log); /* for the latest launch */

cw_status cw_launch_log_reserve_retired(cw_launch_log *log, size_t count);
void cw_launch_log_retire(cw_launch_log *log, void *object); /* takes over a reference, or NULL */

/* A retired object that no launch needs any more, for the caller to release, or NULL. */
void *cw_launch_log_pop_retired(cw_launch_log *log);

/* Waits for every launch, and releases every retired object. */
cw_status cw_launch_log_release_retired(cw_launch_log *log);

/* Stores, as cw_fence_store does, the fence at which the ticket's launch has run. */
cw_status cw_launch_log_find(const cw_launch_log *log, cw_ticket ticket, cw_fence *out);

#endif
