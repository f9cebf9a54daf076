/* cuwright: load prebuilt CUDA code, find its constants and kernels by name, and run it as graphs.
 *
 * These rules hold for every function and are not repeated.
 *
 * Errors       A function returns CW_OK or the kind of failure, and cw_last_error() names the
 *              cause. Nothing prints, aborts or exits. A failed call changes nothing. It leaves
 *              NULL where it would have put a new object, and its other outputs as they were.
 *              CW_E_FAULT, CW_EXEC_CHECKED, the calls that launch an exec and the calls that take a
 *              `*count` state the exceptions. Any call may fail with CW_E_NO_MEMORY or CW_E_LIMIT,
 *              and with CW_E_INVALID for a NULL, an index or a field that it cannot take. One that
 *              uses the GPU may also fail with CW_E_DRIVER, CW_E_FAULT or CW_E_FORKED. Functions
 *              that return no status cannot fail, and give 0 or NULL for a NULL object.
 * Ownership    An object that a call puts in `out` is yours, and so is what a cw_*_retain returns,
 *              which is its argument. Release each once, in any order: an object keeps alive what
 *              it uses. Releasing NULL does nothing, and a release fails only in a node's callback.
 *              Dropping the last reference to an exec, a module or a buffer waits for the launches
 *              that need it, and the driver may wait for the rest of the device's work too.
 *              Descriptors, names, values and bytes are copied by the call that takes them. Strings
 *              and arrays that a call returns live as long as the object that they came from.
 *              Objects that are used together must belong to one context, except for an event that
 *              is waited for.
 * Descriptors  A *_desc or *_info struct starts with its own size, which the caller sets, and zero
 *              is the default of every other field. A descriptor with no required field may be
 *              NULL.
 * Threads      Any function may be called from any thread, also on an object that other threads are
 *              using, and leaves that thread's CUDA context as it found it.
 * Callbacks    They must return: no exception or longjmp may leave them. Their `args` are NULL, or
 *              are followed by a value of kind CW_VALUE_NONE. In the callback of a host node, a
 *              capture node or a derived value, every function that returns a status fails with
 *              CW_E_IN_CALLBACK, including the releases. A `destroy` runs once, in the call that
 *              drops the last reference, and may call cuwright. It does not run if the call that it
 *              was given to fails.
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

/* Conveniences for C. Other languages fill in the structs.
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
 * A program written for one version builds and runs with every later one of that major number.
 * Later ones may add functions, values of any enum, and fields at the end of a *_desc or *_info. An
 * older library refuses a field or a flag that it does not know with CW_E_UNSUPPORTED, and gives
 * zeros for the fields of an info that it does not know. Names that end in _ are private.
 */

#define CW_VERSION_MAJOR 1
#define CW_VERSION_MINOR 1
#define CW_VERSION_PATCH 0
#define CW_MAKE_VERSION(major, minor, patch) (1000000U * (major) + 1000U * (minor) + (patch))
#define CW_VERSION CW_MAKE_VERSION(CW_VERSION_MAJOR, CW_VERSION_MINOR, CW_VERSION_PATCH)

/* The CW_VERSION of the library that is running, which may be newer than this header. */
CW_API uint32_t cw_version(void);

/* ---- Errors ---------------------------------------------------------------------------------- */

typedef enum cw_status {
    CW_OK = 0,
    CW_E_INVALID = 1,       /* an argument breaks a rule stated here */
    CW_E_NO_MEMORY = 2,     /* on the host or on the device */
    CW_E_IO = 3,            /* a file cannot be read or written */
    CW_E_BAD_IMAGE = 4,     /* the bytes are damaged, or are not device code */
    CW_E_NO_TARGET = 5,     /* the image has no code that this device and driver can run */
    CW_E_COMPILE = 6,       /* PTX does not compile, or units do not link */
    CW_E_NOT_FOUND = 7,     /* nothing has this name; the message lists the nearest */
    CW_E_AMBIGUOUS = 8,     /* the name has several matches; the message lists them */
    CW_E_MISMATCH = 9,      /* a value has the wrong count, size or type for its place */
    CW_E_LIMIT = 10,        /* past a limit of the library or of the device */
    CW_E_UNSUPPORTED = 11,  /* needs a newer library or driver, or another device */
    CW_E_NO_DEVICE = 12,    /* no driver, no GPU, or a context that only plans */
    CW_E_DRIVER = 13,       /* the driver refused for another reason */
    CW_E_FAULT = 14,        /* device code crashed: CUDA is lost to the process, results with it */
    CW_E_IN_CALLBACK = 15,  /* called from the callback of a node or a derived value */
    CW_E_FORKED = 16,       /* called in the child of a process that had used the GPU */
    CW_E_CAPTURE = 17,      /* a capture node's callback failed, or a capture was invalidated */
    CW_E_STRAY_WRITE = 18,  /* a checked launch ran, and a node wrote where it should not */
    CW_E_BAD_JOB = 19,      /* a job file, or a data file that it names, breaks the format */
    CW_E_WRONG_RESULT = 20, /* a job's buffers are not as its file expects */
    CW_E_CONTAINED_FAULT = 21,  /* a kernel made a mistake and was stopped; CUDA is still usable */
    CW_STATUS_MAX_ = 0x7fffffff /* not a status: it keeps room for later ones */
} cw_status;

/* The message of this thread's latest failure, or "". It is UTF-8, may have several lines, and
 * lasts until the thread's next call that returns a status, other than a release. */
CW_API const char *cw_last_error(void);

/* The name of a status, such as "CW_E_NOT_FOUND". */
CW_API const char *cw_status_name(cw_status status);

/* ---- Images: what a file holds. No GPU is needed. --------------------------------------------
 *
 * An image is PTX, a cubin, a fatbin, or a host executable, library, object or archive that embeds
 * fatbins. It has units: pieces of device code compiled separately, one for each .cu file. A unit
 * has targets: the same code built for different GPUs. An image never changes once open.
 */

enum cw_image_flag {
    /* Read no target but those described, and keep no code. A large library opens sooner and in far
     * less memory. Loading the image into a module, or analysing a kernel, is CW_E_INVALID. */
    CW_IMAGE_DESCRIBE_ONLY = 1
};

typedef struct cw_image_desc {
    size_t struct_size;
    const char *name; /* for messages and `name@file` selectors; default: the path */
    /* Describe the target of each unit that a GPU of this compute capability would run, such as 90.
     * Default: the newest. A module chooses for its own device, whatever is given here. */
    uint32_t sm;
    uint32_t flags; /* cw_image_flag bits */
} cw_image_desc;

/* Both read an image, and keep nothing of the file or the memory. They fail with CW_E_IO,
 * CW_E_BAD_IMAGE or CW_E_LIMIT, and with CW_E_NO_TARGET if no unit is compatible with `.sm`. */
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
    size_t target; /* the one described; target_count if none is used, and then the unit is empty */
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

/* A kernel parameter's place among the parameter bytes. This layout is final. */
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
    /* The variable starts as these `initial_size` bytes and then zeros. */
    const void *initial;
    size_t initial_size;
    uint32_t space;     /* a cw_space */
    uint32_t relocated; /* 1 if loading puts addresses into the initial value */
} cw_variable_info;

/* Each fills `info`. Indices start at 0, and run up to the counts in the image's or unit's info. */
CW_API cw_status cw_image_get_info(const cw_image *image, cw_image_info *info);
CW_API cw_status cw_image_get_unit(const cw_image *image, size_t unit, cw_unit_info *info);
CW_API cw_status cw_image_get_target(const cw_image *image, size_t unit, size_t index,
                                     cw_target_info *info);
CW_API cw_status cw_image_get_kernel(const cw_image *image, size_t unit, size_t index,
                                     cw_kernel_info *info);
CW_API cw_status cw_image_get_variable(const cw_image *image, size_t unit, size_t index,
                                       cw_variable_info *info);

/* How a kernel reaches memory that cannot be traced to a parameter or a variable. Unless its node
 * has `.uses`, such a kernel is ordered against its whole graph. */
typedef enum cw_unidentified {
    CW_UNIDENTIFIED_NONE = 0,
    CW_UNIDENTIFIED_LOADED_POINTER = 1,   /* from memory, or from malloc */
    CW_UNIDENTIFIED_COMPUTED_ADDRESS = 2, /* from a literal, or in a way that cannot be followed */
    CW_UNIDENTIFIED_TEXTURE = 3,
    CW_UNIDENTIFIED_SURFACE = 4,
    CW_UNIDENTIFIED_TENSOR_MAP = 5,
    CW_UNIDENTIFIED_DEVICE_RUNTIME = 6 /* it may launch other kernels */
} cw_unidentified;

