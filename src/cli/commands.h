/* The commands and their options. */
#ifndef CW_CLI_COMMANDS_H
#define CW_CLI_COMMANDS_H

#include "cli.h"

/* In the order of the help. */
enum {
    CW_CLI_OPTION_SET,
    CW_CLI_OPTION_VS,
    CW_CLI_OPTION_GATE,
    CW_CLI_OPTION_WARM,
    CW_CLI_OPTION_ROUNDS,
    CW_CLI_OPTION_PRINT,
    CW_CLI_OPTION_SAVE_BUFFER,
    CW_CLI_OPTION_TRACE,
    CW_CLI_OPTION_SM,
    CW_CLI_OPTION_FILTER,
    CW_CLI_OPTION_FULL,
    CW_CLI_OPTION_ACCESS,
    CW_CLI_OPTION_DOT,
    CW_CLI_OPTION_JSON,
    CW_CLI_OPTION_SAVE_JOB,
    CW_CLI_OPTION_FUSE,
    CW_CLI_OPTION_CONTAIN_FAULTS,
    CW_CLI_OPTION_NO_STRICT,
    CW_CLI_OPTION_DEVICE,
    CW_CLI_OPTION_PLUGIN,
    CW_CLI_OPTION_ATOL,
    CW_CLI_OPTION_RTOL,
    CW_CLI_OPTION_HELP, /* from here on, they go with any command, or with none */
    CW_CLI_OPTION_VERSION,
    CW_CLI_OPTION_COUNT
};

/* Two may have one word, if both take a value and no command takes both. */
typedef struct cw_cli_option {
    const char *word;
    const char *value; /* what the help calls it, or NULL if it takes none */
    const char *help;
} cw_cli_option;

typedef enum cw_cli_operands {
    CW_CLI_ANY_FILES,
    CW_CLI_FILES, /* at least one */
    CW_CLI_NAME_AND_FILES,
    CW_CLI_JOB
} cw_cli_operands;

typedef struct cw_cli_command {
    const char *word;
    cw_cli_exit (*run)(const cw_cli_request *request);
    cw_cli_operands operands;
    uint32_t options; /* a bit for each that it takes */
    const char *summary;
    const char *details;
    const char *examples;
    const char *failure;       /* what exit status 1 means */
    const char *more_statuses; /* those above 2, or NULL. The last command has them all. */
} cw_cli_command;

enum { CW_CLI_COMMAND_COUNT = 7 };

extern const cw_cli_option cw_cli_options[CW_CLI_OPTION_COUNT];
extern const cw_cli_command cw_cli_commands[CW_CLI_COMMAND_COUNT];

/* For both, a NULL command stands for all of them. */
bool cw_cli_takes(const cw_cli_command *command, size_t option);
void cw_cli_print_help(const cw_cli_command *command);

#endif
