#include "kernel_list.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *const module_files[MODULE_COUNT] = {
    [ACTIVATIONS] = "fusion/activations.fatbin",     [BLAS] = "fusion/blas.fatbin",
    [CHAIN_BY_HAND] = "fusion/chain_by_hand.fatbin", [NEIGHBOURS] = "fusion/neighbours.fatbin",
    [OPERATORS] = "fusion/operators.fatbin",         [SIGNAL] = "fusion/signal.fatbin"};

kernel_list *list_create(void) {
    kernel_list *list = calloc(1, sizeof *list);
    if (!list)
        bench_give_up("calloc", "out of memory");
    CU(cuStreamCreate, &list->stream, CU_STREAM_NON_BLOCKING);
    CU(cuModuleLoad, &list->checks, bench_module_path("fusion/checks.fatbin"));
    CU(cuMemAlloc, &list->differs, sizeof(uint32_t));
    return list;
}

void list_destroy(kernel_list *list) {
    for (const array *a = list->arrays; a < list->arrays + list->array_count; a++) {
        CU(cuMemFree, a->address);
        if (a->wanted)
            CU(cuMemFree, a->wanted);
    }
    for (int i = 0; i < MODULE_COUNT; i++)
        if (list->modules[i])
            CU(cuModuleUnload, list->modules[i]);
    CU(cuMemFree, list->differs);
    CU(cuModuleUnload, list->checks);
    CU(cuStreamDestroy, list->stream);
    free(list);
}

/* ---- Arrays ---- */

static size_t slot_size(const array *a) {
    return a->count * sizeof(float);
}

static size_t whole_size(const array *a) {
    return a->slots * slot_size(a);
}

static CUdeviceptr slot_address(const array *a, int launch) {
    return a->address + (unsigned)launch % a->slots * slot_size(a);
}

static void launch_check(const kernel_list *list, const char *name, void **arguments) {
    enum { BLOCKS = 1024 };
    CUfunction function;
    CU(cuModuleGetFunction, &function, list->checks, name);
    CU(cuLaunchKernel, function, BLOCKS, 1, 1, BLOCK_THREADS, 1, 1, 0, list->stream, arguments,
       NULL);
}

static void randomize(const kernel_list *list, array a) {
    size_t count = a.slots * a.count;
    launch_check(list, "randomize", (void *[]){&a.address, &count, &a.seed});
}

const array *list_add_ring(kernel_list *list, array_role role, size_t count, unsigned slots) {
    if (list->array_count == MOST_ARRAYS)
        bench_give_up("list_add_ring", "too many arrays");
    array *added = &list->arrays[list->array_count++];
    *added = (array){.role = role, .count = count, .slots = slots};
    bench_random(&added->seed, sizeof added->seed);
    CU(cuMemAlloc, &added->address, whole_size(added));
    if (role == ARRAY_STATE || role == ARRAY_OUTPUT)
        CU(cuMemAlloc, &added->wanted, whole_size(added));
    if (role == ARRAY_INPUT)
        randomize(list, *added);
    return added;
}

const array *list_add_array(kernel_list *list, array_role role, size_t count) {
    return list_add_ring(list, role, count, 1);
}

void list_reset(const kernel_list *list) {
    for (const array *a = list->arrays; a < list->arrays + list->array_count; a++) {
        if (a->role == ARRAY_STATE)
            randomize(list, *a);
        else if (a->role != ARRAY_INPUT)
            CU(cuMemsetD8Async, a->address, 0xff, whole_size(a), list->stream);
    }
    CU(cuStreamSynchronize, list->stream);
}

bool list_matches(const kernel_list *list, float tolerance) {
    CUdeviceptr flag = list->differs;
    uint32_t differs;
    CU(cuMemsetD8Async, flag, 0, sizeof differs, list->stream);
    for (size_t i = 0; i < list->array_count; i++) {
        array a = list->arrays[i];
        size_t count = a.slots * a.count;
        if (a.wanted)
            launch_check(list, "compare",
                         (void *[]){&a.address, &a.wanted, &count, &tolerance, &flag});
    }
    CU(cuStreamSynchronize, list->stream);
    CU(cuMemcpyDtoH, &differs, flag, sizeof differs);
    return !differs;
}

/* ---- Kernels ---- */

void list_add_kernel(kernel_list *list, const kernel *added) {
    if (list->kernel_count == MOST_KERNELS)
        bench_give_up("list_add_kernel", "too many kernels");
    list->kernels[list->kernel_count++] = *added;
}

static bool is_64_bits(cw_value count) {
    return count.kind == CW_VALUE_U64;
}

/* `params` points into the rest. */
typedef struct launch_params {
    CUDA_KERNEL_NODE_PARAMS params;
    cw_value values[MOST_ARGUMENTS];
    void *pointers[MOST_ARGUMENTS];
} launch_params;

