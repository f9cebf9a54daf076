/* The commands and their options, and the help. cuwright.1.in says the same in more detail.
 * Lines of help fit in 80 columns. */
#include "commands.h"

#include <stdio.h>
#include <stdlib.h>

const cw_cli_option cw_cli_options[CW_CLI_OPTION_COUNT] = {
    [CW_CLI_OPTION_SET] = {"--set", "NAME=VALUE",
                           "set a param, input, module or buffer; A,B,C is a sweep"},
    [CW_CLI_OPTION_VS] = {"--vs", "OTHER",
                          "compare with an image, NAME=VALUE, job file or \"unfused\""},
    [CW_CLI_OPTION_GATE] = {"--gate", "PERCENT",
                            "exit with 5 if a point is this much slower than OTHER"},
    [CW_CLI_OPTION_WARM] = {"--warm", NULL, "do not empty the L2 cache before each launch"},
    [CW_CLI_OPTION_ROUNDS] = {"--rounds", "N", "time this many rounds of 10 launches; default: 20"},
    [CW_CLI_OPTION_PRINT] = {"--print", "NAME", "print a buffer, or a slice such as y[0:8]"},
    [CW_CLI_OPTION_SAVE_BUFFER] = {"--save", "NAME=FILE",
                                   "write a buffer as .npy, or else as bare bytes"},
    [CW_CLI_OPTION_TRACE] = {"--trace", "FILE", "write each node's time, for Perfetto"},
    [CW_CLI_OPTION_SM] = {"--sm", "N", "read what this GPU would run, as 90 or sm_90"},
    [CW_CLI_OPTION_FILTER] = {"--filter", "TEXT",
                              "list only names that contain TEXT; repeat to narrow"},
    [CW_CLI_OPTION_FULL] = {"--full", NULL, "show whole names, raw symbols and parameter layouts"},
    [CW_CLI_OPTION_ACCESS] = {"--access", NULL,
                              "analyse the kernels, even if there are more than 200"},
    [CW_CLI_OPTION_DOT] = {"--dot", NULL, "print the graph for Graphviz, or with --fuse its steps"},
    [CW_CLI_OPTION_JSON] = {"--json", NULL, "print JSON, which always has whole names"},
    [CW_CLI_OPTION_SAVE_JOB] = {"--save", "FILE", "write the one-liner as a job file"},
    [CW_CLI_OPTION_FUSE] = {"--fuse", NULL,
                            "merge kernels where that changes no bit of the result"},
    [CW_CLI_OPTION_CONTAIN_FAULTS] = {"--contain-faults", NULL,
                                      "check each access, and name the thread that goes wrong"},
    [CW_CLI_OPTION_NO_STRICT] = {"--no-strict", NULL,
                                 "only warn of certain mistakes, such as an overrun"},
    [CW_CLI_OPTION_DEVICE] = {"--device", "N", "use this GPU; default: 0"},
    [CW_CLI_OPTION_PLUGIN] = {"--plugin", "LIB.so",
                              "take the functions of host and capture nodes from here"},
    [CW_CLI_OPTION_ATOL] = {"--atol", "X", "replace each expectation's absolute tolerance"},
    [CW_CLI_OPTION_RTOL] = {"--rtol", "X", "replace each expectation's relative tolerance"},
    [CW_CLI_OPTION_HELP] = {"--help", NULL, "print this, also as -h"},
    [CW_CLI_OPTION_VERSION] = {"--version", NULL, "print the version"},
};

#define TAKES(option) (1U << CW_CLI_OPTION_##option)
#define OF_JOBS (TAKES(SET) | TAKES(FUSE) | TAKES(CONTAIN_FAULTS) | TAKES(NO_STRICT))
#define OF_LAUNCHES (OF_JOBS | TAKES(DEVICE) | TAKES(PLUGIN) | TAKES(ATOL) | TAKES(RTOL))

