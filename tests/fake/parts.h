/* What the files of the fake driver share. */
#ifndef CW_TESTS_FAKE_PARTS_H
#define CW_TESTS_FAKE_PARTS_H

#include "base/range.h"
#include "driver/builtin.h"
#include "fake.h"

/* The limits of an H100. Every allocation is aligned as a texture must be. */
enum {
    FAKE_ALIGNMENT = 512,
    FAKE_PITCH_ALIGNMENT = 32,
    FAKE_TEXTURE_LINEAR_WIDTH = 1 << 28,
    FAKE_TEXTURE_WIDTH = 131072,
    FAKE_TEXTURE_HEIGHT = 65000,
    FAKE_TEXTURE_PITCH = 2097120
};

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
    uint64_t id; /* no later allocation has the same */
} fake_memory;

bool fake_find(CUdeviceptr address, fake_memory *out);
size_t fake_device_bytes(void);

/* ---- faults.c ---- */

typedef struct fake_fault {
    cw_ptx_fault_record record;
    cw_ptx_fault_record *to;
    uint32_t *any_fault;
} fake_fault;

/* For the kernel of tests/driver/planted.h. */
fake_fault fake_prepare_fault(void *const *arguments);
void fake_record_fault(const fake_fault *fault);

void fake_collect_faults(const cw_collect_faults_args *args);

/* ---- work.c ---- */

typedef enum fake_kernel {
    FAKE_IDLES,
    FAKE_WRITES,
    FAKE_STORES,
    FAKE_STORES_MEMBER,
    FAKE_FETCHES,
    FAKE_ADDS_UP_SHAPE,
    FAKE_READS_CLOCK,
    FAKE_COUNTS_CYCLES,
    FAKE_PLANTS_FAULT,
    FAKE_COLLECTS_FAULTS
} fake_kernel;

/* A CUfunction points to one. */
fake_kernel fake_kernel_named(const char *symbol);

/* Apart from faults, all that the device does is a cw_copy_fill_args. */
typedef struct fake_launch {
    CUfunction function;
    CUtexObject texture; /* what `write` copies from, or 0 */
    cw_copy_fill_args write;
    fake_fault fault;
    cw_collect_faults_args collection;
} fake_launch;

fake_launch fake_prepare_launch(const CUDA_KERNEL_NODE_PARAMS *params);
CUresult fake_run_kernel(fake_launch launch);
cw_copy_fill_args fake_copy_write(CUdeviceptr to, CUdeviceptr from, size_t size);
CUresult fake_run(cw_copy_fill_args write);

/* ---- graphs.c ---- */

CUresult fake_create_graph(CUgraph *out);
CUresult fake_destroy_graph(CUgraph handle);

/* ---- streams.c ---- */

/* The first is for a call that allocates, frees or waits, and the second for one that queues work.
 * Each fails if the call invalidates a capture. */
CUresult fake_unsafe_call(void);
CUresult fake_use_stream(CUstream handle);

/* NULL unless the stream has a capture that is active. */
CUgraph fake_captured_graph(CUstream handle);
CUresult fake_discard_capture(CUstream handle);
void fake_forget_captures(void);

/* ---- textures.c ---- */

/* It aborts if the texture or its memory is gone. */
CUdeviceptr fake_texels(CUtexObject handle);

/* ---- user_objects.c ---- */

extern _Thread_local bool fake_in_destructor;

void fake_retain_user_object(CUuserObject handle, unsigned count);
CUresult fake_release_user_object(CUuserObject handle, unsigned count);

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

/* A function that is in none fails with CUDA_ERROR_NOT_SUPPORTED when it is called. */
extern const fake_entry fake_functions[];
extern const fake_entry fake_graph_functions[];
extern const fake_entry fake_stream_functions[];
extern const fake_entry fake_texture_functions[];
extern const fake_entry fake_user_object_functions[];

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
