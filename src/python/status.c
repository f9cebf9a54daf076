/* Statuses as exceptions, and the log as warnings. */
#include "fields.h"

typedef struct warning {
    struct warning *next;
    char text[];
} warning;

static _Thread_local warning *warnings; /* the newest is first */
static _Thread_local PyObject *cause;

/* Both are Python functions. */
static PyObject *make_error;
static PyObject *warn;

void cw_py_log(void *user, const char *message) {
    (void)user;
    const size_t size = strlen(message) + 1;
    warning *added = malloc(sizeof *added + size);
    if (!added)
        return;
    added->next = warnings;
    memcpy(added->text, message, size);
    warnings = added;
}

void cw_py_keep_cause(void) {
    PyObject *type, *exception, *traceback;
    PyErr_Fetch(&type, &exception, &traceback);
    PyErr_NormalizeException(&type, &exception, &traceback);
    if (traceback)
        PyException_SetTraceback(exception, traceback);
    Py_XDECREF(type);
    Py_XDECREF(traceback);
    PyObject *earlier = cause;
    cause = exception;
    Py_XDECREF(earlier);
}

/* A filter may turn one into an exception, and then the rest are dropped. */
static bool issue_warnings(void) {
    warning *oldest = NULL;
    for (warning *next; warnings; warnings = next) {
        next = warnings->next;
        warnings->next = oldest;
        oldest = warnings;
    }
    bool is_fine = true;
    for (warning *next; oldest; oldest = next) {
        next = oldest->next;
        PyObject *result = is_fine ? PyObject_CallFunction(warn, "s", oldest->text) : NULL;
        is_fine = result != NULL;
        Py_XDECREF(result);
        free(oldest);
    }
    return is_fine;
}

static PyObject *describe_fault(cw_status status) {
    cw_fault_info fault = {.struct_size = sizeof fault};
    if (status != CW_E_CONTAINED_FAULT || cw_last_fault(&fault) != CW_OK)
        return Py_NewRef(Py_None);
    return cw_py_load_struct(&cw_py_fault_info, &fault);
}

static PyObject *describe_failure(cw_status status, PyObject *because) {
    PyObject *message = PyUnicode_FromString(cw_last_error());
    PyObject *fault = message ? describe_fault(status) : NULL;
    PyObject *error = fault ? PyObject_CallFunction(make_error, "iOOO", (int)status, message, fault,
                                                    because ? because : Py_None)
                            : NULL;
    Py_XDECREF(message);
    Py_XDECREF(fault);
    return error;
}

bool cw_py_finish(cw_status status) {
    PyObject *because = cause;
    cause = NULL;
    PyObject *error = status == CW_OK ? NULL : describe_failure(status, because);
    Py_XDECREF(because);
    cw_py_release_postponed();
    if (status == CW_OK)
        return !warnings || issue_warnings();
    if (!error)
        return false;
    if (!issue_warnings())
        PyErr_Clear(); /* the error says more */
    PyErr_SetObject((PyObject *)Py_TYPE(error), error);
    Py_DECREF(error);
    return false;
}

void cw_py_finish_quietly(void) {
    if (!warnings)
        return;
    PyObject *type, *exception, *traceback;
    PyErr_Fetch(&type, &exception, &traceback);
    if (!issue_warnings())
        PyErr_WriteUnraisable(NULL);
    PyErr_Restore(type, exception, traceback);
}

static PyObject *set_reporters(PyObject *module, PyObject *args) {
    (void)module;
    if (!PyArg_ParseTuple(args, "OO", &make_error, &warn))
        return NULL;
    Py_INCREF(make_error);
    Py_INCREF(warn);
    Py_RETURN_NONE;
}

bool cw_py_add_status(PyObject *module) {
    static PyMethodDef functions[] = {{"set_reporters", set_reporters, METH_VARARGS, NULL}, {0}};
    return PyModule_AddFunctions(module, functions) == 0;
}
