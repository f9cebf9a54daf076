/* What the files of the fake driver share. */
#ifndef CW_TESTS_FAKE_PARTS_H
#define CW_TESTS_FAKE_PARTS_H

#include "driver/builtin.h"
#include "fake.h"

/* ---- objects.c ---- */

typedef enum fake_kind { FAKE_HANDLE, FAKE_DEVICE_MEMORY, FAKE_PINNED_MEMORY } fake_kind;

/* Stores the address of zeroed bytes in `out`, which points to a handle or a CUdeviceptr. The
 * object goes when its owner does, if that is not NULL. */
CUresult fake_create(fake_kind kind, size_t size, void *owner, void *out);

/* These abort if a handle is not that of an object that is alive. An owner may be NULL. */
void fake_check(const void *handle);
void fake_adopt(void *owner, void *handle);
CUresult fake_destroy(void *handle);

typedef struct fake_memory {
    fake_kind kind;
    CUdeviceptr base;
    size_t size;
} fake_memory;

bool fake_find(CUdeviceptr address, fake_memory *out);
size_t fake_device_bytes(void);

/* ---- work.c ---- */

typedef enum fake_kernel { FAKE_IDLES, FAKE_WRITES, FAKE_STORES } fake_kernel;

/* A CUfunction points to one. */
fake_kernel fake_kernel_named(const char *symbol);

/* All that the device does is a cw_copy_fill_args. */
cw_copy_fill_args fake_kernel_write(CUfunction function, void *const *arguments);
cw_copy_fill_args fake_copy_write(CUdeviceptr to, CUdeviceptr from, size_t size);
CUresult fake_run(cw_copy_fill_args write);

/* ---- entry.c ---- */

int fake_version(void);
CUresult fake_start(void);

/* An argument of the driver's: an integer or a pointer. */
typedef uintptr_t word;

/* A function declares only the leading parameters that it needs, which the ABIs of 64-bit Linux
 * allow. None takes more than six. */
typedef void (*fake_function)(void);

typedef struct fake_entry {
    const char *name;
    fake_function function;
} fake_entry;

CUresult fake_call(const char *name, fake_role role, fake_function function, const word *words);

/* Defines `table` from a list of X(name, role, function). */
#define FAKE_TABLE(table, LIST) LIST(FAKE_DEFINE_) const fake_entry table[] = {LIST(FAKE_LIST_){0}}
#define FAKE_LIST_(name, role, function) {#name, (fake_function)enter_##name},
#define FAKE_DEFINE_(name, role, function)                                         \
    static CUresult enter_##name(word a, word b, word c, word d, word e, word f) { \
        return fake_call(#name, FAKE_##role, (fake_function)(function),            \
                         (const word[]){a, b, c, d, e, f});                        \
    }

/* A function that is in neither fails with CUDA_ERROR_NOT_SUPPORTED when it is called. */
extern const fake_entry fake_functions[];       /* functions.c */
extern const fake_entry fake_graph_functions[]; /* graphs.c */

static inline CUresult fake_do_nothing(void) {
    return CUDA_SUCCESS;
}

#define FAKE_TRY(call)                  \
    do {                                \
        const CUresult tried_ = (call); \
        if (tried_ != CUDA_SUCCESS)     \
            return tried_;              \
    } while (0)

#endif