/* What a kernel's PTX says about it, whatever it is launched with. */
typedef struct cw_analysis_info {
    size_t struct_size;
    const char *ptx; /* the target that was read, such as "compute_90"; NULL if there is none */
    /* NULL if the analysis covers all that the kernel does. Otherwise it is a clause that says why
     * not, such as "it has no PTX". */
    const char *incomplete;
    const char *unidentified_reason; /* `unidentified` as such a clause, or NULL */
    uint32_t unidentified;           /* a cw_unidentified: the first that was found */
    /* 1 if the PTX is the target described, or has its virtual architecture. Other PTX may add
     * edges to a graph, but never removes one. */
    uint32_t usable;
    /* 1 if all that is `unidentified` is behind textures, surfaces and tensor maps in parameters.
     * A node identifies it by giving those as such values: see cw_graph_add_texture. */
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

/* What a kernel may do through a pointer, or through any of the pointers in a struct. With no bit
 * set, it reaches no memory through the parameter. */
enum cw_param_access {
    CW_PARAM_READ = 1,
    CW_PARAM_WRITTEN = 2,
    /* It may do more than the other bits say: the analysis is incomplete, or the kernel stores the
     * pointer or reaches unidentified memory. */
    CW_PARAM_ACCESS_UNKNOWN = 4
};

typedef struct cw_param_info {
    size_t struct_size;
    const char *type; /* "float const*", or NULL if the symbol does not say, as for extern "C" */
    uint32_t kind;    /* a cw_param_kind, from that type or else from the PTX */
    uint32_t access;  /* cw_param_access bits */
    size_t size;
} cw_param_info;

/* The first of these calls for a kernel analyses it, and may unpack its unit's PTX. PTX that is
 * missing or damaged is not an error. */
CW_API cw_status cw_image_get_analysis(const cw_image *image, size_t unit, size_t kernel,
                                       cw_analysis_info *info);
CW_API cw_status cw_image_get_param(const cw_image *image, size_t unit, size_t kernel, size_t index,
                                    cw_param_info *info);

/* ---- Names -----------------------------------------------------------------------------------
 *
 * Kernels and variables are found by the names in their source: "ns::gain", "blur<float, 3>",
 * "scale(float*, int)". Raw symbols work too.
 *
 * 1. An exact spelling wins. Otherwise names are compared as C++: spacing, the place of `const`,
 *    literal suffixes and the <stdint.h> typedefs make no difference.
 * 2. A full match wins, and "::gain" asks for nothing else. Failing that, "gain" and "fx::gain"
 *    find fx::v1::gain if it is the only one.
 * 3. Several matches are CW_E_AMBIGUOUS, and none is CW_E_NOT_FOUND.
 * 4. A variable defined in a header has a copy in each unit, so plain "dt" is CW_E_AMBIGUOUS.
 *    "dt@*" means every copy, and "dt@2" or "dt@solver.fatbin" the copy in one unit. Units are
 *    numbered from 0, across the images in the order given. Where a device link has put several
 *    copies into one unit, "dt@heat.cu" or "dt@2.1" picks one.
 * 5. If nothing matches so far, Rust names are understood, `_` stands for one argument, and `...`
 *    for any number. Then come CUDA's typedefs such as `half`, and last "blur" for "blur<...>".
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

/* Finds each copy of the kernel or variable that `name` would mean in a module of these images.
 * On entry `*count` is the capacity of `matches`. On return it is the number of matches, even if
 * too small a capacity makes the call fail with CW_E_INVALID. With NULL `matches` it only
 * counts. */
CW_API cw_status cw_image_resolve(cw_image *const *images, size_t image_count, const char *name,
                                  cw_match *matches, size_t *count);

/* Shortens a name or a signature to `width` bytes, as messages do, in a form that lookups accept:
 * "gemm<Shape<_, _, 8>, ...>(...)". `keep` is NULL, or has a flag for each byte of `name`. Flagged
 * bytes stay, and so does what is outside all brackets, even if the result is then too long. Writes
 * to `out` as snprintf does, and returns the whole result's length, which is at most the name's. */
CW_API size_t cw_name_shorten(const char *name, const bool *keep, size_t width, char *out,
                              size_t size);

/* ---- Contexts -------------------------------------------------------------------------------- */

typedef struct cw_driver_info {
    size_t struct_size;
    uint32_t version; /* the newest CUDA that it runs: 12040 is 12.4 */
    uint32_t device_count;
} cw_driver_info;

/* Opens libcuda.so.1 if need be. Fails with CW_E_NO_DEVICE, saying why, if there is no GPU or no
 * driver for CUDA 12.0 or later. */
CW_API cw_status cw_driver_get_info(cw_driver_info *info);

enum cw_context_flag {
    /* A certain mistake fails the call that finds it with CW_E_MISMATCH, instead of causing a
     * warning. cw_graph_check lists them. CW_STRICT=1 in the environment sets this for every
     * context. */
    CW_CONTEXT_STRICT = 1
};

/* Set at most one of `device`, `plan_for_sm` and `borrow`. */
typedef struct cw_context_desc {
    size_t struct_size;
    uint32_t device; /* use the primary context of this device, as the CUDA runtime does */
    /* Or use no device, and choose code as for this compute capability, such as 90. Everything
     * works but streams, instantiating, launching, borrowing, recording, waiting and moving data:
     * those are CW_E_NO_DEVICE. */
    uint32_t plan_for_sm;
    struct CUctx_st *borrow; /* or use this CUcontext, which must outlive every object made here */
    /* Receives warnings, on the thread of the call that causes them, and must not call cuwright.
     * Default: they are dropped, or go to standard error if CW_LOG=1 is in the environment. */
    void (*log)(void *user, const char *message);
    void *user;
    void (*destroy)(void *user); /* called once, after the last call of `log` */
    uint32_t flags;              /* cw_context_flag bits */
    uint32_t reserved;
    /* Raise the CUcontext's limits to at least these. They apply to all of its users, and stay
     * after a release or a later failure. One that CUDA refuses is CW_E_LIMIT. Default: unchanged.
     */
    size_t stack_bytes;  /* each thread's, for recursion; earlier execs keep what they had */
    size_t heap_bytes;   /* for malloc in kernels; too late once a kernel has called it */
    size_t printf_bytes; /* for the output of printf between two waits; likewise */
} cw_context_desc;

/* Makes a context: one GPU, to which every other object except an image belongs. It fails as
 * cw_driver_get_info does, unless it only plans. It loads the library's own kernels, for which the
 * driver waits for the kernels that are running in that CUcontext. */
CW_API cw_status cw_context_create(const cw_context_desc *desc, cw_context **out);
CW_API cw_status cw_context_release(cw_context *context);
CW_API cw_context *cw_context_retain(cw_context *context);

/* What some devices or drivers lack. A node that needs one is refused when it is added, with
 * CW_E_UNSUPPORTED. A context that only plans assumes the newest driver. */
enum cw_feature {
    CW_FEATURE_ALLOC_NODES = 1,        /* cw_graph_add_alloc */
    CW_FEATURE_MANAGED_VARIABLES = 2,  /* __managed__ */
    CW_FEATURE_PAGEABLE_ARGUMENTS = 4, /* kernels can reach host memory that is not pinned */
    CW_FEATURE_CLUSTERS = 8,           /* cw_kernel_desc.cluster */
    CW_FEATURE_COOPERATIVE = 16,       /* CW_KERNEL_COOPERATIVE */
    CW_FEATURE_CONDITIONALS = 32,      /* if and while nodes: CUDA 12.4 */
    CW_FEATURE_SWITCH = 64,            /* switch nodes and `else_body`: CUDA 12.8 */
    CW_FEATURE_CAPTURED_ALLOCS = 128,  /* captured work may allocate, as cuBLAS does: CUDA 12.9 */
    CW_FEATURE_OVERLAP = 256           /* CW_MODULE_OVERLAP_LAUNCHES: sm_90 and CUDA 12.3 */
};

typedef struct cw_context_info {
    size_t struct_size;
    const char *device_name;
    struct CUctx_st *handle; /* NULL if it only plans */
    size_t memory_size;
    uint32_t sm;
    uint32_t features; /* cw_feature bits */
    uint32_t sm_count; /* its multiprocessors, or a green context's share; 1 if it only plans */
    uint32_t max_shared_bytes; /* static and dynamic shared memory that one block can have */
    size_t l2_size;            /* of the device's L2 cache, in bytes; 0 if it only plans */
    uint32_t device;           /* its ordinal, also for a borrowed CUcontext; 0 if it only plans */
    uint32_t reserved;
} cw_context_info;

/* Describes the device, or the one planned for. */
CW_API cw_status cw_context_get_info(const cw_context *context, cw_context_info *info);

/* Waits for everything on the context's own stream, which is what a NULL stream means where one is
 * allowed. That stream has no handle: to queue work of your own between launches, make a stream.
 * It also frees what destroyed CUgraphs had kept alive: see "Launching into a capture". */
CW_API cw_status cw_context_wait(cw_context *context);

/* ---- Streams --------------------------------------------------------------------------------- */

typedef struct cw_stream_desc {
    size_t struct_size;
    int32_t priority; /* as in CUDA, lower runs sooner; clamped to the device's range */
    uint32_t reserved;
} cw_stream_desc;

/* Makes a stream that does not synchronise with the legacy stream. */
CW_API cw_status cw_stream_create(cw_context *context, const cw_stream_desc *desc, cw_stream **out);

/* Wraps a stream of the context's CUcontext; 0 is the legacy stream. `handle` must stay valid until
 * the last cw_stream_release. As in CUDA, CU_STREAM_PER_THREAD means the default stream of
 * whichever thread makes a call with it. */
CW_API cw_status cw_stream_borrow(cw_context *context, struct CUstream_st *handle, cw_stream **out);

/* Does not wait: what was launched on the stream still runs. */
CW_API cw_status cw_stream_release(cw_stream *stream);
CW_API cw_stream *cw_stream_retain(cw_stream *stream);

/* The host waits for everything on the stream. For the context's own, use cw_context_wait. */
CW_API cw_status cw_stream_wait(cw_stream *stream);

/* The CUstream, for work of your own; do not destroy it. While you capture it, launches join the
 * capture, and waits and events fail with CW_E_UNSUPPORTED. */
CW_API struct CUstream_st *cw_stream_handle(cw_stream *stream);

/* ---- Events: order between streams ----------------------------------------------------------- */

enum cw_event_flag { CW_EVENT_TIMING = 1 /* for cw_event_elapsed; recording costs more */ };

typedef struct cw_event_desc {
    size_t struct_size;
    uint32_t flags; /* cw_event_flag bits */
    uint32_t reserved;
} cw_event_desc;

/* Makes an event that has not been recorded. */
CW_API cw_status cw_event_create(cw_context *context, const cw_event_desc *desc, cw_event **out);

/* Wraps a CUevent, which must stay valid until this and the graphs that use it are released. */
CW_API cw_status cw_event_borrow(cw_context *context, struct CUevent_st *handle, cw_event **out);
CW_API cw_status cw_event_release(cw_event *event);
CW_API cw_event *cw_event_retain(cw_event *event);

/* Queues a record, as an event_record node does. `stream` may be NULL. */
CW_API cw_status cw_event_record(cw_event *event, cw_stream *stream);

/* Makes later work on the stream wait for the latest record that was queued, as an event_wait node
 * does. A NULL stream is that of the event's context. */
CW_API cw_status cw_stream_wait_event(cw_stream *stream, cw_event *event);

/* The host waits for that record, or polls it. An event that was never recorded is complete. */
CW_API cw_status cw_event_wait(cw_event *event);
CW_API cw_status cw_event_poll(cw_event *event, bool *out_done);

/* Waits for both events, and gives the time from one to the other. Both need CW_EVENT_TIMING. */
CW_API cw_status cw_event_elapsed(cw_event *from, cw_event *to, double *out_seconds);

/* The CUevent, for work of your own; do not destroy it. NULL if the context only plans. */
CW_API struct CUevent_st *cw_event_handle(const cw_event *event);

/* ---- Buffers: memory that outlives a graph, or that several share ---------------------------- */

enum cw_buffer_flag {
    /* Pinned host memory, which kernels can reach too. */
    CW_BUFFER_HOST = 1,
    /* With room on each side, where checked launches look for stray writes. */
    CW_BUFFER_GUARDED = 2,
    /* For cuIpcGetMemHandle: device memory that starts its allocation, even with CW_CHECK=1.
     * Checked launches ignore changes to it, as another process may make them. It excludes the
     * other flags. */
    CW_BUFFER_IPC = 4
};

typedef struct cw_buffer_desc {
    size_t struct_size;
    const char *name; /* for messages; default: its address */
    size_t size;      /* required */
    uint32_t flags;   /* cw_buffer_flag bits */
    uint32_t reserved;
} cw_buffer_desc;

/* Allocates memory, which starts as zeros. You must order launches on different streams that share
 * it. */
CW_API cw_status cw_buffer_create(cw_context *context, const cw_buffer_desc *desc, cw_buffer **out);
CW_API cw_status cw_buffer_release(cw_buffer *buffer);
CW_API cw_buffer *cw_buffer_retain(cw_buffer *buffer);

typedef struct cw_foreign_desc {
    size_t struct_size;
    const char *name; /* for messages; default: its address */
    uint64_t address; /* required: of device memory, or of pinned host memory */
    size_t size;      /* required */
    void *user;
    /* Called once the buffer and all that uses it are released, after the launches that
     * cw_buffer_read would wait for. Nothing waits for work that only has its address. */
    void (*destroy)(void *user);
} cw_foreign_desc;

/* Makes a buffer of memory that something else allocated: another process, a decoder's pool, or
 * Vulkan. Its contents stay as they are. It must not overlap another buffer of the context. Checked
 * launches ignore changes to it, as its owner may make them. */
CW_API cw_status cw_buffer_borrow(cw_context *context, const cw_foreign_desc *desc,
                                  cw_buffer **out);

/* Both wait for the earlier launches that use the buffer, and are done when they return. Once its
 * address has been handed out or stored, that includes launches that reach unidentified memory (see
 * cw_kernel_desc). A range that runs outside the buffer is CW_E_MISMATCH. */
CW_API cw_status cw_buffer_write(cw_buffer *buffer, size_t offset, const void *data, size_t size);
CW_API cw_status cw_buffer_read(cw_buffer *buffer, size_t offset, void *data, size_t size);

CW_API size_t cw_buffer_size(const cw_buffer *buffer);      /* in bytes */
CW_API uint64_t cw_buffer_address(const cw_buffer *buffer); /* as device code sees it */
CW_API void *cw_buffer_data(const cw_buffer *buffer);       /* NULL unless it is host memory */

/* ---- Modules: images loaded in a context ----------------------------------------------------- */

enum cw_module_flag {
    /* Programmatic dependent launch (PDL): in a graph, a kernel may be launched while the one
     * before it finishes, and then waits for it. That speeds up runs of short kernels. Without
     * CW_FEATURE_OVERLAP it only warns. */
    CW_MODULE_OVERLAP_LAUNCHES = 1,
    /* Link-time optimisation: use the LTO IR of each unit that has some, as from nvcc -dlto or
     * NVRTC, so that calls between units can be inlined. That needs nvJitLink, which is opened at
     * run time, and is CW_E_UNSUPPORTED without it. The result can be analysed and rewritten as PTX
     * is, unless a linked unit has no LTO IR. */
    CW_MODULE_LTO = 2,
    /* Add checks to the kernels, so that a mistake ends the thread that makes it, and not the
     * process's use of CUDA. Waiting for that launch gives CW_E_CONTAINED_FAULT. A kernel may reach
     * the memory that its node is given, its unit's variables, and its own shared and local memory.
     * One that cannot be checked is CW_E_UNSUPPORTED, at the load or when a node names it. These
     * kernels are not fused or overlapped. This is no defence against hostile code. */
    CW_MODULE_CONTAIN_FAULTS = 4
};

/* `fixed`, CW_MODULE_OVERLAP_LAUNCHES and CW_MODULE_CONTAIN_FAULTS rewrite the code, at the load
 * and at each reload. So they choose PTX over cubins, and fail with CW_E_NO_TARGET if there is
 * none. Code whose results a rewrite could change gets a warning. The first two leave it as it is,
 * and the third checks it all the same. */
typedef struct cw_module_desc {
    size_t struct_size;
    const char *name; /* for messages; default: the first image's */
    /* __constant__ variables that keep these values permanently, so that the compiler can fold them
     * in. A value is an integer, or cw_bytes of integers, and fills its variable; a float is
     * CW_E_MISMATCH. Writing one later, or giving its cw_var without cw_in, is CW_E_INVALID. */
    const struct cw_binding *fixed;
    size_t fixed_count;
    uint32_t flags; /* cw_module_flag bits */
    uint32_t reserved;
    /* With CW_MODULE_CONTAIN_FAULTS: a thread that is still in a loop this many seconds after it
     * started is a fault. 0 for no limit. */
    double time_limit;
} cw_module_desc;

/* Each loads the best target of every unit, and links the relocatable units together. Every load
 * has its own copy of each variable. They fail as cw_image_open_file does, with CW_E_NO_TARGET if
 * an image has nothing that the device can run, and with CW_E_COMPILE and the compiler's log.
 * Other threads can launch while PTX is compiled, but not while the driver then waits for the
 * context's running kernels. */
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

/* Give one of the four sources: a path, several paths, memory or images. Default: the files that
 * the code last came from, even if the working directory has changed since. */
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

/* Swaps in new code atomically. Symbols, graphs and execs stay valid: launches made so far finish
 * on the old code, which this call may wait for, and later ones run the new.
 *
 * Bytes of variables that were written by name keep their contents: through a symbol, or by a
 * launched constant, copy or fill node, even one in a body that did not run. All other bytes get
 * the new code's initial values. Variables move to new addresses. If a constant node stored a
 * variable's address in this module, that pointer is updated. Any other pointer has to be stored
 * again. The kernels of execs with CW_EXEC_FUSE are compiled again before the swap.
 *
 * It fails as loading does. It also fails, naming the cause, if the new code lacks (CW_E_NOT_FOUND)
 * or changes (CW_E_MISMATCH) a kernel or a variable that a graph or a symbol refers to, or if
 * CUDA would not allow the new kernel where a graph has it (CW_E_UNSUPPORTED). */
CW_API cw_status cw_module_reload(cw_module *module, const cw_reload_desc *desc);

/* What the driver made of a kernel. A reload may change it. */
typedef struct cw_function_info {
    size_t struct_size;
    uint32_t registers;           /* for each thread */
    uint32_t local_bytes;         /* likewise */
    uint32_t static_shared_bytes; /* for each block */
    uint32_t max_shared_bytes;    /* the most dynamic shared memory that a block can have */
    uint32_t max_threads;         /* in a block */
    /* A block size that gives the most resident threads, with no dynamic shared memory. */
    uint32_t suggested_threads;
} cw_function_info;

/* Both take a kernel's name, fail as described under Names, and need a GPU. The second gives how
 * many blocks, of `threads` threads and `shared_bytes` of dynamic shared memory, fit on one
 * multiprocessor at once. It fails with CW_E_LIMIT if the kernel cannot be launched with them. */
CW_API cw_status cw_module_get_function(cw_module *module, const char *kernel,
                                        cw_function_info *info);
CW_API cw_status cw_module_get_occupancy(cw_module *module, const char *kernel, uint32_t threads,
                                         uint32_t shared_bytes, uint32_t *out_blocks);

/* Both take a kernel's name, fail as described under Names, and need no GPU. The second describes a
 * parameter of the module's present code, as cw_image_get_param does. */
CW_API cw_status cw_module_count_params(cw_module *module, const char *kernel, size_t *out_count);
CW_API cw_status cw_module_get_param(cw_module *module, const char *kernel, size_t index,
                                     cw_param_info *info);

/* ---- Symbols: a module's __constant__, __device__ and __managed__ variables ------------------ */

/* Finds a variable, or with "name@*" all its copies, which must have one size. See Names for how it
 * fails. */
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

/* Gives CW_PARAM_FLOAT or CW_PARAM_INTEGER if the PTX declares the variable with such a type, which
 * for a pointer is an integer, and otherwise CW_PARAM_UNKNOWN. nvcc does so only for a scalar. */
CW_API cw_status cw_symbol_get_kind(const cw_symbol *symbol, uint32_t *out_kind);
CW_API size_t cw_symbol_size(const cw_symbol *symbol); /* in bytes, of one copy */

/* These come after every earlier launch that uses the variable's unit and before every later one,
 * on any stream, and are done when they return. `size` must be the variable's; the _at forms take
 * any range inside it; anything else is CW_E_MISMATCH. Reading several copies fails with
 * CW_E_AMBIGUOUS if they disagree. */
CW_API cw_status cw_symbol_write(cw_symbol *symbol, const void *data, size_t size);
CW_API cw_status cw_symbol_write_at(cw_symbol *symbol, size_t offset, const void *data,
                                    size_t size);
CW_API cw_status cw_symbol_read(cw_symbol *symbol, void *data, size_t size);
CW_API cw_status cw_symbol_read_at(cw_symbol *symbol, size_t offset, void *data, size_t size);

/* ---- Values: what nodes and inputs are given -------------------------------------------------
 *
 * A value is a scalar, some bytes, memory, a texture or a surface, an input that stands for one of
 * those, or a struct of them. Memory given to a kernel or a constant node means its address; a copy
 * node moves its contents. Making a value cannot fail and owns nothing: it is checked and copied by
 * the call that takes it, and what it points to must last until then. A value that a graph made is
 * valid only in that graph and its execs. A derived value can go wherever an input can.
 *
 * Never give a bare number for a value. C takes `.enabled = 0` or `false` as a field left out, so
 * that node runs. Write cw_u32(0).
 */

typedef enum cw_value_kind {
    CW_VALUE_NONE = 0, /* a field left out */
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

/* A struct or an array, by value. Only its size is checked. */
CW_API cw_value cw_bytes(const void *data, size_t size);

/* A null pointer. */
CW_API cw_value cw_null(void);

/* For a memory input that is to be bound or set later. Until then the sizes of the nodes that use
 * it are not checked, and a launch that would run one is refused. */
CW_API cw_value cw_unset(void);

/* A buffer's memory. */
CW_API cw_value cw_buf(cw_buffer *buffer);

/* A variable's memory. The symbol must stand for one copy. */
CW_API cw_value cw_var(cw_symbol *symbol);

/* Your own device memory, which must stay valid while launches use it. It lies in one allocation,
 * or in reserved addresses that are all mapped. */
CW_API cw_value cw_device(uint64_t address, size_t size);

/* Your own host memory, likewise. It is read or written when the node runs, not at launch. Copies
 * and fills take any host memory. Kernels need it pinned, unless the context has
 * CW_FEATURE_PAGEABLE_ARGUMENTS. */
CW_API cw_value cw_host(void *data, size_t size);

/* What a node that runs your code does with memory. For a kernel's argument, the default is what
 * its PTX shows, and what you state is added to that. Otherwise the default is cw_inout, even for a
 * pointer to const. For an input, apply these where it is used: they have no effect on the value
 * that it is set to. They have no effect in a copy or a fill either. cw_in of a __constant__ also
 * promises that nothing writes through that address later. */
CW_API cw_value cw_in(cw_value memory);
CW_API cw_value cw_out(cw_value memory);
CW_API cw_value cw_inout(cw_value memory);

/* `size` bytes of memory, from `offset` on. A size of 0 is an empty slice. The call that takes a
 * slice that does not fit fails with CW_E_MISMATCH. Your code must stay inside a slice, as inside
 * the size of a cw_device or cw_host: edges cover an overrun only if a kernel's PTX shows it. */
CW_API cw_value cw_slice(cw_value memory, size_t offset, size_t size);

/* Your own texture or surface object, which must stay valid while launches use it. `array` is the
 * CUarray or CUmipmappedArray that it was made over. Nodes are ordered by that, so give the same
 * one for every object over the same texels. An object of 0 with a NULL array is none, as for an
 * input that is to be bound later. These can also stand in a `uses` list, for their array. */
CW_API cw_value cw_texture_object(uint64_t object, const void *array);
CW_API cw_value cw_surface_object(uint64_t object, const void *array);

/* A member of a struct. This layout is final. */
typedef struct cw_field {
    size_t offset;
    cw_value value;
} cw_field;

/* A struct by value, for a kernel's argument, a constant node, or a subgraph's input of bytes. It
 * is `size` bytes of `data`, or zeros if that is NULL, with each field's value in its place. A
 * member can be any value, and memory gives its node the same edges as an argument would. Members
 * must not overlap, and all but bytes must be aligned to their size.
 *
 *     CW_STRUCT(plane, CW_FIELD(plane, pixels, frame), CW_FIELD(plane, pitch, cw_u32(2048)))
 */
CW_API cw_value cw_struct(const void *data, size_t size, const cw_field *fields, size_t count);

/* A value for something that has a name. This layout is final. */
typedef struct cw_binding {
    const char *name;
    cw_value value;
} cw_binding;

/* ---- Graphs ----------------------------------------------------------------------------------
 *
 * A graph computes what running its nodes one at a time, in the order they were added, would
 * compute. Edges come from the bytes that each node reads and writes, so independent nodes run side
 * by side. That holds if what you state is true, and each kernel can be read: see cw_slice and
 * cw_kernel_desc. Nodes are checked as they are added, with no GPU.
 *
 * Every node's descriptor starts with the same fields:
 *
 *     name      for messages, and for the inputs of a graph inside this one
 *     after     earlier nodes that it must follow, although no memory says so
 *     enabled   an integer value or input: while it is 0, the node does nothing, and its sizes
 *               are not checked. Default: it runs. Alloc and free nodes have no such field.
 *
 * A list whose count is 0 has its default. Every cw_graph_add_* takes NULL for `out_node`.
 */

/* Nodes are numbered from 1, in the order added. Those inside a subgraph or a body follow the node
 * that holds them. */
typedef uint32_t cw_node;

typedef struct cw_graph_desc {
    size_t struct_size;
    const char *name; /* for messages */
    void *user;
    /* For freeing memory of your own that the nodes use. It is called once this graph, those that
     * it was added to, their execs, and the CUgraphs that captured their launches are all gone. */
    void (*destroy)(void *user);
} cw_graph_desc;

/* Makes a graph with no nodes. */
CW_API cw_status cw_graph_create(cw_context *context, const cw_graph_desc *desc, cw_graph **out);
CW_API cw_status cw_graph_release(cw_graph *graph);
CW_API cw_graph *cw_graph_retain(cw_graph *graph);

/* Makes a value that each exec can change with cw_exec_set. `name` must be new among the graph's
 * inputs. `initial` fixes what it takes: scalars of that kind, bytes of that size, textures,
 * surfaces, or any memory but an array or an alloc node's. Memory that is not known yet can start
 * as cw_unset(). It cannot be set to a struct or a derived value, though it can be bound to one. */
CW_API cw_status cw_graph_add_input(cw_graph *graph, const char *name, cw_value initial,
                                    cw_value *out);

/* Makes device memory of which each exec has its own. It starts as zeros, and keeps its contents
 * from one launch to the next. `name` is for messages, and may be NULL. */
CW_API cw_status cw_graph_add_buffer(cw_graph *graph, const char *name, size_t size, cw_value *out);

typedef struct cw_array_desc {
    size_t struct_size;
    const char *name;
    size_t item_size;   /* required */
    cw_value counts[3]; /* integers or inputs, which are multiplied; the first is required */
} cw_array_desc;

/* Makes a graph buffer whose size depends on inputs, such as scratch memory for an image. Once its
 * size has changed, its contents are undefined and it may have moved, so a constant node that
 * stores its address has to run again, and other work that has the old address must be ordered
 * before the launch that changes the size. If the device is too full to hold the old memory beside
 * the new, that launch first waits for earlier work. */
CW_API cw_status cw_graph_add_array(cw_graph *graph, const cw_array_desc *desc, cw_value *out);

typedef struct cw_derived_desc {
    size_t struct_size;
    const char *name; /* for messages */
    /* Required. It writes the value to `result`, which starts as zeros and is aligned to 128 bytes,
     * and returns 0. Anything else fails the call that ran it with CW_E_INVALID. The result must
     * depend on `args` alone. Several execs may run it at once. */
    int (*callback)(void *user, const cw_value *args, void *result);
    void *user;
    void (*destroy)(void *user); /* as in cw_host_desc */
    /* Any values but structs and an alloc node's memory. The callback gets their current values.
     * Memory arrives as `as.pointer` and `size`, and is not to be read: launches may be using it.
     */
    const cw_value *args;
    size_t arg_count;
    uint32_t kind; /* required: a cw_value_kind, either a scalar or CW_VALUE_BYTES */
    uint32_t size; /* of the bytes; for a scalar it can be left out */
} cw_derived_desc;

/* Makes a value that follows others, such as (width + 1) / 2. The callback runs now, when the graph
 * is added to another, and in a launch for which one of its arguments has changed.
 *
 * A value that is derived from memory or a texture, such as a tensor map, is computed only in an
 * exec, with the context current, and only while a node that takes it can run. That node uses the
 * memory, and the value must refer to no other. It can be the argument of a kernel or a capture, a
 * member, or a constant's value, but not a size. */
CW_API cw_status cw_graph_add_derived(cw_graph *graph, const cw_derived_desc *desc, cw_value *out);

/* As cw_slice, where `offset` and `size` are integers or inputs, and the memory is not an alloc
 * node's. Whether it fits is checked with each node that takes it. */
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

/* What lies outside a texture. The last two need CW_TEXTURE_NORMALIZED_COORDINATES. */
typedef enum cw_address_mode {
    CW_ADDRESS_CLAMP = 0,
    CW_ADDRESS_BORDER = 1, /* zeros */
    CW_ADDRESS_WRAP = 2,
    CW_ADDRESS_MIRROR = 3
} cw_address_mode;

enum cw_texture_flag {
    CW_TEXTURE_NORMALIZED_COORDINATES = 1, /* they run from 0 to 1 */
    /* Integers of 8 or 16 bits are read as floats from 0 to 1, or from -1 if they are signed. */
    CW_TEXTURE_NORMALIZED_FLOAT = 2
};

/* With a `height` it is pitched memory, for tex2D. Without one it is linear memory, for tex1Dfetch,
 * which has no filter, address modes or normalized coordinates. Sizes are integers or inputs. */
typedef struct cw_texture_desc {
    size_t struct_size;
    const char *name; /* for messages */
    /* Required, and aligned to 512 bytes, as every buffer and array is. It cannot be an alloc
     * node's, a __constant__, or host memory that is not pinned. */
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

/* Makes a texture object, for a parameter or a member of type cudaTextureObject_t. It is derived
 * from its memory, so a node that takes it reads that. Each exec creates an object when the memory
 * or a size changes, and keeps this texture's latest 256, so that a ring of frames creates each
 * only once. Objects go with their exec, even one that a constant node has stored. Sizes and
 * alignments that depend on inputs are checked with each node that takes it and has something to
 * run. */
CW_API cw_status cw_graph_add_texture(cw_graph *graph, const cw_texture_desc *desc, cw_value *out);

enum cw_kernel_flag {
    /* The kernel touches no __device__ or __managed__ variable beyond its `args` and `uses`. It is
     * not needed for a kernel whose PTX shows that. */
    CW_KERNEL_NO_GLOBALS = 1,
    /* All blocks run at once, so that they can wait for each other. They must fit the device, or a
     * green context's part of it. */
    CW_KERNEL_COOPERATIVE = 2,
    /* The kernel calls cudaGridDependencySynchronize (griddepcontrol.wait) in every launch, before
     * it touches memory that earlier nodes use. If it follows just one node, and that is a kernel,
     * it gets a programmatic edge, and may start once that kernel triggers it. PTX that has no such
     * wait is CW_E_MISMATCH. It has no effect in cw_launch, or without CW_FEATURE_OVERLAP. */
    CW_KERNEL_PROGRAMMATIC = 4
};

/* The memory and variables that a kernel reads and writes are inferred from its PTX, and need no
 * annotation. A pointer in a struct, a 64-bit integer or a constant is recognised if it points into
 * a buffer, a variable, or memory that the graph names. A kernel that reaches unidentified memory
 * is ordered against every other node of its graph. That is so for a table of pointers, and for a
 * texture, a surface or a tensor map that is in a variable, or is given as an integer or as bytes.
 *
 * That needs PTX which is what runs, or has the virtual architecture of the cubin that runs, as
 * by nvcc -arch=sm_90. A kernel that has none, or whose PTX cannot be read, is taken to read every
 * constant of its unit, and to read and write the unit's other variables, the memory in `args` and
 * `uses`, and the memory whose addresses are recognised in its arguments and variables. Nothing
 * else can be known of it: list the rest in `uses`, or instantiate with CW_EXEC_IN_ORDER. */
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
    /* Required if there is no `grid`: the threads wanted, as integers or inputs, rounded up to
     * whole blocks and clusters. With a count of 0 the kernel does not run. */
    cw_value threads[3];
    uint32_t cluster[3]; /* in blocks, at most 16 in all; default: as the kernel was built */
    /* Among kernels that are ready, lower runs sooner. Where one node of a graph sets it, the
     * others run at priority 0 instead of their stream's. */
    int32_t priority;
    uint32_t shared_bytes; /* dynamic shared memory, up to the device's limit */
    uint32_t flags;        /* cw_kernel_flag bits */
    /* One for each parameter, of its size. If the C++ name shows that a parameter is a pointer, an
     * integer or a float, that is checked too. Signedness is not checked. */
    const cw_value *args;
    size_t arg_count;
    /* Memory that the kernel reaches other than through `args`. Default: it is found as above. A
     * list is trusted, and replaces both recognition and the ordering against every node, so it
     * must name all such memory. cw_null() alone declares that there is none. */
    const cw_value *uses;
    size_t use_count;
    /* Integers or inputs, each in place of the field of that name. One that is left out at the end
     * of a grid or a block is 1. With a grid dimension of 0 the kernel does not run. A reload does
     * not check these against the new code, but the next launch does. */
    cw_value grid_from[3];
    cw_value block_from[3];
    cw_value shared_bytes_from;
} cw_kernel_desc;

/* Writes a value to a variable of any space, or with "name@*" to each copy. Adding the node checks
 * only the size. For a scalar variable's type, see cw_graph_check. */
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

/* Both sides are required, have one size, and do not overlap.
 *
 * With `width` and `height` it is a 2D copy, which starts at the first byte of each side; use
 * cw_slice to start elsewhere. Then the sides need only be large enough. All four are integers or
 * inputs. */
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
    cw_value to_pitch;   /* in bytes, from one row to the next; default: `width` */
    cw_value from_pitch; /* likewise */
} cw_copy_desc;

/* Fills all of `to`, or a 2D region as in cw_copy_desc. */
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

/* Calls a function on one of the driver's threads. It must not call CUDA or wait for later work. */
typedef struct cw_host_desc {
    size_t struct_size;
    const char *name;
    const cw_node *after;
    size_t after_count;
    cw_value enabled;
    void (*callback)(void *user, const cw_value *args); /* required */
    void *user;
    /* Called once, when every graph that has the node is released, and so is every exec of those
     * graphs. */
    void (*destroy)(void *user);
    /* The callback gets the values that its own launch saw, in this order, until it returns. Memory
     * must be the host's. It arrives as `as.pointer` and `size`, and is used as a kernel's would
     * be. */
    const cw_value *args;
    size_t arg_count;
    /* Other memory that it touches, or cw_null() for none. Default, unlike a kernel's: it follows
     * every earlier node and precedes every later one. */
    const cw_value *uses;
    size_t use_count;
} cw_host_desc;

/* Device memory that lasts, within one launch, from this node to its free node or else to the end
 * of the graph. Its contents start undefined. A launch for which the device has no room is refused
 * with CW_E_NO_MEMORY. */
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

/* A node that records an event. Within a graph, the nodes of one event keep their order. */
typedef struct cw_event_record_desc {
    size_t struct_size;
    const char *name;
    const cw_node *after;
    size_t after_count;
    cw_value enabled;
    cw_event *event; /* required */
    /* The memory that is handed over. The node is ordered as one that writes it. Default: it
     * follows every earlier node and precedes every later one. */
    const cw_value *uses;
    size_t use_count;
} cw_event_record_desc;

/* A node that waits for the latest record that was queued before it, on any stream. */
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

/* Makes what a library such as cuBLAS, cuFFT or NCCL queues on a stream part of the graph.
 *
 * The callback queues the work, with the context current, and returns 0; anything else fails the
 * call that ran it with CW_E_CAPTURE. It must not wait for the device, or for a thread that may be
 * calling cuwright. Each exec runs it once for each copy of the node, on the thread that
 * instantiates, or that first launches it while it is enabled. It runs again in a launch for which
 * its values were set again. If another thread calls cuCtxSynchronize or cudaDeviceSynchronize
 * meanwhile, CUDA fails both that call and the capture.
 *
 * The work must free what it allocates, and cannot have a conditional node. Work that allocates is
 * also captured again whenever the exec has to build another CUgraph, and cannot be in a body. Give
 * cuBLAS a workspace, through `args`, to avoid both. */
typedef struct cw_capture_desc {
    size_t struct_size;
    const char *name;
    const cw_node *after;
    size_t after_count;
    cw_value enabled;
    int (*callback)(void *user, struct CUstream_st *stream, const cw_value *args); /* required */
    void *user;
    void (*destroy)(void *user); /* as in cw_host_desc */
    /* The callback gets their current values, in this order. Memory arrives as `as.pointer` and
     * `size`, and is used as a kernel's would be. */
    const cw_value *args;
    size_t arg_count;
    const cw_value *uses; /* as in cw_host_desc */
    size_t use_count;
} cw_capture_desc;

/* Each adds a node, as its descriptor says, after the others. They fail with CW_E_NOT_FOUND or
 * CW_E_AMBIGUOUS for a name, CW_E_MISMATCH for a value that does not fit its place, CW_E_LIMIT for
 * a launch shape that the device cannot run, and CW_E_UNSUPPORTED for a missing cw_feature or a
 * kernel that uses texture references. */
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

/* ---- Graphs inside graphs --------------------------------------------------------------------
 *
 * A subgraph, or the body of an if, switch or while node, is a graph of the same context. It is
 * copied atomically in its current state, with buffers of its own, and may then be released.
 *
 * `bind` binds its inputs to values of the same type from the parent graph. Each other input
 * becomes an input of that graph, with the node's name in front if it has one: "blur1.radius".
 * Bodies of one node share inputs of the same name, which must then have the same initial value.
 * `after` and `enabled` hold for every node inside, and a later node whose `after` names this one
 * follows them all. It cannot name a node inside a body.
 *
 * The device decides which bodies run, so a body cannot hold host, alloc, free or event nodes, or
 * use host memory that is not pinned. Those are refused with CW_E_INVALID.
 */

/* Its nodes are ordered one by one, as if they had been added here. */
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

/* A condition is four bytes of memory that the device reads when the node runs, as a uint32_t. Any
 * earlier node may write it. An integer, or an input for one, works too. */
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
    cw_graph *else_body; /* runs if it is */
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

/* Needs a condition in memory, a limit, or both. They are tested before each iteration. */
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
    /* Memory for a uint32_t that counts the completed iterations: 0 during the first, and the total
     * after the loop. The loop only writes it. It cannot be the condition, or a __constant__. */
    cw_value passes;
} cw_while_desc;

