/* The graph of examples/effects, with its three plugins, beside hand-written Driver API code.
 *
 * For each frame, every contender waits for the oldest of three pinned slots, changes all six
 * settings, and queues an upload, four kernels and a download to the same slot.
 *
 * Refilling a slot would time the host's memcpy, so a slot's result is its next frame. The host
 * only puts a strip of new random pixels in, and keeps what comes out there. Each frame's strip,
 * and all of the last three frames, must be what running one frame at a time gives. */
#include "effects.h"

#include "../examples/effects/chain.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_FRAMES = 300, SETTINGS = 6, STRIP_SIZE = 64 * 4 };

const char *plugin_path(int index, const char *suffix) {
    static const char *const names[PLUGINS] = {"blur", "grade", "vignette"};
    char file[64];
    (void)snprintf(file, sizeof file, "../examples/effects/plugins/%s.%s", names[index], suffix);
    return bench_module_path(file);
}

static void *allocate(size_t size) {
    void *memory = calloc(1, size);
    if (!memory)
        bench_give_up("calloc", "out of memory");
    return memory;
}

/* ---- With cuwright ---- */

/* The example has one. docs/plugins.md says how one for each slot lets frames overlap. */
typedef struct lane {
    chain effects;
    cw_exec *exec;
    cw_stream *stream;
    cw_buffer *pixels;
    cw_value inputs[SETTINGS];
} lane;

typedef struct with_library {
    pipeline base;
    int lane_count;
    lane lanes[SLOTS];
    cw_buffer *staging[SLOTS];
    cw_ticket tickets[SLOTS];
} with_library;

/* It sets what examples/effects/frames.c sets for each frame. */
static void queue_with_library(pipeline *self, int slot, const settings *values) {
    with_library *lib = (with_library *)self;
    const lane *on = &lib->lanes[slot % lib->lane_count];
    const cw_value changes[SETTINGS] = {cw_u32(values->blur_radius),     cw_f32(values->exposure),
                                        cw_f32(values->saturation),      cw_f32(values->warmth),
                                        cw_f32(values->vignette_radius), cw_f32(values->strength)};
    for (int i = 0; i < SETTINGS; i++)
        TRY(cw_exec_set(on->exec, on->inputs[i], changes[i]));
    TRY(cw_exec_set(on->exec, on->effects.staging, cw_buf(lib->staging[slot])));
    TRY(cw_exec_set(on->exec, on->effects.frame.pixels, cw_buf(on->pixels)));
    TRY(cw_exec_set(on->exec, on->effects.frame.width, cw_u32(self->width)));
    TRY(cw_exec_set(on->exec, on->effects.frame.height, cw_u32(self->height)));
    TRY(cw_exec_launch(on->exec, on->stream, &lib->tickets[slot]));
}

static void wait_with_library(pipeline *self, int slot) {
    const with_library *lib = (with_library *)self;
    TRY(cw_exec_wait(lib->lanes[slot % lib->lane_count].exec, lib->tickets[slot]));
}

static void open_lane(lane *self, cw_context *context, size_t size, uint32_t exec_flags) {
    static const char *const names[SETTINGS] = {"blur.radius",      "grade.exposure",
                                                "grade.saturation", "grade.warmth",
                                                "vignette.radius",  "vignette.strength"};
    char paths[PLUGINS][PATH_MAX];
    for (int i = 0; i < PLUGINS; i++)
        (void)snprintf(paths[i], PATH_MAX, "%s", plugin_path(i, "so"));
    TRY(chain_open(&self->effects, context, false, NULL,
                   (const char *[]){paths[0], paths[1], paths[2]}, PLUGINS));
    for (int i = 0; i < SETTINGS; i++)
        TRY(cw_graph_find_input(self->effects.graph, names[i], &self->inputs[i]));
    TRY(cw_graph_instantiate(self->effects.graph, CW_DESC(exec, .flags = exec_flags), &self->exec));
    TRY(cw_stream_create(context, NULL, &self->stream));
    TRY(cw_buffer_create(context, CW_DESC(buffer, .size = size), &self->pixels));
}