const cw_cli_command cw_cli_commands[CW_CLI_COMMAND_COUNT] = {
    {
        "inspect",
        cw_cli_inspect,
        .operands = CW_CLI_FILES,
        .options = TAKES(SM) | TAKES(FILTER) | TAKES(FULL) | TAKES(ACCESS) | TAKES(JSON),
        .summary = "list units, targets, kernels and variables",
        .details =
            "Lists the kernels and variables of each unit, which is one compiled .cu file.\n"
            "The target in [brackets] is the one described. BYTES is the size of a\n"
            "variable, or of a kernel's parameters. A name too long for the line is\n"
            "shortened with \"...\". A filter searches whole names, ignoring case, and also\n"
            "takes the start of a raw symbol. Below a kernel are its parameters, with what\n"
            "its PTX does through each. Without --sm, each unit's newest target is read.\n"
            "No GPU is needed.\n",
        .examples = "  cuwright inspect kernels.fatbin\n"
                    "  cuwright inspect libcusparse.so --sm 90 --filter csrmv --filter double\n"
                    "  cuwright inspect solver.o --filter 'fx::fill<' --full\n"
                    "  cuwright inspect libcurand.so --json\n",
        .failure = "bad file or no match",
    },
    {
        "resolve",
        cw_cli_resolve,
        .operands = CW_CLI_NAME_AND_FILES,
        .options = TAKES(SM),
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
        .operands = CW_CLI_ANY_FILES,
        .summary = "show the driver and the GPUs, and whether each file loads on them",
        .details = "Shows the driver, each GPU and the features that they allow, and tests that\n"
                   "queued launches keep their values. Loads each FILE on each GPU, and says why\n"
                   "if that fails. None of its kernels is run.\n",
        .examples = "  cuwright doctor kernels.fatbin\n"
                    "  cuwright doctor\n",
        .failure = "a file does not load",
        .more_statuses = ",\n3 no usable GPU",
    },
    {
        "check",
        cw_cli_check,
        .operands = CW_CLI_JOB,
        .options = OF_JOBS | TAKES(SM),
        .summary = "look for mistakes in a job, with no GPU",
        .details = "Loads every point of the job's sweep, and looks for mistakes such as a wrong\n"
                   "argument or a thread that leaves its buffer. Of a data file it reads only the\n"
                   "header. No GPU is needed. Without --sm, it plans for sm_90, or else for a GPU\n"
                   "that the job has code for.\n",
        .examples = "  cuwright check blur.json\n"
                    "  cuwright check blur.json --set block=64,1024 --sm 80\n",
        .failure = "a mistake",
    },
    {
        "plan",
        cw_cli_plan,
        .operands = CW_CLI_JOB,
        .options = OF_JOBS | TAKES(SM) | TAKES(DOT) | TAKES(JSON) | TAKES(SAVE_JOB),
        .summary = "show a job's nodes, edges and steps, with no GPU",
        .details =
            "Lists the job's nodes with the edges between them, and then the steps that the\n"
            "driver would be given. With --fuse it says why kernels are merged or are not.\n"
            "It uses the file's own params, and the first point of --set. No GPU is needed.\n",
        .examples =
            "  cuwright plan solver.json --fuse\n"
            "  cuwright plan solver.json --dot > solver.dot\n"
            "  cuwright plan ops.ptx 'twice<<<4, 256>>>(x: f32[1024] = 1)' --save ops.json\n",
        .failure = "bad job",
    },
    {
        "run",
        cw_cli_run,
        .operands = CW_CLI_JOB,
        .options = OF_LAUNCHES | TAKES(PRINT) | TAKES(SAVE_BUFFER) | TAKES(TRACE),
        .summary = "launch a job once, and verify its result",
        .details = "Launches the job once, with the file's own params or for each point of --set,\n"
                   "and tests what it expects. If that fails, it names the worst element.\n"
                   "With CW_CHECK=1 in the environment, it also names a node that writes astray.\n",
        .examples = "  cuwright run blur.json --set main=new.fatbin --save y=y.npy\n"
                    "  cuwright run ops.ptx 'twice<<<1, 8>>>(x: f32[8] = iota)' --print x\n"
                    "  cuwright run particles.json --plugin particles.so --trace particles.trace\n",
        .failure = "bad job, a crash or a fault",
        .more_statuses = ",\n3 no usable GPU, 4 wrong result",
    },
    {
        "bench",
        cw_cli_bench,
        .operands = CW_CLI_JOB,
        .options =
            OF_LAUNCHES | TAKES(VS) | TAKES(GATE) | TAKES(WARM) | TAKES(ROUNDS) | TAKES(JSON),
        .summary = "verify and time each point of a job, or compare two builds",
        .details =
            "Verifies each point of the sweep, and then times it on the GPU's own clock.\n"
            "TIME is the median of the rounds. With --vs, the two sides take turns, and\n"
            "their outputs are compared if the job expects nothing. The verdict is \"slower\"\n"
            "or \"faster\" if the whole 95% INTERVAL of the change is beyond the gate (by\n"
            "default 3%) and 0.1 us, \"same\" if it is inside the gate, and else \"unsure\".\n"
            "The JSON is that of Google Benchmark.\n",
        .examples = "  cuwright bench blur.json --set n=1Mi,16Mi --json\n"
                    "  cuwright bench solver.json --vs unfused\n"
                    "  cuwright bench blur.fatbin 'radius = i32(2)' \\\n"
                    "    'blur<<<cdiv(n, b), b>>>(out(f32[n]), in(f32[n] = random(-1, 1)), n)' \\\n"
                    "    --set n=1Mi --set b=128,256 --vs old.fatbin --gate 3\n",
        .failure = "bad job, a crash or a fault",
        .more_statuses = ",\n3 no usable GPU, 4 wrong result, 5 slower than --gate allows",
    },
};

