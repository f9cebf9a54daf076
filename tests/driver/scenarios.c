/* The calls that sweep.h puts through every failure. A scenario is a name, what to do first, and
 * one call. What the call makes goes into `stage.made`, and survey.c says what is compared. */
#include "../graph/pointers.h"
#include "capturing.h"
#include "driver/api.h"
#include "pieces.h"
#include "planted.h"
#include "sweep.h"

#define NOTHING (void)0
#define MODULE(file) built("modules/" file)
#define MODULES(a, b) (const char *const[]){MODULE(a), MODULE(b)}, 2

static const int answer = 42;

/* ---- Contexts, streams, events and buffers ---- */

static void record_event(void) {
    OK(cw_event_record(stage.event, NULL));
}

static void launch_store(cw_stream *stream) {
    OK(cw_launch(PROBE("store", ONE_THREAD, CW_ARGS(result(0), cw_i32(1))), stream));
}

SCENARIO(create_context, NOTHING, cw_context_create(CW_DESC(context, OWNED), &stage.made.context));
SCENARIO(create_stream, NOTHING, cw_stream_create(ctx, NULL, &stage.made.stream));
SCENARIO(borrow_stream, NOTHING, cw_stream_borrow(ctx, NULL, &stage.made.stream));
SCENARIO(wait_for_stream, launch_store(stage.stream), cw_stream_wait(stage.stream));
SCENARIO(create_event, NOTHING, cw_event_create(ctx, NULL, &stage.made.event));
SCENARIO(borrow_event, NOTHING,
         cw_event_borrow(ctx, cw_event_handle(stage.event), &stage.made.event));
SCENARIO(record_event, NOTHING, cw_event_record(stage.event, stage.stream));
SCENARIO(follow_event, (launch_store(stage.stream), record_event()),
         cw_stream_wait_event(stage.stream, stage.event));
SCENARIO(poll_event, record_event(), cw_event_poll(stage.event, &stage.done));
SCENARIO(time_events, NOTHING, cw_event_elapsed(stage.event, stage.event, &(double){0}));
SCENARIO(create_buffer, NOTHING,
         cw_buffer_create(ctx, CW_DESC(buffer, .size = 8), &stage.made.buffer));
SCENARIO(create_pinned_buffer, NOTHING,
         cw_buffer_create(ctx, CW_DESC(buffer, .size = 8, .flags = CW_BUFFER_HOST),
                          &stage.made.buffer));
SCENARIO(write_buffer, launch_store(NULL), cw_buffer_write(stage.results, 4, &answer, 4));
SCENARIO(read_buffer, launch_store(NULL), cw_buffer_read(stage.results, 0, stage.pageable, 8));

/* ---- Images and modules ---- */

static void watch(const char *variable) {
    stage.watched = variable;
}

static cw_status open_image(const char *path) {
    return cw_image_open_file(path, CW_DESC(image, .sm = 90), &stage.made.image);
}

static cw_status load(const char *path, const cw_module_desc *desc) {
    return cw_module_load_file(ctx, path, desc, &stage.made.module);
}

static cw_status load_all(const char *const *paths, size_t count, const cw_module_desc *desc) {
    return cw_module_load_files(ctx, paths, count, desc, &stage.made.module);
}

static cw_status load_text(void) {
    static const char ptx[] = ".version 7.0\n.target sm_75\n.address_size 64\n.const .u32 k = 1;\n";
    return cw_module_load_memory(ctx, ptx, sizeof ptx, NULL, &stage.made.module);
}

#define REWRITING(name) \
    CW_DESC(module, CW_FIXED({name, cw_i32(3)}), .flags = CW_MODULE_OVERLAP_LAUNCHES)

SCENARIO(open_ptx, NOTHING, open_image(MODULE("formats/handwritten.ptx")));
SCENARIO(open_packed_fatbin, NOTHING, open_image(MODULE("formats/sample_lz4.fatbin")));
SCENARIO(open_archive, NOTHING, open_image(MODULE("formats/mixed.a")));
SCENARIO(load_ptx_with_options, NOTHING, load(MODULE("options_ptx.fatbin"), NULL));
SCENARIO(load_ptx, watch("gain"), load(MODULE("fixed.ptx"), NULL));
SCENARIO(load_varied_ptx, watch("gain"), load(built("tests/fusion/kernels.ptx"), NULL));
SCENARIO(load_cubin, watch("gain"), load(MODULE("fixed.cubin"), NULL));
SCENARIO(load_fatbin, watch("gain"), load(MODULE("fixed.fatbin"), NULL));
SCENARIO(load_library, NOTHING, load(MODULE("formats/linked.so"), NULL));
SCENARIO(load_memory, watch("k"), load_text());
SCENARIO(load_image, (watch("gain"), OK(open_image(MODULE("fixed.fatbin")))),
         cw_module_load_images(ctx, &stage.made.image, 1, NULL, &stage.made.module));
SCENARIO(load_linked, watch("common"),
         load_all(MODULES("fixed_owner.cubin", "fixed_user.ptx"), NULL));
SCENARIO(load_rewritten, watch("fx::radius"), load(MODULE("fixed.fatbin"), REWRITING("radius")));
SCENARIO(load_linked_and_rewritten, watch("common"),
         load_all(MODULES("fixed_owner.ptx", "fixed_user.ptx"), REWRITING("common")));

/* ---- Symbols ---- */

static void find_copies(void) {
    watch("dt@*");
    OK(load_all(MODULES("physics_setup.cubin", "physics_step.cubin"), NULL));
    OK(cw_module_find_symbol(stage.made.module, "dt@*", &stage.made.symbol));
}

static void write_first(void) {
    OK(cw_symbol_write(stage.first, &answer, sizeof answer));
}

