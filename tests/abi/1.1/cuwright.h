/* cuwright: load prebuilt CUDA code, find its constants and kernels by name, and run it as graphs.
 *
 * This header is the reference manual. The following rules apply to every function.
 *
 * Errors       A function returns CW_OK or the kind of failure, and cw_last_error() gives the
 *              cause. The library never prints, aborts or exits. A failed call changes nothing: it
 *              stores NULL in place of a new object, and leaves its other outputs as they were.
 *              The exceptions are described at CW_E_FAULT, CW_EXEC_CHECKED, the functions that
 *              launch an exec and the functions that take a `*count`.
 *              Any call may fail with CW_E_NO_MEMORY or CW_E_LIMIT, and with CW_E_INVALID for a
 *              NULL pointer, an index or a field that is not allowed. A call that uses the GPU may
 *              also fail with CW_E_DRIVER, CW_E_FAULT or CW_E_FORKED. Functions that return no
 *              status cannot fail, and return 0 or NULL for a NULL object.
 * Ownership    Objects are reference-counted. You own one reference to an object that a call
 *              stores in `out`. A cw_*_retain function adds a reference and returns its argument.
 *              Release each reference once, in any order: an object keeps alive the objects that
 *              it uses. Releasing NULL does nothing, and a release fails only in a node's callback.
 *              Releasing the last reference to an exec, a module or a buffer waits for the launches
 *              that need it, and the driver may also wait for the device's other work.
 *              A call copies the descriptors, names, values and bytes that it is given. Strings and
 *              arrays that it returns are valid as long as the object that they came from.
 *              Objects that are used together must belong to the same context, except that you can
 *              wait for another context's event.
 * Descriptors  Every *_desc and *_info struct starts with `struct_size`, which the caller sets to
 *              the size of the struct. Zero selects the default for every other field. You may pass
 *              NULL for a descriptor that has no required field. Other structs never grow.
 * Threads      Every function is thread-safe: any thread may call it, even on an object that other
 *              threads are using. The calling thread's current CUDA context is left unchanged.
 * Callbacks    A callback must return normally, not by an exception or longjmp. Its `args` array
 *              is either NULL or terminated by a value of kind CW_VALUE_NONE. Inside the callback
 *              of a host node, a capture node or a derived value, every function that returns a
 *              status fails with CW_E_IN_CALLBACK, including the release functions.
 *              A `destroy` callback is called once with `user`, by the call that drops the last
 *              reference, and may call cuwright. It is not called if the call that it was passed to
 *              fails, except in a cw_assignment.
 */
#ifndef CUWRIGHT_H
#define CUWRIGHT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define CW_API __attribute__((visibility("default")))

