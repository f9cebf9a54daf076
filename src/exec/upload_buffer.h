/* The values that an exec's constant and copy nodes write, each in a slot of its own. A while node
 * has a slot too, which holds the grid barrier of its fused kernel.
 *
 * A memcpy node reads its source when it runs, so in host memory it would see the values of some
 * later launch. The nodes read a copy of the slots on the device instead, and each launch first
 * uploads what changed, in stream order. No node needs an update, however many launches are queued.
 */
#ifndef CW_EXEC_UPLOAD_BUFFER_H
#define CW_EXEC_UPLOAD_BUFFER_H

#include "driver/allocation.h"
#include "driver/hazard.h"
#include "lower/step.h"

typedef struct cw_upload_buffer {
    size_t *offsets; /* of each node's slot, if it has one */
    unsigned char *bytes;
    size_t size;
    cw_allocation *on_device; /* made when a node first needs it */
    cw_range stale;           /* the offsets that have yet to be uploaded */
} cw_upload_buffer;

/* Both start from all zeros. The second has slots for the tables of regions among the steps
 * instead, whose sizes can differ from one CUgraph to the next. */
cw_status cw_upload_buffer_init(cw_upload_buffer *upload, const cw_program *program);
cw_status cw_upload_buffer_init_for_regions(cw_upload_buffer *upload, const cw_program *program,
                                            const cw_step_list *list);
void cw_upload_buffer_free(cw_upload_buffer *upload);

static inline void *cw_upload_buffer_slot(const cw_upload_buffer *upload, cw_node node) {
    return upload->bytes + upload->offsets[node - 1];
}

/* Has the node's slot uploaded before the next launch. */
cw_status cw_upload_buffer_mark(cw_upload_buffer *upload, cw_context *context, cw_node node,
                                size_t size);

/* The address on the device of a slot that has been marked. */
static inline uint64_t cw_upload_buffer_address(const cw_upload_buffer *upload, cw_node node) {
    return upload->on_device->address + upload->offsets[node - 1];
}

/* Uploads what is stale: in stream order, or at once while nothing has been launched. */
cw_status cw_upload_buffer_send(cw_upload_buffer *upload, cw_submission *submission);
cw_status cw_upload_buffer_send_now(cw_upload_buffer *upload);

#endif
