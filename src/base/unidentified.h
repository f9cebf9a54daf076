/* Why a kernel reaches memory that cannot be identified. */
#ifndef CW_BASE_UNIDENTIFIED_H
#define CW_BASE_UNIDENTIFIED_H

#include <cuwright.h>

/* A cw_unidentified, which follows from the kernel's code, or one of the causes below, which follow
 * from the values that a node gives it. */
typedef uint32_t cw_unidentified_cause;

enum {
    CW_UNIDENTIFIED_UNKNOWN_ADDRESS = CW_UNIDENTIFIED_DEVICE_RUNTIME + 1,
    CW_UNIDENTIFIED_UNKNOWN_CONSTANT,
    CW_UNIDENTIFIED_MANY_POINTERS
};

/* A clause such as "it reads a texture", or NULL for CW_UNIDENTIFIED_NONE. */
const char *cw_unidentified_reason(cw_unidentified_cause cause);

#endif
