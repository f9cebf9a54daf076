/* Threads that set, rebind and launch without pause, while their module is reloaded. */
#include "../support/scene.h"
#include "driver/api.h"

#include <malloc.h>
#include <pthread.h>

TestSuite(endurance, .init = open_gpu_scene, .fini = close_scene);

enum { RELOADS = 1000, MOST_PLAYERS = 8, IN_FLIGHT = 4, MOST_HELD = 4096 };

/* Reload n brings edition 1 + n % 2. */
static atomic_int reloads_begun, reloads_done;
static atomic_bool stop;

typedef struct player {
    cw_exec *exec;
    cw_stream *stream;
    cw_buffer *frames;
    cw_value gain, out;
    int count, wrong;
} player;

typedef struct flight {
    cw_ticket ticket;
    int gain, earliest, latest; /* the reloads that its code may be from */
} flight;

static void land(player *p, const flight *f, const int *frame) {
    p->wrong +=
        cw_exec_wait(p->exec, f->ticket) != CW_OK || frame[1] != f->gain || frame[2] != 7 ||
        (f->earliest == f->latest ? frame[0] != 1 + f->latest % 2 : frame[0] != 1 && frame[0] != 2);
}

static void *play(void *data) {
    player *p = data;
    flight flights[IN_FLIGHT] = {{0}};
    const int(*frames)[4] = cw_buffer_data(p->frames);
    for (; !stop; p->count++) {
        const size_t slot = (size_t)p->count % IN_FLIGHT;
        flight *f = &flights[slot];
        if (f->ticket)
            land(p, f, frames[slot]);
        *f = (flight){.gain = p->count, .earliest = reloads_done};
        p->wrong += cw_exec_set(p->exec, p->gain, cw_i32(f->gain)) ||
                    cw_exec_set(p->exec, p->out, cw_slice(cw_buf(p->frames), 16 * slot, 16)) ||
                    cw_exec_launch(p->exec, p->stream, &f->ticket);
        f->latest = reloads_begun;
    }
    for (size_t slot = 0; slot < IN_FLIGHT; slot++)
        land(p, &flights[slot], frames[slot]);
    return NULL;
}

/* Other processes share the device, so its free memory says nothing about this one. Instead, these
 * wrappers of the driver's functions list the objects through which the library holds memory. */
typedef struct device_use {
    size_t objects; /* modules, allocations and executable graphs */
    size_t bytes;   /* of the allocations, and of each module's ballast */
} device_use;

static struct held_object {
    uint64_t handle;
    size_t bytes;
} held[MOST_HELD];
static device_use in_use;
static pthread_mutex_t held_lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_int loaded, most_loaded;
static cw_driver real;