SCENARIO(find_symbol, NOTHING, cw_module_find_symbol(mod, "nameless", &stage.made.symbol));
SCENARIO(write_symbol, launch_store(NULL), cw_symbol_write(stage.first, &answer, 4));
SCENARIO(read_symbol, (write_first(), launch_store(NULL)),
         cw_symbol_read(stage.first, stage.pageable, 4));
SCENARIO(write_copies, find_copies(), cw_symbol_write_at(stage.made.symbol, 0, &answer, 4));
SCENARIO(read_copies, find_copies(), cw_symbol_read(stage.made.symbol, stage.pageable, 8));

/* ---- Building graphs ---- */

static cw_graph *bodies[2];

static void make_bodies(void) {
    bodies[0] = new_body(0);
    bodies[1] = new_body(0);
}

/* It has the inputs of the stage, under the same names. */
static void make_body_with(void (*add)(void)) {
    cw_graph *outer = graph;
    const stage_props props = stage;
    bodies[0] = graph = new_graph();
    add_inputs();
    add();
    graph = outer;
    stage = props;
}

static cw_status add_alloc(void) {
    return cw_graph_add_alloc(graph, CW_DESC(alloc, .name = "room", .size = 8), &stage.made.value,
                              NULL);
}

static cw_status count_edges(void) {
    size_t count = 0;
    return cw_graph_get_edges(graph, NULL, NULL, &count);
}

SCENARIO(create_graph, NOTHING,
         cw_graph_create(ctx, CW_DESC(graph, .name = "named"), &stage.made.graph));
SCENARIO(add_input, NOTHING,
         cw_graph_add_input(graph, "more", cw_bytes("xyz", 4), &stage.made.value));
SCENARIO(add_buffer, NOTHING, cw_graph_add_buffer(graph, "more", 8, &stage.made.value));
SCENARIO(add_array, NOTHING,
         cw_graph_add_array(graph, CW_DESC(array, .item_size = 4, .counts = {stage.count}),
                            &stage.made.value));
SCENARIO(add_kernel, add_fills(),
         ADD_PROBE("store(int*, int)", .name = "put", .enabled = stage.on, CW_AFTER(1),
                   CW_ARGS(word_of(stage.pinned, 0), cw_bytes("xyz", 4)), CW_USES(result(1))));
SCENARIO(add_constant, NOTHING, ADD(constant, .module = mod, .symbol = "last", .value = cw_i32(1)));
SCENARIO(add_copy, NOTHING,
         ADD(copy, .to = cw_host(stage.pageable, 4), .from = cw_var(stage.first)));
SCENARIO(add_fill, NOTHING, ADD(fill, .to = cw_buf(stage.pinned), .value = stage.number));
SCENARIO(add_host, NOTHING, ADD(host, .callback = count_run, OWNED, CW_USES(cw_buf(stage.pinned))));
SCENARIO(add_alloc, NOTHING, add_alloc());
SCENARIO(add_free, OK(add_alloc()), ADD(free, .memory = stage.made.value));
SCENARIO(add_event_record, NOTHING, ADD(event_record, .event = stage.event));
SCENARIO(add_event_wait, NOTHING, ADD(event_wait, .event = stage.event, CW_USES(result(0))));
SCENARIO(add_capture, NOTHING,
         ADD(capture, .callback = capture_copy, OWNED,
             CW_ARGS(result(0), word_of(stage.pinned, 0))));
SCENARIO(add_subgraph, make_body_with(add_everything),
         ADD(subgraph, .name = "all", .graph = bodies[0], CW_BIND({"number", stage.number})));
SCENARIO(add_if, make_bodies(),
         ADD(if, .name = "maybe", .condition = result(1), .body = bodies[0],
             .else_body = bodies[1]));
SCENARIO(add_switch, make_bodies(),
         ADD(switch, .condition = stage.count, CW_BODIES(bodies[0], NULL, bodies[1]),
             CW_BIND({"value", stage.number})));
SCENARIO(add_while, make_bodies(),
         ADD(while, .name = "again", .condition = cw_host(cw_buffer_data(stage.pinned), 4),
             .max_iterations = stage.count, .passes = result(1), .body = bodies[0]));
SCENARIO(list_edges, add_everything(), count_edges());

/* ---- Instantiating, setting and launching ---- */

static cw_status make_exec(void) {
    return cw_graph_instantiate(graph, NULL, &stage.made.exec);
}

static cw_status launch(cw_stream *stream) {
    return cw_exec_launch(stage.made.exec, stream, NULL);
}

static cw_status set(cw_value input, cw_value value) {
    return cw_exec_set(stage.made.exec, input, value);
}

static void instantiated(void (*add)(void)) {
    add();
    OK(make_exec());
}

static void launched(void (*add)(void)) {
    instantiated(add);
    OK(launch(NULL));
}

/* With a launch in flight, and the input set since. */
static void changed(void (*add)(void), cw_value input, cw_value value) {
    launched(add);
    OK(set(input, value));
}

static void add_writes(void) {
    add_kernels();
    add_copies();
    add_fills();
}

static void go_back(void) {
    changed(add_writes, stage.memory, result(8));
    OK(set(stage.number, cw_i32(8)));
    OK(launch(NULL));
    OK(set(stage.memory, result(0)));
}

static void add_sized(void) {
    add_fills();
    add_scratch();
}

static void add_users_of_code(void) {
    add_constants();
    add_callbacks();
}

static void add_switched_off(void) {
    stage.on = new_input(graph, "off", cw_u32(0));
    add_kernels();
    add_callbacks();
}

static void add_overlapped(void) {
    OK(load(MODULE("probes.ptx"), CW_DESC(module, .flags = CW_MODULE_OVERLAP_LAUNCHES)));
    for (int i = 0; i < 2; i++)
        OK(ADD(kernel, .module = stage.made.module, .kernel = "store", ONE_THREAD,
               CW_ARGS(result(0), cw_i32(i))));
}

