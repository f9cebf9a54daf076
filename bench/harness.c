#include "harness.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <time.h>
#include <unistd.h>

enum { ROUNDS = 15, MOST_ROUNDS = 201, MOST_CONTENDERS = 16 };

struct bench_driver bench_driver;
static CUcontext cuda_context;

void bench_give_up(const char *what, const char *why) {
    (void)fprintf(stderr, "%s: %s\n", what, why);
    exit(1);
}

void bench_check_driver(CUresult result, const char *call) {
    if (result == CUDA_SUCCESS)
        return;
    char code[32];
    (void)snprintf(code, sizeof code, "CUDA error %d", (int)result);
    bench_give_up(call, code);
}

void bench_check(cw_status status, const char *call) {
    if (status != CW_OK)
        bench_give_up(call, cw_last_error());
}

static void find_function(void *library, const char *name, void *slot, bool required) {
    void *function = library ? dlsym(library, name) : NULL;
    if (!function && required)
        bench_give_up(name, "the driver lacks it");
    memcpy(slot, &function, sizeof function);
}

cw_context *bench_open(void) {
    cw_context *context;
    const cw_status status = cw_context_create(NULL, &context);
    if (status == CW_E_NO_DEVICE) {
        printf("Nothing was measured: %s\n", cw_last_error());
        exit(77);
    }
    TRY(status);

    /* cuda.h turns each name into the versioned one that goes with its prototype. */
    void *library = dlopen("libcuda.so.1", RTLD_NOW);
#define QUOTE(name) #name
#define NEED(name) find_function(library, QUOTE(name), &bench_driver.name, true);
#define WANT(name) find_function(library, QUOTE(name), &bench_driver.name, false);
    BENCH_DRIVER_FUNCTIONS(NEED)
    BENCH_NEWER_FUNCTIONS(WANT)

    cw_context_info info = {.struct_size = sizeof info};
    cw_driver_info driver = {.struct_size = sizeof driver};
    TRY(cw_context_get_info(context, &info));
    TRY(cw_driver_get_info(&driver));
    cuda_context = info.handle;
    CU(cuCtxSetCurrent, cuda_context);
    bench_report_device(info.device_name, driver.version);
    return context;
}

typedef struct thread_start {
    void *(*run)(void *);
    void *argument;
} thread_start;

static void *enter_thread(void *allocated) {
    const thread_start start = *(thread_start *)allocated;
    free(allocated);
    CU(cuCtxSetCurrent, cuda_context);
    return start.run(start.argument);
}

pthread_t bench_start_thread(void *(*run)(void *), void *argument) {
    pthread_t thread;
    thread_start *start = malloc(sizeof *start);
    if (start)
        *start = (thread_start){run, argument};
    if (!start || pthread_create(&thread, NULL, enter_thread, start) != 0)
        bench_give_up("starting a thread", "it failed");
    return thread;
}

const char *bench_module_path(const char *file) {
    static char path[PATH_MAX];
    char self[PATH_MAX / 2] = "";
    if (readlink("/proc/self/exe", self, sizeof self - 1) < 0)
        bench_give_up(file, "cannot tell where this program is");
    *strrchr(self, '/') = '\0';
    (void)snprintf(path, sizeof path, "%s/../modules/%s", self, file);
    return path;
}

void bench_random(void *data, size_t size) {
    for (size_t filled = 0; filled < size;) {
        const ssize_t got = getrandom((char *)data + filled, size - filled, 0);
        if (got < 0)
            bench_give_up("getrandom", "it failed");
        filled += (size_t)got;
    }
}

double bench_microseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e6 + (double)now.tv_nsec / 1e3;
}

static double take_turn(const bench_contender *contender, int count) {
    count = contender->count ? contender->count : count;
    contender->prepare(contender->self);
    const double start = bench_microseconds();
    contender->run(contender->self, count);
    const double time = (bench_microseconds() - start) / count;
    if (!contender->check(contender->self, count))
        bench_give_up(contender->name, "wrong results");
    return time;
}

static int compare_times(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

void bench_sort(double *times, size_t count) {
    qsort(times, count, sizeof *times, compare_times);
}

void bench_summarize(bench_contender *contender, double *times, size_t rounds) {
    bench_sort(times, rounds);
    contender->least = times[0];
    contender->median = times[rounds / 2];
    contender->most = times[rounds - 1];
}

void bench_compete_for(size_t rounds, bench_contender *contenders, size_t contender_count,
                       int count) {
    if (contender_count > MOST_CONTENDERS || !rounds || rounds > MOST_ROUNDS)
        bench_give_up("bench_compete", "too many contenders or rounds");
    double times[MOST_CONTENDERS][MOST_ROUNDS];
    for (size_t i = 0; i < contender_count; i++)
        (void)take_turn(&contenders[i], count); /* to warm up */
    for (size_t round = 0; round < rounds; round++) {
        for (size_t turn = 0; turn < contender_count; turn++) {
            const size_t i = (round + turn) % contender_count; /* nobody always goes first */
            times[i][round] = take_turn(&contenders[i], count);
        }
    }
    for (size_t i = 0; i < contender_count; i++)
        bench_summarize(&contenders[i], times[i], rounds);
}

void bench_compete(bench_contender *contenders, size_t contender_count, int count) {
    bench_compete_for(ROUNDS, contenders, contender_count, count);
}
