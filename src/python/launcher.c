/* Launcher and Slot: setting an exec's inputs and launching it, with no Python code in the usual
 * case. That is a plain number for a scalar, or an array like the last one that the input took.
 * Anything else, and every error, goes to the slot's Python function. */
#include "core.h"

#include <structmember.h>

/* What a slot holds. Each may be NULL. */
typedef struct content {
    PyObject *object;  /* as it was given, for memory */
    PyObject *library; /* of the arrays in it */
    PyObject *owner;   /* which keeps its memory alive */
    bool is_dropped;   /* it was an array that is no longer kept */
} content;

/* One input of one exec. */
typedef struct slot {
    PyObject ob_base;
    cw_value input;
    unsigned kind;  /* of the initial value */
    PyObject *name; /* for messages */

    /* Checks an object, and gives (Value, Library or None, whether it is bare). */
    PyObject *convert;
    content now;

    /* Of the last bare array that passed. */
    PyObject *array_type;
    cw_py_library *array_library;
    cw_py_array_facts facts;
} slot;

typedef struct launcher {
    PyObject ob_base;
    PyObject *handle;
    PyObject *slots;         /* a mapping that makes them as they are asked for */
    PyObject *memory_slots;  /* a list of those among them that take memory */
    PyObject *libraries;     /* a tuple of those of the arrays in the graph itself */
    PyObject *streams;       /* the context's */
    PyObject *before_launch; /* a function, or NULL */
    int device;
    bool keeps_arrays;

    PyObject *last_current; /* what a library last gave as its current stream, or NULL */
    PyObject *last_stream;  /* the Handle for that */
} launcher;

typedef struct change {
    slot *slot;
    PyObject *owner; /* of what the value points to; NULL for a plain number */
    content content; /* the new one until it is swapped in, and then the old */
} change;

/* The arguments of one call. */
typedef struct changes {
    Py_ssize_t count;
    change *items;
    cw_assignment *assignments;
    change few_items[8];
    cw_assignment few_assignments[8];
} changes;

static PyTypeObject *slot_type;
static PyTypeObject *launcher_type;
static PyObject *borrow_name; /* of the methods of `streams` */
static PyObject *current_name;
static PyObject *stream_name; /* the keyword */

static void replace(PyObject **place, PyObject *object) {
    PyObject *old = *place;
    *place = Py_XNewRef(object);
    Py_XDECREF(old);
}

/* ---- Converting values ---- */

static bool is_scalar(unsigned kind) {
    return kind >= CW_VALUE_I8 && kind <= CW_VALUE_F64;
}

static bool convert_number(const slot *to, PyObject *object, cw_value *out) {
    if (!PyFloat_CheckExact(object) && !PyLong_CheckExact(object) && !PyBool_Check(object))
        return false;
    if (cw_py_to_scalar(object, to->kind, out))
        return true;
    PyErr_Clear();
    return false;
}

static bool convert_known_array(PyObject *object, change *item, cw_value *out) {
    const slot *to = item->slot;
    if ((PyObject *)Py_TYPE(object) != to->array_type)
        return false;
    const cw_py_array_facts known = to->facts;
    cw_py_library *library = (cw_py_library *)Py_NewRef((PyObject *)to->array_library);
    cw_py_array_facts facts = known;
    if (library->arrays_stay && object == to->now.object) {
        item->owner = Py_NewRef(to->now.owner);
        *out = ((cw_py_value *)item->owner)->value;
    } else {
        item->owner = cw_py_describe_array(library, object, out, &facts);
    }
    if (item->owner && facts.device == known.device && facts.item_type == known.item_type &&
        facts.is_read_only == known.is_read_only) {
        item->content.library = (PyObject *)library;
        return true;
    }
    PyErr_Clear();
    Py_CLEAR(item->owner);
    Py_DECREF((PyObject *)library);
    return false;
}

