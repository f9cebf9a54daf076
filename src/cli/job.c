#include "job.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* ---- Messages -------------------------------------------------------------------------------- */

/* The caller frees it. */
static char *explain(const cw_cli_job *job, const char *message) {
    const bool is_one_liner = job->one_liner && !job->active->path;
    char *text = is_one_liner ? cw_cli_one_liner_explain(job->one_liner, message)
                              : cw_cli_format("%s", message);
    if (job->active == &job->ours)
        return text;
    char *of_other = cw_cli_format("--vs %s: %s", job->request->other, text);
    free(text);
    return of_other;
}

char *cw_cli_explain_error(const cw_cli_job *job, size_t point) {
    char *message = explain(job, cw_last_error());
    if (job->point_count <= 1)
        return message;
    char *text = cw_cli_sweep_label(&job->sweep, point, " ", "=");
    char *located = cw_cli_format("with%s: %s", text, message);
    free(text);
    free(message);
    return located;
}

/* The points of a sweep would repeat most warnings. */
static void warn_once(void *user, const char *message) {
    cw_cli_job *job = user;
    char *text = explain(job, message);
    if (!json_object_get(job->warnings, text))
        (void)cw_cli_complain("warning: %s", text);
    json_object_set_new_nocheck(job->warnings, text, json_true());
    free(text);
}

cw_cli_exit cw_cli_report_point(const cw_cli_job *job, size_t point) {
    char *text = cw_cli_explain_error(job, point);
    const cw_cli_exit result = cw_cli_complain("%s", text);
    free(text);
    return result;
}

/* ---- Loading --------------------------------------------------------------------------------- */

/* Without --sm, a plan is for the first of these for which the job has code. */
static const uint32_t usual_sms[] = {90, 100, 103, 110, 120, 121, 89, 87, 86, 80, 75, 70, 61, 52};

static cw_status create_context(cw_cli_job *job, uint32_t sm) {
    const cw_cli_request *request = job->request;
    (void)cw_context_release(job->context);
    CW_CLI_TRY(cw_context_create(CW_DESC(context, .device = request->device, .plan_for_sm = sm,
                                         .log = warn_once, .user = job,
                                         .flags = request->strict ? CW_CONTEXT_STRICT : 0),
                                 &job->context));
    job->device.struct_size = sizeof job->device;
    return cw_context_get_info(job->context, &job->device);
}

static bool sets(const char *setting, const char *name) {
    const size_t length = strlen(name);
    return setting && strncmp(setting, name, length) == 0 &&
           setting[length + strspn(setting + length, " ")] == '=';
}

/* The axis whose name the latest error says that the job lacks, or CW_CLI_MOST_AXES. */
static size_t find_unknown_axis(const cw_cli_job *job, const cw_cli_side *side) {
    size_t unknown = CW_CLI_MOST_AXES;
    for (size_t i = 0; i < job->sweep.axis_count; i++) {
        char *words = cw_cli_format("there is no param, input, module or buffer '%s'",
                                    job->sweep.axes[i].name);
        if (!side->lacks[i] && strstr(cw_last_error(), words))
            unknown = i;
        free(words);
    }
    return unknown;
}

static cw_status try_load(cw_cli_job *job, const cw_cli_side *side, size_t point, cw_job *baseline,
                          uint32_t flags, cw_job **out) {
    char *settings[CW_CLI_MOST_AXES + 1];
    size_t count = 0;
    for (size_t i = 0; i < job->sweep.axis_count; i++)
        if (!side->lacks[i] && !sets(side->setting, job->sweep.axes[i].name))
            settings[count++] = cw_cli_format("%s=%s", job->sweep.axes[i].name,
                                              cw_cli_sweep_value(&job->sweep, point, i));
    if (side->setting)
        settings[count++] = cw_cli_format("%s", side->setting);
    if (job->request->contain_faults)
        flags |= CW_JOB_CONTAIN_FAULTS;
    const cw_job_desc *desc =
        CW_DESC(job, .set = (const char *const *)settings, .set_count = count,
                .provided = side->functions.list, .provided_count = side->functions.count,
                .name = side->path ? NULL : CW_CLI_ONE_LINER_NAME, .baseline = baseline,
                .atol = job->request->atol, .rtol = job->request->rtol, .flags = flags);
    const cw_status status =
        side->path ? cw_job_load_file(job->context, side->path, desc, out)
                   : cw_job_load_memory(job->context, job->text, strlen(job->text), desc, out);
    while (count)
        free(settings[--count]);
    return status;
}

