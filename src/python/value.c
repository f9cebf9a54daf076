/* Value: a cw_value, and the owner of whatever it points to. */
#include "core.h"

#include <math.h>
#include <structmember.h>

PyTypeObject *cw_py_value_type;

cw_py_value *cw_py_value_create(cw_value value, PyObject *owner) {
    cw_py_value *self = (cw_py_value *)PyType_GenericAlloc(cw_py_value_type, 0);
    if (self) {
        self->value = value;
        self->owner = Py_XNewRef(owner);
    }
    return self;
}

static PyObject *wrap(cw_value value, PyObject *owner) {
    return (PyObject *)cw_py_value_create(value, owner);
}

/* The same for a new reference to the owner, or NULL after a failure. */
static PyObject *wrap_with_new_owner(cw_value value, PyObject *owner) {
    PyObject *result = owner ? wrap(value, owner) : NULL;
    Py_XDECREF(owner);
    return result;
}

static void free_value(PyObject *object) {
    cw_py_value *self = (cw_py_value *)object;
    if (self->managed) { /* whose deleter may run Python code */
        PyObject *type, *exception, *traceback;
        PyErr_Fetch(&type, &exception, &traceback);
        self->delete_managed(self->managed);
        PyErr_Restore(type, exception, traceback);
    }
    Py_XDECREF(self->owner);
    cw_py_free(self);
}

PyObject *cw_py_value_copy(const cw_value *value) {
    if (value->kind == CW_VALUE_BYTES) {
        PyObject *bytes = PyBytes_FromStringAndSize(value->as.bytes, (Py_ssize_t)value->size);
        return bytes ? wrap_with_new_owner(cw_bytes(PyBytes_AsString(bytes), value->size), bytes)
                     : NULL;
    }
    if (value->kind != CW_VALUE_BUFFER && value->kind != CW_VALUE_VARIABLE)
        return wrap(*value, NULL);
    const cw_py_class *of =
        value->kind == CW_VALUE_BUFFER ? &cw_py_buffer_class : &cw_py_symbol_class;
    return wrap_with_new_owner(*value, cw_py_handle_wrap(of, of->retain(value->as.pointer)));
}

/* ---- Numbers ---- */

static bool fail_to_fit(void) {
    PyErr_SetString(PyExc_OverflowError, "the number does not fit its type");
    return false;
}

static bool to_float(PyObject *number, unsigned kind, cw_value *out) {
    const double wide = PyFloat_AsDouble(number);
    if (wide == -1 && PyErr_Occurred())
        return false;
    *out = kind == CW_VALUE_F32 ? cw_f32((float)wide) : cw_f64(wide);
    return kind == CW_VALUE_F64 || !isinf(out->as.f32) || isinf(wide) || fail_to_fit();
}

static bool to_integer(PyObject *number, unsigned kind, cw_value *out) {
    if (kind == CW_VALUE_U64) {
        *out = cw_u64(PyLong_AsUnsignedLongLong(number));
        return out->as.u64 != UINT64_MAX || !PyErr_Occurred();
    }
    const long long wide = PyLong_AsLongLong(number);
    if (wide == -1 && PyErr_Occurred())
        return false;
    switch (kind) {
#define CASE(value_kind, name, type)  \
    case value_kind:                  \
        *out = cw_##name((type)wide); \
        return out->as.name == wide || fail_to_fit()
        CASE(CW_VALUE_I8, i8, int8_t);
        CASE(CW_VALUE_U8, u8, uint8_t);
        CASE(CW_VALUE_I16, i16, int16_t);
        CASE(CW_VALUE_U16, u16, uint16_t);
        CASE(CW_VALUE_I32, i32, int32_t);
        CASE(CW_VALUE_U32, u32, uint32_t);
    default:
        *out = cw_i64(wide);
        return true;
    }
}

