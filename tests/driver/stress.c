/* usage: stress MODULES_FOLDER
 *
 * Threads that use the same objects in every way at once, on the fake driver. It checks values, but
 * it is meant for a thread sanitizer, which also sees that driver's graphs and memory. Criterion
 * does not start under one, so this is a program of its own. */
#include "../support/random.h"
#include "base/object.h"
#include "base/vec.h"
#include "driver/api.h"
#include "planted.h"

#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define EXPECT(condition) expect(condition, #condition, __LINE__)
#define OK(call) EXPECT((call) == CW_OK)
#define ADD_TO(owner, kind, ...) cw_graph_add_##kind(owner, CW_DESC(kind, __VA_ARGS__), NULL)
#define ONE_THREAD .grid = {1}, .block = {1}

enum { THREAD_COUNT = 8, STEP_COUNT = 1000, GRAPH_LIMIT = 40 };

/* Stores `number` to the first word of `memory`, and by way of a constant to the second. */
typedef struct relay {
    cw_exec *exec;
    cw_value number;
    cw_value memory;
} relay;

/* Runs a kernel on `memory`, one on the bytes of `address`, and one on the pointer in the constant
 * `target`. The fake driver runs none of them, so any address is harmless. */
typedef struct follower {
    cw_exec *exec;
    cw_value memory;
    cw_value address;
} follower;

/* Stores `number` to `memory` as a member of a struct, and to an array of `size` words by way of a
 * derived value. Then a kernel gets a texture over each, with `size` threads in a block. */
typedef struct sampler {
    cw_exec *exec;
    cw_value number;
    cw_value memory;
    cw_value size;
} sampler;

typedef struct worker {
    pthread_t thread;
    size_t index;
    uint64_t random;
    cw_stream *stream;
    relay relay;
    sampler sampler;
    int written; /* to its own word of `table` */
    unsigned shared_launches;
} worker;

static cw_image *image;
static cw_context *ctx;
static cw_context *strict_ctx;
static cw_exec *shared_fused;
static cw_exec *shared_faulty; /* each of its launches has a fault */
static cw_module *contained;
static cw_module *probes;
static cw_module *strict_probes;
static cw_module *tables;
static cw_graph *graph;
static cw_symbol *table;
static cw_stream *shared_stream;
static cw_stream *per_thread_stream;
static relay shared_relay;
static sampler shared_sampler;
static atomic_int foreign_count; /* of borrowed memory that has not been given back */
static follower shared_follower;
static unsigned shared_runs; /* launches of one exec never run at once */

/* Objects that wait to be released, by any thread and in any order. */
static void *_Atomic discards[32];

static void expect(bool holds, const char *text, int line) {
    if (holds)
        return;
    (void)fprintf(stderr, "stress.c:%d: not %s\nthe last error: %s\n", line, text, cw_last_error());
    _exit(1);
}

static unsigned pick(worker *w, size_t bound) {
    return random_from(&w->random, bound);
}

static int pick_number(worker *w) {
    return (int)pick(w, 1000000);
}

static cw_stream *pick_stream(worker *w) {
    cw_stream *const streams[] = {NULL, shared_stream, per_thread_stream, w->stream};
    return streams[pick(w, CW_COUNT_OF(streams))];
}

static void discard(worker *w, void *object) {
    cw_release(atomic_exchange(&discards[pick(w, CW_COUNT_OF(discards))], object));
}

/* The thread that drops the last reference may be any, even one that is capturing. */
static void free_foreign(void *memory) {
    CW_IGNORE_CAPTURES();
    OK(CW_CU(cuMemFree, (uintptr_t)memory));
    foreign_count--;
}

static cw_buffer *borrow_buffer(cw_context *context) {
    CW_IGNORE_CAPTURES();
    CUdeviceptr address;
    cw_buffer *buffer;
    OK(CW_CU(cuMemAlloc, &address, 8));
    foreign_count++;
    OK(cw_buffer_borrow(context,
                        CW_DESC(foreign, .address = address, .size = 8, .destroy = free_foreign,
                                .user = (void *)address),
                        &buffer));
    return buffer;
}

