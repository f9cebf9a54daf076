/* Holding what the pages quote against what really happens. */
#ifndef CW_TESTS_DOCS_QUOTES_H
#define CW_TESTS_DOCS_QUOTES_H

/* docs/guide.md must show this text, as whole lines. */
void expect_in_guide(const char *text);

/* The same for a message with "at line N of the PTX", where N depends on the release of nvcc. */
void expect_in_guide_but_for_line(const char *text);

/* Runs the guide's `program` with the guide's arguments, in an empty folder but for the heat.fatbin
 * of the build's `module_folder`. `setting` is NAME=VALUE, for its environment. It must exit with
 * `status`. Returns what it printed, as expect_program does. */
const char *run_guide(const char *program, const char *module_folder, const char *setting,
                      int status);

#endif