static void add_copies_of_a_constant(void) {
    find_copies();
    OK(ADD(constant, .module = stage.made.module, .symbol = "dt@*", .value = stage.number,
           .size = sizeof(int)));
}

/* So far that the next launch has to wait for room. */
static void fall_behind(void) {
    instantiated(add_callbacks);
    for (int i = 0; i < 20; i++)
        OK(launch(NULL));
}

/* So many that the next one has the finished ones swept out. */
static void take_tickets(void) {
    instantiated(add_fills);
    for (int i = 0; i < 8; i++)
        OK(cw_exec_launch(stage.made.exec, NULL, &(cw_ticket){0}));
}

static cw_status release_exec(void) {
    cw_exec *exec = stage.made.exec;
    stage.made.exec = NULL;
    return cw_exec_release(exec);
}

SCENARIO(instantiate, add_everything(), make_exec());
SCENARIO(instantiate_switched_off, add_switched_off(), make_exec());
SCENARIO(instantiate_capture_that_allocates,
         OK(ADD(capture, .callback = capture_allocation, CW_ARGS(result(0), result(1)))),
         make_exec());
SCENARIO(instantiate_overlapped, add_overlapped(), make_exec());
SCENARIO(set_bytes, launched(add_kernels), set(stage.bytes, cw_bytes("xyz", 4)));
SCENARIO(set_memory, launched(add_kernels),
         set(stage.memory, cw_device(cw_buffer_address(stage.results) + 120, 4)));
SCENARIO(launch_first, instantiated(add_everything), launch(NULL));
SCENARIO(launch_several_units, instantiated(add_copies_of_a_constant), launch(NULL));
SCENARIO(launch_on_another_stream, launched(add_everything), launch(stage.stream));
SCENARIO(launch_on_a_shared_stream, (launched(add_constants), cw_stream_handle(stage.stream)),
         launch(stage.stream));
SCENARIO(launch_with_a_ticket, take_tickets(),
         cw_exec_launch(stage.made.exec, NULL, &stage.made.ticket));
SCENARIO(launch_far_behind, fall_behind(), launch(NULL));
/* An assignment's is called even after a failure, which OWNED would not allow. */
static void free_nothing(void *user) {
    (void)user;
}

static cw_status set_and_launch(void) {
    const cw_assignment list[] = {{stage.memory,
                                   cw_device(cw_buffer_address(stage.results) + 116, 4),
                                   .destroy = free_nothing},
                                  {.input = stage.bytes, .value = cw_bytes("xyz", 4)},
                                  {.input = stage.number, .value = cw_i32(8)}};
    return cw_exec_set_and_launch(stage.made.exec, list, 3, NULL, NULL);
}

static void launched_with_owner(void) {
    instantiated(add_kernels);
    const cw_assignment list[] = {
        {stage.memory, cw_device(cw_buffer_address(stage.results) + 120, 4), OWNED},
        {.input = stage.bytes, .value = cw_bytes("abc", 4)}};
    OK(cw_exec_set_and_launch(stage.made.exec, list, 2, NULL, NULL));
}

static cw_status count_input_uses(void) {
    size_t count;
    return cw_graph_get_input_uses(graph, stage.memory, NULL, &count);
}

SCENARIO(set_and_launch, launched_with_owner(), set_and_launch());
SCENARIO(input_uses, add_kernels(), count_input_uses());
SCENARIO(launch_new_number, changed(add_everything, stage.number, cw_i32(8)), launch(NULL));
SCENARIO(launch_new_bytes, changed(add_everything, stage.bytes, cw_bytes("xyz", 4)), launch(NULL));
SCENARIO(launch_new_size, changed(add_sized, stage.count, cw_u32(4)), launch(NULL));
SCENARIO(launch_new_memory, changed(add_kernels, stage.memory, word_of(stage.pinned, 9)),
         launch(NULL));
SCENARIO(launch_new_overlap, changed(add_writes, stage.memory, result(8)), launch(NULL));
SCENARIO(launch_earlier_overlap, go_back(), launch(NULL));
SCENARIO(launch_switching_off, changed(add_everything, stage.on, cw_u32(0)), launch(NULL));
SCENARIO(launch_switching_on, (launched(add_switched_off), OK(set(stage.on, cw_u32(1)))),
         launch(NULL));
SCENARIO(launch_kernel, (launch_store(NULL), write_first()),
         cw_launch(PROBE("store(int *, int)", ONE_THREAD, CW_ARGS(result(1), cw_bytes("xyz", 4))),
                   stage.stream));
SCENARIO(wait_for_exec, (changed(add_writes, stage.memory, result(8)), OK(launch(NULL))),
         cw_exec_wait(stage.made.exec, 0));
SCENARIO(poll_exec, launched(add_fills), cw_exec_poll(stage.made.exec, 0, &stage.done));
SCENARIO(release_exec, launched(add_everything), release_exec());

/* ---- Analysing kernels, and recognising addresses ---- */

static cw_match analysed;

/* The survey analyses every kernel, so each of these images has few. */
static void open_to_analyse(const char *path, const char *kernel) {
    stage.shows_analysis = true;
    OK(open_image(path));
    OK(cw_image_resolve(&stage.made.image, 1, kernel, &analysed, &(size_t){1}));
}

static cw_status analyse(void) {
    return cw_image_get_analysis(stage.made.image, analysed.unit, analysed.index,
                                 &(cw_analysis_info){.struct_size = sizeof(cw_analysis_info)});
}

static void load_pointers(void) {
    OK(cw_module_load_memory(ctx, pointer_kernels, strlen(pointer_kernels), NULL,
                             &stage.made.module));
}

