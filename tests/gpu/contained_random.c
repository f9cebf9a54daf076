/* 2,000 faulty kernels in one process, beside a healthy exec on another stream. Each runs in a
 * graph with some correct ones: with its mistake, without it, and without containment.
 * CW_TEST_SEEDS=FIRST-LAST runs other seeds. */
#include "../support/random.h"
#include "../support/scene.h"
#include "contained_generator.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

enum { SEEDS = 2000, BATCH = 25, LOADERS = 16, MAX_REPORTS = 12, HEALTHY_WORDS = 1 << 16 };

/* The kernel at each position of a graph writes the slot after that position's. Slot 0 is data. */
enum {
    MAX_KERNELS = 4,
    SLOT_START = 2 * MAX_OVERRUN, /* within its stride, so that an overrun is nearest to it */
    SLOT_STRIDE = 4 * MAX_THREADS + 2 * SLOT_START,
    MEMORY_BYTES = (MAX_KERNELS + 1) * SLOT_STRIDE
};

enum { PLAIN, CONTAINED, BUILDS };
enum { REFERENCE, FAULTY, FIXED, RUNS };

/* The kernels of one module. */
typedef struct batch {
    faulty_kernel kernels[BATCH];
    size_t count;
    char *ptx;
    cw_module *modules[BUILDS];
    char failure[1024];
} batch;

typedef struct trial {
    const faulty_kernel *kernels[MAX_KERNELS];
    unsigned sources[MAX_KERNELS]; /* the slot that each reads */
    unsigned count;
    unsigned faulty; /* a position */
    cw_exec *execs[BUILDS];
    cw_ticket tickets[RUNS];
} trial;

static batch *batches;
static size_t batch_count;
static atomic_size_t next_load;
static cw_buffer *first_contents, *memory, *snapshots;
static unsigned failures;

/* ---- Compiling, which takes most of the time ---- */

static void *load_batches(void *unused) {
    for (size_t i; (i = next_load++) < batch_count;) {
        batch *b = &batches[i];
        for (int build = 0; build < BUILDS; build++) {
            const uint32_t flags = build == CONTAINED ? CW_MODULE_CONTAIN_FAULTS : 0;
            if (cw_module_load_memory(ctx, b->ptx, strlen(b->ptx), CW_DESC(module, .flags = flags),
                                      &b->modules[build]) != CW_OK)
                (void)snprintf(b->failure, sizeof b->failure, "%s", cw_last_error());
        }
    }
    return unused;
}

static void open_batches(unsigned first, unsigned last) {
    batch_count = (last - first) / BATCH + 1;
    batches = calloc(batch_count, sizeof *batches);
    cr_assert_not_null(batches);
    for (unsigned seed = first; seed <= last; seed++) {
        batch *b = &batches[(seed - first) / BATCH];
        b->kernels[b->count++] = generate_faulty_kernel(seed);
    }
    for (size_t i = 0; i < batch_count; i++)
        batches[i].ptx = write_faulty_module(batches[i].kernels, batches[i].count);

    pthread_t threads[LOADERS];
    for (size_t i = 0; i < LOADERS; i++)
        cr_assert_eq(pthread_create(&threads[i], NULL, load_batches, NULL), 0);
    for (size_t i = 0; i < LOADERS; i++)
        cr_assert_eq(pthread_join(threads[i], NULL), 0);
    for (size_t i = 0; i < batch_count; i++)
        cr_assert(!*batches[i].failure, "the module that starts with seed %u: %s",
                  batches[i].kernels->seed, batches[i].failure);
}

static void close_batches(void) {
    for (size_t i = 0; i < batch_count; i++) {
        free(batches[i].ptx);
        for (int build = 0; build < BUILDS; build++)
            (void)cw_module_release(batches[i].modules[build]);
    }
    free(batches);
    close_scene();
}

/* ---- Launching. A batch is queued whole, since waiting is slow on a shared GPU. ---- */

static trial plan_trial(const batch *b, size_t index) {
    uint64_t state = 0x9e3779b97f4a7c15U * (b->kernels[index].seed + 1);
    trial t = {.count = 1 + random_from(&state, MAX_KERNELS)};
    t.faulty = random_from(&state, t.count);
    for (unsigned i = 0; i < t.count; i++) {
        t.kernels[i] = &b->kernels[i == t.faulty ? index : random_from(&state, b->count)];
        t.sources[i] = random_from(&state, i + 1);
    }
    return t;
}

static cw_value slot_for(const faulty_kernel *k, unsigned slot) {
    return cw_slice(cw_buf(memory), (size_t)slot * SLOT_STRIDE + SLOT_START,
                    (size_t)4 * k->threads);
}

