/* The commands and their options: the help, and reading the command line. */
#include "cli.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    OPTION_SM,
    OPTION_FILTER,
    OPTION_FULL,
    OPTION_ACCESS,
    OPTION_JSON,
    OPTION_HELP,
    OPTION_VERSION,
    OPTION_COUNT
};

typedef struct option_spec {
    const char *word;
    const char *value; /* what the help calls it, or NULL if it takes none */
    const char *help;
} option_spec;

typedef struct command_spec {
    const char *word;
    cw_cli_exit (*run)(const cw_cli_request *request);
    bool needs_name, needs_files;
    bool accepts[OPTION_HELP]; /* --help and --version go with any command, or with none */
    const char *summary;
    const char *details;
    const char *examples;
    const char *failure; /* what exit status 1 means */
} command_spec;

/* cuwright.1.in and docs/command.md say the same in more detail. Lines fit in 80 columns. */
static const option_spec options[OPTION_COUNT] = {
    [OPTION_SM] = {"--sm", "N", "read what this GPU would run, as 90 or sm_90; default: newest"},
    [OPTION_FILTER] = {"--filter", "TEXT", "list only names that contain TEXT; repeat to narrow"},
    [OPTION_FULL] = {"--full", NULL, "show whole names, raw symbols and parameter layouts"},
    [OPTION_ACCESS] = {"--access", NULL, "analyse the kernels, even if there are more than 200"},
    [OPTION_JSON] = {"--json", NULL, "print JSON, which always has whole names"},
    [OPTION_HELP] = {"--help", NULL, "print this, also as -h"},
    [OPTION_VERSION] = {"--version", NULL, "print the version"},
};

static const command_spec commands[] = {
    {
        "inspect",
        cw_cli_inspect,
        .needs_files = true,
        .accepts = {[OPTION_SM] = true,
                    [OPTION_FILTER] = true,
                    [OPTION_FULL] = true,
                    [OPTION_ACCESS] = true,
                    [OPTION_JSON] = true},
        .summary = "list units, targets, kernels and variables",
        .details =
            "Lists the kernels and variables of each unit, which is one compiled .cu file.\n"
            "The target in [brackets] is the one described. BYTES is the size of a\n"
            "variable, or of a kernel's parameters. A name too long for the line is\n"
            "shortened with \"...\". A filter searches whole names, ignoring case, and also\n"
            "takes the start of a raw symbol. Below a kernel are its parameters, with what\n"
            "its PTX does through each. No GPU is needed.\n",
        .examples = "  cuwright inspect kernels.fatbin\n"
                    "  cuwright inspect libcusparse.so --sm 90 --filter csrmv --filter double\n"
                    "  cuwright inspect solver.o --filter 'fx::fill<' --full\n"
                    "  cuwright inspect libcurand.so --json\n",
        .failure = "bad file or no match",
    },
    {
        "resolve",
        cw_cli_resolve,
        .needs_name = true,
        .needs_files = true,
        .accepts = {[OPTION_SM] = true},
        .summary = "print the raw symbol that a name means",
        .details = "Prints the raw symbol of each copy that NAME would mean in a module of these\n"
                   "files, one a line. Where several units have a copy, NAME@* means them all and\n"
                   "NAME@2 that of unit 2. If NAME is not found or is ambiguous, the\n"
                   "candidates are listed. No GPU is needed.\n",
        .examples = "  cuwright resolve 'fx::fill<double>' kernels.fatbin\n"
                    "  cuwright resolve 'scale(float*, int)' kernels.ptx\n"
                    "  cuwright resolve 'dt@*' setup.cubin step.cubin --sm 90\n",
        .failure = "bad file or name",
    },
    {
        "doctor",
        cw_cli_doctor,
        .summary = "show the driver and the GPUs, and whether each file loads on them",
        .details = "Shows the driver, each GPU and the features that they allow, and tests that\n"
                   "queued launches keep their values. Loads each FILE on each GPU, and says why\n"
                   "if that fails. None of its kernels is run.\n",
        .examples = "  cuwright doctor kernels.fatbin\n"
                    "  cuwright doctor\n",
        .failure = "a file does not load",
    },
};

enum { COMMAND_COUNT = sizeof commands / sizeof *commands };

static const command_spec *find_command(const char *word) {
    for (size_t i = 0; i < COMMAND_COUNT; i++)
        if (strcmp(word, commands[i].word) == 0)
            return &commands[i];
    return NULL;
}

