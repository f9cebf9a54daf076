/* Eight element-wise kernels from three modules, which compute y from x and z. The same formula is
 * in bench/modules/fusion/chain_by_hand.cu and in against_torch_compile.py. */
#ifndef BENCH_ELEMENTWISE_CHAIN_H
#define BENCH_ELEMENTWISE_CHAIN_H

#include "kernel_list.h"

typedef struct elementwise_chain {
    const array *x, *z, *y;
    const array *odd, *even; /* the results of the first seven kernels alternate between these */
    /* The last kernel adds to y, so that every launch leaves a trace in it. */
    bool accumulates;
} elementwise_chain;

void add_elementwise_chain(kernel_list *list, const elementwise_chain *chain);

#endif