static cw_status load(cw_cli_job *job, cw_cli_side *side, size_t point, cw_job *baseline,
                      uint32_t flags, cw_job **out) {
    job->active = side;
    for (;;) {
        const cw_status status = try_load(job, side, point, baseline, flags, out);
        const size_t axis = status == CW_E_NOT_FOUND && side->path != job->ours.path
                                ? find_unknown_axis(job, side)
                                : CW_CLI_MOST_AXES;
        if (axis == CW_CLI_MOST_AXES)
            return status;
        side->lacks[axis] = true;
    }
}

/* If the job has code for none of them, it ends with the first, and so with that one's message. */
cw_status cw_cli_load(cw_cli_job *job, cw_cli_side *side, size_t point, cw_job *baseline,
                      cw_job **out) {
    const size_t count = sizeof usual_sms / sizeof *usual_sms;
    cw_status status = load(job, side, point, baseline, 0, out);
    for (size_t i = 1; status == CW_E_NO_TARGET && !job->keeps_context && i <= count; i++) {
        CW_CLI_TRY(create_context(job, usual_sms[i % count]));
        status = load(job, side, point, baseline, 0, out);
    }
    job->keeps_context = true;
    return status;
}

cw_job_info cw_cli_job_info(const cw_job *loaded) {
    cw_job_info info = {.struct_size = sizeof info};
    cw_cli_must(cw_job_get_info(loaded, &info));
    return info;
}

/* ---- The points of the sweep ----------------------------------------------------------------- */

static const char fails_where[] = "`where` is false";

static void skip(cw_cli_job *job, const char *reason) {
    const json_int_t count = json_integer_value(json_object_get(job->skipped, reason));
    json_object_set_new_nocheck(job->skipped, reason, json_integer(count + 1));
    job->skipped_count++;
}

/* `where` is part of `bench`, so it does not hold for a single run of the file's own params. */
static cw_status test_where(cw_cli_job *job, size_t point, bool *holds) {
    *holds = true;
    if (job->one_liner || !(job->flags & CW_CLI_SWEEPS || job->point_count > 1))
        return CW_OK;
    cw_job *described;
    CW_CLI_TRY(load(job, &job->ours, point, NULL, CW_JOB_DESCRIBE_ONLY, &described));
    *holds = !cw_cli_job_info(described).skipped;
    return cw_job_release(described);
}

cw_cli_exit cw_cli_each_point(cw_cli_job *job, cw_status (*visit)(cw_cli_job *, size_t, void *),
                              void *user, const bool *stop) {
    for (size_t point = 0; point < job->point_count && !(stop && *stop); point++) {
        bool holds;
        cw_status status = test_where(job, point, &holds);
        if (status == CW_OK && holds)
            status = visit(job, point, user);
        if (status == CW_E_LIMIT) {
            char *reason = explain(job, cw_last_error());
            skip(job, reason);
            free(reason);
        } else if (status != CW_OK) {
            return cw_cli_report_point(job, point);
        } else if (!holds) {
            skip(job, fails_where);
        }
    }
    cw_cli_hide_progress();
    if (job->skipped_count < job->point_count)
        return CW_CLI_DONE;
    const char *reason;
    const json_t *count;
    json_object_foreach(job->skipped, reason, count) {
        (void)cw_cli_complain("%s", reason);
    }
    const bool is_explained =
        json_object_size(job->skipped) == 1 && !json_object_get(job->skipped, fails_where);
    return is_explained ? CW_CLI_BAD_INPUT : cw_cli_complain("every point is skipped");
}

