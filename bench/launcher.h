/* A thread that keeps launching a small graph, to show how long other threads' calls hold it up. */
#ifndef BENCH_LAUNCHER_H
#define BENCH_LAUNCHER_H

#include "harness.h"

/* The graph is cuwright's, or one that is built by hand. Only one thread runs at a time. */
void launcher_start(bool by_hand);

/* Checks its results, and gives its longest launch in microseconds. */
double launcher_stop(void);

void launcher_open(cw_context *context);
void launcher_close(void);

#endif