static cw_buffer *make_buffer(worker *w, cw_context *context) {
    if (!pick(w, 4))
        return borrow_buffer(context);
    cw_buffer *buffer;
    OK(cw_buffer_create(
        context, CW_DESC(buffer, .size = 8, .flags = pick(w, 2) ? CW_BUFFER_HOST : 0), &buffer));
    return buffer;
}

static int read_int(cw_buffer *buffer, size_t index) {
    int value;
    OK(cw_buffer_read(buffer, index * sizeof value, &value, sizeof value));
    return value;
}

static void count_run(void *count, const cw_value *args) {
    (void)args;
    ++*(unsigned *)count;
}

/* With a log, every launch is checked for mistakes. */
static void ignore_warning(void *user, const char *message) {
    (void)user, (void)message;
}

/* `runs` may be NULL. */
static relay make_relay(cw_context *context, cw_module *module, void *runs) {
    relay made;
    cw_graph *g;
    cw_symbol *first;
    OK(cw_graph_create(context, NULL, &g));
    OK(cw_module_find_symbol(module, "first", &first));
    OK(cw_graph_add_input(g, "number", cw_i32(0), &made.number));
    OK(cw_graph_add_input(g, "memory", cw_unset(), &made.memory));
    OK(ADD_TO(g, constant, .module = module, .symbol = "first", .value = made.number));
    OK(ADD_TO(g, kernel, .module = module, .kernel = "store", ONE_THREAD,
              CW_ARGS(made.memory, made.number)));
    OK(ADD_TO(g, copy, .to = cw_slice(made.memory, 4, 4), .from = cw_var(first)));
    if (runs)
        OK(ADD_TO(g, host, .callback = count_run, .user = runs));
    OK(cw_graph_instantiate(g, NULL, &made.exec));
    OK(cw_symbol_release(first));
    OK(cw_graph_release(g));
    return made;
}

static void run_relay(worker *w, relay r, cw_buffer *buffer, cw_stream *stream) {
    const int number = pick_number(w);
    cw_ticket ticket;
    OK(cw_exec_set(r.exec, r.memory, cw_buf(buffer)));
    OK(cw_exec_set(r.exec, r.number, cw_i32(number)));
    OK(cw_exec_launch(r.exec, stream, &ticket));
    OK(pick(w, 2) ? cw_exec_wait(r.exec, ticket) : cw_exec_poll(r.exec, ticket, &(bool){false}));
    EXPECT(read_int(buffer, 0) == number);
    EXPECT(read_int(buffer, 1) == number);
}

static follower make_follower(void) {
    follower made;
    cw_graph *g;
    OK(cw_graph_create(ctx, NULL, &g));
    OK(cw_graph_add_input(g, "memory", cw_null(), &made.memory));
    OK(cw_graph_add_input(g, "address", cw_bytes(&(uint64_t){0}, sizeof(uint64_t)), &made.address));
    OK(ADD_TO(g, kernel, .module = probes, .kernel = "scale", ONE_THREAD,
              CW_ARGS(made.memory, cw_f32(1))));
    OK(ADD_TO(g, kernel, .module = probes, .kernel = "scale", ONE_THREAD,
              CW_ARGS(made.address, cw_f32(1))));
    OK(ADD_TO(g, kernel, .module = probes, .kernel = "store_through_constant", ONE_THREAD,
              CW_ARGS(cw_i32(1))));
    OK(cw_graph_instantiate(g, NULL, &made.exec));
    OK(cw_graph_release(g));
    return made;
}

static int derive_address(void *user, const cw_value *args, void *result) {
    (void)user;
    *(uint64_t *)result = args[0].as.address;
    return 0;
}

static void add_sampling(cw_graph *g, cw_value texels, cw_value threads) {
    cw_value texture;
    OK(cw_graph_add_texture(g, CW_DESC(texture, .memory = texels, .format = CW_TEXEL_I32),
                            &texture));
    OK(ADD_TO(g, kernel, .module = probes, .kernel = "untyped", .grid = {1},
              .block_from = {threads}, CW_ARGS(texture, cw_i32(0))));
}

