/* The structs of cuwright.h, field by field. The count after a list is not named, and `user` and
 * `destroy` go with their callback. Each table is written with `S` defined as its struct. */
#include "fields.h"

#define TABLE(is_sized, ...)                         \
    {                                                \
        sizeof(S), is_sized, (const cw_py_field[]) { \
            __VA_ARGS__, {                           \
                0                                    \
            }                                        \
        }                                            \
    }
#define PLAIN(...) TABLE(false, __VA_ARGS__)
#define SIZED(...) TABLE(true, __VA_ARGS__)

#define FIELD(field, ...) \
    { .name = #field, .offset = offsetof(S, field), .type = CW_PY_##__VA_ARGS__ }
#define LIST(field, ...) FIELD(field, __VA_ARGS__, .is_list = true)
#define HANDLE(field, class) FIELD(field, HANDLE, .of = &cw_py_##class##_class)
#define CALLBACK(field, trampoline)                                  \
    FIELD(field, CALLBACK, .function = (void (*)(void))(trampoline), \
          .user_offset = offsetof(S, user), .destroy_offset = offsetof(S, destroy))
#define OWNER CALLBACK(user, 0)
#define NODE FIELD(name, TEXT), LIST(after, U32), FIELD(enabled, VALUE)
#define NESTING_NODE NODE, LIST(bind, STRUCT, .layout = &cw_py_binding)

/* ---- Images ---- */

#define S cw_image_desc
const cw_py_struct cw_py_image_desc = SIZED(FIELD(name, TEXT), FIELD(sm, U32), FIELD(flags, U32));
#undef S

#define S cw_image_info
const cw_py_struct cw_py_image_info = SIZED(FIELD(name, TEXT), FIELD(unit_count, U64));
#undef S

#define S cw_unit_info
const cw_py_struct cw_py_unit_info =
    SIZED(FIELD(source, TEXT), FIELD(target_count, U64), FIELD(target, U64),
          FIELD(kernel_count, U64), FIELD(variable_count, U64), FIELD(relocatable, U32));
#undef S

#define S cw_target_info
const cw_py_struct cw_py_target_info = SIZED(FIELD(name, TEXT), FIELD(format, U32), FIELD(sm, U32));
#undef S

#define S cw_param
static const cw_py_struct cw_py_param = PLAIN(FIELD(offset, U32), FIELD(size, U32));
#undef S

#define S cw_kernel_info
const cw_py_struct cw_py_kernel_info =
    SIZED(FIELD(name, TEXT), FIELD(signature, TEXT), FIELD(symbol, TEXT),
          LIST(params, STRUCT, .layout = &cw_py_param));
#undef S

#define S cw_variable_info
const cw_py_struct cw_py_variable_info =
    SIZED(FIELD(name, TEXT), FIELD(symbol, TEXT), FIELD(size, U64), FIELD(initial, BYTES),
          FIELD(space, U32), FIELD(relocated, U32));
#undef S

#define S cw_analysis_info
const cw_py_struct cw_py_analysis_info =
    SIZED(FIELD(ptx, TEXT), FIELD(incomplete, TEXT), FIELD(unidentified_reason, TEXT),
          FIELD(unidentified, U32), FIELD(usable, U32), FIELD(identifiable, U32));
#undef S

#define S cw_param_info
const cw_py_struct cw_py_param_info =
    SIZED(FIELD(type, TEXT), FIELD(kind, U32), FIELD(access, U32), FIELD(size, U64));
#undef S

#define S cw_match
const cw_py_struct cw_py_match =
    PLAIN(FIELD(image, U64), FIELD(unit, U64), FIELD(index, U64), FIELD(kind, U32));
#undef S

/* ---- Contexts, streams, events and buffers ---- */

#define S cw_driver_info
const cw_py_struct cw_py_driver_info = SIZED(FIELD(version, U32), FIELD(device_count, U32));
#undef S

#define S cw_context_desc
const cw_py_struct cw_py_context_desc = SIZED(
    FIELD(device, U32), FIELD(plan_for_sm, U32), FIELD(borrow, U64), FIELD(log, LOG),
    FIELD(flags, U32), FIELD(stack_bytes, U64), FIELD(heap_bytes, U64), FIELD(printf_bytes, U64));
#undef S

#define S cw_context_info
const cw_py_struct cw_py_context_info =
    SIZED(FIELD(device_name, TEXT), FIELD(handle, U64), FIELD(memory_size, U64), FIELD(sm, U32),
          FIELD(features, U32), FIELD(sm_count, U32), FIELD(max_shared_bytes, U32),
          FIELD(l2_size, U64), FIELD(device, U32));
#undef S

#define S cw_stream_desc
const cw_py_struct cw_py_stream_desc = SIZED(FIELD(priority, I32));
#undef S

#define S cw_event_desc
const cw_py_struct cw_py_event_desc = SIZED(FIELD(flags, U32));
#undef S

#define S cw_buffer_desc
const cw_py_struct cw_py_buffer_desc =
    SIZED(FIELD(name, TEXT), FIELD(size, U64), FIELD(flags, U32));
#undef S

#define S cw_foreign_desc
const cw_py_struct cw_py_foreign_desc =
    SIZED(FIELD(name, TEXT), FIELD(address, U64), FIELD(size, U64), OWNER);
#undef S

/* ---- Modules ---- */

#define S cw_binding
static const cw_py_struct cw_py_binding = PLAIN(FIELD(name, TEXT), FIELD(value, VALUE));
#undef S

#define S cw_module_desc
const cw_py_struct cw_py_module_desc =
    SIZED(FIELD(name, TEXT), LIST(fixed, STRUCT, .layout = &cw_py_binding), FIELD(flags, U32),
          FIELD(time_limit, DOUBLE));
#undef S

#define S cw_reload_desc
const cw_py_struct cw_py_reload_desc =
    SIZED(LIST(paths, PATH), FIELD(data, BYTES), LIST(images, HANDLE, .of = &cw_py_image_class));
#undef S

#define S cw_function_info
const cw_py_struct cw_py_function_info =
    SIZED(FIELD(registers, U32), FIELD(local_bytes, U32), FIELD(static_shared_bytes, U32),
          FIELD(max_shared_bytes, U32), FIELD(max_threads, U32), FIELD(suggested_threads, U32));
#undef S

#define S cw_symbol_info
const cw_py_struct cw_py_symbol_info =
    SIZED(FIELD(name, TEXT), FIELD(symbol, TEXT), FIELD(size, U64), FIELD(copy_count, U64),
          FIELD(space, U32));
#undef S

/* ---- Graphs ---- */

#define S cw_graph_desc
const cw_py_struct cw_py_graph_desc = SIZED(FIELD(name, TEXT), OWNER);
#undef S

#define S cw_array_desc
const cw_py_struct cw_py_array_desc =
    SIZED(FIELD(name, TEXT), FIELD(item_size, U64), FIELD(counts, VALUE, .length = 3));
#undef S

#define S cw_derived_desc
const cw_py_struct cw_py_derived_desc =
    SIZED(FIELD(name, TEXT), CALLBACK(callback, cw_py_run_derived), LIST(args, VALUE),
          FIELD(kind, U32), FIELD(size, U32));
#undef S

#define S cw_texture_desc
const cw_py_struct cw_py_texture_desc =
    SIZED(FIELD(name, TEXT), FIELD(memory, VALUE), FIELD(width, VALUE), FIELD(height, VALUE),
          FIELD(pitch, VALUE), FIELD(format, U32), FIELD(channels, U32), FIELD(filter, U32),
          FIELD(address_mode, U32, .length = 2), FIELD(flags, U32));
#undef S

#define S cw_kernel_desc
const cw_py_struct cw_py_kernel_desc = SIZED(
    NODE, HANDLE(module, module), FIELD(kernel, TEXT), FIELD(grid, U32, .length = 3),
    FIELD(block, U32, .length = 3), FIELD(threads, VALUE, .length = 3),
    FIELD(cluster, U32, .length = 3), FIELD(priority, I32), FIELD(shared_bytes, U32),
    FIELD(flags, U32), LIST(args, VALUE), LIST(uses, VALUE), FIELD(grid_from, VALUE, .length = 3),
    FIELD(block_from, VALUE, .length = 3), FIELD(shared_bytes_from, VALUE));
#undef S

#define S cw_constant_desc
const cw_py_struct cw_py_constant_desc =
    SIZED(NODE, HANDLE(module, module), FIELD(symbol, TEXT), FIELD(value, VALUE),
          FIELD(offset, U64), FIELD(size, U64));
#undef S

#define S cw_copy_desc
const cw_py_struct cw_py_copy_desc =
    SIZED(NODE, FIELD(to, VALUE), FIELD(from, VALUE), FIELD(width, VALUE), FIELD(height, VALUE),
          FIELD(to_pitch, VALUE), FIELD(from_pitch, VALUE));
#undef S

#define S cw_fill_desc
const cw_py_struct cw_py_fill_desc =
    SIZED(NODE, FIELD(to, VALUE), FIELD(value, VALUE), FIELD(width, VALUE), FIELD(height, VALUE),
          FIELD(pitch, VALUE));
#undef S

#define S cw_host_desc
const cw_py_struct cw_py_host_desc =
    SIZED(NODE, CALLBACK(callback, cw_py_run_host), LIST(args, VALUE), LIST(uses, VALUE));
#undef S

#define S cw_alloc_desc
const cw_py_struct cw_py_alloc_desc = SIZED(FIELD(name, TEXT), LIST(after, U32), FIELD(size, U64));
#undef S

#define S cw_free_desc
const cw_py_struct cw_py_free_desc =
    SIZED(FIELD(name, TEXT), LIST(after, U32), FIELD(memory, VALUE));
#undef S

#define S cw_event_record_desc
const cw_py_struct cw_py_event_record_desc = SIZED(NODE, HANDLE(event, event), LIST(uses, VALUE));
#undef S

#define S cw_event_wait_desc
const cw_py_struct cw_py_event_wait_desc = SIZED(NODE, HANDLE(event, event), LIST(uses, VALUE));
#undef S

#define S cw_capture_desc
const cw_py_struct cw_py_capture_desc =
    SIZED(NODE, CALLBACK(callback, cw_py_run_capture), LIST(args, VALUE), LIST(uses, VALUE));
#undef S

#define S cw_subgraph_desc
const cw_py_struct cw_py_subgraph_desc = SIZED(NESTING_NODE, HANDLE(graph, graph));
#undef S

#define S cw_if_desc
const cw_py_struct cw_py_if_desc =
    SIZED(NESTING_NODE, FIELD(condition, VALUE), HANDLE(body, graph), HANDLE(else_body, graph));
#undef S

#define S cw_switch_desc
const cw_py_struct cw_py_switch_desc =
    SIZED(NESTING_NODE, FIELD(condition, VALUE), LIST(bodies, HANDLE, .of = &cw_py_graph_class));
#undef S

#define S cw_while_desc
const cw_py_struct cw_py_while_desc =
    SIZED(NESTING_NODE, FIELD(condition, VALUE), HANDLE(body, graph), FIELD(max_iterations, VALUE),
          FIELD(passes, VALUE));
#undef S

#define S cw_graph_info
const cw_py_struct cw_py_graph_info = SIZED(FIELD(node_count, U64), FIELD(input_count, U64));
#undef S

#define S cw_node_info
const cw_py_struct cw_py_node_info =
    SIZED(FIELD(name, TEXT), FIELD(kind_name, TEXT), FIELD(kind, U32), FIELD(parent, U32),
          FIELD(body, U32), FIELD(inner_count, U32));
#undef S

#define S cw_input_info
const cw_py_struct cw_py_input_info =
    SIZED(FIELD(name, TEXT), FIELD(input, VALUE), FIELD(initial, VALUE), FIELD(node, U32));
#undef S

#define S cw_input_use
const cw_py_struct cw_py_input_use = PLAIN(FIELD(type, TEXT), FIELD(node, U32), FIELD(access, U32));
#undef S

/* ---- Execs ---- */

#define S cw_exec_desc
const cw_py_struct cw_py_exec_desc = SIZED(FIELD(flags, U32));
#undef S

#define S cw_time_desc
const cw_py_struct cw_py_time_desc = SIZED(FIELD(flags, U32));
#undef S

#define S cw_fault_info
const cw_py_struct cw_py_fault_info =
    SIZED(FIELD(module, U64), FIELD(offset, I64), FIELD(kind, U32), FIELD(node, U32),
          FIELD(block, U32, .length = 3), FIELD(thread, U32, .length = 3), FIELD(line, U32));
#undef S

#define S cw_schedule_info
const cw_py_struct cw_py_schedule_info = SIZED(FIELD(step_count, U64), FIELD(fused_count, U64));
#undef S

#define S cw_step_info
const cw_py_struct cw_py_step_info =
    SIZED(FIELD(kind_name, TEXT), FIELD(name, TEXT), LIST(nodes, U32), LIST(after, U64),
          FIELD(ptx, TEXT), FIELD(explanation, TEXT), FIELD(grid, U32, .length = 3),
          FIELD(block, U32, .length = 3), FIELD(conditional, U32), FIELD(enabled, U32));
#undef S

#define S cw_profile_info
const cw_py_struct cw_py_profile_info =
    SIZED(FIELD(span_count, U64), FIELD(lost_count, U64), FIELD(seconds, DOUBLE));
#undef S

#define S cw_span_info
const cw_py_struct cw_py_span_info =
    SIZED(FIELD(name, TEXT), FIELD(kind_name, TEXT), FIELD(start, DOUBLE), FIELD(end, DOUBLE),
          FIELD(node, U32));
#undef S

/* ---- Jobs ---- */

#define S cw_provided_desc
static const cw_py_struct cw_py_provided_desc =
    SIZED(FIELD(name, TEXT), HANDLE(module, module), HANDLE(buffer, buffer), HANDLE(event, event),
          CALLBACK(host, cw_py_run_host), CALLBACK(capture, cw_py_run_capture));
#undef S

#define S cw_job_desc
const cw_py_struct cw_py_job_desc =
    SIZED(FIELD(directory, PATH), LIST(set, TEXT),
          LIST(provided, STRUCT_POINTER, .layout = &cw_py_provided_desc), FIELD(name, TEXT),
          HANDLE(baseline, job), FIELD(atol, DOUBLE), FIELD(rtol, DOUBLE), FIELD(flags, U32));
#undef S

#define S cw_job_info
const cw_py_struct cw_py_job_info = SIZED(
    LIST(sweep, TEXT), LIST(host_functions, TEXT), LIST(capture_functions, TEXT),
    FIELD(expectation_count, U64), FIELD(bytes, DOUBLE), FIELD(flops, DOUBLE), FIELD(skipped, U32));
#undef S
