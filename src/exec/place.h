/* Where memory really is, and who can reach it. Hold CW_LOCK_CODE. */
#ifndef CW_EXEC_PLACE_H
#define CW_EXEC_PLACE_H

#include "driver/context.h"
#include "graph/operand.h"

typedef struct cw_place {
    uint64_t address;
    cw_memory_kind memory_kind;
    bool foreign; /* these two as in cw_memory_info */
    bool unmapped;
} cw_place;

/* All zeros but `context` is one for a program with no locals. */
typedef struct cw_locator {
    cw_context *context;
    uint64_t *locals; /* the address of each of the program's */

    /* What the driver last said of cw_device memory. Forget it before the caller can free any. */
    cw_memory_info known[8];
    size_t known_count;
} cw_locator;

/* Locates a bound memory operand, asking the driver about the caller's own memory. */
cw_status cw_place_of(cw_locator *locator, cw_operand memory, cw_place *out);

/* The address to give to device code, which has to be able to reach it. */
cw_status cw_device_address_of(cw_locator *locator, cw_operand memory, uint64_t *out);

#endif
