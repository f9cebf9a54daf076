/* cuwright.1.in and docs/command.md say the same at more length. Lines fit in 80 columns. */
#include "usage.h"

#include <stdio.h>
#include <string.h>

const cw_cli_option cw_cli_options[CW_CLI_OPTION_COUNT] = {
    [CW_CLI_SM] = {"--sm", "N", "read what this GPU would run, as 90 or sm_90; default: newest"},
    [CW_CLI_FILTER] = {"--filter", "TEXT", "list only names that contain TEXT; repeat to narrow"},
    [CW_CLI_FULL] = {"--full", NULL, "show whole names, raw symbols and parameter layouts"},
    [CW_CLI_JSON] = {"--json", NULL, "print JSON, which always has whole names"},
    [CW_CLI_HELP] = {"--help", NULL, "print this, also as -h"},
    [CW_CLI_VERSION] = {"--version", NULL, "print the version"},
};

static const cw_cli_command commands[] = {
    {
        "inspect",
        cw_cli_inspect,
        .needs_files = true,
        .takes = {[CW_CLI_SM] = true,
                  [CW_CLI_FILTER] = true,
                  [CW_CLI_FULL] = true,
                  [CW_CLI_JSON] = true},
        .summary = "list units, targets, kernels and variables",
        .details =
            "Lists the kernels and variables of each unit, which is one compiled .cu file.\n"
            "The target in [brackets] is the one described. BYTES is the size of a\n"
            "variable, or of a kernel's parameters. A name too long for the line is\n"
            "shortened with \"...\". A filter searches whole names, ignoring case, and also\n"
            "takes the start of a raw symbol. No GPU is needed.\n",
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
        .takes = {[CW_CLI_SM] = true},
        .summary = "print the raw symbol that a C++ name means",
        .details = "Prints the raw symbol of each copy that NAME would mean in a module of these\n"
                   "files, one a line. Where several units have a copy, NAME@* means them all and\n"
                   "NAME@2 that of unit 2. If NAME means nothing, or several things, the\n"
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
        .details = "Shows the driver, each GPU and the features that they allow. Loads each FILE\n"
                   "on each GPU, and says why if that fails. No kernel is run.\n",
        .examples = "  cuwright doctor kernels.fatbin\n"
                    "  cuwright doctor\n",
        .failure = "a file does not load",
    },
};

enum { COMMAND_COUNT = sizeof commands / sizeof *commands };

const cw_cli_command *cw_cli_find_command(const char *word) {
    for (size_t i = 0; i < COMMAND_COUNT; i++)
        if (strcmp(word, commands[i].word) == 0)
            return &commands[i];
    return NULL;
}

/* Returns its width. */
static int print_option(const cw_cli_option *option) {
    return printf("%s%s%s", option->word, option->value ? " " : "",
                  option->value ? option->value : "");
}

static void print_synopsis(const char *lead, const cw_cli_command *command) {
    printf("%-6s cuwright %s %s%s", lead, command->word, command->needs_name ? "NAME " : "",
           command->needs_files ? "FILE..." : "[FILE...]");
    for (size_t i = 0; i < CW_CLI_HELP; i++) {
        if (!command->takes[i])
            continue;
        printf(" [");
        print_option(&cw_cli_options[i]);
        printf("]");
    }
    printf("\n");
}

static void print_options(const cw_cli_command *command) {
    enum { WIDTH = 15 };
    printf("\nOptions:\n");
    for (size_t i = 0; i < CW_CLI_OPTION_COUNT; i++) {
        if (command && i < CW_CLI_HELP && !command->takes[i])
            continue;
        printf("  ");
        const int width = print_option(&cw_cli_options[i]);
        printf("%*s%s\n", width < WIDTH ? WIDTH - width : 1, "", cw_cli_options[i].help);
    }
}

static void print_overview(void) {
    for (size_t i = 0; i < COMMAND_COUNT; i++)
        print_synopsis(i ? "" : "usage:", &commands[i]);
    printf("\nShows what prebuilt CUDA code holds, and whether it loads.\n\nCommands:\n");
    for (size_t i = 0; i < COMMAND_COUNT; i++)
        printf("  %-9s%s\n", commands[i].word, commands[i].summary);
}

void cw_cli_print_help(const cw_cli_command *command) {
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
