/* Calling Python from the library, on any thread. Once the interpreter has begun to shut down, a
 * thread that asked for the GIL would never return, so these then do nothing. */
#include "core.h"

/* Calls `function` with a list of the values, and then with `extra` unless that is NULL. */
static PyObject *call(PyObject *function, const cw_value *args, PyObject *extra) {
    PyObject *values = PyList_New(0);
    for (; values && args && args->kind != CW_VALUE_NONE; args++) {
        PyObject *value = cw_py_value_copy(args);
        if (!value || PyList_Append(values, value) != 0)
            Py_CLEAR(values);
        Py_XDECREF(value);
    }
    PyObject *result = values ? PyObject_CallFunctionObjArgs(function, values, extra, NULL) : NULL;
    Py_XDECREF(values);
    return result;
}

/* Drops the result of a callback whose failure goes to the caller of the library. */
static int conclude(PyObject *result, PyGILState_STATE gil) {
    const bool has_failed = PyErr_Occurred();
    if (has_failed)
        cw_py_keep_cause();
    Py_XDECREF(result);
    PyGILState_Release(gil);
    return has_failed;
}

void cw_py_run_host(void *user, const cw_value *args) {
    if (!Py_IsInitialized())
        return;
    const PyGILState_STATE gil = PyGILState_Ensure();
    PyObject *result = call(user, args, NULL);
    if (!result)
        PyErr_WriteUnraisable(user);
    Py_XDECREF(result);
    PyGILState_Release(gil);
}

int cw_py_run_capture(void *user, struct CUstream_st *stream, const cw_value *args) {
    if (!Py_IsInitialized())
        return 1;
    const PyGILState_STATE gil = PyGILState_Ensure();
    PyObject *handle = PyLong_FromVoidPtr(stream);
    PyObject *result = handle ? call(user, args, handle) : NULL;
    Py_XDECREF(handle);
    return conclude(result, gil);
}

/* The function returns bytes of the derived value's size. */
int cw_py_run_derived(void *user, const cw_value *args, void *result) {
    if (!Py_IsInitialized())
        return 1;
    const PyGILState_STATE gil = PyGILState_Ensure();
    PyObject *bytes = call(user, args, NULL);
    const char *data = bytes ? PyBytes_AsString(bytes) : NULL;
    if (data)
        memcpy(result, data, (size_t)PyBytes_Size(bytes));
    return conclude(bytes, gil);
}

static _Thread_local cw_py_dropped *gathering;

void cw_py_dropped_begin(cw_py_dropped *dropped) {
    dropped->count = 0;
    dropped->outer = gathering;
    gathering = dropped;
}

void cw_py_dropped_end(cw_py_dropped *dropped) {
    gathering = dropped->outer;
    for (size_t i = 0; i < dropped->count; i++)
        Py_DECREF(dropped->items[i]);
}

void cw_py_destroy(void *user) {
    cw_py_dropped *dropped = gathering;
    if (dropped && dropped->count < sizeof dropped->items / sizeof *dropped->items) {
        dropped->items[dropped->count++] = user;
        return;
    }
    if (!Py_IsInitialized())
        return;
    const PyGILState_STATE gil = PyGILState_Ensure();
    Py_DECREF((PyObject *)user);
    PyGILState_Release(gil);
}