/* Each adds a node and the nodes inside it. They fail with CW_E_NOT_FOUND or CW_E_MISMATCH for a
 * binding, with CW_E_INVALID if the graph already has an input with the name of one that they add,
 * and with CW_E_UNSUPPORTED for a cw_feature that the device lacks, or for a kernel that uses
 * dynamic parallelism in a conditional body. */
CW_API cw_status cw_graph_add_subgraph(cw_graph *graph, const cw_subgraph_desc *desc,
                                       cw_node *out_node);
CW_API cw_status cw_graph_add_if(cw_graph *graph, const cw_if_desc *desc, cw_node *out_node);
CW_API cw_status cw_graph_add_switch(cw_graph *graph, const cw_switch_desc *desc,
                                     cw_node *out_node);
CW_API cw_status cw_graph_add_while(cw_graph *graph, const cw_while_desc *desc, cw_node *out_node);

/* ---- Looking into a graph -------------------------------------------------------------------- */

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

/* Each fills `info`. Inputs are numbered from 0, in the order added. */
CW_API cw_status cw_graph_get_info(const cw_graph *graph, cw_graph_info *info);
CW_API cw_status cw_graph_get_node(const cw_graph *graph, cw_node node, cw_node_info *info);
CW_API cw_status cw_graph_get_input(const cw_graph *graph, size_t index, cw_input_info *info);

