/* The plan command: a job's nodes, edges and steps, and writing a one-liner out as a job file. */
#include "job.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct plan {
    const cw_graph *graph;
    size_t node_count;
    cw_node *from, *to;
    size_t edge_count;
    cw_schedule *schedule;
    size_t step_count;
} plan;

static cw_node_info node_info(const plan *p, size_t node) {
    cw_node_info info = {.struct_size = sizeof info};
    cw_cli_must(cw_graph_get_node(p->graph, (cw_node)node, &info));
    return info;
}

static cw_step_info step_info(const plan *p, size_t step) {
    cw_step_info info = {.struct_size = sizeof info};
    cw_cli_must(cw_schedule_get_step(p->schedule, step, &info));
    return info;
}

static cw_status make_plan(plan *p, const cw_exec_desc *desc) {
    cw_graph_info graph = {.struct_size = sizeof graph};
    cw_schedule_info schedule = {.struct_size = sizeof schedule};
    CW_CLI_TRY(cw_graph_get_info(p->graph, &graph));
    CW_CLI_TRY(cw_graph_get_schedule(p->graph, desc, &p->schedule));
    CW_CLI_TRY(cw_schedule_get_info(p->schedule, &schedule));
    CW_CLI_TRY(cw_graph_get_edges(p->graph, NULL, NULL, &p->edge_count));
    p->node_count = graph.node_count;
    p->step_count = schedule.step_count;
    p->from = cw_cli_alloc(p->edge_count, sizeof *p->from);
    p->to = cw_cli_alloc(p->edge_count, sizeof *p->to);
    return cw_graph_get_edges(p->graph, p->from, p->to, &p->edge_count);
}

/* ---- JSON: a key that has been released keeps its name and its meaning ----------------------- */

static json_t *json_nodes(const cw_node *nodes, size_t count) {
    json_t *list = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(list, json_integer(nodes[i]));
    return list;
}

static json_t *json_steps(const size_t *steps, size_t count) {
    json_t *list = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(list, json_integer((json_int_t)steps[i]));
    return list;
}

static json_t *json_node_or_null(cw_node node) {
    return node ? json_integer(node) : json_null();
}

static json_t *json_dimensions(const uint32_t *size) {
    return json_pack("[III]", (json_int_t)size[0], (json_int_t)size[1], (json_int_t)size[2]);
}

/* The driver is given a fused kernel as it is given any other. */
static json_t *json_step(cw_step_info step) {
    return json_pack(
        "{ss so so so sb sb so so so so}", "kind", step.ptx ? "kernel" : step.kind_name, "nodes",
        json_nodes(step.nodes, step.node_count), "name", cw_cli_json_text(step.name), "after",
        json_steps(step.after, step.after_count), "fused", step.ptx != NULL, "enabled",
        (int)step.enabled, "conditional", json_node_or_null(step.conditional), "grid",
        step.block[0] ? json_dimensions(step.grid) : json_null(), "block",
        step.block[0] ? json_dimensions(step.block) : json_null(), "explanation",
        cw_cli_json_text(step.explanation));
}

static void print_json(const cw_cli_job *job, const plan *p) {
    json_t *nodes = json_array();
    json_t *edges = json_array();
    json_t *steps = json_array();
    for (size_t id = 1; id <= p->node_count; id++) {
        const cw_node_info node = node_info(p, id);
        json_array_append_new(nodes, json_pack("{sI ss so so si}", "id", (json_int_t)id, "kind",
                                               node.kind_name, "name", cw_cli_json_text(node.name),
                                               "parent", json_node_or_null(node.parent), "body",
                                               (int)node.body));
    }
    for (size_t i = 0; i < p->edge_count; i++)
        json_array_append_new(edges, json_nodes((const cw_node[]){p->from[i], p->to[i]}, 2));
    for (size_t i = 0; i < p->step_count; i++)
        json_array_append_new(steps, json_step(step_info(p, i)));
    cw_cli_print_json(json_pack("{si so so so}", "sm", (int)job->device.sm, "nodes", nodes, "edges",
                                edges, "steps", steps));
}

/* ---- Tables ---------------------------------------------------------------------------------- */

/* Takes a list of numbers, and gives text such as "1-4,7". */
static json_t *as_ranges(json_t *numbers) {
    enum { ROOM_FOR_EACH = sizeof ",18446744073709551615" };
    const size_t count = json_array_size(numbers);
    char *text = cw_cli_alloc(count + 1, ROOM_FOR_EACH);
    char *end = text;
    for (size_t i = 0, run; i < count; i += run) {
        const json_int_t first = json_integer_value(json_array_get(numbers, i));
        for (run = 1; i + run < count && json_integer_value(json_array_get(numbers, i + run)) ==
                                             first + (json_int_t)run;)
            run++;
        end += sprintf(end, "%s%lld", i ? "," : "", first);
        if (run > 1)
            end += sprintf(end, "%s%lld", run > 2 ? "-" : ",", first + (json_int_t)run - 1);
    }
    json_t *string = json_string(count ? text : "-");
    free(text);
    json_decref(numbers);
    return string;
}