static bool convert_in_python(PyObject *object, change *item, cw_value *out) {
    slot *to = item->slot;
    PyObject *result = PyObject_CallFunctionObjArgs(to->convert, object, NULL);
    cw_py_value *value;
    PyObject *library;
    int is_bare;
    if (!result ||
        !PyArg_ParseTuple(result, "O!Op", cw_py_value_type, &value, &library, &is_bare)) {
        Py_XDECREF(result);
        return false;
    }
    *out = value->value;
    item->owner = Py_NewRef((PyObject *)value);
    item->content.library = Py_IS_TYPE(library, cw_py_library_type) ? Py_NewRef(library) : NULL;
    if (is_bare && item->content.library) {
        to->facts = value->facts;
        replace((PyObject **)&to->array_library, library);
        replace(&to->array_type, (PyObject *)Py_TYPE(object));
    }
    Py_DECREF(result);
    return true;
}

static bool add_change(const launcher *self, PyObject *key, PyObject *object, changes *all) {
    slot *to = (slot *)PyObject_GetItem(self->slots, key);
    if (!to)
        return false;
    change *item = &all->items[all->count];
    cw_assignment *out = &all->assignments[all->count++];
    *item = (change){.slot = to};
    *out = (cw_assignment){.input = to->input};
    if (is_scalar(to->kind) && convert_number(to, object, &out->value))
        return true;
    if (!convert_known_array(object, item, &out->value) &&
        !convert_in_python(object, item, &out->value))
        return false;
    if (!is_scalar(to->kind) && to->kind != CW_VALUE_BYTES) {
        item->content.object = Py_NewRef(object);
        item->content.owner = Py_NewRef(item->owner);
        out->destroy = cw_py_destroy;
        out->user = item->owner;
    }
    return true;
}

/* For a launch on the current stream, where a library reuses memory only in the stream's order. */
static void drop_arrays(changes *all) {
    for (Py_ssize_t i = 0; i < all->count; i++) {
        content *held = &all->items[i].content;
        if (!held->library || !cw_py_has_current_stream((cw_py_library *)held->library))
            continue;
        held->is_dropped = true;
        Py_CLEAR(held->object);
        Py_CLEAR(held->owner);
        all->assignments[i].destroy = NULL;
        all->assignments[i].user = NULL;
    }
}

/* The arguments of a method, as Python passes them. */
typedef struct call {
    PyObject *const *args;
    Py_ssize_t count;
    PyObject *keywords; /* or NULL */
} call;

/* Gives the items of the one positional argument as a new list, or NULL with no exception set. */
static PyObject *list_pairs(call given) {
    if (!given.count || (given.count == 1 && given.args[0] == Py_None))
        return NULL;
    if (given.count > 1 || !PyDict_Check(given.args[0]))
        return PyErr_Format(PyExc_TypeError, "inputs are set by keywords, or by one dict");
    return PyDict_Items(given.args[0]);
}

static bool is_stream_keyword(PyObject *name) {
    return name == stream_name ||
           (PyUnicode_GetLength(name) == 6 && PyUnicode_Compare(name, stream_name) == 0);
}

/* With an `out_stream`, the keyword `stream` names no input. Free `out` even after a failure. */
static bool collect(const launcher *self, call given, changes *out, PyObject **out_stream) {
    out->count = 0;
    out->items = out->few_items;
    out->assignments = out->few_assignments;
    PyObject *pairs = list_pairs(given);
    if (!pairs && given.count && PyErr_Occurred())
        return false;
    const Py_ssize_t pair_count = pairs ? PyList_Size(pairs) : 0;
    const Py_ssize_t keyword_count = given.keywords ? PyTuple_Size(given.keywords) : 0;
    const size_t room = (size_t)(pair_count + keyword_count);
    if (room > sizeof out->few_items / sizeof *out->few_items) {
        out->items = PyMem_Calloc(room, sizeof *out->items);
        out->assignments = PyMem_Calloc(room, sizeof *out->assignments);
    }
    bool is_fine = out->items && out->assignments;
    if (!is_fine)
        PyErr_NoMemory();
    for (Py_ssize_t i = 0; is_fine && i < pair_count; i++) {
        PyObject *key, *object;
        is_fine = PyArg_ParseTuple(PyList_GetItem(pairs, i), "OO", &key, &object) &&
                  add_change(self, key, object, out);
    }
    Py_XDECREF(pairs);
    for (Py_ssize_t i = 0; is_fine && i < keyword_count; i++) {
        PyObject *name = PyTuple_GetItem(given.keywords, i);
        if (out_stream && is_stream_keyword(name))
            *out_stream = given.args[given.count + i];
        else
            is_fine = add_change(self, name, given.args[given.count + i], out);
    }
    return is_fine;
}

