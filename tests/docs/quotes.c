#include "quotes.h"

#include "../support/support.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void expect_in_guide(const char *text) {
    size_t size;
    char *page = read_file(built("tests/docs/guide.md"), &size);
    const char *found = *text ? strstr(page, text) : NULL;
    const char *end = found ? found + strlen(text) : NULL;
    const bool shown = found && found[-1] == '\n' && (end[-1] == '\n' || *end == '\n');
    free(page);
    cr_assert(shown, "docs/guide.md does not show: %s", text);
}

void expect_in_guide_but_for_line(const char *text) {
    enum { LINE_IN_GUIDE = 63 };
    const char *start = strstr(text, "at line "), *end = strstr(text, " of the PTX");
    cr_assert(start && end && start < end, "no line of the PTX is in: %s", text);
    char quote[1024];
    (void)snprintf(quote, sizeof quote, "%.*sat line %d%s", (int)(start - text), text,
                   LINE_IN_GUIDE, end);
    expect_in_guide(quote);
}

const char *run_guide(const char *program, const char *module_folder, const char *setting,
                      int status) {
    static const char script[] = "cd \"$(mktemp -d)\" || exit\n"
                                 "trap 'rm -r \"$PWD\"' EXIT\n"
                                 "cp \"$1/heat.fatbin\" . && env \"$2\" \"$0\" 0.25 0.5\n"
                                 "status=$?\n"
                                 "grep -q 'n2 -> n3' heat.dot && exit $status || exit 99";
    return expect_program((const char *const[]){"sh", "-c", script,
                                                built("examples/guide/%s", program),
                                                built("%s", module_folder), setting, NULL},
                          status, NULL);
}