void cw_cli_print_skipped(const cw_cli_job *job, FILE *stream) {
    const char *reason;
    const json_t *count;
    json_object_foreach(job->skipped, reason, count) {
        const size_t points = (size_t)json_integer_value(count);
        const size_t name_length = job->ours.path ? strlen(job->ours.path) : 0;
        const bool has_name = name_length && strncmp(reason, job->ours.path, name_length) == 0 &&
                              strncmp(reason + name_length, ": ", 2) == 0;
        const char *start = has_name ? reason + name_length + 2 : reason;
        char *line = cw_cli_format("%.*s", (int)strcspn(start, "\n"), start);
        (void)fprintf(stream, "%zu point%s skipped: %s\n", points, cw_cli_plural(points),
                      cw_cli_plain(line));
        free(line);
    }
}

/* ---- Opening --------------------------------------------------------------------------------- */

static bool is_job_file(const char *path) {
    const char *suffix = strrchr(path, '.');
    if (suffix && strcmp(suffix, ".json") == 0)
        return true;
    char start[256] = "";
    struct stat found; /* a pipe would block, or lose what is read here */
    FILE *file = stat(path, &found) == 0 && S_ISREG(found.st_mode) ? fopen(path, "re") : NULL;
    if (file) {
        (void)!fread(start, 1, sizeof start - 1, file);
        (void)fclose(file);
    }
    return start[strspn(start, "\xef\xbb\xbf \t\r\n")] == '{';
}

static bool is_image(const char *path) {
    cw_image *image;
    const cw_image_desc *desc = CW_DESC(image, .flags = CW_IMAGE_DESCRIBE_ONLY);
    return !is_job_file(path) && cw_image_open_file(path, desc, &image) == CW_OK &&
           cw_image_release(image) == CW_OK;
}

/* Returns what is wrong with one of them, or NULL. */
static char *add_settings(cw_cli_job *job, const char *const *settings, size_t count,
                          bool from_job) {
    char *problem = NULL;
    for (size_t i = 0; !problem && i < count; i++)
        problem = cw_cli_sweep_add(&job->sweep, settings[i], from_job);
    return problem;
}

static cw_cli_exit read_job(cw_cli_job *job) {
    const cw_cli_request *request = job->request;
    const char *first = request->files[0];
    if (strstr(first, "<<<") && access(first, F_OK) != 0)
        return cw_cli_misuse(request->command,
                             "give a file of CUDA code, such as a fatbin, before %s", first);
    if (request->file_count == 1) {
        job->ours.path = first;
        return is_image(first) ? cw_cli_misuse(request->command,
                                               "%s is a file of CUDA code, so a launch must follow "
                                               "it, such as 'scale<<<4, 256>>>(f32[1024])'",
                                               first)
                               : CW_CLI_DONE;
    }
    if (is_job_file(first))
        return cw_cli_misuse(request->command, "%s is a job file, so nothing can follow it, not %s",
                             first, request->files[1]);
    char *problem;
    job->one_liner =
        cw_cli_one_liner_parse(first, request->files + 1, request->file_count - 1, &problem);
    if (!job->one_liner) {
        (void)cw_cli_complain("%s", problem);
        free(problem);
        return CW_CLI_BAD_INPUT;
    }
    job->text = cw_cli_one_liner_write(job->one_liner, &job->sweep, NULL);
    return job->text ? CW_CLI_DONE : cw_cli_complain("the file's path and --set must be UTF-8");
}

static void choose_sides(cw_cli_job *job) {
    const char *other = job->request->other;
    const bool is_unfused = other && strcmp(other, "unfused") == 0;
    job->ours.exec = *CW_DESC(exec, .flags = job->request->fuse || is_unfused ? CW_EXEC_FUSE : 0);
    job->other = job->ours;
    if (is_unfused)
        job->other.exec.flags = 0;
    else if (other && strchr(other, '=') && access(other, F_OK) != 0)
        job->other.setting = cw_cli_format("%s", other);
    else if (other && is_job_file(other))
        job->other.path = other;
    else if (other)
        job->other.setting = cw_cli_format("main=%s", other);
}