bool cw_py_to_scalar(PyObject *number, unsigned kind, cw_value *out) {
    if (kind == CW_VALUE_F32 || kind == CW_VALUE_F64)
        return to_float(number, kind, out);
    if (kind >= CW_VALUE_I8 && kind <= CW_VALUE_U64)
        return to_integer(number, kind, out);
    PyErr_SetString(PyExc_TypeError, "that kind of value is not a number");
    return false;
}

/* ---- Making values ---- */

static PyObject *make_scalar(PyObject *module, PyObject *args) {
    (void)module;
    PyObject *number;
    unsigned kind;
    cw_value value;
    if (!PyArg_ParseTuple(args, "IO", &kind, &number) || !cw_py_to_scalar(number, kind, &value))
        return NULL;
    return wrap(value, NULL);
}

static int to_u64(PyObject *number, void *out) {
    *(uint64_t *)out = PyLong_AsUnsignedLongLong(number);
    return !PyErr_Occurred();
}

/* For the kinds that are made of two integers, or of none. */
static PyObject *make_value(PyObject *module, PyObject *args) {
    (void)module;
    unsigned kind;
    uint64_t first = 0, second = 0;
    PyObject *owner = NULL;
    if (!PyArg_ParseTuple(args, "I|O&O&O", &kind, to_u64, &first, to_u64, &second, &owner))
        return NULL;
    switch (kind) {
    case CW_VALUE_NULL:
        return wrap(cw_null(), NULL);
    case CW_VALUE_UNSET:
        return wrap(cw_unset(), NULL);
    case CW_VALUE_DEVICE:
        return wrap(cw_device(first, second), owner);
    case CW_VALUE_HOST:
        return wrap(cw_host((void *)first, second), owner);
    case CW_VALUE_TEXTURE:
        return wrap(cw_texture_object(first, (void *)second), owner);
    case CW_VALUE_SURFACE:
        return wrap(cw_surface_object(first, (void *)second), owner);
    default:
        return PyErr_Format(PyExc_ValueError, "that kind of value is not made of integers");
    }
}

static PyObject *make_bytes(PyObject *module, PyObject *bytes) {
    (void)module;
    const char *data = PyBytes_AsString(bytes);
    return data ? wrap(cw_bytes(data, (size_t)PyBytes_Size(bytes)), bytes) : NULL;
}

/* The owner is a memoryview of our own, which nothing else can release. */
static PyObject *make_host(PyObject *module, PyObject *array) {
    (void)module;
    PyObject *owner = PyMemoryView_FromObject(array);
    Py_buffer view;
    if (!owner || PyObject_GetBuffer(owner, &view, PyBUF_SIMPLE) != 0) {
        Py_XDECREF(owner);
        return NULL;
    }
    const cw_value memory = cw_host(view.buf, (size_t)view.len);
    PyBuffer_Release(&view);
    return wrap_with_new_owner(memory, owner);
}

static PyObject *make_buffer(PyObject *module, PyObject *handle) {
    (void)module;
    cw_buffer *buffer = cw_py_handle_get(&cw_py_buffer_class, handle);
    return buffer ? wrap(cw_buf(buffer), handle) : NULL;
}

static PyObject *make_variable(PyObject *module, PyObject *handle) {
    (void)module;
    cw_symbol *symbol = cw_py_handle_get(&cw_py_symbol_class, handle);
    return symbol ? wrap(cw_var(symbol), handle) : NULL;
}

/* `members` is a tuple of pairs of an offset and a Value. */
static PyObject *make_struct(PyObject *module, PyObject *args) {
    (void)module;
    PyObject *data, *members;
    if (!PyArg_ParseTuple(args, "SO!", &data, &PyTuple_Type, &members))
        return NULL;
    const Py_ssize_t count = PyTuple_Size(members);
    PyObject *room = PyByteArray_FromStringAndSize(NULL, count * (Py_ssize_t)sizeof(cw_field));
    if (!room)
        return NULL;
    cw_field *fields = (cw_field *)(void *)PyByteArray_AsString(room);
    for (Py_ssize_t i = 0; i < count; i++) {
        cw_py_value *member;
        if (!PyArg_ParseTuple(PyTuple_GetItem(members, i), "O&O!", to_u64, &fields[i].offset,
                              cw_py_value_type, &member)) {
            Py_DECREF(room);
            return NULL;
        }
        fields[i].value = member->value;
    }
    const cw_value value =
        cw_struct(PyBytes_AsString(data), (size_t)PyBytes_Size(data), fields, (size_t)count);
    return wrap_with_new_owner(value, Py_BuildValue("OON", data, members, room));
}

