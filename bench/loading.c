/* Loads modules of more and more units, each a copy of one fatbin with a kernel and a constant. The
 * time for one unit should not depend on how many there are. The baseline loads the fatbin and
 * finds its constant as many times with the driver alone. */
#include "harness.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_FATBIN = 1 << 16, MAX_SECONDS = 15 };

static const int unit_counts[] = {1024, 8192, 65536};

typedef struct workload {
    cw_context *context;
    char *units; /* the fatbin, repeated */
    size_t unit_size;
    cw_module *module;
    CUmodule *handles;
    int constants_found;
} workload;

static void *allocate(size_t count, size_t size) {
    void *memory = calloc(count, size);
    if (!memory)
        bench_give_up("loading", "out of memory");
    return memory;
}

static workload create_workload(int max_units) {
    static char fatbin[MAX_FATBIN];
    const char *path = bench_module_path("table.fatbin");
    FILE *file = fopen(path, "rb");
    const size_t size = file ? fread(fatbin, 1, sizeof fatbin, file) : 0;
    if (!file || fclose(file) != 0 || !size || size == sizeof fatbin)
        bench_give_up(path, "it cannot be read");
    const workload w = {.units = allocate((size_t)max_units, size),
                        .unit_size = size,
                        .handles = allocate((size_t)max_units, sizeof(CUmodule))};
    for (size_t i = 0; i < (size_t)max_units; i++)
        memcpy(w.units + i * size, fatbin, size);
    return w;
}

static void prepare_nothing(void *self) {
    (void)self;
}

static void load_module(void *self, int count) {
    workload *w = self;
    TRY(cw_module_load_memory(w->context, w->units, (size_t)count * w->unit_size, NULL,
                              &w->module));
}

static bool check_module(void *self, int count) {
    workload *w = self;
    cw_symbol *symbol;
    cw_symbol_info info = {.struct_size = sizeof info};
    TRY(cw_module_find_symbol(w->module, "ns::table@*", &symbol));
    TRY(cw_symbol_get_info(symbol, &info));
    TRY(cw_symbol_release(symbol));
    TRY(cw_module_release(w->module));
    return info.copy_count == (size_t)count;
}

static void load_by_hand(void *self, int count) {
    workload *w = self;
    w->constants_found = 0;
    for (int i = 0; i < count; i++) {
        CUdeviceptr address;
        size_t size;
        CU(cuModuleLoadData, &w->handles[i], w->units + (size_t)i * w->unit_size);
        CU(cuModuleGetGlobal, &address, &size, w->handles[i], "_ZN2ns5tableE");
        w->constants_found += address != 0;
    }
}

static bool check_by_hand(void *self, int count) {
    workload *w = self;
    for (int i = 0; i < count; i++)
        CU(cuModuleUnload, w->handles[i]);
    return w->constants_found == count;
}

/* A size is skipped if one load of it would take too long, even at the last size's rate. */
static void measure(workload *w) {
    double microseconds = 0;
    for (size_t i = 0; i < sizeof unit_counts / sizeof *unit_counts; i++) {
        const int count = unit_counts[i];
        if (microseconds * count > MAX_SECONDS * 1e6) {
            printf("\n%d units were not measured: a load would take over %d s\n", count,
                   MAX_SECONDS);
            break;
        }
        bench_contender contenders[] = {
            {.name = "cuwright", w, prepare_nothing, load_module, check_module},
            {.name = "by hand", w, prepare_nothing, load_by_hand, check_by_hand},
        };
        bench_title("One unit of a module of %d", count);
        bench_compete_for(1, contenders, 2, count);
        bench_report(contenders, 2);
        microseconds = contenders[0].median;
    }
    TRY(cw_context_release(w->context));
}

int main(int argc, char **argv) {
    bench_begin(argc, argv);
    cw_context *context = bench_open();
    workload w = create_workload(unit_counts[sizeof unit_counts / sizeof *unit_counts - 1]);
    w.context = context;
    measure(&w);
    free(w.units);
    free((void *)w.handles);
    return 0;
}