#define POINTER_KERNEL(name, ...) \
    CW_DESC(kernel, .module = stage.made.module, .kernel = name, ONE_THREAD, __VA_ARGS__)
#define ADD_POINTER_KERNEL(name, ...) \
    OK(cw_graph_add_kernel(graph, POINTER_KERNEL(name, __VA_ARGS__), NULL))

/* An address in the middle, which cannot be taken for the end of another buffer. */
static uint64_t inside(cw_buffer *buffer) {
    return cw_buffer_address(buffer) + sizeof(int);
}

static cw_status write_slot(uint64_t address) {
    return cw_symbol_write_at(stage.made.symbol, 0, &address, sizeof address);
}

/* A fill of each of two buffers, and then kernels that no argument ties to either. */
static void add_recognized(void) {
    load_pointers();
    OK(cw_module_find_symbol(stage.made.module, "slots", &stage.made.symbol));
    OK(cw_buffer_create(ctx, CW_DESC(buffer, .size = 8), &stage.made.buffer));
    OK(write_slot(inside(stage.results)));
    stage.bytes = new_input(graph, "params", COPY_PARAMS(0, inside(stage.results)));
    OK(ADD(fill, .to = result(1), .value = stage.number));
    OK(ADD(fill, .to = word_of(stage.pinned, 1), .value = stage.number));
    ADD_POINTER_KERNEL("copy_in_struct", CW_ARGS(stage.bytes));
    ADD_POINTER_KERNEL("copy_in_constant", .flags = 0);
    ADD_POINTER_KERNEL("copy", CW_ARGS(cw_u64(inside(stage.made.buffer)), cw_null()));
}

/* Pointers that nodes store in a constant, and kernels that may follow any. */
static void add_unidentified(void) {
    load_pointers();
    OK(ADD(constant, .module = stage.made.module, .symbol = "slots", .size = 8,
           .value = cw_u64(inside(stage.pinned))));
    OK(ADD(constant, .module = stage.made.module, .symbol = "slots", .size = 8,
           .value = stage.memory, .enabled = stage.on));
    ADD_POINTER_KERNEL("copy_in_constant", .flags = 0);
    ADD_POINTER_KERNEL("store_address", CW_ARGS(result(2), word_of(stage.pinned, 2)));
    ADD_POINTER_KERNEL("store_through_table", CW_ARGS(result(2)));
    OK(ADD(fill, .to = result(4), .value = stage.number));
}

/* A kernel of a cubin may follow any address in its unit's variables. */
static void add_unreadable(void) {
    OK(cw_module_find_symbol(mod, "target", &stage.made.symbol));
    OK(ADD(fill, .to = result(1), .value = stage.number));
    OK(ADD_PROBE("store_through_constant", CW_ARGS(cw_i32(1))));
}

static cw_status release_buffer(void) {
    cw_buffer *buffer = stage.made.buffer;
    stage.made.buffer = NULL;
    return cw_buffer_release(buffer);
}

static void launch_unidentified(void) {
    (void)cw_buffer_address(stage.results);
    OK(cw_launch(POINTER_KERNEL("store_through_table", CW_ARGS(word_of(stage.pinned, 0))),
                 stage.stream));
}

SCENARIO(analyse_packed, open_to_analyse(MODULE("formats/sample_lz4.fatbin"), "fill<double>"),
         analyse());
SCENARIO(analyse_linked, open_to_analyse(MODULE("formats/linked.so"), "sim::step"), analyse());
SCENARIO(add_kernel_to_analyse, (OK(load(MODULE("fill.fatbin"), NULL)), add_fills()),
         ADD(kernel, .module = stage.made.module, .kernel = "fill<double>", ONE_THREAD,
             CW_ARGS(cw_buf(stage.results), cw_u32(1))));
SCENARIO(list_recognized_edges, add_recognized(), count_edges());
SCENARIO(instantiate_recognized, add_recognized(), make_exec());
SCENARIO(instantiate_unidentified, add_unidentified(), make_exec());
SCENARIO(launch_recognized, instantiated(add_recognized), launch(NULL));
SCENARIO(launch_unidentified, launched(add_unidentified), launch(stage.stream));
SCENARIO(launch_new_address,
         (launched(add_recognized), OK(set(stage.bytes, COPY_PARAMS(inside(stage.pinned), 0)))),
         launch(NULL));
SCENARIO(write_address, launched(add_recognized), write_slot(inside(stage.pinned)));
SCENARIO(launch_written_address, (launched(add_recognized), OK(write_slot(inside(stage.pinned)))),
         launch(NULL));
SCENARIO(write_address_for_a_cubin, launched(add_unreadable), write_slot(inside(stage.results)));
SCENARIO(launch_written_address_of_a_cubin,
         (launched(add_unreadable), OK(write_slot(inside(stage.results)))), launch(NULL));
SCENARIO(release_recognized_buffer, launched(add_recognized), release_buffer());
SCENARIO(launch_without_recognized_buffer, (launched(add_recognized), OK(release_buffer())),
         launch(NULL));
SCENARIO(launch_kernel_with_addresses, (load_pointers(), launch_unidentified()),
         cw_launch(POINTER_KERNEL("copy_in_struct", CW_ARGS(COPY_PARAMS(inside(stage.results),
                                                                        inside(stage.pinned)))),
                   NULL));
SCENARIO(read_after_unidentified, (load_pointers(), launch_unidentified()),
         cw_buffer_read(stage.results, 0, stage.pageable, 8));
SCENARIO(draw_unidentified, add_unidentified(), cw_graph_write_dot(graph, "/dev/null"));
SCENARIO(reload_recognized, launched(add_recognized),
         cw_module_reload(stage.made.module, CW_DESC(reload, .data = pointer_kernels,
                                                     .size = strlen(pointer_kernels))));