static sampler make_sampler(uint32_t flags) {
    sampler made;
    cw_graph *g;
    cw_value array;
    cw_value address;
    cw_value second;
    OK(cw_graph_create(ctx, NULL, &g));
    OK(cw_graph_add_input(g, "number", cw_i32(0), &made.number));
    OK(cw_graph_add_input(g, "memory", cw_unset(), &made.memory));
    OK(cw_graph_add_input(g, "size", cw_u32(1), &made.size));
    OK(cw_graph_add_array(g, CW_DESC(array, .item_size = 4, .counts = {made.size}), &array));
    OK(cw_graph_add_derived(g,
                            CW_DESC(derived, .callback = derive_address, .kind = CW_VALUE_BYTES,
                                    .size = 8, CW_ARGS(array)),
                            &address));
    OK(cw_graph_add_slice(g, made.memory, cw_u32(4), cw_u32(4), &second));
    OK(ADD_TO(g, kernel, .module = probes, .kernel = "store", ONE_THREAD,
              CW_ARGS(cw_struct(NULL, 8, &(cw_field){0, made.memory}, 1), made.number)));
    OK(ADD_TO(g, kernel, .module = probes, .kernel = "store", ONE_THREAD,
              CW_ARGS(address, made.number)));
    OK(ADD_TO(g, copy, .to = second, .from = cw_slice(array, 0, 4)));
    add_sampling(g, made.memory, made.size);
    add_sampling(g, array, made.size);
    OK(cw_graph_instantiate(g, CW_DESC(exec, .flags = flags), &made.exec));
    OK(cw_graph_release(g));
    return made;
}

static int set_sampler(worker *w, sampler s, cw_buffer *buffer) {
    const int number = pick_number(w);
    OK(cw_exec_set(s.exec, s.memory, cw_buf(buffer)));
    OK(cw_exec_set(s.exec, s.number, cw_i32(number)));
    OK(cw_exec_set(s.exec, s.size, cw_u32(1 + pick(w, 1024))));
    return number;
}

/* In the default mode, so that what any thread does could invalidate it. */
static cw_stream *begin_capture(worker *w) {
    cw_stream *stream = pick(w, 2) ? per_thread_stream : w->stream;
    OK(CW_CU(cuStreamBeginCapture, cw_stream_handle(stream), CU_STREAM_CAPTURE_MODE_GLOBAL));
    return stream;
}

static void end_capture(cw_stream *stream, bool replays) {
    CUgraph captured;
    CUgraphExec exec;
    OK(CW_CU(cuStreamEndCapture, cw_stream_handle(stream), &captured));
    CW_IGNORE_CAPTURES();
    OK(CW_CU(cuGraphInstantiateWithFlags, &exec, captured, 0));
    OK(CW_CU(cuGraphDestroy, captured));
    if (replays)
        OK(CW_CU(cuGraphLaunch, exec, cw_stream_handle(stream)));
    OK(CW_CU(cuGraphExecDestroy, exec));
}

/* ---- The steps ---- */

static void launch_own_sampler(worker *w) {
    cw_buffer *buffer = make_buffer(w, ctx);
    const int number = set_sampler(w, w->sampler, buffer);
    cw_stream *captured = pick(w, 2) ? begin_capture(w) : NULL;
    OK(cw_exec_launch(w->sampler.exec, captured ? captured : pick_stream(w), NULL));
    if (captured)
        end_capture(captured, true);
    EXPECT(read_int(buffer, 0) == number);
    EXPECT(read_int(buffer, 1) == number);
    discard(w, buffer);
}

/* A replay would race with the launches of other threads. */
static void launch_shared_sampler(worker *w) {
    cw_buffer *buffer = make_buffer(w, ctx);
    (void)set_sampler(w, shared_sampler, buffer);
    discard(w, buffer);
    cw_stream *captured = pick(w, 2) ? begin_capture(w) : NULL;
    OK(cw_exec_launch(shared_sampler.exec, captured ? captured : pick_stream(w), NULL));
    if (captured)
        end_capture(captured, false);
}

