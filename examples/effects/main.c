/* An image-effects host whose effects are plugins. docs/plugins.md describes it. */
#include "frames.h"
#include "settings.h"

#include <err.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { DONE = 0, FAILED = 1, BAD_USAGE = 2, NO_GPU = 77 };

static const char usage[] =
    "Usage: effects [--nv12] [--contain-faults] [-p PLUGIN.so]... STEP...\n"
    "       effects [--nv12] [--contain-faults] [-p PLUGIN.so]... --list\n"
    "\n"
    "Steps are taken in order:\n"
    "  IN.png:OUT.png  run a frame through the effects\n"
    "  NAME=VALUE      change a setting for the frames that follow, as in blur.radius=3\n"
    "  size=WxH        with --nv12, scale the frames that follow, as in size=640x360\n"
    "  -               take steps from standard input, one a line\n"
    "\n"
    "Options:\n"
    "  -p, --plugin PLUGIN.so  add an effect; default: blur, grade and vignette\n"
    "      --nv12[=SCALER.so]  take frames as a video decoder gives them; default: scale\n"
    "      --contain-faults    switch off an effect that faults, until it is reloaded\n"
    "  -l, --list              show the plugins and their settings, which needs no GPU\n"
    "  -h, --help              show this text\n"
    "\n"
    "A plugin's fatbin is reloaded whenever it changes.\n"
    "Exit status: 0 done, 1 a frame failed, 2 wrong arguments, 77 no GPU.\n";

typedef struct options {
    const char *plugins[MOST_PLUGINS];
    size_t plugin_count;
    const char *scaler;
    bool nv12;
    bool contains_faults;
    bool list;
    bool help;
    char **steps; /* ends in NULL */
} options;

static bool parse_options(int argc, char **argv, options *out) {
    static const struct option known[] = {
        {"plugin", required_argument, NULL, 'p'},   {"nv12", optional_argument, NULL, 'n'},
        {"contain-faults", no_argument, NULL, 'c'}, {"list", no_argument, NULL, 'l'},
        {"help", no_argument, NULL, 'h'},           {0}};
    for (int letter; (letter = getopt_long(argc, argv, "p:lh", known, NULL)) != -1;) {
        if (letter == '?')
            return false;
        if (letter == 'p' && out->plugin_count == MOST_PLUGINS) {
            warnx("the limit is %d plugins", MOST_PLUGINS);
            return false;
        }
        if (letter == 'p')
            out->plugins[out->plugin_count++] = optarg;
        if (letter == 'n')
            out->scaler = optarg;
        out->nv12 |= letter == 'n';
        out->contains_faults |= letter == 'c';
        out->list |= letter == 'l';
        out->help |= letter == 'h';
    }
    out->steps = argv + optind;
    return out->help || out->list == !*out->steps;
}

/* Fills in what was not given. The default plugins lie in plugins/, beside this program. */
static bool add_default_plugins(options *out) {
    static const char *const names[] = {"blur", "grade", "vignette"};
    static char paths[sizeof names / sizeof *names][PATH_MAX];
    static char scaler_path[PATH_MAX];
    char folder[PATH_MAX / 2] = "";
    if (readlink("/proc/self/exe", folder, sizeof folder - 1) < 0) {
        warn("cannot find the default plugins");
        return false;
    }
    *strrchr(folder, '/') = '\0';
    if (out->nv12 && !out->scaler) {
        (void)snprintf(scaler_path, PATH_MAX, "%s/plugins/scale.so", folder);
        out->scaler = scaler_path;
    }
    if (out->plugin_count)
        return true;
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        (void)snprintf(paths[i], PATH_MAX, "%s/plugins/%s.so", folder, names[i]);
        out->plugins[out->plugin_count++] = paths[i];
    }
    return true;
}

static int set_size(frames *queue, const char *text) {
    uint32_t width;
    uint32_t height;
    if (!settings_parse_size(text, &width, &height))
        return BAD_USAGE;
    if (queue) {
        queue->width = width;
        queue->height = height;
    }
    return DONE;
}

/* Takes a step, or with NULL `queue` only checks it. Returns an exit status. */
static int take_step(const chain *effects, frames *queue, const char *step) {
    const char *mark = strchr(step, ':') ? strchr(step, ':') : strchr(step, '=');
    if (!mark || mark == step || !mark[1] || strlen(step) >= PATH_MAX) {
        warnx("'%s' is neither IN.png:OUT.png nor NAME=VALUE", step);
        return BAD_USAGE;
    }
    char left[PATH_MAX];
    (void)snprintf(left, sizeof left, "%.*s", (int)(mark - step), step);
    if (*mark == ':')
        return !queue || frames_queue(queue, left, mark + 1) ? DONE : FAILED;
    if (effects->has_scaler && strcmp(left, "size") == 0)
        return set_size(queue, mark + 1);

    cw_value input;
    cw_value value;
    if (!settings_parse(effects, left, mark + 1, &input, &value))
        return BAD_USAGE;
    if (!queue || cw_exec_set(queue->exec, input, value) == CW_OK)
        return DONE;
    warnx("%s", cw_last_error());
    return FAILED;
}

static int take_lines(const chain *effects, frames *queue) {
    int status = DONE;
    char *line = NULL;
    for (size_t room = 0; status == DONE && getline(&line, &room, stdin) > 0;) {
        line[strcspn(line, "\n")] = '\0';
        if (*line)
            status = take_step(effects, queue, line);
    }
    free(line);
    return status;
}

static int take_steps(const chain *effects, frames *queue, char **steps) {
    int status = DONE;
    for (; status == DONE && *steps; steps++) {
        if (strcmp(*steps, "-") != 0)
            status = take_step(effects, queue, *steps);
        else if (queue)
            status = take_lines(effects, queue);
    }
    return status;
}

static int run(chain *effects, const options *given, bool has_gpu) {
    if (given->nv12 && !effects->has_scaler) {
        warnx("--nv12 needs a scaler");
        return FAILED;
    }
    if (given->list) {
        settings_list(effects);
        return DONE;
    }
    if (take_steps(effects, NULL, given->steps) != DONE) /* before any file is written */
        return BAD_USAGE;
    if (!has_gpu)
        return NO_GPU;

    frames queue;
    if (!frames_open(&queue, effects))
        return FAILED;
    const int status = take_steps(effects, &queue, given->steps);
    return frames_close(&queue) ? status : FAILED;
}

int main(int argc, char **argv) {
    (void)setvbuf(stdout, NULL, _IOLBF, 0);
    options given = {0};
    const bool understood = parse_options(argc, argv, &given);
    if (!understood || given.help) {
        (void)fputs(usage, understood ? stdout : stderr);
        return understood ? DONE : BAD_USAGE;
    }
    if (!add_default_plugins(&given))
        return FAILED;

    /* With no GPU, a planning-only context still loads and checks the plugins. */
    cw_context *context;
    cw_status status = cw_context_create(NULL, &context);
    const bool has_gpu = status != CW_E_NO_DEVICE;
    if (!has_gpu) {
        if (!given.list)
            warnx("no GPU: %s", cw_last_error());
        status = cw_context_create(CW_DESC(context, .plan_for_sm = 90), &context);
    }

    chain effects = {0};
    if (status == CW_OK)
        status = chain_open(&effects, context, given.contains_faults, given.scaler, given.plugins,
                            given.plugin_count);
    if (status != CW_OK)
        warnx("%s", cw_last_error());
    const int exit_status = status == CW_OK ? run(&effects, &given, has_gpu) : FAILED;
    chain_close(&effects);
    cw_context_release(context);
    return exit_status;
}