static CUresult hold(uint64_t handle, size_t bytes) {
    pthread_mutex_lock(&held_lock);
    const bool fits = in_use.objects < MOST_HELD;
    if (fits) {
        held[in_use.objects++] = (struct held_object){handle, bytes};
        in_use.bytes += bytes;
    }
    pthread_mutex_unlock(&held_lock);
    return fits ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

/* What was made before the wrappers were in place is not in the list. */
static void drop(uint64_t handle) {
    pthread_mutex_lock(&held_lock);
    for (size_t i = 0; i < in_use.objects; i++) {
        if (held[i].handle == handle) {
            in_use.bytes -= held[i].bytes;
            held[i] = held[--in_use.objects];
            break;
        }
    }
    pthread_mutex_unlock(&held_lock);
}

static device_use used_device_memory(void) {
    pthread_mutex_lock(&held_lock);
    const device_use now = in_use;
    pthread_mutex_unlock(&held_lock);
    return now;
}

static CUresult count_load(CUmodule *out, const void *image, unsigned count, CUjit_option *options,
                           void **values) {
    const CUresult result = real.cuModuleLoadDataEx(out, image, count, options, values);
    if (result != CUDA_SUCCESS)
        return result;
    if (++loaded > most_loaded)
        most_loaded = loaded;
    CUdeviceptr address;
    size_t bytes;
    const bool found = real.cuModuleGetGlobal(&address, &bytes, *out, "ballast") == CUDA_SUCCESS;
    return hold((uintptr_t)*out, found ? bytes : 0);
}

static CUresult count_unload(CUmodule module) {
    loaded--;
    drop((uintptr_t)module);
    return real.cuModuleUnload(module);
}

static CUresult count_alloc(CUdeviceptr *out, size_t bytes) {
    const CUresult result = real.cuMemAlloc(out, bytes);
    return result == CUDA_SUCCESS ? hold(*out, bytes) : result;
}

static CUresult count_free(CUdeviceptr address) {
    drop(address);
    return real.cuMemFree(address);
}

static CUresult count_async_free(CUdeviceptr address, CUstream stream) {
    drop(address);
    return real.cuMemFreeAsync(address, stream);
}

static CUresult count_instantiate(CUgraphExec *out, CUgraph from, unsigned long long flags) {
    const CUresult result = real.cuGraphInstantiateWithFlags(out, from, flags);
    return result == CUDA_SUCCESS ? hold((uintptr_t)*out, 0) : result;
}

static CUresult count_destroy(CUgraphExec exec) {
    drop((uintptr_t)exec);
    return real.cuGraphExecDestroy(exec);
}

static void count_device_memory(void) {
    real = cw_cuda;
    cw_cuda.cuModuleLoadDataEx = count_load;
    cw_cuda.cuModuleUnload = count_unload;
    cw_cuda.cuMemAlloc = count_alloc;
    cw_cuda.cuMemFree = count_free;
    cw_cuda.cuMemFreeAsync = count_async_free;
    cw_cuda.cuGraphInstantiateWithFlags = count_instantiate;
    cw_cuda.cuGraphExecDestroy = count_destroy;
}

static size_t used_host_memory(void) {
    const struct mallinfo2 info = mallinfo2();
    return info.uordblks + info.hblkhd;
}

static int total_of(cw_module *module) {
    cw_symbol *symbol;
    int total;
    OK(cw_module_find_symbol(module, "total", &symbol));
    OK(cw_symbol_read(symbol, &total, sizeof total));
    OK(cw_symbol_release(symbol));
    return total;
}

static void endure(const char *kernel, int player_count, int frames_a_reload) {
    count_device_memory();
    cw_module *module = load_module("edition1.cubin");
    const size_t ballast = cw_symbol_size(symbol_of(module, "ballast"));
    OK(cw_symbol_write_at(symbol_of(module, "table"), sizeof(int), &(int){7}, sizeof(int)));
    OK(cw_symbol_write(symbol_of(module, "total"), &(int){0}, sizeof(int)));
    const cw_value gain = new_input(graph, "gain", cw_i32(0));
    const cw_value out = new_input(graph, "out", cw_null());
    OK(ADD(constant, .module = module, .symbol = "gain", .value = gain));
    OK(ADD(kernel, .module = module, .kernel = kernel, ONE_THREAD, CW_ARGS(out)));
    player players[MOST_PLAYERS];
    pthread_t threads[MOST_PLAYERS];
    for (int i = 0; i < player_count; i++) {
        players[i] = (player){instantiate(graph),
                              new_stream(),
                              new_buffer(sizeof(int[IN_FLIGHT][4]), CW_BUFFER_HOST),
                              gain,
                              out,
                              0,
                              0};
        cr_assert_eq(pthread_create(&threads[i], NULL, play, &players[i]), 0);
    }

    size_t host[2];
    device_use device[2];
    for (int n = 1; n <= RELOADS; n++) {
        reloads_begun = n;
        OK(cw_module_reload(module,
                            CW_DESC(reload, .path = built("modules/edition%d.cubin", 1 + n % 2))));
        reloads_done = n;
        for (const int goal = total_of(module) + frames_a_reload; total_of(module) < goal;)
            sched_yield();
        if (n == RELOADS / 10 || n == RELOADS) {
            host[n == RELOADS] = used_host_memory();
            device[n == RELOADS] = used_device_memory();
        }
    }
    stop = true;
    int frames = 0;
    for (int i = 0; i < player_count; i++) {
        pthread_join(threads[i], NULL);
        cr_expect_eq(players[i].wrong, 0, "%d of %d frames", players[i].wrong, players[i].count);
        frames += players[i].count;
    }
    const int total = total_of(module);
    cr_log_info("%d frames; at most %d loads at once; from reload 100 to 1000, host memory grew by "
                "%td bytes and device memory by %td",
                frames, most_loaded, (ptrdiff_t)(host[1] - host[0]),
                (ptrdiff_t)(device[1].bytes - device[0].bytes));
    cr_expect_eq(total, frames, "a counter that every frame adds to lost %d", frames - total);
    cr_expect_geq(frames, RELOADS * frames_a_reload);
    cr_expect_lt(most_loaded, 10 * player_count);
    cr_expect_lt(host[1], host[0] + (1 << 20));

    /* Launches in flight keep old code alive, so the figures vary. A leak would grow 900 times. */
    const size_t in_flight = 10 * (size_t)player_count;
    cr_expect_geq(device[0].bytes, ballast, "the wrappers missed the module");
    cr_expect_lt(device[1].bytes, device[0].bytes + in_flight * ballast);
    cr_expect_lt(device[1].objects, device[0].objects + 2 * in_flight);
    close_scene();
    const device_use left = used_device_memory();
    cr_expect(left.objects == 0 && left.bytes == 0, "%zu objects and %zu bytes were never freed",
              left.objects, left.bytes);
}

Test(endurance, a_thousand_reloads_under_running_launches) {
    endure("frame", 2, 4 * IN_FLIGHT);
}

Test(endurance, a_million_launches_from_eight_threads) {
    endure("brief_frame", MOST_PLAYERS, 1000);
}