/* ---- Methods and attributes ---- */

static PyObject *slice(PyObject *object, PyObject *args) {
    uint64_t offset, size;
    if (!PyArg_ParseTuple(args, "O&O&", to_u64, &offset, to_u64, &size))
        return NULL;
    return wrap(cw_slice(((cw_py_value *)object)->value, offset, size), object);
}

static PyObject *with_access(PyObject *object, PyObject *args) {
    int reads, writes;
    if (!PyArg_ParseTuple(args, "pp", &reads, &writes))
        return NULL;
    cw_value (*state)(cw_value) = !writes ? cw_in : reads ? cw_inout : cw_out;
    return wrap(state(((cw_py_value *)object)->value), object);
}

/* Of a scalar, an address, or a texture or surface object. */
static PyObject *get_number(PyObject *object, void *unused) {
    (void)unused;
    const cw_value *value = &((cw_py_value *)object)->value;
    switch (value->kind) {
    case CW_VALUE_I8:
        return PyLong_FromLong(value->as.i8);
    case CW_VALUE_I16:
        return PyLong_FromLong(value->as.i16);
    case CW_VALUE_I32:
        return PyLong_FromLong(value->as.i32);
    case CW_VALUE_I64:
        return PyLong_FromLongLong(value->as.i64);
    case CW_VALUE_F32:
        return PyFloat_FromDouble(value->as.f32);
    case CW_VALUE_F64:
        return PyFloat_FromDouble(value->as.f64);
    default:
        return PyLong_FromUnsignedLongLong(value->as.u64);
    }
}

bool cw_py_add_value(PyObject *module) {
    static PyMethodDef functions[] = {{"make_scalar", make_scalar, METH_VARARGS, NULL},
                                      {"make_value", make_value, METH_VARARGS, NULL},
                                      {"make_bytes", make_bytes, METH_O, NULL},
                                      {"make_host", make_host, METH_O, NULL},
                                      {"make_buffer", make_buffer, METH_O, NULL},
                                      {"make_variable", make_variable, METH_O, NULL},
                                      {"make_struct", make_struct, METH_VARARGS, NULL},
                                      {0}};
    static PyMethodDef methods[] = {{"slice", slice, METH_VARARGS, NULL},
                                    {"with_access", with_access, METH_VARARGS, NULL},
                                    {0}};
    static PyGetSetDef attributes[] = {{.name = "number", .get = get_number}, {0}};
    static PyMemberDef members[] = {
        {"kind", T_USHORT, offsetof(cw_py_value, value.kind), READONLY, NULL},
        {"size", T_ULONGLONG, offsetof(cw_py_value, value.size), READONLY, NULL},
        {"owner", T_OBJECT, offsetof(cw_py_value, owner), READONLY, NULL},
        {"item_type", T_UINT, offsetof(cw_py_value, facts.item_type), READONLY, NULL},
        {"device", T_INT, offsetof(cw_py_value, facts.device), READONLY, NULL},
        {"is_read_only", T_BOOL, offsetof(cw_py_value, facts.is_read_only), READONLY, NULL},
        {0}};
    PyType_Slot slots[] = {CW_PY_SLOT(Py_tp_dealloc, free_value),
                           {Py_tp_methods, methods},
                           {Py_tp_getset, attributes},
                           {Py_tp_members, members},
                           {0}};
    PyType_Spec spec = {"cuwright._core.Value", sizeof(cw_py_value), 0,
                        Py_TPFLAGS_DISALLOW_INSTANTIATION, slots};
    return cw_py_add_type(module, &spec, &cw_py_value_type) &&
           PyModule_AddFunctions(module, functions) == 0;
}
