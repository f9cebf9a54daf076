/* The functions of cuwright.h, by their names without the cw_. Each takes its inputs in order, and
 * returns None, its output, or a tuple of its outputs. */
#include "fields.h"

enum { MAX_PARAMS = 5 };

/* Room for one argument. */
typedef union slot {
    bool flag;
    uint32_t u32;
    uint64_t u64;
    double real;
    void *pointer;
    cw_value value;
    struct {
        void *items;
        size_t count;
    } list;
} slot;

typedef cw_status caller(slot *slots);

/* ---- Making a call ---- */

static bool prepare_output(cw_py_scope *scope, const cw_py_field *param, slot *out) {
    if (param->type != CW_PY_STRUCT_POINTER)
        return true;
    const cw_py_field info = {.type = CW_PY_STRUCT, .layout = param->layout};
    out->pointer = cw_py_allocate(scope, &info, 1);
    if (out->pointer)
        *(size_t *)out->pointer = param->layout->size;
    return out->pointer;
}

static bool prepare(cw_py_scope *scope, const cw_py_field *params, PyObject *const *args,
                    Py_ssize_t arg_count, slot *slots) {
    Py_ssize_t wanted = 0;
    for (size_t i = 0; params[i].type; i++)
        wanted += !params[i].is_output;
    if (arg_count != wanted)
        return PyErr_Format(PyExc_TypeError, "%zd arguments are needed, not %zd", wanted,
                            arg_count);
    for (size_t i = 0; params[i].type; i++)
        if (params[i].is_output ? !prepare_output(scope, &params[i], &slots[i])
                                : !cw_py_store(scope, &params[i], *args++, &slots[i]))
            return false;
    return true;
}

static cw_status call_unlocked(caller *call, slot *slots) {
    PyThreadState *thread = PyEval_SaveThread();
    const cw_status status = call(slots);
    PyEval_RestoreThread(thread);
    return status;
}

/* A first call only counts the items. Another thread may add more before the second. */
static cw_status call_for_list(cw_py_scope *scope, caller *call, slot *slots,
                               const cw_py_field *param, slot *output) {
    cw_status status = call_unlocked(call, slots);
    for (size_t room = 0; output->list.count > room; status = call_unlocked(call, slots)) {
        room = output->list.count;
        output->list.items = cw_py_allocate(scope, param, room);
        if (!output->list.items) {
            PyErr_Clear();
            return CW_E_NO_MEMORY;
        }
    }
    return status;
}

static PyObject *collect_outputs(const cw_py_field *params, const slot *slots) {
    PyObject *outputs[2] = {NULL};
    size_t count = 0;
    for (size_t i = 0; params[i].type && count < 2; i++) {
        if (params[i].is_output && !(outputs[count++] = cw_py_load(&params[i], &slots[i]))) {
            Py_XDECREF(outputs[0]);
            return NULL;
        }
    }
    if (count == 2)
        return Py_BuildValue("NN", outputs[0], outputs[1]);
    return count ? outputs[0] : Py_NewRef(Py_None);
}

static PyObject *invoke(caller *call, const cw_py_field *params, size_t last, PyObject *const *args,
                        Py_ssize_t arg_count) {
    slot slots[MAX_PARAMS];
    memset(slots, 0, sizeof slots);
    cw_py_scope scope;
    if (!cw_py_scope_begin(&scope))
        return NULL;
    if (!prepare(&scope, params, args, arg_count, slots)) {
        cw_py_scope_end(&scope, false);
        return NULL;
    }
    const cw_status status = params[last].is_output && params[last].is_list
                                 ? call_for_list(&scope, call, slots, &params[last], &slots[last])
                                 : call_unlocked(call, slots);

    /* A new object is wrapped first, so that a warning that is raised does not leak it. */
    PyObject *result = status == CW_OK ? collect_outputs(params, slots) : NULL;
    if ((result || status != CW_OK) && !cw_py_finish(status))
        Py_CLEAR(result);
    cw_py_scope_end(&scope, status == CW_OK);
    return result;
}

/* ---- Functions that need another form to go in the table ---- */

static cw_status cw_stream_get_handle(cw_stream *stream, uint64_t *out) {
    *out = (uintptr_t)cw_stream_handle(stream);
    return CW_OK;
}

static cw_status cw_event_get_handle(const cw_event *event, uint64_t *out) {
    *out = (uintptr_t)cw_event_handle(event);
    return CW_OK;
}