/* ---- Looking for mistakes ---- */

/* None of these fails a call. Some inputs are unused, and `number` fits until it exceeds 7. */
static void add_mistakes(void) {
    make_stage_strict();
    load_pointers();
    const cw_value words = cw_slice(cw_buf(stage.results), 0, 8 * sizeof(int));
    ADD_POINTER_KERNEL("fill_row", CW_ARGS(words, stage.number));
    ADD_POINTER_KERNEL("copy", CW_ARGS(result(20), cw_out(result(21))));
    ADD_POINTER_KERNEL("copy_in_constant", .flags = 0);
    OK(ADD(constant, .module = stage.made.module, .symbol = "slots", .size = 8,
           .value = stage.memory));
    ADD_POINTER_KERNEL("copy_in_constant", .flags = 0);
}

static void load_loops(void) {
    make_stage_strict();
    OK(load(MODULE("steps.ptx"), NULL));
}

/* The kernel has a loop, in which it reads one word too many. */
static cw_status launch_overrun(void) {
    const cw_status status =
        cw_launch(CW_DESC(kernel, .module = stage.made.module, .kernel = "sum_lanes", ONE_THREAD,
                          CW_ARGS(result(0), cw_buf(stage.pinned), cw_u32(WORD_COUNT + 1))),
                  NULL);
    cr_assert_neq(status, CW_OK, "the overrun was launched");
    return status == CW_E_MISMATCH ? CW_OK : status;
}

SCENARIO(check_graph, add_mistakes(), cw_graph_check(graph, NULL));
SCENARIO(instantiate_mistakes, add_mistakes(), make_exec());
SCENARIO(launch_mistakes, instantiated(add_mistakes), launch(NULL));
SCENARIO(launch_new_mistake, (launched(add_mistakes), OK(set(stage.number, cw_i32(8)))),
         launch(NULL));
SCENARIO(refuse_overrun, load_loops(), launch_overrun());

/* ---- Looking inside ---- */

/* These launches can fail after they ran, so the graph is one that a second run does not change. */
static void launched_with(uint32_t flags) {
    add_kernels();
    add_scratch();
    add_nests();
    OK(cw_graph_instantiate(graph, CW_DESC(exec, .flags = flags), &stage.made.exec));
    OK(launch(NULL));
    OK(launch(NULL));
}

static cw_status profile_and_trace(void) {
    cw_profile *profile;
    cw_status status = cw_exec_profile(stage.made.exec, NULL, &profile);
    if (status == CW_OK)
        status = cw_profile_write_trace(profile, "/dev/null");
    (void)cw_profile_release(profile);
    return status;
}

SCENARIO(draw_graph, add_everything(), cw_graph_write_dot(graph, "/dev/null"));
SCENARIO(draw_exec, launched(add_everything), cw_exec_write_dot(stage.made.exec, "/dev/null"));
SCENARIO(launch_checked, launched_with(CW_EXEC_CHECKED), launch(NULL));
SCENARIO(launch_profiled, launched_with(0), profile_and_trace());

static cw_status time_launch(uint32_t flags) {
    return cw_exec_time(stage.made.exec, NULL, CW_DESC(time, .flags = flags), &(double){0});
}

SCENARIO(launch_timed, launched_with(0), time_launch(CW_TIME_COLD));
SCENARIO(launch_after_timing,
         (launched(add_kernels), OK(time_launch(0)), OK(set(stage.number, cw_i32(8)))),
         launch(NULL));
SCENARIO(measure_clock, NOTHING, cw_context_measure_clock(ctx, &(double){0}));

/* ---- Saving ---- */

/* It has a declaration of each kind, and constants that hold a number and an address. */
static void add_saved(void) {
    cw_value scratch;
    cw_value memory;
    OK(cw_graph_add_array(
        graph, CW_DESC(array, .name = "a b", .item_size = 4, .counts = {stage.count}), &scratch));
    OK(ADD(constant, .module = mod, .symbol = "target@0", .value = stage.memory));
    OK(ADD(constant, .name = "number", .module = mod, .symbol = "middle", .value = stage.number));
    OK(cw_graph_add_alloc(graph, CW_DESC(alloc, .size = 4), &memory, NULL));
    OK(ADD(fill, .to = scratch, CW_AFTER(2)));
    OK(ADD(copy, .to = cw_host(stage.pageable, 4), .from = stage.bytes));
    OK(ADD(host, .name = "number", .callback = do_nothing));
    OK(ADD(event_record, .event = stage.event));
    OK(ADD_PROBE("store", CW_ARGS(cw_var(symbol_of(mod, "counter")), stage.number)));
}

SCENARIO(save_exec, launched(add_saved),
         cw_exec_save(stage.made.exec, built("tests/driver/saved.json")));

/* ---- Reloading ---- */

static cw_status reload(void) {
    return cw_module_reload(mod, CW_DESC(reload, .path = MODULE("probes.ptx")));
}

static void write_copies(void) {
    find_copies();
    OK(cw_symbol_write_at(stage.made.symbol, 0, &answer, sizeof answer));
}

SCENARIO(reload, launched(add_users_of_code), reload());
SCENARIO(reload_copies, write_copies(), cw_module_reload(stage.made.module, NULL));
SCENARIO(reload_linked_and_rewritten,
         (watch("common"),
          OK(load_all(MODULES("fixed_owner.ptx", "fixed_user.ptx"), REWRITING("common")))),
         cw_module_reload(stage.made.module, NULL));
SCENARIO(launch_reloaded, (launched(add_users_of_code), OK(reload())), launch(NULL));

/* ---- Structs, derived values, textures and launch shapes ---- */

