/* Threads that set, rebind and launch without pause, while their module is reloaded. */
#include "../support/scene.h"
#include "driver/api.h"
#include "driver/context.h"

#include <malloc.h>
#include <pthread.h>

TestSuite(endurance, .init = open_gpu_scene, .fini = close_scene);

enum { RELOADS = 1000, MOST_PLAYERS = 8, IN_FLIGHT = 4 };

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

/* Other tests share the device, so this process's memory there is counted by what holds it. */
static atomic_int loaded, most_loaded;
static cw_driver real;

static CUresult count_load(CUmodule *out, const void *image, unsigned count, CUjit_option *options,
                           void **values) {
    if (++loaded > most_loaded)
        most_loaded = loaded;
    return real.cuModuleLoadDataEx(out, image, count, options, values);
}

static CUresult count_unload(CUmodule module) {
    loaded--;
    return real.cuModuleUnload(module);
}

static size_t free_device_memory(void) {
    PFN_cuMemGetInfo_v3020 get_info;
    find_driver_function("cuMemGetInfo_v2", &get_info);
    CW_USE_DEVICE_IF_ANY(scope, ctx);
    size_t free_bytes = 0;
    size_t total = 0;
    cr_assert(scope.entered && get_info(&free_bytes, &total) == CUDA_SUCCESS);
    return free_bytes;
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
    real = cw_cuda;
    cw_cuda.cuModuleLoadDataEx = count_load;
    cw_cuda.cuModuleUnload = count_unload;
    cw_module *module = load_module("edition1.cubin");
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
    size_t device[2];
    for (int n = 1; n <= RELOADS; n++) {
        reloads_begun = n;
        OK(cw_module_reload(module,
                            CW_DESC(reload, .path = built("modules/edition%d.cubin", 1 + n % 2))));
        reloads_done = n;
        for (const int goal = total_of(module) + frames_a_reload; total_of(module) < goal;)
            sched_yield();
        if (n == RELOADS / 10 || n == RELOADS) {
            host[n == RELOADS] = used_host_memory();
            device[n == RELOADS] = free_device_memory();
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
                (ptrdiff_t)(device[0] - device[1]));
    cr_expect_eq(total, frames, "a counter that every frame adds to lost %d", frames - total);
    cr_expect_geq(frames, RELOADS * frames_a_reload);
    cr_expect_lt(most_loaded, 10 * player_count);
    cr_expect_lt(host[1], host[0] + (1 << 20));
}

Test(endurance, a_thousand_reloads_under_running_launches) {
    endure("frame", 2, 4 * IN_FLIGHT);
}

Test(endurance, a_million_launches_from_eight_threads) {
    endure("brief_frame", MOST_PLAYERS, 1000);
}