static void free_content(const content *held) {
    Py_XDECREF(held->object);
    Py_XDECREF(held->library);
    Py_XDECREF(held->owner);
}

static void swap_contents(changes *all) {
    for (Py_ssize_t i = 0; i < all->count; i++) {
        const content old = all->items[i].slot->now;
        all->items[i].slot->now = all->items[i].content;
        all->items[i].content = old;
    }
}

static void free_changes(changes *all) {
    for (Py_ssize_t i = 0; i < all->count; i++) {
        Py_XDECREF(all->items[i].owner);
        free_content(&all->items[i].content);
        Py_DECREF((PyObject *)all->items[i].slot);
    }
    if (all->items != all->few_items) {
        PyMem_Free(all->items);
        PyMem_Free(all->assignments);
    }
}

/* ---- Choosing the stream ---- */

/* What the slot will hold in this launch. */
static const content *content_of(const slot *of, const changes *all) {
    for (Py_ssize_t i = all->count; i-- > 0;)
        if (all->items[i].slot == of)
            return &all->items[i].content;
    return &of->now;
}

static bool check_none_is_dropped(const launcher *self, const changes *all) {
    for (Py_ssize_t i = 0; !self->keeps_arrays && i < PyList_Size(self->memory_slots); i++) {
        const slot *each = (slot *)PyList_GetItem(self->memory_slots, i);
        if (each->now.is_dropped && content_of(each, all) == &each->now)
            return PyErr_Format(PyExc_ValueError,
                                "input %R needs its array again, as the exec was made with "
                                "keep_arrays=False",
                                each->name);
    }
    return true;
}

/* The library of the launch's `index`th place for arrays, or NULL. */
static PyObject *library_at(const launcher *self, const changes *all, Py_ssize_t index) {
    const Py_ssize_t own_count = PyTuple_Size(self->libraries);
    if (index < own_count)
        return PyTuple_GetItem(self->libraries, index);
    return content_of((slot *)PyList_GetItem(self->memory_slots, index - own_count), all)->library;
}

static PyObject *stream_of_library(launcher *self, const cw_py_library *library) {
    PyObject *current = cw_py_current_stream(library, self->device);
    if (!current)
        return NULL;
    const bool is_last = current == self->last_current ||
                         (self->last_current && PyLong_CheckExact(current) &&
                          PyLong_CheckExact(self->last_current) &&
                          PyLong_AsVoidPtr(current) == PyLong_AsVoidPtr(self->last_current));
    PyObject *stream = is_last
                           ? Py_NewRef(self->last_stream)
                           : PyObject_CallMethodObjArgs(self->streams, borrow_name, current, NULL);
    if (stream && !is_last) {
        PyObject *old[] = {self->last_stream, self->last_current};
        self->last_stream = Py_NewRef(stream);
        self->last_current = Py_NewRef(current);
        Py_XDECREF(old[0]);
        Py_XDECREF(old[1]);
    }
    Py_DECREF(current);
    return stream;
}

/* A Handle, or None for the context's own stream. */
static PyObject *find_current_stream(launcher *self, const changes *all) {
    const Py_ssize_t count = PyTuple_Size(self->libraries) + PyList_Size(self->memory_slots);
    PyObject *only = NULL;
    bool are_several = false;
    for (Py_ssize_t i = 0; i < count; i++) {
        PyObject *library = library_at(self, all, i);
        are_several |= library && only && library != only;
        only = library ? library : only;
    }
    const cw_py_library *library = (cw_py_library *)only;
    if (library && !are_several && cw_py_has_current_stream(library))
        return stream_of_library(self, library);

    PyObject *libraries = PySet_New(NULL);
    for (Py_ssize_t i = 0; libraries && only && i < count; i++)
        if (library_at(self, all, i) && PySet_Add(libraries, library_at(self, all, i)) != 0)
            Py_CLEAR(libraries);
    PyObject *stream =
        libraries ? PyObject_CallMethodObjArgs(self->streams, current_name, libraries, NULL) : NULL;
    Py_XDECREF(libraries);
    return stream;
}

