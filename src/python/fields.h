/* Converting between Python objects and C, as tables say. One description serves for the field of a
 * struct and for the parameter of a function. A struct is a dict in Python. */
#ifndef CW_PYTHON_FIELDS_H
#define CW_PYTHON_FIELDS_H

#include "core.h"

typedef enum cw_py_type {
    CW_PY_END, /* of a table */
    CW_PY_BOOL,
    CW_PY_I32,
    CW_PY_U32,
    CW_PY_I64,
    CW_PY_U64, /* also a size, or a pointer that Python has as an int */
    CW_PY_DOUBLE,
    CW_PY_TEXT,
    CW_PY_PATH,
    CW_PY_BYTES, /* these two are a pointer, and then a size */
    CW_PY_WRITABLE_BYTES,
    CW_PY_VALUE,
    CW_PY_HANDLE,
    CW_PY_STRUCT,
    CW_PY_STRUCT_POINTER,
    CW_PY_LOG,     /* any Python object stands for cw_py_log */
    CW_PY_CALLBACK /* the Python object becomes the struct's `user` */
} cw_py_type;

typedef struct cw_py_field {
    const char *name;
    size_t offset;
    cw_py_type type;
    uint8_t length;        /* if it is an array */
    bool is_list;          /* it is a pointer to items of that type, and then their count */
    bool is_output;        /* of a function */
    const cw_py_class *of; /* for a handle */
    const struct cw_py_struct *layout; /* for a struct */

    /* For a callback. With no function, the object is only kept alive. */
    void (*function)(void);
    size_t user_offset;
    size_t destroy_offset;
} cw_py_field;

typedef struct cw_py_struct {
    size_t size;
    bool states_size; /* it starts with struct_size */
    const cw_py_field *fields;
} cw_py_struct;

/* What the arguments of one call point to. Both are Python lists. */
typedef struct cw_py_scope {
    PyObject *held;  /* until the call has returned */
    PyObject *given; /* each has a reference more, which the library owns if the call succeeds */
} cw_py_scope;

bool cw_py_scope_begin(cw_py_scope *scope);
void cw_py_scope_end(cw_py_scope *scope, bool has_succeeded);

/* Zeroed room for `count` items of the field's type, which lasts as long as the scope. */
void *cw_py_allocate(cw_py_scope *scope, const cw_py_field *field, size_t count);

/* `base` is the struct that has the field. None leaves it as zeros. */
bool cw_py_store(cw_py_scope *scope, const cw_py_field *field, PyObject *object, void *base);

/* A handle's reference is taken over. */
PyObject *cw_py_load(const cw_py_field *field, const void *base);
PyObject *cw_py_load_struct(const cw_py_struct *layout, const void *data);

/* In structs.c. */
/* clang-format off */
#define CW_PY_STRUCTS(X) \
    X(image_desc) X(context_desc) X(stream_desc) X(event_desc) X(buffer_desc) X(foreign_desc) \
    X(module_desc) X(reload_desc) X(graph_desc) X(array_desc) X(derived_desc) X(texture_desc) \
    X(kernel_desc) X(constant_desc) X(copy_desc) X(fill_desc) X(host_desc) X(alloc_desc) \
    X(free_desc) X(event_record_desc) X(event_wait_desc) X(capture_desc) X(subgraph_desc) \
    X(if_desc) X(switch_desc) X(while_desc) X(exec_desc) X(time_desc) X(job_desc) X(image_info) \
    X(unit_info) X(target_info) X(kernel_info) X(variable_info) X(analysis_info) X(param_info) \
    X(driver_info) X(context_info) X(function_info) X(symbol_info) X(graph_info) X(node_info) \
    X(input_info) X(fault_info) X(schedule_info) X(step_info) X(profile_info) X(span_info) \
    X(job_info) X(match) X(input_use)
/* clang-format on */
#define CW_PY_DECLARE_STRUCT(name) extern const cw_py_struct cw_py_##name;
CW_PY_STRUCTS(CW_PY_DECLARE_STRUCT)

#endif