static void capture_kernel(worker *w) {
    cw_buffer *buffer = make_buffer(w, ctx);
    const int number = pick_number(w);
    cw_stream *stream = begin_capture(w);
    OK(cw_launch(CW_DESC(kernel, .module = probes, .kernel = "store", ONE_THREAD,
                         CW_ARGS(cw_buf(buffer), cw_i32(number))),
                 stream));
    EXPECT(read_int(buffer, 0) == 0);
    end_capture(stream, true);
    EXPECT(read_int(buffer, 0) == number);
    discard(w, buffer);
    if (pick(w, 2))
        OK(cw_context_wait(ctx));
}

static void query_kernel(worker *w) {
    cw_function_info info = {.struct_size = sizeof info};
    uint32_t blocks = 0;
    OK(cw_module_get_function(probes, "store", &info));
    OK(cw_module_get_occupancy(probes, "store", info.suggested_threads,
                               pick(w, info.max_shared_bytes), &blocks));
    EXPECT(blocks == 1);
}

static void *visit(void *self) {
    worker *w = self;
    cw_buffer *buffer = make_buffer(w, ctx);
    run_relay(w, w->relay, buffer, per_thread_stream);
    discard(w, buffer);
    return NULL;
}

static void launch_in_new_thread(worker *w) {
    pthread_t thread;
    EXPECT(pthread_create(&thread, NULL, visit, w) == 0 && pthread_join(thread, NULL) == 0);
}

static void launch_own_exec(worker *w) {
    cw_buffer *buffer = make_buffer(w, ctx);
    run_relay(w, w->relay, buffer, pick_stream(w));
    discard(w, buffer);
}

static void launch_shared_exec(worker *w) {
    const relay r = shared_relay;
    if (pick(w, 2)) {
        cw_buffer *buffer = make_buffer(w, ctx);
        OK(cw_exec_set(r.exec, r.memory, cw_buf(buffer)));
        discard(w, buffer);
    }
    OK(cw_exec_set(r.exec, r.number, cw_i32(pick_number(w))));
    OK(pick(w, 8) ? cw_exec_launch(r.exec, pick_stream(w), NULL)
                  : cw_exec_time(r.exec, pick_stream(w), CW_DESC(time, .flags = pick(w, 2)),
                                 &(double){0}));
    w->shared_launches++;
    if (pick(w, 2))
        OK(cw_exec_wait(r.exec, 0));
}

/* A spelling that is new to the module adds to its tables. */
static void launch_kernel(worker *w) {
    char name[256];
    (void)snprintf(name, sizeof name, "store(int%*s*, int)", (int)pick(w, 200), "");
    cw_buffer *buffer = make_buffer(w, ctx);
    const int number = pick_number(w);
    OK(cw_launch(CW_DESC(kernel, .module = probes, .kernel = name, ONE_THREAD,
                         CW_ARGS(cw_buf(buffer), cw_i32(number))),
                 pick_stream(w)));
    EXPECT(read_int(buffer, 0) == number);
    discard(w, buffer);
}

/* Another thread frees the buffer, while the exec has still recognised its address. From then on
 * the exec's launches reach unidentified memory, until the address is used again. */
static void launch_follower(worker *w) {
    const follower f = shared_follower;
    cw_buffer *buffer = make_buffer(w, ctx);
    const uint64_t address = cw_buffer_address(buffer);
    if (pick(w, 2)) {
        OK(cw_exec_set(f.exec, f.address, cw_bytes(&address, sizeof address)));
    } else if (pick(w, 2)) {
        OK(cw_exec_set(f.exec, f.memory, cw_buf(buffer)));
    } else {
        cw_symbol *target;
        OK(cw_module_find_symbol(probes, "target", &target));
        OK(cw_symbol_write(target, &address, sizeof address));
        discard(w, target);
    }
    if (pick(w, 2))
        discard(w, cw_retain(buffer));
    OK(cw_exec_launch(f.exec, pick_stream(w), NULL));
    (void)read_int(buffer, 0);
    OK(cw_buffer_release(buffer));
}

