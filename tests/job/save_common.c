#include "save_common.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

void make_save_folders(void) {
    cr_assert(mkdir("first", S_IRWXU) == 0 && mkdir("second", S_IRWXU) == 0);
}

void open_planned_saves(void) {
    open_planned_jobs();
    make_save_folders();
}

void open_fake_saves(void) {
    open_fake_jobs();
    make_save_folders();
}

const char *saved_text(void) {
    static char text[1 << 18];
    size_t size;
    char *whole = read_file(FIRST, &size);
    cr_assert_lt(size, sizeof text);
    const char *folder = built("modules/");
    char *end = text;
    for (const char *at = whole; *at;) {
        if (strncmp(at, folder, strlen(folder)) == 0)
            at += strlen(folder);
        if (strncmp(at, ".npy", strlen(".npy")) == 0)
            end -= strlen("-01234567");
        *end++ = (char)(*at == '"' ? '`' : *at);
        at++;
    }
    *end = '\0';
    free(whole);
    return text;
}

void load_again(const cw_job_desc *desc) {
    OK(cw_job_release(job));
    cr_assert_eq(chdir("second"), 0);
    OK(cw_job_load_file(ctx, "../" FIRST, desc, &job));
    cr_assert_eq(chdir(".."), 0);
    OK(cw_graph_save(cw_job_graph(job), SECOND));
    expect_same_text(FIRST, SECOND);
}

const char *round_trip(void) {
    OK(cw_graph_save(graph, FIRST));
    load_again(NULL);
    expect_same_edges(graph, cw_job_graph(job));
    return saved_text();
}

cw_buffer *new_named(const char *name, size_t size, uint32_t flags) {
    cw_buffer *buffer;
    OK(cw_buffer_create(ctx, CW_DESC(buffer, .name = name, .size = size, .flags = flags), &buffer));
    OK(ADD_TO(new_graph(), fill, .to = cw_buf(buffer))); /* which keeps it */
    OK(cw_buffer_release(buffer));
    return buffer;
}

cw_graph *filling(cw_value memory) {
    cw_graph *body = new_graph();
    OK(ADD_TO(body, fill, .to = memory));
    return body;
}

void expect_same_text(const char *path, const char *other) {
    size_t size;
    char *texts[] = {read_file(path, &size), read_file(other, &size)};
    SAME_TEXT(texts[1], texts[0]);
    free(texts[0]);
    free(texts[1]);
}

void expect_same_edges(const cw_graph *of, const cw_graph *other) {
    enum { MOST_EDGES = 4096 };
    static cw_node from[2][MOST_EDGES];
    static cw_node to[2][MOST_EDGES];
    size_t counts[2] = {MOST_EDGES, MOST_EDGES};
    cw_graph_info infos[2];
    for (int i = 0; i < 2; i++) {
        infos[i].struct_size = sizeof *infos;
        OK(cw_graph_get_info(i ? other : of, &infos[i]));
        OK(cw_graph_get_edges(i ? other : of, from[i], to[i], &counts[i]));
    }
    cr_assert(infos[0].node_count == infos[1].node_count &&
              infos[0].input_count == infos[1].input_count);
    for (cw_node id = 1; id <= infos->node_count; id++) {
        cw_node_info nodes[] = {{.struct_size = sizeof *nodes}, {.struct_size = sizeof *nodes}};
        OK(cw_graph_get_node(of, id, &nodes[0]));
        OK(cw_graph_get_node(other, id, &nodes[1]));
        cr_assert(nodes[0].kind == nodes[1].kind && nodes[0].parent == nodes[1].parent &&
                      nodes[0].body == nodes[1].body,
                  "node %u differs", id);
    }
    cr_assert(counts[0] == counts[1] && !memcmp(from[0], from[1], counts[0] * sizeof(cw_node)) &&
                  !memcmp(to[0], to[1], counts[0] * sizeof(cw_node)),
              "the edges differ, %zu and %zu, of:\n%s", counts[0], counts[1],
              read_file(FIRST, &(size_t){0}));
}

void model_use_plain_pointers(model *m) {
    for (unsigned p = 0; p < m->part_count; p++)
        for (unsigned i = 0; i < m->parts[p].node_count; i++)
            for (field side = TO; side <= FROM; side++)
                if (m->parts[p].nodes[i].routes[side] < IN_SPAN)
                    m->parts[p].nodes[i].routes[side] = IN_POINTER;
}

/* ---- Random graphs on a device ---- */

typedef uint32_t pool_words[POOLS][WORDS];

static model m;
static model_script script;
static model_graph g;

static bool is_compared(unsigned p) {
    return p < FIRST_LOCAL || m.parts->buffers & BIT(p);
}

