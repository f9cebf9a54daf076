/* The bytes that an exec's constant and copy nodes write, each in a slot of its own.
 *
 * A memcpy node reads its source when it runs, so from host memory it would see the values of some
 * later launch. Here the nodes read a device mirror of the slots instead, and each launch first
 * uploads what changed, in stream order. No node needs updating, however many launches are queued.
 */
#ifndef CW_EXEC_PAYLOAD_H
#define CW_EXEC_PAYLOAD_H

#include "driver/buffer.h"
#include "graph/program.h"

typedef struct cw_payload {
    size_t *offsets; /* of each node's slot, if it has one */
    unsigned char *bytes;
    size_t size;
    cw_buffer *mirror; /* made when a node first needs it */
    cw_range stale;    /* the offsets that the mirror lacks */
} cw_payload;

/* Starts from all zeros. */
cw_status cw_payload_init(cw_payload *payload, const cw_program *program);
void cw_payload_free(cw_payload *payload);

static inline void *cw_payload_slot(const cw_payload *payload, cw_node node) {
    return payload->bytes + payload->offsets[node - 1];
}

/* Has the node's slot sent to the mirror before the next launch, and gives its address there. */
cw_status cw_payload_share(cw_payload *payload, cw_context *context, cw_node node, size_t size,
                           uint64_t *address);

/* Brings the mirror up to date: in stream order, or at once while nothing has been launched. */
cw_status cw_payload_upload(cw_payload *payload, cw_submission *submission);
cw_status cw_payload_upload_now(cw_payload *payload);

#endif
