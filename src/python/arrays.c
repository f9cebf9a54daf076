/* Library: taking arrays through DLPack, and asking for the stream that their library is using. */
#include "core.h"
#include "dlpack.h"

PyTypeObject *cw_py_library_type;

static PyObject *method_name;
static PyObject *no_args;
static PyObject *keywords[2]; /* for __dlpack__, by whether the library has a current stream */

/* ---- Getting a managed tensor ---- */

static void delete_versioned(void *managed) {
    cw_dlpack_versioned *self = managed;
    if (self->deleter)
        self->deleter(self);
}

static void delete_unversioned(void *managed) {
    cw_dlpack_unversioned *self = managed;
    if (self->deleter)
        self->deleter(self);
}

static const cw_dlpack_tensor *adopt_versioned(cw_dlpack_versioned *managed, cw_py_value *owner) {
    owner->managed = managed;
    owner->delete_managed = delete_versioned;
    if (managed->major != 1) {
        PyErr_Format(PyExc_BufferError, "the array needs DLPack %u", managed->major);
        return NULL;
    }
    /* Writes to a copy would be lost. */
    owner->facts.is_read_only = managed->flags & (CW_DLPACK_READ_ONLY | CW_DLPACK_IS_COPY);
    return &managed->tensor;
}

/* Renaming the capsule tells its destructor that the tensor has been taken. */
static const cw_dlpack_tensor *adopt_capsule(PyObject *capsule, cw_py_value *owner) {
    const bool is_versioned = PyCapsule_IsValid(capsule, "dltensor_versioned");
    void *managed = PyCapsule_GetPointer(capsule, is_versioned ? "dltensor_versioned" : "dltensor");
    if (!managed ||
        PyCapsule_SetName(capsule, is_versioned ? "used_dltensor_versioned" : "used_dltensor"))
        return NULL;
    if (is_versioned)
        return adopt_versioned(managed, owner);
    owner->managed = managed;
    owner->delete_managed = delete_unversioned;
    return &((cw_dlpack_unversioned *)managed)->tensor;
}

/* Work that goes on the library's current stream needs no synchronisation. A library with no such
 * stream is asked to have the array ready for the legacy default stream. */
static const cw_dlpack_tensor *call_dlpack(const cw_py_library *library, PyObject *array,
                                           cw_py_value *owner) {
    PyObject *method = PyObject_GetAttr(array, method_name);
    if (!method)
        return NULL;
    PyObject *capsule = PyObject_Call(method, no_args, keywords[cw_py_has_current_stream(library)]);
    if (!capsule && PyErr_ExceptionMatches(PyExc_TypeError)) { /* it is older than DLPack 1.0 */
        PyErr_Clear();
        capsule = PyObject_CallNoArgs(method);
    }
    Py_DECREF(method);
    const cw_dlpack_tensor *tensor = capsule ? adopt_capsule(capsule, owner) : NULL;
    Py_XDECREF(capsule);
    return tensor;
}

static const cw_dlpack_tensor *get_tensor(const cw_py_library *library, PyObject *array,
                                          cw_py_value *owner) {
    if (!library->exchange)
        return call_dlpack(library, array, owner);
    cw_dlpack_versioned *managed;
    if (library->exchange->export_array(array, &managed) != 0)
        return NULL;
    if (managed->tensor.type_code != CW_DLPACK_COMPLEX)
        return adopt_versioned(managed, owner);

    /* Only its method refuses a PyTorch tensor that is lazily conjugated. */
    delete_versioned(managed);
    return call_dlpack(library, array, owner);
}

/* ---- Describing it ---- */

static bool count_items(const cw_dlpack_tensor *tensor, uint64_t *out) {
    bool is_contiguous = true;
    int64_t count = 1;
    for (int32_t i = tensor->dimensions; i-- > 0; count *= tensor->shape[i])
        is_contiguous &= !tensor->strides || tensor->shape[i] == 1 || tensor->strides[i] == count;
    *out = (uint64_t)count;
    if (is_contiguous || !count)
        return true;
    PyErr_SetString(PyExc_ValueError, "the array is not contiguous, in row-major order");
    return false;
}

static bool describe(const cw_dlpack_tensor *tensor, cw_value *out_memory, cw_py_array_facts *out) {
    uint64_t count;
    if (!count_items(tensor, &count))
        return false;
    const uint64_t size = (count * tensor->type_bits * tensor->type_lanes + 7) / 8;
    const uint64_t address = (uintptr_t)tensor->data + tensor->byte_offset;
    out->item_type = tensor->type_code | (uint32_t)tensor->type_bits << 8;
    out->device = tensor->device_type == CW_DLPACK_CUDA ? tensor->device : -1;
    switch (tensor->device_type) {
    case CW_DLPACK_CPU:
    case CW_DLPACK_CUDA_HOST:
        *out_memory = cw_host((void *)address, size);
        return true;
    case CW_DLPACK_CUDA:
    case CW_DLPACK_MANAGED:
        *out_memory = cw_device(address, size);
        return true;
    default:
        PyErr_Format(PyExc_ValueError,
                     "the array is on a device that is not CUDA's, of DLPack's type %d",
                     tensor->device_type);
        return false;
    }
}

