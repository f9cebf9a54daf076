#include "launcher.h"

#include "steps.h"

#include <stdatomic.h>
#include <unistd.h>

static steps graphs[2]; /* cuwright's, and the one built by hand */
static steps *in_use;
static pthread_t thread;
static atomic_bool stops;
static atomic_int launches;
static double longest;

void launcher_open(cw_context *context) {
    for (size_t i = 0; i < 2; i++)
        graphs[i] = steps_open(context, (steps_shape){.lanes = 1, .length = 1, .rounds = 1});
    steps_build_with_library(&graphs[0]);
    steps_build_by_hand(&graphs[1], true);
    steps_run_with_library(&graphs[0], 1); /* the first launch of a graph takes longer */
    steps_run_by_hand(&graphs[1], 1);
}

void launcher_close(void) {
    for (size_t i = 0; i < 2; i++)
        steps_close(&graphs[i]);
}

static void *keep_launching(void *unused) {
    for (; !stops; launches++) {
        const double start = bench_microseconds();
        (in_use->exec ? steps_queue_by_hand : steps_queue_with_library)(in_use, 1);
        const double time = bench_microseconds() - start;
        longest = launches && time > longest ? time : longest; /* the first sets the thread up */
        (void)usleep(50);
    }
    return unused;
}

static void wait_for_launches(void) {
    for (const int before = launches; launches < before + 2;)
        (void)usleep(50);
}

void launcher_start(bool by_hand) {
    in_use = &graphs[by_hand];
    steps_prepare(in_use);
    stops = false;
    launches = 0;
    longest = 0;
    thread = bench_start_thread(keep_launching, NULL);
    wait_for_launches();
}

double launcher_stop(void) {
    wait_for_launches();
    stops = true;
    (void)pthread_join(thread, NULL);
    if (!steps_check(in_use, launches))
        bench_give_up("the launching thread", "wrong results");
    return longest;
}