/* The first node resets the memory, and the last copies it to the input `snapshot`. */
static cw_exec *build_exec(const trial *t, cw_module *module) {
    cw_graph *own;
    OK(cw_graph_create(ctx, NULL, &own));
    const cw_value trigger = new_input(own, "trigger", cw_i64(0));
    const cw_value snapshot = new_input(own, "snapshot", cw_unset());
    OK(ADD_TO(own, copy, .to = cw_buf(memory), .from = cw_buf(first_contents)));
    for (unsigned i = 0; i < t->count; i++) {
        const faulty_kernel *k = t->kernels[i];
        OK(ADD_TO(own, kernel, .module = module, .kernel = k->name,
                  .grid = {k->grid[0], k->grid[1], k->grid[2]},
                  .block = {k->block[0], k->block[1], k->block[2]}, .shared_bytes = k->shared_bytes,
                  CW_ARGS(slot_for(k, i + 1), cw_in(slot_for(k, t->sources[i])),
                          i == t->faulty ? trigger : cw_i64(0))));
    }
    OK(ADD_TO(own, copy, .to = snapshot, .from = cw_buf(memory)));
    cw_exec *exec;
    OK(cw_graph_instantiate(own, NULL, &exec));
    OK(cw_graph_release(own));
    return exec;
}

static void set_input(cw_exec *exec, const char *name, cw_value value) {
    cw_value input;
    OK(cw_graph_find_input(cw_exec_graph(exec), name, &input));
    OK(cw_exec_set(exec, input, value));
}

static size_t snapshot_start(size_t index, int run) {
    return (index * RUNS + (size_t)run) * MEMORY_BYTES;
}

static cw_exec *exec_for(const trial *t, int run) {
    return t->execs[run == REFERENCE ? PLAIN : CONTAINED];
}

static trial start_trial(const batch *b, size_t index) {
    trial t = plan_trial(b, index);
    for (int build = 0; build < BUILDS; build++)
        t.execs[build] = build_exec(&t, b->modules[build]);
    for (int run = 0; run < RUNS; run++) {
        cw_exec *exec = exec_for(&t, run);
        set_input(exec, "trigger", cw_i64(run == FAULTY ? b->kernels[index].trigger : 0));
        set_input(exec, "snapshot",
                  cw_slice(cw_buf(snapshots), snapshot_start(index, run), MEMORY_BYTES));
        OK(cw_exec_launch(exec, NULL, &t.tickets[run]));
    }
    return t;
}

/* ---- Judging. Each function describes what is wrong, if anything. ---- */

static void check_report(FILE *out, const trial *t, const cw_module *module) {
    const faulty_kernel *k = t->kernels[t->faulty];
    char message[1024];
    (void)snprintf(message, sizeof message, "%s", cw_last_error());
    cw_fault_info got = {.struct_size = sizeof got};
    OK(cw_last_fault(&got));
    if (got.module == module && got.node == t->faulty + 2 && got.kind == k->kind &&
        memcmp(got.block, k->culprit_block, sizeof got.block) == 0 &&
        memcmp(got.thread, k->culprit_thread, sizeof got.thread) == 0 &&
        (!k->has_offset || got.offset == k->offset) && strstr(message, k->name))
        return;
    (void)fprintf(out, "It reports kind %d and offset %" PRId64 " in node %u: %s\n", got.kind,
                  got.offset, got.node, message);
}

static void check_statuses(FILE *out, const trial *t, const cw_module *module) {
    for (int run = 0; run < RUNS; run++) {
        const cw_status status = cw_exec_wait(exec_for(t, run), t->tickets[run]);
        cr_assert_neq(status, CW_E_FAULT, "CUDA was lost at seed %u or within the %d after it: %s",
                      t->kernels[t->faulty]->seed, BATCH - 1, cw_last_error());
        if (status != (run == FAULTY ? CW_E_CONTAINED_FAULT : CW_OK))
            (void)fprintf(out, "Run %d gave %s: %s\n", run, cw_status_name(status),
                          status == CW_OK ? "" : cw_last_error());
        else if (run == FAULTY)
            check_report(out, t, module);
    }
}

/* Only what the faulty kernel writes, and what is computed from that, may differ after its fault.
 */
