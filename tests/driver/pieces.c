#include "pieces.h"

void count_run(void *user, const cw_value *args) {
    (void)user, (void)args;
    stage.host_runs++;
}

static CUresult queue_copy(CUdeviceptr to, CUdeviceptr from, CUstream stream) {
    PFN_cuMemcpyAsync_v4000 copy;
    find_driver_function("cuMemcpyAsync", (void *)&copy);
    return copy(to, from, sizeof(int), stream);
}

int capture_copy(void *user, struct CUstream_st *stream, const cw_value *args) {
    (void)user;
    return queue_copy(args[0].as.address, args[1].as.address, stream) != CUDA_SUCCESS;
}

int capture_allocation(void *user, struct CUstream_st *stream, const cw_value *args) {
    (void)user;
    PFN_cuMemAllocAsync_v11020 allocate;
    find_driver_function("cuMemAllocAsync", (void *)&allocate);
    PFN_cuMemFreeAsync_v11020 release;
    find_driver_function("cuMemFreeAsync", (void *)&release);
    CUdeviceptr between;
    return allocate(&between, sizeof(int), stream) ||
           queue_copy(between, args[1].as.address, stream) ||
           queue_copy(args[0].as.address, between, stream) || release(between, stream);
}

cw_value result(size_t index) {
    return word_of(stage.results, index);
}

static cw_value results(size_t index, size_t count) {
    return cw_slice(cw_buf(stage.results), index * sizeof(int), count * sizeof(int));
}

static cw_value pageable(size_t index) {
    return cw_host(&stage.pageable[index], sizeof(int));
}

cw_graph *new_body(size_t index) {
    cw_graph *body = new_graph();
    cw_value own;
    OK(cw_graph_add_buffer(body, "own", sizeof(int), &own));
    OK(ADD_TO(body, kernel, .module = mod, .kernel = "store", ONE_THREAD,
              CW_ARGS(own, new_input(body, "value", cw_i32((int)index)))));
    OK(ADD_TO(body, copy, .to = result(index), .from = own));
    return body;
}

void add_kernels(void) {
    OK(ADD_PROBE("store", CW_ARGS(cw_out(stage.memory), stage.number)));
    OK(ADD_PROBE("store", .enabled = stage.on, .priority = -1, .shared_bytes = 64 << 10,
                 CW_ARGS(cw_out(result(1)), stage.bytes)));
    OK(ADD(kernel, .module = mod, .kernel = "meet", .threads = {stage.count}, .block = {32},
           .flags = CW_KERNEL_COOPERATIVE, CW_ARGS(cw_null(), cw_null())));
    OK(ADD(kernel, .module = mod, .kernel = "report_cluster", .grid = {16}, .block = {1},
           .cluster = {16}, CW_ARGS(cw_null())));
}

/* The first three lead the graph, and the last follows a kernel. */
void add_constants(void) {
    OK(ADD(constant, .module = mod, .symbol = "first", .value = stage.number));
    OK(ADD(constant, .module = mod, .symbol = "middle", .value = stage.bytes, .enabled = stage.on));
    OK(ADD(constant, .module = mod, .symbol = "target",
           .value = cw_var(symbol_of(mod, "counter"))));
    OK(ADD_PROBE("count", .flags = 0));
    OK(ADD(constant, .module = mod, .symbol = "last", .value = stage.number));
}

void add_copies(void) {
    OK(ADD(copy, .to = result(2), .from = stage.number));
    OK(ADD(copy, .to = result(3), .from = pageable(0), .enabled = stage.on));
    OK(ADD(copy, .to = pageable(1), .from = stage.memory));
    OK(ADD(copy, .to = word_of(stage.pinned, 0), .from = cw_var(stage.first)));
    OK(ADD(copy, .to = cw_var(symbol_of(mod, "counter")), .from = stage.memory));
    OK(ADD(copy, .to = cw_device(cw_buffer_address(stage.results) + 16, 16),
           .from = cw_buf(stage.pinned), .width = cw_u32(4), .height = stage.count));
}

void add_fills(void) {
    OK(ADD(fill, .to = result(8), .value = stage.number));
    OK(ADD(fill, .to = result(9), .value = stage.number, .enabled = stage.on));
    OK(ADD(fill, .to = pageable(2), .value = stage.number));
    OK(ADD(fill, .to = results(10, 4), .value = stage.number, .width = cw_u32(4),
           .height = stage.count));
}

static void pass_through(cw_value memory, size_t index) {
    OK(ADD(fill, .to = memory, .value = stage.number));
    OK(ADD(copy, .to = result(index), .from = cw_slice(memory, 0, sizeof(int))));
}

void add_scratch(void) {
    cw_value memory;
    pass_through(graph_buffer(8), 14);
    OK(cw_graph_add_array(graph, CW_DESC(array, .item_size = 4, .counts = {stage.count}), &memory));
    pass_through(memory, 15);
    OK(cw_graph_add_alloc(graph, CW_DESC(alloc, .size = 8), &memory, NULL));
    pass_through(memory, 16);
}

void add_callbacks(void) {
    OK(ADD(host, .callback = count_run, OWNED, .enabled = stage.on, CW_ARGS(stage.bytes)));
    OK(ADD(capture, .callback = capture_copy, OWNED, .enabled = stage.on,
           CW_ARGS(result(17), stage.memory, stage.bytes)));
    OK(ADD(capture, .callback = capture_allocation, OWNED, CW_ARGS(result(18), result(31))));
    OK(ADD(event_record, .event = stage.event, .enabled = stage.on));
    OK(ADD(event_wait, .event = stage.event, .enabled = stage.on));
}