static void close_with_library(pipeline *self) {
    with_library *lib = (with_library *)self;
    for (lane *on = lib->lanes; on < lib->lanes + lib->lane_count; on++) {
        TRY(cw_exec_release(on->exec));
        TRY(cw_stream_release(on->stream));
        TRY(cw_buffer_release(on->pixels));
        chain_close(&on->effects);
    }
    for (int slot = 0; slot < SLOTS; slot++)
        TRY(cw_buffer_release(lib->staging[slot]));
    free(lib);
}

static pipeline *open_with_library(cw_context *context, uint32_t width, uint32_t height,
                                   int lane_count, uint32_t exec_flags) {
    with_library *lib = allocate(sizeof *lib);
    lib->base = (pipeline){.width = width,
                           .height = height,
                           .queue = queue_with_library,
                           .wait = wait_with_library,
                           .close = close_with_library};
    lib->lane_count = lane_count;
    const size_t size = frame_size(&lib->base);
    for (int i = 0; i < lane_count; i++)
        open_lane(&lib->lanes[i], context, size, exec_flags);
    for (int slot = 0; slot < SLOTS; slot++) {
        TRY(cw_buffer_create(context, CW_DESC(buffer, .size = size, .flags = CW_BUFFER_HOST),
                             &lib->staging[slot]));
        lib->base.staging[slot] = cw_buffer_data(lib->staging[slot]);
    }
    return &lib->base;
}

/* ---- Running frames ---- */

/* The strip is the start of the top row, where every setting shows. */
static struct {
    settings settings[MOST_FRAMES];
    unsigned char strips_in[MOST_FRAMES][STRIP_SIZE];
    unsigned char strips_out[MOST_FRAMES][STRIP_SIZE];
    unsigned char strips_wanted[MOST_FRAMES][STRIP_SIZE];
    void *first[SLOTS];
    pipeline *reference; /* its slots hold the last frames that are wanted */
} work;

static float random_between(float low, float high) {
    uint16_t number;
    bench_random(&number, sizeof number);
    return low + (high - low) * (float)number / UINT16_MAX;
}

static void open_work(uint32_t width, uint32_t height) {
    for (uint32_t i = 0; i < MOST_FRAMES; i++)
        work.settings[i] = (settings){.blur_radius = 1 + i % 4, /* never the same twice running */
                                      .exposure = random_between(-0.2F, 0.2F),
                                      .saturation = random_between(0.7F, 1.3F),
                                      .warmth = random_between(-0.1F, 0.1F),
                                      .vignette_radius = random_between(0.3F, 0.6F),
                                      .strength = random_between(0.1F, 0.7F)};
    bench_random(work.strips_in, sizeof work.strips_in);
    work.reference = open_by_hand(width, height, ON_A_STREAM, 1);
    for (int slot = 0; slot < SLOTS; slot++) {
        work.first[slot] = allocate(frame_size(work.reference));
        bench_random(work.first[slot], frame_size(work.reference));
    }
}

static void close_work(void) {
    for (int slot = 0; slot < SLOTS; slot++)
        free(work.first[slot]);
    work.reference->close(work.reference);
}

static void prepare(void *self) {
    const pipeline *way = self;
    for (int slot = 0; slot < SLOTS; slot++)
        memcpy(way->staging[slot], work.first[slot], frame_size(way));
}

static void run_frames(pipeline *way, int count, int in_flight) {
    for (int next = 0; next < count + in_flight; next++) {
        const int oldest = next - in_flight;
        if (oldest >= 0) {
            way->wait(way, oldest % SLOTS);
            memcpy(work.strips_out[oldest], way->staging[oldest % SLOTS], STRIP_SIZE);
        }
        if (next < count) {
            memcpy(way->staging[next % SLOTS], work.strips_in[next], STRIP_SIZE);
            way->queue(way, next % SLOTS, &work.settings[next]);
        }
    }
}

