/* The commands and options, and the help that is made from them. */
#ifndef CW_CLI_USAGE_H
#define CW_CLI_USAGE_H

#include "cli.h"

typedef enum cw_cli_option_id {
    CW_CLI_SM,
    CW_CLI_FILTER,
    CW_CLI_FULL,
    CW_CLI_JSON,
    CW_CLI_HELP,
    CW_CLI_VERSION,
    CW_CLI_OPTION_COUNT
} cw_cli_option_id;

typedef struct cw_cli_option {
    const char *word;
    const char *value; /* what the help calls it, or NULL if it takes none */
    const char *help;
} cw_cli_option;

typedef struct cw_cli_command {
    const char *word;
    cw_cli_exit (*run)(const cw_cli_request *request);
    bool needs_name, needs_files;
    bool takes[CW_CLI_HELP]; /* the later options go with any command, or none */
    const char *summary;
    const char *details;
    const char *examples;
    const char *failure; /* what exit status 1 means */
} cw_cli_command;

extern const cw_cli_option cw_cli_options[CW_CLI_OPTION_COUNT];

/* NULL if there is none of that name. */
const cw_cli_command *cw_cli_find_command(const char *word);

/* That of one command, or with NULL that of them all. */
void cw_cli_print_help(const cw_cli_command *command);

#endif