/* Gives the input of exactly this name, or fails with CW_E_NOT_FOUND. */
CW_API cw_status cw_graph_find_input(const cw_graph *graph, const char *name, cw_value *out);

/* A place where a node takes memory from an input. This layout is final. */
typedef struct cw_input_use {
    const char *type; /* of the kernel parameter that it is given for, or NULL: see cw_param_info */
    cw_node node;
    uint32_t access; /* cw_param_access bits */
} cw_input_use;

/* Lists the uses of a memory input or of a slice of it, in the order of their nodes. With those, a
 * caller that knows the type of its memory can check it. `*count` is as in cw_image_resolve. */
CW_API cw_status cw_graph_get_input_uses(const cw_graph *graph, cw_value input, cw_input_use *uses,
                                         size_t *count);

/* Lists the edges, for the inputs' initial values, sorted by `to` and then by `from`. `*count` is
 * as in cw_image_resolve, and with NULL arrays it only counts. Edges that others imply are left
 * out, even those from `after`, though a very tangled graph keeps a few. No edge leaves a body, and
 * a subgraph's edges are those of its nodes. */
CW_API cw_status cw_graph_get_edges(const cw_graph *graph, cw_node *from, cw_node *to,
                                    size_t *count);

/* Writes the nodes and those edges to a file, for Graphviz, with the reason for each edge. Fails
 * with CW_E_IO. */
