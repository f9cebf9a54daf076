#include "fields.h"

/* How a list, and bytes, lie in a struct. */
typedef struct counted {
    void *items;
    size_t count;
} counted;

static size_t item_size(const cw_py_field *field) {
    switch (field->type) {
    case CW_PY_I32:
    case CW_PY_U32:
        return sizeof(uint32_t);
    case CW_PY_VALUE:
        return sizeof(cw_value);
    case CW_PY_STRUCT:
        return field->layout->size;
    default:
        return sizeof(uint64_t);
    }
}

/* ---- Scopes ---- */

bool cw_py_scope_begin(cw_py_scope *scope) {
    scope->held = PyList_New(0);
    scope->given = scope->held ? PyList_New(0) : NULL;
    if (!scope->given)
        Py_XDECREF(scope->held);
    return scope->given;
}

void cw_py_scope_end(cw_py_scope *scope, bool has_succeeded) {
    for (Py_ssize_t i = 0; !has_succeeded && i < PyList_Size(scope->given); i++)
        Py_DECREF(PyList_GetItem(scope->given, i));
    Py_DECREF(scope->given);
    Py_DECREF(scope->held);
}

/* Takes over a new reference, or NULL after a failure, and returns it borrowed. */
static PyObject *hold(cw_py_scope *scope, PyObject *object) {
    const bool is_held = object && PyList_Append(scope->held, object) == 0;
    Py_XDECREF(object);
    return is_held ? object : NULL;
}

static void *allocate(cw_py_scope *scope, size_t size) {
    PyObject *room = hold(scope, PyByteArray_FromStringAndSize(NULL, (Py_ssize_t)size + 1));
    return room ? memset(PyByteArray_AsString(room), 0, size) : NULL;
}

void *cw_py_allocate(cw_py_scope *scope, const cw_py_field *field, size_t count) {
    return allocate(scope, count * item_size(field));
}

/* ---- From Python ---- */

static bool store_integer(const cw_py_field *field, PyObject *object, void *out) {
    static const unsigned kinds[] = {[CW_PY_I32] = CW_VALUE_I32,
                                     [CW_PY_U32] = CW_VALUE_U32,
                                     [CW_PY_I64] = CW_VALUE_I64,
                                     [CW_PY_U64] = CW_VALUE_U64};
    PyObject *integer = PyNumber_Index(object);
    cw_value value;
    const bool fits = integer && cw_py_to_scalar(integer, kinds[field->type], &value);
    Py_XDECREF(integer);
    if (fits) {
        memcpy(out, &value.as, value.size);
        return true;
    }
    PyErr_Clear();
    PyErr_Format(integer ? PyExc_OverflowError : PyExc_TypeError,
                 "%s must be %s of %zu bits, not %R", field->name ? field->name : "the argument",
                 field->type == CW_PY_I32 || field->type == CW_PY_I64 ? "an integer"
                                                                      : "an unsigned integer",
                 8 * item_size(field), object);
    return false;
}

/* Names in a file need not be UTF-8, and must come back to it as they were. */
static bool store_text(cw_py_scope *scope, const cw_py_field *field, PyObject *object, char **out) {
    PyObject *bytes = NULL;
    if (field->type == CW_PY_PATH)
        (void)PyUnicode_FSConverter(object, &bytes);
    else if (PyUnicode_Check(object))
        bytes = PyUnicode_AsEncodedString(object, "utf-8", "surrogateescape");
    else
        PyErr_Format(PyExc_TypeError, "%s must be a str, not %R",
                     field->name ? field->name : "a name", object);
    return hold(scope, bytes) && PyBytes_AsStringAndSize(bytes, out, NULL) == 0;
}

static bool store_bytes(cw_py_scope *scope, PyObject *object, bool is_written, counted *out) {
    PyObject *owner = hold(scope, PyMemoryView_FromObject(object));
    Py_buffer view;
    if (!owner || PyObject_GetBuffer(owner, &view, is_written ? PyBUF_WRITABLE : PyBUF_SIMPLE) != 0)
        return false;
    *out = (counted){view.buf, (size_t)view.len};
    PyBuffer_Release(&view);
    return true;
}

// NOLINTBEGIN(misc-no-recursion): structs nest only as deep as their tables do
static bool store_struct(cw_py_scope *scope, const cw_py_struct *layout, PyObject *dict,
                         void *out) {
    if (layout->states_size)
        *(size_t *)out = layout->size;
    Py_ssize_t unused = PyDict_Size(dict);
    for (const cw_py_field *field = layout->fields; unused > 0 && field->type; field++) {
        PyObject *object = PyDict_GetItemString(dict, field->name);
        unused -= object != NULL;
        if (object && !cw_py_store(scope, field, object, out))
            return false;
    }
    if (unused > 0)
        PyErr_Format(PyExc_TypeError, "a key of %R is not a field", dict);
    return !unused;
}

