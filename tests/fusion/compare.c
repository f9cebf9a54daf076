/* Both execs of a chain run on the same memory, one after the other. Copies that are queued around
 * each launch provide its data and keep its results, since waiting is slow on a shared GPU. */
#include "compare.h"
#include "../support/random.h"
#include "../support/scene.h"
#include "base/map.h"
#include "base/vec.h"

#include <limits.h>
#include <stdlib.h>

enum { UNFUSED, FUSED, SIDES };

enum {
    MEMORY_BYTES = BUFFERS * BUFFER_BYTES,
    HISTORY_BYTES = 4 * MAX_COUNT,
    SNAPSHOT_BYTES = MEMORY_BYTES + MODULES * HISTORY_BYTES,
    DATA_BYTES = 2 * MEMORY_BYTES /* of floats, and as many of doubles */
};

static loaded_pool loaded;
static uint32_t module_flags;
static chain current;
static cw_buffer *data, *snapshots;

/* The first copies `source` to the buffers, and resets the variables if `resets` is set. The second
 * copies the buffers and each module's `history` to `target`. */
static cw_exec *provide, *keep;
static cw_value source, resets, target;

typedef struct side {
    cw_exec *exec;
    cw_schedule *schedules[LAUNCHES];
    uint64_t constants[MAX_OPERATIONS]; /* after the last launch, for each constant node */
} side;

/* Most values are ordinary, so that a change in rounding shows. No double is infinite or a NaN. */
static void write_data(unsigned pool_number) {
    static const uint32_t floats[] = {0,          0x80000000, 1,          0x807fffff, 0x00400123,
                                      0x00800001, 0x1f923457, 0x3f800000, 0x7e923457, 0x7f7fffff,
                                      0x7f800000, 0xff800000, 0x7fc12345};
    static const double doubles[] = {0, -0.0, 5e-324, -1.5e-310, 2.3e-308, 1};
    uint64_t state = pool_number + 1;
    char *bytes = cw_buffer_data(data);
    for (size_t at = 0; at < DATA_BYTES; at += 4) {
        const double value = (random_from(&state, 1U << 30) - 536870912.0) / 268435399;
        const bool is_special = random_from(&state, 16) == 0;
        const float narrow = (float)value;
        const size_t choice = random_from(&state, CW_COUNT_OF(floats) * CW_COUNT_OF(doubles));
        memcpy(bytes + at,
               is_special ? (const void *)&floats[choice % CW_COUNT_OF(floats)] : &narrow, 4);
        if (at % 8 == 0)
            memcpy(bytes + DATA_BYTES + at,
                   is_special ? &doubles[choice % CW_COUNT_OF(doubles)] : &value, 8);
    }
}

static void add_variable_copies(cw_graph *before, cw_graph *after, unsigned index) {
    static const float table[8] = {0.1F, -0.7F, 1.3F, 2, 0.33F, -1, 0.9F, 1e-39F};
    const cw_binding initial[] = {{"gain", cw_f32(0.7F)},
                                  {"salt", cw_u32(index + 3)},
                                  {"table", cw_bytes(table, sizeof table)},
                                  {"weight", cw_f64(0.3)},
                                  {"bias", cw_f32(-0.2F)}};
    cw_module *module = loaded.modules[index];
    for (size_t i = 0; i < CW_COUNT_OF(initial); i++)
        OK(ADD_TO(before, constant, .enabled = resets, .module = module, .symbol = initial[i].name,
                  .value = initial[i].value));
    cw_symbol *history;
    OK(cw_module_find_symbol(module, "history", &history));
    OK(ADD_TO(before, copy, .enabled = resets, .to = cw_var(history),
              .from = cw_slice(cw_buf(data), 0, HISTORY_BYTES)));
    OK(ADD_TO(after, copy, .from = cw_var(history),
              .to = cw_slice(target, MEMORY_BYTES + (size_t)index * HISTORY_BYTES, HISTORY_BYTES)));
    OK(cw_symbol_release(history));
}

static void open_pool(unsigned pool_number) {
    if (!data) {
        data = new_buffer((size_t)2 * DATA_BYTES, CW_BUFFER_HOST);
        snapshots = new_buffer((size_t)SIDES * LAUNCHES * SNAPSHOT_BYTES, CW_BUFFER_HOST);
    }
    load_pool(ctx, pool_number, module_flags, &loaded);
    write_data(pool_number);

    cw_graph *before, *after;
    OK(cw_graph_create(ctx, NULL, &before));
    OK(cw_graph_create(ctx, NULL, &after));
    source = new_input(before, "source", cw_unset());
    resets = new_input(before, "resets", cw_u8(1));
    target = new_input(after, "target", cw_unset());
    for (size_t i = 0; i < BUFFERS; i++) {
        const cw_value buffer = cw_buf(loaded.buffers[i]);
        OK(ADD_TO(before, copy, .to = buffer,
                  .from = cw_slice(source, i * BUFFER_BYTES, BUFFER_BYTES)));
        OK(ADD_TO(after, copy, .to = cw_slice(target, i * BUFFER_BYTES, BUFFER_BYTES),
                  .from = buffer));
    }
    for (unsigned i = 0; i < MODULES; i++)
        add_variable_copies(before, after, i);
    OK(cw_graph_instantiate(before, NULL, &provide));
    OK(cw_graph_instantiate(after, NULL, &keep));
    OK(cw_graph_release(before));
    OK(cw_graph_release(after));
}