static cw_status add_texture(cw_value memory, cw_value width) {
    return cw_graph_add_texture(
        graph,
        CW_DESC(texture, .name = "image", .memory = memory, .width = width, .format = CW_TEXEL_U8),
        &stage.made.value);
}

static void make_body_of_values(void) {
    use_kernels();
    make_body_with(add_all_values);
}

#define BIND_INPUTS                                                             \
    CW_BIND({"number", stage.number}, {"on", stage.on}, {"count", stage.count}, \
            {"bytes", stage.bytes}, {"memory", stage.memory})

static void add_loop_of_values(void) {
    make_body_of_values();
    OK(ADD(while, .max_iterations = stage.count, .body = bodies[0], BIND_INPUTS));
}

static void add_subgraph_of_values(void) {
    make_body_of_values();
    OK(ADD(subgraph, .graph = bodies[0], BIND_INPUTS));
}

/* The body's input of bytes is the whole argument of one kernel, and a member in that of another.
 */
static void make_body_that_takes_a_struct(void) {
    use_kernels();
    bodies[0] = new_graph();
    const cw_value params =
        new_input(bodies[0], "params", cw_bytes(&(store_params){0}, sizeof(store_params)));
    const cw_value outer = cw_struct(NULL, sizeof(store_params), &(cw_field){0, params}, 1);
    OK(cw_graph_add_kernel(bodies[0], OWN_KERNEL("store_member", ONE_THREAD, CW_ARGS(params)),
                           NULL));
    OK(cw_graph_add_kernel(bodies[0], OWN_KERNEL("store_member", ONE_THREAD, CW_ARGS(outer)),
                           NULL));
}

static void add_texture_of_any_width(void) {
    use_kernels();
    const cw_value memory = graph_buffer(512);
    OK(ADD(fill, .to = memory, .value = stage.count));
    OK(add_texture(memory, stage.count));
    OK(cw_graph_add_kernel(
        graph, OWN_KERNEL("fetch_first_texel", ONE_THREAD, CW_ARGS(result(0), stage.made.value)),
        NULL));
}

/* An exec keeps 256, so the next launch has to let one go. */
static void fill_texture_cache(void) {
    instantiated(add_texture_of_any_width);
    for (uint32_t width = 3; width <= 257; width++) {
        OK(set(stage.count, cw_u32(width)));
        OK(launch(NULL));
    }
    OK(set(stage.count, cw_u32(258)));
}

static void change_surface(void) {
    static const char other_array;
    launched(add_borrowed_objects);
    cw_value surface;
    OK(cw_graph_find_input(graph, "surface", &surface));
    OK(set(surface, cw_surface_object(4, &other_array)));
}

static void add_values_strictly(void) {
    make_stage_strict();
    add_all_values();
}

static void launched_values_checked(void) {
    add_all_values();
    OK(cw_graph_instantiate(graph, CW_DESC(exec, .flags = CW_EXEC_CHECKED), &stage.made.exec));
    OK(launch(NULL));
}

static cw_status get_function(void) {
    cw_function_info info = {.struct_size = sizeof info};
    const cw_status status = cw_module_get_function(mod, "store", &info);
    if (info.suggested_threads)
        stage.pageable[0] = (int)info.suggested_threads;
    return status;
}

SCENARIO(add_struct_argument, use_kernels(),
         cw_graph_add_kernel(graph,
                             OWN_KERNEL("store_member", ONE_THREAD,
                                        CW_ARGS(STORE(store_params, stage.memory, stage.number))),
                             NULL));
SCENARIO(add_struct_constant, use_kernels(),
         ADD(constant, .module = stage.made.module, .symbol = "setting",
             .value = STORE(store_setting, word_of(stage.pinned, 0), stage.number)));
SCENARIO(add_derived, NOTHING,
         cw_graph_add_derived(graph,
                              CW_DESC(derived, .name = "bytes", .callback = derive_kibibytes, OWNED,
                                      .kind = CW_VALUE_U32, CW_ARGS(stage.count)),
                              &stage.made.value));
SCENARIO(add_derived_from_memory, NOTHING,
         cw_graph_add_derived(graph,
                              CW_DESC(derived, .callback = derive_store_params, OWNED,
                                      .kind = CW_VALUE_BYTES, .size = sizeof(store_params),
                                      CW_ARGS(word_of(stage.pinned, 0), stage.number)),
                              &stage.made.value));
SCENARIO(add_slice, NOTHING,
         cw_graph_add_slice(graph, cw_buf(stage.pinned), stage.count, cw_u32(4),
                            &stage.made.value));
SCENARIO(add_texture, NOTHING, add_texture(cw_buf(stage.pinned), stage.count));
SCENARIO(add_surface_input, NOTHING,
         cw_graph_add_input(graph, "surface", cw_surface_object(1, &answer), &stage.made.value));
SCENARIO(add_shaped_kernel, use_kernels(),
         cw_graph_add_kernel(graph,
                             OWN_KERNEL("add_up_shape", .grid_from = {stage.on},
                                        .block_from = {stage.count},
                                        .shared_bytes_from = stage.number, CW_ARGS(result(0))),
                             NULL));
SCENARIO(add_subgraph_of_values, make_body_of_values(),
         ADD(subgraph, .name = "all", .graph = bodies[0], BIND_INPUTS));
SCENARIO(add_loop_of_values, make_body_of_values(),
         ADD(while, .name = "again", .max_iterations = stage.count, .body = bodies[0]));
SCENARIO(bind_struct, make_body_that_takes_a_struct(),
         ADD(subgraph, .graph = bodies[0],
             CW_BIND({"params", STORE(store_params, stage.memory, stage.number)})));
