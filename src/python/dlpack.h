/* The layouts of DLPack 1.x, the protocol by which Python's array libraries share memory. */
#ifndef CW_PYTHON_DLPACK_H
#define CW_PYTHON_DLPACK_H

#include <stdint.h>

enum { CW_DLPACK_CPU = 1, CW_DLPACK_CUDA = 2, CW_DLPACK_CUDA_HOST = 3, CW_DLPACK_MANAGED = 13 };
enum { CW_DLPACK_READ_ONLY = 1, CW_DLPACK_IS_COPY = 2 };
enum { CW_DLPACK_COMPLEX = 5 };

typedef struct cw_dlpack_tensor {
    char *data;
    int32_t device_type;
    int32_t device;
    int32_t dimensions;
    uint8_t type_code;
    uint8_t type_bits;
    uint16_t type_lanes;
    const int64_t *shape;
    const int64_t *strides; /* in items; NULL if it is contiguous */
    uint64_t byte_offset;
} cw_dlpack_tensor;

/* In a capsule named "dltensor". */
typedef struct cw_dlpack_unversioned {
    cw_dlpack_tensor tensor;
    void *context;
    void (*deleter)(struct cw_dlpack_unversioned *self);
} cw_dlpack_unversioned;

/* In one named "dltensor_versioned". */
typedef struct cw_dlpack_versioned {
    uint32_t major;
    uint32_t minor;
    void *context;
    void (*deleter)(struct cw_dlpack_versioned *self);
    uint64_t flags;
    cw_dlpack_tensor tensor;
} cw_dlpack_versioned;

/* The start of the table in a type's __dlpack_c_exchange_api__, which spares the call of a Python
 * method. Its functions return 0, or set a Python exception. */
typedef struct cw_dlpack_exchange {
    uint32_t major;
    uint32_t minor;
    const struct cw_dlpack_exchange *older;
    void (*allocate)(void);
    int (*export_array)(void *array, cw_dlpack_versioned **out); /* with no synchronisation */
    void (*import_array)(void);
    int (*describe_array)(void *array, cw_dlpack_tensor *out); /* which owns nothing; or NULL */
    int (*get_stream)(int32_t device_type, int32_t device, void **out);
} cw_dlpack_exchange;

#endif
