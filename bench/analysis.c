/* How much the analysis of PTX finds in real code, and how long it takes. It needs no GPU.
 *
 * usage: analysis [--json FILE] [IMAGE...]. The default images are cuRAND and cuSPARSE. */
#include "harness.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

/* The outcomes for a kernel. Those before UNREADABLE are the values of cw_unidentified. */
enum { UNREADABLE = CW_UNIDENTIFIED_DEVICE_RUNTIME + 1, OUTCOMES };

static const char *const outcome_names[OUTCOMES] = {
    [CW_UNIDENTIFIED_NONE] = "all memory is identified",
    [CW_UNIDENTIFIED_LOADED_POINTER] = "a pointer is loaded from memory",
    [CW_UNIDENTIFIED_COMPUTED_ADDRESS] = "an address cannot be followed",
    [CW_UNIDENTIFIED_TEXTURE] = "a texture is read",
    [CW_UNIDENTIFIED_SURFACE] = "a surface is used",
    [CW_UNIDENTIFIED_TENSOR_MAP] = "a tensor map is used",
    [CW_UNIDENTIFIED_DEVICE_RUNTIME] = "the device runtime is called",
    [UNREADABLE] = "some code cannot be read",
};

/* Microseconds of CPU time, one for each kernel. */
typedef struct times {
    double *items;
    size_t count;
} times;

typedef struct tally {
    size_t without_ptx; /* these kernels count towards nothing else */
    size_t kernels;
    size_t outcomes[OUTCOMES];
    size_t pointers; /* parameters */
    size_t resolved;
    times first; /* of its unit, so it includes unpacking and parsing the unit's declarations */
    times later;
} tally;

static double cpu_microseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec * 1e6 + (double)now.tv_nsec / 1e3;
}

static void add_time(times *list, double microseconds) {
    list->items = realloc(list->items, (list->count + 1) * sizeof *list->items);
    if (!list->items)
        bench_give_up("realloc", "out of memory");
    list->items[list->count++] = microseconds;
}

static size_t unit_count(const cw_image *image) {
    cw_image_info info = {.struct_size = sizeof info};
    TRY(cw_image_get_info(image, &info));
    return info.unit_count;
}

static cw_unit_info unit_of(const cw_image *image, size_t unit) {
    cw_unit_info info = {.struct_size = sizeof info};
    TRY(cw_image_get_unit(image, unit, &info));
    return info;
}

/* A library has PTX for only its newest GPUs. Returns 0 if there is none. */
static uint32_t newest_ptx(const char *path) {
    cw_image *image;
    TRY(cw_image_open_file(path, CW_DESC(image, .flags = CW_IMAGE_DESCRIBE_ONLY), &image));
    uint32_t sm = 0;
    for (size_t unit = 0; unit < unit_count(image); unit++) {
        for (size_t i = 0; i < unit_of(image, unit).target_count; i++) {
            cw_target_info target = {.struct_size = sizeof target};
            TRY(cw_image_get_target(image, unit, i, &target));
            if (target.format == CW_FORMAT_PTX && target.sm > sm)
                sm = target.sm;
        }
    }
    TRY(cw_image_release(image));
    return sm;
}

static void count_kernel(const cw_image *image, size_t unit, size_t index, tally *all) {
    cw_analysis_info analysis = {.struct_size = sizeof analysis};
    const double start = cpu_microseconds();
    TRY(cw_image_get_analysis(image, unit, index, &analysis));
    const double time = cpu_microseconds() - start;
    if (!analysis.usable) {
        all->without_ptx++;
        return;
    }
    add_time(index ? &all->later : &all->first, time);
    all->kernels++;
    all->outcomes[analysis.incomplete ? UNREADABLE : analysis.unidentified]++;

    cw_kernel_info kernel = {.struct_size = sizeof kernel};
    TRY(cw_image_get_kernel(image, unit, index, &kernel));
    for (size_t i = 0; i < kernel.param_count; i++) {
        cw_param_info param = {.struct_size = sizeof param};
        TRY(cw_image_get_param(image, unit, index, i, &param));
        if (param.kind == CW_PARAM_POINTER) {
            all->pointers++;
            all->resolved += !(param.access & CW_PARAM_ACCESS_UNKNOWN);
        }
    }
}

static void report_share(const char *name, size_t part, size_t whole) {
    if (whole)
        bench_figure(name, 100.0 * (double)part / (double)whole, "%");
}

static void report_times(const char *path, const char *kernels, times list) {
    if (!list.count)
        return;
    bench_sort(list.items, list.count);
    bench_title("%s: CPU time for %s", path, kernels);
    bench_figure("median", list.items[list.count / 2], "us");
    bench_figure("99th percentile", list.items[list.count * 99 / 100], "us");
    bench_figure("worst", list.items[list.count - 1], "us");
}

static void report(const char *name, const tally *all) {
    bench_title("%s: what is found; %zu kernels with usable PTX and %zu without", name,
                all->kernels, all->without_ptx);
    report_share("pointer parameters that are resolved", all->resolved, all->pointers);
    for (size_t i = 0; i < OUTCOMES; i++)
        if (all->outcomes[i] || i == CW_UNIDENTIFIED_NONE)
            report_share(outcome_names[i], all->outcomes[i], all->kernels);
    report_share("identified, of those that load no pointer", all->outcomes[CW_UNIDENTIFIED_NONE],
                 all->kernels - all->outcomes[CW_UNIDENTIFIED_LOADED_POINTER]);
    report_times(name, "the first kernel of a unit, with unpacking", all->first);
    report_times(name, "each later kernel", all->later);
}

static void measure(const char *path) {
    cw_image *image;
    TRY(cw_image_open_file(path, CW_DESC(image, .sm = newest_ptx(path)), &image));
    tally all = {0};
    for (size_t unit = 0; unit < unit_count(image); unit++)
        for (size_t i = 0; i < unit_of(image, unit).kernel_count; i++)
            count_kernel(image, unit, i, &all);
    TRY(cw_image_release(image));

    const char *slash = strrchr(path, '/');
    report(slash ? slash + 1 : path, &all);
    free(all.first.items);
    free(all.later.items);
}

int main(int argc, char **argv) {
    int first_file = 1;
    if (argc > 1 && argv[1][0] == '-')
        first_file = argc > 2 ? 3 : 2;
    bench_begin(first_file, argv);
    for (int i = first_file; i < argc; i++)
        measure(argv[i]);
    if (first_file < argc)
        return 0;

    if (access(CURAND, R_OK) != 0 || access(CUSPARSE, R_OK) != 0) {
        printf("Nothing was measured: the toolkit lacks cuRAND or cuSPARSE\n");
        return 77;
    }
    measure(CURAND);
    measure(CUSPARSE);
    return 0;
}
