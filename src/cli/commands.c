/* The commands and their options, and the help. cuwright.1.in says the same in more detail.
 * Lines of help fit in 80 columns. */
#include "commands.h"

#include <stdio.h>
#include <stdlib.h>

const cw_cli_option cw_cli_options[CW_CLI_OPTION_COUNT] = {
    [CW_CLI_OPTION_SET] = {"--set", "NAME=VALUE",
                           "set a param, input, module or buffer; A,B,C tries each"},
    [CW_CLI_OPTION_VS] = {"--vs", "OTHER",
                          "compare with a FILE, job file, NAME=VALUE or \"unfused\""},
    [CW_CLI_OPTION_GATE] = {"--gate", "PERCENT",
                            "exit with status 5 if this much slower than OTHER"},
    [CW_CLI_OPTION_WARM] = {"--warm", NULL, "do not flush the L2 cache before each launch"},
    [CW_CLI_OPTION_ROUNDS] = {"--rounds", "N", "time this many rounds of 10 launches; default: 20"},
    [CW_CLI_OPTION_PRINT] = {"--print", "NAME", "print a buffer, or a slice such as y[0:8]"},
    [CW_CLI_OPTION_SAVE_BUFFER] = {"--save", "NAME=FILE",
                                   "write a buffer to a .npy file, or as raw bytes"},
    [CW_CLI_OPTION_TRACE] = {"--trace", "FILE",
                             "write a timeline of the nodes, to open in Perfetto"},
    [CW_CLI_OPTION_SM] = {"--sm", "N", "use the code for this compute capability, such as 90"},
    [CW_CLI_OPTION_FILTER] = {"--filter", "TEXT",
                              "list only names that contain TEXT; repeat to narrow"},
    [CW_CLI_OPTION_FULL] = {"--full", NULL,
                            "show full names, mangled symbols and parameter layouts"},
    [CW_CLI_OPTION_ACCESS] = {"--access", NULL,
                              "analyse the kernels, even if there are more than 200"},
    [CW_CLI_OPTION_DOT] = {"--dot", NULL,
                           "print the graph for Graphviz; with --fuse, after fusion"},
    [CW_CLI_OPTION_JSON] = {"--json", NULL, "print JSON, in which names are never shortened"},
    [CW_CLI_OPTION_SAVE_JOB] = {"--save", "FILE", "write the one-liner as a job file"},
    [CW_CLI_OPTION_FUSE] = {"--fuse", NULL, "fuse kernels where the results stay bit-identical"},
    [CW_CLI_OPTION_CONTAIN_FAULTS] = {"--contain-faults", NULL,
                                      "check memory accesses, and report the thread that faults"},
    [CW_CLI_OPTION_NO_STRICT] = {"--no-strict", NULL,
                                 "report mistakes such as overruns as warnings, not errors"},
    [CW_CLI_OPTION_DEVICE] = {"--device", "N", "use this GPU; default: 0"},
    [CW_CLI_OPTION_PLUGIN] = {"--plugin", "LIB.so",
                              "load host and capture node callbacks from this library"},
    [CW_CLI_OPTION_ATOL] = {"--atol", "X", "override the absolute tolerance of expected results"},
    [CW_CLI_OPTION_RTOL] = {"--rtol", "X", "override the relative tolerance of expected results"},
    [CW_CLI_OPTION_HELP] = {"--help", NULL, "print this help; also -h"},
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
        .summary = "list the kernels, variables and GPU architectures in a file",
        .details =
            "Lists the kernels and variables of each unit, which is one compiled .cu file.\n"
            "A unit's targets are the architectures that it was compiled for. The one in\n"
            "[brackets] is described: the newest, unless --sm selects another. BYTES is the\n"
            "size of a variable, or of a kernel's parameters. Each parameter is shown with\n"
            "whether the kernel reads or writes through it. Long names are shortened with\n"
            "\"...\". --filter searches the full names, ignoring case, and also matches the\n"
            "start of a mangled symbol. No GPU is needed.\n",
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
        .summary = "print the mangled symbol for a C++ name",
        .details =
            "Prints the mangled symbol of the kernel or variable NAME, as it would be found\n"
            "in a module made of these files. If several units (compiled .cu files) have a\n"
            "copy of it, NAME@* prints all of them, one per line, and NAME@2 prints the one\n"
            "in unit 2. If NAME is not found or is ambiguous, the candidates are listed.\n"
            "No GPU is needed.\n",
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
        .details =
            "Shows the driver's CUDA version, each GPU, and the features that they support.\n"
            "Tests that a queued launch keeps its values when a later launch changes them.\n"
            "Loads each FILE on each GPU, without running its kernels, and explains any\n"
            "failure.\n",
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
        .summary = "look for mistakes in a job, without a GPU",
        .details = "Looks for mistakes such as a wrong argument or an out-of-bounds access, at\n"
                   "every point of the job's sweep. Only the headers of data files are read.\n"
                   "No GPU is needed. Without --sm, it checks for sm_90, or for another\n"
                   "architecture if the job has no code for that one.\n",
        .examples = "  cuwright check ops.ptx 'twice<<<4, 256>>>(f32[1024])'\n"
                    "  cuwright check blur.json\n"
                    "  cuwright check blur.json --set block=64,1024 --sm 80\n",
        .failure = "a mistake",
    },
    {
        "plan",
        cw_cli_plan,
        .operands = CW_CLI_JOB,
        .options = OF_JOBS | TAKES(SM) | TAKES(DOT) | TAKES(JSON) | TAKES(SAVE_JOB),
        .summary = "show a job's graph and how it would be launched, without a GPU",
        .details =
            "Lists the job's nodes and their dependencies, and then the steps that would be\n"
            "given to the driver. With --fuse, it explains why kernels are fused or not.\n"
            "It uses the params in the job file, with the first point of --set applied.\n"
            "No GPU is needed.\n",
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
        .details =
            "Launches the job once, or once for each point of --set, and compares its output\n"
            "with the expected results. If they differ, it shows the worst element. With\n"
            "CW_CHECK=1 in the environment, it also reports a node that writes to memory\n"
            "that it should not.\n",
        .examples = "  cuwright run ops.ptx 'twice<<<1, 8>>>(x: f32[8] = iota)' --print x\n"
                    "  cuwright run blur.json --set main=new.fatbin --save y=y.npy\n"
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
        .summary = "verify and time a job, or compare two builds",
        .details =
            "Verifies the result at each point of the sweep, and then times it with the\n"
            "GPU's own clock. TIME is the median of the rounds. With --vs, the two versions\n"
            "run in alternate rounds, and their outputs are compared if the job has no\n"
            "expected results. The verdict is \"slower\" or \"faster\" if the whole 95%\n"
            "confidence INTERVAL of the change is beyond the --gate threshold (by default\n"
            "3%) and the times differ by more than 0.1 us. It is \"same\" if the interval is\n"
            "within the threshold, and otherwise \"unsure\". --json prints the format of\n"
            "Google Benchmark.\n",
        .examples = "  cuwright bench ops.ptx 'twice<<<4096, 256>>>(f32[1Mi] = 1)'\n"
                    "  cuwright bench blur.json --set n=1Mi,16Mi --json\n"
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
    printf("\nInspects, checks, runs and times compiled CUDA kernels, with no host "
           "code.\n\nCommands:\n");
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
        printf("A JOB is a JSON job file, or a one-liner: a FILE followed by launches,\n"
               "'KERNEL<<<GRID, BLOCK[, SHARED]>>>(ARGS)', and constants, 'NAME = i32(2)'.\n"
               "A buffer is declared where it is first passed, as [NAME:] TYPE[DIMS] [= DATA].\n"
               "DATA is a number, iota (0, 1, 2, ...), random(LOW, HIGH) or @FILE.\n"
               "A param is a named number for use in expressions, as in --set n=1024.\n"
               "--set n=1,2,4 makes a sweep. Each combination of values in it is a point.\n");
    const char *more =
        (command ? command : &cw_cli_commands[CW_CLI_COMMAND_COUNT - 1])->more_statuses;
    printf("Exit status: 0 success, 1 %s, 2 wrong usage%s.\nSee also %s'man cuwright'.\n",
           command ? command->failure : "bad input", more ? more : "",
           command ? "" : "'cuwright COMMAND --help' and ");
}