static void close_pool(void) {
    (void)cw_exec_release(provide);
    (void)cw_exec_release(keep);
    provide = keep = NULL;
    unload_pool(&loaded);
}

void close_comparisons(void) {
    close_pool();
    close_scene();
}

void set_module_flags(uint32_t flags) {
    close_pool();
    module_flags = flags;
}

const chain *prepare_chain(unsigned seed) {
    if (!loaded.context || loaded.pool.number != seed / SEEDS_PER_POOL) {
        close_pool();
        open_pool(seed / SEEDS_PER_POOL);
    }
    generate_chain(&loaded.pool, seed, &current);
    return &current;
}

static size_t snapshot_offset(int which, int launch) {
    return (size_t)(which * LAUNCHES + launch) * SNAPSHOT_BYTES;
}

static cw_status launch_once(const chain_graph *built_graph, int which, int launch, side *out) {
    const size_t start = (size_t)(current.seed * LAUNCHES + (unsigned)launch) * 1096 % MEMORY_BYTES;
    OK(cw_exec_set(provide, resets, cw_u8(launch == 0)));
    OK(cw_exec_set(
        provide, source,
        cw_slice(cw_buf(data), start + (current.type == F64 ? DATA_BYTES : 0), MEMORY_BYTES)));
    OK(cw_exec_set(keep, target,
                   cw_slice(cw_buf(snapshots), snapshot_offset(which, launch), SNAPSHOT_BYTES)));
    set_launch_values(&loaded, &current, built_graph, &current.launches[launch], out->exec);
    cw_status status = CW_OK;
    if (which == FUSED)
        status = cw_exec_get_schedule(out->exec, &out->schedules[launch]);
    cw_exec *const execs[] = {provide, out->exec, keep};
    for (size_t i = 0; i < CW_COUNT_OF(execs) && status == CW_OK; i++)
        status = cw_exec_launch(execs[i], NULL, NULL);
    return status;
}

static cw_status read_constant(const operation *op, uint64_t *out) {
    cw_symbol *symbol;
    OK(cw_module_find_symbol(loaded.modules[op->module], op->variable->name, &symbol));
    const cw_status status =
        cw_symbol_read_at(symbol, op->variable->offset, out, op->variable->input == WEIGHT ? 8 : 4);
    (void)cw_symbol_release(symbol);
    return status;
}

static cw_status run_side(const chain_graph *built_graph, int which, side *out) {
    cw_status status = cw_graph_instantiate(
        built_graph->graph, CW_DESC(exec, .flags = which == FUSED ? CW_EXEC_FUSE : 0), &out->exec);
    for (int launch = 0; launch < LAUNCHES && status == CW_OK; launch++)
        status = launch_once(built_graph, which, launch, out);
    for (size_t i = 0; i < current.count && status == CW_OK; i++)
        if (current.operations[i].kind == CONSTANT)
            status = read_constant(&current.operations[i], &out->constants[i]);
    return status == CW_OK ? cw_context_wait(ctx) : status;
}

static const uint32_t *snapshot_of(int which, int launch) {
    return (const uint32_t *)cw_buffer_data(snapshots) + snapshot_offset(which, launch) / 4;
}

/* Gives LAUNCHES if none differs. */
static int first_different_launch(void) {
    int launch = 0;
    while (launch < LAUNCHES &&
           memcmp(snapshot_of(UNFUSED, launch), snapshot_of(FUSED, launch), SNAPSHOT_BYTES) == 0)
        launch++;
    return launch;
}

static void print_differences(FILE *out, const side *sides) {
    for (size_t i = 0; i < current.count; i++)
        if (sides[UNFUSED].constants[i] != sides[FUSED].constants[i])
            (void)fprintf(out, "The variable %s ends as %#llx unfused, and %#llx fused.\n",
                          current.operations[i].variable->name,
                          (unsigned long long)sides[UNFUSED].constants[i],
                          (unsigned long long)sides[FUSED].constants[i]);
    const int launch = first_different_launch();
    if (launch == LAUNCHES)
        return;
    const uint32_t *wanted = snapshot_of(UNFUSED, launch);
    const uint32_t *got = snapshot_of(FUSED, launch);
    size_t count = 0;
    for (size_t at = 0; at < SNAPSHOT_BYTES; at += 4)
        if (wanted[at / 4] != got[at / 4] && count++ < 8)
            (void)fprintf(out, "  region %zu, byte %zu: %08x unfused, %08x fused\n",
                          at / REGION_BYTES, at % REGION_BYTES, wanted[at / 4], got[at / 4]);
    (void)fprintf(out, "%zu words differ after launch %d. Region %d is the modules' history.\n",
                  count, launch, REGIONS);
}

