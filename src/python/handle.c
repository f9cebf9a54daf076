/* Handle: one reference to an object of the library. */
#include "core.h"

#define DEFINE_CLASS(name)                          \
    static void *retain_##name(void *object) {      \
        return cw_##name##_retain(object);          \
    }                                               \
    static cw_status release_##name(void *object) { \
        return cw_##name##_release(object);         \
    }                                               \
    const cw_py_class cw_py_##name##_class = {#name, retain_##name, release_##name};
CW_PY_CLASSES(DEFINE_CLASS)

typedef struct handle {
    PyObject ob_base;
    const cw_py_class *of;
    void *object;
    PyObject *kept; /* until the object has been released; or NULL */
    struct handle *next_postponed;
} handle;

static PyTypeObject *handle_type;
static handle *postponed; /* under the GIL */

static cw_status release(const cw_py_class *of, void *object) {
    PyThreadState *thread = PyEval_SaveThread();
    const cw_status status = of->release(object);
    PyEval_RestoreThread(thread);
    return status;
}

static void free_handle(PyObject *object) {
    handle *self = (handle *)object;
    if (release(self->of, self->object) != CW_OK) {
        self->next_postponed = postponed;
        postponed = self;
        return;
    }
    Py_XDECREF(self->kept);
    cw_py_free(self);
    cw_py_finish_quietly();
}

void cw_py_release_postponed(void) {
    handle *next = postponed;
    postponed = NULL;
    while (next) {
        handle *self = next;
        next = self->next_postponed;
        free_handle(&self->ob_base);
    }
}

PyObject *cw_py_handle_wrap(const cw_py_class *of, void *object) {
    handle *self = (handle *)PyType_GenericAlloc(handle_type, 0);
    if (!self) {
        (void)release(of, object);
        return NULL;
    }
    self->of = of;
    self->object = object;
    return &self->ob_base;
}

void *cw_py_handle_get(const cw_py_class *of, PyObject *object) {
    if (Py_IS_TYPE(object, handle_type) && ((handle *)object)->of == of)
        return ((handle *)object)->object;
    PyErr_Format(PyExc_TypeError, "a cuwright %s is needed", of->name);
    return NULL;
}

static PyObject *keep(PyObject *object, PyObject *kept) {
    handle *self = (handle *)object;
    if (self->kept)
        return PyErr_Format(PyExc_ValueError, "the handle already keeps an object");
    self->kept = Py_NewRef(kept);
    Py_RETURN_NONE;
}

static PyObject *get_address(PyObject *object, void *unused) {
    (void)unused;
    return PyLong_FromVoidPtr(((handle *)object)->object);
}

bool cw_py_add_handle(PyObject *module) {
    static PyMethodDef methods[] = {{"keep", keep, METH_O, NULL}, {0}};
    static PyGetSetDef attributes[] = {{.name = "address", .get = get_address}, {0}};
    PyType_Slot slots[] = {CW_PY_SLOT(Py_tp_dealloc, free_handle),
                           {Py_tp_methods, methods},
                           {Py_tp_getset, attributes},
                           {0}};
    PyType_Spec spec = {"cuwright._core.Handle", sizeof(handle), 0,
                        Py_TPFLAGS_DISALLOW_INSTANTIATION, slots};
    return cw_py_add_type(module, &spec, &handle_type);
}