/* `given` is the user's stream, or None for the current one. */
static PyObject *choose_stream(launcher *self, const changes *all, PyObject *given) {
    if (!check_none_is_dropped(self, all))
        return NULL;
    return given == Py_None ? find_current_stream(self, all)
                            : PyObject_CallMethodObjArgs(self->streams, borrow_name, given, NULL);
}

/* ---- The methods ---- */

/* With a NULL `stream` it only sets the values. */
static bool apply(const launcher *self, changes *all, PyObject *stream, cw_ticket *out_ticket) {
    cw_exec *exec = cw_py_handle_get(&cw_py_exec_class, self->handle);
    cw_stream *on = NULL;
    if (!exec ||
        (stream && stream != Py_None && !(on = cw_py_handle_get(&cw_py_stream_class, stream))))
        return false;
    for (Py_ssize_t i = 0; i < all->count; i++)
        Py_XINCREF((PyObject *)all->assignments[i].user);

    cw_py_dropped dropped;
    cw_py_dropped_begin(&dropped);
    PyThreadState *thread = PyEval_SaveThread();
    const size_t count = (size_t)all->count;
    const cw_status status =
        stream ? cw_exec_set_and_launch(exec, all->assignments, count, on, out_ticket)
               : cw_exec_set_all(exec, all->assignments, count);
    PyEval_RestoreThread(thread);

    if (status == CW_OK || status == CW_E_STRAY_WRITE || status == CW_E_CONTAINED_FAULT)
        swap_contents(all);
    const bool is_fine = cw_py_finish(status);
    cw_py_dropped_end(&dropped);
    return is_fine;
}

static bool set_and_launch(launcher *self, call given, cw_ticket *out_ticket) {
    if (self->before_launch) {
        PyObject *result = PyObject_CallNoArgs(self->before_launch);
        Py_XDECREF(result);
        if (!result)
            return false;
    }
    changes all;
    PyObject *wanted = Py_None;
    PyObject *stream =
        collect(self, given, &all, &wanted) ? choose_stream(self, &all, wanted) : NULL;
    if (stream && wanted == Py_None && !self->keeps_arrays)
        drop_arrays(&all);
    const bool is_launched = stream && apply(self, &all, stream, out_ticket);
    Py_XDECREF(stream);
    free_changes(&all);
    return is_launched;
}

static PyObject *launch(PyObject *object, PyObject *const *args, Py_ssize_t count,
                        PyObject *keywords) {
    return set_and_launch((launcher *)object, (call){args, count, keywords}, NULL)
               ? Py_NewRef(Py_None)
               : NULL;
}

static PyObject *launch_with_ticket(PyObject *object, PyObject *const *args, Py_ssize_t count,
                                    PyObject *keywords) {
    cw_ticket ticket = 0;
    return set_and_launch((launcher *)object, (call){args, count, keywords}, &ticket)
               ? PyLong_FromUnsignedLongLong(ticket)
               : NULL;
}

static PyObject *set(PyObject *object, PyObject *const *args, Py_ssize_t count,
                     PyObject *keywords) {
    const launcher *self = (launcher *)object;
    changes all;
    const bool is_set =
        collect(self, (call){args, count, keywords}, &all, NULL) && apply(self, &all, NULL, NULL);
    free_changes(&all);
    return is_set ? Py_NewRef(Py_None) : NULL;
}

/* The stream for a launch with the present values. */
static PyObject *stream_for_launch(PyObject *object, PyObject *given) {
    return choose_stream((launcher *)object, &(changes){.count = 0}, given);
}

/* ---- The types ---- */

