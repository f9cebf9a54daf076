#include "core.h"

bool cw_py_add_type(PyObject *module, PyType_Spec *spec, PyTypeObject **out) {
    *out = (PyTypeObject *)PyType_FromSpec(spec);
    return *out && PyModule_AddType(module, *out) == 0;
}

void cw_py_free(void *object) {
    PyObject *type = (PyObject *)Py_TYPE((PyObject *)object);
    PyObject_Free(object);
    Py_DECREF(type);
}

PyMODINIT_FUNC PyInit__core(void);

PyMODINIT_FUNC PyInit__core(void) {
    static PyModuleDef definition = {
        .m_base = PyModuleDef_HEAD_INIT,
        .m_name = "cuwright._core",
        .m_doc = "The C API, for the rest of the package.",
        .m_size = -1,
    };
    PyObject *module = PyModule_Create(&definition);
    if (module && cw_py_add_status(module) && cw_py_add_handle(module) && cw_py_add_value(module) &&
        cw_py_add_arrays(module) && cw_py_add_functions(module) && cw_py_add_launcher(module) &&
        PyModule_AddIntConstant(module, "VERSION", cw_version()) == 0)
        return module;
    Py_XDECREF(module);
    return NULL;
}
