/* In place of the loader, where the library is built without Jansson. */
#include "base/entry.h"

static cw_status refuse(cw_job **out) {
    CW_ENTER_CREATE(out);
    return cw_fail(CW_E_UNSUPPORTED,
                   "this cuwright was built without Jansson, which job files need");
}

cw_status cw_job_load_file(cw_context *context, const char *path, const cw_job_desc *desc,
                           cw_job **out) {
    (void)context, (void)path, (void)desc;
    return refuse(out);
}

cw_status cw_job_load_memory(cw_context *context, const char *text, size_t size,
                             const cw_job_desc *desc, cw_job **out) {
    (void)context, (void)text, (void)size, (void)desc;
    return refuse(out);
}