/* Returns the number of characters printed. */
static int print_option(const option_spec *option) {
    return printf("%s%s%s", option->word, option->value ? " " : "",
                  option->value ? option->value : "");
}

static void print_synopsis(const char *prefix, const command_spec *command) {
    enum { OPTIONS_IN_A_LINE = 3 };
    const int indent = printf("%-6s cuwright %s", prefix, command->word);
    printf(" %s%s", command->needs_name ? "NAME " : "",
           command->needs_files ? "FILE..." : "[FILE...]");
    for (size_t i = 0, count = 0; i < OPTION_HELP; i++) {
        if (!command->accepts[i])
            continue;
        if (count++ == OPTIONS_IN_A_LINE)
            printf("\n%*s", indent, "");
        printf(" [");
        print_option(&options[i]);
        printf("]");
    }
    printf("\n");
}

static void print_options(const command_spec *command) {
    enum { WIDTH = 15 };
    printf("\nOptions:\n");
    for (size_t i = 0; i < OPTION_COUNT; i++) {
        if (command && i < OPTION_HELP && !command->accepts[i])
            continue;
        printf("  ");
        const int width = print_option(&options[i]);
        printf("%*s%s\n", width < WIDTH ? WIDTH - width : 1, "", options[i].help);
    }
}

static void print_overview(void) {
    for (size_t i = 0; i < COMMAND_COUNT; i++)
        print_synopsis(i ? "" : "usage:", &commands[i]);
    printf("\nShows what prebuilt CUDA code holds, and whether it loads.\n\nCommands:\n");
    for (size_t i = 0; i < COMMAND_COUNT; i++)
        printf("  %-9s%s\n", commands[i].word, commands[i].summary);
}

/* With NULL, it prints the help for all commands. */
static void print_help(const command_spec *command) {
    if (command) {
        print_synopsis("usage:", command);
        printf("\n%s", command->details);
    } else {
        print_overview();
    }
    print_options(command);
    printf("\nExamples:\n");
    for (size_t i = 0; i < COMMAND_COUNT; i++)
        if (!command || command == &commands[i])
            printf("%s", commands[i].examples);
    printf("\nA FILE is PTX, a cubin, a fatbin, or a program, library, object or archive\n"
           "that embeds CUDA code.\n"
           "Exit status: 0 done, 1 %s, 2 wrong usage%s.\n"
           "See also %s'man cuwright'.\n",
           command ? command->failure : "bad input",
           !command || command->run == cw_cli_doctor ? ", 3 no usable GPU" : "",
           command ? "" : "'cuwright COMMAND --help' and ");
}

/* ---- Reading the command line ---------------------------------------------------------------- */

/* getopt_long would accept --fi for --filter, and then no later release could add an option that
 * starts that way. */

typedef struct command_line {
    const char **words; /* the arguments that are not options */
    size_t word_count;
    cw_cli_request request;
    bool given[OPTION_COUNT];

    /* The first error. Its message is these two strings joined. */
    const char *problem;
    const char *subject;
} command_line;

static void note_error(command_line *line, const char *problem, const char *subject) {
    if (line->problem)
        return;
    line->problem = problem;
    line->subject = subject;
}

/* Returns 0 if `text` is not a compute capability. */
static uint32_t parse_sm(const char *text) {
    const char *digits = strncmp(text, "sm_", 3) == 0 ? text + 3 : text;
    const size_t length = strspn(digits, "0123456789");
    if (length < 2 || length > 3 || digits[length] || digits[0] == '0')
        return 0;
    return (uint32_t)strtoul(digits, NULL, 10);
}

/* Returns OPTION_COUNT for an unknown option. */
static size_t find_option(const char *argument) {
    if (strcmp(argument, "-h") == 0)
        return OPTION_HELP;
    const size_t length = strcspn(argument, "=");
    size_t id = 0;
    while (id < OPTION_COUNT &&
           (strlen(options[id].word) != length || strncmp(options[id].word, argument, length) != 0))
        id++;
    return id;
}

static void parse_value(command_line *line, size_t id, const char *value) {
    if (!value || !*value) {
        note_error(line, "a value must follow ", options[id].word);
    } else if (id == OPTION_FILTER) {
        line->request.filters[line->request.filter_count++] = value;
    } else {
        line->request.sm = parse_sm(value);
        if (!line->request.sm)
            note_error(line, "--sm takes a GPU such as 90 or sm_90, not ", value);
    }
}