static cw_status cw_buffer_get_address(const cw_buffer *buffer, uint64_t *out) {
    *out = cw_buffer_address(buffer);
    return CW_OK;
}

static cw_status cw_buffer_get_data(const cw_buffer *buffer, uint64_t *out) {
    *out = (uintptr_t)cw_buffer_data(buffer);
    return CW_OK;
}

static cw_status cw_job_get_graph(cw_job *job, void *out) {
    *(cw_graph **)out = cw_graph_retain(cw_job_graph(job));
    return CW_OK;
}

/* `keep` is NULL, or has a byte of 0 or 1 for each of the name's. */
static cw_status cw_shorten(const char *name, const void *keep, size_t keep_size, size_t width,
                            char *out, size_t size) {
    const bool *flags = keep_size == strlen(name) ? keep : NULL;
    (void)cw_name_shorten(name, flags, width, out, size);
    return CW_OK;
}

/* Lists every `from`, and then every `to`. */
static cw_status cw_graph_get_edge_ends(const cw_graph *graph, cw_node *ends, size_t *count) {
    size_t edge_count = *count / 2;
    const size_t room = edge_count;
    const cw_status status =
        cw_graph_get_edges(graph, ends, ends ? ends + room : NULL, &edge_count);
    if (status == CW_OK && ends)
        memmove(ends + edge_count, ends + room, edge_count * sizeof *ends);
    *count = 2 * edge_count;
    return status;
}

/* ---- The table ----
 *
 * A parameter is written as the macro that passes its slot, and then its cw_py_field. */

#define AS_U32(s) (s).u32
#define AS_U64(s) (s).u64
#define AS_VALUE(s) (s).value
#define AS_POINTER(s) (s).pointer
#define AS_LIST(s) (s).list.items, (s).list.count
#define TO_LIST(s) (s).list.items, &(s).list.count
#define TO_SLOT(s) ((void *)&(s))