bool cw_cli_takes(const cw_cli_command *command, size_t option) {
    return !command || option >= CW_CLI_OPTION_HELP || command->options >> option & 1;
}

/* The caller frees it. */
static char *spell(const cw_cli_option *option) {
    return cw_cli_format("%s%s%s", option->word, option->value ? " " : "",
                         option->value ? option->value : "");
}

static void print_synopsis(const char *prefix, const cw_cli_command *command) {
    enum { COLUMNS = 80 };
    static const char *const operands[] = {[CW_CLI_ANY_FILES] = "[FILE...]",
                                           [CW_CLI_FILES] = "FILE...",
                                           [CW_CLI_NAME_AND_FILES] = "NAME FILE...",
                                           [CW_CLI_JOB] = "JOB"};
    const int indent = printf("%-6s cuwright %s", prefix, command->word);
    int column = indent + printf(" %s", operands[command->operands]);
    for (size_t i = 0; i < CW_CLI_OPTION_HELP; i++) {
        if (!cw_cli_takes(command, i))
            continue;
        char *option = spell(&cw_cli_options[i]);
        if (column + snprintf(NULL, 0, " [%s]", option) >= COLUMNS)
            column = printf("\n%*s", indent, "") - 1;
        column += printf(" [%s]", option);
        free(option);
    }
    printf("\n");
}

static void print_options(const cw_cli_command *command) {
    printf("\nOptions:\n");
    for (size_t i = 0; i < CW_CLI_OPTION_COUNT; i++) {
        char *option = spell(&cw_cli_options[i]);
        if (cw_cli_takes(command, i))
            printf("  %-18s%s\n", option, cw_cli_options[i].help);
        free(option);
    }
}

static void print_overview(void) {
    for (size_t i = 0; i < CW_CLI_COMMAND_COUNT; i++)
        print_synopsis(i ? "" : "usage:", &cw_cli_commands[i]);
    printf("\nShows what prebuilt CUDA code holds, and checks, runs and times it.\n\nCommands:\n");
    for (size_t i = 0; i < CW_CLI_COMMAND_COUNT; i++)
        printf("  %-9s%s\n", cw_cli_commands[i].word, cw_cli_commands[i].summary);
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
    for (size_t i = 0; i < CW_CLI_COMMAND_COUNT; i++)
        if (!command || command == &cw_cli_commands[i])
            printf("%s", cw_cli_commands[i].examples);
    printf("\n");
    if (!command || command->operands != CW_CLI_JOB)
        printf("A FILE is PTX, a cubin, a fatbin, or a program, library, object or archive\n"
               "that embeds CUDA code.\n");
    if (!command || command->operands == CW_CLI_JOB)
        printf("A JOB is a job file, or a one-liner: a file of CUDA code followed by launches,\n"
               "'KERNEL<<<GRID, BLOCK[, SHARED]>>>(ARGS)', and constants, 'NAME = i32(2)'.\n"
               "A buffer is declared where it is first passed, as [NAME:] TYPE[DIMS] [= DATA].\n"
               "DATA is a number, iota, random(LOW, HIGH) or @FILE. --set declares the params.\n");
    const char *more =
        (command ? command : &cw_cli_commands[CW_CLI_COMMAND_COUNT - 1])->more_statuses;
    printf("Exit status: 0 done, 1 %s, 2 wrong usage%s.\nSee also %s'man cuwright'.\n",
           command ? command->failure : "bad input", more ? more : "",
           command ? "" : "'cuwright COMMAND --help' and ");
}
