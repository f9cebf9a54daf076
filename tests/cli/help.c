/* --help and the man page, held to what the command really accepts. */
#include "run.h"

#include <stdio.h>
#include <stdlib.h>

TestSuite(help, .init = enter_fixtures);

static const char *const commands[] = {"inspect", "resolve", "doctor", "check",
                                       "plan",    "run",     "bench"};
enum { COMMAND_COUNT = sizeof commands / sizeof *commands };

/* The text after `from` and before `to`. The caller frees it. */
static char *between(const char *text, const char *from, const char *to) {
    HAS(text, from);
    const char *start = strstr(text, from) + strlen(from);
    HAS(start, to);
    return strndup(start, (size_t)(strstr(start, to) - start));
}

/* The first word after each `lead`, with a space after each. The caller frees it. */
static char *words_after(const char *text, const char *lead) {
    char *words = calloc(strlen(text) + 1, 1);
    cr_assert_not_null(words);
    for (char *end = words; (text = strstr(text, lead));) {
        text += strlen(lead);
        end = stpcpy(mempcpy(end, text, strcspn(text, " ]\n")), " ");
    }
    return words;
}

static void expect_same_options(const char *help, const char *help_lead, const char *page,
                                const char *page_lead) {
    char *in_help = words_after(help, help_lead);
    char *in_page = words_after(page, page_lead);
    HAS(in_help, "sm ");
    SAME_TEXT(in_page, in_help);
    free(in_help);
    free(in_page);
}

Test(help, the_version_is_the_librarys) {
    char wanted[64];
    (void)snprintf(wanted, sizeof wanted, "cuwright %d.%d.%d\n", CW_VERSION_MAJOR, CW_VERSION_MINOR,
                   CW_VERSION_PATCH);
    RUN(DONE, "--version");
    SAME_TEXT(out, wanted);
}

Test(help, each_command_has_its_own) {
    for (size_t i = 0; i < COMMAND_COUNT; i++) {
        RUN(DONE, commands[i], "--mistake", "-h");
        cr_assert_str_empty(err);
        for (size_t other = 0; other < COMMAND_COUNT; other++) {
            char example[32];
            (void)snprintf(example, sizeof example, "\n  cuwright %s ", commands[other]);
            cr_assert_eq(strstr(out, example) != NULL, other == i, "%s", out);
        }
        for (const char *line = out; *line; line += strcspn(line, "\n") + 1)
            cr_assert_lt(strcspn(line, "\n"), 80, "%s", line);
    }
}

Test(help, a_command_takes_the_options_that_it_lists_and_no_others) {
    RUN(DONE, "--help");
    char *options = words_after(out, "\n  --");
    HAS(options, "filter ");
    for (size_t i = 0; i < COMMAND_COUNT; i++) {
        RUN(DONE, commands[i], "--help");
        char *help = strdup(out);
        for (const char *name = options; *name; name += strcspn(name, " ") + 1) {
            char option[32];
            char line[40];
            (void)snprintf(option, sizeof option, "--%.*s", (int)strcspn(name, " "), name);
            (void)snprintf(line, sizeof line, "\n  %s ", option);
            /* Only the first error is reported, and the second keeps the command from running. */
            (void)run_into(memfd_create("out", 0), ARGS(commands[i], option, "90", "--mistake"));
            cr_assert_eq(!strstr(err, "does not take"), strstr(help, line) != NULL, "%s %s: %s",
                         commands[i], option, err);
        }
        free(help);
    }
    free(options);
}

Test(help, the_man_page_has_the_same_options) {
    size_t size;
    char *page = read_file(built("src/cli/cuwright.1"), &size);
    RUN(DONE, "--help");
    expect_same_options(out, "\n  --", page, "\n.It Fl \\-");
    expect_same_options(out, "[--", page, "\n.Op Fl \\-");

    char *usage = between(out, "usage:", "\n\n");
    char *synopsis = between(page, ".Sh SYNOPSIS", ".Sh ");
    char *in_help = words_after(usage, " cuwright ");
    char *in_page = words_after(synopsis, "\n.Cm ");
    SAME_TEXT(in_page, in_help);
    free(in_page);
    free(in_help);
    free(synopsis);
    free(usage);
    free(page);
}

/* Their files are not here, so they get as far as opening them. */
Test(help, no_example_is_wrong_usage) {
    RUN(DONE, "--help");
    char *examples = between(out, "Examples:\n", "\n\n");
    size_t count = 0;
    for (char *joint; (joint = strstr(examples, "\\\n"));)
        memset(joint, ' ', 2);
    char folder[] = "/tmp/cuwright-test-XXXXXX";
    cr_assert(mkdtemp(folder) && chdir(folder) == 0);
    for (char *rest = examples, *line; (line = strsep(&rest, "\n")); count++) {
        char script[512];
        (void)snprintf(script, sizeof script, "PATH=$0; %s; case $? in 0|1|3) ;; *) exit 1; esac",
                       line);
        expect_program((const char *const[]){"sh", "-c", script, built("src/cli"), NULL}, 0, NULL);
    }
    cr_assert_geq(count, COMMAND_COUNT);
    cr_assert_eq(unlink("solver.dot") | rmdir(folder), 0);
    free(examples);
}