#define U32 (AS_U32, .type = CW_PY_U32)
#define U64 (AS_U64, .type = CW_PY_U64)
#define ADDRESS (AS_POINTER, .type = CW_PY_U64)
#define TEXT (AS_POINTER, .type = CW_PY_TEXT)
#define PATH (AS_POINTER, .type = CW_PY_PATH)
#define PATHS (AS_LIST, .type = CW_PY_PATH, .is_list = true)
#define BYTES (AS_LIST, .type = CW_PY_BYTES)
#define WRITABLE_BYTES (AS_LIST, .type = CW_PY_WRITABLE_BYTES)
#define VALUE (AS_VALUE, .type = CW_PY_VALUE)
#define IMAGES (AS_LIST, .type = CW_PY_HANDLE, .of = &cw_py_image_class, .is_list = true)
#define IN(name) (AS_POINTER, .type = CW_PY_HANDLE, .of = &cw_py_##name##_class)
#define DESC(name) (AS_POINTER, .type = CW_PY_STRUCT_POINTER, .layout = &cw_py_##name##_desc)
#define OUT(kind) (TO_SLOT, .type = CW_PY_##kind, .is_output = true)
#define NEW(name) (TO_SLOT, .type = CW_PY_HANDLE, .of = &cw_py_##name##_class, .is_output = true)
#define INFO(name) \
    (AS_POINTER, .type = CW_PY_STRUCT_POINTER, .layout = &cw_py_##name##_info, .is_output = true)
#define OUT_LIST(...) (TO_LIST, .type = CW_PY_##__VA_ARGS__, .is_list = true, .is_output = true)

/* clang-format off */
#define FUNCTIONS(X) \
    X(image_open_file, PATH, DESC(image), NEW(image)) \
    X(image_open_memory, BYTES, DESC(image), NEW(image)) \
    X(image_get_info, IN(image), INFO(image)) \
    X(image_get_unit, IN(image), U64, INFO(unit)) \
    X(image_get_target, IN(image), U64, U64, INFO(target)) \
    X(image_get_kernel, IN(image), U64, U64, INFO(kernel)) \
    X(image_get_variable, IN(image), U64, U64, INFO(variable)) \
    X(image_get_analysis, IN(image), U64, U64, INFO(analysis)) \
    X(image_get_param, IN(image), U64, U64, U64, INFO(param)) \
    X(image_resolve, IMAGES, TEXT, OUT_LIST(STRUCT, .layout = &cw_py_match)) \
    X(shorten, TEXT, BYTES, U64, WRITABLE_BYTES) \
    X(driver_get_info, INFO(driver)) \
    X(context_create, DESC(context), NEW(context)) \
    X(context_get_info, IN(context), INFO(context)) \
    X(context_wait, IN(context)) \
    X(context_measure_clock, IN(context), OUT(DOUBLE)) \
    X(stream_create, IN(context), DESC(stream), NEW(stream)) \
    X(stream_borrow, IN(context), ADDRESS, NEW(stream)) \
    X(stream_wait, IN(stream)) \
    X(stream_wait_event, IN(stream), IN(event)) \
    X(stream_get_handle, IN(stream), OUT(U64)) \
    X(event_create, IN(context), DESC(event), NEW(event)) \
    X(event_borrow, IN(context), ADDRESS, NEW(event)) \
    X(event_record, IN(event), IN(stream)) \
    X(event_wait, IN(event)) \
    X(event_poll, IN(event), OUT(BOOL)) \
    X(event_elapsed, IN(event), IN(event), OUT(DOUBLE)) \
    X(event_get_handle, IN(event), OUT(U64)) \
    X(buffer_create, IN(context), DESC(buffer), NEW(buffer)) \
    X(buffer_borrow, IN(context), DESC(foreign), NEW(buffer)) \
    X(buffer_write, IN(buffer), U64, BYTES) \
    X(buffer_read, IN(buffer), U64, WRITABLE_BYTES) \
    X(buffer_get_address, IN(buffer), OUT(U64)) \
    X(buffer_get_data, IN(buffer), OUT(U64)) \
    X(module_load_files, IN(context), PATHS, DESC(module), NEW(module)) \
    X(module_load_memory, IN(context), BYTES, DESC(module), NEW(module)) \
    X(module_load_images, IN(context), IMAGES, DESC(module), NEW(module)) \
    X(module_reload, IN(module), DESC(reload)) \
    X(module_get_function, IN(module), TEXT, INFO(function)) \
    X(module_get_occupancy, IN(module), TEXT, U32, U32, OUT(U32)) \
    X(module_count_params, IN(module), TEXT, OUT(U64)) \
    X(module_get_param, IN(module), TEXT, U64, INFO(param)) \
    X(module_find_symbol, IN(module), TEXT, NEW(symbol)) \
    X(symbol_get_info, IN(symbol), INFO(symbol)) \
    X(symbol_get_kind, IN(symbol), OUT(U32)) \
    X(symbol_write, IN(symbol), BYTES) \
    X(symbol_write_at, IN(symbol), U64, BYTES) \
    X(symbol_read_at, IN(symbol), U64, WRITABLE_BYTES) \
    X(graph_create, IN(context), DESC(graph), NEW(graph)) \
    X(graph_add_input, IN(graph), TEXT, VALUE, OUT(VALUE)) \
    X(graph_add_buffer, IN(graph), TEXT, U64, OUT(VALUE)) \
    X(graph_add_array, IN(graph), DESC(array), OUT(VALUE)) \
    X(graph_add_derived, IN(graph), DESC(derived), OUT(VALUE)) \
    X(graph_add_slice, IN(graph), VALUE, VALUE, VALUE, OUT(VALUE)) \
    X(graph_add_texture, IN(graph), DESC(texture), OUT(VALUE)) \
    X(graph_add_kernel, IN(graph), DESC(kernel), OUT(U32)) \
    X(graph_add_constant, IN(graph), DESC(constant), OUT(U32)) \
    X(graph_add_copy, IN(graph), DESC(copy), OUT(U32)) \
    X(graph_add_fill, IN(graph), DESC(fill), OUT(U32)) \
    X(graph_add_host, IN(graph), DESC(host), OUT(U32)) \
    X(graph_add_alloc, IN(graph), DESC(alloc), OUT(VALUE), OUT(U32)) \
    X(graph_add_free, IN(graph), DESC(free), OUT(U32)) \
    X(graph_add_event_record, IN(graph), DESC(event_record), OUT(U32)) \
    X(graph_add_event_wait, IN(graph), DESC(event_wait), OUT(U32)) \
    X(graph_add_capture, IN(graph), DESC(capture), OUT(U32)) \
    X(graph_add_subgraph, IN(graph), DESC(subgraph), OUT(U32)) \
    X(graph_add_if, IN(graph), DESC(if), OUT(U32)) \
    X(graph_add_switch, IN(graph), DESC(switch), OUT(U32)) \
    X(graph_add_while, IN(graph), DESC(while), OUT(U32)) \
    X(graph_get_info, IN(graph), INFO(graph)) \
    X(graph_get_node, IN(graph), U32, INFO(node)) \
    X(graph_get_input, IN(graph), U64, INFO(input)) \
    X(graph_find_input, IN(graph), TEXT, OUT(VALUE)) \
    X(graph_get_input_uses, IN(graph), VALUE, OUT_LIST(STRUCT, .layout = &cw_py_input_use)) \
    X(graph_get_edge_ends, IN(graph), OUT_LIST(U32)) \
    X(graph_write_dot, IN(graph), PATH) \
    X(graph_check, IN(graph), DESC(exec)) \
    X(graph_instantiate, IN(graph), DESC(exec), NEW(exec)) \
    X(graph_get_schedule, IN(graph), DESC(exec), NEW(schedule)) \
    X(graph_save, IN(graph), PATH) \
    X(exec_get, IN(exec), VALUE, OUT(VALUE)) \
    X(exec_wait, IN(exec), U64) \
    X(exec_poll, IN(exec), U64, OUT(BOOL)) \
    X(exec_write_dot, IN(exec), PATH) \
    X(exec_get_schedule, IN(exec), NEW(schedule)) \
    X(exec_profile, IN(exec), IN(stream), NEW(profile)) \
    X(exec_time, IN(exec), IN(stream), DESC(time), OUT(DOUBLE)) \
    X(exec_save, IN(exec), PATH) \
    X(launch, DESC(kernel), IN(stream)) \
    X(schedule_get_info, IN(schedule), INFO(schedule)) \
    X(schedule_get_step, IN(schedule), U64, INFO(step)) \
    X(schedule_write_dot, IN(schedule), PATH) \
    X(profile_get_info, IN(profile), INFO(profile)) \
    X(profile_get_span, IN(profile), U64, INFO(span)) \
    X(profile_write_trace, IN(profile), PATH) \
    X(job_load_file, IN(context), PATH, DESC(job), NEW(job)) \
    X(job_load_memory, IN(context), BYTES, DESC(job), NEW(job)) \
    X(job_get_graph, IN(job), NEW(graph)) \
    X(job_find_buffer, IN(job), TEXT, NEW(buffer)) \
    X(job_find_module, IN(job), TEXT, NEW(module)) \
    X(job_get_info, IN(job), INFO(job)) \
    X(job_reset, IN(job), IN(stream)) \
    X(job_verify, IN(job)) \
    X(job_format_buffer, IN(job), TEXT, WRITABLE_BYTES) \
    X(job_save_buffer, IN(job), TEXT, PATH)

/* Applies `macro` to each parameter and its index. */
#define EACH(macro, ...) SIXTH(__VA_ARGS__, EACH_5, EACH_4, EACH_3, EACH_2, EACH_1, 0)(macro, __VA_ARGS__)
#define SIXTH(a, b, c, d, e, f, ...) f
#define EACH_1(macro, a) macro(a, 0)
#define EACH_2(macro, a, b) EACH_1(macro, a), macro(b, 1)
#define EACH_3(macro, a, b, c) EACH_2(macro, a, b), macro(c, 2)
#define EACH_4(macro, a, b, c, d) EACH_3(macro, a, b, c), macro(d, 3)
#define EACH_5(macro, a, b, c, d, e) EACH_4(macro, a, b, c, d), macro(e, 4)

#define HEAD(first, ...) first
#define TAIL(first, ...) __VA_ARGS__
#define ARGUMENT(param, index) HEAD param(slots[index])
#define DESCRIPTION(param, index) {TAIL param}
/* clang-format on */

#define DEFINE(name, ...)                                                                       \
    static cw_status call_##name(slot *slots) {                                                 \
        return cw_##name(EACH(ARGUMENT, __VA_ARGS__));                                          \
    }                                                                                           \
    static PyObject *invoke_##name(PyObject *module, PyObject *const *args, Py_ssize_t count) { \
        static const cw_py_field params[] = {EACH(DESCRIPTION, __VA_ARGS__), {0}};              \
        (void)module;                                                                           \
        return invoke(call_##name, params, sizeof params / sizeof *params - 2, args, count);    \
    }
FUNCTIONS(DEFINE)

#define LIST(name, ...) {#name, (PyCFunction)(void (*)(void))invoke_##name, METH_FASTCALL, NULL},

bool cw_py_add_functions(PyObject *module) {
    static PyMethodDef functions[] = {FUNCTIONS(LIST){0}};
    return PyModule_AddFunctions(module, functions) == 0;
}