/* Whatever other threads create and release, and with or without PTX, the address gives an edge. */
static void recognize_address(worker *w) {
    cw_buffer *buffer = make_buffer(w, ctx);
    const int number = pick_number(w);
    const uint64_t address = cw_buffer_address(buffer) + sizeof number;
    const cw_kernel_desc *store =
        CW_DESC(kernel, .module = probes, .kernel = "store", ONE_THREAD,
                CW_ARGS(cw_bytes(&address, sizeof address), cw_i32(number)));
    OK(cw_launch(store, pick_stream(w)));
    EXPECT(read_int(buffer, 1) == number);

    cw_graph *g;
    size_t edge_count = 0;
    OK(cw_graph_create(ctx, NULL, &g));
    OK(ADD_TO(g, fill, .to = cw_buf(buffer)));
    OK(cw_graph_add_kernel(g, store, NULL));
    OK(cw_graph_get_edges(g, NULL, NULL, &edge_count));
    EXPECT(edge_count == 1);
    discard(w, g);
    discard(w, buffer);
}

static void write_own_word(worker *w) {
    w->written = pick_number(w);
    OK(cw_symbol_write_at(table, w->index * sizeof(int), &w->written, sizeof(int)));
}

/* The word must have come through every reload. The constant is one that launches race for. */
static void use_symbols(worker *w) {
    int word;
    OK(cw_symbol_read_at(table, w->index * sizeof word, &word, sizeof word));
    EXPECT(word == w->written);
    write_own_word(w);

    cw_symbol *first;
    OK(cw_module_find_symbol(probes, "first", &first));
    OK(cw_symbol_write(first, &word, sizeof word));
    discard(w, first);
}

static void reload(worker *w) {
    if (pick(w, 2))
        OK(cw_module_reload(probes,
                            CW_DESC(reload, .path = pick(w, 2) ? "probes.ptx" : "probes.cubin")));
    else
        OK(cw_module_reload(tables, CW_DESC(reload, .path = pick(w, 2) ? "mix.ptx" : "mix.cubin")));
}

static void look_up_names(worker *w) {
    static const char *const names[] = {"middle", "::last", "nameless", "hidden", "counter@0"};
    const char *name = names[pick(w, CW_COUNT_OF(names))];
    cw_symbol *symbol;
    size_t count = 0;
    OK(cw_image_resolve(&image, 1, name, NULL, &count));
    EXPECT(count == 1);
    EXPECT(cw_module_find_symbol(probes, "midle", &symbol) == CW_E_NOT_FOUND);
    EXPECT(strstr(cw_last_error(), "middle") != NULL);
    OK(cw_module_find_symbol(probes, name, &symbol));
    discard(w, symbol);
}

/* Every kernel of the image can be read, by whichever thread asks first. */
static void analyse_kernel(worker *w) {
    cw_unit_info unit = {.struct_size = sizeof unit};
    cw_analysis_info analysis = {.struct_size = sizeof analysis};
    OK(cw_image_get_unit(image, 0, &unit));
    OK(cw_image_get_analysis(image, 0, pick(w, unit.kernel_count), &analysis));
    EXPECT(analysis.usable && !analysis.incomplete);
}

/* Adds to the shared graph while others copy it, list its edges and instantiate it. */
static void build_graphs(worker *w) {
    cw_graph_info info = {.struct_size = sizeof info};
    OK(cw_graph_get_info(graph, &info));
    if (info.node_count < GRAPH_LIMIT) {
        cw_value word;
        OK(cw_graph_add_buffer(graph, NULL, sizeof(int), &word));
        OK(ADD_TO(graph, kernel, .module = probes, .kernel = "store", ONE_THREAD,
                  CW_ARGS(word, cw_i32(1))));
    }
    OK(cw_graph_get_edges(graph, NULL, NULL, &(size_t){0}));

    cw_graph *outer;
    cw_exec *exec;
    OK(cw_graph_create(ctx, NULL, &outer));
    OK(ADD_TO(outer, subgraph, .graph = graph));
    OK(cw_graph_instantiate(pick(w, 2) ? outer : graph, NULL, &exec));
    OK(cw_exec_launch(exec, pick_stream(w), NULL));
    discard(w, outer);
    discard(w, exec);
}

/* Half of the time, the kernel goes one word past its buffer. A reload leaves the threads to race
 * for its new summary and slice. */
