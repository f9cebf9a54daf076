#include "cli.h"

#include <errno.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char help[] =
    "usage: cuwright inspect FILE... [--sm N] [--json]\n"
    "       cuwright resolve NAME FILE... [--sm N]\n"
    "       cuwright doctor [FILE...]\n"
    "\n"
    "  inspect    list units, targets, kernels and variables\n"
    "  resolve    print the raw symbol of each copy that NAME means, as in 'fx::gain' or 'dt@*'\n"
    "  doctor     show the driver and the GPUs, and whether each file loads on them\n"
    "\n"
    "  --sm N     read the code that this GPU would run, as 90 or sm_90; default: the newest\n"
    "  --json     print JSON\n"
    "  --help     print this\n"
    "  --version  print the version\n"
    "\n"
    "A FILE is PTX, a cubin, a fatbin, or a program, library, object or archive built by nvcc.\n"
    "Exit status: 0 done, 1 bad input, 2 wrong usage, 3 no usable GPU.\n";

typedef struct command {
    const char *word;
    cw_cli_exit (*run)(const cw_cli_request *request);
    bool needs_name, needs_files, takes_sm, takes_json;
} command;

static const command commands[] = {
    {"inspect", cw_cli_inspect, .needs_files = true, .takes_sm = true, .takes_json = true},
    {"resolve", cw_cli_resolve, .needs_name = true, .needs_files = true, .takes_sm = true},
    {"doctor", cw_cli_doctor, .needs_files = false},
};

static cw_cli_exit misuse(const char *problem, const char *word) {
    (void)fprintf(stderr, "cuwright: %s%s\nTry 'cuwright --help'.\n", problem, cw_cli_plain(word));
    return CW_CLI_USAGE;
}

/* 0 if `text` is not a compute capability. */
static uint32_t parse_sm(const char *text) {
    const char *digits = strncmp(text, "sm_", 3) == 0 ? text + 3 : text;
    const size_t length = strspn(digits, "0123456789");
    if (length < 2 || length > 3 || digits[length] || digits[0] == '0')
        return 0;
    return (uint32_t)strtoul(digits, NULL, 10);
}

/* `words` are the arguments that are not options. */
static cw_cli_exit dispatch(const char *const *words, size_t count, cw_cli_request *request) {
    if (!count)
        return misuse("give a command: inspect, resolve or doctor", "");
    const command *chosen = NULL;
    for (size_t i = 0; i < sizeof commands / sizeof *commands; i++)
        if (strcmp(words[0], commands[i].word) == 0)
            chosen = &commands[i];
    if (!chosen)
        return misuse("the commands are inspect, resolve and doctor, not ", words[0]);
    if (request->sm && !chosen->takes_sm)
        return misuse("--sm does not go with ", chosen->word);
    if (request->json && !chosen->takes_json)
        return misuse("--json does not go with ", chosen->word);

    const size_t first_file = chosen->needs_name ? 2 : 1;
    if (chosen->needs_files && count <= first_file)
        return misuse(chosen->needs_name ? "give a name and a file to " : "give a file to ",
                      chosen->word);
    request->name = chosen->needs_name ? words[1] : NULL;
    request->files = words + first_file;
    request->file_count = count - first_file;
    return chosen->run(request);
}

/* `words` has room for every argument. */
static cw_cli_exit run(int argc, char **argv, const char **words) {
    enum { WORD = 1, HELP = 'h', NO_VALUE = ':', SM = 256, JSON, VERSION };
    static const struct option options[] = {
        {"sm", required_argument, NULL, SM},
        {"json", no_argument, NULL, JSON},
        {"help", no_argument, NULL, HELP},
        {"version", no_argument, NULL, VERSION},
        {0},
    };
    cw_cli_request request = {0};
    size_t count = 0;

    /* The '-' lets options follow files even under POSIXLY_CORRECT, and the ':' leaves the messages
     * to us. */
    for (int at = optind, option; (option = getopt_long(argc, argv, "-:h", options, NULL)) != -1;
         at = optind) {
        switch (option) {
        case WORD:
            words[count++] = optarg;
            break;
        case SM:
            request.sm = parse_sm(optarg);
            if (!request.sm)
                return misuse("--sm takes a GPU such as 90 or sm_90, not ", optarg);
            break;
        case JSON:
            request.json = true;
            break;
        case HELP:
            printf("%s", help);
            return CW_CLI_DONE;
        case VERSION:
            printf("cuwright %s\n", CW_CLI_VERSION);
            return CW_CLI_DONE;
        case NO_VALUE:
            return misuse("a value must follow ", argv[at]);
        default:
            return misuse("there is no option ", argv[at]);
        }
    }
    while (optind < argc) /* those after "--" */
        words[count++] = argv[optind++];
    return dispatch(words, count, &request);
}

int main(int argc, char **argv) {
    /* A library's listing runs to megabytes. */
    static char buffer[1 << 16];
    if (!isatty(STDOUT_FILENO))
        (void)setvbuf(stdout, buffer, _IOFBF, sizeof buffer);

    const char **words = cw_cli_alloc((size_t)argc, sizeof *words);
    cw_cli_exit result = run(argc, argv, words);
    free((void *)words);

    errno = 0;
    if (fflush(stdout) != 0 || ferror(stdout)) {
        (void)fprintf(stderr, "cuwright: cannot write to standard output%s%s\n", errno ? ": " : "",
                      errno ? strerror(errno) : "");
        if (result == CW_CLI_DONE)
            result = CW_CLI_BAD_INPUT;
    }
    return (int)result;
}