static void fill_memory(const model_state *state) {
    const size_t size = sizeof *state->words;
    OK(cw_buffer_write(g.buffer, 0, state->words[BUFFER], size));
    OK(cw_buffer_write(g.pinned, 0, state->words[PINNED], size));
    for (unsigned p = G0; p < PAGEABLE; p++)
        OK(cw_symbol_write(g.symbols[p - G0], state->words[p], size));
    memcpy(g.pageable, state->words[PAGEABLE], size);
}

/* The graph's last nodes gather all its memory in `results`. */
static cw_exec *make_exec(cw_buffer *results, const operand *values) {
    OK(model_graph_build(&g, &m));
    for (unsigned p = 0; p < POOLS; p++)
        if (is_compared(p))
            OK(ADD_TO(g.parts->graph, copy, .from = g.parts->memory[p],
                      .to = cw_slice(cw_buf(results), p * sizeof g.pageable, sizeof g.pageable)));
    cw_exec *exec;
    OK(cw_graph_instantiate(g.parts->graph, NULL, &exec));
    for (unsigned i = 0; i < m.parts->input_count; i++)
        OK(cw_exec_set(exec, g.parts->inputs[i], model_graph_value(g.parts, values[i])));
    return exec;
}

static void load_with_callbacks(const model_program *program) {
    cw_job *described;
    cw_job_info info = {.struct_size = sizeof info};
    OK(cw_job_load_file(ctx, FIRST, CW_DESC(job, .flags = CW_JOB_DESCRIBE_ONLY), &described));
    OK(cw_job_get_info(described, &info));
    const size_t hosts = info.host_function_count;
    const size_t count = hosts + info.capture_function_count;
    cr_assert_leq(count, program->count);
    cw_provided_desc functions[MOST_NODES];
    const cw_provided_desc *provided[MOST_NODES];
    for (size_t i = 0; i < count; i++) {
        functions[i] =
            i < hosts ? *CW_DESC(provided, .name = info.host_functions[i], .host = model_graph_stir)
                      : *CW_DESC(provided, .name = info.capture_functions[i - hosts],
                                 .capture = model_graph_queue_fill);
        provided[i] = &functions[i];
    }
    OK(cw_job_load_file(ctx, FIRST, CW_DESC(job, .provided = provided, .provided_count = count),
                        &job));
    OK(cw_job_release(described));
}

static void run_and_release(cw_exec *exec, cw_buffer *results, pool_words out) {
    run(exec);
    OK(cw_buffer_read(results, 0, out, sizeof(pool_words)));
    OK(cw_exec_release(exec));
    OK(cw_buffer_release(results));
}

/* Whether the launch ends. `*before` gets small numbers, which suit conditions. */
static bool choose_launch(model_program *program, model_state *before, model_state *after) {
    model_write_script(&m, &script, &(model_tally){0});
    if (!script.count)
        return false;
    model_expand(m.parts, script.launches[script.count - 1].values, program);
    *before = (model_state){0};
    for (unsigned p = 0; p < FIRST_LOCAL; p++)
        for (unsigned i = 0; i < WORDS; i++)
            before->words[p][i] = model_random(&m, 3);
    *after = *before;
    model_run(program, (model_manner){0}, after);
    return !after->endless;
}

bool compare_saved_exec(unsigned seed, bool kernels_run) {
    static model_program program;
    static model_state before;
    static model_state after;
    model_generate(&m, seed);
    model_use_plain_pointers(&m);
    if (!choose_launch(&program, &before, &after))
        return false;
    for (unsigned i = 0; !kernels_run && i < program.count; i++)
        if (program.steps[i].node->kind == CW_NODE_CAPTURE)
            return false;

    model_graph_open(&g, ctx, 0, false);
    fill_memory(&before);
    cw_buffer *results[2];
    OK(cw_buffer_create(ctx, CW_DESC(buffer, .name = "results", .size = sizeof(pool_words)),
                        results));
    cw_exec *execs[2] = {make_exec(*results, script.launches[script.count - 1].values)};
    OK(cw_exec_save(*execs, FIRST));
    load_with_callbacks(&program);
    OK(cw_job_find_buffer(job, "results", &results[1]));
    OK(cw_graph_instantiate(cw_job_graph(job), NULL, &execs[1]));
    OK(cw_exec_save(execs[1], SECOND));
    expect_same_text(FIRST, SECOND);

    pool_words got[2];
    for (int i = 0; i < 2; i++)
        run_and_release(execs[i], results[i], got[i]);
    for (unsigned p = 0; p < POOLS; p++)
        for (unsigned i = 0; is_compared(p) && i < WORDS; i++)
            cr_assert(got[1][p][i] == got[0][p][i] &&
                          (!kernels_run || got[1][p][i] == after.words[p][i]),
                      "seed %u: %s[%u] is %u when loaded, %u as saved and %u when interpreted\n%s",
                      seed, model_pool_name(p), i, got[1][p][i], got[0][p][i], after.words[p][i],
                      model_print(&program));
    OK(cw_job_release(job));
    job = NULL;
    model_graph_close(&g);
    return true;
}