void add_nests(void) {
    OK(ADD(subgraph, .name = "part", .graph = new_body(19), .enabled = stage.on));
    OK(ADD(if, .condition = stage.on, .body = new_body(20), .else_body = new_body(21),
           CW_BIND({"value", stage.number})));
    OK(ADD(switch, .name = "pick", .condition = result(31), CW_BODIES(NULL, new_body(22))));
    OK(ADD(while, .name = "again", .max_iterations = stage.count, .body = new_body(23)));
}

void add_everything(void) {
    add_constants();
    add_kernels();
    add_copies();
    add_fills();
    add_scratch();
    add_callbacks();
    add_nests();
}

/* ---- Values that hold others, or follow them ---- */

#define ADD_OWN(name, ...) OK(cw_graph_add_kernel(graph, OWN_KERNEL(name, __VA_ARGS__), NULL))

void use_kernels(void) {
    if (!stage.made.module)
        stage.made.module = load_kernels();
    stage.watched = "setting";
}

int derive_kibibytes(void *user, const cw_value *args, void *out) {
    (void)user;
    *(uint32_t *)out = args[0].as.u32 * 1024;
    return 0;
}

int derive_store_params(void *user, const cw_value *args, void *out) {
    (void)user;
    *(store_params *)out = (store_params){.to = args[0].as.address, .value = args[1].as.i32};
    return 0;
}

static int derive_shared_bytes(void *user, const cw_value *args, void *out) {
    (void)user;
    *(uint32_t *)out = args[0].as.u32 * (32 << 10);
    return 0;
}

static cw_value kibibytes(cw_value count) {
    cw_value bytes;
    OK(cw_graph_add_derived(graph,
                            CW_DESC(derived, .name = "bytes", .callback = derive_kibibytes, OWNED,
                                    .kind = CW_VALUE_U32, CW_ARGS(count)),
                            &bytes));
    return bytes;
}

/* It has `stage.count` KiB. */
static cw_value new_array(void) {
    cw_value array;
    OK(cw_graph_add_array(graph, CW_DESC(array, .item_size = 1, .counts = {kibibytes(stage.count)}),
                          &array));
    return array;
}

void add_structs(void) {
    use_kernels();
    OK(ADD(constant, .module = stage.made.module, .symbol = "setting",
           .value = STORE(store_setting, stage.memory, stage.number)));
    ADD_OWN("store_setting", ONE_THREAD);
    const cw_value own = graph_buffer(sizeof(int));
    ADD_OWN("store_member", ONE_THREAD, CW_ARGS(STORE(store_params, own, stage.bytes)));
    OK(ADD(copy, .to = result(24), .from = own));
    const cw_value nested = cw_struct(NULL, sizeof(uint64_t), &(cw_field){0, stage.memory}, 1);
    ADD_OWN("store_member", ONE_THREAD, .enabled = stage.on,
            CW_ARGS(STORE(store_params, nested, stage.number)));
}

/* The slice moves with `stage.on`, and its array with `stage.count`. */
void add_derived_values(void) {
    use_kernels();
    cw_value word;
    cw_value params;
    OK(cw_graph_add_slice(graph, new_array(), kibibytes(stage.on), cw_u32(sizeof(int)), &word));
    OK(cw_graph_add_derived(graph,
                            CW_DESC(derived, .callback = derive_store_params, OWNED,
                                    .kind = CW_VALUE_BYTES, .size = sizeof(store_params),
                                    CW_ARGS(word, stage.number)),
                            &params));
    ADD_OWN("store_member", ONE_THREAD, CW_ARGS(params));
    OK(ADD(copy, .to = result(25), .from = word));
    OK(ADD(fill, .to = result(26), .value = kibibytes(stage.count)));
}

void add_textures(void) {
    use_kernels();
    cw_value texture;
    OK(cw_graph_add_texture(graph,
                            CW_DESC(texture, .memory = cw_buf(stage.pinned), .width = stage.count,
                                    .height = stage.count, .pitch = cw_u32(32),
                                    .format = CW_TEXEL_I32),
                            &texture));
    ADD_OWN("fetch_first_texel", ONE_THREAD, .enabled = stage.on, CW_ARGS(result(27), texture));
    const cw_value array = new_array();
    OK(ADD(fill, .to = array, .value = stage.number));
    OK(cw_graph_add_texture(graph, CW_DESC(texture, .memory = array, .format = CW_TEXEL_I32),
                            &texture));
    ADD_OWN("fetch_first_texel", ONE_THREAD, CW_ARGS(result(28), texture));
}

/* These leave nothing but edges, so the objects and the array are made up. */
void add_borrowed_objects(void) {
    static const char array;
    use_kernels();
    ADD_OWN("paint", ONE_THREAD,
            CW_ARGS(new_input(graph, "surface", cw_surface_object(1, &array))));
    ADD_OWN("paint", ONE_THREAD, CW_ARGS(cw_surface_object(2, &array)));
    ADD_OWN("add_up_shape", ONE_THREAD, CW_ARGS(result(29)), CW_USES(cw_texture_object(3, &array)));
}

/* The shared memory is more than a kernel may have without asking. */
void add_shapes(void) {
    use_kernels();
    cw_value bytes;
    OK(cw_graph_add_derived(graph,
                            CW_DESC(derived, .callback = derive_shared_bytes, .kind = CW_VALUE_U32,
                                    CW_ARGS(stage.count)),
                            &bytes));
    ADD_OWN("add_up_shape", .grid_from = {stage.on}, .block_from = {stage.count},
            .shared_bytes_from = bytes, CW_ARGS(result(30)));
}

void add_all_values(void) {
    add_structs();
    add_derived_values();
    add_textures();
    add_borrowed_objects();
    add_shapes();
}
