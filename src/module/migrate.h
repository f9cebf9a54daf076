/* Carrying a module's cargo from its old code to the new. */
#ifndef CW_MODULE_MIGRATE_H
#define CW_MODULE_MIGRATE_H

#include "module/generation.h"
#include "module/write_log.h"

/* These live as long as the cargo. */
typedef CW_VEC(const char *) cw_name_list;

/* Queues the copies, after the work on `from` and before any on `to`, and forgets what `to` has no
 * place for. `*misfits` gets the names among those that mean something else there. The context, if
 * it has a device, must be current. */
cw_status cw_write_log_migrate(cw_write_log *write_log, cw_generation *from, cw_generation *to,
                               cw_name_list *not_migrated);

#endif
