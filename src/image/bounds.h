/* The most that an image may ask of us. Each is far above what NVIDIA's own libraries need, and is
 * stated in docs/limits.md. */
#ifndef CW_IMAGE_BOUNDS_H
#define CW_IMAGE_BOUNDS_H

#include <stdint.h>

#define CW_MIB (UINT64_C(1) << 20)

#define CW_MAX_TARGET_SIZE (1024 * CW_MIB) /* one cubin or PTX text, unpacked */
#define CW_MAX_IMAGE_SIZE (4096 * CW_MIB)  /* device code as stored; one GPU's share, unpacked */

enum {
    CW_MAX_UNITS = 65536,
    CW_MAX_TARGETS = 1024,    /* of one unit */
    CW_MAX_SYMBOLS = 1 << 19, /* functions and variables, in an image's code for one GPU */
    CW_MAX_SYMBOL_LENGTH = 65536,
    CW_MAX_SOURCE_LENGTH = 4096, /* the rest of a source file's name is dropped */
    CW_MAX_PARAM_BYTES = 65535   /* a cubin keeps offsets in 16 bits */
};

#endif