static bool store_item(cw_py_scope *scope, const cw_py_field *field, PyObject *object, void *out) {
    if (object == Py_None)
        return true;
    switch (field->type) {
    case CW_PY_DOUBLE:
        *(double *)out = PyFloat_AsDouble(object);
        return !PyErr_Occurred();
    case CW_PY_TEXT:
    case CW_PY_PATH:
        return store_text(scope, field, object, out);
    case CW_PY_BYTES:
    case CW_PY_WRITABLE_BYTES:
        return store_bytes(scope, object, field->type == CW_PY_WRITABLE_BYTES, out);
    case CW_PY_VALUE:
        if (!Py_IS_TYPE(object, cw_py_value_type))
            return PyErr_Format(PyExc_TypeError, "%R is not a value", object);
        *(cw_value *)out = ((cw_py_value *)object)->value;
        return true;
    case CW_PY_HANDLE:
        return (*(void **)out = cw_py_handle_get(field->of, object));
    case CW_PY_STRUCT:
        return store_struct(scope, field->layout, object, out);
    case CW_PY_STRUCT_POINTER:
        return (*(void **)out = allocate(scope, field->layout->size)) &&
               store_struct(scope, field->layout, object, *(void **)out);
    case CW_PY_LOG:
        *(void (**)(void *, const char *))out = cw_py_log;
        return true;
    default:
        return store_integer(field, object, out);
    }
}

static bool store_items(cw_py_scope *scope, const cw_py_field *field, PyObject *object, void *out) {
    PyObject *tuple = hold(scope, PySequence_Tuple(object));
    if (!tuple)
        return false;
    const size_t count = (size_t)PyTuple_Size(tuple);
    char *items = field->is_list ? cw_py_allocate(scope, field, count) : out;
    if (!items)
        return false;
    if (field->is_list)
        *(counted *)out = (counted){count ? items : NULL, count};
    else if (count > field->length)
        return PyErr_Format(PyExc_ValueError, "%s has %zu dimensions, and can have %d", field->name,
                            count, field->length);
    for (size_t i = 0; i < count; i++)
        if (!store_item(scope, field, PyTuple_GetItem(tuple, (Py_ssize_t)i),
                        items + i * item_size(field)))
            return false;
    return true;
}

static bool store_callback(cw_py_scope *scope, const cw_py_field *field, PyObject *object,
                           char *base) {
    if (PyList_Append(scope->given, object) != 0)
        return false;
    void *user = Py_NewRef(object);
    void (*destroy)(void *) = cw_py_destroy;
    if (field->function)
        memcpy(base + field->offset, &field->function, sizeof field->function);
    memcpy(base + field->user_offset, &user, sizeof user);
    memcpy(base + field->destroy_offset, &destroy, sizeof destroy);
    return true;
}

bool cw_py_store(cw_py_scope *scope, const cw_py_field *field, PyObject *object, void *base) {
    if (object == Py_None)
        return true;
    if (field->type == CW_PY_CALLBACK)
        return store_callback(scope, field, object, base);
    void *out = (char *)base + field->offset;
    return field->is_list || field->length ? store_items(scope, field, object, out)
                                           : store_item(scope, field, object, out);
}

/* ---- To Python ---- */

static PyObject *load_text(const char *text) {
    return text ? PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "surrogateescape")
                : Py_NewRef(Py_None);
}

PyObject *cw_py_load_struct(const cw_py_struct *layout, const void *data) {
    PyObject *dict = PyDict_New();
    for (const cw_py_field *field = layout->fields; dict && field->type; field++) {
        PyObject *object = cw_py_load(field, data);
        if (!object || PyDict_SetItemString(dict, field->name, object) != 0)
            Py_CLEAR(dict);
        Py_XDECREF(object);
    }
    return dict;
}

static PyObject *load_item(const cw_py_field *field, const void *item) {
    switch (field->type) {
    case CW_PY_BOOL:
        return PyBool_FromLong(*(const bool *)item);
    case CW_PY_U32:
        return PyLong_FromUnsignedLong(*(const uint32_t *)item);
    case CW_PY_I64:
        return PyLong_FromLongLong(*(const int64_t *)item);
    case CW_PY_DOUBLE:
        return PyFloat_FromDouble(*(const double *)item);
    case CW_PY_TEXT:
        return load_text(*(const char *const *)item);
    case CW_PY_BYTES:
        return PyBytes_FromStringAndSize(((const counted *)item)->items,
                                         (Py_ssize_t)((const counted *)item)->count);
    case CW_PY_VALUE:
        return cw_py_value_copy(item);
    case CW_PY_HANDLE:
        return cw_py_handle_wrap(field->of, *(void *const *)item);
    case CW_PY_STRUCT:
        return cw_py_load_struct(field->layout, item);
    case CW_PY_STRUCT_POINTER:
        return cw_py_load_struct(field->layout, *(void *const *)item);
    default:
        return PyLong_FromUnsignedLongLong(*(const uint64_t *)item);
    }
}

PyObject *cw_py_load(const cw_py_field *field, const void *base) {
    const void *place = (const char *)base + field->offset;
    if (!field->is_list && !field->length)
        return load_item(field, place);
    const counted list =
        field->is_list ? *(const counted *)place : (counted){(void *)place, field->length};
    PyObject *tuple = PyTuple_New((Py_ssize_t)list.count);
    for (size_t i = 0; tuple && i < list.count; i++) {
        PyObject *item = load_item(field, (const char *)list.items + i * item_size(field));
        if (!item || PyTuple_SetItem(tuple, (Py_ssize_t)i, item) != 0)
            Py_CLEAR(tuple);
    }
    return tuple;
}
// NOLINTEND(misc-no-recursion)