static void find_mistakes(worker *w) {
    if (!pick(w, 8))
        OK(cw_module_reload(strict_probes, CW_DESC(reload, .path = "probes.ptx")));
    cw_buffer *buffer = make_buffer(w, strict_ctx);
    const unsigned count = 2 + pick(w, 2);
    const cw_status verdict = count > 2 ? CW_E_MISMATCH : CW_OK;
    const cw_kernel_desc *add =
        CW_DESC(kernel, .module = strict_probes, .kernel = "add", .grid = {1}, .block = {32},
                CW_ARGS(cw_buf(buffer), cw_buf(buffer), cw_i32(1), cw_u32(count)));
    EXPECT(cw_launch(add, NULL) == verdict);

    cw_graph *g;
    OK(cw_graph_create(strict_ctx, NULL, &g));
    OK(cw_graph_add_kernel(g, add, NULL));
    EXPECT(cw_graph_check(g, NULL) == verdict);
    discard(w, g);
    discard(w, buffer);
}

static void use_own_context(worker *w) {
    cw_context *context;
    cw_module *module;
    cw_stream *stream;
    OK(cw_context_create(NULL, &context));
    OK(cw_module_load_images(context, &image, 1, NULL, &module));
    OK(cw_stream_create(context, NULL, &stream));
    cw_buffer *buffer = make_buffer(w, context);
    const relay r = make_relay(context, module, NULL);
    run_relay(w, r, buffer, stream);
    void *const objects[] = {context, module, stream, buffer, r.exec};
    for (size_t i = 0; i < CW_COUNT_OF(objects); i++)
        discard(w, objects[i]);
}

static void change_streams(worker *w) {
    cw_event *event;
    OK(cw_event_create(ctx, NULL, &event));
    OK(cw_event_record(event, w->stream));
    discard(w, w->stream);
    OK(cw_stream_create(ctx, NULL, &w->stream));
    OK(cw_stream_wait_event(pick_stream(w), event));
    OK(cw_stream_wait(shared_stream));
    discard(w, event);
}

/* Every reload of `probes` compiles for these execs again. The fake driver runs no fused kernel. */
static cw_exec *make_fused_exec(void) {
    cw_graph *g;
    cw_value word;
    cw_exec *exec;
    OK(cw_graph_create(ctx, NULL, &g));
    OK(cw_graph_add_buffer(g, "word", 4, &word));
    for (int i = 0; i < 2; i++)
        OK(ADD_TO(g, kernel, .module = probes, .kernel = "store", ONE_THREAD,
                  CW_ARGS(word, cw_i32(i))));
    OK(cw_graph_instantiate(g, CW_DESC(exec, .flags = CW_EXEC_FUSE), &exec));
    OK(cw_graph_release(g));
    return exec;
}

static void launch_fused(worker *w) {
    cw_exec *own = make_fused_exec();
    cw_schedule *schedule;
    OK(cw_exec_launch(shared_fused, pick_stream(w), NULL));
    OK(cw_exec_launch(own, pick_stream(w), NULL));
    OK(cw_exec_get_schedule(shared_fused, &schedule));
    discard(w, schedule);
    discard(w, own);
}

static void make_faulty_exec(void) {
    const cw_ptx_fault_record record = {.site = 1, .address = 4};
    cw_graph *g;
    cw_value word;
    OK(cw_module_load_memory(ctx, PLANT, sizeof PLANT,
                             CW_DESC(module, .flags = CW_MODULE_CONTAIN_FAULTS), &contained));
    OK(cw_graph_create(ctx, NULL, &g));
    OK(cw_graph_add_buffer(g, "word", 4, &word));
    OK(ADD_TO(g, kernel, .module = contained, .kernel = "plant", ONE_THREAD,
              CW_ARGS(word, cw_bytes(&record, sizeof record), cw_u32(0))));
    OK(cw_graph_instantiate(g, NULL, &shared_faulty));
    OK(cw_graph_release(g));
}

static void launch_faulty(worker *w) {
    cw_ticket ticket;
    OK(cw_exec_launch(shared_faulty, pick_stream(w), &ticket));
    if (!pick(w, 8))
        OK(cw_module_reload(contained, CW_DESC(reload, .data = PLANT, .size = sizeof PLANT)));
    if (pick(w, 2))
        (void)cw_exec_poll(shared_faulty, 0, &(bool){false});
    EXPECT(cw_exec_wait(shared_faulty, ticket) == CW_E_CONTAINED_FAULT);
    EXPECT(strstr(cw_last_error(), "buffer 'word'"));
}