static void save_file(const char *name, const char *text) {
    const char *folder = getenv("OUT");
    if (!folder)
        return;
    char path[PATH_MAX];
    (void)snprintf(path, sizeof path, "%s/%s", folder, name);
    FILE *file = fopen(path, "w");
    cr_assert(file && fputs(text, file) >= 0 && fclose(file) == 0, "cannot write %s", path);
}

/* Gives false past the last step. */
static bool get_step(const cw_schedule *schedule, size_t index, cw_step_info *step) {
    cw_schedule_info info = {.struct_size = sizeof info};
    OK(cw_schedule_get_info(schedule, &info));
    if (index == info.step_count)
        return false;
    *step = (cw_step_info){.struct_size = sizeof *step};
    OK(cw_schedule_get_step(schedule, index, step));
    return true;
}

static bool runs_fused_kernel(const cw_schedule *schedule) {
    cw_step_info step;
    for (size_t i = 0; schedule && get_step(schedule, i, &step); i++)
        if (step.ptx && step.enabled)
            return true;
    return false;
}

static void print_fused_steps(FILE *out, const cw_schedule *schedule, int launch) {
    cw_step_info step;
    for (size_t i = 0; schedule && get_step(schedule, i, &step); i++) {
        if (!step.ptx)
            continue;
        char name[64];
        (void)snprintf(name, sizeof name, "seed%u_launch%d_step%zu.ptx", current.seed, launch, i);
        save_file(name, step.ptx);
        (void)fprintf(out, "%s: %.200s, grid %ux%u, block %ux%u%s. %s\n", name, step.name,
                      step.grid[0], step.grid[1], step.block[0], step.block[1],
                      step.enabled ? "" : ", disabled", step.explanation);
    }
}

/* It is printed in one piece, because other tests run at the same time. */
static void report(const side *sides, const char *failure) {
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    cr_assert_not_null(out);
    print_chain(out, &current);
    if (failure)
        (void)fprintf(out, "%s\n", failure);
    else
        print_differences(out, sides);
    const int different = failure ? LAUNCHES : first_different_launch();
    for (int launch = 0; launch < LAUNCHES && launch <= different; launch++)
        print_fused_steps(out, sides[FUSED].schedules[launch], launch);
    cr_assert_eq(fclose(out), 0);
    (void)fprintf(stderr, "%s\n", text);

    char name[64];
    (void)snprintf(name, sizeof name, "seed%u.txt", current.seed);
    save_file(name, text);
    free(text);
    for (unsigned i = 0; i < MODULES; i++) {
        (void)snprintf(name, sizeof name, "pool%u_module%u.ptx", loaded.pool.number, i);
        save_file(name, loaded.ptx[i]);
    }
}

comparison compare_chain(bool reports) {
    const chain_graph built_graph = build_graph(&loaded, &current);
    side sides[SIDES] = {0};
    char failure[2048];
    cw_status status = CW_OK;
    for (int which = 0; which < SIDES && status == CW_OK; which++) {
        status = run_side(&built_graph, which, &sides[which]);
        (void)snprintf(failure, sizeof failure, "The %s exec gave %s: %s",
                       which == FUSED ? "fused" : "unfused", cw_status_name(status),
                       cw_last_error());
    }

    comparison result = {.failed = status != CW_OK};
    result.differs = !result.failed && (first_different_launch() < LAUNCHES ||
                                        memcmp(sides[UNFUSED].constants, sides[FUSED].constants,
                                               sizeof sides->constants) != 0);
    if (status == CW_E_FAULT || (reports && (result.differs || result.failed)))
        report(sides, result.failed ? failure : NULL);
    cr_assert_neq(status, CW_E_FAULT, "seed %u crashed", current.seed);

    for (int launch = 0; launch < LAUNCHES; launch++) {
        result.fused_launches += runs_fused_kernel(sides[FUSED].schedules[launch]);
        OK(cw_schedule_release(sides[FUSED].schedules[launch]));
    }
    OK(cw_exec_release(sides[UNFUSED].exec));
    OK(cw_exec_release(sides[FUSED].exec));
    OK(cw_graph_release(built_graph.graph));
    return result;
}

uint64_t hash_chain(void) {
    const chain_graph built_graph = build_graph(&loaded, &current);
    side unfused = {0};
    cw_status status = run_side(&built_graph, UNFUSED, &unfused);
    if (status == CW_OK)
        status = cw_exec_wait(unfused.exec, 0);
    cr_assert_neq(status, CW_E_FAULT, "seed %u crashed", current.seed);
    cr_expect_eq(status, CW_OK, "seed %u: %s", current.seed, cw_last_error());
    if (status != CW_OK)
        print_chain(stderr, &current);
    OK(cw_exec_release(unfused.exec));
    OK(cw_graph_release(built_graph.graph));
    return cw_hash(snapshot_of(UNFUSED, 0), (size_t)LAUNCHES * SNAPSHOT_BYTES);
}