static json_t *as_dimensions(const uint32_t *size, bool is_kernel) {
    return !is_kernel    ? json_string("-")
           : size[2] > 1 ? json_sprintf("%ux%ux%u", size[0], size[1], size[2])
           : size[1] > 1 ? json_sprintf("%ux%u", size[0], size[1])
                         : json_sprintf("%u", size[0]);
}

/* Breaks lines at spaces. */
static void print_note(const char *text, int indent) {
    enum { WIDTH = 90 };
    while (*text) {
        const char *space = strlen(text) > WIDTH ? memrchr(text, ' ', WIDTH) : NULL;
        const int length = space ? (int)(space - text) : (int)strlen(text);
        printf("%*s%.*s\n", indent, "", length, text);
        text += length + (space != NULL);
    }
}

/* Takes rows of strings, of which the first has the headings. Only a row's last column can be a
 * user's name, and a string after that is a note. A very long cell does not widen its column. */
static void print_table(json_t *rows) {
    enum { MOST_COLUMNS = 8, WIDEST = 24 };
    const size_t last = json_array_size(json_array_get(rows, 0)) - 1;
    int widths[MOST_COLUMNS] = {0};
    size_t index;
    const json_t *row;
    json_array_foreach(rows, index, row) {
        for (size_t i = 0; i < last; i++) {
            const size_t length = json_string_length(json_array_get(row, i));
            if (length <= WIDEST && (int)length > widths[i])
                widths[i] = (int)length;
        }
    }
    printf("\n");
    json_array_foreach(rows, index, row) {
        for (size_t i = 0; i < last; i++)
            printf("%*s  ", i ? -widths[i] : widths[i], json_string_value(json_array_get(row, i)));
        const char *name = json_string_value(json_array_get(row, last));
        puts(*name ? name : "-");
        if (json_array_size(row) > last + 1)
            print_note(json_string_value(json_array_get(row, last + 1)), widths[0] + 4);
    }
    json_decref(rows);
}

/* Nodes inside another are indented. */
static void print_nodes(const plan *p) {
    json_t *rows = json_pack("[[ssss]]", "NODE", "KIND", "AFTER", "NAME");
    int *depths = cw_cli_alloc(p->node_count + 1, sizeof *depths);
    for (size_t id = 1, edge = 0; id <= p->node_count; id++) {
        const cw_node_info node = node_info(p, id);
        const size_t first = edge;
        while (edge < p->edge_count && p->to[edge] == id)
            edge++;
        depths[id] = node.parent ? depths[node.parent] + 1 : 0;
        json_t *kind = node.body ? json_sprintf("%*s%s (body %u)", 2 * depths[id], "",
                                                node.kind_name, node.body)
                                 : json_sprintf("%*s%s", 2 * depths[id], "", node.kind_name);
        json_array_append_new(rows, json_pack("[oooo]", json_sprintf("%zu", id), kind,
                                              as_ranges(json_nodes(p->from + first, edge - first)),
                                              cw_cli_json_text(node.name)));
    }
    free(depths);
    print_table(rows);
}

static void print_steps(const plan *p) {
    json_t *rows =
        json_pack("[[sssssss]]", "STEP", "KIND", "NODES", "AFTER", "GRID", "BLOCK", "NAME");
    for (size_t i = 0; i < p->step_count; i++) {
        const cw_step_info step = step_info(p, i);
        json_t *kind = json_sprintf("%s%s%s", step.conditional ? "  " : "", step.kind_name,
                                    step.enabled ? "" : " (off)");
        json_array_append_new(rows, json_pack("[oooooooo]", json_sprintf("%zu", i), kind,
                                              as_ranges(json_nodes(step.nodes, step.node_count)),
                                              as_ranges(json_steps(step.after, step.after_count)),
                                              as_dimensions(step.grid, step.block[0]),
                                              as_dimensions(step.block, step.block[0]),
                                              cw_cli_json_text(step.name),
                                              cw_cli_json_text(step.explanation)));
    }
    print_table(rows);
}

static void print_tables(const cw_cli_job *job, const plan *p, size_t point) {
    char *label = cw_cli_sweep_label(&job->sweep, point, " ", "=");
    printf("%s for sm_%u", cw_cli_plain(job->request->files[0]), job->device.sm);
    printf("%s%s: %zu node%s, %zu edge%s, %zu step%s\n", *label ? ", with" : "",
           cw_cli_plain(label), p->node_count, cw_cli_plural(p->node_count), p->edge_count,
           cw_cli_plural(p->edge_count), p->step_count, cw_cli_plural(p->step_count));
    free(label);
    print_nodes(p);
    print_steps(p);
}

/* ---- Files ----------------------------------------------------------------------------------- */

/* The library writes DOT only to a path, and opening /dev/stdout would truncate a file that the
 * output is being appended to. */