static void check_memory(FILE *out, const trial *t, size_t index) {
    uint32_t undefined_bytes[MAX_KERNELS + 1] = {0};
    for (unsigned i = t->faulty; i < t->count; i++)
        if (i == t->faulty || undefined_bytes[t->sources[i]])
            undefined_bytes[i + 1] = 4 * t->kernels[i]->threads;

    const char *all = cw_buffer_data(snapshots);
    const char *wanted = all + snapshot_start(index, REFERENCE);
    if (memcmp(wanted, cw_buffer_data(first_contents), MEMORY_BYTES) == 0)
        (void)fprintf(out, "The kernels changed nothing.\n");
    for (int run = FAULTY; run < RUNS; run++) {
        const char *got = all + snapshot_start(index, run);
        for (int at = 0; at < MEMORY_BYTES; at += 4) {
            const int slot = at / SLOT_STRIDE;
            const int offset = at % SLOT_STRIDE - SLOT_START;
            if (memcmp(got + at, wanted + at, 4) == 0 ||
                (run == FAULTY && (uint32_t)offset < undefined_bytes[slot]))
                continue;
            (void)fprintf(out, "After run %d, slot %d differs at offset %d.\n", run, slot, offset);
            break;
        }
    }
}

static void print_trial(const trial *t, const char *findings) {
    const faulty_kernel *k = t->kernels[t->faulty];
    char *ptx = failures < MAX_REPORTS ? write_faulty_kernel(k) : NULL;
    (void)fprintf(
        stderr,
        "Seed %u is node %u, and writes slot %u. It should give kind %d and offset %" PRId64
        "%s in block (%u, %u, %u), thread (%u, %u, %u). It has mistake %d, memory %d, "
        "access %d, %u passes and %s.\n%s%s\n",
        k->seed, t->faulty + 2, t->faulty + 1, k->kind, k->offset,
        k->has_offset ? "" : " or any other", k->culprit_block[0], k->culprit_block[1],
        k->culprit_block[2], k->culprit_thread[0], k->culprit_thread[1], k->culprit_thread[2],
        k->mistake, k->memory, k->access, k->passes,
        k->is_in_function ? "a call"
        : k->is_generic   ? "a generic address"
                          : "a state space",
        findings, ptx ? ptx : "");
    free(ptx);
}

static void finish_trial(const batch *b, size_t index, const trial *t) {
    char *findings;
    size_t size;
    FILE *out = open_memstream(&findings, &size);
    cr_assert_not_null(out);
    check_statuses(out, t, b->modules[CONTAINED]);
    check_memory(out, t, index);
    cr_assert_eq(fclose(out), 0);
    if (size && failures < 10 * MAX_REPORTS)
        print_trial(t, findings);
    failures += size > 0;
    free(findings);
    for (int build = 0; build < BUILDS; build++)
        OK(cw_exec_release(t->execs[build]));
}

static void open_memory(void) {
    first_contents = new_buffer(MEMORY_BYTES, CW_BUFFER_HOST);
    memory = new_buffer(MEMORY_BYTES, 0);
    snapshots = new_buffer((size_t)BATCH * RUNS * MEMORY_BYTES, CW_BUFFER_HOST);
    uint32_t *words = cw_buffer_data(first_contents);
    for (size_t i = 0; i < MEMORY_BYTES / 4; i++)
        words[i] = random_below(1U << 31);
}

Test(contained_random, every_fault_is_reported_and_harms_nothing, .init = open_gpu_scene,
     .fini = close_batches) {
    unsigned first, last;
    choose_seeds(SEEDS, &first, &last);
    open_batches(first, last);
    open_memory();

    cw_buffer *counts = new_buffer(sizeof(int[HEALTHY_WORDS]), 0);
    OK(ADD(kernel, .module = mod, .kernel = "add", .threads = {cw_u32(HEALTHY_WORDS)},
           .block = {256},
           CW_ARGS(cw_buf(counts), cw_buf(counts), cw_i32(1), cw_u32(HEALTHY_WORDS))));
    cw_exec *healthy = instantiate(graph);
    cw_stream *other_stream = new_stream();

    for (const batch *b = batches; b < batches + batch_count; b++) {
        trial trials[BATCH];
        const size_t count = b->count;
        for (size_t i = 0; i < count; i++) {
            trials[i] = start_trial(b, i);
            OK(cw_exec_launch(healthy, other_stream, NULL));
        }
        for (size_t i = 0; i < count; i++)
            finish_trial(b, i, &trials[i]);
        OK(cw_exec_wait(healthy, 0));
    }

    const unsigned seeds = last - first + 1;
    static unsigned got[HEALTHY_WORDS];
    OK(cw_buffer_read(counts, 0, got, sizeof got));
    for (size_t i = 0; i < HEALTHY_WORDS; i++)
        cr_assert_eq(got[i], seeds, "the healthy exec counted %u at %zu", got[i], i);
    cr_assert_eq(failures, 0, "%u of %u seeds failed", failures, seeds);
    (void)fprintf(stderr, "All %u faults were reported rightly.\n", seeds);
}
