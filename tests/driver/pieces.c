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