static void run(void *self, int count) {
    run_frames(self, count, SLOTS);
}

static void run_reference(int count) {
    prepare(work.reference);
    run_frames(work.reference, count, 1);
    memcpy(work.strips_wanted, work.strips_out, sizeof work.strips_wanted);
}

static bool check(void *self, int count) {
    const pipeline *way = self;
    bool right = memcmp(work.strips_out, work.strips_wanted, (size_t)count * STRIP_SIZE) == 0;
    for (int slot = 0; slot < SLOTS; slot++)
        right &= memcmp(way->staging[slot], work.reference->staging[slot], frame_size(way)) == 0;
    return right;
}

/* Many passes smooth a frame, so this checks whole frames after one. */
static void check_first_frames(const bench_contender *contenders, size_t count) {
    run_reference(SLOTS);
    for (const bench_contender *c = contenders; c < contenders + count; c++) {
        prepare(c->self);
        run(c->self, SLOTS);
        if (!check(c->self, SLOTS))
            bench_give_up(c->name, "wrong results in the first frames");
    }
}

static void report_steps(const bench_contender *contender) {
    const with_library *lib = contender->self;
    bench_report_steps(contender->name, lib->lanes[0].exec);
}

static void measure(cw_context *context, uint32_t width, uint32_t height, int frames_in_a_turn) {
    open_work(width, height);
    enum { ON_ONE_STREAM = 5 };
    bench_contender contenders[] = {
        {.name = "stream", .self = open_by_hand(width, height, ON_A_STREAM, 1)},
        {.name = "captured, with the constants",
         .self = open_by_hand(width, height, CAPTURED_WHOLE, 1)},
        {.name = "captured, behind the constants",
         .self = open_by_hand(width, height, CAPTURED_BEHIND, 1)},
        {.name = "cuwright", .self = open_with_library(context, width, height, 1, 0)},
        {.name = "cuwright, fused",
         .self = open_with_library(context, width, height, 1, CW_EXEC_FUSE)},

        {.name = "3 streams", .self = open_by_hand(width, height, ON_A_STREAM, SLOTS)},
        {.name = "3 streams, captured with the constants",
         .self = open_by_hand(width, height, CAPTURED_WHOLE, SLOTS)},
        {.name = "3 streams, captured behind the constants",
         .self = open_by_hand(width, height, CAPTURED_BEHIND, SLOTS)},
        {.name = "cuwright, 3 execs on 3 streams",
         .self = open_with_library(context, width, height, SLOTS, 0)},
        {.name = "cuwright, 3 fused execs on 3 streams",
         .self = open_with_library(context, width, height, SLOTS, CW_EXEC_FUSE)},
    };
    const size_t count = sizeof contenders / sizeof *contenders;
    for (size_t i = 0; i < count; i++) {
        contenders[i].prepare = prepare;
        contenders[i].run = run;
        contenders[i].check = check;
    }
    check_first_frames(contenders, count);
    run_reference(frames_in_a_turn);
    bench_compete(contenders, count, frames_in_a_turn);
    bench_title("One %u x %u frame through three effects, on one stream", width, height);
    bench_report(contenders, ON_ONE_STREAM);
    report_steps(&contenders[ON_ONE_STREAM - 2]);
    report_steps(&contenders[ON_ONE_STREAM - 1]);
    bench_title("One %u x %u frame through three effects, with a stream for each slot", width,
                height);
    bench_report(contenders + ON_ONE_STREAM, count - ON_ONE_STREAM);
    report_steps(&contenders[count - 1]);

    for (size_t i = 0; i < count; i++) {
        pipeline *way = contenders[i].self;
        way->close(way);
    }
    close_work();
}

int main(int argc, char **argv) {
    bench_begin(argc, argv);
    cw_context *context = bench_open();
    measure(context, 128, 128, MOST_FRAMES);
    measure(context, 1920, 1080, 48);
    puts("\nEvery frame saw its own settings.");
    TRY(cw_context_release(context));
    return 0;
}