CW_API cw_status cw_graph_write_dot(const cw_graph *graph, const char *path);

/* ---- Execs: graphs ready to run -------------------------------------------------------------- */

/* Stands for one launch of one exec. Never 0. */
typedef uint64_t cw_ticket;

enum cw_exec_flag {
    /* For debugging, and slow. cw_exec_launch waits for every launch that uses a buffer of the
     * context, and then runs the nodes one at a time and waits for them. That blocks reloads, other
     * checked launches and other calls on the exec. It names the node and the memory: with
     * CW_E_STRAY_WRITE for a write past either end of a buffer, or to memory that the node gave as
     * cw_in or not at all, and with CW_E_FAULT for a crash. After any failure the nodes may have
     * run. CUDA work of your own that writes the same memory meanwhile is blamed on the node.
     *
     * CW_CHECK=1 in the environment, when a context is created, gives this to its execs and to
     * cw_launch, and CW_BUFFER_GUARDED to those of its buffers that lack CW_BUFFER_IPC. */
    CW_EXEC_CHECKED = 1,
    /* Runs the nodes one after another, as a stream would, inside subgraphs and bodies too, and
     * with no PDL. That is right even for a kernel whose accesses cannot be known, and a quick test
     * for a missing edge. CW_IN_ORDER=1 in the environment, when a context is created, gives this
     * to its execs. */
    CW_EXEC_IN_ORDER = 2,
    /* You destroy every CUgraph that has captured a launch of this exec, and wait for its replays,
     * before you release the exec. The exec then keeps alive what they need, until its release.
     * That spares each replay the driver's work for a user object. */
    CW_EXEC_OUTLIVES_CAPTURES = 4,
    /* Merges kernels where their PTX and their arguments prove that no bit of the result changes.
     * cw_graph_instantiate and cw_module_reload compile the fused kernels, and a launch never does:
     * while the inputs break the proof of a fused kernel, its nodes run unfused. A graph's own
     * buffer that only carries values from one fused node to another may be left unwritten, so its
     * bytes are undefined after a reload, and a launch fails with CW_E_UNSUPPORTED if an input has
     * since been set to it. A checked exec is not fused. CW_FUSE=1 in the environment, when a
     * context is created, gives this to its execs. See also cw_graph_get_schedule. */
    CW_EXEC_FUSE = 8
};