SCENARIO(check_values, add_values_strictly(), cw_graph_check(graph, NULL));
SCENARIO(draw_values, changed(add_all_values, stage.count, cw_u32(4)),
         cw_exec_write_dot(stage.made.exec, "/dev/null"));
SCENARIO(instantiate_values, add_all_values(), make_exec());
SCENARIO(instantiate_loop_of_values, add_loop_of_values(), make_exec());
SCENARIO(launch_values, instantiated(add_all_values), launch(NULL));
SCENARIO(launch_values_checked, launched_values_checked(), launch(NULL));
SCENARIO(launch_new_member, changed(add_all_values, stage.number, cw_i32(8)), launch(NULL));
SCENARIO(launch_new_memory_in_members, changed(add_all_values, stage.memory, result(24)),
         launch(NULL));
SCENARIO(launch_new_sizes_of_values, changed(add_all_values, stage.count, cw_u32(4)), launch(NULL));
SCENARIO(launch_new_sizes_strictly,
         (launched(add_values_strictly), OK(set(stage.count, cw_u32(4)))), launch(NULL));
SCENARIO(launch_new_sizes_in_a_loop, changed(add_loop_of_values, stage.count, cw_u32(4)),
         launch(NULL));
SCENARIO(launch_switching_values_off, changed(add_subgraph_of_values, stage.on, cw_u32(0)),
         launch(NULL));
SCENARIO(launch_new_surface, change_surface(), launch(NULL));
SCENARIO(launch_evicting_a_texture, fill_texture_cache(), launch(NULL));
SCENARIO(launch_values_reloaded, (launched(add_all_values), OK(reload_kernels(stage.made.module))),
         launch(NULL));
SCENARIO(launch_kernel_with_struct, use_kernels(),
         cw_launch(OWN_KERNEL("store_member", ONE_THREAD,
                              CW_ARGS(STORE(store_params, result(0), cw_i32(5)))),
                   NULL));
SCENARIO(launch_kernel_with_surface, use_kernels(),
         cw_launch(OWN_KERNEL("paint", ONE_THREAD, CW_ARGS(cw_surface_object(1, &answer))), NULL));
SCENARIO(release_values, launched(add_all_values), release_exec());
SCENARIO(get_function, NOTHING, get_function());
SCENARIO(get_occupancy, NOTHING,
         cw_module_get_occupancy(mod, "store", 32, 64 << 10, (uint32_t *)stage.pageable));

/* ---- Foreign memory, and the per-thread default stream ---- */

static void allocate_foreign(void) {
    OK(CW_CU(cuMemAlloc, &stage.foreign, sizeof(int)));
}

static cw_status borrow_buffer(void) {
    return cw_buffer_borrow(
        ctx, CW_DESC(foreign, .name = "lent", .address = stage.foreign, .size = sizeof(int), OWNED),
        &stage.made.buffer);
}

static void launch_on_foreign(void) {
    allocate_foreign();
    OK(borrow_buffer());
    OK(cw_launch(PROBE("store", ONE_THREAD, CW_ARGS(cw_buf(stage.made.buffer), cw_i32(1))),
                 stage.stream));
}

static cw_status borrow_per_thread(void) {
    return cw_stream_borrow(ctx, CU_STREAM_PER_THREAD, &stage.made.stream);
}

SCENARIO(borrow_buffer, allocate_foreign(), borrow_buffer());
SCENARIO(release_borrowed_buffer, launch_on_foreign(), release_buffer());
SCENARIO(borrow_per_thread_stream, NOTHING, borrow_per_thread());
SCENARIO(launch_per_thread, (launched(add_constants), OK(borrow_per_thread())),
         launch(stage.made.stream));
SCENARIO(launch_kernel_per_thread, (launch_store(NULL), OK(borrow_per_thread())),
         cw_launch(PROBE("store", ONE_THREAD, CW_ARGS(result(1), cw_i32(2))), stage.made.stream));
SCENARIO(record_event_per_thread, OK(borrow_per_thread()),
         cw_event_record(stage.event, stage.made.stream));
SCENARIO(wait_per_thread, OK(borrow_per_thread()), cw_stream_wait(stage.made.stream));

/* ---- Fusion ---- */

/* A chain with a fill and a constant, two branches, and a loop. The fake driver runs none of them.
 */
static void add_fusible(void) {
    OK(cw_module_load_file(ctx, built("tests/driver/fusible.ptx"), NULL, &stage.made.module));
    const cw_value scratch = graph_buffer(16), count = stage.count;
    OK(ADD(fill, .to = scratch));
    OK(ADD(constant, .module = stage.made.module, .symbol = "gain", .value = stage.number));
    OK(cw_graph_add_kernel(graph,
                           OWN_KERNEL("apply_constants", .threads = {count}, .block = {32},
                                      CW_ARGS(graph_buffer(16), scratch, count)),
                           NULL));
    cw_graph *body = new_graph();
    OK(cw_graph_add_kernel(
        body, OWN_KERNEL("count_down", .grid = {2}, .block = {1}, CW_ARGS(result(9))), NULL));
    OK(ADD(while, .body = body, .max_iterations = cw_u32(2)));
    OK(ADD(fill, .to = result(10)));
    OK(ADD(copy, .to = result(12), .from = result(11)));
}

static cw_status make_fused_exec(void) {
    return cw_graph_instantiate(graph, CW_DESC(exec, .flags = CW_EXEC_FUSE), &stage.made.exec);
}

static void launched_fused(void) {
    add_fusible();
    OK(make_fused_exec());
    OK(launch(NULL));
}

static cw_status get_schedule(void) {
    cw_schedule *schedule;
    const cw_status status = cw_exec_get_schedule(stage.made.exec, &schedule);
    return status == CW_OK ? cw_schedule_release(schedule) : status;
}