/* The file's own sweep comes first, and --set overrides it. */
static char *adopt_sweep(cw_cli_job *job, const cw_job_info *info) {
    const cw_cli_list *given = &job->request->settings;
    cw_cli_sweep_free(&job->sweep);
    char *problem = add_settings(job, info->sweep, info->sweep_count, true);
    return problem ? problem : add_settings(job, given->items, given->count, false);
}

static cw_cli_exit describe(cw_cli_job *job, cw_cli_side *side) {
    cw_job *described;
    if (load(job, side, 0, NULL, CW_JOB_DESCRIBE_ONLY, &described) != CW_OK)
        return cw_cli_report_point(job, 0);
    const cw_job_info info = cw_cli_job_info(described);
    cw_cli_exit result = CW_CLI_DONE;
    if (side == &job->ours && job->flags & CW_CLI_SWEEPS) {
        char *problem = adopt_sweep(job, &info);
        if (problem)
            result = cw_cli_complain("%s: bench.sweep: %s", side->path, problem);
        free(problem);
    }
    if (result == CW_CLI_DONE && !(job->flags & CW_CLI_PLANS))
        result = cw_cli_find_functions(job->plugins, job->request->plugins.count, side->path, &info,
                                       &side->functions);
    (void)cw_job_release(described);
    return result;
}

static cw_cli_exit open_device(cw_cli_job *job) {
    const cw_cli_request *request = job->request;
    const bool plans = job->flags & CW_CLI_PLANS;
    job->keeps_context = !plans || request->sm;
    if (create_context(job, !plans ? 0 : request->sm ? request->sm : usual_sms[0]) != CW_OK) {
        (void)cw_cli_report();
        return plans ? CW_CLI_BAD_INPUT : CW_CLI_NO_GPU;
    }
    return cw_cli_open_plugins(&request->plugins, job->device.handle, job->plugins);
}

static cw_cli_exit check_size(const cw_cli_job *job) {
    if (cw_cli_sweep_size(&job->sweep) <= CW_CLI_MOST_POINTS)
        return CW_CLI_DONE;
    return cw_cli_complain("the sweep has more than %d points, which is the limit",
                           CW_CLI_MOST_POINTS);
}

/* What is wrong with the command line shows before the GPU is opened. */
static cw_cli_exit open_job(cw_cli_job *job) {
    const cw_cli_request *request = job->request;
    char *problem = add_settings(job, request->settings.items, request->settings.count, false);
    cw_cli_exit result =
        problem ? cw_cli_misuse(request->command, "--set: %s", problem) : check_size(job);
    free(problem);
    if (result == CW_CLI_DONE)
        result = read_job(job);
    choose_sides(job);
    if (result == CW_CLI_DONE)
        result = open_device(job);
    if (result == CW_CLI_DONE && job->ours.path)
        result = describe(job, &job->ours);
    if (result == CW_CLI_DONE && request->other && job->other.path)
        result = describe(job, &job->other);
    job->point_count = cw_cli_sweep_size(&job->sweep);
    return result == CW_CLI_DONE ? check_size(job) : result;
}

cw_cli_exit cw_cli_with_job(const cw_cli_request *request, uint32_t flags,
                            cw_cli_exit (*run)(cw_cli_job *)) {
    cw_cli_job job = {.request = request,
                      .flags = flags,
                      .plugins = cw_cli_alloc(request->plugins.count, sizeof *job.plugins),
                      .active = &job.ours,
                      .warnings = json_object(),
                      .skipped = json_object()};
    cw_cli_exit result = open_job(&job);
    if (result == CW_CLI_DONE)
        result = run(&job);

    /* A plugin's destructors may need the context. */
    for (size_t i = request->plugins.count; i-- > 0;)
        if (job.plugins[i])
            (void)dlclose(job.plugins[i]);
    (void)cw_context_release(job.context);
    free((void *)job.plugins);
    cw_cli_free_functions(&job.ours.functions);
    cw_cli_free_functions(&job.other.functions);
    free(job.other.setting);
    free(job.text);
    cw_cli_one_liner_free(job.one_liner);
    cw_cli_sweep_free(&job.sweep);
    json_decref(job.warnings);
    json_decref(job.skipped);
    return result;
}