static void get_params(kernel_list *list, const kernel *k, int launch, launch_params *out) {
    *out = (launch_params){.params = {.gridDimX = k->grid[0],
                                      .gridDimY = k->grid[1],
                                      .gridDimZ = 1,
                                      .blockDimX = BLOCK_THREADS,
                                      .blockDimY = 1,
                                      .blockDimZ = 1,
                                      .kernelParams = out->pointers}};
    if (!list->modules[k->module])
        CU(cuModuleLoad, &list->modules[k->module], bench_module_path(module_files[k->module]));
    CU(cuModuleGetFunction, &out->params.func, list->modules[k->module], k->name);

    for (int i = 0; i < MOST_ARGUMENTS; i++) {
        const argument *given = &k->arguments[i];
        out->values[i] = given->array ? cw_u64(slot_address(given->array, launch)) : given->value;
        out->pointers[i] = &out->values[i].as;
        if (given->kind == ARGUMENT_COUNT && list->changing_count) {
            const uint32_t count = list->changing_count(launch);
            out->values[i] = is_64_bits(given->value) ? cw_u64(count) : cw_u32(count);
            out->params.gridDimX = (count + BLOCK_THREADS - 1) / BLOCK_THREADS;
        }
    }
}

void list_run_reference(kernel_list *list, int launches) {
    list_reset(list);
    for (int launch = 0; launch < launches; launch++) {
        for (size_t i = 0; i < list->kernel_count; i++) {
            launch_params next;
            get_params(list, &list->kernels[i], launch, &next);
            CU(cuLaunchKernel, next.params.func, next.params.gridDimX, next.params.gridDimY, 1,
               BLOCK_THREADS, 1, 1, 0, list->stream, next.pointers, NULL);
        }
    }
    for (const array *a = list->arrays; a < list->arrays + list->array_count; a++)
        if (a->wanted)
            CU(cuMemcpyDtoDAsync, a->wanted, a->address, whole_size(a), list->stream);
    CU(cuStreamSynchronize, list->stream);
}

/* ---- By hand ---- */

/* Whether one writes an array that the other uses. */
static bool conflict(const kernel *first, const kernel *second) {
    for (const argument *a = first->arguments; a < first->arguments + MOST_ARGUMENTS; a++)
        for (const argument *b = second->arguments; b < second->arguments + MOST_ARGUMENTS; b++)
            if (a->array && a->array == b->array &&
                (a->kind == ARGUMENT_WRITTEN || b->kind == ARGUMENT_WRITTEN))
                return true;
    return false;
}

hand_graph hand_graph_open(kernel_list *list, const kernel *kernels, size_t count) {
    CUgraph graph;
    CUgraphNode nodes[MOST_KERNELS];
    bool follows[MOST_KERNELS][MOST_KERNELS] = {0}; /* directly, or through other kernels */
    CU(cuGraphCreate, &graph, 0);
    for (size_t i = 0; i < count; i++) {
        /* Looking at the nearest kernels first leaves out every edge that others imply. */
        CUgraphNode sources[MOST_KERNELS];
        size_t source_count = 0;
        for (size_t earlier = i; earlier-- > 0;) {
            if (follows[i][earlier] || !conflict(&kernels[earlier], &kernels[i]))
                continue;
            sources[source_count++] = nodes[earlier];
            follows[i][earlier] = true;
            for (size_t j = 0; j < earlier; j++)
                follows[i][j] |= follows[earlier][j];
        }
        launch_params node;
        get_params(list, &kernels[i], 0, &node);
        CU(cuGraphAddKernelNode, &nodes[i], graph, source_count ? sources : NULL, source_count,
           &node.params);
    }
    hand_graph self = {.list = list};
    CU(cuGraphInstantiateWithFlags, &self.exec, graph, 0);
    CU(cuGraphDestroy, graph);
    return self;
}

void hand_graph_close(const hand_graph *self) {
    CU(cuGraphExecDestroy, self->exec);
}

static void prepare_by_hand(void *self) {
    list_reset(((hand_graph *)self)->list);
}

static void run_by_hand(void *self, int launches) {
    const hand_graph *hand = self;
    while (launches--)
        CU(cuGraphLaunch, hand->exec, hand->list->stream);
    CU(cuStreamSynchronize, hand->list->stream);
}

static bool check_by_hand(void *self, int launches) {
    const hand_graph *hand = self;
    (void)launches;
    return list_matches(hand->list, hand->tolerance);
}

bench_contender hand_graph_contender(const char *name, hand_graph *self) {
    return (bench_contender){.name = name,
                             .self = self,
                             .prepare = prepare_by_hand,
                             .run = run_by_hand,
                             .check = check_by_hand};
}

/* ---- With cuwright ---- */

static cw_value add_array(cw_graph *graph, const array *a, size_t index) {
    cw_value value = cw_device(a->address, slot_size(a));
    char name[32];
    (void)snprintf(name, sizeof name, "array%zu", index);
    if (a->role == ARRAY_GRAPH_BUFFER)
        TRY(cw_graph_add_buffer(graph, name, slot_size(a), &value));
    else if (a->slots > 1)
        TRY(cw_graph_add_input(graph, name, value, &value));
    return value;
}

