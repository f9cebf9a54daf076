/* cuwright._core, the extension under the Python package. It uses only Python's stable ABI and the
 * public header, and leaves whatever need not be fast to the Python code.
 *
 * Every call that returns a status is made without the GIL. Even a quick one may need a lock whose
 * holder is running a Python callback.
 *
 * A function that returns false or NULL has set a Python exception. */
#ifndef CW_PYTHON_CORE_H
#define CW_PYTHON_CORE_H

#define Py_LIMITED_API 0x030b0000
#include <Python.h>

#include <cuwright.h>
#include <stdlib.h>
#include <string.h>

/* ISO C has no cast from a function to the void * of a PyType_Slot. */
#define CW_PY_SLOT(id, function) \
    { id, __extension__(void *)(function) }

/* ---- module.c ---- */

/* Makes the type, and adds it to the module. */
bool cw_py_add_type(PyObject *module, PyType_Spec *spec, PyTypeObject **out);

/* Ends the tp_dealloc of such a type. */
void cw_py_free(void *object);

/* ---- status.c ---- */

bool cw_py_add_status(PyObject *module);

/* The log of every context. It keeps the warning for cw_py_finish, as Python code may call the
 * library and a log must not. */
void cw_py_log(void *user, const char *message);

/* Takes the present exception, which becomes the cause of this thread's next failure. */
void cw_py_keep_cause(void);

/* Call it after each call of the library. It issues the call's warnings, and raises its error. */
bool cw_py_finish(cw_status status);

/* The same for a destructor, which cannot raise. */
void cw_py_finish_quietly(void);

/* ---- handle.c ---- */

typedef struct cw_py_class {
    const char *name;
    void *(*retain)(void *object);
    cw_status (*release)(void *object);
} cw_py_class;

/* clang-format off */
#define CW_PY_CLASSES(X) \
    X(image) X(context) X(stream) X(event) X(buffer) X(module) X(symbol) X(graph) X(exec) \
    X(schedule) X(profile) X(job)
/* clang-format on */
#define CW_PY_DECLARE_CLASS(name) extern const cw_py_class cw_py_##name##_class;
CW_PY_CLASSES(CW_PY_DECLARE_CLASS)

bool cw_py_add_handle(PyObject *module);

/* A Handle that takes over one reference to the object, even if this fails. */
PyObject *cw_py_handle_wrap(const cw_py_class *of, void *object);

/* The object, which lives as long as the Handle. */
void *cw_py_handle_get(const cw_py_class *of, PyObject *object);

/* Releases the objects that were dropped where that is not allowed: in a node's callback. */
void cw_py_release_postponed(void);

/* ---- value.c ---- */

/* What DLPack says of an array, besides where it is. */
typedef struct cw_py_array_facts {
    uint32_t item_type; /* the bytes of its DLDataType */
    int32_t device;     /* the GPU that it is on, or -1 */
    bool is_read_only;
} cw_py_array_facts;

typedef struct cw_py_value {
    PyObject ob_base;
    cw_value value;
    PyObject *owner; /* of what the value points to, or NULL */

    /* For an array from DLPack. */
    void *managed;
    void (*delete_managed)(void *managed);
    cw_py_array_facts facts;
} cw_py_value;

extern PyTypeObject *cw_py_value_type;

bool cw_py_add_value(PyObject *module);

/* It takes a reference to the owner, which may be NULL. */
cw_py_value *cw_py_value_create(cw_value value, PyObject *owner);

/* For a value that the library gave. It copies bytes, and retains a buffer or a symbol. */
PyObject *cw_py_value_copy(const cw_value *value);

/* Converts an int or a float to a scalar of this cw_value_kind, or fails if it would not fit. */
bool cw_py_to_scalar(PyObject *number, unsigned kind, cw_value *out);

/* ---- arrays.c ---- */

/* A library of arrays, such as PyTorch. */
typedef struct cw_py_library {
    PyObject ob_base;
    const struct cw_dlpack_exchange *exchange; /* or NULL */
    PyObject *get_stream;                      /* or NULL */
    bool arrays_stay; /* an array has the same memory for as long as it lives */
    bool arrays_own;  /* a reference to an array keeps its memory, and none is read-only */
} cw_py_library;

extern PyTypeObject *cw_py_library_type;

bool cw_py_add_arrays(PyObject *module);

static inline bool cw_py_has_current_stream(const cw_py_library *library) {
    return library->exchange || library->get_stream;
}

/* The array's memory, which the value keeps alive. */
cw_py_value *cw_py_export_array(const cw_py_library *library, PyObject *array);

/* The same, as quickly as the library allows. It returns the object that keeps the memory alive. */
PyObject *cw_py_describe_array(const cw_py_library *library, PyObject *array, cw_value *out_memory,
                               cw_py_array_facts *out);

/* A CUstream as an int, an object of the library's own, or None if it has no current stream. */
PyObject *cw_py_current_stream(const cw_py_library *library, int device);

/* ---- callbacks.c: in each of these, `user` is a Python object ---- */

void cw_py_run_host(void *user, const cw_value *args);
int cw_py_run_capture(void *user, struct CUstream_st *stream, const cw_value *args);
int cw_py_run_derived(void *user, const cw_value *args, void *result);
void cw_py_destroy(void *user);

/* Between these two, which are called with the GIL, cw_py_destroy need not take it on this thread:
 * the second drops the references. */
typedef struct cw_py_dropped {
    size_t count;
    PyObject *items[40];
    struct cw_py_dropped *outer;
} cw_py_dropped;

void cw_py_dropped_begin(cw_py_dropped *dropped);
void cw_py_dropped_end(cw_py_dropped *dropped);

/* ---- functions.c and launcher.c ---- */

bool cw_py_add_functions(PyObject *module);
bool cw_py_add_launcher(PyObject *module);

#endif