static void *work(void *self) {
    static void (*const steps[])(worker *) = {
        launch_own_exec, launch_own_exec,      launch_shared_exec,    launch_shared_exec,
        launch_kernel,   use_symbols,          use_symbols,           reload,
        look_up_names,   build_graphs,         use_own_context,       change_streams,
        launch_follower, launch_follower,      recognize_address,     analyse_kernel,
        find_mistakes,   launch_own_sampler,   launch_shared_sampler, capture_kernel,
        query_kernel,    launch_in_new_thread, launch_fused,          launch_faulty};
    worker *w = self;
    analyse_kernel(w); /* before any other lock has ordered the threads */
    OK(cw_stream_create(ctx, NULL, &w->stream));
    w->relay = make_relay(ctx, probes, NULL);
    w->sampler = make_sampler(w->index % 2 ? CW_EXEC_OUTLIVES_CAPTURES : 0);
    write_own_word(w);
    for (int i = 0; i < STEP_COUNT; i++)
        steps[pick(w, CW_COUNT_OF(steps))](w);
    discard(w, w->stream);
    discard(w, w->relay.exec);
    discard(w, w->sampler.exec);
    return NULL;
}

static void make_shared_objects(void) {
    OK(cw_image_open_file("probes.fatbin", NULL, &image));
    OK(cw_context_create(CW_DESC(context, .log = ignore_warning), &ctx));
    OK(cw_context_create(CW_DESC(context, .flags = CW_CONTEXT_STRICT), &strict_ctx));
    OK(cw_module_load_images(strict_ctx, &image, 1, NULL, &strict_probes));
    OK(cw_module_load_images(ctx, &image, 1, NULL, &probes));
    OK(cw_module_load_file(ctx, "mix.cubin", NULL, &tables));
    OK(cw_module_find_symbol(tables, "k", &table));
    OK(cw_graph_create(ctx, NULL, &graph));
    OK(cw_stream_create(ctx, NULL, &shared_stream));
    shared_relay = make_relay(ctx, probes, &shared_runs);
    OK(cw_stream_borrow(ctx, CU_STREAM_PER_THREAD, &per_thread_stream));
    shared_sampler = make_sampler(0);
    shared_follower = make_follower();
    shared_fused = make_fused_exec();
    make_faulty_exec();
    cw_buffer *buffer = make_buffer(&(worker){0}, ctx);
    OK(cw_exec_set(shared_relay.exec, shared_relay.memory, cw_buf(buffer)));
    OK(cw_buffer_release(buffer));
}

static void release_everything(void) {
    void *const shared[] = {image,
                            per_thread_stream,
                            shared_sampler.exec,
                            probes,
                            tables,
                            table,
                            graph,
                            shared_stream,
                            shared_relay.exec,
                            shared_follower.exec,
                            shared_fused,
                            shared_faulty,
                            contained,
                            strict_ctx,
                            strict_probes};
    for (size_t i = 0; i < CW_COUNT_OF(shared); i++)
        cw_release(shared[i]);
    for (size_t i = 0; i < CW_COUNT_OF(discards); i++)
        cw_release(atomic_exchange(&discards[i], NULL));
    OK(cw_context_release(ctx)); /* which also frees what the captured graphs kept */
    EXPECT(foreign_count == 0);
}

int main(int argc, char **argv) {
    EXPECT(argc == 2 && chdir(argv[1]) == 0);
    make_shared_objects();
    worker workers[THREAD_COUNT];
    for (size_t i = 0; i < THREAD_COUNT; i++) {
        workers[i] = (worker){.index = i, .random = i + 1};
        EXPECT(pthread_create(&workers[i].thread, NULL, work, &workers[i]) == 0);
    }
    unsigned shared_launches = 0;
    for (size_t i = 0; i < THREAD_COUNT; i++) {
        pthread_join(workers[i].thread, NULL);
        shared_launches += workers[i].shared_launches;
    }
    EXPECT(shared_runs == shared_launches);
    release_everything();
    return 0;
}
