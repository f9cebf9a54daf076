/* Reading the command line. getopt_long would accept --fi for --filter, and then no later release
 * could add an option that starts that way. */
#include "commands.h"
#include "statistics.h"
#include "sweep.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct command_line {
    cw_cli_list words;   /* the arguments that are not options */
    cw_cli_list options; /* and those that are */
    cw_cli_list values;  /* for each option, its value or NULL */
    const cw_cli_command *command;
    cw_cli_request request;
    bool given[CW_CLI_OPTION_COUNT];
    char *problem; /* the first */
} command_line;

static void note_error(command_line *line, char *problem) {
    if (line->problem)
        free(problem);
    else
        line->problem = problem;
}

static void push(cw_cli_list *list, const char *item) {
    list->items[list->count++] = item;
}

/* ---- Mistyped words -------------------------------------------------------------------------- */

/* The edits that turn the first `length` bytes of `typed` into `word`. A swap of neighbours is one,
 * and so is leaving off the end. */
static size_t count_edits(const char *typed, size_t length, const char *word) {
    enum { LONGEST = 16 };
    const size_t word_length = strlen(word);
    if (length > LONGEST)
        return LONGEST;
    if (length > 1 && strncasecmp(typed, word, length) == 0)
        return length < word_length;
    size_t cost[LONGEST + 1][LONGEST + 1];
    for (size_t i = 0; i <= length; i++) {
        for (size_t j = 0; j <= word_length; j++) {
            size_t best = i && j ? cost[i - 1][j - 1] + (typed[i - 1] != word[j - 1]) : i + j;
            if (i && cost[i - 1][j] < best)
                best = cost[i - 1][j] + 1;
            if (j && cost[i][j - 1] < best)
                best = cost[i][j - 1] + 1;
            if (i > 1 && j > 1 && typed[i - 1] == word[j - 2] && typed[i - 2] == word[j - 1] &&
                cost[i - 2][j - 2] < best)
                best = cost[i - 2][j - 2] + 1;
            cost[i][j] = best;
        }
    }
    return cost[length][word_length];
}

/* Returns NULL if none of the words is near. Dashes in front do not count, and NULLs are skipped.
 */
static const char *find_nearest(const char *typed, const char *const *words, size_t count) {
    typed += strspn(typed, "-");
    const size_t length = strcspn(typed, "=");
    const char *nearest = NULL;
    size_t least = (length < 5 ? 1 : 2) + 1;
    for (size_t i = 0; i < count; i++) {
        if (!words[i])
            continue;
        const char *word = words[i] + strspn(words[i], "-");
        const bool is_longer_form = strlen(word) > 2 && strncmp(typed, word, strlen(word)) == 0;
        const size_t edits =
            is_longer_form ? length > strlen(word) : count_edits(typed, length, word);
        if (edits < least) {
            least = edits;
            nearest = words[i];
        }
    }
    return nearest;
}

static char *describe_unknown_command(const char *typed) {
    const char *words[CW_CLI_COMMAND_COUNT];
    char *text = cw_cli_format("the commands are");
    for (size_t i = 0; i < CW_CLI_COMMAND_COUNT; i++) {
        words[i] = cw_cli_commands[i].word;
        cw_cli_append(&text, "%s %s",
                      !i                             ? ""
                      : i + 1 < CW_CLI_COMMAND_COUNT ? ","
                                                     : " and",
                      words[i]);
    }
    const char *nearest = typed ? find_nearest(typed, words, CW_CLI_COMMAND_COUNT) : NULL;
    char *message = !typed ? cw_cli_format("give a command; %s", text)
                    : nearest
                        ? cw_cli_format("there is no command %s; did you mean %s?", typed, nearest)
                        : cw_cli_format("%s, not %s", text, typed);
    free(text);
    return message;
}

static char *describe_unknown_option(const cw_cli_command *command, const char *typed) {
    const char *words[CW_CLI_OPTION_COUNT];
    for (size_t i = 0; i < CW_CLI_OPTION_COUNT; i++)
        words[i] = cw_cli_takes(command, i) ? cw_cli_options[i].word : NULL;
    const char *nearest = find_nearest(typed, words, CW_CLI_OPTION_COUNT);
    return nearest ? cw_cli_format("there is no option %s; did you mean %s?", typed, nearest)
                   : cw_cli_format("there is no option %s", typed);
}

/* ---- Options --------------------------------------------------------------------------------- */

/* Returns CW_CLI_OPTION_COUNT if the command has no such option. */
static size_t find_option(const cw_cli_command *command, const char *argument) {
    if (strcmp(argument, "-h") == 0)
        return CW_CLI_OPTION_HELP;
    const size_t length = strcspn(argument, "=");
    size_t id = 0;
    while (id < CW_CLI_OPTION_COUNT &&
           (!cw_cli_takes(command, id) || strlen(cw_cli_options[id].word) != length ||
            strncmp(cw_cli_options[id].word, argument, length) != 0))
        id++;
    return id;
}