static void add_kernel(const library_graph *self, cw_module *module, const kernel *k) {
    const kernel_list *list = self->list;
    cw_value args[MOST_ARGUMENTS];
    cw_kernel_desc desc = {.struct_size = sizeof desc,
                           .module = module,
                           .kernel = k->name,
                           .block = {BLOCK_THREADS},
                           .args = args};
    for (size_t i = 0; i < MOST_ARGUMENTS && k->arguments[i].kind != ARGUMENT_NONE; i++) {
        const argument *given = &k->arguments[i];
        args[i] = given->array ? self->arrays[given->array - list->arrays] : given->value;
        if (given->kind == ARGUMENT_COUNT && list->changing_count)
            args[i] = is_64_bits(given->value) ? self->count64 : self->count32;
        desc.arg_count++;
    }
    if (list->changing_count)
        desc.threads[0] = self->count32;
    else
        memcpy(desc.grid, k->grid, sizeof k->grid);
    TRY(cw_graph_add_kernel(self->graph, &desc, NULL));
}

library_graph library_graph_open(const kernel_list *list, cw_context *context) {
    library_graph self = {.list = list};
    TRY(cw_stream_create(context, NULL, &self.stream));
    TRY(cw_graph_create(context, NULL, &self.graph));
    for (size_t i = 0; i < list->array_count; i++)
        self.arrays[i] = add_array(self.graph, &list->arrays[i], i);
    if (list->changing_count) {
        const uint32_t count = list->changing_count(0);
        TRY(cw_graph_add_input(self.graph, "count32", cw_u32(count), &self.count32));
        TRY(cw_graph_add_input(self.graph, "count64", cw_u64(count), &self.count64));
    }

    cw_module *modules[MODULE_COUNT] = {0};
    for (const kernel *k = list->kernels; k < list->kernels + list->kernel_count; k++) {
        if (!modules[k->module])
            TRY(cw_module_load_file(context, bench_module_path(module_files[k->module]), NULL,
                                    &modules[k->module]));
        add_kernel(&self, modules[k->module], k);
    }
    for (int i = 0; i < MODULE_COUNT; i++)
        TRY(cw_module_release(modules[i]));
    return self;
}

void library_graph_instantiate(library_graph *self, uint32_t flags) {
    TRY(cw_graph_instantiate(self->graph, CW_DESC(exec, .flags = flags), &self->exec));
}

void library_graph_close(const library_graph *self) {
    TRY(cw_exec_release(self->exec));
    TRY(cw_graph_release(self->graph));
    TRY(cw_stream_release(self->stream));
}

static bool has_inputs(const kernel_list *list) {
    for (size_t i = 0; i < list->array_count; i++)
        if (list->arrays[i].slots > 1)
            return true;
    return list->changing_count != NULL;
}

static void set_inputs(const library_graph *self, int launch) {
    const kernel_list *list = self->list;
    for (size_t i = 0; i < list->array_count; i++) {
        const array *a = &list->arrays[i];
        if (a->slots > 1)
            TRY(cw_exec_set(self->exec, self->arrays[i],
                            cw_device(slot_address(a, launch), slot_size(a))));
    }
    if (list->changing_count) {
        const uint32_t count = list->changing_count(launch);
        TRY(cw_exec_set(self->exec, self->count32, cw_u32(count)));
        TRY(cw_exec_set(self->exec, self->count64, cw_u64(count)));
    }
}

void library_graph_run(void *self, int launches) {
    const library_graph *lib = self;
    const bool sets_inputs = has_inputs(lib->list);
    for (int launch = 0; launch < launches; launch++) {
        if (sets_inputs)
            set_inputs(lib, launch);
        TRY(cw_exec_launch(lib->exec, lib->stream, NULL));
    }
    TRY(cw_exec_wait(lib->exec, 0));
}

static void prepare_with_library(void *self) {
    list_reset(((library_graph *)self)->list);
}

static bool check_with_library(void *self, int launches) {
    (void)launches;
    return list_matches(((library_graph *)self)->list, 0);
}

static bench_contender library_contender(const char *name, library_graph *self) {
    return (bench_contender){.name = name,
                             .self = self,
                             .prepare = prepare_with_library,
                             .run = library_graph_run,
                             .check = check_with_library};
}

void list_compete(kernel_list *list, cw_context *context, int launches,
                  const bench_contender *extra) {
    list_run_reference(list, launches);
    hand_graph hand = hand_graph_open(list, list->kernels, list->kernel_count);
    library_graph unfused = library_graph_open(list, context);
    library_graph fused = library_graph_open(list, context);
    library_graph_instantiate(&unfused, 0);
    library_graph_instantiate(&fused, CW_EXEC_FUSE);

    bench_contender contenders[4];
    size_t count = 0;
    if (!has_inputs(list))
        contenders[count++] = hand_graph_contender("hand-written graph", &hand);
    contenders[count++] = library_contender("cuwright", &unfused);
    if (extra)
        contenders[count++] = *extra;
    contenders[count++] = library_contender("cuwright, fused", &fused);
    bench_compete(contenders, count, launches);
    bench_report(contenders, count);
    bench_report_steps("cuwright, fused", fused.exec);

    library_graph_close(&fused);
    library_graph_close(&unfused);
    hand_graph_close(&hand);
}