#ifdef __cplusplus
extern "C" {
#endif

struct CUctx_st;    /* what a CUcontext points to */
struct CUevent_st;  /* what a CUevent or a cudaEvent_t points to */
struct CUstream_st; /* what a CUstream or a cudaStream_t points to */

typedef struct cw_image cw_image;
typedef struct cw_context cw_context;
typedef struct cw_stream cw_stream;
typedef struct cw_event cw_event;
typedef struct cw_buffer cw_buffer;
typedef struct cw_module cw_module;
typedef struct cw_symbol cw_symbol;
typedef struct cw_graph cw_graph;
typedef struct cw_exec cw_exec;
typedef struct cw_schedule cw_schedule;
typedef struct cw_profile cw_profile;
typedef struct cw_job cw_job;

/* Convenience macros for C. In other languages, fill in the structs directly.
 *
 *     cw_graph_add_kernel(graph, CW_DESC(kernel, .module = mod, .kernel = "scale", .grid = {4},
 *                                        .block = {256}, CW_ARGS(data, cw_f32(2))), NULL);
 */
#ifndef __cplusplus
#define CW_DESC(kind, ...) \
    (&(cw_##kind##_desc){.struct_size = sizeof(cw_##kind##_desc), __VA_ARGS__})
#define CW_ARGS(...) CW_LIST_(cw_value, args, arg_count, __VA_ARGS__)
#define CW_USES(...) CW_LIST_(cw_value, uses, use_count, __VA_ARGS__)
#define CW_AFTER(...) CW_LIST_(cw_node, after, after_count, __VA_ARGS__)
#define CW_BIND(...) CW_LIST_(cw_binding, bind, bind_count, __VA_ARGS__)
#define CW_FIXED(...) CW_LIST_(cw_binding, fixed, fixed_count, __VA_ARGS__)
#define CW_BODIES(...) CW_LIST_(cw_graph *, bodies, body_count, __VA_ARGS__)
#define CW_FIELD(type, member, value) \
    { offsetof(type, member), value }
#define CW_STRUCT(type, ...)                                       \
    cw_struct(NULL, sizeof(type), (const cw_field[]){__VA_ARGS__}, \
              sizeof((const cw_field[]){__VA_ARGS__}) / sizeof(cw_field))
#define CW_LIST_(type, items, count, ...) \
    .items = (type const[]){__VA_ARGS__}, \
    .count = sizeof((type const[]){__VA_ARGS__}) / sizeof(type)
#endif

/* ---- Versions --------------------------------------------------------------------------------
 *
 * A program written for one version builds and runs with every later version that has the same
 * major number. Later versions may add functions, enum values, and fields at the end of a *_desc or
 * *_info struct. An older library fails with CW_E_UNSUPPORTED if you set a field or a flag that it
 * does not know, and writes zeros to the *_info fields that it does not know. Names that end in an
 * underscore are private.
 */

#define CW_VERSION_MAJOR 1
#define CW_VERSION_MINOR 1
#define CW_VERSION_PATCH 0
#define CW_MAKE_VERSION(major, minor, patch) (1000000U * (major) + 1000U * (minor) + (patch))
#define CW_VERSION CW_MAKE_VERSION(CW_VERSION_MAJOR, CW_VERSION_MINOR, CW_VERSION_PATCH)

/* Returns the CW_VERSION of the loaded library, which may be newer than this header. */
CW_API uint32_t cw_version(void);

/* ---- Errors ---------------------------------------------------------------------------------- */

typedef enum cw_status {
    CW_OK = 0,
    CW_E_INVALID = 1,           /* an argument breaks a rule stated here */
    CW_E_NO_MEMORY = 2,         /* on the host or on the device */
    CW_E_IO = 3,                /* a file cannot be read or written */
    CW_E_BAD_IMAGE = 4,         /* the bytes are damaged, or are not device code */
    CW_E_NO_TARGET = 5,         /* the image has no code that this device and driver can run */
    CW_E_COMPILE = 6,           /* PTX does not compile, or units do not link */
    CW_E_NOT_FOUND = 7,         /* nothing has this name; the message lists the nearest */
    CW_E_AMBIGUOUS = 8,         /* the name has several matches; the message lists them */
    CW_E_MISMATCH = 9,          /* an argument or a value has the wrong count, size or type */
    CW_E_LIMIT = 10,            /* a limit of the library or of the device is exceeded */
    CW_E_UNSUPPORTED = 11,      /* the call needs a newer library or driver, or another device */
    CW_E_NO_DEVICE = 12,        /* there is no driver or no GPU, or the context is planning-only */
    CW_E_DRIVER = 13,           /* the driver returned another error */
    CW_E_FAULT = 14,            /* device code crashed; the process has lost CUDA and its results */
    CW_E_IN_CALLBACK = 15,      /* called from the callback of a node or a derived value */
    CW_E_FORKED = 16,           /* called in the child of a process that had used the GPU */
    CW_E_CAPTURE = 17,          /* a capture node's callback failed, or a capture was invalidated */
    CW_E_STRAY_WRITE = 18,      /* a checked launch ran, and a node wrote where it should not */
    CW_E_BAD_JOB = 19,          /* a job file, or a data file that it names, is malformed */
    CW_E_WRONG_RESULT = 20,     /* a job's buffers do not match its `expect` list */
    CW_E_CONTAINED_FAULT = 21,  /* a kernel faulted and was stopped; CUDA is still usable */
    CW_STATUS_MAX_ = 0x7fffffff /* not a status; it reserves room for later ones */
} cw_status;

/* Returns the message of this thread's latest failure, or "". The text is UTF-8 and may have
 * several lines. It is valid until this thread next calls a function that returns a status, other
 * than a release function. */
CW_API const char *cw_last_error(void);

/* Returns the name of a status, such as "CW_E_NOT_FOUND". */
CW_API const char *cw_status_name(cw_status status);

/* ---- Images: the device code in a file. No GPU is needed. ------------------------------------
 *
 * An image is PTX, a cubin, a fatbin, or a host executable, library, object or archive that embeds
 * fatbins. An image consists of units, which are separately compiled pieces of device code, one for
 * each .cu file. A unit has one or more targets, which are the same code built for different GPUs.
 * An image never changes once it is open.
 */

enum cw_image_flag {
    /* Read only the selected target of each unit, and keep no code. A large library then opens
     * faster and takes far less memory. Loading the image into a module or analysing one of its
     * kernels fails with CW_E_INVALID. */
    CW_IMAGE_DESCRIBE_ONLY = 1
};

typedef struct cw_image_desc {
    size_t struct_size;
    const char *name; /* for messages and `name@file` selectors; default: the path */
    /* Select the target of each unit that a GPU of this compute capability, such as 90, would run.
     * The queries below describe that target. Default: the newest target. A module ignores this
     * field and selects targets for its own device. */
    uint32_t sm;
    uint32_t flags; /* cw_image_flag bits */
} cw_image_desc;

/* Open an image from a file or from memory. Neither the file nor the memory is needed afterwards.
 * These functions fail with CW_E_IO, CW_E_BAD_IMAGE or CW_E_LIMIT, and with CW_E_NO_TARGET if no
 * unit is compatible with `.sm`. */
CW_API cw_status cw_image_open_file(const char *path, const cw_image_desc *desc, cw_image **out);
CW_API cw_status cw_image_open_memory(const void *data, size_t size, const cw_image_desc *desc,
                                      cw_image **out);
CW_API cw_status cw_image_release(cw_image *image);
CW_API cw_image *cw_image_retain(cw_image *image);

typedef struct cw_image_info {
    size_t struct_size;
    const char *name;
    size_t unit_count;
} cw_image_info;

typedef struct cw_unit_info {
    size_t struct_size;
    const char *source; /* the source file or archive member, or NULL if the image does not say */
    size_t target_count;
    size_t target; /* the selected target; target_count if there is none, and the unit is empty */
    size_t kernel_count;
    size_t variable_count;
    uint32_t relocatable; /* 1 if it has to be linked, which loading does */
    uint32_t reserved;
} cw_unit_info;

typedef enum cw_format { CW_FORMAT_PTX = 1, CW_FORMAT_CUBIN = 2, CW_FORMAT_LTO = 3 } cw_format;

typedef struct cw_target_info {
    size_t struct_size;
    const char *name; /* as nvcc spells it: "sm_90a", "compute_75", "lto_90" */
    uint32_t format;  /* a cw_format */
    uint32_t sm;
} cw_target_info;

/* The position of a kernel parameter in the kernel's parameter buffer. This layout is final. */
typedef struct cw_param {
    uint32_t offset;
    uint32_t size;
} cw_param;

typedef struct cw_kernel_info {
    size_t struct_size;
    const char *name;      /* "fx::fill<double>" */
    const char *signature; /* "fx::fill<double>(double*, unsigned int)"; the name if extern "C" */
    const char *symbol;    /* "_ZN2fx4fillIdEEvPT_j" */
    const cw_param *params;
    size_t param_count;
} cw_kernel_info;

typedef enum cw_space { CW_SPACE_CONSTANT = 1, CW_SPACE_GLOBAL = 2, CW_SPACE_MANAGED = 3 } cw_space;

typedef struct cw_variable_info {
    size_t struct_size;
    const char *name;
    const char *symbol;
    size_t size;
    /* The variable's initial value is these `initial_size` bytes, followed by zeros. */
    const void *initial;
    size_t initial_size;
    uint32_t space;     /* a cw_space */
    uint32_t relocated; /* 1 if loading puts addresses into the initial value */
} cw_variable_info;

/* Describe an image, or one of its units, targets, kernels or variables. Indices start at 0, and
 * must be less than the counts in cw_image_info and cw_unit_info. */
CW_API cw_status cw_image_get_info(const cw_image *image, cw_image_info *info);
CW_API cw_status cw_image_get_unit(const cw_image *image, size_t unit, cw_unit_info *info);
CW_API cw_status cw_image_get_target(const cw_image *image, size_t unit, size_t index,
                                     cw_target_info *info);
CW_API cw_status cw_image_get_kernel(const cw_image *image, size_t unit, size_t index,
                                     cw_kernel_info *info);
CW_API cw_status cw_image_get_variable(const cw_image *image, size_t unit, size_t index,
                                       cw_variable_info *info);

/* Memory is unidentified if the analysis of a kernel's PTX cannot trace it to a parameter or a
 * variable. These values say how the kernel reaches such memory. The kernel is then ordered against
 * every other node of its graph, unless its node has a `.uses` list. */
typedef enum cw_unidentified {
    CW_UNIDENTIFIED_NONE = 0,
    CW_UNIDENTIFIED_LOADED_POINTER = 1,   /* a pointer read from memory, or returned by malloc */
    CW_UNIDENTIFIED_COMPUTED_ADDRESS = 2, /* a literal, or arithmetic that cannot be followed */
    CW_UNIDENTIFIED_TEXTURE = 3,
    CW_UNIDENTIFIED_SURFACE = 4,
    CW_UNIDENTIFIED_TENSOR_MAP = 5,
    CW_UNIDENTIFIED_DEVICE_RUNTIME = 6 /* dynamic parallelism: it may launch other kernels */
} cw_unidentified;

/* The result of analysing a kernel's PTX. It does not depend on arguments or launch dimensions. */
typedef struct cw_analysis_info {
    size_t struct_size;
    const char *ptx; /* the target that was analysed, such as "compute_90"; NULL if there is none */
    /* NULL if the analysis covers everything that the kernel does. Otherwise, a phrase that gives
     * the reason, such as "it has no PTX". */
    const char *incomplete;
    const char *unidentified_reason; /* a phrase that describes `unidentified`, or NULL */
    uint32_t unidentified;           /* a cw_unidentified: the first reason that was found */
    /* 1 if the PTX is the selected target, or has the same virtual architecture as that target. PTX
     * that is not usable may add edges to a graph, but never removes one. */
    uint32_t usable;
    /* 1 if the kernel reaches unidentified memory only through textures, surfaces and tensor maps
     * in its parameters. A node identifies that memory by passing them as texture, surface or
     * derived values: see cw_graph_add_texture and cw_graph_add_derived. */
    uint32_t identifiable;
    uint32_t reserved;
} cw_analysis_info;

typedef enum cw_param_kind {
    CW_PARAM_UNKNOWN = 0,
    CW_PARAM_INTEGER = 1,
    CW_PARAM_FLOAT = 2,
    CW_PARAM_POINTER = 3,
    CW_PARAM_STRUCT = 4,
    CW_PARAM_HANDLE = 5 /* a texture or surface object */
} cw_param_kind;

/* What a kernel may do through a pointer parameter, or through any pointer in a struct parameter.
 * If no bit is set, the kernel accesses no memory through the parameter. */
enum cw_param_access {
    CW_PARAM_READ = 1,
    CW_PARAM_WRITTEN = 2,
    /* The kernel may do more than the other bits say, because the analysis is incomplete, or the
     * kernel stores the pointer or reaches unidentified memory. */
    CW_PARAM_ACCESS_UNKNOWN = 4
};

typedef struct cw_param_info {
    size_t struct_size;
    const char *type; /* "float const*", or NULL if the symbol does not say, as for extern "C" */
    uint32_t kind;    /* a cw_param_kind, from that type or else from the PTX */
    uint32_t access;  /* cw_param_access bits */
    size_t size;
} cw_param_info;

/* Describe the analysis of a kernel, or one of its parameters. The first such call for a kernel
 * runs the analysis, and may decompress the unit's PTX. Missing or damaged PTX is not an error. */
CW_API cw_status cw_image_get_analysis(const cw_image *image, size_t unit, size_t kernel,
                                       cw_analysis_info *info);
CW_API cw_status cw_image_get_param(const cw_image *image, size_t unit, size_t kernel, size_t index,
                                    cw_param_info *info);

/* ---- Names -----------------------------------------------------------------------------------
 *
 * Kernels and variables are found by the names that they have in the source: "ns::gain",
 * "blur<float, 3>", "scale(float*, int)". Mangled symbols work too.
 *
 * 1. An exact spelling is preferred. Otherwise names are compared as C++: spacing, the position of
 *    `const`, literal suffixes and the <stdint.h> typedefs make no difference.
 * 2. A fully qualified match is preferred, and a leading "::" accepts nothing else. If there is no
 *    such match, "gain" and "fx::gain" find fx::v1::gain, provided that it is the only candidate.
 * 3. A lookup fails with CW_E_AMBIGUOUS for several matches, and with CW_E_NOT_FOUND for none.
 * 4. A variable defined in a header has a copy in each unit, so plain "dt" is ambiguous. "dt@*"
 *    selects every copy, and "dt@2" or "dt@solver.fatbin" selects the copy in one unit. Units are
 *    numbered from 0, across the images in the order given. If a device link has put several
 *    copies into one unit, "dt@heat.cu" or "dt@2.1" selects one of them.
 * 5. If nothing has matched, the lookup tries Rust names and wildcards: `_` matches one argument,
 *    and `...` any number. Next it tries CUDA's typedefs, such as `half`. Last, a template's bare
 *    name, such as "blur", matches "blur<...>".
 */

typedef enum cw_match_kind { CW_MATCH_KERNEL = 1, CW_MATCH_VARIABLE = 2 } cw_match_kind;

/* Where a name was found. This layout is final. */
typedef struct cw_match {
    size_t image;  /* among the images given */
    size_t unit;   /* in that image */
    size_t index;  /* for cw_image_get_kernel or cw_image_get_variable */
    uint32_t kind; /* a cw_match_kind */
    uint32_t reserved;
} cw_match;

/* Finds every copy of the kernel or variable that `name` would select in a module of these images.
 * On entry, `*count` is the capacity of `matches`. On return it is the number of matches, even when
 * the call fails with CW_E_INVALID because the capacity is too small. If `matches` is NULL, the
 * function only counts. */
CW_API cw_status cw_image_resolve(cw_image *const *images, size_t image_count, const char *name,
                                  cw_match *matches, size_t *count);

/* Shortens a name or a signature to `width` bytes, as error messages do, in a form that lookups
 * accept: "gemm<Shape<_, _, 8>, ...>(...)". `keep` is NULL, or has one flag for each byte of
 * `name`. Flagged bytes and text outside all brackets are never removed, even if the result is then
 * too long. The function writes to `out` as snprintf does, and returns the length of the whole
 * result, which is at most the length of `name`. */
CW_API size_t cw_name_shorten(const char *name, const bool *keep, size_t width, char *out,
                              size_t size);

/* ---- Contexts -------------------------------------------------------------------------------- */

typedef struct cw_driver_info {
    size_t struct_size;
    uint32_t version; /* the newest CUDA version that the driver supports: 12040 is 12.4 */
    uint32_t device_count;
} cw_driver_info;

/* Describes the driver, and opens libcuda.so.1 if necessary. Fails with CW_E_NO_DEVICE if there is
 * no GPU, or no driver for CUDA 12.0 or later; the message says why. */
CW_API cw_status cw_driver_get_info(cw_driver_info *info);

enum cw_context_flag {
    /* A definite mistake makes the call that finds it fail with CW_E_MISMATCH, instead of causing a
     * warning. The mistakes are listed at cw_graph_check. CW_STRICT=1 in the environment sets this
     * flag for every context. */
    CW_CONTEXT_STRICT = 1
};

/* Set at most one of `device`, `plan_for_sm` and `borrow`. */
typedef struct cw_context_desc {
    size_t struct_size;
    uint32_t device; /* use the primary context of this device, as the CUDA runtime does */
    /* Or make a planning-only context, which uses no device and selects code for this compute
     * capability, such as 90. Creating streams, instantiating, launching, borrowing, recording,
     * waiting and moving data fail with CW_E_NO_DEVICE. Everything else works. */
    uint32_t plan_for_sm;
    struct CUctx_st *borrow; /* or use this CUcontext, which must outlive every object made here */
    /* Receives warnings, on the thread of the call that causes them. It must not call cuwright.
     * Default: warnings are dropped, or go to standard error if CW_LOG=1 is in the environment. */
    void (*log)(void *user, const char *message);
    void *user;
    void (*destroy)(void *user); /* called once, after the last call of `log` */
    uint32_t flags;              /* cw_context_flag bits */
    uint32_t reserved;
    /* Raise the CUcontext's limits (cuCtxSetLimit) to at least these sizes. The limits apply to all
     * users of the CUcontext, and remain even if creation then fails or the context is released. A
     * size that CUDA rejects gives CW_E_LIMIT. Default: unchanged. */
    size_t stack_bytes;  /* per thread, for recursion; existing execs keep their stack size */
    size_t heap_bytes;   /* for malloc in kernels; cannot change once a kernel has called malloc */
    size_t printf_bytes; /* for printf output between waits; cannot change after the first printf */
} cw_context_desc;

/* Creates a context, which represents one GPU. Every other object except an image belongs to a
 * context. Unless the context is planning-only, this function fails as cw_driver_get_info does. It
 * loads the library's built-in kernels, and to do so the driver waits for any kernels that are
 * running in the CUcontext. */
CW_API cw_status cw_context_create(const cw_context_desc *desc, cw_context **out);
CW_API cw_status cw_context_release(cw_context *context);
CW_API cw_context *cw_context_retain(cw_context *context);

/* Features that some devices or drivers lack. Adding a node that needs a missing feature fails with
 * CW_E_UNSUPPORTED. A planning-only context assumes the newest driver. */
enum cw_feature {
    CW_FEATURE_ALLOC_NODES = 1,        /* cw_graph_add_alloc */
    CW_FEATURE_MANAGED_VARIABLES = 2,  /* __managed__ */
    CW_FEATURE_PAGEABLE_ARGUMENTS = 4, /* kernels can reach host memory that is not pinned */
    CW_FEATURE_CLUSTERS = 8,           /* cw_kernel_desc.cluster */
    CW_FEATURE_COOPERATIVE = 16,       /* CW_KERNEL_COOPERATIVE */
    CW_FEATURE_CONDITIONALS = 32,      /* if and while nodes: CUDA 12.4 */
    CW_FEATURE_SWITCH = 64,            /* switch nodes and `else_body`: CUDA 12.8 */
    CW_FEATURE_CAPTURED_ALLOCS = 128,  /* captured work may allocate, as cuBLAS does: CUDA 12.9 */
    CW_FEATURE_OVERLAP = 256           /* programmatic dependent launch: sm_90 and CUDA 12.3 */
};

typedef struct cw_context_info {
    size_t struct_size;
    const char *device_name;
    struct CUctx_st *handle; /* NULL if planning-only */
    size_t memory_size;
    uint32_t sm;
    uint32_t features; /* cw_feature bits */
    uint32_t sm_count; /* multiprocessors in the device or green context; 1 if planning-only */
    uint32_t max_shared_bytes; /* the most static plus dynamic shared memory for one block */
    size_t l2_size;            /* of the device's L2 cache, in bytes; 0 if planning-only */
    uint32_t device;           /* the ordinal, even for a borrowed CUcontext; 0 if planning-only */
    uint32_t reserved;
} cw_context_info;

/* Describes the context's device, or the device that a planning-only context assumes. */
CW_API cw_status cw_context_get_info(const cw_context *context, cw_context_info *info);

/* Waits for all work on the context's own stream. Functions that accept a NULL stream use that
 * stream. It has no public handle, so create a stream if you need to queue your own work between
 * launches. This function also frees what destroyed CUgraphs had kept alive: see
 * "Launching during stream capture". */
CW_API cw_status cw_context_wait(cw_context *context);

/* ---- Streams --------------------------------------------------------------------------------- */

typedef struct cw_stream_desc {
    size_t struct_size;
    int32_t priority; /* as in CUDA, a lower number runs sooner; clamped to the device's range */
    uint32_t reserved;
} cw_stream_desc;

/* Creates a non-blocking stream, which does not synchronise with the legacy default stream. */
CW_API cw_status cw_stream_create(cw_context *context, const cw_stream_desc *desc, cw_stream **out);

/* Wraps an existing stream of the context's CUcontext; 0 is the legacy default stream. `handle`
 * must stay valid until the last cw_stream_release. As in CUDA, CU_STREAM_PER_THREAD means the
 * default stream of whichever thread makes a call with it. */
CW_API cw_status cw_stream_borrow(cw_context *context, struct CUstream_st *handle, cw_stream **out);

/* Releasing a stream does not wait. Work that was launched on it still runs. */
CW_API cw_status cw_stream_release(cw_stream *stream);
CW_API cw_stream *cw_stream_retain(cw_stream *stream);

/* Blocks until all work on the stream is done. For the context's own stream, use
 * cw_context_wait. */
CW_API cw_status cw_stream_wait(cw_stream *stream);

/* Returns the CUstream, for queuing your own work. Do not destroy it. During stream capture on it,
 * launches are added to the capture, and waits and event operations fail with CW_E_UNSUPPORTED. */
CW_API struct CUstream_st *cw_stream_handle(cw_stream *stream);

/* ---- Events: order between streams ----------------------------------------------------------- */

enum cw_event_flag { CW_EVENT_TIMING = 1 /* for cw_event_elapsed; recording costs more */ };

typedef struct cw_event_desc {
    size_t struct_size;
    uint32_t flags; /* cw_event_flag bits */
    uint32_t reserved;
} cw_event_desc;

/* Creates an event that has not been recorded. */
CW_API cw_status cw_event_create(cw_context *context, const cw_event_desc *desc, cw_event **out);

/* Wraps an existing CUevent. `handle` must stay valid until the cw_event and the graphs that use it
 * are released. */
CW_API cw_status cw_event_borrow(cw_context *context, struct CUevent_st *handle, cw_event **out);
CW_API cw_status cw_event_release(cw_event *event);
CW_API cw_event *cw_event_retain(cw_event *event);

/* Records the event on a stream, as an event record node does. `stream` may be NULL. */
CW_API cw_status cw_event_record(cw_event *event, cw_stream *stream);

/* Makes later work on the stream wait for the event's most recently queued record, as an event wait
 * node does. A NULL stream means the own stream of the event's context. */
CW_API cw_status cw_stream_wait_event(cw_stream *stream, cw_event *event);

/* Block until the event's most recently queued record is complete, or test without blocking whether
 * it is. An event that was never recorded is complete. */
CW_API cw_status cw_event_wait(cw_event *event);
CW_API cw_status cw_event_poll(cw_event *event, bool *out_done);

/* Waits for two events, and gives the time from `from` to `to`. Both events need
 * CW_EVENT_TIMING. */
CW_API cw_status cw_event_elapsed(cw_event *from, cw_event *to, double *out_seconds);

/* Returns the CUevent, for your own work, or NULL in a planning-only context. Do not destroy it. */
CW_API struct CUevent_st *cw_event_handle(const cw_event *event);

/* ---- Buffers: memory that outlives a graph, or that several graphs share --------------------- */

enum cw_buffer_flag {
    /* Allocate pinned host memory, which kernels can access too. */
    CW_BUFFER_HOST = 1,
    /* Add a guard region on each side, in which checked launches look for out-of-bounds writes. */
    CW_BUFFER_GUARDED = 2,
    /* Allocate device memory for cuIpcGetMemHandle: the buffer begins at the start of its
     * allocation, even with CW_CHECK=1. Checked launches ignore changes to it, because another
     * process may make them. This flag cannot be combined with the others. */
    CW_BUFFER_IPC = 4
};

typedef struct cw_buffer_desc {
    size_t struct_size;
    const char *name; /* for messages; default: its address */
    size_t size;      /* required */
    uint32_t flags;   /* cw_buffer_flag bits */
    uint32_t reserved;
} cw_buffer_desc;

/* Allocates a buffer that is filled with zeros. If launches on different streams share a buffer,
 * you must order them yourself. */
CW_API cw_status cw_buffer_create(cw_context *context, const cw_buffer_desc *desc, cw_buffer **out);
CW_API cw_status cw_buffer_release(cw_buffer *buffer);
CW_API cw_buffer *cw_buffer_retain(cw_buffer *buffer);

typedef struct cw_foreign_desc {
    size_t struct_size;
    const char *name; /* for messages; default: its address */
    uint64_t address; /* required: of device memory, or of pinned host memory */
    size_t size;      /* required */
    void *user;
    /* Called when the buffer and everything that uses it have been released, and the launches that
     * cw_buffer_read would wait for are done. It does not wait for other work that knows only the
     * address. */
    void (*destroy)(void *user);
} cw_foreign_desc;

/* Wraps memory that something else allocated, such as another process, a decoder or Vulkan, in a
 * buffer. The contents are left unchanged. The memory must not overlap another buffer of the
 * context. Checked launches ignore changes to it, because its owner may make them. */
CW_API cw_status cw_buffer_borrow(cw_context *context, const cw_foreign_desc *desc,
                                  cw_buffer **out);

/* Copy bytes to or from a buffer, synchronously. These functions first wait for earlier launches
 * that use the buffer. Once the buffer's address has been handed out or stored, they also wait for
 * launches that reach unidentified memory (see cw_kernel_desc). They fail with CW_E_MISMATCH if the
 * range is not inside the buffer. */
CW_API cw_status cw_buffer_write(cw_buffer *buffer, size_t offset, const void *data, size_t size);
CW_API cw_status cw_buffer_read(cw_buffer *buffer, size_t offset, void *data, size_t size);

CW_API size_t cw_buffer_size(const cw_buffer *buffer);      /* in bytes */
CW_API uint64_t cw_buffer_address(const cw_buffer *buffer); /* as device code sees it */
CW_API void *cw_buffer_data(const cw_buffer *buffer);       /* NULL unless it is host memory */

/* ---- Modules: images loaded in a context ----------------------------------------------------- */

enum cw_module_flag {
    /* Use programmatic dependent launch (PDL): in a graph, a kernel may be launched while its
     * predecessor is finishing, and then waits for it on the device. This speeds up chains of short
     * kernels. Without CW_FEATURE_OVERLAP, the flag only causes a warning. */
    CW_MODULE_OVERLAP_LAUNCHES = 1,
    /* Use link-time optimisation, so that calls between units can be inlined. It applies to each
     * unit that has LTO IR, as from nvcc -dlto or NVRTC. The nvJitLink library is opened at run
     * time, and the load fails with CW_E_UNSUPPORTED if it is missing. The linked code can be
     * analysed and rewritten like PTX, unless one of the linked units has no LTO IR. */
    CW_MODULE_LTO = 2,
    /* Add run-time checks to the kernels, so that a fault ends only the thread that causes it, and
     * the process can go on using CUDA. Waiting for that launch returns CW_E_CONTAINED_FAULT. A
     * kernel may access the memory that its node is given, its unit's variables, and its own shared
     * and local memory. If a kernel cannot be checked, either loading it or adding a node for it
     * fails with CW_E_UNSUPPORTED. These kernels are never fused and do not use PDL. The checks are
     * no defence against hostile code. */
    CW_MODULE_CONTAIN_FAULTS = 4
};

/* `fixed`, CW_MODULE_OVERLAP_LAUNCHES and CW_MODULE_CONTAIN_FAULTS rewrite the PTX when the module
 * is loaded or reloaded. With any of them, PTX is selected instead of cubins, and the load fails
 * with CW_E_NO_TARGET if there is no PTX. If rewriting could change the results of some code, you
 * get a warning. `fixed` and CW_MODULE_OVERLAP_LAUNCHES then leave that code unchanged, but
 * CW_MODULE_CONTAIN_FAULTS still adds its checks. */
typedef struct cw_module_desc {
    size_t struct_size;
    const char *name; /* for messages; default: the first image's */
    /* Permanent values for __constant__ variables, which the compiler can fold into the code. Each
     * value is an integer, or cw_bytes of integers, and must fill its variable; a float gives
     * CW_E_MISMATCH. Writing such a variable later, or passing its cw_var without cw_in, gives
     * CW_E_INVALID. */
    const struct cw_binding *fixed;
    size_t fixed_count;
    uint32_t flags; /* cw_module_flag bits */
    uint32_t reserved;
    /* With CW_MODULE_CONTAIN_FAULTS, a thread faults if it is still in a loop this many seconds
     * after it started. Default: no limit. */
    double time_limit;
} cw_module_desc;

/* Load a module from one file, several files, memory or open images. These functions load the best
 * target of every unit, and link the relocatable units together. Every module has its own copy of
 * each variable.
 *
 * They fail as cw_image_open_file does, with CW_E_NO_TARGET if an image has no code that the device
 * can run, and with CW_E_COMPILE, whose message includes the compiler's log. Other threads can
 * launch while PTX is being compiled, but not afterwards, while the driver waits for the context's
 * running kernels. */
CW_API cw_status cw_module_load_file(cw_context *context, const char *path,
                                     const cw_module_desc *desc, cw_module **out);
CW_API cw_status cw_module_load_files(cw_context *context, const char *const *paths, size_t count,
                                      const cw_module_desc *desc, cw_module **out);
CW_API cw_status cw_module_load_memory(cw_context *context, const void *data, size_t size,
                                       const cw_module_desc *desc, cw_module **out);
CW_API cw_status cw_module_load_images(cw_context *context, cw_image *const *images, size_t count,
                                       const cw_module_desc *desc, cw_module **out);
CW_API cw_status cw_module_release(cw_module *module);
CW_API cw_module *cw_module_retain(cw_module *module);

/* Set one of the four sources: a path, several paths, memory or images. Default: the files that the
 * code was last loaded from, even if the working directory has changed since. */
typedef struct cw_reload_desc {
    size_t struct_size;
    const char *path;
    const char *const *paths;
    size_t path_count;
    const void *data;
    size_t size;
    cw_image *const *images;
    size_t image_count;
} cw_reload_desc;

/* Replaces the module's code atomically (hot reload). Symbols, graphs and execs stay valid.
 * Launches that are already queued finish with the old code, and this call may wait for them. Later
 * launches run the new code. The fused kernels of execs with CW_EXEC_FUSE are compiled again before
 * the code is replaced.
 *
 * A variable keeps the bytes that were written by name. That means written through a symbol, or by
 * a constant, copy or fill node of a graph that was launched, even if the node is in a conditional
 * body that did not run. All other bytes get the new code's initial values. Variables move to new
 * addresses. If a constant node stored a variable's address in this module, that pointer is
 * updated. You must store any other pointer to a variable again.
 *
 * A reload can fail as a load does. It also fails if the new code lacks (CW_E_NOT_FOUND) or changes
 * (CW_E_MISMATCH) a kernel or a variable that a graph or a symbol refers to, or if CUDA would not
 * allow the new kernel where a graph uses it (CW_E_UNSUPPORTED). The message names the cause. */
CW_API cw_status cw_module_reload(cw_module *module, const cw_reload_desc *desc);

/* The resources of a compiled kernel, as from cuFuncGetAttribute. A reload may change them. */
typedef struct cw_function_info {
    size_t struct_size;
    uint32_t registers;           /* per thread */
    uint32_t local_bytes;         /* per thread */
    uint32_t static_shared_bytes; /* per block */
    uint32_t max_shared_bytes;    /* the most dynamic shared memory that a block can have */
    uint32_t max_threads;         /* per block */
    /* A block size that gives the highest occupancy when there is no dynamic shared memory. */
    uint32_t suggested_threads;
} cw_function_info;

/* Describes a compiled kernel. It needs a GPU. For `kernel` and its errors, see "Names". */
CW_API cw_status cw_module_get_function(cw_module *module, const char *kernel,
                                        cw_function_info *info);

/* Gives the number of blocks that can be resident on one multiprocessor, if each has `threads`
 * threads and `shared_bytes` of dynamic shared memory. It needs a GPU, and fails with CW_E_LIMIT if
 * the kernel cannot be launched with such blocks. For `kernel` and its errors, see "Names". */
CW_API cw_status cw_module_get_occupancy(cw_module *module, const char *kernel, uint32_t threads,
                                         uint32_t shared_bytes, uint32_t *out_blocks);

/* Count the parameters of a kernel in the module's current code, or describe one of them as
 * cw_image_get_param does. No GPU is needed. For `kernel` and its errors, see "Names". */
CW_API cw_status cw_module_count_params(cw_module *module, const char *kernel, size_t *out_count);
CW_API cw_status cw_module_get_param(cw_module *module, const char *kernel, size_t index,
                                     cw_param_info *info);

/* ---- Symbols: a module's __constant__, __device__ and __managed__ variables ------------------ */

/* Finds a variable. With "name@*", the symbol stands for all copies of the variable, which must
 * have the same size. For `name` and its errors, see "Names". */
CW_API cw_status cw_module_find_symbol(cw_module *module, const char *name, cw_symbol **out);
CW_API cw_status cw_symbol_release(cw_symbol *symbol);
CW_API cw_symbol *cw_symbol_retain(cw_symbol *symbol);

typedef struct cw_symbol_info {
    size_t struct_size;
    const char *name;   /* in full: "fx::v1::gain" */
    const char *symbol; /* of the first copy */
    size_t size;
    size_t copy_count;
    uint32_t space; /* a cw_space */
    uint32_t reserved;
} cw_symbol_info;

/* Describes the variable. */
CW_API cw_status cw_symbol_get_info(const cw_symbol *symbol, cw_symbol_info *info);

/* Gives the variable's type as a cw_param_kind. The result is CW_PARAM_FLOAT or CW_PARAM_INTEGER if
 * the PTX declares such a type, which nvcc does only for scalars; a pointer counts as an integer.
 * Otherwise the result is CW_PARAM_UNKNOWN. */
CW_API cw_status cw_symbol_get_kind(const cw_symbol *symbol, uint32_t *out_kind);

CW_API size_t cw_symbol_size(const cw_symbol *symbol); /* in bytes, of one copy */

/* Copy bytes to or from a variable, synchronously. The copy is ordered after every earlier launch
 * that uses the variable's unit, and before every later one, on any stream. `size` must equal the
 * variable's size, except that the _at functions accept any range inside the variable; otherwise
 * the call fails with CW_E_MISMATCH. Reading a symbol that has several copies fails with
 * CW_E_AMBIGUOUS if their contents differ. */
CW_API cw_status cw_symbol_write(cw_symbol *symbol, const void *data, size_t size);
CW_API cw_status cw_symbol_write_at(cw_symbol *symbol, size_t offset, const void *data,
                                    size_t size);
CW_API cw_status cw_symbol_read(cw_symbol *symbol, void *data, size_t size);
CW_API cw_status cw_symbol_read_at(cw_symbol *symbol, size_t offset, void *data, size_t size);

/* ---- Values: what nodes and inputs are given -------------------------------------------------
 *
 * A value is a scalar, some bytes, memory, a texture, a surface, an input that stands for one of
 * those, or a struct of them. A kernel or a constant node that is given memory receives its
 * address, whereas a copy node copies its contents. A derived value can be used wherever an input
 * can.
 *
 * Making a value cannot fail, and a value owns nothing. The call that you pass it to checks and
 * copies it, so whatever it points to must be valid until then. A value that a graph created is
 * valid only in that graph and its execs.
 *
 * Never write a bare number where a value is expected. C treats `.enabled = 0` or `.enabled =
 * false` as an omitted field, so the node would run. Write cw_u32(0).
 */

typedef enum cw_value_kind {
    CW_VALUE_NONE = 0, /* an omitted field */
    CW_VALUE_I8 = 1,
    CW_VALUE_U8 = 2,
    CW_VALUE_I16 = 3,
    CW_VALUE_U16 = 4,
    CW_VALUE_I32 = 5,
    CW_VALUE_U32 = 6,
    CW_VALUE_I64 = 7,
    CW_VALUE_U64 = 8,
    CW_VALUE_F32 = 9,
    CW_VALUE_F64 = 10,
    CW_VALUE_BYTES = 11,
    CW_VALUE_NULL = 12,
    CW_VALUE_DEVICE = 13,
    CW_VALUE_HOST = 14,
    CW_VALUE_BUFFER = 15,
    CW_VALUE_VARIABLE = 16,
    CW_VALUE_GRAPH_BUFFER = 17,
    CW_VALUE_ALLOCATION = 18,
    CW_VALUE_UNSET = 19,
    CW_VALUE_INPUT = 20,
    CW_VALUE_STRUCT = 21,
    /* From cw_graph_add_derived, cw_graph_add_slice or cw_graph_add_texture. */
    CW_VALUE_DERIVED = 22,
    CW_VALUE_TEXTURE = 23,
    CW_VALUE_SURFACE = 24
} cw_value_kind;

/* Make values with the functions below, and read only `kind`, `as` and `size`. This layout is
 * final. */
typedef struct cw_value {
    uint16_t kind; /* a cw_value_kind */
    uint16_t flags_;
    uint32_t index_;
    union {
        int8_t i8;
        uint8_t u8;
        int16_t i16;
        uint16_t u16;
        int32_t i32;
        uint32_t u32;
        int64_t i64;
        uint64_t u64;
        float f32;
        double f64;
        const void *bytes;
        uint64_t address; /* of device or host memory */
        void *pointer;    /* the same */
        cw_buffer *buffer;
        cw_symbol *symbol;
    } as;
    uint64_t size; /* in bytes, after any cw_slice; 0 for a whole input or array */
    uint64_t offset_;
    uint64_t extent_;
    uint64_t spare_;
} cw_value;

/* Scalars. */
CW_API cw_value cw_i8(int8_t value);
CW_API cw_value cw_u8(uint8_t value); /* also for bool */
CW_API cw_value cw_i16(int16_t value);
CW_API cw_value cw_u16(uint16_t value); /* also for the bits of a half */
CW_API cw_value cw_i32(int32_t value);
CW_API cw_value cw_u32(uint32_t value);
CW_API cw_value cw_i64(int64_t value);
CW_API cw_value cw_u64(uint64_t value);
CW_API cw_value cw_f32(float value);
CW_API cw_value cw_f64(double value);

/* A struct or an array, passed by value. Only its size is checked. */
CW_API cw_value cw_bytes(const void *data, size_t size);

/* A null pointer. */
CW_API cw_value cw_null(void);

/* A placeholder for a memory input that will be bound or set later. Until then, the sizes of the
 * nodes that use the input are not checked, and a launch that would run one of them fails. */
CW_API cw_value cw_unset(void);

/* A buffer's memory. */
CW_API cw_value cw_buf(cw_buffer *buffer);

/* A variable's memory. The symbol must stand for one copy. */
CW_API cw_value cw_var(cw_symbol *symbol);

/* Your own device memory, which must stay valid while launches use it. The range must lie within
 * one allocation, or within reserved virtual addresses that are all mapped. */
CW_API cw_value cw_device(uint64_t address, size_t size);

/* Your own host memory, which must stay valid while launches use it. It is read or written when the
 * node runs, not when the launch is queued. Copies and fills accept any host memory. Kernels need
 * pinned memory, unless the context has CW_FEATURE_PAGEABLE_ARGUMENTS. */
CW_API cw_value cw_host(void *data, size_t size);

/* Declare that a node which runs your code reads (cw_in), writes (cw_out), or reads and writes
 * (cw_inout) this memory. For a kernel's argument, the default is the access that the PTX shows,
 * and your declaration is added to that. Elsewhere the default is cw_inout, even for a pointer to
 * const.
 *
 * Apply these to an input where a node uses it. They have no effect on the value that an input is
 * set to, or in a copy or a fill. cw_in of a __constant__ variable also promises that nothing
 * writes through that address later. */
CW_API cw_value cw_in(cw_value memory);
CW_API cw_value cw_out(cw_value memory);
CW_API cw_value cw_inout(cw_value memory);

/* `size` bytes of `memory`, starting at `offset`. A size of 0 gives an empty slice. If the slice
 * does not fit, the call that you pass it to fails with CW_E_MISMATCH. Your code must stay inside a
 * slice, and inside the size given to cw_device or cw_host: the graph's edges account for an
 * overrun only if a kernel's PTX shows it. */
CW_API cw_value cw_slice(cw_value memory, size_t offset, size_t size);

/* Your own texture or surface object, which must stay valid while launches use it. `array` is the
 * CUarray or CUmipmappedArray that the object was created for. Nodes are ordered by `array`, so
 * pass the same one for all objects that refer to the same texels. An object of 0 with a NULL array
 * means no object, as for an input that will be bound later. In a `uses` list, these values stand
 * for their array. */
CW_API cw_value cw_texture_object(uint64_t object, const void *array);
CW_API cw_value cw_surface_object(uint64_t object, const void *array);

/* A member of a struct. This layout is final. */
typedef struct cw_field {
    size_t offset;
    cw_value value;
} cw_field;

/* A struct passed by value, as a kernel's argument, a constant node's value, or the binding of a
 * subgraph's bytes input. It consists of `size` bytes of `data`, or zeros if `data` is NULL, with
 * each field's value stored at its offset. A member can be any value. A member that is memory gives
 * the node the same edges as an argument would. Members must not overlap, and each must be aligned
 * to its size unless it is cw_bytes.
 *
 *     CW_STRUCT(plane, CW_FIELD(plane, pixels, frame), CW_FIELD(plane, pitch, cw_u32(2048)))
 */
CW_API cw_value cw_struct(const void *data, size_t size, const cw_field *fields, size_t count);

/* A name and its value. This layout is final. */
typedef struct cw_binding {
    const char *name;
    cw_value value;
} cw_binding;

/* ---- Graphs ----------------------------------------------------------------------------------
 *
 * A graph computes the same result as running its nodes one at a time, in the order in which they
 * were added. The edges (dependencies) are inferred from the bytes that each node reads and writes,
 * so independent nodes run concurrently. This guarantee requires that your declarations are true
 * and that each kernel can be analysed: see cw_slice and cw_kernel_desc. Nodes are checked as they
 * are added, which needs no GPU.
 *
 * Every node's descriptor starts with the same fields:
 *
 *     name      used in messages, and as a prefix for the inputs of a nested graph
 *     after     earlier nodes that this one must follow, in addition to the inferred edges
 *     enabled   an integer value or input. While it is 0, the node does nothing and its sizes are
 *               not checked. Default: the node runs. Alloc and free nodes have no such field.
 *
 * A list whose count is 0 takes its default. `out_node` may be NULL in every cw_graph_add_* call.
 */

/* Nodes are numbered from 1, in the order added. The nodes inside a subgraph or a body are numbered
 * directly after the node that contains them. */
typedef uint32_t cw_node;

typedef struct cw_graph_desc {
    size_t struct_size;
    const char *name; /* for messages */
    void *user;
    /* Use this to free your own memory that the nodes use. It is called when this graph, the graphs
     * that it was added to, all their execs, and the CUgraphs that captured their launches are
     * gone. */
    void (*destroy)(void *user);
} cw_graph_desc;

/* Creates an empty graph. */
CW_API cw_status cw_graph_create(cw_context *context, const cw_graph_desc *desc, cw_graph **out);
CW_API cw_status cw_graph_release(cw_graph *graph);
CW_API cw_graph *cw_graph_retain(cw_graph *graph);

/* Adds an input, which is a value that each exec can change with cw_exec_set. `name` must be unique
 * among the graph's inputs. `initial` determines what the input accepts: scalars of the same kind,
 * bytes of the same size, textures, surfaces, or any memory except that of an array or an alloc
 * node. Pass cw_unset() for memory that is not known yet. An input cannot be set to a struct or a
 * derived value, but it can be bound to one. */
CW_API cw_status cw_graph_add_input(cw_graph *graph, const char *name, cw_value initial,
                                    cw_value *out);

/* Adds a graph buffer: device memory that is allocated separately for each exec. It starts as
 * zeros, and keeps its contents from one launch to the next. `name` is for messages, and may be
 * NULL. */
CW_API cw_status cw_graph_add_buffer(cw_graph *graph, const char *name, size_t size, cw_value *out);

typedef struct cw_array_desc {
    size_t struct_size;
    const char *name;
    size_t item_size;   /* required */
    cw_value counts[3]; /* integers or inputs, which are multiplied; the first is required */
} cw_array_desc;

/* Adds an array: a graph buffer whose size depends on inputs, such as scratch memory for an image.
 * When the size changes, the contents become undefined and the memory may move. A constant node
 * that stores the array's address must then run again, and you must order other work that has the
 * old address before the launch that changes the size. If the device has no room for both the old
 * and the new memory, that launch first waits for earlier work. */
CW_API cw_status cw_graph_add_array(cw_graph *graph, const cw_array_desc *desc, cw_value *out);

typedef struct cw_derived_desc {
    size_t struct_size;
    const char *name; /* for messages */
    /* Required. The callback writes the value to `result` and returns 0. `result` is zero-filled
     * and aligned to 128 bytes. Any other return value makes the call that ran the callback fail
     * with CW_E_INVALID. The value must depend only on `args`. Several execs may run the callback
     * at the same time. */
    int (*callback)(void *user, const cw_value *args, void *result);
    void *user;
    void (*destroy)(void *user); /* as in cw_host_desc */
    /* Any values except structs and an alloc node's memory. The callback receives their current
     * values. Memory is passed as `as.pointer` and `size`; do not read it, because launches may be
     * using it. */
    const cw_value *args;
    size_t arg_count;
    uint32_t kind; /* required: a cw_value_kind, either a scalar or CW_VALUE_BYTES */
    uint32_t size; /* of the result, in bytes; optional for a scalar */
} cw_derived_desc;

/* Adds a derived value, which a callback computes from other values, such as (width + 1) / 2. The
 * callback runs during this call, when the graph is added to another graph, and in any launch for
 * which one of its arguments has changed.
 *
 * A value that is derived from memory or a texture, such as a tensor map (CUtensorMap), is
 * different. It is computed only in an exec, with the CUDA context current, and only while a node
 * that takes it can run. That node counts as using the memory, and the value must not refer to any
 * other memory. Such a value can be an argument of a kernel or a capture node, a struct member, or
 * a constant node's value, but not a size. */
CW_API cw_status cw_graph_add_derived(cw_graph *graph, const cw_derived_desc *desc, cw_value *out);

/* Adds a slice, like cw_slice, whose `offset` and `size` are integers or inputs. `memory` cannot be
 * an alloc node's. The bounds are checked with each node that takes the slice. */
CW_API cw_status cw_graph_add_slice(cw_graph *graph, cw_value memory, cw_value offset,
                                    cw_value size, cw_value *out);

/* The type of each channel of a texel. */
typedef enum cw_texel_format {
    CW_TEXEL_U8 = 1,
    CW_TEXEL_I8 = 2,
    CW_TEXEL_U16 = 3,
    CW_TEXEL_I16 = 4,
    CW_TEXEL_U32 = 5,
    CW_TEXEL_I32 = 6,
    CW_TEXEL_F16 = 7,
    CW_TEXEL_F32 = 8
} cw_texel_format;

/* Linear filtering needs floats: a float format, or CW_TEXTURE_NORMALIZED_FLOAT. */
typedef enum cw_filter_mode { CW_FILTER_POINT = 0, CW_FILTER_LINEAR = 1 } cw_filter_mode;

/* What a fetch outside the texture returns. CW_ADDRESS_WRAP and CW_ADDRESS_MIRROR need
 * CW_TEXTURE_NORMALIZED_COORDINATES. */
typedef enum cw_address_mode {
    CW_ADDRESS_CLAMP = 0,
    CW_ADDRESS_BORDER = 1, /* zeros */
    CW_ADDRESS_WRAP = 2,
    CW_ADDRESS_MIRROR = 3
} cw_address_mode;

enum cw_texture_flag {
    CW_TEXTURE_NORMALIZED_COORDINATES = 1, /* coordinates run from 0 to 1 */
    /* Integers of 8 or 16 bits are read as floats from 0 to 1, or from -1 if they are signed. */
    CW_TEXTURE_NORMALIZED_FLOAT = 2
};

/* With a `height`, the texture is pitched memory, for tex2D. Without one it is linear memory, for
 * tex1Dfetch, and has no filter, address modes or normalized coordinates. The sizes are integers or
 * inputs. */
typedef struct cw_texture_desc {
    size_t struct_size;
    const char *name; /* for messages */
    /* Required. It must be aligned to 512 bytes, as every buffer and array is. It cannot be an
     * alloc node's memory, a __constant__ variable, or pageable host memory. */
    cw_value memory;
    cw_value width;           /* in texels; default for linear memory: all that fit */
    cw_value height;          /* in rows */
    cw_value pitch;           /* in bytes, a multiple of 32; default: the bytes of a row */
    uint32_t format;          /* required: a cw_texel_format */
    uint32_t channels;        /* 1, 2 or 4; default: 1 */
    uint32_t filter;          /* a cw_filter_mode */
    uint32_t address_mode[2]; /* a cw_address_mode for x and for y */
    uint32_t flags;           /* cw_texture_flag bits */
} cw_texture_desc;

/* Adds a texture object, for a parameter or a struct member of type cudaTextureObject_t. The
 * texture is a value derived from its memory, so a node that takes it counts as reading that
 * memory. Sizes and alignments that depend on inputs are checked with each node that takes the
 * texture and has work to do.
 *
 * Each exec creates a new CUDA texture object when the memory or a size changes. It caches the
 * latest 256 objects for each texture, so cycling through a ring of frames creates each object only
 * once. The objects are destroyed with the exec, even if a constant node has stored one. */
CW_API cw_status cw_graph_add_texture(cw_graph *graph, const cw_texture_desc *desc, cw_value *out);

enum cw_kernel_flag {
    /* Declares that the kernel accesses no __device__ or __managed__ variable other than those in
     * `args` and `uses`. The flag is unnecessary if the kernel's PTX shows this. */
    CW_KERNEL_NO_GLOBALS = 1,
    /* A cooperative launch: all blocks are resident at once, so that they can synchronise. The grid
     * must fit on the device, or on a green context's part of it. */
    CW_KERNEL_COOPERATIVE = 2,
    /* For a kernel that is written for programmatic dependent launch. It declares that the kernel
     * always calls cudaGridDependencySynchronize (griddepcontrol.wait) before it accesses memory
     * that earlier nodes use. If the node depends on exactly one node, and that is a kernel, the
     * edge becomes programmatic: this kernel may start as soon as its predecessor triggers it. PTX
     * that has no such wait gives CW_E_MISMATCH. The flag has no effect in cw_launch, or without
     * CW_FEATURE_OVERLAP. */
    CW_KERNEL_PROGRAMMATIC = 4
};

/* Launches a kernel. The memory and variables that it reads and writes are inferred from its PTX,
 * and need no annotation. An address in a struct, a 64-bit integer or a constant is recognised if
 * it points into a buffer, a variable, or memory that the graph names.
 *
 * A kernel that reaches unidentified memory is ordered against every other node of its graph. This
 * happens with a table of pointers, and with a texture, a surface or a tensor map that is stored in
 * a variable or is passed as an integer or as bytes.
 *
 * The inference needs usable PTX: either the PTX that runs, or PTX with the same virtual
 * architecture as the cubin that runs, as nvcc -arch=sm_90 produces. If a kernel has no usable PTX,
 * or its PTX cannot be analysed, the kernel is assumed to read every constant of its unit, and to
 * read and write the unit's other variables, the memory in `args` and `uses`, and the memory whose
 * addresses are recognised in its arguments and variables. If it accesses anything else, list that
 * in `uses`, or instantiate with CW_EXEC_IN_ORDER. */
typedef struct cw_kernel_desc {
    size_t struct_size;
    const char *name;
    const cw_node *after;
    size_t after_count;
    cw_value enabled;
    cw_module *module;  /* required */
    const char *kernel; /* required: see Names */
    uint32_t grid[3];   /* in blocks, or clusters under __block_size__; a trailing 0 is 1 */
    uint32_t block[3];  /* required, in threads; a trailing 0 is 1 */
    /* Required if there is no `grid`: the total number of threads in each dimension, as integers or
     * inputs. It is rounded up to whole blocks and clusters. If a dimension is 0, the kernel does
     * not run. */
    cw_value threads[3];
    uint32_t cluster[3]; /* in blocks, at most 16 in all; default: as the kernel was built */
    /* Among kernels that are ready, a lower number runs sooner. If any node of a graph sets a
     * priority, the other nodes run at priority 0 instead of their stream's priority. */
    int32_t priority;
    uint32_t shared_bytes; /* dynamic shared memory, up to the device's limit */
    uint32_t flags;        /* cw_kernel_flag bits */
    /* One value for each parameter, with the parameter's size. If the C++ signature shows that a
     * parameter is a pointer, an integer or a float, the type is checked too. Signedness is not
     * checked. */
    const cw_value *args;
    size_t arg_count;
    /* Memory that the kernel accesses other than through `args`. Default: it is inferred as
     * described above. A list is trusted: addresses are then not recognised, and the kernel is not
     * ordered against every other node, so the list must be complete. A list of just cw_null()
     * declares that there is no such memory. */
    const cw_value *uses;
    size_t use_count;
    /* Use these instead of `grid`, `block` and `shared_bytes` to give integer values or inputs.
     * Omitted trailing dimensions are 1. If a grid dimension is 0, the kernel does not run. A
     * reload does not check these values against the new code, but the next launch does. */
    cw_value grid_from[3];
    cw_value block_from[3];
    cw_value shared_bytes_from;
} cw_kernel_desc;

/* Writes a value to a __constant__, __device__ or __managed__ variable, or with "name@*" to each
 * copy. Adding the node checks only the size. The type of a scalar variable is checked later: see
 * cw_graph_check. */
typedef struct cw_constant_desc {
    size_t struct_size;
    const char *name;
    const cw_node *after;
    size_t after_count;
    cw_value enabled;
    cw_module *module;  /* required */
    const char *symbol; /* required: see Names */
    cw_value value;     /* required: it must fill the range below */
    size_t offset;
    size_t size; /* default: from `offset` to the variable's end */
} cw_constant_desc;

/* Copies `from` to `to`. Both are required, must have the same size, and must not overlap.
 *
 * With `width` and `height`, this is a 2D copy, and the two sides only need to be large enough. It
 * starts at the first byte of each side; use cw_slice to start elsewhere. The width, the height and
 * the pitches are integers or inputs. */
typedef struct cw_copy_desc {
    size_t struct_size;
    const char *name;
    const cw_node *after;
    size_t after_count;
    cw_value enabled;
    cw_value to;         /* memory */
    cw_value from;       /* memory, a scalar or bytes */
    cw_value width;      /* of a row, in bytes */
    cw_value height;     /* in rows */
    cw_value to_pitch;   /* bytes from one row of `to` to the next; default: `width` */
    cw_value from_pitch; /* bytes from one row of `from` to the next; default: `width` */
} cw_copy_desc;

/* Fills all of `to` (a memset), or a 2D region of it as in cw_copy_desc. */
typedef struct cw_fill_desc {
    size_t struct_size;
    const char *name;
    const cw_node *after;
    size_t after_count;
    cw_value enabled;
    cw_value to;    /* required: memory whose address and size are multiples of the value's size */
    cw_value value; /* a scalar to repeat; default: zero bytes */
    cw_value width;
    cw_value height;
    cw_value pitch;
} cw_fill_desc;

/* Calls a host function on one of the driver's threads. The function must not call CUDA or wait for
 * later work. */
typedef struct cw_host_desc {
    size_t struct_size;
    const char *name;
    const cw_node *after;
    size_t after_count;
    cw_value enabled;
    void (*callback)(void *user, const cw_value *args); /* required */
    void *user;
    /* Called when every graph that contains the node, and every exec of those graphs, has been
     * released. */
    void (*destroy)(void *user);
    /* The callback receives these in the same order, with the values that they had when its launch
     * was queued. They are valid until it returns. Memory must be host memory. It is passed as
     * `as.pointer` and `size`, and gives the node edges as a kernel's argument would. */
    const cw_value *args;
    size_t arg_count;
    /* Other memory that the callback accesses, or cw_null() for none. The default differs from a
     * kernel's: the node follows every earlier node and precedes every later one. */
    const cw_value *uses;
    size_t use_count;
} cw_host_desc;

/* Allocates device memory within one launch. The memory lasts from this node to its free node, or
 * to the end of the graph if there is none. Its initial contents are undefined. If the device has
 * no room for it, the launch fails with CW_E_NO_MEMORY. */
typedef struct cw_alloc_desc {
    size_t struct_size;
    const char *name;
    const cw_node *after;
    size_t after_count;
    size_t size; /* required */
} cw_alloc_desc;

typedef struct cw_free_desc {
    size_t struct_size;
    const char *name;
    const cw_node *after;
    size_t after_count;
    cw_value memory; /* required: from cw_graph_add_alloc. Later nodes cannot use it. */
} cw_free_desc;

/* Records an event. Within a graph, the nodes that use the same event keep their order. */
typedef struct cw_event_record_desc {
    size_t struct_size;
    const char *name;
    const cw_node *after;
    size_t after_count;
    cw_value enabled;
    cw_event *event; /* required */
    /* The memory that the event hands over to other work. The node is ordered as if it wrote that
     * memory. Default: the node follows every earlier node and precedes every later one. */
    const cw_value *uses;
    size_t use_count;
} cw_event_record_desc;

/* Waits for the event's most recent record that was queued before this node, on any stream. */
typedef struct cw_event_wait_desc {
    size_t struct_size;
    const char *name;
    const cw_node *after;
    size_t after_count;
    cw_value enabled;
    cw_event *event;      /* required; it may be another context's, if that has a GPU */
    const cw_value *uses; /* as in cw_event_record_desc */
    size_t use_count;
} cw_event_wait_desc;

/* Uses stream capture to add the work of a library such as cuBLAS, cuFFT or NCCL to the graph.
 *
 * The callback is called with the CUDA context current. It queues the work on `stream` and returns
 * 0. Any other return value makes the call that ran it fail with CW_E_CAPTURE. It must not wait for
 * the device, or for a thread that may be calling cuwright. If another thread calls
 * cuCtxSynchronize or cudaDeviceSynchronize during the capture, CUDA fails both that call and the
 * capture.
 *
 * Each exec runs the callback once for each copy of the node, on the thread that instantiates the
 * graph, or that first launches it with the node enabled. The callback runs again in any launch for
 * which the node's values have been set again.
 *
 * The captured work must free what it allocates, and cannot contain a conditional node. Work that
 * allocates is captured again whenever the exec has to build a new CUgraph, and cannot be in a
 * conditional body. To avoid both restrictions with cuBLAS, give it a workspace through `args`. */
typedef struct cw_capture_desc {
    size_t struct_size;
    const char *name;
    const cw_node *after;
    size_t after_count;
    cw_value enabled;
    int (*callback)(void *user, struct CUstream_st *stream, const cw_value *args); /* required */
    void *user;
    void (*destroy)(void *user); /* as in cw_host_desc */
    /* The callback receives the current values of these, in the same order. Memory is passed as
     * `as.pointer` and `size`, and gives the node edges as a kernel's argument would. */
    const cw_value *args;
    size_t arg_count;
    const cw_value *uses; /* as in cw_host_desc */
    size_t use_count;
} cw_capture_desc;

/* Append a node to the graph. Each kind of node is described at its descriptor, above. These
 * functions fail with CW_E_NOT_FOUND or CW_E_AMBIGUOUS for a bad name, CW_E_MISMATCH for a value of
 * the wrong count, size or type, CW_E_LIMIT for launch dimensions that the device cannot run, and
 * CW_E_UNSUPPORTED for a missing cw_feature or a kernel that uses texture references. */
CW_API cw_status cw_graph_add_kernel(cw_graph *graph, const cw_kernel_desc *desc,
                                     cw_node *out_node);
CW_API cw_status cw_graph_add_constant(cw_graph *graph, const cw_constant_desc *desc,
                                       cw_node *out_node);
CW_API cw_status cw_graph_add_copy(cw_graph *graph, const cw_copy_desc *desc, cw_node *out_node);
CW_API cw_status cw_graph_add_fill(cw_graph *graph, const cw_fill_desc *desc, cw_node *out_node);
CW_API cw_status cw_graph_add_host(cw_graph *graph, const cw_host_desc *desc, cw_node *out_node);
CW_API cw_status cw_graph_add_alloc(cw_graph *graph, const cw_alloc_desc *desc,
                                    cw_value *out_memory, cw_node *out_node);
CW_API cw_status cw_graph_add_free(cw_graph *graph, const cw_free_desc *desc, cw_node *out_node);
CW_API cw_status cw_graph_add_event_record(cw_graph *graph, const cw_event_record_desc *desc,
                                           cw_node *out_node);
CW_API cw_status cw_graph_add_event_wait(cw_graph *graph, const cw_event_wait_desc *desc,
                                         cw_node *out_node);
CW_API cw_status cw_graph_add_capture(cw_graph *graph, const cw_capture_desc *desc,
                                      cw_node *out_node);

/* ---- Subgraphs and conditional nodes ---------------------------------------------------------
 *
 * A subgraph, or the body of a conditional (if, switch or while) node, is another graph of the same
 * context. Adding the node copies that graph atomically, in its current state, so you may then
 * release it. The copy has its own graph buffers.
 *
 * `bind` binds inputs of the nested graph to values of the same type from the parent graph. Each
 * unbound input becomes an input of the parent, prefixed with the node's name if it has one:
 * "blur1.radius". The bodies of one node share inputs of the same name, which must then have the
 * same initial value.
 *
 * `after` and `enabled` apply to every node inside. A later node whose `after` names the containing
 * node follows all the nodes inside it. Its `after` cannot name a node inside a body.
 *
 * The device decides which bodies run, so a body cannot contain host, alloc, free or event nodes,
 * or use pageable host memory. Adding such a body fails with CW_E_INVALID.
 */

/* A subgraph's nodes are ordered individually, as if they had been added to the parent graph. */
typedef struct cw_subgraph_desc {
    size_t struct_size;
    const char *name;
    const cw_node *after;
    size_t after_count;
    cw_value enabled;
    const cw_binding *bind;
    size_t bind_count;
    cw_graph *graph; /* required */
} cw_subgraph_desc;

/* A condition is four bytes of memory that the device reads as a uint32_t when the node runs. Any
 * earlier node may write it. A condition can also be an integer or an integer input. */
typedef struct cw_if_desc {
    size_t struct_size;
    const char *name;
    const cw_node *after;
    size_t after_count;
    cw_value enabled;
    const cw_binding *bind;
    size_t bind_count;
    cw_value condition;  /* required */
    cw_graph *body;      /* required: runs if the condition is not 0 */
    cw_graph *else_body; /* runs if the condition is 0 */
} cw_if_desc;

typedef struct cw_switch_desc {
    size_t struct_size;
    const char *name;
    const cw_node *after;
    size_t after_count;
    cw_value enabled;
    const cw_binding *bind;
    size_t bind_count;
    cw_value condition;      /* required: the index of the body to run; past the last, none runs */
    cw_graph *const *bodies; /* required; a NULL among them does nothing */
    size_t body_count;
} cw_switch_desc;

/* A loop needs a `condition` in memory, `max_iterations`, or both. They are tested before each
 * iteration. */
typedef struct cw_while_desc {
    size_t struct_size;
    const char *name;
    const cw_node *after;
    size_t after_count;
    cw_value enabled;
    const cw_binding *bind;
    size_t bind_count;
    cw_value condition;      /* the loop ends when it is 0 */
    cw_graph *body;          /* required */
    cw_value max_iterations; /* an integer or an input */
    /* Memory for a uint32_t that counts the completed iterations: it is 0 during the first
     * iteration, and holds the total after the loop. The loop only writes it. It cannot be the
     * condition or a __constant__ variable. */
    cw_value passes;
} cw_while_desc;

/* Append a node and the nodes inside it. These functions fail with CW_E_NOT_FOUND or CW_E_MISMATCH
 * for a bad binding, and with CW_E_INVALID if they would add an input whose name the graph already
 * uses. They fail with CW_E_UNSUPPORTED for a missing cw_feature, or for a kernel that uses dynamic
 * parallelism in a conditional body. */
CW_API cw_status cw_graph_add_subgraph(cw_graph *graph, const cw_subgraph_desc *desc,
                                       cw_node *out_node);
CW_API cw_status cw_graph_add_if(cw_graph *graph, const cw_if_desc *desc, cw_node *out_node);
CW_API cw_status cw_graph_add_switch(cw_graph *graph, const cw_switch_desc *desc,
                                     cw_node *out_node);
CW_API cw_status cw_graph_add_while(cw_graph *graph, const cw_while_desc *desc, cw_node *out_node);

/* ---- Inspecting a graph ---------------------------------------------------------------------- */

typedef struct cw_graph_info {
    size_t struct_size;
    size_t node_count;
    size_t input_count;
} cw_graph_info;

typedef enum cw_node_kind {
    CW_NODE_KERNEL = 1,
    CW_NODE_CONSTANT = 2,
    CW_NODE_COPY = 3,
    CW_NODE_FILL = 4,
    CW_NODE_HOST = 5,
    CW_NODE_ALLOC = 6,
    CW_NODE_FREE = 7,
    CW_NODE_EVENT_RECORD = 8,
    CW_NODE_EVENT_WAIT = 9,
    CW_NODE_CAPTURE = 10,
    CW_NODE_SUBGRAPH = 11,
    CW_NODE_IF = 12,
    CW_NODE_SWITCH = 13,
    CW_NODE_WHILE = 14
} cw_node_kind;

typedef struct cw_node_info {
    size_t struct_size;
    const char *name;      /* as given; else the kernel's or the variable's; else "" */
    const char *kind_name; /* "kernel", "copy" and so on */
    uint32_t kind;         /* a cw_node_kind */
    cw_node parent;        /* the subgraph, if, switch or while node that holds it, or 0 */
    uint32_t body;         /* which of the parent's bodies, from 0 */
    uint32_t inner_count;  /* the nodes inside it, at any depth */
} cw_node_info;

typedef struct cw_input_info {
    size_t struct_size;
    const char *name;
    cw_value input; /* for cw_exec_set and cw_exec_get */
    cw_value initial;
    cw_node node; /* the subgraph, if, switch or while node that added it, or 0 */
    uint32_t reserved;
} cw_input_info;

/* Describe a graph, or one of its nodes or inputs. Inputs are numbered from 0, in the order
 * added. */
CW_API cw_status cw_graph_get_info(const cw_graph *graph, cw_graph_info *info);
CW_API cw_status cw_graph_get_node(const cw_graph *graph, cw_node node, cw_node_info *info);
CW_API cw_status cw_graph_get_input(const cw_graph *graph, size_t index, cw_input_info *info);

/* Finds the input with exactly this name, or fails with CW_E_NOT_FOUND. */
CW_API cw_status cw_graph_find_input(const cw_graph *graph, const char *name, cw_value *out);

/* One use of a memory input by a node. This layout is final. */
typedef struct cw_input_use {
    /* The type of the kernel parameter that receives the memory, as in cw_param_info. If a fill or
     * a copy writes a nonzero number of 4 or 8 bytes to it, a pointer to that type. Otherwise NULL.
     */
    const char *type;
    cw_node node;
    uint32_t access; /* cw_param_access bits */
} cw_input_use;

/* Lists the uses of a memory input, or of slices of it, in node order. A caller that knows the
 * element type of its memory, such as a language binding, can check it against these. `*count`
 * works as in cw_image_resolve. */
CW_API cw_status cw_graph_get_input_uses(const cw_graph *graph, cw_value input, cw_input_use *uses,
                                         size_t *count);

/* Lists the graph's edges for the inputs' initial values, sorted by `to` and then by `from`.
 * `*count` works as in cw_image_resolve, and with NULL arrays the function only counts. Edges that
 * other edges imply are omitted, even those from `after`, although a very dense graph keeps a few.
 * No edge leaves a conditional body, and a subgraph's edges are those of its nodes. */
CW_API cw_status cw_graph_get_edges(const cw_graph *graph, cw_node *from, cw_node *to,
                                    size_t *count);

/* Writes the nodes and edges to a Graphviz file, with the reason for each edge. The edges are those
 * of cw_graph_get_edges. Fails with CW_E_IO. */
CW_API cw_status cw_graph_write_dot(const cw_graph *graph, const char *path);

/* ---- Execs: instantiated graphs, ready to launch --------------------------------------------- */

/* Identifies one launch of one exec. A ticket is never 0. */
typedef uint64_t cw_ticket;

enum cw_exec_flag {
    /* Makes every launch a checked launch, which is slow and meant for debugging. cw_exec_launch
     * waits for every launch that uses a buffer of the context, and then runs the nodes one at a
     * time and waits for them. Meanwhile it blocks reloads, other checked launches and other calls
     * on the exec.
     *
     * The launch fails with CW_E_STRAY_WRITE if a node writes past either end of a buffer, or to
     * memory that it declared as cw_in or did not declare. It fails with CW_E_FAULT for a crash.
     * The message names the node and the memory. After any failure, the nodes may have run. If your
     * own CUDA work writes the same memory during the launch, the write is attributed to the node.
     *
     * If CW_CHECK=1 is in the environment when a context is created, this flag applies to the
     * context's execs and to cw_launch, and its buffers get CW_BUFFER_GUARDED unless they have
     * CW_BUFFER_IPC. */
    CW_EXEC_CHECKED = 1,
    /* Runs the nodes one after another, as a stream would, including those in subgraphs and bodies,
     * and without programmatic dependent launch. This is correct even for a kernel whose accesses
     * cannot be inferred, and is a quick test for a missing edge. If CW_IN_ORDER=1 is in the
     * environment when a context is created, all of its execs get this flag. */
    CW_EXEC_IN_ORDER = 2,
    /* You promise that, before you release the exec, you will destroy every CUgraph that captured
     * one of its launches, and wait for that graph's replays. The exec then keeps what those graphs
     * need alive until it is released. This saves the cost of a CUDA user object in each replay. */
    CW_EXEC_OUTLIVES_CAPTURES = 4,
    /* Kernel fusion: merges kernels if their PTX and arguments prove that the result stays the
     * same, bit for bit. cw_graph_instantiate and cw_module_reload compile the fused kernels; a
     * launch never compiles. While the inputs have values for which the proof does not hold, the
     * nodes run unfused. A checked exec is not fused. cw_graph_get_schedule shows what was fused.
     *
     * A graph buffer that only passes values from one fused node to another may never be written.
     * Its contents are then undefined after a reload, and a launch fails with CW_E_UNSUPPORTED if
     * an input has since been set to that buffer.
     *
     * If CW_FUSE=1 is in the environment when a context is created, all of its execs get this
     * flag. */
    CW_EXEC_FUSE = 8
};

typedef struct cw_exec_desc {
    size_t struct_size;
    uint32_t flags; /* cw_exec_flag bits */
    uint32_t reserved;
} cw_exec_desc;

/* Looks for mistakes in the graph, as a launch would with the inputs' initial values and the
 * constants' current values. It needs the kernels' PTX, but no GPU. `desc` is the descriptor that
 * the graph will be instantiated with. Nodes that are disabled, or that use an input that is
 * cw_unset, are skipped.
 *
 * Findings go to the context's log. In a strict context, the first definite mistake instead makes
 * the call fail with CW_E_MISMATCH, provided that its node is certain to run and has usable PTX
 * (see cw_kernel_desc). These are the definite mistakes:
 *
 *     a thread is certain to go outside a buffer, an array, an allocation or a variable
 *     a thread is certain to write memory that was declared as cw_in
 *     a thread is certain to read or write through a null pointer
 *     a thread is certain to need more `shared_bytes`, or CW_KERNEL_COOPERATIVE
 *     a nonzero signed integer is passed for a float, or a nonzero float for an integer
 *
 * A correct program might do any of the following, so these are only ever warnings:
 *
 *     going outside a slice, a cw_device, or a buffer whose address was passed as bytes
 *     declaring cw_out on memory that is only read
 *     writing to cw_in memory, if the write depends on the contents of memory
 *     passing a small unsigned integer for a float
 *     passing a cw_f64 for a parameter that may be an integer or a pointer
 *     reading a constant that nothing has written
 *     launching while a texture or surface input has no object
 *     having an input that no node uses
 *
 * A context that is strict or has a log also makes these checks automatically, and logs each
 * finding once. cw_graph_instantiate makes those whose outcome no input or constant can change, and
 * cw_exec_launch and cw_launch make the rest. A graph with no findings may still be wrong.
 */
CW_API cw_status cw_graph_check(const cw_graph *graph, const cw_exec_desc *desc);

/* Creates an exec from the nodes added so far, with the inputs' initial values. Afterwards you can
 * add to the graph, instantiate it again or release it; its inputs stay valid for the exec.
 *
 * This function makes the checks that need the device, which fail as those of cw_graph_add_* do,
 * and looks for the mistakes listed at cw_graph_check. A capture node that fails gives
 * CW_E_CAPTURE. In a planning-only context, the function does everything that cw_graph_check does,
 * and then fails with CW_E_NO_DEVICE. */
CW_API cw_status cw_graph_instantiate(cw_graph *graph, const cw_exec_desc *desc, cw_exec **out);

/* Releasing the last reference waits for the exec's launches. */
CW_API cw_status cw_exec_release(cw_exec *exec);
CW_API cw_exec *cw_exec_retain(cw_exec *exec);

/* Returns the graph that the exec was instantiated from, including later additions, so that you can
 * list and find inputs. The pointer is valid as long as the exec. */
CW_API const cw_graph *cw_exec_graph(const cw_exec *exec);

/* Sets an input for all later launches. Fails with CW_E_MISMATCH if the value has a different type.
 * Conditions that involve several inputs, such as a copy's sizes, are checked at launch. Threads
 * that share an exec share its values: see cw_exec_set_and_launch. */
CW_API cw_status cw_exec_set(cw_exec *exec, cw_value input, cw_value value);

/* A new value for an input. This layout is final.
 *
 * To have the value's memory freed when the exec has finished with it, set `destroy`. The library
 * calls destroy(user) exactly once for each assignment, when all of the following are true:
 *
 *     the input has been given a different value, `destroy` or `user`, or the exec is released
 *     the launches that were made while the assignment was in effect have finished
 *     every CUgraph that captured one of those launches has been destroyed
 *
 * The library tests for this when you wait, poll or launch. Launches put the test off until more
 * than 16 replaced values, or more than 1 MiB of them, have accumulated. If replaced values hold
 * more than a sixteenth of the device's memory, a launch waits for earlier launches to free some.
 *
 * Unlike every other `destroy`, this one is called even if the call that it was passed to fails. A
 * launch that fails may have run, so you could not tell whether to free the memory yourself. If the
 * assignment did not take effect, `destroy` is called before the failing call returns.
 *
 * If the input already has the same value, `destroy` and `user`, the earlier assignment stays in
 * effect and `destroy` is called at once for the new one. You can therefore take a reference for
 * each assignment, and drop it in `destroy`. Setting the same value again with no `destroy` also
 * leaves the earlier assignment in effect.
 */
typedef struct cw_assignment {
    cw_value input;
    cw_value value;
    void *user;
    void (*destroy)(void *user); /* may be NULL */
} cw_assignment;

/* Sets several inputs atomically, each as cw_exec_set does. */
CW_API cw_status cw_exec_set_all(cw_exec *exec, const cw_assignment *assignments, size_t count);

/* Gives an input's current value. Any bytes, buffer or symbol in `*out` belong to the exec, and are
 * valid until the input is set again. */
CW_API cw_status cw_exec_get(const cw_exec *exec, cw_value input, cw_value *out);

/* Queues one run of the graph. The run uses the values that the inputs have during this call,
 * however late it starts. Launches of the same exec run one after another, even on different
 * streams, and so do launches that would race on a module's variables. The call may block if the
 * stream has a long backlog. `stream` and `out_ticket` may be NULL.
 *
 * It fails as cw_graph_instantiate does if new values are not valid for their nodes, and with
 * CW_E_INVALID if an input is still cw_unset(). In a strict context, it queues nothing and fails
 * with CW_E_MISMATCH if the values lead to a definite mistake: see cw_graph_check.
 *
 * If the driver rejects the launch, constants are restored to their old values. A constant may keep
 * its new value if only the device knew the old one, because a node in the middle of a graph had
 * written it.
 *
 * With CW_EXEC_CHECKED, the call waits for the run and can fail in more ways. For a stream that is
 * being captured, see "Launching during stream capture". */
CW_API cw_status cw_exec_launch(cw_exec *exec, cw_stream *stream, cw_ticket *out_ticket);

/* Does cw_exec_set_all and cw_exec_launch atomically, so that no other thread can change the inputs
 * in between. The values remain set for later launches. If the call fails without queuing anything,
 * the inputs keep their old values. */
CW_API cw_status cw_exec_set_and_launch(cw_exec *exec, const cw_assignment *assignments,
                                        size_t count, cw_stream *stream, cw_ticket *out_ticket);

/* Blocks until a launch, and the exec's earlier launches, have finished. Ticket 0 means all
 * launches so far. A crash in device code is usually reported here, as CW_E_FAULT. Waiting flushes
 * the output of device printf. The thread sleeps while it waits if the CUcontext had
 * CU_CTX_SCHED_BLOCKING_SYNC before the stream was first used.
 *
 * A fault in a module with CW_MODULE_CONTAIN_FAULTS is reported as CW_E_CONTAINED_FAULT. With a
 * ticket, you get the status of exactly that launch, however often you ask. With ticket 0, the
 * message describes the earliest fault that no call has reported yet and counts the others,
 * including those of finished replays of a captured launch. All of them then count as reported.
 *
 * An exec remembers at least its latest 4,096 faults. If the answer depends on a fault that it has
 * discarded, the call fails with CW_E_LIMIT. A checked, profiled or timed launch reports its own
 * fault, and cw_job_verify reports faults as ticket 0 does. Releasing an exec logs a fault that was
 * never reported. */
CW_API cw_status cw_exec_wait(cw_exec *exec, cw_ticket ticket);

/* Tests, without blocking, whether the launches that cw_exec_wait would wait for have finished. It
 * reports faults in the same way, and sets `*out_done` even if it returns CW_E_CONTAINED_FAULT. */
CW_API cw_status cw_exec_poll(cw_exec *exec, cw_ticket ticket, bool *out_done);

typedef enum cw_fault_kind {
    CW_FAULT_OUT_OF_BOUNDS = 1, /* includes null and wild pointers */
    CW_FAULT_READ_ONLY = 2,     /* a write to cw_in memory, or to a constant */
    CW_FAULT_MISALIGNED = 3,
    CW_FAULT_TRAP = 4,
    CW_FAULT_ASSERT = 5,
    CW_FAULT_STACK = 6, /* calls were nested too deep */
    CW_FAULT_TIME_LIMIT = 7,
    CW_FAULT_CONTROL_FLOW = 8 /* a bad function pointer, for example */
} cw_fault_kind;

typedef struct cw_fault_info {
    size_t struct_size;
    const cw_module *module; /* the kernel's module, for comparison only; it is not retained */
    int64_t offset;          /* of a bad access, in bytes, from the memory that the message names */
    uint32_t kind;           /* a cw_fault_kind */
    cw_node node;            /* numbered as in messages; the first, if several nodes faulted */
    uint32_t block[3];
    uint32_t thread[3];
    uint32_t line; /* in the source, or 0 if the module has no line information */
    uint32_t reserved;
} cw_fault_info;

/* Describes the fault that caused this thread's latest CW_E_CONTAINED_FAULT, which is the fault in
 * that call's message. Fails with CW_E_NOT_FOUND if there has been none. */
CW_API cw_status cw_last_fault(cw_fault_info *info);

/* Writes a Graphviz file as cw_graph_write_dot does, but for the inputs' current values. */
CW_API cw_status cw_exec_write_dot(const cw_exec *exec, const char *path);

/* Launches one kernel without a graph. The launch is checked and ordered as a node would be. The
 * descriptor cannot have `after`, or any value that a graph created. `stream` may be NULL.
 *
 * A kernel from a module with CW_MODULE_CONTAIN_FAULTS runs as a graph, which is slower. The call
 * then waits for the kernel, and may return CW_E_CONTAINED_FAULT. During stream capture, launching
 * such a kernel fails with CW_E_UNSUPPORTED. */
CW_API cw_status cw_launch(const cw_kernel_desc *desc, cw_stream *stream);

/* ---- Launching during stream capture ---------------------------------------------------------
 *
 * On a stream that is being captured, cw_exec_launch and cw_launch run nothing. They add their
 * nodes to the capture, with the values that are set at the time of the call. Later work on the
 * stream depends on those nodes.
 *
 * The captured CUgraph, its clones and its CUgraphExecs keep alive the code, variables, buffers,
 * arrays, textures and callbacks that the launch uses, even after a release, a reload or an array's
 * growth. A buffer is kept only if a node names it or its address is recognised. If a kernel
 * reaches a buffer as unidentified memory, list the buffer in that kernel's `uses`.
 *
 * Shortly after the CUgraph, its clones and its CUgraphExecs are all destroyed, what they kept is
 * freed by the next of these calls: cw_context_wait, a captured launch, creating a buffer or an
 * exec, or releasing a buffer, an exec, a module or a context, even a NULL one. A borrowed
 * CUcontext must stay valid until then; the `destroy` callback of its cw_context tells you when
 * that is. The library's own code stays loaded, even after dlclose.
 *
 * The library does not see replays of the CUgraph, so no ticket or wait covers them. You must order
 * them against the exec's other launches, and against reads and writes of the same memory and
 * variables.
 *
 * A checked, profiled or timed launch cannot be captured, and fails with CW_E_UNSUPPORTED. A failed
 * call leaves the capture as it was, unless the driver rejects a node or memory runs out while
 * nodes are being added. CUDA cannot remove nodes from a capture, so the capture is then
 * invalidated, and the message says so.
 */

/* ---- Schedules: the steps of a launch --------------------------------------------------------
 *
 * A schedule lists the steps that a graph's nodes become. Each step is one node of the CUgraph, or
 * a constant that is written before the CUgraph runs. A schedule never changes, and holds no
 * references to other objects.
 */

/* Creates the schedule for the inputs' initial values. `desc` is the descriptor that the graph will
 * be instantiated with. This function needs no GPU and compiles nothing. It fails as a launch would
 * if the values are not valid for their nodes. */
CW_API cw_status cw_graph_get_schedule(const cw_graph *graph, const cw_exec_desc *desc,
                                       cw_schedule **out);

/* Creates the schedule for the inputs' current values, without any fusion that the compiler or the
 * device rejected. It fails as a launch would if the values are not valid for their nodes. */
CW_API cw_status cw_exec_get_schedule(cw_exec *exec, cw_schedule **out);
CW_API cw_status cw_schedule_release(cw_schedule *schedule);
CW_API cw_schedule *cw_schedule_retain(cw_schedule *schedule);

typedef struct cw_schedule_info {
    size_t struct_size;
    size_t step_count;
    size_t fused_count; /* the number of steps that are fused kernels */
} cw_schedule_info;

/* The strings and arrays are valid as long as the schedule. */
typedef struct cw_step_info {
    size_t struct_size;
    const char *kind_name; /* such as "kernel", "fused kernel", "copy" or "hoisted constant" */
    const char *name;      /* the node's name; for a fused kernel, the names joined by " + " */
    const cw_node *nodes;  /* the nodes that it runs, ascending; none if it only joins steps */
    size_t node_count;
    const size_t *after; /* the steps that it depends on */
    size_t after_count;
    const char *ptx; /* of a fused kernel; otherwise NULL */

    /* With CW_EXEC_FUSE, sentences that explain how the step's nodes were fused, and why it was not
     * fused with a step that it depends on. It may be "". */
    const char *explanation;

    uint32_t grid[3]; /* `grid` and `block` are zeros unless the step is a kernel */
    uint32_t block[3];
    cw_node conditional; /* the conditional node whose body contains the step, or 0 */
    uint32_t enabled;    /* 0 if it is disabled, has nothing to do, or uses a cw_unset input */
} cw_step_info;

/* Describe a schedule, or one of its steps. Steps are numbered from 0, and each has a higher number
 * than the steps that it depends on. */
CW_API cw_status cw_schedule_get_info(const cw_schedule *schedule, cw_schedule_info *info);
CW_API cw_status cw_schedule_get_step(const cw_schedule *schedule, size_t index,
                                      cw_step_info *info);

/* Writes the steps and their explanations to a Graphviz file. Fails with CW_E_IO. */
CW_API cw_status cw_schedule_write_dot(const cw_schedule *schedule, const char *path);

/* ---- Profiles: where a launch spent its time ------------------------------------------------- */

/* Launches the exec once, reading the device's clock before and after each node, and waits for it.
 * Meanwhile it blocks reloads, checked and profiled launches, and other calls on the exec. The
 * launch has the usual edges, but does not use programmatic dependent launch and is not checked.
 * This launch and the next one each build a CUgraph. `stream` may be NULL. The call fails as
 * cw_exec_launch does, and the nodes may have run even if it fails. */
CW_API cw_status cw_exec_profile(cw_exec *exec, cw_stream *stream, cw_profile **out);
CW_API cw_status cw_profile_release(cw_profile *profile);
CW_API cw_profile *cw_profile_retain(cw_profile *profile);

typedef struct cw_profile_info {
    size_t struct_size;
    size_t span_count;
    size_t lost_count; /* spans of nodes in loops that were dropped because the profile was full */
    double seconds;    /* from the first start to the last end */
} cw_profile_info;

/* A span is one run of one node. Reading the clock adds about a microsecond to each span. Disabled
 * nodes, subgraphs, alloc nodes and free nodes have no span. Nor does a constant node that is
 * uploaded before the graph starts, which may happen if it depends on no other node.
 *
 * The nodes of a fused kernel share one span. Its `kind_name` is "fused kernel", and its `name` is
 * as in cw_step_info. Its `node` is the while node that the kernel replaces, if there is one, and
 * otherwise the last of the fused nodes. */
typedef struct cw_span_info {
    size_t struct_size;
    const char *name; /* as in cw_node_info */
    const char *kind_name;
    double start; /* in seconds, from the start of the first span */
    double end;
    cw_node node;
    uint32_t reserved;
} cw_span_info;

/* Describe a profile, or one of its spans. Spans are numbered from 0, in order of start time. */
CW_API cw_status cw_profile_get_info(const cw_profile *profile, cw_profile_info *info);
CW_API cw_status cw_profile_get_span(const cw_profile *profile, size_t index, cw_span_info *info);

/* Writes a JSON trace that Perfetto opens. Fails with CW_E_IO, and with CW_E_UNSUPPORTED in a
 * library that was built without Jansson. */
CW_API cw_status cw_profile_write_trace(const cw_profile *profile, const char *path);

/* ---- Timing: how long a whole launch takes on the device ------------------------------------- */

enum cw_time_flag {
    /* Flush the L2 cache first, by reading twice its size. The context keeps that much memory
     * allocated. */
    CW_TIME_COLD = 1
};

typedef struct cw_time_desc {
    size_t struct_size;
    uint32_t flags; /* cw_time_flag bits */
    uint32_t reserved;
} cw_time_desc;

/* Launches the exec once between two readings of the device's clock, and waits for it. The result
 * is the time between the readings, minus the time between two readings with nothing to run, and is
 * never negative. The launch has its usual edges, fused kernels and programmatic dependent launch,
 * and is not checked.
 *
 * The first call builds a second CUgraph, which the exec keeps. A context runs only one checked,
 * profiled or timed launch at a time. `stream` may be NULL. The call fails as cw_exec_launch does,
 * and the nodes may have run even if it fails. */
CW_API cw_status cw_exec_time(cw_exec *exec, cw_stream *stream, const cw_time_desc *desc,
                              double *out_seconds);

/* Measures the current SM clock frequency. It runs one thread for about 50 microseconds on a
 * separate stream, and waits for it. It also waits for any checked, profiled or timed launch that
 * another thread is making. */
CW_API cw_status cw_context_measure_clock(cw_context *context, double *out_hertz);

/* ---- Jobs: a graph with its code, its data and its expected result, as a file -----------------
 *
 * docs/jobs.md describes the format. Loading a job makes the ordinary calls of this API, so it
 * fails as they do, and also with CW_E_BAD_JOB. A message starts with the file and the position in
 * it, such as nodes[2].args[1]. In a library that was built without Jansson, loading and saving
 * fail with CW_E_UNSUPPORTED.
 */

/* An object or a function that a job file names and the program provides. Set exactly one of
 * `module`, `buffer`, `event`, `host` and `capture`. A provided module or buffer replaces the one
 * that the file declares, and a provided buffer keeps its contents. */
typedef struct cw_provided_desc {
    size_t struct_size;
    const char *name; /* required */
    cw_module *module;
    cw_buffer *buffer;
    cw_event *event;
    void (*host)(void *user, const cw_value *args);
    int (*capture)(void *user, struct CUstream_st *stream, const cw_value *args);
    void *user;
    void (*destroy)(void *user); /* called once, when the job and its nodes are all released */
} cw_provided_desc;

enum cw_job_flag {
    /* Read only `params`, `bench` and the names of the functions. The job then has no modules, no
     * buffers and an empty graph. */
    CW_JOB_DESCRIBE_ONLY = 1,
    /* Give CW_MODULE_CONTAIN_FAULTS to every module that the job loads. */
    CW_JOB_CONTAIN_FAULTS = 2
};

typedef struct cw_job_desc {
    size_t struct_size;
    /* The base of the file's relative paths. Default: the directory that contains the file, or the
     * working directory for a job in memory. */
    const char *directory;
    /* Overrides of the form NAME=VALUE, such as "n=4Mi". Each replaces a param, an input's initial
     * value, a module's path or a buffer's data. A path in an override is relative to the working
     * directory, unless it is one of the values in the file's own sweep. */
    const char *const *set;
    size_t set_count;
    const cw_provided_desc *const *provided; /* a planning-only context needs no functions */
    size_t provided_count;
    const char *name; /* for messages; default: the path */
    /* A job to compare this one with. It must belong to the same context, and have just been
     * launched. The two jobs share the buffers that have the same name, type and data, and those
     * that the baseline writes are reset to their initial contents. If the file has no `expect`,
     * this job is expected to reproduce the buffers that the baseline wrote. */
    cw_job *baseline;
    double atol; /* if nonzero, `atol` and `rtol` each override that of every expectation */
    double rtol;
    uint32_t flags; /* cw_job_flag bits */
    uint32_t reserved;
} cw_job_desc;

/* Load a job from a file or from JSON text. These functions load the modules, fill the buffers, run
 * `setup` and build the graph. A planning-only context reads only the headers of data files, and
 * runs nothing. */
CW_API cw_status cw_job_load_file(cw_context *context, const char *path, const cw_job_desc *desc,
                                  cw_job **out);
CW_API cw_status cw_job_load_memory(cw_context *context, const char *text, size_t size,
                                    const cw_job_desc *desc, cw_job **out);
CW_API cw_status cw_job_release(cw_job *job);
CW_API cw_job *cw_job_retain(cw_job *job);

/* Returns the job's graph, which is valid as long as the job. You can instantiate it, nest it in
 * another graph, or add to it. */
CW_API cw_graph *cw_job_graph(cw_job *job);

/* Find the buffer or the module with exactly this name, or fail with CW_E_NOT_FOUND. Release the
 * result when you have finished with it. */
CW_API cw_status cw_job_find_buffer(cw_job *job, const char *name, cw_buffer **out);
CW_API cw_status cw_job_find_module(cw_job *job, const char *name, cw_module **out);

typedef struct cw_job_info {
    size_t struct_size;
    const char *const *sweep; /* from `bench`, each as NAME=VALUE,VALUE... */
    size_t sweep_count;
    const char *const *host_functions; /* the functions that host nodes name, each listed once */
    size_t host_function_count;
    const char *const *capture_functions; /* the same for capture nodes */
    size_t capture_function_count;
    size_t expectation_count;
    double bytes; /* `bytes` and `flops` come from `bench`, or are 0 */
    double flops;
    uint32_t skipped; /* 1 if the params do not satisfy the `where` condition of `bench` */
    uint32_t reserved;
} cw_job_info;

/* Describes the job. */
CW_API cw_status cw_job_get_info(const cw_job *job, cw_job_info *info);

/* Queues copies that restore each buffer that the nodes both read and write to its contents just
 * after `setup`. `stream` may be NULL. */
CW_API cw_status cw_job_reset(cw_job *job, cw_stream *stream);

/* Waits for the launches that use the job's buffers, and tests the `expect` list. Fails with
 * CW_E_WRONG_RESULT; the message has a line for each failed expectation, which names its worst
 * item. If any exec of the job's own graph has a contained fault, that is reported first, as by
 * cw_exec_wait with ticket 0. */
CW_API cw_status cw_job_verify(cw_job *job);

/* Formats the items of a buffer as text. `name` is a buffer's name, or a slice such as "y[0:8]".
 * `size` is the capacity of `out`, and must be at least 128. If the items do not fit, those in the
 * middle are omitted. The call waits as cw_buffer_read does. */
CW_API cw_status cw_job_format_buffer(cw_job *job, const char *name, char *out, size_t size);

/* Writes a buffer, or a slice such as "y[0:8]", to a file: in NumPy's format if `path` ends in
 * ".npy", and otherwise as raw bytes. The call waits as cw_buffer_read does. If it fails, an
 * existing file is left unchanged. */
CW_API cw_status cw_job_save_buffer(cw_job *job, const char *name, const char *path);

/* Saves the graph as a job file, with the inputs' initial values, and writes the current contents
 * of its memory to the directory PATH.data. The call waits as cw_buffer_read does, and reads every
 * cw_device and cw_host range that it saves. A planning-only context saves zeros.
 *
 * In the saved job, variables keep the bytes that were written by name (see cw_module_reload), and
 * graph buffers start as zeros. A module is saved as its paths. When the job is loaded, you must
 * provide each module that came from memory or images, and each callback, under its node's name.
 *
 * It fails with CW_E_IO, and with CW_E_UNSUPPORTED for anything that a job file cannot hold: a
 * derived value, a callback whose node has no name, your own texture or surface object, or an
 * address that is passed as a number or in cw_bytes. After a failure, an earlier save to the same
 * path is left unchanged. */
CW_API cw_status cw_graph_save(const cw_graph *graph, const char *path);

/* Saves as cw_graph_save does, but with the inputs' current values. It also waits for the exec's
 * launches. */
CW_API cw_status cw_exec_save(const cw_exec *exec, const char *path);

#ifdef __cplusplus
}
#endif

#endif