/* Returns 0 if `text` is not a compute capability. */
static uint32_t parse_sm(const char *text) {
    const char *digits = strncmp(text, "sm_", 3) == 0 ? text + 3 : text;
    const size_t length = strspn(digits, "0123456789");
    if (length < 2 || length > 3 || digits[length] || digits[0] == '0')
        return 0;
    return (uint32_t)strtoul(digits, NULL, 10);
}

static bool parse_count(const char *text, uint32_t least, uint32_t most, uint32_t *out) {
    const unsigned long count = strtoul(text, NULL, 10);
    *out = (uint32_t)count;
    return !text[strspn(text, "0123456789")] && count >= least && count <= most;
}

/* A number that is not negative, and that `unit` may follow. */
static bool parse_amount(const char *text, const char *unit, double *out) {
    char *end;
    *out = strtod(text, &end);
    return end > text && (!*end || strcmp(end, unit) == 0) && isfinite(*out) && *out >= 0;
}

/* To the library, 0 means that the file's own tolerance stays. */
static bool parse_tolerance(const char *text, double *out) {
    const bool is_valid = parse_amount(text, "", out);
    *out = fmax(*out, DBL_TRUE_MIN);
    return is_valid;
}

/* Returns NULL, or what the option takes instead. */
static const char *store_value(cw_cli_request *request, size_t id, const char *value) {
    switch (id) {
    case CW_CLI_OPTION_SET:
        push(&request->settings, value);
        return NULL;
    case CW_CLI_OPTION_VS:
        request->other = value;
        return NULL;
    case CW_CLI_OPTION_GATE:
        return parse_amount(value, "%", &request->gate) ? NULL : "a percentage such as 3";
    case CW_CLI_OPTION_ROUNDS:
        return parse_count(value, 1, CW_CLI_MOST_ROUNDS, &request->rounds)
                   ? NULL
                   : "a number from 1 to 1000";
    case CW_CLI_OPTION_PRINT:
        push(&request->prints, value);
        return NULL;
    case CW_CLI_OPTION_SAVE_BUFFER: {
        const size_t length = cw_cli_length_until(value, '=');
        push(&request->saves, value);
        return length && length + 1 < strlen(value) ? NULL : "a buffer and a file, such as y=y.npy";
    }
    case CW_CLI_OPTION_TRACE:
        request->trace = value;
        return NULL;
    case CW_CLI_OPTION_SM:
        request->sm = parse_sm(value);
        return request->sm ? NULL : "a GPU such as 90 or sm_90";
    case CW_CLI_OPTION_FILTER:
        push(&request->filters, value);
        return NULL;
    case CW_CLI_OPTION_SAVE_JOB:
        request->job_path = value;
        return NULL;
    case CW_CLI_OPTION_DEVICE:
        return parse_count(value, 0, INT32_MAX, &request->device) ? NULL : "a GPU's number, from 0";
    case CW_CLI_OPTION_PLUGIN:
        push(&request->plugins, value);
        return NULL;
    default:
        return parse_tolerance(value, id == CW_CLI_OPTION_ATOL ? &request->atol : &request->rtol)
                   ? NULL
                   : "a tolerance such as 1e-6";
    }
}

/* Returns NULL, or what is wrong. */
static char *read_option(command_line *line, const char *argument, const char *value) {
    const size_t of_any = find_option(NULL, argument);
    const size_t id = find_option(line->command, argument);
    if (of_any == CW_CLI_OPTION_COUNT)
        return describe_unknown_option(line->command, argument);
    const char *word = cw_cli_options[of_any].word;
    if (id == CW_CLI_OPTION_COUNT)
        return cw_cli_format("this command does not take %s", word);
    if (!cw_cli_options[id].value && value)
        return cw_cli_format("a value cannot be given to %s", word);
    if (cw_cli_options[id].value && (!value || !*value))
        return cw_cli_format("a value must follow %s", word);
    if (line->given[id] &&
        (id == CW_CLI_OPTION_VS || id == CW_CLI_OPTION_TRACE || id == CW_CLI_OPTION_SAVE_JOB))
        return cw_cli_format("%s can be given only once", word);
    line->given[id] = true;
    const char *wanted = value ? store_value(&line->request, id, value) : NULL;
    return wanted ? cw_cli_format("%s takes %s, not %s", word, wanted, value) : NULL;
}

/* ---- The whole line -------------------------------------------------------------------------- */

/* `arguments` ends with NULL. */
static void separate(command_line *line, const char *const *arguments) {
    for (bool options_ended = false; *arguments; arguments++) {
        const char *argument = *arguments;
        if (options_ended || argument[0] != '-' || !argument[1]) {
            push(&line->words, argument);
        } else if (strcmp(argument, "--") == 0) {
            options_ended = true;
        } else {
            const size_t id = find_option(NULL, argument);
            const char *equals = strchr(argument, '=');
            const bool takes_next =
                id < CW_CLI_OPTION_COUNT && cw_cli_options[id].value && arguments[1];
            push(&line->options, argument);
            push(&line->values, equals ? equals + 1 : takes_next ? *++arguments : NULL);
        }
    }
}