cw_py_value *cw_py_export_array(const cw_py_library *library, PyObject *array) {
    cw_py_value *value = cw_py_value_create(cw_null(), NULL);
    const cw_dlpack_tensor *tensor = value ? get_tensor(library, array, value) : NULL;
    if (tensor && describe(tensor, &value->value, &value->facts))
        return value;
    Py_XDECREF((PyObject *)value);
    return NULL;
}

PyObject *cw_py_describe_array(const cw_py_library *library, PyObject *array, cw_value *out_memory,
                               cw_py_array_facts *out) {
    if (library->arrays_own && library->exchange && library->exchange->describe_array) {
        cw_dlpack_tensor tensor;
        if (library->exchange->describe_array(array, &tensor) != 0)
            return NULL;
        out->is_read_only = false;
        if (tensor.type_code != CW_DLPACK_COMPLEX)
            return describe(&tensor, out_memory, out) ? Py_NewRef(array) : NULL;
    }
    cw_py_value *value = cw_py_export_array(library, array);
    if (value) {
        *out_memory = value->value;
        *out = value->facts;
    }
    return (PyObject *)value;
}

PyObject *cw_py_current_stream(const cw_py_library *library, int device) {
    if (library->exchange) {
        void *stream;
        return library->exchange->get_stream(CW_DLPACK_CUDA, device, &stream) == 0
                   ? PyLong_FromVoidPtr(stream)
                   : NULL;
    }
    return library->get_stream ? PyObject_CallFunction(library->get_stream, "i", device)
                               : Py_NewRef(Py_None);
}

/* ---- The type ---- */

static const cw_dlpack_exchange *find_exchange(PyObject *capsule) {
    static const char name[] = "dlpack_exchange_api";
    const cw_dlpack_exchange *exchange =
        PyCapsule_IsValid(capsule, name) ? PyCapsule_GetPointer(capsule, name) : NULL;
    while (exchange && exchange->major != 1)
        exchange = exchange->older;
    return exchange;
}

static PyObject *new_library(PyTypeObject *type, PyObject *args, PyObject *kwargs) {
    (void)kwargs;
    PyObject *exchange, *get_stream;
    int arrays_stay, arrays_own;
    if (!PyArg_ParseTuple(args, "OOpp", &exchange, &get_stream, &arrays_stay, &arrays_own))
        return NULL;
    cw_py_library *self = (cw_py_library *)PyType_GenericAlloc(type, 0);
    if (self) {
        self->exchange = find_exchange(exchange); /* which lasts as long as the process */
        self->get_stream = get_stream == Py_None ? NULL : Py_NewRef(get_stream);
        self->arrays_stay = arrays_stay;
        self->arrays_own = arrays_own;
    }
    return (PyObject *)self;
}

static void free_library(PyObject *object) {
    Py_XDECREF(((cw_py_library *)object)->get_stream);
    cw_py_free(object);
}

static PyObject *export_array(PyObject *object, PyObject *array) {
    return (PyObject *)cw_py_export_array((cw_py_library *)object, array);
}

static PyObject *current_stream(PyObject *object, PyObject *args) {
    int device;
    return PyArg_ParseTuple(args, "i", &device)
               ? cw_py_current_stream((cw_py_library *)object, device)
               : NULL;
}

bool cw_py_add_arrays(PyObject *module) {
    static PyMethodDef methods[] = {{"export", export_array, METH_O, NULL},
                                    {"current_stream", current_stream, METH_VARARGS, NULL},
                                    {0}};
    PyType_Slot slots[] = {CW_PY_SLOT(Py_tp_new, new_library),
                           CW_PY_SLOT(Py_tp_dealloc, free_library),
                           {Py_tp_methods, methods},
                           {0}};
    PyType_Spec spec = {"cuwright._core.Library", sizeof(cw_py_library), 0, 0, slots};
    method_name = PyUnicode_InternFromString("__dlpack__");
    no_args = PyTuple_New(0);

    /* Interned keywords are found much sooner. */
    keywords[false] = Py_BuildValue("{N(ii)}", PyUnicode_InternFromString("max_version"), 1, 1);
    keywords[true] = Py_BuildValue("{N(ii)Ni}", PyUnicode_InternFromString("max_version"), 1, 1,
                                   PyUnicode_InternFromString("stream"), -1);
    return method_name && no_args && keywords[false] && keywords[true] &&
           cw_py_add_type(module, &spec, &cw_py_library_type);
}