typedef struct cw_exec_desc {
    size_t struct_size;
    uint32_t flags; /* cw_exec_flag bits */
    uint32_t reserved;
} cw_exec_desc;

/* Looks for mistakes in the graph, as a launch with the inputs' initial values and the constants'
 * present ones would. It needs no GPU, but it needs the kernels' PTX. `desc` is what the graph will
 * be instantiated with. Nodes that are disabled, or that use an input that is cw_unset, are
 * skipped.
 *
 * Findings go to the context's log. In a strict context, the first of these fails the call with
 * CW_E_MISMATCH instead, if its node certainly runs and its PTX is usable (see cw_kernel_desc):
 *
 *     a thread certainly goes outside a buffer, an array, an allocation or a variable
 *     a thread certainly writes memory that was given as cw_in
 *     a thread certainly reads or writes through a null pointer
 *     a thread certainly needs more `shared_bytes`, or CW_KERNEL_COOPERATIVE
 *     a signed integer is given for a float, or a float for an integer, and it is not zero
 *
 * What a correct program might do is only ever a warning: going outside a slice, a cw_device or a
 * buffer whose address was given as bytes; cw_out on memory that is only read; a write through
 * cw_in that depends on what memory holds; a small unsigned integer for a float; a cw_f64 for a
 * parameter that may be an integer or a pointer; reading a constant that nothing has written; a
 * texture or surface input that has no object at a launch; and an input that no node uses.
 *
 * A context that is strict or has a log also makes these checks in cw_graph_instantiate, as far as
 * no input or constant can change the outcome, and the rest in cw_exec_launch and cw_launch. Those
 * log each finding once. Finding nothing does not prove that a graph is right. */
CW_API cw_status cw_graph_check(const cw_graph *graph, const cw_exec_desc *desc);