static size_t first_file(const cw_cli_command *command) {
    return command->operands == CW_CLI_NAME_AND_FILES ? 2 : 1;
}

/* Returns NULL, or what is wrong. */
static char *check_command(const command_line *line) {
    static const char *const wanted[] = {[CW_CLI_FILES] = "a file",
                                         [CW_CLI_NAME_AND_FILES] = "a name and a file",
                                         [CW_CLI_JOB] =
                                             "a job file, or a file of CUDA code and a launch,"};
    const cw_cli_command *command = line->command;
    if (wanted[command->operands] && line->words.count <= first_file(command))
        return cw_cli_format("give %s to %s", wanted[command->operands], command->word);
    if (line->given[CW_CLI_OPTION_GATE] && !line->given[CW_CLI_OPTION_VS])
        return cw_cli_format("--gate needs --vs, for something to compare with");
    if (line->given[CW_CLI_OPTION_DOT] && line->given[CW_CLI_OPTION_JSON])
        return cw_cli_format("give either --dot or --json");
    return NULL;
}

static void print_version(void) {
    const uint32_t version = cw_version();
    const uint32_t major = CW_MAKE_VERSION(1, 0, 0);
    const uint32_t minor = CW_MAKE_VERSION(0, 1, 0);
    printf("cuwright %" PRIu32 ".%" PRIu32 ".%" PRIu32 "\n", version / major,
           version % major / minor, version % minor);
}

static cw_cli_exit run_command(command_line *line) {
    const cw_cli_command *command = line->command;
    cw_cli_request *request = &line->request;
    request->command = command->word;
    request->name = command->operands == CW_CLI_NAME_AND_FILES ? line->words.items[1] : NULL;
    request->files = line->words.items + first_file(command);
    request->file_count = line->words.count - first_file(command);
    request->full = line->given[CW_CLI_OPTION_FULL];
    request->access = line->given[CW_CLI_OPTION_ACCESS];
    request->json = line->given[CW_CLI_OPTION_JSON];
    request->has_gate = line->given[CW_CLI_OPTION_GATE];
    request->fuse = line->given[CW_CLI_OPTION_FUSE];
    request->contain_faults = line->given[CW_CLI_OPTION_CONTAIN_FAULTS];
    request->strict = !line->given[CW_CLI_OPTION_NO_STRICT];
    request->dot = line->given[CW_CLI_OPTION_DOT];
    request->warm = line->given[CW_CLI_OPTION_WARM];
    return command->run(request);
}

static cw_cli_exit dispatch(command_line *line) {
    const char *word = line->words.count ? line->words.items[0] : NULL;
    for (size_t i = 0; word && i < CW_CLI_COMMAND_COUNT; i++)
        if (strcmp(word, cw_cli_commands[i].word) == 0)
            line->command = &cw_cli_commands[i];
    if (word && !line->command) {
        note_error(line, describe_unknown_command(word));
        return cw_cli_misuse(NULL, "%s", line->problem);
    }
    for (size_t i = 0; i < line->options.count; i++)
        note_error(line, read_option(line, line->options.items[i], line->values.items[i]));
    if (line->given[CW_CLI_OPTION_HELP]) {
        cw_cli_print_help(line->command);
        return CW_CLI_DONE;
    }
    if (line->given[CW_CLI_OPTION_VERSION] && !line->problem) {
        print_version();
        return CW_CLI_DONE;
    }
    note_error(line, line->command ? check_command(line) : describe_unknown_command(NULL));
    return line->command && !line->problem ? run_command(line)
                                           : cw_cli_misuse(word, "%s", line->problem);
}

static void *allocate_json(size_t size) {
    return cw_cli_alloc(size, 1);
}

int main(int argc, char **argv) {
    /* A library's listing runs to megabytes. */
    static char buffer[1 << 16];
    if (!isatty(STDOUT_FILENO))
        (void)setvbuf(stdout, buffer, _IOFBF, sizeof buffer);
    json_set_alloc_funcs(allocate_json, free);

    command_line line = {.request = {.rounds = 20, .gate = 3}};
    cw_cli_request *request = &line.request;
    cw_cli_list *const lists[] = {&line.words,       &line.options,      &line.values,
                                  &request->filters, &request->settings, &request->plugins,
                                  &request->prints,  &request->saves};
    const size_t list_count = sizeof lists / sizeof *lists;
    const char **items = cw_cli_alloc(list_count * (size_t)argc, sizeof *items);
    for (size_t i = 0; i < list_count; i++)
        lists[i]->items = items + i * (size_t)argc;
    separate(&line, (const char *const *)argv + (argc > 0));
    cw_cli_exit result = dispatch(&line);
    free(line.problem);
    free((void *)items);

    const int error = cw_cli_flush();
    if (ferror(stdout)) {
        (void)fprintf(stderr, "cuwright: cannot write to standard output%s%s\n", error ? ": " : "",
                      error ? strerror(error) : "");
        if (result == CW_CLI_DONE)
            result = CW_CLI_BAD_INPUT;
    }
    return (int)result;
}
