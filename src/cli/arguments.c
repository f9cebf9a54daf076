/* Reads the command line. getopt_long would accept --fi for --filter, and then no later release
 * could add an option that starts that way. */
#include "usage.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct parsed {
    const char **words; /* the arguments that are not options */
    size_t word_count;
    const char **filters;
    size_t filter_count;
    uint32_t sm;
    bool given[CW_CLI_OPTION_COUNT];

    /* The first mistake, which reads as these two in a row. */
    const char *problem;
    const char *culprit;
} parsed;

static void object(parsed *line, const char *problem, const char *culprit) {
    if (line->problem)
        return;
    line->problem = problem;
    line->culprit = culprit;
}

/* 0 if `text` is not a compute capability. */
static uint32_t parse_sm(const char *text) {
    const char *digits = strncmp(text, "sm_", 3) == 0 ? text + 3 : text;
    const size_t length = strspn(digits, "0123456789");
    if (length < 2 || length > 3 || digits[length] || digits[0] == '0')
        return 0;
    return (uint32_t)strtoul(digits, NULL, 10);
}

/* CW_CLI_OPTION_COUNT if there is none. */
static size_t find_option(const char *argument) {
    if (strcmp(argument, "-h") == 0)
        return CW_CLI_HELP;
    const size_t length = strcspn(argument, "=");
    size_t id = 0;
    while (id < CW_CLI_OPTION_COUNT && (strlen(cw_cli_options[id].word) != length ||
                                        strncmp(cw_cli_options[id].word, argument, length) != 0))
        id++;
    return id;
}

static void take_value(parsed *line, size_t id, const char *value) {
    if (!value || !*value) {
        object(line, "a value must follow ", cw_cli_options[id].word);
    } else if (id == CW_CLI_FILTER) {
        line->filters[line->filter_count++] = value;
    } else {
        line->sm = parse_sm(value);
        if (!line->sm)
            object(line, "--sm takes a GPU such as 90 or sm_90, not ", value);
    }
}

/* `next` is NULL after the last argument. Returns whether it was the option's value. */
static bool take_option(parsed *line, const char *argument, const char *next) {
    const size_t id = find_option(argument);
    if (id == CW_CLI_OPTION_COUNT) {
        object(line, "there is no option ", argument);
        return false;
    }
    const char *equals = strchr(argument, '=');
    if (cw_cli_options[id].value) {
        take_value(line, id, equals ? equals + 1 : next);
    } else if (equals) {
        object(line, "no value goes with ", cw_cli_options[id].word);
        return false;
    }
    line->given[id] = true;
    return cw_cli_options[id].value && !equals;
}

static void parse(parsed *line, const char *const *arguments, size_t count) {
    bool options_ended = false;
    for (size_t i = 0; i < count; i++) {
        if (options_ended || arguments[i][0] != '-' || !arguments[i][1])
            line->words[line->word_count++] = arguments[i];
        else if (strcmp(arguments[i], "--") == 0)
            options_ended = true;
        else
            i += take_option(line, arguments[i], i + 1 < count ? arguments[i + 1] : NULL);
    }
}

static size_t first_file(const cw_cli_command *command) {
    return command->needs_name ? 2 : 1;
}

static void check_against(parsed *line, const cw_cli_command *command) {
    for (size_t id = 0; id < CW_CLI_HELP; id++)
        if (line->given[id] && !command->takes[id])
            object(line, "this command does not take ", cw_cli_options[id].word);
    if (command->needs_files && line->word_count <= first_file(command))
        object(line, command->needs_name ? "give a name and a file to " : "give a file to ",
               command->word);
}

static cw_cli_exit misuse(const parsed *line, const cw_cli_command *command) {
    (void)fprintf(stderr, "cuwright: %s%s\nTry 'cuwright %s%s--help'.\n", line->problem,
                  cw_cli_plain(line->culprit), command ? command->word : "", command ? " " : "");
    return CW_CLI_USAGE;
}

static void print_version(void) {
    const uint32_t version = cw_version();
    const uint32_t major = CW_MAKE_VERSION(1, 0, 0);
    const uint32_t minor = CW_MAKE_VERSION(0, 1, 0);
    printf("cuwright %" PRIu32 ".%" PRIu32 ".%" PRIu32 "\n", version / major,
           version % major / minor, version % minor);
}

static cw_cli_exit dispatch(parsed *line) {
    const cw_cli_command *command = line->word_count ? cw_cli_find_command(line->words[0]) : NULL;
    if (line->word_count && !command) {
        object(line, "the commands are inspect, resolve and doctor, not ", line->words[0]);
        return misuse(line, NULL);
    }
    if (line->given[CW_CLI_HELP]) {
        cw_cli_print_help(command);
        return CW_CLI_DONE;
    }
    if (line->given[CW_CLI_VERSION] && !line->problem) {
        print_version();
        return CW_CLI_DONE;
    }
    if (!command) {
        object(line, "give a command: inspect, resolve or doctor", "");
        return misuse(line, NULL);
    }
    check_against(line, command);
    if (line->problem)
        return misuse(line, command);
    return command->run(&(cw_cli_request){
        .name = command->needs_name ? line->words[1] : NULL,
        .files = line->words + first_file(command),
        .file_count = line->word_count - first_file(command),
        .filters = line->filters,
        .filter_count = line->filter_count,
        .sm = line->sm,
        .full = line->given[CW_CLI_FULL],
        .json = line->given[CW_CLI_JSON],
    });
}

cw_cli_exit cw_cli_run(const char *const *arguments, size_t count) {
    parsed line = {.words = cw_cli_alloc(count, sizeof *line.words),
                   .filters = cw_cli_alloc(count, sizeof *line.filters)};
    parse(&line, arguments, count);
    const cw_cli_exit result = dispatch(&line);
    free((void *)line.words);
    free((void *)line.filters);
    return result;
}