static PyObject *new_slot(PyTypeObject *type, PyObject *args, PyObject *kwargs) {
    (void)kwargs;
    cw_py_value *input;
    unsigned kind;
    PyObject *name, *function;
    if (!PyArg_ParseTuple(args, "O!IOO", cw_py_value_type, &input, &kind, &name, &function))
        return NULL;
    slot *self = (slot *)PyType_GenericAlloc(type, 0);
    if (self) {
        self->input = input->value;
        self->kind = kind;
        self->name = Py_NewRef(name);
        self->convert = Py_NewRef(function);
    }
    return (PyObject *)self;
}

static void free_slot(PyObject *object) {
    const slot *self = (slot *)object;
    Py_DECREF(self->name);
    Py_DECREF(self->convert);
    free_content(&self->now);
    Py_XDECREF(self->array_type);
    Py_XDECREF((PyObject *)self->array_library);
    cw_py_free(object);
}

static PyObject *new_launcher(PyTypeObject *type, PyObject *args, PyObject *kwargs) {
    (void)kwargs;
    PyObject *handle, *slots, *memory_slots, *libraries, *streams, *before_launch;
    int device, keeps_arrays;
    if (!PyArg_ParseTuple(args, "OOO!O!OipO", &handle, &slots, &PyList_Type, &memory_slots,
                          &PyTuple_Type, &libraries, &streams, &device, &keeps_arrays,
                          &before_launch))
        return NULL;
    launcher *self = (launcher *)PyType_GenericAlloc(type, 0);
    if (self) {
        self->handle = Py_NewRef(handle);
        self->slots = Py_NewRef(slots);
        self->memory_slots = Py_NewRef(memory_slots);
        self->libraries = Py_NewRef(libraries);
        self->streams = Py_NewRef(streams);
        self->before_launch = before_launch == Py_None ? NULL : Py_NewRef(before_launch);
        self->device = device;
        self->keeps_arrays = keeps_arrays;
    }
    return (PyObject *)self;
}

static void free_launcher(PyObject *object) {
    const launcher *self = (launcher *)object;
    Py_DECREF(self->handle);
    Py_DECREF(self->slots);
    Py_DECREF(self->memory_slots);
    Py_DECREF(self->libraries);
    Py_DECREF(self->streams);
    Py_XDECREF(self->before_launch);
    Py_XDECREF(self->last_stream);
    Py_XDECREF(self->last_current);
    cw_py_free(object);
}

#define WITH_KEYWORDS(name) \
    { #name, (PyCFunction)(void (*)(void))(name), METH_FASTCALL | METH_KEYWORDS, NULL }

bool cw_py_add_launcher(PyObject *module) {
    static PyMemberDef members[] = {
        {"given", T_OBJECT_EX, offsetof(slot, now.object), READONLY, NULL},
        {"is_dropped", T_BOOL, offsetof(slot, now.is_dropped), READONLY, NULL},
        {0}};
    static PyMethodDef methods[] = {WITH_KEYWORDS(launch),
                                    WITH_KEYWORDS(launch_with_ticket),
                                    WITH_KEYWORDS(set),
                                    {"stream_for_launch", stream_for_launch, METH_O, NULL},
                                    {0}};
    PyType_Slot of_slot[] = {CW_PY_SLOT(Py_tp_new, new_slot),
                             CW_PY_SLOT(Py_tp_dealloc, free_slot),
                             {Py_tp_members, members},
                             {0}};
    PyType_Slot of_launcher[] = {CW_PY_SLOT(Py_tp_new, new_launcher),
                                 CW_PY_SLOT(Py_tp_dealloc, free_launcher),
                                 {Py_tp_methods, methods},
                                 {0}};
    borrow_name = PyUnicode_InternFromString("borrow");
    current_name = PyUnicode_InternFromString("current");
    stream_name = PyUnicode_InternFromString("stream");
    return borrow_name && current_name && stream_name &&
           cw_py_add_type(module,
                          &(PyType_Spec){"cuwright._core.Slot", sizeof(slot), 0, 0, of_slot},
                          &slot_type) &&
           cw_py_add_type(
               module,
               &(PyType_Spec){"cuwright._core.Launcher", sizeof(launcher), 0, 0, of_launcher},
               &launcher_type);
}