SCENARIO(instantiate_fused, add_fusible(), make_fused_exec());
SCENARIO(launch_fused, (launched_fused(), OK(set(stage.count, cw_u32(3)))), launch(NULL));
SCENARIO(get_fused_schedule, launched_fused(), get_schedule());
SCENARIO(reload_fused, launched_fused(), cw_module_reload(stage.made.module, NULL));
SCENARIO(launch_fused_reloaded, (launched_fused(), OK(cw_module_reload(stage.made.module, NULL))),
         launch(NULL));

/* ---- Jobs ---- */

static cw_status load_and_verify_job(void) {
    static const char text[] =
        "{\"cuwright\": 1, \"params\": {\"n\": 2}, \"buffers\": {\"x\": \"i32[n] = 1, 2\"},"
        "\"inputs\": {\"k\": [\"i32(1)\"]}, \"scratch\": {\"s\": \"i32[1]\"},"
        "\"setup\": [{\"fill\": \"x[1:]\"}], \"nodes\": [{\"subgraph\": [{\"kernel\": \"store\","
        "\"grid\": 1, \"block\": 1, \"args\": [\"x\", \"k\"]}], \"name\": \"one\"},"
        "{\"copy\": \"s\", \"from\": \"x[:1]\", \"after\": \"one\"}, {\"event_record\": \"e\"}],"
        "\"expect\": [{\"that\": \"x\", \"equals\": \"1, 0\"}], \"bench\": {\"sweep\": {\"n\": "
        "2}}}";
    const cw_provided_desc *provided = CW_DESC(provided, .name = "main", .module = mod);
    cw_job *job;
    cw_status status = cw_job_load_memory(
        ctx, text, sizeof text, CW_DESC(job, .provided = &provided, .provided_count = 1), &job);
    if (status == CW_OK)
        status = cw_job_verify(job);
    cw_release(job);
    return status;
}

SCENARIO(load_job, NOTHING, load_and_verify_job());

/* ---- Launching into a capture ---- */

static void capturing(void (*add)(void), uint32_t flags) {
    add();
    OK(cw_graph_instantiate(graph, CW_DESC(exec, .flags = flags), &stage.made.exec));
    capture_on_stage(stage.stream);
}

/* With a launch in flight on the same stream, and an input set since. */
static void capturing_changed(void (*add)(void), cw_value input, cw_value value) {
    instantiated(add);
    OK(launch(stage.stream));
    OK(set(input, value));
    capture_on_stage(stage.stream);
}

/* Only the CUgraph that is destroyed here still has the exec's memory and callbacks. */
static void abandon_capture(void) {
    instantiated(add_all_values);
    begin_capture(stage.stream);
    OK(launch(stage.stream));
    CUgraph captured = end_capture(stage.stream);
    OK(release_exec());
    destroy_captured(captured);
}

static cw_status launch_kernel_on(cw_stream *stream) {
    return cw_launch(
        OWN_KERNEL("store_member", ONE_THREAD, CW_ARGS(STORE(store_params, result(0), cw_i32(5)))),
        stream);
}

SCENARIO(capture_everything, capturing(add_everything, 0), launch(stage.stream));
SCENARIO(capture_everything_outlived, capturing(add_everything, CW_EXEC_OUTLIVES_CAPTURES),
         launch(stage.stream));
SCENARIO(capture_values, capturing(add_all_values, 0), launch(stage.stream));
SCENARIO(capture_loop_of_values_outlived, capturing(add_loop_of_values, CW_EXEC_OUTLIVES_CAPTURES),
         launch(stage.stream));
SCENARIO(capture_recognized, capturing(add_recognized, 0), launch(stage.stream));
SCENARIO(capture_with_a_ticket, capturing(add_fills, 0),
         cw_exec_launch(stage.made.exec, stage.stream, &stage.made.ticket));
SCENARIO(capture_new_sizes, capturing_changed(add_all_values, stage.count, cw_u32(4)),
         launch(stage.stream));
SCENARIO(capture_switching_off, capturing_changed(add_everything, stage.on, cw_u32(0)),
         launch(stage.stream));
SCENARIO(capture_reloaded,
         (launched(add_users_of_code), OK(reload()), capture_on_stage(stage.stream)),
         launch(stage.stream));
SCENARIO(capture_kernel, (use_kernels(), capture_on_stage(stage.stream)),
         launch_kernel_on(stage.stream));
SCENARIO(capture_kernel_per_thread,
         (use_kernels(), OK(borrow_per_thread()), capture_on_stage(stage.made.stream)),
         launch_kernel_on(stage.made.stream));
SCENARIO(launch_beside_a_capture, capturing_changed(add_all_values, stage.count, cw_u32(4)),
         launch(NULL));
SCENARIO(free_what_a_capture_kept, abandon_capture(), cw_context_wait(ctx));

/* ---- Contained kernels ---- */

static void add_contained(void) {
    OK(cw_module_load_memory(ctx, PLANT, sizeof PLANT,
                             CW_DESC(module, .flags = CW_MODULE_CONTAIN_FAULTS),
                             &stage.made.module));
    const cw_ptx_fault_record none = {0};
    OK(ADD(constant, .module = stage.made.module, .symbol = "target", .value = stage.memory));
    OK(cw_graph_add_kernel(graph,
                           OWN_KERNEL("plant", ONE_THREAD,
                                      CW_ARGS(result(2), cw_bytes(&none, sizeof none), cw_u32(0))),
                           NULL));
}

SCENARIO(instantiate_contained, add_contained(), make_exec());
SCENARIO(launch_contained, (instantiated(add_contained), OK(set(stage.memory, result(8)))),
         launch(NULL));
SCENARIO(capture_contained, capturing(add_contained, 0), launch(stage.stream));