/* Makes an exec of the nodes added so far, with the inputs' initial values. The graph can still
 * grow and be instantiated again, or be released: its inputs stay valid for the exec. Checks that
 * need the device are made here, and fail as those of cw_graph_add_* do; a capture fails with
 * CW_E_CAPTURE. It also looks for mistakes: see cw_graph_check. A context that only plans does all
 * that cw_graph_check does, and then fails with CW_E_NO_DEVICE. */
CW_API cw_status cw_graph_instantiate(cw_graph *graph, const cw_exec_desc *desc, cw_exec **out);

/* Waits for the exec's launches first. */
CW_API cw_status cw_exec_release(cw_exec *exec);
CW_API cw_exec *cw_exec_retain(cw_exec *exec);

/* The graph that it was instantiated from, with any later additions, for listing and finding
 * inputs. It lives as long as the exec. */
CW_API const cw_graph *cw_exec_graph(const cw_exec *exec);

/* Changes every use of an input, from the next launch on. Fails with CW_E_MISMATCH for a value of
 * another type. What depends on several inputs, such as a copy's sizes, is checked at launch.
 * Threads that share an exec share its values: see cw_exec_set_and_launch. */
CW_API cw_status cw_exec_set(cw_exec *exec, cw_value input, cw_value value);

/* A new value for an input. This layout is final. */
typedef struct cw_assignment {
    cw_value input;
    cw_value value;
    void *user;
    /* NULL, or a function that frees the value's memory. It is called once the input has another
     * value or the exec is released, the launches that saw this value are done, and the CUgraphs
     * that captured such a launch are gone. That is noticed by a wait or a poll, and by launches,
     * which let up to 16 values of up to 1 MiB in all gather first. A launch waits for earlier ones
     * while their values hold over a sixteenth of the device's memory. Unlike any other `destroy`,
     * it is also called if the value is refused, since a launch that fails may have run. And it is
     * called at once if the input has this value with this `destroy` and `user` already, so that
     * it can drop one of several references. */
    void (*destroy)(void *user);
} cw_assignment;

/* As cw_exec_set for each, in one step. */
CW_API cw_status cw_exec_set_all(cw_exec *exec, const cw_assignment *assignments, size_t count);

/* Reads an input. Bytes, buffers and symbols in `*out` are the exec's, until the input is set. */
CW_API cw_status cw_exec_get(const cw_exec *exec, cw_value input, cw_value *out);

/* Queues one run, which sees the values set at this call however long it waits. Launches of one
 * exec run one after another, as do launches that would race on a module's variables, on whichever
 * streams. It may block while the stream is far behind. `stream` and `out_ticket` may be NULL.
 *
 * It fails as cw_graph_instantiate does if the new values do not fit their nodes, and with
 * CW_E_INVALID for an input that is still cw_unset(). In a strict context, it queues nothing and
 * fails with CW_E_MISMATCH if the values make a certain mistake: see cw_graph_check.
 *
 * If the driver refuses the launch, constants are restored. A constant whose old value only the
 * device knew, because a node in the middle of a graph had written it, may keep the new value.
 *
 * With CW_EXEC_CHECKED it waits for the run, and has more ways to fail. On a stream that is being
 * captured, see "Launching into a capture". */
CW_API cw_status cw_exec_launch(cw_exec *exec, cw_stream *stream, cw_ticket *out_ticket);

/* cw_exec_set_all and cw_exec_launch in one step, so that no other thread's values come between
 * them. The values stay for later launches. If it fails with nothing queued, the inputs keep their
 * old values. */
CW_API cw_status cw_exec_set_and_launch(cw_exec *exec, const cw_assignment *assignments,
                                        size_t count, cw_stream *stream, cw_ticket *out_ticket);

/* These wait for, or poll, a launch and the exec's earlier ones. Ticket 0 means all so far. A crash
 * of device code mostly shows here, as CW_E_FAULT. A wait flushes the output of device printf. It
 * sleeps if the CUcontext had CU_CTX_SCHED_BLOCKING_SYNC before the stream was first used.
 *
 * A fault in a module with CW_MODULE_CONTAIN_FAULTS is CW_E_CONTAINED_FAULT, and a poll still sets
 * `*out_done`. With a ticket, that is the status of exactly that launch once it is done, however
 * often it is asked for. With ticket 0, the message is about the earliest fault that no call has
 * reported yet and counts the others, and all are then reported. That includes the replays of a
 * captured launch that have ended. An exec keeps at least its latest 4,096 faults, and an answer
 * that needs one that it has lost is CW_E_LIMIT. A checked, profiled or timed launch reports its
 * own fault, and cw_job_verify reports one as ticket 0 does. Releasing an exec logs one that is
 * unreported. */
CW_API cw_status cw_exec_wait(cw_exec *exec, cw_ticket ticket);
CW_API cw_status cw_exec_poll(cw_exec *exec, cw_ticket ticket, bool *out_done);

typedef enum cw_fault_kind {
    CW_FAULT_OUT_OF_BOUNDS = 1, /* which includes null and wild pointers */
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
    const cw_module *module; /* the kernel's, to compare with; it holds no reference */
    int64_t offset;          /* of a bad access, in bytes, from the memory that the message names */
    uint32_t kind;           /* a cw_fault_kind */
    cw_node node;            /* as in messages; the first, if several made a mistake */
    uint32_t block[3];
    uint32_t thread[3];
    uint32_t line; /* in the source, or 0 if the module has no line information */
    uint32_t reserved;
} cw_fault_info;

/* Describes the fault behind this thread's latest CW_E_CONTAINED_FAULT, as the message does. It is
 * CW_E_NOT_FOUND if there has been none. */
CW_API cw_status cw_last_fault(cw_fault_info *info);

/* As cw_graph_write_dot, for the inputs' current values. */
CW_API cw_status cw_exec_write_dot(const cw_exec *exec, const char *path);

/* Queues one kernel with no graph, checked and ordered as a node would be. It takes no `after`, and
 * no value that a graph made. `stream` may be NULL.
 *
 * A kernel of a module with CW_MODULE_CONTAIN_FAULTS runs as a graph, which is slower. The call
 * then waits for it, and may give CW_E_CONTAINED_FAULT. In a capture, it is CW_E_UNSUPPORTED. */
CW_API cw_status cw_launch(const cw_kernel_desc *desc, cw_stream *stream);

/* ---- Launching into a capture ----------------------------------------------------------------
 *
 * On a stream that is being captured, cw_exec_launch and cw_launch run nothing. They add their
 * nodes to the capture, with the values of that call, and the stream's later work follows them.
 *
 * The CUgraph, with its clones and CUgraphExecs, keeps alive the code, variables, buffers, arrays,
 * textures and callbacks of that call, even after a release, a reload or an array's growth. That
 * covers the buffers that nodes name, or whose addresses are recognised: list any that a kernel
 * reaches as unidentified memory in its `uses`.
 *
 * Shortly after those are all destroyed, a later call frees what they kept: cw_context_wait, a
 * captured launch, making a buffer or an exec, or releasing a buffer, an exec, a module or a
 * context, even NULL. A borrowed CUcontext must last until then, which the `destroy` of its
 * cw_context shows. The library's own code stays loaded, even after dlclose.
 *
 * The library does not see replays. You must order them against the exec's other launches, and
 * against reads and writes of the same memory and variables. No ticket or wait covers them.
 *
 * A checked, profiled or timed launch is refused with CW_E_UNSUPPORTED. A call that fails leaves
 * the capture as it was, unless the driver refuses a node or memory runs out while nodes are being
 * added. CUDA cannot remove those, so the capture is then invalidated, and the message says so.
 */

/* ---- Schedules: the steps of a launch -------------------------------------------------------- */

/* A schedule lists the steps that a graph's nodes become, each of which is one node of the CUgraph
 * or a constant that is written ahead of it. It never changes, and holds no references.
 *
 * The first call needs no GPU and compiles nothing. It uses the inputs' initial values, and `desc`
 * is what the graph will be instantiated with. The second uses the inputs' current values, and
 * leaves out any fusion that the compiler or the device refused. Both fail as a launch would if the
 * values do not fit their nodes. */
CW_API cw_status cw_graph_get_schedule(const cw_graph *graph, const cw_exec_desc *desc,
                                       cw_schedule **out);
CW_API cw_status cw_exec_get_schedule(cw_exec *exec, cw_schedule **out);
CW_API cw_status cw_schedule_release(cw_schedule *schedule);
CW_API cw_schedule *cw_schedule_retain(cw_schedule *schedule);

typedef struct cw_schedule_info {
    size_t struct_size;
    size_t step_count;
    size_t fused_count; /* of steps that are fused kernels */
} cw_schedule_info;

/* What it points to lives as long as the schedule. */
typedef struct cw_step_info {
    size_t struct_size;
    const char *kind_name; /* such as "kernel", "fused kernel", "copy" or "hoisted constant" */
    const char *name;      /* that of its node, or those of a fused kernel's joined by " + " */
    const cw_node *nodes;  /* whose work it does, in rising order; none if it only joins steps */
    size_t node_count;
    const size_t *after; /* the steps that it follows */
    size_t after_count;
    const char *ptx; /* of a fused kernel, and otherwise NULL */

    /* With CW_EXEC_FUSE, sentences that say how its nodes were fused, and why it was not fused with
     * a step that it follows. It may be "". */
    const char *explanation;

    uint32_t grid[3]; /* these two are all 0 unless it is a kernel */
    uint32_t block[3];
    cw_node conditional; /* the node whose body it is in, or 0 */
    uint32_t enabled;    /* 0 if it is switched off, has nothing to do, or uses a cw_unset input */
} cw_step_info;