/* `next` is NULL after the last argument. Returns whether it was the option's value. */
static bool parse_option(command_line *line, const char *argument, const char *next) {
    const size_t id = find_option(argument);
    if (id == OPTION_COUNT) {
        note_error(line, "there is no option ", argument);
        return false;
    }
    const char *equals = strchr(argument, '=');
    if (options[id].value) {
        parse_value(line, id, equals ? equals + 1 : next);
    } else if (equals) {
        note_error(line, "no value goes with ", options[id].word);
        return false;
    }
    line->given[id] = true;
    return options[id].value && !equals;
}

static void parse(command_line *line, const char *const *arguments, size_t count) {
    bool options_ended = false;
    for (size_t i = 0; i < count; i++) {
        if (options_ended || arguments[i][0] != '-' || !arguments[i][1])
            line->words[line->word_count++] = arguments[i];
        else if (strcmp(arguments[i], "--") == 0)
            options_ended = true;
        else
            i += parse_option(line, arguments[i], i + 1 < count ? arguments[i + 1] : NULL);
    }
}

static size_t first_file(const command_spec *command) {
    return command->needs_name ? 2 : 1;
}

static void check_command(command_line *line, const command_spec *command) {
    for (size_t id = 0; id < OPTION_HELP; id++)
        if (line->given[id] && !command->accepts[id])
            note_error(line, "this command does not take ", options[id].word);
    if (command->needs_files && line->word_count <= first_file(command))
        note_error(line, command->needs_name ? "give a name and a file to " : "give a file to ",
                   command->word);
}

static cw_cli_exit report_usage_error(const command_line *line, const command_spec *command) {
    (void)fprintf(stderr, "cuwright: %s%s\nTry 'cuwright %s%s--help'.\n", line->problem,
                  cw_cli_plain(line->subject), command ? command->word : "", command ? " " : "");
    return CW_CLI_USAGE;
}

static void print_version(void) {
    const uint32_t version = cw_version();
    const uint32_t major = CW_MAKE_VERSION(1, 0, 0);
    const uint32_t minor = CW_MAKE_VERSION(0, 1, 0);
    printf("cuwright %" PRIu32 ".%" PRIu32 ".%" PRIu32 "\n", version / major,
           version % major / minor, version % minor);
}

static cw_cli_exit dispatch(command_line *line) {
    const command_spec *command = line->word_count ? find_command(line->words[0]) : NULL;
    if (line->word_count && !command) {
        note_error(line, "the commands are inspect, resolve and doctor, not ", line->words[0]);
        return report_usage_error(line, NULL);
    }
    if (line->given[OPTION_HELP]) {
        print_help(command);
        return CW_CLI_DONE;
    }
    if (line->given[OPTION_VERSION] && !line->problem) {
        print_version();
        return CW_CLI_DONE;
    }
    if (!command) {
        note_error(line, "give a command: inspect, resolve or doctor", "");
        return report_usage_error(line, NULL);
    }
    check_command(line, command);
    if (line->problem)
        return report_usage_error(line, command);
    cw_cli_request *request = &line->request;
    request->name = command->needs_name ? line->words[1] : NULL;
    request->files = line->words + first_file(command);
    request->file_count = line->word_count - first_file(command);
    request->full = line->given[OPTION_FULL];
    request->access = line->given[OPTION_ACCESS];
    request->json = line->given[OPTION_JSON];
    return command->run(request);
}

int main(int argc, char **argv) {
    /* A library's listing runs to megabytes. */
    static char buffer[1 << 16];
    if (!isatty(STDOUT_FILENO))
        (void)setvbuf(stdout, buffer, _IOFBF, sizeof buffer);

    const size_t count = argc ? (size_t)argc - 1 : 0;
    command_line line = {.words = cw_cli_alloc(count, sizeof *line.words),
                         .request.filters = cw_cli_alloc(count, sizeof *line.request.filters)};
    parse(&line, (const char *const *)argv + 1, count);
    cw_cli_exit result = dispatch(&line);
    free((void *)line.words);
    free((void *)line.request.filters);

    const int error = cw_cli_flush();
    if (ferror(stdout)) {
        (void)fprintf(stderr, "cuwright: cannot write to standard output%s%s\n", error ? ": " : "",
                      error ? strerror(error) : "");
        if (result == CW_CLI_DONE)
            result = CW_CLI_BAD_INPUT;
    }
    return (int)result;
}