static cw_status print_dot(const cw_cli_job *job, const plan *p) {
    const char *folder = getenv("TMPDIR");
    char *path = cw_cli_format("%s/cuwright-XXXXXX", folder && *folder ? folder : P_tmpdir);
    const int made = mkstemp(path);
    const cw_status status = job->request->fuse ? cw_schedule_write_dot(p->schedule, path)
                                                : cw_graph_write_dot(p->graph, path);
    FILE *file = status == CW_OK ? fopen(path, "re") : NULL;
    for (int byte; file && (byte = getc(file)) != EOF;)
        putchar(byte);
    if (file)
        (void)fclose(file);
    (void)close(made);
    (void)unlink(path);
    free(path);
    return status;
}

/* The way from one absolute folder to another, which is empty or ends in a slash. */
static char *path_between(const char *from, const char *to) {
    char *path = cw_cli_alloc(1, 1);
    for (;;) {
        from += strspn(from, "/");
        to += strspn(to, "/");
        const size_t length = strcspn(from, "/");
        if (!length || length != strcspn(to, "/") || strncmp(from, to, length) != 0)
            break;
        from += length;
        to += length;
    }
    for (; *from; from += strspn(from, "/")) {
        cw_cli_append(&path, "../");
        from += strcspn(from, "/");
    }
    cw_cli_append(&path, "%s%s", to, *to ? "/" : "");
    return path;
}

static bool write_and_close(FILE *file, const char *text) {
    const bool written = file && fprintf(file, "%s\n", text) >= 0 && fflush(file) == 0 &&
                         (fsync(fileno(file)) == 0 || errno == EINVAL);
    return file && fclose(file) == 0 && written;
}

/* An old file stays as it was if this fails. A device or a pipe is written to, and not replaced. */
static bool replace_file(const char *path, const char *text) {
    struct stat old;
    const bool exists = stat(path, &old) == 0;
    if (exists && !S_ISREG(old.st_mode))
        return write_and_close(fopen(path, "we"), text);
    char *target = realpath(path, NULL);
    char *temporary = cw_cli_format("%s.%d.tmp", target ? target : path, (int)getpid());
    FILE *file = fopen(temporary, "wxe");
    const bool replaced = write_and_close(file, text) &&
                          (!exists || chmod(temporary, old.st_mode & ALLPERMS) == 0) &&
                          rename(temporary, target ? target : path) == 0;
    const int error = errno;
    if (file && !replaced)
        (void)unlink(temporary);
    free(temporary);
    free(target);
    errno = error;
    return replaced;
}

/* The one-liner's paths start from the working directory, and the file's from its own folder. */
static cw_cli_exit save_one_liner(const cw_cli_job *job, const char *path) {
    const char *slash = strrchr(path, '/');
    char *given = cw_cli_format("%.*s.", slash ? (int)(slash + 1 - path) : 0, path);
    char *from = realpath(given, NULL);
    char *to = from ? realpath(".", NULL) : NULL;
    char *folder = to ? path_between(from, to) : NULL;
    char *text = folder ? cw_cli_one_liner_write(job->one_liner, &job->sweep, folder) : NULL;
    cw_cli_exit result = CW_CLI_DONE;
    if (!text || !replace_file(path, text))
        result = cw_cli_complain("cannot write %s: %s", path,
                                 strerror(folder && !text ? EILSEQ : errno));
    free(text);
    free(folder);
    free(to);
    free(from);
    free(given);
    return result;
}

/* ---- The command ----------------------------------------------------------------------------- */

static cw_status show_point(cw_cli_job *job, size_t point, void *is_shown) {
    cw_job *loaded;
    CW_CLI_TRY(cw_cli_load(job, &job->ours, point, NULL, &loaded));
    plan p = {.graph = cw_job_graph(loaded)};
    cw_status status = make_plan(&p, &job->ours.exec);
    if (status == CW_OK && job->request->dot)
        status = print_dot(job, &p);
    else if (status == CW_OK && job->request->json)
        print_json(job, &p);
    else if (status == CW_OK)
        print_tables(job, &p, point);
    *(bool *)is_shown = status == CW_OK;
    free(p.from);
    free(p.to);
    (void)cw_schedule_release(p.schedule);
    (void)cw_job_release(loaded);
    return status;
}

/* Of a sweep, it shows the first point that is not skipped. */
static cw_cli_exit plan_job(cw_cli_job *job) {
    const char *path = job->request->job_path;
    if (path && !job->one_liner)
        return cw_cli_misuse("plan", "--save writes a one-liner, and %s is a job file already",
                             job->ours.path);
    bool is_shown = false;
    const cw_cli_exit result = cw_cli_each_point(job, show_point, &is_shown, &is_shown);
    return result == CW_CLI_DONE && path ? save_one_liner(job, path) : result;
}

cw_cli_exit cw_cli_plan(const cw_cli_request *request) {
    return cw_cli_with_job(request, CW_CLI_PLANS, plan_job);
}
