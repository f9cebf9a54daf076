/* Eight element-wise kernels from three modules, unfused, fused by cuwright and fused by hand, and
 * the time that instantiating them takes. */
#include "elementwise_chain.h"

#include <stdio.h>
#include <stdlib.h>

enum { SMALL = 16 << 10, LARGE = 64 << 20 };

/* Where the intermediates are. A fused kernel must leave the last of them in the caller's buffers,
 * so it moves 3, 5 and 4 arrays where the eight kernels move 17. */
typedef enum placement { GRAPH_BUFFERS, TWO_BUFFERS, BUFFER_AND_OUTPUT, PLACEMENTS } placement;

static const char *const placement_names[PLACEMENTS] = {
    [GRAPH_BUFFERS] = "two graph buffers",
    [TWO_BUFFERS] = "two of the caller's buffers",
    [BUFFER_AND_OUTPUT] = "one of the caller's buffers and the output"};

static elementwise_chain add_chain(kernel_list *list, size_t count, placement where) {
    const array_role role = where == GRAPH_BUFFERS ? ARRAY_GRAPH_BUFFER : ARRAY_OUTPUT;
    elementwise_chain chain = {0};
    chain.x = list_add_array(list, ARRAY_INPUT, count);
    chain.z = list_add_array(list, ARRAY_INPUT, count);
    chain.y = list_add_array(list, ARRAY_OUTPUT, count);
    chain.odd = list_add_array(list, role, count);
    chain.even = where == BUFFER_AND_OUTPUT ? chain.y : list_add_array(list, role, count);
    add_elementwise_chain(list, &chain);
    return chain;
}

/* ---- Launching ---- */

/* It leaves in the caller's buffers what the eight kernels leave there. */
static hand_graph fuse_by_hand(kernel_list *list, const elementwise_chain *chain, placement where) {
    const uint32_t count = (uint32_t)chain->y->count;
    const argument null = VALUE(cw_u64(0));
    const argument sixth = WRITES(chain->even), seventh = WRITES(chain->odd);
    const kernel whole = {.module = CHAIN_BY_HAND,
                          .name = "whole_chain",
                          .grid = {count / 4 / BLOCK_THREADS, 1},
                          .arguments = {WRITES(chain->y), READS(chain->x), READS(chain->z),
                                        where == TWO_BUFFERS ? sixth : null,
                                        where == GRAPH_BUFFERS ? null : seventh,
                                        COUNT(cw_u32(count))}};
    hand_graph hand = hand_graph_open(list, &whole, 1);
    hand.tolerance = 1e-5F; /* the compiler contracts across the stages */
    return hand;
}

static void measure_launches(cw_context *context, size_t count, placement where, int launches) {
    kernel_list *list = list_create();
    const elementwise_chain chain = add_chain(list, count, where);
    hand_graph one_kernel = fuse_by_hand(list, &chain, where);
    const bench_contender extra =
        hand_graph_contender("a graph of one float4 kernel, fused by hand", &one_kernel);
    const bool is_large = count >> 20;
    bench_title("8 element-wise kernels, %zu %s floats, intermediates in %s",
                count >> (is_large ? 20 : 10), is_large ? "Mi" : "Ki", placement_names[where]);
    list_compete(list, context, launches, &extra);
    hand_graph_close(&one_kernel);
    list_destroy(list);
}

/* ---- Instantiating ---- */

typedef struct instantiation {
    const kernel_list *list;
    uint32_t flags;
    bool is_cached; /* the context has instantiated this graph before */
    cw_context *context;
    library_graph lib;
} instantiation;

static void close_instantiation(const instantiation *self) {
    library_graph_close(&self->lib);
    TRY(cw_context_release(self->context));
}

/* A context caches its fused kernels, so each turn has a new one. */
static void prepare_instantiation(void *self) {
    instantiation *turn = self;
    close_instantiation(turn);
    TRY(cw_context_create(NULL, &turn->context));
    turn->lib = library_graph_open(turn->list, turn->context);
    if (turn->is_cached) {
        library_graph_instantiate(&turn->lib, turn->flags);
        TRY(cw_exec_release(turn->lib.exec));
    }
    list_reset(turn->list);
}

static void instantiate(void *self, int count) {
    instantiation *turn = self;
    (void)count;
    library_graph_instantiate(&turn->lib, turn->flags);
}

static bool check_instantiation(void *self, int count) {
    instantiation *turn = self;
    library_graph_run(&turn->lib, count);
    return list_matches(turn->list, 0);
}

static void measure_instantiation(void) {
    enum { ROUNDS = 5 };
    kernel_list *list = list_create();
    (void)add_chain(list, SMALL, GRAPH_BUFFERS);
    list_run_reference(list, 1);
    instantiation cold = {.list = list, .flags = CW_EXEC_FUSE};
    instantiation warm = {.list = list, .flags = CW_EXEC_FUSE, .is_cached = true};
    instantiation unfused = {.list = list};

    bench_contender contenders[] = {{.name = "fused, cold cache", .self = &cold},
                                    {.name = "fused, in the context's cache", .self = &warm},
                                    {.name = "not fused", .self = &unfused}};
    const size_t count = sizeof contenders / sizeof *contenders;
    for (size_t i = 0; i < count; i++) {
        contenders[i].prepare = prepare_instantiation;
        contenders[i].run = instantiate;
        contenders[i].check = check_instantiation;
    }
    bench_title("Instantiating 8 element-wise kernels, with the driver's JIT cache off");
    bench_compete_for(ROUNDS, contenders, count, 1);
    bench_report(contenders, count);
    bench_report_steps(contenders[0].name, cold.lib.exec);
    bench_report_steps(contenders[1].name, warm.lib.exec);

    for (size_t i = 0; i < count; i++)
        close_instantiation(contenders[i].self);
    list_destroy(list);
}

int main(int argc, char **argv) {
    bench_begin(argc, argv);
    if (setenv("CUDA_CACHE_DISABLE", "1", 1) != 0) /* the driver reads it when it starts */
        bench_give_up("setenv", "it failed");
    cw_context *context = bench_open();
    measure_launches(context, SMALL, GRAPH_BUFFERS, 1000);
    measure_launches(context, SMALL, TWO_BUFFERS, 1000);
    for (placement where = 0; where < PLACEMENTS; where++)
        measure_launches(context, LARGE, where, 8);
    measure_instantiation();
    puts("\nFused and unfused kernels gave the same bits, and the kernel fused by hand was close.");
    TRY(cw_context_release(context));
    return 0;
}