/* Each fills `info`. Steps are numbered from 0, and each comes after those that it follows. */
CW_API cw_status cw_schedule_get_info(const cw_schedule *schedule, cw_schedule_info *info);
CW_API cw_status cw_schedule_get_step(const cw_schedule *schedule, size_t index,
                                      cw_step_info *info);

/* Writes the steps to a file, for Graphviz, with their explanations. Fails with CW_E_IO. */
CW_API cw_status cw_schedule_write_dot(const cw_schedule *schedule, const char *path);

/* ---- Profiles: where a launch spent its time ------------------------------------------------- */

/* Makes one launch, which reads the device's clock around each node, and waits for it. That blocks
 * reloads, checked and profiled launches, and other calls on the exec. It has the usual edges, but
 * uses no PDL and is not checked. It and the next launch each build a CUgraph. `stream` may be
 * NULL. It fails as cw_exec_launch does, and may then have run. */
CW_API cw_status cw_exec_profile(cw_exec *exec, cw_stream *stream, cw_profile **out);
CW_API cw_status cw_profile_release(cw_profile *profile);
CW_API cw_profile *cw_profile_retain(cw_profile *profile);

typedef struct cw_profile_info {
    size_t struct_size;
    size_t span_count;
    size_t lost_count; /* spans of nodes in loops, past the most that a profile keeps */
    double seconds;    /* from the first start to the last end */
} cw_profile_info;

/* One run of one node. Disabled nodes have none, nor do subgraphs, allocs and frees. A constant
 * node that follows no other node may be uploaded before the graph starts, and then has none
 * either. Reading the clock adds about a microsecond to each.
 *
 * The nodes of a fused kernel share one span. Its `kind_name` is "fused kernel", its `name` is as
 * in cw_step_info, and its `node` is the while node that it replaces, or else the last of them. */
typedef struct cw_span_info {
    size_t struct_size;
    const char *name; /* as in cw_node_info */
    const char *kind_name;
    double start; /* in seconds, from the first span's */
    double end;
    cw_node node;
    uint32_t reserved;
} cw_span_info;

/* Each fills `info`. Spans are numbered from 0, in the order of their starts. */
CW_API cw_status cw_profile_get_info(const cw_profile *profile, cw_profile_info *info);
CW_API cw_status cw_profile_get_span(const cw_profile *profile, size_t index, cw_span_info *info);

/* Writes a JSON trace that Perfetto opens. Fails with CW_E_IO, and with CW_E_UNSUPPORTED in a
 * library that was built without Jansson. */
CW_API cw_status cw_profile_write_trace(const cw_profile *profile, const char *path);

/* ---- Timing: how long a whole launch takes on the device ------------------------------------- */

enum cw_time_flag {
    /* Empty the L2 cache first, by reading twice its size. The context keeps that much memory. */
    CW_TIME_COLD = 1
};

typedef struct cw_time_desc {
    size_t struct_size;
    uint32_t flags; /* cw_time_flag bits */
    uint32_t reserved;
} cw_time_desc;

/* Makes one launch between two readings of the device's clock, waits for it, and gives the time
 * between them, less that between two readings with nothing to run. It is never negative. The
 * launch has its usual edges, fused kernels and PDL, and is not checked. The first call builds a
 * CUgraph, which the exec keeps beside the ordinary one. A context makes one checked, profiled or
 * timed launch at a time. `stream` may be NULL. It fails as cw_exec_launch does, and may then have
 * run. */
CW_API cw_status cw_exec_time(cw_exec *exec, cw_stream *stream, const cw_time_desc *desc,
                              double *out_seconds);

/* Gives the present frequency of a multiprocessor's clock. It runs one thread for about 50
 * microseconds, on a stream of its own, and waits for that. It also waits for another thread's
 * checked, profiled or timed launch. */
CW_API cw_status cw_context_measure_clock(cw_context *context, double *out_hertz);

/* ---- Jobs: a graph with its code, its data and its expected result, as a file -----------------
 *
 * docs/jobs.md describes the format. Loading makes the ordinary calls, so it fails as those do, and
 * with CW_E_BAD_JOB. A message starts with the file and the place in it, such as nodes[2].args[1].
 * A library that was built without Jansson fails to load and to save with CW_E_UNSUPPORTED.
 */

/* Something that a job file names and the program provides. Set one of the five fields after
 * `name`. A module or a buffer replaces the file's, and the buffer keeps its contents. */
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
    const char *directory; /* for the file's relative paths; default: its own, or the working one */
    /* Each is NAME=VALUE, such as "n=4Mi". It replaces a param, an input's initial value, a
     * module's path or a buffer's data. Its paths are relative to the working directory, unless it
     * is a value of the file's own sweep. */
    const char *const *set;
    size_t set_count;
    const cw_provided_desc *const *provided; /* a context that only plans needs no functions */
    size_t provided_count;
    const char *name; /* for messages; default: the path */
    /* A job of the same context to compare this one with, which has just been launched. The two
     * share the buffers that agree in name, type and data, and those that it writes get their first
     * contents again. If the file has no `expect`, the buffers that the baseline wrote are
     * expected. */
    cw_job *baseline;
    double atol; /* unless it is 0, each of these replaces that of every expectation */
    double rtol;
    uint32_t flags; /* cw_job_flag bits */
    uint32_t reserved;
} cw_job_desc;

/* Each loads the modules, fills the buffers, runs `setup` and builds the graph. A context that only
 * plans reads no more of a data file than its header, and runs nothing. */
CW_API cw_status cw_job_load_file(cw_context *context, const char *path, const cw_job_desc *desc,
                                  cw_job **out);
CW_API cw_status cw_job_load_memory(cw_context *context, const char *text, size_t size,
                                    const cw_job_desc *desc, cw_job **out);
CW_API cw_status cw_job_release(cw_job *job);
CW_API cw_job *cw_job_retain(cw_job *job);

/* The job's graph, which lives as long as the job. Instantiate it, nest it or add to it. */
CW_API cw_graph *cw_job_graph(cw_job *job);

/* Each gives the object of exactly this name, or fails with CW_E_NOT_FOUND. */
CW_API cw_status cw_job_find_buffer(cw_job *job, const char *name, cw_buffer **out);
CW_API cw_status cw_job_find_module(cw_job *job, const char *name, cw_module **out);

typedef struct cw_job_info {
    size_t struct_size;
    const char *const *sweep; /* from `bench`, each as NAME=VALUE,VALUE... */
    size_t sweep_count;
    const char *const *host_functions; /* the names that its host nodes give, each once */
    size_t host_function_count;
    const char *const *capture_functions; /* likewise */
    size_t capture_function_count;
    size_t expectation_count;
    double bytes; /* these two are from `bench`, or 0 */
    double flops;
    uint32_t skipped; /* 1 if the params fail `where` */
    uint32_t reserved;
} cw_job_info;

CW_API cw_status cw_job_get_info(const cw_job *job, cw_job_info *info);

/* Queues copies that put the buffers which nodes both read and write back to how `setup` left them.
 * `stream` may be NULL. */
CW_API cw_status cw_job_reset(cw_job *job, cw_stream *stream);

/* Waits for the launches that use the buffers, and tests `expect`. Fails with CW_E_WRONG_RESULT,
 * and a line for each expectation that names its worst item. Before that, it reports a contained
 * fault of any exec of the job's own graph, as cw_exec_wait does with ticket 0. */
CW_API cw_status cw_job_verify(cw_job *job);

/* Both take a buffer's name or a slice of it, such as "y[0:8]", and wait as cw_buffer_read does.
 * The first writes its items as text of fewer than `size` bytes, which is at least 128, and leaves
 * out the middle if they do not fit. The second writes NumPy's format if `path` ends in ".npy", and
 * otherwise the bare bytes. If that fails, an old file stays as it was. */
CW_API cw_status cw_job_format_buffer(cw_job *job, const char *name, char *out, size_t size);
CW_API cw_status cw_job_save_buffer(cw_job *job, const char *name, const char *path);

/* Each writes a job file, and the present contents of its memory to the folder PATH.data. The first
 * saves the inputs' initial values. The second saves their present ones, and waits for the exec's
 * launches. Both wait as cw_buffer_read does, and read every cw_device and cw_host that they save.
 *
 * Variables keep the bytes that were written by name, and a graph's own buffers start as zeros. A
 * module is saved as its paths. One that came from memory or images has to be provided when the job
 * is loaded, and so does each callback, by its node's name. A context that only plans saves zeros.
 *
 * They fail with CW_E_IO, and with CW_E_UNSUPPORTED for what a file cannot hold: a derived value, a
 * callback whose node has no name, a texture or surface object of your own, or an address that is
 * given as a number or in cw_bytes. An earlier save to that path then stays as it was. */
CW_API cw_status cw_graph_save(const cw_graph *graph, const char *path);
CW_API cw_status cw_exec_save(const cw_exec *exec, const char *path);

#ifdef __cplusplus
}
#endif

#endif
